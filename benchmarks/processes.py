"""Whole processes: reports, start-up, streaming and Dask."""

import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import morula
from benchmarks.pages import table
from benchmarks.tables import as_words, planted_codes
from benchmarks.timing import MORULA, VERSUS, process, seconds, timed, times, versus

MILLION = 1_000_000
_PEER_RUNS = {
    "pandas + kluster-fudge": "from benchmarks.peers import *; kluster_fudge(frame, 8, 2).predict(frame)",
    "pandas + fasterkmodes": "from benchmarks.peers import *; "
    "codes = narrow(np.column_stack([c.factorize()[0] for _, c in frame.items()])); "
    "faster_kmodes(codes, 8, 2).predict(codes)",
}


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def against_peers():
    codes, _ = planted_codes(MILLION, seed=46)
    words = as_words(codes)
    rows = []
    with scratch() as folder:
        words.write_csv(path := folder / "t.csv")
        words[:100_000].write_csv(tenth := folder / "tenth.csv")
        small, large = (process([*MORULA, "cluster", file, "-k", 8], 3) for file in (tenth, path))
        for name, code in _PEER_RUNS.items():
            theirs = process([sys.executable, "-c", f"import pandas; frame = pandas.read_csv({str(path)!r}); {code}"])
            rows.append(versus("`morula cluster -k 8`, whole process", large[0], name, theirs[0]))
        rows.append(
            versus(
                "The same on 100,000 rows",
                small[0],
                "1,000,000 rows",
                large[0],
                f"{small[1]:.0f} MB against {large[1]:.0f} MB",
            )
        )
    small, large = (timed(lambda n=n: morula.KModes(8, n_init=1).fit(codes[:n]))[0] for n in (100_000, MILLION))
    rows.append(versus("`KModes` on 100,000 rows", small, "1,000,000 rows", large))
    return table(VERSUS, rows)


def reports():
    """Writing the page and the workbook, which includes the ladder, beside reading and fitting."""
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        morula.example(1_000_000, seed=7).write_csv(path := folder / "customers.csv")
        for label, k in (("k chosen", None), ("k = 4", 4), ("k = 25", 25)):
            times = [_report_seconds(path, k, folder) for _ in range(3)]
            fit, page, tables = np.median(times, axis=0)
            rows.append([label, seconds(fit), seconds(page), seconds(tables), f"{(page + tables) / fit:.0%}"])
    return table(["A million rows of 12 columns", "Reading and fitting", "Page", "Workbook", "Both, beside it"], rows)


def _report_seconds(path, k, folder):
    marks = [time.perf_counter()]
    result = morula.cluster(path, k, describe="churned")
    marks.append(time.perf_counter())
    for write, name in ((result.report, "report.html"), (result.tables, "tables.xlsx")):
        write(folder / name)
        marks.append(time.perf_counter())
    return np.diff(marks)


def start_up():
    with scratch() as folder:
        morula.example().write_csv(path := folder / "t.csv")
        job = [*MORULA, "cluster", path, "--report", folder / "r.html", "-o", folder / "out.csv"]
        runs = {
            '`python -c "import sklearn.cluster"`': process([sys.executable, "-c", "import sklearn.cluster"], 5),
            "`morula --help`": process([*MORULA, "--help"], 5),
            "`morula cluster` on 2,000 rows, first run": process(job, NUMBA_CACHE_DIR=str(folder / "cache")),
            "`morula cluster` on 2,000 rows, later runs": process(job, 5, NUMBA_CACHE_DIR=str(folder / "cache")),
        }
    yardstick = next(iter(runs.values()))[0]
    return table(
        ["Process", "Time", "As a multiple of the first"],
        [[name, seconds(run[0]), times(run[0] / yardstick)] for name, run in runs.items()],
    )


def _write_parts(folder, millions):
    """Parts of a million rows, each with its own shuffle of one planted table."""
    folder.mkdir()
    frame = as_words(planted_codes(MILLION, seed=47)[0])
    for part in range(millions):
        frame.sample(fraction=1, shuffle=True, seed=part).write_parquet(folder / f"part-{part}.parquet")
    return folder


def streaming():
    rows = []
    with scratch() as folder:
        small, large = _write_parts(folder / "5", 5), _write_parts(folder / "50", 50)
        for name, parts, millions, memory in [
            ("in memory", small, 5, "20GB"),
            ("streamed", small, 5, "1GB"),
            ("streamed", large, 50, "1GB"),
        ]:
            elapsed, peak = process(
                [*MORULA, "cluster", parts, "-k", 8, "--memory", memory, "-o", folder / "out.parquet"]
            )
            rows.append(
                [f"{millions},000,000 x 20, {name}", seconds(elapsed), seconds(elapsed / millions), f"{peak:,.0f} MB"]
            )
    return table(["Parquet to labelled Parquet", "Time", "For each million rows", "Peak memory"], rows)


def dask():
    import cloudpickle
    from distributed import Client, LocalCluster

    from morula._blocks.remote import DaskStore

    map_blocks = DaskStore.map_blocks
    traffic, elapsed = [], {}

    def counted(store, funcs):
        traffic.append([len(cloudpickle.dumps((store.steps, funcs))), 0, len(store.items)])
        for answers in map_blocks(store, funcs):
            traffic[-1][1] += len(cloudpickle.dumps(answers))
            yield answers

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with scratch() as folder:
        warm, parts = _write_parts(folder / "1", 1), _write_parts(folder / "50", 50)
        for workers in (1, 2):
            options = {"n_workers": workers, "threads_per_worker": 1, "env": {"POLARS_MAX_THREADS": "1"}}
            with LocalCluster(processes=True, protocol="tcp", **options, **local) as cluster, Client(cluster) as client:
                morula.cluster(warm, 8, client=client)
                elapsed[workers] = timed(lambda client=client: morula.cluster(parts, 8, client=client), warm=False)[0]
                if workers == 2:
                    DaskStore.map_blocks = counted
                    morula.cluster(parts, 8, client=client)
                    DaskStore.map_blocks = map_blocks
    # Time = fixed + divisible / workers, from the two runs.
    divisible = 2 * (elapsed[1] - elapsed[2])
    fixed = max(0, elapsed[1] - divisible)
    passes = [
        [at, f"{sent / 1e3:,.1f} kB", f"{back / blocks / 1e3:,.1f} kB"]
        for at, (sent, back, blocks) in enumerate(traffic, 1)
    ]
    return "\n\n".join(
        [
            table(VERSUS, [versus("50,000,000 x 20, two single-thread workers", elapsed[2], "one worker", elapsed[1])]),
            table(["Pass", "Sent to each worker", f"Returned by each of {traffic[0][2]} blocks"], passes),
            f"**An estimate, not a measurement:** a billion such rows on 32 workers would take from "
            f"{20 * divisible / 32 + fixed:.0f} s, if the part that two workers did not share stays as it is, to "
            f"{20 * (divisible / 32 + fixed):.0f} s, if it grows with the blocks. About "
            f"{20 * sum(back for _, back, _ in traffic) / 1e6:,.0f} MB would return to the client.",
        ]
    )
