"""A sheet of an Excel workbook."""

import re
import zipfile
import zlib
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from morula._io.body import Piece, other_rows, skipped_notes
from morula._io.header import HEAD_ROWS, find_bounds, kept_columns
from morula._io.options import FileOptions, NoRowsError
from morula._limits import ALWAYS_UNPACKED_BYTES, MAX_UNPACKED_RATIO, MAX_WORKBOOK_BYTES, MAX_WORKBOOK_CELLS
from morula._messages import Note, some_of
from morula._table.options import match_name
from morula._table.source import Source, check_width, polars_parts
from morula._table.typed import EXACT_WHOLE, as_strings, cell_text, series_of_objects
from morula._types import Array
from morula.errors import MorulaError

_WIDE_CELL = re.compile(rb"""r=["']([A-Z]{2,3})\d+["'][^>]*(?<!/)>""")


def read_workbook(path: Path, options: FileOptions) -> Source:
    name, sheet_names, rows = _load_sheet(path, options.sheet)
    if not rows:
        raise NoRowsError(f"Sheet {name!r} is empty.")
    check_width(len(rows[0]))
    head = rows[: HEAD_ROWS + (options.skip_rows or 0)]
    bounds = find_bounds(
        [["" if cell is None else cell_text(_plain(cell)).strip() for cell in row] for row in head], options
    )
    body = rows[bounds.body :]
    lines = bounds.body + 1 + np.arange(len(body))
    frame, others = _typed_frame(body, bounds.names()), {}
    if body:
        text = pl.DataFrame([as_strings(column) for column in frame.iter_columns()])
        others = other_rows(Piece(text, lines), bounds, options, first=True, last=True)
    records = np.delete(np.arange(len(body)), list(others))
    if not len(records):
        raise NoRowsError(f"Sheet {name!r} has a header but no rows. If that row is a record, give --no-header.")
    if others:  # a word in a row of totals must not decide a column's type
        frame = _typed_frame([body[row] for row in records.tolist()], bounds.names())
    names = bounds.kept_names(np.array([count < frame.height for count in frame.null_count().row(0)]))
    skipped = [(row + 1, what) for row, what in bounds.skipped] + [(int(lines[r]), what) for r, what in others.items()]
    notes = skipped_notes(skipped, "row")
    if options.sheet is None and len(sheet_names) > 1:
        notes.append(Note("file", f"Read sheet {name!r} of {some_of(sheet_names, 8)} (see --sheet)."))
    frame = kept_columns(frame, names)
    parts = polars_parts(frame)
    return Source(
        frame.columns,
        parts,
        named=bounds.header is not None,
        first_is_unnamed=bounds.first_is_unnamed(names),
        notes=notes,
        facts={"sheet": name, "header": "no" if bounds.header is None else "yes"},
        location=partial(_row_of, lines[records]),
        schemas=[frame.schema] * len(parts),
    )


def _row_of(lines: Array, record: int) -> str:
    return f"row {lines[record]}"


def _load_sheet(path: Path, wanted: str | int | None) -> tuple[str, list[str], list[list[Any]]]:
    """The name of the sheet, those of all sheets, and its cells from A1 on."""
    import python_calamine

    try:
        _check_size(path)
        with path.open("rb") as file:
            book = python_calamine.CalamineWorkbook.from_filelike(file)
        sheet = _choose_sheet(book, wanted)
        return sheet.name, book.sheet_names, sheet.to_python(False, preserve_errors=True, empty_as_none=True)
    except (python_calamine.CalamineError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        reason = str(error).partition("\n")[0]
        raise MorulaError(f"It is not an xlsx workbook, or is damaged or cut short ({reason}).") from None


def _choose_sheet(book: Any, wanted: str | int | None) -> Any:
    """The sheet asked for, by name or number from 1, or else the first that is not small beside the largest."""
    from python_calamine import SheetVisibleEnum

    names = book.sheet_names
    if wanted is not None:
        place = match_name(str(wanted), names)
        if place is None and str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
            place = int(wanted) - 1
        if place is None:
            raise MorulaError(f"There is no sheet {wanted!r}. The sheets are {some_of(names, 12)}.")
        return book.get_sheet_by_index(place, load_merged_cells=False)
    if not names:
        raise NoRowsError("It has no sheet.")
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    is_visible = [about.visible == SheetVisibleEnum.Visible for about in book.sheets_metadata]
    sizes = [sheet.width * sheet.height * visible for sheet, visible in zip(sheets, is_visible, strict=True)]
    return next(sheet for sheet, size in zip(sheets, sizes, strict=True) if 2 * size >= max(sizes))


def _typed_frame(rows: list[list[Any]], names: list[str]) -> pl.DataFrame:
    columns = []
    for name, cells in zip(names, zip(*rows, strict=True), strict=False):
        is_plain = set(map(type, cells)) <= {str, type(None)} and "" not in cells
        columns.append(series_of_objects(name, cells if is_plain else list(map(_plain, cells))))
    return pl.DataFrame(columns)


def _plain(cell: Any) -> Any:
    """A sheet holds whole numbers as floats, and an error such as #N/A as an object."""
    if type(cell) is float:
        return int(cell) if cell.is_integer() and abs(cell) < EXACT_WHOLE else cell
    return None if cell == "" else getattr(cell, "value", cell)


def _check_size(path: Path) -> None:
    """The parser holds a sheet as a full rectangle, so one far-off cell could take all memory."""
    if path.read_bytes()[:2] != b"PK":
        return  # an old .xls file, whose format holds it to 65,536 x 256
    with zipfile.ZipFile(path) as archive:
        limit = min(MAX_WORKBOOK_BYTES, max(ALWAYS_UNPACKED_BYTES, MAX_UNPACKED_RATIO // 5 * path.stat().st_size))
        if sum(member.file_size for member in archive.infolist()) > limit:
            raise MorulaError(f"It unpacks to over {limit:,} bytes, the limit for its size. Save it as CSV.")
        for member in archive.namelist():
            if "worksheets/" in member and member.endswith(".xml"):
                xml = archive.read(member)
                letters = max(_WIDE_CELL.findall(xml), key=lambda column: (len(column), column), default=b"Z")
                columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
                last = xml.rfind(b"row r=", 0, max(xml.rfind(b"v>"), xml.rfind(b"is>")))
                rows = re.match(rb"""row r=["'](\d+)""", xml[last : last + 30])
                if rows and int(rows[1]) * columns > MAX_WORKBOOK_CELLS:
                    raise MorulaError(
                        f"A sheet spans {int(rows[1]):,} rows and {columns:,} columns, past the limit of "
                        f"{MAX_WORKBOOK_CELLS:,} cells. Clear any stray cell far from the table."
                    )
