"""Reading SPSS, Stata and SAS files. The cells are the stored codes, and `Source.info` says what they mean.

The library can reach a row of most of these formats only by passing over all rows before it. So a file is parsed once,
in large chunks, and the parts of one that streams are kept as scratch Parquet files.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, Literal

import polars as pl

from morula._blocks.block import block_rows
from morula._blocks.local import Backend
from morula._io.inputs import FileState, FoundFile
from morula._io.labelled_formats import LabelledFormat, catalogue_beside, read_catalogue
from morula._io.options import FileOptions, NoRowsError
from morula._io.programs import SAS, Program
from morula._messages import Note, some_of
from morula._table.column_info import Code, ColumnInfo
from morula._table.source import PolarsPart, Source, check_width, pick_columns
from morula._table.typed import EXACT_WHOLE, OriginalTypes, StoredVariable
from morula.errors import MorulaError

_BYTES_PER_CELL = 16  # in memory, roughly
_BYTES_PER_PARSED_CELL = 64  # as the Python object that the library gives, and then in a frame

_STORED_TYPES: dict[str, pl.DataType] = {"string": pl.String(), "float": pl.Float32()}  # any other fits a Float64
_KINDS: dict[str, Literal["categorical", "ordinal", "numeric"]] = {
    "nominal": "categorical",
    "ordinal": "ordinal",
    "scale": "numeric",
}


@dataclass
class _Column:
    """What a file declares of a column, and what its cells have shown so far."""

    name: str
    program: Program
    stored: pl.DataType
    display_format: str
    measure: str | None
    missing_ranges: tuple[tuple[Code, Code], ...]  # from and to, which are equal for a single code
    types_needed: set[pl.DataType] = field(default_factory=set)  # by each part
    missing_codes_seen: set[Code] = field(default_factory=set)
    has_lettered_missing: bool = False

    @property
    def shown(self) -> pl.DataType | None:
        """The type of date or time that its format shows, if any."""
        return None if self.stored == pl.String else self.program.temporal_type(self.display_format)

    @property
    def dtype(self) -> pl.DataType:
        """The type that holds the cells of every part."""
        widest_first = (self.stored, pl.Float64(), pl.Duration("us"), pl.Datetime("us"), pl.Date(), pl.Time())
        return next((dtype for dtype in widest_first if dtype in self.types_needed), pl.Int64())

    def stored_cells(self, cells: list[Any], *, has_letters: bool) -> pl.Series:
        if self.stored == pl.String:
            return pl.Series(self.name, cells, pl.String).replace("", None)
        if has_letters:
            self.has_lettered_missing = True
            cells = [None if isinstance(cell, str) else cell for cell in cells]
        return pl.Series(self.name, cells, self.stored).fill_nan(None)

    def observe(self, cells: pl.Series) -> None:
        if self.shown is not None:
            self.types_needed.add(self.program.type_that_holds(self.shown, cells))
        elif self.stored == pl.String or not ((cells == cells.floor()) & (cells.abs() <= EXACT_WHOLE)).all():
            self.types_needed.add(self.stored)
        for low, high in self.missing_ranges:
            if low != high:
                self.missing_codes_seen.update(cells.filter(cells.is_between(pl.lit(low), pl.lit(high))).unique())

    def typed(self, cells: pl.Series) -> pl.Series:
        if self.shown is not None and self.dtype.is_temporal():
            return self.program.to_temporal(cells, self.shown, self.dtype)
        return cells.cast(self.dtype)

    def code(self, stored: Code) -> Code:
        """A stored value as the cells hold it. A date or a time of day is given as its text."""
        if isinstance(stored, str):
            return stored
        if self.shown is not None and self.dtype in (pl.Date, pl.Datetime, pl.Time):
            number = pl.Series([stored], dtype=pl.Float64)
            if self.program.type_that_holds(self.shown, number).is_temporal():
                return str(self.typed(number).cast(pl.String).item())
        return int(stored) if float(stored).is_integer() else stored

    def info(self, label: str, value_labels: Mapping[Code, str], question: str) -> ColumnInfo:
        is_text = self.stored == pl.String
        # Among numbers, a letter is one of the missing values .a to .z, whose cells are null.
        labels = {code: text for code, text in value_labels.items() if isinstance(code, str) == is_text}
        missing = set(self.missing_codes_seen)
        missing.update(low for low, high in self.missing_ranges if low == high)
        missing.update(code for code in labels if self._is_missing(code))
        kind = _KINDS.get(self.measure or "")
        if self.dtype.is_temporal() or (is_text and kind == "numeric"):
            kind = None  # SPSS calls every date a scale
        return ColumnInfo(
            label=label,
            question=question,
            option=(label or self.name) if question else "",
            value_labels={self.code(code): text for code, text in labels.items()},
            missing_values=tuple(map(self.code, sorted(missing))),
            kind=kind,
        )

    def _is_missing(self, code: Any) -> bool:
        return any(low <= code <= high for low, high in self.missing_ranges)

    @property
    def variable(self) -> StoredVariable:
        return StoredVariable(
            self.program.name, self.display_format, self.measure, self.missing_ranges, self.has_lettered_missing
        )


@dataclass(frozen=True)
class LabelledFile:
    format: LabelledFormat
    found: FoundFile
    state: FileState
    metadata: Any  # the library's

    @property
    def bytes_in_memory(self) -> int:
        if self.metadata.number_rows is None:  # the file does not say, and a cell takes at least a byte of it
            return self.found.path.stat().st_size * _BYTES_PER_CELL
        return int(self.metadata.number_rows) * len(self.metadata.column_names) * _BYTES_PER_CELL

    def read(self, options: FileOptions, backend: Backend, *, keep: bool) -> Source:
        columns = [self._column(name) for name in self.metadata.column_names]
        folder = None if keep else self.found.scratch_path().parent
        loaders = []
        for index, frame in enumerate(self._frames(columns, options.budget)):
            for column, cells in zip(columns, frame.iter_columns(), strict=True):
                column.observe(cells)
            loaders.append(partial(pick_columns, frame) if folder is None else _set_aside(frame, folder / str(index)))
        self.state.check_unchanged()
        if not loaders:
            raise NoRowsError("It has no rows.")

        by_name = {column.name: column for column in columns}
        parts = [PolarsPart(partial(_load_typed, load, by_name)) for load in loaders]
        if keep:
            parts = [PolarsPart(partial(pick_columns, part.frame())) for part in parts]
        return Source(
            list(by_name),
            parts,
            info=self._info(columns),
            notes=_lettered_notes(columns),
            schemas=[{column.name: column.dtype for column in columns}] * len(parts),
            original_types=partial(OriginalTypes, variables={column.name: column.variable for column in columns}),
        )

    def _column(self, name: str) -> _Column:
        stored = _STORED_TYPES.get(self.metadata.readstat_variable_types[name], pl.Float64())
        display_format = self.metadata.original_variable_types[name] or ""
        ranges = tuple((bounds["lo"], bounds["hi"]) for bounds in self.metadata.missing_ranges.get(name, ()))
        measure = self.metadata.variable_measure.get(name)
        return _Column(
            name, self.format.program, stored, display_format, measure if measure in _KINDS else None, ranges
        )

    def _frames(self, columns: list[_Column], budget: int) -> Iterator[pl.DataFrame]:
        """The stored cells of each part. They are parsed in chunks of as many parts as the memory budget holds."""
        part_rows = block_rows(len(columns))
        chunk_rows = part_rows * max(1, budget // (_BYTES_PER_PARSED_CELL * len(columns) * part_rows))
        n_rows = self.metadata.number_rows
        for start in count(0, chunk_rows) if n_rows is None else range(0, n_rows, chunk_rows):
            limit = chunk_rows if n_rows is None else min(chunk_rows, n_rows - start)
            cells, metadata = self.format.parse_rows(self.found.path, self.found.encoding, self.metadata, start, limit)
            lettered = metadata.missing_user_values
            chunk = pl.DataFrame(
                [column.stored_cells(cells.pop(column.name), has_letters=column.name in lettered) for column in columns]
            )
            yield from chunk.iter_slices(part_rows)
            if n_rows is None and chunk.height < chunk_rows:
                return

    def _info(self, columns: list[_Column]) -> dict[str, ColumnInfo]:
        value_labels = self._value_labels()
        questions = _questions(self.metadata)
        return {
            column.name: column.info(
                label=self.metadata.column_names_to_labels[column.name] or "",
                value_labels=value_labels.get(column.name, {}),
                question=questions.get(column.name.casefold(), ""),
            )
            for column in columns
        }

    def _value_labels(self) -> Mapping[str, Mapping[Code, str]]:
        """By column. SAS keeps them in a file of their own, under the name of each column's format."""
        catalogue = catalogue_beside(self.found.origin) if self.format.program is SAS else None
        if catalogue is None:
            return dict(self.metadata.variable_value_labels)
        by_format = {name.upper(): labels for name, labels in read_catalogue(catalogue, self.found.encoding).items()}
        formats = self.metadata.original_variable_types
        # A width may follow a format's name, which never ends in a digit.
        return {name: by_format.get((formats[name] or "").upper().rstrip("0123456789."), {}) for name in formats}


