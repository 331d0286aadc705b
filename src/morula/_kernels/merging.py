"""Dissolving the smallest cluster until k remain.

The initial labels are 0, 1, ... with no cluster empty. A dissolved cluster keeps its number and has size 0.
Ties go to the lowest cluster.
"""

import math

import numpy as np

from morula._kernels.distances import row_silhouette
from morula._kernels.jit import allocating_helper, helper, kernel
from morula._types import Array

_TIE_TOLERANCE = 1e-10  # gains in silhouette that differ by less are equal


@helper
def _smallest_cluster(sizes: Array) -> int:
    smallest = -1
    smallest_size = np.inf
    for j in range(len(sizes)):
        if 0 < sizes[j] < smallest_size:
            smallest = j
            smallest_size = sizes[j]
    return smallest


# Merging by the nearest centre


@kernel
def merge_by_centre(
    points: Array, weights: Array, initial_labels: Array, n_initial: int, k: int, use_median: bool, are_logs: bool
) -> Array:
    """Labels after each row of the smallest cluster joins the nearest mean or median, in turn. O(n² d).

    `points` has shape (n_rows, n_dimensions). With `are_logs`, its one column has the logarithms of the numbers.
    """
    labels = initial_labels.copy()
    sizes = np.zeros(n_initial)
    centres = np.zeros((points.shape[1], n_initial))
    distances = np.zeros(n_initial)
    median_is_stale = np.zeros(n_initial, np.bool_)
    relabelled = np.zeros(len(labels), np.int64)
    for i in range(len(labels)):
        _add_to_mean(points[i], weights[i], sizes[labels[i]], are_logs, labels[i], centres)
        sizes[labels[i]] += weights[i]
    if use_median:
        for j in range(n_initial):
            _set_median(points, weights, labels, j, centres)

    for _ in range(n_initial - k):
        smallest = _smallest_cluster(sizes)
        sizes[smallest] = 0
        # All its rows choose before any centre moves.
        n_relabelled = 0
        for i in range(len(labels)):
            if labels[i] == smallest:
                if are_logs:
                    labels[i] = _nearest_by_logs(points[i, 0], centres[0], sizes)
                else:
                    labels[i] = _nearest_centre(points[i], centres, sizes, distances)
                relabelled[n_relabelled] = i
                n_relabelled += 1
        for i in relabelled[:n_relabelled]:
            _add_to_mean(points[i], weights[i], sizes[labels[i]], are_logs, labels[i], centres)
            sizes[labels[i]] += weights[i]
            median_is_stale[labels[i]] = use_median
        for i in relabelled[:n_relabelled]:
            if median_is_stale[labels[i]]:
                _set_median(points, weights, labels, labels[i], centres)
                median_is_stale[labels[i]] = False
    return labels


@helper
def _logaddexp(a: float, b: float) -> float:
    return max(a, b) + math.log1p(math.exp(-abs(a - b)))


@helper
def _add_to_mean(point: Array, weight: float, size: float, are_logs: bool, cluster: int, centres: Array) -> None:
    """Update `centres[:, cluster]`, the mean of rows that weigh `size`, with one more row."""
    share = weight / (size + weight)
    for d in range(len(point)):
        if are_logs and size > 0:
            old_part = centres[d, cluster] + math.log(size / (size + weight))
            new_part = point[d] + math.log(share)
            centres[d, cluster] = _logaddexp(old_part, new_part)
        else:
            centres[d, cluster] += share * (point[d] - centres[d, cluster])


@allocating_helper
def _set_median(points: Array, weights: Array, labels: Array, cluster: int, centres: Array) -> None:
    """Set `centres[:, cluster]` to the lower weighted median of each dimension."""
    members = np.flatnonzero(labels == cluster)
    for d in range(points.shape[1]):
        ordered = members[np.argsort(points[members, d])]
        cumulative = np.cumsum(weights[ordered])
        middle = np.searchsorted(cumulative, cumulative[-1] / 2)
        centres[d, cluster] = points[ordered[middle], d]


@helper
def _nearest_by_logs(log_value: float, log_centres: Array, sizes: Array) -> int:
    """The nearest centre on a line, for numbers that are too large to subtract."""
    below = above = -1
    for j in range(len(sizes)):
        if sizes[j] > 0 and log_centres[j] <= log_value and (below < 0 or log_centres[j] > log_centres[below]):
            below = j
        if sizes[j] > 0 and log_centres[j] > log_value and (above < 0 or log_centres[j] < log_centres[above]):
            above = j
    if below < 0 or above < 0:
        return max(below, above)
    # The lower neighbour is nearer if twice the value is at most the sum of the two.
    return below if log_value + math.log(2) <= _logaddexp(log_centres[below], log_centres[above]) else above


