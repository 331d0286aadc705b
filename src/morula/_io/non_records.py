"""Finding the rows below a header that are no records: empty rows, repeated headers, totals and closing notes.

Every frame here holds text. `skipped` maps the index of each row that is already known to be no record to its kind.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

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


class HeaderRow(NamedTuple):
    cells: list[str]
    could_be_a_record: bool  # if so, a copy is no record only below a copy of another row of the header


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


def repeated_headers(frame: pl.DataFrame, header: Sequence[HeaderRow], skipped: RowKinds) -> RowKinds:
    """Copies of the header's rows, and the title of one cell that may stand above each."""
    if frame.width < 2:
        return {}
    kinds: RowKinds = {}
    for position, (cells, could_be_a_record) in enumerate(header):
        if could_be_a_record and not kinds:
            continue
        for row in _copies_of(cells, frame):
            if could_be_a_record and row - 1 not in kinds:
                continue
            kinds[row] = RowKind.REPEATED_HEADER
            above = next((other for other in reversed(range(row)) if other not in skipped), None)
            if position == 0 and above is not None and _is_title(frame, above, is_survey=len(header) > 1):
                kinds[above] = RowKind.TITLE_OR_NOTE
    return kinds


def is_total_label(cell: str) -> bool:
    return _TOTAL_LABEL.match(cell) is not None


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


def _copies_of(cells: list[str], frame: pl.DataFrame) -> list[int]:
    longest = max(cells, key=len)
    column = frame.to_series(cells.index(longest))
    candidates = column.str.contains_any([longest], ascii_case_insensitive=True).arg_true()[:_MAX_CANDIDATES]
    lowered = [cell.lower() for cell in cells]
    return [row for row in candidates if [cell.lower() for cell in stripped_cells(frame, row)] == lowered]


def _is_title(frame: pl.DataFrame, row: int, *, is_survey: bool) -> bool:
    """A respondent who answered nothing has one cell too: an id."""
    cells = _filled_cells(frame, row)
    if frame.width <= 2 or len(cells) != 1:
        return False
    return not is_survey or (" " in cells[0] and frame[row, 0] is not None)


def _filled_cells(frame: pl.DataFrame, row: int) -> list[str]:
    return [cell for cell in stripped_cells(frame, row) if cell]


def _last_record(frame: pl.DataFrame, skipped: RowKinds) -> int | None:
    """The last row that is not skipped, unless that is the first."""
    return next((row for row in reversed(range(1, frame.height)) if row not in skipped), None)


def _subtotals(frame: pl.DataFrame) -> RowKinds:
    """Subtotals and grand totals, which may stand anywhere."""
    if frame.width < 2 or not any(frame.null_count().row(0)):
        return {}
    candidates = frame.to_series(0).str.contains(_SUBTOTAL_START).arg_true()[:_MAX_CANDIDATES]
    return {row: RowKind.TOTALS for row in candidates if _is_labelled_total(stripped_cells(frame, row))}


def _is_labelled_total(cells: list[str]) -> bool:
    words = [cell for cell in cells if cell not in ("", "-") and not looks_like_number(cell)]
    return len(cells) > 1 and len(words) == 1 and is_total_label(words[0])


def _is_closing_total(frame: pl.DataFrame, row: int) -> bool:
    """A label that another row shares, as "mean" may be shared, is a level of its column."""
    cells = stripped_cells(frame, row)
    if not _is_labelled_total(cells):
        return False
    label_index = next(index for index, cell in enumerate(cells) if is_total_label(cell))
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
