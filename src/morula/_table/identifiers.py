"""Columns that name or describe single rows or people, and so say nothing about groups."""

import re

from morula._table.personal import are_long_codes, identifies_people, may_be_personal, personal_among
from morula._table.sample import ColumnSample
from morula._table.schema import Kind

_ID_WORDS = {"id", "uuid", "guid", "key", "index", "idx", "unnamed", "identifier", "ssn", "isbn", "sku", "iban"}
_NUMBERING_WORDS = {"no", "nr", "num", "number", "ref", "#", "serial", "row"}
_PERSON_WORDS = {"name", "surname", "firstname", "lastname", "username", "email", "mail", "phone", "address"}
_PRODUCT_WORDS = {"ean", "gtin", "upc", "barcode", "product", "item", "article", "store", "shop", "sku"}
_MEASURED = re.compile(r"\s[-+]\d+[.,]\d")

_LEAST_VALUES = 12  # fewer can all differ by chance
_LEAST_NAMED_VALUES = 4  # if the column's name speaks for an identifier too
_LEAST_SCATTERED = 50  # fewer row numbers must run without a gap
_NEARLY_ALL, _MOST, _MANY = 0.9, 0.8, 0.5  # shares of the cells that are distinct
_EXPECTED_REPEATS = 15  # amounts that should repeat this often, and never do, are no amounts
_PROSE_WORDS = 4


def is_named_as_identifier(sample: ColumnSample) -> bool:
    words = sample.name_words
    return bool(_ID_WORDS.union(_PERSON_WORDS).intersection(words) or _NUMBERING_WORDS.intersection(words[-1:]))


def holds_personal_values(sample: ColumnSample) -> bool:
    personal = personal_among(sample.texts, sample.name_words)
    return bool(personal) and 2 * sum(sample.texts[word] for word in personal) >= sample.n_cells


def identifies_a_person(sample: ColumnSample) -> bool:
    """By its name and values, as patient_id or phone, whether or not they repeat."""
    if not may_be_personal(sample.name_words):
        return False
    values = [f"{cell:.0f}" if isinstance(cell, float) and cell.is_integer() else str(cell) for cell in sample.counts]
    return identifies_people(sample.name_words, values)


def numbers_are_identifiers(sample: ColumnSample) -> bool:
    """Whether whole numbers number rows or people rather than measure them."""
    distinct, n_cells, _ = sample.amounts
    words = sample.name_words
    if are_long_codes(distinct, sample.n_distinct < _MOST * n_cells) and _PRODUCT_WORDS.isdisjoint(words):
        return True
    if n_cells < _LEAST_NAMED_VALUES or sample.n_distinct < _NEARLY_ALL * n_cells:
        return False
    if (_ID_WORDS - {"index"}).intersection(words) or _NUMBERING_WORDS.intersection(words[-1:]):
        return True
    if sample.n_distinct < round(sample.n_cells) or n_cells < _LEAST_VALUES:
        return False
    span = distinct[-1] - distinct[0] + 1
    if n_cells < _LEAST_SCATTERED:
        return bool(span == n_cells)
    return bool(n_cells**2 / (2 * span) > _EXPECTED_REPEATS)


def naming_kind(sample: ColumnSample) -> Kind | None:
    """Whether words name or describe single rows, rather than sort them into groups."""
    words = set(sample.name_words)
    named_so = bool(words & (_ID_WORDS | _PERSON_WORDS))
    distinct = sample.n_distinct
    if distinct < (_LEAST_NAMED_VALUES if named_so else _LEAST_VALUES):
        return None
    texts = [str(cell) for cell in sample.counts]
    if distinct > 30 and sum(bool(_MEASURED.search(text)) for text in texts) > _NEARLY_ALL * len(texts):
        return "text"  # a signed measurement inside words, such as "D +1.3"
    share = distinct / sample.n_cells
    personal = bool(words & _PERSON_WORDS) and (distinct > 100 or words <= _PERSON_WORDS | {"first", "last", "full"})
    if named_so and (share >= _MOST or (distinct >= _LEAST_VALUES and (personal or share >= _MANY))):
        return "id"
    if share < _MANY:
        return None
    is_prose = sum(len(text.split()) for text in texts) >= _PROSE_WORDS * len(texts)
    if share >= _MOST:
        return "text" if is_prose else "id"
    return "text" if is_prose or 50 <= distinct <= 1000 else None
