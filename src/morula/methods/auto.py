"""The default method. docs/default-method.md gives the reasons for each step."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from morula.blocks.rows import Rows
from morula.ensemble.choosing import Chooser
from morula.ensemble.default import MEMBER_ROWS, Ensemble
from morula.ensemble.preparation import Prepared, level_priors, prepare, tamed_space
from morula.geometry.centres import Centres
from morula.geometry.space import column_weights
from morula.membranes import Ask, Cell, PSystem, Steps
from morula.methods.base import Found, Method, sampled_rows
from morula.modes.lloyd import Settled
from morula.modes.mixture import classes_in_use, expect_maximise, with_k_classes
from morula.quality.structure import shows_structure
from morula.table.schema import Schema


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
        self._allow_whole(1, "n_init")
        prepared, sample = self._prepared(schema, rows)
        details = {"k": self.n_clusters}
        if self.n_clusters is None:
            details = self._suggestion(prepared, sample, rows) if rows.evidence is rows else self.suggest(schema, rows)
        ensemble = Ensemble(prepared, details.pop("k"))
        members = self.n_init or ensemble.members_worth_running(sample.size)
        outcome, run = self._run(ensemble.system(members if ensemble.k > 1 else 1), sample)
        (centres,) = outcome.objects
        if self._sample(rows) is not rows:
            centres = self._on_all_rows(prepared, centres, ensemble.k, rows)
        weights = {f.column: f.weight for f in (*prepared.space.coded, *prepared.space.scaled)}
        return Found(
            prepared.space, centres, details | run | {"column_weights": weights}, sampled_rows(self._sample(rows), rows)
        )

    def suggest(self, schema: Schema, rows: Rows) -> dict[str, Any]:
        """k, runner_up, curve and structure, with no fit. Survey weights have no say in them."""
        rows = rows.evidence.folded_if_few()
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
        curve, ranking = self._run(Chooser(Ensemble(prepared, most), most).system(), sample)[0].objects
        structure = shows_structure(prepared.space, rows)
        k, runner_up = [*ranking, None][:2] if structure else (1, None)
        return {"k": k, "runner_up": runner_up, "curve": curve, "structure": structure}

    def _on_all_rows(self, prepared: Prepared, centres: Centres, k: int, rows: Rows) -> Centres:
        """The members saw a sample; the model's own numbers come from every row."""
        system = PSystem(output="all rows")
        system.add("all rows", partial(_refit, prepared, centres, k))
        refitted: Centres = self._run(system, rows.view(prepared.space.project))[0].objects[0]
        return refitted


def _refit(prepared: Prepared, start: Centres, k: int, cell: Cell) -> Steps[list[Centres]]:
    rows: Rows = cell.data
    sample = rows.sample()
    centres = (yield from expect_maximise(sample, prepared.mixture, start, 30, 1e-5)).centres
    tally = yield Ask(rows, centres.soft_tally)
    family = prepared.mixture.with_priors(level_priors(prepared.space, tally.counts.sum(axis=1)))  # rare levels too
    centres = family.estimate(tally, centres)
    kept = centres if classes_in_use(centres, sample.gather()) >= start.k else start
    kept = (yield from with_k_classes(rows, family, Settled(kept, tally, 1), k)).centres
    return [kept.select(np.argsort(kept.bias, kind="stable"))]
