"""Merging and splitting clusters. The refits on halves are edited too, so that stability tests the edit as well."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from morula._blocks.threads import ordered_map
from morula._methods.auto_mixture import family_of
from morula._methods.clustering import Clustering, best_of_starts, projected_rows
from morula._methods.matching import NO_PARTNER, overlaps, partners
from morula._methods.single_rule import run_alone
from morula._methods.stability import Refits
from morula._model.edited import Merge, Split, fit_and_edits, with_edit
from morula._types import Array
from morula.errors import MorulaError


@dataclass(frozen=True)
class Tested:
    """A fit to the table, and its refits on halves."""

    fit: Clustering
    refits: Refits

    @property
    def k(self) -> int:
        return self.fit.predictor.k

    def sample_labels(self) -> Array:
        return self.fit.labels(self.refits.sample)

    def stability(self) -> Array:
        return self.refits.stability(self.sample_labels(), self.k)


def numbers_after_merge(k: int, clusters: Collection[int]) -> tuple[int, ...]:
    """The merged cluster takes the lowest of their numbers, and the highest of the others fill the gaps."""
    first, *others = sorted(clusters)
    new_k = k - len(others)
    numbers = np.arange(k)
    numbers[others] = first
    numbers[numbers >= new_k] = [number for number in others if number < new_k]
    return tuple(numbers.tolist())


def split(tested: Tested, cluster: int, seed: int) -> Tested:
    edit = _find_split(tested.fit, cluster, seed)
    if edit is None:
        raise MorulaError(f"Cluster {cluster} cannot be split: its rows are too few, or too much alike.")
    return edited(tested, edit, seed)


def edited(tested: Tested, edit: Merge | Split, seed: int) -> Tested:
    """With this edit, and with the like of it in each refit."""
    fit = _with(tested.fit, edit)
    refits = tested.refits
    if isinstance(edit, Merge):
        edit_refit = partial(_merge_alike, refits, fit.labels(refits.sample), fit.predictor.k)
    else:
        edit_refit = partial(_split_alike, refits, tested.sample_labels() == edit.cluster, seed)
    return Tested(fit, replace(refits, fits=tuple(ordered_map(edit_refit, refits.fits, fit.rows.threads))))


def _with(fit: Clustering, edit: Merge | Split | None) -> Clustering:
    return fit if edit is None else replace(fit, predictor=with_edit(fit.predictor, edit))


def _merge_alike(refits: Refits, labels: Array, k: int, refit: Clustering) -> Clustering:
    """Each cluster keeps its best match in the refit, whose spare clusters join the one that they overlap most."""
    overlap = overlaps(labels, refit.labels(refits.sample), refits.sample.row_weights, (k, refit.predictor.k))
    matched = partners(overlap)
    matched = np.where(matched == NO_PARTNER, overlap.argmax(axis=0), matched)
    _, numbers = np.unique(matched, return_inverse=True)
    return _with(refit, Merge(tuple(numbers.tolist())))


def _split_alike(refits: Refits, in_cluster: Array, seed: int, refit: Clustering) -> Clustering:
    """The refit's cluster that has most of those rows is split afresh, by the refit's own half of the rows."""
    shared = np.bincount(refit.labels(refits.sample), refits.sample.row_weights * in_cluster)
    return _with(refit, _find_split(refit, int(shared.argmax()), seed))


def _find_split(fit: Clustering, cluster: int, seed: int) -> Split | None:
    """Two classes for the cluster's rows, the larger first."""
    sample = fit.rows.gather()
    members = np.flatnonzero(fit.labels(sample) == cluster)
    if len(members) < 2:
        return None
    rows = projected_rows(fit.space, sample.take(members))
    fitted, _ = fit_and_edits(fit.predictor)
    family = family_of(fit.space, fitted.centres, rows.gather())
    halves = run_alone(best_of_starts(rows, family, 2, np.random.default_rng(seed))).centres
    sizes = np.bincount(halves.labels(rows.gather()), rows.gather().weights, 2)
    return Split(cluster, halves.select(np.argsort(-sizes, kind="stable"))) if sizes.all() else None
