"""What is learnt about a table's columns at fit, and kept in the model."""

from functools import cached_property
from typing import Any, Literal, TypeAlias

import msgspec
import numpy as np

from morula._blocks.block import FIRST_LEVEL, MISSING, UNSEEN, code_type
from morula._table.cells import Value
from morula._table.levels import MISSING_SPELLINGS, code_key, level_key
from morula._table.numbers import NumberFormat
from morula._types import Array

_MOST_TABLED = 10_000_000

Kind: TypeAlias = Literal["categorical", "ordinal", "numeric", "date", "id", "text", "constant"]
Role: TypeAlias = Literal["fit", "describe", "truth", "weight", "out"]

# The kinds that are not clustered on unless the user asks, with the reason as a report or a message gives it.
WHY_LEFT_OUT: dict[str, str] = {
    "id": "identifiers or names",
    "text": "free text",
    "date": "dates",
    "constant": "the same in every row",
}


class Column(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    name: str
    kind: Kind
    role: Role = "fit"
    levels: tuple[Value, ...] = ()  # level i has code FIRST_LEVEL + i; an ordinal column's rise
    missing_values: tuple[str, ...] = msgspec.field(default=(), name="blanks")  # spellings besides the usual ones
    number: NumberFormat | None = None  # set if the cells are numbers, be they amounts or codes
    date_format: str | None = None
    keep_case: bool = False

    @property
    def has_levels(self) -> bool:
        return self.kind in ("categorical", "ordinal", "constant")

    @property
    def width(self) -> int:
        return FIRST_LEVEL + len(self.levels)

    @property
    def positions(self) -> Array:
        """Where each code of an ordinal column lies on its scale; NaN for a blank."""
        places = self.levels if self.number is not None else range(len(self.levels))
        return np.array([np.nan] * FIRST_LEVEL + list(places), dtype=float)

    def codes_of(self, values: list[Value | None]) -> list[int]:
        codes: list[Any] = list(map(self._exact_codes.get, values))
        if None not in codes:
            return codes
        return [code or self._code_by_key(value) for code, value in zip(codes, values, strict=True)]

    def _code_by_key(self, value: Value | None) -> int:
        for key_of in (code_key, level_key):
            if code := self._keyed_codes.get(key_of(value, self.keep_case)):
                return code
        key = level_key(value)
        return MISSING if key in MISSING_SPELLINGS or key in self.missing_values else UNSEEN

    @cached_property
    def _exact_codes(self) -> dict[Value | None, int]:
        return dict(zip((None, *self.levels), range(MISSING, self.width), strict=True))

    @cached_property
    def _keyed_codes(self) -> dict[str, int]:
        """A number that was not saved as text goes to the shortest of its spellings."""
        longest_first = sorted(enumerate(self.levels, FIRST_LEVEL), key=lambda pair: -len(str(pair[1])))
        keys_of = (level_key, code_key)
        return {key_of(level, self.keep_case): code for key_of in keys_of for code, level in longest_first}


class Schema(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """Every input column in order. In a block the fitted columns come first, so the rest can be dropped."""

    columns: tuple[Column, ...]
    named: bool = True

    @cached_property
    def fitted(self) -> list[Column]:
        return [column for column in self.columns if column.role == "fit"]

    @cached_property
    def _encoded(self) -> list[Column]:
        return self.fitted + [column for column in self.columns if column.role in ("describe", "truth")]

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
        """Each encoded column's place in its own plane of a block."""
        return {column.name: place for plane in (self.categorical, self.numeric) for place, column in enumerate(plane)}

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def whole_codes(self) -> Array | None:
        """[column, value]: the code of each small whole number, if every column is fitted and has only such levels."""
        if len(self.categorical) < len(self.columns) or any(
            set(map(type, c.levels)) != {int} for c in self.categorical
        ):
            return None
        levels = [np.array(column.levels) for column in self.categorical]
        size = max(256, *(int(own.max()) + 1 for own in levels))
        if size * len(levels) > _MOST_TABLED or min(own.min() for own in levels) < 0:
            return None
        tables = np.zeros((len(levels), size), code_type(max(column.width for column in self.categorical)))
        for table, own in zip(tables, levels, strict=True):
            table[own] = FIRST_LEVEL + np.arange(len(own))
        return tables

    def for_prediction(self) -> "Schema":
        """Without any value of a column that was not fitted."""
        kept = [c if c.role == "fit" else Column(c.name, c.kind, "out") for c in self.columns]
        return Schema(tuple(kept), self.named)
