"""Weighted quantiles, and bins of numbers."""

import numpy as np

from morula._types import Array


def weighted_quantiles(values: Array, weights: Array, shares: Array) -> Array:
    """The least values with at least those shares of the weight at or below them; NaN if there are none."""
    present = ~np.isnan(values)
    if not present.any():
        return np.full(len(shares), np.nan)
    order = np.argsort(values[present])
    running = np.cumsum(weights[present][order])
    quantiles: Array = values[present][order][np.searchsorted(running, shares * running[-1] * (1 - 1e-12))]
    return quantiles


def natural_bins(values: Array, weights: Array, bins: int) -> tuple[Array, Array]:
    """Like `equal_bins`, with the edges moved into the gaps between values by a one-dimensional k-means."""
    edges, middles = equal_bins(values, weights, bins)
    present = ~np.isnan(values)
    distinct, inverse = np.unique(values[present], return_inverse=True)
    if len(distinct) <= bins:
        return edges, middles
    mass = np.bincount(inverse, weights[present])
    winsorised = distinct.clip(*weighted_quantiles(distinct, mass, np.array([0.02, 0.98])))  # outliers get no bin
    running, sums = np.cumsum(np.append(0, mass)), np.cumsum(np.append(0, mass * (winsorised - winsorised[0])))
    bounds = np.concatenate([[0], np.searchsorted(distinct, edges, "right"), [len(distinct)]])
    for _ in range(30):
        means = np.diff(sums[bounds]) / np.diff(running[bounds]) + winsorised[0]
        moved = np.concatenate([[0], np.searchsorted(distinct, means[:-1] / 2 + means[1:] / 2, "right"), bounds[-1:]])
        if np.array_equal(moved, bounds) or (np.diff(moved) < 1).any():
            break
        bounds = moved
    halfway = np.searchsorted(running, (running[bounds[:-1]] + running[bounds[1:]]) / 2) - 1
    return distinct[bounds[1:-1] - 1] / 2 + distinct[bounds[1:-1]] / 2, distinct[halfway]


def equal_bins(values: Array, weights: Array, bins: int) -> tuple[Array, Array]:
    """Edges of up to `bins` ranges of equal weight, and a value from the middle of each."""
    present = ~np.isnan(values)
    distinct, inverse = np.unique(values[present], return_inverse=True)
    if len(distinct) <= bins:
        return distinct[:-1] / 2 + distinct[1:] / 2, distinct if len(distinct) else np.zeros(1)
    running = np.cumsum(np.bincount(inverse, weights[present]))
    tops = np.searchsorted(running, np.arange(1, bins) / bins * running[-1] * (1 - 1e-12))
    tops = np.unique(np.minimum(tops, len(distinct) - 2))
    bounds = np.concatenate([[0], running[tops], running[-1:]])
    return distinct[tops] / 2 + distinct[tops + 1] / 2, distinct[
        np.searchsorted(running, (bounds[:-1] + bounds[1:]) / 2)
    ]
