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
from morula._table.cells import Cells, as_text, factorise, from_numpy, from_objects, from_polars
from morula._table.typed import OriginalTypes, series_of_objects
from morula._types import Array
from morula.errors import MorulaError

_WORDS_SHOWN = 4


class Part(Protocol):
    @property
    def dependency(self) -> Any:
        """The value on a Dask cluster that holds the rows, if one does."""

    def cells(self, columns: Sequence[int], most: int | None = None) -> list[Cells]:
        """The given columns: every row, or `most` rows from all over the part."""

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
    names: list[str]
    parts: Sequence[Part]
    named: bool = True  # False if the names were made up
    bare: bool = False  # an array, whose columns the user has already picked
    decimal: str | None = "."  # as for a Segment
    segments: tuple[Segment, ...] = ()  # of a folder
    pandas: bool = False
    declared_numeric: frozenset[str] = frozenset()  # columns that the file declares numeric
    index: frozenset[str] = frozenset()  # columns that hold a frame's index
    first_is_unnamed: bool = False
    guessed_encodings: tuple[str, ...] = ()  # other than UTF-8
    notes: list[Note] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)  # how a file was read
    location: Callable[[int], str] = row_number
    # These two are for writing only, and are worked out then.
    schemas: Sequence[Mapping[str, Any]] | None = None  # each part's types, where they are known without reading it
    original_types: Callable[[], OriginalTypes] = OriginalTypes

    def __post_init__(self) -> None:
        check_width(len(self.names))
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            raise MorulaError(f"More than one column is named {repeated[0]!r}. Rename one of them.")

    @property
    def matrix_kind(self) -> str:
        """NumPy's letter for the type of an array's cells; "O" for any other table."""
        return self.parts[0].rows.dtype.kind if isinstance(self.parts[0], MatrixPart) else "O"

    @property
    def files(self) -> tuple[Segment, ...]:
        return self.segments or (Segment("", len(self.parts), self.decimal),)

    @property
    def file_of_part(self) -> list[int]:
        return [number for number, file in enumerate(self.files) for _ in range(file.n_parts)]

    def encoding_notes(self, words: Iterable[str]) -> list[Note]:
        """Name a guessed encoding, with those of the table's words in which a wrong guess would show."""
        if not self.guessed_encodings:
            return []
        telling = dict.fromkeys(islice((word for word in words if not word.isascii()), _WORDS_SHOWN))
        sample = f", giving {', '.join(repr(word[:40]) for word in telling)}" if telling else ""
        guess = " and ".join(self.guessed_encodings)
        return [
            Note("file", f"The encoding was guessed to be {guess}{sample}. If letters look wrong, give --encoding.")
        ]


def part_jobs(func: Callable[[int, Part], Any], parts: Sequence[Part]) -> list[Job]:
    """A job for each part, which calls `func` with the part's index and the part."""
    return [Job(partial(func, index, part), part.dependency) for index, part in enumerate(parts)]


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise MorulaError(f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}.")


def made_up_names(count: int) -> list[str]:
    return [f"x{place}" for place in range(count)]


def pick_rows(size: int, most: int | None) -> Array | None:
    """Rows from all over, with a jitter so that a table with a period is not seen at one phase."""
    if most is None or size <= most:
        return None
    edges = np.arange(most + 1) * size // most
    picks: Array = edges[:-1] + (np.arange(most) ** 2 * 2654435761 >> 16) % np.diff(edges)
    return picks


@dataclass(frozen=True)
class PolarsPart:
    load: Callable[..., pl.DataFrame]  # takes the places of the columns wanted, or nothing for all
    dependency = None

    def cells(self, columns: Sequence[int], most: int | None = None) -> list[Cells]:
        frame = self.load(list(columns))
        picks = pick_rows(frame.height, most)
        return [from_polars(series) for series in (frame if picks is None else frame[picks]).get_columns()]

    def frame(self) -> pl.DataFrame:
        return self.load()


@dataclass(frozen=True)
class MatrixPart:
    rows: Array
    names: list[str]
    dependency = None

    def cells(self, columns: Sequence[int], most: int | None = None) -> list[Cells]:
        picks = pick_rows(len(self.rows), most)
        by_column = _by_column(self.rows if picks is None else self.rows[picks])
        if by_column.dtype == object:
            return [from_objects(by_column[place].tolist()) for place in columns]
        return [from_numpy(by_column[place]) for place in columns]

    def frame(self) -> pl.DataFrame:
        columns = []
        for name, cells in zip(self.names, self.rows.T, strict=True):
            if cells.dtype.kind in "mM" and np.datetime_data(cells.dtype)[0] not in ("ns", "us"):
                cells = cells.astype(f"{cells.dtype.kind}8[us]")  # polars has no coarser unit
            if cells.dtype.kind in "biufmM" and cells.itemsize <= 8:
                columns.append(pl.Series(name, cells.astype(cells.dtype.newbyteorder("=")), nan_to_null=True))
            else:
                columns.append(series_of_objects(name, cells.tolist()))
        return pl.DataFrame(columns)


def _by_column(rows: Array) -> Array:
    """Transposed in tiles: taking one column at a time would read the whole matrix for each."""
    if not rows.flags.c_contiguous or not rows.dtype.isnative:
        return rows.T
    if rows.dtype.kind in "iu" and narrow_columns(rows, out=(out := np.empty(rows.T.shape, np.uint8))):
        return out
    if rows.dtype in (np.float64, np.float32, np.int64, np.int32):
        transpose(rows, out=(wide := np.empty(rows.T.shape, float if rows.dtype.kind == "f" else rows.dtype)))
        return wide
    return rows.T


def pick_columns(frame: pl.DataFrame, columns: list[int] | None = None) -> pl.DataFrame:
    if columns is None:
        return frame
    series = frame.get_columns()
    return pl.DataFrame([series[place] for place in columns])


def polars_parts(frame: pl.DataFrame) -> list[Part]:
    return [PolarsPart(partial(pick_columns, piece)) for piece in frame.iter_slices(block_rows(frame.width))]


def with_column(source: Source, values: Any) -> tuple[Source, str]:
    """The source with one more column, and its name."""
    name = next(name for copy in range(len(source.names) + 1) if (name := "label" + "_" * copy) not in source.names)
    cells = from_objects(values) if isinstance(values, list | tuple) else from_numpy(np.asarray(values))
    column = as_text(cells).alias(name)
    sizes = [len(factorise(part.cells([0])[0]).codes) for part in source.parts]
    if len(column) != sum(sizes):
        raise MorulaError(f"There are {len(column):,} labels for {sum(sizes):,} rows.")
    starts = np.cumsum([0, *sizes]).tolist()
    parts = [
        _WiderPart(part, len(source.names), column.slice(start, size))
        for part, size, start in zip(source.parts, sizes, starts, strict=False)
    ]
    return replace(source, names=[*source.names, name], parts=parts), name


@dataclass(frozen=True)
class _WiderPart:
    part: Part
    column_index: int
    column: pl.Series

    @property
    def dependency(self) -> Any:
        return self.part.dependency

    def cells(self, columns: Sequence[int], most: int | None = None) -> list[Cells]:
        picks, own = (
            pick_rows(len(self.column), most),
            iter(self.part.cells([c for c in columns if c != self.column_index], most)),
        )
        added = self.column if picks is None else self.column.gather(picks)
        return [added if place == self.column_index else next(own) for place in columns]

    def frame(self) -> pl.DataFrame:
        return self.part.frame().with_columns(self.column)
