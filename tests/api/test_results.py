import re

import numpy as np
import polars as pl
import pytest

import morula
from benchmarks.hard_tables import noise_table
from morula._methods.registry import METHODS

TABLE = morula.example(800)


@pytest.fixture(scope="module")
def result():
    return morula.cluster(TABLE, describe="churned")


def rule_expression(rule):
    """The printed rule, read as a person would."""
    tests = []
    for clause in rule.split(", and "):
        name, answers = clause.split(" is ", 1)
        for answer in answers.split(" and "):
            if number := re.fullmatch(r"(above|at most) ([\d.]+)", answer):
                tests.append(
                    pl.col(name) > float(number[2]) if number[1] == "above" else pl.col(name) <= float(number[2])
                )
            else:
                tests.append(pl.col(name) != answer[4:] if answer.startswith("not ") else pl.col(name) == answer)
    return pl.all_horizontal(tests).fill_null(False)


@pytest.mark.parametrize("weighted", [False, True])
def test_what_is_said_is_true_of_the_rows(weighted, small_blocks):
    table = morula.example(12_000).drop("satisfaction")
    table = table.with_columns(w=np.random.default_rng(0).uniform(0.2, 3, 12_000) if weighted else 1)
    result = morula.cluster(table, 4, describe="churned", weight="w")
    table = table.with_columns(cluster=result.labels)
    assert result.sizes == np.bincount(result.labels).tolist()
    for cluster in result.summary.clusters:
        own, caught = table.filter(cluster=cluster.number), table.filter(rule_expression(cluster.rule))
        both = caught.filter(cluster=cluster.number)["w"].sum()
        assert cluster.share == pytest.approx(own["w"].sum() / table["w"].sum())
        assert (cluster.precision, cluster.coverage) == pytest.approx((both / caught["w"].sum(), both / own["w"].sum()))
        assert min(cluster.precision, cluster.coverage) > 0.7
        assert 3 <= len(cluster.traits) <= 5
        assert {trait.column for trait in cluster.described} <= {"churned"}
        typical = table.row(int(cluster.typical.place.split()[1]) - 1, named=True)
        assert (typical["cluster"], typical["plan"]) == (cluster.number, cluster.typical.cells["plan"])
    for row in result.profile.filter(pl.col("column").is_in(["age", "plan"])).iter_rows(named=True):
        own = table.filter(cluster=row["cluster"]).drop_nulls(row["column"])
        values = own["age"] if row["level"] is None else own["plan"] == row["level"]
        assert row["value"] == pytest.approx(np.average(values, weights=own["w"]))
    assert "region" not in [column.name for column in result.summary.drivers]


def test_described_columns_do_not_change_the_clusters(result):
    assert np.array_equal(result.labels, morula.cluster(TABLE.drop("churned")).labels)
    assert (result.k, result.structure) == (4, True)
    assert re.search(r"household: \d+% family, against \d+% overall", str(result))


@pytest.mark.parametrize("method", METHODS)
def test_every_method_gives_a_whole_result(method, tmp_path):
    result = morula.cluster(TABLE[:150], 3, method=method)
    result.report(tmp_path / "r.html")
    result.save(tmp_path / "m.morula")
    assert ((result.confidence >= 0) & (result.confidence <= 1)).all()
    assert result.stability.shape == (3,)
    if method != "binary-ca":
        assert np.array_equal(morula.load(tmp_path / "m.morula").predict(TABLE[:150]), result.labels)


def test_k_is_suggested_for_other_methods_too():
    assert morula.cluster(TABLE, method=morula.KPrototypes(None, gamma=0.5)).k == 4


def test_noise_gets_a_plain_verdict():
    noise = noise_table("mixed", 0)
    chosen, forced = morula.cluster(noise), morula.cluster(noise, 3, method="kprototypes")
    assert (chosen.k, chosen.structure, forced.k, forced.structure) == (1, False, 3, False)
    assert str(forced).startswith("No cluster structure")


