"""Solutions for other numbers of clusters, each reached from its neighbour by one split or one merge, and then EM."""

from dataclasses import replace
from functools import partial

import numpy as np

from morula._blocks.threads import one_blas_thread, ordered_map
from morula._methods.clustering import Clustering
from morula._methods.editing import Tested
from morula._methods.em import fit_em, from_labels
from morula._methods.matching import kept_numbers, overlaps
from morula._methods.single_rule import run_alone
from morula._methods.split_merge import with_best_merge, with_best_split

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

    @one_blas_thread()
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
        start_labels = with_best_split(block, family, centres, labels, np.random.default_rng([seed, k]))
    else:
        start_labels = with_best_merge(block, family, labels, centres.k)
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
