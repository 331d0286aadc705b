"""From a table to explained clusters, and from anyone's labels to their explanation."""

from contextlib import ExitStack
from dataclasses import fields, replace
from typing import Any

import numpy as np

from morula.arrays import Seed
from morula.blocks.block import FIRST_LEVEL
from morula.ensemble.preparation import prepare, tamed_space
from morula.errors import MorulaError, warn
from morula.files.inputs import is_path
from morula.files.opening import opened
from morula.geometry.space import column_weights
from morula.limits import MAX_EXPLAINED_CLUSTERS
from morula.methods.auto import AutoClusterMethod
from morula.methods.base import Method
from morula.methods.fitting import check_fit, fit
from morula.methods.registry import method_named
from morula.modes.mixture import from_labels
from morula.printable import file_name
from morula.report import words
from morula.report.building import Profiler
from morula.report.summary import KCurve, Summary
from morula.store.labelling import Labeller
from morula.table.learn import Table, learn
from morula.table.source import with_column
from morula.version import __version__
from morula.workflow.options import sort_options
from morula.workflow.result import Explanation, Result


def cluster(
    data: Any,
    k: int | None = None,
    *,
    method: str | Method = "auto",
    seed: Seed = 0,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    client: Any = None,
    **options: Any,
) -> Result:
    """Cluster a file, a folder of Parquet, a frame, an array or lists, and explain the clusters.

    Parameters
    ----------
    k : int or None
        The number of clusters; chosen if absent.
    method : a name from `morula cluster --help`, or one of morula's estimators
    sample_weight : array
        Or name a column with `weight=`.
    client : distributed.Client
        Do the passes over the rows on a Dask cluster.
    **options
        For columns: ignore, describe, truth, weight, categorical, ordinal, numeric, and so on. For files: sheet,
        separator, encoding, memory, and so on. Any other goes to the method. docs/api.md lists them.
    """
    file, choices, settings = sort_options(options, more=True)
    chosen = configured(method, k, seed, settings)
    with ExitStack() as resources:
        threads = chosen.n_jobs if n_jobs is None else n_jobs
        table = resources.enter_context(opened(data, file, threads, client, copy=True))
        typed = learn(table.source, chosen.choices(table.source, choices), table.backend, sample_weight)
        typed = replace(typed, inputs=table.inputs)
        suggested = None
        if chosen.n_clusters is None and not isinstance(chosen, AutoClusterMethod):
            check_fit(AutoClusterMethod(), typed)
            suggested = AutoClusterMethod(random_state=chosen.random_state).suggest(typed.schema, typed.rows)
            chosen = replace(chosen, n_clusters=suggested["k"])
        fitted = fit(chosen, typed)
        details = suggested or fitted.details
        labeller = Labeller(fitted.model.space, fitted.model.assigner, fitted.labels)
        profiler = Profiler(typed, labeller, chosen, table.source.place)
        found, counts = profiler.profile(keep_rows=table.in_memory or fitted.labels is not None)
        notes = typed.notes + fitted.notes
        if fitted.labels is not None:
            notes.append(
                "The model labels new rows by the nearest cluster mean, which this method's labels need not follow."
            )
        call = _call("cluster", data, {"k": k, "method": chosen.name, "seed": seed} | options)
        summary = _summary(data, chosen, seed, call, found, notes, fitted.sampled)
        summary.structure = details["structure"] if "structure" in details else profiler.has_structure()
        summary.curve = (
            KCurve(**details["curve"]._asdict(), runner_up=details["runner_up"]) if "curve" in details else None
        )
        for note in notes:
            warn(note)
        labelled = list(zip(counts.labels, counts.confidences, strict=True))
        kept = ExitStack() if table.in_memory else resources.pop_all()
        return Result(summary, table, typed.plans, fitted.model, labelled, kept)


