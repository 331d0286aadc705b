"""Latent classes by EM: a distribution over levels for each category, a normal one for the numbers."""

from dataclasses import dataclass, replace

import numpy as np

from morula._blocks.block import Block
from morula._blocks.rows import Rows
from morula._kernels.mixture import class_tables, precision_factors
from morula._methods.lloyd import Means, Solution, lloyd
from morula._model.centres import LIKELIHOOD, Centres
from morula._model.layout import Layout, SufficientStats
from morula._types import Array
from morula.membranes import Ask, Steps

_LEAST_MASS = 1e-6
_BLUR = 0.05


@dataclass(frozen=True)
class Mixture:
    """A family of mixtures: its priors, and how much each column counts."""

    layout: Layout
    weights: Array  # each column's log likelihood is multiplied by its weight
    priors: Array  # [level]: rows added to each class; a level with none costs nothing in any class
    floors: Array  # [number]: the least variance
    smoothing: float = 0.1  # rows with the classes' common variance that are added to each class
    pooling: float = 0.0  # how far each variance is drawn to the classes' common one
    correlated: bool = False
    shrinkage: float = 0.0  # rows of unit variance and no correlation that are added to the table

    @classmethod
    def over(cls, sample: Block, layout: Layout, weights: Array, smoothing: float, pooling: float = 0.0) -> "Mixture":
        priors = smoothing * layout.shares(layout.overall_stats(sample).counts + 0.01)[:, 0]
        floors = np.array([variance_floor(column, sample.row_weights) for column in sample.numbers])
        return cls(layout, weights, priors, floors, smoothing, pooling)

    def with_priors(self, priors: Array) -> "Mixture":
        return replace(self, priors=priors)

    def with_correlations(self, weights: Array, shrinkage: float) -> "Mixture":
        return replace(self, weights=weights, correlated=True, shrinkage=shrinkage)

    def m_step(self, stats: SufficientStats, before: Centres | None = None) -> Centres:
        """The M step. Classes with no rows are dropped. The cross sums are about the means of `before`, if given."""
        layout, k = self.layout, len(stats.weight_sums)
        priors = self.priors, self.floors, self.smoothing, self.pooling
        bias, table, normal = class_tables(
            stats.weight_sums, stats.counts, stats.moments, layout.offsets, self.weights, *priors
        )
        precision_cholesky = np.zeros((0, k))
        if self.correlated and len(self.floors):
            numbers = len(self.floors)
            cross = stats.cross if len(stats.cross) else np.zeros((numbers * (numbers + 1) // 2, k))
            shifts = normal[0::3] - (normal if before is None else before.normal)[0::3]
            weights = self.weights[layout.columns :]
            regularisers = self.shrinkage, self.smoothing, self.pooling
            normal, precision_cholesky = precision_factors(
                normal, cross, shifts, stats.weight_sums, weights, *regularisers
            )
        centres = Centres(layout, bias, table, normal, precision_cholesky, LIKELIHOOD)
        alive = stats.weight_sums > _LEAST_MASS
        return centres if alive.all() else centres.select(np.flatnonzero(alive))


def variance_floor(values: Array, weights: Array) -> float:
    """Tied values show that a column is not continuous, and a class must not shrink onto one of them."""
    present = ~np.isnan(values)
    if present.sum() < 2:
        return 1.0
    values, weights = values[present], weights[present] / weights[present].sum()
    variance = (weights * (values - (weights * values).sum()) ** 2).sum()
    distinct, places = np.unique(values, return_inverse=True)
    if len(distinct) < 2:
        return 1.0
    # With less variance than step² / 2π, one recorded value would get a probability above 1.
    step = np.median(np.diff(distinct)) if len(distinct) > 2 else 0.5 * np.ptp(distinct)
    return float(max(variance * (1e-4 + 0.5 * np.bincount(places, weights).max() ** 2), step**2 / (2 * np.pi), 1e-12))


def free_parameters(centres: Centres) -> int:
    numbers, layout = len(centres.normal) // 3, centres.layout
    spreads = len(centres.precision_cholesky) or numbers
    return centres.k * (int(layout.counted.sum()) - layout.columns + numbers + spreads + 1) - 1


def from_labels(block: Block, family: Mixture, labels: Array) -> Centres:
    """The classes that these labels make."""
    stats = family.layout.sufficient_stats(block, labels, int(labels.max()) + 1)
    if not family.correlated:
        return family.m_step(stats)
    means = np.nan_to_num(stats.means)
    gaps = np.nan_to_num(block.numbers - means[:, labels]) * np.sqrt(block.row_weights)
    lower = np.tril_indices(len(gaps))
    cross = np.column_stack(
        [(own @ own.T)[lower] for own in (gaps[:, labels == j] for j in range(len(stats.weight_sums)))]
    )
    return family.m_step(stats._replace(cross=cross))


def soft_start(rows: Rows, family: Mixture, seeds: Means, steps: int = 5) -> Steps[Centres]:
    """Classes from a few k-means steps, blurred so that no level is ruled out before EM has looked at it."""
    solution = yield from lloyd(rows, seeds, None, steps)
    stats = solution.stats.select(np.flatnonzero(solution.stats.weight_sums))
    blur = _BLUR * stats.weight_sums / stats.weight_sums.sum()
    counts, moments = (part + part.sum(axis=1, keepdims=True) * blur for part in (stats.counts, stats.moments))
    return family.m_step(SufficientStats(stats.weight_sums, counts, moments))


def classes_in_use(centres: Centres, block: Block) -> int:
    return len(np.unique(centres.labels(block)))


def with_k_classes(rows: Rows, family: Mixture, fit: Solution[Centres], k: int) -> Steps[Solution[Centres]]:
    """EM can leave a class that is no row's likeliest. Start it again on a far row, if there is one."""
    if classes_in_use(fit.centres, rows.small_sample().gather()) == k:
        return fit
    stats: SufficientStats = yield Ask(rows, fit.centres.hard_stats)
    empty = Means.empty(family.layout, family.weights)
    parted = (yield from lloyd(rows, empty.update_centres(stats), k, 5)).stats
    for steps in (20, 1) if np.count_nonzero(parted.weight_sums) > np.count_nonzero(stats.weight_sums) else ():
        again = yield from fit_em(rows, family, family.m_step(parted), steps, 1e-6)
        if np.count_nonzero((yield Ask(rows, again.centres.hard_stats)).weight_sums) > np.count_nonzero(
            stats.weight_sums
        ):
            return again
    return fit


def fit_em(rows: Rows, family: Mixture, start: Centres, max_iter: int, tolerance: float) -> Steps[Solution[Centres]]:
    """Until the log likelihood gains less than `tolerance` for each row. O(n m k) a step."""
    centres, previous, iteration = start, np.inf, 0
    while True:
        stats: SufficientStats = yield Ask(rows, centres.e_step)
        iteration += 1
        if iteration >= max_iter or abs(previous - stats.objective) <= tolerance * rows.total_weight:
            return Solution(centres, stats, iteration)
        centres, previous = family.m_step(stats, centres), stats.objective
