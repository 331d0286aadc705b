"""Rows as points in Euclidean space."""

import numpy as np

from morula._blocks.block import Block
from morula._model.layout import Layout
from morula._numeric import safe_divide
from morula._types import Array

ONE_HOT_MISMATCH = 2.0  # the squared distance between two different one-hot vectors


def dense_points(block: Block, layout: Layout, costs: Array) -> Array:
    """A projected block as points of shape (n_rows, n_dimensions), for steps that need distances between rows.

    Categories are one-hot encoded so that a mismatch adds the column's cost to the squared distance. A missing value
    takes its column's mean.
    """
    weights = block.row_weights / block.row_weights.sum()
    dimensions = [np.zeros((block.size, 0))]
    for codes, cost in zip(block.codes, costs, strict=False):
        is_missing = codes < layout.first_level
        levels = np.unique(codes[~is_missing])
        one_hot = (codes[:, None] == levels).astype(float)
        one_hot[is_missing] = safe_divide(weights @ one_hot, weights[~is_missing].sum())
        dimensions.append(one_hot * np.sqrt(cost / ONE_HOT_MISMATCH))
    for numbers, cost in zip(block.numbers, costs[layout.n_categorical :], strict=True):
        is_missing = np.isnan(numbers)
        mean = safe_divide(np.nansum(weights * numbers), weights[~is_missing].sum())
        imputed = np.where(is_missing, mean, numbers)
        dimensions.append(imputed[:, None] * np.sqrt(cost))
    return np.hstack(dimensions)
