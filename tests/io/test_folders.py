import gzip

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import morula
from morula import MorulaError
from tests.conftest import two_groups

PARTS = [two_groups(40, seed) for seed in range(4)]
WRITERS = {
    "a.csv": pl.DataFrame.write_csv,
    "b.txt": lambda part, path: part.select("v", "a", "u").write_csv(path, separator="\t"),
    "c.xlsx": pl.DataFrame.write_excel,
    "d.parquet": pl.DataFrame.write_parquet,
    "e": lambda part, path: path.write_bytes(gzip.compress(part.write_csv(separator=";", decimal_comma=True).encode())),
}


def put(folder, name, part, write=pl.DataFrame.write_csv):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    write(part, folder / name)


@pytest.mark.parametrize("memory", ["1kB", "1GB"])
@pytest.mark.parametrize("name", WRITERS)
def test_partitions_with_files_of_one_name(name, memory, tmp_path):
    folders = [
        "year=2020/area=North%20East",
        "year=2020/area=__HIVE_DEFAULT_PARTITION__",
        "year=2021/area=007",
        "year=2022",
    ]
    for folder, part in zip(folders, PARTS, strict=True):
        put(tmp_path / "in", f"{folder}/{name}", part, WRITERS[name])
    morula.cluster(tmp_path / "in", 2, memory=memory).write(tmp_path / "out.parquet")
    written = pl.read_parquet(tmp_path / "out.parquet")
    assert written.select("year", "area")[::40].rows() == [
        (2020, "North East"),
        (2020, None),
        (2021, "007"),
        (2022, None),
    ]
    assert_frame_equal(morula.read(tmp_path / "out.parquet").select("a", "u", "v"), pl.concat(PARTS))


@pytest.mark.parametrize("memory", ["1kB", "1GB"])
def test_files_saved_in_different_ways(memory, tmp_path):
    parts = [two_groups(40, seed) for seed in range(len(WRITERS))]
    for (name, write), part in zip(WRITERS.items(), parts, strict=True):
        put(tmp_path, name, part, write)
    assert_frame_equal(morula.read(tmp_path, memory=memory), pl.concat(parts))
    result = morula.cluster(tmp_path, 2, memory=memory)
    assert result.predict(tmp_path).tolist() == result.labels.tolist() == result.predict(pl.concat(parts)).tolist()


@pytest.mark.parametrize("separator", [",", ";"])
def test_one_files_mark_does_not_decide_anothers(separator, tmp_path):
    PARTS[0].write_csv(tmp_path / "jan.csv", separator=separator, float_precision=2)
    PARTS[1].write_csv(tmp_path / "feb.csv", separator=";", decimal_comma=True, float_precision=3)
    with pytest.raises(MorulaError, match=r"'u' of feb\.csv.*decimal mark"):
        morula.read(tmp_path)


def test_files_that_are_not_data_are_named_and_others_refused(tmp_path):
    put(tmp_path, "2020/part.csv", PARTS[0])
    for name, text in {
        "README.txt": "About",
        "_SUCCESS": "",
        "_old.csv": "x",
        "empty.csv": "",
        "none.csv": "a,u,v",
    }.items():
        (tmp_path / name).write_text(text)
    assert morula.cluster(tmp_path, 2).notes == [
        "Not read as part of the table: 'README.txt', '_old.csv'.",
        "No rows in 'empty.csv', 'none.csv'.",
    ]
    PARTS[1].drop("u").write_ndjson(tmp_path / "march.jsonl")
    with pytest.raises(MorulaError, match=r"march\.jsonl"):
        morula.read(tmp_path)


def test_links_are_followed_once(tmp_path):
    put(tmp_path, "elsewhere/part.csv", PARTS[0])
    put(tmp_path, "in/part.csv", PARTS[1])
    (tmp_path / "in/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "in/circle").symlink_to(tmp_path / "in")
    assert morula.read(tmp_path / "in").height == 80
    (tmp_path / "in/lost.csv").symlink_to(tmp_path / "nowhere")
    with pytest.raises(MorulaError, match=r"lost\.csv.*link to nothing"):
        morula.read(tmp_path / "in")


def test_a_tiny_part_takes_its_header_from_the_others(tmp_path):
    (tmp_path / "1.csv").write_text("shop,2,5\n" + "x,7,9\ny,8,1\n" * 9)
    (tmp_path / "2.csv").write_text("shop,2,5\nx,7,9\n")
    assert morula.read(tmp_path, header=True).shape == (19, 3)
    (tmp_path / "1.csv").write_text("Tea,Shop\n" + "Tea,x\n,y\nMilk,x\n" * 9)
    (tmp_path / "2.csv").write_text("Tea,Shop\nTea,x\nTea,y\nTea,x\nTea,y\nTea,x\n")
    assert morula.read(tmp_path).shape == (32, 2)


def test_a_delta_table_gives_its_live_rows(tmp_path):
    from deltalake import DeltaTable

    path = tmp_path / "in/delta"
    PARTS[0].write_delta(path, delta_write_options={"partition_by": ["a"]})
    PARTS[1].write_delta(path, mode="overwrite")
    PARTS[2].write_delta(path, mode="append")
    DeltaTable(path).delete("u < 20")
    live = pl.concat(PARTS[1:3]).filter(pl.col("u") >= 20)
    for folder in (path, path.parent):
        assert_frame_equal(morula.read(folder, memory="1kB"), live, check_row_order=False)
    with pytest.raises(MorulaError, match="inside a Delta table"):
        morula.read(path / "a=x")
    (path / "_delta_log" / f"{0:020}.json").write_text("{")
    with pytest.raises(MorulaError, match="Delta table whose log"):
        morula.read(path)


@pytest.mark.parametrize(("marker", "name"), [("metadata/v1.metadata.json", "Iceberg"), (".hoodie/table", "Hudi")])
def test_other_versioned_tables_are_refused(marker, name, tmp_path):
    put(tmp_path, "data/part.parquet", PARTS[0], pl.DataFrame.write_parquet)
    put(tmp_path, marker, PARTS[0])
    with pytest.raises(MorulaError, match=name):
        morula.read(tmp_path)
