"""Where each level of each column sits in a table of costs or counts, and the statistics that are kept that way.

Such a table has one row for each code of each categorical column: `n_codes` rows in all.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np

from morula._blocks.block import FIRST_LEVEL, Block
from morula._kernels.counts import count_labelled
from morula._numeric import TINY
from morula._types import Array

NEGLIGIBLE_WEIGHT = 1e-100  # a cluster with no more weight than this counts as empty

_NO_CROSS = np.zeros((0, 0))


class SufficientStats(NamedTuple):
    """All that a method needs to know about the rows of each cluster. The statistics of blocks add up."""

    weight_sums: Array  # (k,)
    counts: Array  # (n_codes, k)
    moments: Array  # (3 * n_numbers, k): for each numeric column its weight, its sum and its sum of squares
    cross: Array = _NO_CROSS  # (size of a lower triangle, k): products of deviations from the cluster's mean
    objective: float = 0.0

    @property
    def means(self) -> Array:
        """Of shape (n_numbers, k); NaN where a cluster has no value in a column."""
        weights = self.moments[0::3]
        sums = self.moments[1::3]
        means = np.full(weights.shape, np.nan)
        np.divide(sums, weights, out=means, where=weights > NEGLIGIBLE_WEIGHT)
        return means

    def select(self, clusters: Array) -> "SufficientStats":
        """Only these clusters, in this order."""
        return SufficientStats(
            weight_sums=self.weight_sums[clusters],
            counts=self.counts[:, clusters],
            moments=self.moments[:, clusters],
            cross=self.cross[:, clusters] if len(self.cross) else self.cross,
            objective=self.objective,
        )


class Layout(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """The rows that each categorical column has in a table of costs or counts."""

    offsets: Array  # (n_columns + 1,): column l has rows offsets[l]:offsets[l + 1]
    first_level: int = FIRST_LEVEL  # lower codes say nothing about a row

    @classmethod
    def of(cls, widths: Sequence[int], first_level: int = FIRST_LEVEL) -> "Layout":
        """The layout of columns that have these numbers of codes."""
        return cls(np.cumsum([0, *widths], dtype=np.int64), first_level)

    @property
    def n_categorical(self) -> int:
        """The number of categorical columns."""
        return len(self.offsets) - 1

    @cached_property
    def column_of(self) -> Array:
        """The column that each code belongs to, of shape (n_codes,)."""
        return np.repeat(np.arange(self.n_categorical), np.diff(self.offsets))

    @cached_property
    def level_mask(self) -> Array:
        """A mask of shape (n_codes, 1): 1.0 for the codes from `first_level` up, and 0.0 for those that are ignored."""
        codes = np.arange(self.offsets[-1]) - self.offsets[self.column_of]
        mask: Array = (codes >= self.first_level).astype(float)
        return mask[:, None]

    def column_sums(self, table: Array) -> Array:
        """The sum over each column's codes: (n_codes, ...) becomes (n_columns, ...)."""
        if not self.n_categorical:
            return table
        return np.add.reduceat(table, self.offsets[:-1])

    def shares(self, counts: Array) -> Array:
        """Each level's share of its column's cells that are not ignored, of shape (n_codes, k)."""
        counts = counts * self.level_mask
        column_sums = np.maximum(self.column_sums(counts), TINY)
        shares: Array = counts / column_sums[self.column_of]
        return shares

    def sufficient_stats(self, block: Block, labels: Array, k: int) -> SufficientStats:
        """The statistics of a block whose rows are in these clusters."""
        weight_sums, counts, moments = count_labelled(
            block.codes, block.numbers, block.weights, self.offsets, labels, k
        )
        return SufficientStats(weight_sums, counts, moments)

    def overall_stats(self, block: Block) -> SufficientStats:
        """The statistics of the whole block as one cluster."""
        return self.sufficient_stats(block, np.zeros(block.size, np.int32), 1)
