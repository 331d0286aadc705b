import os
import re
import shutil

import numpy as np
import polars as pl
import pytest

import morula
from benchmarks.tables import as_words, planted_codes
from tests.conftest import need

HOSTILE = ["<script>alert(1)</script>", '"><img src=//example.invalid/x>', "$\\frac{$", "\x1b[2J[bold]red", "{{ 7*7 }}"]


def hostile_result():
    truth = np.arange(200) % 5
    table = pl.DataFrame({f"{name}{at}": np.array(HOSTILE)[(truth + at) % 5] for at, name in enumerate(HOSTILE)})
    return morula.cluster(table, 5).rename({0: HOSTILE[0]})


RESULTS = {
    "example": lambda: morula.cluster(morula.example(), describe="churned"),
    "hostile": hostile_result,
    "wide": lambda: morula.cluster(as_words(planted_codes(1_500, 200, 4, 30)[0]), 30, method="kmodes"),
    "noise": lambda: morula.cluster(np.random.default_rng(0).normal(size=(300, 5))),
}


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    need(program, "needs Chromium on PATH, or its path in CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])


@pytest.mark.parametrize("name", RESULTS)
def test_the_page_is_quiet_offline_and_fits_a_phone(name, browser, tmp_path):
    RESULTS[name]().report(path := tmp_path / "report.html")
    page, events = browser.new_page(viewport={"width": 375, "height": 700}), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda found: events.append(found))
    page.on("request", lambda request: events.append(request.url))
    page.goto(path.as_uri())
    assert events == [path.as_uri()]
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert page.locator("script, img").count() == 0
    if name == "hostile":
        assert page.locator("h3").first.text_content() == HOSTILE[0]


def test_sections_come_in_order_and_size_does_not_follow_the_rows(tmp_path):
    pages = []
    for rows in (2_000, 60_000):
        morula.cluster(morula.example(rows)).report(path := tmp_path / "report.html")
        pages.append(path.read_text())
    sections = re.findall(r'<section id="([\w-]+)"', pages[0])
    assert sections == ["verdict", "clusters", "heat-map", "map", "why-k", "doubtful", "columns", "run"]
    assert len(pages[1]) < 1.05 * len(pages[0])


def test_text_stays_text_in_terminals_plots_and_notebooks(tmp_path):
    result = hostile_result()
    assert "\x1b" not in str(result)
    assert "<script" not in result._repr_html_()
    for figure in (result.plot_map(), result.plot_profile(), RESULTS["example"]().plot_k()):
        figure.savefig(tmp_path / "plot.png")  # raises if a name is parsed as mathematics