def test_names_carry_into_the_report_the_model_and_the_output(tmp_path):
    result = morula.cluster(TABLE, 4).rename({0: "Families"}).rename({"Families": "Loyal families"})
    result.report(tmp_path / "r.html")
    result.save(tmp_path / "m.morula")
    morula.assign(tmp_path / "m.morula", TABLE, tmp_path / "out.csv")
    assert "Loyal families" in (tmp_path / "r.html").read_text()
    assert pl.read_csv(tmp_path / "out.csv").filter(cluster=0)["cluster_name"].unique().to_list() == ["Loyal families"]
    with pytest.raises(morula.MorulaError, match="no cluster 7"):
        result.rename({7: "x"})


def test_next_months_file_is_compared_with_the_training_rows(result):
    later = morula.example(2_000, seed=1)
    calm = morula.assign(result.model, later)
    assert (calm.shifted, calm.unseen) == ([], {})
    assert calm.far_count < 20
    odd = later.filter(pl.col("age") > 55).with_columns(pl.col("plan").replace("Plus", "Gold"))
    odd[3, "monthly_spend"] = 1e9
    drifted = morula.assign(result.model, odd)
    assert drifted.unseen == {"plan": (odd["plan"] == "Gold").sum()}
    assert int(np.argmax(drifted.sizes)) in drifted.shifted
    assert "row 4" in drifted.far_rows


def test_another_locale_next_month(result, tmp_path):
    TABLE.write_csv(tmp_path / "later.csv", separator=";", decimal_comma=True)
    assert np.array_equal(result.predict(tmp_path / "later.csv"), result.labels)


def test_explain(result):
    words = np.array(["w", "x", "y", "z"], object)[result.labels]
    words[:5] = None
    for explained in (
        morula.explain(TABLE.with_columns(group=pl.Series(list(words))), "group"),
        morula.explain(TABLE.to_pandas(), words),
    ):
        assert explained.sizes == np.bincount(result.labels[5:]).tolist()
        assert explained.names[0] == "w"
        assert explained.stability.min() > 0.9
        assert "5 rows have no label and are in no cluster." in explained.notes
    assert morula.explain(TABLE, np.arange(800) % 3).stability.max() < 0.4


def test_compare():
    from scipy.stats import ttest_ind
    from sklearn.metrics import silhouette_score

    table = TABLE.select("monthly_spend", "orders", "plan")
    names = ["kmodes", "kmeans", "kmeans+godel", "pam", "dbscan"]
    comparison = morula.compare(table, methods=names, seeds=3, truth="plan", max_rows=800)
    assert (comparison.k, comparison.methods) == (3, names)
    assert "features' own space" in str(comparison)
    labels = morula.KModes(3, random_state=0).fit(table.drop("plan")).labels_
    assert comparison.scores("kmodes", "silhouette")[0] == pytest.approx(silhouette_score(table.drop("plan"), labels))
    p = comparison.summary.filter(method="kmeans", index="seconds")["p"].item()
    assert p == pytest.approx(ttest_ind(*(comparison.scores(m, "seconds") for m in names[:2]), equal_var=False).pvalue)
    assert [label.get_text() for label in comparison.plot().axes[0].get_yticklabels()] == names


def test_compare_scores_a_table_of_numbers_as_numbers():
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_score

    table = TABLE.select("orders", flag=(pl.col("plan") == "Plus").cast(int))
    found = morula.compare(table, 2, methods=["kmeans"], seeds=1, raw=True).scores("kmeans", "silhouette")
    labels = KMeans(2, n_init=10, random_state=0).fit_predict(table.to_numpy().astype(float))
    assert found == pytest.approx([silhouette_score(table, labels)])


def test_pam_ends_where_no_swap_gains():
    from itertools import combinations

    from scipy.spatial.distance import cdist

    from morula._methods.baselines import pam

    points = np.random.default_rng(0).normal(size=(18, 2)) + np.repeat([[0, 0], [4, 0], [0, 4]], 6, axis=0)
    distances = cdist(points, points)
    best = min(combinations(range(18), 3), key=lambda medoids: distances[list(medoids)].min(axis=0).sum())
    assert morula.metrics.adjusted_rand(pam(points, 3, 0), distances[list(best)].argmin(axis=0)) == 1
