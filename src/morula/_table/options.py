"""What a user may say about columns, overriding what morula infers."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from morula._messages import some_of
from morula._table.levels import level_key
from morula._table.schema import Kind, Role
from morula.errors import MorulaError

_NAMES_QUOTED = 12  # of the table's columns, when a name matches none of them


@dataclass(frozen=True)
class ColumnOptions:
    """Columns are given as a name, a position, a list of either, or a mask."""

    categorical: Any = None
    ordinal: Any = None
    numeric: Any = None
    ignore: Any = None
    describe: Any = None
    truth: Any = None
    weight: Any = None  # survey weights
    count: Any = None  # repeats
    decimal: str | None = None
    date_format: str | None = None
    blank: Any = None  # further spellings of a missing value
    not_blank: Any = None  # usual spellings of a missing value that are answers here
    keep_case: bool = False
    keep_constants: bool = False
    keep_personal: bool = False  # an odd e-mail address among answers stays a level
    as_labels: bool = False  # every column but an identifier holds the labels of a partition
    prefer: Literal["categorical", "numeric"] | None = None  # what the method makes of whole numbers

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise MorulaError(f"The decimal mark is '.' or ',', not {self.decimal!r}.")

    def kinds(self, names: list[str]) -> dict[int, Kind]:
        """By column index, the kinds that the user gave."""
        given: dict[Kind, Any] = {
            "categorical": self.categorical,
            "ordinal": self.ordinal,
            "numeric": self.numeric,
        }
        kinds: dict[int, Kind] = {}
        for kind, columns in given.items():
            for index in find_columns(columns, names):
                if kinds.setdefault(index, kind) != kind:
                    raise MorulaError(f"Column {names[index]!r} cannot be both {kinds[index]} and {kind}.")
        return kinds

    def roles(self, names: list[str]) -> dict[int, Role]:
        """By column index, the roles that the user gave. Of two roles for one column, the later below wins."""
        given: dict[Role, Any] = {
            "out": self.ignore,
            "describe": self.describe,
            "truth": self.truth,
            "weight": self.count if self.weight is None else self.weight,
        }
        roles: dict[int, Role] = {}
        for role, columns in given.items():
            for index in find_columns(columns, names):
                roles[index] = role
        return roles


def keys_of(spellings: Any) -> frozenset[str]:
    """The level keys of one spelling or several."""
    return frozenset(map(level_key, listed(spellings)))


def listed(given: Any) -> list[Any]:
    """An option that takes None, one value or several, as a list."""
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def name_key(name: str) -> str:
    """A column's name without its case and spacing."""
    return re.sub(r"[\s_]+", " ", level_key(name)).strip()


def match_name(name: str, names: list[str]) -> int | None:
    """The column of that name or, failing that, the only one that differs just in case and spacing."""
    if name in names:
        return names.index(name)
    close = [index for index, other in enumerate(names) if name_key(other) == name_key(name)]
    return close[0] if len(close) == 1 else None


def find_columns(given: Any, names: list[str]) -> list[int]:
    """The indices of the columns given by a name, a position, a list of either, or a mask."""
    items = listed(given)
    is_mask = items and all(isinstance(item, bool | np.bool_) for item in items)
    if is_mask:
        if len(items) != len(names):
            raise MorulaError(f"The mask has {len(items)} entries, but the table has {len(names)} columns.")
        return [index for index, chosen in enumerate(items) if chosen]
    return [_find_column(item, names) for item in items]


def _find_column(item: Any, names: list[str]) -> int:
    if isinstance(item, int | np.integer):
        if not -len(names) <= item < len(names):
            raise MorulaError(f"There is no column {item}: the table has {len(names)}, counted from 0.")
        return int(item) % len(names)
    index = match_name(str(item), names)
    if index is not None:
        return index
    close = difflib.get_close_matches(str(item), names, n=1)
    hint = f"Did you mean {close[0]!r}?" if close else f"The columns are {some_of(names, _NAMES_QUOTED)}."
    raise MorulaError(f"There is no column named {item!r}. {hint}")
