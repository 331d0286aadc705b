"""Writing rows as an xlsx sheet. A cell that a sheet cannot hold unchanged is written as text."""

import datetime
import math
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from morula._table.typed import MIXED, OriginalTypes, as_strings, cell_text, mixed_cells
from morula.errors import MorulaError

# What a sheet can hold.
_MAX_ROWS = 1_048_576
_MAX_COLUMNS = 16_384
_MAX_CHARACTERS = 32_767  # in a cell
_MAX_DIGITS = 15  # of a number
_FIRST_DAY = datetime.date(1900, 3, 1)  # a sheet has no earlier year, and takes 1900 for a leap year

_PLAIN_NUMBER = r"^-?(?:0|[1-9]\d{0,14})(?:\.\d+)?$"
_TIME_FORMATS = {
    datetime.date: "yyyy-mm-dd",
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


class _ExactFloat(float):
    """XlsxWriter formats a number with 16 digits, and some floats need 17."""

    def __format__(self, specification: str) -> str:
        return repr(float(self)).removesuffix(".0")


EXCEL_DAYS_AT_1970 = 25_569


def write_workbook(frames: Iterator[pl.DataFrame], path: Path, types: OriginalTypes) -> None:
    columns = _collect_columns(frames, types)
    with new_workbook(path) as book:
        writer = _SheetWriter(book, types)
        for index, (name, pieces) in enumerate(columns.items()):
            writer.write_column(index, name, pieces)


@contextmanager
def new_workbook(path: Path) -> Iterator[Any]:
    """A new workbook, which is written when the block ends."""
    import xlsxwriter

    book = xlsxwriter.Workbook(path, {"in_memory": True})
    yield book
    try:
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None  # the OSError that it wraps


class _SheetWriter:
    def __init__(self, book: Any, types: OriginalTypes) -> None:
        self.book = book
        self.types = types
        self.sheet = book.add_worksheet()
        self.time_formats = {kind: book.add_format({"num_format": pattern}) for kind, pattern in _TIME_FORMATS.items()}

    def write_column(self, column: int, name: str, pieces: list[pl.Series]) -> None:
        self.sheet.write_string(0, column, name)
        decimals = None
        if self.types.is_text:
            decimals = decimals_of_text(pieces, is_code=name in self.types.codes)
        number_format = self.book.add_format({"num_format": "0." + "0" * decimals}) if decimals else None

        offset = self.types.offsets.get(name)
        cells_by_piece = (_python_cells(piece, offset, text_is_numbers=decimals is not None) for piece in pieces)
        for row, cell in enumerate(chain.from_iterable(cells_by_piece), 1):
            if type(cell) is float and math.isfinite(cell):
                self.sheet.write_number(row, column, _ExactFloat(cell), number_format)
            elif cell is not None and cell == cell:  # NaN differs from itself, and is left empty
                self._write_other(row, column, cell, name)

    def _write_other(self, row: int, column: int, cell: Any, name: str) -> None:
        """Write any cell but a finite float."""
        if isinstance(cell, bool):
            self.sheet.write_boolean(row, column, cell)
        elif isinstance(cell, int | Decimal) and len(Decimal(cell).as_tuple().digits) <= _MAX_DIGITS:
            self.sheet.write_number(row, column, cell if isinstance(cell, int) else _ExactFloat(cell))
        elif type(cell) in self.time_formats and _is_sheet_time(cell):
            self.sheet.write_datetime(row, column, cell, self.time_formats[type(cell)])
        else:
            text = cell_text(cell)
            if len(text) > _MAX_CHARACTERS:
                raise MorulaError(f"Column {name!r} has a cell too long for xlsx. Write CSV or Parquet.")
            self.sheet.write_string(row, column, text)  # never a formula, whatever it starts with


def _collect_columns(frames: Iterator[pl.DataFrame], types: OriginalTypes) -> dict[str, list[pl.Series]]:
    """Each column's pieces, one from each frame."""
    columns: dict[str, list[pl.Series]] = {}
    n_rows = 1  # the header
    for frame in frames:
        n_rows += frame.height
        if n_rows > _MAX_ROWS or frame.width - len(types.row_numbers) > _MAX_COLUMNS:
            raise MorulaError(
                f"An xlsx sheet holds {_MAX_ROWS:,} rows and {_MAX_COLUMNS:,} columns. Write CSV or Parquet."
            )
        for column in frame.iter_columns():
            if column.name not in types.row_numbers:
                columns.setdefault(column.name, []).append(column)
    return columns


def decimals_of_text(pieces: list[pl.Series], *, is_code: bool) -> int | None:
    """The decimals to show of a text column as numbers: 0 for as many as each has, None if it must stay text."""
    text_pieces = [piece for piece in pieces if piece.dtype == pl.String]
    if not text_pieces:
        return None
    spellings = pl.concat(text_pieces).drop_nulls().unique()
    if spellings.is_empty() or not _are_exact_numbers(spellings):
        return None
    has_trailing_zeros = spellings.str.contains(r"\.\d*0$").any()
    if not has_trailing_zeros:
        return 0
    if is_code:  # as a code, 250.10 is not 250.1
        return None
    decimals = spellings.str.extract(r"\.(\d+)").str.len_bytes().fill_null(0).unique()
    return int(decimals.item()) if len(decimals) == 1 else 0


def _are_exact_numbers(spellings: pl.Series) -> bool:
    """Whether distinct texts are distinct floats, with no digit lost."""
    if not spellings.str.contains(_PLAIN_NUMBER).all():
        return False
    if spellings.cast(pl.Float64).n_unique() < len(spellings):
        return False
    long_spellings = spellings.filter(spellings.str.len_bytes() > _MAX_DIGITS)
    return all(Decimal(text) == Decimal(repr(float(text))) for text in long_spellings)


def _python_cells(column: pl.Series, offset: str | None, *, text_is_numbers: bool) -> list[Any]:
    dtype = column.dtype
    if dtype == MIXED:
        return mixed_cells(column)
    if dtype in (pl.Float32, pl.Float16) or (dtype == pl.String and text_is_numbers):
        return column.cast(pl.String).cast(pl.Float64).to_list()  # as it is spelt: 0.1, not 0.10000000149
    is_plain = dtype.is_numeric() or dtype.is_temporal() or dtype in (pl.Boolean, pl.Null)
    if not is_plain or _has_nanoseconds(column) or getattr(dtype, "time_zone", None):
        return as_strings(column, offset).to_list()
    if dtype.is_integer() and (column.cast(pl.Float64).abs() >= 10**_MAX_DIGITS).any():
        return column.cast(pl.String).to_list()  # all of them, so that identifiers are of one type
    return column.to_list()


def _has_nanoseconds(column: pl.Series) -> bool:
    counts_nanoseconds = column.dtype == pl.Time or getattr(column.dtype, "time_unit", "") == "ns"
    return counts_nanoseconds and (column.to_physical() % 1000 != 0).any()


def _is_sheet_time(cell: Any) -> bool:
    """A sheet keeps milliseconds, and knows no zone and no negative time."""
    if isinstance(cell, datetime.timedelta):
        return cell.days >= 0 and cell.microseconds % 1000 == 0
    if getattr(cell, "tzinfo", None) or getattr(cell, "microsecond", 0) % 1000:
        return False
    return isinstance(cell, datetime.time) or cell.toordinal() >= _FIRST_DAY.toordinal()
