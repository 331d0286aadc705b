"""The estimators whose costs are likelihoods."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from morula._blocks.block import Block
from morula._blocks.threads import one_blas_thread
from morula._estimators.base import CentreClusterer
from morula._methods.auto import AutoClusterMethod, AutoClusterResult
from morula._methods.base import SearchResult
from morula._methods.em import free_parameters
from morula._methods.latent_class import LatentClassMethod, LatentClassResult
from morula._methods.stability import stability_test
from morula._methods.verdict import verdicts_for
from morula._model.centres import Centres
from morula._model.predict import Labeller
from morula._model.space import Space
from morula._table.cells import Value
from morula._table.schema import Schema
from morula._table.table import Table
from morula._types import Array


class _MixtureClusterer(CentreClusterer):
    """A clusterer whose model is a mixture."""

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Compute the mean log likelihood of the rows.

        Parameters
        ----------
        X : path, frame, array or lists of shape (n_rows, n_columns)
            Columns are matched by name or, if they have no names, by position.
        y : ignored, default=None
            Not used; present for scikit-learn's conventions.
        sample_weight : array-like of shape (n_rows,), default=None
            The weight of each row. None gives each a weight of 1.

        Returns
        -------
        score : float
            Higher is better.
        """
        scores, weights = self._scores_and_weights(X, sample_weight)
        return float(np.average(scores, weights=weights))

    def score_samples(self, X: Any) -> Array:
        """Compute the log likelihood of each row.

        Parameters
        ----------
        X : path, frame, array or lists of shape (n_rows, n_columns)
            Columns are matched by name or, if they have no names, by position.

        Returns
        -------
        log_likelihoods : ndarray of shape (n_rows,)
            Missing cells are left out of a row's likelihood.
        """
        scores, _ = self._scores_and_weights(X, None)
        return scores

    def _row_scores(self, block: Block) -> Array:
        """In the user's own units, not the scaled ones."""
        is_observed = ~np.isnan(block.numbers)
        scores: Array = -self.model_.predictor.row_objectives(block) - self.model_.space.log_scales @ is_observed
        return scores


class AutoCluster(_MixtureClusterer, AutoClusterMethod):
    """The default method, for any mix of columns: diverse members under a consensus, kept as one small mixture.

    Many clusterings with spare clusters are fitted to a sample and combined by a spectral consensus. A mixture starts
    from that consensus and is fitted to all rows. docs/default-method.md gives the reasons for each step.

    Parameters
    ----------
    n_clusters : int or None, default=None
        The number of clusters. None chooses it, up to `max_clusters`, and gives 1 for a table with no cluster
        structure.
    n_init : int or None, default=None
        The number of members in the ensemble. None is 50 to 100, by their cost, and fewer past 64 clusters.
    max_clusters : int or None, default=None
        The most clusters that are tried when `n_clusters` is None, from 2 up. None tries 12, and up to 64 if the table
        shows that there are more.
    missing : {"ignore", "category"}, default="ignore"
        A missing cell is left out of its row's likelihood. With "category", it is an answer of a categorical column.
    scale_use : bool, default=True
        Whether, in a battery of ratings, each row's level and spread are set apart from the pattern of its answers.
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
    confidence_ : ndarray of shape (n_rows,)
        Each training row's probability of its own cluster; 0 for a row in which every cell is missing.
    stability_ : ndarray of shape (n_clusters_,)
        For each cluster, its mean Jaccard overlap with refits on half of the rows. They are made when it is first read.
    separation_ : {"distinct", "continuum", "none"}
        Whether the clusters are distinct groups, useful cuts through a continuum, or cuts through noise.
    structure_ : bool
        False if `separation_` is "none".
    curve_ : named tuple of lists
        Only if the number of clusters was chosen: each `k` that was tried, with its `gain`, `score` and `agreement`.
    runner_up_ : int or None
        Only if the number of clusters was chosen: the second choice.
    column_weights_ : dict of str to float
        The weight that each column was given; 0 for one that only restates others.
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

    Examples
    --------
    >>> from morula import AutoCluster
    >>> table = {"plan": ["free", "free", "free", "pro", "pro"], "spend": [1.5, 2.5, 3.5, 80.0, 90.0]}
    >>> model = AutoCluster(2, n_init=8, random_state=0).fit(table)
    >>> model.labels_.tolist()
    [0, 0, 0, 1, 1]
    >>> model.cluster_centers_.rows()
    [('free', 2.5), ('pro', 85.0)]
    """

    @one_blas_thread()
    def _set_own_attributes(self, search: SearchResult, table: Table) -> None:
        if isinstance(search, AutoClusterResult):
            self.column_weights_ = search.column_weights
        labeller = Labeller(self.model_.space, self.model_.predictor)
        self.confidence_ = np.concatenate([labelled.confidence for labelled in table.rows.map_blocks(labeller)])
        self._stability_test = stability_test(self, table.schema, table.rows, labeller)
        structure = None if search.suggestion is None else search.suggestion.structure
        verdicts = verdicts_for(table, self.model_.space, self, structure)
        self.separation_ = verdicts.separation(verdicts.labels(labeller))
        self.structure_ = self.separation_ != "none"
        if search.suggestion is not None:
            self.curve_ = search.suggestion.curve
            self.runner_up_ = search.suggestion.runner_up

    @cached_property
    def stability_(self) -> Array:
        """The refits take about as long as the fit, and most pipelines never read this."""
        check_is_fitted(self)
        stabilities = self._stability_test()
        del self._stability_test
        return stabilities

    def __getstate__(self) -> dict[str, Any]:
        """A pickle has the stabilities, and not the sample of rows that they come from."""
        if "_stability_test" in vars(self) and hasattr(self, "model_"):
            _ = self.stability_
        state: dict[str, Any] = super().__getstate__()
        return {name: value for name, value in state.items() if name != "_stability_test"}


