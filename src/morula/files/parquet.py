"""A Parquet file, or a folder of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import polars as pl

from morula.blocks.block import block_rows
from morula.errors import MorulaError
from morula.table.choices import some_of
from morula.table.source import Part, PolarsPart, Source, check_width, pick_columns

_BYTES_A_CELL = 16


class ParquetFile(NamedTuple):
    path: Path
    rows: int
    names: list[str]
    keys: dict[str, str | None]  # from folders named column=value

    def load(self, start: int, rows: int, columns: list[int] | None = None) -> pl.DataFrame:
        names = self.names if columns is None else [self.names[place] for place in columns]
        with _naming(self.path):
            scan = _scan(self.path).slice(start, rows)
            keyed = scan.with_columns(pl.lit(value, pl.String).alias(name) for name, value in self.keys.items())
            return keyed.select(pl.selectors.by_name(names)).collect()


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise MorulaError(f"{path.name} is damaged, cut short or out of reach ({reason}).") from None


def _scan(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)


def describe_files(paths: list[Path], root: Path) -> list[ParquetFile]:
    files: list[ParquetFile] = []
    first: dict[str, pl.DataType] = {}
    for path in paths:
        with _naming(path):
            schema = dict(_scan(path).collect_schema())
            check_width(len(schema))
            rows = _scan(path).select(pl.len()).collect().item()
        folders = [part.partition("=") for part in path.relative_to(root).parts[:-1]]
        keys = {
            name: None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
            for name, equals, value in folders
            if equals and name not in schema
        }
        schema |= dict.fromkeys(keys, pl.String())
        first = first or schema
        if different := [name for name in first | schema if not _alike(first.get(name), schema.get(name))]:
            raise MorulaError(f"{path.name} and {paths[0].name} differ in their columns: {some_of(different, 8)}.")
        files.append(ParquetFile(path, rows, list(first), keys))
    if not any(file.rows for file in files):
        raise MorulaError("It has no rows.")
    return files


def _alike(left: pl.DataType | None, right: pl.DataType | None) -> bool:
    """A part with a blank among whole numbers often holds floats, and one with only blanks has no type."""
    if left is None or right is None:
        return False
    return left == right or pl.Null in (left, right) or (left.is_numeric() and right.is_numeric())


def unpacked_bytes(files: list[ParquetFile]) -> int:
    return sum(file.rows * len(file.names) for file in files) * _BYTES_A_CELL


def read_parquet(files: list[ParquetFile], *, keep: bool) -> Source:
    parts: list[Part] = []
    for file in files:
        step = block_rows(len(file.names))
        whole = file.load(0, file.rows) if keep else None
        parts += [
            PolarsPart(partial(file.load, at, step) if whole is None else partial(pick_columns, whole.slice(at, step)))
            for at in range(0, file.rows, step)
        ]
    return Source(files[0].names, parts, facts={"files": str(len(files))} if len(files) > 1 else {})
