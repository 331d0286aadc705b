"""Writing rows as an SPSS or Stata file, with their labels. A warning names whatever the format cannot hold."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from morula._io.programs import SPSS, STATA, Program
from morula._io.sheet import decimals_of_text
from morula._messages import Note, some_of, warn
from morula._table.column_info import NO_INFO, Code, ColumnInfo
from morula._table.typed import EXACT_WHOLE, OriginalTypes, as_strings
from morula.errors import MorulaError

_MAX_MISSING_CODES = 3  # that SPSS can declare for a column
_MAX_STATA_INTEGER = 2_147_483_620  # those above it are its missing values
_MAX_DECIMALS_SHOWN = 6
_MIN_WIDTH_SHOWN = 8
_MAX_WIDTH_SHOWN = 40
_COLUMNS_SHOWN = 8  # in a note
_MEASURES = {"categorical": "nominal", "ordinal": "ordinal", "numeric": "scale"}
_TRUTH_LABELS: dict[Code, str] = {0: "False", 1: "True"}


class _Rules(NamedTuple):
    """What a program allows. Lengths are in bytes of UTF-8."""

    program: Program
    illegal_characters: str  # a pattern, as are the next two
    illegal_start: str
    reserved_name: str
    ignores_case: bool
    max_name: int
    max_label: int
    max_value_label: int
    max_text: int
    temporal_formats: Mapping[Any, str]


_SPSS_RULES = _Rules(
    SPSS,
    illegal_characters=r"[^\w.@#$]+|\.$",
    illegal_start=r"[\W\d_]",
    reserved_name=r"(?i)all|and|by|eq|ge|gt|le|lt|ne|not|or|to|with",
    ignores_case=True,
    max_name=64,
    max_label=255,
    max_value_label=120,
    max_text=32_767,
    temporal_formats={pl.Date: "SDATE10", pl.Datetime: "DATETIME20", pl.Time: "TIME8", pl.Duration: "TIME11"},
)
_STATA_RULES = _Rules(
    STATA,
    illegal_characters=r"\W+",
    illegal_start=r"\d",
    reserved_name=r"_(?:all|b|coef|cons|n|N|pi|pred|rc|se|skip)|byte|double|float|if|in|int|long|str(?:\d.*|L)|using|with",
    ignores_case=False,
    max_name=32,
    max_label=80,
    max_value_label=32_000,
    max_text=2_044,  # the library cannot be relied on for Stata's longer strings
    temporal_formats={pl.Date: "%td", pl.Datetime: "%tc", pl.Time: "%tcHH:MM:SS", pl.Duration: "%tcHH:MM:SS"},
)


class _Variable(NamedTuple):
    """A column as it is written."""

    cells: pl.Series  # floats or text, under the name that is written
    label: str
    value_labels: dict[Code, str]
    missing_ranges: list[dict[str, Code]]
    measure: str | None
    display_format: str | None


def write_spss(frames: Iterator[pl.DataFrame], path: Path, types: OriginalTypes, *, zipped: bool = False) -> None:
    converter = _Converter(_SPSS_RULES, types)
    variables = converter.variables(frames)
    _write(
        SPSS,
        "write_sav",
        variables,
        path,
        missing_ranges=_by_name(variables, "missing_ranges"),
        variable_measure=_by_name(variables, "measure"),
        compress=zipped,
        row_compress=not zipped,
    )
    warn(converter.notes)


def write_stata(frames: Iterator[pl.DataFrame], path: Path, types: OriginalTypes) -> None:
    converter = _Converter(_STATA_RULES, types)
    variables = [_for_stata(variable, converter) for variable in converter.variables(frames)]
    _write(STATA, "write_dta", variables, path, version=14)  # the first in UTF-8
    warn(converter.notes)


def _write(program: Program, writer: str, variables: list[_Variable], path: Path, **options: Any) -> None:
    library = program.library("Writing")
    try:
        getattr(library, writer)(
            pl.DataFrame([variable.cells for variable in variables]),
            os.fspath(path),
            column_labels=_by_name(variables, "label"),
            variable_value_labels=_by_name(variables, "value_labels"),
            variable_format=_by_name(variables, "display_format"),
            **options,
        )
    except (library.ReadstatError, library.PyreadstatError) as error:
        raise OSError(str(error)) from None


def _by_name(variables: list[_Variable], attribute: str) -> dict[str, Any]:
    return {variable.cells.name: value for variable in variables if (value := getattr(variable, attribute))}


@dataclass
class _Converter:
    """Turns columns into variables, and records what changes on the way."""

    rules: _Rules
    types: OriginalTypes
    changes: defaultdict[str, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))

    def record(self, change: str, name: str) -> None:
        self.changes[change][name] = None

    @property
    def notes(self) -> list[Note]:
        program = self.rules.program.name
        return [
            Note("output", f"In the {program} file, {change}: {some_of(names, _COLUMNS_SHOWN)}.", tuple(names))
            for change, names in self.changes.items()
        ]

    def variables(self, frames: Iterator[pl.DataFrame]) -> list[_Variable]:
        """The frames must share one schema."""
        table = pl.concat(frames)
        columns = [column for column in table.iter_columns() if column.name not in self.types.row_numbers]
        names = _legal_names([column.name for column in columns], self.rules)
        return [self._variable(column, names[column.name]) for column in columns]

    def _variable(self, column: pl.Series, name: str) -> _Variable:
        info = self.types.info.get(column.name, NO_INFO)
        label = info.label
        if name != column.name:
            self.record("names that it does not allow are changed", column.name)
            label = label or column.name
        cells = self._cells(column)
        labels = self._stored_codes(_TRUTH_LABELS if column.dtype == pl.Boolean else info.value_labels, column, cells)

        stored = self.types.variables.get(column.name)
        if stored is not None and stored.has_lettered_missing:
            self.record("the missing values .a to .z become plain missing values", column.name)
        if stored is not None and info.question:
            self.record("multiple-response sets are not declared", column.name)
        return _Variable(
            cells.alias(name),
            label=self._shortened(label, self.rules.max_label, column.name),
            value_labels={
                code: self._shortened(text, self.rules.max_value_label, column.name) for code, text in labels.items()
            },
            missing_ranges=self._missing_ranges(info, column, cells),
            measure=_MEASURES.get(info.kind or "", stored.measure if stored else None),
            display_format=self._display_format(column, cells),
        )

    def _cells(self, column: pl.Series) -> pl.Series:
        """As floats if that changes no cell, or else as text."""
        dtype = column.dtype
        if dtype.is_temporal() and _is_plain_time(column):
            return self.rules.program.to_numbers(column)
        is_exact = dtype.is_integer() and not (column.cast(pl.Float64).abs() >= EXACT_WHOLE).any()
        if is_exact or dtype.is_float() or dtype in (pl.Boolean, pl.Null):
            return column.cast(pl.Float64).fill_nan(None)

        text = as_strings(column, self.types.offsets.get(column.name))
        may_be_numbers = dtype.is_decimal() or (dtype == pl.String and self.types.is_text)
        if may_be_numbers and decimals_of_text([text], is_code=column.name in self.types.codes) is not None:
            return text.cast(pl.Float64)
        if (text.str.len_bytes() > self.rules.max_text).any() or text.str.contains("\0", literal=True).any():
            raise MorulaError(
                f"Column {column.name!r} has a cell that {self.rules.program.name} cannot hold: "
                f"over {self.rules.max_text:,} bytes, or with a null character. Write CSV or Parquet."
            )
        return text

    def _stored_codes(self, labels: Mapping[Code, str], column: pl.Series, cells: pl.Series) -> dict[Code, str]:
        """The labels, under codes of the type that is written."""
        if cells.dtype == pl.String:
            return {str(code): text for code, text in labels.items()}
        numbers: dict[Code, Code] = {code: code for code in labels if not isinstance(code, str)}
        if labels and column.dtype in (pl.Date, pl.Datetime, pl.Time):  # whose codes are their text
            numbers = dict(zip(column.cast(pl.String), cells, strict=True))
        if any(code not in numbers for code in labels):
            self.record("labels of codes that no row holds are left out", column.name)
        return {numbers[code]: text for code, text in labels.items() if code in numbers}

    def _missing_ranges(self, info: ColumnInfo, column: pl.Series, cells: pl.Series) -> list[dict[str, Code]]:
        stored = self.types.variables.get(column.name)
        if stored is not None and stored.missing_ranges:
            return [{"lo": low, "hi": high} for low, high in stored.missing_ranges]
        codes = self._stored_codes(dict.fromkeys(info.missing_values, ""), column, cells)
        if len(codes) > _MAX_MISSING_CODES:
            self.record("missing codes are not declared", column.name)
            return []
        return [{"lo": code, "hi": code} for code in codes]

    def _display_format(self, column: pl.Series, cells: pl.Series) -> str | None:
        if cells.dtype == pl.String:
            return None
        program = self.rules.program
        stored = self.types.variables.get(column.name)
        if stored is not None and stored.program == program.name and stored.display_format:
            # Stata counts a date in days, but a date with a time of day in milliseconds.
            changes_unit = column.dtype == pl.Datetime and program is STATA
            if not changes_unit or program.temporal_type(stored.display_format) == pl.Datetime:
                return stored.display_format
        if column.dtype.is_temporal():
            return self.rules.temporal_formats[column.dtype.base_type()]
        return _spss_number_format(cells) if program is SPSS else None

    def _shortened(self, label: str, max_bytes: int, name: str) -> str:
        short = _cut(label, max_bytes)
        if short != label:
            self.record(f"labels are cut to {max_bytes} bytes", name)
        return short


def _is_plain_time(column: pl.Series) -> bool:
    """These programs know no zone, and their floats hold no finer time than milliseconds."""
    if getattr(column.dtype, "time_zone", None):
        return False
    if column.dtype == pl.Date or getattr(column.dtype, "time_unit", "") == "ms":
        return True
    ticks_per_millisecond = 1_000 if getattr(column.dtype, "time_unit", "ns") == "us" else 1_000_000
    return not (column.to_physical() % ticks_per_millisecond != 0).any()


def _spss_number_format(numbers: pl.Series) -> str:
    """Wide enough to show every number. The default shows two decimals, even of a code."""
    finite = numbers.filter(numbers.is_finite()).unique()
    enough = (decimals for decimals in range(_MAX_DECIMALS_SHOWN) if (finite.round(decimals) == finite).all())
    decimals = next(enough, _MAX_DECIMALS_SHOWN)
    extremes = finite.sort().gather([0, -1]).to_list() if len(finite) else []
    width = max([_MIN_WIDTH_SHOWN, *(len(f"{number:.{decimals}f}") for number in extremes)])
    return f"F{min(width, _MAX_WIDTH_SHOWN)}.{decimals}"


def _for_stata(variable: _Variable, converter: _Converter) -> _Variable:
    """Stata labels only integers, and has neither declared missing codes nor infinity."""
    cells = variable.cells
    if variable.missing_ranges:
        converter.record("missing codes are not declared", cells.name)
    labels: dict[Code, str] = {
        int(code): text
        for code, text in variable.value_labels.items()
        if not isinstance(code, str) and abs(code) <= _MAX_STATA_INTEGER and code == int(code)
    }
    if len(labels) < len(variable.value_labels):
        converter.record("labels of codes that are not integers are left out", cells.name)
    if cells.dtype == pl.Float64:
        if cells.is_infinite().any():
            raise MorulaError(f"Column {cells.name!r} holds infinity, which Stata cannot. Write CSV or Parquet.")
        if ((cells == cells.floor()) & (cells.abs() <= _MAX_STATA_INTEGER)).all():
            cells = cells.cast(pl.Int32)
    return variable._replace(cells=cells, value_labels=labels)


def _legal_names(names: Sequence[str], rules: _Rules) -> dict[str, str]:
    """A distinct name that the program allows, for each of these. Those that need no change choose first."""
    stems = {name: _legal_stem(name, rules) for name in names}
    fold = str.casefold if rules.ignores_case else str
    legal_names = {}
    taken = set()
    copies: dict[str, int] = {}
    for name in sorted(names, key=lambda name: stems[name] != name):
        legal = stem = stems[name]
        while fold(legal) in taken:
            copies[stem] = copies.get(stem, 1) + 1
            suffix = f"_{copies[stem]}"
            legal = _cut(stem, rules.max_name - len(suffix)) + suffix
        taken.add(fold(legal))
        legal_names[name] = legal
    return legal_names


def _legal_stem(name: str, rules: _Rules) -> str:
    stem = re.sub(rules.illegal_characters, "_", name)
    if stem != name:
        stem = stem.strip("_.")
    if not stem or re.match(rules.illegal_start, stem) or re.fullmatch(rules.reserved_name, stem):
        stem = f"v_{stem}"
    return _cut(stem, rules.max_name).rstrip(".")


def _cut(text: str, max_bytes: int) -> str:
    return text.encode()[:max_bytes].decode(errors="ignore")
