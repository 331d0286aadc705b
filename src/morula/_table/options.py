"""What a user may say about columns and rows, overriding what morula infers."""

import datetime
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import msgspec

from morula._table.levels import level_key
from morula._table.schema import Kind
from morula.errors import MorulaError

FileRole: TypeAlias = Literal["fit", "describe", "truth", "weight", "count", "ignore"]
Spelling: TypeAlias = str | int | float | bool


class ColumnEntry(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One column in a columns file. What it leaves out is inferred."""

    label: str | None = None
    role: FileRole | None = None
    kind: Kind | None = None
    order: list[Spelling] | None = None
    blanks: list[Spelling] | None = None  # all of them, but for the usual spellings: no others are looked for


@dataclass(frozen=True)
class ColumnsFile:
    name: str  # for messages
    entries: dict[str, ColumnEntry]  # by a column's name or a glob
    where: str | None = None
    as_of: datetime.date | None = None


@dataclass(frozen=True)
class ColumnOptions:
    """Columns are given as a name, a glob, a position, a list of those, or a mask."""

    use: Any = None
    categorical: Any = None
    ordinal: Any = None  # columns, or a mapping from columns to their levels in rising order
    numeric: Any = None
    ignore: Any = None
    describe: Any = None
    truth: Any = None
    examples: Any = None
    outcome: Any = None
    weight: Any = None  # survey weights
    count: Any = None  # repeats
    columns: ColumnsFile | None = None  # the other options override it
    where: str | None = None
    as_of: datetime.date | None = None
    decimal: str | None = None
    date_format: str | None = None
    blank: Any = None  # further spellings of a missing value, or a mapping from columns to theirs
    not_blank: Any = None  # likewise, spellings and codes that are answers here
    keep_case: bool = False
    keep_constants: bool = False
    keep_personal: bool = False  # an odd e-mail address among answers stays a level
    keep_cells: bool = False  # no missing codes, tick boxes or bookkeeping are looked for
    describe_dates: bool = False
    as_labels: bool = False  # every column but an identifier holds the labels of a partition
    prefer: Literal["categorical", "numeric"] | None = None  # what the method makes of whole numbers

    @property
    def has_weights(self) -> bool:
        return self.weight is not None or self.count is not None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise MorulaError(f"The decimal mark is '.' or ',', not {self.decimal!r}.")
        if self.where is not None and not isinstance(self.where, str):
            raise MorulaError(
                f"`where=` is a SQL condition such as \"country = 'UK'\", not {type(self.where).__name__}."
            )


def as_date(given: Any) -> datetime.date | None:
    """The value of `as_of`: a date, a time on that date, or either as ISO text."""
    if given is None:
        return None
    try:
        return datetime.datetime.fromisoformat(str(given)).date()
    except ValueError:
        raise MorulaError(f"`as_of=` is a date such as 2024-12-31, not {given!r}.") from None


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
    key = name_key(name)
    close = [index for index, other in enumerate(names) if name_key(other) == key]
    return close[0] if len(close) == 1 else None
