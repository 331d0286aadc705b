"""Cutting one class of a mixture in two, making one of two, and both in turn to leave a poor optimum."""

from dataclasses import replace

import numpy as np

from morula._blocks.block import Block
from morula._blocks.rows import Rows
from morula._methods.em import Mixture, fit_em, from_labels
from morula._methods.lloyd import Solution
from morula._model.centres import Centres
from morula._numeric import safe_divide
from morula._types import Array
from morula.membranes import Steps

_SPLIT_ITER = 3  # times that the rows of each class are shared out between its two halves
_MIN_HALF_SHARE = 0.03  # of a class; a split that parts fewer rows from it is taken only if there is no other
_SETTLING_ITER = 4  # of EM between a split and a merge


def split_and_merge(
    rows: Rows, family: Mixture, best: Solution[Centres], max_iter: int, tolerance: float
) -> Steps[Solution[Centres]]:
    """EM can end with two groups in one class and one group in two. Split and merge while the likelihood gains."""
    block = rows.gather()
    k = best.centres.k
    rng = np.random.default_rng(0)  # so that a start with no chance in it has one result
    for _ in range(k - 1):
        labels = with_best_split(block, family, best.centres, best.centres.labels(block), rng)
        wider = yield from fit_em(rows, family, from_labels(block, family, labels), _SETTLING_ITER, tolerance)
        if wider.centres.k <= k:
            break
        labels = with_best_merge(block, family, wider.centres.labels(block), k + 1)
        candidate = yield from fit_em(rows, family, from_labels(block, family, labels), max_iter, tolerance)
        if candidate.centres.k < k or best.objective - candidate.objective <= tolerance * rows.total_weight:
            break
        best = candidate
    return best


def with_best_split(block: Block, family: Mixture, centres: Centres, labels: Array, rng: np.random.Generator) -> Array:
    """Every class is cut in two at once. Only the cut that lowers its rows' costs most is kept, as class k."""
    # A long class is to be cut across, which covariances would hide.
    uncorrelated = replace(family, is_joint=None)
    k = centres.k
    rows = np.arange(block.size)
    is_second = np.empty(block.size, bool)
    is_second[np.lexsort((rng.random(block.size), labels))] = rows % 2  # at random, and half of each class
    for _ in range(_SPLIT_ITER):
        stats = family.layout.sufficient_stats(block, (labels + k * is_second).astype(np.int32), 2 * k)
        costs = uncorrelated.m_step(stats._replace(weight_sums=np.ones(2 * k))).costs(block)
        is_second = costs[rows, labels + k] < costs[rows, labels]

    sizes = np.bincount(labels + k * is_second, block.weights, 2 * k).reshape(2, k)
    gains = _split_gains(block, family, centres, labels, is_second, sizes)
    is_lopsided = sizes.min(axis=0) < _MIN_HALF_SHARE * sizes.sum(axis=0)
    best = np.lexsort((-gains, is_lopsided, sizes.min(axis=0) == 0))[0]
    return np.where((labels == best) & is_second, k, labels).astype(np.int32)


def _split_gains(
    block: Block, family: Mixture, centres: Centres, labels: Array, is_second: Array, sizes: Array
) -> Array:
    """[class]: what the log likelihood of its own rows gains from its two halves."""
    rows = np.arange(block.size)
    # Halves with no rows get no class, so the others are numbered anew.
    half_of = (np.cumsum(sizes.ravel() > 0) - 1).astype(np.int32).reshape(sizes.shape)
    half_costs = from_labels(block, family, half_of[is_second.astype(int), labels]).costs(block)
    as_halves = np.logaddexp(*-half_costs[rows, half_of[:, labels]])
    _, costs = centres.nearest(block)
    return np.bincount(labels, block.weights * (as_halves + costs), centres.k)


def with_best_merge(block: Block, family: Mixture, labels: Array, k: int) -> Array:
    """By Ward's criterion. By the likelihood, one wide class would swallow all the others in turn."""
    layout = family.layout
    stats = layout.sufficient_stats(block, labels, k)
    scales = np.sqrt(np.append(family.weights[layout.column_of], family.weights[layout.n_categorical :]))
    centres = scales[:, None] * np.vstack([layout.shares(stats.counts), np.nan_to_num(stats.means)])
    products = centres.T @ centres
    distances = np.diag(products)[:, None] + np.diag(products) - 2 * products
    sizes = stats.weight_sums
    losses = distances * safe_divide(np.outer(sizes, sizes), sizes[:, None] + sizes)
    losses[np.tril_indices(k)] = np.inf
    staying, leaving = np.unravel_index(losses.argmin(), losses.shape)
    merged: Array = np.where(labels == leaving, staying, labels - (labels > leaving))
    return merged.astype(np.int32)
