"""From the figures to a crosstab for each column."""

from typing import Any

import numpy as np

from morula._blocks.block import FIRST_LEVEL
from morula._model.features import Bins
from morula._report.crosstab import Crosstab, LevelFigures, NumberFigures
from morula._report.figures import Figures, cohens_h, standardised
from morula._report.inference import sample_variances
from morula._report.number_style import NumberStyle
from morula._report.quantiles import LOWER, UPPER, of_sorted
from morula._report.rules import IS
from morula._report.wording import counted, full_level_text, range_texts
from morula._table.schema import Column
from morula._types import Array

_MAX_LEVELS = 200  # of one column
_RATING_STYLE = NumberStyle(spread=0.5)  # two decimals


def crosstab(figures: Figures, column_index: int, weight_unit: float) -> Crosstab:
    column = figures.space.columns[column_index]
    number = None
    if not column.has_levels:
        number = _number_figures(figures, column_index)
    elif column.kind == "ordinal":
        number = _rating_figures(figures, column_index)
    return Crosstab(
        column=column.name,
        bases=figures.bases[column_index].tolist(),
        weighted_bases=(figures.weighted_bases[column_index] * weight_unit).tolist(),
        effective_bases=figures.effective_bases[column_index].tolist(),
        blank_shares=figures.blank_shares[column_index].tolist(),
        levels=_level_figures(figures, column_index),
        number=number,
    )


def number_style(figures: Figures, column_index: int) -> NumberStyle:
    """A long tail would leave too few digits for the bulk of the values, so their middle half bounds the spread."""
    number = column_index - figures.space.n_categorical
    spread = float(np.sqrt(figures.variances[number, 0]))
    middle_half = float(figures.quantiles[number, UPPER, 0] - figures.quantiles[number, LOWER, 0])
    return NumberStyle.of(figures.space.columns[column_index], min(spread, middle_half) if middle_half > 0 else spread)


def _level_figures(figures: Figures, column_index: int) -> list[LevelFigures]:
    column = figures.space.columns[column_index]
    feature = figures.space.space.categorical[column_index]
    shares = figures.shares[IS, figures.levels_of(column_index)]
    kept = np.arange(len(shares))
    if isinstance(feature, Bins):
        kept = np.flatnonzero(shares[:, 0])
        texts = range_texts(column, feature.edges[kept[:-1]].tolist()) if len(kept) else []
    else:
        if column.is_tick_box:  # the share that did not tick follows from the other
            kept = kept[1:]
        kept = np.sort(kept[np.argsort(-shares[kept, 0], kind="stable")[:_MAX_LEVELS]])
        texts = [full_level_text(column, FIRST_LEVEL + level) for level in kept.tolist()]
    rows = shares[kept]
    if len(shares) > _MAX_LEVELS:
        texts.append(f"({counted(len(shares) - _MAX_LEVELS, 'rarer level')})")
        rows = np.vstack([rows, np.delete(shares, kept, axis=0).sum(axis=0)])

    is_enough = figures.is_enough[column_index]
    effects = cohens_h(rows[:, 1:], rows[:, :1]) * is_enough[1:]
    return list(map(LevelFigures, texts, _or_none(rows, is_enough), effects.tolist()))


def _number_figures(figures: Figures, column_index: int) -> NumberFigures:
    number = column_index - figures.space.n_categorical
    is_enough = figures.is_enough[column_index]
    is_outcome = figures.space.columns[column_index].role == "outcome"  # its quantiles would be of all rows
    return NumberFigures(
        means=_or_none(figures.means[number], is_enough),
        deviations=_or_none(np.sqrt(figures.variances[number]), is_enough),
        quantiles=_or_none(figures.quantiles[number], is_enough & (not is_outcome)),
        effects=(figures.mean_effects[number] * is_enough[1:]).tolist(),
        rank_effects=(figures.rank_effects[number] * is_enough[1:]).tolist(),
        is_skewed=bool(figures.is_skewed[number]) and not is_outcome,
        style=number_style(figures, column_index),
    )


def _rating_figures(figures: Figures, column_index: int) -> NumberFigures:
    column = figures.space.columns[column_index]
    points = rating_points(column)
    shares = figures.shares[IS, figures.levels_of(column_index)]
    means = points @ shares
    variances = ((points[:, None] - means) ** 2 * shares).sum(axis=0)
    deviations = np.sqrt(sample_variances(variances, figures.effective_bases[column_index]))
    is_enough = figures.is_enough[column_index]
    effects = (standardised(means, variances[:1]) * is_enough[1:]).tolist()
    return NumberFigures(
        means=_or_none(means, is_enough),
        deviations=_or_none(deviations, is_enough),
        quantiles=_or_none(np.array([of_sorted(points, own) for own in shares.T]).T, is_enough),
        effects=effects,
        rank_effects=effects,
        is_skewed=False,
        style=_RATING_STYLE,
    )


def rating_points(column: Column) -> Array:
    """[level]: its number or, among ranked words, its rank from 1."""
    points: Array = column.positions[FIRST_LEVEL:] + column.is_ranked_words
    return points


def _or_none(values: Array, is_shown: Array) -> Any:
    """As lists, with None where `is_shown[group]` is false or there is no value."""
    return np.where(is_shown & ~np.isnan(values), values, None).tolist()  # type: ignore[call-overload]
