"""The columns that were not clustered on, with all clusters side by side, intervals and a test."""

from collections.abc import Callable, Sequence

import numpy as np

from morula._report import inference
from morula._report.crosstab import Crosstab, LevelFigures, NumberFigures
from morula._report.quantiles import LOWER, MEDIAN, UPPER
from morula._report.sections import Contrast, Described, Estimate
from morula._report.wording import percent
from morula._table.levels import level_key
from morula._table.schema import Column
from morula._types import Array

_MAX_LEVELS = 30  # the commonest of a column get a contrast
_YES = frozenset("1 yes y t ticked positive present".split())
_NO = frozenset("0 no n f negative absent none".split())


def leading_level(levels: Sequence[str], shares: Sequence[float | None]) -> int:
    """Of two levels, the one that stands for both: that which says yes, or else the rarer."""
    keys = list(map(level_key, levels))
    if keys[1] in _YES or keys[0] in _NO:
        return 1
    if keys[0] in _YES or keys[1] in _NO:
        return 0
    return int((shares[1] or 0) <= (shares[0] or 0))


def side_by_side(column: Column, title: str, table: Crosstab) -> Described:
    bases = np.array(table.effective_bases)
    tested = 1 + np.flatnonzero(np.array(table.bases[1:]) >= inference.MIN_BASE)
    if table.number is not None and not column.is_ranked_words:
        means, deviations = _filled(table.number.means), _filled(table.number.deviations)
        variances = deviations**2
        contrasts = _number_contrasts(table, table.number, *inference.mean_intervals(means, variances, bases))
        p_value = inference.means_p_value(means[tested], variances[tested], bases[tested])
    else:
        shares = np.array([_filled(level.shares) for level in table.levels]).reshape(-1, len(bases))
        if column.is_tick_box:
            shares = np.vstack([1 - shares, shares])
        variances = inference.sample_variances((shares * (1 - shares)).sum(axis=0), bases)
        contrasts = [_share_contrast(table, level, bases) for level in _shown_levels(table.levels)]
        p_value = inference.shares_p_value(shares[:, tested], bases[tested])

    explained = 0.0
    if variances[0] and len(tested) > 1:
        explained = max(0.0, float(1 - np.average(variances[tested], weights=bases[tested]) / variances[0]))
    return Described(column.name, title, contrasts, p_value, explained)


def _filled(values: Sequence[float | None]) -> Array:
    filled: Array = np.nan_to_num(np.array(values, float))
    return filled


def _shown_levels(levels: list[LevelFigures]) -> list[LevelFigures]:
    overall = [level.shares[0] for level in levels]
    if len(levels) == 2:
        return [levels[leading_level([level.level for level in levels], overall)]]
    commonest = np.argsort(-_filled(overall), kind="stable")[:_MAX_LEVELS]
    return [levels[index] for index in sorted(commonest)]


def _share_contrast(table: Crosstab, level: LevelFigures, bases: Array) -> Contrast:
    lows, highs = inference.share_intervals(_filled(level.shares), bases)
    overall, *clusters = _estimates(table.bases, level.shares, lows.tolist(), highs.tolist(), percent)
    return Contrast("share", level.level, overall, clusters)


def _number_contrasts(table: Crosstab, number: NumberFigures, lows: Array, highs: Array) -> list[Contrast]:
    overall, *clusters = _estimates(table.bases, number.means, lows.tolist(), highs.tolist(), number.style.text)
    contrasts = [Contrast("mean", None, overall, clusters)]
    if number.is_skewed:
        lower, medians, upper = (number.quantiles[place] for place in (LOWER, MEDIAN, UPPER))
        overall, *clusters = _estimates(table.bases, medians, lower, upper, number.style.quantile_text)
        contrasts.insert(0, Contrast("median", None, overall, clusters))
    return contrasts


def _estimates(
    bases: list[int],
    values: Sequence[float | None],
    lows: Sequence[float | None],
    highs: Sequence[float | None],
    as_text: Callable[[float], str],
) -> list[Estimate]:
    estimates = []
    for base, value, low, high in zip(bases, values, lows, highs, strict=True):
        if value is None or low is None or high is None or base < 2:
            estimates.append(Estimate(base, None, None, None, "too few"))
        else:
            estimates.append(Estimate(base, value, low, high, f"{as_text(value)} ({as_text(low)} to {as_text(high)})"))
    return estimates
