"""Writing rows as an xlsx sheet. A cell that a sheet cannot hold unchanged is written as text."""

import datetime
import math
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import polars as pl

from morula._table.typed import MIXED, OriginalTypes, as_strings, cell_text, mixed_cells
from morula.errors import MorulaError

_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS = 1_048_576, 16_384, 32_767
_DIGITS = 15  # of a number, that a sheet shows
_FIRST_DAY = datetime.date(1900, 3, 1)  # a sheet has no earlier year, and takes 1900 for a leap year
_PLAIN_NUMBER = r"^-?(?:0|[1-9]\d{0,14})(?:\.\d+)?$"
_FORMATS = {
    datetime.date: "yyyy-mm-dd",
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


class _ExactFloat(float):
    """XlsxWriter formats a number with 16 digits, and some floats need 17."""

    def __format__(self, specification: str) -> str:
        return repr(float(self)).removesuffix(".0")


def write_workbook(frames: Iterator[pl.DataFrame], path: Path, types: OriginalTypes) -> None:
    import xlsxwriter

    columns = _gathered(frames, types)
    book = xlsxwriter.Workbook(path, {"in_memory": True})
    sheet = book.add_worksheet()
    formats = {kind: book.add_format({"num_format": pattern}) for kind, pattern in _FORMATS.items()}
    for place, (name, pieces) in enumerate(columns.items()):
        sheet.write_string(0, place, name)
        decimals = _decimals_of_text(pieces, is_code=name in types.codes) if types.is_text else None
        number_format = book.add_format({"num_format": "0." + "0" * decimals}) if decimals else None
        cells = (cell for piece in pieces for cell in _cells(piece, types.offsets.get(name), decimals is not None))
        for row, cell in enumerate(cells, 1):
            if type(cell) is float and math.isfinite(cell):
                sheet.write_number(row, place, _ExactFloat(cell), number_format)
            elif cell is not None and cell == cell:
                _write_other(sheet, row, place, cell, formats, name)
    try:
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None


def _gathered(frames: Iterator[pl.DataFrame], types: OriginalTypes) -> dict[str, list[pl.Series]]:
    columns: dict[str, list[pl.Series]] = {}
    rows = 1
    for frame in frames:
        rows += frame.height
        if rows > _MOST_ROWS or frame.width - len(types.row_numbers) > _MOST_COLUMNS:
            raise MorulaError(
                f"An xlsx sheet holds {_MOST_ROWS:,} rows and {_MOST_COLUMNS:,} columns. Write CSV or Parquet."
            )
        for column in frame.iter_columns():
            if column.name not in types.row_numbers:
                columns.setdefault(column.name, []).append(column)
    return columns


def _decimals_of_text(pieces: list[pl.Series], *, is_code: bool) -> int | None:
    """The decimals to show of a text column as numbers: 0 for as many as each has, None if it must stay text."""
    texts = [piece for piece in pieces if piece.dtype == pl.String]
    words = pl.concat(texts).drop_nulls().unique() if texts else pl.Series(dtype=pl.String)
    if words.is_empty() or not words.str.contains(_PLAIN_NUMBER).all():
        return None
    numbers = words.cast(pl.Float64)
    long = words.filter(words.str.len_bytes() > _DIGITS)
    if numbers.n_unique() < len(words) or any(Decimal(word) != Decimal(repr(float(word))) for word in long):
        return None
    if not words.str.contains(r"\.\d*0$").any():
        return 0
    decimals = words.str.extract(r"\.(\d+)").str.len_bytes().fill_null(0).unique()
    return None if is_code else int(decimals.item()) if len(decimals) == 1 else 0


def _cells(column: pl.Series, offset: str | None, text_is_numbers: bool) -> list[Any]:
    dtype = column.dtype
    if dtype == MIXED:
        return mixed_cells(column)
    if dtype in (pl.Float32, pl.Float16) or (dtype == pl.String and text_is_numbers):
        return column.cast(pl.String).cast(pl.Float64).to_list()  # as it is spelt: 0.1, not 0.10000000149
    has_nanoseconds = (dtype == pl.Time or getattr(dtype, "time_unit", "") == "ns") and (
        column.to_physical() % 1000 != 0
    ).any()
    is_plain = dtype.is_numeric() or dtype.is_temporal() or dtype in (pl.Boolean, pl.Null)
    if not is_plain or has_nanoseconds or getattr(dtype, "time_zone", None):
        return as_strings(column, offset).to_list()
    if dtype.is_integer() and (column.cast(pl.Float64).abs() >= 10**_DIGITS).any():
        return column.cast(pl.String).to_list()  # all of them, so that identifiers are of one type
    return column.to_list()


def _write_other(sheet: Any, row: int, place: int, cell: Any, formats: dict[Any, Any], name: str) -> None:
    if isinstance(cell, bool):
        sheet.write_boolean(row, place, cell)
    elif isinstance(cell, int | Decimal) and len(Decimal(cell).as_tuple().digits) <= _DIGITS:
        sheet.write_number(row, place, cell if isinstance(cell, int) else _ExactFloat(cell))
    elif type(cell) in formats and _is_sheet_time(cell):
        sheet.write_datetime(row, place, cell, formats[type(cell)])
    elif len(text := cell_text(cell)) <= _MOST_CHARACTERS:
        sheet.write_string(row, place, text)  # never a formula, whatever it starts with
    else:
        raise MorulaError(f"Column {name!r} has a cell too long for xlsx. Write CSV or Parquet.")


def _is_sheet_time(cell: Any) -> bool:
    """A sheet keeps milliseconds, and knows no zone and no negative time."""
    if isinstance(cell, datetime.timedelta):
        return cell.days >= 0 and cell.microseconds % 1000 == 0
    if getattr(cell, "tzinfo", None) or getattr(cell, "microsecond", 0) % 1000:
        return False
    return isinstance(cell, datetime.time) or cell.toordinal() >= _FIRST_DAY.toordinal()
