"""Labels belong to their rows: not to their order, their batch, or what happened to the input since."""

import json
import multiprocessing
import pickle
import shutil
import subprocess
import sys
import warnings

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner

import morula
from morula import MorulaError
from morula._methods.registry import METHODS
from morula.cli import commands
from tests.conftest import kinds, two_groups


def borderline_table(seed, n):
    """Each column sits on the threshold of some rule, or has a few cells that a sample would miss."""
    rng = np.random.default_rng(seed)
    group = rng.integers(3, size=n)
    amounts = (40 + 30 * group + rng.normal(0, 5, n)).round().astype(int).astype(str)

    def sprinkled(cells, other, share):
        return np.where(rng.permutation(n) < max(2, share * n), other, np.array(cells, object)).tolist()

    columns = {
        "refusals": sprinkled(amounts, "refused", 0.25),
        "open end": sprinkled(group.astype(str), "5+", 0),
        "padded": sprinkled((group + 7).astype(str), "007", 0),
        "unit": sprinkled(amounts, "70 kg", 0),
        "comma": sprinkled(np.char.add(amounts, ".25"), "12,5", 0),
        "sparse": sprinkled([None] * n, amounts, 0.002),
        "some dates": sprinkled(["2020-01-05"] * n, "pending", 0.2),
        "many words": [f"w{word}" for word in rng.integers(int(2.15 * n), size=n)],
        "serial": rng.choice(n * n // 30, n, replace=False).tolist(),
        "u": (1.5 * group + rng.normal(size=n)).round(2).tolist(),
    }
    return pl.DataFrame(columns)


@pytest.mark.parametrize(("seed", "rows"), [(0, 30), (1, 1_200), (2, 5_000), (3, 9_000), (4, 25_000)])
def test_row_order_changes_no_kind_and_no_label(seed, rows, tmp_path, small_blocks):
    table = borderline_table(seed, rows)
    method = ["auto", "kmodes", "latent-class"][seed % 2 * (1 + seed // 3)]
    first = morula.cluster(table, None if seed == 2 else 3, method=method)
    orders = [np.random.default_rng(order).permutation(rows) for order in range(2)] + [table["u"].arg_sort().to_numpy()]
    for order in orders:
        table[order].write_csv(tmp_path / "t.csv")
        assert kinds(table[order]) == kinds(tmp_path / "t.csv") == kinds(table)
        assert np.array_equal(morula.cluster(table[order], first.k, method=method).labels, first.labels[order])


@pytest.mark.parametrize("seed", range(3))
def test_batch_size_changes_no_label(seed, tmp_path):
    model = morula.cluster(borderline_table(seed, 900), 3).model
    rng, later = np.random.default_rng(seed), borderline_table(seed + 10, 2_000)
    for row, cell in enumerate(["55A", "5more", "$60", "1,234.5", "61,5", "60 kg", "(7)", None, "n/a"]):
        later[200 * row, "refusals"] = cell
    whole = model.predict_proba(later)
    for start in [*range(0, 1_800, 200), *rng.integers(2_000, size=5)]:
        for size in (1, 3, 1_100):
            batch = later[start : start + size]
            batch.write_csv(tmp_path / "batch.csv", separator=rng.choice([",", ";", "\t"]))
            for form in (batch, tmp_path / "batch.csv"):
                assert np.array_equal(model.predict_proba(form), whole[start : start + size])


@pytest.mark.parametrize("method", ["auto", "kmodes", "sort-godel"])
@pytest.mark.parametrize("trained_with", [".", ","])
@pytest.mark.parametrize("separator", [",", ";"])
@pytest.mark.parametrize("mark", [".", ","])
def test_three_decimals_are_read_rightly_or_refused(method, trained_with, separator, mark, tmp_path):
    table = two_groups().select("u", "v")
    table.write_csv(tmp_path / "fit.csv", separator=";", decimal_comma=trained_with == ",")
    table.write_csv(later := tmp_path / "later.csv", separator=separator, decimal_comma=mark == ",", float_precision=3)
    result = morula.cluster(tmp_path / "fit.csv", 2, method=method)
    assert np.array_equal(morula.assign(result.model, later, decimal=mark).labels, result.labels)
    if mark == trained_with:
        assert np.array_equal(result.predict(later), result.labels)
    else:
        with pytest.raises(MorulaError, match="decimal mark"):
            result.predict(later)


def test_thousands_are_read_as_they_were_at_the_fit(saved):
    amounts = [950, 800, 9_500, 12_000]
    path = saved("kind;spend\n" + "".join(f"a;{amount:_}\n".replace("_", ".") for amount in amounts * 9))
    result = morula.cluster(path, 2, decimal=",", memory="1kB")
    assert (
        result.predict(saved("kind;spend\na;9.500\n", "one.csv")).tolist() == [result.labels[2]] != [result.labels[0]]
    )


@pytest.mark.parametrize("output", [None, "out.csv", "-"])
def test_a_late_change_of_mark_is_refused_before_any_output(output, tmp_path, small_blocks, capfd, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = morula.cluster(two_groups(), 2).model
    later = two_groups(9_000).cast(pl.String)
    later[8_765, "u"] = "39,414"
    with pytest.raises(MorulaError, match="'39,414' could hold"):
        morula.assign(model, later, output)
    assert (list(tmp_path.iterdir()), capfd.readouterr().out) == ([], "")


def test_assign_honours_blanks_and_date_formats():
    table = two_groups().with_columns(day=pl.date(2020, 1, 1) + pl.duration(days=pl.col("u") * 3))
    model = morula.cluster(table, 2, numeric="day").model
    nulls = morula.assign(model, table.with_columns(u=None, a=pl.col("a").replace("x", None)))
    american = table.with_columns(pl.col("day").dt.to_string("%m/%d/%Y"), u=-99)
    for later in (american, american.cast(pl.String)):
        assigned = morula.assign(model, later, blank=[-99, "X"], date_format="%m/%d/%Y")
        assert np.array_equal(assigned.confidence, nulls.confidence)
    codes = np.random.default_rng(0).integers(3, size=(50, 4))
    model = morula.KModes(2, random_state=0).fit(codes).model_
    blanked = morula.assign(model, np.where(codes == 0, np.nan, codes))
    assert np.array_equal(morula.assign(model, codes, blank=0).confidence, blanked.confidence)


@pytest.mark.parametrize(
    "option",
    "ignore describe truth weight count categorical ordinal numeric not_blank keep_case date_format sheet separator "
    "encoding header skip_rows keep_rows pad_rows colour".split(),
)
def test_assign_refuses_what_it_cannot_honour(option):
    with pytest.raises(MorulaError, match=option):
        morula.assign(morula.KModes(2).fit(two_groups(20)).model_, two_groups(20), **{option: "u"})


@pytest.mark.parametrize("form", ["pandas", "polars", "array", "polars over an array"])
def test_a_result_does_not_see_later_changes_to_its_table(form, tmp_path):
    numbers = two_groups().select("u", "v").to_numpy(order="fortran").copy("F")
    original = numbers.copy()
    table = {
        "pandas": lambda: pd.DataFrame(numbers, columns=["x0", "x1"], copy=False),
        "polars": lambda: pl.DataFrame(original, ["x0", "x1"]).with_columns(pl.all() + 0),
        "array": lambda: numbers,
        "polars over an array": lambda: pl.DataFrame({"x0": numbers[:, 0], "x1": numbers[:, 1]}),
    }[form]()
    result = morula.cluster(table, 2)
    numbers.sort(axis=0)
    if form == "pandas":
        table["cluster"] = 7
    elif form == "polars":
        table[0, "x0"] = -1.0
    result.write(tmp_path / "out.parquet")
    written = pl.read_parquet(tmp_path / "out.parquet")
    assert np.array_equal(written.select("x0", "x1"), original)
    assert np.array_equal(written["cluster"], result.predict(original))


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
@pytest.mark.parametrize("change", ["reordered", "removed"])
def test_a_file_that_changed_is_not_read_again(name, change, tmp_path):
    write = getattr(pl.DataFrame, f"write_{name[2:]}")
    write(two_groups(), path := tmp_path / name)
    held, streamed = morula.cluster(path, 2), morula.cluster(path, 2, memory="1kB")
    write(two_groups().sort("u"), path) if change == "reordered" else path.unlink()
    for use in (lambda: streamed.labels, lambda: streamed.write(tmp_path / "out.csv")):
        with pytest.raises(MorulaError, match="has changed or gone"):
            use()
    held.write(tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv")["u"].equals(two_groups()["u"])


def test_a_lazy_dask_frame_that_changed_is_not_written(tmp_path):
    two_groups().write_csv(path := tmp_path / "t.csv")
    result = morula.cluster(dd.from_delayed([dask.delayed(pd.read_csv)(path)]), 2)
    two_groups().sort("u").write_csv(path)
    with pytest.raises(MorulaError, match="no longer gives the rows"):
        result.write(tmp_path / "out.csv")


@pytest.mark.parametrize("method", METHODS)
def test_the_three_interfaces_agree(method, tmp_path):
    array = np.random.default_rng(0).integers(0, [4, 4, 12, 60], (120, 4))
    pl.DataFrame(array, list("pqrs")).write_csv(path := tmp_path / "t.csv")
    light = {"dchp": {"n_partitions": 6, "population": 6}, "genetic-fuzzy-kmodes": {"population": 6}}.get(method, {})
    estimator = getattr(morula, METHODS[method][1])(3, random_state=5, categorical=[0], **light)
    for table in (array, array.tolist(), path):
        labels = estimator.fit(table).labels_
        assert np.array_equal(morula.cluster(table, method=estimator).labels, labels)
        assert np.array_equal(morula.cluster(table, 3, method=method, seed=5, categorical=[0], **light).labels, labels)
    words = f"cluster {path} -k 3 --method {method} --seed 5 --categorical p -o {tmp_path}/o.csv".split()
    CliRunner().invoke(commands, words + [f"--set={name}={value}" for name, value in light.items()])
    assert np.array_equal(pl.read_csv(tmp_path / "o.csv")["cluster"], labels)


def test_the_consensus_command_and_function_agree(saved):
    path = saved("first,second\n" + "a,x\nA,x\nb,y\n" * 5)
    printed = CliRunner().invoke(commands, ["consensus", str(path), "-k", "3", "--json"]).stdout
    assert json.loads(printed)["sizes"] == np.bincount(morula.consensus(path, 3)).tolist() == [5, 5, 5]


@pytest.mark.parametrize("form", ["pandas", "polars", "array", "lists", "xlsx", "folder", "streamed gzip", "dask"])
def test_a_result_can_be_pickled(form, tmp_path):
    table = two_groups(60)
    table.write_excel(tmp_path / "t.xlsx")
    table.write_parquet(tmp_path / "folder", partition_by="a")
    table.write_csv(tmp_path / "t.csv.gz", compression="gzip")
    data = {
        "pandas": table.to_pandas(),
        "polars": table,
        "array": table.drop("a").to_numpy(),
        "lists": table.rows(),
        "xlsx": tmp_path / "t.xlsx",
        "folder": tmp_path / "folder",
        "streamed gzip": tmp_path / "t.csv.gz",
        "dask": dd.from_pandas(table.to_pandas(), 2),
    }[form]
    result = morula.cluster(data, 2, memory="1kB")
    copy = pickle.loads(pickle.dumps(result))
    copy.write(tmp_path / "out.csv")
    result.close()
    assert (str(copy), copy.labels.tolist()) == (str(result), pl.read_csv(tmp_path / "out.csv")["cluster"].to_list())
    assert pickle.loads(pickle.dumps(morula.explain(data, result.labels))).sizes == result.sizes


def test_estimators_take_dask_frames_everywhere():
    table = two_groups().to_pandas()
    frame, fitted = dd.from_pandas(table, 3), morula.LatentClass(2, random_state=0).fit(table)
    for name in ("predict", "predict_proba", "transform", "score"):
        assert np.array_equal(getattr(fitted, name)(frame), getattr(fitted, name)(table))


@pytest.mark.parametrize("estimator", [morula.KModes(5, init="random", n_init=1), morula.BinaryCA(5)])
def test_numpys_global_seed_makes_a_fit_repeatable(estimator):
    array = np.random.default_rng(0).integers(9, size=(100, 6))
    runs = []
    for seed in (0, 0, 1, 2, 3):
        np.random.seed(seed)
        runs.append(tuple(estimator.fit(array).labels_))
    assert runs[0] == runs[1]
    assert len(set(runs)) > 1


def _outcomes(path):
    outcomes = [morula.cluster(np.arange(40.0).reshape(20, 2), 2).k]
    for table in (path, {"x": ["$1", "$2", "$9"]}):
        try:
            outcomes.append(morula.cluster(table, 2).k)
        except MorulaError as error:
            outcomes.append("spawn" in str(error))
    return outcomes


def test_a_forked_child_gives_labels_or_an_error(tmp_path):
    two_groups().write_csv(path := tmp_path / "t.csv")
    assert _outcomes(path) == [2, 2, 2]
    context = multiprocessing.get_context("fork")
    queue = context.Queue()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        (child := context.Process(target=lambda: queue.put(_outcomes(path)), daemon=True)).start()
    assert queue.get(timeout=30) in ([2, 2, 2], [2, True, True])
    child.join(30)
    assert child.exitcode == 0


def test_a_damaged_kernel_cache_is_written_afresh(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(cache := tmp_path / "cache"))
    program = "import morula; assert morula.metrics.rand([0, 1, 1], [1, 0, 0]) == 1"

    def compiles():
        return (
            "compiling"
            in subprocess.run([sys.executable, "-c", program], capture_output=True, check=True, text=True).stderr
        )

    assert compiles()
    for pattern, kept in [("*.nbi", 0), ("*.nbc", 100)]:
        for file in cache.rglob(pattern):
            file.write_bytes(file.read_bytes()[:kept])
        assert compiles()
    assert not compiles()
    shutil.rmtree(cache)
    cache.touch()
    compiles()


@pytest.mark.parametrize("seed", range(6))
def test_more_numbers_than_rows_in_a_class(seed):
    """Their covariances are singular, and blanks can make them contradict each other."""
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=(70, 60)).cumsum(axis=1).cumsum(axis=1)
    numbers[rng.random(numbers.shape) < 0.15 * (seed % 2)] = np.nan
    for estimator in (morula.AutoCluster(3 + seed, n_init=8), morula.LatentClass(3, covariance="full", n_init=2)):
        fitted = estimator.set_params(random_state=seed).fit(numbers)
        assert np.isfinite(fitted.predict_proba(numbers)).all()
        assert fitted.n_clusters_ > 1


def test_the_training_file_is_not_refused_for_its_few_thousands(saved):
    path = saved("kind,spend\n" + "".join(f"{'ab'[row % 2]},{row % 30}\n" for row in range(300)) + 'a,"1,200"\n')
    result = morula.cluster(path, 2, memory="1kB")
    assert np.array_equal(result.predict(path), result.labels)
