"""Writing a table as a stream of frames. Text never becomes a live formula."""

import base64
import gzip
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import IO, Any, cast

import polars as pl

from morula._io.atomic import PathLike
from morula._io.sheet import write_workbook
from morula._table.typed import MIXED, OriginalTypes, as_strings
from morula.errors import MorulaError

Frames = Iterator[pl.DataFrame]
Writer = Callable[[Frames, Path, OriginalTypes], None]

_FORMULA_START = r"^\s*[-+=@]|^[\t\r]"
_HARMLESS = r"^\s*[-+]+[\d\s.,:'%\p{Sc}]*(?:[eE][-+]?\d+)?\s*$"


def is_folder(path: PathLike) -> bool:
    return os.fspath(path).endswith(("/", os.sep)) or Path(path).expanduser().is_dir()


def writer_for(path: PathLike) -> Writer:
    name = Path(path).name.lower()
    for ending, writer in _WRITERS.items():
        if name.endswith(ending):
            return writer
    raise MorulaError(
        f"Cannot write {os.fspath(path)}: end it in .csv, .tsv, .csv.gz, .parquet or .xlsx, or in / for a folder."
    )


def _as_flat(column: pl.Series, offset: str | None) -> pl.Series:
    dtype = column.dtype
    is_written_as_it_is = dtype.is_numeric() or dtype in (pl.Boolean, pl.Date, pl.Datetime, pl.Null)
    return column if is_written_as_it_is and offset is None else _defused(as_strings(column, offset))


def _defused(text: pl.Series) -> pl.Series:
    """With an apostrophe before whatever a spreadsheet would run. Signed numbers are left alone."""
    if not (risky := text.str.contains(_FORMULA_START)).any():
        return text
    return ("'" + text).zip_with((risky & ~text.str.contains(_HARMLESS)).fill_null(False), text).alias(text.name)


def write_delimited(frames: Frames, file: IO[bytes], types: OriginalTypes, separator: str = ",") -> None:
    for number, frame in enumerate(frames):
        columns = [column for column in frame.iter_columns() if column.name not in types.row_numbers]
        if number == 0:
            header = _defused(pl.Series([column.name for column in columns])).to_frame().transpose()
            file.write(header.write_csv(include_header=False, separator=separator).encode())
        safe = pl.DataFrame([_as_flat(column, types.offsets.get(column.name)) for column in columns])
        file.write(safe.write_csv(include_header=False, separator=separator).encode())


def _text_writer(separator: str, *, packed: bool = False) -> Writer:
    def write(frames: Frames, path: Path, types: OriginalTypes) -> None:
        # Without a name, since gzip would record that of the scratch file.
        with path.open("wb") as file, gzip.GzipFile("", "wb", fileobj=file) if packed else nullcontext(file) as out:
            write_delimited(frames, cast(IO[bytes], out), types, separator)

    return write


def write_parquet(frames: Frames, path: Path, types: OriginalTypes) -> None:
    """The frames have one schema."""
    from polars.io.plugins import register_io_source

    storable = map(_storable, frames)
    first, failures = next(storable), []

    def batches(*_: Any) -> Frames:
        try:
            yield from chain([first], storable)
        except BaseException as error:  # polars would wrap it, and its message would be lost
            failures.append(error)

    with _as_os_error():
        rows = register_io_source(batches, schema=first.schema)
        rows.sink_parquet(path, compression="snappy", metadata=_metadata(first, types))
    if failures:
        raise failures[0]


def write_parquet_part(frame: pl.DataFrame, path: Path, types: OriginalTypes) -> None:
    frame = _storable(frame)
    if types.pandas is not None:  # a range would number the rows of each part afresh
        stored = [name for name in types.pandas["index_columns"] if isinstance(name, str)]
        types = replace(types, pandas={**types.pandas, "index_columns": stored})
    with path.open("wb") as file, _as_os_error():
        frame.write_parquet(file, compression="snappy", metadata=_metadata(frame, types))


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except pl.exceptions.PolarsError as error:
        raise OSError(str(error).partition("\n")[0]) from None


def _storable(frame: pl.DataFrame) -> pl.DataFrame:
    """A column of Parquet has one type."""
    return frame.with_columns(
        as_strings(frame[name]) for name, dtype in frame.schema.items() if dtype in (MIXED, pl.Object)
    )


def _metadata(frame: pl.DataFrame, types: OriginalTypes) -> dict[str, str] | None:
    """The Arrow schema by which readers restore zones, and pandas its index and types."""
    if not types.offsets and types.pandas is None:
        return None
    import pyarrow

    schema = frame.clear().to_arrow().schema
    for name, offset in types.offsets.items():
        place = schema.get_field_index(name)
        field = schema.field(place)
        schema = schema.set(place, field.with_type(pyarrow.timestamp(field.type.unit, offset)))
    metadata = {}
    if types.pandas is not None:
        # With the added columns, the names are text whatever they were.
        metadata["pandas"] = json.dumps({**types.pandas, "column_indexes": []})
    return metadata | {"ARROW:schema": base64.b64encode(schema.with_metadata(metadata).serialize()).decode()}


_WRITERS: dict[str, Writer] = {
    ".csv": _text_writer(","),
    ".txt": _text_writer("\t"),
    ".tsv": _text_writer("\t"),
    ".csv.gz": _text_writer(",", packed=True),
    ".parquet": write_parquet,
    ".xlsx": write_workbook,
}
