import numpy as np
import polars as pl
import pytest

import morula
from benchmarks.tables import DATA
from tests.model.test_format_1 import FOLDER
from tests.planted import groups, with_examples

TABLE, TRUTH = groups(1_000)
NAMES = ["Core", "Drifters", "Loyal", "New"]


@pytest.fixture(scope="module")
def earlier():
    result = morula.cluster(TABLE, 4).rename(NAMES)
    assert np.mean(result.labels == TRUTH) > 0.98
    return result


def statuses(result):
    return [change.status for change in result.summary.wave.clusters]


def test_the_same_population_keeps_its_numbers_and_names_and_shows_no_move(earlier, tmp_path):
    earlier.save(tmp_path / "earlier.morula")
    table, truth = groups(800, seed=1)
    reordered = table.select(reversed(table.columns)).rename(str.upper).with_columns(extra=pl.Series(truth * 1.5))
    for like in (earlier, earlier.model, tmp_path / "earlier.morula"):
        result = morula.cluster(reordered, like=like)
        assert result.names == NAMES and np.mean(result.labels == truth) > 0.98
        assert result.summary.wave.still_fits and statuses(result) == ["same"] * 4
        assert not any(change.moves for change in result.summary.wave.clusters)
    assert (result.predict(table) == result.labels).all() and result.model.renamed
    with pytest.raises(morula.MorulaError, match="input"):
        result.save(tmp_path / "earlier.morula")


def test_shifted_sizes_are_told(earlier):
    table, truth = groups(800, (0.1, 0.3, 0.2, 0.4), seed=1)
    result = morula.cluster(table, like=earlier)
    assert np.mean(result.labels == truth) > 0.98 and result.summary.wave.still_fits
    assert statuses(result) == ["shrank", "same", "same", "grew"]
    assert result.summary.wave.agreement == pytest.approx(np.mean(result.labels == earlier.predict(table)))


def test_a_moved_profile_is_told_and_learnt(earlier):
    table, truth = groups(800, seed=1)
    new_answer = pl.when(pl.Series((truth == 2) & (np.arange(800) % 2 == 0))).then(pl.lit("Overseas"))
    table = table.with_columns(pl.col("number1") + 1.5 * (truth == 1), word0=new_answer.otherwise("word0"))
    result = morula.cluster(table, like=earlier)
    moves = [change.moves for change in result.summary.wave.clusters]
    assert [[(move.column, move.level) for move in own] for own in moves] == [
        [],
        [("number1", None)],
        [("word0", "Overseas")],
        [],
    ]
    assert moves[1][0].before == pytest.approx(TABLE.filter(earlier.labels == 1)["number1"].mean())
    assert moves[1][0].now == pytest.approx(table.filter(result.labels == 1)["number1"].mean())
    assert result.predict(table.clear(1).with_columns(word0=pl.lit("overseas"))).tolist() == [2]


def test_a_cluster_that_has_gone_keeps_its_number_and_can_come_back(earlier, tmp_path):
    table, truth = groups(800, (0.5, 0.0, 0.3, 0.2), seed=1)
    result = morula.cluster(table, like=earlier)
    assert result.k == 4 and statuses(result)[1] == "gone" and np.mean(result.labels == truth) > 0.98
    assert "Cluster 1 has gone" in str(result)
    result.report(tmp_path / "wave.html")
    result.save(tmp_path / "wave.morula")
    assert np.mean(morula.cluster(TABLE, like=tmp_path / "wave.morula").labels == TRUTH) > 0.98


@pytest.mark.parametrize("change", ["shuffled", "regrouped", "new group"])
def test_a_structure_that_no_longer_fits_is_told(earlier, change):
    table, _ = groups(800, (0.2, 0.2, 0.1, 0.1, 0.4) if change == "new group" else (0.25,) * 4, seed=1)
    if change == "shuffled":
        table = table.select(pl.col(name).shuffle(seed) for seed, name in enumerate(table.columns))
    if change == "regrouped":
        table = table.rename({"word0": "word1", "word1": "word0", "number1": "number2", "number2": "number1"})
    result = morula.cluster(table, like=earlier)
    assert not result.summary.wave.still_fits and "no longer fits" in str(result)


def test_edited_and_guided_models_are_refitted_as_they_are(earlier):
    table, _ = groups(800, seed=1)
    with_outcome = TABLE.with_columns(y=pl.col("number0") + np.random.default_rng(0).normal(size=1_000))
    for result in (
        earlier.merge([1, 3]).split(0),
        morula.cluster(with_examples(TABLE, TRUTH, NAMES[:3]), examples="name"),
        morula.cluster(with_outcome, 3, outcome="y"),
        morula.cluster(TABLE, 4, method="latent-class"),
    ):
        refit = morula.cluster(table, like=result)
        assert refit.names == result.names and np.mean(refit.labels == result.predict(table)) > 0.9
        assert (refit.predict(table) == refit.labels).all()
        assert refit.merge([0, 1]).k == result.k - 1


def test_weights_the_condition_and_described_columns_carry_over():
    def wave(seed):
        table, truth = groups(900, seed=seed)
        return table.with_columns(w=1_000 * (1.0 + truth), age=pl.Series(30 + truth), kept=np.arange(900) % 3)

    first = morula.cluster(wave(0), 4, weight="w", describe="age", where="kept > 0", ignore="kept")
    second = morula.cluster(wave(1), like=first)
    assert second.summary.weighted and second.summary.clusters[0].described and statuses(second) == ["same"] * 4
    assert (second.labels[::3] == -1).all()
    with pytest.warns(morula.MorulaWarning, match="which this table lacks"):
        morula.cluster(wave(1).drop("w"), like=first)


def test_a_model_of_format_1_is_refitted_and_says_what_it_cannot_compare():
    rows, path = FOLDER / "rows.csv", FOLDER / "auto.morula"

    result = morula.cluster(rows, like=path)
    assert np.mean(result.labels == morula.load(path).predict(rows)) > 0.9
    assert not result.summary.wave.has_profile and "only sizes" in str(result)


def test_halves_of_a_real_table_keep_their_labels(shared):
    table = pl.read_csv(DATA / "jobs" / "marketing.csv", infer_schema=False).sample(fraction=1, shuffle=True, seed=0)
    first = morula.cluster(table.head(1_120), 4)
    second = morula.cluster(table.tail(1_120), like=first)
    assert np.mean(second.labels == first.predict(table.tail(1_120))) > 0.9 and second.summary.wave.still_fits


@pytest.mark.parametrize("rows", [1, 3, 25])
def test_a_tiny_wave_changes_little(earlier, rows):
    result = morula.cluster(TABLE.head(rows), like=earlier)
    assert (result.labels == earlier.labels[:rows]).all() and "gone" not in statuses(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 3}, "k cannot be 3"),
        ({"k": [3, 4]}, "not several"),
        ({"ignore": "word0"}, "'word0' cannot change"),
        ({"categorical": "number0"}, "'number0' cannot change"),
        ({"method": "kmodes"}, "takes the default method"),
        ({"like": 4}, "a model, its file or a result"),
        ({"table": TABLE.drop("word2")}, "lacks: 'word2'"),
    ],
)
def test_what_would_change_the_model_is_refused(earlier, options, message):
    with pytest.raises(morula.MorulaError, match=message):
        morula.cluster(**{"table": TABLE, "like": earlier} | options)


def test_a_model_without_classes_cannot_be_refitted():
    with pytest.raises(morula.MorulaError, match="this one is by kmodes"):
        morula.cluster(TABLE, like=morula.cluster(TABLE, 3, method="kmodes"))
