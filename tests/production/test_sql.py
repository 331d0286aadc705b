"""A model's SQL against `predict`, in three real databases."""

from functools import cache, partial

import numpy as np
import polars as pl
import pytest

import morula
from benchmarks.tables import planted_numbers
from morula._model.centres import Centres
from tests.model.test_format_1 import FOLDER
from tests.planted import groups
from tests.production import engines
from tests.production.cases import NAMES, case

TABLE = 'the "table"; --'


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgres"])
def scored(request):
    """A function from a model and rows to the result of its query."""

    def by(run):
        return lambda model, rows: run(rows, TABLE, model.to_sql(TABLE, dialect=request.param))

    if request.param == "postgres":
        with engines.postgres_server() as port:
            yield by(partial(engines.run_postgres, port))
    else:
        yield by(getattr(engines, f"run_{request.param}"))


@pytest.mark.parametrize("name", NAMES)
def test_the_query_gives_the_models_labels_confidence_and_names(name, scored):
    model, rows = case(name)
    result = scored(model, rows)
    assigned = morula.assign(model, rows)
    assert result.columns == [*rows.columns, "cluster", "confidence", "cluster_name"]
    assert result["cluster"].to_list() == assigned.labels.tolist()
    assert result["confidence"].to_list() == pytest.approx(assigned.confidence, abs=1e-9)
    assert result["cluster_name"].to_list() == [model.names[label] for label in assigned.labels]
    assert result.select(pl.col(pl.Float64).exclude("confidence")).equals(rows.select(pl.col(pl.Float64)))


def test_the_cases_use_every_step():
    models = [case(name)[0] for name in NAMES]
    features = [feature for model in models for feature in model.space.features]
    assert {type(feature).__name__ for feature in features} == {"Levels", "OneOf", "Bins", "Scaled"}
    assert any(getattr(feature, "boxes", ()) for feature in features)
    assert any(getattr(feature, "skipped_codes", ()) for feature in features)
    assert any(getattr(feature, "origin", None) is not None for feature in features)
    assert any(model.space.batteries for model in models)
    assert any(isinstance(model.predictor, Centres) and len(model.predictor.precision_cholesky) for model in models)
    assert any(column.separator for model in models for column in model.schema.fitted)


@pytest.mark.parametrize(
    "where",
    [
        "word0 = 'NORTH' OR \"number1\" >= 60",
        "word0 NOT IN ('east', 'south') AND stars < 3",
        "member = true AND word1 IS NOT NULL",
        "joined >= DATE '2020-09-01' AND stars BETWEEN 2 AND 4",
    ],
)
def test_rows_that_fail_the_models_condition_get_no_cluster(where, scored):
    _, rows = case("default")
    model = morula.cluster(rows, 2, where=where, use=["number0", "word2"], n_init=2).model
    labels = model.predict(rows)
    assert 0 < np.mean(labels < 0) < 1
    assert scored(model, rows)["cluster"].fill_null(-1).to_list() == labels.tolist()


@pytest.mark.parametrize("name", ["auto", "kprototypes", "intuitionistic-fuzzy-kmodes"])
def test_models_of_format_1(name, scored):
    model, rows = morula.load(FOLDER / f"{name}.morula"), engines.as_stored(FOLDER / "rows.csv")
    assert engines.n_wrong(model, rows, scored(model, rows)["cluster"].to_list())[1] == 0


@pytest.mark.parametrize("name", ["nonvoters", "pbc", "marketing"])
def test_real_files(name, scored, shared):
    model = real_model(shared / "jobs" / f"{name}.csv")
    rows = engines.as_stored(shared / "jobs" / f"{name}.csv").head(400)
    assert scored(model, rows)["cluster"].to_list() == model.predict(rows).tolist()


@cache
def real_model(path):
    return morula.cluster(path, 4, n_init=4).model


def test_one_cluster_many_clusters_and_a_nan(scored):
    rows = pl.DataFrame(planted_numbers(400, 2)[0], schema=["a", "cluster"])
    for k in (1, 150):
        model = morula.cluster(rows, k, method="kprototypes", n_init=1).model
        rows[0, "a"] = np.nan
        assert scored(model, rows)["cluster_2"].to_list() == model.predict(rows).tolist()


def test_text_in_a_column_of_numbers_is_a_blank_in_sqlite():
    table, _ = groups(200)
    model = morula.cluster(table, 4).model
    as_text = table.cast(pl.String).fill_null("NA")
    labels = engines.run_sqlite(as_text, "t", model.to_sql("t", dialect="sqlite"))["cluster"]
    assert labels.to_list() == model.predict(table).tolist()


def test_the_query_says_which_columns_it_expects_and_holds_no_line_of_a_users_text():
    model, _ = case("default")
    comments = [line for line in model.to_sql("a.b").splitlines() if line.startswith("--   ")]
    assert len(comments) == len(model.columns)
    assert '--   "spend": a number' in comments and '--   "odd ""name""\\n; --": text or a code' in comments
    assert 'FROM "a"."b"' in model.to_sql("a.b") and 'FROM "a.b"' in model.to_sql(["a.b"])


def test_what_cannot_be_exported_is_refused_with_the_reason():
    table, _ = groups(100)
    long_names = table.rename({"word0": "q" * 70 + "a", "word1": "q" * 70 + "b"})
    wide = pl.DataFrame(np.random.default_rng(0).normal(size=(60, 900)))
    for rows, options, export, message in [
        (table, {"method": "dchp"}, {}, "a vote of many partitions"),
        (table, {"method": "sort-godel"}, {}, "Gödel numbers"),
        (table, {"where": "word0 LIKE 'n%'"}, {}, "'LIKE' does not mean the same"),
        (table, {}, {"dialect": "oracle"}, "sqlite, duckdb, postgres"),
        (table, {}, {"table": "a..b"}, "a name such as"),
        (long_names, {}, {}, "only 63 bytes"),
        (table.rename({"word0": "WORD1"}), {}, {"dialect": "sqlite"}, "ignores case"),
        (wide, {"method": "kprototypes"}, {}, "PostgreSQL takes 1,664"),
    ]:
        with pytest.raises(morula.MorulaError, match=message):
            morula.cluster(rows, 2, **options).model.to_sql(**{"table": "t"} | export)
