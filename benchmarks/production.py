"""SQL, short questionnaires and drift, for the quality page, and the speed of the SQL."""

import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import f_classif

import morula
from benchmarks.pages import table, with_error
from benchmarks.steering import by_group
from benchmarks.tables import DATA, as_words, labelled_tables, planted_codes, planted_numbers
from benchmarks.timing import seconds, timed, times
from tests.production import engines

SEED = 10  # it played no part in tuning
MAX_ROWS = 2_000


def _cells(path):
    return pl.read_csv(path, infer_schema=False).drop("class", strict=False)


def _stored(cells, model):
    """As a warehouse holds them."""
    numbers = [column.name for column in model.schema.fitted if column.number_format is not None]
    return cells.with_columns(pl.col(name).str.strip_chars().cast(pl.Float64, strict=False) for name in numbers)


def sql():
    two_headers = ("star_wars.csv", "steak.csv")
    paths = [
        path for folder in ("paper", "tuning", "corpus", "jobs") for path in sorted((DATA / folder).glob("*.csv*"))
    ]
    counts = defaultdict(list)
    with engines.postgres_server() as port:
        runs = {
            "sqlite": engines.run_sqlite,
            "duckdb": engines.run_duckdb,
            "postgres": partial(engines.run_postgres, port),
        }
        for path in paths:
            cells = morula.read(path).cast({pl.Enum: pl.String}) if path.name in two_headers else _cells(path)
            model = morula.cluster(path if path.name in two_headers else cells).model
            rows = cells.head(MAX_ROWS) if path.name in two_headers else _stored(cells.head(MAX_ROWS), model)
            for dialect, run in runs.items():
                try:
                    labels = run(rows, "t", model.to_sql("t", dialect=dialect)).to_series(-3).to_list()
                except morula.MorulaError as error:
                    print(f"{path.name}: {error}")
                    counts[dialect].append((0, 0, 0))
                else:
                    counts[dialect].append((len(rows), *engines.n_wrong(model, rows, labels)))
    lines = []
    for dialect, figures in counts.items():
        n_rows, n_wrong, n_untied = np.transpose(figures)
        lines.append([dialect, len(n_rows), np.sum(n_rows == 0), f"{n_rows.sum():,}", n_wrong.sum(), n_untied.sum()])
    return table(["Database", "Tables", "Refused", "Rows", "Labelled otherwise than by `predict`", "And no tie"], lines)


def _dense_columns(cells, numeric):
    """For each column, its standardised number or its indicators."""
    for column in cells:
        if column.name in numeric:
            values = column.cast(pl.Float64).to_numpy()
            yield np.nan_to_num((values - np.nanmean(values)) / (np.nanstd(values) or 1))[:, None]
        else:
            yield column.to_dummies().to_numpy().astype(float)


def _recoveries(one):
    cells = _cells(one.path)
    cells = cells.sample(min(len(cells), 5_000), shuffle=True, seed=SEED)
    n_old = len(cells) * 7 // 10
    result = morula.cluster(cells.head(n_old), 4)
    new_labels = result.predict(cells[n_old:])
    short = result.shorten(6)

    columns = list(_dense_columns(cells, one.numeric))
    with np.errstate(all="ignore"):
        f_scores = [np.nan_to_num(f_classif(own[:n_old], result.labels)[0]).max() for own in columns]
    best = np.hstack([columns[index] for index in np.argsort(f_scores)[-6:]])
    peer = LinearDiscriminantAnalysis("lsqr", shrinkage=1e-3).fit(best[:n_old], result.labels)
    shares = [np.mean(labels == new_labels) for labels in (short.predict(cells[n_old:]), peer.predict(best[n_old:]))]
    return [*shares, short.recovery.by_columns[-1]]


