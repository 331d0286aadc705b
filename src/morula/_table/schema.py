"""What a fit infers about a table's columns, and keeps in the model."""

import datetime
from functools import cached_property
from typing import Any, Literal, TypeAlias

import msgspec
import numpy as np

from morula._blocks.block import FIRST_LEVEL, MISSING, UNSEEN, code_type
from morula._table.cells import BYTE_VALUES, Value
from morula._table.levels import MISSING_SPELLINGS, code_key, level_key
from morula._table.numbers import NumberFormat
from morula._types import Array

_MAX_LOOKUP_ENTRIES = 10_000_000  # the size past which `Schema.whole_codes` is not built

Kind: TypeAlias = Literal["categorical", "ordinal", "numeric", "date", "id", "text", "constant", "multi-select"]
Role: TypeAlias = Literal["fit", "describe", "truth", "examples", "outcome", "weight", "out"]
View: TypeAlias = Literal["number", "rank", "text", "flag", "date", "iso date"]

# The kinds that are not clustered on unless the user says so, with the reason as a report or a message gives it.
WHY_LEFT_OUT: dict[str, str] = {
    "id": "identifiers or names",
    "text": "free text",
    "date": "dates",
    "constant": "the same in every row",
}


class Column(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """One input column: what it holds, what it is used for, and how its cells are parsed."""

    # The field names are keys of the model file. A renamed field must keep its key with `msgspec.field(name=...)`.
    name: str
    kind: Kind
    role: Role = "fit"
    levels: tuple[Value, ...] = ()  # level i has code FIRST_LEVEL + i; those of an ordinal column rise
    missing_values: tuple[str, ...] = msgspec.field(default=(), name="blanks")  # spellings besides the usual ones
    # Set if the cells are numbers, be the column numeric or not.
    number_format: NumberFormat | None = msgspec.field(default=None, name="number")
    date_format: str | None = None
    keep_case: bool = False
    label: str = ""  # what a report shows in place of the name
    question: str = ""  # if it is one of several columns under one question,
    option: str = ""  # and then its own part of that question
    level_labels: tuple[str, ...] = ()  # what a report shows for each level, if the levels are a file's codes
    spellings: dict[str, int] = {}  # by level key, the index of a further level; "" stands for any missing cell
    is_tick_box: bool = False  # if so, its levels are not ticked and ticked
    separator: str = ""  # set for the flag of an option, which is no input column: it is cut from column `question`
    as_of: datetime.date | None = None  # set if its dates are read as days before this one

    @property
    def has_levels(self) -> bool:
        return self.kind in ("categorical", "ordinal", "constant")

    @property
    def is_ranked_words(self) -> bool:
        return self.kind == "ordinal" and self.number_format is None

    @property
    def shown_levels(self) -> tuple[Value, ...]:
        return self.level_labels or self.levels

    @property
    def input_name(self) -> str:
        """The name of the input column that holds its cells."""
        return self.question if self.separator else self.name

    @property
    def width(self) -> int:
        """The number of codes, those for unseen and missing cells included."""
        return FIRST_LEVEL + len(self.levels)

    @property
    def positions(self) -> Array:
        """Where each code of an ordinal column lies on its scale, shape (width,). NaN for unseen and missing."""
        of_levels = self.levels if self.number_format is not None else range(len(self.levels))
        return np.array([np.nan] * FIRST_LEVEL + list(of_levels), dtype=float)

    def codes_of(self, values: list[Value | None]) -> list[int]:
        """The code of each value: that of the level which it spells, else MISSING or UNSEEN."""
        codes: list[Any] = list(map(self._exact_codes.get, values))
        if None not in codes:
            return codes
        return [code or self._code_by_key(value) for code, value in zip(codes, values, strict=True)]

    def _code_by_key(self, value: Value | None) -> int:
        """For a value that is not spelt exactly as a level is."""
        for key_of in (code_key, level_key):
            code = self._keyed_codes.get(key_of(value, self.keep_case))
            if code is not None:
                return code
        key = level_key(value)
        if key in self.spellings:
            return FIRST_LEVEL + self.spellings[key]
        is_missing = key in MISSING_SPELLINGS or key in self.missing_values
        return self._exact_codes[None] if is_missing else UNSEEN

    @cached_property
    def _exact_codes(self) -> dict[Value | None, int]:
        codes = dict(zip((None, *self.levels), range(MISSING, self.width), strict=True))
        if "" in self.spellings:
            codes[None] = FIRST_LEVEL + self.spellings[""]
        return codes

    @cached_property
    def _keyed_codes(self) -> dict[str, int]:
        """A number that was not saved as text goes to the shortest of its spellings, which is entered last."""
        longest_first = sorted(enumerate(self.levels, FIRST_LEVEL), key=lambda pair: -len(str(pair[1])))
        codes = {}
        for key_of in (level_key, code_key):
            for code, level in longest_first:
                codes[key_of(level, self.keep_case)] = code
        return codes


class Schema(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """Every input column in order. In a block the fitted columns come first, so the rest can be dropped."""

    # The field names are keys of the model file, as those of `Column` are.
    columns: tuple[Column, ...]
    named: bool = True  # False if the names were made up
    row_filter: "RowFilter | None" = msgspec.field(default=None, name="where")

    @cached_property
    def inputs(self) -> list[Column]:
        """The columns that the table itself has."""
        return [column for column in self.columns if not column.separator]

    @cached_property
    def fitted(self) -> list[Column]:
        """The columns that are clustered on."""
        return [column for column in self.columns if column.role == "fit"]

    @cached_property
    def _encoded(self) -> list[Column]:
        return self.fitted + [column for column in self.columns if column.role not in ("fit", "weight", "out")]

    @cached_property
    def categorical(self) -> list[Column]:
        """The columns of `Block.codes`."""
        return [column for column in self._encoded if column.has_levels]

    @cached_property
    def numeric(self) -> list[Column]:
        """The columns of `Block.numbers`."""
        return [column for column in self._encoded if not column.has_levels]

    @cached_property
    def indices(self) -> dict[str, int]:
        """By name, each encoded column's index in `Block.codes` or in `Block.numbers`."""
        indices = {}
        for columns in (self.categorical, self.numeric):
            for index, column in enumerate(columns):
                indices[column.name] = index
        return indices

    def with_role(self, role: Role) -> Column | None:
        """For a role that only one column can have."""
        return next((column for column in self.columns if column.role == role), None)

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def whole_codes(self) -> Array | None:
        """The code of each small whole number in each column, shape (n_columns, n_values).

        None unless every column is encoded and has only such numbers for levels.
        """
        columns = self.categorical
        if len(columns) < len(self.columns):
            return None
        if any(set(map(type, column.levels)) != {int} for column in columns):
            return None
        levels_by_column = [np.array(column.levels) for column in columns]
        lowest = min(levels.min() for levels in levels_by_column)
        highest = max(int(levels.max()) for levels in levels_by_column)
        n_values = max(BYTE_VALUES, highest + 1)
        if lowest < 0 or n_values * len(columns) > _MAX_LOOKUP_ENTRIES:
            return None

        dtype = code_type(max(column.width for column in columns))
        tables = np.zeros((len(columns), n_values), dtype)  # zero is UNSEEN
        for table, levels in zip(tables, levels_by_column, strict=True):
            table[levels] = FIRST_LEVEL + np.arange(len(levels))
        return tables

    def for_prediction(self) -> "Schema":
        """Without any value of a column that was not fitted."""
        kept = []
        for column in self.columns:
            if column.role == "fit":
                kept.append(column)
            elif not column.separator:
                kept.append(Column(column.name, column.kind, "out"))
        return Schema(tuple(kept), self.named, self.row_filter)


class RowFilter(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """The rows that a model is for."""

    condition: str  # in SQL
    columns: tuple[Column, ...]  # every input column, with those of the condition as the fitted ones
    named: bool
    views: dict[str, tuple[str, View]]  # by its name in the condition, a column's name and what it is compared as

    @cached_property
    def schema(self) -> Schema:
        return Schema(self.columns, self.named)
