"""`morula.compare`: methods side by side over seeds."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from morula._api.comparison_data import SPACES, ComparisonData
from morula._api.options import (
    Columns,
    Day,
    Orders,
    Spellings,
    column_options_among,
    configure_method,
    file_options_among,
    refuses_unknown_options,
)
from morula._io.atomic import PathLike
from morula._io.read import opened
from morula._messages import texts_of, warn
from morula._methods.auto import AutoClusterMethod
from morula._methods.base import Method
from morula._methods.baselines import BASELINES
from morula._methods.fit import check_fit, fit
from morula._methods.registry import METHODS
from morula._report.comparison import Comparison
from morula._types import Array
from morula.errors import MorulaError

_USUAL_METHODS = ["auto", "kprototypes", "latent-class", "kmeans", "hierarchical"]
_ON_GODEL_SPLITS = "+godel"


@refuses_unknown_options
def compare(
    table: Any,
    k: int | None = None,
    *,
    methods: Sequence[str] | Mapping[str, Any] | None = None,
    seeds: int = 5,
    space: str | None = "features",
    raw: bool = False,
    max_rows: int = 5_000,
    truth: Columns = None,
    use: Columns = None,
    where: str | None = None,
    columns: PathLike | None = None,
    ignore: Columns = None,
    describe: Columns = None,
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
) -> Comparison:
    """Run several methods with seeds 0, 1, ... and score each run.

    It takes no row weights, because the baselines do not.

    Parameters
    ----------
    table : path, frame, array of shape (n_rows, n_columns), list of rows or dict of columns
        A file or a folder ("-" is standard input), or a pandas, polars, Arrow or Dask table.
    k : int, default=None
        The number of clusters. By default it is that of `truth`, or else it is chosen.
    methods : list of str, or dict from a label to a name or an estimator, default=None
        morula's methods, or kmeans, gaussian-mixture, hierarchical, birch, pam, meanshift and dbscan. A name or
        label that ends in "+godel" runs on Gödel splits. Each is tested against the first. By default auto,
        kprototypes, latent-class, kmeans and hierarchical.
    seeds : int, default=5
        How many times each method runs.
    space : {"features", "standardised", "godel"} or None, default="features"
        Where the internal indices are taken. None leaves them out.
    raw : bool, default=False
        Whether the baselines get the numbers unscaled.
    max_rows : int, default=5000
        A larger table is sampled, because several baselines and indices take quadratic time.
    truth : column, default=None
        Known labels, which are left out of the fit and scored against.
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
    Comparison
        The indices and the time of every run, and their summary.

    Examples
    --------
    >>> import morula
    >>> table = {"spend": [10, 12, 14, 80, 85, 90], "group": ["a", "a", "a", "b", "b", "b"]}
    >>> comparison = morula.compare(table, methods=["kprototypes", "pam"], seeds=2, truth="group")
    >>> comparison.scores("pam", "ari")
    [1.0, 1.0]
    """
    arguments = dict(locals())
    if space not in SPACES or seeds < 1:
        spaces = ", ".join(map(repr, SPACES))
        raise MorulaError(f"space is one of {spaces}, and seeds at least 1; got {space!r} and {seeds!r}.")
    methods_by_label = _methods_by_label(methods)
    with opened(table, file_options_among(arguments)) as given:
        data = ComparisonData(given.source, given.backend, column_options_among(arguments), max_rows)
        typed = data.table()
        k = k or data.true_k or AutoClusterMethod(random_state=0)._suggest(typed.schema, typed.rows).k
        check_fit(AutoClusterMethod(k), typed)
        runs = []
        for label, method in methods_by_label.items():
            run = _runner(data, method, k, on_splits=label.endswith(_ON_GODEL_SPLITS), raw=raw)
            runs += _timed_runs(label, run, seeds, data, space)
    warn(typed.notes)
    return Comparison(_as_frame(runs), k, typed.rows.size, data.describe(space), texts_of(typed.notes))


def _methods_by_label(methods: Sequence[str] | Mapping[str, Any] | None) -> dict[str, str | Method]:
    """Each baseline by its name, and each of morula's methods with its options checked."""
    if not isinstance(methods, Mapping):
        methods = {label: label.removesuffix(_ON_GODEL_SPLITS) for label in methods or _USUAL_METHODS}
    checked: dict[str, str | Method] = {}
    for label, method in methods.items():
        if isinstance(method, str) and method in BASELINES:
            checked[label] = method
        elif isinstance(method, str) and method not in METHODS:
            raise MorulaError(f"There is no method {method!r}. The methods are {', '.join([*METHODS, *BASELINES])}.")
        else:
            checked[label] = configure_method(method, k=None, seed=0, method_options={})
    return checked


def _runner(
    data: ComparisonData, method: str | Method, k: int, *, on_splits: bool, raw: bool
) -> Callable[[int], Array]:
    """A function from a seed to labels. Its input is prepared here, so that it is in no timing."""
    if isinstance(method, str):
        baseline = BASELINES[method]
        own_space = "features" if raw else "standardised"
        points = data.points("godel" if on_splits else own_space)
        return lambda seed: baseline(points, k, seed)

    table = data.table_of_splits() if on_splits else data.table(method._prefer)

    def run(seed: int) -> Array:
        seeded = replace(method, n_clusters=k, random_state=seed)
        return np.asarray(fit(seeded, table, keep_labels=True).labels)

    return run


def _timed_runs(
    label: str, run: Callable[[int], Array], n_seeds: int, data: ComparisonData, space: str | None
) -> list[dict[str, Any]]:
    run(0)  # so that no timing holds an import or a compilation
    runs = []
    for seed in range(n_seeds):
        start = time.perf_counter()
        labels = run(seed)
        seconds = time.perf_counter() - start
        runs.append({"method": label, "seed": seed, **data.scores(labels, space), "seconds": seconds})
    return runs


def _as_frame(runs: list[dict[str, Any]]) -> pl.DataFrame:
    """An index that is undefined in every run still gets a column of floats."""
    frame = pl.DataFrame(runs, infer_schema_length=None)
    return frame.with_columns(pl.exclude("method", "seed").cast(pl.Float64))
