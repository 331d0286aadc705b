"""The default method. docs/default-method.md gives the reasons for each step."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from morula._blocks.rows import Rows
from morula._methods.auto_ensemble import MEMBER_ROWS, Ensemble
from morula._methods.auto_k import Chooser, Suggestion
from morula._methods.auto_space import Prepared, level_priors, prepare, winsorised_space
from morula._methods.base import Method, SearchResult, sampled_rows
from morula._methods.em import classes_in_use, fit_em, with_k_classes
from morula._methods.lloyd import Solution
from morula._model.centres import Centres
from morula._model.space import column_weights
from morula._table.schema import Schema
from morula.membranes import Ask, Cell, PSystem, Steps
from morula.metrics._tendency import shows_structure


@dataclass(repr=False, eq=False)
class AutoClusterMethod(Method):
    _name = "auto"

    n_clusters: Any = None
    _: KW_ONLY
    n_init: int | None = None
    max_clusters: int = 12

    def _lightened(self) -> Self:
        return replace(self, n_init=min(self.n_init or 8, 8))

    def _search(self, schema: Schema, rows: Rows) -> SearchResult:
        self._allow_whole(1, "n_init")
        prepared, sample = self._prepared(schema, rows)
        suggestion = None
        if self.n_clusters is None:
            suggestion = (
                self._suggestion(prepared, sample, rows) if rows.evidence is rows else self._suggest(schema, rows)
            )
        details = {} if suggestion is None else {name: getattr(suggestion, name) for name in Suggestion._fields[1:]}
        ensemble = Ensemble(prepared, self.n_clusters if suggestion is None else suggestion.k)
        members = self.n_init or ensemble.members_worth_running(sample.size)
        outcome, run = self._run(ensemble.system(members if ensemble.k > 1 else 1), sample)
        (centres,) = outcome.objects
        if self._sample(rows) is not rows:
            centres = self._on_all_rows(prepared, centres, ensemble.k, rows)
        weights = {f.column: f.weight for f in (*prepared.space.categorical, *prepared.space.scaled)}
        return SearchResult(
            prepared.space,
            centres,
            details | run | {"column_weights": weights},
            sampled_rows(self._sample(rows), rows),
            suggestion=suggestion,
        )

    def _suggest(self, schema: Schema, rows: Rows) -> Suggestion:
        """k, runner_up, curve and structure, with no fit. Survey weights have no say in them."""
        rows = rows.evidence.unique_if_few()
        return (
            self._suggestion(*self._prepared(schema, rows), rows) if schema.fitted else Suggestion(1, None, None, False)
        )

    def _sample(self, rows: Rows) -> Rows:
        return rows.sample(max(MEMBER_ROWS, 20 * (self.n_clusters or 1)))

    def _prepared(self, schema: Schema, rows: Rows) -> tuple[Prepared, Rows]:
        space = winsorised_space(schema, rows, column_weights(schema, self.column_weights))
        sample = self._sample(rows).view(space.project)
        return prepare(space, sample.gather()), sample

    def _suggestion(self, prepared: Prepared, sample: Rows, rows: Rows) -> Suggestion:
        self._require_whole(2, "max_clusters")
        most = max(2, min(self.max_clusters, sample.size))
        curve, ranking = self._run(Chooser(Ensemble(prepared, most), most).system(), sample)[0].objects
        structure = shows_structure(prepared.space, rows)
        if not structure:
            return Suggestion(1, None, curve, structure)
        return Suggestion(ranking[0], ranking[1] if len(ranking) > 1 else None, curve, structure)

    def _on_all_rows(self, prepared: Prepared, centres: Centres, k: int, rows: Rows) -> Centres:
        """The members saw a sample; the model's own numbers come from every row."""
        system = PSystem(output="all rows")
        system.add("all rows", partial(_refit, prepared, centres, k))
        refitted: Centres = self._run(system, rows.view(prepared.space.project))[0].objects[0]
        return refitted


def _refit(prepared: Prepared, start: Centres, k: int, cell: Cell) -> Steps[list[Centres]]:
    rows: Rows = cell.data
    sample = rows.sample()
    centres = (yield from fit_em(sample, prepared.mixture, start, 30, 1e-5)).centres
    stats = yield Ask(rows, centres.e_step)
    family = prepared.mixture.with_priors(level_priors(prepared.space, stats.counts.sum(axis=1)))  # rare levels too
    centres = family.m_step(stats, centres)
    kept = centres if classes_in_use(centres, sample.gather()) >= start.k else start
    kept = (yield from with_k_classes(rows, family, Solution(kept, stats, 1), k)).centres
    return [kept.select(np.argsort(kept.bias, kind="stable"))]
