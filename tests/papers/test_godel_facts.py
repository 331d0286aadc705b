"""The Gödel paper's printed facts against the computation. An erratum is tested at its recomputed value."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn.cluster import Birch

import morula
from morula import metrics
from morula._methods.godel_stages import degrees, participation_clusters
from morula.automata import PUBLISHED, Rule, count_reversible, selected
from morula.automata._chaos import propagation


@pytest.fixture(scope="module")
def facts(shared):
    return {
        fact["id"]: fact["computed"]
        for fact in json.loads((shared.parent / "papers/godel-fdca-facts.json").read_text())
    }


def test_table_4(facts):
    assert Rule(1018).rmt_string == facts["table4.rule_string"]


def test_figure_1():
    rule = Rule(1018)
    assert (rule.cycle_count(4), rule.longest_cycle(4), 10_000 // rule.cycle_count(4)) == (220, 60, 45)
    assert rule.spectrum(4) == {1: 1, 3: 1, 4: 6, 6: 2, 12: 30, 20: 30, 60: 150}


def test_table_7():
    X = [[10, 2, 1, 7], [10, 3, 5, 6], [5, 5, 4, 2], [2, 1, 5, 9]]
    numbers = morula.GodelEncoder(encoding="exact").fit(X).numbers(X)
    assert numbers == [37948861440, 10164873600000, 238140000, 1513260262500]


def test_table_9():
    assert [count_reversible(n) for n in range(4, 13)] == [5000, 2040, 5800, 3360, 4000, 3360, 5800, 1560, 5800]
    assert count_reversible(6, 7, 8, 9, 10) == len(selected("common")) == 1560
    assert all(rule.is_affine for rule in selected("common"))


def test_first_filter_chain_and_table_11():
    assert len(selected("few-cycles")) == 480
    assert {rule.cycle_count(6) for rule in selected("few-cycles")} == {72, 76, 96, 128}
    assert len(selected("profile")) == 32
    profile = [(Rule(1781).cycle_count(n), Rule(1781).longest_cycle(n)) for n in range(6, 11)]
    assert profile == [(72, 15624), (6800, 1560), (9744, 10416), (4181152, 240), (1600, 6510416)]


@pytest.mark.parametrize("name", ["0100", "0150", "3909", "1900", "5100"])
def test_table_12(name, facts):
    chaos = Rule(name).chaos
    assert chaos[:2] == pytest.approx(facts[f"table12.{name}.Lambda_p_eta_p"])
    assert chaos[2:4] == pytest.approx(facts[f"table12.{name}.Lambda_c_eta_c"])
    literal = propagation(Rule(name).table, np.arange(100)[:, None] + 10 * np.arange(10))
    assert {"vary_centre": chaos.self_propagation, "literal_index_set": literal} == pytest.approx(
        facts[f"table12.{name}.Delta_p"]
    )


def test_second_filter_chain_and_tables_13_and_14():
    assert {rule.chaos.self_propagation for rule in selected("common")} == {1.0}
    assert len(selected("calm")) == 120
    assert sum(min(rule.chaos[:2]) <= 0.7 for rule in selected("common")) == 1080
    table_13 = {Rule(f"{x}{y}{5 - x}{last}") for x in (0, 5) for y in (1, 3, 7, 9) for last in range(10)}
    assert set(selected("flowing")) == table_13
    assert list(map(str, selected("calm-few-cycles"))) == [
        family + last for family in ("015", "510") for last in "1379"
    ]
    for rule in selected("calm-few-cycles"):
        profile = [(rule.cycle_count(n), rule.longest_cycle(n)) for n in range(6, 10)]
        assert profile == [(25_000, 40), (250_000, 40), (1_250_000, 80), (12_500_000, 80)]


def test_tables_10_and_15(facts):
    assert set(PUBLISHED) == set(map(Rule, facts["table15.rules"]))
    assert set(PUBLISHED) == set(selected("final")) - set(map(Rule, facts["table10.omitted"]))
    assert (len(PUBLISHED), len(set(PUBLISHED) & set(selected("profile")))) == (28, 20)


def test_table_16_and_its_example():
    primary = np.array([[1, 0, 0, 0, 1, 2, 2], [0, 0, 1, 1, 0, 1, 1], [0, 0, 1, 3, 1, 2, 3]])
    auxiliary = np.array([0, 0, 0, 2, 1, 1, 2])
    printed = [
        [[66, 50, 0], [0, 50, 50], [33, 0, 50]],
        [[66, 25], [33, 25], [0, 50]],
        [[100, 50, 0, 0], [0, 50, 100, 0], [0, 0, 0, 100]],
    ]
    for clusters, expected in zip(primary, printed, strict=True):
        table = np.zeros(np.shape(expected), int)
        cluster, cycle, share = degrees(clusters, auxiliary, np.ones(7))
        table[cycle, cluster] = 100 * share
        assert table.tolist() == expected
    for k, expected in {2: [[1, 2, 3, 4, 5, 7], [6]], 3: [[1, 2, 3, 5], [4, 7], [6]]}.items():
        labels = participation_clusters(primary, np.tile(auxiliary, (3, 1)), np.ones(7), k)
        assert sorted((1 + np.flatnonzero(labels == j)).tolist() for j in range(k)) == expected


def test_buddymove_baselines(shared):
    X = pl.read_csv(shared / "paper/buddymove.csv").to_numpy()
    labels = Birch(n_clusters=3).fit_predict(X)
    scores = (
        metrics.silhouette(X, labels, "euclidean"),
        metrics.davies_bouldin(X, labels),
        metrics.calinski_harabasz(X, labels),
    )
    assert scores == pytest.approx((0.290, 1.078, 122.622), abs=1e-3)
    peeled = morula.SortGodel(2, encoding="exact").fit(X).labels_
    assert np.bincount(peeled).tolist() == [248, 1]
    assert metrics.silhouette(X, peeled, "euclidean") == pytest.approx(0.232, abs=1e-3)


def test_heart_failure_clusters_with_the_defaults(shared):
    result = morula.cluster(shared / "paper/heart_failure.csv", 2, method="godel-ca", truth="class")
    assert (sum(result.sizes), result.k) == (299, 2)
