"""Every figure of the summary, the page and the workbook, computed again from the labelled rows."""

import html
import re
from functools import partial
from itertools import permutations

import numpy as np
import openpyxl
import polars as pl
import pytest
from scipy import stats
from statsmodels.stats.proportion import proportion_confint, proportions_ztest

import morula
from morula._report.letters import mean_letters, share_letters
from morula._report.page import page as page_of
from tests.report import survey as plain

FRACTIONS = {
    "5th percentile": 0.05,
    "Lower quartile": 0.25,
    "Median": 0.5,
    "Upper quartile": 0.75,
    "95th percentile": 0.95,
}


@pytest.fixture(scope="module", params=["cluster", "cluster, weighted", "explain, weighted"])
def case(request):
    """A result, and the rows of each of its groups."""
    table, truth = plain.survey()
    options = {"weight": "w"} if "weighted" in request.param else {"ignore": "w"}
    if "weight" not in options:
        table["w"] = 1.0
    if "explain" in request.param:
        return morula.explain(table, truth, describe=["left", "visits"], **options), plain.groups_of(table, truth)
    result = morula.cluster(table, 3, describe=["left", "visits"], **options)
    return result, plain.groups_of(table, result.labels)


def is_shown_as(value, text):
    """Whether the text is the value, rounded to the digits that it has."""
    if text in ("<1%", ">99%"):
        return 0 < min(value, 1 - value) < 0.005
    digits = text.rstrip("%").replace(",", "")
    value *= 100 if text.endswith("%") else 1
    return abs(float(digits) - value) <= 0.5 * 10 ** -len(digits.partition(".")[2]) + 1e-9


def test_crosstabs(case):
    result, groups = case
    assert len(result.summary.crosstabs) == 12
    for table in result.summary.crosstabs:
        name = table.column
        for index, rows in enumerate(groups):
            weights = plain.answered(rows, name)["w"]
            assert table.bases[index] == len(weights)
            assert table.weighted_bases[index] == pytest.approx(weights.sum())
            assert table.blank_shares[index] == pytest.approx(1 - weights.sum() / rows["w"].sum(), abs=1e-12)
            if not plain.has_figure(rows, name):
                assert table.number.means[index] is table.levels[0].shares[index] is None
                continue
            assert table.effective_bases[index] == pytest.approx(plain.effective_base(weights))
            for level in table.levels:
                assert level.shares[index] == pytest.approx(plain.share(rows, name, level.level), abs=1e-12)
            if table.number is not None:
                figures = table.number.means[index], table.number.deviations[index]
                assert figures == pytest.approx(plain.mean_and_deviation(rows, name))
                expected = [plain.quantile(rows, name, fraction) for fraction in FRACTIONS.values()]
                assert [one[index] for one in table.number.quantiles] == pytest.approx(expected)
    by_name = {table.column: table for table in result.summary.crosstabs}
    assert [level.level for level in by_name["Q1_2"].levels] == plain.SCALE
    assert None in by_name["rare"].number.means or not result.summary.is_explained


def trait_figure(rows, trait):
    if trait.statistic != "share":
        mean, _ = plain.mean_and_deviation(rows, trait.column)
        return mean if trait.statistic == "mean" else plain.quantile(rows, trait.column, 0.5)
    words = re.search(r"% (?:are )?(.*), against", trait.text)[1]
    if words == "blank":
        return np.average(rows[trait.column].isna(), weights=rows["w"])
    if "tick" in words:
        return abs(plain.share(rows, trait.column, "ticked") - words.startswith("did not"))
    level, _, side = words.partition(" or ")
    scale = plain.SCALE if "Q1" in trait.column else list("12345")
    levels = {
        "": lambda: [level],
        "lower": lambda: scale[: scale.index(level) + 1],
        "higher": lambda: scale[scale.index(level) :],
    }
    return sum(plain.share(rows, trait.column, one) for one in levels[side]())


def test_traits(case):
    result, (everyone, *clusters) = case
    for cluster, rows in zip(result.summary.clusters, clusters, strict=True):
        assert (cluster.rows, cluster.share) == (len(rows), pytest.approx(rows["w"].sum() / everyone["w"].sum()))
        assert len(cluster.traits) >= 2
        for trait in cluster.traits + cluster.described:
            assert (trait.value, trait.overall) == pytest.approx(
                (trait_figure(rows, trait), trait_figure(everyone, trait))
            )
            own, overall, base = re.search(
                r": \D*?([-<>\d.,%]+).*, against (\S+) overall \(base (\d+)\)", trait.text
            ).groups()
            assert is_shown_as(trait.value, own.rstrip(",")) and is_shown_as(trait.overall, overall)
            assert int(base) == trait.base == len(rows if "blank" in trait.text else plain.answered(rows, trait.column))


