"""A summary as the workbook of tables that an analyst takes into a deck."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from morula._io.report_paths import OWN_CATEGORY
from morula._io.sheet import new_workbook
from morula._limits import MAX_TABLE_CELLS
from morula._report import section_text
from morula._report.arrange import Block, Item, blocks, item_title
from morula._report.colours import heat_colour
from morula._report.crosstab import Crosstab, LevelFigures
from morula._report.letters import MAX_LETTERED_CLUSTERS, MIN_TESTED_BASE, letter, mean_letters, share_letters
from morula._report.sections import SIGNIFICANCE
from morula._report.sheet import PERCENT, TWO_DECIMALS, WHOLE, Entry, Figure, Sheet, Text, number_figure
from morula._report.summary import Summary
from morula._report.wording import percent
from morula.errors import MorulaError

_FIGURE_WIDTH = 14  # in characters
_MAX_SHEET_COLUMNS = 16_000
_ROWS_FOR_A_COLUMN = 12  # beside those of its levels
_QUANTILE_NAMES = ("5th percentile", "Lower quartile", "Median", "Upper quartile", "95th percentile")
_ROLES = {
    "fit": "clustered on: tests only describe",
    "describe": "not clustered on",
    "outcome": "rows that did not steer",
}


def write_tables(summary: Summary, path: Path) -> None:
    n_cells = 3 * summary.k * sum(len(table.levels) + _ROWS_FOR_A_COLUMN for table in summary.crosstabs)
    if n_cells > MAX_TABLE_CELLS or 3 * summary.k > _MAX_SHEET_COLUMNS:
        raise MorulaError(
            f"The tables of {summary.k:,} clusters would have {n_cells:,} cells, and be too large for a workbook. "
            "`profile` has the figures."
        )
    with new_workbook(path) as book:
        book.set_properties({"category": OWN_CATEGORY})
        _overview(book, summary)
        _tables(book, summary)
        _numbers(book, summary)
        _described(book, summary)
        _ladder(book, summary)
        _method(book, summary)


def _has_letters(summary: Summary) -> bool:
    return 1 < summary.k <= MAX_LETTERED_CLUSTERS


def _cluster_headings(summary: Summary) -> list[str]:
    if not _has_letters(summary):
        return [cluster.name for cluster in summary.clusters]
    return [f"{cluster.name} ({letter(cluster.number)})" for cluster in summary.clusters]


def _overview(book: Any, summary: Summary) -> None:
    sheet = Sheet(book, "Overview", [9, 7, 36, 10, 9, 10, 11, 70, 50, 10, 10, 50])
    headings = ["Cluster", "Letter", "Name", "Rows", "Share", "Stability", "Confidence", "Traits", "Rule"]
    sheet.header([*headings, "Precision", "Coverage", "Rule in SQL"], 3)
    for cluster in summary.clusters:
        row: list[Entry] = [
            cluster.label if summary.is_explained else Figure(cluster.number, "0"),
            letter(cluster.number) if _has_letters(summary) else None,
            cluster.name,
            Figure(cluster.rows, WHOLE),
            Figure(cluster.share, "0.0%"),
            Figure(cluster.stability, TWO_DECIMALS),
            Figure(cluster.confidence, PERCENT),
            "\n".join(trait.text for trait in cluster.traits),
        ]
        if cluster.rule:
            row += [cluster.rule, Figure(cluster.precision, PERCENT), Figure(cluster.coverage, PERCENT)]
            row.append(cluster.rule_sql)
        sheet.row(row, "wrapped")
    sheet.row()
    sheet.row([f"{summary.title}: {summary.headline}"], "title")
    wave = summary.wave.findings if summary.wave else []
    for sentence in (*summary.edits, *wave, summary.finding, *summary.cautions, summary.trust, *summary.evidence):
        if sentence:
            sheet.row([sentence])


def _by_cluster_sheet(book: Any, summary: Summary, name: str, panels: list[str]) -> Sheet:
    """With all rows and each cluster, and then each cluster again under each further panel."""
    clusters = _cluster_headings(summary)
    sheet = Sheet(
        book, name, [34, 30, *[_FIGURE_WIDTH] * (1 + summary.k), *[3, *[_FIGURE_WIDTH] * summary.k] * len(panels)]
    )
    headings = ["Question", "Answer" if name == "Tables" else "Figure", "All rows", *clusters]
    for panel in panels:
        headings += ["", *(f"{panel}: {cluster}" for cluster in clusters)]
    sheet.header(headings, 2, is_tall=True)
    return sheet


def _heading(sheet: Sheet, summary: Summary, block: Block) -> None:
    role = _ROLES[block.items[0].column.role]
    sheet.row([f"{block.heading}  [{role}]", *[None] * (2 + summary.k)], "heading")


def _tables(book: Any, summary: Summary) -> None:
    panels = ["Index", "Higher than"] if _has_letters(summary) else ["Index"] * (summary.k > 1)
    sheet = _by_cluster_sheet(book, summary, "Tables", panels)
    for block in blocks(summary):
        _heading(sheet, summary, block)
        last = block.items[-1].table
        shares_base = all(
            (table.bases, table.blank_shares) == (last.bases, last.blank_shares) for _, table in block.items
        )
        for item in block.items:
            table = item.table
            letters = share_letters(table) if _has_letters(summary) else [[]] * len(table.levels)
            for level, own_letters in zip(table.levels, letters, strict=True):
                sheet.row([_title(item), level.level, *_share_entries(level, own_letters, summary.k > 1)])
            if not shares_base:
                _base_rows(sheet, summary, _title(item), table)
        if shares_base:
            _base_rows(sheet, summary, _title(block.items[0]) if len(block.items) == 1 else block.heading, last)


def _title(item: Item) -> str:
    return item_title(item.column) if item.column.block else item.column.name


def _share_entries(level: LevelFigures, letters: list[str], with_index: bool) -> Iterator[Entry]:
    overall, *shares = level.shares
    yield Figure(overall, PERCENT)
    # Few shades, since a workbook has a format for each.
    yield from (
        Figure(share, PERCENT, heat_colour(round(effect, 1)))
        for share, effect in zip(shares, level.effects, strict=True)
    )
    if with_index:
        yield None
        yield from (Figure(100 * share / overall if overall and share is not None else None, "0") for share in shares)
    yield None
    yield from (Text(own, "letters") for own in letters)


def _base_rows(sheet: Sheet, summary: Summary, title: str, table: Crosstab) -> None:
    rows: dict[str, list[Figure]] = {"Base, unweighted": [Figure(base, WHOLE) for base in table.bases]}
    if summary.weighted:
        rows["Base, weighted"] = [Figure(base, WHOLE) for base in table.weighted_bases]
        rows["Base, effective"] = [Figure(base, WHOLE) for base in table.effective_bases]
    if table.blank_shares[0]:
        rows["Blank, of all rows"] = [Figure(share, PERCENT) for share in table.blank_shares]
    for name, figures in rows.items():
        sheet.row([title, name, *figures], "minor")


def _numbers(book: Any, summary: Summary) -> None:
    with_numbers = [block for block in blocks(summary) if block.items[0].table.number is not None]
    if not with_numbers:
        return
    sheet = _by_cluster_sheet(book, summary, "Numbers", ["Higher than"] * _has_letters(summary))
    for block in with_numbers:
        _heading(sheet, summary, block)
        for item in block.items:
            _number_rows(sheet, summary, item)
            _base_rows(sheet, summary, _title(item), item.table)


def _number_rows(sheet: Sheet, summary: Summary, item: Item) -> None:
    number = item.table.number
    assert number is not None
    style = number.style
    unit = f" ({style.unit})" if style.unit else ""
    letters = [Text(own, "letters") for own in mean_letters(item.table)] if _has_letters(summary) else []
    sheet.row([_title(item), f"Mean{unit}", *(number_figure(mean, style) for mean in number.means), None, *letters])
    spread_format = WHOLE if style.is_date else number_figure(None, style).number_format
    sheet.row([_title(item), "Standard deviation", *(Figure(one, spread_format) for one in number.deviations)])
    for name, values in zip(_QUANTILE_NAMES, number.quantiles, strict=True):
        if values[0] is not None:
            sheet.row([_title(item), name, *(number_figure(value, style) for value in values)])


def _described(book: Any, summary: Summary) -> None:
    columns = [*filter(None, [summary.outcome]), *summary.described]
    if not columns:
        return
    sheet = _by_cluster_sheet(book, summary, "Not clustered on", [])
    tables = {table.column: table for table in summary.crosstabs}
    for described in columns:
        sheet.row([section_text.difference_sentence(summary, described), *[None] * (2 + summary.k)], "heading")
        number = tables[described.column].number
        for contrast in described.contrasts:
            estimates = [contrast.overall, *contrast.clusters]
            name = contrast.level or contrast.statistic.capitalize()
            ends = ("Lower quartile", "Upper quartile") if contrast.statistic == "median" else ("95% from", "95% to")
            for label, field in zip((name, *ends), ("value", "low", "high"), strict=True):
                values = [getattr(estimate, field) for estimate in estimates]
                if number is None or contrast.statistic == "share":
                    figures = [Figure(value, "0.0%") for value in values]
                else:
                    figures = [number_figure(value, number.style) for value in values]
                sheet.row([described.column, label, *figures], "plain" if field == "value" else "minor")
        sheet.row([described.column, "p-value", Figure(described.p_value, "0.0000")], "minor")
        _base_rows(sheet, summary, described.column, tables[described.column])


def _ladder(book: Any, summary: Summary) -> None:
    if not summary.solutions:
        return
    sheet = Sheet(book, "Ladder", [6, *[_FIGURE_WIDTH] * 7, 24])
    sheet.header([*section_text.SOLUTION_HEADINGS, "new cluster"], 1)
    for one in summary.solutions:
        fit = [Figure(figure, WHOLE) for figure in (one.k, one.log_likelihood, one.bic, one.aic)]
        others = [
            Figure(one.entropy, TWO_DECIMALS),
            Figure(one.smallest_share, PERCENT),
            Figure(one.stability, TWO_DECIMALS),
        ]
        sheet.row([*fit, *others, one.separation, section_text.origin_text(summary, one)])
    sheet.row()
    sheet.row(["k", "cluster", "next k", "next cluster", "share of rows"], "header")
    for flow in summary.flows:
        numbers = (flow.k, flow.cluster, flow.next_k, flow.next_cluster)
        sheet.row([*(Figure(number, "0") for number in numbers), Figure(flow.share, "0.0%")])


def _method(book: Any, summary: Summary) -> None:
    sheet = Sheet(book, "Method", [34, 110])
    sheet.header(["Topic", "What was done"], 1)
    topics = {
        "Command": [summary.command],
        "Method": [f"{summary.method}, seed {summary.seed}, morula {summary.version}", summary.adjustment],
        "Number of clusters": [section_text.choice_of_k(summary)],
        "Figures": section_text.method_sentences(summary),
        "Index": ["100 times a cluster's share over that of all rows." * (summary.k > 1)],
        "Letters": _on_letters(summary),
        "Notes": summary.notes,
    }
    for topic, sentences in topics.items():
        for sentence in filter(None, sentences):
            sheet.row([topic, sentence], "wrapped")
    sheet.row()
    sheet.row(["Column", "What was done"], "header")
    for column in summary.columns:
        sheet.row([column.full_title, f"{column.kind}: {column.treatment}"], "wrapped")


def _on_letters(summary: Summary) -> list[str]:
    if not _has_letters(summary):
        return [f"Clusters are compared only up to {MAX_LETTERED_CLUSTERS} of them." * (summary.k > 1)]
    return [
        f"A letter names a cluster whose figure is significantly lower, at the level of {percent(SIGNIFICANCE)}, "
        "two-sided. Shares take the z-test of two proportions with a pooled variance, which Fisher's exact test must "
        "confirm where an expected count is under 5. Means take Welch's t-test.",
        f"Tests use effective bases, and leave out a cluster whose base is under {MIN_TESTED_BASE}. Bonferroni's "
        "correction divides the level by the number of pairs that are tested and, in a column of more than two "
        "answers, by their number too.",
        "On the columns that were clustered on, tests only describe: the clusters were made to differ in those, so a "
        "letter there is no evidence of real groups.",
    ]
