"""`morula.cluster`: from a table to explained clusters."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from morula._api.fitted_table import FittedTable
from morula._api.guidance import check_guidance, earlier_model, guided_fit, one_or_several
from morula._api.options import (
    Columns,
    Day,
    Orders,
    Spellings,
    column_options_among,
    configure_method,
    file_options_among,
)
from morula._api.provenance import call_as_text, seed_as_number, title_of
from morula._api.result import Result
from morula._io.atomic import PathLike
from morula._io.inputs import input_files
from morula._io.known import Known
from morula._io.read import Opened, opened
from morula._messages import Note, warn
from morula._methods.base import Method
from morula._methods.outcome import OutcomeMethod
from morula._model.model import Model
from morula._report.summarise import RunInfo
from morula._table.earlier import Earlier
from morula._table.options import ColumnOptions
from morula._table.selection import Selection
from morula._table.table import Table, build_selected_table
from morula._types import Seed

_APPROXIMATE_MODEL = Note(
    "fit", "The model labels new rows by the nearest cluster mean, which this method's labels need not follow."
)


def cluster(
    table: Any,
    k: int | Iterable[int] | None = None,
    *,
    method: str | Method = "auto",
    seed: Seed = 0,
    examples: Columns = None,
    outcome: Columns = None,
    like: Any = None,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    client: Any = None,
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
    **method_options: Any,
) -> Result:
    """Cluster a table, and explain the clusters.

    Parameters
    ----------
    table : path, frame, array of shape (n_rows, n_columns), list of rows or dict of columns
        A file or a folder ("-" is standard input), or a pandas, polars, Arrow or Dask table.
    k : int, range or list of int, default=None
        The number of clusters. By default it is an estimator's own, or else it is chosen. Of several, the result has
        the best, and its `solutions` compares them.
    method : str or estimator, default="auto"
        A name from docs/methods.md, such as "kmodes" or "latent-class", or one of morula's estimators.
    seed : int, numpy.random.Generator or None, default=0
        Seeds the search. None draws from NumPy's global generator.
    examples : column, default=None
        A mostly blank column that names the cluster of some rows. By default k is the number of names.
    outcome : column, default=None
        A number or a category on which the clusters are to differ too. New rows do not need it.
    like : Model, path or Result, default=None
        An earlier model, which is refitted to these rows with the same columns, numbers and names.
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
    **method_options : dict
        Options of the method, such as `n_init`. Its estimator's docstring lists them.

    Returns
    -------
    Result
        Each row's cluster, the explanation, and a model that labels new rows.

    Examples
    --------
    >>> import morula
    >>> result = morula.cluster(morula.example(500), describe="churned")
    >>> result.k
    4
    >>> result.labels.shape
    (500,)
    """
    arguments = dict(locals())
    k, ks = one_or_several(k)
    chosen = configure_method(method, k, seed, method_options)
    check_guidance(chosen, ks, examples=examples, outcome=outcome, like=like)
    earlier = None if like is None else earlier_model(like, k)
    file_options = replace(file_options_among(arguments), known=None if earlier is None else Known.of(earlier.schema))
    given_options = replace(column_options_among(arguments), describe_dates=True)
    threads = chosen.n_jobs if n_jobs is None else n_jobs
    with ExitStack() as resources:
        given = resources.enter_context(opened(table, file_options, threads, client, copy=True))
        column_options = chosen._column_options(given.source, given_options)
        typed, selection = _typed_table(given, column_options, sample_weight, earlier)
        typed = replace(typed, inputs=(*given.inputs, *input_files(columns), *input_files(like)))
        given = given._replace(inputs=tuple(typed.inputs))
        shown = arguments | {"k": ks or k, "method": chosen._name} | method_options
        chosen, fitted = guided_fit(chosen, typed, column_options, ks, earlier)

        notes = typed.notes + fitted.notes
        if fitted.labels is not None:
            notes.append(_APPROXIMATE_MODEL)
        run = RunInfo(
            title=title_of(table),
            method=chosen._name,
            command=call_as_text(cluster, shown),
            seed=seed_as_number(seed),
            notes=notes,
            sampled_rows=fitted.sampled,
            suggestion=fitted.suggestion,
            guide=fitted.search.guide,
            steering=chosen.steering if isinstance(chosen, OutcomeMethod) else None,
        )
        fitted_table = FittedTable(given, selection, typed, chosen, fitted, ks)
        result = Result(fitted_table, fitted_table.first, run, dict(enumerate(fitted.search.names)))
        warn(notes)
        if not given.in_memory:  # its rows are read again for the labels, perhaps from a scratch copy
            fitted_table.keep_open(resources.pop_all())
    return result


def _typed_table(
    given: Opened, options: ColumnOptions, sample_weight: Any, like: Model | None
) -> tuple[Table, Selection]:
    if like is None:
        return build_selected_table(given.source, options, given.backend, sample_weight)
    roles = like.roles if sample_weight is None else {"describe": like.roles.get("describe", ())}
    earlier = Earlier(like.schema, like.typical_sizes, roles)
    options, notes = earlier.options_for(given.source, options)
    table, selection = build_selected_table(given.source, options, given.backend, sample_weight, earlier)
    return replace(table, notes=table.notes + notes), selection
