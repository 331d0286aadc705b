"""The fuzzy k-modes estimators."""

import numpy as np

from morula._blocks.block import Block
from morula._estimators.kmodes import PrototypeClusterer
from morula._methods.base import SearchResult
from morula._methods.fuzzy import (
    FuzzyKModesMethod,
    GeneticFuzzyKModesMethod,
    IntuitionisticFuzzyKModesMethod,
    WeightedFuzzyKModesMethod,
    WeightedResult,
)
from morula._table.table import Table
from morula._types import Array


class _FuzzyClusterer(PrototypeClusterer):
    """A clusterer in which every row has a membership of every cluster."""

    def _set_own_attributes(self, search: SearchResult, table: Table) -> None:
        super()._set_own_attributes(search, table)
        model = self.model_
        by_block = table.rows.map_blocks(lambda block: model.predictor.memberships(model.space.project(block)))
        self.memberships_ = np.concatenate(list(by_block))

    def _row_scores(self, block: Block) -> Array:
        return -self.model_.predictor.row_objectives(block)


class _WeightedClusterer(_FuzzyClusterer):
    """A fuzzy clusterer that fits a weight for each column."""

    def _set_own_attributes(self, search: SearchResult, table: Table) -> None:
        super()._set_own_attributes(search, table)
        if isinstance(search, WeightedResult):
            self.column_weights_ = search.column_weights


class FuzzyKModes(_FuzzyClusterer, FuzzyKModesMethod):
    """Fuzzy k-modes (FKM), in which every row has a membership of every cluster.

    The objective is Σ_i Σ_j u_ij^α d_ij, where d counts mismatches and u ∝ d^(-1/(α-1)): Eq. 1 of the DCHP-FCC paper.
    A step takes O(n m k) for n rows, m columns and k clusters.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    fuzziness : float, default=1.1
        The exponent α of the memberships, above 1 and at most 20. Near 1, clusters are nearly hard.
    init : {"cao", "huang", "k-modes++", "k-means++", "random"} or table, default="cao"
        How the first centres are picked, or `n_clusters` centres in the table's own values. "k-modes++" and
        "k-means++" are the same. "cao" is deterministic, so its starts after the first use "k-modes++".
    n_init : int, default=10
        The number of starts, of which the best is kept. Given centres make one start.
    max_iter : int, default=100
        The most steps for each start.
    n_bins : int, default=3
        Continuous columns are cut into this many ranges, at gaps where there are any.
    missing : {"ignore", "category"}, default="ignore"
        Whether the observed cells alone decide, or a missing category is a level of its own.
    categorical : list of names or positions, or a mask, default=None
        Columns to read as categories. The kinds of columns that are not named are inferred.
    numeric : list of names or positions, or a mask, default=None
        Columns to read as numbers.
    ignore : list of names or positions, or a mask, default=None
        Columns to leave out.
    column_weights : mapping or array-like of shape (n_columns,), default=None
        How much each column counts, from 0 up. A column that a mapping does not name has weight 1.
    random_state : int, RandomState, Generator or None, default=None
        An int makes the fit repeatable. None draws from NumPy's global generator.
    n_jobs : int or None, default=None
        The number of threads. None or -1 is all cores, and -2 all but one. Results do not depend on it.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        The cluster of each training row. Clusters are numbered by decreasing size.
    n_clusters_ : int
        The number of clusters that have rows.
    cluster_centers_ : frame of shape (n_clusters_, n_columns)
        The centres in the input's own values: a pandas frame after a fit on one, else a polars frame.
    memberships_ : ndarray of shape (n_rows, n_clusters_)
        Each training row's membership of each cluster.
    cost_ : float
        The objective on the training rows.
    n_iter_ : int
        The number of steps that the best start took.
    kinds_ : dict of str to str
        The kind that each column was read as.
    model_ : Model
        What labels new rows, and what `save` writes.
    sampled_rows_ : int or None
        How many rows the search saw, if it could not use all.
    system_ : morula.membranes.PSystem
        The P system that ran the search. It can be printed.
    trace_ : morula.membranes.Trace
        The record of that run. It can be printed.
    n_features_in_ : int
        The number of columns seen at fit.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they had any.

    References
    ----------
    Huang and Ng (1999), "A fuzzy k-modes algorithm for clustering categorical data".

    Examples
    --------
    >>> from morula import FuzzyKModes
    >>> rows = [["red", "round", "sweet"]] * 2 + [["red", "round", "sour"]] + [["green", "long", "bitter"]] * 2
    >>> model = FuzzyKModes(2, fuzziness=2, random_state=0).fit(rows)
    >>> model.labels_.tolist()
    [0, 0, 0, 1, 1]
    >>> model.memberships_[2].round(2).tolist()
    [0.75, 0.25]
    """


