"""What goes wrong only where the features of an export meet: codes among words, lists, conditions and edits."""

import csv
import io

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

import morula
from morula._api.inspect import inspect
from morula._report.titles import column_titles
from morula._table.platforms import bookkeeping_columns
from morula._table.schema import Column
from tests.conftest import two_groups

N = 300
OFTEN = ["Never", "Rarely", "Sometimes", "Often"]


def drawn(values, codes=(), n_each=15):
    """Cells drawn from the values, of which the first hold the codes."""
    rng = np.random.default_rng(0)
    cells = [str(values[index]) for index in rng.integers(len(values), size=N)]
    coded = [str(code) for code in codes] * n_each
    return coded + cells[len(coded) :]


def lists(options, mark):
    rng = np.random.default_rng(0)
    return [mark.join(option for option in options if rng.random() < 0.4) for _ in range(N)]


@pytest.fixture
def export(saved):
    return lambda **columns: saved(
        two_groups().with_columns(**{k: pl.Series(v) for k, v in columns.items()}).write_csv()
    )


def facts(table, name, **options):
    return next(column for column in inspect(table, **options)["columns"] if column["name"] == name)


@pytest.mark.parametrize(
    ("values", "codes", "kind"),
    [
        (OFTEN, ["-99"], "ordinal"),
        (OFTEN, ["-1", "-9"], "ordinal"),
        (OFTEN, ["99"], "ordinal"),
        (["Yes", "No"], ["-98", "999"], "categorical"),
        (["Under 18", "18-24", "25+"], ["-99"], "ordinal"),
        (["1 - Never", 2, 3, 4, "5 - Always"], ["-99"], "ordinal"),
        ([0, 1, 2, "3+"], ["-99"], "ordinal"),
        (["Retail", "Energy", "Media"], ["-1"], "categorical"),
        (["70 kg", "154 lb", "81 kg", "190 lb"], ["-99"], "numeric"),
        ([0, 1], ["NASK"], "categorical"),
    ],
)
def test_codes_among_words_are_blanks(export, values, codes, kind):
    table = export(q=drawn(values, codes))
    found = facts(table, "q")
    assert (found["kind"], sorted(found["blanks"]), found["missing"]) == (kind, sorted(codes), 15 * len(codes))
    assert "blanks" not in facts(table, "q", not_blank=codes)


@pytest.mark.parametrize(
    ("name", "values", "others"),
    [
        ("model", ["Sonett", "Viggen", "Aero"], [99]),
        ("level", [0, 1, 2, "roof", "yard"], [-1]),
        ("reading", ["-5 C", "-60 C", "warm", "cold"], [-99]),
        ("mark", ["0-49", "50-79", "80-98"], [99]),
        ("outcome", ["Sale", "Not interested"], ["Refused", "No answer"]),
        ("quantity", range(1, 13), [96]),
        ("qty", range(1, 6), [-1, -2]),
        ("adults", range(1, 4), [8, 9]),
        ("discount", [0, 5, 10], [99]),
        ("credit_limit", [500, 1000, 2000], [9999]),
        ("refund", [0, -49], [-99, -999]),
    ],
)
def test_true_values_stay(export, name, values, others):
    assert facts(export(**{name: drawn(values, others)}), name)["missing"] == 0


def test_one_long_stay_is_no_code(export):
    assert facts(export(los=drawn(range(1, 12), [77], n_each=1)), "los")["missing"] == 0


def test_comments_among_codes_are_free_text(export):
    comments = [f"it was late by {row} days" if row % 5 == 0 else "-99" for row in range(N)]
    assert facts(export(q=comments), "q")["kind"] == "text"


@pytest.mark.parametrize(
    ("options", "mark"),
    [
        (["1", "2", "3", "4"], ","),
        (["Bus", "Car", "Tram"], ";"),
        (["No", "Yes, at home", "Yes, at school", "Yes, at work"], ","),
        (["C", "C#", "C++", "Go"], ";"),
    ],
)
def test_lists_beside_a_code(export, options, mark):
    cells = [cell or "-99" for cell in lists(options, mark)]
    table = export(q=cells)
    assert facts(table, "q")["options"] == options
    ticks = [None if cell == "-99" else int(cell.endswith(options[-1])) for cell in cells]
    with pytest.warns(morula.MorulaWarning, match="-99"):
        assert morula.read(table)[f"q: {options[-1]}"].to_list() == ticks


def test_sizes_between_sizes_are_no_lists(export):
    assert facts(export(q=drawn(["S", "M", "L", "S/M", "M/L", "L/XL"])), "q")["kind"] == "categorical"


