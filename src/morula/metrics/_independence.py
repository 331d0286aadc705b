"""Whether any columns depend on each other: chi-squared tests of every pair, on the rows that answer both."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from morula._blocks.block import FIRST_LEVEL, Block
from morula._numeric import safe_divide
from morula._types import Array

_FALSE_ALARMS = 0.001  # the share of independent tables that each of the four tests calls dependent
_MAX_COLUMNS = 200  # a wider table is tested in runs of this many columns, so that time is linear in its width
_MAX_LEVELS = 12  # the rarer levels of a column are pooled
_MIN_LEVEL_ROWS = 2  # and so are those with fewer rows

# A numeric column is cut into groups of equal size: as many as leave each cell of a pair's table a few rows.
_MIN_GROUPS = 3
_MAX_GROUPS = 5
_ROWS_PER_CELL = 5

_TRUSTED_DEVIATIONS = 2  # above its mean; further out, Pearson's statistic counts only as far as G confirms it


class RelatedPairs(NamedTuple):
    """Among the first `_MAX_COLUMNS` columns that vary."""

    n_pairs: int
    n_related: int  # each by its own test, with no correction
    strongest: tuple[int, int]  # among the codes and then the numbers
    cramers_v: float  # of that pair
    n_rows: int  # that answer both of its columns


def related_pairs(block: Block, level: float) -> RelatedPairs | None:
    """None if no two columns can be compared."""
    groups = _groups(block)
    varying = [index for index, column in enumerate(groups) if column.max(initial=0) > 0][:_MAX_COLUMNS]
    if len(varying) < 2:
        return None
    pairs, ((statistics, degrees_of_freedom), _) = _pair_tests(np.array([groups[index] for index in varying]))
    if not len(pairs):
        return None
    scores = _as_normal(statistics, degrees_of_freedom)
    first, second = (varying[index] for index in pairs[scores.argmax()])
    both = (groups[first] >= 0) & (groups[second] >= 0)
    n_groups = min(len(np.unique(groups[index][both])) for index in (first, second))
    cramers_v = math.sqrt(statistics[scores.argmax()] / both.sum() / (n_groups - 1))
    n_related = int((scores > -NormalDist().inv_cdf(level)).sum())
    return RelatedPairs(len(pairs), n_related, (first, second), cramers_v, int(both.sum()))


def has_dependent_columns(block: Block) -> bool:
    """Whether one pair of columns is clearly related, or all pairs together are. Blanks are no evidence."""
    groups = [column for column in _groups(block) if column.max(initial=0) > 0]
    if len(groups) < 2:
        return False
    n_runs = math.ceil(len(groups) / _MAX_COLUMNS)
    for run in np.array_split(np.array(groups), n_runs):
        _, tests = _pair_tests(run)
        for statistics, degrees_of_freedom in tests:
            if _is_significant(statistics, degrees_of_freedom, _FALSE_ALARMS / n_runs):
                return True
    return False


def _groups(block: Block) -> list[Array]:
    return [*map(_level_groups, block.codes), *map(_quantile_groups, block.numbers)]


def _level_groups(codes: Array) -> Array:
    """Each row's group from 0 up, in the order of the levels, or -1 for a blank."""
    counts = np.bincount(codes, minlength=FIRST_LEVEL)
    counts[:FIRST_LEVEL] = 0
    commonest = np.argsort(-counts, kind="stable")[:_MAX_LEVELS]
    kept = np.sort(commonest[counts[commonest] >= _MIN_LEVEL_ROWS])
    group_of_code = np.full(len(counts), len(kept))
    group_of_code[kept] = np.arange(len(kept))
    group_of_code[:FIRST_LEVEL] = -1
    groups: Array = group_of_code[codes]
    return groups


