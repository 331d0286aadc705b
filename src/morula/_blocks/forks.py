"""A forked child inherits the thread pools of polars without their threads, and would wait on them for ever."""

import functools
import io
import os
import sys
import threading

import polars as pl

from morula.errors import MorulaError

_PROBE_SECONDS = 5  # the probe takes milliseconds, even on a busy machine
_IMPORTING_PROCESS = os.getpid()


def require_polars_threads() -> None:
    """Refuse work that would hang in this process."""
    multiprocessing = sys.modules.get("multiprocessing")
    is_child = os.getpid() != _IMPORTING_PROCESS or (multiprocessing and multiprocessing.parent_process())
    if is_child and not _polars_answers(os.getpid()):
        raise MorulaError(
            "This process was forked from one that had used polars, whose threads do not survive a fork. "
            'Start processes with multiprocessing.get_context("spawn"), or with joblib.'
        )


@functools.cache
def _polars_answers(process: int) -> bool:
    probe = threading.Thread(target=_use_every_pool, daemon=True)
    probe.start()
    probe.join(_PROBE_SECONDS)
    return not probe.is_alive()


def _use_every_pool() -> None:
    frame = pl.read_csv(b"a,b\nx,1\ny,2\n")
    frame.group_by("a").len().sort("a").write_parquet(parquet := io.BytesIO())
    pl.read_parquet(parquet.getvalue())
