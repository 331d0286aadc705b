"""A flat map of rows."""

import numpy as np

from morula._blocks.block import FIRST_LEVEL, Block
from morula._model.layout import Layout
from morula._model.points import ONE_HOT_MISMATCH, dense_points
from morula._numeric import TINY
from morula._types import Array
from morula.metrics._dependence import discretise

_MAX_COLUMNS = 60  # only this many of the heaviest columns are projected
_BYTE_CODES = 256  # a width that fits any column of grouped levels, whose codes are bytes

# Randomised PCA: the dimensions of the subspace that is iterated, and the number of power iterations.
_SUBSPACE_SIZE = 8
_POWER_ITERATIONS = 8

_EDGE_QUANTILES = (0.002, 0.998)  # rows beyond these are drawn at the edge, so that outliers do not shrink the rest
_MIN_RELATIVE_RANGE = 1e-6  # an axis with a smaller range, beside the other's, is not stretched to fill the map
_MARGIN = 0.03  # left free on each side, before jitter

# The standard deviation of the jitter. With categorical columns many rows coincide, so it is larger.
_CATEGORICAL_JITTER = 0.008
_NUMERIC_JITTER = 0.002


def flat_map(block: Block, column_weights: Array, first_level: int) -> Array:
    """[row, 2] in [0, 1]: the two leading principal components, blind to the labels, with equal rows jittered apart.

    `column_weights` has the weights of the block's codes and then those of its numbers. Codes below `first_level` say
    nothing of a row.
    """
    heaviest = np.sort(np.argsort(-column_weights, kind="stable")[:_MAX_COLUMNS])
    is_categorical = heaviest < len(block.codes)
    codes = block.codes[heaviest[is_categorical]]
    numbers = block.numbers[heaviest[~is_categorical] - len(block.codes)]
    costs = column_weights[heaviest] * np.where(is_categorical, ONE_HOT_MISMATCH, 1)

    # Rare levels are grouped, which bounds the number of one-hot dimensions.
    grouped_codes = (discretise(Block(codes, numbers[:0])) + FIRST_LEVEL) * (codes >= first_level)
    layout = Layout.of([_BYTE_CODES] * len(codes))
    points = dense_points(Block(grouped_codes, numbers), layout, costs)

    rng = np.random.default_rng(0)
    coordinates = _in_unit_square(_two_principal_components(points, rng))
    jitter_scale = _CATEGORICAL_JITTER if len(codes) else _NUMERIC_JITTER
    jitter = rng.normal(size=coordinates.shape) * jitter_scale
    jittered: Array = (_MARGIN + (1 - 2 * _MARGIN) * coordinates + jitter).clip(0, 1)
    return jittered


def _two_principal_components(points: Array, rng: np.random.Generator) -> Array:
    """[row, 2], from points of [row, dimension]."""
    centred = points - points.mean(axis=0)
    centred = np.pad(centred, [(0, 0), (0, 2)])  # so that there are two dimensions, however few the points have
    n_dimensions = centred.shape[1]

    basis = rng.normal(size=(n_dimensions, min(_SUBSPACE_SIZE, n_dimensions)))
    for _ in range(_POWER_ITERATIONS):
        basis = np.linalg.qr(centred.T @ (centred @ basis)).Q

    reduced = centred @ basis
    eigenvectors = np.linalg.eigh(reduced.T @ reduced).eigenvectors  # by rising eigenvalue
    leading = eigenvectors[:, ::-1][:, :2]
    components: Array = reduced @ leading
    return components


def _in_unit_square(coordinates: Array) -> Array:
    low, high = np.quantile(coordinates, _EDGE_QUANTILES, axis=0)
    ranges = high - low
    min_range = _MIN_RELATIVE_RANGE * ranges.max() + TINY
    scaled: Array = (coordinates - low) / np.maximum(ranges, min_range)
    return scaled.clip(0, 1)
