"""How well two partitions agree. All start from their contingency table, which adds up over blocks."""

import numpy as np

from morula._types import Array


def contingency(truth: Array, labels: Array, weights: Array | None = None) -> Array:
    """[class, cluster], for labels that count from 0."""
    rows, columns = int(truth.max()) + 1, int(labels.max()) + 1
    return np.bincount(truth.astype(np.int64) * columns + labels, weights, rows * columns).reshape(rows, columns)


def _pairs(table: Array) -> tuple[float, float, float, float]:
    """Pairs of rows together in both partitions, in the first, in the second, and all pairs."""
    table = table.astype(float)
    both, first, second = (float((part * (part - 1)).sum() / 2) for part in (table, table.sum(1), table.sum(0)))
    return both, first, second, float(table.sum() * (table.sum() - 1) / 2)


def adjusted_rand(table: Array) -> float:
    both, first, second, pairs = _pairs(table)
    chance = first * second / pairs if pairs else 0.0
    most = (first + second) / 2
    return (both - chance) / (most - chance) if most != chance else 1.0


def rand(table: Array) -> float:
    both, first, second, pairs = _pairs(table)
    return 1 - (first + second - 2 * both) / pairs if pairs else 1.0


def purity(table: Array) -> float:
    return float(table.max(axis=0).sum() / table.sum())


def matched_accuracy(table: Array) -> float:
    from scipy.optimize import linear_sum_assignment

    return float(table[linear_sum_assignment(table, maximize=True)].sum() / table.sum())


def f_measure(table: Array) -> float:
    """Each class's best F score over the clusters, weighted by its size."""
    scores = 2 * table / np.maximum(table.sum(1)[:, None] + table.sum(0), 1e-300)
    return float(scores.max(axis=1) @ table.sum(1) / table.sum())


def best_jaccards(table: Array) -> Array:
    """For each class, its greatest overlap with one cluster; NaN for a class with no rows."""
    overlaps = (table / np.maximum(table.sum(1)[:, None] + table.sum(0) - table, 1e-300)).max(axis=1)
    return np.where(table.sum(1) > 0, overlaps, np.nan)


INDICES = {
    "ari": adjusted_rand,
    "rand": rand,
    "accuracy": matched_accuracy,
    "purity": purity,
    "f_measure": f_measure,
}
