"""Reading a Parquet file."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from morula._blocks.block import block_rows
from morula._blocks.local import Backend, Job
from morula._io.inputs import FileState
from morula._io.options import FileOptions, NoRowsError
from morula._table.compact import CompactPart
from morula._table.source import Part, PolarsPart, Source, check_width
from morula._table.typed import OriginalTypes, index_of, offsets_of, series_of_arrow
from morula.errors import MorulaError

_MAGIC = b"PAR1"
_PARTS_PER_LOAD = 8  # of a file that is kept; a load may have to decode a whole row group
_BYTES_PER_CELL = 16  # in memory, roughly


class _RangeIndex(NamedTuple):
    """A named pandas index that is stored only as its start and step. It is read as a column."""

    name: str
    values: range


@dataclass(frozen=True)
class ParquetFile:
    state: FileState
    n_rows: int
    names: list[str]
    types: OriginalTypes
    uses_arrow: bool  # polars is faster, but fails on some zones and forgets the order of categories
    range_index: _RangeIndex | None

    @property
    def bytes_in_memory(self) -> int:
        return self.n_rows * len(self.names) * _BYTES_PER_CELL

    def read(self, options: FileOptions, backend: Backend, *, keep: bool) -> Source:
        if self.n_rows == 0:
            raise NoRowsError("It has no rows.")
        step = block_rows(len(self.names))
        starts = range(0, self.n_rows, step)
        schemas: list[pl.Schema] | None
        parts: list[Part] = []
        if keep:
            schemas = []
            for start in starts[::_PARTS_PER_LOAD]:
                pieces = list(self.load(start, _PARTS_PER_LOAD * step).iter_slices(step))
                parts += backend.run([Job(partial(CompactPart.of, piece)) for piece in pieces])
                schemas += [piece.schema for piece in pieces]
        else:
            parts = [PolarsPart(partial(self.load, start, step)) for start in starts]
            schemas = None if self.uses_arrow else [self.load(0, 0).schema] * len(parts)
        copy_types = partial(replace, self.types)
        return Source(self.names, parts, index=index_of(self.types.pandas), schemas=schemas, original_types=copy_types)

    def load(self, start: int, n_rows: int, columns: list[int] | None = None) -> pl.DataFrame:
        names = self.names if columns is None else [self.names[index] for index in columns]
        index = self.range_index
        if index is None or index.name not in names:
            return self._load_stored(start, n_rows, names)
        frame = self._load_stored(start, n_rows, [name for name in names if name != index.name])
        values = index.values[start : start + n_rows]
        index_column = pl.int_range(values.start, values.stop, values.step, eager=True).alias(index.name)
        return pl.DataFrame([index_column if name == index.name else frame[name] for name in names])

    def _load_stored(self, start: int, n_rows: int, names: list[str]) -> pl.DataFrame:
        with _checked_read(self.state):
            if self.uses_arrow:
                return self._load_with_arrow(start, n_rows, names)
            scan = pl.scan_parquet(self.state.path, glob=False, hive_partitioning=False)
            return scan.slice(start, n_rows).select(pl.selectors.by_name(names)).collect()

    def _load_with_arrow(self, start: int, n_rows: int, names: list[str]) -> pl.DataFrame:
        import pyarrow.parquet

        with pyarrow.parquet.ParquetFile(self.state.path) as file:
            groups = []
            n_rows_before = 0  # in the row groups that are passed over
            group_start = 0
            for group in range(file.num_row_groups):
                group_end = group_start + file.metadata.row_group(group).num_rows
                if group_end <= start:
                    n_rows_before = group_end
                elif group_start < start + n_rows:
                    groups.append(group)
                group_start = group_end
            table = file.read_row_groups(groups, names).slice(start - n_rows_before, n_rows)
        return pl.DataFrame([series_of_arrow(name, table[name]) for name in names])


def is_parquet(start: bytes) -> bool:
    """A text file may start with the same letters, as part of a longer word."""
    return start.startswith(_MAGIC) and not start.removeprefix(_MAGIC)[:1].isalnum()


def open_parquet(path: Path) -> ParquetFile:
    """Read the file's metadata, and none of its rows."""
    import pyarrow.parquet

    state = FileState.of(path)
    with _checked_read(state), pyarrow.parquet.ParquetFile(path) as file:
        schema = file.schema_arrow
        n_rows = file.metadata.num_rows
    check_width(len(schema))

    names = list(schema.names)
    offsets = offsets_of(schema)
    metadata = _pandas_metadata(schema)
    range_index = None
    has_ordered_categories = False
    if metadata is not None:
        has_ordered_categories = any(getattr(field.type, "ordered", False) for field in schema)
        range_index = _named_range_index(metadata, n_rows, names)
        if range_index is not None:
            names.append(range_index.name)
            metadata = _with_stored_index(metadata, range_index.name)
    uses_arrow = bool(offsets) or has_ordered_categories
    return ParquetFile(state, n_rows, names, OriginalTypes(offsets, metadata), uses_arrow, range_index)


@contextmanager
def _checked_read(state: FileState) -> Iterator[None]:
    """Report a file that has changed as such, and any other failure as damage."""
    import pyarrow

    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, pyarrow.ArrowException, OSError) as error:
        state.check_unchanged()
        reason = str(error).partition("\n")[0]
        raise MorulaError(f"{state.path.name} is damaged, cut short or out of reach ({reason}).") from None
    state.check_unchanged()


def _pandas_metadata(schema: Any) -> dict[str, Any] | None:
    try:
        metadata = json.loads(schema.metadata[b"pandas"])
    except (TypeError, KeyError, ValueError):
        return None
    is_valid = isinstance(metadata, dict) and "columns" in metadata and "index_columns" in metadata
    return metadata if is_valid else None


def _named_range_index(metadata: dict[str, Any], n_rows: int, names: list[str]) -> _RangeIndex | None:
    for index in metadata["index_columns"]:
        if isinstance(index, dict) and index.get("name") not in (None, *names):
            values = range(index["start"], index["stop"], index["step"])
            return _RangeIndex(str(index["name"]), values) if len(values) == n_rows else None
    return None


def _with_stored_index(metadata: dict[str, Any], name: str) -> dict[str, Any]:
    """The metadata that pandas would have written, had it stored the index as a column."""
    column = {"name": name, "field_name": name, "pandas_type": "int64", "numpy_type": "int64", "metadata": None}
    return metadata | {"index_columns": [name], "columns": [*metadata["columns"], column]}
