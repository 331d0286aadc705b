"""A flat map of rows."""

import numpy as np

from morula._blocks.block import FIRST_LEVEL, Block
from morula._model.layout import Layout
from morula._model.space import dense_points
from morula._types import Array
from morula.metrics._dependence import grouped

_MOST_COLUMNS = 60


def flat_map(block: Block, weights: Array) -> Array:
    """[row, 2] in [0, 1]: the two leading principal components, blind to the labels, with equal rows jittered apart."""
    heaviest = np.sort(np.argsort(-weights, kind="stable")[:_MOST_COLUMNS])
    coded, scaled = (
        heaviest[heaviest < len(block.codes)],
        heaviest[heaviest >= len(block.codes)] - len(block.codes),
    )
    groups = grouped(Block(block.codes[coded], block.numbers[:0])) + FIRST_LEVEL
    numbers = block.numbers[scaled]
    layout = Layout.of([256] * len(coded))
    points = dense_points(
        Block(groups, numbers), layout, weights[heaviest] * np.where(heaviest < len(block.codes), 2, 1)
    )
    points = np.pad(points - points.mean(axis=0), [(0, 0), (0, 2)])
    rng = np.random.default_rng(0)
    axes = rng.normal(size=(points.shape[1], min(8, points.shape[1])))
    for _ in range(8):
        axes = np.linalg.qr(points.T @ (points @ axes))[0]
    near = points @ axes
    flat = near @ np.linalg.eigh(near.T @ near)[1][:, :-3:-1]
    low, high = np.quantile(flat, [0.002, 0.998], axis=0)
    flat = ((flat - low) / np.maximum(high - low, 1e-6 * (high - low).max() + 1e-300)).clip(0, 1)
    jittered: Array = (0.03 + 0.94 * flat + rng.normal(size=flat.shape) * (0.008 if len(coded) else 0.002)).clip(0, 1)
    return jittered
