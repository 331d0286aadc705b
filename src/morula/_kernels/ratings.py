"""Each row's ratings as a level and a pattern."""

import math

import numpy as np

from morula._kernels.jit import kernel
from morula._types import Array

_TILE_ROWS = 512  # so that a tile's items stay in the cache for all three passes


@kernel
def split_ratings(
    items: Array,
    item_means: Array,
    level_scale: float,
    prior_answers: float,
    min_answers: int,
    level_index: int,
    out: Array,
) -> None:
    """What `Battery` describes, in place on `out` of shape (n_numbers, n_rows)."""
    counts = np.zeros(_TILE_ROWS)
    levels = np.zeros(_TILE_ROWS)
    scales = np.zeros(_TILE_ROWS)
    for first in range(0, out.shape[1], _TILE_ROWS):
        n_rows = min(_TILE_ROWS, out.shape[1] - first)
        for i in range(n_rows):
            counts[i] = levels[i] = scales[i] = 0.0
        for item in range(len(items)):
            answers = out[items[item], first : first + n_rows]
            for i in range(n_rows):
                is_answered = not math.isnan(answers[i])
                counts[i] += 1.0 if is_answered else 0.0
                levels[i] += answers[i] - item_means[item] if is_answered else 0.0
        for i in range(n_rows):
            has_level = counts[i] >= min_answers
            levels[i] = levels[i] / counts[i] if has_level else 0.0
            out[level_index, first + i] = levels[i] / level_scale if has_level else np.nan

        for item in range(len(items)):
            answers = out[items[item], first : first + n_rows]
            for i in range(n_rows):
                scales[i] += 0.0 if math.isnan(answers[i]) else (answers[i] - levels[i]) ** 2
        for i in range(n_rows):
            has_spread = counts[i] >= min_answers
            scales[i] = math.sqrt((counts[i] - 1 + prior_answers) / (scales[i] + prior_answers)) if has_spread else 1.0

        for item in range(len(items)):
            answers = out[items[item], first : first + n_rows]
            for i in range(n_rows):
                answers[i] = (answers[i] - levels[i]) * scales[i]
