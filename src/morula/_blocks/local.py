"""Backends, which run jobs and store their results between passes, and the two that stay on this machine.

A store has one item for each block of rows. The item is a `Block` or, while a table is being read, a parsed part.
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

Step = Callable[[Any], Any]  # a function of one item

_MIN_BLOCKS_PER_THREAD = 4  # with fewer, one task for each block would leave threads idle
_PICKLE_PROTOCOL = 5  # the first that writes an array's buffer without an extra copy


class Job(NamedTuple):
    """A call for a backend to make.

    `dependency` is the `RemoteValue` that `func` reads, if there is one. Dask then treats it as an input of the
    task, and so runs the job beside the value. The local backends ignore it.
    """

    func: Callable[[], Any]
    dependency: Any = None


class BlockStore(Protocol):
    """A sequence of items, one for each block of rows."""

    @property
    def threads(self) -> int:
        """How many threads may work on this machine."""

    def map_blocks(self, funcs: Sequence[Step]) -> Iterator[list[Any]]:
        """One pass over the items: `[func(item) for func in funcs]` for each, in order."""

    def view(self, step: Step) -> Self:
        """A store of `step(item)` for each item."""


class Backend(Protocol):
    """Where jobs run, and where their results are stored."""

    def run(self, jobs: Sequence[Job]) -> Iterator[Any]:
        """The result of each job, in order."""

    def persist(self, loaders: Sequence[Job]) -> BlockStore:
        """Run each job once, and store its result as an item."""


def apply_funcs(item: Any, steps: Sequence[Step], funcs: Sequence[Step]) -> list[Any]:
    """Transform the item by each of `steps` in turn, and then give the result to each of `funcs`."""
    for step in steps:
        item = step(item)
    return [func(item) for func in funcs]


@dataclass(frozen=True)
class MemoryStore:
    """Items in memory. A view is computed at once."""

    items: Sequence[Any]
    threads: int

    def map_blocks(self, funcs: Sequence[Step]) -> Iterator[list[Any]]:
        if len(self.items) >= _MIN_BLOCKS_PER_THREAD * self.threads:
            # A task for each block, which then stays in one core's cache for all the functions.
            yield from ordered_map(lambda item: apply_funcs(item, (), funcs), self.items, self.threads)
            return
        # A task for each pair of a block and a function.
        tasks = [partial(func, item) for item in self.items for func in funcs]
        results = ordered_map(lambda task: task(), tasks, self.threads)
        for _ in self.items:
            yield [next(results) for _ in funcs]

    def view(self, step: Step) -> "MemoryStore":
        items = list(ordered_map(step, self.items, self.threads))
        return MemoryStore(items, self.threads)


@dataclass(frozen=True)
class StreamStore:
    """Items that each pass loads again. A view adds a step, which each pass repeats."""

    loaders: Sequence[Callable[[], Any]]
    threads: int
    steps: tuple[Step, ...] = ()

    def map_blocks(self, funcs: Sequence[Step]) -> Iterator[list[Any]]:
        return ordered_map(lambda load: apply_funcs(load(), self.steps, funcs), self.loaders, self.threads)

    def view(self, step: Step) -> "StreamStore":
        return StreamStore(self.loaders, self.threads, (*self.steps, step))


@dataclass(frozen=True)
class MemoryBackend:
    """Runs jobs on threads, and stores their results in memory."""

    threads: int

    def run(self, jobs: Sequence[Job]) -> Iterator[Any]:
        return ordered_map(lambda job: job.func(), jobs, self.threads)

    def persist(self, loaders: Sequence[Job]) -> BlockStore:
        return MemoryStore(list(self.run(loaders)), self.threads)


@dataclass(frozen=True)
class DiskBackend(MemoryBackend):
    """Runs jobs on threads, and stores their results in a scratch file, for tables larger than memory."""

    def persist(self, loaders: Sequence[Job]) -> BlockStore:
        scratch = _ScratchFile()
        readers = ordered_map(lambda job: scratch.append(job.func()), loaders, self.threads)
        return StreamStore(list(readers), self.threads)


class _ScratchFile:
    """The file has no name, so nothing is left behind however the process ends, and nobody else can write to it."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self.lock = Lock()
        self.end = 0
        weakref.finalize(self, self.file.close)

    def append(self, item: Any) -> Callable[[], Any]:
        """Write the item, and return a function that reads it back."""
        unwritten = memoryview(pickle.dumps(item, protocol=_PICKLE_PROTOCOL))
        del item  # so that a thread which waits for the lock keeps one copy and not two
        size = len(unwritten)
        with self.lock:
            start = self.file.seek(self.end)
            try:
                while unwritten:  # an unbuffered write may take only a part
                    n_written = self.file.write(unwritten)
                    unwritten = unwritten[n_written:]
            except OSError as error:
                raise MorulaError(
                    f"Cannot write scratch data in {tempfile.gettempdir()}: {error.strerror}. "
                    "Free some space there, or set TMPDIR."
                ) from None
            self.end += size
        return partial(self.read, start, size)

    def read(self, start: int, size: int) -> Any:
        with self.lock:
            self.file.seek(start)
            data = self.file.read(size)
        return pickle.loads(data)
