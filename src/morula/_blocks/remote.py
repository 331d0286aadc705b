"""The Dask backend. Blocks stay with the workers, and only functions and their results cross the network."""

import pickle
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from morula._blocks.local import BlockStore, Job, Step, apply_funcs
from morula.errors import MorulaError

_CONNECT_SECONDS = 5  # to reach the scheduler
_CLOSE_SECONDS = 1  # to disconnect from it
_WORKER_SECONDS = 30  # to wait while it has no worker
_TASKS_AHEAD_PER_THREAD = 8  # submitted before their results are needed

# On a worker: the value of the running job's dependency.
_dependency_value: ContextVar[Any] = ContextVar("dependency_value")


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """A Dask client of the scheduler at this address."""
    try:
        from distributed import Client
    except ImportError:
        raise MorulaError("A scheduler needs Dask: install morula with its [dask] extra.") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise MorulaError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    try:
        yield client
    finally:
        client.close(timeout=_CLOSE_SECONDS)


class RemoteValue:
    """A value in the memory of a Dask worker.

    Pickling drops the future. So a `Job` whose function calls `value` must name this as its `dependency`: Dask then
    gives the value to the task, and `value` finds it there.
    """

    def __init__(self, future: Any = None) -> None:
        self.future = future

    def __reduce__(self) -> tuple[type["RemoteValue"], tuple[()]]:
        return RemoteValue, ()

    def value(self) -> Any:
        if self.future is not None:
            return self.future.result()
        value = _dependency_value.get(None)
        if value is None:
            raise MorulaError("The rows are held by a Dask cluster, which a pickled result cannot reach.")
        return value


@dataclass(frozen=True)
class DaskBackend:
    """Runs jobs on Dask workers, which also store their results."""

    client: Any
    threads: int  # for the work on samples, which stays on this machine

    def run(self, jobs: Sequence[Job]) -> Iterator[Any]:
        return self.map(_run_job, [_as_task_argument(job) for job in jobs])

    def persist(self, loaders: Sequence[Job]) -> BlockStore:
        self._wait_for_worker()
        # Dask remembers how each item was made, so it makes the items of a lost worker again.
        arguments = [_as_task_argument(job) for job in loaders]
        futures = self.client.map(_run_job, arguments, key=_new_key("read"))
        return DaskStore(self, futures)

    def map(self, func: Callable[..., Any], items: Sequence[Any], **shared: Any) -> Iterator[Any]:
        """`func(item, **shared)` for each item, in order. Few are computed ahead, so neither side piles them up."""
        self._wait_for_worker()
        worker_threads = int(sum(self.client.nthreads().values())) or 1
        batch_size = _TASKS_AHEAD_PER_THREAD * worker_threads
        pending: deque[Any] = deque()
        for start in range(0, len(items), batch_size):
            batch = list(items[start : start + batch_size])
            pending.extend(self.client.map(func, batch, key=_new_key("task"), **shared))
            while len(pending) > batch_size:
                yield self._result(pending.popleft())
        while pending:
            yield self._result(pending.popleft())

    def _wait_for_worker(self) -> None:
        try:
            self.client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            raise MorulaError(f"The Dask scheduler has had no worker for {_WORKER_SECONDS} seconds.") from None

    def _result(self, future: Any) -> Any:
        """Wait for as long as the task takes, provided that there is a worker to run it."""
        from concurrent.futures import CancelledError

        from distributed import KilledWorker

        while True:
            try:
                return future.result(timeout=_WORKER_SECONDS)
            except TimeoutError:
                self._wait_for_worker()
            except (KilledWorker, CancelledError, ConnectionError) as error:
                raise MorulaError(f"The Dask cluster lost the work: {error}") from None


@dataclass(frozen=True)
class DaskStore:
    """Items on Dask workers. A view adds a step, which each pass repeats."""

    backend: DaskBackend
    items: Sequence[Any]  # futures
    steps: tuple[Step, ...] = ()

    @property
    def threads(self) -> int:
        return self.backend.threads

    def view(self, step: Step) -> "DaskStore":
        return replace(self, steps=(*self.steps, step))

    def map_blocks(self, funcs: Sequence[Step]) -> Iterator[list[Any]]:
        import cloudpickle

        # The functions are the result of one task, so that they travel once to each worker and not once for each block.
        pickled = cloudpickle.dumps((self.steps, list(funcs)))
        future = self.backend.client.submit(bytes, pickled, key=_new_key("funcs"))
        return self.backend.map(_apply_pickled, self.items, pickled=future)


def _new_key(kind: str) -> str:
    """A name for tasks that no others share, so that Dask never reuses an earlier result."""
    return f"morula-{kind}-{uuid.uuid4().hex}"


def _as_task_argument(job: Job) -> list[Any]:
    """The job as a list, because Dask replaces a future inside a list by its value."""
    future = None if job.dependency is None else job.dependency.future
    return [job.func, future]


# The rest runs on the workers.


def _run_job(task_argument: list[Any]) -> Any:
    func, dependency_value = task_argument
    token = _dependency_value.set(dependency_value)
    try:
        return func()
    finally:
        _dependency_value.reset(token)


def _apply_pickled(item: Any, pickled: bytes) -> list[Any]:
    steps, funcs = _unpickle_once(pickled)
    return apply_funcs(item, steps, funcs)


_unpickle_once = lru_cache(maxsize=1)(pickle.loads)  # every block of a pass has the same functions
