"""k-means on one-hot levels and numbers, with no one-hot matrix.

The loop that hard and fuzzy methods share: tally the rows, move the centres, until they repeat.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Generic, TypeVar, cast

import numpy as np

from morula._blocks.block import Block, join, unique_rows
from morula._blocks.rows import Rows
from morula._kernels.seeding import SAME
from morula._model.centres import HARD, Centres
from morula._model.layout import Layout, SufficientStats
from morula._model.prototypes import Prototypes
from morula._types import Array
from morula.membranes import Ask, Steps


@dataclass(frozen=True)
class Means:
    layout: Layout
    shares: Array  # [level, cluster]
    means: Array  # [column, cluster]
    level_costs: Array  # [level, 1]
    number_costs: Array

    @classmethod
    def empty(cls, layout: Layout, column_costs: Array, level_costs: Array | float = 1.0) -> "Means":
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

    def sufficient_stats(self, block: Block) -> SufficientStats:
        return self.centres.hard_stats(block)

    def update_centres(self, stats: SufficientStats) -> "Means":
        moved = replace(self, shares=self.layout.shares(stats.counts), means=stats.means)
        return moved if stats.weight_sums.all() else moved.select(np.flatnonzero(stats.weight_sums))

    def append(self, rows: Block) -> "Means":
        own = self.update_centres(
            self.layout.sufficient_stats(rows.unweighted(), np.arange(rows.size, dtype=np.int32), rows.size)
        )
        return replace(self, shares=np.hstack([self.shares, own.shares]), means=np.hstack([self.means, own.means]))

    def state(self) -> bytes:
        return self.shares.tobytes() + self.means.tobytes()

    def select(self, clusters: Array) -> "Means":
        return replace(self, shares=self.shares[:, clusters], means=self.means[:, clusters])


C = TypeVar("C", Prototypes, Means)
T = TypeVar("T")

TOLERANCE = 1e-6


@dataclass(frozen=True)
class Solution(Generic[T]):
    """Centres, with the tally of the rows under those very centres."""

    centres: T
    stats: SufficientStats
    iterations: int

    @property
    def objective(self) -> float:
        return self.stats.objective

    def by_size(self) -> "Solution[T]":
        """With the clusters in order of falling size; equals keep their order."""
        order = np.argsort(-self.stats.weight_sums, kind="stable")
        return Solution(cast(Any, self.centres).select(order), self.stats.select(order), self.iterations)


def best(results: list[Solution[T]]) -> Solution[T]:
    """The lowest objective among those with the most clusters; the first of equals."""
    return min(results, key=lambda result: (-len(result.stats.weight_sums), result.objective))


def lloyd(
    rows: Rows,
    start: C,
    k: int | None,
    max_iter: int = 100,
    adjust: Callable[[C, SufficientStats], C] | None = None,
    tolerance: float = TOLERANCE,
) -> Steps[Solution[C]]:
    """With `k`, clusters that empty are started again on far rows. `adjust` learns column weights."""
    current: C = yield from _relocate_empty_clusters(rows, start, k)
    visited, previous, iteration = {_fingerprint(current)}, np.inf, 0
    while True:
        stats: SufficientStats = yield Ask(rows, current.sufficient_stats)
        iteration += 1
        moved = current.update_centres(stats)
        complete, gain = moved.k == current.k, abs(previous - stats.objective)
        same_levels = not isinstance(moved, Prototypes) or np.array_equal(moved.modes, current.modes)
        # Means and weights can creep for ever, so they stop on a small gain; modes must repeat.
        if iteration >= max_iter or (complete and same_levels and gain <= tolerance * stats.objective):
            return Solution(current, stats, iteration)
        moved = yield from _relocate_empty_clusters(rows, adjust(moved, stats) if adjust else moved, k)
        if (fingerprint := _fingerprint(moved)) in visited:
            return Solution(current, stats, iteration)
        visited.add(fingerprint)
        current, previous = moved, stats.objective


def lloyd_by_size(rows: Rows, solution: Solution[Prototypes], k: int, max_iter: int) -> Steps[Solution[Prototypes]]:
    """Renumber by falling size and settle again, since a row that ties goes to the lower number."""
    can_tie = solution.centres.fuzziness is None and not solution.centres.means.size
    for _ in range(min(10, max_iter - solution.iterations) if can_tie else 0):
        order = np.argsort(-solution.stats.weight_sums, kind="stable")
        if (order == np.arange(len(order))).all():
            break
        again = yield from lloyd(rows, solution.centres.select(order), k, max_iter)
        solution = Solution(again.centres, again.stats, solution.iterations + again.iterations - 1)
    order = np.argsort(-solution.stats.weight_sums, kind="stable")
    return Solution(solution.centres.select(order), solution.stats.select(order), solution.iterations)


def _fingerprint(centres: C) -> bytes:
    return hashlib.sha1(centres.state(), usedforsecurity=False).digest()


def _relocate_empty_clusters(rows: Rows, centres: C, k: int | None) -> Steps[C]:
    while k is not None and centres.k < k:
        far, _ = unique_rows(join((yield Ask(rows, partial(_far_rows, centres, k - centres.k)))))
        if not far.size:
            break
        centres = centres.append(far.take(np.argsort(-centres.nearest(far)[1], kind="stable")[: k - centres.k]))
    return centres


def _far_rows(centres: C, count: int, block: Block) -> list[Block]:
    distances = centres.nearest(block)[1] * (block.row_weights > 0)
    far = np.flatnonzero(distances > SAME)
    return [block.take(far[np.argsort(-distances[far], kind="stable")[:count]]).unweighted()]
