"""Where a table starts and what its columns are called, from the first rows of a text file or a sheet."""

from collections import Counter
from typing import NamedTuple

from morula._io.header_guess import MIN_ROWS_FOR_UNITS, FirstRow, Row, counts_up, is_value
from morula._io.known import Known
from morula._io.options import FileOptions, NoRowsError
from morula._io.skipped import RowKind
from morula._table.source import made_up_names
from morula._types import Array

_HEAD_ROWS = 200  # that are examined, after any that the user skips
_MAX_TITLE_ROWS = 30  # that may stand above a table, apart from it
_MIN_RECORD_CELLS = 3  # filled cells, for a sparse row with a value to be a record and not a label with its value


class Bounds(NamedTuple):
    width: int
    min_width: int  # a line may lack the cell after a trailing separator
    header: Row | None
    body_start: int  # the index of the first row below the header
    skipped: dict[int, RowKind]  # by index, the other rows above the body that are not empty
    keeps_header_copies: bool = False  # whether a record could look just like the header
    keeps_empty_rows: bool = False  # whether a record could be missing in every column
    keeps_empty_columns: bool = False

    def names(self) -> list[str]:
        """A distinct name for every column. One that the header repeats is numbered."""
        fallbacks = made_up_names(self.width)
        names: dict[str, None] = {}
        for given, fallback in zip(self.header or fallbacks, fallbacks, strict=True):
            name = stem = given or fallback
            copy = 1
            while name in names:
                copy += 1
                name = f"{stem}_{copy}"
            names[name] = None
        return list(names)

    def kept_names(self, has_cells: Array) -> dict[str, str]:
        """The final name of each column that has a name or a cell, by its name in `names`."""
        if self.header is not None:
            columns = zip(self.names(), self.header, has_cells, strict=True)
            return {name: name for name, given, is_filled in columns if given or is_filled}
        kept = self.names()
        if not self.keeps_empty_columns:
            kept = [name for name, is_filled in zip(kept, has_cells, strict=True) if is_filled]
        return dict(zip(kept, made_up_names(len(kept)), strict=True))

    def first_is_unnamed(self, kept_names: dict[str, str]) -> bool:
        return self.header is not None and not self.header[0] and self.names()[0] in kept_names


def n_head_rows(options: FileOptions) -> int:
    """How many rows `find_bounds` should be given."""
    return _HEAD_ROWS + (options.skip_rows or 0)


def find_bounds(rows: list[Row], options: FileOptions) -> Bounds:
    """`rows` hold stripped cells."""
    width = _usual_width(rows, options.skip_rows)
    start, has_header = _table_start(rows, width, options)
    width = max(width, _filled_width(rows[start]))
    grid = [row[:width] + [""] * (width - len(row)) for row in rows[start:]]
    first = FirstRow(grid[0], grid[1:])
    has_trailing_separator = width > 1 and not any(row[-1] for row in grid)
    bounds = Bounds(
        width=width,
        min_width=width - 1 if has_trailing_separator else width,
        header=None,
        body_start=start,
        skipped={index: RowKind.TITLE_OR_NOTE for index in range(start) if any(rows[index])},
        keeps_empty_rows=first.may_have_empty_records(),
        keeps_empty_columns=options.known is not None and options.known.width == width,
    )
    if has_header is None:
        has_header = first.is_header()
    if not has_header:
        return bounds

    header = grid[0]
    if len(rows[start]) == width - 1 and not has_trailing_separator and first.has_row_names():
        header = ["", *header[:-1]]  # as R writes it
    bounds = bounds._replace(header=header, body_start=start + 1, keeps_header_copies=first.could_be_a_record())
    if len(first.body) >= MIN_ROWS_FOR_UNITS and not options.keep_rows:
        return _past_second_header_row(bounds, header, grid[1], first, options)
    return bounds


