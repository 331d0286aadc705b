"""Lloyd's loop, which the hard and fuzzy methods share, and the centres of k-means.

The loop sums the rows under the current centres and updates the centres from those sums, until they stop changing.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Generic, Protocol, Self, TypeVar

import numpy as np

from morula._blocks.block import Block, concatenate, unique_rows
from morula._blocks.rows import Rows
from morula._kernels.seeding import DISTANCE_TOLERANCE
from morula._model.centres import HARD, Centres
from morula._model.layout import Layout, SufficientStats
from morula._model.prototypes import Prototypes
from morula._types import Array
from morula.membranes import Ask, Steps

MAX_ITER = 100
TOLERANCE = 1e-6  # the change in the objective, as a share of it, at which the loop stops
_MAX_RENUMBERINGS = 10  # times that `lloyd_by_size` renumbers the clusters and runs the loop again


@dataclass(frozen=True)
class Means:
    """The centres of k-means on one-hot levels and on numbers, with no one-hot matrix."""

    layout: Layout
    shares: Array  # [level, cluster]: the mean of each level's one-hot column
    means: Array  # [numeric column, cluster]
    level_costs: Array  # [level, 1]: the weight of each squared difference
    number_costs: Array  # [numeric column]

    @classmethod
    def empty(cls, layout: Layout, column_costs: Array, level_costs: Array | float = 1.0) -> "Means":
        """No centres yet. `column_costs` has the categorical columns first, then the numeric ones."""
        per_level = column_costs[layout.column_of, None] * layout.level_mask * level_costs
        number_costs = column_costs[layout.n_categorical :]
        return cls(
            layout,
            shares=np.zeros((len(per_level), 0)),
            means=np.zeros((len(number_costs), 0)),
            level_costs=per_level,
            number_costs=number_costs,
        )

    @property
    def k(self) -> int:
        return int(self.shares.shape[1])

    @cached_property
    def centres(self) -> Centres:
        """As cost tables. The squared distance from a level's one-hot vector to the shares f is 1 - 2f + Σf²."""
        layout = self.layout
        squares = layout.column_sums(self.level_costs * self.shares**2)[layout.column_of]
        distances = self.level_costs * (1 - 2 * self.shares) + squares
        table = np.maximum(distances, 0) * layout.level_mask
        return Centres.of_distances(layout, table, self.means, self.number_costs, HARD)

    def nearest(self, block: Block) -> tuple[Array, Array]:
        """Each row's cluster, and its squared distance from that centre."""
        return self.centres.nearest(block)

    def sufficient_stats(self, block: Block) -> SufficientStats:
        return self.centres.hard_stats(block)

    def update_centres(self, stats: SufficientStats) -> "Means":
        """The mean of each cluster. Clusters with no rows are dropped."""
        updated = replace(self, shares=self.layout.shares(stats.counts), means=stats.means)
        if stats.weight_sums.all():
            return updated
        return updated.select(np.flatnonzero(stats.weight_sums))

    def append(self, rows: Block) -> "Means":
        """With one more centre on each of these rows."""
        labels = np.arange(rows.size, dtype=np.int32)
        new = self.update_centres(self.layout.sufficient_stats(rows.unweighted(), labels, rows.size))
        return replace(self, shares=np.hstack([self.shares, new.shares]), means=np.hstack([self.means, new.means]))

    def select(self, clusters: Array) -> "Means":
        """Only these clusters, in this order."""
        return replace(self, shares=self.shares[:, clusters], means=self.means[:, clusters])

    def state(self) -> bytes:
        """Bytes that are equal when the centres are."""
        return self.shares.tobytes() + self.means.tobytes()


class Selectable(Protocol):
    """Centres of any kind, whose clusters can be picked and reordered."""

    def select(self, clusters: Array, /) -> Self: ...


T = TypeVar("T", bound=Selectable)
C = TypeVar("C", Prototypes, Means)  # the centres that `lloyd` can update


