"""A table's cells as morula understands them, in a polars frame."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
import polars as pl

from morula._blocks.block import FIRST_LEVEL, Block
from morula._blocks.local import Backend
from morula._table.cells import Factor, as_floats
from morula._table.column_plan import ColumnPlan
from morula._table.conform import conformed
from morula._table.dates import days_since_1970, infer_date_format
from morula._table.levels import MISSING_SPELLINGS
from morula._table.scan import scan_part
from morula._table.schema import Column, Schema
from morula._table.source import Part, Source, part_jobs
from morula._table.table import Table
from morula._table.typed import MIXED, as_strings
from morula._types import Array
from morula.errors import MorulaError

_CELLS_FOR_DATE_FORMAT = 10_000


def typed_frame(table: Table, source: Source, backend: Backend, date_format: str | None) -> pl.DataFrame:
    """The columns that the table's blocks hold come from there. Only the others are read again."""
    columns, plans = frame_columns(table)
    schema = table.schema
    encoded = {column.name for column in (*schema.categorical, *schema.numeric)}
    cells = _joined(table.rows.map_blocks(partial(_decoded, schema))) if encoded else {}

    others = [column for column in columns if column.name not in encoded]
    if others:
        other_names = {column.input_name for column in others}
        other_plans = [plan for plan in plans if plan.name in other_names]
        parts = source.parts
        if len(plans) < len(source.names):  # some columns keep their own types, on which the parts must agree
            parts = conformed(parts, backend, source.schemas)
        cells |= _joined(backend.run(part_jobs(partial(typed_series, others, other_plans), parts)))
    return pl.DataFrame([_in_final_type(cells[column.name], column, date_format) for column in columns])


def frame_columns(table: Table) -> tuple[list[Column], list[ColumnPlan]]:
    """The columns of the frame, in which flags stand for a multi-select column, and the plans of those to parse."""
    plans = []
    for plan, column in zip(table.plans, table.schema.inputs, strict=True):
        is_described_date = column.kind == "date" and column.role != "fit"
        # A column can turn out to be an identifier only after its plan was made.
        if plan.form != "skip" and column.kind != "id" and not is_described_date:
            plans.append(plan)
    with_flags = {plan.name for plan in plans if plan.multi_select}
    return [column for column in table.schema.columns if column.name not in with_flags], plans


def _joined(series_by_part: Iterable[list[pl.Series]]) -> dict[str, pl.Series]:
    first, *later = series_by_part
    if later:
        first = pl.concat(map(pl.DataFrame, [first, *later]), how="vertical_relaxed").get_columns()
    return {series.name: series for series in first}


def _decoded(schema: Schema, block: Block) -> list[pl.Series]:
    series = [_levels_of(codes, column) for codes, column in zip(block.codes, schema.categorical, strict=True)]
    for numbers, column in zip(block.numbers, schema.numeric, strict=True):
        series.append(pl.Series(column.name, numbers, nan_to_null=True))
    return series


def typed_series(columns: Sequence[Column], plans: Sequence[ColumnPlan], index: int, part: Part) -> list[pl.Series]:
    """These columns of one part, parsed afresh."""
    parsed = scan_part(plans, index, part).columns if plans else {}
    original = pl.DataFrame() if all(column.name in parsed for column in columns) else part.frame()
    series = []
    for column in columns:
        if column.name in parsed:
            series.append(_parsed_series(parsed[column.name], column))
        else:
            series.append(_unparsed_series(original[column.name]))
    return series


def _parsed_series(cells: Factor | Array, column: Column) -> pl.Series:
    if not (isinstance(cells, Factor) and column.has_levels):
        return pl.Series(column.name, as_floats(cells), nan_to_null=True)
    return _levels_of(cells.spread(column.codes_of(cells.values), np.uint32)[cells.codes], column)


def _levels_of(codes: Array, column: Column) -> pl.Series:
    value_of_code = pl.Series(column.name, [None] * FIRST_LEVEL + list(column.shown_levels), strict=False)
    return value_of_code[pl.Series(codes.astype(np.uint32))]


def _unparsed_series(series: pl.Series) -> pl.Series:
    """As it came, but for padding and the usual spellings of a missing value."""
    if series.dtype == MIXED:
        series = as_strings(series)
    if series.dtype != pl.String:
        return series
    stripped = series.str.strip_chars()
    is_missing = stripped.str.to_lowercase().is_in(MISSING_SPELLINGS).fill_null(False)
    return stripped.set(is_missing, None)


def _in_final_type(cells: pl.Series, column: Column, given_format: str | None) -> pl.Series:
    """Ranked words as an Enum, and days as dates."""
    if column.kind == "ordinal" and cells.dtype == pl.String:
        return cells.cast(pl.Enum(map(str, column.shown_levels)))
    if column.kind == "date" and cells.dtype == pl.Float64:
        return cells.cast(pl.Int32).cast(pl.Date)
    if column.kind == "date" and cells.dtype == pl.String:
        return _as_dates(cells, given_format)
    return cells


def _as_dates(text: pl.Series, given_format: str | None) -> pl.Series:
    """The text itself if dates would lose a time of day or a cell, or if the order of day and month is unclear."""
    if text.str.contains(":", literal=True).any():
        return text
    try:
        form = given_format or infer_date_format(text.name, text.head(_CELLS_FOR_DATE_FORMAT))
    except MorulaError:
        return text
    days = pl.Series(text.name, days_since_1970(text, form), nan_to_null=True)
    if days.null_count() > text.null_count():
        return text
    return days.cast(pl.Int32).cast(pl.Date)
