"""The M step of latent classes: from sufficient statistics to the tables that costs.py describes.

Two things draw a class's variance towards the one within all classes: `smoothing` adds that many rows with the common
variance to each class, and the result then moves the fraction `pooling` of the remaining way.
"""

import math

import numpy as np

from morula._kernels.jit import helper, kernel
from morula._types import Array

_TINY = 1e-100  # keeps an empty class from a division by 0 or a log of 0
_MEAN_PRIOR_WEIGHT = 1e-9  # of the overall mean in each class's, which a class with no values then takes
_MIN_CONDITIONAL_VARIANCE = 1e-9  # of a number, given those before it


@kernel
def class_tables(
    weight_sums: Array,
    counts: Array,
    moments: Array,
    offsets: Array,
    column_weights: Array,
    priors: Array,
    variance_floors: Array,
    smoothing: float,
    poolings: Array,
) -> tuple[Array, Array, Array]:
    """`bias` (k,), `table` and `normal`: -log of each class's share, level's probability and number's density.

    `column_weights` lists the categorical columns and then the numeric ones. `priors` (n_levels,) are counts that
    are added to each class; a level whose prior is 0 costs nothing.
    """
    k, n_categorical = len(weight_sums), len(offsets) - 1
    bias = np.zeros(k)
    table = np.zeros(counts.shape)
    normal = np.zeros(moments.shape)
    total_weight = 0.0
    for j in range(k):
        total_weight += weight_sums[j]
    for j in range(k):
        bias[j] = -math.log(weight_sums[j] / total_weight + _TINY)
        for column in range(n_categorical):
            column_sum = 0.0
            for level in range(offsets[column], offsets[column + 1]):
                if priors[level] > 0:
                    column_sum += counts[level, j] + priors[level]
            for level in range(offsets[column], offsets[column + 1]):
                if priors[level] > 0:
                    probability = (counts[level, j] + priors[level]) / column_sum
                    table[level, j] = -column_weights[column] * math.log(probability)
    for d in range(len(variance_floors)):
        _fill_normal(moments, d, column_weights[n_categorical + d], variance_floors[d], smoothing, poolings[d], normal)
    return bias, table, normal


@helper
def _fill_normal(
    moments: Array, d: int, column_weight: float, variance_floor: float, smoothing: float, pooling: float, normal: Array
) -> None:
    """Set the mean, precision and constant of number d in every class."""
    observed, sums, squares = moments[3 * d], moments[3 * d + 1], moments[3 * d + 2]
    all_observed = all_sums = all_scatter = 0.0
    for j in range(len(observed)):
        all_observed += observed[j]
        all_sums += sums[j]
        all_scatter += squares[j] - sums[j] ** 2 / (observed[j] + _TINY)
    overall_mean = all_sums / (all_observed + _TINY)
    common_variance = all_scatter / (all_observed + _TINY)
    for j in range(len(observed)):
        scatter = squares[j] - sums[j] ** 2 / (observed[j] + _TINY)
        smoothed = (scatter + smoothing * common_variance) / (observed[j] + smoothing + _TINY)
        variance = max((1 - pooling) * smoothed + pooling * common_variance, variance_floor)
        normal[3 * d, j] = (sums[j] + _MEAN_PRIOR_WEIGHT * overall_mean) / (observed[j] + _MEAN_PRIOR_WEIGHT)
        normal[3 * d + 1, j] = column_weight / (2 * variance)
        normal[3 * d + 2, j] = column_weight * math.log(2 * math.pi * variance) / 2


@kernel
def precision_factors(
    diagonal: Array,
    cross: Array,
    shifts: Array,
    observed: Array,
    column_weights: Array,
    is_joint: Array,
    shrinkage: float,
    smoothing: float,
    pooling: float,
) -> tuple[Array, Array]:
    """`normal` and `precision_cholesky` for correlated numbers, from the `normal` of `class_tables` as `diagonal`.

    `cross` was summed about means that have since changed by `shifts` (n_numbers, k). `shrinkage` is a number of
    rows, with unit variance and no correlation, that are added to the table. `observed` (n_numbers, k) is the weight
    of the rows that have each number. Two numbers have a covariance only if `is_joint` is true of both.
    """
    n_numbers, k = shifts.shape
    normal = diagonal.copy()
    precision_cholesky = np.zeros(cross.shape)
    total_weight = 0.0
    common = np.zeros(len(cross))  # the covariances within all classes
    for d in range(n_numbers):
        n_observed = 0.0
        for j in range(k):
            n_observed += observed[d, j]
        total_weight = max(total_weight, n_observed)
        for e in range(d):
            index = d * (d + 1) // 2 + e
            n_pairs = _TINY
            for j in range(k):
                # Exactly the rows that have both, if those that lack one of them lack the other too.
                n_class_pairs = min(observed[d, j], observed[e, j])
                common[index] += cross[index, j] - n_class_pairs * shifts[d, j] * shifts[e, j]
                n_pairs += n_class_pairs
            common[index] /= n_pairs
    # The same for every class: a ridge that shrank with a class would reward cutting up near copies of a column.
    ridge = shrinkage / (total_weight + shrinkage)

    cholesky = np.zeros((n_numbers, n_numbers))
    inverse = np.zeros((n_numbers, n_numbers))
    for j in range(k):
        for d in range(n_numbers):
            row_start = d * (d + 1) // 2
            # Covariances are smoothed and pooled as the variances are, or the two together are no covariance matrix.
            for e in range(d):
                n_pairs = min(observed[d, j], observed[e, j])
                scatter = cross[row_start + e, j] - n_pairs * shifts[d, j] * shifts[e, j]
                smoothed = (scatter + smoothing * common[row_start + e]) / (n_pairs + smoothing + _TINY)
                covariance = (1 - pooling) * smoothed + pooling * common[row_start + e]
                cholesky[d, e] = covariance if is_joint[d] and is_joint[e] else 0.0
            variance = column_weights[d] / (2 * diagonal[3 * d + 1, j])
            _factorise_row(d, variance, ridge, cholesky, inverse)
            for e in range(d + 1):
                precision_cholesky[row_start + e, j] = inverse[d, e]
            normal[3 * d + 1, j] = column_weights[d] / 2
            normal[3 * d + 2, j] = column_weights[d] * (math.log(cholesky[d, d]) + math.log(2 * math.pi) / 2)
    return normal, precision_cholesky


@helper
def _factorise_row(d: int, variance: float, ridge: float, cholesky: Array, inverse: Array) -> None:
    """Extend a Cholesky factor and its inverse by row d. On entry `cholesky[d, :d]` has the row's covariances."""
    for e in range(d):
        remainder = cholesky[d, e]
        for earlier in range(e):
            remainder -= cholesky[d, earlier] * cholesky[e, earlier]
        cholesky[d, e] = remainder / cholesky[e, e]

    conditional_variance = variance + ridge
    for e in range(d):
        conditional_variance -= cholesky[d, e] * cholesky[d, e]
    if conditional_variance > 0:
        cholesky[d, d] = math.sqrt(max(conditional_variance, ridge, _MIN_CONDITIONAL_VARIANCE))
    else:  # missing values can leave correlations that contradict each other, so this column drops its own
        for e in range(d):
            cholesky[d, e] = 0.0
        cholesky[d, d] = math.sqrt(variance + ridge)

    # Forward substitution.
    for e in range(d + 1):
        remainder = 1.0 if e == d else 0.0
        for between in range(e, d):
            remainder -= cholesky[d, between] * inverse[between, e]
        inverse[d, e] = remainder / cholesky[d, d]
