"""Latent classes by EM: a distribution over levels for each category, a normal one for the numbers."""

from dataclasses import dataclass, replace

import numpy as np

from morula.arrays import Array
from morula.blocks.block import Block
from morula.blocks.rows import Rows
from morula.geometry.centres import LIKELIHOOD, Centres
from morula.geometry.layout import Layout, Tally
from morula.kernels.mixture import class_tables, whitening
from morula.membranes import Ask, Steps
from morula.modes.lloyd import Settled, settle
from morula.modes.means import Means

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
        priors = smoothing * layout.shares(layout.totals(sample).counts + 0.01)[:, 0]
        floors = np.array([variance_floor(column, sample.row_weights) for column in sample.numbers])
        return cls(layout, weights, priors, floors, smoothing, pooling)

    def with_priors(self, priors: Array) -> "Mixture":
        return replace(self, priors=priors)

    def with_correlations(self, weights: Array, shrinkage: float) -> "Mixture":
        return replace(self, weights=weights, correlated=True, shrinkage=shrinkage)

    def estimate(self, tally: Tally, before: Centres | None = None) -> Centres:
        """The M step. Classes with no rows are dropped. The cross sums are about the means of `before`, if given."""
        layout, k = self.layout, len(tally.mass)
        priors = self.priors, self.floors, self.smoothing, self.pooling
        bias, table, normal = class_tables(
            tally.mass, tally.counts, tally.moments, layout.offsets, self.weights, *priors
        )
        whiten = np.zeros((0, k))
        if self.correlated and len(self.floors):
            numbers = len(self.floors)
            cross = tally.cross if len(tally.cross) else np.zeros((numbers * (numbers + 1) // 2, k))
            shifts = normal[0::3] - (normal if before is None else before.normal)[0::3]
            weights = self.weights[layout.columns :]
            regularisers = self.shrinkage, self.smoothing, self.pooling
            normal, whiten = whitening(normal, cross, shifts, tally.mass, weights, *regularisers)
        centres = Centres(layout, bias, table, normal, whiten, LIKELIHOOD)
        alive = tally.mass > _LEAST_MASS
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
    spreads = len(centres.whiten) or numbers
    return centres.k * (int(layout.counted.sum()) - layout.columns + numbers + spreads + 1) - 1


def from_labels(block: Block, family: Mixture, labels: Array) -> Centres:
    """The classes that these labels make."""
    tally = family.layout.tally(block, labels, int(labels.max()) + 1)
    if not family.correlated:
        return family.estimate(tally)
    means = np.nan_to_num(tally.means)
    gaps = np.nan_to_num(block.numbers - means[:, labels]) * np.sqrt(block.row_weights)
    lower = np.tril_indices(len(gaps))
    cross = np.column_stack([(own @ own.T)[lower] for own in (gaps[:, labels == j] for j in range(len(tally.mass)))])
    return family.estimate(tally._replace(cross=cross))


def soft_start(rows: Rows, family: Mixture, seeds: Means, steps: int = 5) -> Steps[Centres]:
    """Classes from a few k-means steps, blurred so that no level is ruled out before EM has looked at it."""
    settled = yield from settle(rows, seeds, None, steps)
    tally = settled.tally.select(np.flatnonzero(settled.tally.mass))
    blur = _BLUR * tally.mass / tally.mass.sum()
    counts, moments = (part + part.sum(axis=1, keepdims=True) * blur for part in (tally.counts, tally.moments))
    return family.estimate(Tally(tally.mass, counts, moments))


def classes_in_use(centres: Centres, block: Block) -> int:
    return len(np.unique(centres.labels(block)))


def with_k_classes(rows: Rows, family: Mixture, fit: Settled[Centres], k: int) -> Steps[Settled[Centres]]:
    """EM can leave a class that is no row's likeliest. Start it again on a far row, if there is one."""
    if classes_in_use(fit.centres, rows.glance().gather()) == k:
        return fit
    tally: Tally = yield Ask(rows, fit.centres.hard_tally)
    none = Means.none(family.layout, family.weights)
    parted = (yield from settle(rows, none.moved(tally), k, 5)).tally
    for steps in (20, 1) if np.count_nonzero(parted.mass) > np.count_nonzero(tally.mass) else ():
        again = yield from expect_maximise(rows, family, family.estimate(parted), steps, 1e-6)
        if np.count_nonzero((yield Ask(rows, again.centres.hard_tally)).mass) > np.count_nonzero(tally.mass):
            return again
    return fit


def expect_maximise(
    rows: Rows, family: Mixture, start: Centres, max_iter: int, tolerance: float
) -> Steps[Settled[Centres]]:
    """Until the log likelihood gains less than `tolerance` for each row. O(n m k) a step."""
    centres, previous, iteration = start, np.inf, 0
    while True:
        tally: Tally = yield Ask(rows, centres.soft_tally)
        iteration += 1
        if iteration >= max_iter or abs(previous - tally.objective) <= tolerance * rows.mass:
            return Settled(centres, tally, iteration)
        centres, previous = family.estimate(tally, centres), tally.objective
