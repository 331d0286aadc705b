"""Tick-all-that-apply, in one cell or in a column for each option."""

import numpy as np
import polars as pl
import pytest

import morula
from morula.metrics import adjusted_rand
from tests.conftest import kinds

OPTIONS = ["Bus", "Car", "Night train", "Taxi", "Bike", "Van"]
N = 200
GROUP = np.arange(N) % 2


def ticks(seed=0):
    """[row, option], with a tick in every row."""
    chance = np.where(np.arange(len(OPTIONS)) % 2 == GROUP[:, None], 0.85, 0.1)
    ticked = np.random.default_rng(seed).random(chance.shape) < chance
    ticked[~ticked.any(axis=1), 0] = True
    return ticked


def cells(joint=";", options=OPTIONS, ticked=None):
    return [joint.join(np.array(options)[row]) for row in (ticks() if ticked is None else ticked)]


@pytest.mark.parametrize(
    ("joint", "options"),
    [
        *((joint, OPTIONS) for joint in (";", "; ", ",", ", ", "|", " | ", "\n", "/", " + ", ";#")),
        *((joint, list("123456")) for joint in (",", ";", " ")),
        (" ", ["bus", "car", "night_train", "taxi", "bike", "van"]),
        (", ", ["Bus", "Car, hired or owned", "Rail (tram, metro)", "Taxi", "Bike", "Van"]),
    ],
)
def test_each_option_of_a_cell_gets_a_flag(joint, options, saved):
    frame = morula.read(saved(pl.DataFrame({"spend": np.linspace(1, 9, N), "uses": cells(joint, options)}).write_csv()))
    assert frame.width == 1 + len(options)
    np.testing.assert_array_equal(frame.select(f"uses: {option}" for option in options).to_numpy(), ticks())


def test_a_column_of_lists_is_split_too():
    frame = morula.read(pl.DataFrame({"uses": [cell.split(";") for cell in cells()]}))
    np.testing.assert_array_equal(frame.select(f"uses: {option}" for option in OPTIONS).to_numpy(), ticks())


def draw(words):
    return np.random.default_rng(0).choice(words, N)


@pytest.mark.parametrize(
    "words",
    [
        ["Salem, OR", "Portland, OR", "Portland, ME", "Salem, MA", "Boston, MA", "Bangor, ME", "Austin"],
        ["Yes, often", "Yes, once", "No, never", "Yes", "No"],
        ["Home/Kitchen", "Home/Garden", "Home", "Toys/Garden", "Toys", "Toys/Kitchen"],
        ["White/Caucasian", "Black/African American", "Asian"],
        ["A+", "A", "A-", "A/B", "B+", "B", "B-", "B/C", "C+", "C", "C-"],
        ["very good", "good", "not very good", "bad", "very bad", "not bad"],
        ["1,0", "1,3", "1,7", "2,0", "2,3", "2,7", "3,0", "3,3", "3,7"],
        ["1", "1,5", "2", "2,5", "3", "3,5", "4", "4,5", "5"],
        ["1,200", "2,100", "200", "100", "1,100"],
        ["1/2", "1/4", "2/3", "3/4", "1", "2", "3"],
        ["a;b", "c;d"],
    ],
)
def test_a_mark_inside_one_answer_splits_nothing(words):
    assert kinds({"x": draw(words)})["x"] != "multi-select"


