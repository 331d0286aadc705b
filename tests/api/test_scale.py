"""Memory, threads, disk and a real Dask cluster."""

import os
import signal
import tempfile

import dask.dataframe as dd
import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster

import morula
from morula.membranes import watching
from tests.estimators.catalogue import make

pytestmark = pytest.mark.usefixtures("small_blocks")


@pytest.fixture(scope="module")
def client():
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, protocol="tcp", **local) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def table():
    """Sorted, with a level that only the last row has."""
    table = morula.example(13_000).sort("plan", "age")
    table[-1, "region"] = "Overseas"
    return table


@pytest.fixture
def folder(table, tmp_path):
    (folder := tmp_path / "parts").mkdir()
    for at, part in enumerate(table.iter_slices(5_000)):
        part.write_parquet(folder / f"part-{at}.parquet")
    return folder


@pytest.mark.parametrize(
    "name",
    [
        "AutoCluster",
        "KModes",
        "WeightedFuzzyKModes",
        "GeneticFuzzyKModes",
        "KPrototypes",
        "LatentClass",
        "ConsensusFuzzyKModes",
        "GodelCA",
    ],
)
def test_every_back_end_gives_the_same_result(name, folder, client):
    method = make(name, 4, n_init=2)
    places = [{"n_jobs": 1}, {"n_jobs": 2}, {"memory": "100kB"}, {"client": client}]
    first, *others = (morula.cluster(folder, method=method, **place) for place in places)
    for other in others:
        assert np.array_equal(other.labels, first.labels)
        assert np.array_equal(other.confidence, first.confidence)
        assert other.summary.clusters == first.summary.clusters
    assert "Overseas" in first.model.schema.by_name["region"].levels
    assert ("sample" in str(first)) == (
        name in ("ConsensusFuzzyKModes", "GodelCA", "AutoCluster", "GeneticFuzzyKModes")
    )


@pytest.mark.parametrize("output", ["out.csv", "out.parquet", "out/"])
def test_a_csv_streams_to_any_output(output, table, tmp_path, client):
    table.write_csv(path := tmp_path / "t.csv")
    expected = morula.cluster(table, 4).labels
    for number, place in enumerate([{"memory": "100kB"}, {"client": client}]):
        target = f"{tmp_path}/{number}{output}"
        morula.cluster(path, 4, **place).write(target)
        written = pl.read_csv(target) if output == "out.csv" else pl.read_parquet(target)
        assert written["customer_id"].equals(table["customer_id"])
        assert np.array_equal(written["cluster"], expected)


def test_assign_and_explain_stream(table, folder, client):
    model = morula.cluster(table, 4).model
    for place in ({"memory": "100kB"}, {"client": client}):
        assert np.array_equal(morula.assign(model, folder, **place).labels, model.predict(table))
        assert (
            morula.explain(folder, "plan", **place).sizes
            == table["plan"].value_counts().sort("plan")["count"].to_list()
        )


def test_a_survey_gives_the_same_labels_everywhere(tmp_path, client):
    rng = np.random.default_rng(0)
    n_rows = 9_000
    group = rng.integers(2, size=n_rows)
    rating = 1 + 2 * group + rng.integers(3, size=n_rows)
    words = np.array(["Never", "Rarely", "Sometimes", "Often", "Always"])[rating - 1]
    words[-3:] = "-99"  # which no sample of the first rows holds
    options = np.array(["Bus", "Tram", "Car", "Bike"])
    survey = {
        "Q1": np.where(rng.random(n_rows) < 0.05, 9, rating),
        "Q2": words,
        "uses": [";".join(options[ticks]) for ticks in rng.random((n_rows, 4)) < 0.2 + 0.4 * group[:, None]],
        "age": np.where(rng.random(n_rows) < 0.03, 999, rng.integers(12, 80, n_rows)),
        "joined": np.datetime64("2020-01-01") + 700 * group + rng.integers(600, size=n_rows),
    }
    pl.DataFrame(survey).write_csv(path := tmp_path / "survey.csv")
    places = [{}, {"memory": "100kB"}, {"client": client}]
    chosen = {"method": "kprototypes", "where": "age >= 18", "as_of": "2024-12-31"}
    first, *others = (morula.cluster(path, 2, **chosen, **place) for place in places)

    columns = first.model.schema.by_name
    assert (columns["Q1"].levels, columns["Q2"].kind) == ((1, 2, 3, 4, 5), "ordinal")
    assert columns["uses: Tram"].role == columns["joined"].role == "fit"
    assert np.array_equal(first.labels >= 0, (survey["age"] >= 18) & (survey["age"] != 999))
    for other, place in zip(others, places[1:], strict=True):
        assert np.array_equal(other.labels, first.labels)
        assert np.array_equal(morula.assign(first.model, path, **place).labels, first.labels)


