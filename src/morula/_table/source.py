"""A table before it is typed: column names, and parts that each load one block of cells."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, Protocol

import numpy as np
import polars as pl

from morula._blocks.block import block_rows
from morula._blocks.local import Job
from morula._kernels.recode import narrow_columns, transpose
from morula._limits import MAX_COLUMNS
from morula._messages import Note
from morula._table.cells import Cells, as_text, from_numpy, from_objects, from_polars, n_rows_of
from morula._table.column_info import ColumnInfo
from morula._table.typed import OriginalTypes, series_of_objects
from morula._types import Array
from morula.errors import MorulaError

# What the note on a guessed encoding quotes.
_WORDS_QUOTED = 4
_CHARACTERS_QUOTED = 40

# Knuth's multiplicative hash, which jitters the sampled rows. Its lowest bits are the least mixed, and are dropped.
_JITTER_MULTIPLIER = 2654435761
_JITTER_DROPPED_BITS = 16

_MAX_POLARS_ITEMSIZE = 8  # polars has no long double


class Part(Protocol):
    """Some consecutive rows of a source, which become one block."""

    @property
    def dependency(self) -> Any:
        """The value on a Dask cluster that holds the rows, if one does."""

    def cells(self, columns: Sequence[int], max_rows: int | None = None) -> list[Cells]:
        """The given columns: every row, or `max_rows` rows from all over the part."""

    def frame(self) -> pl.DataFrame:
        """The rows as they came, for writing out again."""


class Segment(NamedTuple):
    """A run of parts that came from one file."""

    name: str  # "" if it is the only one
    n_parts: int
    decimal: str | None  # the mark to assume when the cells do not show it; None if there is no telling


def row_number(row: int) -> str:
    return f"row {row + 1}"


@dataclass(frozen=True)
class Source:
    """An untyped table, from a file or from an object in memory."""

    names: list[str]
    parts: Sequence[Part]
    named: bool = True  # False if the names were made up
    is_bare_array: bool = False  # an array, whose columns the user has already picked
    decimal: str | None = "."  # the mark to assume when the cells do not show it; None if there is no telling
    segments: tuple[Segment, ...] = ()  # the files of a folder
    pandas: bool = False  # whether it came from a pandas or Dask frame
    info: Mapping[str, ColumnInfo] = field(default_factory=dict)  # by name, of the columns that the file describes
    index: frozenset[str] = frozenset()  # columns that hold a frame's index
    first_is_unnamed: bool = False  # whether the header's first cell is empty
    guessed_encodings: tuple[str, ...] = ()  # other than UTF-8
    notes: list[Note] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)  # how a file was read
    location: Callable[[int], str] = row_number  # where the user finds a row, such as "line 34"
    # These two are for writing only, and are worked out then.
    schemas: Sequence[Mapping[str, Any]] | None = None  # each part's types, where they are known without reading it
    original_types: Callable[[], OriginalTypes] = OriginalTypes

    def __post_init__(self) -> None:
        check_width(len(self.names))
        repeated = [name for name, count in Counter(self.names).items() if count > 1]
        if repeated:
            raise MorulaError(f"More than one column is named {repeated[0]!r}. Rename one of them.")

    @property
    def matrix_kind(self) -> str:
        """NumPy's letter for the type of an array's cells; "O" for any other table."""
        first = self.parts[0]
        return first.rows.dtype.kind if isinstance(first, MatrixPart) else "O"

    @property
    def files(self) -> tuple[Segment, ...]:
        """The segments of a folder, or one segment for any other table."""
        return self.segments or (Segment("", len(self.parts), self.decimal),)

    @property
    def file_of_part(self) -> list[int]:
        """For each part, the index of its file in `files`."""
        indices = []
        for index, file in enumerate(self.files):
            indices += [index] * file.n_parts
        return indices

    def encoding_notes(self, words: Iterable[str]) -> list[Note]:
        """Name a guessed encoding, with those of the table's words in which a wrong guess would show."""
        if not self.guessed_encodings:
            return []
        text = "The encoding was guessed to be " + " and ".join(self.guessed_encodings)
        non_ascii = (word for word in words if not word.isascii())
        examples = dict.fromkeys(islice(non_ascii, _WORDS_QUOTED))
        if examples:
            text += ", giving " + ", ".join(repr(word[:_CHARACTERS_QUOTED]) for word in examples)
        return [Note("file", f"{text}. If letters look wrong, give `encoding=`.")]


def part_jobs(func: Callable[[int, Part], Any], parts: Sequence[Part]) -> list[Job]:
    """A job for each part, which calls `func` with the part's index and the part."""
    return [Job(partial(func, index, part), part.dependency) for index, part in enumerate(parts)]


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise MorulaError(f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}.")


def made_up_names(count: int) -> list[str]:
    return [f"x{index}" for index in range(count)]


