import math
from fractions import Fraction
from itertools import pairwise
from statistics import median_low

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import AgglomerativeClustering, Birch, KMeans, MeanShift
from sklearn.pipeline import make_pipeline

import morula
from benchmarks.tables import planted_numbers
from morula._kernels.merging import merge_by_centre, merge_by_silhouette
from morula._methods.godel_stages import MERGES
from morula._model.godel import GodelCode
from morula._model.intervals import sorted_gaps
from morula.metrics import adjusted_rand
from tests.reference import automata as reference


def points_and_labels(seed, n_points=40, n_clusters=17):
    """Random points, with random labels that leave no cluster empty."""
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(n_points, 2))
    labels = np.append(np.arange(n_clusters), rng.integers(n_clusters, size=n_points - n_clusters))
    return points, rng.permutation(labels)


@pytest.mark.parametrize("seed", range(8))
def test_silhouette_merging_equals_the_naive_method(seed):
    points, labels = points_and_labels(seed)
    sums = cdist(points, points) @ np.eye(17)[labels]
    k = 2 + seed % 3
    assert np.array_equal(
        merge_by_silhouette(sums, np.ones(40), labels, k), reference.merge_by_silhouette(points, labels, k)
    )


@pytest.mark.parametrize("median", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_merging_by_centres_equals_the_naive_method(seed, median):
    points, labels = points_and_labels(seed)
    centre = median_low if median else lambda values: sum(values) / len(values)
    expected = reference.merge_by_centre(
        points, labels, 3, lambda rows: [centre(c) for c in zip(*rows, strict=True)], math.dist
    )
    assert np.array_equal(merge_by_centre(points, np.ones(40), labels, 17, 3, median, False), expected)

    numbers = [Fraction(int(abs(a) * 1e6) * 7 ** (900 + int(3 * b))) for a, b in points]
    expected = reference.merge_by_centre(numbers, labels, 3, centre, lambda a, b: abs(a - b))
    logs = np.array([[math.log(number.numerator)] for number in numbers])
    assert np.array_equal(merge_by_centre(logs, np.ones(40), labels, 17, 3, median, True), expected)


@pytest.mark.parametrize("size", [1, 6, 7, 10])
def test_splits_are_the_digits_of_the_numbers(size):
    X = np.random.default_rng(size).normal(size=(150, 13))
    encoder = morula.GodelEncoder(split_size=size).fit(X)
    splits = encoder.transform(X)
    assert [int("".join(f"{int(split):0{size}}" for split in row)) for row in splits] == encoder.numbers(X)
    assert (np.abs(encoder.inverse_transform(splits) - X) <= np.ptp(X, axis=0) / 30 + 1e-9).all()


def test_exact_scale_up_decodes_exactly_even_past_4300_digits():
    X = np.array([[15.26, -0.871, 3], [14.88, 9.905, 0], [-2.5, 0.0, 12], [0.07, 1.3, 5]])
    encoder = morula.GodelEncoder(encoding="exact").fit(X)
    assert encoder.n_digits_ > 4300
    assert np.array_equal(encoder.inverse_transform(encoder.transform(X)), X)
    with pytest.raises(morula.MorulaError, match="'x2' has a value outside"):
        encoder.transform([[0, 0, 13]])


def test_categories_decode_too():
    X = pd.DataFrame({"n": [1.5, 2.0, 0.5], "c": ["b", "a", "b"], "same": [4, 4, 4]})
    encoder = morula.GodelEncoder(encoding="exact").fit(X)
    assert encoder.decode(encoder.numbers(X)).tolist() == X.to_numpy().tolist()


def test_the_digit_budget_names_the_column_and_the_cure():
    X = pd.DataFrame({"age": [40, 50, 60], "platelets": [265000.5, 263358.03, 162000]})
    for estimator in (morula.GodelEncoder(encoding="exact"), morula.GodelCA(2, published=True)):
        with pytest.raises(morula.MorulaError, match=r"'platelets' alone.*encoding='quantised'"):
            estimator.fit(X)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("clusterer", [KMeans(3), AgglomerativeClustering(3), Birch(n_clusters=3), MeanShift()])
def test_pipelines(clusterer):
    X = planted_numbers(60, 4, 3)[0]
    assert make_pipeline(morula.GodelEncoder(), clusterer).fit_predict(X).shape == (60,)


def test_sorting_is_exact_where_logs_cannot_tell():
    # 2^301994 and 3^190537 differ by one part in 15 million, below the rounding bound of their logs.
    code = GodelCode(np.arange(2), *np.zeros((4, 2)))
    exponents = np.array([[301994, 0], [0, 190537], [301994, 0], [5, 1]]).T
    order, gaps = sorted_gaps(code, exponents)
    numbers = [code.number(row) for row in exponents.T[order].tolist()]
    assert numbers == sorted(numbers)
    expected = [math.log(b - a) if b > a else -np.inf for a, b in pairwise(numbers)]
    assert np.allclose(gaps, expected, rtol=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_sort_godel_cuts_at_the_greatest_gaps(seed):
    X = np.random.default_rng(seed).integers(12, size=(60, 3))
    numbers = [2 ** int(a) * 3 ** int(b) * 5 ** int(c) for a, b, c in X]
    ordered = sorted(numbers)
    cuts = sorted(range(59), key=lambda at: ordered[at] - ordered[at + 1])[:3]
    expected = [sum(number > ordered[cut] for cut in cuts) for number in numbers]
    assert adjusted_rand(morula.SortGodel(4, encoding="exact").fit(X).labels_, expected) == 1


@pytest.mark.parametrize("merge", MERGES)
@pytest.mark.parametrize("published", [False, True])
def test_there_are_always_exactly_k_clusters(merge, published):
    for seed in range(25):
        rng = np.random.default_rng(seed)
        X = rng.integers(rng.choice([2, 5, 60]), size=(rng.integers(6, 70), rng.integers(1, 7)))
        k = int(rng.integers(1, len(np.unique(X, axis=0)) + 1))
        options = {"primary": rng.choice(["literal", "recursive"]), "split_size": int(rng.integers(6, 9)), "n_init": 1}
        estimator = morula.GodelCA(k, merge=merge, published=published, random_state=seed, **options)
        labels = estimator.fit_predict(X)
        assert len(set(labels)) == k
        assert np.array_equal(labels, estimator.fit_predict(X))


def test_rules_by_stage_and_search():
    X, truth = planted_numbers(400, k=4)
    assert morula.GodelCA(4, stage_rules=[1781, 151], split_size=10).fit(X).rules_ == ("1781", "0151")
    searched = morula.GodelCA(4, rules=[1781, 3949, 5101], n_init=100, refine=False, random_state=0).fit(X)
    assert len({tried[:2] for tried in searched.search_}) == 9
    assert searched.silhouette_ == max(tried[2] for tried in searched.search_)
    sampled = morula.GodelCA(4, merge="silhouette", max_rows=100, random_state=0).fit(X)
    assert sampled.sampled_rows_ == 100
    assert adjusted_rand(truth, sampled.labels_) > 0.95
