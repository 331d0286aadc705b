import re

import numpy as np
import pandas as pd
import polars as pl
import pytest

import morula
from benchmarks.tables import planted_numbers
from morula._report.wording import counted, p_text, stability_text
from tests.planted import groups


def test_given_labels_are_the_names_and_rows_without_one_are_noted_last():
    table = morula.example(300)
    note = f"{table['satisfaction'].null_count()} rows have no label and are in no cluster."
    with pytest.warns(morula.MorulaWarning) as caught:
        summary = morula.explain(table, "satisfaction").summary
    assert [cluster.name for cluster in summary.clusters] == ["low", "medium", "high"]
    assert summary.notes[-1] == note
    assert summary.note_kinds[-1] == "rows"
    assert len(summary.note_kinds) == len(summary.notes) > 1
    assert note in [str(warning.message) for warning in caught]


@pytest.mark.parametrize(
    ("labels", "order"),
    [
        (np.array([10, 2, 1, 7])[np.arange(200) % 4], ["1", "2", "7", "10"]),
        ([f"Group {8 + row % 4}" for row in range(200)], ["Group 8", "Group 9", "Group 10", "Group 11"]),
        (pd.Categorical(list("bca") * 66 + ["a", "b"], categories=list("czab")), ["c", "a", "b"]),
        (pl.Series(list("bc") * 100, dtype=pl.Enum(["c", "b"])), ["c", "b"]),
    ],
)
def test_explain_keeps_the_users_labels_and_their_order(labels, order):
    table = morula.example(200).to_pandas()
    for explanation in (morula.explain(table, labels), morula.explain(pl.from_pandas(table), labels)):
        assert explanation.names == order
        assert re.findall(r"^(\S.*)  \S.*\n   \d+ rows", str(explanation), re.MULTILINE) == order
    if not isinstance(labels, pl.Series):
        assert morula.explain(table.assign(own=labels), "own").names == order
    assert f"clusters {', '.join(order)} changed" in explanation.summary.trust


def test_an_explained_cluster_is_renamed_by_its_own_label():
    assert morula.explain(morula.example(100), 1 + np.arange(100) % 2).rename({1: "First"}).names == ["First", "2"]


def test_a_figure_from_a_few_rows_of_many_is_withheld_and_blanks_make_no_trait():
    rng = np.random.default_rng(0)
    untested = np.arange(400) < 100
    table = pl.DataFrame(
        {
            "chol": np.where(untested, np.nan, rng.normal(300, 50, 400)),
            "trt": pl.Series(np.array(["drug", "placebo"])[np.arange(400) % 2]).set(pl.Series(untested), None),
            "age": rng.normal(50, 10, 400),
        }
    )
    table[0, "chol"], table[0, "trt"] = 1480, "drug"
    summary = morula.explain(table, untested).summary
    chol, trt, _ = summary.crosstabs
    assert chol.bases == [301, 300, 1] and chol.number.means[2] is None and trt.levels[0].shares[2] is None
    assert {trait.text.split(",")[0] for trait in summary.clusters[1].traits} == {"chol: 99% blank", "trt: 99% blank"}
    assert not summary.clusters[0].traits
    assert summary.clusters[1].typical.cells["chol"] == "blank"


def test_labels_that_mean_nothing_get_no_traits():
    table, _ = groups(500)
    results = [morula.explain(table, np.random.default_rng(seed).integers(3, size=500)) for seed in range(5)]
    assert sum(len(cluster.traits) for result in results for cluster in result.summary.clusters) <= 1


def test_a_skewed_number_is_told_by_its_median_and_a_flag_by_one_level():
    table, truth = groups(800)
    rng = np.random.default_rng(0)
    left = np.where(rng.random(800) < np.array([0.05, 0.4, 0.8, 0.1])[truth], "yes", "no")
    table = table.with_columns(spend=rng.lognormal(3 + truth, 0.8), left=left)
    summary = morula.explain(table, truth, describe=["left", "spend"]).summary
    traits = [trait for cluster in summary.clusters for trait in cluster.described]
    assert [trait.statistic for trait in traits if trait.column == "spend"].count("median") >= 3
    assert "average" not in " ".join(trait.text for trait in traits)
    assert [re.search(r"% (\w+),", trait.text)[1] for trait in traits if trait.column == "left"] == ["yes"] * 3
    assert {one.column: [c.level or c.statistic for c in one.contrasts] for one in summary.described} == {
        "left": ["yes"],
        "spend": ["median", "mean"],
    }


def test_the_names_of_many_clusters_differ_in_more_than_their_order():
    numbers, truth = planted_numbers(2_500, 3, 25, spread=8)
    names = [cluster.description for cluster in morula.explain(numbers, truth).summary.clusters]
    assert len({frozenset(name.split(", ")) for name in names}) == 25 and not any("(" in name for name in names)


def test_long_levels_keep_the_part_that_differs():
    start = "I would describe my own attitude to the proposed changes in the service as rather "
    table, truth = groups(300)
    result = morula.explain(table.select(view=np.array([start + end for end in "abcd"])[truth]), truth)
    assert [cluster.rule[-1] for cluster in result.summary.clusters] == list("abcd")
    assert [level.level for level in result.summary.crosstabs[0].levels] == [start + end for end in "abcd"]


def test_words_and_numbers_are_plain():
    assert (stability_text(0.5999), stability_text(0.29), counted(1, "category", "categories")) == (
        "0.59",
        "0.29",
        "1 category",
    )
    assert (p_text(0.0504), p_text(0.0004), p_text(0.8)) == ("p = 0.051", "p < 0.001", "p = 0.80")
    rng = np.random.default_rng(0)
    level = rng.normal(size=2_000)
    text = str(morula.explain({"x": level, "flag": (level > 0).astype(int)}, level > 0))
    assert "100% are 1" in text and not re.search(r"-0(?![.\d])", text)


def test_the_evidence_and_the_advice_are_of_this_table():
    rng = np.random.default_rng(0)
    noise = morula.cluster(pl.DataFrame(rng.normal(size=(400, 5)), schema=list("abcde"))).summary
    assert "of 10 pairs of columns. Chance alone would give 0.5" in noise.evidence[0] and noise.advice

    cloud = pl.DataFrame(rng.normal(size=(600, 1)) + rng.normal(size=(600, 4)), schema=list("abcd"))
    summary = morula.cluster(cloud.with_columns(stray=rng.normal(size=600)), 3).summary
    assert summary.separation == "continuum" and summary.evidence[0].endswith("0 of 2.")
    assert "could be left to `describe=`: 'stray'" in summary.advice[0]
    distinct = morula.cluster(groups()[0], 4).summary
    assert not distinct.evidence and not distinct.advice


@pytest.mark.parametrize(("n_neutral", "wording"), [(35, "65% Agree or higher"), (65, "100% Neutral or higher")])
def test_a_range_leaves_out_the_neutral_answer_if_most_lie_beyond_it(n_neutral, wording):
    n_agreeing = 100 - n_neutral
    answers = ["Neutral"] * n_neutral + ["Agree"] * (n_agreeing - 20) + ["Strongly agree"] * 20
    answers += ["Strongly disagree", "Disagree"] * 100
    summary = morula.explain({"cooks": answers}, ["a"] * 100 + ["b"] * 200).summary
    assert summary.clusters[0].traits[0].text.startswith(f"cooks: {wording}")
