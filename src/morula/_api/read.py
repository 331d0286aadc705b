"""`morula.read`: a table as morula understands it."""

from dataclasses import replace
from typing import Any

import polars as pl

from morula._api.options import (
    Columns,
    Day,
    Orders,
    Spellings,
    column_options_among,
    file_options_among,
    refuses_unknown_options,
)
from morula._api.typed_frame import typed_frame
from morula._io.atomic import PathLike
from morula._io.read import opened
from morula._messages import warn
from morula._table.table import build_selected_table


@refuses_unknown_options
def read(
    table: Any,
    *,
    use: Columns = None,
    where: str | None = None,
    columns: PathLike | None = None,
    ignore: Columns = None,
    describe: Columns = None,
    truth: Columns = None,
    weight: Columns = None,
    count: Columns = None,
    categorical: Columns = None,
    ordinal: Orders = None,
    numeric: Columns = None,
    blank: Spellings = None,
    not_blank: Spellings = None,
    keep_case: bool = False,
    decimal: str | None = None,
    date_format: str | None = None,
    as_of: Day = None,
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

    Numbers are parsed, missing codes are null, each answer has one spelling, and ordered words are an Enum in their
    order. Labelled codes give their labels, and each option of a tick-all-that-apply question is a column of 0 and 1.
    Identifiers and free text stay as they came, and so do dates whose day and month cannot be told apart.

    Parameters
    ----------
    table : path, frame, array of shape (n_rows, n_columns), list of rows or dict of columns
        A file or a folder ("-" is standard input), or a pandas, polars, Arrow or Dask table.
    use : column or list of columns, default=None
        The only columns to cluster on. A column is a name, a glob such as "Q5_*" or a position; a mask works too.
    where : str, default=None
        A SQL condition, such as "country = 'UK'". Only the rows that pass it are returned.
    columns : path, default=None
        A columns file, as `morula inspect --write-columns` writes it. The other options override it.
    ignore : column or list of columns, default=None
        Columns to leave out.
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
    ordinal : column, list or dict, default=None
        Columns to read as ranked categories. A dict gives the levels of a column or glob, from low to high.
    numeric : column or list of columns, default=None
        Columns to read as numbers. Dates become days.
    blank : str, number, list or dict, default=None
        Further spellings of a missing value, such as -999. A dict gives them by column or glob.
    not_blank : str, number, list or dict, default=None
        Spellings and codes that are answers although they look missing, such as "NA" or 99.
    keep_case : bool, default=False
        Whether answers that differ only in letter case are told apart.
    decimal : {".", ","}, default=None
        The decimal mark. By default the cells show it.
    date_format : str, default=None
        The format of dates that are used as numbers, such as "%d/%m/%Y".
    as_of : date or str, default=None
        A date such as "2024-12-31". Dates are then clustered on, as days before it; by default they are described.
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
        typed, selection = build_selected_table(given.source, column_options, given.backend)
        frame = typed_frame(typed, selection.source, given.backend, date_format)
    warn(note for note in typed.notes if note.kind != "left_out")  # nothing is left out of the frame
    return frame