def pick_rows(size: int, max_rows: int | None) -> Array | None:
    """The indices of `max_rows` rows from all over, or None for every row.

    One row comes from each of `max_rows` equal stretches, with a jitter so that a table with a period is not seen at
    one phase.
    """
    if max_rows is None or size <= max_rows:
        return None
    edges = np.arange(max_rows + 1) * size // max_rows
    jitter = (np.arange(max_rows) ** 2 * _JITTER_MULTIPLIER) >> _JITTER_DROPPED_BITS
    picks: Array = edges[:-1] + jitter % np.diff(edges)
    return picks


@dataclass(frozen=True)
class PolarsPart:
    """Rows that a function loads as a polars frame."""

    load: Callable[..., pl.DataFrame]  # takes the indices of the columns wanted, or nothing for all
    dependency = None

    def cells(self, columns: Sequence[int], max_rows: int | None = None) -> list[Cells]:
        frame = self.load(list(columns))
        picks = pick_rows(frame.height, max_rows)
        if picks is not None:
            frame = frame[picks]
        return [from_polars(series) for series in frame.get_columns()]

    def frame(self) -> pl.DataFrame:
        return self.load()


def pick_columns(frame: pl.DataFrame, columns: list[int] | None = None) -> pl.DataFrame:
    if columns is None or columns == list(range(frame.width)):
        return frame
    series = frame.get_columns()
    return pl.DataFrame([series[index] for index in columns])


def polars_parts(frame: pl.DataFrame) -> list[Part]:
    pieces = frame.iter_slices(block_rows(frame.width))
    return [PolarsPart(partial(pick_columns, piece)) for piece in pieces]


@dataclass(frozen=True)
class MatrixPart:
    """Rows of a NumPy array."""

    rows: Array  # shape (n_rows, n_columns)
    names: list[str]
    dependency = None

    def cells(self, columns: Sequence[int], max_rows: int | None = None) -> list[Cells]:
        picks = pick_rows(len(self.rows), max_rows)
        rows = self.rows if picks is None else self.rows[picks]
        by_column = _transposed(rows)
        if by_column.dtype == object:
            return [from_objects(by_column[index].tolist()) for index in columns]
        return [from_numpy(by_column[index]) for index in columns]

    def frame(self) -> pl.DataFrame:
        columns = [_series_of_array(name, cells) for name, cells in zip(self.names, self.rows.T, strict=True)]
        return pl.DataFrame(columns)


def _transposed(rows: Array) -> Array:
    """Shape (n_columns, n_rows), copied in tiles: taking one column at a time would read the whole matrix for each."""
    if not rows.flags.c_contiguous or not rows.dtype.isnative:
        return rows.T
    if rows.dtype.kind in "iu":
        as_bytes = np.empty(rows.T.shape, np.uint8)
        all_fit = narrow_columns(rows, out=as_bytes)
        if all_fit:
            return as_bytes
    if rows.dtype in (np.float64, np.float32, np.int64, np.int32):
        by_column = np.empty(rows.T.shape, float if rows.dtype.kind == "f" else rows.dtype)
        transpose(rows, out=by_column)
        return by_column
    return rows.T


def _series_of_array(name: str, cells: Array) -> pl.Series:
    kind = cells.dtype.kind
    if kind in "mM":
        time_unit, _ = np.datetime_data(cells.dtype)
        if time_unit not in ("ns", "us"):
            cells = cells.astype(f"{kind}8[us]")  # polars has no coarser unit
    if kind in "biufmM" and cells.itemsize <= _MAX_POLARS_ITEMSIZE:
        native = cells.astype(cells.dtype.newbyteorder("="))
        return pl.Series(name, native, nan_to_null=True)
    return series_of_objects(name, cells.tolist())


def with_column(source: Source, values: Any) -> tuple[Source, str]:
    """The source with one more column, which holds a label for each row, and that column's name."""
    name = "label"
    while name in source.names:
        name += "_"
    cells = from_objects(values) if isinstance(values, list | tuple) else from_numpy(np.asarray(values))
    column = as_text(cells).alias(name)
    sizes = [n_rows_of(part.cells([0])[0]) for part in source.parts]
    if len(column) != sum(sizes):
        raise MorulaError(f"There are {len(column):,} labels for {sum(sizes):,} rows.")

    parts = []
    start = 0
    for part, size in zip(source.parts, sizes, strict=True):
        parts.append(_WiderPart(part, len(source.names), column.slice(start, size)))
        start += size
    return replace(source, names=[*source.names, name], parts=parts), name


@dataclass(frozen=True)
class _WiderPart:
    """A part with one more column after its own."""

    part: Part
    column_index: int
    column: pl.Series

    @property
    def dependency(self) -> Any:
        return self.part.dependency

    def cells(self, columns: Sequence[int], max_rows: int | None = None) -> list[Cells]:
        inner_columns = [index for index in columns if index != self.column_index]
        inner_cells = iter(self.part.cells(inner_columns, max_rows))
        picks = pick_rows(len(self.column), max_rows)
        added = self.column if picks is None else self.column.gather(picks)
        return [added if index == self.column_index else next(inner_cells) for index in columns]

    def frame(self) -> pl.DataFrame:
        return self.part.frame().with_columns(self.column)
