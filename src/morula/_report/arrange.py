"""A summary's figures, arranged as the page, the plots and the workbook show them."""

from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from morula._report.crosstab import Crosstab, LevelFigures, NumberFigures
from morula._report.figures import cohens_h
from morula._report.quantiles import MEDIAN
from morula._report.summary import ColumnUse, Summary
from morula._report.titles import distinct_briefs
from morula._report.wording import percent

NO_FIGURE = "–"
_MAX_TAG_LENGTH = 3  # of a label that can stand on a badge


class Item(NamedTuple):
    column: ColumnUse
    table: Crosstab


class Block(NamedTuple):
    """One column, or the tick boxes or the items of one question."""

    heading: str  # in full
    items: list[Item]

    @property
    def strength(self) -> float:
        return max(item.column.strength or 0 for item in self.items)


class HeatRow(NamedTuple):
    """One figure of one column, for every group."""

    column: ColumnUse
    figure: str  # "average", "median", or the level whose share it is
    texts: list[str]  # all rows first
    effects: list[float]  # for each cluster


def blocks(summary: Summary) -> list[Block]:
    """In the table's order."""
    columns = {column.name: column for column in summary.columns}
    found: list[Block] = []
    for table in summary.crosstabs:
        column = columns[table.column]
        if column.block and found and found[-1].items[0].column.block == column.block:
            found[-1].items.append(Item(column, table))
        else:
            found.append(Block(column.block or column.full_title, [Item(column, table)]))
    return found


def item_title(column: ColumnUse) -> str:
    """In full, under its block's heading."""
    is_worded = any(map(str.isalpha, column.option))
    return column.option if column.option and (is_worded or column.block == column.question) else column.full_title


def heat_rows(summary: Summary, n_columns: int) -> list[HeatRow]:
    """The most telling figure of each of the strongest columns."""
    items = [item for block in blocks(summary) for item in block.items if item.table.bases[0]]
    items.sort(key=lambda item: -(item.column.strength or 0))
    rows = []
    for column, table in items[:n_columns]:
        if table.number is not None:
            rows.append(number_row(column, table.number))
        elif table.levels:
            level = max(reversed(table.levels), key=lambda level: round(sum(one**2 for one in level.effects), 9))
            rows.append(level_row(column, level))
    return rows


def level_row(column: ColumnUse, level: LevelFigures) -> HeatRow:
    texts = [NO_FIGURE if share is None else percent(share) for share in level.shares]
    return HeatRow(column, level.level, texts, level.effects)


def number_row(column: ColumnUse, number: NumberFigures, *, median: bool | None = None) -> HeatRow:
    """By default the median if the number is skewed, and else the mean."""
    style = number.style
    if number.is_skewed if median is None else median:
        medians = number.quantiles[MEDIAN]
        texts = [NO_FIGURE if one is None else style.quantile_text(one, with_unit=False) for one in medians]
        return HeatRow(column, with_unit("median", number), texts, number.rank_effects)
    texts = [NO_FIGURE if one is None else style.text(one, with_unit=False) for one in number.means]
    return HeatRow(column, with_unit("average", number), texts, number.effects)


def with_unit(figure: str, number: NumberFigures) -> str:
    return f"{figure}, {number.style.unit}" if number.style.unit else figure


def profile_rows(summary: Summary) -> Iterator[tuple[Any, ...]]:
    """The cluster's number and name, the column and the level, and the value, overall value, effect and base."""
    items = [item for block in blocks(summary) for item in block.items]
    items.sort(key=lambda item: -(item.column.strength or 0))
    figures: list[tuple[Crosstab, str | None, Sequence[float | None], Sequence[float]]] = []
    for column, table in items:
        if table.number is not None and column.kind != "ordinal":
            figures.append((table, None, table.number.means, table.number.effects))
            continue
        figures += [(table, level.level, level.shares, level.effects) for level in table.levels]
        if table.blank_shares[0]:
            blanks = np.array(table.blank_shares)
            figures.append((table, "blank", table.blank_shares, cohens_h(blanks[1:], blanks[:1]).tolist()))
    for number, cluster in enumerate(summary.clusters):
        for table, level, values, effects in figures:
            base = cluster.rows if values is table.blank_shares else table.bases[1 + number]
            yield number, cluster.name, table.column, level, values[1 + number], values[0], effects[number], base


def tags(summary: Summary) -> list[str]:
    """What stands on each cluster's badge. Labels of the user's that are too long for one give way to numbers."""
    labels = [cluster.label for cluster in summary.clusters]
    if all(len(label) <= _MAX_TAG_LENGTH for label in labels) or not summary.is_explained:
        return labels
    return [str(number) for number in range(summary.k)]


def short_names(summary: Summary, max_length: int) -> list[str]:
    """What stands beside each badge: the name or, if that is on the badge already, the description."""
    pairs = zip(summary.clusters, tags(summary), strict=True)
    return distinct_briefs([one.description if one.name == tag else one.name for one, tag in pairs], max_length)


def columns_by_question(summary: Summary) -> list[list[ColumnUse]]:
    """Each column on its own, but the tick boxes of one question together, after their multi-select column if any."""
    groups: dict[str, list[ColumnUse]] = {}
    for column in summary.columns:
        groups.setdefault(column.heading, []).append(column)
    return list(groups.values())


def points_by_cluster(summary: Summary) -> list[tuple[list[float], list[float]]]:
    """For each cluster, the x and the y of its points on the map."""
    coordinates: list[tuple[list[float], list[float]]] = [([], []) for _ in summary.clusters]
    for x, y, number in summary.points:
        xs, ys = coordinates[number]
        xs.append(x)
        ys.append(y)
    return coordinates


def map_centres(summary: Summary) -> dict[int, tuple[float, float]]:
    """The median point of each cluster that is on the map, by number."""
    return {number: (median(xs), median(ys)) for number, (xs, ys) in enumerate(points_by_cluster(summary)) if xs}
