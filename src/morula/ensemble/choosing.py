"""Choosing k: the last cluster that adds much more to the likelihood than any further one does."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from morula.arrays import Array
from morula.blocks.block import Block
from morula.ensemble.default import Ensemble
from morula.geometry.centres import Centres
from morula.membranes import Cell, PSystem, Steps, Work
from morula.modes.lloyd import Settled
from morula.modes.mixture import Mixture, expect_maximise, soft_start

_CLEAR_ELBOW = 2.5
_LEAST_SIZE, _LEAST_SHARE = 0.03, 0.03  # an elbow needs classes of this size, or this share of the gain so far
_SPARE_CLASSES = 4
_STEPS, _TOLERANCE = 10, 1e-3


class Curve(NamedTuple):
    """For k = 2, 3, ...: what the k-th cluster adds to the log likelihood of a row, and its lead over later ones."""

    k: list[int]
    gain: list[float]
    score: list[float]


@dataclass(frozen=True, repr=False)
class Chooser:
    """The rules of the system that draws the curve, which is run on the ensemble's sample."""

    ensemble: Ensemble
    most: int

    def system(self, paths: int = 4) -> PSystem:
        system = PSystem(output="curve")
        system.add("trim", self.ensemble.trim)
        system.add("curve", self.curve)
        for number in range(1, paths + 1):
            system.connect("trim", system.add(f"path{number}", self.path, inside="curve"))
        return system

    def path(self, cell: Cell) -> Steps[list[Settled[Centres]]]:
        """Fit many classes, then drop the least needed one and refit, down to one."""
        rows, family, fits = cell.objects[0], self.ensemble.prepared.mixture, []
        seeds = yield from self.ensemble.start(rows, cell.rng, self.most + _SPARE_CLASSES)
        centres = yield from soft_start(rows, family, seeds, 3)
        while True:
            fits.append((yield from expect_maximise(rows, family, centres, _STEPS, _TOLERANCE)))
            if (centres := fits[-1].centres).k == 1:
                return fits
            losses = yield Work(partial(_losses, centres, rows.gather()))
            centres = centres.select(np.delete(np.arange(centres.k), losses.argmin()))

    def curve(self, cell: Cell) -> list[Any]:
        """The curve, and every k from the best down."""
        objectives, smallest = np.full(self.most + 2, np.inf), np.zeros(self.most + 2)
        for fit in sorted(cell.objects, key=lambda fit: -fit.objective):
            if (at := fit.centres.k - 1) < len(objectives):
                objectives[at], smallest[at] = fit.objective, fit.tally.mass.min() / fit.tally.mass.sum()
        gains = -np.diff(np.minimum.accumulate(objectives))
        # A class fitted to noise gains about half a unit for each parameter, so smaller gains are no evidence.
        parameters = _parameters(self.ensemble.prepared.mixture)
        chance = np.clip(np.median(gains[-3:]), 0.45 * parameters, 1.5 * parameters)
        later = np.maximum.accumulate(gains[::-1])[::-1].clip(chance)
        ks = np.arange(2, self.most + 1)
        gains, scores = gains[ks - 2], gains[ks - 2] / later[ks - 1]
        material = (smallest[ks - 1] >= _LEAST_SIZE) | (gains >= _LEAST_SHARE * np.cumsum(gains))
        # The last clear elbow wins, since an earlier one joins real clusters.
        ranking = [
            *ks[material & (scores >= _CLEAR_ELBOW)][-1:].tolist(),
            *ks[np.argsort(-scores, kind="stable")].tolist(),
        ]
        per_row = gains / cell.objects[0].tally.mass.sum()
        return [Curve(ks.tolist(), per_row.tolist(), scores.tolist()), list(dict.fromkeys(ranking))]


def _losses(centres: Centres, block: Block) -> Array:
    """What the log likelihood would lose without each class."""
    others = (1 - centres.memberships(block)).clip(1e-12)
    losses: Array = -(block.weights[:, None] * np.log(others)).sum(axis=0)
    losses += block.weights.sum() * np.log1p(-np.exp(-centres.bias).clip(0, 1 - 1e-12))
    return losses


def _parameters(family: Mixture) -> float:
    """Of one class, by column weight. The prior holds most of a many-level column's in place."""
    layout, numbers = family.layout, len(family.floors)
    levels = layout.column_sums((family.priors > 0).astype(float)) - 1
    each = np.append(
        np.minimum(levels, 10 + levels / 10), np.full(numbers, 1.5 + numbers / 2 if family.correlated else 2)
    )
    return float(each @ family.weights) + 2
