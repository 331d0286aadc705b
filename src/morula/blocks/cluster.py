"""Blocks kept by the workers of a Dask cluster. Only questions and their answers cross the network."""

import pickle
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

from morula.blocks.shelf import Shelf, Step, answer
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


class Held:
    """A value on the cluster. A job with an argument whose `held` is one runs beside it, and is handed it."""

    def __init__(self, future: Any = None) -> None:
        self.future = future

    def __reduce__(self) -> tuple[type["Held"], tuple[()]]:
        return Held, ()

    def value(self) -> Any:
        if self.future is not None:
            return self.future.result()
        if (value := _handed_over.get(None)) is None:
            raise MorulaError("The rows are held by a Dask cluster, which a pickled result cannot reach.")
        return value


@dataclass(frozen=True)
class OnCluster:
    client: Any
    threads: int  # for the work on samples, which stays on this machine

    def run(self, jobs: Sequence[Callable[[], Any]]) -> Iterator[Any]:
        return self.map(_call, [_with_need(job) for job in jobs])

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

    def keep(self, loaders: Sequence[Callable[[], Any]]) -> Shelf:
        # Dask remembers how each item was made, so it makes again what a lost worker held.
        self.worker_threads()
        return ClusterShelf(self, self.client.map(_call, [_with_need(load) for load in loaders], key=_key("read")))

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
class ClusterShelf:
    cluster: OnCluster
    items: Sequence[Any]
    steps: tuple[Step, ...] = ()

    @property
    def threads(self) -> int:
        return self.cluster.threads

    def view(self, step: Step) -> "ClusterShelf":
        return replace(self, steps=(*self.steps, step))

    def ask(self, questions: Sequence[Step]) -> Iterator[list[Any]]:
        import cloudpickle

        # One task holds the questions, so that they travel once to each worker and not once for each block.
        packed = cloudpickle.dumps((self.steps, list(questions)))
        return self.cluster.map(
            _answer, self.items, job=self.cluster.client.submit(bytes, packed, key=_key("questions"))
        )


def _key(kind: str) -> str:
    return f"morula-{kind}-{uuid.uuid4().hex}"


def _with_need(job: Callable[[], Any]) -> list[Any]:
    """Dask replaces a future inside a list by its value."""
    arguments, need = list(getattr(job, "args", ())), None
    while arguments and need is None:
        argument = arguments.pop()
        arguments += getattr(argument, "args", ()) if isinstance(argument, partial) else ()
        need = getattr(getattr(argument, "part", argument), "held", None)
    return [job, need and need.future]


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
