"""The default method makes no segment of blanks, of scale use, or of one fact in several columns."""

import numpy as np
import polars as pl
import pytest

import morula
from benchmarks.survey_tables import DESIGNS, k_means_labels, planted_survey
from benchmarks.tables import planted_codes, planted_numbers
from morula._model.battery import Battery
from morula.metrics import adjusted_rand

N = 400
GROUP = np.arange(N) % 2
AGREE = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


def fit(table, k=None, **options):
    return morula.cluster(table, k, n_init=12, **options)


def items(rng, n_items=4):
    return {f"q{i}": np.clip(np.rint(rng.normal(2 + 2 * GROUP, 0.9)), 1, 5).astype(int) for i in range(n_items)}


def numbers(rng, gap=5):
    return {name: (gap * GROUP + rng.normal(size=N)).round(2) for name in "uv"}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(("n_items", "points"), [(18, 7), (8, 5)])
def test_it_matches_the_better_k_means_on_planted_surveys(design, n_items, points):
    answers, table, truth = planted_survey(design, 200, rows=800, items=n_items, points=points)
    model = morula.AutoCluster(4, n_init=12, random_state=0).fit(table)
    best = max(adjusted_rand(truth, labels) for labels in k_means_labels(answers, 4))
    assert adjusted_rand(truth, model.labels_) > best - 0.05


def test_words_and_numbers_make_the_same_battery_and_new_rows_get_the_same_treatment(tmp_path):
    _, table, truth = planted_survey("own spread and shift", 201, rows=600, points=5)
    worded = table.select(pl.all().replace_strict(dict(enumerate(AGREE, 1))))
    result = fit(worded, 4)
    assert adjusted_rand(result.labels, fit(table, 4).labels) > 0.99
    assert "Scale use was modelled: in 18 rating items" in " ".join(str(result).split())
    result.save(tmp_path / "m.morula")
    model = morula.load(tmp_path / "m.morula")
    assert [model.predict(worded[row])[0] for row in range(10)] == result.labels[:10].tolist()

    plain = fit(table, 4, scale_use=False)
    assert adjusted_rand(truth, plain.labels) < adjusted_rand(truth, result.labels) - 0.2
    assert not plain.summary.rated and not result.summary.cautions
    assert "mostly follows scale use" in str(plain).partition("\n\n")[0].replace("\n", " ")


def test_the_kernel_equals_the_formula(rng):
    battery = Battery(np.array([1, 2, 3, 5]), rng.normal(size=4), level_scale=0.7, prior_answers=3.0)
    given = np.where(rng.random((7, 1100)) < 0.3, np.nan, rng.normal(size=(7, 1100)))
    result = given.copy()
    battery.apply(result, 6)

    answers = given[battery.items]
    n_answers = (~np.isnan(answers)).sum(axis=0)
    levels = np.nansum(answers - battery.item_means[:, None], axis=0) / n_answers.clip(1)
    spreads = np.sqrt((np.nansum((answers - levels) ** 2, axis=0) + 3) / (n_answers + 2))
    np.testing.assert_allclose(result[battery.items], np.where(n_answers >= 3, (answers - levels) / spreads, answers))
    np.testing.assert_allclose(result[6], np.where(n_answers >= 3, levels / 0.7, np.nan))
    np.testing.assert_array_equal(result[[0, 4]], given[[0, 4]])


def test_a_column_on_a_shorter_scale_joins_no_battery(rng):
    _, table, _ = planted_survey("plain", 202, rows=600, points=6)
    never_the_top = rng.choice([1, 2, 3, 4, 5], 600, p=[0.3, 0.3, 0.25, 0.13, 0.02])
    table = table.with_columns(education=rng.integers(1, 6, 600), q19=never_the_top)
    assert set(fit(table, 4).summary.rated) == set(table.columns) - {"education"}


def test_codes_ranks_and_a_few_items_are_no_battery(rng):
    ranks = np.argsort(rng.normal(size=(N, 7)) + np.outer(GROUP, np.arange(7)), axis=1).argsort(axis=1) + 1
    for table in (planted_codes(N, 12, 5, 3)[0], ranks, items(rng, 5)):
        assert not fit(table, 2).model.space.batteries


@pytest.mark.parametrize("as_words", [False, True])
def test_a_block_that_some_skip_makes_no_segment(rng, as_words):
    skips = rng.random(N) < 0.35
    block = (
        rng.choice(list("abc"), (8, N))
        if as_words
        else rng.normal(size=(8, 1)) * rng.normal(size=N) + rng.normal(size=(8, N))
    )
    table = pl.DataFrame(items(rng)).with_columns(
        pl.Series(f"f{i}", cells).set(pl.Series(skips), None) for i, cells in enumerate(block)
    )
    result = fit(table, 2)
    assert abs(adjusted_rand(skips, result.labels)) < 0.05
    if as_words:
        assert adjusted_rand(GROUP, result.labels) > 0.8
        as_answers = fit(table, 2, missing="category")
        assert adjusted_rand(skips, as_answers.labels) > 0.95
        assert "mostly follows blanks" in as_answers.summary.cautions[0]


@pytest.mark.parametrize("not_asked", [None, "No car", "boxes"])
def test_follow_ups_count_once_with_their_question(rng, not_asked):
    has_car = rng.random(N) < 0.5
    table = pl.DataFrame(items(rng) | {"has_car": np.where(has_car, "Yes", "No")})
    for number in range(6):
        if not_asked == "boxes":
            cells = ["x" if is_ticked else None for is_ticked in has_car & (rng.random(N) < 0.6)]
        else:
            cells = [
                answer if owns else not_asked for answer, owns in zip(rng.choice(list("abc"), N), has_car, strict=True)
            ]
        table = table.with_columns(pl.Series(f"Q9_{number}", cells))
    result = fit(table)
    assert result.k == 2 and adjusted_rand(GROUP, result.labels) > 0.8
    assert any("'has_car', which counts once" in note for note in result.notes)
    np.testing.assert_array_equal(result.predict(table), result.labels)


