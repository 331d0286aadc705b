"""The option `where`: a SQL condition on columns as morula reads them.

A column can be compared in several ways: a labelled code as its number or as its label, a date as a date or as text.
The first way that the condition's own types allow is taken, and is saved with the model.
"""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import msgspec
import numpy as np
import polars as pl

from morula._blocks.block import FIRST_LEVEL
from morula._blocks.local import Backend
from morula._table.cells import Factor, Value, as_floats, factorise
from morula._table.column_finder import ColumnFinder
from morula._table.column_plan import ColumnPlan
from morula._table.levels import level_key
from morula._table.new_plans import NewRowPlans
from morula._table.options import ColumnOptions
from morula._table.scan import scan_part
from morula._table.schema import Column, RowFilter, Schema, View
from morula._table.selection import RowMask, Selection
from morula._table.source import Part, Source, part_jobs
from morula._types import Array
from morula.errors import MorulaError

_TEXT_LITERAL = re.compile(r"'((?:[^']|'')*)'")
_FLAGS = {"1": True, "yes": True, "0": False, "no": False}  # by level key, under which true is 1
_DTYPES: dict[View, Any] = {
    "number": pl.Float64,
    "text": pl.String,
    "flag": pl.Boolean,
    "date": pl.Date,
    "iso date": pl.String,
}


def condition_columns(condition: str, source: Source) -> dict[str, int]:
    """By its name in the condition, the index of each column that the condition uses."""
    expression = _expression(condition)
    finder = ColumnFinder(source.names, source.info)
    indices = {}
    for written in expression.meta.root_names():
        matches = finder.search(written)
        if len(matches) != 1 or not matches[0].is_exact:
            advice = "Text goes in single quotes, and a name with spaces in double quotes."
            raise _condition_error(condition, f"{finder.no_match_error(written)} {advice}")
        indices[written] = matches[0].column_index
    if not indices:
        raise _condition_error(condition, "It names no column.")
    return indices


def fit_row_filter(condition: str, names: Mapping[str, str], schema: Schema, plans: Sequence[ColumnPlan]) -> RowFilter:
    """`names` has each column's name by its name in the condition. `schema` and `plans` are those of all rows."""
    expression = _expression(condition)
    typed = {plan.name: _as_typed(schema.by_name[plan.name], plan) for plan in plans if plan.name in names.values()}
    dtypes: dict[str, Any] = dict.fromkeys(names, pl.Null)  # which can be compared with anything
    views: dict[str, tuple[str, View]] = {}
    for written, name in names.items():
        column = typed[name]
        candidates: list[View] = ["flag"] if _is_compared_with_truth(written, condition, column) else _views_of(column)
        fitting = (view for view in candidates if not _type_error(expression, dtypes | {written: _dtype(column, view)}))
        view = next(fitting, candidates[0])
        views[written] = (name, view)
        dtypes[written] = _dtype(column, view)
    if problem := _type_error(expression, dtypes):
        raise _condition_error(condition, problem)
    if not expression.meta.is_row_separable(schema=dtypes):
        raise _condition_error(condition, "It must test each row by that row's own cells.")

    view_of = dict(views.values())
    columns = [
        _for_view(typed[column.name], view_of[column.name])
        if column.name in typed
        else Column(column.name, column.kind, "out")
        for column in schema.inputs
    ]
    return RowFilter(condition, tuple(columns), schema.named, views)


def select_rows(row_filter: RowFilter | None, source: Source, backend: Backend, options: ColumnOptions) -> Selection:
    """The rows that pass. Of the options, only those for new rows apply."""
    if row_filter is None:
        return Selection(source)
    plans = NewRowPlans(row_filter.schema, source, backend, options).plans(from_all_rows=True)
    return Selection(source, list(backend.run(part_jobs(partial(_mask_of_part, row_filter, plans), source.parts))))


def _expression(condition: str) -> pl.Expr:
    try:
        return pl.sql_expr(condition)
    except pl.exceptions.PolarsError as error:
        raise _condition_error(condition, f"It is not a SQL condition: {_first_line(error)}") from None


def _condition_error(condition: str, problem: str) -> MorulaError:
    return MorulaError(f"Cannot use {condition!r} for `where=`. {problem}")


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].rstrip(". ") + "."


def _type_error(expression: pl.Expr, dtypes: Mapping[str, Any]) -> str:
    """What is wrong with the condition on columns of these types, or ""."""
    try:
        result = pl.DataFrame(schema=dtypes).clear(2).select(expression).to_series()
    except pl.exceptions.PolarsError as error:
        return f"Its types do not agree: {_first_line(error)}"
    is_flag_for_each_row = result.dtype in (pl.Boolean, pl.Null) and len(result) == 2
    return "" if is_flag_for_each_row else "It is not true or false for a row."


