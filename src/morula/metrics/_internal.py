"""Internal indices: how well clusters stand apart, from the rows and their labels alone.

`points` have shape (n_rows, n_dimensions), and labels count from 0. scikit-learn is imported only where it is called,
because a report needs none of it.
"""

import numpy as np

from morula._blocks.block import Block
from morula._kernels.distances import add_absolute_sums, add_gower_sums, euclidean_sums, silhouette_widths
from morula._model.centres import HARD, Centres
from morula._model.layout import Layout
from morula._types import Array

_MIN_ROWS_IN_PATTERN = 100  # of missing values; for fewer, their pairs take less time than a pass
_WORKING_MEMORY_MB = 64  # for one chunk of pairwise distances


def euclidean_silhouette(points: Array, labels: Array, weights: Array) -> float:
    """The exact mean silhouette, in O(n² d) time and O(n k) memory."""
    k = int(labels.max()) + 1
    distance_sums = euclidean_sums(points.T, weights, labels, k).T
    return _mean_silhouette(distance_sums, labels, weights)


def silhouette(points: Array, labels: Array, weights: Array | None = None) -> float:
    """`euclidean_silhouette` for labels of any integer type, and optional weights."""
    if weights is None:
        weights = np.ones(len(labels))
    return euclidean_silhouette(points, labels.astype(np.int64), weights)


def gower_silhouette(block: Block, layout: Layout, labels: Array) -> float:
    """The exact mean silhouette under Gower's distance, with no matrix of distances.

    The distance is the mean of mismatches and absolute differences over the columns that both rows fill, and 1 if
    they share none. After sorting, it takes O(n k m) time for each common pattern of missing values, and O(n m) for
    each row that has a rare one.
    """
    weights = block.row_weights
    has_number = ~np.isnan(block.numbers)
    is_filled = np.vstack([block.codes >= layout.first_level, has_number])
    sorted_rows = [
        np.argsort(column)[: present.sum()]  # NaN sorts last
        for column, present in zip(block.numbers, has_number, strict=True)
    ]
    if is_filled.all():
        # Every distance would be divided by the same number of columns, which a silhouette does not notice.
        distance_sums = _difference_sums(block, layout, labels, weights, sorted_rows)
    else:
        distance_sums = _gower_sums_by_pattern(block, layout, labels, is_filled, sorted_rows)
    return _mean_silhouette(distance_sums, labels, weights)


def _gower_sums_by_pattern(
    block: Block, layout: Layout, labels: Array, is_filled: Array, sorted_rows: list[Array]
) -> Array:
    """Each row's summed distance to each cluster, of shape (n_rows, k), where values are missing.

    A row shares the same columns with all rows of one pattern of missing values, so its distances to them have one
    divisor and can be summed at once.
    """
    k = int(labels.max()) + 1
    weights = block.row_weights
    patterns, pattern_of_row = np.unique(is_filled, axis=1, return_inverse=True)
    is_common = np.bincount(pattern_of_row) >= _MIN_ROWS_IN_PATTERN
    rare_rows = np.flatnonzero(~is_common[pattern_of_row])
    by_cluster = np.zeros((k, block.size))
    add_gower_sums(block.codes, block.numbers, layout.first_level, rare_rows, weights, labels, out=by_cluster)

    distance_sums = by_cluster.T
    for index in np.flatnonzero(is_common):
        pattern = patterns[:, index]
        pattern_weights = weights * (pattern_of_row == index)
        n_shared = patterns[pattern].sum(axis=0)[pattern_of_row, None]
        fills_number = pattern[layout.n_categorical :]
        rows_to_visit = [rows if fills else rows[:0] for rows, fills in zip(sorted_rows, fills_number, strict=True)]
        differences = _difference_sums(block, layout, labels, pattern_weights, rows_to_visit)
        sums_at_distance_1 = np.bincount(labels, pattern_weights, k)
        distance_sums += np.where(n_shared > 0, differences / np.maximum(n_shared, 1), sums_at_distance_1)

    # A row with no values shares no column with itself, and yet is at distance 0 from itself.
    is_empty = ~is_filled.any(axis=0)
    distance_sums[np.arange(block.size), labels] -= is_empty
    return distance_sums


def _difference_sums(block: Block, layout: Layout, labels: Array, weights: Array, sorted_rows: list[Array]) -> Array:
    """Each row's mismatches and absolute differences with each cluster's weighted rows, of shape (n_rows, k).

    `sorted_rows` holds, for each numeric column, the rows that count there in rising order of their values.
    """
    k = int(labels.max()) + 1
    categorical = Block(block.codes, block.numbers[:0], weights)
    counts = layout.sufficient_stats(categorical, labels, k).counts * layout.level_mask
    # A level differs from all the cells of its column that hold another level.
    mismatches = (layout.column_sums(counts)[layout.column_of] - counts) * layout.level_mask
    sums = Centres.of_distances(layout, mismatches, np.zeros((0, k)), np.zeros(0), HARD).costs(categorical)
    for column, rows in zip(block.numbers, sorted_rows, strict=True):
        add_absolute_sums(column, rows, weights, labels, out=sums)
    return sums


def _mean_silhouette(distance_sums: Array, labels: Array, weights: Array) -> float:
    """From each row's summed distance to each cluster, of shape (n_rows, k)."""
    sizes = np.bincount(labels, weights, distance_sums.shape[1])
    widths = silhouette_widths(distance_sums, labels, sizes)
    return float((widths * weights).sum() / weights.sum())


def davies_bouldin(points: Array, labels: Array) -> float:
    from sklearn.metrics import davies_bouldin_score

    return float(davies_bouldin_score(points, labels))


def calinski_harabasz(points: Array, labels: Array) -> float:
    from sklearn.metrics import calinski_harabasz_score

    return float(calinski_harabasz_score(points, labels))


def dunn(points: Array, labels: Array) -> float:
    """The least distance between rows of different clusters, over the greatest within one."""
    from sklearn.metrics import pairwise_distances_chunked

    def extremes_by_row(distances: Array, start: int) -> tuple[Array, Array]:
        same_cluster = labels[start : start + len(distances), None] == labels
        nearest_outside = np.where(same_cluster, np.inf, distances).min(axis=1)
        farthest_inside = (distances * same_cluster).max(axis=1)
        return nearest_outside, farthest_inside

    centred = points - points.mean(axis=0)
    chunks = list(pairwise_distances_chunked(centred, reduce_func=extremes_by_row, working_memory=_WORKING_MEMORY_MB))
    separation = min(nearest_outside.min() for nearest_outside, _ in chunks)
    diameter = max(farthest_inside.max() for _, farthest_inside in chunks)
    return float(separation / diameter) if diameter else float("inf")
