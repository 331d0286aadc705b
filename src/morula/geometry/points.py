"""A few rows as a dense matrix, for the steps that need distances between pairs of them."""

import numpy as np

from morula.arrays import Array
from morula.blocks.block import Block
from morula.geometry.layout import Layout


def dense_points(block: Block, layout: Layout, costs: Array) -> Array:
    """[row, dimension]: a mismatch is at squared distance `cost`, and a blank sits at its column's mean."""
    weights, pieces = block.row_weights / block.row_weights.sum(), [np.zeros((block.size, 0))]
    for codes, cost in zip(block.codes, costs, strict=False):
        blank = codes < layout.first_level
        hot = (codes[:, None] == np.unique(codes[~blank])).astype(float)
        hot[blank] = weights @ hot / max(weights[~blank].sum(), 1e-300)
        pieces.append(hot * np.sqrt(cost / 2))
    for numbers, cost in zip(block.numbers, costs[layout.columns :], strict=True):
        blank = np.isnan(numbers)
        mean = np.nansum(weights * numbers) / max(weights[~blank].sum(), 1e-300)
        pieces.append(np.where(blank, mean, numbers)[:, None] * np.sqrt(cost))
    return np.hstack(pieces)