def open_labelled(file_format: LabelledFormat, found: FoundFile) -> LabelledFile:
    """Read the file's metadata, and none of its rows."""
    state = FileState.of(found.path)
    _, metadata = file_format.parse(found.path, found.encoding, metadataonly=True)
    if not file_format.is_complete(found.path, metadata):
        raise MorulaError(f"The {file_format.program.name} data is cut short.")
    check_width(len(metadata.column_names))
    if not metadata.column_names:
        raise NoRowsError("It has no columns.")
    return LabelledFile(file_format, found, state, metadata)


def _lettered_notes(columns: list[_Column]) -> list[Note]:
    names = tuple(column.name for column in columns if column.has_lettered_missing)
    if not names:
        return []
    return [Note("cells", f"Read as a blank: the lettered missing values, such as .a, in {some_of(names)}.", names)]


def _questions(metadata: Any) -> dict[str, str]:
    """The label of each multiple-response set of SPSS, by the names of its columns in lower case."""
    questions = {}
    for set_name, response_set in metadata.mr_sets.items():
        for name in response_set["variable_list"]:
            questions[name.casefold()] = response_set["label"] or set_name
    return questions


def _set_aside(frame: pl.DataFrame, path: Path) -> Callable[..., pl.DataFrame]:
    """Write a part to a scratch file, and return the function that loads it."""
    with path.open("wb") as file:
        frame.write_parquet(file, compression="snappy")
    return partial(_load_scratch, FileState.of(path), frame.columns)


def _load_scratch(state: FileState, names: list[str], columns: list[int] | None) -> pl.DataFrame:
    state.check_unchanged()
    wanted = names if columns is None else [names[index] for index in columns]
    return pl.scan_parquet(state.path, glob=False).select(pl.selectors.by_name(wanted)).collect()


def _load_typed(
    load: Callable[..., pl.DataFrame], by_name: Mapping[str, _Column], columns: list[int] | None = None
) -> pl.DataFrame:
    return pl.DataFrame([by_name[cells.name].typed(cells) for cells in load(columns).iter_columns()])