def _quantile_groups(values: Array) -> Array:
    """Each row's group from 0 up, in rising order, or -1 for a blank."""
    is_blank = np.isnan(values)
    ordered = np.sort(values[~is_blank])
    if not len(ordered):
        return np.full(len(values), -1)
    n_groups = min(max(math.isqrt(len(ordered) // _ROWS_PER_CELL), _MIN_GROUPS), _MAX_GROUPS)
    edges = ordered[len(ordered) * np.arange(1, n_groups) // n_groups]
    # An edge at the minimum goes just above it, so that a common minimum has a group of its own.
    edges = np.unique(np.where(edges == ordered[0], np.nextafter(edges, np.inf), edges))
    return np.where(is_blank, -1, (values >= edges[:, None]).sum(axis=0))


def _pair_tests(groups: Array) -> tuple[Array, list[tuple[Array, Array]]]:
    """The pairs, and each one's chi-squared statistic and degrees of freedom: for any association, and for a trend."""
    widths = groups.max(axis=1) + 1
    starts = np.cumsum(widths) - widths
    column_of = np.repeat(np.arange(len(groups)), widths)
    ranks = np.arange(widths.sum()) - starts[column_of]
    indicators = np.concatenate(
        [column == np.arange(width)[:, None] for column, width in zip(groups, widths, strict=True)], dtype=np.float32
    )

    def by_column(cells: Array) -> Array:
        return np.add.reduceat(cells, starts, axis=0)

    def by_pair(cells: Array) -> Array:
        return by_column(by_column(cells).T)

    observed = (indicators @ indicators.T).astype(float)  # the contingency tables of all pairs, side by side
    margins = by_column(observed).T  # [group, other column]
    n_rows = by_column(margins)
    expected = (margins / n_rows.clip(1)[column_of])[:, column_of] * margins.T[column_of]
    ratios = safe_divide(observed, expected)

    n_used = by_column((margins > 0).astype(int))
    degrees_of_freedom = (n_used - 1).clip(0) * (n_used.T - 1).clip(0)
    pearson = (by_pair(observed * ratios) - n_rows) * safe_divide(n_rows - 1, n_rows)
    g = 2 * by_pair(observed * np.log(ratios + (observed == 0)))

    squares = by_column(margins * ranks[:, None] ** 2) - by_column(margins * ranks[:, None]) ** 2 / n_rows.clip(1)
    products = by_pair((observed - expected) * np.outer(ranks, ranks))
    trend = (n_rows - 1) * safe_divide(products**2, squares * squares.T)

    pairs = np.triu(degrees_of_freedom > 0, 1)
    tests = [(pearson[pairs], degrees_of_freedom[pairs]), (trend[pairs], np.ones(pairs.sum()))]
    # Two rare levels that meet in one row by chance give a huge Pearson statistic, but no great G.
    return np.argwhere(pairs), [
        (statistics.clip(0, np.maximum(g[pairs], df + _TRUSTED_DEVIATIONS * np.sqrt(2 * df))), df)
        for statistics, df in tests
    ]


def is_beyond_chance(statistic: float, degrees_of_freedom: int, level: float) -> bool:
    """For one chi-squared statistic."""
    return bool(_as_normal(np.array(statistic), np.array(degrees_of_freedom)) > -NormalDist().inv_cdf(level))


def _is_significant(statistics: Array, degrees_of_freedom: Array, level: float) -> bool:
    """Whether the sum of the statistics is beyond chance, or the greatest is after Bonferroni's correction."""
    if not len(statistics):
        return False
    normal = NormalDist()
    together = _as_normal(statistics.sum(), degrees_of_freedom.sum())
    strongest = _as_normal(statistics, degrees_of_freedom).max()
    return bool(together > -normal.inv_cdf(level) or strongest > -normal.inv_cdf(level / len(statistics)))


def _as_normal(statistics: Array, degrees_of_freedom: Array) -> Array:
    """Chi-squared statistics in standard deviations, by Wilson and Hilferty's cube root."""
    variances = 2 / (9 * degrees_of_freedom)
    scores: Array = (np.cbrt(statistics / degrees_of_freedom) - 1 + variances) / np.sqrt(variances)
    return scores
