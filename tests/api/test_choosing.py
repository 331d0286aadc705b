"""Saying it once: use, globs, where, blanks and orders for one column, and the columns file."""

import pickle

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import morula
from morula._api.inspect import inspect
from morula.cli import commands

N = 240
SCALE = ["Never", "Rarely", "Sometimes", "Often"]


@pytest.fixture
def survey():
    rng = np.random.default_rng(0)
    group = np.arange(N) % 2

    def item():
        return np.where(rng.random(N) < 0.05, -99, 1 + 3 * group + rng.integers(2, size=N))

    return pl.DataFrame(
        {
            "respondent_id": np.arange(N) + 5000,
            "Q1_1": item(),
            "Q1_2": item(),
            "Q2": np.array(SCALE)[2 * group + rng.integers(2, size=N)],
            "Q3": [";".join(np.array(list("abcd"))[row]) or None for row in rng.random((N, 4)) < 0.5],
            "Q*": rng.choice(["fig", "pear", "apple"], N),
            "country": rng.choice(["UK", " uk", "France", "Spain"], N),
            "age": np.where(rng.random(N) < 0.05, 999, rng.integers(18, 80, N)),
            "joined": [f"{day}/03/2021" for day in rng.integers(10, 29, N)],
            "wt": rng.lognormal(-0.08, 0.4, N).round(3),
        }
    )


def used(table, **options):
    return [column["name"] for column in inspect(table, **options)["columns"] if column["used"]]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"use": "Q1_*"}, ["Q1_1", "Q1_2"]),
        ({"use": "q1_?"}, ["Q1_1", "Q1_2"]),
        ({"use": "Q*"}, ["Q*"]),
        ({"use": "Q[12]*", "ignore": "Q1_2"}, ["Q1_1", "Q2"]),
        ({"use": "Q2,age"}, ["Q2", "age"]),
        ({"use": ["Q1_1", "age"], "ignore": "Q1*"}, ["Q1_1", "age"]),
        ({"describe": "Q?*", "ignore": ["c*", "age"]}, []),
        ({"use": "r*", "categorical": "r*"}, []),
    ],
)
def test_names_and_globs(survey, options, expected):
    assert used(survey, **options) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"use": "Z*"}, r"No column matches 'Z\*'"),
        ({"blank": {"Z*": 0}}, r"In `blank=`: No column matches"),
        ({"ordinal": {"Q*": ["fig", "pear"]}}, r"'Q\*' holds 'apple', which its order lacks"),
        ({"ordinal": {"Q2": ["Never", "never"]}}, "each once"),
        ({"where": "country = "}, "not a SQL condition"),
        ({"where": "county = 'UK'"}, "Did you mean 'country'"),
        ({"where": "country = UK"}, "single quotes"),
        ({"where": "age"}, "not true or false"),
        ({"where": "age > avg(age)"}, "own cells"),
        ({"where": "country = 'Peru'"}, "No row passes"),
        ({"columns": ["Q2"]}, "To pick columns"),
        ({"columns": "absent.toml"}, "Cannot read the columns file absent.toml"),
    ],
)
def test_one_message_names_the_place(survey, options, message):
    with pytest.raises(morula.MorulaError, match=message):
        morula.cluster(survey, 2, **options)


def test_blanks_and_an_order_for_one_column(survey):
    frame = morula.read(survey, blank={"Q1_1": [1, 2]}, ordinal={"Q*": ["fig", "plum", "pear", "apple"]})
    assert frame["Q1_1"].min() == 4 and frame["Q1_2"].min() == 1
    assert frame["Q*"].dtype == pl.Enum(["fig", "plum", "pear", "apple"])


CONDITIONS = {
    "country = 'UK'": pl.col("country").str.contains("(?i)uk"),
    "age >= 40 AND Q1_1 < 3": pl.col("age").is_between(40, 100) & pl.col("Q1_1").is_between(1, 2),
    "age IS NULL OR country LIKE 'F%'": (pl.col("age") == 999) | (pl.col("country") == "France"),
    "Q2 >= 'Rarely'": pl.col("Q2") != "Never",
    "joined > '2021-03-20'": pl.col("joined") > "20/03/2021",
    "joined > DATE '2021-03-20'": pl.col("joined") > "20/03/2021",
    "respondent_id < 5100": pl.col("respondent_id") < 5100,
    "Q3 LIKE '%b%'": pl.col("Q3").str.contains("b").fill_null(False),
}


@pytest.mark.parametrize("where", CONDITIONS)
def test_where_is_a_fit_of_those_rows_that_the_model_keeps(survey, where, saved, tmp_path):
    path = saved(survey.write_csv())
    passes = survey.select(CONDITIONS[where]).to_series().to_numpy()
    result = morula.cluster(path, 2, where=where)
    alone = morula.cluster(saved(survey.filter(passes).write_csv(), "some.csv"), 2)
    np.testing.assert_array_equal(result.labels[passes], alone.labels)
    assert set(result.labels[~passes]) == {-1}
    assert result.sizes == alone.sizes
    assert morula.read(path, where=where).height == passes.sum()

    result.save(tmp_path / "m.morula")
    model = morula.load(tmp_path / "m.morula")
    np.testing.assert_array_equal(model.predict(survey), result.labels)
    np.testing.assert_array_equal(np.isnan(model.predict_proba(path)).all(axis=1), ~passes)