class LatentClass(_MixtureClusterer, LatentClassMethod):
    """Latent class analysis: a mixture of classes in which columns are independent, fitted by EM.

    The likelihood of a row is Σ_j π_j Π_l p_jl(x_l). Categories have a free distribution in each class, and numbers a
    normal one. Missing cells are left out of the likelihood, and column weights multiply each column's log likelihood.
    A step takes O(n m k) for n rows, m columns and k classes.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    covariance : {"diagonal", "full"}, default="diagonal"
        With "full", the numbers may be correlated within a class.
    smoothing : float, default=0.01
        How many rows, spread like the whole table, are added to each class. It must be above 0.
    tol : float, default=1e-07
        Stop when a step gains less log likelihood than this for each row.
    max_iter : int, default=300
        The most steps of EM for each start, and then on all rows. A fit that reaches it on all rows gives a warning.
    init : {"cao", "huang", "k-modes++", "k-means++", "random"} or table, default="k-means++"
        How the first centres are picked, or `n_clusters` centres in the table's own values. "k-modes++" and
        "k-means++" are the same. "cao" is deterministic, so its starts after the first use "k-modes++".
    n_init : int, default=10
        The number of starts. If there are several, each tries random classes too. They are compared on a sample, where
        the best then has classes split and merged for as long as that raises the likelihood. It goes on with all rows.
        Given centres make one start, and plain EM.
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
    weights_ : ndarray of shape (n_clusters_,)
        The share of each class.
    probabilities_ : dict of dict of ndarray of shape (n_clusters_,)
        By categorical column and then by level, the probability in each class.
    log_likelihood_ : float
        The log likelihood of the training rows, in their own units.
    bic_ : float
        The Bayesian information criterion on the training rows. Lower is better.
    n_parameters_ : int
        The number of free parameters.
    n_iter_ : int
        The number of steps of EM on all rows.
    converged_ : bool
        False if EM stopped at `max_iter`.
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

    Examples
    --------
    >>> from morula import LatentClass
    >>> rows = [["red", "round", "sweet"]] * 2 + [["red", "round", "sour"]] + [["green", "long", "bitter"]] * 2
    >>> model = LatentClass(2, random_state=0).fit(rows)
    >>> model.weights_.round(1).tolist()
    [0.6, 0.4]
    >>> model.probabilities_["x2"]["sweet"].round(1).tolist()
    [0.7, 0.0]
    """

    def _set_own_attributes(self, search: SearchResult, table: Table) -> None:
        log_likelihood = 0.0  # of a table with no usable column
        if isinstance(search, LatentClassResult):
            log_likelihood = search.log_likelihood * table.weight_unit
            self.log_likelihood_ = log_likelihood
            self.n_iter_ = search.n_iter
            self.converged_ = search.converged
        centres = self.model_.predictor.centres
        shares = np.exp(-centres.bias)
        self.weights_ = shares / shares.sum()
        self.probabilities_ = _level_probabilities(centres, self.model_.space, table.schema)
        self.n_parameters_ = free_parameters(centres)
        self.bic_ = _bic(log_likelihood, self.n_parameters_, table.rows.total_weight * table.weight_unit)

    def bic(self, X: Any, sample_weight: Any = None) -> float:
        """Compute the Bayesian information criterion on these rows.

        Parameters
        ----------
        X : path, frame, array or lists of shape (n_rows, n_columns)
            Columns are matched by name or, if they have no names, by position.
        sample_weight : array-like of shape (n_rows,), default=None
            The weight of each row. None gives each a weight of 1.

        Returns
        -------
        bic : float
            Lower is better.
        """
        scores, weights = self._scores_and_weights(X, sample_weight)
        return float(_bic((scores * weights).sum(), self.n_parameters_, weights.sum()))

    def aic(self, X: Any, sample_weight: Any = None) -> float:
        """Compute Akaike's information criterion on these rows.

        Parameters
        ----------
        X : path, frame, array or lists of shape (n_rows, n_columns)
            Columns are matched by name or, if they have no names, by position.
        sample_weight : array-like of shape (n_rows,), default=None
            The weight of each row. None gives each a weight of 1.

        Returns
        -------
        aic : float
            Lower is better.
        """
        scores, weights = self._scores_and_weights(X, sample_weight)
        return float(2 * self.n_parameters_ - 2 * (scores * weights).sum())


def _bic(log_likelihood: float, n_parameters: int, n_rows: float) -> float:
    return n_parameters * math.log(n_rows) - 2 * log_likelihood


def _level_probabilities(centres: Centres, space: Space, schema: Schema) -> dict[str, dict[Value | None, Array]]:
    """By column and level, the probability in each class. A cost is minus its log, times the column's weight."""
    probabilities = {}
    for feature, offset in zip(space.categorical, space.layout.offsets, strict=False):
        column = schema.by_name[feature.column]
        probabilities[column.name] = {
            feature.value(column, code): np.exp(-centres.table[offset + code] / feature.weight)
            for code in range(space.first_level, feature.width)
        }
    return probabilities
