"""Bookkeeping, survey weights, labelled codes, scales and dates, from a table to a result."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

import morula
from morula._api.inspect import inspect
from morula._report.titles import distinct_briefs
from tests.conftest import kinds, two_groups

N = 300
RNG = np.random.default_rng(0)
WEIGHTS = RNG.lognormal(-0.08, 0.4, N).round(4)


def roles(table, **options):
    return {column["name"]: column["role"] for column in inspect(table, **options)["columns"]}


@pytest.mark.parametrize(
    ("name", "values", "others", "role"),
    [
        ("weight", WEIGHTS, {}, "out"),
        ("WT2", WEIGHTS, {}, "out"),
        ("sampling_weight", WEIGHTS * 4000, {}, "out"),
        ("weight", WEIGHTS * 1.4, {"Q1": 0, "Q2": 0, "Q3": 0}, "out"),
        ("weight", WEIGHTS * 70, {"Q1": 0, "Q2": 0, "Q3": 0}, "fit"),
        ("weight", WEIGHTS * 3.4, {}, "fit"),
        ("weight", WEIGHTS, {"length": 0}, "fit"),
        ("shell_weight", WEIGHTS, {}, "fit"),
        ("weight_kg", WEIGHTS, {}, "fit"),
    ],
)
def test_only_a_survey_weight_is_left_out(name, values, others, role):
    table = two_groups().with_columns(pl.Series(name, values), **{key: pl.lit(value) for key, value in others.items()})
    assert roles(table)[name] == role
    assert roles(table, use=[name, "u"])[name] == roles(table, numeric=name)[name] == "fit"


def test_bookkeeping_is_listed_and_only_its_exact_name_brings_it_back():
    names = ["Progress", "Duration (in seconds)", "LocationLatitude", "LocationLongitude", "Q_RecaptchaScore"]
    table = two_groups().rename({"u": "Q1"}).with_columns(pl.Series(name, RNG.random(N)) for name in names)
    (note,) = morula.cluster(table, 2).notes
    assert all(repr(name) in note for name in names)
    assert [name for name, role in roles(table, use="Q*").items() if role == "fit"] == ["Q1"]
    assert roles(table, use=["Q*", "Progress"])["Progress"] == "fit"
    assert set(roles(two_groups().rename({"u": "latitude", "v": "longitude"})).values()) == {"fit"}


AGREE = dict(enumerate(["Strongly agree", "Agree", "Neutral", "Disagree", "Strongly disagree"], 1))


@pytest.fixture
def labelled(tmp_path):
    rng = np.random.default_rng(1)
    group = np.arange(N) % 2
    table = pd.DataFrame(
        {
            "q1": np.where(rng.random(N) < 0.05, 8, 1 + 3 * group + rng.integers(2, size=N)),
            "q2": rng.integers(1, 8, N),
            "region": rng.choice([1, 2, 3, 9], N),
            "size": rng.choice([1, 2, 3, 4], N),
            "age": np.where(rng.random(N) < 0.05, 98, 20 + 40 * group + rng.integers(30, size=N)),
            "kids": rng.choice([0, 1, 2, 3, 4], N),
        }
    ).astype(float)
    pyreadstat.write_sav(
        table,
        tmp_path / "wave.sav",
        column_labels={"q1": "I like tea", "age": "Age in years"},
        variable_value_labels={
            "q1": AGREE | {8: "Don't know"},
            "q2": {1: "Cold", 7: "Warm"},
            "region": {1: "North", 2: "South", 3: "East", 9: "Abroad"},
            "size": {1: "Village", 2: "Town", 3: "City", 4: "Capital"},
            "age": {89: "89 or older", 98: "Refused"},
        },
        missing_ranges={"kids": [4]},
        variable_measure={"size": "ordinal", "kids": "scale", "region": "nominal"},
    )
    return tmp_path / "wave.sav", table


def test_labels_levels_and_declared_missing_values(labelled):
    path, table = labelled
    expected = ["ordinal", "ordinal", "categorical", "ordinal", "numeric", "numeric"]
    assert list(kinds(path).values()) == expected
    frame = morula.read(path)
    assert frame["q1"].dtype == pl.Enum([AGREE[code] for code in (1, 2, 4, 5)])
    assert frame["size"].dtype == pl.Enum(["Village", "Town", "City", "Capital"])
    assert frame["q2"].dtype == pl.Enum(["Cold", *"23456", "Warm"])
    for name, code in {"q1": 8, "region": None, "age": 98, "kids": 4}.items():
        assert frame[name].is_null().to_list() == (table[name] == code).tolist()
    assert morula.read(path, not_blank=["Don't know", 4, 98]).null_count().row(0) == (0,) * 6


def test_reports_show_labels_and_new_rows_may_hold_codes_or_labels(labelled, tmp_path):
    path, table = labelled
    result = morula.cluster(path, 2)
    assert "I like tea: " in str(result) and "Age in years: median" in str(result)
    assert "gree" in result.names[0] + result.names[1]
    assert "q1" in result.profile["column"]
    result.save(tmp_path / "m.morula")
    for rows in (path, table, morula.read(path)):
        assignment = morula.assign(tmp_path / "m.morula", rows)
        np.testing.assert_array_equal(assignment.labels, result.labels)
        assert not assignment.unseen


@pytest.mark.parametrize("where", ["region = 2", "region = 'South'", "REGION in ('south')"])
def test_a_condition_takes_a_code_or_its_label(labelled, where):
    path, table = labelled
    assert (morula.cluster(path, 2, where=where).labels >= 0).tolist() == (table["region"] == 2).tolist()


@pytest.mark.parametrize(
    "levels",
    [
        ["Never", "Rarely", "Sometimes", "Very frequently"],
        ["Not at all important", "Slightly important", "Moderately important", "Very important"],
        ["1 - Never", "2", "3", "4", "5 - Always"],
        ["Under 18", "18-24", "25-64", "65+"],
        ["0-4", "9-May", "14-Oct", "15-19"],
    ],
)
@pytest.mark.parametrize("rare", [1, 40])
def test_a_scale_has_its_order_beside_an_opt_out(levels, rare):
    cells = [levels[0]] * rare + levels[1:-1] * 60 + [levels[-1]] * rare + ["Don't know"] * rare
    column = morula.read({"x": cells})["x"]
    assert column.dtype == pl.Enum(levels)
    assert column.null_count() == rare


def test_bands_that_became_dates_are_kept_with_a_note(tmp_path):
    dates = [datetime.date(2024, 1, 5), datetime.date(2024, 6, 10), datetime.date(2024, 11, 15)]
    pd.DataFrame({"staff": [*dates, "16-20", "21+"] * 20, "x": RNG.random(100)}).to_excel(
        tmp_path / "t.xlsx", index=False
    )
    facts = inspect(tmp_path / "t.xlsx")
    assert facts["columns"][0]["kind"] == "ordinal"
    assert "looks damaged" in facts["notes"][0]


def test_words_of_no_known_order_are_never_ranked_by_the_alphabet():
    facts = inspect({"x": ["pear", "apple", "fig"] * 9}, ordinal="x")
    assert facts["columns"][0]["kind"] == "categorical"
    assert "no known order" in facts["notes"][0]


DAYS = np.arange(N) % 2 * 700 + RNG.integers(60, size=N)
DATES = [datetime.date(2020, 1, 1) + datetime.timedelta(int(days)) for days in DAYS]


@pytest.mark.parametrize(
    "joined",
    [
        DATES,
        [f"{date:%d/%m/%Y}" for date in DATES],
        [f"{date} 10:30:00" for date in DATES],
        [int(f"{date:%Y%m%d}") for date in DATES],
        (43_831 + DAYS).tolist(),
    ],
)
def test_dates_are_described_and_as_of_makes_them_days(joined, tmp_path):
    table = pl.DataFrame({"joined": joined, "u": np.arange(N) % 2 * 9 + RNG.random(N)})
    described = morula.cluster(table, 2)
    assert [column.name for column in described.model.schema.fitted] == ["u"]
    assert "joined: average 202" in described.summary.clusters[0].described[0].text

    assert morula.read(table, as_of="2022-12-31")["joined"].to_list() == (1095 - DAYS).tolist()
    result = morula.cluster(table, 2, as_of=datetime.date(2022, 12, 31), use="joined")
    result.save(tmp_path / "m.morula")
    np.testing.assert_array_equal(morula.assign(tmp_path / "m.morula", table).labels, result.labels)
    assert len(set(morula.assign(tmp_path / "m.morula", table, as_of="2026-01-01").labels)) == 1


def test_unclear_dates_are_left_out_unless_they_are_to_be_used():
    table = two_groups().with_columns(joined=pl.Series(["01/02/2020", "03/04/2021", "05/06/2022"] * 100))
    assert roles(table)["joined"] == "out"
    assert roles(table, date_format="%d/%m/%Y")["joined"] == "describe"
    with pytest.raises(morula.MorulaError, match="which part is the day"):
        morula.cluster(table, 2, as_of="2024-01-01")
    with pytest.raises(morula.MorulaError, match="is a date such as"):
        morula.cluster(table, 2, as_of="31/12/2024")


def test_long_names_keep_the_part_that_differs():
    start = "Thinking about the last twelve months, how satisfied were you with "
    texts = [f"{start}{end}" for end in ("the price", "the staff", "the staff at the front desk of our larger shops")]
    for length in (28, 60):
        briefs = distinct_briefs(texts, length)
        assert briefs[0].endswith("price") and briefs[1].endswith("staff") and "staff at" in briefs[2]
        assert max(map(len, briefs)) <= length
