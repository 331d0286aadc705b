"""Writing a table as a stream of frames. Text never becomes a live formula."""

import base64
import gzip
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any, cast

import polars as pl

from morula._io.atomic import PathLike
from morula._io.labelled_writer import write_spss, write_stata
from morula._io.programs import SPSS, STATA
from morula._io.sheet import write_workbook
from morula._table.typed import MIXED, OriginalTypes, as_strings
from morula.errors import MorulaError

Frames = Iterator[pl.DataFrame]
Writer = Callable[[Frames, Path, OriginalTypes], None]

_FORMULA_START = r"^\s*[-+=@]|^[\t\r]"
_SIGNED_NUMBER = r"^\s*[-+]+[\d\s.,:'%\p{Sc}]*(?:[eE][-+]?\d+)?\s*$"


def is_folder(path: PathLike) -> bool:
    return os.fspath(path).endswith(("/", os.sep)) or Path(path).expanduser().is_dir()


def writer_for(path: PathLike) -> Writer:
    name = Path(path).name.lower()
    for ending, writer in _WRITERS.items():
        if name.endswith(ending):
            if ending in _PROGRAMS:
                _PROGRAMS[ending].library("Writing")  # so that a missing extra is found before any work
            return writer
    raise MorulaError(
        f"Cannot write {os.fspath(path)}: end it in .csv, .tsv, .csv.gz, .parquet, .xlsx, .sav, .zsav or .dta, "
        "or in / for a folder."
    )


def needs_one_schema(writer: Writer) -> bool:
    """Whether the format has one type for each column."""
    return writer is write_parquet or any(writer is _WRITERS[ending] for ending in _PROGRAMS)


def write_delimited(frames: Frames, file: IO[bytes], types: OriginalTypes, separator: str = ",") -> None:
    for index, frame in enumerate(frames):
        columns = [column for column in frame.iter_columns() if column.name not in types.row_numbers]
        if index == 0:
            names = _escape_formulas(pl.Series([column.name for column in columns]))
            header = names.to_frame().transpose()
            file.write(header.write_csv(include_header=False, separator=separator).encode())
        rows = pl.DataFrame([_csv_column(column, types.offsets.get(column.name)) for column in columns])
        file.write(rows.write_csv(include_header=False, separator=separator).encode())


def _write_text(frames: Frames, path: Path, types: OriginalTypes, *, separator: str) -> None:
    with path.open("wb") as file:
        write_delimited(frames, file, types, separator)


def _write_gzipped_csv(frames: Frames, path: Path, types: OriginalTypes) -> None:
    # Without a name, since gzip would record that of the scratch file.
    with path.open("wb") as file, gzip.GzipFile("", "wb", fileobj=file) as packed:
        write_delimited(frames, cast(IO[bytes], packed), types)


def _csv_column(column: pl.Series, offset: str | None) -> pl.Series:
    """The column as it is, if polars writes it faithfully, or else as safe text. `offset` is its zone's, from UTC."""
    is_plain = column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Date, pl.Datetime, pl.Null)
    if is_plain and offset is None:
        return column
    return _escape_formulas(as_strings(column, offset))


def _escape_formulas(text: pl.Series) -> pl.Series:
    """Put an apostrophe before whatever a spreadsheet would run. Signed numbers are left alone."""
    starts_as_formula = text.str.contains(_FORMULA_START)
    if not starts_as_formula.any():
        return text
    is_formula = (starts_as_formula & ~text.str.contains(_SIGNED_NUMBER)).fill_null(False)
    return ("'" + text).zip_with(is_formula, text).alias(text.name)


def write_parquet(frames: Frames, path: Path, types: OriginalTypes) -> None:
    """Stream frames that share one schema into one file."""
    from polars.io.plugins import register_io_source

    storable = map(_storable, frames)
    first = next(storable)
    failures = []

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
    """Write one file of a folder."""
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
    """With columns of several types as text, since a column of Parquet has one type."""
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
        index = schema.get_field_index(name)
        field = schema.field(index)
        zoned = pyarrow.timestamp(field.type.unit, offset)
        schema = schema.set(index, field.with_type(zoned))
    metadata = {}
    if types.pandas is not None:
        # With the added columns, the names are text whatever they were.
        metadata["pandas"] = json.dumps({**types.pandas, "column_indexes": []})
    serialised = schema.with_metadata(metadata).serialize()
    return metadata | {"ARROW:schema": base64.b64encode(serialised).decode()}


_WRITERS: dict[str, Writer] = {
    ".csv": partial(_write_text, separator=","),
    ".txt": partial(_write_text, separator="\t"),
    ".tsv": partial(_write_text, separator="\t"),
    ".csv.gz": _write_gzipped_csv,
    ".parquet": write_parquet,
    ".xlsx": write_workbook,
    ".sav": write_spss,
    ".zsav": partial(write_spss, zipped=True),
    ".dta": write_stata,
}
_PROGRAMS = {".sav": SPSS, ".zsav": SPSS, ".dta": STATA}
