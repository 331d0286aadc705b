"""The space of the default method, in which only answers count, and each fact once.

docs/default-method.md gives the reasons for each step.
"""

from collections.abc import Callable, Mapping
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from morula._blocks.block import Block
from morula._blocks.rows import Rows
from morula._messages import Note, some_of
from morula._methods.batteries import Ratings, find_batteries
from morula._methods.restatements import find_restatements
from morula._methods.skips import NO_SKIPS, find_skips
from morula._model.binning import weighted_quantiles
from morula._model.features import Scaled
from morula._model.space import Space, build_space, is_continuous, with_scaling
from morula._numeric import TINY
from morula._table.schema import Column, Schema
from morula._types import Array
from morula.metrics._dependence import TEST_ROWS, unweighted_sample

# Winsorising, without which a tail or an outlier would become a cluster
WINSOR_MARGIN = 0.5  # values are clipped this share of the middle range beyond that range
_QUANTILES = (0.005, 0.05, 0.95, 0.995)  # the inner two bound the middle range, and the outer two bound a logged column
_MIN_VALUES_TO_WINSORISE = 20

# Logs of a long right tail
_SKEW_MARGIN = 3  # skew is computed on values clipped this many middle ranges above the middle range
_LONG_TAIL_SKEW = 1.5  # from this skew up, logs are taken
_STRAIGHT_SKEW = 0.75  # a logarithm that leaves less skew than this is strong enough
_OFFSET_RATIO = 0.25  # each origin that is tried lies this much closer to the lowest value than the one before
_N_OFFSETS = 12
_MIN_OFFSET_QUANTILE = 0.05  # of the gaps above the lowest value: the least offset where 0 cannot be the origin


class Design(NamedTuple):
    """A space, and what the user is told about it."""

    space: Space
    notes: list[Note]


def evidence_sample(rows: Rows) -> Block:
    """Unweighted rows from which to tell how a table's columns hang together."""
    return unweighted_sample(rows.evidence.unique_if_few().sample(TEST_ROWS).gather())


def default_space(
    schema: Schema, rows: Rows, weights: Mapping[str, float], *, missing: str = "ignore", scale_use: bool = True
) -> Design:
    """The winsorised space, without restatements and skipped questions, and with batteries of ratings last."""
    sample = evidence_sample(rows)
    columns = [column for column in schema.fitted if weights[column.name]]
    restated = find_restatements(schema, columns, sample)
    columns = [column for column in columns if column.name not in restated.sources]
    skips = find_skips(schema, columns, sample) if missing == "ignore" else NO_SKIPS
    batteries = find_batteries(schema, columns, sample) if scale_use else []

    items = []
    for ratings in batteries:
        # The level takes one of the items' degrees of freedom.
        share = 1 - 1 / len(ratings.features)
        items += [replace(feature, weight=share * weights[feature.column]) for feature in ratings.features]
    elsewhere = dict.fromkeys([*restated.sources, *(feature.column for feature in items)], 0.0)
    space = winsorised_space(schema, rows, {**weights, **elsewhere}, missing)

    categorical = [skips.applied_to(feature) for feature in space.categorical]
    dummies = [replace(feature, weight=weights[feature.column]) for feature in restated.dummies]
    starts = accumulate((len(ratings.features) for ratings in batteries), initial=len(space.scaled))
    placed = tuple(ratings.as_battery(start, weights) for ratings, start in zip(batteries, starts, strict=False))
    space = Space((*categorical, *dummies), (*space.scaled, *items), space.first_level, placed)
    return Design(space, [*restated.notes, *skips.notes, *map(_scale_use_note, batteries)])


def _scale_use_note(ratings: Ratings) -> Note:
    names = tuple(feature.column for feature in ratings.features)
    text = (
        f"Scale use: how high and how widely each person rates was set apart from the pattern of their answers "
        f"to {some_of(names)}. To cluster on the answers as they stand, give `scale_use=False`."
    )
    return Note("scale_use", text, names)


def winsorised_space(
    schema: Schema,
    rows: Rows,
    weights: Mapping[str, float],
    missing: str = "ignore",
    as_number: Callable[[Column], bool] = is_continuous,
) -> Space:
    """A space in which continuous columns are winsorised and standardised, and all others are categorical."""
    space = build_space(schema, rows, weights, as_number=as_number, scaling="none", missing=missing)
    sample = rows.sample().gather()
    winsorised = [_winsorised(feature, sample) for feature in space.scaled]
    # Covariances give a row the right cost if its missing numbers come last.
    winsorised.sort(key=lambda feature: sample.weights[np.isnan(feature.raw_values(sample))].sum())
    return replace(space, scaled=with_scaling(winsorised, rows, "standard"))


def _winsorised(feature: Scaled, sample: Block) -> Scaled:
    """Take logs of a long tail, and clip outliers at a margin beyond the middle 90%."""
    values = feature.raw_values(sample)
    present = ~np.isnan(values)
    values = values[present]
    weights = sample.weights[present]
    if len(values) < _MIN_VALUES_TO_WINSORISE or feature.positions is not None:
        return feature
    very_low, low, high, very_high = weighted_quantiles(values, weights, np.array(_QUANTILES))
    if low == high:
        return feature

    clipped = values.clip(very_low, high + _SKEW_MARGIN * (high - low))
    origin = _log_origin(clipped, weights)
    if origin is None:
        margin = WINSOR_MARGIN * (high - low)
        return replace(feature, low=float(low - margin), high=float(high + margin))

    # On the scale of logs, the margin is a factor.
    factor = ((high - origin) / (low - origin)) ** WINSOR_MARGIN
    lower_bound = max(origin + (low - origin) / factor, very_low)
    upper_bound = min(origin + (high - origin) * factor, very_high)
    return replace(feature, low=float(lower_bound), high=float(upper_bound), origin=float(origin))


def _log_origin(values: Array, weights: Array) -> float | None:
    """The origin of the mildest log(x - origin) that straightens a long right tail, or None with no such tail."""
    if _skew(values, weights) < _LONG_TAIL_SKEW:
        return None
    lowest = values.min()
    gaps = values[values > lowest] - lowest
    min_offset = lowest if lowest > 0 else np.quantile(gaps, _MIN_OFFSET_QUANTILE)
    offsets = gaps.mean() * _OFFSET_RATIO ** np.arange(_N_OFFSETS)
    for offset in offsets:
        if offset <= min_offset:
            return float(lowest - min_offset)
        if _skew(np.log(values - lowest + offset), weights) < _STRAIGHT_SKEW:
            return float(lowest - offset)
    return float(lowest - offsets[-1])


def _skew(values: Array, weights: Array) -> float:
    shares = weights / weights.sum()
    deviations = values - (shares * values).sum()
    deviations /= np.abs(deviations).max() + TINY  # so that cubes cannot overflow
    squares = shares * deviations * deviations
    third_moment = (squares * deviations).sum()
    return float(third_moment / (squares.sum() ** 1.5 + TINY))
