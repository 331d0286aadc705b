"""Finding the rows below a header that are no records: empty rows, repeated headers, totals and closing notes.

Every frame here holds text. `skipped` maps the index of each row that is already known to be no record to its kind.
"""

import re

import numpy as np
import polars as pl

from morula._io.skipped import RowKind
from morula._table.decimals import MarkEvidence
from morula._table.numbers import NumberFormat, looks_like_number, parse_numbers

RowKinds = dict[int, RowKind]

_TOTAL_LABEL = re.compile(
    r"(?i)^\s*(?:(?:grand |sub ?-?)?totals?|totale|totaal|sum|summe|gesamt|average|mean)\s*:?\s*$"
)
_SUBTOTAL_START = r"(?i)^\s*(?:grand |sub ?-?)total"
_NOTE_START = re.compile(
    r"(?i)\s*(?:(?:source|note|generated|exported|printed|created|end of|copyright)\w*\b.*\s|[*©]|# |```|\(\d+ row)"
)

_TAIL_ROWS = 20  # at the end of a table, where closing notes are looked for
_MAX_CANDIDATES = 10_000  # rows that match a quick search, and are then checked one by one

# A last row without a label holds totals if its numbers are the sums of their columns.
_MIN_SUMMED_ROWS = 5
_SUMS_CHECKED = 3  # columns, from the right
_SUM_TOLERANCE = 1e-4  # relative
_MIN_SUM_TO_LARGEST = 2  # a sum must be more than this many times its largest term
_DECIMAL_MARK_CELLS = 200  # at the end of a column, that show its decimal mark


def stripped_cells(frame: pl.DataFrame, row: int) -> list[str]:
    return [(cell or "").strip() for cell in frame.row(row)]


def empty_rows(frame: pl.DataFrame) -> list[int]:
    """Each column is checked only in the rows that are empty so far."""
    rows = None
    for column in frame.iter_columns():
        cells = column if rows is None else column.gather(rows)
        still_empty = (cells.str.strip_chars() == "").fill_null(True).arg_true()
        rows = still_empty if rows is None else rows.gather(still_empty)
        if rows.is_empty():
            break
    return [] if rows is None else rows.to_list()


def repeated_headers(frame: pl.DataFrame, header: list[str], skipped: RowKinds) -> RowKinds:
    """Copies of the header, and the title of one cell that may stand above each."""
    if frame.width < 2:
        return {}
    longest_name = max(header, key=len)
    column = frame.to_series(header.index(longest_name))
    candidates = column.str.contains_any([longest_name], ascii_case_insensitive=True).arg_true()
    lower_header = [name.lower() for name in header]

    kinds: RowKinds = {}
    for row in candidates[:_MAX_CANDIDATES]:
        if [cell.lower() for cell in stripped_cells(frame, row)] != lower_header:
            continue
        kinds[row] = RowKind.REPEATED_HEADER
        above = next((other for other in reversed(range(row)) if other not in skipped), None)
        if above is not None and frame.width > 2 and len(_filled_cells(frame, above)) == 1:
            kinds[above] = RowKind.TITLE_OR_NOTE
    return kinds


def totals(frame: pl.DataFrame, skipped: RowKinds, *, starts_table: bool, ends_table: bool) -> RowKinds:
    """Rows labelled as totals beside nothing but numbers, and a last row that is the sum of all rows above."""
    kinds = _subtotals(frame)
    if not ends_table:
        return kinds
    row = _last_record(frame, skipped)
    while row is not None and len(kinds) < frame.height:
        may_lack_label = starts_table and not kinds
        is_total = _is_closing_total(frame, row) or (may_lack_label and _sums_rows_above(frame, row))
        if not is_total:
            break
        kinds[row] = RowKind.TOTALS
        row = _last_record(frame, skipped | kinds)
    return kinds


def closing_notes(frame: pl.DataFrame, skipped: RowKinds) -> RowKinds:
    """Rows of one cell at the end that stand apart from the records, or that begin as notes do."""
    if frame.width < 2:
        return {}
    kinds: RowKinds = {}
    undecided: list[int] = []
    for row in range(frame.height - 1, max(0, frame.height - _TAIL_ROWS), -1):
        cells = _filled_cells(frame, row)
        if row in skipped or _is_labelled_total(stripped_cells(frame, row)):
            kinds |= dict.fromkeys(undecided, RowKind.TITLE_OR_NOTE)
        elif len(cells) != 1 or looks_like_number(cells[0]):
            break
        elif _NOTE_START.match(cells[0]):
            kinds[row] = RowKind.TITLE_OR_NOTE
        else:
            undecided.append(row)
    return kinds


def _filled_cells(frame: pl.DataFrame, row: int) -> list[str]:
    return [cell for cell in stripped_cells(frame, row) if cell]


def _last_record(frame: pl.DataFrame, skipped: RowKinds) -> int | None:
    """The last row that is not skipped, unless that is the first."""
    return next((row for row in reversed(range(1, frame.height)) if row not in skipped), None)


def _subtotals(frame: pl.DataFrame) -> RowKinds:
    """Subtotals and grand totals, which may stand anywhere."""
    if frame.width < 2 or not any(column.has_nulls() for column in frame.iter_columns()):
        return {}
    candidates = frame.to_series(0).str.contains(_SUBTOTAL_START).arg_true()[:_MAX_CANDIDATES]
    return {row: RowKind.TOTALS for row in candidates if _is_labelled_total(stripped_cells(frame, row))}


def _is_labelled_total(cells: list[str]) -> bool:
    words = [cell for cell in cells if cell not in ("", "-") and not looks_like_number(cell)]
    return len(cells) > 1 and len(words) == 1 and _TOTAL_LABEL.match(words[0]) is not None


def _is_closing_total(frame: pl.DataFrame, row: int) -> bool:
    """A label that another row shares, as "mean" may be shared, is a level of its column."""
    cells = stripped_cells(frame, row)
    if not _is_labelled_total(cells):
        return False
    label_index = next(index for index, cell in enumerate(cells) if _TOTAL_LABEL.match(cell))
    column = frame.to_series(label_index)
    return bool((column == column[row]).sum() == 1)


def _sums_rows_above(frame: pl.DataFrame, row: int) -> bool:
    cells = stripped_cells(frame, row)
    number_indices = [index for index, cell in enumerate(cells) if looks_like_number(cell)]
    n_words = sum(map(bool, cells)) - len(number_indices)
    if row < _MIN_SUMMED_ROWS or not number_indices or n_words > 1:
        return False
    return all(_ends_in_sum(frame.to_series(index)[: row + 1]) for index in number_indices[-_SUMS_CHECKED:])


def _ends_in_sum(column: pl.Series) -> bool:
    proofs = MarkEvidence.of(column.drop_nulls().tail(_DECIMAL_MARK_CELLS)).proofs
    decimal = "," if proofs[","] > proofs["."] else "."
    numbers = parse_numbers(column, NumberFormat(decimal))
    terms = np.nan_to_num(numbers[:-1])
    last = numbers[-1]
    is_sum = np.isclose(terms.sum(), last, rtol=_SUM_TOLERANCE)
    return bool(is_sum and abs(last) > _MIN_SUM_TO_LARGEST * np.abs(terms).max())
