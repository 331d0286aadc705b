"""Intervals and tests for shares and means. Survey weights count through Kish's effective base, (Σw)² / Σw²."""

import numpy as np

from morula._numeric import safe_divide
from morula._types import Array

MIN_BASE = 10  # rows that have a value; with fewer, no figure is given
_Z = 1.959963984540054  # for an interval of 95%
_UPPER_TAIL = 0.975


def effective_bases(weight_sums: Array, squared_weight_sums: Array) -> Array:
    return safe_divide(weight_sums**2, squared_weight_sums)


def share_intervals(shares: Array, bases: Array) -> tuple[Array, Array]:
    """Wilson's, which stays between 0 and 1."""
    middles = (bases * shares + _Z**2 / 2) / (bases + _Z**2)
    margins = _Z * np.sqrt((bases * shares * (1 - shares)).clip(0) + _Z**2 / 4) / (bases + _Z**2)
    return (middles - margins).clip(0, 1), (middles + margins).clip(0, 1)


def sample_variances(variances: Array, bases: Array) -> Array:
    """With Bessel's correction, from the variances of the rows themselves."""
    return safe_divide(variances.clip(0) * bases * (bases > 1), bases - 1)


def mean_intervals(means: Array, variances: Array, bases: Array) -> tuple[Array, Array]:
    """Student's, from sample variances."""
    from scipy.special import stdtrit

    margins = stdtrit((bases - 1).clip(1), _UPPER_TAIL) * np.sqrt(safe_divide(variances, bases))
    return means - margins, means + margins


def shares_p_value(shares: Array, bases: Array) -> float | None:
    """Pearson's χ² test that groups have the same `shares[level, group]`."""
    from scipy.special import chdtrc

    counts = shares * bases
    counts = counts[counts.sum(axis=1) > 0]
    if min(counts.shape) < 2:
        return None
    expected = np.outer(counts.sum(axis=1), bases) / bases.sum()
    statistic = ((counts - expected) ** 2 / expected).sum()
    return float(chdtrc((counts.shape[0] - 1) * (counts.shape[1] - 1), statistic))


def means_p_value(means: Array, variances: Array, bases: Array) -> float | None:
    """Welch's test that groups have the same mean. If a group is constant, the usual analysis of variance."""
    from scipy.special import fdtrc

    k = len(means)
    if k < 2 or bases.min() <= 1:
        return None
    if not variances.all():
        within = (bases - 1) @ variances / (bases.sum() - k)
        between = bases @ (means - np.average(means, weights=bases)) ** 2 / (k - 1)
        return float(fdtrc(k - 1, bases.sum() - k, between / within)) if within else float(not between)
    precisions = bases / variances
    between = precisions @ (means - np.average(means, weights=precisions)) ** 2 / (k - 1)
    correction = ((1 - precisions / precisions.sum()) ** 2 / (bases - 1)).sum() / (k**2 - 1)
    return float(fdtrc(k - 1, 1 / (3 * correction), between / (1 + 2 * (k - 2) * correction)))
