"""Choosing rows that lie far apart, as starting centres."""

import math

import numpy as np

from morula._kernels.jit import helper, kernel
from morula._types import Array

DISTANCE_TOLERANCE = 1e-12  # a distance below this is rounding
_TIE_TOLERANCE = 1e-12  # relative; keeps rounding from breaking a tie between rows


@kernel
def spread_rows(
    codes: Array, numbers: Array, column_costs: Array, first_level: int, row_weights: Array, draws: Array
) -> Array:
    """The indices of up to k rows. A row's score is its weight times its distance from those already chosen.

    `draws` has shape (k, n_trials). With no trials the highest score wins (Cao). Otherwise each uniform draw proposes
    a row in proportion to its score, and the one that leaves the least potential wins (greedy k-means++).
    """
    k, n_trials = draws.shape
    n_rows = len(row_weights)
    chosen = np.zeros(k, np.int64)
    # Each row's distance to the nearest chosen row: as it is, with the best candidate, and with the current one.
    nearest = np.ones(n_rows)
    best_nearest = np.zeros(n_rows)
    trial_nearest = np.zeros(n_rows)
    for j in range(k):
        score_sum = 0.0
        top_score = 0.0
        top_row = -1
        for i in range(n_rows):
            score = row_weights[i] * nearest[i] if nearest[i] > DISTANCE_TOLERANCE else 0.0
            score_sum += score
            if score > top_score * (1 + _TIE_TOLERANCE):
                top_score = score
                top_row = i
        if top_row < 0:  # every row equals a chosen one
            return chosen[:j]

        best_potential = np.inf
        n_candidates = max(1, n_trials) if j > 0 else 1
        for trial in range(n_candidates):
            candidate = top_row
            if n_trials:
                candidate = _row_at(draws[j, trial] * score_sum, row_weights, nearest, top_row)
            _fill_distances(codes, numbers, column_costs, first_level, candidate, trial_nearest)
            potential = 0.0
            for i in range(n_rows):
                if j > 0:
                    trial_nearest[i] = min(trial_nearest[i], nearest[i])
                potential += row_weights[i] * trial_nearest[i]
            if potential < best_potential:
                best_potential = potential
                chosen[j] = candidate
                best_nearest, trial_nearest = trial_nearest, best_nearest
        nearest, best_nearest = best_nearest, nearest
    return chosen


@helper
def _row_at(position: float, row_weights: Array, nearest: Array, fallback: int) -> int:
    """The row at `position` when the scores are laid end to end, or `fallback` if rounding puts it past them all."""
    for i in range(len(row_weights)):
        position -= row_weights[i] * nearest[i] if nearest[i] > DISTANCE_TOLERANCE else 0.0
        if position < 0:
            return i
    return fallback


@helper
def _fill_distances(codes: Array, numbers: Array, column_costs: Array, first_level: int, row: int, out: Array) -> None:
    """Set `out` to every row's weighted mismatches and squared differences from one row. Missing cells add nothing."""
    n_rows = len(out)
    for i in range(n_rows):
        out[i] = 0.0
    for column in range(len(codes)):
        code = codes[column, row]
        cost = column_costs[column]
        for i in range(n_rows):
            is_mismatch = (codes[column, i] != code) & (codes[column, i] >= first_level)
            out[i] += cost if is_mismatch else 0.0
    for d in range(len(numbers)):
        centre = 0.0 if math.isnan(numbers[d, row]) else numbers[d, row]
        cost = column_costs[len(codes) + d]
        for i in range(n_rows):
            difference = numbers[d, i] - centre
            out[i] += 0.0 if math.isnan(difference) else cost * difference * difference
