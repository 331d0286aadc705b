"""Refitting an earlier model to new rows, so that each class stays the class that it was.

docs/steering.md gives the reasons for each step.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import msgspec
import numpy as np

from morula._blocks.block import Block
from morula._blocks.rows import Rows
from morula._methods.auto import AutoClusterMethod
from morula._methods.auto_mixture import family_of
from morula._methods.base import Method, SearchResult
from morula._methods.clustering import Clustering, best_of_starts
from morula._methods.editing import Tested, edited
from morula._methods.em import Mixture, free_parameters, from_labels
from morula._methods.latent_class import LatentClassMethod
from morula._methods.single_rule import run_alone
from morula._methods.stability import refit_on_halves
from morula._model.centres import Centres, Predictor
from morula._model.edited import Split, Unedited, fit_and_edits, with_edit
from morula._model.model import Model
from morula._model.space import Space
from morula._model.steered import Steered
from morula._model.widening import widened
from morula._table.schema import Schema
from morula._types import Array
from morula.errors import MorulaError

_GUIDED = ("examples", "outcome")  # methods whose clusters the columns alone would not give again
_METHODS = ("auto", "latent-class", *_GUIDED)

_SHARE_ITER = 50
_MIN_SHARE = 1e-4  # of a class that has gone, so that it could come back
_MIN_ROWS = 10  # a class with fewer stays as it was, and so does one with under this share of what it had:
_MIN_KEPT_SHARE = 0.1
_MAX_ITER = 20
_MIN_GAIN = 0.02  # for each row. EM stops here, since smaller gains only slide the borders along a continuum
_SHARE_STEPS = (1.0, 0.75, 0.5, 0.25, 0.0)  # of the way from the earlier log shares to the new, tried in turn
_STEADY_AGREEMENT = 0.965


class Suitability(NamedTuple):
    """How well the earlier model suits the new rows."""

    agreement: float  # the share of the rows that it gives the same cluster as the refit does
    retained: float  # its gain in log likelihood over one class, as a share of the best gain of a new fit
    far_share: float  # of the rows that it finds far from every cluster


@dataclass(frozen=True, kw_only=True)
class NextWaveResult(SearchResult):
    suitability: Suitability


@dataclass(repr=False, eq=False, kw_only=True)
class NextWaveMethod(Method):
    _name = "like"
    _chooses_k = True

    model: Any = None

    def _search(self, schema: Schema, rows: Rows) -> NextWaveResult:
        space, earlier = widened(self.model.space, self.model.predictor, schema)
        block = space.project(rows.sample().gather())
        fitted, edits = fit_and_edits(earlier)
        max_iter = 1 if self.model.method in _GUIDED else _MAX_ITER

        as_seen = fitted.transform(block)
        family = _family(space, fitted, block)
        start = _with_new_shares(fitted.centres, as_seen)
        centres = _refitted(family, fitted.centres, start, as_seen, max_iter)
        predictor: Predictor = fitted.with_centres(_with_steady_borders(fitted.centres, centres, as_seen))
        for edit in edits:
            if isinstance(edit, Split):
                members = block.take(np.flatnonzero(predictor.labels(block) == edit.cluster))
                edit = Split(edit.cluster, _refitted_halves(space, edit.halves, members))
            predictor = with_edit(predictor, edit)

        old_labels, old_costs = earlier.nearest(block)
        suitability = Suitability(
            agreement=float(np.average(old_labels == predictor.labels(block), weights=block.weights)),
            retained=self._retained(family, start, centres, as_seen),
            far_share=float(np.average(old_costs > self.model.far_cost, weights=block.weights)),
        )
        guide = "the earlier model" if self.model.method in _GUIDED else ""
        return NextWaveResult(
            space=space, predictor=predictor, names=self.model.names, guide=guide, suitability=suitability
        )

    def _retained(self, family: Mixture, start: Centres, refitted: Centres, block: Block) -> float:
        if start.k == 1:
            return 1.0
        best = refitted.e_step(block).objective
        if self.model.method not in _GUIDED:
            starts = best_of_starts(Rows.of(block, is_unique=True), family, start.k, np.random.default_rng(0))
            best = min(best, run_alone(starts).objective)
        one_class = from_labels(block, family, np.zeros(block.size, np.int32))
        baseline = one_class.e_step(block).objective
        # A fit gains about half a unit for each parameter on its own rows, and loses as much on other rows.
        by_chance = family.weights.mean() * free_parameters(start) / 2
        earlier = start.e_step(block).objective - by_chance
        possible = baseline - best - by_chance
        return float(np.clip((baseline - earlier) / max(possible, by_chance), 0, 1))

    def _tested(self, schema: Schema, rows: Rows, fit: Clustering) -> Tested:
        """Stability means what it did in the earlier wave: the earlier method is run afresh, and edited alike."""
        fitted, edits = fit_and_edits(fit.predictor)
        missing = "category" if fit.space.counts_blanks else "ignore"
        options: dict[str, Any] = {"n_clusters": fitted.k, "missing": missing, "random_state": self.random_state}
        method: Method = AutoClusterMethod(**options, scale_use=bool(fit.space.batteries))
        if self.model.method == "latent-class":
            method = LatentClassMethod(**options)
        refits = refit_on_halves(method, schema, rows, is_tested=self.model.method not in _GUIDED)
        tested = Tested(replace(fit, predictor=fitted), refits)
        for edit in edits:
            tested = edited(tested, edit, seed=0)
        return tested


def check_refittable(model: Model) -> None:
    if model.method not in _METHODS or not model.space.features:
        raise MorulaError(
            f"`like=` refits a model of the default method or of latent classes, and this one is by {model.method}. "
            "To label new rows with it as it is, use assign."
        )


def _family(space: Space, fitted: Unedited, block: Block) -> Mixture:
    family = family_of(space, fitted.centres, block)
    return family.with_scores(len(fitted.scores.bounds), fitted.weight) if isinstance(fitted, Steered) else family


def _refitted_halves(space: Space, halves: Centres, members: Block) -> Centres:
    if not members.size:
        return halves
    return _refitted(family_of(space, halves, members), halves, _with_new_shares(halves, members), members, max_iter=1)


def _with_new_shares(centres: Centres, block: Block) -> Centres:
    """EM on the classes' shares alone, so that a change of size is not taken for a change of profile."""
    costs = centres.costs(block) - centres.bias
    likelihoods = np.exp(costs.min(axis=1, keepdims=True) - costs)
    shares = np.full(centres.k, 1 / centres.k)
    for _ in range(_SHARE_ITER):
        shares *= (block.weights / (likelihoods @ shares)) @ likelihoods
        shares = (shares / shares.sum()).clip(_MIN_SHARE)
    return msgspec.structs.replace(centres, bias=-np.log(shares))


