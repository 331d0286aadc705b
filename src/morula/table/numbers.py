"""Which text is a number. Every file format and every frame goes by this one rule."""

import re
from collections.abc import Sequence

import msgspec
import numpy as np
import polars as pl

from morula.arrays import Array
from morula.errors import MorulaError

_MONEY = r"(?:[A-Z]{0,3}\p{Sc}|USD|EUR|GBP|CHF|JPY|INR|CAD|AUD)"
_UNIT = re.compile(r"[-+−]?\d[\d.,' ]*?\s*([^\W\d_][^\s\d]{0,11}[23]?|°\w?)")
_NOT_UNITS = {
    "k",
    "m",
    "b",
    "bn",
    "mn",
    "mio",
    "st",
    "nd",
    "rd",
    "th",
}  # they change the number's size or sense


class NumberFormat(msgspec.Struct, frozen=True):
    decimal: str = "."
    unit: str = ""


def _digits(decimal: str) -> str:
    """A number with that decimal mark, grouped in thousands (or lakhs) or not at all."""
    point, group = (r"\.", "[,' ]") if decimal == "." else (",", "[.' ]")
    whole = rf"[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}}|\d+"
    return rf"(?:(?:{whole})(?:{point}\d*)?|{point}\d+)(?:[eE][+-]?\d+)?"


_ANY_NUMBER = re.compile(
    r"[-+−(]?\s*(?:[A-Z]{0,3}[$€£¥₹]|USD|EUR|GBP|CHF)?\s*-?[.,]?\d[\d.,'\s]*(?:[eE][-+]?\d+)?\s*[%$€£¥₹]?[-)]?"
)


def looks_like_number(cell: str) -> bool:
    """A quick guess, for finding a header before any column's format is known."""
    return _ANY_NUMBER.fullmatch(cell) is not None


def parse_numbers(text: pl.Series, form: NumberFormat) -> Array:
    """Floats, with NaN where the text is no number."""
    plain = text if form.decimal == "." else text.str.replace_many([".", ","], ["!", "."])
    numbers = plain.cast(pl.Float64, strict=False)
    if numbers.null_count() > text.null_count():
        failed = (numbers.is_null() & text.str.contains(r"\d")).arg_true()
        if len(failed):
            numbers = numbers.scatter(failed, _parse_dressed(text.gather(failed), form))
    return numbers.to_numpy()


def _parse_dressed(text: pl.Series, form: NumberFormat) -> pl.Series:
    """Numbers with padding, grouping, a currency, a percent sign, a unit, or an accountant's minus."""
    text = text.str.normalize("NFKC").str.replace_many(["−", "–", "’"], ["-", "-", "'"])
    unit = f"|{pl.escape_regex(form.unit)}" if form.unit else ""
    body = rf"{_MONEY}?\s*{_digits(form.decimal)}\s*(?:%|{_MONEY}{unit})?"
    whole = rf"^\s*(?:[-+]?\s*{body}|{_MONEY}\s*-{body}|{_MONEY}?\s*\({body}\)|{body}-)\s*$"
    digits = text.str.extract(f"({_digits(form.decimal)})")
    group = "," if form.decimal == "." else "."
    size = digits.str.replace_many([group, "'", " ", form.decimal], ["", "", "", "."]).cast(pl.Float64, strict=False)
    sign = 1 - 2 * text.str.contains(r"^[^\d]*[-(]|-\s*$").cast(pl.Float64)
    return (size * sign).set(~text.str.contains(whole), None)


def shared_unit(words: Sequence[str]) -> str:
    """The unit that follows numbers, as in "12 kg", if there is just one."""
    units = {match[1] for word in words if (match := _UNIT.fullmatch(word.strip()))}
    return units.pop() if len(units) == 1 and next(iter(units)).lower() not in _NOT_UNITS else ""


def shown_decimal(words: pl.Series, unit: str) -> str | None:
    """The decimal mark that these cells prove, "" if none is needed, or None if both fit and differ."""
    marked = words.filter(words.str.contains(r"[.,]\d"))
    if marked.is_empty():
        return ""
    point, comma = (~np.isnan(parse_numbers(marked, NumberFormat(mark, unit))) for mark in ".,")
    if (point & ~comma).any() or (comma & ~point).any():
        return "." if point.sum() >= comma.sum() else ","
    return None if point.any() else ""


def settle_decimal(name: str, words: pl.Series, usual: str | None) -> str:
    """Choose between the readings of cells such as 1.234, when no cell of the table proves one."""
    marked = words.filter(words.str.contains(r"\d[.,]\d"))
    if usual is None and "." in marked[0] and len(marked) == len(words):
        return "."  # read the other way, the whole column would only be 1,000 times larger
    if usual is None:
        raise MorulaError(
            f"In column {name!r}, {marked[0].strip()!r} could hold a decimal mark or a thousands mark. "
            "Say which mark is the decimal one with --decimal . or --decimal , (decimal= in Python)."
        )
    return usual
