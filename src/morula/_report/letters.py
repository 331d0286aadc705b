"""Column comparisons: which clusters a share or a mean is significantly higher than, by letter.

Each pair of clusters is tested on its effective bases. Bonferroni's correction covers all pairs and all levels of a
column, so a column of noise gets any letter with at most the stated chance.
"""

import math
from collections.abc import Sequence
from string import ascii_uppercase

import numpy as np

from morula._numeric import safe_divide
from morula._report.crosstab import Crosstab
from morula._report.sections import SIGNIFICANCE
from morula._types import Array

MIN_TESTED_BASE = 20  # effective
MAX_LETTERED_CLUSTERS = 52
_MIN_EXPECTED = 5  # with a smaller expected count, the normal test is not trusted alone


def letter(number: int) -> str:
    """A to Z, and then AA to AZ."""
    first, last = divmod(number, len(ascii_uppercase))
    return "A" * first + ascii_uppercase[last]


def share_letters(table: Crosstab) -> list[list[str]]:
    """[level, cluster], by the two-sided test of two proportions with a pooled variance."""
    from scipy.special import ndtr

    if not table.levels:
        return []
    shares = np.array([level.shares[1:] for level in table.levels], float)[..., None]
    bases, is_tested = _tested_bases(table)
    others, other_bases = shares.transpose(0, 2, 1), bases.T
    pooled = (shares * bases + others * other_bases) / (bases + other_bases)
    errors = np.sqrt(pooled * (1 - pooled) * (1 / bases + 1 / other_bases))
    p_values = 2 * ndtr(-(shares - others) / np.where(errors > 0, errors, np.inf))

    n_levels = len(shares) if len(shares) > 2 else 1  # of two, one follows from the other
    level = _corrected_level(is_tested) / n_levels
    is_higher = is_tested & (p_values < level)
    is_sparse = np.minimum(pooled, 1 - pooled) * np.minimum(bases, other_bases) < _MIN_EXPECTED
    for index, first, second in np.argwhere(is_higher & is_sparse):
        pair = [first, second]
        is_higher[index, first, second] = _fisher_p_value(shares[index, pair, 0], bases[pair, 0]) < level
    return list(map(_as_letters, is_higher))


def mean_letters(table: Crosstab) -> list[str]:
    """[cluster], by Welch's two-sided t-test."""
    from scipy.special import stdtr

    assert table.number is not None
    means, deviations = (np.array(one[1:], float)[:, None] for one in (table.number.means, table.number.deviations))
    bases, is_tested = _tested_bases(table)
    variances = np.nan_to_num(deviations) ** 2 / bases
    sums = variances + variances.T
    parts = variances**2 / (bases - 1)
    degrees_of_freedom = safe_divide(sums**2, parts + parts.T).clip(1)
    p_values = 2 * stdtr(degrees_of_freedom, -safe_divide(means - means.T, np.sqrt(sums)))
    return _as_letters(is_tested & (means > means.T) & (p_values < _corrected_level(is_tested)))


def _tested_bases(table: Crosstab) -> tuple[Array, Array]:
    """Effective bases of shape (k, 1), with a stand-in for small ones, and a mask (k, k) of the pairs to test."""
    bases = np.array(table.effective_bases[1:])[:, None]
    is_large = bases.round(6) >= MIN_TESTED_BASE
    return np.where(is_large, bases, MIN_TESTED_BASE), is_large & is_large.T & ~np.eye(len(bases), dtype=bool)


def _corrected_level(is_tested: Array) -> float:
    return SIGNIFICANCE / max(1, int(is_tested.sum()) // 2)


def _fisher_p_value(shares: Array, bases: Array) -> float:
    """Twice the chance of at least so many in the first group, with the counts rounded."""
    first, second = (round(base) for base in bases)
    in_first, in_second = (round(share * base) for share, base in zip(shares, (first, second), strict=True))
    n_with = in_first + in_second
    log_total = _log_choose(first + second, n_with)
    counts = range(in_first, min(first, n_with) + 1)
    return 2 * sum(math.exp(_log_choose(first, n) + _log_choose(second, n_with - n) - log_total) for n in counts)


def _log_choose(n: int, chosen: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(chosen + 1) - math.lgamma(n - chosen + 1)


def _as_letters(is_higher: Sequence[Array] | Array) -> list[str]:
    return [" ".join(map(letter, np.flatnonzero(row).tolist())) for row in is_higher]
