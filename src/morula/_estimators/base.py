"""The scikit-learn side of every method.

An estimator inherits its options from its method in `morula._methods`, and the rest from a class here.
"""

import os
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from morula._blocks.block import Block
from morula._estimators.centres import centre_values, typed_frame
from morula._io.inputs import is_path
from morula._io.read import read_table
from morula._messages import warn
from morula._methods.base import Method, SearchResult, SystemResult
from morula._methods.fit import fit
from morula._model.model import Model
from morula._table.dask_rows import is_dask_frame
from morula._table.encode import check_n_features
from morula._table.frames import source_of
from morula._table.options import ColumnOptions
from morula._table.source import Source
from morula._table.table import Table
from morula._table.weights import checked_weights
from morula._types import Array


class TableEstimator(BaseEstimator):  # type: ignore[misc]
    """An estimator that takes text, categories and missing values, and matches columns by name."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.categorical = True
        tags.input_tags.allow_nan = True
        return tags

    def _read_training_table(
        self, X: Any, options_for: Callable[[Source], ColumnOptions], n_jobs: int | None, sample_weight: Any = None
    ) -> Table:
        """Forget any earlier fit, read `X`, and record its columns as scikit-learn expects."""
        for name in list(vars(self)):
            if name.endswith("_") and not name.startswith("_"):
                delattr(self, name)
        table = read_table(X, options_for, n_jobs, sample_weight)
        self.n_features_in_ = len(table.schema.inputs)
        if table.schema.named:
            self.feature_names_in_ = np.array([column.name for column in table.schema.inputs], dtype=object)
        return table

    def _check_new_rows(self, X: Any) -> Any:
        """`X` in a form that the model takes, once it is known that there is a model and that an array fits it."""
        check_is_fitted(self)
        if is_path(X) or is_dask_frame(X):
            return X
        source = source_of(X)
        if not source.named:
            check_n_features(len(source.names), self.n_features_in_, type(self).__name__)
        return source


class BaseClusterer(ClusterMixin, TableEstimator, Method):  # type: ignore[misc]
    """The base of all clusterers. A subclass also inherits from its own method."""

    model_: Model

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of a table.

        Parameters
        ----------
        X : path, frame, array or lists of shape (n_rows, n_columns)
            The training rows. Cells may be numbers, text or missing.
        y : ignored, default=None
            Not used; present for scikit-learn's conventions.
        sample_weight : array-like of shape (n_rows,), default=None
            The weight of each row. Whole weights repeat their rows.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        self._check_options()
        table = self._read_training_table(X, self._column_options, self.n_jobs, sample_weight)
        result = fit(self, table, keep_labels=True)
        warn(result.notes)
        assert result.labels is not None
        self.model_ = result.model
        self.labels_ = result.labels
        self.n_clusters_ = result.model.k
        self.kinds_ = {column.name: column.kind for column in table.schema.columns}
        self.sampled_rows_ = result.sampled
        if isinstance(result.search, SystemResult):
            self.system_ = result.search.system
            self.trace_ = result.search.trace
        self._centre_values = centre_values(result.model, table, result.labels)
        self._input_was_pandas = table.pandas
        self._set_own_attributes(result.search, table)
        return self

    def _set_own_attributes(self, search: SearchResult, table: Table) -> None:
        """Set the attributes that only this estimator has.

        `search` is of the method's own result class, unless the table had no usable column and no search ran.
        """

    @property
    def cluster_centers_(self) -> Any:
        """A typed frame with a row for each cluster, in the input's column order and units."""
        check_is_fitted(self)
        return typed_frame(self._centre_values, self.model_.schema.by_name, self._input_was_pandas)

    def predict(self, X: Any) -> Array:
        """Find the cluster of each row.

        Values that were not seen at fit count as missing, with a warning.

        Parameters
        ----------
        X : path, frame, array or lists of shape (n_rows, n_columns)
            Columns are matched by name or, if they have no names, by position.

        Returns
        -------
        labels : ndarray of shape (n_rows,)
            The number of each row's cluster.
        """
        rows = self._check_new_rows(X)
        return self.model_.predict(rows, self.n_jobs)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file for `morula.load` and `morula assign`.

        Parameters
        ----------
        path : str or path
            The file to write.
        """
        check_is_fitted(self)
        self.model_.save(path)


class CentreClusterer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseClusterer):  # type: ignore[misc]
    """A clusterer that has a cost for each row under each cluster."""

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_

    def predict_proba(self, X: Any) -> Array:
        """Find each row's membership of each cluster.

        Memberships are posterior probabilities for a mixture, fuzzy memberships for a fuzzy method, and in
        proportion to cost^-10 for a hard method.

        Parameters
        ----------
        X : path, frame, array or lists of shape (n_rows, n_columns)
            Columns are matched by name or, if they have no names, by position.

        Returns
        -------
        memberships : ndarray of shape (n_rows, n_clusters_)
            Each row sums to 1.
        """
        rows = self._check_new_rows(X)
        return self.model_.predict_proba(rows, self.n_jobs)

    def transform(self, X: Any) -> Array:
        """Find the cost of each row under each cluster.

        Parameters
        ----------
        X : path, frame, array or lists of shape (n_rows, n_columns)
            Columns are matched by name or, if they have no names, by position.

        Returns
        -------
        costs : ndarray of shape (n_rows, n_clusters_)
            A row's lowest cost is that of the cluster that `predict` gives.
        """
        rows = self._check_new_rows(X)
        return self.model_.per_row(rows, self.model_.predictor.costs, self.n_jobs)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Compute minus the objective on these rows.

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
        return float((scores * weights).sum())

    def _scores_and_weights(self, X: Any, sample_weight: Any) -> tuple[Array, Array]:
        rows = self._check_new_rows(X)
        scores = self.model_.per_row(rows, self._row_scores, self.n_jobs)
        weights = checked_weights(1 if sample_weight is None else sample_weight, len(scores))
        return scores, weights

    def _row_scores(self, block: Block) -> Array:
        """[row]: minus each row's part of the objective. `block` is in the model's space."""
        _, costs = self.model_.predictor.nearest(block)
        return -costs
