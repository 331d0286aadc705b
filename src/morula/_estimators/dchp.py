"""The estimator of DCHP-FCC."""

from morula._estimators.base import CentreClusterer
from morula._methods.base import SearchResult
from morula._methods.dchp import ConsensusFuzzyKModesMethod, DchpResult
from morula._table.table import Table


class ConsensusFuzzyKModes(CentreClusterer, ConsensusFuzzyKModesMethod):
    """DCHP-FCC: partitions by three kinds of fuzzy k-modes, combined by a DNA genetic k-means, in a P system.

    The base partitions come from FKM, WFKM and GFKM, and make a binary table (Eq. 10). A genetic search finds the
    centres with the least sum of distances to its rows (Eq. 13), and k-means goes on from those. The defaults are the
    paper's Table 3. A table of over 10,000 rows is fitted on a sample of that size.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    n_partitions : int, default=60
        The number of base partitions, a third from each algorithm.
    max_base_clusters : int or None, default=None
        Each base partition has from `n_clusters` to this many clusters. None is √n for n rows, up to 100.
    fuzziness : float, default=1.1
        The exponent α of the memberships, above 1 and at most 20. Near 1, clusters are nearly hard.
    beta : float, default=2.0
        The exponent β of WFKM's column weights, above 1 and at most 20. The higher it is, the more even they are.
    population : int, default=100
        The number of individuals in GFKM and in the DNA search, from 2 up.
    max_iter : int, default=100
        The most generations of each genetic search, and the most steps for each base partition.
    mutation : float, default=0.01
        The chance that GFKM draws a row's memberships again, and the highest chance that a base of a strand changes.
    crossover : float, default=0.7
        The chance that two strands of the DNA search swap their tails.
    tol : float, default=1e-05
        A generation that lowers the best cost by no more than this share counts as no gain.
    patience : int or None, default=10
        Stop a genetic search after this many generations in a row with no gain. None runs them all.
    n_init : int, default=1
        The number of DNA searches on the same partitions, of which the best is kept.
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
    cost_ : float
        The best Eq. 13 cost that the DNA search reached.
    history_ : list of float
        The best Eq. 13 cost at the start, then after each generation.
    n_iter_ : int
        The number of generations that the best DNA search ran.
    base_clusters_ : list of int
        The number of clusters in each base partition.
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
    >>> from morula import ConsensusFuzzyKModes
    >>> rows = [["red", "round", "sweet"]] * 2 + [["red", "round", "sour"]] + [["green", "long", "bitter"]] * 2
    >>> model = ConsensusFuzzyKModes(2, n_partitions=6, population=10, random_state=0).fit(rows)
    >>> model.labels_.tolist()
    [0, 0, 0, 1, 1]
    >>> model.base_clusters_
    [2, 2, 2, 2, 2, 2]
    """

    def _set_own_attributes(self, search: SearchResult, table: Table) -> None:
        if isinstance(search, DchpResult):
            self.cost_ = search.history[-1] * table.weight_unit
            self.history_ = search.history
            self.n_iter_ = len(search.history) - 1
            self.base_clusters_ = search.base_clusters
