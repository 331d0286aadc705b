"""Where a table's blocks are kept between passes: in memory, or somewhere from which each pass loads them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, Self

from morula.blocks.threads import ordered_map

Step = Callable[[Any], Any]


class Shelf(Protocol):
    """An ordered run of items, one for each block of rows."""

    @property
    def threads(self) -> int: ...

    def ask(self, questions: Sequence[Step]) -> Iterator[list[Any]]:
        """One pass: for each item in order, the answers to all the questions."""

    def view(self, step: Step) -> Self:
        """The shelf of `step(item)`."""


class Backend(Protocol):
    """Somewhere to do the work."""

    def run(self, jobs: Sequence[Callable[[], Any]]) -> Iterator[Any]:
        """The result of each job, in order."""

    def keep(self, loaders: Sequence[Callable[[], Any]]) -> Shelf:
        """A shelf that calls each loader once."""


def answer(item: Any, steps: Sequence[Step], questions: Sequence[Step]) -> list[Any]:
    for step in steps:
        item = step(item)
    return [question(item) for question in questions]


@dataclass(frozen=True)
class MemoryShelf:
    items: Sequence[Any]
    threads: int

    def ask(self, questions: Sequence[Step]) -> Iterator[list[Any]]:
        if len(self.items) >= 4 * self.threads:  # a block then stays in one core's cache for all the questions
            yield from ordered_map(lambda item: answer(item, (), questions), self.items, self.threads)
            return
        # With few blocks, a task for each pair keeps all threads busy.
        tasks = [partial(question, item) for item in self.items for question in questions]
        answers = ordered_map(lambda task: task(), tasks, self.threads)
        for _ in self.items:
            yield [next(answers) for _ in questions]

    def view(self, step: Step) -> "MemoryShelf":
        return MemoryShelf(list(ordered_map(step, self.items, self.threads)), self.threads)


@dataclass(frozen=True)
class StreamShelf:
    loaders: Sequence[Callable[[], Any]]
    threads: int
    steps: tuple[Step, ...] = ()

    def ask(self, questions: Sequence[Step]) -> Iterator[list[Any]]:
        return ordered_map(lambda load: answer(load(), self.steps, questions), self.loaders, self.threads)

    def view(self, step: Step) -> "StreamShelf":
        return StreamShelf(self.loaders, self.threads, (*self.steps, step))


@dataclass(frozen=True)
class InMemory:
    threads: int

    def run(self, jobs: Sequence[Callable[[], Any]]) -> Iterator[Any]:
        return ordered_map(lambda job: job(), jobs, self.threads)

    def keep(self, loaders: Sequence[Callable[[], Any]]) -> Shelf:
        return MemoryShelf(list(self.run(loaders)), self.threads)
