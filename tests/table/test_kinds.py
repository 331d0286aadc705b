import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

import morula
from morula._api.inspect import inspect

N = 120
RNG = np.random.default_rng(0)


def cycle(*values):
    return [values[at % len(values)] for at in range(N)]


COLUMNS = {
    "customer_id": ("id", RNG.choice(10**6, N, replace=False).tolist()),
    "counter": ("id", list(range(500, 500 + N))),
    "name": ("id", [f"Name{at % 40} Family{at % 50}" for at in range(N)]),
    "email": ("id", [f"u{at}@example.com" for at in range(N)]),
    "comment": ("text", [f"the parcel came {at} days late again" for at in range(N)]),
    "iso": ("date", [f"2024-03-{at % 28 + 1:02}" for at in range(N)]),
    "american": ("date", [f"3/{at % 28 + 1}/24" for at in range(N)]),
    "written": ("date", [f"{at % 28 + 1} March 2024" for at in range(N)]),
    "typed": ("date", [datetime.date(2024, 1, at % 28 + 1) for at in range(N)]),
    "joined": ("date", RNG.integers(43_000, 45_000, N).tolist()),
    "salary": ("numeric", RNG.integers(20_000, 59_000, N).tolist()),
    "flag": ("categorical", cycle(0, 1)),
    "truthy": ("categorical", cycle(True, False)),
    "channel": ("categorical", cycle(1, 2, 3)),
    "stars": ("ordinal", cycle(1, 2, 3, 4, 5)),
    "opinion": ("ordinal", cycle("Agree", "Strongly disagree", "Neutral")),
    "age": ("numeric", RNG.integers(18, 80, N).tolist()),
    "with_words": ("numeric", ["?", "unknown", "refused", *map(str, RNG.normal(size=N - 3).round(2))]),
    "doors": ("ordinal", cycle("2", "3", "4", "5+")),
    "postcode": ("categorical", cycle("01234", "90210", "00501")),
    "zip": ("categorical", cycle(*range(10_001, 10_031))),
    "same": ("constant", cycle("x")),
    "ticked": ("categorical", cycle("x", None)),
}


def test_files_and_frames_get_the_same_kinds(tmp_path):
    data = {name: values for name, (_, values) in COLUMNS.items()}
    expected = {name: kind for name, (kind, _) in COLUMNS.items()}
    pl.DataFrame(data).write_csv(tmp_path / "t.csv")
    pl.DataFrame(data).write_excel(tmp_path / "t.xlsx")
    for table in (data, pl.DataFrame(data), pd.DataFrame(data), tmp_path / "t.csv", tmp_path / "t.xlsx"):
        assert {column["name"]: column["kind"] for column in inspect(table)["columns"]} == expected


def test_answers_that_look_missing_survive(saved):
    path = saved(
        "insurance,region,postcode,ref,smoker\nNone,NA,01234,#1,yes\nBasic,EU,90210,#2,NA\nFull,APAC,01234,#1,no\n"
    )
    table = morula.read(path)
    assert table.row(0) == ("None", "NA", "01234", "#1", "yes")
    assert table["smoker"].to_list() == ["yes", None, "no"]
    assert morula.read(path, blank="None", not_blank="NA")[:2, ["insurance", "smoker"]].rows() == [
        (None, "yes"),
        ("Basic", "NA"),
    ]


def test_a_first_cell_that_starts_with_a_hash_is_a_record(saved):
    assert morula.read(saved("#1,a,5\n#2,b,6\n#3,a,7\n")).height == 3


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "?", "8.5", "9"], [1, None, 8.5, 9]),
        (["$1,200.50", "-$3", "($4.25)", " 7 "], [1200.5, -3, -4.25, 7]),
        (["1.200,50 €", "−3 €", "4,25-", "1 000"], [1200.5, -3, -4.25, 1000]),
        (["81%", "7.5 %", "1e2", "１２"], [81, 7.5, 100, 12]),
        (["12 kg", "7.5kg", "90 kg", "11"], [12, 7.5, 90, 11]),
        (["1'200.5", "12,34,567", "0.5", "40"], [1200.5, 1234567, 0.5, 40]),
    ],
)
def test_which_text_is_a_number(cells, expected):
    assert morula.read({"x": cells})["x"].to_list() == expected


def test_differing_units_are_not_taken_for_one_scale():
    assert inspect({"x": ["5 kg", "500 g", "2 kg", "5k"] * 3})["columns"][0]["kind"] == "categorical"


def test_an_ambiguous_mark_is_refused_until_it_is_given(saved):
    path = saved("plan;spend\na;1.234\nb;950\na;2.500\n")
    with pytest.raises(morula.MorulaError, match=r"'spend', '1\.234'.*`decimal=','`"):
        morula.read(path)
    assert morula.read(path, decimal=",")["spend"].to_list() == [1234, 950, 2500]
    assert morula.read(saved("spend;rate\n1.234;0,5\n950;1,25\n"))["spend"].to_list() == [1234, 950]


def test_dates_as_numbers():
    unclear = {"d": ["01/02/2024", "03/04/2024"]}
    clear = {"d": ["01/02/2024", "13/04/2024"]}
    assert morula.read(clear, numeric="d")["d"][0] == morula.read(clear)["d"][0] == datetime.date(2024, 2, 1)
    with pytest.raises(morula.MorulaError, match="`date_format="):
        morula.read(unclear, numeric="d")
    assert morula.read(unclear, numeric="d", date_format="%m/%d/%Y")["d"][0] == datetime.date(2024, 1, 2)


def test_case_padding_and_python_types_merge():
    assert morula.read({"x": ["Yes", " yes", "YES.", "No"]})["x"].to_list() == ["Yes", "Yes", "Yes", "No"]
    assert morula.read({"x": ["AA", "Aa", "aa"]}, keep_case=True)["x"].n_unique() == 3
    assert inspect({"x": [1, "1", 1.0, "a", ("t",), None, "b", "c"]})["columns"][0]["levels"] == 5


def test_a_missing_code_among_numbers():
    assert morula.read({"x": [1.5, -999, 3.0]}, blank=-999)["x"].to_list() == [1.5, None, 3.0]


def test_kinds_and_levels_come_from_all_rows(small_blocks):
    rare = np.zeros(15_000)
    rare[7_000:7_040] = np.arange(40) * 17
    columns = inspect({"rare": rare, "late": ["a"] * 14_999 + ["b"]})["columns"]
    assert [(column["kind"], column.get("levels")) for column in columns] == [("numeric", None), ("categorical", 2)]


def test_a_wrong_name_gets_a_suggestion():
    with pytest.raises(morula.MorulaError, match=r"no column named 'spned'. Did you mean 'spend'"):
        morula.read({"spend": [1, 2]}, ignore="spned")
