"""A forked child inherits the thread pools of polars without their threads, and would wait on them for ever."""

import functools
import io
import os
import sys
import threading

import polars as pl

from morula.errors import MorulaError

_PROBE_SECONDS = 5  # the probe takes milliseconds, even on a busy machine
_IMPORTING_PID = os.getpid()


def require_polars_threads() -> None:
    """Refuse work that would hang in this process."""
    if _is_child_process() and not _polars_responds(os.getpid()):
        raise MorulaError(
            "This process was forked from one that had used polars, whose threads do not survive a fork. "
            'Start processes with multiprocessing.get_context("spawn"), or with joblib.'
        )


def _is_child_process() -> bool:
    if os.getpid() != _IMPORTING_PID:
        return True
    # morula may have been imported only after the fork.
    multiprocessing = sys.modules.get("multiprocessing")
    return multiprocessing is not None and multiprocessing.parent_process() is not None


@functools.cache
def _polars_responds(pid: int) -> bool:
    """`pid` only keys the cache, which a forked child inherits."""
    probe = threading.Thread(target=_use_every_pool, daemon=True)
    probe.start()
    probe.join(_PROBE_SECONDS)
    return not probe.is_alive()


def _use_every_pool() -> None:
    frame = pl.read_csv(b"a,b\nx,1\ny,2\n")
    parquet = io.BytesIO()
    frame.group_by("a").len().sort("a").write_parquet(parquet)
    pl.read_parquet(parquet.getvalue())
