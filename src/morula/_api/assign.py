"""`morula.assign`: labelling new rows with a fitted model."""

import os
from dataclasses import replace
from typing import Any

from morula._api.labelling import Writing, label_table
from morula._api.options import Day, Spellings, column_options_among, file_options_among, refuses_unknown_options
from morula._io.atomic import PathLike, all_or_none
from morula._io.inputs import check_outputs, input_files
from morula._io.known import Known
from morula._io.read import opened, unused_options
from morula._messages import warn
from morula._model.model import Model, load
from morula._report.drift import Assignment
from morula._table.new_plans import NewRowPlans
from morula._table.row_filter import select_rows
from morula._table.schema import Schema
from morula.errors import MorulaError


@refuses_unknown_options
def assign(
    model: Model | PathLike,
    table: Any,
    output: PathLike | None = None,
    *,
    keep_labels: bool = True,
    memberships: bool = False,
    n_jobs: int | None = None,
    client: Any = None,
    blank: Spellings = None,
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
) -> Assignment:
    """Label new rows with a fitted model, and say how they differ from its training rows.

    Columns are matched by name, and are read as they were at the fit. An option that has no meaning for the
    input is refused.

    Parameters
    ----------
    model : Model or path
        From `Result.model`, or a file written by `Result.save`.
    table : path, frame, array of shape (n_rows, n_columns), list of rows or dict of columns
        A file or a folder ("-" is standard input), or a pandas, polars, Arrow or Dask table.
    output : path, default=None
        Where to stream the rows with their clusters: .csv, .tsv, .csv.gz, .parquet, .xlsx, a folder/ or "-".
    keep_labels : bool, default=True
        Whether to hold each row's label and confidence in memory. They never are when there is an `output`.
    memberships : bool, default=False
        Whether the `output` also gets each cluster's probability, as `membership_0`, `membership_1` and so on.
    n_jobs : int, default=None
        The number of threads. None is all cores, and -2 all but one.
    client : distributed.Client, default=None
        A Dask cluster on which to make the passes over the rows.
    blank : str, number, list or dict, default=None
        Further spellings of a missing value, such as -999. A dict gives them by column or glob.
    decimal : {".", ","}, default=None
        The decimal mark. By default the cells show it.
    date_format : str, default=None
        The format of dates that are used as numbers, such as "%d/%m/%Y".
    as_of : date or str, default=None
        For a model that reads dates as days before some date, the date to count from. By default that of the fit.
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
    Assignment
        Labels, confidence, and how the rows differ from the training rows.

    Examples
    --------
    >>> import morula
    >>> model = morula.cluster({"spend": [10, 12, 14, 80, 85]}, 2).model
    >>> morula.assign(model, {"spend": [11, 90]}).labels.tolist()
    [0, 1]
    """
    arguments = dict(locals())
    if memberships and output is None:
        raise MorulaError("`memberships=True` adds columns to the rows that are written, so it needs `output=`.")
    model_files = input_files(model)
    model = _as_model(model)
    _check_date_options(model.schema, date_format, as_of)
    training_files = model.inputs or ()
    check_outputs((*input_files(table), *model_files, *training_files), output)

    file_options = replace(file_options_among(arguments), known=Known.of(model.schema))
    with all_or_none(), opened(table, file_options, n_jobs, client) as given:
        check_outputs(given.inputs, output)  # only now is it known what came through a pipe
        if unused := unused_options(file_options, given.source):
            raise MorulaError(f"`{unused[0]}=` has no meaning for this input.")
        column_options = column_options_among(arguments)
        selection = select_rows(model.schema.row_filter, given.source, given.backend, column_options)
        planner = NewRowPlans(model.schema, selection.source, given.backend, column_options, model.typical_sizes)
        writing = None if output is None else Writing(output, memberships)
        assignment = label_table(model, given, selection, planner, writing, keep_labels=keep_labels)
        warn([*assignment._notes, *assignment._drift_notes])
    return replace(assignment, _inputs=(*assignment._inputs, *model_files))


def _check_date_options(schema: Schema, date_format: str | None, as_of: Day) -> None:
    columns = schema.fitted + (schema.row_filter.schema.fitted if schema.row_filter else [])
    if date_format is not None and not any(column.date_format for column in columns):
        raise MorulaError("`date_format=` has no meaning for this model, which reads no dates.")
    if as_of is not None and not any(column.as_of for column in columns):
        raise MorulaError("`as_of=` has no meaning for this model, which counts no days before a date.")


def _as_model(model: Any) -> Model:
    if isinstance(model, str | os.PathLike):
        return load(model)
    if not isinstance(model, Model):
        raise MorulaError(f"assign needs a model or the path of its file, not a {type(model).__name__}.")
    return model
