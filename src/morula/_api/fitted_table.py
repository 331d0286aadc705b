"""A table and the search that was made of it, which a result shares with all the results that come from it."""

import weakref
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
import numpy as np

from morula._api.labelling import LabelsAndConfidence
from morula._blocks.local import MemoryBackend, MemoryStore
from morula._blocks.remote import DaskBackend
from morula._io.read import Opened
from morula._limits import MAX_LADDER_STEPS
from morula._methods.base import Method
from morula._methods.clustering import Clustering
from morula._methods.editing import Tested
from morula._methods.fit import FitResult, far_cost
from morula._methods.ladder import Ladder
from morula._methods.next_wave import NextWaveMethod, NextWaveResult
from morula._methods.stability import refit_on_halves, stability
from morula._methods.verdict import Verdicts, verdicts_for
from morula._model.model import Model
from morula._model.predict import Labeller
from morula._report.sections import Flow, Solution
from morula._report.solutions import ladder_figures
from morula._report.summarise import RunInfo, summarise
from morula._report.summary import Summary
from morula._report.wave import compare_waves
from morula._seeds import entropy
from morula._table.new_plans import FixedPlans
from morula._table.selection import Selection
from morula._table.table import Table
from morula._types import Array
from morula.errors import MorulaError

_USUAL_KS = range(2, 9)
_MAX_WHOLE_LADDER = 30  # a ladder around a greater k has only its neighbours:
_N_NEIGHBOURS = 3  # on each side


class Description(NamedTuple):
    summary: Summary
    model: Model
    labels_by_part: list[LabelsAndConfidence]  # empty for a streamed table, which is read again


