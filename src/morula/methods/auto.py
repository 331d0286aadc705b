"""The default method. docs/default-method.md gives the reasons for each step."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from morula.blocks.rows import Rows
from morula.ensemble.choosing import Chooser, Curve
from morula.ensemble.default import MEMBER_ROWS, Ensemble, holds_all
from morula.ensemble.preparation import Prepared, level_priors, prepare, tamed_space
from morula.geometry.centres import Centres
from morula.geometry.space import column_weights
from morula.membranes import Cell, PSystem, Steps
from morula.methods.base import Found, Method
from morula.modes.mixture import expect_maximise
from morula.quality.structure import shows_structure
from morula.table.schema import Schema

_STEPS_ON_ALL_ROWS = 2


@dataclass(repr=False, eq=False)
class AutoClusterMethod(Method):
    name = "auto"

    n_clusters: Any = None
    _: KW_ONLY
    n_init: int | None = None
    max_clusters: int = 12

    def lightened(self) -> Self:
        return replace(self, n_init=min(self.n_init or 8, 8))

    def search(self, schema: Schema, rows: Rows) -> Found:
        if self.n_init is not None:
            self._require_whole(1, "n_init")
        prepared, sample = self._prepared(schema, rows)
        details = (
            self._suggestion(prepared, sample, rows) if self.n_clusters is None else {"k": self.n_clusters}
        )
        ensemble = Ensemble(prepared, details.pop("k"))
        members = self.n_init or ensemble.members_worth_running(sample.size)
        outcome, run = self._run(ensemble.system(members if ensemble.k > 1 else 1), sample)
        (centres,) = outcome.objects
        if self._sample(rows) is not rows:
            centres = self._on_all_rows(prepared, centres, rows)
        weights = {f.column: f.weight for f in (*prepared.space.coded, *prepared.space.scaled)}
        return Found(prepared.space, centres, details | run | {"column_weights": weights})

    def suggest(self, schema: Schema, rows: Rows) -> dict[str, Any]:
        """k, runner_up, curve and structure, with no fit."""
        return self._suggestion(*self._prepared(schema, rows), rows) if schema.fitted else {"k": 1}

    def _sample(self, rows: Rows) -> Rows:
        return rows.sample(max(MEMBER_ROWS, 20 * (self.n_clusters or 1)))

    def _prepared(self, schema: Schema, rows: Rows) -> tuple[Prepared, Rows]:
        space = tamed_space(schema, rows, column_weights(schema, self.column_weights))
        sample = self._sample(rows).view(space.project)
        return prepare(space, sample.gather()), sample

    def _suggestion(self, prepared: Prepared, sample: Rows, rows: Rows) -> dict[str, Any]:
        self._require_whole(2, "max_clusters")
        most = max(2, min(self.max_clusters, sample.size))
        curve: Curve = self._run(Chooser(Ensemble(prepared, most), most).system(), sample)[0].objects[0]
        structure = shows_structure(prepared.space, rows)
        k, runner_up = [*curve.ranking, None][:2] if structure else (1, None)
        return {"k": k, "runner_up": runner_up, "curve": curve, "structure": structure}

    def _on_all_rows(self, prepared: Prepared, centres: Centres, rows: Rows) -> Centres:
        """The members saw a sample; the model's own numbers come from every row."""
        system = PSystem(output="all rows")
        system.add("all rows", partial(_refit, prepared, centres))
        (refitted,) = self._run(system, rows.view(prepared.space.project))[0].objects
        return refitted


def _refit(prepared: Prepared, centres: Centres, cell: Cell) -> Steps[list[Centres]]:
    rows: Rows = cell.data
    family = prepared.mixture
    settled = yield from expect_maximise(rows.sample(), family, centres, 30, 1e-5)
    if rows.sample() is not rows:
        settled = yield from expect_maximise(rows, family, settled.centres, _STEPS_ON_ALL_ROWS, 1e-5)
    # Levels too rare for the sample now count too.
    priors = level_priors(prepared.space, settled.tally.counts.sum(axis=1))
    tally = settled.tally
    refitted = family.with_priors(priors).estimate(tally, settled.centres)
    kept = refitted if holds_all(refitted, rows.sample().gather(), centres.k) else centres
    return [kept.select(np.argsort(kept.bias, kind="stable"))]
