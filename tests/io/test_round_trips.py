"""Any frame or set of parts, written with labels and read back, equals its input."""

import datetime as dt
import gzip
from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

import morula
from tests.conftest import kinds, two_groups

ADDED = ["cluster", "confidence"]


def pandas_columns(rng, n):
    small, gaps = rng.integers(3, size=n), rng.random(n) < 0.2
    instants = pd.to_datetime(rng.integers(1.5e18, 1.7e18, n))

    def with_gaps(values, dtype=None):
        return pd.Series(values, dtype=dtype).mask(gaps).array

    return {
        "Int64": with_gaps(2**53 + 1 + 2 * rng.integers(10**6, size=n), "Int64"),
        "UInt64": with_gaps(np.uint64(2**64 - 1) - small.astype(np.uint64), "UInt64"),
        "int8": small.astype(np.int8),
        "float32": with_gaps(rng.normal(size=n), "float32"),
        "Float64": with_gaps(rng.normal(size=n), "Float64"),
        "bool": small > 0,
        "boolean": with_gaps(small > 0, "boolean"),
        "text": with_gaps(rng.choice(["007", "a, b", 'say "x"', " padded ", "é"], n), "string"),
        "ranked": pd.Categorical.from_codes(small, ["tin", "silver", "gold", "unused"], ordered=True),
        "naive": with_gaps(instants),
        "named zone": with_gaps(instants.tz_localize("UTC").tz_convert("Europe/Oslo")),
        "offset": with_gaps(instants.tz_localize("UTC").tz_convert(dt.timezone(dt.timedelta(hours=5.5)))),
        "whole offset": instants.tz_localize("UTC").tz_convert(dt.timezone(dt.timedelta(hours=-3))),
        "duration": with_gaps(pd.to_timedelta(rng.integers(-(10**15), 10**15, n))),
        "day": [None if gap else dt.date(2020, 1, 1 + int(day)) for day, gap in zip(small, gaps, strict=True)],
        "time": [dt.time(int(hour), 30) for hour in small],
        "decimal": [Decimal("12345678901234567.89") + int(step) for step in small],
        "late": pd.Series([None] * (n - 1) + ["note"], dtype="string").array,
    }


