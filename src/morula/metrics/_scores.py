"""Indices of a clustering. Tables may be frames, arrays or lists, and labels may be of any type."""

from collections.abc import Callable
from typing import Any

import numpy as np

from morula._blocks.block import Block
from morula._io.read import read_table
from morula._model.space import Scaling, Space, build_space, column_weights, dense_points, has_order
from morula._table.cells import factorise, from_numpy, from_objects
from morula._table.options import ColumnOptions
from morula._table.source import Source
from morula._types import Array
from morula.errors import MorulaError
from morula.metrics import _external as agreement
from morula.metrics import _internal as separation
from morula.metrics._internal import gower_silhouette


def silhouette(
    X: Any, labels: Any, metric: str = "gower", *, categorical: Any = None, sample_weight: Any = None
) -> float:
    """The exact mean silhouette.

    "gower" compares text by mismatch and numbers by their gap over the range, over the columns that both rows
    fill. "hamming" counts differing cells, a blank being a value. Neither forms pairs of rows, so both take time
    linear in the rows. "euclidean" takes the numbers as they are, in quadratic time and bounded memory.
    """
    if metric not in ("gower", "hamming", "euclidean"):
        raise MorulaError(f"metric must be 'gower', 'hamming' or 'euclidean', not {metric!r}.")
    block, space, numbered = _measured(X, labels, metric, categorical, sample_weight)
    if metric == "euclidean":
        return separation.silhouette(dense_points(block, space.layout, space.weights), numbered, block.row_weights)
    return gower_silhouette(block, space.layout, numbered)


def _on_points(index: Callable[[Array, Array], float], X: Any, labels: Any) -> float:
    block, space, numbered = _measured(X, labels, "euclidean")
    return index(dense_points(block, space.layout, space.weights), numbered)


def davies_bouldin(X: Any, labels: Any) -> float:
    """Lower is better. Like the next two it is Euclidean, with a mismatch of categories at distance 1."""
    return _on_points(separation.davies_bouldin, X, labels)


def calinski_harabasz(X: Any, labels: Any) -> float:
    return _on_points(separation.calinski_harabasz, X, labels)


def dunn(X: Any, labels: Any) -> float:
    """The least distance between rows of different clusters over the greatest within one."""
    return _on_points(separation.dunn, X, labels)


def adjusted_rand(truth: Any, labels: Any) -> float:
    return agreement.adjusted_rand(_contingency(truth, labels))


def rand(truth: Any, labels: Any) -> float:
    return agreement.rand(_contingency(truth, labels))


def matched_accuracy(truth: Any, labels: Any) -> float:
    """The share of rows that are right under the best one-to-one matching of clusters to classes."""
    return agreement.matched_accuracy(_contingency(truth, labels))


def purity(truth: Any, labels: Any) -> float:
    """The share of rows that are in their cluster's commonest class."""
    return agreement.purity(_contingency(truth, labels))


def f_measure(truth: Any, labels: Any) -> float:
    """Each class's best F score over the clusters, weighted by its size."""
    return agreement.f_measure(_contingency(truth, labels))


def _numbered(labels: Any) -> Array:
    if np.ndim(labels) != 1 or not len(labels):
        raise MorulaError(f"Labels are one value for each row, not of shape {np.shape(labels)}.")
    factor = factorise(from_objects(labels) if isinstance(labels, list | tuple) else from_numpy(np.asarray(labels)))
    numbered: Array = factor.spread(np.arange(len(factor.values)), np.int32)[factor.codes]
    return numbered


def _contingency(truth: Any, labels: Any) -> Array:
    if len(truth) != len(labels):
        raise MorulaError(f"There are {len(truth):,} true labels and {len(labels):,} others.")
    return agreement.contingency(_numbered(truth), _numbered(labels))


def _measured(
    X: Any, labels: Any, metric: str, categorical: Any = None, weights: Any = None
) -> tuple[Block, Space, Array]:
    def options_for(source: Source) -> ColumnOptions:
        named = range(len(source.names)) if metric == "hamming" else categorical
        return ColumnOptions(categorical=named, prefer="numeric", keep_constants=True)

    table = read_table(X, options_for, sample_weight=weights)
    numbered = _numbered(labels)
    if len(numbered) != table.rows.size:
        raise MorulaError(f"There are {len(numbered):,} labels for {table.rows.size:,} rows.")
    if not 1 < numbered.max() + 1 < len(numbered):
        raise MorulaError(f"This index needs from 2 to {len(numbered) - 1:,} clusters, not {numbered.max() + 1:,}.")
    scaling: Scaling = "range" if metric == "gower" else "none"
    space = build_space(
        table.schema,
        table.rows,
        column_weights(table.schema, None),
        as_number=has_order,
        scaling=scaling,
        missing="category" if metric == "hamming" else "ignore",
    )
    return space.project(table.rows.gather()), space, numbered
