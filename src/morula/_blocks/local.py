"""Where a table's blocks are kept between passes: in memory, or somewhere from which each pass loads them.

Blocks kept in a scratch file, for tables larger than memory.
"""

import pickle
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from threading import Lock
from typing import Any, NamedTuple, Protocol, Self

from morula._blocks.threads import ordered_map
from morula.errors import MorulaError

Step = Callable[[Any], Any]


class Job(NamedTuple):
    func: Callable[[], Any]
    dependency: Any = None  # a value on a Dask cluster that `func` reads, and that it should run beside


class BlockStore(Protocol):
    """An ordered run of items, one for each block of rows."""

    @property
    def threads(self) -> int: ...

    def map_blocks(self, funcs: Sequence[Step]) -> Iterator[list[Any]]:
        """One pass: for each item in order, the answers to all the questions."""

    def view(self, step: Step) -> Self:
        """The shelf of `step(item)`."""


class Backend(Protocol):
    """Somewhere to do the work."""

    def run(self, jobs: Sequence[Job]) -> Iterator[Any]:
        """The result of each job, in order."""

    def keep(self, loaders: Sequence[Job]) -> BlockStore:
        """A shelf that calls each loader once."""


def answer(item: Any, steps: Sequence[Step], funcs: Sequence[Step]) -> list[Any]:
    for step in steps:
        item = step(item)
    return [func(item) for func in funcs]


@dataclass(frozen=True)
class MemoryStore:
    items: Sequence[Any]
    threads: int

    def map_blocks(self, funcs: Sequence[Step]) -> Iterator[list[Any]]:
        if len(self.items) >= 4 * self.threads:  # a block then stays in one core's cache for all the questions
            yield from ordered_map(lambda item: answer(item, (), funcs), self.items, self.threads)
            return
        # With few blocks, a task for each pair keeps all threads busy.
        tasks = [partial(func, item) for item in self.items for func in funcs]
        answers = ordered_map(lambda task: task(), tasks, self.threads)
        for _ in self.items:
            yield [next(answers) for _ in funcs]

    def view(self, step: Step) -> "MemoryStore":
        return MemoryStore(list(ordered_map(step, self.items, self.threads)), self.threads)


@dataclass(frozen=True)
class StreamStore:
    loaders: Sequence[Callable[[], Any]]
    threads: int
    steps: tuple[Step, ...] = ()

    def map_blocks(self, funcs: Sequence[Step]) -> Iterator[list[Any]]:
        return ordered_map(lambda load: answer(load(), self.steps, funcs), self.loaders, self.threads)

    def view(self, step: Step) -> "StreamStore":
        return StreamStore(self.loaders, self.threads, (*self.steps, step))


@dataclass(frozen=True)
class MemoryBackend:
    threads: int

    def run(self, jobs: Sequence[Job]) -> Iterator[Any]:
        return ordered_map(lambda job: job.func(), jobs, self.threads)

    def keep(self, loaders: Sequence[Job]) -> BlockStore:
        return MemoryStore(list(self.run(loaders)), self.threads)


class _Spill:
    """The file has no name, so nothing is left behind however the process ends, and nobody else can write to it."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self.lock, self.end = Lock(), 0
        weakref.finalize(self, self.file.close)

    def put(self, load: Callable[[], Any]) -> Callable[[], Any]:
        data = memoryview(pickle.dumps(load(), protocol=5))
        size = len(data)
        with self.lock:
            start = self.file.seek(self.end)
            try:
                while data:
                    data = data[self.file.write(data) :]
            except OSError as error:
                raise MorulaError(
                    f"Cannot write scratch data in {tempfile.gettempdir()}: {error.strerror}. "
                    "Free some space there, or set TMPDIR."
                ) from None
            self.end += size
        return partial(self.get, start, size)

    def get(self, start: int, size: int) -> Any:
        with self.lock:
            self.file.seek(start)
            data = self.file.read(size)
        return pickle.loads(data)


@dataclass(frozen=True)
class DiskBackend(MemoryBackend):
    def keep(self, loaders: Sequence[Job]) -> BlockStore:
        return StreamStore(list(ordered_map(_Spill().put, [job.func for job in loaders], self.threads)), self.threads)