@pytest.mark.parametrize(
    "order",
    [
        ["2 / 10", "7 / 10", "10 / 10"],
        ["P1 - High", "P2 - Medium", "P3 - Low"],
        ["Far below average", "Somewhat below average", "Average", "Slightly above average", "Far above average"],
    ],
)
def test_further_scales(export, order):
    assert facts(export(q=drawn(order, ["I haven't decided"])), "q")["order"] == order


def test_words_that_get_no_rank_lose_no_level(export):
    assert facts(export(q=drawn(["Retail", "Energy", "Unknown"])), "q", ordinal="q")["missing"] == 0


def test_a_record_with_several_events_is_one_person(export):
    notes = inspect(export(record_id=[row // 3 for row in range(N)]))["notes"]
    assert "names 100 people in 300 rows" in notes[0]


def test_further_bookkeeping():
    qualtrics = ["ResponseId", "RecordedDate", "Q4_NPS_GROUP", "Q4", "Q5_NPS_GROUP"]
    assert list(bookkeeping_columns(qualtrics)) == qualtrics[1:3]
    redcap = ["Record ID", "Event Name", "Age", "Complete?", "Pain", "Complete?_2"]
    assert list(bookkeeping_columns(redcap)) == ["Event Name", "Complete?", "Complete?_2"]
    assert not bookkeeping_columns(["Task", "Event Name", "Complete?"])


def test_the_written_columns_file_keeps_a_slip_among_codes_blank(export, tmp_path):
    table = export(q=drawn([0, 1], ["x"], n_each=2))
    inspect(table, path := tmp_path / "columns.toml")
    plain, from_file = (morula.cluster(table, 2, method="kprototypes", columns=file) for file in (None, path))
    assert from_file.model.schema.by_name["q"] == plain.model.schema.by_name["q"]


def test_an_order_beside_the_kind_categorical_gets_a_note(export, saved):
    path = saved('[columns.q]\nkind = "categorical"\norder = ["Town", "City"]', "columns.toml")
    (note,) = inspect(export(q=drawn(["Town", "City"])), columns=path)["notes"]
    assert "its kind must be ordinal" in note


def qualtrics(line_end="\n"):
    names = ["Finished", "Q1", "Q9_1", "Q9_2"]
    texts = ["Finished", "How often do you ride?", "Which do you own? - Phone", "Which do you own? - Tablet"]
    records = [[row % 3 > 0, OFTEN[row % 4], *(["Phone", -99], [-99, "Tablet"])[row % 5 > 0]] for row in range(60)]
    text = io.StringIO()
    rows = [names, texts, [f'{{"ImportId":"{name}"}}' for name in names], *records]
    csv.writer(text, lineterminator=line_end).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(
    ("where", "n_rows"),
    [
        ("Finished = true", 40),
        ("Finished <> TRUE", 20),
        ("Q9_1 = 1", 12),
        ("NOT Q9_1", 48),
        ("Q9_1 IS TRUE", 12),
        ("Q9_1 AND Q9_2 = 0", 12),
        ("Q9_1 = 'Phone'", 12),
    ],
)
def test_conditions_on_flags_and_tick_boxes(saved, where, n_rows):
    assert inspect(saved(qualtrics()), where=where)["rows"] == n_rows


def test_empty_lines_in_a_header(saved):
    plain = inspect(saved(qualtrics()))["columns"]
    assert inspect(saved(qualtrics("\n\n")))["columns"] == plain
    assert inspect(saved(qualtrics().replace('\n"{', '\n\n"{')))["columns"] == plain


def test_a_frame_that_holds_header_rows_gets_a_note():
    assert "Qualtrics header" in inspect(pd.read_csv(io.StringIO(qualtrics())))["notes"][0]


def test_a_written_spss_file_can_be_assigned(tmp_path):
    result = morula.cluster(two_groups().rename({"u": "How far [km]?"}), 2, method="kprototypes")
    with pytest.warns(morula.MorulaWarning, match="names"):
        result.write(path := tmp_path / "out.sav")
    assert np.array_equal(morula.assign(result.model, path).labels, result.labels)


def test_lettered_missing_values_are_named(tmp_path):
    frame = pd.DataFrame({"q": pd.Series([1, 2, "a", 3], dtype=object)})
    pyreadstat.write_dta(frame, path := tmp_path / "t.dta", missing_user_values={"q": ["a"]})
    assert "lettered missing values, such as .a, in 'q'" in inspect(path)["notes"][0]


def test_every_option_is_shown_under_its_question():
    question = Column("Q3", "multi-select", "out", label="What do you use it for? Select all that apply.")
    option = "News, weather and sport"
    flag = Column(f"Q3: {option}", "categorical", label=f"{question.label}: {option}", question="Q3", option=option)
    assert column_titles([question, flag])[flag.name].brief.startswith("What do you use it for?")
