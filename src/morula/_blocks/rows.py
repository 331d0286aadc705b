"""What an algorithm sees of a table: blocks to map a function over, and samples."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from morula._blocks.block import Block, concatenate, unique_rows
from morula._blocks.local import BlockStore, MemoryStore
from morula._blocks.sampling import ContentOrder, draw_by_content, draw_by_position, stratified_points
from morula._types import Array

R = TypeVar("R")

SAMPLE_ROWS = 10_000  # in a sample, unless another size is given
ORDER_FREE_ROWS = 100_000  # up to here a sample does not depend on row order; past it, sorting would slow every fit
_INDEX_BITS = ORDER_FREE_ROWS.bit_length()

# A small sample draws one row in so many, but no fewer than the minimum and no more than SAMPLE_ROWS.
_SMALL_SAMPLE_DIVISOR = 20
_MIN_SMALL_SAMPLE_ROWS = 2_000


@dataclass(frozen=True)
class Rows:
    """Blocks of rows, wherever they are stored."""

    store: BlockStore
    sizes: Sequence[int]  # the number of rows in each block
    weight_sums: Sequence[float]  # the weight of each block
    unique: Block | None = None  # all the rows, if they are a result of `unique_rows`
    unweighted: "Rows | None" = None  # the same rows counted once each, if their weights are survey weights
    order: ContentOrder | None = None  # in which to draw samples; None is the table's own
    _samples: dict[int, "Rows"] = field(default_factory=dict, repr=False)  # a cache, by size

    @classmethod
    def of(cls, block: Block, threads: int = 1, *, is_unique: bool = False) -> "Rows":
        """The rows of one block in memory. `is_unique` says that it is a result of `unique_rows`."""
        weight_sum = float(block.weights.sum()) if len(block.weights) else block.size
        unique = block if is_unique else None
        return cls(MemoryStore([block], threads), [block.size], [weight_sum], unique)

    @classmethod
    def of_table(
        cls, store: BlockStore, sizes: Sequence[int], weight_sums: Sequence[float], n_fitted: tuple[int, int]
    ) -> "Rows":
        """The rows of a table. `n_fitted` counts its leading categorical and numeric columns that are fitted."""
        order = ContentOrder(store, n_fitted, _INDEX_BITS) if sum(sizes) <= ORDER_FREE_ROWS else None
        return cls(store, sizes, weight_sums, order=order)

    def with_survey_weights(self, n_weighted: Sequence[int]) -> "Rows":
        """Mark the weights as survey weights. `n_weighted` has, for each block, how many rows have any weight."""
        unweighted = Rows(self.store.view(_with_unit_weights), self.sizes, n_weighted, order=self.order)
        return replace(self, unweighted=unweighted)

    @property
    def size(self) -> int:
        """The number of rows."""
        return sum(self.sizes)

    @property
    def total_weight(self) -> float:
        return float(sum(self.weight_sums))

    @property
    def n_repeated(self) -> int:
        """The size with each row repeated by its count, so that counts and repeats are sampled alike."""
        if self.unique is not None:
            return self.size
        return max(self.size, round(self.total_weight))

    @property
    def evidence(self) -> "Rows":
        """The rows that decide whether there are clusters, and how many. Survey weights add no observations."""
        return self if self.unweighted is None else self.unweighted

    @property
    def threads(self) -> int:
        return self.store.threads

    def map_blocks(self, func: Callable[[Block], R]) -> Iterator[R]:
        """`func(block)` for each block, in order."""
        return (result for (result,) in self.store.map_blocks([func]))

    def sum_blocks(self, func: Callable[[Block], R]) -> R:
        """`func(block)` added up in block order. Arrays and numbers add, lists join, and tuples do so by field."""
        summed: R = self.sum_blocks_each([func])[0]
        return summed

    def sum_blocks_each(self, funcs: Sequence[Callable[[Block], Any]]) -> list[Any]:
        """`sum_blocks` of each function, all in one pass."""
        sums = None
        for results in self.store.map_blocks(funcs):
            if sums is None:
                sums = results
            else:
                sums = [added_up(so_far, result) for so_far, result in zip(sums, results, strict=True)]
        return sums or []

    def view(self, step: Callable[[Block], Block]) -> "Rows":
        """The same rows with the columns that `step` makes. Unique rows that become equal are merged."""
        if self.unique is not None:
            return self._of_distinct(step(self.unique))
        return Rows(self.store.view(step), self.sizes, self.weight_sums, order=self.order)

    def gather(self) -> Block:
        """All rows as one block."""
        if self.unique is not None:
            return self.unique
        return concatenate(list(self.map_blocks(_identity)))

    def sample(self, size: int = SAMPLE_ROWS) -> "Rows":
        """Unique rows that stand for the table: all of it, or `size` draws spread over its weight.

        The draws are the same for every seed, so that seeds differ in the search and not in the evidence.
        """
        if self.unique is not None and self.size <= size:
            return self
        if size not in self._samples:
            block = self.gather() if self.n_repeated <= size else self.draw(size)
            self._samples[size] = replace(self._of_distinct(block), unweighted=self.unweighted)
        return self._samples[size]

    def sample_with_counts(self, size: int | None) -> tuple[Block, Array]:
        """Weighted rows, and how many observations each is. None takes all rows, in their order.

        People are drawn with equal chances, whatever their survey weight.
        """
        if self.unweighted is None:
            block = self.gather() if size is None else self.sample(size).gather()
            return block, np.ceil(block.row_weights).astype(np.int64)

        # The survey weights travel as a last numeric column.
        people = Rows(self.store.view(_weights_to_column), self.sizes, self.unweighted.weight_sums, order=self.order)
        block = people.gather() if size is None else people.sample(size).gather()
        counts = block.weights
        weighted = block._replace(numbers=block.numbers[:-1], weights=counts * block.numbers[-1])
        return weighted, counts.astype(np.int64)

    def small_sample(self) -> "Rows":
        """A sample that is small beside the table. Unique rows are their own."""
        if self.unique is not None:
            return self
        size = max(self.n_repeated // _SMALL_SAMPLE_DIVISOR, _MIN_SMALL_SAMPLE_ROWS)
        return self.sample(min(size, SAMPLE_ROWS))

    def unique_if_few(self) -> "Rows":
        """The unique rows if all fit in a sample, and else the rows as they are."""
        return self.sample() if self.n_repeated <= SAMPLE_ROWS else self

    def draw(self, size: int) -> Block:
        """`size` rows without weights, in the table's order, each as likely as it is heavy."""
        points = stratified_points(self.total_weight, size)
        if self.order is not None:
            return draw_by_content(self.store, self.order, points)
        return draw_by_position(self.store, self.sizes, self.weight_sums, points)

    def _of_distinct(self, block: Block) -> "Rows":
        distinct, _ = unique_rows(block)
        return Rows.of(distinct, self.threads, is_unique=True)


def _identity(block: Block) -> Block:
    return block


def _with_unit_weights(block: Block) -> Block:
    """Every weight becomes 1, but 0 stays 0."""
    return block._replace(weights=np.sign(block.weights))


def _weights_to_column(block: Block) -> Block:
    return block._replace(numbers=np.vstack([block.numbers, block.weights]), weights=np.sign(block.weights))


def added_up(left: Any, right: Any) -> Any:
    """The results of two blocks as one."""
    if not isinstance(left, tuple):
        return left + right
    fields = [added_up(left_field, right_field) for left_field, right_field in zip(left, right, strict=True)]
    is_named_tuple = hasattr(left, "_fields")
    return type(left)(*fields) if is_named_tuple else tuple(fields)
