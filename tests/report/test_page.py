import html
import re

import numpy as np
import polars as pl
import pytest

import morula
from benchmarks.tables import as_words, planted_codes
from morula._report.page import page as page_of

HOSTILE = ["<script>alert(1)</script>", '"><img src=//example.invalid/x>', "$\\frac{$", "\x1b[2J[bold]red", "{{ 7*7 }}"]


def hostile_result():
    truth = np.arange(200) % 5
    columns = {f"{name}{index}": np.array(HOSTILE)[(truth + index) % 5] for index, name in enumerate(HOSTILE)}
    return morula.cluster(pl.DataFrame(columns), 5).rename({0: HOSTILE[0]})


RESULTS = {
    "example": lambda: morula.cluster(morula.example(), describe="churned"),
    "hostile": hostile_result,
    "noise": lambda: morula.cluster(np.random.default_rng(0).normal(size=(300, 5))),
}


def test_sections_come_in_order_and_size_does_not_follow_the_rows(tmp_path):
    path = tmp_path / "report.html"
    pages = []
    for rows in (2_000, 60_000):
        morula.cluster(morula.example(rows)).report(path)
        pages.append(path.read_text())
    sections = re.findall(r'<section id="([\w-]+)"', pages[0])
    assert sections == ["verdict", "clusters", "ladder", "map", "every-column", "doubtful", "columns", "run"]
    assert len(pages[1]) < 1.05 * len(pages[0])


def test_markup_in_a_table_is_escaped_on_the_page(tmp_path):
    path = tmp_path / "report.html"
    hostile_result().report(path)
    page = path.read_text(encoding="utf-8")
    assert "<script" not in page
    assert "<img" not in page
    assert "\x1b" not in page
    assert "<h3>&lt;script&gt;alert(1)&lt;/script&gt;</h3>" in page


def test_notes_are_picked_by_kind_and_not_by_their_words():
    summary = morula.cluster(morula.example(200), 2).summary
    summary.notes = ["Left out of the count: a footer.", "Not used: 'joined'."]
    summary.note_kinds = ["file", "left_out"]
    page = page_of(summary)
    assert "Left out of the count: a footer." in page
    assert "Not used" not in page


@pytest.mark.parametrize(
    ("structure", "stabilities", "level", "words", "is_warning"),
    [
        (False, [0.9, 0.9, 0.9], "no structure", "The 3 groups below are an arbitrary cut", True),
        (True, [None, None, None], "not tested", "nothing to compare", False),
        (True, [0.9, 0.75, None], "stable", "Stable: the clusters came back when", False),
        (True, [0.9, 0.9, 0.6], "fairly stable", "Fairly stable: the clusters came back, some with", False),
        (True, [0.9, 0.5, None], "partly stable", "Partly stable: cluster 1 changed", False),
        (True, [0.5, 0.9, 0.5], "unstable", "Unstable: clusters 0, 2 changed", True),
    ],
)
def test_the_verdict_is_worded_and_coloured_by_its_level(structure, stabilities, level, words, is_warning):
    summary = morula.cluster(morula.example(200), 3).summary
    summary.structure = structure
    for cluster, stability in zip(summary.clusters, stabilities, strict=True):
        cluster.stability = stability
    assert summary.verdict_level == level
    assert words in summary.trust
    css_class = "verdict warning" if is_warning else "verdict"
    assert f'<p class="{css_class}">{summary.trust}</p>' in page_of(summary)


def test_text_stays_text_in_terminals_plots_and_notebooks(tmp_path):
    result = hostile_result()
    assert "\x1b" not in str(result)
    assert "<script" not in result._repr_html_()
    assert "<script" not in html.unescape(result._repr_html_())  # as the notebook's frame reads it
    for figure in (result.plot_map(), result.plot_profile(), RESULTS["example"]().plot_k()):
        figure.savefig(tmp_path / "plot.png")  # raises if a name is parsed as mathematics


def test_no_heading_or_caption_speaks_of_what_is_not_there():
    page = page_of(RESULTS["noise"]().summary)
    for words in ("The clusters", "Doubtful", "Orange", "Stability is", "not clustered on", "overlap here", "weights"):
        assert words not in page
    page = page_of(morula.explain(morula.example(200).select("plan", "channel"), "plan").summary)
    for words in ("Other numbers", "was given", "A box spans"):
        assert words not in page


def test_every_link_leads_to_a_place_on_the_page_and_long_questions_are_there_in_full():
    question = "Thinking about the last twelve months, and everything that you know of us, how would you rate the "
    table = as_words(planted_codes(400, 3, 4, 6, noise=0.1)[0])
    table.columns = [question + end for end in ("food?", "staff?", "price?")]
    page = page_of(morula.cluster(table, 6).summary)
    assert set(re.findall(r'href="#([^"]+)"', page)) <= set(re.findall(r'id="([^"]+)"', page))
    assert page.count('href="#cluster-5"') >= 2
    assert all(f"<div>{name}</div>" in page for name in table.columns)