class FittedTable:
    """`ks` are the numbers of clusters that the user asked to compare, if any."""

    def __init__(
        self, given: Opened, selection: Selection, table: Table, method: Method, fitted: FitResult, ks: list[int]
    ) -> None:
        self.given = given
        self.selection = selection
        self.seed = entropy(method.random_state)
        self.ks = ks
        clustered = {name for column in table.schema.fitted for name in (column.name, column.input_name)}
        self.planner = FixedPlans([plan._replace(expects=None) for plan in table.plans if plan.name in clustered])
        self._table: Table | None = table
        self._method = method
        self._model = fitted.model
        self._own_labels = fitted.labels
        self.suggestion = fitted.suggestion
        self._suitability = fitted.search.suitability if isinstance(fitted.search, NextWaveResult) else None
        self._release: Callable[[], object] | None = None
        self.first, self.first_stability = _tested(method, table, fitted)

    @property
    def table(self) -> Table:
        if self._table is None:
            raise MorulaError("This result no longer has its rows: it was closed, or pickled from a streamed table.")
        return self._table

    def labeller(self, tested: Tested) -> Labeller:
        schema = self.table.schema
        examples = schema.with_role("examples")
        examples_index = None if examples is None else schema.indices[examples.name]
        return Labeller(tested.fit.space, tested.fit.predictor, self._own_labels, examples=examples_index)

    def describe(self, tested: Tested, run: RunInfo, names: Mapping[int, str]) -> Description:
        """Label and profile every row. `names` are those that were chosen, by number."""
        table, fit = self.table, tested.fit
        labeller = self.labeller(tested)
        stabilities = self.first_stability if tested is self.first else tested.stability()
        # A streamed table's labels are not kept, unless its model could not give them again.
        keep_rows = self.given.in_memory or self._own_labels is not None or labeller.examples is not None
        location = self.selection.source.location
        summarised = summarise(table, labeller, self.verdicts, stabilities, location, run, keep_rows=keep_rows)
        summary = summarised.summary
        _apply_names(summary, names)

        sample = table.rows.unique_if_few().small_sample().gather()
        _, costs = fit.predictor.nearest(fit.space.project(sample))
        model = msgspec.structs.replace(
            self._model,
            predictor=fit.predictor,
            names=tuple(cluster.name for cluster in summary.clusters),
            sizes=tuple((summarised.weight_sums * table.weight_unit).tolist()),
            far_cost=far_cost(costs, sample.weights),
            renamed=bool(names),
            profile=summarised.training_profile,
        )
        method = self._method
        if isinstance(method, NextWaveMethod) and self._suitability is not None:
            model = msgspec.structs.replace(model, method=method.model.method, renamed=method.model.renamed)
            if tested is self.first:
                summary.wave = compare_waves(method.model, model, self._suitability, table.rows.evidence.total_weight)
        return Description(summary, model, list(zip(summarised.labels, summarised.confidences, strict=True)))

    @cached_property
    def verdicts(self) -> Verdicts:
        structure = None if self.suggestion is None else self.suggestion.structure
        return verdicts_for(self.table, self.first.fit.space, self._method, structure, self._own_labels)

    def check_editable(self) -> None:
        if self._own_labels is not None or not self.table.schema.fitted:
            raise MorulaError(
                f"The {self._method._name} method's model only approximates its labels, so its clusters cannot be "
                "merged, split or shortened."
            )

    @property
    def has_ladder(self) -> bool:
        is_known = "figures" in vars(self)
        return self.first.fit.mixture is not None and (is_known or self._table is not None)

    def solution(self, k: int) -> Tested:
        if abs(k - self.first.k) > MAX_LADDER_STEPS:
            raise MorulaError(f"k = {k} is too far from the fitted {self.first.k}. Cluster afresh with that k.")
        found = self._ladder.solutions([k])
        if k not in found:
            raise MorulaError(f"The rows are too few, or too much alike, for {k} clusters.")
        return found[k]

    @cached_property
    def figures(self) -> tuple[list[Solution], list[Flow]]:
        k = self.first.k
        usual = range(_USUAL_KS.start, max(_USUAL_KS.stop, k + 2))
        if k > _MAX_WHOLE_LADDER:
            usual = range(k - _N_NEIGHBOURS, k + _N_NEIGHBOURS + 1)
        by_k = self._ladder.solutions(self.ks or list(usual))
        return ladder_figures(by_k or {k: self.first}, self.table.rows, self.verdicts)

    @cached_property
    def _ladder(self) -> Ladder:
        if self.first.fit.mixture is None:
            check_has_ladder(self._method)
            raise MorulaError("The table has no usable column, so there is no other number of clusters.")
        return Ladder(self.first, self.seed)

    def keep_open(self, resources: ExitStack) -> None:
        self._release = weakref.finalize(self, resources.close)

    def close(self) -> None:
        if self._release is not None:
            self._release()
        if not self._has_rows_in_memory:
            self._table = None

    @property
    def _has_rows_in_memory(self) -> bool:
        return self._table is not None and isinstance(self._table.rows.store, MemoryStore)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle may outlive a scratch file or a Dask client."""
        given = self.given
        if isinstance(given.backend, DaskBackend):
            given = given._replace(backend=MemoryBackend(given.backend.threads))
        table = self._table if self._has_rows_in_memory else None
        return vars(self) | {"given": given, "_table": table, "_release": None}


def _tested(method: Method, table: Table, fitted: FitResult) -> tuple[Tested, Array]:
    """The fit with its refits on halves, and the stability of its clusters."""
    model = fitted.model
    fit = Clustering(model.space, model.predictor, table.rows.sample(), fitted.search.mixture)
    if isinstance(method, NextWaveMethod):
        tested = method._tested(table.schema, table.rows, fit)
        return tested, tested.stability()
    has_own_labels = fitted.labels is not None
    refits = refit_on_halves(
        replace(method, n_clusters=model.k), table.schema, table.rows, is_tested=not has_own_labels
    )
    tested = Tested(fit, refits)
    if has_own_labels:
        labeller = Labeller(model.space, model.predictor, fitted.labels)
        return tested, stability(method, table.schema, table.rows, labeller)
    return tested, tested.stability()


def check_has_ladder(method: Method) -> None:
    if method._name in ("examples", "like"):
        raise MorulaError(f"With `{method._name}=` there is one number of clusters, and no other to compare it with.")
    if method._name not in ("auto", "outcome", "latent-class"):
        raise MorulaError(
            f"The {method._name} method fits one number of clusters at a time. "
            "Several side by side take the default method, or latent-class."
        )


def _apply_names(summary: Summary, names: Mapping[int, str]) -> None:
    for cluster in summary.clusters:
        if cluster.number in names:
            cluster.name = names[cluster.number]
        elif cluster.name in names.values():
            cluster.name += f" ({cluster.number})"


def as_k(k: Any) -> int:
    if not isinstance(k, int | np.integer) or isinstance(k, bool) or k < 1:
        raise MorulaError(f"The number of clusters must be a whole number from 1 up, not {k!r}.")
    return int(k)
