"""Numbers that are given as a limit or a guess, such as <0.6, 20+ or "about 5". Each is read as its number."""

from typing import TypeVar

import polars as pl

Text = TypeVar("Text", pl.Series, pl.Expr)

_LIMIT_WORDS = (
    "(?:less|fewer|lower|more|greater|higher|younger|older) than(?: or equal to)?"
    "|under|below|over|above|up to|at least|at most|no more than"
)
_GUESS_WORDS = r"approximately|approx\.?|about|around|roughly|circa|ca\."
WORDS_BEFORE = f"{_LIMIT_WORDS}|{_GUESS_WORDS}"

_GUESS = rf"(?i)^\s*(?:[~∼≈]|{_GUESS_WORDS})"
_BEFORE = rf"(?i)^\s*(?:[<>＜＞]\s?=?|=[<>]|[≤≥≦≧⩽⩾~∼≈]|{WORDS_BEFORE})\s*"
_ONWARDS = "more|over|above|up|older|higher|greater|less|fewer|under|below|younger|lower"
_OPEN_END = rf"(?i)\s*(?:\+|plus|more|(?:or|and|&) (?:{_ONWARDS}))"
_AFTER = rf"[0-9](?:[^0-9-]*{_OPEN_END}\s*|{_OPEN_END}[^0-9-]+)$"  # 10 years or more; 10+ years
_GRADES = frozenset({"1+", "2+", "3+", "4+"})


def is_bound(text: Text) -> Text:
    """Whether each cell has the signs or words of a bound. What they enclose may still be no number."""
    return text.str.contains(_BEFORE) | text.str.contains(_AFTER)


def is_limit(text: pl.Series) -> pl.Series:
    """Whether each cell is a bound that leaves one side open, as <5 does and ~5 does not."""
    return is_bound(text) & ~text.str.contains(_GUESS)


def without_bounds(text: pl.Series) -> pl.Series:
    """With "0.6" for "<0.6", and "10 years" for "10+ years"."""
    text = text.str.replace(_BEFORE, "")
    has_open_end = text.str.contains(_AFTER)
    if not has_open_end.any():
        return text
    return text.str.replace(_OPEN_END, "").zip_with(has_open_end, text)


def has_grades(words: pl.Series) -> bool:
    """Whether the cells with a plus are the grades of a test strip, where 2+ does not mean two or more."""
    stripped = words.str.strip_chars()
    with_plus = set(stripped.filter(stripped.str.contains(r"^\d+\+$")))
    return len(with_plus) > 1 and with_plus <= _GRADES
