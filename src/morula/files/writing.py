"""Writing a table as a stream of frames. Text never becomes a live formula."""

import gzip
import os
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

import polars as pl

from morula.errors import MorulaError
from morula.files.atomic import PathLike

Frames = Iterator[pl.DataFrame]

_FORMULA_START = r"^\s*[-+=@]|^[\t\r]"
_HARMLESS = r"^\s*[-+]+[\d\s.,'%\p{Sc}]*(?:[eE][-+]?\d+)?\s*$"
_PLAIN_NUMBER = r"^-?(?:0|[1-9]\d{0,14})(?:\.\d{1,15})?$"
_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL = 1_048_576, 16_384, 32_767


def is_folder(path: PathLike) -> bool:
    return os.fspath(path).endswith(("/", os.sep)) or Path(path).is_dir()


def writer_for(path: PathLike) -> Callable[[Frames, Path], None]:
    name = Path(path).name.lower()
    for ending, writer in _WRITERS.items():
        if name.endswith(ending):
            return writer
    raise MorulaError(
        f"Cannot write {os.fspath(path)}: end it in .csv, .tsv, .csv.gz, .parquet or .xlsx, or in / for a folder."
    )


def _as_flat(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration, pl.Object):
        return pl.Series(column.name, [None if cell is None else str(cell) for cell in column.to_list()], pl.String)
    return column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum) else column


def _defused(text: pl.Series) -> pl.Series:
    """With an apostrophe before whatever a spreadsheet would run. Signed numbers are left alone."""
    if text.dtype != pl.String or not (risky := text.str.contains(_FORMULA_START)).any():
        return text
    return ("'" + text).zip_with((risky & ~text.str.contains(_HARMLESS)).fill_null(False), text).alias(text.name)


def write_delimited(frames: Frames, file: IO[bytes], separator: str = ",") -> None:
    for number, frame in enumerate(frames):
        if number == 0:
            header = _defused(pl.Series(frame.columns)).to_frame().transpose()
            file.write(header.write_csv(include_header=False, separator=separator).encode())
        safe = pl.DataFrame([_defused(_as_flat(column)) for column in frame.iter_columns()])
        file.write(safe.write_csv(include_header=False, separator=separator).encode())


def _text_writer(separator: str, open_file: Callable[..., Any] = open) -> Callable[[Frames, Path], None]:
    def write(frames: Frames, path: Path) -> None:
        with open_file(path, "wb") as file:
            write_delimited(frames, file, separator)

    return write


def write_parquet(frames: Frames, path: Path) -> None:
    from polars.io.plugins import register_io_source

    first, failures = next(frames), []

    def batches(*_: Any) -> Frames:
        try:
            yield from (
                frame.cast(first.schema) if frame.schema != first.schema else frame for frame in chain([first], frames)
            )
        except Exception as error:  # polars would wrap it, and its message would be lost
            failures.append(error)

    try:
        register_io_source(batches, schema=first.schema).sink_parquet(path, compression="snappy")
    except pl.exceptions.PolarsError as error:
        raise OSError(str(error).partition("\n")[0]) from None
    if failures:
        raise failures[0]


def _write_workbook(frames: Frames, path: Path) -> None:
    import xlsxwriter

    # Text is written as text, whatever it starts with.
    options = {
        "strings_to_formulas": False,
        "strings_to_urls": False,
        "nan_inf_to_errors": True,
        "in_memory": True,
    }
    book = xlsxwriter.Workbook(path, options | {"remove_timezone": True, "default_date_format": "yyyy-mm-dd"})
    sheet, row = book.add_worksheet(), 1
    sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))  # else {=...} is still a formula
    for frame in frames:
        if row + frame.height > _SHEET_ROWS or frame.width > _SHEET_COLUMNS:
            raise MorulaError(
                f"An xlsx sheet holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns. Write CSV or Parquet."
            )
        sheet.write_row(0, 0, frame.columns)
        for place, column in enumerate(frame.iter_columns()):
            timed = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}) if column.dtype == pl.Datetime else None
            sheet.write_column(row, place, _sheet_cells(_as_flat(column)), timed)
        row += frame.height
    try:
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None


def _sheet_cells(column: pl.Series) -> list[Any]:
    if column.dtype.is_integer() and (column.cast(pl.Float64).abs() >= 1e15).any():
        column = column.cast(pl.String)  # a sheet keeps only 15 digits of a number
    if column.dtype == pl.String:
        if (column.str.len_chars() > _SHEET_CELL).any():
            raise MorulaError(f"Column {column.name!r} has a cell too long for xlsx. Write CSV or Parquet.")
        if column.str.contains(_PLAIN_NUMBER).all():
            column = column.cast(pl.Float64)
    return (column.fill_nan(None) if column.dtype.is_float() else column).to_list()


_WRITERS = {
    ".csv": _text_writer(","),
    ".txt": _text_writer("\t"),
    ".tsv": _text_writer("\t"),
    ".csv.gz": _text_writer(",", gzip.open),
    ".parquet": write_parquet,
    ".xlsx": _write_workbook,
}
