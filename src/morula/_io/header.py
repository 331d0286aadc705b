"""Where a table starts and what its columns are called, from the first rows of a text file or a sheet."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from morula._io.group_header import MAX_LEVELS
from morula._io.header_guess import MIN_ROWS_FOR_UNITS, FirstRow, Row, counts_up, is_value
from morula._io.header_rows import Header, Records, distinct_names
from morula._io.known import Known
from morula._io.non_records import HeaderRow
from morula._io.options import FileOptions, NoRowsError
from morula._io.skipped import RowKind
from morula._io.tall_header import known_names, tall_header
from morula._table.column_info import NO_INFO, ColumnInfo
from morula._table.source import made_up_names
from morula._types import Array

_HEAD_ROWS = 200  # that are examined, after any that the user skips
_MAX_TITLE_ROWS = 30  # that may stand above a table, apart from it
_MIN_RECORD_CELLS = 3  # filled cells, for a sparse row with a value to be a record and not a label with its value


class Bounds(NamedTuple):
    width: int
    min_width: int  # a line may lack the cell after a trailing separator
    header: Row | None  # a name for each column, which may be empty or repeated
    body_start: int  # the index of the first row below the header
    skipped: dict[int, RowKind]  # by index, the other rows above the body that are not empty
    header_rows: Sequence[HeaderRow] = ()  # as they would stand if the file repeated them
    info: Sequence[ColumnInfo] = ()  # for each column, if there is a header
    keeps_empty_rows: bool = False  # whether a record could be missing in every column
    keeps_empty_columns: bool = False

    def names(self) -> list[str]:
        """A distinct name for every column. One that the header repeats is numbered."""
        return distinct_names(self.header or [""] * self.width)

    def info_by_name(self) -> dict[str, ColumnInfo]:
        return {name: info for name, info in zip(self.names(), self.info, strict=False) if info != NO_INFO}

    def kept_names(self, has_cells: Array) -> dict[str, str]:
        """The final name of each column that has a name or a cell, by its name in `names`."""
        if self.header is not None:
            header_cells = zip(self.header, *(row.cells for row in self.header_rows[1:]), strict=True)
            columns = zip(self.names(), header_cells, has_cells, strict=True)
            return {name: name for name, given, is_filled in columns if any(given) or is_filled}
        kept = self.names()
        if not self.keeps_empty_columns:
            kept = [name for name, is_filled in zip(kept, has_cells, strict=True) if is_filled]
        return dict(zip(kept, made_up_names(len(kept)), strict=True))

    def first_is_unnamed(self, kept_names: dict[str, str]) -> bool:
        return self.header is not None and not self.header[0] and self.names()[0] in kept_names


def n_head_rows(options: FileOptions) -> int:
    """How many rows `find_bounds` should be given."""
    return _HEAD_ROWS + (options.skip_rows or 0)


def find_bounds(rows: list[Row], options: FileOptions, spread_rows: list[Row] | None = None) -> Bounds:
    """`rows` hold stripped cells. In `spread_rows`, a sheet's merged cells also fill their ranges."""
    spread_rows = spread_rows or rows
    width = _usual_width(rows, options.skip_rows)
    first_full = _first_full_row(rows, width, options)
    start, header = _find_tall_header(spread_rows, first_full, width, options)
    has_header: bool | None = True
    if header is None:
        start, has_header = _table_start(rows, first_full, options)

    width = max(width, _filled_width(rows[start])) if header is None else len(header.names)
    grid = _grid(spread_rows[start:], width)
    first = FirstRow(grid[0], grid[1:] if header is None else Records(grid, header.n_rows).rows)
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

    if header is None:
        if len(rows[start]) == width - 1 and not has_trailing_separator and first.has_row_names():
            grid[0] = ["", *grid[0][:-1]]  # as R writes it
        header = _with_units(Header.of_names(grid[0]), first, grid, options)
    elif header.kinds[-1] is None:
        header = _with_units(header, first, grid, options)
    unspread_rows = _grid(rows[start : start + header.n_rows], width)
    names = known_names(header.names, unspread_rows, options.known or Known(()))
    return _below_header(bounds, header._replace(names=names), first, grid)


def _grid(rows: list[Row], width: int) -> list[Row]:
    return [row[:width] + [""] * (width - len(row)) for row in rows]


def _find_tall_header(rows: list[Row], first_full: int, width: int, options: FileOptions) -> tuple[int, Header | None]:
    """A header of several rows, and the index of its first. That may be sparse, and so above the first full row."""
    if options.header is False or options.keep_rows:
        return first_full, None
    known = options.known or Known(())
    width = max(width, _filled_width(rows[first_full]))
    earliest = max(options.skip_rows or 0, first_full - MAX_LEVELS - 1)
    for start in range(earliest, first_full + 1):
        if not any(rows[start][:width]):
            continue
        grid = _grid(rows[start:], width)
        header = tall_header(grid, known, may_be_title=start < first_full, may_have_groups=options.skip_rows is None)
        if header is not None and not any(map(any, rows[start + header.n_rows : first_full])):
            return start, header
    return first_full, None


def _with_units(header: Header, first: FirstRow, grid: list[Row], options: FileOptions) -> Header:
    """The header and the row below it, if that holds units."""
    if options.keep_rows or len(first.body) < MIN_ROWS_FOR_UNITS:
        return header
    row = grid[header.n_rows]
    if options.known is not None and options.known.is_record(row, header.names):
        return header
    return header.with_row(RowKind.UNITS) if first.are_units(row) else header


def _below_header(bounds: Bounds, header: Header, first: FirstRow, grid: list[Row]) -> Bounds:
    """Move the start of the body past the header, which is at the top of `grid`."""
    records = Records(grid, header.n_rows)
    header_rows = [HeaderRow(grid[0], first.could_be_a_record())]
    for row, kind in zip(grid[1:], header.kinds[1:], strict=False):
        if kind is not RowKind.EMPTY:
            is_like_answers = all(records.hold(cell, index) for index, cell in enumerate(row) if cell)
            header_rows.append(HeaderRow(row, is_like_answers or kind is RowKind.UNITS))
    skipped = {index: kind for index, kind in enumerate(header.kinds, bounds.body_start) if kind is not None}
    return bounds._replace(
        header=header.names,
        body_start=bounds.body_start + header.n_rows,
        skipped=bounds.skipped | skipped,
        header_rows=header_rows,
        info=header.info,
    )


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


def _first_full_row(rows: list[Row], width: int, options: FileOptions) -> int:
    """The index of the first row that is neither skipped nor sparse, as a title is."""
    earliest = _first_row_below_titles(rows, width) if options.skip_rows is None else options.skip_rows
    return next(index for index in range(earliest, len(rows)) if any(rows[index]))


def _table_start(rows: list[Row], first_full: int, options: FileOptions) -> tuple[int, bool | None]:
    """The index of the table's first row, and whether it is a header: None if that remains to be guessed."""
    known = options.known or Known(())
    for index in range(options.skip_rows or 0, first_full + 1):
        row = rows[index]
        if not any(row):
            continue
        if options.header is not False and known.is_header(row):
            return index, True
        if options.header is not True and known.is_record(row) and not _numbers_the_columns(row):
            return index, False
    return first_full, options.header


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


def _n_filled(row: Row) -> int:
    return sum(map(bool, row))


def _filled_width(row: Row) -> int:
    """The number of cells up to the last that is filled."""
    return next(index + 1 for index in reversed(range(len(row))) if row[index])
