"""Which rows below the header are records: not empty rows, repeated headers, totals or closing notes."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from morula._io.header import Bounds
from morula._io.options import FileOptions
from morula._messages import Note
from morula._table.decimals import MarkEvidence
from morula._table.numbers import NumberFormat, looks_like_number, parse_numbers
from morula._types import Array
from morula.errors import MorulaError

_TOTAL = r"(?i)^\s*(?:(?:grand |sub ?-?)?totals?|totale|totaal|sum|summe|gesamt|average|mean)\s*:?\s*$"
_NOTE = re.compile(
    r"(?i)\s*(?:(?:source|note|generated|exported|printed|created|end of|copyright)\w*\b.*\s|[*©]|# |```|\(\d+ row)"
)
_TAIL_ROWS = 20
_SHORT_CURE = "The file may be cut short: mend the line, or read the missing cells as blanks with --pad-rows."
_LONG_CURE = "Quote the cell that holds the separator, or give --separator."


class Piece(NamedTuple):
    """Rows of text, the line on which each starts, and how many cells it had."""

    frame: pl.DataFrame
    lines: Array
    cells: Array | None = None  # None if every row had them all


def other_rows(piece: Piece, bounds: Bounds, options: FileOptions, *, first: bool, last: bool) -> dict[int, str]:
    """The places of the rows that are no records, and what each is. A ragged record is refused."""
    frame = piece.frame
    empty = _empty_rows(frame)
    if bounds.keeps_blank_rows:
        empty = [row for row in empty if piece.cells is not None and piece.cells[row] < bounds.least_width]
    found = dict.fromkeys(empty, "empty")
    if not options.keep_rows:
        found |= {} if bounds.keeps_header_copies else _repeated_headers(frame, bounds.header, found)
        found |= _totals(frame, found, last=last, whole=first and last)
        if last:
            found |= _closing_notes(piece, found)
            found |= _totals(frame, found, last=True, whole=first)
    if (known := options.known) is not None:
        doubtful = [row for row, what in found.items() if what in ("totals", "a title or note")]
        for row in doubtful:
            if known.holds_an_answer(_cells(frame, row), bounds.header):
                del found[row]
    if piece.cells is not None:
        least = 0 if options.pad_rows else bounds.least_width
        for row in np.flatnonzero((piece.cells < least) | (piece.cells > bounds.width)).tolist():
            if row not in found or piece.cells[row] > bounds.width:
                cure = _SHORT_CURE if piece.cells[row] < least else _LONG_CURE
                raise MorulaError(
                    f"Line {piece.lines[row]} has {piece.cells[row]} cells, but the table has "
                    f"{bounds.least_width} columns. {cure}"
                )
    return found


def _cells(frame: pl.DataFrame, row: int) -> list[str]:
    return [(cell or "").strip() for cell in frame.row(row)]


def _empty_rows(frame: pl.DataFrame) -> list[int]:
    rows = None
    for column in frame.iter_columns():
        cells = column if rows is None else column.gather(rows)
        blank = (cells.str.strip_chars() == "").fill_null(True).arg_true()
        rows = blank if rows is None else rows.gather(blank)
        if rows.is_empty():
            break
    return [] if rows is None else rows.to_list()


def _repeated_headers(frame: pl.DataFrame, header: list[str] | None, known: dict[int, str]) -> dict[int, str]:
    if header is None or frame.width < 2:
        return {}
    at = max(range(len(header)), key=lambda place: len(header[place]))
    found = {}
    for row in frame.to_series(at).str.contains_any([header[at]], ascii_case_insensitive=True).arg_true()[:10_000]:
        if [cell.lower() for cell in _cells(frame, row)] == [name.lower() for name in header]:
            found[row] = "the header again"
            above = next((other for other in range(row - 1, -1, -1) if other not in known), None)
            if above is not None and frame.width > 2 and sum(map(bool, _cells(frame, above))) == 1:
                found[above] = "a title or note"
    return found


def _last_row(frame: pl.DataFrame, known: dict[int, str]) -> int | None:
    return next((row for row in range(frame.height - 1, 0, -1) if row not in known), None)


def _totals(frame: pl.DataFrame, known: dict[int, str], *, last: bool, whole: bool) -> dict[int, str]:
    """A total is labelled so beside nothing but numbers or, at the very end, is the sum of the rows above."""
    found: dict[int, str] = {}
    end = _last_row(frame, known) if last else None
    if frame.width > 1 and any(column.has_nulls() for column in frame.iter_columns()):
        for row in frame.to_series(0).str.contains(r"(?i)^\s*(?:grand |sub ?-?)total").arg_true()[:10_000]:
            if _is_labelled_total(_cells(frame, row)):
                found[row] = "totals"
    while end is not None and len(found) < frame.height:
        cells = _cells(frame, end)
        label = next((at for at, cell in enumerate(cells) if re.match(_TOTAL, cell)), None)
        is_an_answer = label is not None and (frame.to_series(label) == frame.item(end, label)).sum() > 1
        labelled = _is_labelled_total(cells) and not is_an_answer
        if not labelled and not (whole and not found and _sums_rows_above(frame, end, cells)):
            break
        found[end] = "totals"
        end = _last_row(frame, known | found)
    return found


def _is_labelled_total(cells: list[str]) -> bool:
    words = [cell for cell in cells if cell not in ("", "-") and not looks_like_number(cell)]
    return len(words) == 1 and re.match(_TOTAL, words[0]) is not None and len(cells) > 1


def _sums_rows_above(frame: pl.DataFrame, row: int, cells: list[str]) -> bool:
    places = [at for at, cell in enumerate(cells) if looks_like_number(cell)]
    if row < 5 or not places or sum(map(bool, cells)) - len(places) > 1:
        return False
    for at in places[-3:]:
        text = frame.to_series(at)[: row + 1]
        proofs = MarkEvidence.of(text.drop_nulls().tail(200)).proofs
        numbers = parse_numbers(text, NumberFormat("," if proofs[","] > proofs["."] else "."))
        above, total = np.nan_to_num(numbers[:-1]), numbers[-1]
        if not (np.isclose(above.sum(), total, rtol=1e-4) and abs(total) > 2 * np.abs(above).max()):
            return False
    return True


def _closing_notes(piece: Piece, known: dict[int, str]) -> dict[int, str]:
    """Rows of one cell at the end that stand apart from the records, or that begin as notes do."""
    frame, found, unsure = piece.frame, dict[int, str](), list[int]()
    for row in range(frame.height - 1, max(0, frame.height - _TAIL_ROWS), -1) if frame.width > 1 else ():
        filled = [cell for cell in _cells(frame, row) if cell]
        if row in known or _is_labelled_total(_cells(frame, row)):
            found |= dict.fromkeys(unsure, "a title or note")
        elif len(filled) != 1 or looks_like_number(filled[0]):
            break
        elif _NOTE.match(filled[0]):
            found[row] = "a title or note"
        else:
            unsure.append(row)
    return found


def skipped_notes(skipped: list[tuple[int, str]], unit: str) -> list[Note]:
    """One note for each kind of row that was not taken for a record."""
    lines: dict[str, list[int]] = {}
    for line, what in sorted(skipped):
        lines.setdefault(what, []).append(line)
    return [
        Note(
            "file",
            f"Not a record ({what}): {unit}{'s' * (len(some) > 1)} {', '.join(map(str, some[:8]))}"
            + (f" and {len(some) - 8:,} more." if len(some) > 8 else "."),
        )
        for what, some in lines.items()
    ]
