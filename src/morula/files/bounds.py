"""Where a table starts, judged from the first rows of a text file or a sheet."""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from morula.arrays import Array
from morula.errors import MorulaError
from morula.files.options import FileOptions
from morula.table.dates import is_date
from morula.table.numbers import looks_like_number
from morula.table.source import made_up_names
from morula.table.words import NO_VALUE

HEAD_ROWS = 200

_BRACKETED = re.compile(r"[(\[].*[)\]]")

Row = list[str]


class Bounds(NamedTuple):
    width: int
    least_width: int  # a line may lack the cell after a trailing separator
    header: Row | None
    body: int  # the first record's place among the rows
    skipped: list[tuple[int, str]]  # the place of each row above it that held something, and what it was

    def names(self) -> list[str]:
        made_up = made_up_names(self.width)
        names: dict[str, None] = {}
        for given, fallback in zip(self.header or made_up, made_up, strict=True):
            name, copy = given or fallback, 1
            while name in names:
                copy += 1
                name = f"{given or fallback}_{copy}"
            names[name] = None
        return list(names)

    def kept_names(self, filled: Array) -> dict[str, str]:
        """The final name of each column that has a name or a cell."""
        if self.header is None:
            kept = [name for name, has_cells in zip(self.names(), filled, strict=True) if has_cells]
            return dict(zip(kept, made_up_names(len(kept)), strict=True))
        return {
            n: n for n, given, has_cells in zip(self.names(), self.header, filled, strict=True) if given or has_cells
        }


def kept_columns(frame: pl.DataFrame, names: dict[str, str]) -> pl.DataFrame:
    return pl.DataFrame([frame.get_column(old).alias(new) for old, new in names.items()])


def find_bounds(rows: list[Row], options: FileOptions) -> Bounds:
    """`rows` hold stripped cells."""
    start = options.skip_rows or 0
    lengths = Counter(len(row) for row in rows[start:] if any(row))
    if not lengths:
        raise MorulaError("It has no rows" + (f" after the {start} that were skipped." if start else "."))
    width = max(
        lengths,
        key=lambda length: (length > 1 or 2 * lengths[length] > lengths.total() + 2, lengths[length], length),
    )
    if options.skip_rows is None:
        start = _first_table_row(rows, width)
    start = next(at for at in range(start, len(rows)) if any(rows[at]))
    width = max(width, len(_trimmed(rows[start]))) if len(rows[start]) > width else width
    grid = [row[:width] + [""] * (width - len(row)) for row in rows]
    first = [cell.lower() for cell in grid[start]]
    body = [row for row in grid[start + 1 :] if any(row) and [cell.lower() for cell in row] != first]
    columns = _Columns(body[1:] if len(body) > 3 else body, width)
    skipped = [(at, "a title or note") for at in range(start) if any(rows[at])]
    trailing = width > 1 and not any(row[-1] for row in grid[start:])
    if not (columns.is_header(grid[start], body) if options.header is None else options.header):
        return Bounds(width, width - trailing, None, start, skipped)
    header = grid[start]
    if len(rows[start]) == width - 1 and not trailing and columns.has_row_names():
        header = ["", *header[:-1]]  # as R writes it
    after = start + 1
    if after < len(grid) and len(body) > 3 and not options.keep_rows:
        if options.skip_rows is None and _are_groups(header) and columns.are_names(grid[after]):
            skipped.append((start, "group names above the header"))
            header, after = (
                [name or group for name, group in zip(grid[after], header, strict=True)],
                after + 1,
            )
        elif columns.are_units(grid[after]):
            skipped.append((after, "units"))
            after += 1
    return Bounds(width, width - trailing, header, after, skipped)


def _trimmed(row: Row) -> Row:
    return row[: max(at for at, cell in enumerate(row) if cell) + 1]


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _first_table_row(rows: list[Row], width: int) -> int:
    """Titles and notes fill few cells, or stand apart above a fuller row."""
    fullest = max(_filled(row[:width]) for row in rows)
    start = 0
    for at, row in enumerate(rows[:30]):
        above = [_filled(other) for other in rows[:at] if any(other)]
        if above and not any(rows[at - 1]) and _filled(row) == fullest > max(above) and not any(map(_is_value, row)):
            start = at
            break
    for at in range(start, len(rows)):
        filled, cells = _filled(rows[at]), len(rows[at])
        is_record = cells >= width and any(map(_is_value, rows[at])) and not rows[at][0].endswith(":") and filled > 2
        if is_record or (2 * filled > fullest and (cells >= width or filled > 1)):
            return at
    return start


def _is_value(cell: str) -> bool:
    return looks_like_number(cell) or (cell[-1:].isalnum() and is_date(cell))


def _are_groups(row: Row) -> bool:
    return len(set(row) - {""}) < len(row) - 1 or not all(row[1:])


class _Columns:
    """What the rows below a possible header hold."""

    def __init__(self, body: list[Row], width: int) -> None:
        self.cells = [[cell for row in body if (cell := row[at].lower()) not in NO_VALUE] for at in range(width)]
        self.numeric = [bool(c) and sum(map(_is_value, c[:20])) >= 0.8 * len(c[:20]) for c in self.cells]

    def _over_numbers(self, row: Row) -> list[str]:
        return [
            cell for cell, numeric in zip(row, self.numeric, strict=True) if numeric and cell.lower() not in NO_VALUE
        ]

    def _recurring(self, row: Row) -> int:
        return sum(cell.lower() in cells for cell, cells, n in zip(row, self.cells, self.numeric, strict=True) if not n)

    def has_row_names(self) -> bool:
        return len(set(self.cells[0])) == len(self.cells[0])

    def is_header(self, row: Row, body: list[Row]) -> bool:
        over_numbers = self._over_numbers(row)
        values = [cell for cell in over_numbers if _is_value(cell)]
        words = len(over_numbers) - len(values)
        if _counts_up(values) and sum(_counts_up(self._over_numbers(other)) for other in body) <= len(body) // 20:
            return True
        if over_numbers and not (words and values):
            return bool(words)
        repeating = [at for at, c in enumerate(self.cells) if not self.numeric[at] and len(set(c)) < 0.7 * len(c)]
        recurring = sum(any(other[at].lower() == row[at].lower() for other in body) for at in repeating if row[at])
        return words + len(repeating) - recurring > len(values) + recurring or not (values or recurring)

    def are_names(self, row: Row) -> bool:
        named = [cell for cell in row if cell]
        distinct_words = len(set(named)) == len(named) >= len(row) - 1 and not any(map(_is_value, named))
        return distinct_words and not self._recurring(row) and not any(map(_BRACKETED.fullmatch, named))

    def are_units(self, row: Row) -> bool:
        units = self._over_numbers(row)
        if set(row) == {"", "-"}:  # a dash for each column that has no unit
            return True
        if not units or any(map(_is_value, row)) or self._recurring(row):
            return False
        others = [cell for cell in row if cell.lower() not in NO_VALUE and cell not in units]
        return len(set(units)) > 1 or all(map(_BRACKETED.fullmatch, others))


def _counts_up(cells: list[str]) -> bool:
    """Years, or columns numbered from 0 or 1."""
    if len(cells) < 2 or not all(cell.isdecimal() and len(cell) < 5 for cell in cells):
        return False
    numbers = [int(cell) for cell in cells]
    steps = {after - before for before, after in pairwise(numbers)}
    years = 1900 <= numbers[0] <= numbers[-1] <= 2100 and steps <= {1, 2, 5, 10}
    return years or (steps == {1} and numbers[0] == 0 and len(numbers) > 2)
