"""The thread pool that all of morula shares."""

import functools
import numbers
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

from morula.errors import MorulaError

T = TypeVar("T")
R = TypeVar("R")

_NAME = "morula-pool"


def thread_count(n_jobs: int | None) -> int:
    """All cores for None or -1, all but one for -2, and so on."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if n_jobs is None:
        return cores
    if not isinstance(n_jobs, numbers.Integral) or n_jobs == 0:
        raise MorulaError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    return int(n_jobs if n_jobs > 0 else max(1, cores + 1 + n_jobs))


@functools.cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child inherits the pool but not its threads."""
    return ThreadPoolExecutor(threads, thread_name_prefix=_NAME)


def ordered_map(function: Callable[[T], R], items: Sequence[T], threads: int) -> Iterator[R]:
    """Results in the order of `items`. Few are computed ahead, which bounds memory and the wait for Ctrl-C."""
    if threads == 1 or len(items) <= 1 or threading.current_thread().name.startswith(_NAME):
        yield from map(function, items)
        return
    pool = _pool(threads, os.getpid())
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
        # So that none is still writing when a failed run's files are removed.
        wait([future for future in pending if not future.cancelled()])
