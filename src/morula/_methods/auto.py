"""The default method. docs/default-method.md gives the reasons for each step."""

from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np

from morula._blocks.rows import SAMPLE_ROWS, Rows
from morula._methods.auto_ensemble import MEMBER_ROWS, Ensemble, thinned
from morula._methods.auto_k import Choice, Chooser, Suggestion
from morula._methods.auto_mixture import Prepared, level_priors, prepare
from morula._methods.auto_space import Design, default_space, evidence_sample
from morula._methods.base import Method, MixtureSample, NClusters, SearchResult, SystemResult, sampled_rows
from morula._methods.em import classes_in_use, fit_em, with_k_classes
from morula._methods.lloyd import Solution
from morula._methods.options import PositiveInt, TwoOrMore
from morula._methods.verdict import shows_structure
from morula._model.centres import Centres
from morula._model.features import OneOf
from morula._model.space import Space, column_weights
from morula._table.schema import Schema
from morula.membranes import Ask, Cell, PSystem, Steps, run

_MIN_SAMPLE_ROWS_PER_CLUSTER = 20  # in the sample that the members see
_REFIT_N_MEMBERS = 8  # the most members in a refit that measures stability

# EM on a larger sample than the members', before the one step on all rows.
_FINAL_ROWS_PER_CLUSTER = 100  # at least
_FINAL_MAX_ITER = 30
_FINAL_TOLERANCE = 1e-5

# The most clusters that are tried, in turn, for as long as the curve has not levelled off.
_MAX_CLUSTERS = (12, 32, 64)
_MIN_ROWS_PER_TRIED_CLUSTER = 8  # for more than the first of those to be tried
_CHOOSER_SEED = 0  # so that k does not depend on the user's


@dataclass(frozen=True, kw_only=True)
class AutoClusterResult(SystemResult):
    column_weights: dict[str, float]


