"""What an algorithm sees of a table."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np

from morula._blocks.block import Block, join, unique_rows
from morula._blocks.local import BlockStore, MemoryStore
from morula._kernels.hashing import sort_keys
from morula._types import Array

R = TypeVar("R")

SAMPLE_ROWS = 10_000
ORDER_FREE_ROWS = 100_000  # up to here a sample does not depend on row order; past it, sorting would slow every fit
_INDEX_BITS = ORDER_FREE_ROWS.bit_length()
_LEAST_SMALL_SAMPLE = 2_000


@dataclass(frozen=True)
class ContentOrder:
    """The rows of a table in an order that their fitted cells alone decide, with equal rows side by side."""

    store: BlockStore
    n_fitted: tuple[int, int]  # of the codes and of the numbers

    @cached_property
    def rows(self) -> Array:
        keys = np.concatenate([keys for (keys,) in self.store.map_blocks([partial(_sort_keys, *self.n_fitted)])])
        keys.sort()
        keys &= np.uint64(2**_INDEX_BITS - 1)
        return keys.view(np.int64)


@dataclass(frozen=True)
class Rows:
    """Blocks of rows, wherever they are, with the row count and total weight of each."""

    store: BlockStore
    sizes: Sequence[int]
    weight_sums: Sequence[float]
    unique: Block | None = None  # all the rows, if they are known to be distinct and in order
    unweighted: "Rows | None" = None  # the same rows, if their weights are survey weights and so are no evidence
    order: ContentOrder | None = None  # in which to draw samples; None is as the rows stand
    _samples: dict[int, "Rows"] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, block: Block, threads: int = 1, *, is_unique: bool = False) -> "Rows":
        mass = float(block.weights.sum()) if len(block.weights) else block.size
        return cls(MemoryStore([block], threads), [block.size], [mass], block if is_unique else None)

    @classmethod
    def of_table(
        cls, store: BlockStore, sizes: Sequence[int], weight_sums: Sequence[float], n_fitted: tuple[int, int]
    ) -> "Rows":
        return cls(
            store, sizes, weight_sums, order=ContentOrder(store, n_fitted) if sum(sizes) <= ORDER_FREE_ROWS else None
        )

    def with_survey_weights(self, n_weighted: Sequence[int]) -> "Rows":
        """`n_weighted` has, for each block, how many of its rows have any weight."""
        unweighted = Rows(self.store.view(_counted_once), self.sizes, n_weighted, order=self.order)
        return replace(self, unweighted=unweighted)

    @property
    def size(self) -> int:
        return sum(self.sizes)

    @property
    def total_weight(self) -> float:
        return float(sum(self.weight_sums))

    @property
    def n_repeated(self) -> int:
        """The size with each row repeated by its count, so that counts and repeats are sampled alike."""
        return self.size if self.unique is not None else max(self.size, round(self.total_weight))

    @property
    def evidence(self) -> "Rows":
        """The rows by which to judge whether there are clusters, and how many."""
        return self if self.unweighted is None else self.unweighted

    @property
    def threads(self) -> int:
        return self.store.threads

    def map_blocks(self, func: Callable[[Block], R]) -> Iterator[R]:
        """The answer of each block, in order."""
        return (answers[0] for answers in self.store.map_blocks([func]))

    def sum_blocks_each(self, funcs: Sequence[Callable[[Block], Any]]) -> list[Any]:
        """For each question, its answers added in block order. All are asked in one pass."""
        totals = None
        for answers in self.store.map_blocks(funcs):
            totals = answers if totals is None else [_add(*pair) for pair in zip(totals, answers, strict=True)]
        return totals or []

    def sum_blocks(self, func: Callable[[Block], R]) -> R:
        total: R = self.sum_blocks_each([func])[0]
        return total

    def view(self, step: Callable[[Block], Block]) -> "Rows":
        """The same rows with other columns."""
        if self.unique is not None:
            return Rows.of(unique_rows(step(self.unique))[0], self.threads, is_unique=True)
        return Rows(self.store.view(step), self.sizes, self.weight_sums, order=self.order)

    def gather(self) -> Block:
        """All rows as one block."""
        return self.unique or join(list(self.map_blocks(_itself)))

    def sample(self, size: int = SAMPLE_ROWS) -> "Rows":
        """Folded rows that stand for the table: all of it, or `size` draws spread over its weight.

        The draws are the same for every seed, so that seeds differ in the search and not in the evidence.
        """
        if self.unique is not None and self.size <= size:
            return self
        if size not in self._samples:
            block = self.gather() if self.n_repeated <= size else self.draw(size)
            folded = Rows.of(unique_rows(block)[0], self.threads, is_unique=True)
            self._samples[size] = replace(folded, unweighted=self.unweighted)
        return self._samples[size]

    def small_sample(self) -> "Rows":
        """A sample that is small beside the table: a twentieth, within bounds. A folded table is its own."""
        if self.unique is not None:
            return self
        return self.sample(min(max(self.n_repeated // 20, _LEAST_SMALL_SAMPLE), SAMPLE_ROWS))

    def unique_if_few(self) -> "Rows":
        return self.sample() if self.n_repeated <= SAMPLE_ROWS else self

    def draw(self, size: int) -> Block:
        """Rows from all over the table in their order, each as likely as it is heavy."""
        mass = round(self.total_weight, 6)  # without the rounding of a sum, which depends on row order
        edges = np.linspace(0, mass, size + 1)
        edges = np.floor(edges) if mass >= size else edges  # whole strata, so that no plain row is drawn twice
        marks = edges[:-1] + np.random.default_rng(0).random(size) * np.diff(edges)
        if self.order is not None:
            weights = np.concatenate(list(self.map_blocks(attrgetter("weights"))))
            positions = _positions(weights[self.order.rows] if len(weights) else weights, marks, self.size)
            return join(list(self.map_blocks(partial(_rows_among, np.sort(self.order.rows[positions])))))
        ends = np.cumsum(self.weight_sums)
        pieces = np.split(marks, np.searchsorted(marks, ends[:-1]))
        starts = np.cumsum(self.sizes) - self.sizes
        local = {
            int(start): piece - (end - mass)
            for start, piece, end, mass, rows in zip(starts, pieces, ends, self.weight_sums, self.sizes, strict=True)
            if rows
        }
        return join(list(self.map_blocks(partial(_rows_at, local))))


def _itself(block: Block) -> Block:
    return block


def _rows_at(marks_by_start: dict[int, Array], block: Block) -> Block:
    marks = marks_by_start[block.start] if block.size else np.zeros(0)
    return block.take(_positions(block.weights, marks, block.size)).unweighted()


def _positions(weights: Array, marks: Array, size: int) -> Array:
    """The row on which each mark falls, when the rows' weights are laid end to end."""
    rows = np.searchsorted(np.cumsum(weights), marks, "right") if len(weights) else marks.astype(int)
    return np.minimum(rows, size - 1)


def _rows_among(rows: Array, block: Block) -> Block:
    first, last = np.searchsorted(rows, [block.start, block.start + block.size])
    return block.take(rows[first:last] - block.start).unweighted()


def _sort_keys(n_codes: int, n_numbers: int, block: Block) -> Array:
    return sort_keys(block.codes[:n_codes], block.numbers[:n_numbers].view(np.uint64), block.start, _INDEX_BITS)


def _counted_once(block: Block) -> Block:
    return block._replace(weights=np.sign(block.weights))


def _add(left: Any, right: Any) -> Any:
    """Arrays and numbers add, lists join, and tuples do so field by field."""
    if not isinstance(left, tuple):
        return left + right
    fields = [_add(*pair) for pair in zip(left, right, strict=True)]
    return type(left)(*fields) if hasattr(left, "_fields") else tuple(fields)
