"""The default method. docs/default-method.md gives the reasons for each step."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from morula._blocks.rows import Rows
from morula._methods.auto_ensemble import MEMBER_ROWS, Ensemble
from morula._methods.auto_k import Chooser, Suggestion
from morula._methods.auto_space import Prepared, level_priors, prepare, winsorised_space
from morula._methods.base import Method, NClusters, SystemResult, sampled_rows
from morula._methods.em import classes_in_use, fit_em, with_k_classes
from morula._methods.lloyd import Solution
from morula._methods.options import PositiveInt, TwoOrMore
from morula._model.centres import Centres
from morula._model.space import column_weights
from morula._table.schema import Schema
from morula.membranes import Ask, Cell, PSystem, Steps
from morula.metrics._tendency import shows_structure

_MIN_SAMPLE_ROWS_PER_CLUSTER = 20  # in the sample that the members see
_REFIT_N_MEMBERS = 8  # the most members in a refit that measures stability

# EM on a larger sample than the members', before the one step on all rows.
_FINAL_MAX_ITER = 30
_FINAL_TOLERANCE = 1e-5


@dataclass(frozen=True, kw_only=True)
class AutoClusterResult(SystemResult):
    column_weights: dict[str, float]


@dataclass(repr=False, eq=False)
class AutoClusterMethod(Method):
    _name = "auto"

    n_clusters: NClusters = None
    _: KW_ONLY
    n_init: PositiveInt | None = None
    max_clusters: TwoOrMore = 12

    def _lightened(self) -> Self:
        return replace(self, n_init=min(self.n_init or _REFIT_N_MEMBERS, _REFIT_N_MEMBERS))

    def _search(self, schema: Schema, rows: Rows) -> AutoClusterResult:
        prepared, sample = self._prepare(schema, rows)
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
        (centres,) = outcome.objects
        if self._sample(rows) is not rows:
            centres = self._finish_on_all_rows(prepared, centres, k, rows)

        space = prepared.space
        return AutoClusterResult(
            space=space,
            predictor=centres,
            sampled=sampled_rows(self._sample(rows), rows),
            suggestion=suggestion,
            system=system,
            trace=outcome.trace,
            column_weights={feature.column: feature.weight for feature in (*space.categorical, *space.scaled)},
        )

    def _suggest(self, schema: Schema, rows: Rows) -> Suggestion:
        """Choose k, with no fit. Survey weights have no say in it."""
        rows = rows.evidence.unique_if_few()
        if not schema.fitted:
            return Suggestion(k=1, runner_up=None, curve=None, structure=False)
        prepared, sample = self._prepare(schema, rows)
        return self._suggest_from_sample(prepared, sample, rows)

    def _suggest_from_sample(self, prepared: Prepared, sample: Rows, rows: Rows) -> Suggestion:
        max_k = max(2, min(self.max_clusters, sample.size))
        system = Chooser(Ensemble(prepared, max_k), max_k).system()
        curve, ranking = self._run(system, sample).objects
        structure = shows_structure(prepared.space, rows)
        if not structure:
            return Suggestion(k=1, runner_up=None, curve=curve, structure=structure)
        runner_up = ranking[1] if len(ranking) > 1 else None
        return Suggestion(k=ranking[0], runner_up=runner_up, curve=curve, structure=structure)

    def _sample(self, rows: Rows) -> Rows:
        """The rows that the members see."""
        min_rows = _MIN_SAMPLE_ROWS_PER_CLUSTER * (self.n_clusters or 1)
        return rows.sample(max(MEMBER_ROWS, min_rows))

    def _prepare(self, schema: Schema, rows: Rows) -> tuple[Prepared, Rows]:
        """The space and the family of mixtures, and the members' sample, projected."""
        space = winsorised_space(schema, rows, column_weights(schema, self.column_weights))
        sample = self._sample(rows).view(space.project)
        return prepare(space, sample.gather()), sample

    def _finish_on_all_rows(self, prepared: Prepared, centres: Centres, k: int, rows: Rows) -> Centres:
        """The members saw a sample; the model's own numbers come from every row."""
        system = PSystem(output="all rows")
        system.add("all rows", partial(_fit_all_rows, prepared, centres, k))
        outcome = self._run(system, rows.view(prepared.space.project))
        final: Centres = outcome.objects[0]
        return final


def _fit_all_rows(prepared: Prepared, start: Centres, k: int, cell: Cell) -> Steps[list[Centres]]:
    """A membrane's rule: EM from `start` on a larger sample, then one step on all rows."""
    rows: Rows = cell.data
    sample = rows.sample()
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
