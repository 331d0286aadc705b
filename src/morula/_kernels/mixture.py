"""The M step of latent classes: from tallies to the tables that `sweep` reads."""

import math

import numpy as np

from morula._kernels.jit import kernel
from morula._types import Array

_TINY = 1e-100


@kernel
def class_tables(
    mass: Array,
    counts: Array,
    moments: Array,
    offsets: Array,
    weights: Array,
    priors: Array,
    floors: Array,
    smoothing: float,
    pooling: float,
) -> tuple[Array, Array, Array]:
    """-log of each class's share, of each level's probability, and of each number's normal density."""
    k, columns = len(mass), len(offsets) - 1
    bias, table, normal = np.zeros(k), np.zeros(counts.shape), np.zeros(moments.shape)
    everyone = 0.0
    for j in range(k):
        everyone += mass[j]
    for j in range(k):
        bias[j] = -math.log(mass[j] / everyone + _TINY)
        for column in range(columns):
            total = 0.0
            for level in range(offsets[column], offsets[column + 1]):
                total += counts[level, j] + priors[level] if priors[level] > 0 else 0.0
            for level in range(offsets[column], offsets[column + 1]):
                if priors[level] > 0:
                    table[level, j] = -weights[column] * math.log((counts[level, j] + priors[level]) / total)
    for d in range(len(floors)):
        seen, sums, squares, weight = (
            moments[3 * d],
            moments[3 * d + 1],
            moments[3 * d + 2],
            weights[columns + d],
        )
        rows = centre = within = 0.0
        for j in range(k):
            rows += seen[j]
            centre += sums[j]
            within += squares[j] - sums[j] ** 2 / (seen[j] + _TINY)
        centre, within = centre / (rows + _TINY), within / (rows + _TINY)
        for j in range(k):
            mean = (sums[j] + 1e-9 * centre) / (seen[j] + 1e-9)
            own = (squares[j] - sums[j] ** 2 / (seen[j] + _TINY) + smoothing * within) / (seen[j] + smoothing + _TINY)
            variance = max((1 - pooling) * own + pooling * within, floors[d])
            normal[3 * d, j] = mean
            normal[3 * d + 1, j] = weight / (2 * variance)
            normal[3 * d + 2, j] = weight * math.log(2 * math.pi * variance) / 2
    return bias, table, normal


@kernel
def precision_factors(
    diagonal: Array,
    cross: Array,
    shifts: Array,
    mass: Array,
    weights: Array,
    shrinkage: float,
    smoothing: float,
    pooling: float,
) -> tuple[Array, Array]:
    """Add correlations to the normal tables of `class_tables`, by a Cholesky factor for each class.

    `cross` was summed about means that have since moved by `shifts`.
    """
    size, k = shifts.shape
    normal, precision_cholesky = diagonal.copy(), np.zeros(cross.shape)
    factor, inverse, common = np.zeros((size, size)), np.zeros((size, size)), np.zeros(len(cross))
    everyone = 0.0
    for j in range(k):
        everyone += mass[j]
    for j in range(k):
        for d in range(size):
            for e in range(d):
                at = d * (d + 1) // 2 + e
                common[at] += (cross[at, j] - mass[j] * shifts[d, j] * shifts[e, j]) / everyone
    # The same for every class: a ridge that shrank with a class would reward cutting up near copies of a column.
    ridge = shrinkage / (everyone + shrinkage)
    for j in range(k):
        for d in range(size):
            variance = weights[d] / (2 * diagonal[3 * d + 1, j])
            for e in range(d + 1):
                at = d * (d + 1) // 2 + e
                # Smoothed and pooled as the variances are, or the two together are no covariance matrix.
                scatter = cross[at, j] - mass[j] * shifts[d, j] * shifts[e, j]
                own = (scatter + smoothing * common[at]) / (mass[j] + smoothing + _TINY)
                left = variance + ridge if e == d else (1 - pooling) * own + pooling * common[at]
                for before in range(e):
                    left -= factor[d, before] * factor[e, before]
                if e < d:
                    factor[d, e] = left / factor[e, e]
                elif left > 0:
                    factor[d, d] = math.sqrt(max(left, ridge, 1e-9))
                else:  # blanks can leave correlations that contradict each other, so this column keeps none
                    for before in range(d):
                        factor[d, before] = 0.0
                    factor[d, d] = math.sqrt(variance + ridge)
            for e in range(d + 1):
                left = 1.0 if e == d else 0.0
                for between in range(e, d):
                    left -= factor[d, between] * inverse[between, e]
                inverse[d, e] = precision_cholesky[d * (d + 1) // 2 + e, j] = left / factor[d, d]
            normal[3 * d + 1, j] = weights[d] / 2
            normal[3 * d + 2, j] = weights[d] * (math.log(factor[d, d]) + math.log(2 * math.pi) / 2)
    return normal, precision_cholesky