def short_models():
    def cells(own, peer, reported):
        return [f"{own.mean():.3f}", f"{peer.mean():.3f}", with_error(own - peer, sign="+"), f"{reported.mean():.3f}"]

    scores = [(one.is_held_out, _recoveries(one)) for one in labelled_tables() if 15 <= _cells(one.path).width <= 100]
    header = ["Tables", "Count", "morula", "Peer", "Lead", "As morula reported it"]

    path = DATA / "jobs" / "nonvoters.csv"
    lines = []
    for name, use in {"its 35 attitude items": "Q[23489]_*", "all its columns": None}.items():
        short = morula.cluster(path, 3, use=use, weight="weight").shorten(8)
        lines.append(f"{short.recovery.by_columns[-1]:.1%} of three clusters of {name}")
    remark = f"Cross-validated, eight items of nonvoters.csv recover {lines[0]},\nand {lines[1]}."
    return f"{table(header, by_group(scores, cells))}\n\n{remark}"


def _breaks(cells, model, rng):
    """By kind, a column and its broken cells. The column is one that is mostly answered, and that varies."""
    usable = [
        column
        for column in model.schema.fitted
        if column.name in cells.columns
        and not column.is_tick_box
        and cells[column.name].value_counts()["count"].max() < 0.8 * len(cells)
        and cells[column.name].null_count() < 0.5 * len(cells)
    ]
    numbers = [column.name for column in usable if column.kind == "numeric" and column.number_format]
    words = [column.name for column in usable if column.has_levels]
    if usable:
        name = str(rng.choice([column.name for column in usable]))
        yield "Gone blank", name, pl.lit(None, pl.String)
        yield "A constant", name, pl.lit(cells[name].drop_nulls().mode().sort()[0])
    if words:
        name = str(rng.choice(words))
        commonest = cells[name].drop_nulls().mode().sort()[0]
        yield "The commonest level renamed", name, pl.col(name).replace(commonest, "777777")
    if numbers:
        name = str(rng.choice(numbers))
        values = pl.col(name).cast(pl.Float64, strict=False)
        yield "A number times 100", name, 100 * values
        yield "A number shifted by its standard deviation", name, values + values.std()


def drift():
    rng = np.random.default_rng(SEED)
    named = defaultdict(list)
    for one in labelled_tables():
        cells = _cells(one.path).sample(fraction=1, shuffle=True, seed=SEED)
        old, new = cells.head(len(cells) // 2), cells.tail(len(cells) // 2)
        model = morula.cluster(old, 3, n_init=4).model
        named["None"].append((len(new), morula.assign(model, new).drifted == []))
        for kind, name, broken in _breaks(new, model, rng):
            named[kind].append((len(new), morula.assign(model, new.with_columns(broken.alias(name))).drifted == [name]))
    lines = []
    for kind, runs in named.items():
        sizes, is_right = np.transpose(runs)
        lines.append([kind, *(f"{is_right[some].sum()} of {some.sum()}" for some in (sizes > 0, sizes >= 100))])
    return table(["Break", "Exactly that is named", "Among halves of 100 rows or more"], lines)


def exports():
    codes, truth = planted_codes(1_000_000, seed=SEED)
    numbers, _ = planted_numbers(1_000_000, 20, seed=SEED, spread=1, truth=truth)
    factor = np.random.default_rng(SEED).normal(size=(1_000_000, 1))
    frames = {
        "Categories": as_words(codes),
        "10 categories and 10 numbers": as_words(codes[:, :10]).hstack(pl.DataFrame(numbers[:, :10])),
        "Correlated numbers": pl.DataFrame(numbers + factor),
    }
    lines = []
    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as connection:
        path = Path(folder) / "rows.parquet"
        for name, frame in frames.items():
            frame.write_parquet(path)
            model = morula.cluster(frame.head(20_000), 8).model
            connection.read_parquet(str(path)).create_view("t")
            query = f"SELECT cluster, confidence FROM ({model.to_sql('t', dialect='duckdb')})"
            own, _ = timed(partial(morula.assign, model, path))
            theirs, _ = timed(lambda query=query: connection.sql(query).fetchnumpy())
            has_covariances = "yes" if len(model.predictor.precision_cholesky) else "no"
            lines.append([name, has_covariances, seconds(own), seconds(theirs), times(theirs / own)])
    return table(["Columns", "The model has covariances", "`assign`", "DuckDB", "Ratio"], lines)
