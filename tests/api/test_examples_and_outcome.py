import numpy as np
import polars as pl
import pytest
from scipy import stats
from statsmodels.stats.oneway import anova_oneway

import morula
from benchmarks.steering import explained
from morula._report import inference
from morula.metrics import adjusted_rand
from tests.planted import groups, with_examples

TABLE, TRUTH = groups()
NAMES = ["Core", "Drifters", "Loyal", "New"]


def with_weak_structure(rows=900):
    """The table's groups, and two further ones that only two columns show."""
    table, _ = groups(rows)
    rng = np.random.default_rng(1)
    weak = rng.integers(2, size=rows)
    u, v = (3 * weak + rng.normal(size=(2, rows))).round(2)
    return table.with_columns(u=u, v=v), weak


def test_examples_name_the_clusters_and_stay_in_them(tmp_path):
    table = with_examples(TABLE, TRUTH, NAMES)
    stray = int(np.flatnonzero(TRUTH == 0)[-1])
    table[stray, "name"] = " loyal"
    with pytest.warns(morula.MorulaWarning, match="1 of 21 distinct examples"):
        result = morula.cluster(table, examples="name")
    assert result.names == NAMES and result.labels[stray] == 2 and result.confidence[stray] < 0.5
    assert np.mean(result.labels == TRUTH) > 0.97
    assert np.flatnonzero(result.predict(TABLE) != result.labels).tolist() == [stray]
    assert result.merge([0, 1]).labels[stray] == 2

    result.write(tmp_path / "rows.csv", memberships=True)
    assert pl.read_csv(tmp_path / "rows.csv")["cluster_name"].to_list() == [NAMES[label] for label in result.labels]


def test_examples_show_which_columns_matter():
    table, weak = with_weak_structure()
    assert adjusted_rand(weak, morula.cluster(table, 2).labels) < 0.1
    assert adjusted_rand(weak, morula.cluster(with_examples(table, weak, NAMES[:2]), examples="name").labels) > 0.8


def test_a_larger_k_finds_the_groups_that_have_no_examples():
    result = morula.cluster(with_examples(TABLE, TRUTH, NAMES[:2]), 4, examples="name")
    assert result.names[:2] == NAMES[:2] and np.mean(result.labels == TRUTH) > 0.97


@pytest.mark.parametrize("each", [1, 1_000])
def test_one_example_will_do_and_so_will_all_rows(each):
    result = morula.cluster(with_examples(TABLE, TRUTH, NAMES, each), examples="name")
    assert np.mean(result.predict(TABLE) == TRUTH) > 0.95


def test_examples_that_mean_nothing_are_unstable():
    arbitrary = np.random.default_rng(0).integers(3, size=len(TABLE))
    assert morula.cluster(with_examples(TABLE, arbitrary, NAMES[:3]), examples="name").stability.min() < 0.6


def test_examples_are_found_among_many_rows():
    table, truth = groups(30_000)
    result = morula.cluster(with_examples(table, truth, NAMES).with_columns(w=1.5 + truth), examples="name", weight="w")
    assert np.mean(result.labels == truth) > 0.97


@pytest.mark.parametrize("kind", ["flag", "number", "word"])
def test_an_outcome_steers_and_new_rows_need_none(kind, tmp_path):
    table, weak = with_weak_structure()
    noisy = np.where(np.random.default_rng(2).random(len(weak)) < 0.9, weak, 1 - weak)
    outcome = {"flag": noisy, "number": 1e9 + noisy + TRUTH[0] + np.arange(900) % 7 / 20}.get(kind)
    if kind == "word":
        outcome = np.where(np.arange(900) % 9, np.array(["left", "stayed"])[noisy], "paused")
    old, new = table.with_columns(y=outcome).head(600), table.tail(300)
    result = morula.cluster(old, 4, outcome="y")
    result.save(tmp_path / "steered.morula")
    model = morula.load(tmp_path / "steered.morula")
    assert (model.predict(old.drop("y")) == result.labels).all()
    assert explained(noisy[600:], model.predict(new)) > 0.4
    assert explained(noisy[600:], morula.cluster(old, 4, ignore="y").predict(new)) < 0.05
    assert result.summary.outcome.differs and result.solutions.height == 7
    assert (result.at(3).predict(old) == result.at(3).labels).all()


def test_a_random_outcome_shows_no_difference():
    rng = np.random.default_rng(0)
    table = pl.DataFrame(rng.normal(size=(150, 30)))
    results = [morula.cluster(table.with_columns(y=rng.integers(2, size=150)), 3, outcome="y") for _ in range(20)]
    assert sum(result.summary.outcome.differs for result in results) <= 3
    assert sum("did not steer" in " ".join(result.notes) for result in results) >= 16
    assert all(not cluster.described for cluster in results[0].summary.clusters)


