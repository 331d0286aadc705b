"""Whether clusters are distinct groups, with a dip in density between neighbours, or cuts through a continuum.

Neighbours are the pairs of a minimum spanning tree. Rows are projected on each pair's discriminant direction, which is
learnt on other rows, and the density between the two clusters is compared with that at the lower peak.
"""

from typing import NamedTuple

import numpy as np

from morula._blocks.block import Block
from morula._types import Array
from morula.metrics._copies import without_copies
from morula.metrics._discriminant import Design, Discriminant, design_matrix, fit_discriminant, residuals

# The verdict
_MAX_RATIO_OF_NUMBERS = 0.6  # of the valley to the lower peak, as between equal normal groups 3.4 deviations apart
_MAX_RATIO_OF_LEVELS = 0.86  # higher, since the ratio of levels has the penalties below in it
_FITTED_SCORE = 0.8  # in standard deviations: the dip that clusters find in a continuum, by settling on its clumps
_MIN_SCORE = 1.6  # of the dips of all pairs together, beyond that
_MIN_APART_SHARE = 0.05  # of the rows; a few outlying ones do not make a table one of distinct groups

# The projection
_N_FOLDS = 5
_MIN_CLUSTER_ROWS = 3
_MIN_ANSWERED_SHARE = 0.6  # of what tells a pair apart; a row with less is left out, unless most rows have less
_MAX_COLUMN_SHARE = 0.5  # of what tells a pair apart; a column of levels with more is left out
_NEARLY_ZERO = 1e-9  # safe to divide by

# The density, on a line on which the two clusters' medians are 0 and 1
_GRID = np.linspace(0, 1, 17)
_IS_BETWEEN = (_GRID > 0.15) & (_GRID < 0.85)
_BANDWIDTH = 0.12
_BANDWIDTH_PER_STEP = 0.6  # smooths away the steps that one answer makes
_ROOT_COUNT_DEVIATION = 0.59  # of the difference between the roots of two smoothed counts

# Penalties for what makes a dip in the projection of a continuum
_BEND_PENALTY = 1.5  # for each squared standard deviation by which the valley's rows lie off the line
_MAX_BEND = 3.0  # so that a few stray rows do not close a wide gap
_CROWDING_POWER = 0.3  # at 1, the density would be that on the scale of logits, which hides true latent classes too
_MAX_CROWDING = 4.0
_EXCESS_ERRORS = 1.0  # so many standard errors of the variance are put down to chance
_EXCESS_PENALTY = 16.0  # for each unit of variance above that of independent answers
_SHORTFALL_PENALTY = 8.0  # and below it, as the edges of true classes are too when labels cut them off


class _Pair(NamedTuple):
    """Two neighbouring clusters."""

    first: int
    second: int
    weight: int  # the rows on the smaller side of the link
    features: Array  # a mask of the features that count


class Gap(NamedTuple):
    """What lies between two neighbouring clusters."""

    valley: float | None  # the lowest density there, over that at the lower peak; None if a cluster is too small
    is_apart: bool  # whether that is low enough, after the penalties, and beyond chance


class Gaps(NamedTuple):
    pairs: list[Gap]
    are_distinct: bool


class _Dip(NamedTuple):
    ratio: float  # of the valley to the lower peak, as a multiple of the highest ratio that counts as apart
    score: float  # in standard deviations from chance
    valley: float | None = None


_NO_DIP = _Dip(np.inf, 0.0)


def find_gaps(block: Block, labels: Array) -> Gaps:
    """Clusters of these unweighted rows are distinct if most neighbours have a dip in density between them.

    Each pair counts by the rows that it parts from the rest, so small clusters have little say. Rows with a negative
    label are left out.
    """
    rows = without_copies(block)
    rows = rows[labels[rows] >= 0]
    return find_gaps_in(design_matrix(block.take(rows)), labels[rows]) if len(rows) else Gaps([], False)


def find_gaps_in(design: Design, labels: Array) -> Gaps:
    """`find_gaps` for rows that all have a label and are no copies. One design can serve many partitions."""
    clusters, labels = np.unique(labels, return_inverse=True)
    if len(clusters) < 2:
        return Gaps([], False)
    model = fit_discriminant(design, labels, len(clusters))
    pairs = _neighbours(model, np.bincount(labels), design.column_of)
    dips = _dips(design, labels, model, pairs)
    ratios, scores = np.transpose([(dip.ratio, dip.score) for dip in dips])

    weights = np.array([pair.weight for pair in pairs])
    most_are_apart = weights[ratios < 1].sum() > max(weights.sum() / 2, _MIN_APART_SHARE * len(labels))
    is_beyond_chance = weights @ (scores - _FITTED_SCORE) / np.linalg.norm(weights) > _MIN_SCORE
    gaps = [Gap(dip.valley, bool(dip.ratio < 1 and dip.score > _FITTED_SCORE + _MIN_SCORE)) for dip in dips]
    return Gaps(gaps, bool(most_are_apart and is_beyond_chance))


