"""Bounds, units and durations are numbers, and what only looks like them is not."""

import datetime as dt
import warnings

import msgspec
import numpy as np
import pandas as pd
import polars as pl
import pytest

import morula
from morula import MorulaError
from morula._api.inspect import inspect
from morula._table.numbers import NumberFormat, parse_numbers
from tests.conftest import kinds

pytestmark = pytest.mark.filterwarnings("ignore::morula.MorulaWarning")

AMOUNTS = ["1.5", "2.5", "7", "12", "18", "33", "41", "56"]
POUND = 0.45359237


def read(cells, name="z", **options):
    """The column's values, and the notes on it."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        values = morula.read({name: cells * 3}, **options)[name].to_list()
    return values[: len(cells)], " ".join(str(warning.message) for warning in caught)


def test_a_bound_is_its_number():
    bounds = {"<0.6": 0.6, "< 5": 5, ">100": 100, "<=2": 2, "≥90": 90, "20+": 20, "10 or more": 10, "<-3": -3}
    bounds |= {"Less than 1": 1, "under 1": 1, "over 30": 30, "~5": 5, "approx. 5": 5, "65 and over": 65}
    bounds |= {">1,000": 1000, "<.5": 0.5, "+5": 5}
    values, note = read([*bounds, *AMOUNTS])
    assert values[: len(bounds)] == list(bounds.values())
    assert "'z': bounds count as their number ('10 or more' is 10)" in note


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["<0.6"] * 7 + ["0.7", "1.2", "3"], [0.6] * 7 + [0.7, 1.2, 3]),
        (["<0.5 mg/L", "0.7 mg/L", "1.5 mg/l"], [0.5, 0.7, 1.5]),
        (["$100+", "$7.50", "under $5"], [100, 7.5, 5]),
        (["< 1 year", "1 year", *(f"{n} years" for n in range(2, 9)), "10+ years"], [1, *range(1, 9), 10]),
        (["1 year", "2 years", "3 yrs", "9 years old"], [1, 2, 3, 9]),
        (["70kg", "71 Kg", "72 kgs"], [70, 71, 72]),
        (["1 visit", "2 visits", "12 Visits"], [1, 2, 12]),
        (["1 child", "2 children", "0"], [1, 2, 0]),
        (["1 box", "2 boxes"], [1, 2]),
        (["70 kg", "80 kg", "9 kg", "154 lb", "11 st 4 lb", "500 g"], [70, 80, 9, 154 * POUND, 158 * POUND, 0.5]),
        (["5 kg", "5 lb"], [5 / POUND, 5]),
        (["180 cm", "170cm", "1.65 m", "1,5m", "5'11\""], [180, 170, 165, 150, 180.34]),
        (
            ["5'11\"", "5' 10''", "5’9”", "5 ft 8 in", "5ft7", "6'", "5′6″", "5 ft. 5 in."],
            [71, 70, 69, 68, 67, 72, 66, 65],
        ),
        ([f"{amount} m" for amount in AMOUNTS], list(map(float, AMOUNTS))),
        (["1 l", "250 ml", "1,500 ml"], [1000, 250, 1500]),
        (["2 years", "3 years", "6 months", "2 years, 3 months", "1y 6m"], [24, 36, 6, 27, 18]),
        (["2y", "3y", "6m"], [2, 3, 0.5]),
        (["2h", "45m", "30m"], [120, 45, 30]),
        (["2d", "3d", "4d", "1h", "2h", "30m"], [48, 72, 96, 1, 2, 0.5]),
        (["37 °C", "-5°C", "212°F", "20ºC"], [37, -5, 100, 20]),
        (["37 C", "36 C", "212 F"], [37, 36, 100]),
        (["500 MB", "2 GB", "20 MB", "100 KB"], [500, 2000, 20, 0.1]),
        (["1.2k", "950", "3M"], [1200, 950, 3e6]),
        (["$3M", "$1.1bn", "$950", "$50k"], [3e6, 1.1e9, 950, 5e4]),
        (["00:05:12", "1:02:03", "125:30:00", "12:34", "-0:00:30"], [312, 3723, 451_800, 754, -30]),
        (["1h 30m", "2 min 5 s", "1h30", "45m"], [5400, 125, 5400, 2700]),
        (["PT1H30M", "P1DT2S", "PT1M0.5S"], [5400, 86_402, 60.5]),
        (["0 days 00:05:12", "1 day, 2:00:00", "-1 days +23:59:00"], [312, 93_600, -60]),
        (["1:23.456", "11:12,345"], [83.456, 672.345]),
    ],
)
def test_cells_that_are_numbers(cells, expected):
    assert read(cells)[0] == pytest.approx(expected)
    assert read(cells[::-1])[0] == pytest.approx(expected[::-1])


@pytest.mark.parametrize(
    "cells",
    [
        ["<18", "18-24", "25-64", "65+"],
        ["Less than 1 year", "1-2 years", "3 to 5 years", "More than 5 years"],
        ["0", "1", "2", "3", "4", "5", "6+"],
        ["30 minutes", "1 hour", "2 hours", "More than 2 hours"],
        ["<=50K", ">50K"],
        ["<$25k", "$25k-$50k", "$50k+"],
        ["A+", "C++", "B"],
        ["trace", "1+", "2+", "3+"],
        ["1+", "2+", "3+", *AMOUNTS],
        ["4K", "8K", "720", "1080"],
        ["4K", "5G", "4A"],
        ["12C", "12F", "14C"],
        ["4", "4 D", "5"],
        ["1st", "2nd", "3rd"],
        ["5m", "10m", "25m"],
        ["25 F", "30 M"],
        ["5 kg", "5 km"],
        ["5 kg", "5 lb", "$5"],
        ["$3M", "€3M"],
        ["70 kg", "154 lb", "160"],
        ["4'35\"", "5'50\"", "5'05\""],
        ["16:9", "4:3", "3:2"],
        ["P1", "P2", "PT3"],
    ],
)
def test_cells_that_stay_words(cells):
    assert read(cells)[0] == cells


def test_notes_tell_of_conversions_and_of_numbers_with_no_unit():
    assert read(["1 year", "2 years"])[1] == ""
    assert "converted to kg ('500 g' is 0.5)" in read(["1 kg", "2 kg", "500 g"])[1]
    assert "'kg', 'lb', 'no unit'" in read(["70 kg", "154 lb", "160"])[1]
    values, note = read(["70 kg", "80 kg", "154 lb", "60"], numeric="z")
    assert values == pytest.approx([70, 80, 154 * POUND, 60])
    assert "no unit are taken to be in kg" in note


def test_a_stray_measure_among_plain_numbers_is_a_blank():
    values, note = read(["1h 30m", "12:30", *map(str, range(100, 4000, 37))])
    assert values[:3] == [None, None, 100]
    assert "is not a number" in note


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("call_duration", ["12:34", "05:00"], [754, 300]),
        ("sleep duration", ["7:30", "8:00"], [27_000, 28_800]),
        ("time_to_close", ["09:30:00", "14:05:00"], [34_200, 50_700]),
        ("Finish Time", ["3:10:00", "5:30:00"], [11_400, 19_800]),
        ("time", ["45:10", "12:34"], [2710, 754]),
        ("lap", ["58.3", "1:02.5", "1:04.0"], [58.3, 62.5, 64]),
    ],
)
def test_clock_text_that_is_durations(name, cells, expected):
    values, note = read(cells, name)
    assert values == expected
    assert "converted to seconds" in note


@pytest.mark.parametrize(
    ("name", "cells", "seconds"),
    [
        ("time", ["09:30", "14:05", "24:00"], [34_200, 50_700, 86_400]),
        ("start_time", ["00:05:00", "01:10:00"], [300, 4200]),
        ("arrival_time", ["23:50:00", "25:10:00"], [85_800, 90_600]),
        ("finish_time", ["16:30", "17:00"], [59_400, 61_200]),
        ("time in UTC", ["09:30", "10:00"], [34_200, 36_000]),
        ("wait_start", ["09:30", "10:00"], [34_200, 36_000]),
        ("z", ["2:30 PM", "12:15 am", "12:00 PM"], [52_200, 900, 43_200]),
    ],
)
def test_a_time_of_day_is_left_out_unless_it_is_asked_for(name, cells, seconds):
    assert kinds({name: cells * 9}) == {name: "date"}
    assert read(cells, name, numeric=name)[0] == seconds


@pytest.mark.parametrize(("date_format", "seconds"), [("%H:%M", 3720), ("%M:%S", 62), ("%d/%m/%Y", 62)])
def test_a_date_format_says_what_two_parts_are(date_format, seconds):
    assert read(["01:02", "03:04"], "wait", numeric="wait", date_format=date_format)[0][0] == seconds


def test_time_and_duration_cells_of_a_workbook(tmp_path):
    import openpyxl

    book = openpyxl.Workbook()
    book.active.append(["talk", "elapsed", "start"])
    for n in range(1, 9):
        book.active.append([dt.time(0, n, 5), dt.timedelta(hours=5 * n), dt.time(8 + n)])
    book.save(tmp_path / "t.xlsx")
    assert morula.read(tmp_path / "t.xlsx").row(7)[:2] == (485, 144_000)
    assert kinds(tmp_path / "t.xlsx")["start"] == "date"


def model_of(template):
    """Two clusters, around 20 and around 80."""
    cells = [template.format(centre + step / 2) for centre in (20, 80) for step in range(12)]
    return morula.cluster({"z": cells}, 2, method="kprototypes").model


@pytest.mark.parametrize(
    ("template", "low", "high"),
    [
        ("{} kg", "50 lb", "12 st 8 lb"),
        ("{}", "<0.6", "90+"),
        ("{} min", "00:20:00", "1.4h"),
        ("{} visits", "1 visit", "80"),
    ],
)
def test_new_rows_read_the_same_alone_and_together(template, low, high):
    model = model_of(template)
    expected = morula.assign(model, {"z": [20, 80]}).labels.tolist()
    together = morula.assign(model, {"z": [low, high]})
    assert together.labels.tolist() == expected
    assert not together.notes
    assert [morula.assign(model, {"z": [cell]}).labels[0] for cell in (low, high)] == expected


@pytest.mark.parametrize("cells", [["70 kg", "154 lb"], ["2 years", "1 month"], ["5 min", "1:02:03"]])
def test_a_model_of_plain_numbers_has_no_unit_to_convert_to(cells):
    with pytest.raises(MorulaError, match="knows it as plain numbers"):
        morula.assign(model_of("{}"), {"z": cells})


def test_a_model_of_typed_numbers_reads_bounds_after_it_is_saved(tmp_path):
    morula.cluster({"z": np.linspace(0, 9, 2000)}, 2, method="kprototypes").model.save(tmp_path / "m.morula")
    assert not morula.assign(tmp_path / "m.morula", {"z": ["<0.6"]}).notes


def test_the_number_format_of_an_older_model_reads_none_of_it():
    form = msgspec.json.decode('{"decimal": ".", "unit": "kg"}', type=NumberFormat)
    numbers = parse_numbers(pl.Series(["70 kg", "<5", "154 lb", "70 kgs"]), form)
    assert np.isnan(numbers).tolist() == [False, True, True, True]


def test_a_bound_shows_the_decimal_mark(saved):
    assert morula.read(saved("a;z\n" + "x;<0,6\ny;1.250\nx;7,0\ny;9,5\n" * 5))["z"][:2].to_list() == [0.6, 1250]
    with pytest.raises(MorulaError, match="decimal mark"):
        morula.read(saved("a;z\n" + "x;>1.000\ny;950\n" * 5))


def test_rare_cells_decide_the_same_wherever_they_stand():
    import dask.dataframe as dd

    n_rows = 3000
    frame = pd.DataFrame(
        {
            "lab": ["<0.6"] + [f"{1 + row / 7:.2f}" for row in range(1, n_rows)],
            "time": [f"{30 if row < 40 else row % 24}:{row % 60:02}:00" for row in range(n_rows)],
        }
    )
    for table in (frame, frame[::-1], dd.from_pandas(frame, npartitions=3)):
        facts = inspect(table)
        assert [(column["kind"], column["missing"]) for column in facts["columns"]] == [("numeric", 0)] * 2
        assert "'<0.6' is 0.6" in str(facts["notes"])


def test_a_streamed_file_gives_the_same_clusters(saved):
    rows = [f"{row % 97 + 0.5} {'lb' if row % 3 else 'kg'},{'<5' if row % 4 else row % 53}" for row in range(3000)]
    path = saved("\n".join(["mass,lab", *rows]))
    whole, streamed = (morula.cluster(path, 2, method="kprototypes", **options) for options in ({}, {"memory": "1KB"}))
    assert np.array_equal(whole.labels, streamed.labels)
    assert "converted to lb" in str(streamed.notes)
