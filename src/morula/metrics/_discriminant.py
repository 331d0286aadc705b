"""Linear discriminant analysis of a block: naive Bayes for columns of levels, a shared covariance for numbers."""

from typing import NamedTuple

import numpy as np

from morula._blocks.block import FIRST_LEVEL, Block
from morula._types import Array

_MAX_COLUMNS = 400  # of a wider table, this many are taken at even steps

# Numbers count as levels if they have few distinct values, as ratings and small counts do.
_MAX_DISCRETE_VALUES = 14
_MIN_ROWS_PER_VALUE = 4

# Rarer levels, and those past the commonest, count as blanks.
_MIN_LEVEL_ROWS = 3
_MAX_LEVELS = 50

# A column has a floor or a ceiling if more rows than both of these have its lowest or its highest value.
_PILE_SHARE = 0.05
_PILE_ROWS = 3

# A right tail hides the dip between a tight low group and a wide high one, so it is drawn in by a logarithm.
_MAX_SKEW = 0.5
_LOG_OFFSET = 0.5  # in standard deviations below the lowest value

_LEVEL_PRIOR_ROWS = 2.0  # added to each cluster, with the table's own shares
_MEAN_PRIOR_ROWS = 1e-3  # so that a cluster with no value in a column has the table's mean
_MIN_VARIANCE = 1e-3


class Design(NamedTuple):
    """Rows as features: an indicator for each level, and then the standardised numbers."""

    values: Array  # (n_rows, n_features); 0 where blank
    answered: Array  # (n_rows, n_features); 0 where the feature's column is blank, and else 1
    column_of: Array  # (n_indicators,): the column of levels that each indicator belongs to

    def take(self, rows: Array) -> "Design":
        return Design(self.values[rows], self.answered[rows], self.column_of)


class Discriminant(NamedTuple):
    """A row's log likelihood under a cluster is its features times the cluster's coefficients, plus a constant."""

    means: Array  # (n_clusters, n_features)
    coefficients: Array  # (n_clusters, n_features)
    covariance: Array  # of the numbers, within clusters


def design_matrix(block: Block) -> Design:
    """The features of unweighted rows. Constant columns are left out."""
    columns = [*np.where(block.codes < FIRST_LEVEL, np.nan, block.codes), *block.numbers]
    max_discrete_values = min(_MAX_DISCRETE_VALUES, block.size / _MIN_ROWS_PER_VALUE)
    rng = np.random.default_rng(0)
    indicators, numbers = [], []
    for index in np.linspace(0, len(columns) - 1, min(len(columns), _MAX_COLUMNS)).round().astype(int):
        column = columns[index]
        values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        if index < len(block.codes) or len(values) <= max_discrete_values:
            commonest = np.argsort(-counts, kind="stable")[:_MAX_LEVELS]
            levels = values[commonest[counts[commonest] >= _MIN_LEVEL_ROWS]]
            if len(levels) > 1:
                indicators.append(column == levels[:, None])
        elif len(values) > 1:
            has_pile = max(counts[0], counts[-1]) > max(_PILE_SHARE * block.size, _PILE_ROWS)
            numbers.append(_normal_scores(column, rng) if has_pile else _without_right_tail(column))

    scaled = np.reshape(numbers, (len(numbers), block.size))
    answered = [np.broadcast_to(levels.any(axis=0), levels.shape) for levels in indicators]
    return Design(
        values=np.concatenate([*indicators, np.nan_to_num(scaled)]).T.copy(),
        answered=np.concatenate([*answered, ~np.isnan(scaled)], dtype=float).T.copy(),
        column_of=np.repeat(np.arange(len(indicators)), [len(levels) for levels in indicators]),
    )


def _normal_scores(column: Array, rng: np.random.Generator) -> Array:
    """Normal draws in the order of the values, with ties in random order. A pile of zeros becomes a tail."""
    shuffled = rng.permutation(np.flatnonzero(~np.isnan(column)))
    scores = column.copy()
    scores[shuffled[np.argsort(column[shuffled], kind="stable")]] = np.sort(rng.normal(size=len(shuffled)))
    return scores


def _without_right_tail(column: Array) -> Array:
    scaled = _standardised(column)
    if np.nanmean(scaled * scaled * scaled) <= _MAX_SKEW:
        return scaled
    return _standardised(np.log(scaled - np.nanmin(scaled) + _LOG_OFFSET))


def _standardised(column: Array) -> Array:
    present = column[~np.isnan(column)]
    scaled: Array = (column - present.mean()) / (present.std() or 1.0)
    return scaled


def fit_discriminant(design: Design, labels: Array, n_clusters: int) -> Discriminant:
    """Fit to rows with labels from 0 to `n_clusters` - 1. A cluster may be empty, and a label of -1 has no say."""
    n_indicators = len(design.column_of)
    is_indicator = np.arange(design.values.shape[1]) < n_indicators
    members = (labels == np.arange(n_clusters)[:, None]).astype(float)
    sums, counts = members @ design.values, members @ design.answered
    overall = (sums.sum(axis=0) + is_indicator / 2) / (counts.sum(axis=0) + 1)  # no level has a share of 0
    prior_rows = np.where(is_indicator, _LEVEL_PRIOR_ROWS, _MEAN_PRIOR_ROWS)
    means = (sums + prior_rows * overall) / (counts + prior_rows)

    shares, centres = np.hsplit(means, [n_indicators])
    covariance = _shrunk_covariance(residuals(design, means, labels)[labels >= 0], n_clusters)
    coefficients = np.hstack([np.log(shares), np.linalg.solve(covariance, centres.T).T])
    return Discriminant(means, coefficients, covariance)


def residuals(design: Design, means: Array, labels: Array) -> Array:
    """The numbers less their cluster's means, and 0 where blank: shape (n_rows, n_numbers)."""
    numbers = slice(len(design.column_of), None)
    differences: Array = (design.values[:, numbers] - means[labels, numbers]) * design.answered[:, numbers]
    return differences


def _shrunk_covariance(deviations: Array, n_clusters: int) -> Array:
    """The more columns there are for each row, the nearer it is to a diagonal of equal variances."""
    n_rows, n_columns = deviations.shape
    covariance = deviations.T @ deviations / max(n_rows - n_clusters, 1)
    shrinkage = n_columns / (n_columns + n_rows)
    variances = (1 - shrinkage) * np.diag(covariance) + shrinkage * np.trace(covariance) / max(n_columns, 1)
    shrunk: Array = (1 - shrinkage) * covariance + np.diag(shrinkage * variances + _MIN_VARIANCE)
    return shrunk