class WeightedFuzzyKModes(_WeightedClusterer, WeightedFuzzyKModesMethod):
    """Weighted fuzzy k-modes (WFKM), which also fits a weight for each column.

    The objective is Σ_i Σ_j u_ij^α Σ_l w_l^β [x_il ≠ z_jl]: Eq. 7 of the DCHP-FCC paper. The weights are
    w_l ∝ D_l^(-1/(β-1)), where D_l is the fuzzy mismatch in column l. A step takes O(n m k) for n rows, m columns and
    k clusters.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    fuzziness : float, default=1.1
        The exponent α of the memberships, above 1 and at most 20. Near 1, clusters are nearly hard.
    beta : float, default=2.0
        The exponent β of WFKM's column weights, above 1 and at most 20. The higher it is, the more even they are.
    init : {"cao", "huang", "k-modes++", "k-means++", "random"} or table, default="cao"
        How the first centres are picked, or `n_clusters` centres in the table's own values. "k-modes++" and
        "k-means++" are the same. "cao" is deterministic, so its starts after the first use "k-modes++".
    n_init : int, default=10
        The number of starts, of which the best is kept. Given centres make one start.
    max_iter : int, default=100
        The most steps for each start.
    n_bins : int, default=3
        Continuous columns are cut into this many ranges, at gaps where there are any.
    missing : {"ignore", "category"}, default="ignore"
        Whether the observed cells alone decide, or a missing category is a level of its own.
    categorical : list of names or positions, or a mask, default=None
        Columns to read as categories. The kinds of columns that are not named are inferred.
    numeric : list of names or positions, or a mask, default=None
        Columns to read as numbers.
    ignore : list of names or positions, or a mask, default=None
        Columns to leave out.
    column_weights : mapping or array-like of shape (n_columns,), default=None
        How much each column counts, from 0 up. A column that a mapping does not name has weight 1.
    random_state : int, RandomState, Generator or None, default=None
        An int makes the fit repeatable. None draws from NumPy's global generator.
    n_jobs : int or None, default=None
        The number of threads. None or -1 is all cores, and -2 all but one. Results do not depend on it.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        The cluster of each training row. Clusters are numbered by decreasing size.
    n_clusters_ : int
        The number of clusters that have rows.
    cluster_centers_ : frame of shape (n_clusters_, n_columns)
        The centres in the input's own values: a pandas frame after a fit on one, else a polars frame.
    column_weights_ : dict of str to float
        The weight w of each column. They sum to 1.
    memberships_ : ndarray of shape (n_rows, n_clusters_)
        Each training row's membership of each cluster.
    cost_ : float
        The objective on the training rows.
    n_iter_ : int
        The number of steps that the best start took.
    kinds_ : dict of str to str
        The kind that each column was read as.
    model_ : Model
        What labels new rows, and what `save` writes.
    sampled_rows_ : int or None
        How many rows the search saw, if it could not use all.
    system_ : morula.membranes.PSystem
        The P system that ran the search. It can be printed.
    trace_ : morula.membranes.Trace
        The record of that run. It can be printed.
    n_features_in_ : int
        The number of columns seen at fit.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they had any.

    References
    ----------
    The DCHP-FCC paper: "A Novel Consensus Fuzzy K-Modes Clustering Using Coupling DNA-Chain-Hypergraph P System for
    Categorical Data".

    Examples
    --------
    >>> from morula import WeightedFuzzyKModes
    >>> rows = [["red", "round", "sweet"]] * 2 + [["red", "round", "sour"]] + [["green", "long", "bitter"]] * 2
    >>> model = WeightedFuzzyKModes(2, random_state=0).fit(rows)
    >>> model.labels_.tolist()
    [0, 0, 0, 1, 1]
    >>> {name: round(weight, 2) for name, weight in model.column_weights_.items()}
    {'x0': 0.5, 'x1': 0.5, 'x2': 0.0}
    """