def _neighbours(model: Discriminant, sizes: Array, column_of: Array) -> list[_Pair]:
    """The links of Kruskal's minimum spanning tree, by the clusters' symmetric Kullback-Leibler divergence."""
    products = model.means @ model.coefficients.T
    divergences = np.diag(products)[:, None] + np.diag(products) - products - products.T
    trees = np.arange(len(sizes))
    pairs = []
    for flat_index in np.argsort(divergences, axis=None, kind="stable"):
        first, second = divmod(int(flat_index), len(sizes))
        if trees[first] == trees[second]:
            continue
        weight = min(sizes[trees == trees[first]].sum(), sizes[trees == trees[second]].sum())
        trees[trees == trees[second]] = trees[first]
        features = _without_lone_column(_divergence_by_feature(model, first, second), column_of)
        pairs.append(_Pair(first, second, weight, features))
    return pairs


def _divergence_by_feature(model: Discriminant, first: int, second: int) -> Array:
    terms: Array = (model.means[second] - model.means[first]) * (model.coefficients[second] - model.coefficients[first])
    return terms


def _without_lone_column(divergences: Array, column_of: Array) -> Array:
    """A mask of the features. Clusters that follow one category are apart by it alone, which shows nothing."""
    is_kept = np.ones(len(divergences), bool)
    by_column = np.bincount(column_of, divergences[: len(column_of)], minlength=1)
    if by_column.max() > _MAX_COLUMN_SHARE * divergences.sum():
        is_kept[: len(column_of)] = column_of != by_column.argmax()
    return is_kept


def _dips(design: Design, labels: Array, model: Discriminant, pairs: list[_Pair]) -> list[_Dip]:
    positions, is_used = _cross_fitted_positions(design, labels, pairs)
    whitening = np.linalg.inv(np.linalg.cholesky(model.covariance)).T
    centres = model.means[:, len(design.column_of) :] @ whitening
    points = centres[labels] + residuals(design, model.means, labels) @ whitening

    dips = []
    for pair, position, used in zip(pairs, positions.T, is_used.T, strict=True):
        sides = [position[used & (labels == cluster)] for cluster in (pair.first, pair.second)]
        offsets = _off_the_line(points[used], centres[pair.first], centres[pair.second])
        dips.append(_dip(position[used], sides, offsets, _level_effects(model, pair, design.column_of)))
    return dips


def _cross_fitted_positions(design: Design, labels: Array, pairs: list[_Pair]) -> tuple[Array, Array]:
    """`_positions` by a model of the other folds. A direction fitted to the same rows would make a gap of its own."""
    folds = np.empty(len(labels), int)
    folds[np.argsort(labels, kind="stable")] = np.arange(len(labels)) % _N_FOLDS
    positions, answered_shares = np.empty((2, len(labels), len(pairs)))
    is_used = np.empty(positions.shape, bool)
    for fold in range(_N_FOLDS):
        held = folds == fold
        model = fit_discriminant(design, np.where(held, -1, labels), len(pairs) + 1)
        positions[held], answered_shares[held], is_used[held] = _positions(
            design.take(held), labels[held], model, pairs
        )
    enough = np.minimum(_MIN_ANSWERED_SHARE, np.median(answered_shares, axis=0))
    return positions, is_used & (answered_shares >= enough)


def _positions(design: Design, labels: Array, model: Discriminant, pairs: list[_Pair]) -> tuple[Array, Array, Array]:
    """Of shape (n_rows, n_pairs): where a row lies, the share of the evidence it has, and whether it is near the pair.

    The first cluster's mean lies at 0 and the second's at 1, whichever columns a row has answered.
    """
    firsts, seconds, _, features = (np.array(field) for field in zip(*pairs, strict=True))
    directions = (model.coefficients[seconds] - model.coefficients[firsts]) * features
    terms = (model.means[seconds] - model.means[firsts]) * directions
    divergences = (design.answered @ terms.T).clip(_NEARLY_ZERO)
    origins = design.answered @ (model.means[firsts] * directions).T
    positions = (design.values @ directions.T - origins) / divergences

    # Two cells of a continuum narrow towards their border. Rows of other clusters that fit the midpoint fill that in.
    numbers = slice(len(design.column_of), None)
    constants = design.answered[:, numbers] @ (model.means * model.coefficients)[:, numbers].T / 2
    likelihoods = design.values @ model.coefficients.T - constants
    # Halfway between two normal classes, the log likelihood exceeds their mean by an eighth of the divergence.
    at_midpoints = (likelihoods[:, firsts] + likelihoods[:, seconds]) / 2 + divergences / 8
    own = labels[:, None]
    is_near = (own == firsts) | (own == seconds) | (at_midpoints > np.take_along_axis(likelihoods, own, axis=1))
    return positions, divergences / terms.sum(axis=1).clip(_NEARLY_ZERO), is_near


