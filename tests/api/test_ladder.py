import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import morula
from morula.metrics import adjusted_rand
from tests.planted import groups

TABLE, TRUTH = groups()


@pytest.fixture(scope="module")
def result():
    return morula.cluster(TABLE)


def test_each_row_of_the_ladder_is_true_of_the_result_at_that_k(result):
    assert result.solutions["k"].to_list() == list(range(2, 9))
    for row in result.solutions.iter_rows(named=True):
        other = result.at(row["k"])
        assert other.k == row["k"] == len(np.unique(other.labels))
        assert (other.predict(TABLE) == other.labels).all()
        assert row["smallest_share"] == pytest.approx(min(other.sizes) / len(TABLE))
        assert row["stability"] == pytest.approx(other.stability.min())
        assert row["separation"] == other.separation
        entropies = -(other.memberships * np.log(other.memberships + 1e-300)).sum(axis=1)
        assert row["entropy"] == pytest.approx(1 - entropies.mean() / np.log(row["k"]))
    assert (result.at(result.k).labels == result.labels).all()


def test_the_true_k_has_the_lowest_bic_and_is_the_last_that_is_stable(result):
    solutions = result.solutions
    assert solutions.sort("bic")["k"][0] == solutions.filter(pl.col("stability") > 0.9)["k"].max() == 4
    assert (np.diff(solutions["log_likelihood"]) > 0).all()


@pytest.mark.parametrize("start", [1, 2, 7])
def test_the_groups_are_reached_from_any_k(start):
    assert adjusted_rand(TRUTH, morula.cluster(TABLE, start).at(4).labels) > 0.97


def test_flows_are_the_cross_table_of_neighbours_whose_clusters_keep_their_numbers(result):
    for k in range(2, 8):
        labels, next_labels = result.at(k).labels, result.at(k + 1).labels
        flows = result.flows.filter(k=k, next_k=k + 1)
        for flow in flows.iter_rows(named=True):
            in_both = (labels == flow["cluster"]) & (next_labels == flow["next_cluster"])
            assert flow["share"] == pytest.approx(in_both.mean())
        assert flows["share"].sum() == pytest.approx(1)
        assert np.mean((labels == next_labels) | (next_labels == k)) > 0.9


def test_the_order_of_questions_changes_no_solution(result):
    other = morula.cluster(TABLE)
    assert (other.at(6).labels == result.at(6).labels).all()
    assert other.solutions.equals(result.solutions)


def test_the_figures_of_latent_classes_are_the_estimators():
    estimator = morula.LatentClass(4, random_state=0).fit(TABLE)
    row = morula.cluster(TABLE, 4, method="latent-class").solutions.row(2, named=True)
    assert row["bic"] == pytest.approx(estimator.bic_, abs=0.1)
    assert row["aic"] == pytest.approx(2 * estimator.n_parameters_ - 2 * estimator.log_likelihood_, abs=0.1)


def test_counts_give_the_ladder_of_the_repeated_rows():
    counts = np.random.default_rng(0).integers(1, 4, 200)
    counted = morula.cluster(TABLE.head(200), 3, sample_weight=counts)
    assert counted.solutions.equals(morula.cluster(TABLE[np.repeat(np.arange(200), counts)], 3).solutions)


def test_survey_weights_add_no_evidence():
    weights = np.random.default_rng(0).uniform(0.5, 2, len(TABLE))
    light, heavy = (morula.cluster(TABLE.with_columns(w=weights * unit), 4, weight="w") for unit in (1, 1024))
    assert light.solutions.equals(heavy.solutions)
    assert light.solutions["smallest_share"][2] == pytest.approx(min(np.bincount(light.labels, weights)) / sum(weights))


@pytest.mark.parametrize(("k", "ks", "best"), [(range(3, 7), [3, 4, 5, 6], 4), ([3, 1, 2], [1, 2, 3], 3)])
def test_of_several_k_the_best_is_taken_and_all_are_printed(k, ks, best):
    result = morula.cluster(TABLE, k)
    assert (result.k, result.solutions["k"].to_list()) == (best, ks)
    assert "BIC" in str(result) and "BIC" not in str(morula.cluster(TABLE, 3))


def test_the_frames_are_pandas_for_pandas_and_survive_a_pickle():
    result = pickle.loads(pickle.dumps(morula.cluster(TABLE.to_pandas(), 3)))
    assert isinstance(result.solutions, pd.DataFrame) and isinstance(result.flows, pd.DataFrame)
    assert [solution["k"] for solution in result.at(5).to_dict()["solutions"]] == list(range(2, 9))


def test_a_ladder_ends_where_the_distinct_rows_do():
    result = morula.cluster({"a": list("xxxyyyzzz"), "b": list("pppqqqrrr")}, 2)
    assert result.solutions["k"].to_list() == [2, 3]
    with pytest.raises(morula.MorulaError, match="too much alike"):
        result.at(4)


@pytest.mark.parametrize("k", [0, 2.5, "3", None, True, 500])
def test_a_bad_k_is_refused(result, k):
    with pytest.raises(morula.MorulaError, match=r"whole number|too far"):
        result.at(k)


@pytest.mark.parametrize("k", [[], [2, 0], [2, "3"], range(2, 10**12)])
def test_a_bad_list_of_k_is_refused(k):
    with pytest.raises(morula.MorulaError, match=r"number of clusters|apart"):
        morula.cluster(TABLE, k)


def test_a_method_without_a_likelihood_has_no_ladder():
    result = morula.cluster(TABLE, 3, method="kprototypes")
    assert result.to_dict()["solutions"] == []
    for ask in (lambda: result.solutions, lambda: result.at(4), lambda: morula.cluster(TABLE, [2, 3], method="kmodes")):
        with pytest.raises(morula.MorulaError, match="one number of clusters at a time"):
            ask()
