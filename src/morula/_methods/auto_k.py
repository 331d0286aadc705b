"""Choosing k: the last cluster that adds much more to the likelihood than any further one does.

docs/default-method.md gives the reasons for each step.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from morula._blocks.block import Block
from morula._methods.auto_ensemble import Ensemble
from morula._methods.em import Mixture, fit_em
from morula._model.centres import Centres
from morula._types import Array
from morula.membranes import Cell, PSystem, Steps, Work

# The fits. Each path starts with spare classes, and drops one class at a time.
_N_PATHS = 4
_SPARE_CLASSES = 4  # beyond the largest k that may be chosen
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
_MIN_SCORE = 2.5
_MAX_SCORE_RATIO = 5  # its score is at least the best score over this
_MAX_OVERLAP = 0.25  # its new class adds less overlap than this share of its gain
_MIN_CLASS_SHARE = 0.03  # and either its smallest class has this share of the rows,
_MIN_GAIN_SHARE = 0.03  # or its gain is this share of the gains so far


class Curve(NamedTuple):
    """For k = 2, 3, ...: what the k-th cluster adds to the log likelihood of a row, and its lead over later ones."""

    k: list[int]
    gain: list[float]
    score: list[float]


class Suggestion(NamedTuple):
    """k is 1, with no runner-up, for a table that shows no structure."""

    k: int
    runner_up: int | None
    curve: Curve | None
    structure: bool


class _Fit(NamedTuple):
    k: int
    objective: float  # the negative log likelihood
    overlap: float  # the log likelihood that is lost when each row must keep to one class
    weight_sums: Array  # [class]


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

    def system(self, paths: int = _N_PATHS) -> PSystem:
        system = PSystem(output="curve")
        system.add("trim", self.ensemble.trim)
        system.add("curve", self.curve)
        for number in range(1, paths + 1):
            path = system.add(f"path{number}", self.path, inside="curve")
            system.connect("trim", path)
        return system

    def path(self, cell: Cell) -> Steps[list[_Fit]]:
        """Fit many classes, then drop the least useful one and refit, down to one."""
        (rows,) = cell.objects
        centres = yield from self.ensemble.initial_classes(rows, self.family, self.max_k + _SPARE_CLASSES, cell.rng)
        fits = []
        while True:
            solution = yield from fit_em(rows, self.family, centres, _MAX_ITER, _TOLERANCE)
            centres = solution.centres
            losses, overlap = yield Work(partial(_losses_and_overlap, centres, rows.gather()))
            fits.append(_Fit(centres.k, solution.objective, overlap, solution.stats.weight_sums))
            if centres.k == 1:
                return fits
            kept = np.delete(np.arange(centres.k), losses.argmin())
            centres = centres.select(kept)

    def curve(self, cell: Cell) -> list[Any]:
        """From the fits of all paths: the curve, and a list of every k from the best down."""
        best_fits = [_best_fit(cell.objects, k) for k in range(1, self.max_k + _SPARE_CLASSES + 1)]
        objectives = [fit.objective for fit in best_fits]
        all_gains = _isotonic_decreasing(-np.diff(objectives))  # for k = 2, 3, ...

        ks = np.arange(2, self.max_k + 1)
        gains = all_gains[ks - 2]
        next_gains = all_gains[ks - 1].clip(_noise_gain(all_gains, self.family))
        scores = gains / next_gains

        # The last clear elbow wins, since an earlier one merges real clusters.
        is_clear = _is_clear_elbow(best_fits[: self.max_k], gains, scores)
        last_clear = ks[is_clear][-1:].tolist()
        by_score = ks[np.argsort(-scores, kind="stable")].tolist()
        ranking = last_clear + [k for k in by_score if k not in last_clear]

        gains_per_row = gains / best_fits[0].weight_sums.sum()
        return [Curve(ks.tolist(), gains_per_row.tolist(), scores.tolist()), ranking]


def _losses_and_overlap(centres: Centres, block: Block) -> tuple[Array, float]:
    """What the log likelihood would lose without each class, and what it owes to their overlap."""
    memberships = centres.memberships(block)  # [row, class]
    log_left = np.log((1 - memberships).clip(_MIN_PROBABILITY))
    losses = -(block.weights[:, None] * log_left).sum(axis=0)
    # The other classes would take over the share of the one that is dropped.
    class_shares = np.exp(-centres.bias).clip(0, 1 - _MIN_PROBABILITY)
    losses += block.weights.sum() * np.log1p(-class_shares)
    overlap = -(block.weights * np.log(memberships.max(axis=1))).sum()
    return losses, float(overlap)


def _best_fit(fits: list[_Fit], max_k: int) -> _Fit:
    allowed = [fit for fit in fits if fit.k <= max_k]
    return min(allowed, key=lambda fit: fit.objective)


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
    n_covariances = (n_numeric + 1) / 2 if family.correlated else 1
    per_numeric = np.full(n_numeric, 1 + n_covariances)
    return float(np.append(per_categorical, per_numeric) @ family.weights) + 2


def _is_clear_elbow(fits: list[_Fit], gains: Array, scores: Array) -> Array:
    """For k = 2, 3, ..., as are `gains` and `scores`. `fits` start at k = 1.

    An elbow is not clear if it only follows a skew, with classes that overlap, or only collects a few outliers.
    """
    added_overlap = np.diff([fit.overlap for fit in fits])
    stands_apart = added_overlap < _MAX_OVERLAP * gains

    smallest_shares = np.array([fit.weight_sums.min() / fit.weight_sums.sum() for fit in fits[1:]])
    has_no_tiny_class = smallest_shares >= _MIN_CLASS_SHARE
    gains_much = gains >= _MIN_GAIN_SHARE * np.cumsum(gains)

    scores_well = scores >= max(_MIN_SCORE, scores.max() / _MAX_SCORE_RATIO)
    is_clear: Array = stands_apart & (has_no_tiny_class | gains_much) & scores_well
    return is_clear