def test_the_flags_find_the_groups_and_show_as_one_question(saved, tmp_path):
    result = morula.cluster({"city": draw(list("abc")), "uses": cells()}, 2)
    assert adjusted_rand(GROUP, result.labels) > 0.8
    assert [column.question for column in result.summary.drivers][:1] == ["uses"]
    assert str(result).count("uses (") == 1
    assert "uses: " in result.summary.clusters[0].traits[0].text
    result.report(tmp_path / "r.html")
    assert (tmp_path / "r.html").read_text().count(">tick boxes</td>") == 1
    result.write(tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv").columns == ["city", "uses", "cluster", "confidence"]


def test_new_rows_are_split_as_at_fit_whatever_their_mark(tmp_path):
    result = morula.cluster({"uses": cells()}, 2)
    result.save(tmp_path / "m.morula")
    model = morula.load(tmp_path / "m.morula")
    for rows in ({"uses": cells()}, {"uses": cells(", ")}, morula.read({"uses": cells()})):
        np.testing.assert_array_equal(model.predict(rows), result.labels)
    assert morula.assign(model, {"uses": ["Bus;Ferry", "Van", None]}).unseen == {"uses": 1}


def test_an_estimator_counts_the_question_as_one_column():
    table = pl.DataFrame({"city": draw(list("abc")), "uses": cells()})
    model = morula.KModes(2, random_state=0, column_weights={"uses": 2}).fit(table)
    assert model.feature_names_in_.tolist() == ["city", "uses"]
    assert {feature.weight for feature in model.model_.space.features} == {1, 2}
    np.testing.assert_array_equal(model.predict(table.rows()), model.labels_)


def test_a_blank_or_a_refusal_ticks_nothing_and_a_personal_write_in_is_not_kept(tmp_path):
    words = cells()
    words[:8] = [None, None, *["Prefer not to say"] * 3, *["Bus;someone@example.org"] * 3]
    frame = morula.read({"uses": words})
    assert frame.null_count().row(0) == (5,) * len(OPTIONS)
    morula.cluster({"uses": words}, 2).save(tmp_path / "m.morula")
    assert b"example.org" not in (tmp_path / "m.morula").read_bytes()


def test_a_rare_option_far_down_a_streamed_file_has_its_flag(saved, small_blocks):
    words = cells() * 100
    words[15_000:15_050] = ["Ferry"] * 50
    path = saved(pl.DataFrame({"plan": ["a", "b"] * 10_000, "uses": words}).write_csv())
    assert morula.read(path, memory="100kB")["uses: Ferry"].sum() == 50
    np.testing.assert_array_equal(morula.cluster(path, 2, memory="100kB").labels, morula.cluster(path, 2).labels)


@pytest.mark.parametrize(
    ("name", "tick", "no_tick"),
    [
        ("Q5_{number}", "{option}", None),
        ("Q5_{number}", "1", None),
        ("Q5_{number}", "1", "-1"),
        ("Q5_{number}", "1", "-99"),
        ("Q5r{number}", "{option}", "NO TO: {option}"),
        ("Q5_{number}", "{option}", "0"),
        ("uses___{number}", "1", "0"),
        ("Uses [{option}]", "x", None),
        ("Uses (choice={option})", "Checked", "Unchecked"),
        ("uses_{option}", "Selected", "Not selected"),
    ],
)
def test_a_column_for_each_option(name, tick, no_tick):
    table = {}
    for number, (option, column) in enumerate(zip(OPTIONS, ticks().T, strict=True), 1):
        marks = [no_tick and no_tick.format(option=option), tick.format(option=option)]
        table[name.format(number=number, option=option)] = [marks[is_ticked] for is_ticked in column.tolist()]
    np.testing.assert_array_equal(morula.read(table).to_numpy(), ticks())
    result = morula.cluster(table, 2)
    assert len(result.summary.drivers) == 1
    np.testing.assert_array_equal(result.predict(table), result.labels)


@pytest.mark.parametrize(
    "table",
    [
        {"country": ["UK", None] * 20, "plan": ["a", "b"] * 20},
        {"feature_1": [1, -1] * 20, "feature_2": [1, 1, -1, -1] * 10},
        {"region_north": [1, 0] * 20, "region_south": [0, 1] * 20},
        {"Q1_1": ["Yes", "No"] * 20, "Q1_2": ["No", "No", "Yes", None] * 10},
    ],
)
def test_other_columns_of_two_values_are_no_tick_boxes(table):
    assert morula.read(table).to_dict(as_series=False) == table
    assert not any(column.is_tick_box for column in morula.cluster(table, 2).model.schema.columns)
