"""From a table to explained clusters, and from anyone's labels to their explanation."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np

from morula._api.options import configured, sort_options
from morula._api.result import Explanation, Result
from morula._blocks.block import FIRST_LEVEL
from morula._io.inputs import is_path
from morula._io.read import opened
from morula._limits import MAX_EXPLAINED_CLUSTERS
from morula._messages import Note, file_name, texts_of, warn
from morula._methods.auto import AutoClusterMethod
from morula._methods.base import Method
from morula._methods.fit import check_fit, fit
from morula._methods.guided import mixture_from_labels
from morula._model.predict import Labeller
from morula._report import wording as words
from morula._report.summarise import Profiler
from morula._report.summary import KCurve, Summary
from morula._table.source import with_column
from morula._table.table import build_table
from morula._types import Seed
from morula._version import __version__
from morula.errors import MorulaError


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
    file, column_options, settings = sort_options(options, more=True)
    chosen = configured(method, k, seed, settings)
    with ExitStack() as resources:
        threads = chosen.n_jobs if n_jobs is None else n_jobs
        table = resources.enter_context(opened(data, file, threads, client, copy=True))
        typed = build_table(
            table.source, chosen._column_options(table.source, column_options), table.backend, sample_weight
        )
        typed = replace(typed, inputs=table.inputs)
        suggested = None
        if chosen.n_clusters is None and not isinstance(chosen, AutoClusterMethod):
            check_fit(AutoClusterMethod(), typed)
            suggested = AutoClusterMethod(random_state=chosen.random_state)._suggest(typed.schema, typed.rows)
            chosen = replace(chosen, n_clusters=suggested.k)
        fitted = fit(chosen, typed)
        suggested = suggested or fitted.suggestion
        labeller = Labeller(fitted.model.space, fitted.model.predictor, fitted.labels)
        profiler = Profiler(typed, labeller, chosen, table.source.location)
        found, counts = profiler.profile(keep_rows=table.in_memory or fitted.labels is not None)
        notes = typed.notes + fitted.notes
        if fitted.labels is not None:
            notes.append(
                Note(
                    "fit",
                    "The model labels new rows by the nearest cluster mean, "
                    "which this method's labels need not follow.",
                )
            )
        call = _call("cluster", data, {"k": k, "method": chosen._name, "seed": seed} | options)
        summary = _summary(data, chosen, seed, call, found, notes, fitted.sampled)
        summary.structure = profiler.has_structure() if suggested is None else suggested.structure
        if suggested is not None and suggested.curve is not None:
            summary.curve = KCurve(*suggested.curve, suggested.runner_up)
        warn(notes)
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
    file, column_options, _ = sort_options(options)
    with opened(data, file, n_jobs, client) as table:
        source, column = (table.source, labels) if np.ndim(labels) == 0 else with_column(table.source, labels)
        typed = build_table(source, replace(column_options, truth=column), table.backend, sample_weight)
        (given,) = (column for column in typed.schema.columns if column.role == "truth")
        if not 1 <= len(given.levels) <= MAX_EXPLAINED_CLUSTERS:
            raise MorulaError(
                f"Column {given.name!r} has {len(given.levels):,} labels, not 1 to {MAX_EXPLAINED_CLUSTERS:,}."
            )
        method = AutoClusterMethod(random_state=seed)
        check_fit(method, typed)
        profiler = Profiler(
            typed,
            mixture_from_labels(typed, typed.schema.indices[given.name], len(given.levels)),
            method,
            source.location,
        )
        found, counts = profiler.profile(keep_rows=False)
        unlabelled = typed.rows.size - int(counts.rows.sum())
        notes = typed.notes + [Note("rows", f"{unlabelled:,} rows have no label and are in no cluster.")] * bool(
            unlabelled
        )
        call = _call("explain", data, {"labels": given.name, "seed": seed} | options)
        summary = _summary(data, method, seed, call, found, notes, None)
        summary.method, summary.structure = f"labels in {words.brief(given.name)}", profiler.has_structure()
    for one in summary.clusters:
        one.name = f"{words.level(given, FIRST_LEVEL + one.number)}: {one.name}"
    warn(notes)
    return Explanation(summary, table.inputs, table.source.pandas)


def _summary(
    data: Any,
    method: Method,
    seed: Seed,
    call: str,
    found: dict[str, Any],
    notes: list[Note],
    sampled: int | None,
) -> Summary:
    title = file_name(data) if is_path(data) and data != "-" else "Table"
    shown_seed = int(seed) if isinstance(seed, int | np.integer) else None
    about: dict[str, Any] = {
        "title": title,
        "method": method._name,
        "command": call,
        "seed": shown_seed,
        "version": __version__,
    }
    return Summary(
        structure=True,
        curve=None,
        notes=texts_of(notes),
        note_kinds=[note.kind for note in notes],
        sampled_rows=sampled,
        **about | found,
    )


def _call(function: str, data: Any, options: dict[str, Any]) -> str:
    """The call, with no folder names and no values from a table."""
    subject = repr(file_name(data)) if is_path(data) else "table"
    plain = {
        name: repr(value) for name, value in options.items() if isinstance(value, str | int | float | list | tuple)
    }
    return f"morula.{function}({', '.join([subject, *(f'{name}={value[:200]}' for name, value in plain.items())])})"
