"""Dissolving the smallest cluster until k remain. Labels are 0, 1, ... with none empty; ties go to the lowest."""

import math

import numpy as np

from morula._kernels.jit import allocating_helper, helper, kernel
from morula._types import Array


@helper
def _smallest(sizes: Array) -> int:
    smallest, least = -1, np.inf
    for j in range(len(sizes)):
        if 0 < sizes[j] < least:
            smallest, least = j, sizes[j]
    return smallest


@helper
def _log_sum(a: float, b: float) -> float:
    return max(a, b) + math.log1p(math.exp(-abs(a - b)))


@allocating_helper
def _set_median(points: Array, weights: Array, labels: Array, j: int, centres: Array) -> None:
    members = np.flatnonzero(labels == j)
    for d in range(points.shape[1]):
        ordered = members[np.argsort(points[members, d])]
        running = np.cumsum(weights[ordered])
        centres[d, j] = points[ordered[np.searchsorted(running, running[-1] / 2)], d]


@helper
def _add_to_mean(point: Array, weight: float, size: float, logs: bool, j: int, centres: Array) -> None:
    share = weight / (size + weight)
    for d in range(len(point)):
        if logs and size > 0:
            centres[d, j] = _log_sum(centres[d, j] + math.log(size / (size + weight)), point[d] + math.log(share))
        else:
            centres[d, j] += share * (point[d] - centres[d, j])


@helper
def _nearest_number(value: float, centres: Array, sizes: Array) -> int:
    """All are logs of numbers too large to subtract, so the two neighbours are compared by their sum."""
    below = above = -1
    for j in range(len(sizes)):
        if sizes[j] > 0 and centres[j] <= value and (below < 0 or centres[j] > centres[below]):
            below = j
        if sizes[j] > 0 and centres[j] > value and (above < 0 or centres[j] < centres[above]):
            above = j
    if below < 0 or above < 0:
        return max(below, above)
    return below if value + math.log(2) <= _log_sum(centres[below], centres[above]) else above


@helper
def _nearest_point(point: Array, centres: Array, sizes: Array, gaps: Array) -> int:
    for j in range(len(sizes)):
        gaps[j] = 0.0 if sizes[j] > 0 else np.inf
    for d in range(len(point)):
        for j in range(len(sizes)):
            gaps[j] += (centres[d, j] - point[d]) ** 2
    nearest, least = 0, np.inf
    for j in range(len(sizes)):
        if gaps[j] < least:
            nearest, least = j, gaps[j]
    return nearest


@kernel
def merge_by_centre(points: Array, weights: Array, start: Array, count: int, k: int, median: bool, logs: bool) -> Array:
    """Each row of the smallest cluster joins the cluster with the nearest mean or median. O(N² d)."""
    labels, sizes, gaps = start.copy(), np.zeros(count), np.zeros(count)
    centres, moved = np.zeros((points.shape[1], count)), np.zeros(len(start), np.int64)
    for i in range(len(labels)):
        _add_to_mean(points[i], weights[i], sizes[labels[i]], logs, labels[i], centres)
        sizes[labels[i]] += weights[i]
    for j in range(count if median else 0):
        _set_median(points, weights, labels, j, centres)
    for _ in range(count - k):
        smallest, movers = _smallest(sizes), 0
        sizes[smallest] = 0
        for i in range(len(labels)):
            if labels[i] == smallest:
                if logs:
                    labels[i] = _nearest_number(points[i, 0], centres[0], sizes)
                else:
                    labels[i] = _nearest_point(points[i], centres, sizes, gaps)
                moved[movers] = i
                movers += 1
        for i in moved[:movers]:
            _add_to_mean(points[i], weights[i], sizes[labels[i]], logs, labels[i], centres)
            sizes[labels[i]] += weights[i]
            gaps[labels[i]] = -1.0  # marks a median as out of date
        for i in moved[: movers if median else 0]:
            if gaps[labels[i]] < 0:
                _set_median(points, weights, labels, labels[i], centres)
                gaps[labels[i]] = 0.0
    return labels


