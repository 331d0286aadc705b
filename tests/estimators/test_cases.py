"""Small inputs that trip clustering libraries."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import morula
from benchmarks.hard_tables import hard_table
from benchmarks.tables import planted_codes
from morula import MorulaError, MorulaWarning
from morula.metrics import adjusted_rand
from tests.estimators.catalogue import BY_DISTANCE, NAMES, PREDICT_THEIR_LABELS, make

MIXED = {"plan": ["a", "a", "b", "b"], "spend": [1, 2, 8, 9]}
CATEGORIES = [["a", "x"], ["a", "x"], ["a", "y"], ["b", "z"], ["b", "z"], ["c", "z"]]

every = pytest.mark.parametrize("name", NAMES)
by_distance = pytest.mark.parametrize("name", BY_DISTANCE)


@every
def test_k_distinct_rows_give_k_clusters(name, frame):
    assert set(make(name, 3).fit(frame(MIXED)).labels_) == {0, 1, 2}


@every
def test_too_few_distinct_rows(name):
    X = [["a"], ["a"], ["b"], ["b"]]
    assert make(name, 2).fit(X).labels_.tolist() == [0, 0, 1, 1]
    with pytest.warns(MorulaWarning, match="Only 2 distinct clusters"):
        assert make(name, 3).fit(X).labels_.tolist() == [0, 0, 1, 1]


@every
@pytest.mark.parametrize(
    ("X", "k", "message"),
    [
        (MIXED, 5, "5 clusters.*only 4 rows"),
        (pd.DataFrame({"plan": []}), 2, "no rows"),
        ({"plan": ["a"] * 4}, 2, "no usable column: 'plan' is constant"),
        (MIXED | {"spend": [1, 2, np.inf, 9]}, 2, "'spend' holds inf"),
        ({"spend": np.append(np.linspace(0, 1, 50), -np.inf)}, 2, "'spend' holds -inf"),
        (MIXED, 0, "from 1 to"),
    ],
)
def test_bad_input_is_named(name, X, k, message):
    with pytest.raises(MorulaError, match=message):
        make(name, k).fit(X)


@every
def test_one_row(name):
    model = make(name, 1).fit([["a", 3.5]])
    assert model.labels_.tolist() == model.predict([["b", 1.0]]).tolist() == [0]


@pytest.mark.parametrize("name", ["KModes", "FuzzyKModes", "KPrototypes"])
def test_centres_are_accepted_as_starts(name, frame):
    X = frame(hard_table("mixed", 0, 300)[0].with_columns(same=pl.lit("s")).to_dict(as_series=False))
    first = make(name, 4).fit(X)
    for init in (first.cluster_centers_, np.asarray(first.cluster_centers_)):
        assert np.array_equal(make(name, 4, init=init).fit(X).labels_, first.labels_)


@every
def test_every_spelling_of_a_blank_is_the_same(name):
    columns = [["a", missing, "b"] for missing in (np.nan, None, pd.NA)]
    tables = [list(zip(column, "xxy", strict=True)) for column in columns]
    nulls = {"p": ["a", None, "b"], "q": list("xxy")}
    tables += [
        pl.DataFrame(nulls),
        pa.table(nulls),
        pd.DataFrame(nulls, dtype="string"),
        pd.DataFrame(nulls, dtype="category"),
    ]
    models = [make(name, 2).fit(table) for table in tables]
    assert len({tuple(model.labels_) for model in models}) == 1
    # With so few rows, a third level would give the same labels.
    assert {model.model_.schema.columns[0].levels for model in models} == {("a", "b")}


@pytest.mark.parametrize("name", ["AutoCluster", "KModes", "KPrototypes", "LatentClass", "GodelCA"])
def test_observed_cells_decide(name, frame):
    assert make(name, 2).fit(frame(MIXED | {"spend": [1.0, None, 8.0, 9.0]})).labels_.tolist() == [0, 0, 1, 1]


def test_a_blank_is_an_answer_only_on_request():
    X = [["a", None, None], ["b", None, None], ["a", "x", "p"], ["b", "y", "q"]]
    assert adjusted_rand(make("KModes", 2).fit(X).labels_, [0, 1, 0, 1]) == 1
    labels = make("KModes", 2, missing="category").fit(X).labels_
    assert labels[0] == labels[1]


@pytest.mark.parametrize("name", ["AutoCluster", "KModes", "FuzzyKModes", "KPrototypes", "LatentClass"])
def test_a_centre_shows_a_blank(name):
    X = pl.DataFrame(
        {name: list("aaabb") for name in "mnopq"} | {"r": [*"uuv", None, None], "s": [1.5, 2, 2.5, None, None]}
    )
    assert make(name, 2).fit(X).cluster_centers_.row(1) == (*"bbbbb", None, None)


@pytest.mark.parametrize("method", ["auto", "kmodes", "kprototypes", "latent-class", "fuzzy-kmodes", "godel-ca"])
def test_an_all_blank_row(method):
    with pytest.warns(MorulaWarning, match="1 row is all blank"):
        result = morula.cluster([*CATEGORIES, [None, None]], 2, method=method)
    assert result.labels[-1] in (0, 1)
    assert result.confidence[-1] == 0 < result.confidence[:-1].min()


@by_distance
@pytest.mark.parametrize("categorical", [None, ["plan"], [0], [True, False]])
def test_ways_to_name_categories(name, categorical, frame):
    model = make(name, 2, categorical=categorical).fit(frame(MIXED))
    assert model.labels_.tolist() == model.predict(frame(MIXED)).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("name", ["AutoCluster", "KPrototypes", "LatentClass", "GodelCA"])
@pytest.mark.parametrize("column", ["plan", "spend"])
def test_one_kind_of_column(name, column, frame):
    assert make(name, 2).fit(frame({column: MIXED[column]})).labels_.tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("name", ["KPrototypes", "LatentClass", "AutoCluster", "GodelCA"])
def test_ordered_categories_keep_their_order(name):
    order = ["tin", "silver", "gold"]
    for X in (
        pd.DataFrame({"p": pd.Categorical(order * 3, order, ordered=True)}),
        pl.DataFrame({"p": order * 3}, {"p": pl.Enum(order)}),
    ):
        model = make(name, 3).fit(X)
        costs = model.transform(X)[0][model.labels_[:3]]
        assert costs[0] < costs[1] < costs[2]


@every
def test_integers_and_floats_are_the_same_numbers(name):
    whole, real = (make(name, 2).fit({"x": values}) for values in ([1, 2, 3, 9], [1.0, 2.0, 3.0, 9.0]))
    assert np.array_equal(whole.labels_, real.labels_)
    assert np.array_equal(whole.predict({"x": [1.0, 9.0]}), real.predict({"x": ["1", "9"]}))
    assert len(set(make(name, 3).fit({"x": [-10, -5, 0]}).labels_)) == 3


@pytest.mark.parametrize("name", ["AutoCluster", "KPrototypes", "LatentClass", "GodelCA"])
def test_centres_are_typed_and_nothing_is_kept_from_an_earlier_fit(name, frame):
    estimator = make(name, 2)
    centres = estimator.fit(frame({"spend": MIXED["spend"], "plan": MIXED["plan"]})).cluster_centers_
    assert isinstance(centres, frame)
    assert list(centres.columns) == ["spend", "plan"]
    assert list(centres["spend"]) == [1.5, 8.5]
    estimator.fit(frame(MIXED | {"spend": [1000, 2000, 8000, 9000]}))
    assert estimator.labels_.tolist() == [0, 0, 1, 1]
    assert list(estimator.cluster_centers_["spend"]) == [1500, 8500]


@pytest.mark.parametrize("name", ["KModes", "FuzzyKModes", "WeightedFuzzyKModes", "KPrototypes", "LatentClass"])
def test_a_column_weight_is_a_repeat(name):
    X = hard_table("mixed", 1, 200)[0]
    weighted = make(name, 5, column_weights={"c1": 2}).fit(X)
    repeated = make(name, 5).fit(X.insert_column(2, X["c1"].alias("again")))
    assert np.array_equal(weighted.labels_, repeated.labels_)


@every
def test_equal_row_weights_change_nothing(name):
    X = hard_table("mixed", 2, 120)[0]
    plain, light = make(name, 3).fit(X), make(name, 3).fit(X, sample_weight=np.full(120, 0.2))
    assert plain.cluster_centers_.equals(light.cluster_centers_)


@pytest.mark.parametrize("name", PREDICT_THEIR_LABELS)
def test_a_label_depends_on_its_row_alone(name):
    X = hard_table("blanks", 3, 150)[0]
    model = make(name, 4).fit(X)
    shouted = X.with_columns(pl.col(pl.String).str.to_uppercase().str.pad_start(9) + " ", extra=1).rename(str.upper)
    assert np.array_equal(model.predict(X[:, ::-1]), model.labels_)
    assert np.array_equal(model.predict(shouted), model.labels_)
    assert [model.predict(X[row])[0] for row in range(25)] == model.labels_[:25].tolist()
    with pytest.raises(MorulaError, match="lacks: 'c3'"):
        model.predict(X.drop("c3"))


@pytest.mark.parametrize("name", ["AutoCluster", "KModes", "FuzzyKModes", "KPrototypes", "LatentClass", "GodelCA"])
def test_an_unseen_value_is_reported(name):
    model = make(name, 2).fit(CATEGORIES)
    with pytest.warns(MorulaWarning, match="1 unseen value, first 'd'"):
        assert model.predict([["d", "z"]])[0] == model.labels_[3]


@every
def test_identifiers_are_left_out(name):
    X = hard_table("mixed", 0, 80)[0]
    wider = X.with_columns(customer=1000 + pl.int_range(80), name=pl.format("Person {}", pl.int_range(80)))
    with pytest.warns(MorulaWarning, match="Left out.*'customer', 'name'"):
        assert np.array_equal(make(name, 3).fit(wider).labels_, make(name, 3).fit(X).labels_)


@pytest.mark.parametrize("name", ["AutoCluster", "LatentClass", "KPrototypes"])
def test_mostly_zero_and_constant_numbers(name):
    X, truth = hard_table("mixed", 0, 600)
    rng = np.random.default_rng(0)
    X = X.with_columns(gain=np.where(rng.random(600) < 0.95, 0, rng.exponential(50, 600)), same=7.5)
    model = make(name, 4).fit(X)
    assert np.isfinite(model.score(X))
    assert adjusted_rand(truth, model.labels_) > (0.5 if name == "KPrototypes" else 0.85)


def test_latent_classes_report_the_clusters_that_exist():
    with pytest.warns(MorulaWarning, match="Only 2"):
        assert make("LatentClass", 4).fit([[0, 0], [1, 1]] * 10).n_clusters_ == 2


def test_latent_classes_warn_once_if_they_stop_at_max_iter():
    X = hard_table("mixed", 0, 300)[0]
    with pytest.warns(MorulaWarning, match="not converged by step 2. Raise `max_iter`"):
        assert not make("LatentClass", 4, max_iter=2).fit(X).converged_
    # The refits that measure stability stop there too, and say nothing.
    with pytest.warns(MorulaWarning, match="not converged") as caught:
        result = morula.cluster(X, 4, method="latent-class", max_iter=2)
    assert sum("not converged" in str(warning.message) for warning in caught) == 1
    assert sum("not converged" in note for note in result.notes) == 1
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert make("LatentClass", 4).fit(X).converged_


@every
def test_threads_and_repeats_change_nothing(name, small_blocks):
    X = hard_table("mixed", 0, 11_000)[0]
    before = X.clone()
    one, two = (make(name, 5, n_jobs=threads).fit(X).labels_ for threads in (1, 2))
    assert np.array_equal(one, two)
    assert (np.diff(np.bincount(one)) <= 0).all()
    assert X.equals(before)


@pytest.mark.parametrize("name", ["KModes", "FuzzyKModes", "KPrototypes", "LatentClass"])
def test_many_levels_and_clusters(name):
    X, _ = planted_codes(3_000, 6, 700, 300, noise=0.05)
    model = make(name, 280, n_init=1, categorical=range(6)).fit(X)
    assert model.n_clusters_ == 280
    assert np.array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("name", ["KModes", "KPrototypes", "FuzzyKModes", "GodelCA", "LatentClass", "AutoCluster"])
def test_a_distinct_row_outside_the_sample_still_gets_its_cluster(name):
    X = np.tile([["a", "x"], ["b", "y"]], (30_000, 1))
    X[31_234] = "c", "z"
    assert make(name, 3).fit(X).n_clusters_ == 3


def test_consensus():
    assert morula.consensus(np.column_stack([[0, 0, 1, 1], [1, 1, 0, 0]]), 2).tolist() == [0, 0, 1, 1]
    partitions, truth = planted_codes(2_000, 15, 5, 4, noise=0.3)
    with_missing = np.where(np.random.default_rng(0).random(partitions.shape) < 0.2, np.nan, partitions)
    for search in ("restarts", "dna"):
        assert adjusted_rand(truth, morula.consensus(with_missing, 4, search=search)) > 0.97


@pytest.mark.parametrize(("columns", "levels", "dtype"), [(3, 5, np.int64), (21, 250, np.uint8), (9, 900, np.int32)])
def test_the_short_way_for_integer_arrays_equals_the_long_way(columns, levels, dtype):
    X = planted_codes(2_003, columns, levels, 4)[0].astype(dtype)
    X[X == 2] = 3
    model = make("KModes", 4).fit(X)
    assert np.array_equal(model.labels_, make("KModes", 4).fit(X.astype(float)).labels_)
    assert np.array_equal(model.transform(X), model.transform(X.astype(float)))
    X[5, 1] = 2
    with pytest.warns(MorulaWarning, match="1 unseen value, first 2 on row 6"):
        assert np.array_equal(model.transform(X), model.transform(X.astype(float)))


@pytest.mark.parametrize("seed", [0, 10, *range(1, 5)])  # EM alone stops in a poor optimum from the first two
def test_one_start_of_latent_classes_finds_planted_groups(seed):
    X, truth = planted_codes(50_000, seed=31)
    fitted = morula.LatentClass(8, n_init=1, random_state=seed, categorical=range(20)).fit(X)
    assert adjusted_rand(truth, fitted.labels_) > 0.99