def test_other_rows_are_written_with_no_cluster_and_leave_no_trace(survey, tmp_path):
    result = morula.cluster(survey, 2, where="country = 'UK'", sample_weight=np.arange(N) % 3 + 1).rename(["A", "B"])
    result.write(tmp_path / "out.csv")
    morula.assign(result.model, survey, tmp_path / "again.csv")
    written = pl.read_csv(tmp_path / "out.csv")
    assert written["cluster"].fill_null(-1).to_list() == result.labels.tolist()
    assert written["cluster_name"].null_count() == written["confidence"].null_count() == (result.labels < 0).sum()
    assert written.equals(pl.read_csv(tmp_path / "again.csv"))
    result.save(tmp_path / "m.morula")
    assert b"France" not in (tmp_path / "m.morula").read_bytes()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(result)).labels, result.labels)
    row = int(result.summary.clusters[0].typical.place.removeprefix("row ")) - 1
    assert result.labels[row] == 0


def test_a_batch_in_which_no_row_passes(survey, tmp_path):
    model = morula.cluster(survey, 2, where="country = 'UK'").model
    others = survey.filter(country="Spain")
    assert set(model.predict(others)) == set(morula.assign(model, others).labels) == {-1}
    assert "Labelled 0 rows" in str(morula.assign(model, others, tmp_path / "out.parquet"))
    assert pl.read_parquet(tmp_path / "out.parquet")["cluster"].null_count() == others.height


def test_where_streams_past_parts_that_have_no_such_row(survey, saved, small_blocks, tmp_path):
    table = pl.concat([survey] * 30).with_columns(respondent_id=pl.int_range(30 * N))
    path = saved(table.write_csv())
    options = {"where": "respondent_id between 3000 and 5000 and country <> 'Spain'", "weight": "wt"}
    streamed, in_memory = morula.cluster(path, 2, memory="100kB", **options), morula.cluster(path, 2, **options)
    np.testing.assert_array_equal(streamed.labels, in_memory.labels)
    for result in (streamed, in_memory):
        result.write(tmp_path / "out.csv")
        assert (
            pl.read_csv(tmp_path / "out.csv", infer_schema_length=None)["cluster"].fill_null(-1).to_list()
            == result.labels.tolist()
        )


def run(*words):
    outcome = CliRunner().invoke(commands, list(map(str, words)))
    assert outcome.exit_code == 0, outcome.output
    return outcome.output


@pytest.mark.parametrize("options", [[], ["--weight", "wt", "--as-of", "2022-01-01", "--where", "age > 20"]])
def test_the_written_columns_file_gives_the_same_result(survey, saved, tmp_path, options):
    path, columns = saved(survey.write_csv()), tmp_path / "columns.toml"
    run("inspect", path, "--write-columns", columns, *options)
    run("cluster", path, "-k", 3, "-o", tmp_path / "plain.csv", *options)
    run("cluster", path, "-k", 3, "-o", tmp_path / "same.csv", "--columns", columns)
    assert (tmp_path / "plain.csv").read_text() == (tmp_path / "same.csv").read_text()


def test_an_edited_columns_file(survey, saved):
    columns = saved(
        '\ufeff[columns."Q1_*"]\nblanks = []\nlabel = "Tea"\n[columns.Q1_2]\nrole = "ignore"\n'
        '[columns."Q*"]\norder = ["pear", "fig", "apple"]\nlabel = "Fruit"\n[columns.age]\nrole = "describe"\n',
        "c.toml",
    )
    assert used(survey, columns=columns) == ["Q1_1", "Q2", "Q3", "Q*", "country"]
    assert used(survey, columns=columns, use=["age", "Q1_2"]) == ["Q1_2", "age"]
    frame = morula.read(survey, columns=columns)
    assert frame["Q1_1"].min() == -99
    assert frame["Q*"].dtype == pl.Enum(["pear", "fig", "apple"])
    result = morula.cluster(survey, 2, columns=columns)
    assert {column.name: column.title for column in result.summary.columns}["Q*"] == "Fruit"
    with pytest.raises(morula.MorulaError, match="would change the input"):
        result.report(columns)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[columns.Q2]\nrole = fit\n", "c.toml: .*line 2"),
        ('[columns.Q2]\nrole = "skip"\n', "c.toml: In column 'Q2': .*'skip'"),
        ('[columns.Q2]\nblank = ["x"]\n', "In column 'Q2': .*unknown field `blank`"),
        ('[columns.Q9]\nrole = "fit"\n', "In c.toml: There is no column named 'Q9'"),
        ('[columns.Q2]\norder = ["Never"]\n', "order of column 'Q2'"),
        ('[columns.respondent_id]\nrole = "fit"\nkind = "id"\n', "'respondent_id' is of the kind id"),
        ('[Q2]\nrole = "fit"\n', "unknown field `Q2`"),
    ],
)
def test_a_bad_columns_file(survey, saved, text, message):
    with pytest.raises(morula.MorulaError, match=message):
        morula.read(survey, columns=saved(text, "c.toml"))


def test_flags_for_one_column(survey, saved):
    path = saved(survey.rename({"Q*": "fruit (1=best)"}).write_csv())
    shown = run("inspect", path, "--ordinal", "fruit (1=best)=pear, fig,apple", "--blank", "Q1_?=4", "--blank", "Spain")
    assert "pear < fig < apple" in shown and "1 < 2 < 5" in shown and "Spain" not in shown
    assert "a survey weight, by its name and values" in shown
