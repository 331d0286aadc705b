"""A Parquet file."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from morula._blocks.block import block_rows
from morula._io.inputs import Stamp
from morula._table.source import Part, PolarsPart, Source, check_width, pick_columns
from morula._table.typed import OriginalTypes, index_of, offsets_of, series_of_arrow
from morula.errors import MorulaError

_BYTES_A_CELL = 16


class ParquetFile(NamedTuple):
    stamp: Stamp
    rows: int
    names: list[str]
    types: OriginalTypes
    needs_arrow: bool  # polars is faster, but fails on some zones and forgets the order of categories
    index_range: tuple[str, range] | None  # a named pandas index that is stored only as its start and step

    @property
    def unpacked_bytes(self) -> int:
        return self.rows * len(self.names) * _BYTES_A_CELL

    def load(self, start: int, rows: int, columns: list[int] | None = None) -> pl.DataFrame:
        names = self.names if columns is None else [self.names[place] for place in columns]
        index_name, index = self.index_range or (None, range(0))
        stored = [name for name in names if name != index_name]
        with _naming(self.stamp):
            frame = self._by_arrow(start, rows, stored) if self.needs_arrow else self._by_polars(start, rows, stored)
        if len(stored) == len(names):
            return frame
        index = index[start : start + rows]
        values = pl.int_range(index.start, index.stop, index.step, eager=True).alias(str(index_name))
        return pl.DataFrame([values if name == index_name else frame[name] for name in names])

    def _by_polars(self, start: int, rows: int, names: list[str]) -> pl.DataFrame:
        scan = pl.scan_parquet(self.stamp.path, glob=False, hive_partitioning=False)
        return scan.slice(start, rows).select(pl.selectors.by_name(names)).collect()

    def _by_arrow(self, start: int, rows: int, names: list[str]) -> pl.DataFrame:
        import pyarrow.parquet

        with pyarrow.parquet.ParquetFile(self.stamp.path) as file:
            groups, skipped, end = [], 0, 0
            for group in range(file.num_row_groups):
                first, end = end, end + file.metadata.row_group(group).num_rows
                if end <= start:
                    skipped = end
                elif first < start + rows:
                    groups.append(group)
            table = file.read_row_groups(groups, names).slice(start - skipped, rows)
        return pl.DataFrame([series_of_arrow(name, table[name]) for name in names])


@contextmanager
def _naming(stamp: Stamp) -> Iterator[None]:
    import pyarrow

    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, pyarrow.ArrowException, OSError) as error:
        stamp.check()
        reason = str(error).partition("\n")[0]
        raise MorulaError(f"{stamp.path.name} is damaged, cut short or out of reach ({reason}).") from None
    stamp.check()


def describe_parquet(path: Path) -> ParquetFile:
    import pyarrow.parquet

    stamp = Stamp.of(path)
    with _naming(stamp), pyarrow.parquet.ParquetFile(path) as file:
        schema, rows = file.schema_arrow, file.metadata.num_rows
    check_width(len(schema))
    record, offsets = _pandas_record(schema), offsets_of(schema)
    index_range = _named_range(record, rows, schema.names)
    if record is not None and index_range is not None:
        entry = {"name": index_range[0], "field_name": index_range[0], "pandas_type": "int64", "numpy_type": "int64"}
        record |= {"index_columns": [index_range[0]], "columns": [*record["columns"], entry | {"metadata": None}]}
    is_ordered = record is not None and any(getattr(field.type, "ordered", False) for field in schema)
    names = schema.names + ([] if index_range is None else [index_range[0]])
    return ParquetFile(stamp, rows, names, OriginalTypes(offsets, record), bool(offsets) or is_ordered, index_range)


def _pandas_record(schema: Any) -> dict[str, Any] | None:
    try:
        record = json.loads(schema.metadata[b"pandas"])
    except (TypeError, KeyError, ValueError):
        return None
    return record if isinstance(record, dict) and {"columns", "index_columns"} <= set(record) else None


def _named_range(record: dict[str, Any] | None, rows: int, names: list[str]) -> tuple[str, range] | None:
    for index in (record or {}).get("index_columns", ()):
        if isinstance(index, dict) and index.get("name") not in (None, *names):
            values = range(index["start"], index["stop"], index["step"])
            return (str(index["name"]), values) if len(values) == rows else None
    return None


def read_parquet(file: ParquetFile, *, keep: bool) -> Source:
    step = block_rows(len(file.names))
    starts = range(0, file.rows, step)
    parts: list[Part]
    schemas: list[pl.Schema] | None
    if keep:
        whole = file.load(0, file.rows)
        parts = [PolarsPart(partial(pick_columns, whole.slice(start, step))) for start in starts]
        schemas = [whole.schema] * len(parts)
    else:
        parts = [PolarsPart(partial(file.load, start, step)) for start in starts]
        schemas = None if file.needs_arrow else [file.load(0, 0).schema] * len(parts)
    types = partial(replace, file.types)
    return Source(file.names, parts, index=index_of(file.types.pandas), schemas=schemas, original_types=types)
