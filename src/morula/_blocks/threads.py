"""The thread pool that all of morula shares, and a limit on the threads of BLAS."""

import functools
import numbers
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from morula.errors import MorulaError

T = TypeVar("T")
R = TypeVar("R")

_THREAD_NAME = "morula-pool"
_TASKS_AHEAD_PER_THREAD = 2  # submitted before their results are needed


def thread_count(n_jobs: int | None) -> int:
    """All cores for None or -1, all but one for -2, and so on."""
    if n_jobs is None:
        return _usable_cores()
    if not isinstance(n_jobs, numbers.Integral) or n_jobs == 0:
        raise MorulaError(f"`n_jobs` must be None or a whole number other than 0, not {n_jobs!r}.")
    if n_jobs > 0:
        return int(n_jobs)
    return max(1, _usable_cores() + 1 + int(n_jobs))


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@functools.cache
def _pool(threads: int, pid: int) -> ThreadPoolExecutor:
    """`pid` only keys the cache, because a forked child inherits the pool but not its threads."""
    return ThreadPoolExecutor(threads, thread_name_prefix=_THREAD_NAME)


def _is_pool_thread() -> bool:
    return threading.current_thread().name.startswith(_THREAD_NAME)


def ordered_map(func: Callable[[T], R], items: Sequence[T], threads: int) -> Iterator[R]:
    """`func(item)` for each item, in order. Few are computed ahead, which bounds memory and the wait for Ctrl-C."""
    # A thread of the pool that waited for the pool could deadlock, so a nested call runs where it is.
    if threads == 1 or len(items) <= 1 or _is_pool_thread():
        yield from map(func, items)
        return
    pool = _pool(threads, os.getpid())
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(func, item))
            if len(pending) > _TASKS_AHEAD_PER_THREAD * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
        # So that no task is still writing when a failed run's files are removed.
        wait([future for future in pending if not future.cancelled()])


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's threads spin while they wait. Beside morula's own, they make a small QR many times as slow."""
    _BLAS_LIMIT.enter()
    try:
        yield
    finally:
        _BLAS_LIMIT.leave()


class _SharedLimit:
    """The limit holds for the whole process, so it is set by the first thread to enter and lifted by the last."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.n_inside = 0
        self.limiter: Any = None

    @functools.cached_property
    def controller(self) -> Any:
        return ThreadpoolController()

    def enter(self) -> None:
        with self.lock:
            if not self.n_inside:
                self.limiter = self.controller.limit(limits=1, user_api="blas")
            self.n_inside += 1

    def leave(self) -> None:
        with self.lock:
            self.n_inside -= 1
            if not self.n_inside:
                self.limiter.restore_original_limits()


_BLAS_LIMIT = _SharedLimit()
