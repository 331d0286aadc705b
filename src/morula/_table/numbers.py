"""Which text is a number. Every file format and every frame goes by this one rule."""

import re

import msgspec
import polars as pl

from morula._types import Array

OTHER_MARK = {".": ",", ",": "."}
CURRENCY_CODES = "USD|EUR|GBP|CHF|JPY|INR|CAD|AUD"
CURRENCY = rf"(?:[A-Z]{{0,3}}\p{{Sc}}|{CURRENCY_CODES})"
# Ways to write one currency, under the one that a model keeps.
CURRENCY_SPELLINGS = {
    "$": ("$", "US$", "USD"),
    "€": ("€", "EUR"),
    "£": ("£", "GBP"),
    "¥": ("¥", "JPY"),
    "₹": ("₹", "INR"),
}

_ANY_NUMBER = re.compile(
    rf"[-+−(]?\s*(?:[A-Z]{{0,3}}[$€£¥₹]|{CURRENCY_CODES})?\s*-?[.,]?\d[\d.,'\s]*(?:[eE][-+]?\d+)?\s*[%$€£¥₹]?[-)]?"
)
_PARTS_OF_A_NUMBER = (
    rf"^\s*[-+(]?\s*(?P<before>{CURRENCY})?\s*[-(]?"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?(?:[eE][-+]?\d+)?)\.?(?P<gap>\s*)"
    rf"(?P<after>%|{CURRENCY}|°\w?|\p{{L}}[^\s\d()]{{0,11}}[23]?)?[-)]?\s*$"
)


class NumberFormat(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    decimal: str = "."
    unit: str = ""  # a unit, a currency or %. With none, any currency is taken.


def looks_like_number(cell: str) -> bool:
    """A quick guess, for finding a header before any column's format is known."""
    return _ANY_NUMBER.fullmatch(cell) is not None


def is_currency(sign: str) -> bool:
    return pl.Series([sign]).str.contains(f"^{CURRENCY}$").item() is True


def digits_pattern(decimal: str) -> str:
    """A number with that decimal mark, grouped in thousands (or lakhs) or not at all."""
    point, group = (r"\.", "[,' ]") if decimal == "." else (",", "[.' ]")
    whole = rf"[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}}|\d+"
    return rf"(?:(?:{whole})(?:{point}\d*)?|{point}\d+)(?:[eE][+-]?\d+)?"


def split_numbers(text: pl.Series) -> pl.DataFrame:
    """Each cell's `digits`, the signs `before` and `after` them, and the `gap` to the latter; null if it has none."""
    return _normalised(text).str.extract_groups(_PARTS_OF_A_NUMBER).struct.unnest()


def parse_plain(text: pl.Series, decimal: str) -> pl.Series:
    """Cells that hold only a sign, digits and the decimal mark. The others are null."""
    pointed = text if decimal == "." else text.str.replace_many([".", ","], ["!", "."])
    return pointed.cast(pl.Float64, strict=False)


def parse_numbers(text: pl.Series, form: NumberFormat) -> Array:
    """Floats, with NaN where the text is no number."""
    return parse_rest(text, parse_plain(text, form.decimal), form).to_numpy()


def parse_rest(text: pl.Series, numbers: pl.Series, form: NumberFormat) -> pl.Series:
    """Fill in what `parse_plain` left. A cell such as 12,5, which only the other mark can read, is read with it."""
    for decimal in (form.decimal, OTHER_MARK[form.decimal]):
        if numbers.null_count() == text.null_count():
            break
        failed = (numbers.is_null() & text.str.contains(r"\d")).arg_true()
        if failed.is_empty():
            break
        numbers = numbers.clone().scatter(failed, _parse_formatted(text.gather(failed), decimal, form.unit))
    return numbers


def _normalised(text: pl.Series) -> pl.Series:
    return text.str.normalize("NFKC").str.replace_many(["−", "–", "’"], ["-", "-", "'"])


def _parse_formatted(text: pl.Series, decimal: str, unit: str) -> pl.Series:
    """Numbers with padding, grouping, a currency, a percent sign, a unit, or an accountant's minus."""
    text = _normalised(text)
    before, after = _allowed_signs(unit)
    body = rf"{before}?\s*{digits_pattern(decimal)}\s*{after}?"
    whole = rf"^\s*(?:[-+]?\s*{body}|{before}\s*-{body}|{before}?\s*\({body}\)|{body}-)\s*$"
    digits = text.str.extract(f"({digits_pattern(decimal)})")
    ungrouped = digits.str.replace_many([OTHER_MARK[decimal], "'", " ", decimal], ["", "", "", "."])
    sign = 1 - 2 * text.str.contains(r"^[^\d]*[-(]|-\s*$").cast(pl.Float64)
    return (ungrouped.cast(pl.Float64, strict=False) * sign).set(~text.str.contains(whole), None)


def _allowed_signs(unit: str) -> tuple[str, str]:
    """Patterns for what may stand before the digits, and after them."""
    if unit == "%" or is_currency(unit):
        own = "(?:" + "|".join(map(pl.escape_regex, CURRENCY_SPELLINGS.get(unit, (unit,)))) + ")"
        return own, own
    unit = pl.escape_regex(_normalised(pl.Series([unit])).item())
    return CURRENCY, f"(?:%|{CURRENCY}|{unit})"
