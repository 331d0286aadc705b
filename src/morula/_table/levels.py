"""When two cells are the same answer, which answers are blanks, and which are ranked."""

import re
import unicodedata
from collections.abc import Collection

import numpy as np

from morula._table.cells import Value

_NUMBER = re.compile(r"[+-]?(0|[1-9]\d{0,300})(\.\d+)?", re.ASCII)
_TYPED_DIGITS = 12  # a number with more was computed, or widened from 32 bits
_WHOLE_IN_32_BITS = 2**24
_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\ufeff\u00ad")) | {
    0x2018: "'",
    0x2019: "'",
    0x201C: '"',
    0x201D: '"',
}

MISSING_SPELLINGS = frozenset(
    {"", "?", "n/a", "n.a", "n.a.", "nan", "nat", "null", "(null)", "(blank)", "<na>", "\\n", "--", "—", "–"}
    | {"#n/a", "#value!", "#div/0!", "#ref!", "#name?", "#num!", "#null!"}
)
# Blanks among numbers, but possibly answers among words: no insurance, North America, a negative test.
DOUBTFUL_MISSING = frozenset({"na", "none", "-", ".", "missing", "nil"})
NO_VALUE = MISSING_SPELLINGS | DOUBTFUL_MISSING

_SCALES = [
    "strongly disagree|disagree|somewhat disagree|slightly disagree|neutral|neither|undecided"
    "|neither agree nor disagree|slightly agree|somewhat agree|agree|strongly agree",
    "very dissatisfied|very unsatisfied|dissatisfied|unsatisfied|somewhat dissatisfied|neutral"
    "|neither satisfied nor dissatisfied|somewhat satisfied|satisfied|very satisfied",
    "very unlikely|unlikely|somewhat unlikely|neutral|somewhat likely|likely|very likely",
    "none|very low|vlow|low|mid|med|medium|moderate|high|very high|vhigh",
    "never|rarely|seldom|occasionally|sometimes|often|frequently|usually|very often|always",
    "never|yearly|quarterly|monthly|weekly|daily",
    "very poor|very bad|poor|bad|fair|average|good|very good|excellent",
    "none|mild|moderate|severe",
    "very small|small|med|medium|big|large|very large",
    "xxs|xs|s|m|l|xl|xxl",
]
_RANKS = [{word: rank for rank, word in enumerate(scale.split("|"))} for scale in _SCALES]


def level_key(value: Value | None, keep_case: bool = False) -> str:
    """What is left of a cell without its case, padding and type: 1, 1.0 and " 1" are one answer."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return "1" if value else "0"
    if isinstance(value, str):
        text = (
            value
            if value.isascii() and "\0" not in value
            else unicodedata.normalize("NFKC", value).translate(_INVISIBLE)
        )
        text = " ".join(text.split())
        if text[:2] in ("'=", "'+", "'-", "'@"):  # as morula writes text that looks like a formula
            text = text[1:]
        if text.endswith(".") and text[-2:-1].isalpha():
            text = text[:-1]
        if not _NUMBER.fullmatch(text):
            folded = text.casefold()
            return {"true": "1", "false": "0"}.get(folded, text if keep_case else folded)
        value = float(text) if "." in text else int(text)
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else str(as_typed(value))
    return str(value)


def as_typed(number: float) -> float:
    """0.1 for the 0.10000000149011612 that it becomes as a 32-bit float."""
    is_long = float(f"{number:.{_TYPED_DIGITS}g}") != number
    if is_long and abs(number) < _WHOLE_IN_32_BITS and float(np.float32(number)) == number:
        return float(str(np.float32(number)))
    return number


def code_key(value: Value | None, keep_case: bool = False) -> str:
    """Like `level_key`, but text keeps its trailing zeros: 250.1 and 250.10 are two codes."""
    if isinstance(value, str) and "." in value and _NUMBER.fullmatch(text := value.strip()):
        return text
    return level_key(value, keep_case)


def has_dotted_codes(values: Collection[Value | None]) -> bool:
    """Whether some text has decimals, other than the .0 with which whole numbers are often saved."""
    dotted = (value.strip() for value in values if isinstance(value, str) and "." in value)
    return any(_NUMBER.fullmatch(text) and not text.endswith(".0") for text in dotted)


def key_order(key: str) -> tuple[bool, float, str]:
    """Numbers by size, then words. Levels in this order do not depend on the order of the rows."""
    return (False, float(key), key) if _NUMBER.fullmatch(key) else (True, 0.0, key)


def blanks_among_words(keys: Collection[str], spellings: Collection[str], na_is_blank: bool) -> set[str]:
    """The doubtful spellings that mean a blank beside these other answers."""
    others = [word for word in spellings if level_key(word) not in NO_VALUE]
    like_region_codes = len(others) > 1 and all(word.isupper() and 1 < len(word) < 6 for word in others)
    yes_or_no = {level_key(word) for word in others} <= {"yes", "no", "y", "n", "0", "1", "t", "f"}
    blanks = {"."} if "+" in keys else {".", "-"}
    if yes_or_no or (na_is_blank and not like_region_codes):
        blanks.add("na")
    return blanks


def ranked(keys: Collection[str]) -> list[str] | None:
    """The answers in rising order, if three or more all come from one familiar scale."""
    words = {key: key.casefold().replace("_", " ") for key in keys} if 2 < len(keys) < 13 else {}
    for ranks in _RANKS if words else []:
        if all(word in ranks for word in words.values()):
            return sorted(keys, key=lambda key: ranks[words[key]])
    return None
