"""What `morula inspect` shows: each decision about a table, with its reason."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from morula._api.options import column_options_among, file_options_among
from morula._api.typed_frame import frame_columns, typed_series
from morula._io.atomic import PathLike
from morula._io.columns_file import write_columns_file
from morula._io.inputs import check_outputs, input_files
from morula._io.read import opened
from morula._messages import texts_of
from morula._table.column_plan import ColumnPlan, why_left_out
from morula._table.levels import NO_VALUE
from morula._table.options import ColumnEntry, ColumnOptions, FileRole
from morula._table.schema import Column, Role, Schema
from morula._table.settings import ColumnSetting, column_settings
from morula._table.source import Part, part_jobs
from morula._table.table import Table, build_selected_table

_EXAMPLES_SHOWN = 4
_CELLS_FOR_EXAMPLES = 200

_REASON_OF_KIND = {
    "categorical": "words or codes that recur",
    "ordinal": "whole numbers on a short scale",
    "numeric": "numbers",
    "id": "identifies a row or a person",
    "text": "free text",
    "date": "dates or times",
    "constant": "the same in every row",
}
_ROLE_IN_FILE: dict[Role, FileRole] = {
    "fit": "fit",
    "describe": "describe",
    "truth": "truth",
    "weight": "weight",
    "out": "ignore",
}


class _Decision(NamedTuple):
    """All that was decided about one input column."""

    column: Column
    plan: ColumnPlan
    setting: ColumnSetting

    @property
    def role(self) -> Role:
        """A multi-select column has the role of its flags."""
        return self.plan.role if self.plan.multi_select else self.column.role

    @property
    def reason(self) -> str:
        if self.setting.role == "out":
            return "left out, as asked"
        if self.setting.kind is not None and self.setting.kind == self.column.kind and not self.plan.reason:
            return "as asked"
        if self.column.kind == "constant" and not self.plan.left_out_as:
            return _REASON_OF_KIND["constant"]
        return self.plan.reason or _REASON_OF_KIND[self.column.kind]

    @property
    def order(self) -> list[Any]:
        return list(self.column.shown_levels) if self.column.kind == "ordinal" else []


def inspect(table: Any, write_columns: PathLike | None = None, **options: Any) -> dict[str, Any]:
    """What `morula inspect --json` prints. `options` are those of `read`."""
    column_options = replace(column_options_among(options), describe_dates=True)
    check_outputs(input_files(table), others=[write_columns])
    with opened(table, file_options_among(options)) as given:
        typed, selection = build_selected_table(given.source, column_options, given.backend)
        previews = list(given.backend.run(part_jobs(partial(_preview, *frame_columns(typed)), selection.source.parts)))
    settings = column_settings(given.source, column_options)
    decisions = list(map(_Decision, typed.schema.inputs, typed.plans, settings))
    if write_columns is not None:
        _write_columns(write_columns, decisions, typed.schema, column_options)
    columns = _column_facts(typed, decisions, previews)
    return {"rows": typed.rows.size, "columns": columns, "file": given.source.facts, "notes": texts_of(typed.notes)}


class _Preview(NamedTuple):
    """Of one part, with an item for each column of its typed frame."""

    names: list[str]
    n_missing: list[int]
    examples: list[list[str]]


def _preview(columns: Sequence[Column], plans: Sequence[ColumnPlan], index: int, part: Part) -> _Preview:
    frame = pl.DataFrame(typed_series(columns, plans, index, part))
    return _Preview(frame.columns, list(frame.null_count().row(0)), list(map(_first_values, frame.iter_columns())))


def _first_values(series: pl.Series) -> list[str]:
    cells = series.drop_nulls().head(_CELLS_FOR_EXAMPLES).to_list()
    texts = [f"{cell:.12g}" if isinstance(cell, float) else str(cell) for cell in cells]
    return list(dict.fromkeys(texts))[:_EXAMPLES_SHOWN]


def _column_facts(table: Table, decisions: list[_Decision], previews: list[_Preview]) -> list[dict[str, Any]]:
    first = previews[0]
    n_missing = dict(zip(first.names, np.sum([part.n_missing for part in previews], axis=0).tolist(), strict=True))
    examples = dict(zip(first.names, first.examples, strict=True))
    columns = []
    for decision in decisions:
        column, plan, _ = decision
        options = [table.schema.by_name[name].option for name in plan.flag_names]
        facts = {
            "name": column.name,
            "kind": column.kind,
            "missing": n_missing[plan.flag_names[0] if options else column.name],
            "used": decision.role == "fit",
            "role": decision.role,
            "reason": decision.reason,
            "examples": options[:_EXAMPLES_SHOWN] or examples[column.name],
        }
        further = {
            "label": column.label,
            "question": column.question,
            "left_out_as": why_left_out(plan, column),
            "options": options,
            "order": decision.order,
            "blanks": list(plan.found_missing),
        }
        facts |= {key: value for key, value in further.items() if value}
        if column.has_levels or options:
            facts["levels"] = len(options or column.levels)
        if column.number_format is not None and column.kind == "numeric":
            facts["decimal"] = column.number_format.decimal
        columns.append(facts)
    return columns


def _write_columns(path: PathLike, decisions: list[_Decision], schema: Schema, options: ColumnOptions) -> None:
    entries = {decision.column.name: _entry(decision, schema) for decision in decisions}
    reasons = {decision.column.name: decision.reason for decision in decisions}
    write_columns_file(path, entries, reasons, options.where, options.as_of)


def _entry(decision: _Decision, schema: Schema) -> ColumnEntry:
    column, plan, setting = decision
    missing_values = set(column.missing_values)
    if schema.row_filter is not None:  # some codes may stand only in the rows that it drops
        missing_values.update(schema.row_filter.schema.by_name[column.name].missing_values)
    is_unread = setting.role == "out" and setting.kind is None
    return ColumnEntry(
        label=column.label or None,
        role="count" if setting.is_count else _ROLE_IN_FILE[decision.role],
        kind=None if is_unread else ("date" if plan.as_of else column.kind),
        order=decision.order if column.is_ranked_words else None,
        blanks=[*sorted(missing_values - NO_VALUE)] or ([] if setting.answers else None),
    )
