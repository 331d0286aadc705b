"""When two cells are the same level, and which spellings are missing values."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import TypeVar

import numpy as np
import polars as pl

from morula._table.cells import Value

Text = TypeVar("Text", pl.Series, pl.Expr)

_TYPED_DIGITS = 12  # a number with more was computed, or widened from 32 bits
_WHOLE_IN_32_BITS = 2**24  # a 32-bit float holds whole numbers up to this exactly

# Beside words in capitals of these lengths, such as EU and APAC, NA is North America.
_MIN_REGION_LENGTH = 2
_MAX_REGION_LENGTH = 5

_NUMBER = re.compile(r"[+-]?(0|[1-9]\d{0,300})(\.\d+)?", re.ASCII)
# Drops invisible characters, and straightens quotation marks.
_PLAIN_CHARACTERS = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"", "\0\u200b\ufeff\u00ad")
_ESCAPED_FORMULAS = ("'=", "'+", "'-", "'@")  # how morula writes text that looks like a formula
_BOOLEAN_KEYS = {"true": "1", "false": "0"}
_YES_OR_NO = frozenset({"yes", "no", "y", "n", "0", "1", "t", "f"})

MISSING_SPELLINGS = frozenset(
    {"", "?", "n/a", "n.a", "n.a.", "nan", "nat", "null", "(null)", "(blank)", "<na>", "\\n", "--", "—", "–"}
    | {"#n/a", "#value!", "#div/0!", "#ref!", "#name?", "#num!", "#null!"}
)
# Missing values among numbers, but possibly answers among words: no insurance, North America, a negative test.
DOUBTFUL_MISSING = frozenset({"na", "none", "-", ".", "missing", "nil"})
NO_VALUE = MISSING_SPELLINGS | DOUBTFUL_MISSING


def level_key(value: Value | None, keep_case: bool = False) -> str:
    """What is left of a cell without its case, padding and type: 1, 1.0 and " 1" are one level."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return "1" if value else "0"
    if isinstance(value, str):
        text = value
        if not text.isascii() or "\0" in text:
            text = unicodedata.normalize("NFKC", text).translate(_PLAIN_CHARACTERS)
        text = " ".join(text.split())
        if text.startswith(_ESCAPED_FORMULAS):
            text = text[1:]
        if text.endswith(".") and text[-2:-1].isalpha():  # a closing full stop
            text = text[:-1]
        if not _NUMBER.fullmatch(text):
            caseless = text.casefold()
            return _BOOLEAN_KEYS.get(caseless, text if keep_case else caseless)
        value = float(text) if "." in text else int(text)
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else str(as_typed(value))
    return str(value)


def code_key(value: Value | None, keep_case: bool = False) -> str:
    """Like `level_key`, but text keeps its trailing zeros: 250.1 and 250.10 are two codes."""
    if isinstance(value, str) and "." in value:
        text = value.strip()
        if _NUMBER.fullmatch(text):
            return text
    return level_key(value, keep_case)


def as_typed(number: float) -> float:
    """0.1 for the 0.10000000149011612 that it becomes as a 32-bit float."""
    is_long = float(f"{number:.{_TYPED_DIGITS}g}") != number
    if is_long and abs(number) < _WHOLE_IN_32_BITS:
        narrow = np.float32(number)
        if float(narrow) == number:
            return float(str(narrow))
    return number


def has_dotted_codes(values: Collection[Value | None]) -> bool:
    """Whether some text has decimals, other than the .0 with which whole numbers are often saved."""
    dotted = (value.strip() for value in values if isinstance(value, str) and "." in value)
    return any(_NUMBER.fullmatch(text) and not text.endswith(".0") for text in dotted)


def key_order(key: str) -> tuple[bool, float, str]:
    """A sort key: numbers by size, then words. Levels in this order do not depend on the order of the rows."""
    if _NUMBER.fullmatch(key):
        return False, float(key), key
    return True, 0.0, key


def missing_mask(values: Iterable[Value | None], missing_values: frozenset[str]) -> list[bool]:
    """For each value, whether it spells a missing value. The doubtful spellings count, and so do the given ones."""
    spellings = _all_missing_spellings(missing_values)
    return [str(value).strip().lower() in spellings for value in values]


def missing_text_mask(text: Text, missing_values: frozenset[str]) -> Text:
    """`missing_mask` for text in polars."""
    return text.str.strip_chars().str.to_lowercase().is_in(_all_missing_spellings(missing_values))


def _all_missing_spellings(missing_values: frozenset[str]) -> frozenset[str]:
    return NO_VALUE | missing_values if missing_values else NO_VALUE


def missing_among_words(keys: Collection[str], words: Collection[str], na_is_missing: bool) -> set[str]:
    """The doubtful spellings that are missing values in a column. `words` has a spelling for each of its `keys`."""
    missing = {"."}
    if "+" not in keys:  # beside a plus, a minus is an answer
        missing.add("-")
    answers = [word for word in words if level_key(word) not in NO_VALUE]
    are_yes_or_no = {level_key(word) for word in answers} <= _YES_OR_NO
    are_regions = len(answers) > 1 and all(map(_looks_like_region, answers))
    if are_yes_or_no or (na_is_missing and not are_regions):
        missing.add("na")
    return missing


def _looks_like_region(word: str) -> bool:
    return word.isupper() and _MIN_REGION_LENGTH <= len(word) <= _MAX_REGION_LENGTH
