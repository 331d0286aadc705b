"""The estimators of the Gödel paper."""

from morula._estimators.base import BaseClusterer, CentreClusterer
from morula._methods.base import SearchResult
from morula._methods.godel import AutomatonResult, BinaryCAMethod, GodelCAMethod, SortGodelMethod
from morula._table.table import Table


class _AutomatonClusterer(CentreClusterer):
    """A clusterer that searches pairs of rules."""

    def _set_own_attributes(self, search: SearchResult, table: Table) -> None:
        if isinstance(search, AutomatonResult):
            self.rules_ = search.rules
            self.silhouette_ = search.silhouette
            self.search_ = search.scores


class GodelCA(_AutomatonClusterer, GodelCAMethod):
    """Cluster Gödel numbers by the cycles of reversible decimal cellular automata.

    Rows whose splits lie on the same cycles form primary clusters, which are merged until `n_clusters` remain
    (section 5.4 of the paper). By default ten pairs of rules and one Ward merge each start a k-means on standardised
    columns, and the best silhouette wins. Scoring a run, and merging by silhouette, take about N² steps for the N rows
    that the automata see.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    published : bool, default=False
        Follow the paper's procedure. This sets the six options that default to None here: `n_init`, `encoding`,
        `primary`, `average_of`, `scaling` and `refine`.
    merge : {"average", "median", "silhouette", "participation"}, default="average"
        How primary clusters are merged: into the nearest mean or median, for the best silhouette, or by the greatest
        degree of participation.
    rules : rule or list of rules, default=None
        The candidates from which pairs are drawn, each in a form that `morula.automata.Rule` takes, such as 1781.
        None is the paper's 28.
    stage_rules : list of two rules, default=None
        The rules of the two stages, in place of a search.
    n_init : int or None, default=None
        The number of pairs of rules to search. None is 10, or 1 if `published`.
    split_size : int, default=6
        The number of digits in a split, from 6 to 10.
    encoding : {"quantised", "exact"} or None, default=None
        Whether exponents are `n_levels` equal steps over each column's range, or the values themselves scaled up to
        whole numbers. None is "quantised", or "exact" if `published`.
    n_levels : int, default=16
        The number of steps in the quantised encoding, from 2 up.
    max_digits : int, default=200000
        A table that needs longer Gödel numbers than this is refused.
    primary : {"recursive", "literal"} or None, default=None
        With "literal", a primary cluster is the rows whose cycles agree in every split. With "recursive", each split
        is replaced by the rank of its cycle until the code is short, and the second rule's cycles group the codes.
        None is "recursive", or "literal" if `published`.
    average_of : {"features", "numbers"} or None, default=None
        Whether means and medians are of rows or of their Gödel numbers. None is "features", or "numbers" if
        `published`.
    scaling : {"standard", "range", "none"} or None, default=None
        Whether numbers are divided by their standard deviation, divided by their range, or left as they are, when
        distances are taken. None is "standard", or "none" if `published`.
    refine : bool or None, default=None
        Move rows to the nearest mean until none moves. Without that, `predict` is still the nearest mean, and may
        differ from `labels_`. None is True, or False if `published`.
    max_rows : int, default=2000
        The automata see a sample of this size from a larger table, and the other rows go to the nearest mean.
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
    rules_ : tuple of two str
        The rules of the best run. The second is "ward" if the Ward merge won.
    silhouette_ : float
        The silhouette of the best run, on the rows that the automata saw.
    search_ : list of tuple
        The first rule, the second rule and the silhouette of every run.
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
    Vikrant, Narodia and Bhattacharjee, "Gödel Number based Clustering Algorithm with Decimal First Degree Cellular
    Automata".

    Examples
    --------
    >>> from morula import GodelCA
    >>> rows = [[1.0, 1.5], [1.5, 1.0], [1.2, 1.2], [8.0, 9.0], [9.0, 8.5]]
    >>> model = GodelCA(2, stage_rules=[1781, 3949]).fit(rows)
    >>> model.labels_.tolist()
    [0, 0, 0, 1, 1]
    >>> model.rules_
    ('1781', '3949')
    """