class IntuitionisticFuzzyKModes(_WeightedClusterer, IntuitionisticFuzzyKModesMethod):
    """Intuitionistic weighted fuzzy k-modes (IWFKM), with a frequency-based distance and Yager's hesitation.

    A mismatch between levels x and z costs w^β (q(x) + q(z)), where q is the chance that two rows both have the level.
    Each membership u is replaced by u + π, with π = 1 - u - (1 - u^a)^(1/a). A step takes O(n m k) for n rows,
    m columns and k clusters.

    The DCHP-FCC paper only names this method, and these updates have not been checked against its source: see
    docs/membranes.md.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    hesitation : float, default=0.85
        The exponent a, above 0 and at most 1. At 1 there is no hesitation.
    fuzziness : float, default=1.1
        The exponent α of the memberships, above 1 and at most 20. Near 1, clusters are nearly hard.
    beta : float, default=2.0
        The exponent β of WFKM's column weights, above 1 and at most 20. The higher it is, the more even they are.
    init : {"cao", "huang", "k-modes++", "k-means++", "random"} or table, default="cao"
        How the first centres are picked, or `n_clusters` centres in the table's own values. "k-modes++" and
        "k-means++" are the same. "cao" is deterministic, so its starts after the first use "k-modes++".
    n_init : int, default=10
        The number of starts, of which the best is kept. Given centres make one start.
    max_iter : int, default=100
        The most steps for each start.
    n_bins : int, default=3
        Continuous columns are cut into this many ranges, at gaps where there are any.
    missing : {"ignore", "category"}, default="ignore"
        Whether the observed cells alone decide, or a missing category is a level of its own.
    categorical : list of names or positions, or a mask, default=None
        Columns to read as categories. The kinds of columns that are not named are inferred.
    numeric : list of names or positions, or a mask, default=None
        Columns to read as numbers.
    ignore : list of names or positions, or a mask, default=None
        Columns to leave out.
    column_weights : mapping or array-like of shape (n_columns,), default=None
        How much each column counts, from 0 up. A column that a mapping does not name has weight 1.
    random_state : int, RandomState, Generator or None, default=None
        An int makes the fit repeatable. None draws from NumPy's global generator.
    n_jobs : int or None, default=None
        The number of threads. None or -1 is all cores, and -2 all but one. Results do not depend on it.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        The cluster of each training row. Clusters are numbered by decreasing size.
    n_clusters_ : int
        The number of clusters that have rows.
    cluster_centers_ : frame of shape (n_clusters_, n_columns)
        The centres in the input's own values: a pandas frame after a fit on one, else a polars frame.
    column_weights_ : dict of str to float
        The weight w of each column. They sum to 1.
    memberships_ : ndarray of shape (n_rows, n_clusters_)
        Each training row's membership of each cluster.
    cost_ : float
        The objective on the training rows.
    n_iter_ : int
        The number of steps that the best start took.
    kinds_ : dict of str to str
        The kind that each column was read as.
    model_ : Model
        What labels new rows, and what `save` writes.
    sampled_rows_ : int or None
        How many rows the search saw, if it could not use all.
    system_ : morula.membranes.PSystem
        The P system that ran the search. It can be printed.
    trace_ : morula.membranes.Trace
        The record of that run. It can be printed.
    n_features_in_ : int
        The number of columns seen at fit.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they had any.

    References
    ----------
    The DCHP-FCC paper: "A Novel Consensus Fuzzy K-Modes Clustering Using Coupling DNA-Chain-Hypergraph P System for
    Categorical Data".

    Examples
    --------
    >>> from morula import IntuitionisticFuzzyKModes
    >>> rows = [["red", "round", "sweet"]] * 2 + [["red", "round", "sour"]] + [["green", "long", "bitter"]] * 2
    >>> IntuitionisticFuzzyKModes(2, random_state=0).fit_predict(rows).tolist()
    [0, 0, 0, 1, 1]
    """


