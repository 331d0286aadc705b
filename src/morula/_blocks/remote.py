"""Blocks kept by the workers of a Dask cluster. Only questions and their answers cross the network."""

import pickle
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from morula._blocks.local import BlockStore, Job, Step, answer
from morula.errors import MorulaError

_CONNECT_SECONDS = 5
_WORKER_SECONDS = 30
_TASKS_AHEAD_PER_THREAD = 8


@contextmanager
def connected(address: str) -> Iterator[Any]:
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
        client.close(timeout=1)


_handed_over: ContextVar[Any] = ContextVar("handed_over")


class RemoteValue:
    """A value on the cluster. A job with an argument whose `held` is one runs beside it, and is handed it."""

    def __init__(self, future: Any = None) -> None:
        self.future = future

    def __reduce__(self) -> tuple[type["RemoteValue"], tuple[()]]:
        return RemoteValue, ()

    def value(self) -> Any:
        if self.future is not None:
            return self.future.result()
        if (value := _handed_over.get(None)) is None:
            raise MorulaError("The rows are held by a Dask cluster, which a pickled result cannot reach.")
        return value


@dataclass(frozen=True)
class DaskBackend:
    client: Any
    threads: int  # for the work on samples, which stays on this machine

    def run(self, jobs: Sequence[Job]) -> Iterator[Any]:
        return self.map(_call, [_with_dependency(job) for job in jobs])

    def map(self, function: Callable[..., Any], items: Sequence[Any], **shared: Any) -> Iterator[Any]:
        """Results in order. Few are computed ahead, so that neither side piles them up."""
        ahead = _TASKS_AHEAD_PER_THREAD * self.worker_threads()
        pending: deque[Any] = deque()
        for start in range(0, len(items), ahead):
            pending.extend(self.client.map(function, list(items[start : start + ahead]), key=_key("task"), **shared))
            while len(pending) > ahead:
                yield self.result(pending.popleft())
        while pending:
            yield self.result(pending.popleft())

    def keep(self, loaders: Sequence[Job]) -> BlockStore:
        # Dask remembers how each item was made, so it makes again what a lost worker held.
        self.worker_threads()
        return DaskStore(self, self.client.map(_call, [_with_dependency(load) for load in loaders], key=_key("read")))

    def worker_threads(self) -> int:
        try:
            self.client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            raise MorulaError(f"The Dask scheduler has had no worker for {_WORKER_SECONDS} seconds.") from None
        return int(sum(self.client.nthreads().values())) or 1

    def result(self, future: Any) -> Any:
        from concurrent.futures import CancelledError

        from distributed import KilledWorker

        while True:
            try:
                return future.result(timeout=_WORKER_SECONDS)
            except TimeoutError:
                self.worker_threads()
            except (KilledWorker, CancelledError, ConnectionError) as error:
                raise MorulaError(f"The Dask cluster lost the work: {error}") from None


@dataclass(frozen=True)
class DaskStore:
    cluster: DaskBackend
    items: Sequence[Any]
    steps: tuple[Step, ...] = ()

    @property
    def threads(self) -> int:
        return self.cluster.threads

    def view(self, step: Step) -> "DaskStore":
        return replace(self, steps=(*self.steps, step))

    def map_blocks(self, funcs: Sequence[Step]) -> Iterator[list[Any]]:
        import cloudpickle

        # One task holds the questions, so that they travel once to each worker and not once for each block.
        packed = cloudpickle.dumps((self.steps, list(funcs)))
        return self.cluster.map(
            _answer, self.items, job=self.cluster.client.submit(bytes, packed, key=_key("questions"))
        )


def _key(kind: str) -> str:
    return f"morula-{kind}-{uuid.uuid4().hex}"


def _with_dependency(job: Job) -> list[Any]:
    """Dask replaces a future inside a list by its value."""
    return [job.func, None if job.dependency is None else job.dependency.future]


def _call(job_and_need: list[Any]) -> Any:
    job, need = job_and_need
    token = _handed_over.set(need)
    try:
        return job()
    finally:
        _handed_over.reset(token)


def _answer(item: Any, job: bytes) -> list[Any]:
    return answer(item, *_unpacked(job))


_unpacked = lru_cache(maxsize=1)(pickle.loads)
