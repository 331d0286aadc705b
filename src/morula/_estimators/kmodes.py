"""The k-modes and k-prototypes estimators."""

from morula._estimators.base import CentreClusterer
from morula._methods.base import SearchResult
from morula._methods.kmodes import KModesMethod, KPrototypesMethod, PrototypeResult
from morula._table.table import Table


class PrototypeClusterer(CentreClusterer):
    """A clusterer whose centres are modes and means."""

    def _set_own_attributes(self, search: SearchResult, table: Table) -> None:
        if isinstance(search, PrototypeResult):
            self.cost_ = search.cost * table.weight_unit
            self.n_iter_ = search.n_iter


class KModes(PrototypeClusterer, KModesMethod):
    """k-modes: the least total mismatch between rows and their cluster's modes.

    The objective is Σ_i Σ_l [x_il ≠ z_l], where z is the centre of row i's cluster. A step takes O(n m k) for n rows,
    m columns and k clusters.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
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
    cost_ : float
        The weighted number of mismatches.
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
    Huang (1998), "Extensions to the k-means algorithm for clustering large data sets with categorical values".

    Examples
    --------
    >>> from morula import KModes
    >>> rows = [["red", "round", "sweet"]] * 2 + [["red", "round", "sour"]] + [["green", "long", "bitter"]] * 2
    >>> model = KModes(2, random_state=0).fit(rows)
    >>> model.labels_.tolist()
    [0, 0, 0, 1, 1]
    >>> model.cluster_centers_.rows()
    [('red', 'round', 'sweet'), ('green', 'long', 'bitter')]
    >>> model.cost_
    1.0
    """


class KPrototypes(PrototypeClusterer, KPrototypesMethod):
    """k-prototypes: squared gaps for numbers and ordinal columns, and mismatches for categories.

    The objective is Σ_i (Σ_l (x_il - z_l)² + γ Σ_l [x_il ≠ z_l]), where z is the centre of row i's cluster, and the
    inner sums are over scaled numbers and over categories. A step takes O(n m k) for n rows, m columns and k clusters.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    gamma : float, default=1.0
        γ, from 0 up: the cost of a mismatch, against 1 for a gap of one scaled unit.
    scaling : {"standard", "range", "none"}, default="standard"
        Whether numbers are divided by their standard deviation, divided by their range, or left as they are.
    init : {"cao", "huang", "k-modes++", "k-means++", "random"} or table, default="k-means++"
        How the first centres are picked, or `n_clusters` centres in the table's own values. "k-modes++" and
        "k-means++" are the same. "cao" is deterministic, so its starts after the first use "k-modes++".
    n_init : int, default=10
        The number of starts, of which the best is kept. Given centres make one start.
    max_iter : int, default=100
        The most steps for each start.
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
    Huang (1998), "Extensions to the k-means algorithm for clustering large data sets with categorical values".

    Examples
    --------
    >>> from morula import KPrototypes
    >>> table = {"plan": ["free", "free", "free", "pro", "pro"], "spend": [1.5, 2.5, 3.5, 80.0, 90.0]}
    >>> model = KPrototypes(2, random_state=0).fit(table)
    >>> model.labels_.tolist()
    [0, 0, 0, 1, 1]
    >>> model.predict({"plan": ["pro"], "spend": [70.0]}).tolist()
    [1]
    """
