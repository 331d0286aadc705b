import pickle
import tracemalloc

import numpy as np
import pytest

import morula
from benchmarks.hard_tables import HARD, NOISE, hard_table, noise_table
from benchmarks.tables import mixed_frame
from morula._methods.auto_ensemble import embedding, thinned
from morula.metrics._scores import adjusted_rand
from tests.reference.modes import one_hot


@pytest.mark.parametrize("name", HARD)
def test_it_holds_up(name):
    X, truth = hard_table(name, 11)
    fitted = morula.AutoCluster(4, random_state=0).fit(X)
    assert adjusted_rand(truth, fitted.labels_) > (0.75 if name == "outlying cells" else 0.88)
    assert np.array_equal(fitted.predict(X), fitted.labels_)
    assert fitted.structure_


@pytest.mark.parametrize("name", ["categories", "numbers", "mixed", "one column"])
@pytest.mark.parametrize("k", [2, 5, 9])
def test_it_finds_the_planted_k(name, k):
    fitted = morula.AutoCluster(random_state=0).fit(hard_table(name, k, 2_500, k)[0])
    assert fitted.n_clusters_ == k != fitted.runner_up_
    assert fitted.curve_.k == list(range(2, 13))


def test_noise_has_no_structure():
    fits = [morula.AutoCluster(random_state=0).fit(noise_table(name, seed)) for name in NOISE for seed in range(5)]
    assert np.mean([fitted.structure_ for fitted in fits]) <= 0.05
    assert all(fitted.structure_ == (fitted.n_clusters_ > 1) for fitted in fits)


def test_shuffled_categories_have_no_structure():
    X = hard_table("categories", 0)[0]
    shuffled = X.select(X[name].shuffle(seed) for seed, name in enumerate(X.columns))
    assert not morula.AutoCluster(random_state=0).fit(shuffled).structure_


def test_survey_weights_are_no_evidence_of_structure():
    X = noise_table("uniform levels", 1)
    weights = np.random.default_rng(0).lognormal(7, 1, len(X))
    assert not morula.AutoCluster(random_state=0).fit(X, sample_weight=weights).structure_


def test_confidence_and_stability_tell_real_clusters_from_a_cut():
    X, truth = hard_table("mixed", 0)
    real = morula.AutoCluster(4, random_state=0).fit(X)
    cut = morula.AutoCluster(4, random_state=0).fit(noise_table("normal", 3))
    assert real.stability_.min() > 0.85 > 0.6 > cut.stability_.mean()
    commonest_class = np.array([np.bincount(truth[real.labels_ == j]).argmax() for j in range(4)])
    right = commonest_class[real.labels_] == truth
    assert real.confidence_[right].mean() > 0.95 > real.confidence_[~right].mean()
    assert np.allclose(real.confidence_, real.predict_proba(X).max(axis=1))


def test_the_embedding_equals_the_singular_vectors():
    rng = np.random.default_rng(0)
    partitions = np.where(rng.random((12, 200)) < 0.8, rng.integers(3, size=200), rng.integers(5, size=(12, 200)))
    binary = one_hot(partitions.T)
    exact = np.linalg.svd(binary / np.sqrt(binary.sum(axis=0)))[0][:, :3]
    exact /= np.linalg.norm(exact, axis=1, keepdims=True)
    points = embedding(partitions, np.ones(200), 3, rng)
    assert np.allclose(points @ points.T, exact @ exact.T, atol=1e-6)


def test_members_with_large_tables_take_turns_and_give_the_same_labels(monkeypatch):
    rng = np.random.default_rng(0)
    X = {"x": rng.normal(size=20_000) + np.arange(20_000) % 3 * 4, "y": rng.normal(size=20_000)}
    X["product"] = np.char.add("p", rng.integers(8_000, size=20_000).astype(str))

    def labels_and_peak():
        tracemalloc.start()
        labels = morula.AutoCluster(3, categorical="product", random_state=0, n_jobs=1).fit(X).labels_
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return labels, peak

    morula.AutoCluster(3, categorical="product", n_init=2).fit(X)  # loads the kernels
    in_turn, low_peak = labels_and_peak()
    monkeypatch.setattr("morula._methods.auto_ensemble._MAX_CELLS_IN_STEP", np.inf)
    in_step, high_peak = labels_and_peak()
    assert np.array_equal(in_turn, in_step)
    assert low_peak < high_peak / 3


def test_stability_is_that_of_the_fit_whenever_it_is_read():
    X, _ = hard_table("mixed", 3)
    at_once = morula.AutoCluster(7, n_init=4, random_state=0).fit(X).stability_
    fitted = morula.AutoCluster(7, n_init=4, random_state=0).fit(X).set_params(n_clusters=2, random_state=1)
    copy = pickle.loads(pickle.dumps(fitted))
    assert "_stability_test" not in vars(copy)
    assert copy.stability_.tolist() == fitted.stability_.tolist() == at_once.tolist()
    assert len(fitted.fit(X).stability_) == 2
    assert not hasattr(morula.AutoCluster(), "stability_")


def test_very_many_clusters_are_found_by_fewer_members():
    assert [thinned(50, k) for k in (2, 64, 128, 5_000)] == [50, 50, 25, 4]
    frame, truth = mixed_frame(2_600, columns=8, k=130, spread=9.0)
    assert adjusted_rand(truth, morula.AutoCluster(130, random_state=0).fit(frame).labels_) > 0.85