def _as_typed(column: Column, plan: ColumnPlan) -> Column:
    """A column that a fit would leave out may still be compared."""
    missing_values = column.missing_values or tuple(sorted(plan.missing_values))
    number_format = None if column.level_labels or column.is_tick_box else plan.number_format
    return msgspec.structs.replace(column, missing_values=missing_values, number_format=number_format)


def _is_compared_with_truth(written: str, condition: str, column: Column) -> bool:
    """As in `done = true`, which polars allows of text too, but then holds only of that very spelling."""
    comparison = rf'(?<!\w){re.escape(written)}"?\s*(?:==?|!=|<>|is not|is)\s*(?:true|false)\b'
    return column.has_levels and re.search(comparison, condition, re.IGNORECASE) is not None


def _views_of(column: Column) -> list[View]:
    if column.date_format is not None:
        return ["date", "iso date", "number"]
    if column.is_tick_box:
        return ["number", "text", "flag"]
    if column.number_format is not None:
        return ["number", "flag", "text"] if column.levels == (0, 1) else ["number", "text"]
    if column.is_ranked_words:
        return ["rank", "number", "text"]
    return ["text", "number", "flag"]


def _dtype(column: Column, view: View) -> Any:
    return pl.Enum(map(str, column.shown_levels)) if view == "rank" else _DTYPES[view]


def _for_view(column: Column, view: View) -> Column:
    """What a model keeps of the column: no value but those of a scale, a tick box or the file's own labels."""
    if view in ("date", "iso date"):
        return msgspec.structs.replace(column, role="fit")
    if view == "number" and column.number_format is not None:
        return Column(column.name, "numeric", "fit", (), column.missing_values, column.number_format)
    if view == "rank" or column.level_labels or column.is_tick_box:
        return msgspec.structs.replace(column, role="fit")
    return Column(column.name, "categorical", "fit", (), column.missing_values)


def _mask_of_part(row_filter: RowFilter, plans: list[ColumnPlan], index: int, part: Part) -> RowMask:
    scan = scan_part(plans, index, part)
    literals = [text.replace("''", "'") for text in _TEXT_LITERAL.findall(row_filter.condition)]
    columns = {}
    for written, (name, view) in row_filter.views.items():
        columns[written] = _viewed(scan.columns[name], row_filter.schema.by_name[name], view, literals)
    expression = _expression(row_filter.condition)
    try:
        passes = pl.DataFrame(columns).select(expression).to_series().cast(pl.Boolean)
    except pl.exceptions.PolarsError as error:
        raise _condition_error(row_filter.condition, _first_line(error)) from None
    return RowMask.of(passes.fill_null(False).to_numpy())


def _viewed(cells: Factor | Array, column: Column, view: View, literals: list[str]) -> pl.Series:
    if not column.has_levels:
        numbers = pl.Series(as_floats(cells), nan_to_null=True)
        return numbers if view == "number" else numbers.cast(pl.Int32).cast(pl.Date).cast(_DTYPES[view])

    factor = factorise(cells)
    # A word equals a literal that it differs from only in case or padding, as two such words are one level.
    literal_of = {level_key(literal): literal for literal in literals}
    if column.is_tick_box:  # its marks are read as 0 and 1, and so are the literals that spell them
        literal_of |= {str(column.spellings[key]): literal_of[key] for key in literal_of.keys() & column.spellings}
    levels = column.levels if view in ("number", "flag") else column.shown_levels
    values: list[Value | None] = []
    for value, code in zip(factor.values, column.codes_of(factor.values), strict=True):
        if code >= FIRST_LEVEL:
            values.append(levels[code - FIRST_LEVEL])
        else:
            values.append(None if code or view == "rank" else value)  # missing, or else unseen
    keys = list(map(level_key, values))
    if view == "number":
        distinct = pl.Series(keys, dtype=pl.String).cast(pl.Float64, strict=False)
    elif view == "flag":
        distinct = pl.Series(map(_FLAGS.get, keys), dtype=pl.Boolean)
    else:
        words = [
            None if value is None else literal_of.get(key, str(value).strip())
            for value, key in zip(values, keys, strict=True)
        ]
        distinct = pl.Series(words, dtype=pl.String)
        if view == "rank":
            ranked = [literal_of.get(level_key(level), str(level)) for level in levels]
            distinct = distinct.cast(pl.Enum(ranked))
    return distinct.gather(factor.spread(np.arange(len(values)), np.uint32)[factor.codes])