@pytest.mark.parametrize("persisted", [False, True])
def test_a_dask_frame(persisted, table, client):
    frame = dd.from_pandas(table.to_pandas(), npartitions=4)
    frame = client.persist(frame) if persisted else frame
    assert np.array_equal(morula.cluster(frame, 4, client=client).labels, morula.cluster(table, 4).labels)


def test_a_killed_worker_changes_nothing(folder, client):
    client.wait_for_workers(2)
    victims = list(client.run(os.getpid).values())[:1]

    def kill(trace):
        if victims and len(trace.ticks) > 3:
            os.kill(victims.pop(), signal.SIGKILL)

    with watching(kill):
        survived = morula.cluster(folder, 4, method="kprototypes", client=client)
    assert not victims
    assert np.array_equal(survived.labels, morula.cluster(folder, 4, method="kprototypes").labels)


@pytest.mark.parametrize("remote", [False, True])
def test_bad_parts_are_named(remote, table, folder, client):
    place = {"client": client} if remote else {"memory": "100kB"}
    whole = (part := folder / "part-1.parquet").read_bytes()
    for damaged in (whole[:-50], whole[:100] + bytes(len(whole) // 2) + whole[100 + len(whole) // 2 :]):
        part.write_bytes(damaged)
        with pytest.raises(morula.MorulaError, match=r"part-1\.parquet is damaged"):
            morula.cluster(folder, 4, **place)
    table.drop("age").write_parquet(part)
    with pytest.raises(morula.MorulaError, match=r"part-1\.parquet and part-0\.parquet differ in their columns: 'age'"):
        morula.cluster(folder, 4, **place)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")  # noqa: PTH110
def test_a_full_scratch_disk(folder, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda buffering: open("/dev/full", "r+b", buffering))  # noqa: PTH123, SIM115
    with pytest.raises(morula.MorulaError, match=r"No space left.*TMPDIR"):
        morula.cluster(folder, 4, memory="100kB")


@pytest.mark.parametrize("guide", ["none", "examples", "outcome", "like"])
def test_every_back_end_steers_and_edits_alike(guide, table, tmp_path, client):
    names = pl.when(pl.int_range(pl.len()) % 1_000 == 7).then("plan")
    table.with_columns(name=names, w=pl.col("orders") % 3 + 0.5).write_parquet(path := tmp_path / "t.parquet")
    options = {
        "none": {"k": 3, "ignore": "name"},
        "examples": {"examples": "name"},
        "outcome": {"k": 3, "outcome": "churned", "ignore": "name"},
        "like": {"like": morula.cluster(table.sample(500, seed=0), 3, n_init=4)},
    }[guide]
    outputs = []
    for place in [{}, {"memory": "100kB"}, {"client": client}]:
        first = morula.cluster(path, weight="w", n_init=4, **options, **place)
        result = (first.at(4) if guide in ("none", "outcome") else first).split(0).merge([1, 2])
        result.write(tmp_path / "rows.csv", memberships=True)
        rows = pl.read_csv(tmp_path / "rows.csv")
        assert np.array_equal(rows["cluster"], result.labels)
        figures = [{**one.to_dict(), "command": ""} for one in (first, result)]
        outputs.append((figures, rows.select("^membership.*$").rows()))
    assert outputs[0] == outputs[1] == outputs[2]

    result.close()
    with pytest.raises(morula.MorulaError, match="no longer has its rows"):
        first.merge([0, 1])