def random_pandas_frame(seed, n):
    rng = np.random.default_rng(seed)
    columns = pandas_columns(rng, n)
    frame = (
        two_groups(n, seed).to_pandas().assign(**{name: columns[name] for name in rng.permutation(list(columns))[:9]})
    )
    frame.index = [
        pd.RangeIndex(n),
        pd.Index(rng.permutation(3 * n)[:n]),
        pd.Index([f"C{row}" for row in range(n)], name="customer"),
        pd.MultiIndex.from_arrays([np.arange(n) // 4, np.arange(n) % 4], names=["ward", None]),
        pd.date_range("2020", periods=n, tz="Asia/Tokyo", name="cluster"),
        pd.RangeIndex(100, 100 + 2 * n, 2, name="number"),
    ][seed % 6]
    return frame


def assert_same_rows(written, frame):
    written = written.iloc[:, :-2]
    pd.testing.assert_frame_equal(written, frame, check_freq=False, check_column_type=False, check_categorical=False)
    for name in frame.select_dtypes("category"):
        assert written[name].cat.ordered == frame[name].cat.ordered


@pytest.mark.parametrize("seed", range(12))
def test_a_pandas_frame_and_its_parquet_file(seed, tmp_path, small_blocks):
    frame = random_pandas_frame(seed, [40, 3_100][seed // 6])
    frame.to_parquet(saved := tmp_path / "in.parquet")
    ignored = list({"decimal"}.intersection(frame))  # too long for floats, so the frame's are read as text
    results = [morula.cluster(data, 2, method="kmodes", memory="1kB", ignore=ignored) for data in (frame, saved)]
    assert np.array_equal(results[0].labels, results[1].labels)
    for number, result in enumerate(results):
        for output in (f"{tmp_path}/{number}.parquet", f"{tmp_path}/{number}/"):
            result.write(output)
            assert_same_rows(pd.read_parquet(output), pd.read_parquet(saved))


@pytest.mark.parametrize("seed", range(6))
def test_a_pandas_frame_as_text(seed, tmp_path):
    frame = pd.DataFrame(pandas_columns(np.random.default_rng(seed), 30)).rename_axis("row")
    morula.cluster(frame, 2, method="kmodes").write(path := tmp_path / "out.csv")
    written = pd.read_csv(path, dtype=str, keep_default_na=False, na_values=[""])
    parsers = {"M": pd.Timestamp, "m": pd.Timedelta, "b": "true".__eq__, "i": int, "u": int}
    for name, column in frame.reset_index().items():
        assert written[name].isna().equals(column.isna())
        if column.dtype.kind == "f":
            assert np.array_equal(written[name].dropna().map(float).astype(column.dtype), column.dropna())
        elif column.dtype.kind in parsers:
            assert [parsers[column.dtype.kind](cell) for cell in written[name].dropna()] == column.dropna().tolist()
        else:
            assert written[name].dropna().tolist() == list(map(str, column.dropna()))
    assert written["offset"].dropna().str.endswith("+05:30").all()


def test_columns_with_no_type_in_parquet_become_text(tmp_path):
    odd = {
        "mixed": [1, "a", 2.5, None],
        "month": pd.period_range("2020-01", periods=4, freq="M"),
        0: pd.cut(range(4), 2),
    }
    frame = two_groups(4).to_pandas().join(pd.DataFrame(odd)).assign(lists=[[1], [2, 3], None, []])
    morula.cluster(frame, 2).write(path := tmp_path / "out.parquet")
    written = pd.read_parquet(path)
    assert written["mixed"].tolist()[:3] == ["1", "a", "2.5"]
    assert (written["month"][3], written["0"][3], written["lists"][1].tolist()) == ("2020-04", "(1.5, 3.0]", [2, 3])


def test_lists_arrays_arrow_and_dask_keep_their_types(tmp_path):
    columns = {"flag": [True, False, None] * 2, "day": [dt.date(2020, 1, 2)] * 6, "big": [2**60 + 1, None, 3] * 2}
    expected = pl.DataFrame(columns)
    nullable = expected.to_pandas(use_pyarrow_extension_array=True)
    for data in (columns, expected.to_dicts(), expected.to_arrow(), dd.from_pandas(nullable, 2)):
        morula.cluster(data, 2).write(tmp_path / "out.parquet")
        assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet").drop(ADDED), expected)
    array = np.random.default_rng(0).random((9, 2), np.float32)
    morula.cluster(array, 2).write(tmp_path / "out.parquet")
    assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet").drop(ADDED), pl.DataFrame(array, ["x0", "x1"]))
    zoned = two_groups(6).to_arrow().append_column("t", pa.array(range(6), pa.timestamp("ms", "-09:30")))
    morula.cluster(zoned, 2).write(tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet")["t"].equals(zoned["t"])


NOON = dt.datetime(2020, 1, 1, 12)
VALUES_BY_FAMILY = [
    [
        pl.Series([3, -1], dtype=pl.Int8),
        pl.Series([300, 5]),
        pl.Series([2.75, None]),
        pl.Series([0.5], dtype=pl.Float32),
    ],
    [pl.Series([2**53 + 1]), pl.Series([4.0, None]), pl.Series([7], dtype=pl.UInt8)],
    [pl.Series([-(2**62) - 1]), pl.Series([2**64 - 1], dtype=pl.UInt64)],
    [pl.Series([Decimal("1.5")]), pl.Series([Decimal("1000.125")]), pl.Series([2])],
    [pl.Series(["note"]), pl.Series(["p", "q"], dtype=pl.Categorical), pl.Series(["r"], dtype=pl.Enum(["r", "s"]))],
    [pl.Series([NOON], dtype=pl.Datetime("ms")), pl.Series([NOON.replace(microsecond=7)], dtype=pl.Datetime("ns"))],
    [pl.Series([NOON]).dt.replace_time_zone(zone) for zone in ("UTC", "Asia/Tokyo", "Europe/Oslo")],
    [pl.Series([dt.timedelta(1)], dtype=pl.Duration("ms")), pl.Series([dt.timedelta(microseconds=3)])],
    [pl.Series([True, False]), pl.Series([None], dtype=pl.Float64)],
    [pl.Series([[1], [2, 3]]), pl.Series([[2.5]])],
]


@pytest.mark.parametrize("seed", range(20))
def test_parts_whose_types_differ(seed, tmp_path):
    rng = np.random.default_rng(seed)
    (folder := tmp_path / "parts").mkdir()
    family = [*VALUES_BY_FAMILY[seed % len(VALUES_BY_FAMILY)], pl.Series([None])]
    expected = []
    for number, index in enumerate(rng.permutation(len(family))):
        part = two_groups(20, number).with_columns(m=family[index].sample(20, with_replacement=True, seed=seed))
        part.select(rng.permutation(part.columns)).write_parquet(folder / f"{number}.parquet")
        expected += part.select("u", "m").rows()
    result = morula.cluster(folder, 2, method="kmodes", memory=["1kB", "1GB"][seed // 10])
    for output in (f"{tmp_path}/out.parquet", f"{tmp_path}/out/"):
        result.write(output)
        assert pl.read_parquet(output).select("u", "m").rows() == expected
    assert morula.read(folder).height == len(expected)


def test_parts_with_no_common_type_become_text(tmp_path):
    (folder := tmp_path / "parts").mkdir()
    for number, value in enumerate([2**53 + 1, 2.5, True, dt.date(2020, 1, 2)]):
        two_groups(5).with_columns(m=pl.lit(value)).write_parquet(folder / f"{number}.parquet")
    morula.cluster(folder, 2).write(tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet")["m"][::5].to_list() == [
        str(2**53 + 1),
        "2.5",
        "true",
        "2020-01-02",
    ]


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz"])
def test_text_comes_out_as_it_was_spelt(name, saved, tmp_path):
    cells = ["250.10", " 7", "1e3", "C:\\temp\\new", "x^2", "NA", "007"]
    lines = [f"{cells[row % 7]},{'ab'[row % 2]}" for row in range(4, 40)]
    morula.cluster(saved("\n".join(["code,kind", *lines, "", '5" disk,a'])), 2).write(path := tmp_path / name)
    content = path.read_bytes()
    assert b".part." not in content
    written = (gzip.decompress(content) if name.endswith("gz") else content).decode().splitlines()
    assert [line.rsplit(",", 2)[0] for line in written[1:-1]] == lines


def sheet_values(path, column="B"):
    return [cell.value for cell in openpyxl.load_workbook(path).active[column][1:]]


SHEET_COLUMNS = {
    "tiny among words": [1.234e-10, 0.1 + 0.7, 12345678.123456, "n.d.", 3],
    "times": [dt.time(0, 0), dt.time(0, 3), dt.time(23, 59, 59)],
    "durations": [dt.timedelta(hours=30), dt.timedelta(seconds=1), dt.timedelta(days=400)],
    "instants": [NOON, dt.datetime(2021, 5, 6), "unknown"],
    "numbers kept as text": ["250.10", "250.1", "007", "12"],
    "text and numbers": ["12", 12, True, "#N/A"],
    "flags": [True, False, None],
}


@pytest.mark.parametrize("name", SHEET_COLUMNS)
def test_a_sheet_keeps_its_cells(name, tmp_path):
    book = openpyxl.Workbook()
    for row in [("kind", "cells"), *zip("ab" * 30, SHEET_COLUMNS[name] * 20, strict=False)]:
        book.active.append(row)
    book.save(tmp_path / "in.xlsx")
    morula.cluster(tmp_path / "in.xlsx", 2).write(tmp_path / "out.xlsx")
    given, written = sheet_values(tmp_path / "in.xlsx"), sheet_values(tmp_path / "out.xlsx")
    assert [(cell, type(cell)) for cell in written] == [(cell, type(cell)) for cell in given]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (pl.Series([0.1 + 0.2, 1e-300]), [0.1 + 0.2, 1e-300]),
        (pl.Series([0.1, 2.5], dtype=pl.Float32), [0.1, 2.5]),
        (pl.Series([Decimal("12345678901234567.89"), Decimal("1.25")]), ["12345678901234567.89", 1.25]),
        (pl.Series([2**53 + 1, 2]), ["9007199254740993", "2"]),
        (pl.Series([float("inf"), float("nan")]), ["inf", None]),
        (pl.Series([dt.date(1850, 1, 2), dt.date(1950, 1, 2)]), ["1850-01-02", dt.datetime(1950, 1, 2)]),
        (pl.Series([dt.timedelta(hours=-1), dt.timedelta(hours=1)]), ["-1:00:00", dt.timedelta(hours=1)]),
        (pl.Series([NOON, None]).dt.replace_time_zone("Asia/Tokyo"), ["2020-01-01 12:00:00.000000+09:00", None]),
    ],
)
def test_what_a_sheet_cannot_hold_is_text(cells, expected, tmp_path):
    morula.cluster(pl.DataFrame({"kind": ["a", "b"], "z": cells}), 2, ignore="z").write(tmp_path / "out.xlsx")
    assert sheet_values(tmp_path / "out.xlsx") == expected


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["12.50", "3.00"], {}, [12.5, 3]),
        (["250.1", "250.10"], {}, ["250.1", "250.10"]),
        (["250.10", "401.9"], {"categorical": "z"}, ["250.10", "401.9"]),
        (["1234567890.1234567891", "2"], {}, ["1234567890.1234567891", "2"]),
    ],
)
def test_text_becomes_numbers_in_a_sheet_only_if_nothing_is_lost(cells, options, expected, saved, tmp_path):
    morula.cluster(saved("kind,z\na,{}\nb,{}\n".format(*cells)), 2, **options).write(tmp_path / "out.xlsx")
    assert sheet_values(tmp_path / "out.xlsx") == expected


@pytest.mark.parametrize("form", ["filtered", "named", "named range", "csv", "csv twice"])
def test_a_stored_index_is_not_clustered(form, tmp_path):
    frame, path = two_groups(600).to_pandas(), tmp_path / "t"
    indexed = {
        "named": frame.set_axis(np.arange(600) % 50 * 1.5).rename_axis("key figure"),
        "named range": frame.rename_axis("position"),
    }.get(form, pd.concat([frame[frame["u"] > 20]] * 2))
    (indexed.to_csv if form.startswith("csv") else indexed.to_parquet)(path)
    if form == "csv twice":
        pd.read_csv(path).to_csv(path)
    assert [name for name, kind in kinds(path).items() if kind != "id"] == ["a", "u", "v"]
    assert len(morula.cluster(path, 2).predict(frame)) == 600
