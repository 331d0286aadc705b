"""How much each column has to do with given groups of rows."""

import numpy as np

from morula._model.layout import Layout, SufficientStats
from morula._numeric import safe_divide
from morula._types import Array

_MIN_SCATTER = 1e-9  # for each row; a number with less is constant but for rounding


def relevance(layout: Layout, stats: SufficientStats) -> Array:
    """[column]: its χ² with the groups, less the mean that chance gives, over the root of that mean. At least 0."""
    n_groups = len(stats.weight_sums)
    counts = stats.counts * layout.level_mask
    level_totals = counts.sum(axis=1, keepdims=True)
    answered = layout.column_sums(counts)
    expected = level_totals * safe_divide(answered, answered.sum(axis=1, keepdims=True))[layout.column_of]
    of_levels = layout.column_sums(safe_divide((counts - expected) ** 2, expected).sum(axis=1))
    free_levels = (layout.column_sums((level_totals[:, 0] > 0).astype(float)) - 1).clip(1)

    # For a number, χ² is the number of rows times the share of its variance that lies between the groups.
    observed, sums, squares = (stats.moments[start::3] for start in range(3))
    n_rows = observed.sum(axis=1)
    of_mean = safe_divide(sums.sum(axis=1) ** 2, n_rows)
    between = safe_divide(sums**2, observed).sum(axis=1) - of_mean
    total = squares.sum(axis=1) - of_mean
    of_numbers = n_rows * safe_divide(between * (total > _MIN_SCATTER * n_rows), total)

    by_chance = np.append(free_levels, np.ones(len(n_rows))) * max(n_groups - 1, 1)
    excess: Array = (np.append(of_levels, of_numbers) - by_chance) / np.sqrt(by_chance)
    return excess.clip(0)