@dataclass(frozen=True)
class Solution(Generic[T]):
    """Centres, with the sufficient statistics of the rows under those very centres."""

    centres: T
    stats: SufficientStats
    iterations: int

    @property
    def objective(self) -> float:
        return self.stats.objective

    def by_size(self) -> "Solution[T]":
        """With the largest cluster first. Clusters of equal size keep their order."""
        order = np.argsort(-self.stats.weight_sums, kind="stable")
        return Solution(self.centres.select(order), self.stats.select(order), self.iterations)


def best_solution(results: list[Solution[T]]) -> Solution[T]:
    """The lowest objective among those with the most clusters; the first of equals."""
    return min(results, key=lambda result: (-len(result.stats.weight_sums), result.objective))


def lloyd(
    rows: Rows,
    start: C,
    k: int | None,
    max_iter: int = MAX_ITER,
    adjust: Callable[[C, SufficientStats], C] | None = None,
    tolerance: float = TOLERANCE,
) -> Steps[Solution[C]]:
    """Update the centres until they converge or repeat, in one pass over the rows for each iteration.

    With `k`, a cluster that empties is started again on a far row; with None it is dropped.
    `adjust` is applied to the centres after each update, and is how the weighted methods fit their column weights.
    """
    current: C = yield from _relocate_empty_clusters(rows, start, k)
    visited = {_fingerprint(current)}
    previous_objective = np.inf
    iteration = 0
    while True:
        stats: SufficientStats = yield Ask(rows, current.sufficient_stats)
        iteration += 1
        updated = current.update_centres(stats)

        # Means and weights can creep for ever, so they stop on a small gain; modes must repeat.
        small_gain = abs(previous_objective - stats.objective) <= tolerance * stats.objective
        converged = small_gain and updated.k == current.k and _same_modes(updated, current)
        if converged or iteration >= max_iter:
            return Solution(current, stats, iteration)

        if adjust is not None:
            updated = adjust(updated, stats)
        updated = yield from _relocate_empty_clusters(rows, updated, k)
        fingerprint = _fingerprint(updated)
        if fingerprint in visited:
            return Solution(current, stats, iteration)
        visited.add(fingerprint)
        current = updated
        previous_objective = stats.objective


def lloyd_by_size(rows: Rows, solution: Solution[Prototypes], k: int, max_iter: int) -> Steps[Solution[Prototypes]]:
    """Put the largest cluster first and run the loop again, since a row that ties goes to the lower number."""
    can_tie = solution.centres.fuzziness is None and not solution.centres.means.size
    if not can_tie:
        return solution.by_size()
    for _ in range(min(_MAX_RENUMBERINGS, max_iter - solution.iterations)):
        already_by_size = (np.diff(solution.stats.weight_sums) <= 0).all()
        if already_by_size:
            break
        rerun = yield from lloyd(rows, solution.by_size().centres, k, max_iter)
        solution = replace(rerun, iterations=solution.iterations + rerun.iterations - 1)
    return solution.by_size()


def _same_modes(first: C, second: C) -> bool:
    """True for means, which have no modes."""
    if isinstance(first, Prototypes):
        return np.array_equal(first.modes, second.modes)
    return True


def _fingerprint(centres: C) -> bytes:
    return hashlib.sha1(centres.state(), usedforsecurity=False).digest()


def _relocate_empty_clusters(rows: Rows, centres: C, k: int | None) -> Steps[C]:
    """Add centres on the rows farthest from any, until there are k or every row is on a centre."""
    while k is not None and centres.k < k:
        n_empty = k - centres.k
        per_block: list[Block] = yield Ask(rows, partial(_farthest_rows, centres, n_empty))
        candidates, _ = unique_rows(concatenate(per_block))
        if not candidates.size:
            break
        _, distances = centres.nearest(candidates)
        farthest = np.argsort(-distances, kind="stable")[:n_empty]
        centres = centres.append(candidates.take(farthest))
    return centres


def _farthest_rows(centres: C, count: int, block: Block) -> list[Block]:
    """Up to `count` rows that have weight and are on no centre. In a list, since lists add up over blocks."""
    _, distances = centres.nearest(block)
    candidates = np.flatnonzero((distances > DISTANCE_TOLERANCE) & (block.row_weights > 0))
    farthest = np.argsort(-distances[candidates], kind="stable")[:count]
    return [block.take(candidates[farthest]).unweighted()]
