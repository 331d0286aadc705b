"""Choosing rows that lie far apart, as starting centres."""

import numpy as np

from morula._kernels.jit import helper, kernel
from morula._types import Array

SAME = 1e-12  # a distance below this is rounding


@helper
def _distances(codes: Array, numbers: Array, costs: Array, first_level: int, seed: int, out: Array) -> None:
    n = len(out)
    for i in range(n):
        out[i] = 0.0
    for column in range(len(codes)):
        level, cost = codes[column, seed], costs[column]
        for i in range(n):
            out[i] += cost if (codes[column, i] != level) & (codes[column, i] >= first_level) else 0.0
    for d in range(len(numbers)):
        centre, cost = (
            numbers[d, seed] if numbers[d, seed] == numbers[d, seed] else 0.0,
            costs[len(codes) + d],
        )
        for i in range(n):
            gap = numbers[d, i] - centre
            out[i] += cost * gap * gap if gap == gap else 0.0


@kernel
def spread_rows(codes: Array, numbers: Array, costs: Array, first_level: int, pull: Array, draws: Array) -> Array:
    """Up to `len(draws)` rows, each chosen by `pull` times its distance from those before it.

    With no columns in `draws` the largest product wins (Cao). Otherwise each uniform draw proposes a row
    in proportion to the product, and the one that leaves the least total wins (greedy k-means++).
    """
    k, trials = draws.shape
    n = len(pull)
    chosen = np.zeros(k, np.int64)
    nearest, kept, trial = np.ones(n), np.zeros(n), np.zeros(n)
    for j in range(k):
        total, top, leader = 0.0, 0.0, -1
        for i in range(n):
            score = pull[i] * nearest[i] if nearest[i] > SAME else 0.0
            total += score
            if score > top * (1 + 1e-12):
                top, leader = score, i
        if leader < 0:
            return chosen[:j]
        least = np.inf
        for t in range(max(1, trials if j else 0)):
            candidate = leader
            if trials:
                left = draws[j, t] * total
                for i in range(n):
                    left -= pull[i] * nearest[i] if nearest[i] > SAME else 0.0
                    if left < 0:
                        candidate = i
                        break
            _distances(codes, numbers, costs, first_level, candidate, trial)
            remaining = 0.0
            for i in range(n):
                if j:
                    trial[i] = min(trial[i], nearest[i])
                remaining += pull[i] * trial[i]
            if remaining < least:
                least, chosen[j] = remaining, candidate
                kept, trial = trial, kept
        nearest, kept = kept, nearest
    return chosen