def test_confidence_shows_how_little_a_row_answered(rng):
    table = pl.DataFrame(items(rng))
    model = fit(table, 2).model
    rows = pl.DataFrame(
        [[4, 4, 4, 4], [4, 4, None, None], [4, None, None, None], [None] * 4], table.columns, orient="row"
    )
    confidence = model.predict_proba(rows).max(axis=1)
    assert (np.diff(confidence) < 0).all() and confidence[-1] < 0.55


def restatements(rng):
    region = rng.integers(4, size=N)
    parts = rng.normal(10, 2, (3, N)).round(1)
    age = rng.integers(18, 80, N)
    dummies = {f"region_{level}": (region == level).astype(int) for level in range(4)}
    return {
        "dummies": dummies,
        "dummies but one": dict(list(dummies.items())[1:]),
        "dummies and their column": {"region": np.array(list("NESW"))[region]} | dummies,
        "a code and its label": {"region_no": region + 1, "region": np.array(list("NESW"))[region]},
        "a total": {f"part{i}": part for i, part in enumerate(parts)} | {"total": parts.sum(axis=0)},
        "a rounded mean": {f"part{i}": part for i, part in enumerate(parts)} | {"mean": parts.mean(axis=0).round(1)},
        "two units": {"kg": parts[0], "lb": (parts[0] * 2.2046).round(2)},
        "a band": {"age": age, "band": np.array(["young", "middle", "old"])[np.searchsorted([35, 60], age)]},
    }


@pytest.mark.parametrize("kind", restatements(np.random.default_rng(0)))
def test_one_fact_counts_once(rng, kind):
    columns = restatements(rng)[kind]
    table = pl.DataFrame(numbers(rng) | columns)
    result = fit(table)
    assert result.k == 2 and adjusted_rand(GROUP, result.labels) > 0.95
    assert any(note.startswith("Counted once") for note in result.notes)
    np.testing.assert_array_equal(result.predict(table), result.labels)
    assert fit(numbers(rng, gap=0) | columns).separation == "none"


def test_columns_that_groups_make_agree_are_not_one_fact(rng):
    words = {name: np.where(GROUP, f"{name}1", f"{name}2") for name in "abcd"}
    for table in (words, dict(list(words.items())[:2]), numbers(rng, gap=20) | {"a": words["a"]}):
        result = fit(table)
        assert result.k == 2 and not result.notes


@pytest.mark.parametrize("n_categories", [0, 1, 6])
def test_categories_do_not_switch_covariances_off(rng, n_categories):
    along = rng.normal(size=(N, 1)) * 6
    X = along + rng.normal(size=(N, 4)) * 0.5 + np.outer(GROUP, [2, -2, 2, -2])
    table = pl.DataFrame(X).with_columns(pl.Series(f"c{i}", rng.choice(["p", "q"], N)) for i in range(n_categories))
    assert adjusted_rand(GROUP, fit(table, 2).labels) > 0.95


@pytest.mark.parametrize("share", [0.03, 0.15])
def test_scattered_blanks_among_correlated_numbers_make_no_segment(rng, share):
    X = rng.normal(size=(N, 1)) * 2 + rng.normal(size=(N, 6)) * 0.5 + np.outer(GROUP, [3, -3] * 3)
    X[rng.random(X.shape) < share] = np.nan
    assert adjusted_rand(GROUP, fit(X, 2).labels) > 0.9


@pytest.mark.parametrize("side", [2, 4])
def test_groups_on_a_grid(rng, side):
    truth = rng.integers(side * side, size=1500)
    result = fit(np.c_[truth % side, truth // side] * 12 + rng.normal(size=(1500, 2)))
    assert (result.k, result.separation) == (side * side, "distinct")


def test_many_groups_need_no_option_but_heed_one():
    X, truth = planted_numbers(1200, 8, 22, spread=8)
    assert adjusted_rand(truth, fit(X).labels) > 0.99
    assert fit(X, max_clusters=10).k <= 10


def test_two_groups_in_few_rows_of_many_columns(rng):
    assert fit(rng.normal(size=(12, 80)) + 3 * GROUP[:12, None]).sizes == [6, 6]


def test_a_cloud_is_a_continuum_that_is_still_cut(rng):
    result = fit(rng.normal(size=(N, 1)) + 0.6 * rng.normal(size=(N, 5)))
    assert result.k > 1 and result.structure
    assert result.separation == result.to_dict()["separation"] == "continuum"
    assert str(result).splitlines()[1].startswith("A continuum")


def test_real_files_are_free_of_their_artefacts(shared):
    untested = pl.read_csv(shared / "jobs/pbc.csv")["trt"].is_null().to_numpy()
    labels = fit(shared / "jobs/pbc.csv", describe=["time", "status", "trt"]).labels
    assert max(untested[labels == label].mean() for label in set(labels)) < 0.35

    spreads = np.nanstd(pl.read_csv(shared / "jobs/bfi.csv")[:, :25].to_numpy(), axis=1)
    labels = fit(shared / "jobs/bfi.csv", 3).labels
    assert (np.bincount(labels, spreads) / np.bincount(labels))[labels].var() < 0.15 * spreads.var()

    assert fit(shared / "jobs/gss_abortion.csv").k == 3
