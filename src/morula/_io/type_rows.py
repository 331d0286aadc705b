"""Rows of types or roles under the names, as Orange, databases, R and pandas write them."""

import re
from dataclasses import replace
from typing import Literal

from morula._io.header_guess import FirstRow, Row, is_value
from morula._io.header_rows import Header, Records
from morula._io.skipped import RowKind

_MAX_ROWS = 3  # of types, roles and units
_MIN_TYPED_SHARE = 0.5  # of the named columns. Orange leaves the type of the others open, or lists their levels
_MAX_RECORD_CHANCE = 0.05  # for a row of everyday words, or of a few roles, not to be a record

# The words that say a level of measurement.
_KINDS: dict[str, Literal["categorical", "ordinal", "numeric"]] = {
    **dict.fromkeys("c continuous numeric numerical quantitative scale interval ratio metric".split(), "numeric"),
    **dict.fromkeys("d discrete categorical category nominal qualitative factor fct fctr".split(), "categorical"),
    **dict.fromkeys(["binary", "dichotomous", "enum"], "categorical"),
    **dict.fromkeys(["ordinal", "ordered", "ord", "ordered factor"], "ordinal"),
}
# Those that say only how cells are stored, with any size: int64, varchar(20), datetime64[ns].
_STORAGE = re.compile(
    r"(?:s|t|u?int|(?:tiny|small|medium|big)int|integer|long|short|byte|(?:big)?serial|float|double(?: precision)?|dbl"
    r"|real|decimal|numeric|number|num|money|currency|bool|boolean|logical|logi|lgl|bit|flag|str|string|text|utf|object"
    r"|n?(?:var)?char|character(?: varying)?|chr|uuid|jsonb?|blob|date|time|datetime|dttm|posixct|timedelta|difftime"
    r"|drtn|duration|timestamp(?:tz| with(?:out)? time zone)?|[iuf](?=8|16|32|64))\d{0,3} ?(?:[(\[][^()]*[)\]])?"
)
# Those that could as well be answers, as single letters could.
_EVERYDAY_WORDS = frozenset(
    "long short real double money text date time number object flag bit scale metric binary ordered character".split()
)
_ROLES: dict[str, Literal["describe", "weight", "out"] | None] = {
    **dict.fromkeys("c class target label output outcome response dependent".split(), "describe"),
    **dict.fromkeys("i m ignore ignored meta id identifier key skip exclude rejected".split(), "out"),
    **dict.fromkeys(["w", "weight"], "weight"),
    **dict.fromkeys("input feature predictor attribute independent regular covariate none".split()),
}


def with_types_and_roles(header: Header, grid: list[Row]) -> Header:
    """The header at the top of `grid`, with any such rows that follow it, and a row of units among them."""
    longer = header
    while longer.n_rows < min(header.n_rows + _MAX_ROWS, len(grid)):
        extended = _with_next_row(longer, grid)
        if extended is None:
            break
        longer = extended
    return longer


def _with_next_row(header: Header, grid: list[Row]) -> Header | None:
    row = grid[header.n_rows]
    has_types = RowKind.TYPES in header.kinds
    has_roles = RowKind.ROLES in header.kinds
    if not any(row):  # Orange's row of roles, if no column has one
        return header.with_row(RowKind.EMPTY) if header.kinds[-1] is RowKind.TYPES and not has_roles else None
    if any(map(is_value, row)):
        return None

    if _are_types(header, grid):
        kinds = [_kind_of(cell) for cell in row]
        info = [replace(known, kind=kind or known.kind) for known, kind in zip(header.info, kinds, strict=True)]
        return header._replace(info=info).with_row(RowKind.TYPES)
    if not has_roles and _are_roles(header, grid):
        info = [replace(known, role=_ROLES.get(_role_word(cell))) for known, cell in zip(header.info, row, strict=True)]
        return header._replace(info=info).with_row(RowKind.ROLES)
    if RowKind.UNITS in header.kinds or RowKind.EMPTY in header.kinds or all(map(_is_type, filter(None, row))):
        return None

    with_units = header.with_row(RowKind.UNITS)
    if with_units.n_rows < len(grid) and (_are_types(with_units, grid) or _are_roles(with_units, grid)):
        return with_units
    if (has_types or has_roles) and FirstRow(header.names, Records(grid, with_units.n_rows).rows).are_units(row):
        return with_units
    return None


