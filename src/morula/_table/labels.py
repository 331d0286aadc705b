"""A level's text in one spelling, and the code that may stand before or after its label."""

import re
from typing import NamedTuple

from morula._table.levels import level_key

_JOINED_WORDS = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])|_")  # VeryGood, very_good
_JOINED_NUMBERS = re.compile(r"(?<=\d)_(?=\d)")  # 18_24
_SIGNS = str.maketrans({"–": "-", "—": "-", "−": "-", "‑": "-", "`": "'", "≤": "<=", "≥": ">=", "&": " and "})
_CONTRACTION = re.compile(r"\b(do|does|did|have|has|would|is|ca|wo)n'?t\b|\b(can)not\b")
_IRREGULAR_VERBS = {"ca": "can", "wo": "will"}
_REMARK = re.compile(r"\([^()]*\)")
_WORD = re.compile(r"[^\W_]+")

_CODE = r"(?P<code>[-+]?\d{1,6})"
_LABEL = r"(?P<label>[a-z].*)"
_CODED_FORMS = [
    re.compile(form)
    for form in (
        rf"{_CODE}(?P<label>)",  # 2
        rf"[(\[]?{_CODE}(?:[)\]]|\.(?= )| ?[=:](?!\d\d(?!\S))| - ) ?(?P<label>[^(].*)",  # (3) Good; 1. 18-24
        rf"{_CODE} ?[(\[]{_LABEL}[)\]]",  # 1 (Never)
        rf"{_CODE}(?:\.0)?[-. ]+{_LABEL}",  # 1-Never
        r"\(?(?P<code>[a-z])(?:\) ?|[.:] | ?= ?| - )(?P<label>.+)",  # a) Never
        r"[a-z](?P<code>\d\d?)(?:: | - )(?P<label>[a-z].*)",  # P1 - High
        rf"{_LABEL} ?[(\[]{_CODE}[)\]]",  # Strongly agree (5)
        rf"(?P<label>[a-z]\D*?)(?: ?[=:] ?| - |-| ){_CODE}",  # Not at all likely - 0
    )
]


class Coded(NamedTuple):
    """A level such as "1 - Never". A bare number has no label, and a bare label no code."""

    code: int | None
    label: str
    is_lettered: bool = False  # then `code` is the letter's place in the alphabet


def plain_text(word: str) -> str:
    """In lower case, with plain dashes and single spaces, and with "don't" written out."""
    if word.strip().casefold() in ("true", "false"):  # as keys, these would be 1 and 0
        return word.strip().casefold()
    text = level_key(_JOINED_WORDS.sub(" ", _JOINED_NUMBERS.sub("-", word)).translate(_SIGNS))
    return _CONTRACTION.sub(_written_out, text)


def _written_out(contraction: re.Match[str]) -> str:
    verb = contraction[1] or contraction[2]
    return f"{_IRREGULAR_VERBS.get(verb, verb)} not"


def bare_words(text: str) -> str:
    """Plain text without its punctuation and its remarks in brackets."""
    return " ".join(_WORD.findall(_REMARK.sub(" ", text).replace("'", "")))


def split_code(text: str) -> Coded:
    """The code and the label in plain text."""
    for form in _CODED_FORMS:
        if match := form.fullmatch(text):
            code, label = match["code"], match["label"].strip()
            if code.isalpha():
                return Coded(ord(code) - ord("a"), label, is_lettered=True)
            return Coded(int(code), label)
    return Coded(None, text)
