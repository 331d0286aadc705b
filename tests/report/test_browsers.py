"""The page on a phone and on paper."""

import io
import re

import numpy as np
import polars as pl
import pypdf
import pytest

import morula
from benchmarks.tables import as_words, planted_codes
from tests.report import browsers
from tests.report.survey import survey
from tests.report.test_page import HOSTILE, hostile_result

MIN_POINTS = 8  # of printed text

# What is cut off, too small to read, or in a table that scrolls without saying so.
FAULTS = """(() => {
  const faults = [];
  if (document.documentElement.scrollWidth > innerWidth) faults.push("the page scrolls sideways");
  for (const element of document.querySelectorAll("body *:not(svg, svg *)")) {
    const style = getComputedStyle(element);
    const hasText = [...element.childNodes].some(node => node.nodeType == 3 && node.data.trim());
    if (hasText && parseFloat(style.fontSize) < 11) faults.push("small: " + element.textContent);
    if (element.matches("td, th, h3, p, li") && element.scrollWidth > element.clientWidth + 1)
      faults.push("clipped: " + element.textContent);
    if (element.matches(".scroll") && element.scrollWidth > element.clientWidth + 1) {
      const hint = element.previousElementSibling;
      if (!hint.matches(".hint") || !hint.offsetHeight) faults.push("no hint: " + element.textContent.slice(0, 80));
    }
  }
  return faults.slice(0, 5);
})()"""


def many_clusters():
    codes, truth = planted_codes(1_000, 6, 3, 25, noise=0.1)
    amounts = 1_000 * (truth + np.random.default_rng(0).gamma(2, size=1_000))
    table = as_words(codes).with_columns(a_rather_long_name_for_an_amount=amounts, left=truth % 2)
    return morula.cluster(table, 25, describe="left", n_init=2)


RESULTS = {
    "4 clusters": lambda: morula.cluster(survey()[0], 4, describe=["left", "stars"], weight="w", n_init=4),
    "25 clusters": many_clusters,
    "100 columns": lambda: morula.cluster(pl.DataFrame(planted_codes(400, 100, 2, 8)[0]), 8, n_init=2),
}


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    """By name, a result and its page."""
    made = {}
    for name, make in RESULTS.items():
        made[name] = make(), tmp_path_factory.mktemp("page") / "report.html"
        made[name][0].report(made[name][1])
    return made


@pytest.fixture(scope="module", params=[browsers.chromium, browsers.firefox])
def browser(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("profile")) as opened:
        yield opened


@pytest.mark.parametrize("name", RESULTS)
def test_the_page_fits_a_phone(name, browser, pages):
    browser.open(pages[name][1], 390)
    assert browser.evaluate(FAULTS) == []


@pytest.mark.parametrize("name", RESULTS)
def test_all_of_the_page_is_printed_at_a_size_that_can_be_read(name, browser, pages):
    result, path = pages[name]
    browser.open(path, 1_100)
    sizes = set()

    def note_size(text, matrix, text_matrix, font, size):
        if text.strip():
            sizes.add(round(abs(size * matrix[0] * text_matrix[0]), 1))

    sheets = pypdf.PdfReader(io.BytesIO(browser.pdf())).pages
    text = re.sub(r"\s+", "", "".join(sheet.extract_text(visitor_text=note_size) for sheet in sheets))
    assert min(sizes) >= MIN_POINTS  # a browser shrinks a page on which anything is too wide

    crosstabs = text[text.index("Everycolumnbycluster") : text.index("Whatwasdonetoeachcolumn")]
    for table in result.summary.crosstabs:
        assert table.column.removeprefix("Travel [").rstrip("]") in crosstabs
    bases = "".join(re.findall(r"base([\d,]+)", crosstabs))
    assert all(f"{base:,}" in bases for base in result.summary.crosstabs[0].bases)


def test_markup_stays_text(browser, tmp_path):
    hostile_result().report(tmp_path / "report.html")
    browser.open(tmp_path / "report.html", 390)
    assert browser.evaluate("document.querySelectorAll('script, img').length") == 0
    assert browser.evaluate("document.querySelector('h3').textContent") == HOSTILE[0]
