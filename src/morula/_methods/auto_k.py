"""Choosing k: the last cluster that adds much more than any further one does, or else the steadiest cut.

docs/default-method.md gives the reasons for each step.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from morula._blocks.block import Block
from morula._blocks.rows import Rows
from morula._methods.auto_ensemble import Ensemble
from morula._methods.em import Mixture, fit_em
from morula._model.centres import Centres
from morula._types import Array
from morula.membranes import Cell, PSystem, Steps, Work
from morula.metrics._external import INDICES, contingency

# The fits. Each path starts with spare classes, on its own part of the rows, and drops one class at a time.
_N_PATHS = 6
_PATH_SHARE = 0.6  # of the rows
_SPARE_CLASSES = 4  # beyond the largest k that may be chosen
_MIN_ROWS_TO_SUBSAMPLE = 30
_MIN_ROWS_PER_CLASS = 3
_MAX_ITER = 10
_TOLERANCE = 1e-3
_VARIANCE_POOLING = 0.1  # low, since under a shared variance merely splitting a class would count as a gain
_COVARIANCE_POOLING = 0.5  # higher, since a class's own covariances fit too much noise
_MIN_PROBABILITY = 1e-12  # keeps logs finite

# The gain that noise would give is the median of the last few gains, within bounds for each parameter of a class.
# A class fitted to noise gains about half a unit of log likelihood for each, so smaller gains are no evidence.
_N_NOISE_GAINS = 3
_MIN_NOISE_GAIN_PER_PARAMETER = 0.45
_MAX_NOISE_GAIN_PER_PARAMETER = 1.5

# The prior pins most parameters of a column of many levels, so it counts as a few and one more for every so many.
_FEW_LEVELS = 10
_LEVELS_PER_PARAMETER = 10

# A clear elbow
_MIN_SCORE = 2.2
_MAX_SCORE_RATIO = 5  # its score is at least the best score over this
_MAX_OVERLAP = 0.25  # its new class adds less overlap than this share of its gain
_MIN_CLASS_SHARE = 0.03  # and either its smallest class has this share of the rows,
_MIN_RELATIVE_SIZE = 0.3  # (or, among many, this share of an average class's)
_MIN_GAIN_SHARE = 0.03  # or its gain is this share of the gains so far
_STEADY = 0.75  # the paths must also agree this well,
_SURE_SCORE = 4  # unless its score is this high

# With no clear elbow, the merit of k is the paths' agreement times this power of its score.
_SCORE_POWER = 0.4
_MIN_CUT_RELATIVE_SIZE = 0.15  # a k with a class this small beside an average one comes last, as an unsteady one does

# The curve has not levelled off if its last gain is this share of its first, and this many times what noise gives.
_UNFINISHED_SHARE = 0.15
_UNFINISHED_NOISE_RATIO = 2
_MAX_GRID_COLUMNS = 6  # with so few, and valleys in two, any gain above noise will do: a grid's later gains are small


class Curve(NamedTuple):
    """For k = 2, 3, ..."""

    k: list[int]
    gain: list[float]  # what the k-th cluster adds to the log likelihood of a row
    score: list[float]  # the lead of that gain over later ones
    agreement: list[float]  # the mean adjusted Rand index of the best path's fit with those of the others


class Choice(NamedTuple):
    curve: Curve
    ranking: list[int]  # every k, from the best down
    is_clear: bool  # whether the best is a clear elbow
    is_unfinished: bool  # whether there may be more clusters than were tried


class Suggestion(NamedTuple):
    """k is 1, with no runner-up, for a table that shows no structure."""

    k: int
    runner_up: int | None
    curve: Curve | None
    structure: bool
    ranking: Sequence[int] = ()  # every k that was tried, from the best down


class _Fit(NamedTuple):
    """A mixture from a part of the rows, judged on all of them."""

    k: int
    objective: float  # the negative log likelihood
    overlap: float  # the log likelihood that is lost when each row must keep to one class
    smallest_share: float
    labels: Array  # [row]


@dataclass(frozen=True, repr=False)
class Chooser:
    """The rules of the system that draws the curve, which is run on the ensemble's sample."""

    ensemble: Ensemble
    max_k: int  # the largest k that may be chosen

    @cached_property
    def family(self) -> Mixture:
        """The ensemble's family, but with no weight above 1, under which splitting any class would count as a gain."""
        family = self.ensemble.prepared.mixture
        pooling = _COVARIANCE_POOLING if family.correlated else _VARIANCE_POOLING
        return replace(family, weights=np.minimum(family.weights, 1), pooling=pooling)

    def system(self) -> PSystem:
        system = PSystem(output="curve")
        system.add("trim", self.ensemble.trim)
        system.add("curve", self.curve)
        system.connect("trim", "curve")
        for number in range(1, _N_PATHS + 1):
            path = system.add(f"path{number}", self.ensemble.within_memory(self.path, self.max_k), inside="curve")
            system.connect("trim", path)
        return system

    def path(self, cell: Cell) -> Steps[list[_Fit]]:
        """Fit many classes, then drop the least useful one and refit, down to one."""
        (all_rows,) = cell.objects
        block = all_rows.gather()
        own_weights = _subsample_weights(block.weights, cell.rng)
        rows = Rows.of(block._replace(weights=own_weights).take(np.flatnonzero(own_weights)), is_unique=True)
        n_classes = min(self.max_k + _SPARE_CLASSES, max(2, round(rows.total_weight / _MIN_ROWS_PER_CLASS)))
        centres = yield from self.ensemble.initial_classes(rows, self.family, n_classes, cell.rng)
        fits = []
        while True:
            solution = yield from fit_em(rows, self.family, centres, _MAX_ITER, _TOLERANCE)
            centres = solution.centres
            fit, losses = yield Work(partial(_fit_and_losses, centres, block, own_weights))
            fits.append(fit)
            if centres.k == 1:
                return fits
            kept = np.delete(np.arange(centres.k), losses.argmin())
            centres = centres.select(kept)

    def curve(self, cell: Cell) -> list[Choice]:
        """From the trimmed rows and the fits of all paths."""
        (rows,) = (item for item in cell.objects if isinstance(item, Rows))
        fits = [item for item in cell.objects if isinstance(item, _Fit)]
        best_fits = [_best_fit(fits, k) for k in range(1, self.max_k + _SPARE_CLASSES + 1)]
        objectives = [fit.objective for fit in best_fits]
        all_gains = _isotonic_decreasing(-np.diff(objectives))  # for k = 2, 3, ...
        noise_gain = _noise_gain(all_gains, self.family)

        ks = np.arange(2, self.max_k + 1)
        gains = all_gains[ks - 2]
        scores = gains / all_gains[ks - 1].clip(noise_gain)
        weights = rows.gather().weights
        agreements = np.array([_agreement([fit for fit in fits if fit.k == k], weights) for k in ks])
        is_steady = agreements >= _STEADY

        # The last clear elbow wins, since an earlier one merges real clusters.
        is_clear = _is_clear_elbow(best_fits[: self.max_k], gains, scores) & (is_steady | (scores >= _SURE_SCORE))
        last_clear = ks[is_clear][-1:].tolist()
        has_even_classes = ks * [fit.smallest_share for fit in best_fits[1 : self.max_k]] >= _MIN_CUT_RELATIVE_SIZE
        is_sound = (gains > noise_gain) & has_even_classes & (is_steady | (ks == 2))
        merits = agreements.clip(0) * scores.clip(0) ** _SCORE_POWER
        by_merit = ks[np.lexsort((-merits, ~is_sound))].tolist()
        ranking = last_clear + [k for k in by_merit if k not in last_clear]

        curve = Curve(ks.tolist(), (gains / rows.total_weight).tolist(), scores.tolist(), agreements.tolist())
        return [Choice(curve, ranking, bool(last_clear), self._is_unfinished(all_gains, noise_gain))]

    def _is_unfinished(self, all_gains: Array, noise_gain: float) -> bool:
        """Whether one class more than the most that may be chosen would still gain much."""
        next_gain = all_gains[self.max_k - 1]
        if len(self.ensemble.prepared.valley_columns) > 1 and len(self.family.weights) <= _MAX_GRID_COLUMNS:
            return bool(next_gain >= noise_gain)
        return bool(next_gain >= max(_UNFINISHED_SHARE * all_gains[0], _UNFINISHED_NOISE_RATIO * noise_gain))


