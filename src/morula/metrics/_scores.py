"""The public indices. They read and check their input, and leave the formulas to `_internal` and `_external`."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from morula._blocks.block import Block
from morula._io.read import read_table
from morula._model.points import dense_points
from morula._model.space import Space, build_space, column_weights, has_order
from morula._seeds import entropy
from morula._table.cells import factorise, from_numpy, from_objects
from morula._table.options import ColumnOptions
from morula._table.source import Source
from morula._types import Array, Seed
from morula.errors import MorulaError
from morula.metrics import _external, _internal


def silhouette(
    X: Any,
    labels: Any,
    metric: str = "gower",
    *,
    categorical: Any = None,
    sample_weight: Any = None,
    sample_size: int | None = None,
    random_state: Seed = 0,
) -> float:
    """Compute the exact mean silhouette: how much nearer rows are to their own cluster than to the next.

    The time of the Gower and Hamming silhouettes is about linear in the rows. That of the Euclidean one is quadratic,
    and so is Gower's if most rows have their own pattern of missing values: use `sample_size` there. Memory is linear.

    Parameters
    ----------
    X : path, data frame, array or list of lists, of shape (n_rows, n_columns)
        The table. Identifiers, dates and free text are left out, as they are in clustering.
    labels : array-like of shape (n_rows,)
        Each row's cluster, as values of any type. There must be from 2 to n_rows - 1 clusters.
    metric : {"gower", "hamming", "euclidean"}, default="gower"
        "gower" compares categories by mismatch and numbers by their difference over the column's range, and averages
        over the columns that both rows fill. "hamming" counts differing cells, a missing value being a value of its
        own. "euclidean" takes numbers as they are, and a mismatch of categories adds 1 to the squared distance.
    categorical : str, int, list of them or boolean mask, default=None
        Columns to compare as categories although they hold numbers. Under "hamming" every column is.
    sample_weight : array-like of shape (n_rows,), default=None
        The weight of each row. None gives every row a weight of 1.
    sample_size : int, default=None
        Estimate the score on so many rows, drawn at random. None uses all rows.
    random_state : int, numpy.random.Generator or None, default=0
        Seeds the draw. None draws from NumPy's global generator.

    Returns
    -------
    score : float
        From -1 to 1; higher is better. A row that is alone in its cluster counts as 0.

    Examples
    --------
    >>> from morula.metrics import silhouette
    >>> rows = [["red", 0.5], ["red", 1.5], ["blue", 9.5], ["blue", 10.5]]
    >>> round(silhouette(rows, [0, 0, 1, 1]), 3)
    0.947
    >>> silhouette(rows, [0, 0, 1, 1], metric="hamming")
    0.5
    """
    if metric not in ("gower", "hamming", "euclidean"):
        raise MorulaError(f"`metric` must be 'gower', 'hamming' or 'euclidean', not {metric!r}.")
    if sample_size is not None and not (isinstance(sample_size, Integral) and sample_size >= 2):
        raise MorulaError(f"`sample_size` must be None or a whole number from 2 up, not {sample_size!r}.")
    block, space, codes = _read_clustering(X, labels, metric, categorical, sample_weight)
    if sample_size is not None and sample_size < block.size:
        drawn = np.random.default_rng(entropy(random_state)).choice(block.size, sample_size, replace=False)
        block, codes = block.take(drawn), codes[drawn]
        if len(np.unique(codes[block.row_weights > 0])) < 2:
            raise MorulaError(f"The {sample_size:,} rows that were drawn hold one cluster. Raise `sample_size`.")
    if metric == "euclidean":
        points = dense_points(block, space.layout, space.weights)
        return _internal.silhouette(points, codes, block.row_weights)
    # Where every column is categorical and no value counts as missing, Gower's distance is Hamming's.
    return _internal.gower_silhouette(block, space.layout, codes)


def davies_bouldin(X: Any, labels: Any) -> float:
    """Compute the Davies-Bouldin index: the mean ratio of spread to separation, for each cluster and its most similar.

    Distances are Euclidean. Numbers are not scaled, a mismatch of categories adds 1 to the squared distance, and a
    missing value takes its column's mean.

    Parameters
    ----------
    X : path, data frame, array or list of lists, of shape (n_rows, n_columns)
        The table. Identifiers, dates and free text are left out, as they are in clustering.
    labels : array-like of shape (n_rows,)
        Each row's cluster, as values of any type. There must be from 2 to n_rows - 1 clusters.

    Returns
    -------
    score : float
        From 0 up; lower is better.

    Examples
    --------
    >>> from morula.metrics import davies_bouldin
    >>> round(davies_bouldin([[0.5], [1.5], [10.5], [11.5]], ["a", "a", "b", "b"]), 6)
    0.1
    """
    points, codes = _points_and_codes(X, labels)
    return _internal.davies_bouldin(points, codes)


def calinski_harabasz(X: Any, labels: Any) -> float:
    """Compute the Calinski-Harabasz index: the ratio of the variance between clusters to that within them.

    Distances are Euclidean. Numbers are not scaled, a mismatch of categories adds 1 to the squared distance, and a
    missing value takes its column's mean.

    Parameters
    ----------
    X : path, data frame, array or list of lists, of shape (n_rows, n_columns)
        The table. Identifiers, dates and free text are left out, as they are in clustering.
    labels : array-like of shape (n_rows,)
        Each row's cluster, as values of any type. There must be from 2 to n_rows - 1 clusters.

    Returns
    -------
    score : float
        From 0 up; higher is better.

    Examples
    --------
    >>> from morula.metrics import calinski_harabasz
    >>> round(calinski_harabasz([[0.5], [1.5], [10.5], [11.5]], ["a", "a", "b", "b"]), 6)
    200.0
    """
    points, codes = _points_and_codes(X, labels)
    return _internal.calinski_harabasz(points, codes)


def dunn(X: Any, labels: Any) -> float:
    """Compute the Dunn index: the least distance between rows of different clusters, over the greatest within one.

    Distances are Euclidean. Numbers are not scaled, a mismatch of categories adds 1 to the squared distance, and a
    missing value takes its column's mean. The time is quadratic in the rows.

    Parameters
    ----------
    X : path, data frame, array or list of lists, of shape (n_rows, n_columns)
        The table. Identifiers, dates and free text are left out, as they are in clustering.
    labels : array-like of shape (n_rows,)
        Each row's cluster, as values of any type. There must be from 2 to n_rows - 1 clusters.

    Returns
    -------
    score : float
        From 0 up; higher is better. It is infinite if the rows of each cluster are all the same.

    Examples
    --------
    >>> from morula.metrics import dunn
    >>> round(dunn([[0.5], [1.5], [10.5], [11.5]], ["a", "a", "b", "b"]), 6)
    9.0
    """
    points, codes = _points_and_codes(X, labels)
    return _internal.dunn(points, codes)


def adjusted_rand(truth: Any, labels: Any) -> float:
    """Compute the adjusted Rand index (ARI): agreement on pairs of rows, corrected for chance.

    Parameters
    ----------
    truth : array-like of shape (n_rows,)
        Each row's known class, as values of any type. Missing values make one class.
    labels : array-like of shape (n_rows,)
        Each row's cluster, as values of any type. Missing values make one cluster.

    Returns
    -------
    score : float
        1 for equal partitions, about 0 for independent ones, and negative for less agreement than chance gives.

    Examples
    --------
    >>> from morula.metrics import adjusted_rand
    >>> adjusted_rand(["a", "a", "b", "b"], [1, 1, 0, 0])
    1.0
    >>> round(adjusted_rand(["a", "a", "b", "b"], [0, 0, 1, 2]), 3)
    0.571
    """
    return _external.adjusted_rand(_contingency(truth, labels))


def rand(truth: Any, labels: Any) -> float:
    """Compute the Rand index: the share of pairs of rows that both partitions keep together, or both keep apart.

    Parameters
    ----------
    truth : array-like of shape (n_rows,)
        Each row's known class, as values of any type. Missing values make one class.
    labels : array-like of shape (n_rows,)
        Each row's cluster, as values of any type. Missing values make one cluster.

    Returns
    -------
    score : float
        From 0 to 1, which is for equal partitions. Random labels can score well above 0.

    Examples
    --------
    >>> from morula.metrics import rand
    >>> rand(["a", "a", "b", "b"], [1, 1, 0, 0])
    1.0
    >>> round(rand(["a", "a", "b", "b"], [0, 0, 1, 2]), 3)
    0.833
    """
    return _external.rand(_contingency(truth, labels))


def matched_accuracy(truth: Any, labels: Any) -> float:
    """Compute the share of rows that are right under the best one-to-one matching of clusters to classes.

    Parameters
    ----------
    truth : array-like of shape (n_rows,)
        Each row's known class, as values of any type. Missing values make one class.
    labels : array-like of shape (n_rows,)
        Each row's cluster, as values of any type. Missing values make one cluster.

    Returns
    -------
    score : float
        From 0 to 1, which is for equal partitions. The rows of a cluster that has no class count as wrong.

    Examples
    --------
    >>> from morula.metrics import matched_accuracy
    >>> matched_accuracy(["a", "a", "b", "b"], [1, 1, 0, 0])
    1.0
    >>> round(matched_accuracy(["a", "a", "b", "b"], [0, 0, 1, 2]), 3)
    0.75
    """
    return _external.matched_accuracy(_contingency(truth, labels))


def purity(truth: Any, labels: Any) -> float:
    """Compute the share of rows that are in their cluster's commonest class.

    Parameters
    ----------
    truth : array-like of shape (n_rows,)
        Each row's known class, as values of any type. Missing values make one class.
    labels : array-like of shape (n_rows,)
        Each row's cluster, as values of any type. Missing values make one cluster.

    Returns
    -------
    score : float
        From the share of the largest class up to 1. Splitting a cluster never lowers it.

    Examples
    --------
    >>> from morula.metrics import purity
    >>> purity(["a", "a", "b", "b"], [1, 1, 0, 0])
    1.0
    >>> round(purity(["a", "a", "b", "b"], [0, 0, 1, 2]), 3)
    1.0
    """
    return _external.purity(_contingency(truth, labels))


def f_measure(truth: Any, labels: Any) -> float:
    """Compute each class's best F1 score over the clusters, and average those by the sizes of the classes.

    Parameters
    ----------
    truth : array-like of shape (n_rows,)
        Each row's known class, as values of any type. Missing values make one class.
    labels : array-like of shape (n_rows,)
        Each row's cluster, as values of any type. Missing values make one cluster.

    Returns
    -------
    score : float
        From 0 to 1, which is for equal partitions.

    Examples
    --------
    >>> from morula.metrics import f_measure
    >>> f_measure(["a", "a", "b", "b"], [1, 1, 0, 0])
    1.0
    >>> round(f_measure(["a", "a", "b", "b"], [0, 0, 1, 2]), 3)
    0.833
    """
    return _external.f_measure(_contingency(truth, labels))


def _encode_labels(labels: Any) -> Array:
    """Labels of any type as codes that count from 0, of shape (n_rows,)."""
    if np.ndim(labels) != 1 or not len(labels):
        raise MorulaError(f"Labels are one value for each row, not of shape {np.shape(labels)}.")
    # NumPy would turn a list of mixed types into strings.
    cells = from_objects(labels) if isinstance(labels, list | tuple) else from_numpy(np.asarray(labels))
    factor = factorise(cells)
    consecutive = factor.spread(np.arange(len(factor.values)), np.int32)
    codes: Array = consecutive[factor.codes]
    return codes


def _contingency(truth: Any, labels: Any) -> _external.Contingency:
    if len(truth) != len(labels):
        raise MorulaError(f"There are {len(truth):,} true labels and {len(labels):,} others.")
    return _external.sparse_contingency(_encode_labels(truth), _encode_labels(labels))


class _Clustering(NamedTuple):
    block: Block  # all rows, in the space
    space: Space
    codes: Array  # each row's cluster, counting from 0


def _read_clustering(
    X: Any, labels: Any, metric: str, categorical: Any = None, sample_weight: Any = None
) -> _Clustering:
    """Read a table into the space of the metric, and check the labels against it."""

    def options_for(source: Source) -> ColumnOptions:
        as_categories = range(len(source.names)) if metric == "hamming" else categorical
        return ColumnOptions(categorical=as_categories, prefer="numeric", keep_constants=True, keep_cells=True)

    table = read_table(X, options_for, sample_weight=sample_weight)
    codes = _encode_labels(labels)
    n_rows = table.rows.size
    if len(codes) != n_rows:
        raise MorulaError(f"There are {len(codes):,} labels for {n_rows:,} rows.")
    n_clusters = codes.max() + 1
    if not 1 < n_clusters < n_rows:
        raise MorulaError(f"This index needs from 2 to {n_rows - 1:,} clusters, not {n_clusters:,}.")

    space = build_space(
        table.schema,
        table.rows,
        column_weights(table.schema, None),
        as_number=has_order,
        scaling="range" if metric == "gower" else "none",
        missing="category" if metric == "hamming" else "ignore",
    )
    return _Clustering(space.project(table.rows.gather()), space, codes)


def _points_and_codes(X: Any, labels: Any) -> tuple[Array, Array]:
    """The rows as Euclidean points of shape (n_rows, n_dimensions), and their clusters counting from 0."""
    block, space, codes = _read_clustering(X, labels, "euclidean")
    return dense_points(block, space.layout, space.weights), codes