class GeneticFuzzyKModes(_FuzzyClusterer, GeneticFuzzyKModesMethod):
    """Genetic fuzzy k-modes (GFKM): a genetic search whose crossover is one step of fuzzy k-modes.

    The objective is Σ_i Σ_j u_ij^α d_ij, where d counts mismatches: Eq. 1 of the DCHP-FCC paper. A generation takes
    O(n m k) for each new set of modes, with n rows, m columns and k clusters. On a large table the search sees a
    sample, and fuzzy k-modes goes on from its best individual on all rows.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    population : int, default=100
        The number of individuals, from 2 up.
    mutation : float, default=0.01
        The chance that a row's memberships are drawn again.
    max_iter : int, default=100
        The most generations, and the most steps of fuzzy k-modes after them.
    patience : int or None, default=10
        Stop after this many generations in a row with no gain. None runs them all.
    fuzziness : float, default=1.1
        The exponent α of the memberships, above 1 and at most 20. Near 1, clusters are nearly hard.
    init : {"cao", "huang", "k-modes++", "k-means++", "random"} or table, default="random"
        How the first individual's modes are picked, or those modes in the table's own values. The other individuals
        start from random rows.
    n_init : int, default=1
        The number of genetic searches, of which the best is kept. Given centres make one.
    n_bins : int, default=3
        Continuous columns are cut into this many ranges, at gaps where there are any.
    missing : {"ignore", "category"}, default="ignore"
        Whether the observed cells alone decide, or a missing category is a level of its own.
    categorical : list of names or positions, or a mask, default=None
        Columns to read as categories. The kinds of columns that are not named are inferred.
    numeric : list of names or positions, or a mask, default=None
        Columns to read as numbers.
    ignore : list of names or positions, or a mask, default=None
        Columns to leave out.
    column_weights : mapping or array-like of shape (n_columns,), default=None
        How much each column counts, from 0 up. A column that a mapping does not name has weight 1.
    random_state : int, RandomState, Generator or None, default=None
        An int makes the fit repeatable. None draws from NumPy's global generator.
    n_jobs : int or None, default=None
        The number of threads. None or -1 is all cores, and -2 all but one. Results do not depend on it.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        The cluster of each training row. Clusters are numbered by decreasing size.
    n_clusters_ : int
        The number of clusters that have rows.
    cluster_centers_ : frame of shape (n_clusters_, n_columns)
        The centres in the input's own values: a pandas frame after a fit on one, else a polars frame.
    memberships_ : ndarray of shape (n_rows, n_clusters_)
        Each training row's membership of each cluster.
    cost_ : float
        The objective on the training rows.
    n_iter_ : int
        The number of generations that the best search ran.
    kinds_ : dict of str to str
        The kind that each column was read as.
    model_ : Model
        What labels new rows, and what `save` writes.
    sampled_rows_ : int or None
        How many rows the search saw, if it could not use all.
    system_ : morula.membranes.PSystem
        The P system that ran the search. It can be printed.
    trace_ : morula.membranes.Trace
        The record of that run. It can be printed.
    n_features_in_ : int
        The number of columns seen at fit.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they had any.

    References
    ----------
    Gan, Wu and Yang (2009), "A genetic fuzzy k-Modes algorithm for clustering categorical data".

    Examples
    --------
    >>> from morula import GeneticFuzzyKModes
    >>> rows = [["red", "round", "sweet"]] * 2 + [["red", "round", "sour"]] + [["green", "long", "bitter"]] * 2
    >>> GeneticFuzzyKModes(2, population=10, random_state=0).fit_predict(rows).tolist()
    [0, 0, 0, 1, 1]
    """