def _usual_width(rows: list[Row], skip_rows: int | None) -> int:
    """The commonest number of cells. Rows of one cell may be titles, so they win only as a clear majority."""
    counts = Counter(len(row) for row in rows[skip_rows or 0 :] if any(row))
    if not counts:
        raise NoRowsError(
            f"It has no rows after the {skip_rows} that were skipped." if skip_rows else "It has no rows."
        )
    n_wider = counts.total() - counts[1]
    if n_wider == 0 or counts[1] > n_wider + 2:
        return 1
    return max((width for width in counts if width > 1), key=lambda width: (counts[width], width))


def _table_start(rows: list[Row], width: int, options: FileOptions) -> tuple[int, bool | None]:
    """The index of the table's first row, and whether it is a header: None if that remains to be guessed."""
    filled_rows = [index for index in range(options.skip_rows or 0, len(rows)) if any(rows[index])]
    earliest = _first_row_below_titles(rows, width) if options.skip_rows is None else 0
    guess = next(index for index in filled_rows if index >= earliest)

    known = options.known or Known(())
    for index in filled_rows:
        if index > guess:
            break
        row = rows[index]
        if options.header is not False and known.is_header(row):
            return index, True
        if options.header is not True and known.is_record(row) and not _numbers_the_columns(row):
            return index, False
    return guess, options.header


def _numbers_the_columns(row: Row) -> bool:
    """As pandas heads a frame that it made from an array."""
    return row[0] == "0" and counts_up(row)


def _first_row_below_titles(rows: list[Row], width: int) -> int:
    """Titles and notes fill few cells, or stand apart above a fuller row."""
    most_filled = max(_n_filled(row[:width]) for row in rows)
    start = _header_below_gap(rows, most_filled)
    for index in range(start, len(rows)):
        row = rows[index]
        n_filled = _n_filled(row)
        is_wide = len(row) >= width
        is_mostly_filled = 2 * n_filled > most_filled and (is_wide or n_filled > 1)
        if is_mostly_filled or (is_wide and _is_sparse_record(row)):
            return index
    return start


def _header_below_gap(rows: list[Row], most_filled: int) -> int:
    """The index of a full row of words that an empty row parts from sparser rows above, or else 0."""
    most_filled_above = 0
    for index, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        follows_gap = most_filled_above > 0 and not any(rows[index - 1])
        is_first_full_row = _n_filled(row) == most_filled > most_filled_above
        if follows_gap and is_first_full_row and not any(map(is_value, row)):
            return index
        most_filled_above = max(most_filled_above, _n_filled(row))
    return 0


def _is_sparse_record(row: Row) -> bool:
    return _n_filled(row) >= _MIN_RECORD_CELLS and not row[0].endswith(":") and any(map(is_value, row))


def _past_second_header_row(bounds: Bounds, header: Row, second: Row, first: FirstRow, options: FileOptions) -> Bounds:
    """Start the body a row later, if the second row holds the real names or the units."""
    if options.known is not None and options.known.is_record(second, header):
        return bounds
    second_index = bounds.body_start
    if options.skip_rows is None and _are_group_names(header) and first.are_names(second):
        return bounds._replace(
            header=[name or group for name, group in zip(second, header, strict=True)],
            body_start=second_index + 1,
            skipped=bounds.skipped | {second_index - 1: RowKind.GROUP_NAMES},
            keeps_header_copies=False,
        )
    if first.are_units(second):
        return bounds._replace(body_start=second_index + 1, skipped=bounds.skipped | {second_index: RowKind.UNITS})
    return bounds


def _are_group_names(row: Row) -> bool:
    """A name that spans several columns is repeated, or followed by empty cells."""
    n_distinct = len(set(row) - {""})
    return n_distinct < len(row) - 1 or not all(row[1:])


def _n_filled(row: Row) -> int:
    return sum(map(bool, row))


def _filled_width(row: Row) -> int:
    """The number of cells up to the last that is filled."""
    return next(index + 1 for index in reversed(range(len(row))) if row[index])
