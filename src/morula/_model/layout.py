"""Where each level of each column sits in a table of costs or counts."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np

from morula._blocks.block import FIRST_LEVEL, Block
from morula._kernels.counts import count_labelled
from morula._types import Array

NO_CROSS = np.zeros((0, 0))


class SufficientStats(NamedTuple):
    """All that a method needs to know about the rows of each cluster. Tallies of blocks add up."""

    weight_sums: Array  # [cluster]
    counts: Array  # [level, cluster]
    moments: Array  # [3 * column + (0: weight, 1: sum, 2: sum of squares), cluster]
    cross: Array = NO_CROSS  # [lower triangle, cluster]: products of gaps from the cluster's mean
    objective: float = 0.0

    @property
    def means(self) -> Array:
        """[column, cluster]; NaN where a cluster has no value."""
        seen, sums = self.moments[0::3], self.moments[1::3]
        means: Array = np.divide(sums, seen, out=np.full(seen.shape, np.nan), where=seen > 1e-100)
        return means

    def select(self, clusters: Array) -> "SufficientStats":
        cross = self.cross[:, clusters] if len(self.cross) else self.cross
        return SufficientStats(
            self.weight_sums[clusters], self.counts[:, clusters], self.moments[:, clusters], cross, self.objective
        )


class Layout(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    offsets: Array  # column l has rows offsets[l]:offsets[l + 1]
    first_level: int = FIRST_LEVEL  # lower codes say nothing about a row

    @classmethod
    def of(cls, widths: Sequence[int], first_level: int = FIRST_LEVEL) -> "Layout":
        return cls(np.cumsum([0, *widths], dtype=np.int64), first_level)

    @property
    def columns(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def column_of(self) -> Array:
        return np.repeat(np.arange(self.columns), np.diff(self.offsets))

    @cached_property
    def counted(self) -> Array:
        """[level, 1]: 1 for the levels that count, 0 for blanks."""
        codes = np.arange(self.offsets[-1]) - self.offsets[self.column_of]
        counted: Array = (codes >= self.first_level).astype(float)[:, None]
        return counted

    def column_sums(self, table: Array) -> Array:
        """[column, ...]: the sum over each column's levels."""
        return np.add.reduceat(table, self.offsets[:-1]) if self.columns else table

    def shares(self, counts: Array) -> Array:
        """Each level's share of the cells of its column that count."""
        counts = counts * self.counted
        shares: Array = counts / np.maximum(self.column_sums(counts), 1e-300)[self.column_of]
        return shares

    def sufficient_stats(self, block: Block, labels: Array, k: int) -> SufficientStats:
        return SufficientStats(*count_labelled(block.codes, block.numbers, block.weights, self.offsets, labels, k))

    def overall_stats(self, block: Block) -> SufficientStats:
        """The tally of the whole block as one cluster."""
        return self.sufficient_stats(block, np.zeros(block.size, np.int32), 1)
