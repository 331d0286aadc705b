"""External indices: how well clusters agree with known classes.

Each starts from the contingency table, of shape (n_classes, n_clusters). That is either a NumPy array, which adds up
over blocks and needs no scikit-learn, or a SciPy sparse array, which is never made dense.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from morula._numeric import safe_divide
from morula._types import Array

Contingency: TypeAlias = Any  # an ndarray or a scipy.sparse.csr_array


def contingency(truth: Array, labels: Array, weights: Array | None = None) -> Array:
    """The dense table, for labels that count from 0."""
    n_classes = int(truth.max()) + 1
    n_clusters = int(labels.max()) + 1
    cells = truth.astype(np.int64) * n_clusters + labels
    return np.bincount(cells, weights, n_classes * n_clusters).reshape(n_classes, n_clusters)


def sparse_contingency(truth: Array, labels: Array) -> Contingency:
    """The sparse table, whose memory is linear in the rows however many labels there are."""
    from scipy.sparse import csr_array
    from sklearn.metrics.cluster import contingency_matrix

    return csr_array(contingency_matrix(truth, labels, sparse=True))


def adjusted_rand(table: Contingency) -> float:
    """The Rand index, corrected for chance."""
    pairs = _count_pairs(table)
    expected = pairs.same_class * pairs.same_cluster / pairs.overall if pairs.overall else 0.0
    maximum = (pairs.same_class + pairs.same_cluster) / 2
    if maximum == expected:
        return 1.0
    return (pairs.same_both - expected) / (maximum - expected)


def rand(table: Contingency) -> float:
    """The share of pairs of rows that both partitions keep together, or both keep apart."""
    pairs = _count_pairs(table)
    if not pairs.overall:
        return 1.0
    disagreements = pairs.same_class + pairs.same_cluster - 2 * pairs.same_both
    return 1 - disagreements / pairs.overall


def purity(table: Contingency) -> float:
    """The share of rows that are in their cluster's commonest class."""
    cells = _nonzero_cells(table)
    majorities = _max_by_group(cells.counts, cells.clusters, table.shape[1])
    return float(majorities.sum() / table.sum())


def matched_accuracy(table: Contingency) -> float:
    """The share of rows that are right under the best one-to-one matching of clusters to classes."""
    n_matched = _match_dense(table) if isinstance(table, np.ndarray) else _match_sparse(table)
    return float(n_matched / table.sum())


def f_measure(table: Contingency) -> float:
    """Each class's best F score over the clusters, weighted by its size."""
    class_sizes = table.sum(axis=1)
    cluster_sizes = table.sum(axis=0)
    cells = _nonzero_cells(table)
    scores = 2 * cells.counts / (class_sizes[cells.classes] + cluster_sizes[cells.clusters])
    best_scores = _max_by_group(scores, cells.classes, len(class_sizes))
    return float(best_scores @ class_sizes / table.sum())


def best_jaccards(table: Array) -> Array:
    """From a dense table, each class's greatest Jaccard index with one cluster; NaN for a class with no rows."""
    class_sizes = table.sum(axis=1)
    unions = class_sizes[:, None] + table.sum(axis=0) - table
    best = safe_divide(table, unions).max(axis=1)
    return np.where(class_sizes > 0, best, np.nan)


# By their keys in a summary and in a comparison.
INDICES = {
    "ari": adjusted_rand,
    "rand": rand,
    "accuracy": matched_accuracy,
    "purity": purity,
    "f_measure": f_measure,
}


class _PairCounts(NamedTuple):
    """Numbers of pairs of rows."""

    same_both: float
    same_class: float
    same_cluster: float
    overall: float


def _count_pairs(table: Contingency) -> _PairCounts:
    table = table.astype(float)  # products of large counts would overflow integers
    cell_counts = table if isinstance(table, np.ndarray) else table.data
    return _PairCounts(
        same_both=_pairs_within(cell_counts),
        same_class=_pairs_within(table.sum(axis=1)),
        same_cluster=_pairs_within(table.sum(axis=0)),
        overall=_pairs_within(table.sum()),
    )


def _pairs_within(sizes: Array) -> float:
    """The number of pairs that lie within one of the groups of these sizes."""
    return float(np.sum(sizes * (sizes - 1)) / 2)


class _Cells(NamedTuple):
    """The cells of a table that are not 0, as arrays of shape (n_cells,)."""

    classes: Array
    clusters: Array
    counts: Array


def _nonzero_cells(table: Contingency) -> _Cells:
    if isinstance(table, np.ndarray):
        classes, clusters = table.nonzero()
        return _Cells(classes, clusters, table[classes, clusters])
    coordinates = table.tocoo()
    return _Cells(coordinates.row, coordinates.col, coordinates.data)


def _max_by_group(values: Array, groups: Array, n_groups: int) -> Array:
    """The greatest of the positive values in each group, and 0 for a group without any."""
    maxima = np.zeros(n_groups, values.dtype)
    np.maximum.at(maxima, groups, values)
    return maxima


def _match_dense(table: Array) -> float:
    """The greatest sum of cells with at most one in each row and column."""
    from scipy.optimize import linear_sum_assignment

    classes, clusters = linear_sum_assignment(table, maximize=True)
    return float(table[classes, clusters].sum())


def _match_sparse(table: Contingency) -> float:
    """The greatest sum of cells with at most one in each row and column."""
    from scipy.sparse import eye_array, hstack
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    if table.shape[0] > table.shape[1]:
        table = table.T  # the solver's time grows with the number of rows
    n_rows = table.shape[0]

    # The solver must match every row, along edges that are not 0. So each row gets a spare column of its own, which
    # stands for no match, and every edge weighs 1 more than its count.
    edges = table.astype(float)
    edges.data += 1
    graph = hstack([edges, eye_array(n_rows)], format="csr")
    rows, columns = min_weight_full_bipartite_matching(graph, maximize=True)
    return float(graph[rows, columns].sum() - n_rows)
