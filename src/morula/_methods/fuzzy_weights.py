"""The column weights of WFKM (Eq. 7 and 8 of the DCHP-FCC paper), and the level costs of IWFKM."""

from dataclasses import dataclass

import msgspec
import numpy as np

from morula._model.layout import Layout, SufficientStats
from morula._model.prototypes import Prototypes
from morula._numeric import TINY
from morula._types import Array

# A column's mismatch is at least this share of the largest. One that splits the clusters perfectly then gets nearly
# all the weight, the limit of the formula: dropping it would raise the objective and start a cycle.
_MIN_RELATIVE_MISMATCH = 1e-4
_MIN_PAIRS = 1e-3  # keeps two levels that each occur once from being at distance 0


@dataclass(frozen=True)
class ColumnWeighting:
    """w_l ∝ D_l^(-1/(β-1)), where D_l is the fuzzy mismatch in column l. A mismatch then costs w_l^β."""

    user_weights: Array  # [column]: these count as copies of a column
    beta: float

    def with_equal_weights(self, centres: Prototypes) -> Prototypes:
        return self._with_weights(centres, np.ones(len(self.user_weights)))

    def update(self, centres: Prototypes, stats: SufficientStats) -> Prototypes:
        """The centres with the best weights for these statistics. A constant column gets no weight."""
        if centres.k != len(stats.weight_sums) or not len(self.user_weights):
            return centres
        mismatches = self._mismatches(centres, stats)
        has_one_mode = (centres.modes == centres.modes[0]).all(axis=0)
        is_constant = (mismatches == 0) & has_one_mode
        if is_constant.all():
            return centres
        mismatches = np.maximum(mismatches, _MIN_RELATIVE_MISMATCH * mismatches.max() + TINY)
        relative = (mismatches / mismatches[~is_constant].min()).clip(1)
        weights = np.where(is_constant, 0, relative ** (-1 / (self.beta - 1)))
        return self._with_weights(centres, weights)

    def weights(self, centres: Prototypes) -> Array:
        """[column]: each column's share of the weight. They sum to 1."""
        weights: Array = self.user_weights * (centres.column_costs / self.user_weights) ** (1 / self.beta)
        return weights

    def _mismatches(self, centres: Prototypes, stats: SufficientStats) -> Array:
        """[column]: D."""
        unweighted = msgspec.structs.replace(centres, column_costs=np.ones(len(self.user_weights)))
        by_level = (unweighted.centres.table * stats.counts).sum(axis=1)
        return centres.layout.column_sums(by_level)

    def _with_weights(self, centres: Prototypes, weights: Array) -> Prototypes:
        normalised = weights / (self.user_weights * weights).sum()
        return msgspec.structs.replace(centres, column_costs=self.user_weights * normalised**self.beta)


def commonness(layout: Layout, overall: SufficientStats) -> Array:
    """[level]: q = f(f-1) / (n(n-1)), the chance that two rows both have the level."""
    counts = overall.counts[:, 0] * layout.level_mask[:, 0]
    n = np.maximum(layout.column_sums(counts), 2)[layout.column_of]
    q: Array = np.maximum(counts * (counts - 1), _MIN_PAIRS) / (n * (n - 1))
    return q
