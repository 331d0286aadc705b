"""Each row's summed distance to each cluster, and the silhouettes that follow."""

import math

import numpy as np

from morula._kernels.jit import helper, kernel
from morula._types import Array

_ROUNDING = 1e-14  # a mean distance up to this counts as 0


@kernel
def euclidean_sums(columns: Array, weights: Array, labels: Array, k: int) -> Array:
    """Weighted sums of shape (k, n_rows), for points of shape (n_dimensions, n_rows). O(n² d) time, O(n k) memory."""
    n_rows = len(labels)
    sums = np.zeros((k, n_rows))
    squares = np.zeros(n_rows)
    for other in range(n_rows):
        for d in range(len(columns)):
            other_value = columns[d, other]
            for i in range(n_rows):
                squares[i] += (columns[d, i] - other_value) ** 2
        cluster = np.uint64(labels[other])
        weight = weights[other]
        for i in range(n_rows):
            sums[cluster, i] += weight * math.sqrt(squares[i])
            squares[i] = 0.0
    return sums


@kernel
def add_absolute_sums(values: Array, order: Array, weights: Array, labels: Array, out: Array) -> None:
    """Add Σ w |x - y| over each cluster to `out` (n_rows, k), by prefix sums. `order` sorts `values`."""
    k = out.shape[1]
    # Σ w and Σ w y over the rows below x, less the same over the rows above it. At first all rows are above.
    signed_weights = np.zeros(k)
    signed_sums = np.zeros(k)
    for i in order:
        signed_weights[labels[i]] -= weights[i]
        signed_sums[labels[i]] -= weights[i] * values[i]
    for i in order:
        for j in range(k):
            out[i, j] += values[i] * signed_weights[j] - signed_sums[j]
        signed_weights[labels[i]] += 2 * weights[i]
        signed_sums[labels[i]] += 2 * weights[i] * values[i]


@helper
def row_silhouette(own_sum: float, own_size: float, outside: float) -> float:
    """One row's silhouette, from its summed distance in its cluster and its mean distance to the nearest other.

    It is 0 if the row is alone in its cluster, or if there is no other cluster and `outside` is inf.
    """
    if own_size > 1 and outside < np.inf:
        inside = own_sum / (own_size - 1)
        larger = max(inside, outside)
        if larger > _ROUNDING:
            return (outside - inside) / larger
    return 0.0


@kernel
def silhouette_widths(sums: Array, labels: Array, sizes: Array) -> Array:
    """Each row's silhouette, from its summed distances (n_rows, k) and the clusters' weights (k,)."""
    widths = np.zeros(len(labels))
    for i in range(len(labels)):
        own = labels[i]
        outside = np.inf
        for j in range(len(sizes)):
            if j != own and sizes[j] > 0:
                outside = min(outside, sums[i, j] / sizes[j])
        widths[i] = row_silhouette(sums[i, own], sizes[own], outside)
    return widths
