"""The features of a model that adds up an effect for each column: levels, and ramps between a number's quantiles."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from morula._blocks.block import Block
from morula._model.binning import weighted_quantiles
from morula._model.layout import Layout
from morula._model.steered import Scores
from morula._numeric import safe_divide
from morula._types import Array

_KNOT_QUANTILES = np.linspace(0, 1, 7)
_MAX_LEVELS = 50  # the commonest of a column have an effect


class Features(NamedTuple):
    """Of one column, each centred on 0."""

    values: Array  # (n_features, n_rows); 0 for a blank
    effects: Array  # (n_features, n_codes or n_knots): their values at each code or knot


def knots_of(block: Block) -> Array:
    """Of shape (n_numbers, n_knots), for weighted rows."""
    knots = [weighted_quantiles(numbers, block.weights, _KNOT_QUANTILES) for numbers in block.numbers]
    return np.nan_to_num(knots).reshape(-1, len(_KNOT_QUANTILES))


def level_features(block: Block, layout: Layout, column: int) -> Features:
    codes, weights = block.codes[column], block.weights
    is_answer = layout.level_mask[layout.offsets[column] : layout.offsets[column + 1], 0]
    counts = np.bincount(codes, weights, len(is_answer)) * is_answer
    levels = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _MAX_LEVELS)]
    indicators = levels[:, None] == np.arange(len(is_answer))
    effects = (indicators - safe_divide(counts[levels, None], counts.sum())) * is_answer
    return Features(effects[:, codes], effects)


def ramp_features(numbers: Array, weights: Array, knots: Array, slope_scale: float) -> Features:
    """The number itself, and for each pair of neighbouring knots a ramp from 0 to 1.

    The greater `slope_scale` is, the less a penalty shrinks the first beside the others.
    """
    ramps = knots >= np.unique(knots)[1:, None]
    effects = np.vstack([slope_scale * knots, ramps])
    present = ~np.isnan(numbers)
    values = np.array([np.interp(numbers[present], knots, at_knots) for at_knots in effects])
    means = safe_divide(values @ weights[present], weights[present].sum())[:, None]
    all_values = np.zeros((len(effects), len(numbers)))
    all_values[:, present] = values - means
    return Features(all_values, effects - means)


def as_scores(
    features: Mapping[int, Features], coefficients: Array, layout: Layout, knots: Array, bounds: Array
) -> Scores:
    """`features` go by column, the categorical ones counted first. `coefficients` is (n_scores, n_features)."""
    level_effects = np.zeros((len(coefficients), layout.offsets[-1]))
    knot_effects = np.zeros((len(coefficients), *knots.shape))
    start = 0
    for column, own in features.items():
        effects = coefficients[:, start : start + len(own.effects)] @ own.effects
        start += len(own.effects)
        if column < layout.n_categorical:
            level_effects[:, layout.offsets[column] : layout.offsets[column + 1]] = effects
        else:
            knot_effects[:, column - layout.n_categorical] = effects
    return Scores(level_effects, knots, knot_effects, bounds)
