"""Each row's summed distance to each cluster, and the silhouettes that follow."""

import math

import numpy as np

from morula._kernels.jit import helper, kernel
from morula._types import Array

_TILE_ROWS = 256  # compared with all the others before the next rows are loaded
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


@kernel
def add_gower_sums(
    codes: Array, numbers: Array, first_level: int, others: Array, weights: Array, labels: Array, out: Array
) -> None:
    """Add every row's weighted Gower distance from each of the rows `others` to `out` (k, n_rows), pair by pair."""
    differences = np.zeros(_TILE_ROWS)
    n_shared = np.zeros(_TILE_ROWS)
    for start in range(0, len(labels), _TILE_ROWS):
        n_rows = min(_TILE_ROWS, len(labels) - start)
        for other in others:
            for column in range(len(codes)):
                other_code = codes[column, other]
                for i in range(n_rows if other_code >= first_level else 0):
                    code = codes[column, np.uint64(start + i)]
                    differences[i] += (code != other_code) & (code >= first_level)
                    n_shared[i] += code >= first_level
            for d in range(len(numbers)):
                other_value = numbers[d, other]
                for i in range(0 if math.isnan(other_value) else n_rows):
                    difference = abs(numbers[d, np.uint64(start + i)] - other_value)
                    differences[i] += 0.0 if math.isnan(difference) else difference
                    n_shared[i] += 0.0 if math.isnan(difference) else 1.0
            cluster = np.uint64(labels[other])
            for i in range(n_rows):
                distance = differences[i] / n_shared[i] if n_shared[i] else 1.0
                out[cluster, np.uint64(start + i)] += weights[other] * distance
                differences[i] = n_shared[i] = 0.0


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
