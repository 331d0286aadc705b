"""Predicting an outcome by an effect for each column: ridge regression, with its penalty by leave-one-out."""

from typing import NamedTuple

import numpy as np

from morula._blocks.block import Block
from morula._methods.additive import Features, as_scores, knots_of, level_features, ramp_features
from morula._methods.relevance import relevance
from morula._model.layout import Layout
from morula._model.steered import Scores
from morula._types import Array

_SLOPE_SCALE = 0.3
_MAX_FEATURES = 600  # past this, only the most relevant columns have effects
_PENALTIES = 10 ** np.arange(-1, 4.1, 0.5)
_MAX_LEVERAGE = 0.999
_MIN_GAIN_IN_ERRORS = 1.0  # in standard errors, by which left-out rows must be predicted better than by the mean


class FittedScores(NamedTuple):
    scores: Scores
    explained: float  # the share of the outcome's variance, with each row left out of its own prediction


def fit_scores(block: Block, layout: Layout, targets: Array) -> FittedScores | None:
    """For weighted, projected rows and `targets` (n_scores, n_rows). None if the columns do not predict them."""
    weights = block.weights
    centred = targets - np.average(targets, axis=1, weights=weights)[:, None]
    knots = knots_of(block)
    by_column = _features_by_column(block, layout, knots, centred)
    design = np.vstack([features.values for features in by_column.values()])
    coefficients, left_out_errors = _ridge(design, centred, weights)

    squares = (centred**2).sum(axis=0)
    gains = weights * (squares - (left_out_errors**2).sum(axis=0))
    if gains.sum() <= _MIN_GAIN_IN_ERRORS * np.sqrt((gains**2 / weights.clip(1)).sum()):
        return None

    bounds = np.column_stack([centred.min(axis=1), centred.max(axis=1)])
    scores = as_scores(by_column, coefficients, layout, knots, bounds)
    return FittedScores(scores, float(gains.sum() / (weights @ squares)))


def _features_by_column(block: Block, layout: Layout, knots: Array, centred: Array) -> dict[int, Features]:
    """Of the most relevant columns first, for as long as there is room."""
    groups = centred.argmax(axis=0) if len(centred) > 1 else centred[0] > 0
    stats = layout.sufficient_stats(block, groups.astype(np.int32), int(groups.max()) + 1)
    by_column = {}
    n_features = 0
    for column in np.argsort(-relevance(layout, stats), kind="stable").tolist():
        if column < layout.n_categorical:
            by_column[column] = level_features(block, layout, column)
        else:
            number = column - layout.n_categorical
            by_column[column] = ramp_features(block.numbers[number], block.weights, knots[number], _SLOPE_SCALE)
        n_features += len(by_column[column].values)
        if n_features >= _MAX_FEATURES:
            break
    return by_column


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