class BinaryCA(_AutomatonClusterer, BinaryCAMethod):
    """The Gödel paper's baseline: cluster by the cycles of five-neighbour binary cellular automata.

    Each cell becomes two bits for its quartile. Rows whose blocks of bits lie on the same cycles form primary
    clusters, which are merged by silhouette in about N² steps for the N rows that the automata see. `predict` is the
    nearest cluster mean, and may differ from `labels_`.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    block_size : int, default=10
        The number of bits in a block, from 8 to 13.
    rules : int or list of int, default=None
        The candidates from which pairs are drawn. Bit i of a rule is the next state of a cell whose neighbourhood
        spells i, and the rule must be reversible. None is three rules that are reversible on 6 to 13 cells.
    stage_rules : list of two int, default=None
        The rules of the two stages, in place of a search.
    n_init : int, default=1
        The number of pairs of rules to search. The best silhouette wins.
    scaling : {"standard", "range", "none"}, default="none"
        Whether numbers are divided by their standard deviation, divided by their range, or left as they are, when
        distances are taken.
    max_rows : int, default=2000
        The automata see a sample of this size from a larger table, and the other rows go to the nearest mean.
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
    rules_ : tuple of two str
        The rules of the best run.
    silhouette_ : float
        The silhouette of the best run, on the rows that the automata saw.
    search_ : list of tuple
        The first rule, the second rule and the silhouette of every run.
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
    Vikrant, Narodia and Bhattacharjee, "Gödel Number based Clustering Algorithm with Decimal First Degree Cellular
    Automata".

    Examples
    --------
    >>> from morula import BinaryCA
    >>> rows = [[1.0, 1.5], [1.5, 1.0], [1.2, 1.2], [8.0, 9.0], [9.0, 8.5]]
    >>> BinaryCA(2, random_state=0).fit_predict(rows).tolist()
    [0, 0, 0, 1, 1]
    """


class SortGodel(BaseClusterer, SortGodelMethod):
    """Sort the rows' Gödel numbers, and cut at the greatest gaps.

    This is section 3.2 of the paper, and takes O(n log n) for n rows. The numbers span many orders of magnitude, so
    it mostly peels off single rows.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    encoding : {"quantised", "exact"}, default="quantised"
        Whether exponents are `n_levels` equal steps over each column's range, or the values themselves scaled up to
        whole numbers.
    n_levels : int, default=16
        The number of steps in the quantised encoding, from 2 up.
    categorical : list of names or positions, or a mask, default=None
        Columns to read as categories. The kinds of columns that are not named are inferred.
    numeric : list of names or positions, or a mask, default=None
        Columns to read as numbers.
    ignore : list of names or positions, or a mask, default=None
        Columns to leave out.
    column_weights : mapping or array-like of shape (n_columns,), default=None
        A weight from 0 up for each column. Here a weight of 0 leaves its column out, and others change nothing.
    random_state : int, RandomState, Generator or None, default=None
        Not used, since the method draws nothing.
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
    kinds_ : dict of str to str
        The kind that each column was read as.
    model_ : Model
        What labels new rows, and what `save` writes.
    sampled_rows_ : int or None
        How many rows the search saw, if it could not use all.
    n_features_in_ : int
        The number of columns seen at fit.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they had any.

    References
    ----------
    Vikrant, Narodia and Bhattacharjee, "Gödel Number based Clustering Algorithm with Decimal First Degree Cellular
    Automata".

    Examples
    --------
    >>> from morula import SortGodel
    >>> rows = [[1, 1], [2, 1], [1, 2], [9, 8]]  # 6, 12, 18 and 3,359,232
    >>> SortGodel(2, encoding="exact").fit_predict(rows).tolist()
    [0, 0, 0, 1]
    """
