"""`morula.explain`: from anyone's labels to their explanation."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from morula._api.explanation import Explanation
from morula._api.options import (
    Columns,
    Day,
    Orders,
    Spellings,
    column_options_among,
    file_options_among,
    refuses_unknown_options,
)
from morula._api.provenance import call_as_text, seed_as_number, title_of
from morula._io.atomic import PathLike
from morula._io.read import opened
from morula._limits import MAX_EXPLAINED_CLUSTERS
from morula._messages import Note, warn
from morula._methods.auto import AutoClusterMethod
from morula._methods.fit import check_fit
from morula._methods.guided import mixture_from_labels
from morula._methods.stability import stability
from morula._methods.verdict import verdicts_for
from morula._report.summarise import RunInfo, summarise
from morula._report.titles import brief
from morula._table.options import keys_of, listed
from morula._table.schema import Column, Schema
from morula._table.source import with_column
from morula._table.table import build_selected_table
from morula._types import Seed
from morula.errors import MorulaError


@refuses_unknown_options
def explain(
    table: Any,
    labels: Any,
    *,
    seed: Seed = 0,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    client: Any = None,
    use: Columns = None,
    where: str | None = None,
    columns: PathLike | None = None,
    ignore: Columns = None,
    describe: Columns = None,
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
) -> Explanation:
    """Describe anyone's clusters.

    Confidence comes from a mixture fitted to the labels. Stability is how well the default method finds them again.

    Parameters
    ----------
    table : path, frame, array of shape (n_rows, n_columns), list of rows or dict of columns
        A file or a folder ("-" is standard input), or a pandas, polars, Arrow or Dask table.
    labels : column or array-like of shape (n_rows,)
        The column that holds the clusters, or one label for each row. A row with a missing label is in no cluster.
    seed : int, numpy.random.Generator or None, default=0
        Seeds the search. None draws from NumPy's global generator.
    sample_weight : array-like of shape (n_rows,), default=None
        How many rows each row stands for. If any is a fraction, they act as survey weights.
    n_jobs : int, default=None
        The number of threads. None is all cores, and -2 all but one.
    client : distributed.Client, default=None
        A Dask cluster on which to make the passes over the rows.
    use : column or list of columns, default=None
        The only columns to cluster on. A column is a name, a glob such as "Q5_*" or a position; a mask works too.
    where : str, default=None
        A SQL condition, such as "country = 'UK'". Rows that fail it are in no cluster.
    columns : path, default=None
        A columns file, as `morula inspect --write-columns` writes it. The other options override it.
    ignore : column or list of columns, default=None
        Columns to leave out.
    describe : column or list of columns, default=None
        Columns to profile without clustering on them.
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
    Explanation
        What sets each cluster apart. Unlike the result of `cluster`, it has no model.

    Examples
    --------
    >>> import morula
    >>> table = {"plan": ["basic", "basic", "gold", "gold", "gold"], "spend": [10, 12, 80, 85, 90]}
    >>> morula.explain(table, "plan").sizes
    [2, 3]
    """
    arguments = dict(locals())
    method = AutoClusterMethod(random_state=seed)
    method._check_options()
    with opened(table, file_options_among(arguments), n_jobs, client) as given:
        source = given.source
        order = _declared_order(table, labels)
        if np.ndim(labels) > 0:
            source, labels = with_column(source, labels)
        column_options = replace(column_options_among(arguments), truth=labels, describe_dates=True)
        if order:
            given_orders = [ordinal] if isinstance(ordinal, Mapping) else listed(ordinal)
            column_options = replace(column_options, ordinal=[{labels: order}, *given_orders])
        typed, selection = build_selected_table(source, column_options, given.backend, sample_weight)
        column = _column_of_labels(typed.schema)
        check_fit(method, typed)

        labeller = mixture_from_labels(typed, typed.schema.indices[column.name], len(column.levels))
        command = call_as_text(explain, arguments | {"labels": column.name})
        run = RunInfo(title_of(table), f"labels in {brief(column.name)}", command, seed_as_number(seed), typed.notes)
        verdicts = verdicts_for(typed, labeller.space, method=None)
        stabilities = stability(method, typed.schema, typed.rows, labeller)
        location = selection.source.location
        summary = summarise(typed, labeller, verdicts, stabilities, location, run, keep_rows=False).summary
    warn(map(Note, summary.note_kinds, summary.notes))
    return Explanation(summary, given.inputs, source.pandas)


def _declared_order(table: Any, labels: Any) -> list[Any]:
    """The categories of labels that pandas holds as a Categorical, or polars as an Enum."""
    dtype = getattr(labels, "dtype", None)
    if isinstance(labels, str) and hasattr(getattr(table, "dtypes", None), "get"):
        dtype = table.dtypes.get(labels)
    categories = getattr(dtype, "categories", None)
    order = list(categories.to_list()) if hasattr(categories, "to_list") else []  # type: ignore[union-attr]
    return order if len(keys_of(order)) == len(order) > 1 else []


def _column_of_labels(schema: Schema) -> Column:
    columns = [column for column in schema.columns if column.role == "truth"]
    if len(columns) != 1:
        raise MorulaError("labels is one column, which does not hold the weights too, or one label for each row.")
    (column,) = columns
    if not 1 <= len(column.levels) <= MAX_EXPLAINED_CLUSTERS:
        raise MorulaError(
            f"Column {column.name!r} has {len(column.levels):,} labels, not 1 to {MAX_EXPLAINED_CLUSTERS:,}."
        )
    return column
