"""The user's options and columns file, and what the input declares, gathered for each column."""

import csv
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from morula._table.cells import Value
from morula._table.column_finder import ColumnFinder, Match
from morula._table.column_info import NO_INFO, ColumnInfo
from morula._table.options import ColumnEntry, ColumnOptions, ColumnsFile, FileRole, keys_of, listed
from morula._table.schema import Kind, Role
from morula._table.source import Source
from morula._types import FlagValue
from morula.errors import MorulaError

_ROLE_IN_FILE: dict[FileRole, Role] = {
    "fit": "fit",
    "describe": "describe",
    "truth": "truth",
    "weight": "weight",
    "count": "weight",
    "ignore": "out",
}
_ONLY_INFERRED = ("id", "text", "constant")  # kinds that say nothing of how cells are to be read


@dataclass
class ColumnSetting:
    """What is known of one column before its cells are seen. None leaves the decision to morula."""

    role: Role | None = None
    kind: Kind | None = None
    order: tuple[Value, ...] = ()  # its levels, from low to high
    missing_values: frozenset[str] = frozenset()
    answers: frozenset[str] = frozenset()  # never missing values
    label: str = ""
    is_count: bool = False  # for the role of weight
    is_kind_by_name: bool = False  # if only a glob gave the kind, an identifier is still left out
    is_kind_from_file: bool = False
    has_unused_order: bool = False  # whether a columns file gave an order beside the kind categorical
    lists_all_missing: bool = False  # whether a columns file gave `missing_values`
    keeps_cells: bool = False  # if so, no missing codes, tick boxes or bookkeeping are looked for
    info: ColumnInfo = field(default=NO_INFO)

    @property
    def finds_missing_codes(self) -> bool:
        return not (self.keeps_cells or self.lists_all_missing)


def column_settings(source: Source, options: ColumnOptions) -> list[ColumnSetting]:
    """A setting for each column. An option overrides the columns file, and an exact name overrides a glob."""
    keeps_cells = options.keep_cells or options.as_labels or source.is_bare_array
    settings = [ColumnSetting(keeps_cells=keeps_cells, info=source.info.get(name, NO_INFO)) for name in source.names]
    finder = ColumnFinder(source.names, source.info)
    if options.columns is not None:
        _apply_columns_file(settings, options.columns, finder)
    _apply_roles(settings, options, finder)
    _apply_kinds(settings, options, finder)
    for index, keys in _spellings_by_column(options.blank, finder, "blank").items():
        settings[index].missing_values |= keys
    for index, keys in _spellings_by_column(options.not_blank, finder, "not_blank").items():
        settings[index].answers = keys
        settings[index].missing_values -= keys

    for setting in settings:
        if setting.role in ("truth", "examples", "weight"):
            setting.kind = "numeric" if setting.role == "weight" else "categorical"
            setting.is_kind_by_name = setting.keeps_cells = True
    return settings


def _globs_first(pairs: list[tuple[Match, Any]]) -> list[tuple[Match, Any]]:
    """So that, applied in this order, an exact name has the last word."""
    return sorted(pairs, key=lambda pair: pair[0].is_exact)


def _apply_columns_file(settings: list[ColumnSetting], file: ColumnsFile, finder: ColumnFinder) -> None:
    pairs = []
    for key, entry in file.entries.items():
        matches = finder.search(key)
        if not matches:
            raise MorulaError(f"In {file.name}: {finder.no_match_error(key)}")
        pairs += [(match, entry) for match in matches]
    for match, entry in _globs_first(pairs):
        _apply_entry(settings[match.column_index], entry, match.is_exact)


def _apply_entry(setting: ColumnSetting, entry: ColumnEntry, is_exact: bool) -> None:
    if entry.label is not None:
        setting.label = entry.label
    if entry.role is not None:
        setting.role = _ROLE_IN_FILE[entry.role] if is_exact or entry.role != "fit" else None
        setting.is_count = entry.role == "count"
    kind = entry.kind or ("ordinal" if entry.order else None)
    if kind is not None and kind not in _ONLY_INFERRED:
        setting.kind = kind
        setting.order = tuple(entry.order or ()) if kind == "ordinal" else ()
        setting.is_kind_by_name = is_exact
        setting.is_kind_from_file = True
        setting.has_unused_order = kind == "categorical" and bool(entry.order)
    if entry.blanks is not None:
        setting.missing_values = keys_of(entry.blanks)
        setting.lists_all_missing = True


