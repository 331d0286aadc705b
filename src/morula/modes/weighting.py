"""The column weights of WFKM (Eq. 7 and 8 of the DCHP-FCC paper), and the level costs of IWFKM."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from morula.arrays import Array
from morula.geometry.layout import Layout, Tally
from morula.modes.prototypes import Prototypes


@dataclass(frozen=True)
class Reweigh:
    """w_l ∝ D_l^(-1/(β-1)), where D_l is the fuzzy mismatch in column l. A mismatch then costs w_l^β."""

    given: Array  # the user's column weights, which count as copies of a column
    beta: float

    def __call__(self, centres: Prototypes, tally: Tally) -> Prototypes:
        if centres.k != len(tally.mass) or not len(self.given):
            return centres
        unit = replace(centres, column_costs=np.ones(len(self.given))).centres.table
        spread = centres.layout.column_sums((unit * tally.counts).sum(axis=1))
        # A column with no spread gets no weight if it is constant. If it splits the clusters perfectly it gets
        # nearly all, the limit of the formula: dropping it would raise the objective and start a cycle.
        constant = (spread == 0) & (centres.modes == centres.modes[0]).all(axis=0)
        if constant.all():
            return centres
        spread = np.maximum(spread, 1e-4 * spread.max() + 1e-300)
        weights = np.where(constant, 0, (spread / spread[~constant].min()).clip(1) ** (-1 / (self.beta - 1)))
        return replace(centres, column_costs=self.costs(weights))

    def evenly(self, centres: Prototypes) -> Prototypes:
        return replace(centres, column_costs=self.costs(np.ones(len(self.given))))

    def costs(self, weights: Array) -> Array:
        costs: Array = self.given * (weights / (self.given * weights).sum()) ** self.beta
        return costs

    def weights(self, centres: Prototypes) -> Array:
        """Each column's share of the weight; they sum to 1."""
        weights: Array = self.given * (centres.column_costs / self.given) ** (1 / self.beta)
        return weights


def commonness(layout: Layout, totals: Tally) -> Array:
    """q = f(f-1) / (n(n-1)): the chance that two rows both hold the level."""
    counts = totals.counts[:, 0] * layout.counted[:, 0]
    n = np.maximum(layout.column_sums(counts), 2)[layout.column_of]
    # The floor keeps two levels that each occur once from being at distance 0.
    q: Array = np.maximum(counts * (counts - 1), 1e-3) / (n * (n - 1))
    return q
