"""A model's `where` in a database, on cells that are read as morula reads them."""

import re
from collections.abc import Mapping

from morula._blocks.block import FIRST_LEVEL
from morula._sql.dialects import Dialect
from morula._sql.spellings import codes_by_spelling, spellings_of
from morula._sql.text import identifier, literal
from morula._table.levels import level_key
from morula._table.schema import Column, RowFilter, View
from morula.errors import MorulaError

_TOKEN = re.compile(r"""'(?:[^']|'')*'|"(?:[^"]|"")*"|\d+\.?\d*(?:e[-+]?\d+)?|\w+|[<>!=]=|<>|\S""", re.IGNORECASE)
_SHARED = frozenset("and or not in is null between true false ( ) , + - * = <> != < <= > >=".split())
_ORDERING = frozenset("between < <= > >=".split())
_FLAGS = {"TRUE": ("1", "1.0", "true", "yes"), "FALSE": ("0", "0.0", "false", "no")}


def viewed_cells(row_filter: RowFilter, dialect: Dialect) -> dict[str, str]:
    """By its name in the condition, the expression of each column."""
    tokens = _TOKEN.findall(row_filter.condition)
    texts = [token[1:-1].replace("''", "'") for token in tokens if token.startswith("'")]
    compares_order = not _ORDERING.isdisjoint(map(str.lower, tokens))
    cells = {}
    for written, (name, view) in row_filter.views.items():
        if view == "rank" and compares_order:
            raise _error(row_filter, f"a database does not know the order of the words in {name!r}; list them with IN")
        cells[written] = _viewed(row_filter.schema.by_name[name], view, texts, dialect)
    return cells


def condition_on(row_filter: RowFilter, references: Mapping[str, str]) -> str:
    """With each column replaced by its reference. Only what means the same in every database is let through."""
    words = []
    for token in _TOKEN.findall(row_filter.condition):
        name = token[1:-1].replace('""', '"') if token.startswith('"') else token
        if name in references:
            words.append(references[name])
        elif token == "==":
            words.append("=")
        elif token.lower() in _SHARED or token[0].isdigit() or (token[0] == "'" and len(token) > 1):
            words.append(token)
        elif token.lower() != "date":  # before a literal; dates are compared as ISO text
            raise _error(row_filter, f"{token!r} does not mean the same in every database")
    return " ".join(words)


def _error(row_filter: RowFilter, reason: str) -> MorulaError:
    return MorulaError(f"The model's condition on rows, {row_filter.condition!r}, cannot be exported: {reason}.")


def _viewed(column: Column, view: View, texts: list[str], dialect: Dialect) -> str:
    name = identifier(column.name)
    if view in ("date", "iso date"):
        return f"SUBSTR(CAST({name} AS TEXT), 1, 10)"
    if view == "number" and not column.levels:
        return dialect.number(column)

    shown: dict[str, str] = {}  # by spelling, what the condition sees
    text_of_key = {level_key(text): text for text in texts}
    if column.is_tick_box:  # its marks are read as 0 and 1, and so are the literals that spell them
        text_of_key |= {str(column.spellings[key]): text_of_key[key] for key in text_of_key.keys() & column.spellings}
    levels = column.levels if view in ("number", "flag") else column.shown_levels
    for spelling, code in codes_by_spelling(column).items():
        level = levels[code - FIRST_LEVEL] if code >= FIRST_LEVEL else None
        shown[spelling] = "NULL" if level is None else _as_view(level_key(level), str(level), view, text_of_key)
    others = [*_FLAGS["TRUE"], *_FLAGS["FALSE"]] if view == "flag" else texts * (view != "number")
    for text in others:
        for spelling in spellings_of(text):
            shown.setdefault(spelling, _as_view(level_key(text), text, view, text_of_key))
    whens = " ".join(f"WHEN {literal(spelling)} THEN {value}" for spelling, value in shown.items())
    otherwise = dialect.tidied(column.name, keep_case=True) if view == "text" else "NULL"
    return f"CASE {dialect.tidied(column.name, keep_case=False)} {whens} ELSE {otherwise} END"


def _as_view(key: str, text: str, view: View, text_of_key: Mapping[str, str]) -> str:
    if view == "flag":
        return next((flag for flag, keys in _FLAGS.items() if key in keys), "NULL")
    if view == "number":
        return key if re.fullmatch(r"-?[\d.]+", key) else "NULL"
    return literal(text_of_key.get(key, text))
