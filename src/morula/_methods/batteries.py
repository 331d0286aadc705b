"""Finding the batteries of rating items in a table: many columns on one short scale."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from morula._blocks.block import FIRST_LEVEL, Block
from morula._model.battery import MIN_ANSWERS, Battery
from morula._model.features import Scaled
from morula._table.levels import level_key
from morula._table.schema import Column, Schema
from morula._types import Array
from morula.metrics._dependence import linear_share

MIN_ITEMS = 6  # with fewer, a row's mean and spread are mostly its answers
_MIN_POINTS = 4  # of a scale
_MAX_POINTS = 11
_MIN_ROWS = 50  # fewer show neither whether numbers are ratings, nor the usual spread
_MAX_ROWS_BEFORE_END = 40  # with so many on an item's last point, someone would have chosen a further one
_MIN_LINEAR_SHARE = 0.3  # of the dependence between whole numbers, for them to be ratings and not codes
_MAX_PRIOR_ANSWERS = 1000.0  # in effect, nobody's own spread counts
_MIN_ANSWERED_SHARE = 1 / 3  # of the items, for a row to count towards the usual level and spread
_MAX_RANK_LEVEL_SD = 0.1  # in ranks, the rows' means differ by no more than this, in points of the scale


class Item(NamedTuple):
    column: Column
    points: tuple[Hashable, ...]  # its scale, from low to high


class Ratings(NamedTuple):
    """A battery before it has a place in a space."""

    features: list[Scaled]  # of its items, with a common centre and scale
    item_means: Array
    level_scale: float
    prior_answers: float

    def as_battery(self, first_index: int, weights: Mapping[str, float]) -> Battery:
        """Its level counts as its items do on average."""
        weight = float(np.mean([weights[feature.column] for feature in self.features]))
        items = first_index + np.arange(len(self.features))
        return Battery(items, self.item_means, self.level_scale, self.prior_answers, weight)


def find_batteries(schema: Schema, columns: Sequence[Column], sample: Block) -> list[Ratings]:
    """The batteries among these columns. `sample` has unweighted rows of the table."""
    if len(columns) < MIN_ITEMS or sample.size < _MIN_ROWS:
        return []
    items = [Item(column, points) for column in columns if (points := _points_of(schema, column, sample))]
    batteries = []
    for scale, members in _by_scale(items).items():
        features = [_feature(schema, column, scale) for column in members]
        answers = np.array([feature.raw_values(sample) for feature in features])
        is_on_scale = ~_has_shorter_scale(answers)
        features, answers = list(compress(features, is_on_scale)), answers[is_on_scale]
        if len(features) < MIN_ITEMS:
            continue
        is_worded = members[0].is_ranked_words
        if (is_worded or linear_share(answers) >= _MIN_LINEAR_SHARE) and (ratings := _ratings(features, answers)):
            batteries.append(ratings)
    return batteries


def _points_of(schema: Schema, column: Column, sample: Block) -> tuple[Hashable, ...]:
    """The points of a column's scale, as far as it shows them. Empty if it is no rating."""
    if column.is_ranked_words:
        points = tuple(map(level_key, column.shown_levels))
        return points if len(points) <= _MAX_POINTS else ()
    if column.kind == "ordinal":
        values = np.array(column.levels, float)
    elif column.kind == "numeric":
        values = sample.numbers[schema.indices[column.name]]
        values = values[~np.isnan(values)]
    else:
        return ()
    if not len(values) or np.ptp(values) >= _MAX_POINTS or (values != np.floor(values)).any():
        return ()
    return tuple(range(int(values.min()), int(values.max()) + 1))