def _apply_roles(settings: list[ColumnSetting], options: ColumnOptions, finder: ColumnFinder) -> None:
    """Of two roles that are given alike, the later below wins."""
    given: dict[Role, Any] = {
        "fit": options.use,
        "out": options.ignore,
        "describe": options.describe,
        "truth": options.truth,
        "examples": options.examples,
        "outcome": options.outcome,
        "weight": options.count if options.weight is None else options.weight,
    }
    for setting in settings:
        is_unused = options.use is not None and setting.role in (None, "fit")
        is_replaced = setting.role in ("truth", "weight") and given[setting.role] is not None
        if is_unused or is_replaced:
            setting.role = "out"

    pairs = []
    for role, columns in given.items():
        pairs += [(match, role) for match in finder.find(columns)]
    for match, role in _globs_first(pairs):
        setting = settings[match.column_index]
        if role == "fit" and not match.is_exact:
            setting.role = None  # bookkeeping that a glob happens to match is still left out
        else:
            setting.role = role
        setting.is_count = role == "weight" and options.weight is None


def _apply_kinds(settings: list[ColumnSetting], options: ColumnOptions, finder: ColumnFinder) -> None:
    pairs: list[tuple[Match, tuple[Kind, tuple[Value, ...]]]] = []
    pairs += [(match, ("categorical", ())) for match in finder.find(options.categorical)]
    pairs += [(match, ("ordinal", order)) for match, order in _orders(options.ordinal, finder)]
    pairs += [(match, ("numeric", ())) for match in finder.find(options.numeric)]

    kinds: dict[Match, Kind] = {}
    for match, (kind, order) in _globs_first(pairs):
        if kinds.setdefault(match, kind) != kind:
            raise MorulaError(f"Column {finder.names[match.column_index]!r} cannot be both {kinds[match]} and {kind}.")
        setting = settings[match.column_index]
        setting.kind = kind
        setting.order = order or (setting.order if kind == "ordinal" else ())
        setting.is_kind_by_name = match.is_exact
        setting.is_kind_from_file = setting.has_unused_order = False


def _orders(ordinal: Any, finder: ColumnFinder) -> Iterator[tuple[Match, tuple[Value, ...]]]:
    """Each ordinal column, with its levels if they were given."""
    plain, by_column = _split_forms(ordinal, finder, is_plain=finder.search)
    for match in finder.find(plain):
        yield match, ()
    for columns, levels in by_column:
        order = next(csv.reader([levels], skipinitialspace=True)) if isinstance(levels, FlagValue) else listed(levels)
        if len(keys_of(order)) < max(len(order), 2):
            raise MorulaError(f"The order of {columns!r} must list two or more levels, each once, from low to high.")
        for match in finder.find(columns):
            yield match, tuple(getattr(level, "item", lambda level=level: level)() for level in order)


def _spellings_by_column(given: Any, finder: ColumnFinder, option: str) -> dict[int, frozenset[str]]:
    """By column index, the keys of the spellings that `blank` or `not_blank` gives for it."""
    plain, by_column = _split_forms(given, finder, is_plain=lambda text: text.startswith(("=", "<=", ">=")))
    keys: dict[int, frozenset[str]] = defaultdict(frozenset)
    if plain:
        keys.update(dict.fromkeys(range(len(finder.names)), keys_of(plain)))
    for columns, spellings in by_column:
        try:
            matches = finder.find(columns)
        except MorulaError as error:
            raise MorulaError(f"In `{option}=`: {error}") from None
        for match in matches:
            keys[match.column_index] |= keys_of(spellings)
    return keys


def missing_by_column(source: Source, blank: Any) -> dict[int, frozenset[str]]:
    """For new rows, of which only the blanks can be given."""
    return _spellings_by_column(blank, ColumnFinder(source.names, source.info), "blank")


def _split_forms(given: Any, finder: ColumnFinder, is_plain: Any) -> tuple[list[Any], list[tuple[Any, Any]]]:
    """An option's plain items, and its pairs of columns and values: from mappings, or from COL=VALUE after a flag."""
    plain = []
    by_column: list[tuple[Any, Any]] = []
    for item in [given] if isinstance(given, Mapping) else listed(given):
        if isinstance(item, Mapping):
            by_column += item.items()
        elif isinstance(item, FlagValue) and "=" in item and not is_plain(item):
            by_column.append(_as_pair(item, finder))
        else:
            plain.append(item)
    return plain, by_column


def _as_pair(text: str, finder: ColumnFinder) -> tuple[str, FlagValue]:
    """Split at the first = that follows a column's name, since the name and the value may hold others."""
    signs = [position for position, character in enumerate(text) if character == "="]
    position = next((position for position in signs if finder.search(text[:position])), signs[0])
    return text[:position], FlagValue(text[position + 1 :])
