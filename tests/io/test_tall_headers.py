"""No row of a header of several rows is a record, and no record is taken for such a row."""

import csv
import io
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

from morula._io.known import Known
from morula._io.options import FileOptions
from morula._io.read import opened
from morula._table.column_info import ColumnInfo
from morula._table.schema import Column, Schema
from morula.errors import MorulaError

SCALE = ["Agree", "Neutral", "Disagree"]
IDS = ["StartDate", "Duration (in seconds)", "ResponseId", "Q1", "Q2_1", "Q2_2"]
TEXTS = [
    "Start Date",
    "Duration (in seconds)",
    "Response ID",
    "Your plan - Selected Choice",
    "Rate us - honestly - Price",
    "Rate us - honestly - Staff - at night",
]
IMPORT_IDS = [json.dumps({"ImportId": name}) for name in IDS]
QUESTIONS = ["RespondentID", "Do you<br>cook?", "Tick all", "", "Rate:", ""]
OPTIONS = ["", "Response", "Milk", "Tea", "Price", "Staff"]
MONKEY_NAMES = ["RespondentID", "Do you cook?", "Tick all: Milk", "Tick all: Tea", "Rate: Price", "Rate: Staff"]
GROUPED_NAMES = ["id", "Before: low", "Before: high", "After: low", "After: high"]


def qualtrics(at):
    return [f"2024-01-{at % 28 + 1:02} 10:00:00", 100 + 7 * at, f"R_{at}x", "ab"[at % 2], SCALE[at % 3], 1 + at % 5]


def monkey(at):
    return [900 + at, ["Yes", "No"][at % 2], "Milk" * (at % 3 == 0), "Tea" * (at % 4 == 0), SCALE[at % 3], at % 5]


