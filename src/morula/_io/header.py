"""Where a table starts, judged from the first rows of a text file or a sheet."""

from collections import Counter
from typing import NamedTuple

import polars as pl

from morula._io.header_guess import FirstRow, Row, counts_up, is_value
from morula._io.known import Known
from morula._io.options import FileOptions, NoRowsError
from morula._table.source import made_up_names
from morula._types import Array

HEAD_ROWS = 200

_TITLE_ROWS = 30  # that may stand above a table


class Bounds(NamedTuple):
    width: int
    least_width: int  # a line may lack the cell after a trailing separator
    header: Row | None
    body: int  # the first record's place among the rows
    skipped: list[tuple[int, str]]  # the place of each row above it that held something, and what it was
    keeps_header_copies: bool = False  # whether a record could look just like the header
    keeps_blank_rows: bool = False  # whether a record could be blank throughout
    keeps_empty_columns: bool = False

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
            kept = [
                name
                for name, has_cells in zip(self.names(), filled, strict=True)
                if has_cells or self.keeps_empty_columns
            ]
            return dict(zip(kept, made_up_names(len(kept)), strict=True))
        return {
            n: n for n, given, has_cells in zip(self.names(), self.header, filled, strict=True) if given or has_cells
        }

    def first_is_unnamed(self, kept: dict[str, str]) -> bool:
        return self.header is not None and not self.header[0] and self.names()[0] in kept


def kept_columns(frame: pl.DataFrame, names: dict[str, str]) -> pl.DataFrame:
    return pl.DataFrame([frame.get_column(old).alias(new) for old, new in names.items()])


def find_bounds(rows: list[Row], options: FileOptions) -> Bounds:
    """`rows` hold stripped cells."""
    width = _usual_width(rows[options.skip_rows or 0 :], options.skip_rows)
    start, has_header = _table_start(rows, width, options)
    width = max(width, len(_trimmed(rows[start]))) if len(rows[start]) > width else width
    grid = [row[:width] + [""] * (width - len(row)) for row in rows]
    first = FirstRow(grid[start], grid[start + 1 :])
    trailing = width > 1 and not any(row[-1] for row in grid[start:])
    bounds = Bounds(
        width,
        width - trailing,
        None,
        start,
        [(at, "a title or note") for at in range(start) if any(rows[at])],
        keeps_blank_rows=first.may_have_blank_records(),
        keeps_empty_columns=options.known is not None and options.known.width == width,
    )
    if not (first.is_header() if has_header is None else has_header):
        return bounds
    header = grid[start]
    if len(rows[start]) == width - 1 and not trailing and first.has_row_names():
        header = ["", *header[:-1]]  # as R writes it
    bounds = bounds._replace(header=header, body=start + 1, keeps_header_copies=first.could_be_a_record())
    if start + 1 < len(grid) and len(first.body) > 3 and not options.keep_rows:
        return _past_second_header_row(bounds, header, grid[start + 1], first, options)
    return bounds


def _usual_width(rows: list[Row], skipped: int | None) -> int:
    lengths = Counter(len(row) for row in rows if any(row))
    if not lengths:
        raise NoRowsError("It has no rows" + (f" after the {skipped} that were skipped." if skipped else "."))
    return max(
        lengths,
        key=lambda length: (length > 1 or 2 * lengths[length] > lengths.total() + 2, lengths[length], length),
    )


def _table_start(rows: list[Row], width: int, options: FileOptions) -> tuple[int, bool | None]:
    """The table's first row and, if that need not be guessed, whether it is a header."""
    filled = [at for at in range(options.skip_rows or 0, len(rows)) if any(rows[at])]
    guess = filled[0] if options.skip_rows is not None else _first_table_row(rows, width)
    guess = next(at for at in filled if at >= guess)
    known = options.known or Known(())
    for at in (at for at in filled if at <= guess):
        if options.header is not False and known.is_header(rows[at]):
            return at, True
        if options.header is not True and known.is_record(rows[at]) and not _numbers_the_columns(rows[at]):
            return at, False
    return guess, options.header


def _numbers_the_columns(row: Row) -> bool:
    """As pandas heads a frame that it made from an array."""
    return row[0] == "0" and counts_up(row)


def _past_second_header_row(bounds: Bounds, header: Row, second: Row, first: FirstRow, options: FileOptions) -> Bounds:
    if options.known is not None and options.known.is_record(second, header):
        return bounds
    if options.skip_rows is None and _are_groups(header) and first.are_names(second):
        names = [name or group for name, group in zip(second, header, strict=True)]
        skipped = [*bounds.skipped, (bounds.body - 1, "group names above the header")]
        return bounds._replace(header=names, body=bounds.body + 1, skipped=skipped, keeps_header_copies=False)
    if first.are_units(second):
        return bounds._replace(body=bounds.body + 1, skipped=[*bounds.skipped, (bounds.body, "units")])
    return bounds


def _trimmed(row: Row) -> Row:
    return row[: max(at for at, cell in enumerate(row) if cell) + 1]


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _first_table_row(rows: list[Row], width: int) -> int:
    """Titles and notes fill few cells, or stand apart above a fuller row."""
    fullest = max(_filled(row[:width]) for row in rows)
    start = 0
    for at, row in enumerate(rows[:_TITLE_ROWS]):
        above = [_filled(other) for other in rows[:at] if any(other)]
        if above and not any(rows[at - 1]) and _filled(row) == fullest > max(above) and not any(map(is_value, row)):
            start = at
            break
    for at in range(start, len(rows)):
        filled, cells = _filled(rows[at]), len(rows[at])
        is_record = cells >= width and any(map(is_value, rows[at])) and not rows[at][0].endswith(":") and filled > 2
        if is_record or (2 * filled > fullest and (cells >= width or filled > 1)):
            return at
    return start


def _are_groups(row: Row) -> bool:
    return len(set(row) - {""}) < len(row) - 1 or not all(row[1:])
