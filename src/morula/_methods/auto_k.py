"""Choosing k: the last cluster that adds much more to the likelihood than any further one does."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from morula._blocks.block import Block
from morula._methods.auto_ensemble import Ensemble
from morula._methods.em import Mixture, fit_em, soft_start
from morula._model.centres import Centres
from morula._types import Array
from morula.membranes import Cell, PSystem, Steps, Work

_CLEAR_ELBOW = 2.5
_LEAST_SIZE, _LEAST_SHARE = 0.03, 0.03  # an elbow needs classes of this size, or this share of the gain so far
_MOST_OVERLAP = 0.25  # of the gain
_SPARE_CLASSES = 4
_STEPS, _TOLERANCE = 10, 1e-3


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
    objective: float
    overlap: float  # the log likelihood that is lost when each row must keep to one class
    weight_sums: Array


@dataclass(frozen=True, repr=False)
class Chooser:
    """The rules of the system that draws the curve, which is run on the ensemble's sample."""

    ensemble: Ensemble
    most: int

    @cached_property
    def family(self) -> Mixture:
        """Under a weight above 1, or a shared variance, merely splitting a class would count as a gain.

        Covariances stay shared, since alone they fit too much noise.
        """
        family = self.ensemble.prepared.mixture
        return replace(family, weights=np.minimum(family.weights, 1), pooling=0.5 if family.correlated else 0.1)

    def system(self, paths: int = 4) -> PSystem:
        system = PSystem(output="curve")
        system.add("trim", self.ensemble.trim)
        system.add("curve", self.curve)
        for number in range(1, paths + 1):
            system.connect("trim", system.add(f"path{number}", self.path, inside="curve"))
        return system

    def path(self, cell: Cell) -> Steps[list[_Fit]]:
        """Fit many classes, then drop the least needed one and refit, down to one."""
        rows, family, fits = cell.objects[0], self.family, []
        seeds = yield from self.ensemble.start(rows, cell.rng, self.most + _SPARE_CLASSES)
        centres = yield from soft_start(rows, family, seeds, 3)
        while True:
            fit = yield from fit_em(rows, family, centres, _STEPS, _TOLERANCE)
            centres = fit.centres
            losses, overlap = yield Work(partial(_weigh_classes, centres, rows.gather()))
            fits.append(_Fit(centres.k, fit.objective, overlap, fit.stats.weight_sums))
            if centres.k == 1:
                return fits
            centres = centres.select(np.delete(np.arange(centres.k), losses.argmin()))

    def curve(self, cell: Cell) -> list[Any]:
        """The curve, and every k from the best down."""
        fits: list[_Fit] = cell.objects
        best = [
            min((fit for fit in fits if fit.k <= k), key=lambda fit: fit.objective)
            for k in range(1, self.most + _SPARE_CLASSES + 1)
        ]
        gains = _isotonic_decreasing(-np.diff([fit.objective for fit in best]))
        # A class fitted to noise gains about half a unit for each parameter, so smaller gains are no evidence.
        parameters = _parameters(self.family)
        chance = np.clip(np.median(gains[-3:]), 0.45 * parameters, 1.5 * parameters)
        ks = np.arange(2, self.most + 1)
        gains, scores = gains[ks - 2], gains[ks - 2] / gains[ks - 1].clip(chance)
        # The last clear elbow wins, since an earlier one joins real clusters. One that only follows a skew,
        # with classes that overlap, or that only collects a few stray rows, is not clear.
        apart = np.diff([fit.overlap for fit in best])[ks - 2] < _MOST_OVERLAP * gains
        sizeable = np.array([best[k - 1].weight_sums.min() / best[k - 1].weight_sums.sum() >= _LEAST_SIZE for k in ks])
        material = sizeable | (gains >= _LEAST_SHARE * np.cumsum(gains))
        clear = apart & material & (scores >= max(_CLEAR_ELBOW, scores.max() / 5))
        ranking = [*ks[clear][-1:].tolist(), *ks[np.argsort(-scores, kind="stable")].tolist()]
        per_row = gains / best[0].weight_sums.sum()
        return [Curve(ks.tolist(), per_row.tolist(), scores.tolist()), list(dict.fromkeys(ranking))]


def _isotonic_decreasing(gains: Array) -> Array:
    """The slopes of the concave hull: a gain that comes late only shows that an earlier fit was stuck."""
    slopes: list[float] = []
    while len(slopes) < len(gains):
        means = np.cumsum(gains[len(slopes) :]) / np.arange(1, len(gains) - len(slopes) + 1)
        slopes += [means.max()] * (int(means.argmax()) + 1)
    return np.array(slopes)


def _weigh_classes(centres: Centres, block: Block) -> tuple[Array, float]:
    """What the log likelihood would lose without each class, and what it owes to their overlap."""
    memberships = centres.memberships(block)
    losses = -(block.weights[:, None] * np.log((1 - memberships).clip(1e-12))).sum(axis=0)
    losses += block.weights.sum() * np.log1p(-np.exp(-centres.bias).clip(0, 1 - 1e-12))
    return losses, float(-(block.weights * np.log(memberships.max(axis=1))).sum())


def _parameters(family: Mixture) -> float:
    """Of one class, by column weight. The prior holds most of a many-level column's in place."""
    layout, numbers = family.layout, len(family.floors)
    levels = layout.column_sums((family.priors > 0).astype(float)) - 1
    each = np.append(
        np.minimum(levels, 10 + levels / 10), np.full(numbers, 1.5 + numbers / 2 if family.correlated else 2)
    )
    return float(each @ family.weights) + 2