def explain(
    data: Any,
    labels: Any,
    *,
    seed: Seed = 0,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    client: Any = None,
    **options: Any,
) -> Explanation:
    """Describe anyone's clusters. `labels` is a column's name, or one label for each row.

    Confidence comes from a mixture fitted to the labels. Stability is how well the default method finds them again.
    """
    file, choices, _ = sort_options(options)
    with opened(data, file, n_jobs, client) as table:
        source, column = (table.source, labels) if np.ndim(labels) == 0 else with_column(table.source, labels)
        typed = learn(source, replace(choices, truth=column), table.backend, sample_weight)
        (given,) = (column for column in typed.schema.columns if column.role == "truth")
        if not 1 <= len(given.levels) <= MAX_EXPLAINED_CLUSTERS:
            raise MorulaError(
                f"Column {given.name!r} has {len(given.levels):,} labels, not 1 to {MAX_EXPLAINED_CLUSTERS:,}."
            )
        method = AutoClusterMethod(random_state=seed)
        check_fit(method, typed)
        profiler = Profiler(
            typed, _surrogate(typed, typed.schema.places[given.name], len(given.levels)), method, source.place
        )
        found, counts = profiler.profile(keep_rows=False)
        unlabelled = typed.rows.size - int(counts.rows.sum())
        notes = typed.notes + [f"{unlabelled:,} rows have no label and are in no cluster."] * bool(unlabelled)
        call = _call("explain", data, {"labels": given.name, "seed": seed} | options)
        summary = _summary(data, method, seed, call, found, notes, None)
        summary.method, summary.structure = f"labels in {words.brief(given.name)}", profiler.has_structure()
    for one in summary.clusters:
        one.name = f"{words.level(given, FIRST_LEVEL + one.number)}: {one.name}"
    for note in notes:
        warn(note)
    return Explanation(summary, table.inputs, table.source.pandas)


def _surrogate(table: Table, place: int, k: int) -> Labeller:
    sample = table.rows.sample()
    space = tamed_space(table.schema, sample, column_weights(table.schema, None))
    block = sample.gather()
    prepared = prepare(space, space.project(block))
    labels = block.codes[place].astype(np.int32) - FIRST_LEVEL
    # Every label gets a trace of a row, so that one too rare for the sample still has its class.
    rows = np.append(np.flatnonzero(labels >= 0), np.zeros(k, int))
    weights = np.append(block.weights[rows[:-k]], np.full(k, 1e-4))
    seen = prepared.space.project(block.take(rows)._replace(weights=weights))
    centres = from_labels(seen, prepared.mixture, np.append(labels[rows[:-k]], np.arange(k, dtype=np.int32)))
    return Labeller(prepared.space, centres, column=place)


def configured(method: str | Method, k: int | None, seed: Seed, settings: dict[str, Any]) -> Method:
    """A named method with its settings, or a copy of an estimator with what was given overriding its own."""
    if not isinstance(method, str | Method):
        raise MorulaError(f"method is a name or one of morula's estimators, not {method!r}.")
    base = method_named(method)(None) if isinstance(method, str) else method
    known = [field.name for field in fields(base)]
    if unknown := [name for name in settings if name not in known]:
        raise MorulaError(f"There is no option {unknown[0]!r}. The {base.name} method takes {', '.join(known[1:])}.")
    own_seed = seed if base.random_state is None else base.random_state
    overrides: dict[str, Any] = {"n_clusters": base.n_clusters if k is None else k, "random_state": own_seed} | settings
    return replace(base, **overrides)


def _summary(
    data: Any,
    method: Method,
    seed: Seed,
    call: str,
    found: dict[str, Any],
    notes: list[str],
    sampled: int | None,
) -> Summary:
    title = file_name(data) if is_path(data) and data != "-" else "Table"
    shown_seed = int(seed) if isinstance(seed, int | np.integer) else None
    about: dict[str, Any] = {
        "title": title,
        "method": method.name,
        "command": call,
        "seed": shown_seed,
        "version": __version__,
    }
    return Summary(structure=True, curve=None, notes=notes, sampled_rows=sampled, **about | found)


def _call(function: str, data: Any, options: dict[str, Any]) -> str:
    """The call, with no folder names and no values from a table."""
    subject = repr(file_name(data)) if is_path(data) else "table"
    plain = {
        name: repr(value) for name, value in options.items() if isinstance(value, str | int | float | list | tuple)
    }
    return f"morula.{function}({', '.join([subject, *(f'{name}={value[:200]}' for name, value in plain.items())])})"