def _subsample_weights(weights: Array, rng: np.random.Generator) -> Array:
    if weights.sum() < _MIN_ROWS_TO_SUBSAMPLE:
        return weights
    return rng.binomial(np.ceil(weights).astype(np.int64), _PATH_SHARE).astype(float)


def _fit_and_losses(centres: Centres, block: Block, own_weights: Array) -> tuple[_Fit, Array]:
    """How well the classes suit all rows, and what the log likelihood of the path's own would lose without each."""
    costs = centres.costs(block)  # [row, class]
    labels = costs.argmin(axis=1)
    lowest_costs = np.take_along_axis(costs, labels[:, None], axis=1)
    likelihoods = np.exp(lowest_costs - costs)
    sums = likelihoods.sum(axis=1, keepdims=True)
    overlap = block.weights @ np.log(sums[:, 0])
    objective = block.weights @ lowest_costs[:, 0] - overlap

    losses = -own_weights @ np.log((1 - likelihoods / sums).clip(_MIN_PROBABILITY))
    # The other classes would take over the share of the one that is dropped.
    class_shares = np.exp(-centres.bias).clip(0, 1 - _MIN_PROBABILITY)
    losses += own_weights.sum() * np.log1p(-class_shares)
    return _Fit(centres.k, float(objective), float(overlap), float(class_shares.min()), labels), losses


