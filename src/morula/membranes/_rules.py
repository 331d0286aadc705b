"""What a membrane's rule is given, and what it may ask for."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from morula._blocks.block import Block
from morula._blocks.rows import Rows
from morula._types import Array

R = TypeVar("R")


class Ask(NamedTuple):
    """Map a pure function over the blocks of `rows`, and reply with the sum of its results."""

    rows: Rows
    question: Callable[[Block], Any]


class Work(NamedTuple):
    """Run a job that needs no pass over the rows, beside the other membranes', and reply with its result."""

    job: Callable[[], Any]


Request: TypeAlias = Ask | Work
Steps: TypeAlias = Generator[Request | list[Request], Any, R]


class Cell(NamedTuple):
    """A membrane as its rule sees it."""

    name: str
    objects: list[Any]  # its initial objects, then those received, in the order the channels were made
    rng: np.random.Generator
    data: Any  # what the system was run on


# A generator that yields requests, or a plain function. Either returns the objects to send on.
Rule: TypeAlias = Callable[[Cell], Steps[list[Any]] | list[Any]]


def together(runs: Sequence[Steps[R]]) -> Steps[list[R]]:
    """Advance several runs inside one membrane, so that they share its ticks."""
    results: dict[int, R] = {}
    replies: dict[int, Any] = dict.fromkeys(range(len(runs)))
    while True:
        asked: dict[int, Request | list[Request]] = {}
        for index, reply in replies.items():
            try:
                asked[index] = runs[index].send(reply)
            except StopIteration as halt:
                results[index] = halt.value
        if not asked:
            return [results[index] for index in range(len(runs))]
        answers = iter((yield [one for some in asked.values() for one in (some if isinstance(some, list) else [some])]))
        replies = {
            index: [next(answers) for _ in some] if isinstance(some, list) else next(answers)
            for index, some in asked.items()
        }


@dataclass(frozen=True, repr=False)
class Clusterer:
    """A rule that fits a copy of any scikit-learn clusterer to the system's data and sends its labels."""

    estimator: Any

    def __call__(self, cell: Cell) -> list[Array]:
        from sklearn.base import clone

        estimator = clone(self.estimator)
        for name, value in estimator.get_params().items():
            if name.rpartition("__")[2] == "random_state" and value is None:
                estimator.set_params(**{name: int(cell.rng.integers(2**31))})
        return [np.asarray(estimator.fit_predict(cell.data))]

    def __repr__(self) -> str:
        return " ".join(repr(self.estimator).split())
