"""A count repeats its row. A survey weight changes shares and centres, and never the evidence."""

import numpy as np
import polars as pl
import pytest

import morula
from benchmarks.hard_tables import hard_table, noise_table
from morula import MorulaError
from tests.conftest import two_groups


@pytest.mark.parametrize("method", ["auto", "kmodes", "kprototypes", "latent-class", "godel-ca"])
@pytest.mark.parametrize(("rows", "most"), [(300, 4), (300, 200), (6_000, 5)])
def test_counts_equal_repeats_in_any_order(method, rows, most):
    rng = np.random.default_rng(rows)
    table, counts = hard_table("mixed", 3, rows)[0], rng.integers(1, most, rows)
    repeats = rng.permutation(np.repeat(np.arange(rows), counts))
    counted = morula.cluster(table.with_columns(n=counts), 6, method=method, count="n")
    assert np.array_equal(morula.cluster(table[repeats], 6, method=method).labels, counted.labels[repeats])
    assert np.array_equal(morula.cluster(table, 6, method=method, sample_weight=counts).labels, counted.labels)


def test_counts_are_evidence_and_weights_are_not():
    cells = {"p": list("aabb"), "q": list("xyxy"), "r": list("uvvu"), "n": [900, 100, 100, 900]}
    assert morula.cluster(cells, count="n").structure
    assert not morula.cluster(cells, weight="n").structure


@pytest.mark.parametrize("name", ["uniform levels", "normal", "mixed"])
@pytest.mark.parametrize("whole", [False, True])
def test_population_weights_make_no_structure(name, whole):
    table = noise_table(name, 1)
    weights = np.random.default_rng(0).lognormal(7, 1.5, len(table))
    table = pl.DataFrame(table).with_columns(w=weights.round() if whole else weights)
    result = morula.cluster(table, weight="w")
    assert (result.k, result.structure) == (1, False)


def test_weights_change_shares_but_not_k_and_their_scale_changes_nothing():
    table, truth = hard_table("mixed", 0, 3_000)
    weights = np.where(truth == 0, 40, 1) * np.random.default_rng(0).integers(1, 4, len(truth))
    plain = morula.cluster(table)
    small, large = (morula.cluster(table.with_columns(w=weights * scale), weight="w") for scale in (1 / 8, 1024))
    assert small.summary.curve == large.summary.curve == plain.summary.curve
    assert np.array_equal(small.labels, large.labels)
    assert small.stability.tolist() == large.stability.tolist()
    shares = [cluster.share for cluster in small.summary.clusters]
    assert shares == pytest.approx(np.bincount(small.labels, weights) / weights.sum())


def test_a_heavy_respondent_is_in_a_half_or_not():
    """Taken for copies, they would be in every half, and a cluster of them would always come back."""
    table = two_groups(200).select("u", "v")
    table[0, "u"], table[0, "v"] = 60.0, 0.0
    table = table.with_columns(w=pl.Series([60] + [1] * 199))
    weighted, counted = (morula.cluster(table, 3, method="kprototypes", **{name: "w"}) for name in ("weight", "count"))
    assert weighted.stability[weighted.labels[0]] < 0.9 < counted.stability[counted.labels[0]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"count": "u"}, "must be whole.*weight="),
        ({"count": "n", "weight": "u"}, "only one of"),
        ({"weight": "u", "sample_weight": 2}, "only one of"),
        ({"weight": ["u", "v"]}, "Only one column"),
        ({"count": "zero"}, "Every row weight is zero"),
    ],
)
def test_bad_weights_are_refused(options, message):
    with pytest.raises(MorulaError, match=message):
        morula.cluster(two_groups().with_columns(n=2, zero=0), 2, **options)
