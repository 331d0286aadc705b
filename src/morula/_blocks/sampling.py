"""Drawing rows from all over a table, each as likely as it is heavy.

The rows' weights are laid end to end, and the line is cut into equal strata. One random point falls in each stratum,
and draws the row that lies there.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from operator import attrgetter
from typing import TypeVar

import numpy as np

from morula._blocks.block import Block, concatenate
from morula._blocks.local import BlockStore
from morula._kernels.hashing import sort_keys
from morula._types import Array

R = TypeVar("R")

_WEIGHT_DECIMALS = 6  # rounding to these drops the error of a sum, which depends on row order


@dataclass(frozen=True)
class ContentOrder:
    """An order of a table's rows that their fitted cells alone decide, with equal rows side by side."""

    store: BlockStore
    n_fitted: tuple[int, int]  # how many of the leading categorical and numeric columns are fitted
    index_bits: int  # enough for the index of any row

    @cached_property
    def indices(self) -> Array:
        """The rows' indices in this order, of shape (n_rows,)."""
        keys = np.concatenate(_map(self.store, partial(_sort_keys, self.n_fitted, self.index_bits)))
        keys.sort()
        keys &= np.uint64(2**self.index_bits - 1)
        return keys.view(np.int64)


def stratified_points(total_weight: float, n_points: int) -> Array:
    """Rising points between 0 and `total_weight`, one in each stratum. They are the same in every run."""
    total_weight = round(total_weight, _WEIGHT_DECIMALS)
    edges = np.linspace(0, total_weight, n_points + 1)
    if total_weight >= n_points:
        edges = np.floor(edges)  # whole strata, so that no row of weight 1 is drawn twice
    points: Array = edges[:-1] + np.random.default_rng(0).random(n_points) * np.diff(edges)
    return points


def draw_by_content(store: BlockStore, order: ContentOrder, points: Array) -> Block:
    """The rows at the points, with the weights laid out in `order`. The result is in the table's order."""
    weights = np.concatenate(_map(store, attrgetter("weights")))
    if len(weights):
        weights = weights[order.indices]
    ranks = _rows_at(points, weights, len(order.indices))
    indices = np.sort(order.indices[ranks])
    return concatenate(_map(store, partial(_take_indices, indices)))


def draw_by_position(store: BlockStore, sizes: Sequence[int], weight_sums: Sequence[float], points: Array) -> Block:
    """The rows at the points, with the weights laid out in the table's order. The sequences describe the blocks."""
    weight_ends = np.cumsum(weight_sums)
    points_by_block = np.split(points, np.searchsorted(points, weight_ends[:-1]))
    # A block knows the index of its first row, and finds its points by that.
    points_by_start = {}
    start = 0
    for size, weight_sum, weight_end, block_points in zip(
        sizes, weight_sums, weight_ends, points_by_block, strict=True
    ):
        if size:
            points_by_start[start] = block_points - (weight_end - weight_sum)
        start += size
    return concatenate(_map(store, partial(_take_points, points_by_start)))


def _map(store: BlockStore, func: Callable[[Block], R]) -> list[R]:
    return [result for (result,) in store.map_blocks([func])]


def _rows_at(points: Array, weights: Array, n_rows: int) -> Array:
    """The index of the row on which each point falls. Empty `weights` mean 1."""
    indices = np.searchsorted(np.cumsum(weights), points, "right") if len(weights) else points.astype(int)
    return np.minimum(indices, n_rows - 1)


def _take_points(points_by_start: dict[int, Array], block: Block) -> Block:
    points = points_by_start[block.start] if block.size else np.zeros(0)
    return block.take(_rows_at(points, block.weights, block.size)).unweighted()


def _take_indices(indices: Array, block: Block) -> Block:
    """The block's share of the rows with these sorted indices in the table."""
    first, stop = np.searchsorted(indices, [block.start, block.start + block.size])
    return block.take(indices[first:stop] - block.start).unweighted()


def _sort_keys(n_fitted: tuple[int, int], index_bits: int, block: Block) -> Array:
    n_categorical, n_numeric = n_fitted
    number_bits = block.numbers[:n_numeric].view(np.uint64)
    return sort_keys(block.codes[:n_categorical], number_bits, block.start, index_bits)