def _are_types(header: Header, grid: list[Row]) -> bool:
    """Whether the row after the header holds types, unlike the records: those of a data dictionary do too."""
    row = grid[header.n_rows]
    types = {index: cell for index, cell in enumerate(row) if _is_type(cell)}
    if len(types) < max(2, _MIN_TYPED_SHARE * sum(map(bool, header.names))) and not _lists_levels(header, grid, types):
        return False
    records = Records(grid, header.n_rows + 1)
    if not all(
        _is_list_of_levels(cell, index, records) for index, cell in enumerate(row) if cell and index not in types
    ):
        return False
    n_usual = sum(_holds_types(cell, index, records) for index, cell in types.items())
    if 2 * n_usual >= len(types):
        return False
    if any(len(cell) > 1 and cell.lower() not in _EVERYDAY_WORDS for cell in types.values()):
        return True
    next_words = set(map(_role_word, records.rows[0])) - {""} if records.rows else set()
    has_roles_next = any(len(word) > 1 for word in next_words) and next_words <= _ROLES.keys()
    return has_roles_next or records.chance_of(row) <= _MAX_RECORD_CHANCE


def _lists_levels(header: Header, grid: list[Row], types: dict[int, str]) -> bool:
    """Whether a row with few types is full, so that its other cells may list levels."""
    return bool(types) and len(header.names) > 1 and all(grid[header.n_rows])


def _is_list_of_levels(cell: str, index: int, records: Records) -> bool:
    """Orange may give a discrete column's levels, parted by spaces, for its type."""
    levels = cell.lower().split()
    if len(levels) < 2:
        return False
    answers = set(records.column(index)) - _ROLES.keys()
    return bool(answers) and answers <= set(levels)


def _holds_types(cell: str, index: int, records: Records) -> bool:
    cells = records.column(index)
    return cell.lower() in cells or 2 * sum(map(_is_type, cells)) > len(cells)


def _are_roles(header: Header, grid: list[Row]) -> bool:
    """Whether the row after the header holds roles. Without types above it, a few could be a sparse record."""
    row = grid[header.n_rows]
    words = {index: _role_word(cell) for index, cell in enumerate(row) if cell}
    if not words or not all(word in _ROLES for word in words.values()) or set(words.values()) == {"none"}:
        return False
    records = Records(grid, header.n_rows + 1)
    if any(records.hold(word, index) for index, word in words.items() if word != "none"):
        return False
    if RowKind.TYPES in header.kinds:
        return True
    if len(words) < 2 or any(len(word) == 1 for word in words.values()):
        return False
    return len(words) > 2 or records.chance_of(row) <= _MAX_RECORD_CHANCE


def _type_word(cell: str) -> str:
    """A capital letter is more likely a grade than a type, so it keeps its case."""
    return cell if len(cell) == 1 else cell.lower().removeprefix("<").removesuffix(">")


def _is_type(cell: str) -> bool:
    word = _type_word(cell)
    return word in _KINDS or _STORAGE.fullmatch(word) is not None


def _kind_of(cell: str) -> Literal["categorical", "ordinal", "numeric"] | None:
    lists_levels = bool(cell) and not _is_type(cell)
    return "categorical" if lists_levels else _KINDS.get(_type_word(cell))


def _role_word(cell: str) -> str:
    """Orange may put settings such as unit=cm beside a role, or in place of one."""
    words = [word for word in cell.lower().split() if "=" not in word]
    return " ".join(words) or ("none" if cell else "")