def test_described_columns(case):
    result, groups = case
    described = {one.column: one for one in result.summary.described}
    (left,), (visits,) = described["left"].contrasts, described["visits"].contrasts
    counts = []
    for rows, of_left, of_visits in zip(
        groups, [left.overall, *left.clusters], [visits.overall, *visits.clusters], strict=True
    ):
        share, base = plain.share(rows, "left", "yes"), plain.effective_base(plain.answered(rows, "left")["w"])
        interval = proportion_confint(share * base, base, method="wilson")
        assert (of_left.value, of_left.low, of_left.high) == pytest.approx((share, *interval))
        counts.append([share * base, (1 - share) * base])

        mean, deviation = plain.mean_and_deviation(rows, "visits")
        base = plain.effective_base(plain.answered(rows, "visits")["w"])
        interval = stats.t.interval(0.95, base - 1, mean, deviation / base**0.5)
        assert (of_visits.value, of_visits.low, of_visits.high) == pytest.approx((mean, *interval))
    assert described["left"].p_value == pytest.approx(stats.chi2_contingency(counts[1:]).pvalue, rel=1e-6, abs=0)


def page_rows(page):
    """The heading, subheading, label and cells of each row of the table of every column."""
    section = page[page.index('id="every-column"') :].partition("</section>")[0]
    heading = subheading = ""
    for kind, content in re.findall(
        r'<tr(?: class="(\w+)")?[^>]*>(.*?)</tr>', section.partition("</thead>")[2], re.DOTALL
    ):
        cells = re.findall(r"<t[hd][^>]*>(.*?)</t[hd]>", content, re.DOTALL)
        label, *texts = (html.unescape(re.sub(r"<[^>]+>", " ", cell)).strip() for cell in cells)
        if kind == "heading":
            heading, subheading = label.split("  ")[0], ""
        elif kind == "subheading":
            subheading = label
        else:
            yield heading, subheading, label, texts


def test_the_page(case):
    result, groups = case
    seen = set()
    for heading, subheading, label, texts in page_rows(page_of(result.summary)):
        name, figure = heading, label
        if heading == "Travel":
            name, figure = ("Travel [Bus]", label) if label == "base" else (f"Travel [{label}]", "ticked")
        elif subheading:
            name, figure = label, "average" if "Average" in subheading else subheading.removeprefix("Share: ")
        seen.add(name)
        for rows, text in zip(groups, texts, strict=True):
            weights = plain.answered(rows, name)["w"]
            text, _, base = text.partition(" base ")
            assert not base or int(base) == len(weights)
            if figure == "base":
                assert int(text) == len(weights)
            elif figure == "blank, of all":
                assert is_shown_as(1 - weights.sum() / rows["w"].sum(), text)
            elif not plain.has_figure(rows, name):
                assert text == "–"
            elif figure == "middle half":
                assert all(
                    map(is_shown_as, [plain.quantile(rows, name, one) for one in (0.25, 0.75)], text.split(" to "))
                )
            elif figure == "median":
                assert is_shown_as(plain.quantile(rows, name, 0.5), text)
            elif figure.startswith("average"):
                assert is_shown_as(plain.mean_and_deviation(rows, name)[0], text)
            else:
                assert is_shown_as(plain.share(rows, name, figure), text)
    assert seen == set(groups[0].columns) - {"w"}


def share_is_higher(name, level, n_levels, first, second, alpha):
    alpha /= n_levels if n_levels > 2 else 1
    shares = np.array([plain.share(rows, name, level) for rows in (first, second)])
    bases = np.array([plain.effective_base(plain.answered(rows, name)["w"]) for rows in (first, second)])
    if shares[0] <= shares[1] or proportions_ztest(shares * bases, bases)[1] >= alpha:
        return False
    pooled = np.average(shares, weights=bases)
    counts = (shares * bases.round()).round()
    exact = stats.fisher_exact([counts, bases.round() - counts], alternative="greater").pvalue
    return min(pooled, 1 - pooled) * bases.min() >= 5 or 2 * exact < alpha


def mean_is_higher(name, first, second, alpha):
    figures = [
        (*plain.mean_and_deviation(rows, name), plain.effective_base(plain.answered(rows, name)["w"]))
        for rows in (first, second)
    ]
    test = stats.ttest_ind_from_stats(*figures[0], *figures[1], equal_var=False)
    return test.statistic > 0 and test.pvalue < alpha


def expected_letters(clusters, name, is_higher):
    tested = [index for index, rows in enumerate(clusters) if len(plain.answered(rows, name)) >= 30]
    alpha = 0.05 / (len(tested) * (len(tested) - 1) / 2)
    pairs = [pair for pair in permutations(tested, 2) if is_higher(clusters[pair[0]], clusters[pair[1]], alpha)]
    return [" ".join("ABC"[lower] for higher, lower in pairs if higher == index) or None for index in range(3)]


