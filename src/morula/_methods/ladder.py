"""Solutions for other numbers of clusters, each reached from its neighbour by one split or one merge, and then EM."""

from dataclasses import replace
from functools import partial

import numpy as np

from morula._blocks.block import Block
from morula._blocks.threads import ordered_map
from morula._methods.base import MixtureSample
from morula._methods.clustering import Clustering
from morula._methods.editing import Tested
from morula._methods.em import Mixture, fit_em, from_labels
from morula._methods.matching import kept_numbers, overlaps
from morula._methods.single_rule import run_alone
from morula._model.centres import Centres
from morula._numeric import safe_divide
from morula._types import Array

_SPLIT_ITER = 3  # times that the rows of each class are shared out between its two halves
_MIN_HALF_SHARE = 0.03  # of a class; a split that parts fewer rows from it is taken only if there is no other
_MAX_ITER = 25
_TOLERANCE = 4e-3
_LARGER_SAMPLE_ITER = 3


class Ladder:
    """The solutions around one fit. Each is found when it is first needed, with its refits on halves."""

    def __init__(self, first: Tested, seed: int) -> None:
        self._seed = seed
        self._by_k = {first.k: first}

    def solutions(self, ks: list[int]) -> dict[int, Tested]:
        """By k, those of these that the rows allow."""
        for k in (min(ks), max(ks)):
            self._climb_to(k)
        return {k: self._by_k[k] for k in ks if k in self._by_k}

    def _climb_to(self, k: int) -> None:
        start = self._by_k[min(self._by_k, key=lambda known: abs(known - k))]
        step = 1 if k > start.k else -1
        ks = range(start.k + step, k + step, step)
        # The fit and each refit climb on their own.
        climb = partial(_climb, ks, self._seed)
        fits, *refits = ordered_map(climb, [start.fit, *start.refits.fits], start.fit.rows.threads)
        for index, fit in enumerate(fits):
            if fit.predictor.k == ks[index]:
                self._by_k[ks[index]] = Tested(fit, replace(start.refits, fits=tuple(one[index] for one in refits)))


def _climb(ks: range, seed: int, fit: Clustering) -> list[Clustering]:
    """A fit for each k in turn. Where no further class can be made, the last one stands in."""
    fits = []
    for k in ks:
        fit = step_towards(fit, k, seed)
        fits.append(fit)
    return fits


def step_towards(fit: Clustering, k: int, seed: int) -> Clustering:
    """With one class more or fewer. The classes keep their numbers as far as they can."""
    assert fit.mixture is not None
    centres = fit.predictor.centres
    if centres.k == k:
        return fit
    family, rows, larger_sample, convergence = fit.mixture
    block = rows.gather()
    labels = centres.labels(block)
    if k > centres.k:
        start_labels = _with_best_split(fit.mixture, centres, labels, np.random.default_rng([seed, k]))
    else:
        start_labels = _with_best_merge(block, family, labels, centres.k)
    start = from_labels(block, family, start_labels)
    max_iter, tolerance = convergence or (_MAX_ITER, _TOLERANCE)
    refitted = run_alone(fit_em(rows, family, start, max_iter, tolerance)).centres
    if larger_sample is not None:
        refitted = run_alone(fit_em(larger_sample, family, refitted, _LARGER_SAMPLE_ITER, tolerance)).centres

    new_k = centres.k + np.sign(k - centres.k)
    for new in (refitted, start):  # EM may have lost a class
        overlap = overlaps(labels, new.labels(block), block.weights, (centres.k, new.k))
        if np.count_nonzero(overlap.sum(axis=0)) == new.k == new_k:
            return replace(fit, predictor=fit.predictor.with_centres(new.select(np.argsort(kept_numbers(overlap)))))
    return fit


def _with_best_split(mixture: MixtureSample, centres: Centres, labels: Array, rng: np.random.Generator) -> Array:
    """Every class is cut in two at once. Only the cut that lowers its rows' costs most is kept, as class k."""
    block = mixture.rows.gather()
    family = replace(mixture.family, is_joint=None)  # a long class is to be cut across, which covariances would hide
    k = centres.k
    rows = np.arange(block.size)
    is_second = np.empty(block.size, bool)
    is_second[np.lexsort((rng.random(block.size), labels))] = rows % 2  # at random, and half of each class
    for _ in range(_SPLIT_ITER):
        stats = family.layout.sufficient_stats(block, (labels + k * is_second).astype(np.int32), 2 * k)
        costs = family.m_step(stats._replace(weight_sums=np.ones(2 * k))).costs(block)
        is_second = costs[rows, labels + k] < costs[rows, labels]

    sizes = np.bincount(labels + k * is_second, block.weights, 2 * k).reshape(2, k)
    gains = _split_gains(mixture, centres, labels, is_second, sizes)
    is_lopsided = sizes.min(axis=0) < _MIN_HALF_SHARE * sizes.sum(axis=0)
    best = np.lexsort((-gains, is_lopsided, sizes.min(axis=0) == 0))[0]
    return np.where((labels == best) & is_second, k, labels).astype(np.int32)


def _split_gains(mixture: MixtureSample, centres: Centres, labels: Array, is_second: Array, sizes: Array) -> Array:
    """[class]: what the log likelihood of its own rows gains from its two halves."""
    block = mixture.rows.gather()
    rows = np.arange(block.size)
    # Halves with no rows get no class, so the others are numbered anew.
    half_of = (np.cumsum(sizes.ravel() > 0) - 1).astype(np.int32).reshape(sizes.shape)
    half_costs = from_labels(block, mixture.family, half_of[is_second.astype(int), labels]).costs(block)
    as_halves = np.logaddexp(*-half_costs[rows, half_of[:, labels]])
    _, costs = centres.nearest(block)
    return np.bincount(labels, block.weights * (as_halves + costs), centres.k)


def _with_best_merge(block: Block, family: Mixture, labels: Array, k: int) -> Array:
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