def words(at):
    return [SCALE[at % 3], SCALE[at // 2 % 3], ["Yes", "No"][at % 2]]


def numbers(at):
    return [at + 1, at % 7, at % 5 + 0.5, at % 3, at * 3 % 11]


def flowers(at):
    return [at % 9 + 0.5, ["red", "blue"][at % 2], f"plant {at}", "ab"[at % 2]]


FLOWERS = ["size", "colour", "name", "kind"]
WORDED = ["Do you like it?", "Would you come back?", "Age"]

# The header's rows, a function that makes each record, and the names.
HEADERS = {
    "Qualtrics": ([IDS, TEXTS, IMPORT_IDS], qualtrics, IDS),
    "Qualtrics without import ids": ([IDS, TEXTS], qualtrics, IDS),
    "Qualtrics without texts": ([IDS, IMPORT_IDS], qualtrics, IDS),
    "legacy Qualtrics": (
        [["V1", "V2", "V3", *IDS[3:]], ["StartDate", "ResponseSet", "ResponseID", *TEXTS[3:]]],
        qualtrics,
        ["StartDate", "ResponseSet", "ResponseID", *IDS[3:]],
    ),
    "ids over questions": ([["like", "back", "age"], WORDED], words, ["like", "back", "age"]),
    "ids over labels": ([IDS[3:], ["Age", "Income", "Height"]], lambda at: numbers(at)[:3], IDS[3:]),
    "SurveyMonkey": ([QUESTIONS, OPTIONS], monkey, MONKEY_NAMES),
    "SurveyMonkey through pandas": (
        [[cell or f"Unnamed: {index}" for index, cell in enumerate(QUESTIONS)], OPTIONS],
        monkey,
        MONKEY_NAMES,
    ),
    "groups": ([["", "Before", "", "After", ""], ["id", "low", "high", "low", "high"]], numbers, GROUPED_NAMES),
    "groups beside a name": (
        [["id", "Before", "", "After", ""], ["", "low", "high", "low", "high"]],
        numbers,
        GROUPED_NAMES,
    ),
    "groups of years": (
        [["id", "Sales", "Sales", "Cost", "Cost"], ["", 2023, 2024, 2023, 2024]],
        numbers,
        ["id", "Sales: 2023", "Sales: 2024", "Cost: 2023", "Cost: 2024"],
    ),
    "three levels": (
        [["", "Left", "", "Right", ""], ["", "Eye", "", "Ear", ""], ["id", "low", "high", "low", "high"]],
        numbers,
        ["id", "Left: Eye: low", "Left: Eye: high", "Right: Ear: low", "Right: Ear: high"],
    ),
    "Orange": ([FLOWERS, ["continuous", "discrete", "string", "a b"], ["", "", "meta", "class"]], flowers, FLOWERS),
    "Orange's letters": ([FLOWERS, ["c", "d", "s", "d"], ["", "i", "m", "c"]], flowers, FLOWERS),
    "SQL types": ([FLOWERS, ["DECIMAL(4,1)", "VARCHAR(9)", "TEXT", "CHAR(1)"]], flowers, FLOWERS),
    "tibble": ([FLOWERS, ["<dbl>", "<fct>", "<chr>", "<ord>"]], flowers, FLOWERS),
    "roles": ([FLOWERS, ["input", "input", "id", "target"]], flowers, FLOWERS),
    "units, then types": ([FLOWERS, ["cm", "", "", ""], ["float64", "category", "object", "str"]], flowers, FLOWERS),
    "types, then units": ([FLOWERS, ["float", "text", "text", "text"], ["cm", "", "", ""]], flowers, FLOWERS),
}


def table(kind, n_records=30):
    header, record, _ = HEADERS[kind]
    return [*header, *map(record, range(n_records))]


def as_text(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


def as_sheet(rows, path, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append([None if cell == "" else cell for cell in row])
    for cells in merged:
        book.active.merged_cells.ranges.add(openpyxl.worksheet.cell_range.CellRange(cells))
    book.save(path)
    return path


def read(path, **options):
    """The source, and its records."""
    with opened(path, FileOptions(encoding=options.pop("encoding", "utf-8"), **options)) as file:
        return file.source, [row for part in file.source.parts for row in part.frame().rows()]


@pytest.mark.parametrize("kind", HEADERS)
@pytest.mark.parametrize("n_records", [1, 2, 30])
def test_no_header_row_is_a_record(kind, n_records, saved):
    source, records = read(saved(as_text(table(kind, n_records))))
    assert (source.names, len(records)) == (HEADERS[kind][2], n_records)


@pytest.mark.parametrize("kind", HEADERS)
def test_a_sheet_and_a_file_with_a_title_read_alike(kind, saved, tmp_path):
    rows = [["Spring survey"], [], *table(kind)]
    text = saved(as_text(rows, "\t"), encoding="utf-16")
    for source, records in (read(text, encoding="utf-16"), read(as_sheet(rows, tmp_path / "t.xlsx"))):
        assert (source.names, len(records)) == (HEADERS[kind][2], 30)


@pytest.mark.parametrize("kind", HEADERS)
def test_exports_one_below_another(kind, saved):
    source, records = read(saved(as_text(table(kind) + table(kind, 2) + table(kind, 9))))
    assert (source.names, len(records)) == (HEADERS[kind][2], 41)


def test_exports_that_were_joined_without_their_first_lines(saved):
    assert len(read(saved(as_text(table("Qualtrics") + table("Qualtrics")[1:])))[1]) == 60


@pytest.mark.parametrize("kind", HEADERS)
def test_a_folder_of_exports(kind, saved, tmp_path):
    saved(as_text(table(kind)), "a.csv")
    saved(as_text(table(kind, 1)), "b.csv")
    source, records = read(tmp_path)
    assert (source.names, len(records)) == (HEADERS[kind][2], 31)


def test_what_the_further_rows_say(saved):
    source, _ = read(saved(as_text(table("Qualtrics"))))
    assert source.info["Q1"] == ColumnInfo("Your plan")
    assert source.info["Q2_2"] == ColumnInfo(TEXTS[5], "Rate us - honestly", "Staff - at night")
    assert [note.text for note in source.notes] == [
        "Not a record (question texts): line 2.",
        "Not a record (import ids): line 3.",
    ]
    source, _ = read(saved(as_text(table("SurveyMonkey"))))
    assert source.info["Tick all: Tea"] == ColumnInfo(question="Tick all", option="Tea")
    assert "Do you cook?" not in source.info
    source, _ = read(saved(as_text(table("Orange"))))
    assert [(info.kind, info.role) for info in source.info.values()] == [
        ("numeric", None),
        ("categorical", None),
        (None, "out"),
        ("categorical", "describe"),
    ]


@pytest.mark.parametrize(
    ("options", "first_names", "n_records"),
    [
        ({"keep_rows": True}, QUESTIONS[:2], 31),
        ({"header": False}, ["x0", "x1"], 32),
        ({"skip_rows": 1}, ["x0", "Response"], 30),
        ({"header": True}, MONKEY_NAMES[:2], 30),
    ],
)
def test_the_options_decide(options, first_names, n_records, saved):
    source, records = read(saved(as_text(table("SurveyMonkey"))), **options)
    assert (source.names[:2], len(records)) == (first_names, n_records)


@pytest.mark.parametrize("n_records", [1, 30])
@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("SurveyMonkey", ["x0", *OPTIONS[1:]]),
        ("SurveyMonkey", ["RespondentID", *OPTIONS[1:]]),
        ("SurveyMonkey", [*QUESTIONS[:3], "x3", "Rate:", "x5"]),
        ("groups", ["id", "low", "high", "low_2", "high_2"]),
        ("legacy Qualtrics", ["V1", "V2", "V3", *IDS[3:]]),
    ],
)
def test_a_model_may_know_the_names_of_one_row(kind, names, n_records, saved):
    source, records = read(saved(as_text(table(kind, n_records))), known=Known(names[1:] if "x0" in names else names))
    assert (source.names[1:], len(records)) == (names[1:], n_records)


def test_a_model_tells_statements_from_the_answers_of_a_small_batch(saved):
    schema = Schema(tuple(Column(name, "categorical", levels=(*SCALE, "Yes")) for name in IDS[3:]))
    rows = [IDS[3:], ["I like my work", "I am paid well", "I would stay here"], words(0)]
    assert len(read(saved(as_text(rows)), known=Known.of(schema))[1]) == 1
    assert len(read(saved(as_text([IDS[3:], words(2), words(0)])), known=Known.of(schema))[1]) == 2


def test_a_respondent_who_ticks_every_box_is_a_record(saved):
    ticks = np.where(np.random.default_rng(0).random((40, 4)) < 0.6, ["Milk", "Tea", "Bus", "Car"], "").tolist()
    options = ["Milk", "Tea", "Bus", "Car"]
    source, records = read(saved(as_text([["Drinks", "", "Travel", ""], options, options, *filter(any, ticks)])))
    assert (source.names[1], len(records)) == ("Drinks: Tea", 1 + sum(map(any, ticks)))


# A row of names, a first record that could be mistaken for more of the header, and a function for the other records.
RECORDS = {
    "questions": (["ask", "reply"], ["How do I pay?", "Use a card here"], lambda at: [f"Why {at}?", f"It is {at} b"]),
    "long answers": (IDS[3:], ["Neither agree nor disagree", "Agree", "Prefer not to say"], words),
    "opting out": (IDS[3:], ["Prefer not to say", "I don't know", "Not sure at all"], words),
    "unknown answers": (IDS[3:], ["?", "N/A", "What a day"], lambda at: [*numbers(at)[:2], f"Day {at} was"]),
    "a data dictionary": (["from", "to"], ["int", "float"], lambda at: [["text", "date"][at % 2], "varchar"]),
    "grades": (["maths", "art"], ["c", "d"], lambda at: ["abcd"[at % 4], "dcba"[at % 4]]),
    "lengths": (["hair", "coat"], ["long", "short"], lambda at: [["none", "long"][at % 2], ["mid", "short"][at % 2]]),
    "shops": (["shop", "employer", "town"], ["Target", "Meta", "Oslo"], words),
    "messages": (["kind", "sender"], ["Response", "Ann"], lambda at: [["Request", "Response"][at % 2], f"p{at}x"]),
    "no row of options": (QUESTIONS, [899, "Yes", "Milk", "Tea", "", ""], monkey),
    "a name that is missing": (["town", "", "pet"], ["Agree", "Neutral", "No"], words),
    "a name that is repeated": (["view", "view", "pet"], ["Agree", "Neutral", "No"], words),
}


@pytest.mark.parametrize("kind", RECORDS)
@pytest.mark.parametrize("n_others", [1, 30])
def test_a_first_record_is_no_part_of_the_header(kind, n_others, saved):
    names, first, record = RECORDS[kind]
    source, records = read(saved(as_text([names, first, *map(record, range(n_others))])), header=True)
    assert (source.names[0], len(records), source.info) == (names[0], 1 + n_others, {})


@pytest.mark.parametrize("title", [["Report"], ["Report", "", "", "", "Draft"], ["Made by", "Sales"], ["", "Report"]])
def test_a_title_is_no_group(title, saved):
    names = ["id", "a", "b", "c", "d"]
    rows = [title + [""] * (5 - len(title)), names, *map(numbers, range(9))]
    assert read(saved(as_text(rows)))[0].names == names


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
@pytest.mark.parametrize("index_name", [None, "id"])
@pytest.mark.parametrize("level_names", [None, ["when", "what"]])
def test_a_multi_index_of_pandas(ending, index_name, level_names, tmp_path):
    columns = pd.MultiIndex.from_product([["Before", "After"], ["low", "high"]], names=level_names)
    frame = pd.DataFrame([numbers(at)[1:] for at in range(9)], columns=columns).rename_axis(index_name)
    path = tmp_path / f"t.{ending}"
    frame.to_csv(path) if ending == "csv" else frame.to_excel(path)
    source, records = read(path)
    assert (source.names[1:], len(records)) == (GROUPED_NAMES[1:], 9)
    assert index_name in (None, source.names[0])


def test_merged_cells_hold_across_their_ranges(tmp_path):
    patients = [[f"Ward {at // 5}" * (at % 5 == 0), at % 7, at % 4, "ab"[at % 2]] for at in range(15)]
    rows = [
        ["Patients"],
        ["ward", "Pressure", "", ""],
        ["", "low", "high", "sex"],
        *patients,
        ["Total", "", 21],
        ["Ask us"],
    ]
    merged = ["A1:D1", "A2:A3", "B2:C2", "A4:A8", "A9:A13", "A14:A18", "A19:B19", "A20:XFD1048576"]
    source, records = read(as_sheet(rows, tmp_path / "t.xlsx", merged))
    assert source.names == ["ward", "Pressure: low", "Pressure: high", "sex"]
    assert [record[0] for record in records] == [f"Ward {at // 5}" for at in range(15)]
    assert "Not a record (a title or note): rows 1, 20." in [note.text for note in source.notes]


def test_merged_cells_that_are_only_layout(tmp_path):
    rows = [["Made by:", "Sales"], ["name", "", "age", "town"], *([f"p{at}x", "", 20 + at, "Oslo"] for at in range(6))]
    merged = ["B1:D1", *(f"A{row}:B{row}" for row in range(2, 9))]
    source, records = read(as_sheet(rows, tmp_path / "t.xlsx", merged))
    assert (source.names, len(records)) == (["name", "age", "town"], 6)


def test_merged_cells_that_overlap_are_refused(tmp_path):
    with pytest.raises(MorulaError, match="overlap"):
        read(as_sheet([["a", "b"], [1, 2], [3, 4]], tmp_path / "t.xlsx", ["A1:B3", "A2:B3"]))


@pytest.mark.parametrize(("name", "shape"), [("star_wars.csv", (1186, 38)), ("steak.csv", (550, 15))])
def test_real_exports(name, shape, shared):
    source, records = read(shared / "jobs" / name, encoding=None)
    assert (len(records), len(source.names)) == shape
    assert source.names[0] == "RespondentID"
    assert not any(name.startswith("Response") for name in source.names)
