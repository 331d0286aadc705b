"""`morula.read`, and what `morula inspect` shows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from morula._api.options import sort_options
from morula._blocks.block import FIRST_LEVEL
from morula._io.read import opened
from morula._messages import texts_of, warn
from morula._table.cells import Factor, as_floats
from morula._table.conform import conformed
from morula._table.dates import date_format, days_since_1970
from morula._table.levels import MISSING_SPELLINGS
from morula._table.scan import scan_part
from morula._table.schema import Column
from morula._table.source import Part, part_jobs
from morula._table.table import Table, build_table
from morula._table.typed import MIXED, as_strings
from morula.errors import MorulaError


def read(data: Any, **options: Any) -> pl.DataFrame:
    """The table as morula understands it, as a polars frame.

    Numbers are parsed, blanks are null, and each answer has one spelling. Identifiers and free text stay as
    they came, and so do dates whose day and month cannot be told apart. `options` are as for `morula.cluster`.
    """
    file, column_options, _ = sort_options(options)
    with opened(data, file) as (source, backend, *_):
        table = build_table(source, replace(column_options, keep_personal=True), backend)
        has_left_out = len(_plan(table)[1]) < len(source.names)
        parts = conformed(source.parts, backend, source.schemas) if has_left_out else source.parts
        jobs = part_jobs(partial(_typed, *_plan(table)), parts)
        frame = pl.concat(backend.run(jobs), how="vertical_relaxed")
    warn(note for note in table.notes if note.kind != "left_out")  # nothing is left out of the frame
    columns = zip(frame.iter_columns(), table.schema.columns, strict=True)
    return pl.DataFrame([_tidy(cells, column, column_options.date_format) for cells, column in columns])


def inspect(data: Any, **options: Any) -> dict[str, Any]:
    """How the table was read, and each column's kind, blanks and first values."""
    file, column_options, _ = sort_options(options)
    with opened(data, file) as (source, backend, *_):
        table = build_table(source, column_options, backend)
        glances = list(backend.run(part_jobs(partial(_glance, *_plan(table)), source.parts)))
    missing = np.sum([blanks for blanks, _ in glances], axis=0).tolist()
    columns = [
        {
            "name": column.name,
            "kind": column.kind,
            "missing": blanks,
            "used": column.role == "fit",
            "examples": examples,
        }
        | ({"levels": len(column.levels)} if column.has_levels else {})
        | ({"decimal": column.number.decimal} if column.number and column.kind == "numeric" else {})
        for column, blanks, examples in zip(table.schema.columns, missing, glances[0][1], strict=True)
    ]
    return {"rows": table.rows.size, "columns": columns, "file": source.facts, "notes": texts_of(table.notes)}


def _plan(table: Table) -> tuple[Sequence[Column], Sequence[Any]]:
    columns = table.schema.columns
    return columns, [plan for plan in table.plans if plan.form != "skip" and columns[plan.column_index].kind != "id"]


def _typed(columns: Sequence[Column], plans: Sequence[Any], index: int, part: Part) -> pl.DataFrame:
    scanned = scan_part(plans, index, part).columns if plans else {}
    as_they_came = part.frame() if len(scanned) < len(columns) else pl.DataFrame()
    typed = []
    for column in columns:
        cells = scanned.get(column.name)
        if cells is None:
            series = as_they_came[column.name]
            series = as_strings(series) if series.dtype == MIXED else series
            if series.dtype == pl.String:
                series = series.str.strip_chars()
                series = series.set(series.str.to_lowercase().is_in(MISSING_SPELLINGS).fill_null(False), None)
        elif isinstance(cells, Factor) and column.has_levels:
            levels = pl.Series([None] * FIRST_LEVEL + list(column.levels), strict=False)
            series = levels.gather(cells.spread(column.codes_of(cells.values), np.uint32)[cells.codes])
        else:
            series = pl.Series(as_floats(cells), nan_to_null=True)
        typed.append(series.alias(column.name))
    return pl.DataFrame(typed)


def _glance(
    columns: Sequence[Column], plans: Sequence[Any], index: int, part: Part
) -> tuple[list[int], list[list[str]]]:
    frame = _typed(columns, plans, index, part)
    firsts = [series.drop_nulls().head(200).to_list() for series in frame.iter_columns()]
    shown = [[f"{cell:.12g}" if isinstance(cell, float) else str(cell) for cell in cells] for cells in firsts]
    return list(frame.null_count().row(0)), [list(dict.fromkeys(cells))[:4] for cells in shown]


def _tidy(cells: pl.Series, column: Column, form: str | None) -> pl.Series:
    if column.kind == "ordinal" and cells.dtype == pl.String:
        return cells.cast(pl.Enum(map(str, column.levels)))
    if column.kind == "date" and cells.dtype == pl.Float64:
        return cells.cast(pl.Int32).cast(pl.Date)
    if column.kind == "date" and cells.dtype == pl.String and not cells.str.contains(":", literal=True).any():
        try:
            days = pl.Series(
                days_since_1970(cells, form or date_format(column.name, cells.head(10_000))), nan_to_null=True
            )
        except MorulaError:
            return cells
        return (
            days.cast(pl.Int32).cast(pl.Date).alias(column.name) if days.null_count() == cells.null_count() else cells
        )
    return cells
