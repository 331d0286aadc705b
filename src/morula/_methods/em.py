"""Latent classes by EM: a distribution over levels for each categorical column, and a normal one for the numbers."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from morula._blocks.block import Block
from morula._blocks.rows import Rows
from morula._kernels.mixture import class_tables, precision_factors
from morula._methods.lloyd import Means, Solution, lloyd
from morula._model.centres import LIKELIHOOD, Centres
from morula._model.layout import Layout, SufficientStats
from morula._types import Array
from morula.membranes import Ask, Steps

_MIN_CLASS_WEIGHT = 1e-6  # a class with no more rows than this is empty
_PRIOR_PSEUDO_COUNT = 0.01  # added to each level's count, so that a level outside the sample still has a prior

# The least variance of a class in a numeric column is the greatest of three bounds. See `variance_floor`.
_FLOOR_SHARE = 1e-4  # of the column's variance
_FLOOR_SHARE_FOR_TIES = 0.5  # a further share of it, times the squared share of the commonest value
_MIN_VARIANCE = 1e-12
_TWO_VALUE_STEP = 0.5  # the step between the values of a column that has only two, as a share of their gap

_KMEANS_ITER = 5  # iterations of k-means that prepare a start for EM
_BLUR = 0.05  # the share of the whole table that a soft start adds to its classes, in proportion to their sizes

# After an unused class is started again, EM runs this long. If it loses the class again, the start itself is tried.
_RESTART_ITERS = (20, 1)
_RESTART_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Mixture:
    """A family of mixtures: its priors, and how much each column counts."""

    layout: Layout
    weights: Array  # [column]: each column's log likelihood is multiplied by its weight
    priors: Array  # [level]: rows added to each class; a level with a prior of 0 costs nothing in any class
    floors: Array  # [numeric column]: the least variance
    smoothing: float = 0.1  # rows with the classes' common variance that are added to each class
    pooling: float = 0.0  # how far each variance is drawn to the classes' common one
    n_fully_pooled: int = 0  # so many of the last numbers have one variance for all classes
    is_joint: Array | None = None  # [numeric column]: whether it has covariances with the others that have
    shrinkage: float = 0.0  # rows of unit variance and no correlation that are added to the table

    @classmethod
    def from_sample(
        cls, sample: Block, layout: Layout, weights: Array, smoothing: float, pooling: float = 0.0
    ) -> "Mixture":
        """The family whose priors follow the levels' shares in `sample`, and whose floors suit its numbers."""
        counts = layout.overall_stats(sample).counts + _PRIOR_PSEUDO_COUNT
        priors = smoothing * layout.shares(counts)[:, 0]
        floors = np.array([variance_floor(column, sample.row_weights) for column in sample.numbers])
        return cls(layout, weights, priors, floors, smoothing, pooling)

    @property
    def correlated(self) -> bool:
        """Whether a class has a covariance matrix."""
        return self.is_joint is not None

    @cached_property
    def poolings(self) -> Array:
        """[numeric column]"""
        return np.repeat([self.pooling, 1.0], [len(self.floors) - self.n_fully_pooled, self.n_fully_pooled])

    def with_priors(self, priors: Array) -> "Mixture":
        return replace(self, priors=priors)

    def with_correlations(self, weights: Array, shrinkage: float, is_joint: Array | None = None) -> "Mixture":
        """With covariances between the given numbers, or else between all."""
        if is_joint is None:
            is_joint = np.ones(len(self.floors), bool)
        return replace(self, weights=weights, is_joint=is_joint, shrinkage=shrinkage)

    def with_scores(self, n_scores: int, weight: float) -> "Mixture":
        """With further numbers of unit variance, within classes too, so that none can shrink onto one value."""
        return replace(
            self,
            weights=np.append(self.weights, np.full(n_scores, weight)),
            floors=np.append(self.floors, np.ones(n_scores)),
            n_fully_pooled=self.n_fully_pooled + n_scores,
        )

    def m_step(self, stats: SufficientStats, before: Centres | None = None) -> Centres:
        """The likeliest classes for these statistics. Classes with no rows are dropped.

        `stats.cross` was summed about the means of `before` or, without it, about the classes' own means.
        """
        bias, table, normal = class_tables(
            stats.weight_sums,
            stats.counts,
            stats.moments,
            self.layout.offsets,
            self.weights,
            self.priors,
            self.floors,
            self.smoothing,
            self.poolings,
        )
        if self.correlated and len(self.floors):
            normal, precision_cholesky = self._add_correlations(normal, stats, before)
        else:
            precision_cholesky = np.zeros((0, len(stats.weight_sums)))
        centres = Centres(self.layout, bias, table, normal, precision_cholesky, LIKELIHOOD)
        has_rows = stats.weight_sums > _MIN_CLASS_WEIGHT
        return centres if has_rows.all() else centres.select(np.flatnonzero(has_rows))

    def _add_correlations(self, normal: Array, stats: SufficientStats, before: Centres | None) -> tuple[Array, Array]:
        """The `normal` and `precision_cholesky` tables of classes with full covariance matrices."""
        assert self.is_joint is not None
        cross = stats.cross
        if not len(cross):
            n_numeric = len(self.floors)
            cross = np.zeros((n_numeric * (n_numeric + 1) // 2, len(stats.weight_sums)))
        means = normal[0::3]
        previous_means = means if before is None else before.normal[0::3]
        return precision_factors(
            normal,
            cross,
            means - previous_means,
            stats.moments[0::3],
            self.weights[self.layout.n_categorical :],
            self.is_joint,
            self.shrinkage,
            self.smoothing,
            self.pooling,
        )


def variance_floor(values: Array, weights: Array) -> float:
    """The least variance that a class may have in a standardised column.

    Tied values show that a column is not continuous, and a class must not shrink onto one of them.
    """
    present = ~np.isnan(values)
    values = values[present]
    distinct, inverse = np.unique(values, return_inverse=True)
    if len(distinct) < 2:
        return 1.0
    shares = weights[present] / weights[present].sum()
    mean = (shares * values).sum()
    variance = (shares * (values - mean) ** 2).sum()
    commonest_share = np.bincount(inverse, shares).max()
    floor_for_ties = variance * (_FLOOR_SHARE + _FLOOR_SHARE_FOR_TIES * commonest_share**2)

    # With less variance than step² / 2π, one recorded value would get a probability above 1.
    step = np.median(np.diff(distinct)) if len(distinct) > 2 else _TWO_VALUE_STEP * np.ptp(distinct)
    floor_for_step = step**2 / (2 * np.pi)
    return float(max(floor_for_ties, floor_for_step, _MIN_VARIANCE))


def fit_em(rows: Rows, family: Mixture, start: Centres, max_iter: int, tolerance: float) -> Steps[Solution[Centres]]:
    """Run EM until the log likelihood gains less than `tolerance` for each row. O(n m k) an iteration."""
    centres = start
    previous_objective = np.inf
    iteration = 0
    while True:
        stats: SufficientStats = yield Ask(rows, centres.e_step)
        iteration += 1
        converged = abs(previous_objective - stats.objective) <= tolerance * rows.total_weight
        if converged or iteration >= max_iter:
            return Solution(centres, stats, iteration)
        centres = family.m_step(stats, centres)
        previous_objective = stats.objective


def fit_keeping_classes(
    rows: Rows, family: Mixture, start: Centres, max_iter: int, tolerance: float = 0.0
) -> Steps[Solution[Centres]]:
    """EM on a sample, unless it leaves a class that is no row's likeliest. Then the start is kept as it is."""
    solution = yield from fit_em(rows, family, start, max_iter, tolerance)
    if classes_in_use(solution.centres, rows.gather()) < start.k:
        solution = yield from fit_em(rows, family, start, max_iter=1, tolerance=0)
    return solution


def soft_start(rows: Rows, family: Mixture, seeds: Means, max_iter: int = _KMEANS_ITER) -> Steps[Centres]:
    """Classes from a few iterations of k-means, blurred so that no level is ruled out before EM has looked at it."""
    solution = yield from lloyd(rows, seeds, None, max_iter)
    stats = solution.stats.select(np.flatnonzero(solution.stats.weight_sums))
    blur = _BLUR * stats.weight_sums / stats.weight_sums.sum()
    counts = stats.counts + stats.counts.sum(axis=1, keepdims=True) * blur
    moments = stats.moments + stats.moments.sum(axis=1, keepdims=True) * blur
    return family.m_step(SufficientStats(stats.weight_sums, counts, moments))


def random_start(block: Block, family: Mixture, k: int, rng: np.random.Generator) -> Centres:
    """Classes of one size, each with the whole table's shares of levels multiplied by random factors."""
    overall = family.layout.overall_stats(block)
    counts = overall.counts * rng.exponential(size=(len(overall.counts), k))
    return family.m_step(SufficientStats(np.ones(k), counts, np.repeat(overall.moments, k, axis=1)))


def from_labels(block: Block, family: Mixture, labels: Array) -> Centres:
    """The classes that these labels make."""
    stats = family.layout.sufficient_stats(block, labels, int(labels.max()) + 1)
    if family.correlated:
        stats = stats._replace(cross=cross_products(block, labels, stats.means))
    return family.m_step(stats)


def cross_products(block: Block, labels: Array, means: Array) -> Array:
    """[pair of columns, class]: the lower triangle of each class's scatter about its `means[column, class]`."""
    row_means = np.nan_to_num(means)[:, labels]
    deviations = np.nan_to_num(block.numbers - row_means) * np.sqrt(block.row_weights)
    lower = np.tril_indices(len(deviations))
    triangles = []
    for label in range(means.shape[1]):
        in_class = deviations[:, labels == label]
        triangles.append((in_class @ in_class.T)[lower])
    return np.column_stack(triangles)


def with_k_classes(rows: Rows, family: Mixture, fit: Solution[Centres], k: int) -> Steps[Solution[Centres]]:
    """EM can leave a class that is no row's likeliest. Start it again on a far row, if there is one."""
    if classes_in_use(fit.centres, rows.small_sample().gather()) == k:
        return fit
    stats: SufficientStats = yield Ask(rows, fit.centres.hard_stats)
    n_in_use = np.count_nonzero(stats.weight_sums)

    means = Means.empty(family.layout, family.weights).update_centres(stats)
    relocated = yield from lloyd(rows, means, k, _KMEANS_ITER)
    if np.count_nonzero(relocated.stats.weight_sums) <= n_in_use:
        return fit

    start = family.m_step(relocated.stats)
    for max_iter in _RESTART_ITERS:
        refit = yield from fit_em(rows, family, start, max_iter, _RESTART_TOLERANCE)
        refit_stats: SufficientStats = yield Ask(rows, refit.centres.hard_stats)
        if np.count_nonzero(refit_stats.weight_sums) > n_in_use:
            return refit
    return fit


def classes_in_use(centres: Centres, block: Block) -> int:
    """How many classes are the likeliest for some row."""
    return len(np.unique(centres.labels(block)))


def free_parameters(centres: Centres) -> int:
    """The number of parameters of a mixture, for its BIC."""
    layout = centres.layout
    n_probabilities = int(layout.level_mask.sum()) - layout.n_categorical  # those of one column sum to 1
    n_means = len(centres.normal) // 3
    n_covariances = int(centres.precision_cholesky.any(axis=1).sum()) or n_means
    n_class_shares = centres.k - 1
    return centres.k * (n_probabilities + n_means + n_covariances) + n_class_shares
