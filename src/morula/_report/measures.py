"""Each column's means or shares by cluster, for the heat map and for `result.profile`."""

import math

import numpy as np

from morula._blocks.block import FIRST_LEVEL, MISSING
from morula._report.effects import EffectSizes, MeanEffects
from morula._report.profile_space import ProfileSpace
from morula._report.rules import IS
from morula._report.summary import Measure
from morula._report.wording import level_text, number_text, percent
from morula._table.schema import Column

_MAX_LEVELS = 50  # of one column
_TIE_DECIMALS = 9  # levels whose deviations agree to this many decimals are tied, whatever the rounding of sums


def column_measures(profile_space: ProfileSpace, effects: EffectSizes, column_index: int) -> list[Measure]:
    """A number's mean, or the shares of a category's levels, with those that differ most between clusters first."""
    column = profile_space.columns[column_index]
    if column.has_levels:
        return _share_measures(column, effects, profile_space.layout.offsets[column_index])
    return [_mean_measure(column, effects.means, column_index - profile_space.n_categorical)]


def _mean_measure(column: Column, means: MeanEffects, numeric_index: int) -> Measure:
    overall = float(means.overall[numeric_index])
    by_cluster = means.by_cluster[numeric_index].tolist()
    return Measure(
        column=column.name,
        level=None,
        values=[_nan_to_none(mean) for mean in by_cluster],
        overall=_nan_to_none(overall),
        effects=means.effects[numeric_index].tolist(),
        shown=[number_text(column, mean, means.std[numeric_index]) for mean in (overall, *by_cluster)],
    )


def _nan_to_none(value: float) -> float | None:
    return None if math.isnan(value) else value


def _share_measures(column: Column, effects: EffectSizes, offset: int) -> list[Measure]:
    """`offset` is where the column starts on the level axis."""
    shares = effects.shares
    levels = offset + np.arange(MISSING, column.width)
    levels = levels[shares.overall[IS, levels] > 0]
    if column.is_tick_box:  # the share that did not tick follows from the others
        levels = levels[levels != offset + FIRST_LEVEL]
    squared_gaps = (shares.by_cluster[IS, levels] - shares.overall[IS, levels, None]) ** 2
    deviations = squared_gaps @ np.sqrt(effects.cluster_weights)
    order = np.argsort(deviations.round(_TIE_DECIMALS), kind="stable")[::-1]

    measures = []
    for level in levels[order[:_MAX_LEVELS]].tolist():
        overall = float(shares.overall[IS, level])
        by_cluster = shares.by_cluster[IS, level].tolist()
        measure = Measure(
            column=column.name,
            level=level_text(column, level - offset),
            values=by_cluster,
            overall=overall,
            effects=shares.effects[IS, level].tolist(),
            shown=[percent(share) for share in (overall, *by_cluster)],
        )
        measures.append(measure)
    return measures
