"""A table's cells as morula understands them, in a polars frame."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from morula._blocks.block import FIRST_LEVEL
from morula._table.cells import Factor, as_floats
from morula._table.column_plan import ColumnPlan
from morula._table.dates import days_since_1970, infer_date_format
from morula._table.levels import MISSING_SPELLINGS
from morula._table.scan import scan_part
from morula._table.schema import Column
from morula._table.source import Part
from morula._table.table import Table
from morula._table.typed import MIXED, as_strings
from morula._types import Array
from morula.errors import MorulaError

_CELLS_FOR_DATE_FORMAT = 10_000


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


def typed_frame(columns: Sequence[Column], plans: Sequence[ColumnPlan], index: int, part: Part) -> pl.DataFrame:
    parsed = scan_part(plans, index, part).columns if plans else {}
    original = part.frame() if len(parsed) < len(columns) else pl.DataFrame()
    typed = []
    for column in columns:
        if column.name in parsed:
            typed.append(_parsed_series(parsed[column.name], column).alias(column.name))
        else:
            typed.append(_unparsed_series(original[column.name]))
    return pl.DataFrame(typed)


def _parsed_series(cells: Factor | Array, column: Column) -> pl.Series:
    if not (isinstance(cells, Factor) and column.has_levels):
        return pl.Series(as_floats(cells), nan_to_null=True)
    value_of_code = pl.Series([None] * FIRST_LEVEL + list(column.shown_levels), strict=False)
    codes = cells.spread(column.codes_of(cells.values), np.uint32)[cells.codes]
    return value_of_code.gather(codes)


def _unparsed_series(series: pl.Series) -> pl.Series:
    """As it came, but for padding and the usual spellings of a missing value."""
    if series.dtype == MIXED:
        series = as_strings(series)
    if series.dtype != pl.String:
        return series
    stripped = series.str.strip_chars()
    is_missing = stripped.str.to_lowercase().is_in(MISSING_SPELLINGS).fill_null(False)
    return stripped.set(is_missing, None)


def in_final_type(cells: pl.Series, column: Column, given_format: str | None) -> pl.Series:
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
