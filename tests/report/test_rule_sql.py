"""Each rule's SQL, run by real databases on the input's own cells."""

import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest

import morula
from tests.report.survey import survey


def passing_rows(table, condition):
    """By each engine, a mask."""
    query = f"SELECT CASE WHEN {condition} THEN 1 ELSE 0 END FROM answers"
    with closing(sqlite3.connect(":memory:")) as connection:
        table.to_sql("answers", connection, index=False)
        yield np.ravel(connection.execute(query).fetchall()) == 1
    with duckdb.connect() as connection:
        connection.register("answers", table)
        yield np.ravel(connection.execute(query).fetchall()) == 1


def check_rules(result, table, labels, weights=None):
    weights = np.ones(len(table)) if weights is None else np.asarray(weights)
    for cluster in result.to_dict()["clusters"]:
        own = labels == cluster["number"]
        for passes in passing_rows(table, cluster["rule_sql"]):
            both = weights[passes & own].sum()
            assert cluster["precision"] == pytest.approx(both / weights[passes].sum()), cluster["rule_sql"]
            assert cluster["coverage"] == pytest.approx(both / weights[own].sum()), cluster["rule_sql"]


GROUP = np.random.default_rng(0).integers(3, size=600)
NOISY = np.where(np.random.default_rng(1).random(600) < 0.8, GROUP, np.random.default_rng(2).integers(3, size=600))
TURN = np.arange(600) % 7


def by_group(*values, stray=None):
    """One cell in seven is `stray`."""
    return pd.Series(np.array([*values, stray], object)[np.where(TURN, NOISY, 3)]).infer_objects()


COLUMNS = {
    "words": (by_group("Gold", "it's", 'a "b"'), {}),
    "spellings": (by_group("Gold", "Tin", "Lead", stray=" gold "), {}),
    "blanks": (by_group("Gold", "N/A", "Lead", stray="Don't know"), {}),
    "scale": (by_group("Disagree", "Agree", "Strongly agree", stray="Strongly disagree"), {}),
    "codes": (by_group(1, 3, 5, stray=-99), {}),
    "numbers": (pd.Series(np.where(TURN, 10.5 * NOISY + TURN / 3, -999)), {"blank": -999}),
    "blank numbers": (pd.Series(np.where(NOISY, 10.5 * NOISY + TURN / 3, np.nan)), {}),
    "truth": (by_group(True, False, False, stray=True), {}),
    "tick box": (by_group("Checked", None, None), {}),
    "lists": (by_group("Bus;Tram", "Car; 100%_electric", "Tram", stray="Car;Bus"), {}),
    "dates": (
        pd.Series(np.datetime64("2020-01-01") + 100 * NOISY + TURN).dt.strftime("%Y-%m-%d"),
        {"as_of": "2024-06-30"},
    ),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_rule_on_each_kind_of_column(kind):
    cells, options = COLUMNS[kind]
    table = pd.DataFrame({'the "column"; --': cells})
    result = morula.explain(table, GROUP, **options)
    assert all(cluster.rule for cluster in result.summary.clusters)
    check_rules(result, table, GROUP)


def test_rules_with_weights_and_a_condition_on_rows():
    table, _ = survey()
    result = morula.cluster(table, 4, weight="w", where="visits > 8")
    check_rules(result, table, result.labels, table["w"])
    check_rules(result.merge(range(4)), table, result.labels.clip(max=0), table["w"])


def test_is_not_says_that_it_leaves_out_blanks():
    table = pd.DataFrame({"view": np.array(["a", "b", "c", "d", None])[np.arange(500) % 5]})
    labels = np.isin(np.arange(500) % 5, [3, 4]).astype(int)
    result = morula.explain(table, labels)
    assert result.summary.clusters[0].rule == "view is not d and not blank"
    check_rules(result, table, labels)


@pytest.mark.parametrize("name", ["star_wars", "nonvoters", "pbc"])
def test_rules_on_real_files(name, shared):
    path = shared / "jobs" / f"{name}.csv"
    result = morula.cluster(path, 4, n_init=4)
    if name != "star_wars":  # whose names come from two lines
        check_rules(result, pd.read_csv(path), result.labels)
    if name != "nonvoters":  # in which -1 is an answer to a tick box and nothing else
        check_rules(result, morula.read(path).to_pandas(), result.labels)