def _refitted(family: Mixture, earlier: Centres, start: Centres, block: Block, max_iter: int) -> Centres:
    """EM for the classes that still have rows. Left free, one that has gone would take over part of another."""
    shares = np.exp(-start.bias)
    is_free = (shares * block.weights.sum() >= _MIN_ROWS) & ~_has_dwindled(earlier, start)
    if not is_free.any():
        return start
    centres = start
    stats = centres.e_step(block)
    for iteration in range(max_iter):
        free = np.flatnonzero(is_free)
        refitted = family.m_step(stats.select(free), centres.select(free))
        if refitted.k < len(free):
            break
        candidate = _with_classes(centres, free, refitted)
        new_stats = candidate.e_step(block)
        if iteration and stats.objective - new_stats.objective < _MIN_GAIN * block.weights.sum():
            break
        centres, stats = candidate, new_stats
    return centres


def _has_dwindled(earlier: Centres, now: Centres) -> Array:
    has_dwindled: Array = np.exp(earlier.bias - now.bias) < _MIN_KEPT_SHARE
    return has_dwindled


def _with_steady_borders(earlier: Centres, refitted: Centres, block: Block) -> Centres:
    """A class that grows draws in the rows at its borders. The shares go only as far as leaves most rows in place."""
    earlier_labels = earlier.labels(block)
    costs = refitted.costs(block) - refitted.bias
    from_bias = np.where(_has_dwindled(earlier, refitted), refitted.bias, earlier.bias)
    for step in _SHARE_STEPS:
        bias = step * refitted.bias + (1 - step) * from_bias
        if np.average((costs + bias).argmin(axis=1) == earlier_labels, weights=block.weights) >= _STEADY_AGREEMENT:
            break
    return msgspec.structs.replace(refitted, bias=bias + np.log(np.exp(-bias).sum()))


def _with_classes(centres: Centres, numbers: Array, new: Centres) -> Centres:
    """With the classes of these numbers replaced. Together they keep their share."""
    tables = {name: getattr(centres, name).copy() for name in ("bias", "table", "normal", "precision_cholesky")}
    # A level that a kept class has no cost for is new, and must not draw rows to it.
    tables["table"] = np.where(centres.table == 0, new.table.max(axis=1, keepdims=True), centres.table)
    for name, table in tables.items():
        table[..., numbers] = getattr(new, name)
    tables["bias"][numbers] -= np.log(np.exp(-centres.bias[numbers]).sum())
    return msgspec.structs.replace(centres, **tables)