@pytest.mark.parametrize("is_number", [False, True])
def test_the_reported_figures_are_those_of_the_rows_that_did_not_steer(is_number):
    table, weak = with_weak_structure()
    rng = np.random.default_rng(3)
    y = weak + rng.normal(size=900) if is_number else (rng.random(900) < 0.2 + 0.6 * weak).astype(float)
    y[::10] = np.nan
    weights = rng.uniform(0.5, 2, 900)
    result = morula.cluster(table.with_columns(y=y, w=weights), 3, outcome="y", weight="w")

    # Each row is known by its weight.
    steering = result._fitted._method.steering.block.weights * weights.mean()
    is_held_out = ~np.isclose(weights[:, None], steering, rtol=1e-12, atol=0).any(axis=1) & ~np.isnan(y)
    assert 0.25 < is_held_out.sum() / 810 < 0.35
    (contrast,) = result.summary.outcome.contrasts
    for cluster, estimate in enumerate(contrast.clusters):
        rows = is_held_out & (result.labels == cluster)
        assert estimate.base == rows.sum()
        assert estimate.value == pytest.approx(np.average(y[rows], weights=weights[rows]))
        assert estimate.low < estimate.value < estimate.high


def test_the_test_and_the_intervals_are_scipys():
    rng = np.random.default_rng(0)
    samples = [rng.normal(mean, spread, size) for mean, spread, size in [(0, 1, 30), (0.5, 2, 50), (0.2, 3, 20)]]
    figures = np.array([(one.mean(), one.var(ddof=1), len(one)) for one in samples]).T
    assert inference.means_p_value(*figures) == pytest.approx(anova_oneway(samples, use_var="unequal").pvalue)
    assert inference.means_p_value(*figures[:, :2]) == pytest.approx(
        stats.ttest_ind(*samples[:2], equal_var=False).pvalue
    )
    low, high = inference.mean_intervals(*figures)
    assert (low[0], high[0]) == pytest.approx(tuple(stats.ttest_1samp(samples[0], 0).confidence_interval()))

    counts = np.array([[12, 30, 7], [20, 25, 19]])
    bases = counts.sum(axis=0)
    assert inference.shares_p_value(counts / bases, bases) == pytest.approx(stats.chi2_contingency(counts).pvalue)
    low, high = inference.share_intervals(counts[0] / bases, bases)
    assert (low[0], high[0]) == pytest.approx(tuple(stats.binomtest(12, 32).proportion_ci(method="wilson")))


def test_an_outcome_among_independent_columns_is_no_arbitrary_cut():
    numbers = np.random.default_rng(0).normal(size=(800, 5))
    result = morula.cluster(pl.DataFrame(numbers).with_columns(y=numbers[:, 0] > 0.3), outcome="y")
    assert result.separation == "none" and result.k > 1
    assert "follow the outcome" in str(result) and "arbitrary" not in str(result)


def test_row_order_and_counts_change_no_steered_fit():
    table, weak = with_weak_structure(300)
    table = table.with_columns(y=weak)
    counts = np.random.default_rng(0).integers(1, 4, 300)
    counted = morula.cluster(table.with_columns(n=counts), 3, outcome="y", count="n")
    repeated = morula.cluster(table[np.repeat(np.arange(300), counts)].reverse(), 3, outcome="y")
    assert (counted.labels == repeated.predict(table)).all()
    assert counted.summary.outcome.p_value == pytest.approx(repeated.summary.outcome.p_value)


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["Core"] + [None] * 599, {"examples": "x"}, "only the name 'Core'"),
        ([None] * 600, {"examples": "x"}, "0 names"),
        (["a", "b", "c"] + [None] * 597, {"examples": "x", "k": 2}, "k cannot be 2"),
        (["a", "b"] + [None] * 598, {"examples": "x", "k": [2, 3]}, "not several"),
        (["a", "b"] + [None] * 598, {"examples": "x", "method": "kmodes"}, "takes the default method"),
        (["a", "b"] + [None] * 598, {"examples": "x", "sample_weight": [0] + [1] * 599}, "No row with any weight"),
        (["a", "b"] * 300, {"examples": "x", "outcome": "word0"}, "only one of"),
        (["a", "b"] * 300, {"outcome": ["x", "word0"]}, "one column"),
        (["a", "b"] * 300, {"outcome": "absent"}, "absent"),
        ([1] * 600, {"outcome": "x"}, "the same in every row"),
        (["gold", "Gold"] * 300, {"outcome": "x"}, "the same in every row"),
        ([None] * 600, {"outcome": "x"}, "the same in every row"),
        ([0.5, 1.5] * 3 + [None] * 594, {"outcome": "x"}, "Too few rows"),
        ([f"kind {row % 40}" for row in range(600)], {"outcome": "x"}, "the limit is 30"),
        ([f"2020-01-{1 + row % 28:02}" for row in range(600)], {"outcome": "x"}, "a number or a category"),
    ],
)
def test_bad_guidance_is_refused(cells, options, message):
    with pytest.raises(morula.MorulaError, match=message):
        morula.cluster(TABLE.with_columns(x=pl.Series(cells)), **options)
