"""A typical row for each cluster: the one that differs least from its other rows, by Gower's distance."""

import numpy as np

from morula._blocks.block import FIRST_LEVEL
from morula._report.figures import Figures
from morula._report.profile import LabelledRows
from morula._report.rules import IS, UP_TO, passing_weights
from morula._types import Array

_BASE_WEIGHT = 0.1  # of a column, to which its strength is added


def typical_rows(figures: Figures, candidates: LabelledRows) -> dict[int, int]:
    """By cluster, an index among the candidates. A blank is like a blank, and unlike any answer."""
    space = figures.space
    distances = _mean_distances(figures)
    codes = space.space.project(candidates.block).codes
    totals = np.zeros(len(candidates.labels))
    for index, column in enumerate(space.columns):
        if column.role == "fit":
            levels = space.layout.offsets[index] + codes[index].astype(int)
            totals += (_BASE_WEIGHT + figures.strengths[index]) * distances[levels, candidates.labels]
    order = np.lexsort((totals, candidates.labels))
    clusters, firsts = np.unique(candidates.labels[order], return_index=True)
    return dict(zip(clusters.tolist(), order[firsts].tolist(), strict=True))


def _mean_distances(figures: Figures) -> Array:
    """[level, cluster]: from a cell of that level to the cluster's cells, each from 0 to 1."""
    layout = figures.space.layout
    column = layout.column_of
    ranks = (np.arange(len(column)) - layout.offsets[column] - FIRST_LEVEL)[:, None]
    shares = figures.shares[IS, :, 1:] * layout.level_mask

    # Σ p |rank - other rank|, from the shares and the summed ranks of the levels up to each.
    ranks_up_to = passing_weights(layout, shares * ranks)[UP_TO]
    mean_ranks = layout.column_sums(shares * ranks)[column]
    rank_gaps = ranks * (2 * figures.shares[UP_TO, :, 1:] - 1) + mean_ranks - 2 * ranks_up_to
    n_steps = (np.diff(layout.offsets) - FIRST_LEVEL - 1).clip(1)[column, None]
    among_answers = np.where(figures.space.is_ordered[column, None], rank_gaps / n_steps, 1 - shares)

    blanks = figures.blank_shares[column, 1:]
    return np.where(layout.level_mask, blanks + (1 - blanks) * among_answers, 1 - blanks)
