"""The scikit-learn side of every method."""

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
from morula._methods.base import Method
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
    """Takes text, categories and blanks, and matches columns by name."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.categorical = tags.input_tags.allow_nan = True
        return tags

    def _learn(
        self, X: Any, choices_for: Callable[[Source], ColumnOptions], n_jobs: int | None, sample_weight: Any = None
    ) -> Table:
        for attribute in [name for name in vars(self) if name.endswith("_") and not name.startswith("_")]:
            delattr(self, attribute)
        table = read_table(X, choices_for, n_jobs, sample_weight)
        self.n_features_in_ = len(table.schema.columns)
        if table.schema.named:
            self.feature_names_in_ = np.array([column.name for column in table.schema.columns], dtype=object)
        return table

    def _checked(self, X: Any) -> Any:
        check_is_fitted(self)
        if is_path(X) or is_dask_frame(X):
            return X
        source: Source = source_of(X)
        if not source.named:
            check_n_features(len(source.names), self.n_features_in_, type(self).__name__)
        return source


class Clusterer(ClusterMixin, TableEstimator, Method):  # type: ignore[misc]
    model_: Model

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of a frame, an array, lists or a file. Whole weights repeat their rows."""
        table = self._learn(X, self._column_options, self.n_jobs, sample_weight)
        fitted = fit(self, table, keep_labels=True)
        warn(fitted.notes)
        assert fitted.labels is not None
        self.model_, self.labels_, self.n_clusters_ = fitted.model, fitted.labels, fitted.model.k
        self.kinds_ = {column.name: column.kind for column in table.schema.columns}
        self.sampled_rows_ = fitted.sampled
        for name, value in fitted.details.items():
            setattr(self, f"{name}_", value * table.weight_unit if name in ("cost", "log_likelihood") else value)
        self._centres = centre_values(fitted.model, table, fitted.labels), table.pandas
        self._finish(table)
        return self

    def _finish(self, table: Table) -> None:
        """Set the attributes that need the training rows."""

    def _for_training_rows(self, table: Table, func: Any) -> Array:
        return np.concatenate(list(table.rows.map_blocks(lambda block: func(self.model_.space.project(block)))))

    @property
    def cluster_centers_(self) -> Any:
        """A typed frame in the input's column order and units."""
        check_is_fitted(self)
        return typed_frame(self._centres[0], self.model_.schema.by_name, self._centres[1])

    def predict(self, X: Any) -> Array:
        """The cluster of each row. Values that were not seen at fit count as blanks, with a warning."""
        rows = self._checked(X)
        return self.model_.predict(rows, self.n_jobs)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file for `morula.load` and `morula assign`."""
        check_is_fitted(self)
        self.model_.save(path)


class CentreClusterer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Clusterer):  # type: ignore[misc]
    """A clusterer that has a cost for each row under each cluster."""

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_

    def predict_proba(self, X: Any) -> Array:
        """Memberships that sum to 1: posterior, fuzzy or, for hard methods, in proportion to cost^-10."""
        rows = self._checked(X)
        return self.model_.predict_proba(rows, self.n_jobs)

    def transform(self, X: Any) -> Array:
        """The cost of each row under each cluster; the lowest is the row's own."""
        rows = self._checked(X)
        return self.model_.per_row(rows, self.model_.predictor.costs, self.n_jobs)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the objective on these rows."""
        scores, weights = self._weighted_scores(X, sample_weight)
        return float((scores * weights).sum())

    def _weighted_scores(self, X: Any, sample_weight: Any) -> tuple[Array, Array]:
        rows = self._checked(X)
        scores = self.model_.per_row(rows, self._row_scores, self.n_jobs)
        return scores, checked_weights(1 if sample_weight is None else sample_weight, len(scores))

    def _row_scores(self, block: Block) -> Array:
        return -self.model_.predictor.nearest(block)[1]
