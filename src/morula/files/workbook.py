"""A sheet of an Excel workbook."""

import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from morula.errors import MorulaError
from morula.files.bounds import HEAD_ROWS, find_bounds, kept_columns
from morula.files.options import FileOptions
from morula.files.records import Piece, other_rows, skipped_notes
from morula.limits import ALWAYS_UNPACKED_BYTES, MAX_UNPACKED_RATIO, MAX_WORKBOOK_BYTES, MAX_WORKBOOK_CELLS
from morula.table.choices import match_name, some_of
from morula.table.source import Source, check_width, polars_parts

_WIDE_CELL = re.compile(rb"""r=["']([A-Z]{2,3})\d+["'][^>]*(?<!/)>""")


def read_workbook(path: Path, options: FileOptions) -> Source:
    import fastexcel

    try:
        _check_size(path)
        book = fastexcel.read_excel(path.read_bytes())
        name, sheet = _choose_sheet(book, options.sheet)
        text = sheet.to_polars()
        if text.is_empty():
            raise MorulaError(f"Sheet {name!r} is empty.")
        check_width(text.width)
        rows = [
            [(cell or "").strip() for cell in row] for row in text.head(HEAD_ROWS + (options.skip_rows or 0)).rows()
        ]
        bounds = find_bounds(rows, options)
        body = text[bounds.body :]
        # Text shows where the table is; a second, typed reading keeps every digit and date.
        typed = book.load_sheet(name, header_row=None, skip_rows=bounds.body, schema_sample_rows=None).to_polars()
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        reason = str(error).splitlines()[0]
        raise MorulaError(f"It is not an xlsx workbook, or is damaged or cut short ({reason}).") from None
    lines = bounds.body + 1 + np.arange(body.height)
    others = other_rows(Piece(body, lines), bounds, options, first=True, last=True) if body.height else {}
    records = np.delete(np.arange(body.height), list(others))
    if not len(records):
        raise MorulaError(f"Sheet {name!r} has a header but no rows. If that row is a record, give --no-header.")
    pairs = zip(body[records].iter_columns(), typed[records].iter_columns(), bounds.names(), strict=True)
    frame = pl.DataFrame([_best_form(words, values).alias(column) for words, values, column in pairs])
    names = bounds.kept_names(np.array([count < frame.height for count in frame.null_count().row(0)]))
    skipped = [(row + 1, what) for row, what in bounds.skipped] + [(int(lines[r]), what) for r, what in others.items()]
    notes = skipped_notes(skipped, "row")
    if options.sheet is None and len(book.sheet_names) > 1:
        notes.append(f"Read sheet {name!r} of {some_of(book.sheet_names, 8)} (see --sheet).")
    return Source(
        list(names.values()),
        polars_parts(kept_columns(frame, names)),
        named=bounds.header is not None,
        notes=notes,
        facts={"sheet": name, "header": "no" if bounds.header is None else "yes"},
        place=lambda row: f"row {lines[records[row]]}",
    )


def _best_form(words: pl.Series, values: pl.Series) -> pl.Series:
    if values.dtype == pl.String or values.null_count() != words.null_count():
        return words
    if values.dtype == pl.Float64 and ((values == values.round()) & (values.abs() < 2**53)).all():
        return values.cast(pl.Int64)
    if values.dtype == pl.Datetime and (values == values.dt.truncate("1d")).all():
        return values.cast(pl.Date)
    return values


def _choose_sheet(book: Any, wanted: str | int | None) -> tuple[str, Any]:
    """The sheet asked for, by name or number from 1, or else the first that is not small beside the largest."""
    names = book.sheet_names
    if wanted is not None:
        place = match_name(str(wanted), names)
        if place is None and str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
            place = int(wanted) - 1
        if place is None:
            raise MorulaError(f"There is no sheet {wanted!r}. The sheets are {some_of(names, 12)}.")
        names = [names[place]]
    sheets = {name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in names}
    sizes = {name: s.width * s.height * (s.visible == "visible") for name, s in sheets.items()}
    name = next(name for name in names if 2 * sizes[name] >= max(sizes.values()))
    return name, sheets[name]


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