def _best_fit(fits: list[_Fit], max_k: int) -> _Fit:
    allowed = [fit for fit in fits if fit.k <= max_k]
    return min(allowed, key=lambda fit: fit.objective)


def _agreement(fits: list[_Fit], weights: Array) -> float:
    """The mean adjusted Rand index of the best of these fits with the others."""
    if len(fits) < 2:
        return 0.0
    best, *others = sorted(fits, key=lambda fit: fit.objective)
    return float(np.mean([INDICES["ari"](contingency(best.labels, other.labels, weights)) for other in others]))


def _isotonic_decreasing(gains: Array) -> Array:
    """The slopes of the concave hull: a gain that comes late only shows that an earlier fit was stuck.

    This is SciPy's `isotonic_regression`, but importing `scipy.optimize` would slow every run.
    """
    slopes: list[float] = []
    while len(slopes) < len(gains):
        rest = gains[len(slopes) :]
        running_means = np.cumsum(rest) / np.arange(1, len(rest) + 1)
        n_pooled = int(running_means.argmax()) + 1
        slopes += [running_means.max()] * n_pooled
    return np.array(slopes)


def _noise_gain(gains: Array, family: Mixture) -> float:
    """What one more class would add to the log likelihood by fitting noise."""
    n_parameters = _parameters_per_class(family)
    lowest = _MIN_NOISE_GAIN_PER_PARAMETER * n_parameters
    highest = _MAX_NOISE_GAIN_PER_PARAMETER * n_parameters
    return float(np.clip(np.median(gains[-_N_NOISE_GAINS:]), lowest, highest))


def _parameters_per_class(family: Mixture) -> float:
    """The effective number of parameters of one class, with each column's counted by its weight."""
    free_levels = family.layout.column_sums((family.priors > 0).astype(float)) - 1
    per_categorical = np.minimum(free_levels, _FEW_LEVELS + free_levels / _LEVELS_PER_PARAMETER)

    # A mean, and either a variance or the column's share of a covariance matrix.
    n_numeric = len(family.floors)
    per_numeric = np.full(n_numeric, 2.0)
    if family.is_joint is not None:
        per_numeric += family.is_joint * (family.is_joint.sum() - 1) / 2
    per_numeric[n_numeric - family.n_fully_pooled :] = 1
    return float(np.append(per_categorical, per_numeric) @ family.weights) + 2


def _is_clear_elbow(fits: list[_Fit], gains: Array, scores: Array) -> Array:
    """For k = 2, 3, ..., as are `gains` and `scores`. `fits` start at k = 1.

    An elbow is not clear if it only follows a skew, with classes that overlap, or only collects a few outliers.
    """
    added_overlap = np.diff([fit.overlap for fit in fits])
    stands_apart = added_overlap < _MAX_OVERLAP * gains

    smallest_shares = np.array([fit.smallest_share for fit in fits[1:]])
    has_no_tiny_class = smallest_shares >= np.minimum(
        _MIN_CLASS_SHARE, _MIN_RELATIVE_SIZE / np.arange(2, len(fits) + 1)
    )
    gains_much = gains >= _MIN_GAIN_SHARE * np.cumsum(gains)

    scores_well = scores >= max(_MIN_SCORE, scores.max() / _MAX_SCORE_RATIO)
    is_clear: Array = stands_apart & (has_no_tiny_class | gains_much) & scores_well
    return is_clear
