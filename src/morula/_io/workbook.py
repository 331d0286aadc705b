"""Reading a sheet of an Excel workbook."""

import re
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from morula._io.body import Body, Piece, kept_columns
from morula._io.header import n_head_rows
from morula._io.merged_cells import Corners, spread_merged_cells
from morula._io.options import FileOptions, NoRowsError
from morula._limits import ALWAYS_UNPACKED_BYTES, MAX_UNPACKED_RATIO, MAX_WORKBOOK_BYTES, MAX_WORKBOOK_CELLS
from morula._messages import Note, some_of
from morula._table.options import match_name
from morula._table.source import Source, polars_parts
from morula._table.typed import EXACT_WHOLE, as_strings, cell_text, series_of_objects
from morula.errors import MorulaError

_XLSX_START = b"PK\x03\x04"  # that of any zip archive
_XLS_START = b"\xd0\xcf\x11\xe0"

_MAX_UNPACKED_RATIO = MAX_UNPACKED_RATIO // 5  # stricter than for gzip
_MIN_SHEET_SHARE = 0.5  # of the cells of the largest sheet, for a sheet to be read by default
_SHEETS_IN_NOTE = 8
_SHEETS_IN_ERROR = 12

# In the XML of a sheet.
_CELL_PAST_COLUMN_Z = re.compile(rb"""r=["']([A-Z]{2,3})\d+["'][^>]*(?<!/)>""")
_ROW_NUMBER = re.compile(rb"""row r=["'](\d{1,23})""")


class _Sheet(NamedTuple):
    name: str
    rows: list[list[Any]]  # from cell A1 on
    all_names: list[str]  # of the workbook's sheets
    merged: list[Corners]


def is_workbook(start: bytes) -> bool:
    return start.startswith((_XLSX_START, _XLS_START))


def read_workbook(path: Path, options: FileOptions) -> Source:
    sheet = _load_sheet(path, options.sheet)
    if not sheet.rows:
        raise NoRowsError(f"Sheet {sheet.name!r} is empty.")
    head = _head(sheet, options)
    note_rows = spread_merged_cells(sheet.rows, sheet.merged)
    spread_head = _head(sheet, options) if sheet.merged else None
    row_numbers = np.arange(1, len(sheet.rows) + 1)
    body = Body.find(head, row_numbers[: len(head)].tolist(), options, unit="row", spread_head=spread_head)

    start = body.bounds.body_start
    frame = _typed_frame(sheet.rows[start:], body.bounds.names())
    summaries = []
    if start < len(sheet.rows):
        text = pl.DataFrame([as_strings(column) for column in frame.iter_columns()])
        piece = Piece(text, row_numbers[start:], notes=[row - start for row in note_rows if row >= start])
        records, summary = body.select_records(piece, is_first=True, is_last=True)
        summaries.append(summary)
        if summary.skipped:  # a word in a row of totals must not decide a column's type
            rows = [sheet.rows[number - 1] for number in records.lines.tolist()]
            frame = _typed_frame(rows, body.bounds.names())

    names = body.kept_names(summaries, subject=f"Sheet {sheet.name!r}")
    frame = kept_columns(frame, names)
    source = body.source(names, polars_parts(frame), frame.schema, summaries)
    notes = list(source.notes)
    if options.sheet is None and len(sheet.all_names) > 1:
        all_names = some_of(sheet.all_names, _SHEETS_IN_NOTE)
        notes.append(Note("file", f"Read sheet {sheet.name!r} of {all_names} (see `sheet=`)."))
    return replace(source, notes=notes, facts={"sheet": sheet.name} | source.facts)


def _head(sheet: _Sheet, options: FileOptions) -> list[list[str]]:
    return [list(map(_stripped_text, row)) for row in sheet.rows[: n_head_rows(options)]]


