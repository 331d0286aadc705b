"""The rows of the page's table of every column by cluster."""

from collections.abc import Iterator
from typing import NamedTuple

from morula._report.arrange import NO_FIGURE, Block, HeatRow, Item, blocks, item_title, level_row, number_row
from morula._report.colours import heat_colour
from morula._report.crosstab import Crosstab, NumberFigures
from morula._report.quantiles import LOWER, UPPER
from morula._report.summary import Summary
from morula._report.wording import percent

_MAX_CELLS = 60_000  # past this, the weakest columns are only in the workbook
_MAX_RANGED = 200  # numbers x clusters; past this, box plots alone show the distributions


class Cell(NamedTuple):
    text: str
    colour: str = ""
    note: str = ""  # beneath the text
    box: tuple[float, ...] = ()  # five quantiles, in percent of the cell's width


class Row(NamedTuple):
    label: str
    cells: list[Cell]  # all rows first; none for a subheading
    is_minor: bool = False


class PageBlock(NamedTuple):
    heading: str
    remark: str
    names: list[str]  # of its columns
    rows: list[Row]


def page_blocks(summary: Summary) -> tuple[list[PageBlock], int]:
    """The strongest first, and how many did not fit."""
    all_blocks = sorted(blocks(summary), key=lambda block: -block.strength)
    shown: list[PageBlock] = []
    n_cells = 0
    n_numbers = sum(column.kind == "numeric" and column.strength is not None for column in summary.columns)
    with_ranges = n_numbers * summary.k <= _MAX_RANGED
    for block in all_blocks:
        rows = list(_rows(block, with_ranges))
        n_cells += len(rows) * (summary.k + 1)
        if shown and n_cells > _MAX_CELLS:
            break
        shown.append(PageBlock(block.heading, _remark(block), [item.column.name for item in block.items], rows))
    return shown, len(all_blocks) - len(shown)


def _remark(block: Block) -> str:
    column = block.items[0].column
    return {"describe": "not clustered on", "outcome": "only the rows that did not steer"}.get(column.role, "")


def _rows(block: Block, with_ranges: bool) -> Iterator[Row]:
    first = block.items[0]
    if not first.column.block:
        yield from _column_rows(first, with_ranges)
        return
    # Items that the same people answered share their base. Otherwise each has its own, under its first figure.
    shares_base = all(item.table.bases == first.table.bases for item in block.items)
    for index, (subheading, pairs) in enumerate(_figures_of_block(block).items()):
        yield Row(subheading, [])
        for item, row in pairs:
            yield Row(item_title(item.column), _cells(row, None if shares_base or index else item.table))
    if shares_base:
        yield from _base_rows(first.table)


def _figures_of_block(block: Block) -> dict[str, list[tuple[Item, HeatRow]]]:
    """By subheading: the averages, and then the share of each answer, in the order of the longest scale."""
    figures: dict[str, list[tuple[Item, HeatRow]]] = {}
    longest = max((item.table.levels for item in block.items), key=len)
    average = f"Average, from {longest[0].level} to {longest[-1].level}" if longest else "Average"
    for item in block.items:
        if item.table.number is not None:
            heading = average if item.column.kind == "ordinal" else "Average"
            figures.setdefault(heading, []).append((item, number_row(item.column, item.table.number, median=False)))
    if block.items[0].column.kind != "numeric":
        figures |= {f"Share: {level.level}": [] for level in longest}
    for item in block.items:
        if item.table.number is not None and item.column.kind == "numeric":
            figures.setdefault("Median", []).append((item, number_row(item.column, item.table.number, median=True)))
            continue
        for level in item.table.levels:
            figures.setdefault(f"Share: {level.level}", []).append((item, level_row(item.column, level)))
    return figures


def _column_rows(item: Item, with_ranges: bool) -> Iterator[Row]:
    column, table = item
    number = table.number
    if number is not None:
        mean = number_row(column, number, median=False)
        label = mean.figure if column.kind != "ordinal" else f"{mean.figure} on the scale"
        if column.kind == "ordinal" or column.role == "outcome":
            yield Row(label, _cells(mean))
        else:
            median = number_row(column, number, median=True)
            figures = [Row(median.figure, _cells(median)), Row(label, _cells(mean))]
            yield from figures if number.is_skewed else reversed(figures)
            yield Row("middle half", _spread_cells(number))
    if number is None or column.kind == "ordinal" or (with_ranges and len(table.levels) > 1):
        for level in table.levels:
            yield Row(level.level, _cells(level_row(column, level)), is_minor=column.kind in ("numeric", "date"))
    yield from _base_rows(table)


def _cells(row: HeatRow, with_bases_of: Crosstab | None = None) -> list[Cell]:
    colours = ["", *map(heat_colour, row.effects)]
    notes = [""] * len(colours) if with_bases_of is None else [f"base {base:,}" for base in with_bases_of.bases]
    return list(map(Cell, row.texts, colours, notes))


def _spread_cells(number: NumberFigures) -> list[Cell]:
    """The quartiles, under a box plot on a scale that all the groups share."""
    known = [value for by_group in number.quantiles for value in by_group if value is not None]
    lowest, highest = min(known, default=0), max(known, default=0)
    cells = []
    for group in zip(*number.quantiles, strict=True):
        values = [value for value in group if value is not None]
        if not values:
            cells.append(Cell(NO_FIGURE))
            continue
        lower, upper = (number.style.quantile_text(values[place], with_unit=False) for place in (LOWER, UPPER))
        box = tuple(round(100 * (value - lowest) / (highest - lowest or 1), 1) for value in values)
        cells.append(Cell("", note=f"{lower} to {upper}", box=box))
    return cells


def _base_rows(table: Crosstab) -> Iterator[Row]:
    if table.blank_shares[0]:
        yield Row("blank, of all", [Cell(percent(share)) for share in table.blank_shares], is_minor=True)
    yield Row("base", [Cell(f"{base:,}") for base in table.bases], is_minor=True)
