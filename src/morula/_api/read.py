"""`morula.read`, and what `morula inspect` shows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from morula._api.options import Columns, Spellings, column_options_among, file_options_among, refuses_unknown_options
from morula._blocks.block import FIRST_LEVEL
from morula._io.read import opened
from morula._messages import texts_of, warn
from morula._table.cells import Factor, as_floats
from morula._table.conform import conformed
from morula._table.dates import days_since_1970, infer_date_format
from morula._table.levels import MISSING_SPELLINGS
from morula._table.plan import ColumnPlan
from morula._table.scan import scan_part
from morula._table.schema import Column
from morula._table.source import Part, part_jobs
from morula._table.table import Table, build_table
from morula._table.typed import MIXED, as_strings
from morula._types import Array
from morula.errors import MorulaError

_EXAMPLES_SHOWN = 4
_CELLS_FOR_EXAMPLES = 200
_CELLS_FOR_DATE_FORMAT = 10_000


@refuses_unknown_options
def read(
    table: Any,
    *,
    ignore: Columns = None,
    describe: Columns = None,
    truth: Columns = None,
    weight: Columns = None,
    count: Columns = None,
    categorical: Columns = None,
    ordinal: Columns = None,
    numeric: Columns = None,
    blank: Spellings = None,
    not_blank: Spellings = None,
    keep_case: bool = False,
    decimal: str | None = None,
    date_format: str | None = None,
    sheet: str | int | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    keep_rows: bool = False,
    pad_rows: bool = False,
    memory: str | int | None = None,
) -> pl.DataFrame:
    """Read a table as morula understands it.

    Numbers are parsed, missing values are null, and each answer has one spelling. Identifiers and free text stay as
    they came, and so do dates whose day and month cannot be told apart.

    Parameters
    ----------
    table : path, frame, array of shape (n_rows, n_columns), list of rows or dict of columns
        A file or a folder ("-" is standard input), or a pandas, polars, Arrow or Dask table.
    ignore : column or list of columns, default=None
        Columns to leave out. A column is a name or a position; a mask works too.
    describe : column or list of columns, default=None
        Columns to profile without clustering on them.
    truth : column, default=None
        Known labels, which are left out of the fit and scored against.
    weight : column, default=None
        Survey weights. They change shares and centres, never the amount of evidence.
    count : column, default=None
        Whole numbers: how many rows each row stands for.
    categorical : column or list of columns, default=None
        Columns to read as categories, whatever they look like.
    ordinal : column or list of columns, default=None
        Columns to read as ranked categories.
    numeric : column or list of columns, default=None
        Columns to read as numbers. Dates become days.
    blank : str, number or list of them, default=None
        Further spellings of a missing value, such as -999.
    not_blank : str or list of str, default=None
        Spellings that are answers although they look missing, such as "NA".
    keep_case : bool, default=False
        Whether answers that differ only in letter case are told apart.
    decimal : {".", ","}, default=None
        The decimal mark. By default the cells show it.
    date_format : str, default=None
        The format of dates that are used as numbers, such as "%d/%m/%Y".
    sheet : str or int, default=None
        The sheet of a workbook, by name or by number from 1. By default the first that is not small.
    separator : str, default=None
        The separator of a text file: one character, "tab" or "whitespace". By default it is detected.
    encoding : str, default=None
        The encoding of a text file, such as "cp1252". By default it is guessed.
    header : bool, default=None
        Whether the first row names the columns. By default it is inferred from the rows below.
    skip_rows : int, default=None
        How many rows stand above the table. By default titles are detected.
    keep_rows : bool, default=False
        Whether rows of units, totals and closing notes are taken for records.
    pad_rows : bool, default=False
        Whether the cells that a short line lacks are missing values, rather than an error.
    memory : str or int, default=None
        The size, such as "500MB", past which a file is streamed. By default 1GB.

    Returns
    -------
    polars.DataFrame of shape (n_rows, n_columns)
        Every column, whether or not it would be clustered on.

    Examples
    --------
    >>> import morula
    >>> morula.read({"spend": ["$1,200.50", "n/a"], "plan": ["Gold", " GOLD"]}).rows()
    [(1200.5, 'Gold'), (None, 'Gold')]
    """
    arguments = dict(locals())
    column_options = replace(column_options_among(arguments), keep_personal=True)
    with opened(table, file_options_among(arguments)) as given:
        source = given.source
        typed = build_table(source, column_options, given.backend)
        plans = _plans_of_parsed_columns(typed)
        parts = source.parts
        if len(plans) < len(source.names):  # the other columns keep their own types, on which the parts must agree
            parts = conformed(parts, given.backend, source.schemas)
        frames = given.backend.run(part_jobs(partial(_typed_frame, typed.schema.columns, plans), parts))
        frame = pl.concat(frames, how="vertical_relaxed")
    warn(note for note in typed.notes if note.kind != "left_out")  # nothing is left out of the frame
    columns = zip(frame.iter_columns(), typed.schema.columns, strict=True)
    return pl.DataFrame([_in_final_type(cells, column, date_format) for cells, column in columns])


def inspect(table: Any, **options: Any) -> dict[str, Any]:
    """What `morula inspect --json` prints. `options` are those of `read`."""
    with opened(table, file_options_among(options)) as given:
        typed = build_table(given.source, column_options_among(options), given.backend)
        preview = partial(_preview, typed.schema.columns, _plans_of_parsed_columns(typed))
        previews = list(given.backend.run(part_jobs(preview, given.source.parts)))
    n_missing = np.sum([part.n_missing for part in previews], axis=0).tolist()
    columns = list(map(_column_facts, typed.schema.columns, n_missing, previews[0].examples))
    return {"rows": typed.rows.size, "columns": columns, "file": given.source.facts, "notes": texts_of(typed.notes)}


class _Preview(NamedTuple):
    """Of one part, with an item for each column."""

    n_missing: list[int]
    examples: list[list[str]]


def _preview(columns: Sequence[Column], plans: Sequence[ColumnPlan], index: int, part: Part) -> _Preview:
    frame = _typed_frame(columns, plans, index, part)
    return _Preview(list(frame.null_count().row(0)), list(map(_first_values, frame.iter_columns())))


def _first_values(series: pl.Series) -> list[str]:
    cells = series.drop_nulls().head(_CELLS_FOR_EXAMPLES).to_list()
    texts = [f"{cell:.12g}" if isinstance(cell, float) else str(cell) for cell in cells]
    return list(dict.fromkeys(texts))[:_EXAMPLES_SHOWN]


def _column_facts(column: Column, n_missing: int, examples: list[str]) -> dict[str, Any]:
    facts = {
        "name": column.name,
        "kind": column.kind,
        "missing": n_missing,
        "used": column.role == "fit",
        "examples": examples,
    }
    if column.has_levels:
        facts["levels"] = len(column.levels)
    if column.number_format is not None and column.kind == "numeric":
        facts["decimal"] = column.number_format.decimal
    return facts


def _plans_of_parsed_columns(table: Table) -> list[ColumnPlan]:
    """A column can turn out to be an identifier only after its plan was made."""
    pairs = zip(table.plans, table.schema.columns, strict=True)
    return [plan for plan, column in pairs if plan.form != "skip" and column.kind != "id"]


def _typed_frame(columns: Sequence[Column], plans: Sequence[ColumnPlan], index: int, part: Part) -> pl.DataFrame:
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
    value_of_code = pl.Series([None] * FIRST_LEVEL + list(column.levels), strict=False)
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


def _in_final_type(cells: pl.Series, column: Column, given_format: str | None) -> pl.Series:
    """Ranked words as an Enum, and days as dates."""
    if column.kind == "ordinal" and cells.dtype == pl.String:
        return cells.cast(pl.Enum(map(str, column.levels)))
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