def test_the_workbook(case, tmp_path):
    result, groups = case
    result.tables(tmp_path / "tables.xlsx")
    book = openpyxl.load_workbook(tmp_path / "tables.xlsx")
    assert all(sheet.freeze_panes for sheet in book)
    assert not any(cell.data_type == "f" for sheet in book for row in sheet.iter_rows() for cell in row)
    assert [row[3] for row in book["Overview"].iter_rows(2, 4, values_only=True)] == result.sizes
    assert "tests only describe" in " ".join(str(row[1]) for row in book["Method"].iter_rows(values_only=True))
    n_levels = {table.column: len(table.levels) for table in result.summary.crosstabs}

    n_letters = 0
    for sheet in (book["Tables"], book["Numbers"]):
        for row in sheet.iter_rows(min_row=2):
            title, figure, *cells = (cell.value for cell in row)
            if figure is None:
                continue
            name = {"Bus": "Travel [Bus]", "Tram": "Travel [Tram]", "Travel": "Travel [Bus]"}.get(title, title)
            assert row[2].number_format != "General"
            assert cells[:4] == pytest.approx([workbook_figure(rows, name, figure) for rows in groups], abs=1e-9)
            if figure == "Mean":
                assert cells[5:] == expected_letters(groups[1:], name, partial(mean_is_higher, name))
            elif sheet.title == "Tables" and not figure.startswith(("Base", "Blank")):
                assert cells[5:8] == pytest.approx(
                    [None if one is None else 100 * one / cells[0] for one in cells[1:4]]
                )
                letters = expected_letters(groups[1:], name, partial(share_is_higher, name, figure, n_levels[name]))
                assert cells[9:] == letters
                n_letters += any(letters)
    assert n_letters > 20


def workbook_figure(rows, name, figure):
    weights = plain.answered(rows, name)["w"]
    bases = {"Base, unweighted": len(weights), "Base, weighted": weights.sum()}
    bases["Base, effective"] = plain.effective_base(weights) if len(weights) else 0
    bases["Blank, of all rows"] = 1 - weights.sum() / rows["w"].sum()
    if figure in bases or not plain.has_figure(rows, name):
        return bases.get(figure)
    if figure in FRACTIONS:
        return plain.quantile(rows, name, FRACTIONS[figure])
    if figure in ("Mean", "Standard deviation"):
        return plain.mean_and_deviation(rows, name)[figure != "Mean"]
    return plain.share(rows, name, figure)


def test_noise_gets_letters_no_more_often_than_the_stated_level():
    rng = np.random.default_rng(0)
    words = np.array(list("abcde"))[rng.choice(5, (300, 700), p=[0.5, 0.3, 0.15, 0.04, 0.01])]
    columns = {f"word{index}": cells for index, cells in enumerate(words)}
    columns |= {f"number{index}": rng.gamma(4, size=700) for index in range(300)}
    table = pl.DataFrame(columns | {"x": rng.normal(size=700), "w": rng.lognormal(0, 0.6, 700)})
    labels = rng.choice(4, 700, p=[0.55, 0.25, 0.13, 0.07])
    tables = morula.explain(table, labels, describe=list(columns), weight="w").summary.crosstabs
    assert np.mean([any(map(any, share_letters(one))) for one in tables[:300]]) <= 0.05
    # Three standard errors above the level, since one table of this size cannot show a rate exactly.
    assert np.mean([any(mean_letters(one)) for one in tables[300:600]]) <= 0.05 + 3 * (0.05 * 0.95 / 300) ** 0.5


def test_counts_give_the_figures_of_the_repeated_rows():
    table, truth = plain.survey(300)
    counts = np.random.default_rng(0).integers(1, 5, 300)
    table = table.drop(columns="w").assign(own=truth)
    counted = morula.explain(table.assign(n=counts), "own", count="n").summary
    repeated = morula.explain(table.loc[table.index.repeat(counts)].reset_index(drop=True), "own").summary
    for one, other in zip(counted.crosstabs, repeated.crosstabs, strict=True):
        assert one.bases == other.bases and one.effective_bases == pytest.approx(other.effective_bases)
        assert one.number is None or one.number.quantiles == other.number.quantiles


def test_a_report_is_what_its_name_says_and_replaces_no_table(tmp_path):
    result = morula.cluster(morula.example(200), 2)
    for _ in range(2):
        result.report(tmp_path / "tables.xlsx")
    assert openpyxl.load_workbook(tmp_path / "tables.xlsx").sheetnames[:2] == ["Overview", "Tables"]
    result.write(tmp_path / "rows.xlsx")
    for write, name, message in [
        (result.tables, "rows.xlsx", "would replace a table"),
        (result.tables, "tables.csv", r"end it in \.xlsx"),
        (result.report, "report.pdf", "print the page"),
    ]:
        with pytest.raises(morula.MorulaError, match=message):
            write(tmp_path / name)
