"""What an algorithm sees of a table."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from morula.arrays import Array
from morula.blocks.block import Block, fold, join
from morula.blocks.shelf import MemoryShelf, Shelf

R = TypeVar("R")

SAMPLE_ROWS = 10_000
_LEAST_GLANCE = 2_000


@dataclass(frozen=True)
class Rows:
    """Blocks of rows, wherever they are, with the row count and total weight of each."""

    shelf: Shelf
    sizes: Sequence[int]
    masses: Sequence[float]
    folded: Block | None = None  # all the rows, if they are known to be distinct and in order
    unweighted: "Rows | None" = None  # the same rows, if their weights are not counts and so are no evidence
    _samples: dict[int, "Rows"] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, block: Block, threads: int = 1, *, folded: bool = False) -> "Rows":
        mass = float(block.weights.sum()) if len(block.weights) else block.size
        return cls(MemoryShelf([block], threads), [block.size], [mass], block if folded else None)

    @property
    def size(self) -> int:
        return sum(self.sizes)

    @property
    def mass(self) -> float:
        return float(sum(self.masses))

    @property
    def threads(self) -> int:
        return self.shelf.threads

    def map(self, question: Callable[[Block], R]) -> Iterator[R]:
        """The answer of each block, in order."""
        return (answers[0] for answers in self.shelf.ask([question]))

    def totals(self, questions: Sequence[Callable[[Block], Any]]) -> list[Any]:
        """For each question, its answers added in block order. All are asked in one pass."""
        totals = None
        for answers in self.shelf.ask(questions):
            totals = answers if totals is None else [_add(*pair) for pair in zip(totals, answers, strict=True)]
        return totals or []

    def total(self, question: Callable[[Block], R]) -> R:
        total: R = self.totals([question])[0]
        return total

    def view(self, step: Callable[[Block], Block]) -> "Rows":
        """The same rows with other columns."""
        if self.folded is not None:
            return Rows.of(fold(step(self.folded))[0], self.threads, folded=True)
        return Rows(self.shelf.view(step), self.sizes, self.masses)

    def gather(self) -> Block:
        """All rows as one block."""
        return self.folded or join(list(self.map(_itself)))

    def sample(self, size: int = SAMPLE_ROWS) -> "Rows":
        """Folded rows that stand for the table: all of it, or `size` draws spread over its weight.

        The draws are the same for every seed, so that seeds differ in the search and not in the evidence.
        """
        if self.folded is not None and self.size <= size:
            return self
        if size not in self._samples:
            block = self.gather() if self.size <= size else self.draw(size)
            folded = Rows.of(fold(block)[0], self.threads, folded=True)
            self._samples[size] = replace(folded, unweighted=self.unweighted)
        return self._samples[size]

    def glance(self) -> "Rows":
        """A sample that is small beside the table: a twentieth, within bounds. A folded table is its own."""
        return self if self.folded is not None else self.sample(min(max(self.size // 20, _LEAST_GLANCE), SAMPLE_ROWS))

    def draw(self, size: int) -> Block:
        """Rows from all over the table in their order, each as likely as it is heavy."""
        edges = np.linspace(0, self.mass, size + 1)
        edges = np.floor(edges) if self.mass >= size else edges  # whole strata, so that no plain row is drawn twice
        marks = edges[:-1] + np.random.default_rng(0).random(size) * np.diff(edges)
        ends = np.cumsum(self.masses)
        pieces = np.split(marks, np.searchsorted(marks, ends[:-1]))
        starts = np.cumsum(self.sizes) - self.sizes
        local = {
            int(start): piece - (end - mass)
            for start, piece, end, mass, rows in zip(starts, pieces, ends, self.masses, self.sizes, strict=True)
            if rows
        }
        return join(list(self.map(partial(_rows_at, local))))


def _itself(block: Block) -> Block:
    return block


def _rows_at(marks_by_start: dict[int, Array], block: Block) -> Block:
    marks = marks_by_start[block.start] if block.size else np.zeros(0)
    rows = np.searchsorted(np.cumsum(block.weights), marks, "right") if len(block.weights) else marks.astype(int)
    return block.take(np.minimum(rows, block.size - 1)).unweighted()


def _add(left: Any, right: Any) -> Any:
    """Arrays and numbers add, lists join, and tuples do so field by field."""
    if not isinstance(left, tuple):
        return left + right
    fields = [_add(*pair) for pair in zip(left, right, strict=True)]
    return type(left)(*fields) if hasattr(left, "_fields") else tuple(fields)
