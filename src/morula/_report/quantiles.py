"""Quantiles by cluster. Where a share falls exactly between two values it takes their mean, as the median does."""

import numpy as np

from morula._report.profile import LabelledRows
from morula._types import Array

QUANTILE_SHARES = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
LOWER, MEDIAN, UPPER = 1, 2, 3  # the quartiles' places among those
_TIE_TOLERANCE = 1e-12  # relative, so that the rounding of a sum of weights decides no tie


def quantiles_by_cluster(rows: LabelledRows, k: int) -> Array:
    """[numeric column, quantile, group], where the groups are all rows and then each cluster. NaN with no value."""
    order = np.argsort(rows.labels, kind="stable")
    block = rows.block.take(order)
    ends = np.searchsorted(rows.labels[order], np.arange(k + 1))
    groups = [slice(None), *map(slice, ends[:-1], ends[1:])]
    are_equal = not len(block.weights) or block.weights.min() == block.weights.max()

    quantiles = np.full((len(block.numbers), len(QUANTILE_SHARES), k + 1), np.nan)
    for index, group in enumerate(groups):
        numbers = block.numbers[:, group]
        if numbers.size and are_equal:
            quantiles[..., index] = _of_equal_weights(numbers)
        elif numbers.size:
            for column, values in enumerate(numbers):
                by_value = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]  # NaN sorts last
                quantiles[column, :, index] = of_sorted(values[by_value], block.weights[group][by_value])
    return quantiles


def of_sorted(values: Array, weights: Array) -> Array:
    """[quantile]"""
    if not weights.any():
        return np.full(len(QUANTILE_SHARES), np.nan)
    cumulative = np.cumsum(weights)
    targets = QUANTILE_SHARES * cumulative[-1]
    below, above = (np.searchsorted(cumulative, targets * (1 + sign * _TIE_TOLERANCE)) for sign in (-1, 1))
    middles: Array = (values[below] + values[above]) / 2
    return middles


def _of_equal_weights(numbers: Array) -> Array:
    """[column, quantile]: `of_sorted` for all columns at once."""
    ordered = np.sort(numbers, axis=1)  # NaN sorts last
    targets = np.count_nonzero(~np.isnan(numbers), axis=1, keepdims=True) * QUANTILE_SHARES
    below, above = (np.ceil(targets * (1 + sign * _TIE_TOLERANCE)).astype(int) - 1 for sign in (-1, 1))
    middles: Array = (np.take_along_axis(ordered, below, axis=1) + np.take_along_axis(ordered, above, axis=1)) / 2
    return middles