@helper
def _width(inside: float, size: float, outside: float) -> float:
    """One row's silhouette, from its summed distance in its cluster and its mean distance to the next."""
    if size <= 1:
        return 0.0
    mean = inside / (size - 1)
    return (outside - mean) / max(outside, mean) if max(outside, mean) > 0 else 0.0


@helper
def _find_rivals(sums: Array, sizes: Array, own: int, rivals: Array, means: Array) -> None:
    """The two other clusters that are nearest on average."""
    rivals[0] = rivals[1] = -1
    means[0] = means[1] = np.inf
    for j in range(len(sizes)):
        if j != own and sizes[j] > 0 and sums[j] < means[1] * sizes[j]:
            _offer_rival(j, sums[j] / sizes[j], rivals, means)


@helper
def _offer_rival(j: int, mean: float, rivals: Array, means: Array) -> None:
    if mean < means[0]:
        rivals[1], means[1], rivals[0], means[0] = rivals[0], means[0], j, mean
    elif mean < means[1]:
        rivals[1], means[1] = j, mean


@helper
def _add_gains(
    sums: Array,
    weight: float,
    own: int,
    small: int,
    size: float,
    sizes: Array,
    rival: int,
    means: Array,
    gains: Array,
) -> None:
    """What one row adds to the silhouette of joining `small` to each cluster, less a part common to all."""
    usual = 0.0 if own == small else _width(sums[own], sizes[own], means[0])
    # Unless the small cluster is the row's own or its nearest, only joining its own or its rival matters to it.
    everywhere = own == small or sums[small] < means[0] * size
    for at in range(len(sizes) if everywhere else 2):
        j = at if everywhere else own if at == 0 else rival
        if j >= 0 and sizes[j] > 0:
            outside = means[1] if j == rival else means[0]
            if own in (small, j):
                width = _width(sums[small] + sums[j], size + sizes[j], outside)
            else:
                width = _width(sums[own], sizes[own], min(outside, (sums[small] + sums[j]) / (size + sizes[j])))
            gains[j] += weight * (width - usual)


@kernel
def merge_by_silhouette(summed: Array, weights: Array, start: Array, k: int) -> Array:
    """The smallest cluster joins the one that leaves the best silhouette, for k of 2 or more. About O(N²).

    `summed[row, cluster]` is the row's weighted distance to the cluster's rows.
    """
    sums, labels = summed.copy(), start.copy()
    n, count = sums.shape
    sizes, rivals, means = np.zeros(count), np.zeros((n, 2), np.int64), np.zeros((n, 2))
    for i in range(n):
        sizes[labels[i]] += weights[i]
    for i in range(n):
        _find_rivals(sums[i], sizes, labels[i], rivals[i], means[i])
    for _ in range(count - k):
        small, gains, target = _smallest(sizes), np.zeros(count), -1
        size, sizes[small] = sizes[small], 0.0
        for i in range(n):
            if rivals[i, 0] == small or rivals[i, 1] == small:
                _find_rivals(sums[i], sizes, labels[i], rivals[i], means[i])
            _add_gains(sums[i], weights[i], labels[i], small, size, sizes, rivals[i, 0], means[i], gains)
        for j in range(count):
            if sizes[j] > 0 and (target < 0 or gains[j] > gains[target] + 1e-10):
                target = j
        sizes[target] += size
        for i in range(n):
            sums[i, target] += sums[i, small]
            labels[i] = target if labels[i] == small else labels[i]
            if rivals[i, 0] == target or rivals[i, 1] == target:
                _find_rivals(sums[i], sizes, labels[i], rivals[i], means[i])
            elif labels[i] != target:
                _offer_rival(target, sums[i, target] / sizes[target], rivals[i], means[i])
    return labels
