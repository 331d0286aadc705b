"""Each row's summed distance to each cluster, from which silhouettes follow."""

import math

import numpy as np

from morula._kernels.jit import kernel
from morula._types import Array


@kernel
def euclidean_sums(by_column: Array, weights: Array, labels: Array, k: int) -> Array:
    """[cluster, row], from points as `by_column[dimension, row]`. O(n² d) time and O(n k) memory."""
    n = len(labels)
    sums, squares = np.zeros((k, n)), np.zeros(n)
    for other in range(n):
        for d in range(len(by_column)):
            there = by_column[d, other]
            for i in range(n):
                squares[i] += (by_column[d, i] - there) ** 2
        j, weight = np.uint64(labels[other]), weights[other]
        for i in range(n):
            sums[j, i] += weight * math.sqrt(squares[i])
            squares[i] = 0.0
    return sums


@kernel
def add_absolute_sums(values: Array, rising: Array, weights: Array, labels: Array, out: Array) -> None:
    """Add Σ w |x - y| over each cluster to `out[row, cluster]`, by prefix sums along the rows in `rising`."""
    k = out.shape[1]
    # Each holds (the part below x) - (the part above x).
    mass, total = np.zeros(k), np.zeros(k)
    for i in rising:
        mass[labels[i]] -= weights[i]
        total[labels[i]] -= weights[i] * values[i]
    for i in rising:
        for j in range(k):
            out[i, j] += values[i] * mass[j] - total[j]
        mass[labels[i]] += 2 * weights[i]
        total[labels[i]] += 2 * weights[i] * values[i]


@kernel
def silhouette_widths(sums: Array, labels: Array, sizes: Array) -> Array:
    """From `sums[row, cluster]`. A row that is alone in its cluster gets 0."""
    widths = np.zeros(len(labels))
    for i in range(len(labels)):
        own, outside = labels[i], np.inf
        for j in range(len(sizes)):
            if j != own and sizes[j] > 0:
                outside = min(outside, sums[i, j] / sizes[j])
        if sizes[own] > 1 and outside < np.inf:
            inside = sums[i, own] / (sizes[own] - 1)
            widths[i] = (outside - inside) / max(inside, outside) if max(inside, outside) > 1e-14 else 0.0
    return widths