@helper
def _nearest_centre(point: Array, centres: Array, sizes: Array, distances: Array) -> int:
    """The nearest of `centres` (n_dimensions, n_clusters). `distances` is scratch."""
    for j in range(len(sizes)):
        distances[j] = 0.0 if sizes[j] > 0 else np.inf
    for d in range(len(point)):
        for j in range(len(sizes)):
            distances[j] += (centres[d, j] - point[d]) ** 2
    nearest = 0
    shortest = np.inf
    for j in range(len(sizes)):
        if distances[j] < shortest:
            nearest = j
            shortest = distances[j]
    return nearest


# Merging by silhouette. A row's `neighbours` are the two other clusters that are nearest to it on average, nearest
# first, and its `means` are its mean distances to them. Where there is no such cluster they are -1 and inf.


@kernel
def merge_by_silhouette(distance_sums: Array, weights: Array, initial_labels: Array, k: int) -> Array:
    """Labels after the smallest cluster joins the one that leaves the best silhouette, in turn. About O(n²).

    `distance_sums` (n_rows, n_initial) has each row's weighted distance to each cluster's rows. k is at least 2.
    """
    sums = distance_sums.copy()
    labels = initial_labels.copy()
    n_rows, n_initial = sums.shape
    sizes = np.zeros(n_initial)
    neighbours = np.zeros((n_rows, 2), np.int64)
    means = np.zeros((n_rows, 2))
    for i in range(n_rows):
        sizes[labels[i]] += weights[i]
    for i in range(n_rows):
        _find_neighbours(sums[i], sizes, labels[i], neighbours[i], means[i])

    for _ in range(n_initial - k):
        small = _smallest_cluster(sizes)
        small_size = sizes[small]
        sizes[small] = 0.0
        gains = np.zeros(n_initial)
        for i in range(n_rows):
            if neighbours[i, 0] == small or neighbours[i, 1] == small:
                _find_neighbours(sums[i], sizes, labels[i], neighbours[i], means[i])
            _add_gains(sums[i], weights[i], labels[i], small, small_size, sizes, neighbours[i, 0], means[i], gains)

        target = -1
        for j in range(n_initial):
            if sizes[j] > 0 and (target < 0 or gains[j] > gains[target] + _TIE_TOLERANCE):
                target = j

        sizes[target] += small_size
        for i in range(n_rows):
            sums[i, target] += sums[i, small]
            if labels[i] == small:
                labels[i] = target
            if neighbours[i, 0] == target or neighbours[i, 1] == target:
                _find_neighbours(sums[i], sizes, labels[i], neighbours[i], means[i])
            elif labels[i] != target:
                _insert_neighbour(target, sums[i, target] / sizes[target], neighbours[i], means[i])
    return labels


@helper
def _find_neighbours(sums: Array, sizes: Array, own: int, neighbours: Array, means: Array) -> None:
    neighbours[0] = neighbours[1] = -1
    means[0] = means[1] = np.inf
    for j in range(len(sizes)):
        if j != own and sizes[j] > 0 and sums[j] < means[1] * sizes[j]:
            _insert_neighbour(j, sums[j] / sizes[j], neighbours, means)


@helper
def _insert_neighbour(cluster: int, mean: float, neighbours: Array, means: Array) -> None:
    """Make the cluster a neighbour, if it is nearer than one of the two."""
    if mean < means[0]:
        neighbours[1], means[1] = neighbours[0], means[0]
        neighbours[0], means[0] = cluster, mean
    elif mean < means[1]:
        neighbours[1], means[1] = cluster, mean


@helper
def _add_gains(
    sums: Array,
    weight: float,
    own: int,
    small: int,
    small_size: float,
    sizes: Array,
    neighbour: int,
    means: Array,
    gains: Array,
) -> None:
    """Add to `gains[j]` the row's silhouette if `small` were to join cluster j, less a part that is common to all j."""
    baseline = 0.0 if own == small else row_silhouette(sums[own], sizes[own], means[0])
    # Unless the small cluster is the row's own or its nearest, only two targets matter: its own and its neighbour.
    all_targets_matter = own == small or sums[small] < means[0] * small_size
    n_targets = len(sizes) if all_targets_matter else 2
    for index in range(n_targets):
        if all_targets_matter:
            target = index
        elif index == 0:
            target = own
        else:
            target = neighbour
        if target >= 0 and sizes[target] > 0:
            merged_sum = sums[small] + sums[target]
            merged_size = small_size + sizes[target]
            outside = means[1] if target == neighbour else means[0]
            if own in (small, target):
                silhouette = row_silhouette(merged_sum, merged_size, outside)
            else:
                silhouette = row_silhouette(sums[own], sizes[own], min(outside, merged_sum / merged_size))
            gains[target] += weight * (silhouette - baseline)