@dataclass(repr=False, eq=False)
class AutoClusterMethod(Method):
    _name = "auto"
    _chooses_k = True
    _has_default_space = True

    n_clusters: NClusters = None
    _: KW_ONLY
    n_init: PositiveInt | None = None
    max_clusters: TwoOrMore | None = None
    missing: Literal["ignore", "category"] = "ignore"
    scale_use: bool = True

    def _options(self) -> dict[str, Any]:
        """By name, for a method that builds on this one."""
        return {option.name: getattr(self, option.name) for option in fields(AutoClusterMethod)}

    def _lightened(self) -> Self:
        n_members = thinned(_REFIT_N_MEMBERS, self.n_clusters or 1)
        return replace(self, n_init=min(self.n_init or n_members, n_members))

    def _search(self, schema: Schema, rows: Rows) -> SearchResult:
        design = self._design(schema, rows)
        prepared, sample = self._prepare(design.space, rows)
        if self.n_clusters is not None:
            suggestion = None
        elif rows.evidence is rows:  # there are no survey weights, so the same sample serves to choose k
            suggestion = self._suggest_from_sample(prepared, sample, rows)
        else:
            suggestion = self._suggest(schema, rows)
        k = self._fixed_k() if suggestion is None else suggestion.k

        ensemble = Ensemble(prepared, k)
        n_members = self.n_init or ensemble.default_n_members(sample.size)
        system = ensemble.system(n_members if k > 1 else 1)
        outcome = self._run(system, sample)
        centres, inliers = outcome.objects
        larger_sample = None
        if self._sample(rows) is not rows:
            larger_sample = rows.sample().view(prepared.space.project)
            centres = self._finish_on_all_rows(prepared, centres, k, rows)

        space = prepared.space
        return AutoClusterResult(
            space=space,
            predictor=centres,
            sampled=sampled_rows(self._sample(rows), rows),
            suggestion=suggestion,
            notes=design.notes,
            mixture=MixtureSample(prepared.mixture, inliers, larger_sample),
            system=system,
            trace=outcome.trace,
            column_weights=_weights_by_column(schema, space),
        )

    def _design(self, schema: Schema, rows: Rows) -> Design:
        weights = column_weights(schema, self.column_weights)
        return default_space(schema, rows, weights, missing=self.missing, scale_use=self.scale_use)

    def _suggest(self, schema: Schema, rows: Rows) -> Suggestion:
        """Choose k, with no fit. Survey weights have no say in it."""
        rows = rows.evidence.unique_if_few()
        if not schema.fitted:
            return Suggestion(k=1, runner_up=None, curve=None, structure=False)
        prepared, sample = self._prepare(self._design(schema, rows).space, rows)
        return self._suggest_from_sample(prepared, sample, rows)

    def _suggest_among(self, schema: Schema, rows: Rows, ks: list[int]) -> Suggestion:
        """The best of these rising numbers of clusters, or the lowest if the table shows no structure."""
        max_k = max(ks[-1], self.max_clusters or _MAX_CLUSTERS[0])
        suggestion = replace(self, n_clusters=None, max_clusters=max_k)._suggest(schema, rows)
        best, *others = [k for k in suggestion.ranking if k in ks] or ks[:1]
        return suggestion._replace(k=best, runner_up=others[0] if others else None)

    def _suggest_from_sample(self, prepared: Prepared, sample: Rows, rows: Rows) -> Suggestion:
        structure = shows_structure(prepared.space, evidence_sample(rows))
        first, *further = _MAX_CLUSTERS if self.max_clusters is None else (self.max_clusters,)
        choice = latest = self._choose(prepared, sample, first)
        tried = first
        for max_k in further:
            max_k = min(max_k, int(sample.total_weight) // _MIN_ROWS_PER_TRIED_CLUSTER)
            if not (structure and latest.is_unfinished and max_k > tried):
                break
            latest = self._choose(prepared, sample, max_k)
            if latest.is_clear and latest.ranking[0] >= tried:
                choice = latest
            tried = max_k
        if not structure:
            return Suggestion(k=1, runner_up=None, curve=choice.curve, structure=structure)
        best, *others = choice.ranking
        return Suggestion(best, others[0] if others else None, choice.curve, structure, choice.ranking)

    def _choose(self, prepared: Prepared, sample: Rows, max_k: int) -> Choice:
        max_k = max(2, min(max_k, sample.size))
        system = Chooser(Ensemble(prepared, max_k), max_k).system()
        choice: Choice = run(system, sample, seed=_CHOOSER_SEED, n_jobs=sample.threads).objects[0]
        return choice

    def _sample(self, rows: Rows) -> Rows:
        """The rows that the members see."""
        min_rows = _MIN_SAMPLE_ROWS_PER_CLUSTER * (self.n_clusters or 1)
        return rows.sample(max(MEMBER_ROWS, min_rows))

    def _prepare(self, space: Space, rows: Rows) -> tuple[Prepared, Rows]:
        """The weighted space and the family of mixtures, and the members' sample, projected."""
        sample = self._sample(rows).view(space.project)
        return prepare(space, sample.gather()), sample

    def _finish_on_all_rows(self, prepared: Prepared, centres: Centres, k: int, rows: Rows) -> Centres:
        """The members saw a sample; the model's own numbers come from every row."""
        system = PSystem(output="all rows")
        system.add("all rows", partial(_fit_all_rows, prepared, centres, k))
        outcome = self._run(system, rows.view(prepared.space.project))
        final: Centres = outcome.objects[0]
        return final


def _weights_by_column(schema: Schema, space: Space) -> dict[str, float]:
    """0 for a column that only restates others. Dummies each have the weight of the column that they stand for."""
    weights = {column.name: 0.0 for column in schema.fitted}
    for feature in space.features:
        weights |= dict.fromkeys(feature.columns if isinstance(feature, OneOf) else [feature.column], feature.weight)
    return weights


def _fit_all_rows(prepared: Prepared, start: Centres, k: int, cell: Cell) -> Steps[list[Centres]]:
    """A membrane's rule: EM from `start` on a larger sample, then one step on all rows."""
    rows: Rows = cell.data
    sample = rows.sample(max(SAMPLE_ROWS, _FINAL_ROWS_PER_CLUSTER * k))
    solution = yield from fit_em(sample, prepared.mixture, start, _FINAL_MAX_ITER, _FINAL_TOLERANCE)

    stats = yield Ask(rows, solution.centres.e_step)
    # The priors are taken again from all rows, so that they cover rare levels too.
    family = prepared.mixture.with_priors(level_priors(prepared.space, stats.counts.sum(axis=1)))
    centres = family.m_step(stats, solution.centres)
    if classes_in_use(centres, sample.gather()) < start.k:
        centres = start

    solution = yield from with_k_classes(rows, family, Solution(centres, stats, 1), k)
    # By the classes' own shares, not `by_size`: `stats` may belong to other centres than these.
    largest_first = np.argsort(solution.centres.bias, kind="stable")
    return [solution.centres.select(largest_first)]
