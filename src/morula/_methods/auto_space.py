"""The space of the default method: tamed numbers, and column weights that need no labels."""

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
from morula._table.schema import Schema
from morula._types import Array
from morula.metrics._dependence import grouped, relatedness, repeated
from morula.metrics._tendency import DEEP_VALLEY, valley

_MOST_CORRELATED = 64  # numbers; past this a covariance costs too much and has too few rows behind it
WINSOR_MARGIN = 0.5
_SKEWED, _STRAIGHT_ENOUGH = 2.0, 0.75
_BLANKS_THAT_ANSWER = 0.05


class Prepared(NamedTuple):
    space: Space
    mixture: Mixture  # the final model's family
    separate: Mixture  # the same with no correlations
    distance_costs: Array  # for k-means
    split_columns: list[int]  # the numbers that have a valley of their own


def winsorised_space(schema: Schema, rows: Rows, weights: Mapping[str, float]) -> Space:
    space = build_space(schema, rows, weights, as_number=is_continuous, scaling="none", missing="category")
    sample = rows.sample().gather()
    return replace(
        space, scaled=with_scaling([_winsorised(feature, sample) for feature in space.scaled], rows, "standard")
    )


def _winsorised(feature: Scaled, sample: Block) -> Scaled:
    """Take logs of a long tail, and hold outliers at a fence beyond the middle 90%."""
    values = feature.raw_values(sample)
    weights, values = sample.weights[~np.isnan(values)], values[~np.isnan(values)]
    if len(values) < 20 or feature.positions is not None:
        return feature
    least, low, high, most = weighted_quantiles(values, weights, np.array([0.005, 0.05, 0.95, 0.995]))
    if low == high:
        return feature
    origin = _log_origin(values.clip(least, high + 3 * (high - low)), weights)
    if origin is None:
        reach = WINSOR_MARGIN * (high - low)
        return replace(feature, low=float(low - reach), high=float(high + reach))
    reach = ((high - origin) / (low - origin)) ** WINSOR_MARGIN
    lowest, highest = origin + (low - origin) / reach, origin + (high - origin) * reach
    return replace(feature, low=float(max(lowest, least)), high=float(min(highest, most)), origin=float(origin))


def _log_origin(values: Array, weights: Array) -> float | None:
    """The origin of the mildest logarithm that straightens a long right tail, if there is one."""
    if _skew(values, weights) < _SKEWED:
        return None
    least = values.min()
    above = values[values > least] - least
    nearest = least if least > 0 else np.quantile(above, 0.05)
    for offset in above.mean() * 0.25 ** np.arange(12):
        if offset <= nearest:
            return float(least - nearest)
        if _skew(np.log(values - least + offset), weights) < _STRAIGHT_ENOUGH:
            break
    return float(least - offset)


def _skew(values: Array, weights: Array) -> float:
    shares = weights / weights.sum()
    gaps = values - (shares * values).sum()
    gaps /= np.abs(gaps).max() + 1e-300
    return float((shares * gaps * gaps * gaps).sum() / ((shares * gaps * gaps).sum() ** 1.5 + 1e-300))


def prepare(space: Space, sample: Block) -> Prepared:
    """`sample` is folded and in `space`. A column weighs √(0.1 + its relatedness), shared among its copies."""
    layout, plain = space.layout, repeated(sample)
    related, copies = relatedness(grouped(plain))
    split = [at for at, column in enumerate(plain.numbers) if valley(column) > DEEP_VALLEY]
    related[layout.columns + np.array(split, int)] += 0.5
    weights = np.sqrt(0.1 + related) / copies
    weights *= space.weights / weights.mean()
    separate = Mixture.over(sample, layout, weights, pooling=0.5, smoothing=1.0).with_priors(
        level_priors(space, layout.overall_stats(sample).counts[:, 0])
    )
    mixture = separate
    if not layout.columns and 1 < len(space.scaled) <= _MOST_CORRELATED:
        mixture = separate.with_correlations(space.weights, shrinkage=3.0)
    spans = np.array(
        [np.ptp(column[~np.isnan(column)]) if not np.isnan(column).all() else 1 for column in plain.numbers]
    )
    # By range, a column that is nearly always the same stays small, as standardising would not leave it.
    by_range = 1 / spans.clip(1e-9) ** 2 * (spans > 0)
    by_range = by_range / by_range.mean() if by_range.any() else np.ones(len(spans))
    return Prepared(
        space.reweighted(mixture.weights),
        mixture,
        separate,
        weights * np.append(np.ones(layout.columns), by_range),
        split,
    )


def level_priors(space: Space, counts: Array) -> Array:
    """Rows added to each class for each level; 0 leaves a level out of the model.

    A blank is an answer only where blanks are common. A column of many levels gets a firmer prior, or each row
    would cling to the class that holds its own rare level.
    """
    layout = space.layout
    counts = counts.copy()
    blanks = layout.offsets[:-1] + MISSING
    counts[blanks] *= counts[blanks] >= np.maximum(3, _BLANKS_THAT_ANSWER * layout.column_sums(counts))
    firmness = np.maximum(2, (layout.column_sums((counts > 0).astype(float)) - 10) / 2)
    priors: Array = layout.shares(counts[:, None])[:, 0] * firmness[layout.column_of]
    return priors