class _LevelEffects(NamedTuple):
    """What the columns of levels do to a pair's positions."""

    share: float  # of the divergence
    step: float  # the greatest share that one of them has
    variance: float  # of the positions within a cluster, if columns were independent there
    crowding: float  # how many times wider positions spread at the midpoint than at the ends, in variance


def _level_effects(model: Discriminant, pair: _Pair, column_of: Array) -> _LevelEffects:
    levels = slice(len(column_of))
    terms = _divergence_by_feature(model, pair.first, pair.second) * pair.features
    divergence = max(terms.sum(), _NEARLY_ZERO)
    by_column = np.bincount(column_of, terms[levels], minlength=1)
    direction = ((model.coefficients[pair.second] - model.coefficients[pair.first]) * pair.features)[levels]

    def variance(shares: Array) -> float:
        shares = shares / np.bincount(column_of, shares)[column_of]
        of_levels = shares @ direction**2 - np.sum(np.bincount(column_of, shares * direction) ** 2)
        of_numbers = terms[len(column_of) :].sum()
        return float(max(of_levels + of_numbers, _NEARLY_ZERO))

    first, second = model.means[pair.first, levels], model.means[pair.second, levels]
    at_ends = variance(first), variance(second)
    return _LevelEffects(
        share=by_column.sum() / divergence,
        step=by_column.max() / divergence,
        variance=sum(at_ends) / 2 / divergence**2,
        crowding=variance(np.sqrt(first * second)) / np.sqrt(at_ends[0] * at_ends[1]),
    )


def _off_the_line(points: Array, start: Array, end: Array) -> Array:
    """Each point's offset from the line through two others."""
    direction = (end - start) / max(float(np.linalg.norm(end - start)), _NEARLY_ZERO)
    offsets: Array = points - start - np.outer((points - start) @ direction, direction)
    return offsets


def _dip(positions: Array, sides: list[Array], offsets: Array, levels: _LevelEffects) -> _Dip:
    """The deepest dip in the positions of the rows near a pair. `sides` has those of its two clusters."""
    if min(len(side) for side in sides) < _MIN_CLUSTER_ROWS:
        return _NO_DIP
    low, high = (np.median(side) for side in sides)
    if high <= low:
        return _NO_DIP
    bandwidth = max(_BANDWIDTH, _BANDWIDTH_PER_STEP * levels.step)
    kernels = np.exp(-0.5 * (((positions - low) / (high - low) - _GRID[:, None]) / bandwidth) ** 2)
    counts = kernels.sum(axis=1) + _NEARLY_ZERO
    peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    valley = np.where(_IS_BETWEEN, counts / peaks, np.inf).argmin()

    ratio = counts[valley] / peaks[valley]
    # Both arms of a curve project to short stretches, and the rows between them lie off the line.
    ratio *= 1 + _BEND_PENALTY * (1 - levels.share) * _bend(offsets, kernels[valley] / counts[valley])
    ratio = _penalised_for_levels(ratio, _excess_variance(sides, levels.variance) / (high - low) ** 2, levels)

    max_ratio = np.interp(levels.share, [0, 1], [_MAX_RATIO_OF_NUMBERS, _MAX_RATIO_OF_LEVELS])
    score = np.sqrt(peaks[valley]) * (1 - np.sqrt(min(ratio, 1))) / _ROOT_COUNT_DEVIATION
    return _Dip(ratio / max_ratio, score, float(counts[valley] / peaks[valley]))


def _excess_variance(sides: list[Array], expected: float) -> float:
    """The clusters' mean variance less the expected one, as far as the difference is beyond chance."""
    squares = [(side - side.mean()) ** 2 for side in sides]
    excess = sum(side.mean() for side in squares) / 2 - expected
    margin = _EXCESS_ERRORS * np.sqrt(sum(side.var() / len(side) for side in squares)) / 2
    return float(excess - np.clip(excess, -margin, margin))


def _penalised_for_levels(ratio: float, excess: float, levels: _LevelEffects) -> float:
    """Raise a ratio by the signs of one trait behind the answers."""
    # A floor or a ceiling presses the ends of a trait into two piles.
    crowding = min(max(levels.crowding, 1), _MAX_CROWDING)
    # Within a latent class, answers are independent. Within a slice of a trait they agree, which adds variance,
    # and a cut along the answers themselves takes some away.
    penalty = _EXCESS_PENALTY * crowding**2 * excess if excess > 0 else -_SHORTFALL_PENALTY * excess
    return float(ratio * crowding**_CROWDING_POWER + levels.share * penalty)


def _bend(offsets: Array, shares: Array) -> float:
    """The squared length of the rows' weighted mean offset, less what chance gives."""
    mean = shares @ offsets
    by_chance = shares**2 @ np.einsum("ij,ij->i", offsets, offsets)
    return float(np.clip(mean @ mean - by_chance, 0, _MAX_BEND))
