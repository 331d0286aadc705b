"""Columns that name or describe single rows or people, and so say nothing about groups."""

import re

from morula._table.cells import Value
from morula._table.personal import (
    PERSONAL_COLUMN_SHARE,
    are_long_codes,
    identifies_people,
    may_be_personal,
    personal_among,
)
from morula._table.sample import ColumnSample
from morula._table.schema import Kind

DOTTED_CODE_WORDS = {"code", "codes", "icd", "dx", "diag", "diagnosis", "version", "section"}

_ID_WORDS = {"id", "uuid", "guid", "key", "index", "idx", "unnamed", "identifier", "ssn", "isbn", "sku", "iban"}
_NUMBERING_WORDS = {"no", "nr", "num", "number", "ref", "#", "serial", "row"}  # as the last word of a name
_PERSON_WORDS = {"name", "surname", "firstname", "lastname", "username", "email", "mail", "phone", "address"}
_PRODUCT_WORDS = {"ean", "gtin", "upc", "barcode", "product", "item", "article", "store", "shop", "sku"}
_ID_OR_PERSON_WORDS = _ID_WORDS | _PERSON_WORDS
_NUMERIC_ID_WORDS = _ID_WORDS - {"index"}  # an index may be a measurement, as a price index is
_PERSON_HEADING_WORDS = _PERSON_WORDS | {"first", "last", "full"}
_SIGNED_DECIMAL = re.compile(r"\s[-+]\d+[.,]\d")  # a measurement inside words, such as "D +1.3"

# Shares of a column's cells that are distinct.
_NEARLY_ALL = 0.9
_MOST = 0.8
_MANY = 0.5

_MIN_VALUES = 12  # fewer can all differ by chance
_MIN_NAMED_VALUES = 4  # if the column's name speaks for an identifier too
_MIN_SCATTERED = 50  # fewer row numbers must run without a gap
_MAX_EXPECTED_REPEATS = 15  # measurements that should repeat more often, and never do, are identifiers
_MAX_MEASUREMENT_LEVELS = 30  # more distinct words, nearly all with a signed decimal in them, are free text
_MAX_PERSON_WORD_LEVELS = 100  # more distinct words under a name such as "contact name" are people
_PROSE_WORDS = 4  # cells with this many words on average are prose
# Short words of which many but not most are distinct are free text if their number is in this range.
_MIN_SHORT_TEXTS = 50
_MAX_SHORT_TEXTS = 1000


def is_named_as_identifier(sample: ColumnSample) -> bool:
    words = sample.name_words
    return not _ID_OR_PERSON_WORDS.isdisjoint(words) or _ends_in_numbering_word(words)


def holds_personal_values(sample: ColumnSample) -> bool:
    """Whether so many cells are addresses, phone numbers and the like that the whole column is personal."""
    if sample.has_only_bare_numbers:
        return False
    personal = personal_among(sample.texts, sample.name_words)
    if not personal:
        return False
    n_personal = sum(sample.texts[word] for word in personal)
    return n_personal >= PERSONAL_COLUMN_SHARE * sample.n_cells


def identifies_a_person(sample: ColumnSample) -> bool:
    """By its name and values, as patient_id or phone, whether or not they repeat."""
    if not may_be_personal(sample.name_words):
        return False
    return identifies_people(sample.name_words, [_as_written(cell) for cell in sample.counts])


def numbers_are_identifiers(sample: ColumnSample) -> bool:
    """Whether whole numbers number rows or people rather than measure them."""
    distinct = sample.parsed.distinct
    n_numbers = sample.parsed.n_cells
    words = sample.name_words

    have_repeats = sample.n_distinct < _MOST * n_numbers
    if are_long_codes(distinct, have_repeats) and _PRODUCT_WORDS.isdisjoint(words):
        return True
    if n_numbers < _MIN_NAMED_VALUES or sample.n_distinct < _NEARLY_ALL * n_numbers:
        return False
    if _NUMERIC_ID_WORDS.intersection(words) or _ends_in_numbering_word(words):
        return True

    # With no help from the name, the numbers must all differ, and lie too close together to do so by chance.
    if sample.n_distinct < round(sample.n_cells) or n_numbers < _MIN_VALUES:
        return False
    span = distinct[-1] - distinct[0] + 1
    if n_numbers < _MIN_SCATTERED:
        return bool(span == n_numbers)
    expected_repeats = n_numbers**2 / (2 * span)  # equal pairs among uniform draws from the span
    return bool(expected_repeats > _MAX_EXPECTED_REPEATS)


def identifier_or_text(sample: ColumnSample) -> Kind | None:
    """The kind of words that name single rows ("id") or describe them ("text"). None if they form groups."""
    has_id_name = not _ID_OR_PERSON_WORDS.isdisjoint(sample.name_words)
    n_distinct = sample.n_distinct
    min_distinct = _MIN_NAMED_VALUES if has_id_name else _MIN_VALUES
    if n_distinct < min_distinct:
        return None

    texts = [str(cell) for cell in sample.counts]
    if n_distinct > _MAX_MEASUREMENT_LEVELS and _hold_measurements(texts):
        return "text"
    distinct_share = n_distinct / sample.n_cells
    if has_id_name and _values_bear_out_name(sample, distinct_share):
        return "id"
    if distinct_share < _MANY:
        return None
    if _are_prose(texts):
        return "text"
    if distinct_share >= _MOST:
        return "id"
    return "text" if _MIN_SHORT_TEXTS <= n_distinct <= _MAX_SHORT_TEXTS else None


def _ends_in_numbering_word(name_words: list[str]) -> bool:
    return not _NUMBERING_WORDS.isdisjoint(name_words[-1:])


def _as_written(cell: Value) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return f"{cell:.0f}"
    return str(cell)


def _hold_measurements(texts: list[str]) -> bool:
    n_with_measurement = sum(bool(_SIGNED_DECIMAL.search(text)) for text in texts)
    return n_with_measurement > _NEARLY_ALL * len(texts)


def _are_prose(texts: list[str]) -> bool:
    n_words = sum(len(text.split()) for text in texts)
    return n_words >= _PROSE_WORDS * len(texts)


def _values_bear_out_name(sample: ColumnSample, distinct_share: float) -> bool:
    """For a column that is named as an identifier or a person is, whether its words are varied enough to be one."""
    if distinct_share >= _MOST:
        return True
    if sample.n_distinct < _MIN_VALUES:
        return False
    if distinct_share >= _MANY:
        return True
    words = set(sample.name_words)
    if words.isdisjoint(_PERSON_WORDS):
        return False
    return sample.n_distinct > _MAX_PERSON_WORD_LEVELS or words <= _PERSON_HEADING_WORDS