def _load_sheet(path: Path, wanted: str | int | None) -> _Sheet:
    import python_calamine

    try:
        may_have_merged = _check_sheets(path)
        with path.open("rb") as file:
            book = python_calamine.CalamineWorkbook.from_filelike(file)
        sheet = _default_sheet(book, may_have_merged) if wanted is None else _given_sheet(book, wanted, may_have_merged)
        rows = sheet.to_python(False, preserve_errors=True, empty_as_none=True)
    except (python_calamine.CalamineError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        reason = str(error).partition("\n")[0]
        raise MorulaError(f"It is not an xlsx workbook, or is damaged or cut short ({reason}).") from None
    return _Sheet(sheet.name, rows, book.sheet_names, sheet.merged_cell_ranges if may_have_merged else [])


def _given_sheet(book: Any, wanted: str | int, with_merged: bool) -> Any:
    """The sheet of that name, or else of that number from 1."""
    names = book.sheet_names
    index = match_name(str(wanted), names)
    if index is None and str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        index = int(wanted) - 1
    if index is None:
        raise MorulaError(f"There is no sheet {wanted!r}. The sheets are {some_of(names, _SHEETS_IN_ERROR)}.")
    return book.get_sheet_by_index(index, load_merged_cells=with_merged)


def _default_sheet(book: Any, with_merged: bool) -> Any:
    """The first sheet that is not small beside the largest. A hidden sheet counts as empty."""
    from python_calamine import SheetVisibleEnum

    if not book.sheet_names:
        raise NoRowsError("It has no sheet.")
    sheets = [book.get_sheet_by_name(name, load_merged_cells=with_merged) for name in book.sheet_names]
    sizes = [
        sheet.width * sheet.height if metadata.visible == SheetVisibleEnum.Visible else 0
        for sheet, metadata in zip(sheets, book.sheets_metadata, strict=True)
    ]
    min_size = _MIN_SHEET_SHARE * max(sizes)
    return next(sheet for sheet, size in zip(sheets, sizes, strict=True) if size >= min_size)


def _typed_frame(rows: list[list[Any]], names: list[str]) -> pl.DataFrame:
    columns = []
    for name, cells in zip(names, zip(*rows, strict=True), strict=False):
        is_plain_text = set(map(type, cells)) <= {str, type(None)} and "" not in cells
        values = cells if is_plain_text else list(map(_value_of, cells))
        columns.append(series_of_objects(name, values))
    return pl.DataFrame(columns)


def _value_of(cell: Any) -> Any:
    """A sheet holds whole numbers as floats, and an error such as #N/A as an object."""
    if type(cell) is float:
        return int(cell) if cell.is_integer() and abs(cell) < EXACT_WHOLE else cell
    return None if cell == "" else getattr(cell, "value", cell)


def _stripped_text(cell: Any) -> str:
    return "" if cell is None else cell_text(_value_of(cell)).strip()


def _check_sheets(path: Path) -> bool:
    """Refuse a workbook that the parser could not hold in memory, and return whether it may have merged cells.

    Loading those takes the parser another pass over each sheet.
    """
    with path.open("rb") as file:
        if file.read(len(_XLS_START)) == _XLS_START:
            return True  # its format holds it to 65,536 rows and 256 columns
    limit = max(ALWAYS_UNPACKED_BYTES, _MAX_UNPACKED_RATIO * path.stat().st_size)
    limit = min(limit, MAX_WORKBOOK_BYTES)
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > limit:
            raise MorulaError(f"It unpacks to over {limit:,} bytes, the limit for its size. Save it as CSV.")
        may_have_merged = False
        for member in archive.namelist():
            if "worksheets/" in member and member.endswith(".xml"):
                sheet_xml = archive.read(member)
                _check_extent(sheet_xml)
                may_have_merged |= b"mergeCell " in sheet_xml
            elif "worksheets/" in member and member.endswith(".bin"):
                may_have_merged = True
    return may_have_merged


def _check_extent(sheet_xml: bytes) -> None:
    """The parser holds a sheet as a full rectangle, so one far-off cell could take all memory."""
    column_letters = _CELL_PAST_COLUMN_Z.findall(sheet_xml)
    last_column = max(column_letters, key=lambda letters: (len(letters), letters), default=b"Z")
    n_columns = _column_number(last_column)

    last_value = max(sheet_xml.rfind(b"v>"), sheet_xml.rfind(b"is>"))
    last_row = sheet_xml.rfind(b"row r=", 0, last_value)
    row_number = _ROW_NUMBER.match(sheet_xml, max(last_row, 0))
    n_rows = int(row_number[1]) if row_number else 0
    if n_rows * n_columns > MAX_WORKBOOK_CELLS:
        raise MorulaError(
            f"A sheet spans {n_rows:,} rows and {n_columns:,} columns, past the limit of "
            f"{MAX_WORKBOOK_CELLS:,} cells. Clear any stray cell far from the table."
        )


def _column_number(letters: bytes) -> int:
    """1 for A, 26 for Z, 27 for AA."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number
