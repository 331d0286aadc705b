import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn import metrics as theirs

from morula import MorulaError, metrics

seeds = pytest.mark.parametrize("seed", range(5))


@seeds
def test_hamming_and_euclidean_equal_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    X, labels = rng.integers(4, size=(200, 6)), np.append(rng.integers(4, size=199), 9)
    for metric in ("hamming", "euclidean"):
        assert metrics.silhouette(X, labels, metric) == pytest.approx(
            theirs.silhouette_score(X, labels, metric=metric), abs=1e-12
        )
    assert metrics.davies_bouldin(X, labels) == pytest.approx(theirs.davies_bouldin_score(X, labels))
    assert metrics.calinski_harabasz(X, labels) == pytest.approx(theirs.calinski_harabasz_score(X, labels))


@seeds
@pytest.mark.parametrize("blanks", [0, 0.3])
def test_gower_equals_its_pairwise_definition(seed, blanks):
    rng = np.random.default_rng(seed)
    X = np.hstack([rng.integers(3, size=(120, 2)), rng.normal(50, 9, size=(120, 2)).round()])
    X[rng.random(X.shape) < blanks] = np.nan
    labels, gaps = rng.choice(list("pqr"), 120), np.abs(X[:, None] - X)
    gaps = np.where(np.arange(4) < 2, np.sign(gaps), gaps / (np.nanmax(X, axis=0) - np.nanmin(X, axis=0)))
    shared = (~np.isnan(gaps)).sum(axis=2)
    distances = np.where(shared, np.nansum(gaps, axis=2) / np.maximum(shared, 1), 1) * (1 - np.eye(120))
    expected = theirs.silhouette_score(distances, labels, metric="precomputed")
    assert metrics.silhouette(pd.DataFrame(X), labels, categorical=[0, 1]) == pytest.approx(expected, abs=1e-12)


def test_a_large_silhouette_is_exact_in_bounded_memory():
    rows, labels = np.array([list(row) for row in ["ax", "ax", "ay", "bz", "bz", "cz"]]), [0, 0, 0, 1, 1, 1]
    metrics.silhouette(rows, labels)
    tracemalloc.start()
    found = metrics.silhouette(np.tile(rows, (20_000, 1)), np.tile(labels, 20_000), "hamming")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == pytest.approx(1 - (2 * 10_000 + 20_000) / 3 / 59_999, abs=1e-12)
    assert peak < 60e6


@seeds
def test_agreement_and_dunn(seed):
    rng = np.random.default_rng(seed)
    truth, labels, X = rng.integers(3, size=90), rng.integers(4, size=90), rng.normal(size=(90, 3))
    assert metrics.adjusted_rand(truth, labels) == pytest.approx(theirs.adjusted_rand_score(truth, labels))
    assert metrics.rand(truth.astype(str), labels) == pytest.approx(theirs.rand_score(truth, labels))
    distances, together = cdist(X, X), labels[:, None] == labels
    assert metrics.dunn(X, labels) == pytest.approx(distances[~together].min() / distances[together].max())


def test_a_worked_example():
    truth, labels = list("aaaabb"), [0, 0, 1, 1, 1, 2]
    assert metrics.purity(truth, labels) == 5 / 6
    assert metrics.matched_accuracy(truth, labels) == 3 / 6
    assert metrics.f_measure(truth, labels) == pytest.approx(2 / 3)
    with pytest.raises(MorulaError, match="5 labels for 6 rows"):
        metrics.silhouette([[word] for word in truth], labels[:5])