def _by_scale(items: list[Item]) -> dict[tuple[Hashable, ...], list[Column]]:
    """The items of each scale that has enough. One on which nobody chose some point joins the scale that has it."""
    n_items = Counter(item.points for item in items)
    scales = [scale for scale in n_items if len(scale) >= _MIN_POINTS]
    scales.sort(key=lambda scale: (-n_items[scale], -len(scale)))
    members: dict[tuple[Hashable, ...], list[Column]] = {scale: [] for scale in scales}
    for column, points in items:
        if n_items[points] >= MIN_ITEMS and points in members:
            members[points].append(column)
            continue
        wider = [scale for scale in scales if set(points) <= set(scale) and 2 * len(points) > len(scale)]
        if wider:
            best = max(wider, key=lambda scale: (n_items[scale] >= MIN_ITEMS, n_items[scale] > 1, len(scale)))
            members[best].append(column)
    return {scale: columns for scale, columns in members.items() if len(columns) >= MIN_ITEMS}


def _has_shorter_scale(answers: Array) -> Array:
    """[item]: whether it stops short of an end that others reach, as education from 1 to 5 does beside 1 to 6."""
    stops_short = np.zeros(len(answers), bool)
    for values in (answers, -answers):
        ends = np.nanmax(values, axis=1, initial=-np.inf)
        n_at_end = (values == ends[:, None]).sum(axis=1)
        stops_short |= (ends < ends.max()) & (n_at_end > _MAX_ROWS_BEFORE_END)
    return stops_short


def _feature(schema: Schema, column: Column, scale: tuple[Hashable, ...]) -> Scaled:
    positions = None
    if column.is_ranked_words:
        ranks = [scale.index(level_key(level)) for level in column.shown_levels]
        positions = np.array([np.nan] * FIRST_LEVEL + ranks, float)
    elif column.has_levels:
        positions = column.positions
    if positions is not None:
        return Scaled(column.name, schema.indices[column.name], 1.0, positions)
    low, high = min(scale), max(scale)  # type: ignore[type-var]
    return Scaled(column.name, schema.indices[column.name], 1.0, low=float(low), high=float(high))  # type: ignore[arg-type]


def _ratings(features: list[Scaled], answers: Array) -> Ratings | None:
    """`answers` has shape (n_items, n_rows). None for ranks, in which nobody has a level or a spread of their own."""
    is_answered = ~np.isnan(answers)
    n_answers = is_answered.sum(axis=0)
    has_level = n_answers >= max(MIN_ANSWERS, _MIN_ANSWERED_SHARE * len(features))
    if has_level.sum() < _MIN_ROWS or not is_answered.any(axis=1).all():
        return None
    item_means = np.nanmean(answers, axis=1)
    centre = float(item_means.mean())
    answers = answers[:, has_level] - centre
    levels = np.nanmean(answers - (item_means - centre)[:, None], axis=0)
    spread = float(np.sqrt(np.nansum((answers - levels) ** 2) / (n_answers[has_level] - 1).sum()))
    if levels.std() < _MAX_RANK_LEVEL_SD or not spread:
        return None
    scaled = [replace(feature, centre=centre, scale=spread) for feature in features]
    return Ratings(
        scaled, (item_means - centre) / spread, float(levels.std()) / spread, _prior_answers(answers - levels)
    )


def _prior_answers(deviations: Array) -> float:
    """How many answers the usual spread is worth beside a person's own: few, if people differ much in spread.

    Variances that are drawn from a scaled chi-squared with n degrees of freedom vary by 2 / n of their squared mean.
    That variation shows as the covariance of the squared deviations of two different items.
    """
    squares = deviations**2
    is_answered = ~np.isnan(squares)
    excess = np.nan_to_num(squares - np.nanmean(squares, axis=1, keepdims=True))
    n_answers = is_answered.sum(axis=0)
    covariance = (excess.sum(axis=0) ** 2 - (excess**2).sum(axis=0)).sum() / (n_answers * (n_answers - 1)).sum()
    # Deviations from their own mean are correlated by -1 / (n - 1), and their squares by the square of that.
    variation = covariance / np.nanmean(squares) ** 2 - 2 / (n_answers.mean() - 1) ** 2
    return float(np.clip(2 / max(variation, 2 / _MAX_PRIOR_ANSWERS), 1, _MAX_PRIOR_ANSWERS))
