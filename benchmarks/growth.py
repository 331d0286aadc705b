"""How each feature's time grows, when one of rows, columns, levels and k is ten times the usual."""

import time

import numpy as np
import polars as pl

import morula
from benchmarks.pages import table
from benchmarks.processes import scratch
from benchmarks.tables import mixed_frame
from benchmarks.timing import MORULA, process, seconds

_USUAL = {"rows": 5_000, "columns": 20, "levels": 6, "k": 4}
_N_EXAMPLES = 5  # of each cluster


def _write_waves(folder, rows, columns, levels, k):
    """Two halves of one planted table, with an outcome and a few examples."""
    frame, truth = mixed_frame(2 * rows, columns, levels, k, seed=48, spread=1.0)
    churned = np.random.default_rng(48).random(len(truth)) < (1 + truth) / (k + 1)
    frame = frame.with_columns(churned=churned, known=truth)
    frame = frame.with_columns(known=pl.when(pl.int_range(pl.len()).over("known") < _N_EXAMPLES).then("known"))
    frame[:rows].write_csv(folder / "first.csv")
    frame[rows:].write_csv(folder / "second.csv")
    return folder / "first.csv", folder / "second.csv"


def feature_seconds(folder, shape):
    """Each step once, in the order of a user's work, since a result keeps what it has worked out."""
    first, second = _write_waves(folder, **shape)
    k, model, others = shape["k"], folder / "m.morula", ["churned", "known"]
    results = []
    steps = {
        "`cluster`": lambda: results.append(morula.cluster(first, k, ignore=others)),
        "The ladder": lambda: results[0].solutions,
        "`split`": lambda: results[0].split(0),
        "The page": lambda: results[0].report(folder / "r.html"),
        "The workbook": lambda: results[0].tables(folder / "t.xlsx"),
        "`examples=`": lambda: morula.cluster(first, examples="known", ignore="churned"),
        "`outcome=`": lambda: morula.cluster(first, k, outcome="churned", ignore="known"),
        "`save`": lambda: results[0].save(model),
        "`like=`": lambda: morula.cluster(second, like=model),
        "`assign`, with drift": lambda: morula.assign(model, second).report(folder / "d.html"),
        "`to_sql`": lambda: results[0].model.to_sql("customers", dialect="duckdb"),
        "`shorten(6)`": lambda: results.append(results[0].shorten(6)),
        "Its `to_excel`": lambda: results[1].to_excel(folder / "f.xlsx"),
    }
    elapsed = {}
    for name, step in steps.items():
        start = time.perf_counter()
        step()
        elapsed[name] = time.perf_counter() - start
    del elapsed["`save`"]
    outputs = ["--report", folder / "r.html", "--tables", folder / "t.xlsx", "-o", folder / "out.csv"]
    command = [*MORULA, "cluster", first, "-k", k, "--ignore", "churned", "--ignore", "known", *outputs]
    elapsed["`morula cluster` with page, workbook and rows"], _ = process(command)
    elapsed["`morula assign`"], _ = process([*MORULA, "assign", model, second, "-o", folder / "out.csv"])
    return elapsed


def growth():
    shapes = {"usual": _USUAL} | {f"{name} x 10": _USUAL | {name: 10 * size} for name, size in _USUAL.items()}
    with scratch() as folder:
        feature_seconds(folder, _USUAL)  # loads the libraries and kernels
        columns = [feature_seconds(folder, shape) for shape in shapes.values()]
    rows = [[name, *(seconds(column[name]) for column in columns)] for name in columns[0]]
    return table(["Step", *shapes], rows)
