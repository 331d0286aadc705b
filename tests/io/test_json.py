import json

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import morula
from morula import MorulaError
from morula._io.read import opened
from tests.conftest import two_groups

TABLE = two_groups(30)
RECORDS = TABLE.to_dicts()


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def cells(path):
    with opened(path) as table:
        return pl.concat([part.frame() for part in table.source.parts])


@pytest.fixture
def small_spans(monkeypatch):
    monkeypatch.setattr("morula._io.json_records._SPAN_BYTES", 300)


LAYOUTS = {
    "lines": lines(RECORDS),
    "Windows": "\ufeff\r\n" + lines(RECORDS).replace("\n", "\r\n\r\n"),
    "commented": "// an export\n```json\n" + lines(RECORDS) + "```\n",
    "list": json.dumps(RECORDS),
    "indented": json.dumps(RECORDS, indent=2),
    "indented objects": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "wrapped": json.dumps({"schema": {"fields": [{"name": "a"}]}, "errors": [], "data": RECORDS}, indent=2),
    "wrapped twice": json.dumps({"n": 30, "result": {"rows": RECORDS}}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout, saved, small_spans):
    assert_frame_equal(cells(saved(LAYOUTS[layout])), TABLE)


def test_a_list_longer_than_the_start_of_the_file(saved):
    assert cells(saved(json.dumps(RECORDS * 100), encoding="utf-16")).height == 3_000


def test_nesting(saved):
    first = {"id": 1, "home": {"town": "York", "at": {"x": 2}}, "uses": ["bus", 3, True], "pets": [{"a": [1]}]}
    frame = cells(saved(lines([{"uses": [], "home": None, "id": 2}, first])))
    assert frame.to_dict(as_series=False) == {
        "id": [2, 1],
        "home.town": [None, "York"],
        "home.at.x": [None, 2],
        "uses": [None, "bus;3;true"],
        "pets": [None, '[{"a": [1]}]'],
    }


def test_the_order_of_records_does_not_order_the_columns(saved):
    records = [{"b": 1, "c": 1}, {"b": 1, "a": 1, "c": 1}]
    assert cells(saved(lines(records))).columns == cells(saved(lines(records[::-1]))).columns == ["b", "a", "c"]


@pytest.mark.parametrize("memory", ["1kB", "1GB"])
def test_late_keys_and_types_are_kept(memory, saved, tmp_path, small_spans):
    records = [record | {"n": 1} for record in RECORDS] + [RECORDS[0] | {"n": "many", "late": 2**60 + 1}]
    morula.cluster(saved(lines(records)), 2, memory=memory).write(tmp_path / "out.parquet")
    written = pl.read_parquet(tmp_path / "out.parquet")
    assert written["n"].to_list() == ["1"] * 30 + ["many"]
    assert written["late"].to_list() == [None] * 30 + [2**60 + 1]


def test_a_file_of_a_folder_may_lack_a_key(saved, tmp_path):
    saved(lines(RECORDS), "1.jsonl")
    saved(lines([RECORDS[0] | {"new": "x"}]), "2.jsonl")
    saved('{"type": "object"}', "schema.json")
    assert morula.read(tmp_path).shape == (31, 4)
    saved('{"debug": true}', "settings.json")
    with pytest.raises(MorulaError, match="differ in their columns"):
        morula.read(tmp_path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[1, 2, 3]", "JSON, but not a table"),
        (json.dumps([[1, 2]] * 20_000), "JSON, but not a table"),
        (json.dumps([[1, 2]] * 20_000, indent=1), "JSON, but not a table"),
        ('{"a": [1, 2], "b": [3, 4]}', "JSON, but not a table"),
        ('{\n"debug": true\n}', "JSON, but not a table"),
        ("[]", "JSON with no records"),
        ('{"a": [{"x": 1}], "b": [{"x": 1}]}', "several lists of records: 'a', 'b'"),
        (lines(RECORDS)[:-9], "Line 30 is not valid JSON"),
        (json.dumps(RECORDS)[:-9], "Line 1 is not valid JSON"),
        ('[{"a.b": 1, "a": {"b": 2}}]', "two values for 'a.b'"),
        ('[{"a": "\\ud800"}]', "JSON holds a value"),
        ('{"a":' * 5_000, "nested too deeply"),
        (json.dumps([{f"k{key}": 1} for key in range(5_000)]), "share too few"),
    ],
    ids=lambda value: value[:20],
)
def test_other_json_is_named(content, message, saved, small_spans):
    with pytest.raises(MorulaError, match=message):
        morula.read(saved(content))


@pytest.mark.parametrize(
    "first_line", ["[id],[name]", "[1],[2]", "{a},{b}", '{"a": 1}\tb', "[1] Age,b", "[],b", "[0,5),[5,10)", '["a"];b']
)
def test_a_csv_that_starts_with_a_bracket(first_line, saved):
    separator = next(mark for mark in "\t;," if mark in first_line)
    row = separator.join("7" * len(first_line.split(separator)))
    with opened(saved("\n".join([first_line, row, row]))) as table:
        assert table.source.facts["format"] == "text"
