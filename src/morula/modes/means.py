"""k-means on one-hot levels and numbers, with no one-hot matrix."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from morula.arrays import Array
from morula.blocks.block import Block
from morula.geometry.centres import HARD, Centres
from morula.geometry.layout import Layout, Tally


@dataclass(frozen=True)
class Means:
    layout: Layout
    shares: Array  # [level, cluster]
    means: Array  # [column, cluster]
    level_costs: Array  # [level, 1]
    number_costs: Array

    @classmethod
    def none(cls, layout: Layout, column_costs: Array, level_costs: Array | float = 1.0) -> "Means":
        """No centres yet."""
        per_level = column_costs[layout.column_of, None] * layout.counted * level_costs
        numbers = column_costs[layout.columns :]
        return cls(layout, np.zeros((len(per_level), 0)), np.zeros((len(numbers), 0)), per_level, numbers)

    @property
    def k(self) -> int:
        return int(self.shares.shape[1])

    @cached_property
    def centres(self) -> Centres:
        """The squared distance from a level's one-hot vector to the shares f is 1 - 2f + Σf²."""
        layout, costs = self.layout, self.level_costs
        squares = layout.column_sums(costs * self.shares**2)[layout.column_of]
        table = np.maximum(costs * (1 - 2 * self.shares) + squares, 0) * layout.counted
        return Centres.of_distances(layout, table, self.means, self.number_costs, HARD)

    def nearest(self, block: Block) -> tuple[Array, Array]:
        return self.centres.nearest(block)

    def tally(self, block: Block) -> Tally:
        return self.centres.hard_tally(block)

    def moved(self, tally: Tally) -> "Means":
        moved = replace(self, shares=self.layout.shares(tally.counts), means=tally.means)
        return moved if tally.mass.all() else moved.select(np.flatnonzero(tally.mass))

    def joined(self, rows: Block) -> "Means":
        own = self.moved(self.layout.tally(rows.unweighted(), np.arange(rows.size, dtype=np.int32), rows.size))
        return replace(self, shares=np.hstack([self.shares, own.shares]), means=np.hstack([self.means, own.means]))

    def state(self) -> bytes:
        return self.shares.tobytes() + self.means.tobytes()

    def select(self, clusters: Array) -> "Means":
        return replace(self, shares=self.shares[:, clusters], means=self.means[:, clusters])
