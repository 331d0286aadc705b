"""The k-modes family. docs/api.md lists the options that all estimators share."""

from morula._blocks.block import Block
from morula._estimators.base import CentreClusterer
from morula._methods import fuzzy
from morula._methods.dchp import ConsensusFuzzyKModesMethod
from morula._methods.kmodes import KModesMethod, KPrototypesMethod
from morula._table.table import Table
from morula._types import Array


class KModes(CentreClusterer, KModesMethod):
    """k-modes (Huang, 1998): least total mismatch between rows and their cluster's modes. O(n m k) a step.

    Parameters
    ----------
    init : "cao", "huang", "k-modes++", "random", or centres in the table's own values
        With "cao", which is deterministic, starts after the first use "k-modes++".
    n_init, max_iter : int
        The number of starts, and the most steps for each.
    n_bins : int
        Continuous columns are cut into this many ranges, at gaps where there are any.
    missing : "ignore" or "category"
        Whether the observed cells decide, or a blank is an answer of its own.

    Attributes
    ----------
    cost_ : float
        The weighted number of mismatches.
    """


class KPrototypes(CentreClusterer, KPrototypesMethod):
    """k-prototypes (Huang, 1998): squared gaps for numbers and ordinal columns, mismatches for categories.

    Parameters
    ----------
    gamma : float
        The cost of a mismatch, against 1 for a gap of one scaled unit.
    scaling : "standard", "range" or "none"
    init, n_init, max_iter, missing
        As for KModes.
    """


class _Fuzzy(CentreClusterer):
    def _finish(self, table: Table) -> None:
        self.memberships_ = self._for_training_rows(table, self.model_.predictor.memberships)

    def _row_scores(self, block: Block) -> Array:
        return -self.model_.predictor.row_objectives(block)


class FuzzyKModes(_Fuzzy, fuzzy.FuzzyKModesMethod):
    """FKM (Huang and Ng, 1999): least Σ u^α d, where u ∝ d^(-1/(α-1)). Eq. 1 of the DCHP-FCC paper.

    `fuzziness` is α. The other options are those of KModes. `memberships_` holds u for the training rows.
    """


class WeightedFuzzyKModes(_Fuzzy, fuzzy.WeightedFuzzyKModesMethod):
    """WFKM: FKM in which a mismatch costs w^β, with w learnt for each column. Eq. 7 of the DCHP-FCC paper.

    `beta` is β, and `column_weights_` holds w. The other options are those of FuzzyKModes.
    """


class IntuitionisticFuzzyKModes(_Fuzzy, fuzzy.IntuitionisticFuzzyKModesMethod):
    """IWFKM: WFKM with a frequency-based distance and Yager's hesitation π = 1 - u - (1 - u^a)^(1/a).

    `hesitation` is a. The DCHP-FCC paper only names this method, and these updates have not been checked
    against its source: see docs/membranes.md.
    """


class GeneticFuzzyKModes(_Fuzzy, fuzzy.GeneticFuzzyKModesMethod):
    """GFKM (Gan, Wu and Yang, 2009): a genetic search whose crossover is one FKM step.

    Parameters
    ----------
    population, max_iter : int
        Individuals, and the most generations.
    mutation : float
        The chance that a row's memberships are drawn again.
    patience : int or None
        Stop after this many generations with no gain; None runs them all.
    """


class ConsensusFuzzyKModes(CentreClusterer, ConsensusFuzzyKModesMethod):
    """DCHP-FCC: FKM, WFKM and GFKM partitions, combined by a DNA genetic k-means, in a P system.

    The defaults are the paper's Table 3. A table of over 10,000 rows is fitted on a sample of that size.

    Parameters
    ----------
    n_partitions : int
        Base partitions, a third from each algorithm.
    max_base_clusters : int or None
        Each has from `n_clusters` to this many clusters; None is √n.
    population, max_iter, mutation, crossover, tol, patience
        Of GFKM and of the DNA search, which stop after `patience` generations that gain under `tol`.
    n_init : int
        DNA searches on the same partitions, of which the best is kept.

    Attributes
    ----------
    system_, trace_
        The P system and its run; both can be printed.
    history_ : list of float
        The best Eq. 13 cost after each generation.
    """
