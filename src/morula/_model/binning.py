"""Weighted quantiles, and bins of numbers."""

from typing import NamedTuple

import numpy as np

from morula._types import Array

# A cumulative weight that falls short of its target by this share still reaches it, so that rounding decides no tie.
_TIE_TOLERANCE = 1e-12
# Values are winsorised at these quantiles before the k-means, so that outliers get no bin of their own.
_WINSOR_QUANTILES = np.array([0.02, 0.98])
_MAX_KMEANS_ITER = 30  # iterations of the k-means that moves the edges


class Binning(NamedTuple):
    edges: Array  # (n_bins - 1,): each halfway between two neighbouring values
    middles: Array  # (n_bins,): the weighted median of each bin


def weighted_quantiles(values: Array, weights: Array, shares: Array) -> Array:
    """The least values with at least those shares of the weight at or below them; NaN if every value is missing."""
    present = ~np.isnan(values)
    if not present.any():
        return np.full(len(shares), np.nan)
    values, weights = values[present], weights[present]
    order = np.argsort(values)
    cumulative = np.cumsum(weights[order])
    quantiles: Array = values[order[_first_reaching(cumulative, shares)]]
    return quantiles


def equal_bins(values: Array, weights: Array, bins: int) -> Binning:
    """Up to `bins` ranges of about equal weight."""
    distinct, distinct_weights = _distinct_values(values, weights)
    return _equal_bins(distinct, distinct_weights, bins)


def natural_bins(values: Array, weights: Array, bins: int) -> Binning:
    """Up to `bins` ranges, whose edges a one-dimensional k-means has taken from equal weights into the gaps."""
    distinct, distinct_weights = _distinct_values(values, weights)
    initial = _equal_bins(distinct, distinct_weights, bins)
    if len(distinct) <= bins:
        return initial

    low, high = weighted_quantiles(distinct, distinct_weights, _WINSOR_QUANTILES)
    winsorised = distinct.clip(low, high)
    offset = winsorised[0]
    # With cumulative sums, the mean of a bin takes two subtractions.
    cumulative_weights = np.cumsum(np.append(0, distinct_weights))
    cumulative_sums = np.cumsum(np.append(0, distinct_weights * (winsorised - offset)))

    bounds = _bin_bounds(distinct, initial.edges)
    for _ in range(_MAX_KMEANS_ITER):
        means = np.diff(cumulative_sums[bounds]) / np.diff(cumulative_weights[bounds]) + offset
        new_bounds = _bin_bounds(distinct, _midpoints(means[:-1], means[1:]))
        has_empty_bin = (np.diff(new_bounds) < 1).any()
        if has_empty_bin or np.array_equal(new_bounds, bounds):
            break
        bounds = new_bounds

    inner_bounds = bounds[1:-1]
    edges = _midpoints(distinct[inner_bounds - 1], distinct[inner_bounds])
    halfway_weights = (cumulative_weights[bounds[:-1]] + cumulative_weights[bounds[1:]]) / 2
    middles = distinct[np.searchsorted(cumulative_weights, halfway_weights) - 1]
    return Binning(edges, middles)


def _equal_bins(distinct: Array, weights: Array, n_bins: int) -> Binning:
    if not len(distinct):
        return Binning(edges=np.zeros(0), middles=np.zeros(1))
    if len(distinct) <= n_bins:
        return Binning(edges=_midpoints(distinct[:-1], distinct[1:]), middles=distinct)

    cumulative = np.cumsum(weights)
    last_in_bin = _first_reaching(cumulative, np.arange(1, n_bins) / n_bins)
    last_in_bin = np.unique(np.minimum(last_in_bin, len(distinct) - 2))  # the top bin keeps at least one value
    edges = _midpoints(distinct[last_in_bin], distinct[last_in_bin + 1])

    weight_bounds = np.concatenate([[0], cumulative[last_in_bin], cumulative[-1:]])
    halfway_weights = (weight_bounds[:-1] + weight_bounds[1:]) / 2
    return Binning(edges, distinct[np.searchsorted(cumulative, halfway_weights)])


def _distinct_values(values: Array, weights: Array) -> tuple[Array, Array]:
    """The sorted distinct values that are not missing, and the summed weight of each."""
    present = ~np.isnan(values)
    distinct, inverse = np.unique(values[present], return_inverse=True)
    return distinct, np.bincount(inverse, weights[present])


def _first_reaching(cumulative: Array, shares: Array) -> Array:
    """For each share of the whole weight, the first index at which the cumulative weight reaches it."""
    targets = shares * cumulative[-1] * (1 - _TIE_TOLERANCE)
    indices: Array = np.searchsorted(cumulative, targets)
    return indices


def _bin_bounds(distinct: Array, edges: Array) -> Array:
    """Indices such that bin i holds `distinct[bounds[i]:bounds[i + 1]]`."""
    return np.concatenate([[0], np.searchsorted(distinct, edges, "right"), [len(distinct)]])


def _midpoints(lower: Array, upper: Array) -> Array:
    midpoints: Array = lower / 2 + upper / 2  # halved first, so that the sum cannot overflow
    return midpoints
