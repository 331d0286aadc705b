"""The mixtures of the default method: column weights that are computed without labels, priors and covariances.

docs/default-method.md gives the reasons for each step.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from morula._blocks.block import MISSING, Block
from morula._methods.em import Mixture
from morula._model.centres import Centres
from morula._model.space import Space
from morula._numeric import correlations
from morula._types import Array
from morula.metrics._dependence import discretise, relatedness, unweighted_sample, with_blanks_filled
from morula.metrics._tendency import DEEP_VALLEY, valley_score

# Column weights
_BASE_RELATEDNESS = 0.1  # so that a column that is related to no other still has some weight
_VALLEY_RELATEDNESS = 0.5  # added for a numeric column that has a valley of its own
_MIN_RANGE = 1e-9  # a smaller range counts as this, to be safe to divide by

# The mixture. `Mixture` says what each setting does.
_POOLING = 0.3
_SMOOTHING = 1.0
_SHRINKAGE = 3.0

# Covariances
_MAX_CORRELATED_COLUMNS = 64  # past this a covariance costs too much and has too few rows behind it
_MAX_STRAY_BLANKS = 0.05  # of the rows, for those that lack a number but have a later one
# Numbers have covariances if they explain this much of one another's variance. Weaker ones would only absorb the
# common factor along which the useful cuts lie.
_MIN_EXPLAINED = 0.4
# Nearly any dependence will do if the numbers are few and are most of the table.
_MIN_EXPLAINED_OF_TABLE = 0.02
_FEW_NUMBERS = 20
_MOST_COLUMNS = 0.75
_RIDGE = 1e-6
_WHITENING_RIDGE = 0.02  # a direction of next to no variance holds only rounding, so it is not stretched in full

# If missing cells are answers, they are a level of the model only in a column with this many of them, and this share.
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
    whitening: Array  # a matrix that makes the numbers that have covariances uncorrelated


def prepare(space: Space, sample: Block) -> Prepared:
    """Weigh the columns and choose the family of mixtures. `sample` has unique rows, projected into `space`."""
    layout = space.layout
    n_plain = space.n_numbers - _n_rated(space)
    plain = slice(layout.n_categorical, layout.n_categorical + n_plain)
    unweighted = unweighted_sample(sample)
    valley_columns = [index for index, column in enumerate(unweighted.numbers) if valley_score(column) > DEEP_VALLEY]
    weights = _column_weights(space, unweighted, valley_columns)
    weights[plain.stop :] = space.weights[plain.stop :]

    mixture = uncorrelated = _uncorrelated_family(space, sample, weights)
    is_joint = _joint_numbers(unweighted.numbers, n_plain, len(weights))
    if is_joint.any():
        # A covariance already accounts for copies of a column, so only the user's weights apply.
        of_joint = np.append(np.zeros(layout.n_categorical, bool), is_joint)
        mixture = uncorrelated.with_correlations(np.where(of_joint, space.weights, weights), _SHRINKAGE, is_joint)

    distance_costs = weights.copy()
    distance_costs[plain] *= _range_weights(unweighted.numbers[:n_plain])
    whitening = _whitening(unweighted.numbers[is_joint])
    return Prepared(space.reweighted(mixture.weights), mixture, uncorrelated, distance_costs, valley_columns, whitening)


def family_of(space: Space, centres: Centres, sample: Block) -> Mixture:
    """The family for further fits in a model's own space: with its weights, and its covariances if it has any."""
    family = _uncorrelated_family(space, sample, space.weights)
    if not len(centres.precision_cholesky):
        return family
    later, earlier = np.tril_indices(space.n_numbers)
    has_covariance = (later != earlier) & centres.precision_cholesky.any(axis=1)
    is_joint = np.isin(np.arange(space.n_numbers), [later[has_covariance], earlier[has_covariance]])
    return family.with_correlations(space.weights, _SHRINKAGE, is_joint)


def _uncorrelated_family(space: Space, sample: Block, weights: Array) -> Mixture:
    priors = level_priors(space, space.layout.overall_stats(sample).counts[:, 0])
    family = Mixture.from_sample(sample, space.layout, weights, smoothing=_SMOOTHING, pooling=_POOLING)
    return replace(family, priors=priors, n_fully_pooled=_n_rated(space))


def _n_rated(space: Space) -> int:
    """How many of the numbers are a battery's items or its level. They come last."""
    return sum(len(battery.items) + 1 for battery in space.batteries)


def _joint_numbers(numbers: Array, n_plain: int, n_features: int) -> Array:
    """[numeric column]: whether it has covariances. Only the first `n_plain`, which are no ratings, can."""
    is_joint = np.zeros(len(numbers), bool)
    if len(numbers) > _MAX_CORRELATED_COLUMNS:
        return is_joint
    # A row's cost is right only if its missing numbers come last. Else it fits a wide class best, for its blanks alone.
    has_later_number = np.zeros(numbers.shape[1], bool)
    for index in reversed(range(n_plain)):
        is_missing = np.isnan(numbers[index])
        if (is_missing & has_later_number).mean() <= _MAX_STRAY_BLANKS and not is_missing.all():
            is_joint[index] = True
            has_later_number |= ~is_missing

    n_joint = int(is_joint.sum())
    are_the_table = _MOST_COLUMNS * n_features <= n_joint <= _FEW_NUMBERS
    least_explained = _MIN_EXPLAINED_OF_TABLE if are_the_table else _MIN_EXPLAINED
    if n_joint < 2 or _explained_share(numbers[is_joint]) < least_explained:
        is_joint[:] = False
    return is_joint


def _whitening(numbers: Array) -> Array:
    """[direction, numeric column], for standardised `numbers[column, row]`."""
    filled = np.nan_to_num(numbers)
    variances, axes = np.linalg.eigh(filled @ filled.T / numbers.shape[1])
    matrix: Array = axes.T / np.sqrt(variances + _WHITENING_RIDGE)[:, None]
    return matrix


def _explained_share(numbers: Array) -> float:
    """The mean over the columns of the adjusted R² of each on the others."""
    n_columns, n_rows = numbers.shape
    centred = np.nan_to_num(numbers - np.nanmean(numbers, axis=1, keepdims=True))
    matrix = correlations(centred, centred)
    np.fill_diagonal(matrix, 1 + _RIDGE)
    unexplained = 1 / np.diag(np.linalg.inv(matrix))
    return float(1 - unexplained.mean() * (n_rows - 1) / max(n_rows - n_columns, 1))


def _column_weights(space: Space, sample: Block, valley_columns: list[int]) -> Array:
    """[column]: related columns count more and noise less, and near copies share one weight."""
    related, copies = relatedness(discretise(with_blanks_filled(sample, space.first_level)))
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
