"""Giving the value of a sheet's merged cells to every cell of their range."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from morula._io.non_records import is_total_label
from morula.errors import MorulaError

Corners = tuple[tuple[int, int], tuple[int, int]]  # the row and column, from 0, of a range's first and last cell


class _Range(NamedTuple):
    rows: range
    columns: range
    value: Any


def spread_merged_cells(rows: list[list[Any]], merged: Iterable[Corners]) -> list[int]:
    """Fill `rows` in place, and return the indices of the rows that are one title or note across the table.

    A row or a column that has no cell of its own is only layout, and stays empty.
    """
    ranges = _ranges_within(rows, merged)
    if not ranges:
        return []
    n_own_cells = [len(row) - row.count(None) for row in rows]
    n_cells_in_column = [len(column) - column.count(None) for column in zip(*rows, strict=True)]
    used_columns = [index for index, n_cells in enumerate(n_cells_in_column) if n_cells]
    n_wide_in_column = Counter(area.columns[0] for area in ranges if len(area.columns) > 1)
    own_columns = {index for index in used_columns if n_cells_in_column[index] > n_wide_in_column[index]}
    first_wide_row = next((index for index, n_cells in enumerate(n_own_cells) if n_cells > 1), 0)

    notes = []
    for area in sorted(ranges, key=lambda area: len(area.columns)):  # a row beside a cell merged down is no title
        columns = [area.columns[0], *(index for index in area.columns[1:] if index in own_columns)]
        top = area.rows[0]
        if len(columns) > 1 and len(rows[top]) - rows[top].count(None) == 1:
            starts_row = columns[0] == used_columns[0]
            if starts_row and 2 * len(columns) > len(used_columns) and isinstance(area.value, str):
                notes.append(top)
            if starts_row or top > first_wide_row:  # otherwise it may be the one group name above the header
                continue
        if top > first_wide_row + 1 and len(area.rows) == 1 and is_total_label(str(area.value)):
            continue
        for index in area.rows:
            if n_own_cells[index]:
                for column in columns:
                    rows[index][column] = area.value
    return notes


def _ranges_within(rows: list[list[Any]], merged: Iterable[Corners]) -> list[_Range]:
    """The ranges that have a value, cut to the rows and columns that there are."""
    height, width = len(rows), len(rows[0])
    ranges = []
    for (top, left), (bottom, right) in merged:
        area_rows, area_columns = range(top, min(bottom + 1, height)), range(left, min(right + 1, width))
        if area_rows and area_columns and rows[top][left] not in (None, ""):
            ranges.append(_Range(area_rows, area_columns, rows[top][left]))
    if sum(len(area.rows) * len(area.columns) for area in ranges) > height * width:
        raise MorulaError("Its merged cells overlap, so it is damaged. Save it again, or as CSV.")
    return ranges
