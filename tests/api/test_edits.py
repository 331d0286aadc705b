import numpy as np
import polars as pl
import pytest

import morula
from morula.metrics import adjusted_rand
from tests.planted import groups

TABLE, TRUTH = groups()


@pytest.mark.parametrize("method", ["auto", "latent-class", "kmodes", "kprototypes", "dchp", "sort-godel"])
def test_a_chain_of_edits_moves_only_the_named_rows_and_saves(method, tmp_path):
    rng = np.random.default_rng(0)
    result = morula.cluster(TABLE.head(300), 4, method=method)
    for step in range(4):
        before = result
        if step % 2:
            named = rng.choice(before.k, 2, replace=False)
            result = before.merge(named)
            assert set(result.labels[np.isin(before.labels, named)]) == {named.min()}
        else:
            named = [np.argmax(before.sizes)]
            result = before.split(named[0])
            assert set(result.labels[before.labels == named[0]]) == {named[0], before.k}
        others = ~np.isin(before.labels, named)
        assert adjusted_rand(before.labels[others], result.labels[others]) == 1
        assert not set(result.labels[others]) & set(result.labels[~others])

        result.save(tmp_path / "edited.morula")
        model = morula.load(tmp_path / "edited.morula")
        assert (model.predict(TABLE.head(300)) == result.labels).all()
        assert model.sizes == tuple(result.sizes) and model.names == tuple(result.names)
        memberships = model.predict_proba(TABLE.head(300))
        assert memberships.sum(axis=1) == pytest.approx(1)
        assert memberships[np.arange(300), result.labels] == pytest.approx(result.confidence)


def test_splitting_two_groups_is_stable_and_splitting_one_is_not():
    three = morula.cluster(TABLE, 3)
    mixed = max(range(3), key=lambda cluster: TRUTH[three.labels == cluster].var())
    four = three.split(mixed)
    assert adjusted_rand(TRUTH, four.labels) > 0.97
    assert four.stability.min() > 0.8 and not four.summary.cautions

    five = four.split(int(np.bincount(four.labels[TRUTH == 0]).argmax()))
    assert five.stability[4] < 0.6
    assert "the split found no gap" in five.summary.cautions[0]


def test_merging_the_halves_of_one_group_makes_it_stable():
    five = morula.cluster(TABLE, 5)
    group_of = [np.bincount(TRUTH[five.labels == cluster]).argmax() for cluster in range(5)]
    merged = five.merge([cluster for cluster in range(5) if group_of.count(group_of[cluster]) == 2])
    assert five.stability.min() < 0.6 and merged.stability.min() > 0.9


def test_edits_of_noise_find_no_structure():
    noise = morula.cluster(np.random.default_rng(0).normal(size=(400, 4)))
    assert noise.split(0).split(0).merge([1, 2]).separation == "none"


def test_numbers_and_chosen_names_are_kept():
    result = morula.cluster(TABLE, 4).rename({0: "Core", 1: "Young", 3: "Few"})
    assert result.merge(["Core", "Young"]).names[:2] == ["Core + Young", "Few"]
    split = result.split("Core")
    assert (split.names[0], split.names[1], split.names[4]) == ("Core A", "Young", "Core B")
    assert result.merge([1, 2]).summary.edits == ["Clusters 1 and 2 were merged into 1, and 3 became 2."]
    assert result.merge(range(4)).sizes == [len(TABLE)]
    split.rename({1: "Old"})
    assert result.names[1] == "Young" and result.k == 4


def test_shares_follow_the_weights_and_other_rows_stay_out():
    table = TABLE.with_columns(w=np.where(TRUTH == 3, 5.5, 1.0), row=np.arange(len(TABLE)) % 3)
    result = morula.cluster(table, 3, weight="w", where="row > 0", ignore="row").split(0).merge([1, 2])
    kept = table["row"].to_numpy() > 0
    assert (result.labels[~kept] == -1).all() and np.isnan(result.memberships[~kept]).all()
    weights = np.bincount(result.labels[kept], table["w"].to_numpy()[kept])
    assert result.model.sizes == pytest.approx(weights)
    assert (result.predict(table) == result.labels).all()


@pytest.mark.parametrize(
    ("edit", "argument", "message"),
    [
        ("merge", [0, 4], "no cluster 4"),
        ("merge", [0, "nobody"], "no cluster 'nobody'"),
        ("merge", [1, 1], "two or more"),
        ("merge", 1, "two or more"),
        ("split", -1, "no cluster -1"),
        ("split", [0, 1], "no cluster"),
    ],
)
def test_bad_edits_are_refused(edit, argument, message):
    with pytest.raises(morula.MorulaError, match=message):
        getattr(morula.cluster(TABLE.head(100), 4), edit)(argument)


def test_what_cannot_be_edited_says_why():
    with pytest.raises(morula.MorulaError, match="too much alike"):
        morula.cluster({"a": list("xxxyyy"), "b": list("pppqqq")}, 2).split(0)
    with pytest.raises(morula.MorulaError, match="only approximates"):
        morula.cluster(TABLE.head(100), 3, method="godel-ca", refine=False).merge([0, 1])


@pytest.mark.parametrize("name", ["rows.csv", "rows.parquet", "rows.xlsx"])
def test_every_membership_is_written_beside_the_label(name, tmp_path):
    table = TABLE.head(200).with_columns(membership_0=pl.Series(np.arange(200) % 2))
    result = morula.cluster(table, 3, where="membership_0 = 1", ignore="membership_0").rename({0: "Core"})
    result.write(tmp_path / name, memberships=True)
    morula.assign(result.model, table, tmp_path / f"again-{name}", memberships=True)
    read = {"rows.csv": pl.read_csv, "rows.parquet": pl.read_parquet}.get(
        name, lambda path: pl.read_excel(path, engine="openpyxl")
    )
    written = read(tmp_path / name)
    assert written.equals(read(tmp_path / f"again-{name}"))
    assert written.columns[-6:-3] == ["cluster_2", "confidence_2", "cluster_name_2"]
    shares = written.select(f"membership_{number}_2" for number in range(3)).to_numpy()
    np.testing.assert_allclose(shares, result.memberships, atol=1e-4)
    with pytest.raises(morula.MorulaError, match="needs `output=`"):
        morula.assign(result.model, table, memberships=True)
