"""Columns that name or describe single rows, and so say nothing about groups."""

import re

import numpy as np
import polars as pl

from morula.table.cells import as_text
from morula.table.glimpse import Glimpse
from morula.table.numbers import parse_numbers
from morula.table.schema import Kind
from morula.table.source import Source
from morula.table.words import NO_VALUE

_ID_WORDS = {"id", "uuid", "guid", "key", "index", "idx", "unnamed", "identifier", "ssn", "isbn", "sku", "iban"}
_NUMBERING_WORDS = {"no", "nr", "num", "number", "ref", "#", "serial", "row"}
_PERSON_WORDS = {"name", "surname", "firstname", "lastname", "username", "email", "mail", "phone", "address"}
_MEASURED = re.compile(r"\s[-+]\d+[.,]\d")


def _first_block(glimpse: Glimpse, source: Source, place: int) -> tuple[int, int]:
    """Distinct and filled cells over a whole block: in a sample, any wide category looks like an identifier."""
    cells = source.parts[0].cells([place])[0]
    text = pl.Series(cells, nan_to_null=True) if isinstance(cells, np.ndarray) else as_text(cells)
    if text.dtype == pl.String:
        text = text.filter(~text.str.strip_chars().str.to_lowercase().is_in(NO_VALUE | glimpse.blanks))
    return text.drop_nulls().n_unique(), len(text) - text.null_count()


def numbers_the_rows(glimpse: Glimpse, source: Source, place: int) -> bool:
    """Whether whole numbers number the rows rather than measure them."""
    distinct, cells, _ = glimpse.amounts
    words = glimpse.name_words
    if cells < 4 or len(distinct) < 0.9 * cells:
        return False
    count, filled = _first_block(glimpse, source, place)
    named_so = set(words) & (_ID_WORDS - {"index"} | {"phone"}) or set(words[-1:]) & _NUMBERING_WORDS
    if named_so and count >= 0.9 * filled:
        return True
    if count < filled or filled < 12 or (isinstance(glimpse.cells, np.ndarray) and glimpse.cells.dtype.kind == "f"):
        return False
    if filled < 50 and not _rises(glimpse):
        return False
    span = distinct[-1] - distinct[0] + 1
    same_long_width = distinct[0] >= 1e9 and len(f"{distinct[0]:.0f}") == len(f"{distinct[-1]:.0f}")
    # Amounts this closely packed would repeat by chance: count² / 2 span repeats are expected.
    return bool(same_long_width or span <= 1.2 * filled * len(source.parts) or filled**2 > 30 * span)


def _rises(glimpse: Glimpse) -> bool:
    cells = glimpse.cells
    numbers = cells if isinstance(cells, np.ndarray) else parse_numbers(as_text(cells), glimpse.number)
    return bool((numbers[1:] > numbers[:-1]).all())


def naming_kind(glimpse: Glimpse, source: Source, place: int) -> Kind | None:
    """Whether words name or describe single rows, rather than sort them into groups."""
    words = set(glimpse.name_words)
    named_so = bool(words & (_ID_WORDS | _PERSON_WORDS))
    distinct, cells = len(glimpse.held), sum(glimpse.held.values())
    if distinct > 30 and sum(bool(_MEASURED.search(word)) for word in glimpse.held) > 0.9 * distinct:
        return "text"  # a signed measurement inside words, such as "D +1.3"
    if distinct < (4 if named_so else 12) or (not named_so and distinct < 0.5 * cells):
        return None
    distinct, cells = _first_block(glimpse, source, place)
    is_prose = sum(len(word.split()) for word in glimpse.held) >= 4 * len(glimpse.held)
    personal = bool(words & _PERSON_WORDS) and (distinct > 100 or words <= _PERSON_WORDS | {"first", "last", "full"})
    if named_so and (distinct >= 0.8 * cells or (distinct >= 12 and (personal or distinct >= 0.5 * cells))):
        return "id"
    if distinct >= 0.8 * cells:
        return "text" if is_prose else "id"
    return "text" if distinct >= 0.5 * cells and (is_prose or 50 <= distinct <= 1000) else None
