"""Predicting an outcome by an effect for each column: ridge regression on levels, and on ramps between quantiles."""

from typing import NamedTuple

import numpy as np

from morula._blocks.block import Block
from morula._methods.relevance import relevance
from morula._model.binning import weighted_quantiles
from morula._model.layout import Layout
from morula._model.steered import Scores
from morula._numeric import safe_divide
from morula._types import Array

_KNOT_QUANTILES = np.linspace(0, 1, 7)
_SLOPE_SCALE = 0.3  # of the standardised number itself beside its ramps, which sets how firmly each is shrunk
_MAX_LEVELS = 50  # the commonest of a column have an effect
_MAX_FEATURES = 600  # past this, only the most relevant columns have effects
_PENALTIES = 10 ** np.arange(-1, 4.1, 0.5)
_MAX_LEVERAGE = 0.999
_MIN_GAIN_IN_ERRORS = 1.0  # in standard errors, by which left-out rows must be predicted better than by the mean


class FittedScores(NamedTuple):
    scores: Scores
    explained: float  # the share of the outcome's variance, with each row left out of its own prediction


class _Features(NamedTuple):
    """Of one column, each centred on 0."""

    values: Array  # (n_features, n_rows); 0 for a blank
    effects: Array  # (n_features, n_codes or n_knots): their values at each code or knot


def fit_scores(block: Block, layout: Layout, targets: Array) -> FittedScores | None:
    """For weighted, projected rows and `targets` (n_scores, n_rows). None if the columns do not predict them."""
    weights = block.weights
    centred = targets - np.average(targets, axis=1, weights=weights)[:, None]
    knots = np.array([_knots(numbers, weights) for numbers in block.numbers]).reshape(-1, len(_KNOT_QUANTILES))
    by_column = _features_by_column(block, layout, knots, centred)
    design = np.vstack([features.values for features in by_column.values()])
    coefficients, left_out_errors = _ridge(design, centred, weights)

    squares = (centred**2).sum(axis=0)
    gains = weights * (squares - (left_out_errors**2).sum(axis=0))
    if gains.sum() <= _MIN_GAIN_IN_ERRORS * np.sqrt((gains**2 / weights.clip(1)).sum()):
        return None

    level_effects = np.zeros((len(targets), layout.offsets[-1]))
    knot_effects = np.zeros((len(targets), *knots.shape))
    start = 0
    for column, features in by_column.items():
        effects = coefficients[:, start : start + len(features.effects)] @ features.effects
        start += len(features.effects)
        if column < layout.n_categorical:
            level_effects[:, layout.offsets[column] : layout.offsets[column + 1]] = effects
        else:
            knot_effects[:, column - layout.n_categorical] = effects
    bounds = np.column_stack([centred.min(axis=1), centred.max(axis=1)])
    return FittedScores(Scores(level_effects, knots, knot_effects, bounds), float(gains.sum() / (weights @ squares)))


def _knots(numbers: Array, weights: Array) -> Array:
    present = ~np.isnan(numbers)
    if not present.any():
        return np.zeros(len(_KNOT_QUANTILES))
    return weighted_quantiles(numbers[present], weights[present], _KNOT_QUANTILES)


def _features_by_column(block: Block, layout: Layout, knots: Array, centred: Array) -> dict[int, _Features]:
    """Of the most relevant columns first, for as long as there is room."""
    groups = centred.argmax(axis=0) if len(centred) > 1 else centred[0] > 0
    stats = layout.sufficient_stats(block, groups.astype(np.int32), int(groups.max()) + 1)
    by_column = {}
    n_features = 0
    for column in np.argsort(-relevance(layout, stats), kind="stable").tolist():
        if column < layout.n_categorical:
            is_answer = layout.level_mask[layout.offsets[column] : layout.offsets[column + 1], 0]
            by_column[column] = _level_features(block.codes[column], block.weights, is_answer)
        else:
            number = column - layout.n_categorical
            by_column[column] = _ramp_features(block.numbers[number], block.weights, knots[number])
        n_features += len(by_column[column].values)
        if n_features >= _MAX_FEATURES:
            break
    return by_column


def _level_features(codes: Array, weights: Array, is_answer: Array) -> _Features:
    counts = np.bincount(codes, weights, len(is_answer)) * is_answer
    levels = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _MAX_LEVELS)]
    indicators = levels[:, None] == np.arange(len(is_answer))
    effects = (indicators - safe_divide(counts[levels, None], counts.sum())) * is_answer
    return _Features(effects[:, codes], effects)


def _ramp_features(numbers: Array, weights: Array, knots: Array) -> _Features:
    """The number itself, and for each pair of neighbouring knots a ramp from 0 to 1."""
    ramps = knots >= np.unique(knots)[1:, None]
    effects = np.vstack([_SLOPE_SCALE * knots, ramps])
    present = ~np.isnan(numbers)
    values = np.array([np.interp(numbers[present], knots, at_knots) for at_knots in effects])
    means = safe_divide(values @ weights[present], weights[present].sum())[:, None]
    all_values = np.zeros((len(effects), len(numbers)))
    all_values[:, present] = values - means
    return _Features(all_values, effects - means)


def _ridge(design: Array, targets: Array, weights: Array) -> tuple[Array, Array]:
    """Coefficients (n_scores, n_features) at the penalty that predicts left-out rows best, and those rows' errors."""
    eigenvalues, axes = np.linalg.eigh((design * weights) @ design.T)
    rotated = axes.T @ design
    products = (targets * weights) @ rotated.T
    squares = rotated**2
    fits = []
    for penalty in _PENALTIES:
        inverses = 1 / (eigenvalues.clip(0) + penalty)
        # A row that stands for several loses only one of them.
        leverages = np.minimum(weights, 1) * (inverses @ squares + 1 / weights.sum())
        errors = (targets - (products * inverses) @ rotated) / (1 - leverages.clip(max=_MAX_LEVERAGE))
        fits.append(((products * inverses) @ axes.T, errors))
    return min(fits, key=lambda fit: float(weights @ (fit[1] ** 2).sum(axis=0)))
