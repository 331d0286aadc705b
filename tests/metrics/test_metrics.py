import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn import metrics as theirs

from morula import MorulaError, metrics
from morula.metrics import _external

seeds = pytest.mark.parametrize("seed", range(5))


@seeds
def test_hamming_and_euclidean_equal_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(4, size=(200, 6))
    labels = np.append(rng.integers(4, size=199), 9)
    for metric in ("hamming", "euclidean"):
        assert metrics.silhouette(X, labels, metric) == pytest.approx(
            theirs.silhouette_score(X, labels, metric=metric), abs=1e-12
        )
    assert metrics.davies_bouldin(X, labels) == pytest.approx(theirs.davies_bouldin_score(X, labels))
    assert metrics.calinski_harabasz(X, labels) == pytest.approx(theirs.calinski_harabasz_score(X, labels))


@seeds
@pytest.mark.parametrize("missing_share", [0, 0.3])
@pytest.mark.parametrize("min_rows_in_pattern", [1, 8, 1_000])
def test_gower_equals_its_pairwise_definition(seed, missing_share, min_rows_in_pattern, monkeypatch):
    monkeypatch.setattr("morula.metrics._internal._MIN_ROWS_IN_PATTERN", min_rows_in_pattern)
    rng = np.random.default_rng(seed)
    X = np.hstack([rng.integers(3, size=(120, 2)), rng.normal(50, 9, size=(120, 2)).round()])
    X[rng.random(X.shape) < missing_share] = np.nan
    labels = rng.choice(list("pqr"), 120)
    gaps = np.abs(X[:, None] - X)
    gaps = np.where(np.arange(4) < 2, np.sign(gaps), gaps / (np.nanmax(X, axis=0) - np.nanmin(X, axis=0)))
    shared = (~np.isnan(gaps)).sum(axis=2)
    distances = np.where(shared, np.nansum(gaps, axis=2) / np.maximum(shared, 1), 1) * (1 - np.eye(120))
    expected = theirs.silhouette_score(distances, labels, metric="precomputed")
    assert metrics.silhouette(pd.DataFrame(X), labels, categorical=[0, 1]) == pytest.approx(expected, abs=1e-12)


def test_a_sample_estimates_the_silhouette(monkeypatch):
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=1_500)
    X = np.where(rng.random((1_500, 6)) < 0.2, np.nan, rng.normal(2 * labels[:, None], size=(1_500, 6)))
    exact = metrics.silhouette(X, labels)
    estimates = [metrics.silhouette(X, labels, sample_size=500, random_state=seed) for seed in (0, 0, 1)]
    assert estimates[0] == estimates[1] != estimates[2]
    assert estimates == pytest.approx([exact] * 3, abs=0.03)
    assert metrics.silhouette(X, labels, sample_size=10_000) == exact
    with pytest.raises(MorulaError, match="from 2 up"):
        metrics.silhouette(X, labels, sample_size=1)
    with pytest.raises(MorulaError, match="hold one cluster"):
        metrics.silhouette(X, np.arange(1_500) == 0, sample_size=3)
    monkeypatch.setattr("morula.metrics._internal._MIN_ROWS_IN_PATTERN", 1)
    assert metrics.silhouette(X, labels) == pytest.approx(exact, abs=1e-12)


def test_a_large_silhouette_is_exact_in_bounded_memory():
    rows = np.array([list(row) for row in ["ax", "ax", "ay", "bz", "bz", "cz"]])
    labels = [0, 0, 0, 1, 1, 1]
    metrics.silhouette(rows, labels)
    tracemalloc.start()
    score = metrics.silhouette(np.tile(rows, (20_000, 1)), np.tile(labels, 20_000), "hamming")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert score == pytest.approx(1 - (2 * 10_000 + 20_000) / 3 / 59_999, abs=1e-12)
    assert peak < 60e6


@seeds
def test_agreement_and_dunn(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(3, size=90)
    labels = rng.integers(4, size=90)
    X = rng.normal(size=(90, 3))
    assert metrics.adjusted_rand(truth, labels) == pytest.approx(theirs.adjusted_rand_score(truth, labels))
    assert metrics.rand(truth.astype(str), labels) == pytest.approx(theirs.rand_score(truth, labels))
    distances = cdist(X, X)
    together = labels[:, None] == labels
    assert metrics.dunn(X, labels) == pytest.approx(distances[~together].min() / distances[together].max())


def test_a_worked_example():
    truth, labels = list("aaaabb"), [0, 0, 1, 1, 1, 2]
    assert metrics.purity(truth, labels) == 5 / 6
    assert metrics.matched_accuracy(truth, labels) == 3 / 6
    assert metrics.f_measure(truth, labels) == pytest.approx(2 / 3)
    with pytest.raises(MorulaError, match="5 labels for 6 rows"):
        metrics.silhouette([[word] for word in truth], labels[:5])


@pytest.mark.parametrize(("n_classes", "n_clusters"), [(1, 1), (1, 7), (7, 1), (3, 4), (40, 9), (9, 40), (70, 70)])
@pytest.mark.parametrize("n_rows", [1, 2, 90])
def test_agreement_equals_its_dense_definition(n_classes, n_clusters, n_rows):
    """With many labels, some classes cannot be matched to any cluster that they overlap."""
    rng = np.random.default_rng(n_classes + n_clusters)
    truth = rng.integers(n_classes, size=n_rows)
    labels = rng.integers(n_clusters, size=n_rows)
    table = theirs.cluster.contingency_matrix(truth, labels)
    class_sizes = table.sum(axis=1)
    f_scores = 2 * table / (class_sizes[:, None] + table.sum(axis=0))
    expected = {
        "adjusted_rand": theirs.adjusted_rand_score(truth, labels),
        "rand": theirs.rand_score(truth, labels),
        "matched_accuracy": table[linear_sum_assignment(table, maximize=True)].sum() / n_rows,
        "purity": table.max(axis=0).sum() / n_rows,
        "f_measure": f_scores.max(axis=1) @ class_sizes / n_rows,
    }
    dense_table = _external.contingency(truth, labels)  # with empty rows and columns for the labels that are unused
    for name, value in expected.items():
        assert getattr(metrics, name)(truth, labels) == pytest.approx(value, abs=1e-12), name
        assert getattr(_external, name)(dense_table) == pytest.approx(value, abs=1e-12), name


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("adjusted_rand", 0),
        ("rand", 1 - 1 / 49_999),
        ("matched_accuracy", 1 / 2),
        ("purity", 1 / 2),
        ("f_measure", 2 / 3),
    ],
)
def test_agreement_among_many_labels_takes_memory_linear_in_the_rows(name, expected):
    """A dense table would take 10 GB."""
    index = getattr(metrics, name)
    truth = np.arange(50_000)
    labels = np.random.default_rng(0).permutation(50_000) // 2
    index(truth[:10], labels[:10])  # so that imports are not counted
    tracemalloc.start()
    score = index(truth, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert score == pytest.approx(expected, abs=1e-12)
    assert peak < 20e6


def test_dense_agreement_does_not_import_scikit_learn():
    program = """
import sys
import numpy as np
from morula.metrics import _external

table = _external.contingency(np.array([0, 1, 1]), np.array([1, 0, 0]), np.array([1.5, 2.0, 1.0]))
assert [index(table) for index in _external.INDICES.values()] == [1] * 5
assert "sklearn" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
