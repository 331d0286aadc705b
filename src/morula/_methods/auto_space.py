"""The space of the default method: winsorised numbers, and column weights that are computed without labels.

docs/default-method.md gives the reasons for each step.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from morula._blocks.block import MISSING, Block
from morula._blocks.rows import Rows
from morula._methods.em import Mixture
from morula._model.binning import weighted_quantiles
from morula._model.features import Scaled
from morula._model.space import Space, build_space, is_continuous, with_scaling
from morula._numeric import TINY
from morula._table.schema import Schema
from morula._types import Array
from morula.metrics._dependence import discretise, relatedness, unweighted_sample
from morula.metrics._tendency import DEEP_VALLEY, valley_score

# Winsorising, without which a tail or an outlier would become a cluster
WINSOR_MARGIN = 0.5  # values are clipped this share of the middle range beyond that range
_QUANTILES = (0.005, 0.05, 0.95, 0.995)  # the inner two bound the middle range, and the outer two bound a logged column
_MIN_VALUES_TO_WINSORISE = 20

# Logs of a long right tail
_SKEW_MARGIN = 3  # skew is computed on values clipped this many middle ranges above the middle range
_LONG_TAIL_SKEW = 2.0  # from this skew up, logs are taken
_STRAIGHT_SKEW = 0.75  # a logarithm that leaves less skew than this is strong enough
_OFFSET_RATIO = 0.25  # each origin that is tried lies this much closer to the lowest value than the one before
_N_OFFSETS = 12
_MIN_OFFSET_QUANTILE = 0.05  # of the gaps above the lowest value: the least offset where 0 cannot be the origin

# Column weights
_BASE_RELATEDNESS = 0.1  # so that a column that is related to no other still has some weight
_VALLEY_RELATEDNESS = 0.5  # added for a numeric column that has a valley of its own
_MIN_RANGE = 1e-9  # a smaller range counts as this, to be safe to divide by

# The mixture. `Mixture` says what each setting does.
_POOLING = 0.5
_SMOOTHING = 1.0
_SHRINKAGE = 3.0
_MAX_CORRELATED_COLUMNS = 64  # past this a covariance costs too much and has too few rows behind it

# Missing cells are a level of the model only in a column with this many of them, and this share.
_MIN_MISSING_COUNT = 3
_MIN_MISSING_SHARE = 0.05

# A column's prior, in rows for each class, grows with each level past the first few.
_MIN_PRIOR_ROWS = 2
_FEW_LEVELS = 10
_PRIOR_ROWS_PER_LEVEL = 0.5


class Prepared(NamedTuple):
    """What the members of the ensemble and the final model share."""

    space: Space
    mixture: Mixture  # the final model's family
    uncorrelated: Mixture  # the same with no correlations
    distance_costs: Array  # [column]: the weights in the distance of k-means
    valley_columns: list[int]  # among the numeric columns, those that have a valley of their own


def winsorised_space(schema: Schema, rows: Rows, weights: Mapping[str, float]) -> Space:
    """A space in which continuous columns are winsorised and standardised, and all others are categorical."""
    space = build_space(schema, rows, weights, as_number=is_continuous, scaling="none", missing="category")
    sample = rows.sample().gather()
    winsorised = [_winsorised(feature, sample) for feature in space.scaled]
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


def prepare(space: Space, sample: Block) -> Prepared:
    """Weigh the columns and choose the family of mixtures. `sample` has unique rows, projected into `space`."""
    layout = space.layout
    unweighted = unweighted_sample(sample)
    valley_columns = [index for index, column in enumerate(unweighted.numbers) if valley_score(column) > DEEP_VALLEY]
    weights = _column_weights(space, unweighted, valley_columns)

    priors = level_priors(space, layout.overall_stats(sample).counts[:, 0])
    uncorrelated = Mixture.from_sample(sample, layout, weights, smoothing=_SMOOTHING, pooling=_POOLING).with_priors(
        priors
    )
    mixture = uncorrelated
    all_numeric = not layout.n_categorical
    if all_numeric and 1 < len(space.scaled) <= _MAX_CORRELATED_COLUMNS:
        # A covariance already accounts for copies of a column, so only the user's weights apply.
        mixture = uncorrelated.with_correlations(space.weights, shrinkage=_SHRINKAGE)

    distance_costs = weights * np.append(np.ones(layout.n_categorical), _range_weights(unweighted.numbers))
    return Prepared(space.reweighted(mixture.weights), mixture, uncorrelated, distance_costs, valley_columns)


def _column_weights(space: Space, sample: Block, valley_columns: list[int]) -> Array:
    """[column]: related columns count more and noise less, and near copies share one weight."""
    related, copies = relatedness(discretise(sample))
    related[space.layout.n_categorical + np.array(valley_columns, int)] += _VALLEY_RELATEDNESS
    weights: Array = np.sqrt(_BASE_RELATEDNESS + related) / copies
    weights *= space.weights / weights.mean()
    return weights


def _range_weights(numbers: Array) -> Array:
    """[numeric column]: 1 / range², scaled to a mean of 1.

    By range, a column that is nearly always the same stays small, as standardising would not leave it.
    """
    ranges = np.array([_range(column) for column in numbers])
    weights = np.where(ranges > 0, 1 / ranges.clip(_MIN_RANGE) ** 2, 0.0)
    if not weights.any():
        return np.ones(len(ranges))
    scaled: Array = weights / weights.mean()
    return scaled


def _range(column: Array) -> float:
    present = column[~np.isnan(column)]
    return float(np.ptp(present)) if len(present) else 1.0


def level_priors(space: Space, counts: Array) -> Array:
    """[level]: rows added to each class, given the `counts[level]` of a table. 0 leaves a level out of the model.

    Missing cells are a level only where they are common. A column of many levels gets a firmer prior, or each row
    would cling to the class that holds its own rare level.
    """
    layout = space.layout
    missing_levels = layout.offsets[:-1] + MISSING
    min_missing = np.maximum(_MIN_MISSING_COUNT, _MIN_MISSING_SHARE * layout.column_sums(counts))
    too_rare = counts[missing_levels] < min_missing
    counts = counts.copy()
    counts[missing_levels[too_rare]] = 0

    n_levels = layout.column_sums((counts > 0).astype(float))
    prior_rows = np.maximum(_MIN_PRIOR_ROWS, (n_levels - _FEW_LEVELS) * _PRIOR_ROWS_PER_LEVEL)
    shares = layout.shares(counts[:, None])[:, 0]
    priors: Array = shares * prior_rows[layout.column_of]
    return priors
