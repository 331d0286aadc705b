"""Which text is a number. Every file format and every frame goes by this one rule."""

import re
from collections.abc import Callable
from functools import partial

import msgspec
import polars as pl

from morula._table.bounds import WORDS_BEFORE, without_bounds
from morula._table.durations import ISO_START, Clock
from morula._table.magnitudes import split_magnitudes
from morula._table.measures import parse_measures, rounded
from morula._types import Array

OTHER_MARK = {".": ",", ",": "."}

_MIN_REPEATS = 2  # cells that occur so often on average are parsed once for each distinct value

_CURRENCY_CODES = "USD|EUR|GBP|CHF|JPY|INR|CAD|AUD"
# Unicode's currency signs, spelt out because Python's `re` lacks the \p{Sc} that polars has.
_CURRENCY_SIGNS = (
    "$\u00a2-\u00a5\u058f\u060b\u07fe\u07ff\u09f2\u09f3\u09fb\u0af1\u0bf9\u0e3f\u17db\u20a0-\u20cf\ua838\ufdfc"
    "\ufe69\uff04\uffe0\uffe1\uffe5\uffe6\U00011fdd-\U00011fe0\U0001e2ff\U0001ecb0"
)
# A sign, perhaps after a country's letters as in US$, or a code.
_CURRENCY = rf"(?:[A-Z]{{0,3}}[{_CURRENCY_SIGNS}]|{_CURRENCY_CODES})"
# Ways to write one currency, under the one that a model keeps.
CURRENCY_SPELLINGS = {
    "$": ("$", "US$", "USD"),
    "€": ("€", "EUR"),
    "£": ("£", "GBP"),
    "¥": ("¥", "JPY"),
    "₹": ("₹", "INR"),
}

# A loose test of a cell's first characters. It passes any sign, so it passes every currency that the parser takes.
NUMBER_START = re.compile(
    rf"(?:\s*(?i:{WORDS_BEFORE})|-?{ISO_START}(?=[\d.]+[YMWDHS]))?\W*(?:[A-Z]{{1,3}}[^\w\s#-]\W*|(?:{_CURRENCY_CODES})\W*)?\d"
)

_ANY_NUMBER = re.compile(
    rf"[-+−(]?\s*{_CURRENCY}?\s*-?"  # signs before
    r"[.,]?\d[\d.,'\s]*(?:[eE][-+]?\d+)?"  # digits, with any marks
    rf"\s*(?:%|{_CURRENCY})?[-)]?"  # signs after
)
_DIGITS_AND_CODE = re.compile(rf"\d+\s*(?:{_CURRENCY_CODES})")
_UNIT = r"°\w?|\p{L}[^\s\d()]{0,11}[23]?"  # such as °C, km/h or m2
_PARTS_OF_A_NUMBER = (
    rf"^\s*[-+(]?\s*(?P<before>{_CURRENCY})?\s*[-(]?"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?(?:[eE][-+]?\d+)?)\.?(?P<gap>\s*)"
    rf"(?P<after>%|{_CURRENCY}|{_UNIT})?[-)]?\s*$"
)
_NEGATIVE = r"^[^\d]*[-(]|-\s*$"  # -5, (5) or 5-


class NumberFormat(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How the numbers of one column are written."""

    # The field names are keys of the model file. A renamed field must keep its key with `msgspec.field(name=...)`.
    decimal: str = "."
    unit: str = ""  # a unit, a currency or %. If it is empty, any currency is taken.
    # Whether bounds such as <0.6 are read, and other units converted to `unit`. Not in a model of format 1.
    extended: bool = False
    clock: Clock | None = None  # what 12:34 stands for, in a column of durations
    magnitudes: bool = False  # whether 1.2k is 1,200


def looks_like_number(cell: str) -> bool:
    """A quick guess, for finding a header or a row of totals before any column's format is known."""
    return _ANY_NUMBER.fullmatch(cell) is not None


def is_number_not_heading(cell: str) -> bool:
    """A number that could hardly name a column, as "2024 USD" could."""
    return looks_like_number(cell) and _DIGITS_AND_CODE.fullmatch(cell) is None


def is_currency(sign: str) -> bool:
    return re.fullmatch(_CURRENCY, sign) is not None


def digits_pattern(decimal: str) -> str:
    """A number with that decimal mark, grouped in thousands (or lakhs) or not at all."""
    point = re.escape(decimal)
    separator = f"[{OTHER_MARK[decimal]}' ]"
    in_thousands = rf"[1-9]\d{{0,2}}(?:{separator}\d{{3}})+"
    in_lakhs = rf"[1-9]\d?(?:{separator}\d\d)+{separator}\d{{3}}"
    whole = rf"(?:{in_thousands}|{in_lakhs}|\d+)"
    exponent = r"(?:[eE][+-]?\d+)?"
    return rf"(?:{whole}(?:{point}\d*)?|{point}\d+){exponent}"


def split_numbers(text: pl.Series) -> pl.DataFrame:
    """Each cell's `digits`, the signs `before` and `after` them, and the `gap` to the latter; null for no number."""
    return _normalised(text).str.extract_groups(_PARTS_OF_A_NUMBER).struct.unnest()


def parse_plain(text: pl.Series, decimal: str) -> pl.Series:
    """Cells that hold only a sign, digits and the decimal mark. The others are null."""
    if decimal != ".":
        text = text.str.replace_many([".", ","], ["!", "."])  # the "!" makes a cell with a point fail the cast
    return text.cast(pl.Float64, strict=False)


def parse_numbers(text: pl.Series, form: NumberFormat) -> Array:
    """Floats, with NaN where the text is no number."""
    plain = parse_plain(text, form.decimal)
    return parse_rest(text, plain, form).to_numpy()


def parse_rest(text: pl.Series, numbers: pl.Series, form: NumberFormat) -> pl.Series:
    """Fill in what `parse_plain` left."""
    return _fill(text, numbers, partial(_parse_once_each, form=form))


def bare_text(text: pl.Series) -> pl.Series:
    """Without bounds, and with the marks of feet, inches and degrees in their usual forms."""
    text = text.str.replace_many(["º", "˚", "´", "‘", "′", "″", "”", "“"], ["°", "°", "'", "'", "'", '"', '"', '"'])
    return without_bounds(_normalised(text))


def _fill(text: pl.Series, numbers: pl.Series, parse: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """The numbers, with `parse` tried on the cells that have a digit and no number yet."""
    if numbers.null_count() == text.null_count():
        return numbers
    failed = (numbers.is_null() & text.str.contains(r"\d")).arg_true()
    if failed.is_empty():
        return numbers
    return numbers.clone().scatter(failed, parse(text.gather(failed)))


def _parse_once_each(text: pl.Series, form: NumberFormat) -> pl.Series:
    parse = _parse_extended if form.extended else _parse_normalised
    if text.hash().n_unique() * _MIN_REPEATS > len(text):
        return parse(text, form)
    distinct = text.unique()
    return text.replace_strict(distinct, parse(distinct, form), return_dtype=pl.Float64)


def _parse_normalised(text: pl.Series, form: NumberFormat) -> pl.Series:
    return _parse_either_mark(_normalised(text), form)


def _parse_extended(text: pl.Series, form: NumberFormat) -> pl.Series:
    """Also bounds, shortened amounts, and measures in other units."""
    text = bare_text(text)
    if form.magnitudes:
        text, sizes = split_magnitudes(text)
        numbers = _parse_either_mark(text, form)
        return rounded(numbers * sizes).zip_with(sizes > 1, numbers)
    numbers = _parse_either_mark(text, form)
    if not form.unit:
        return numbers
    parse_digits = partial(_parse_digits, decimal=form.decimal)
    return _fill(text, numbers, partial(parse_measures, unit=form.unit, clock=form.clock, parse_digits=parse_digits))


def _parse_digits(digits: pl.Series, decimal: str) -> pl.Series:
    return parse_rest(digits, parse_plain(digits, decimal), NumberFormat(decimal))


def _parse_either_mark(text: pl.Series, form: NumberFormat) -> pl.Series:
    """A cell such as 12,5, which only the other mark can read, is read with it."""
    numbers = _parse_formatted(text, form.decimal, form.unit)
    return _fill(text, numbers, partial(_parse_formatted, decimal=OTHER_MARK[form.decimal], unit=form.unit))


def _normalised(text: pl.Series) -> pl.Series:
    """With wide digits, dashes and apostrophes in their ASCII forms."""
    if not text.str.contains(r"[^\x00-\x7f]").any():
        return text
    return text.str.normalize("NFKC").str.replace_many(["−", "–", "’"], ["-", "-", "'"])


def _parse_formatted(text: pl.Series, decimal: str, unit: str) -> pl.Series:
    """Numbers with padding, grouping, a currency, a percent sign, a unit, or an accountant's minus."""
    text = text.set(~text.str.contains(_formatted_pattern(decimal, unit)), None)
    digits = text.str.extract(digits_pattern(decimal), 0)
    ungrouped = digits.str.replace_many([OTHER_MARK[decimal], "'", " ", decimal], ["", "", "", "."])
    sign = 1 - 2 * text.str.contains(_NEGATIVE).cast(pl.Float64)
    return ungrouped.cast(pl.Float64, strict=False) * sign


def _formatted_pattern(decimal: str, unit: str) -> str:
    """The pattern of a whole cell that holds one number."""
    before, after = _allowed_signs(unit)
    unsigned = rf"{before}?\s*{digits_pattern(decimal)}\s*{after}?"
    forms = [
        rf"[-+]?\s*{unsigned}",  # -$5
        rf"{before}\s*-{unsigned}",  # $-5
        rf"{before}?\s*\({unsigned}\)",  # ($5)
        rf"{unsigned}-",  # $5-
    ]
    return rf"^\s*(?:{'|'.join(forms)})\s*$"


def _allowed_signs(unit: str) -> tuple[str, str]:
    """Patterns for what may stand before the digits, and after them."""
    if unit == "%" or is_currency(unit):
        spellings = "|".join(map(pl.escape_regex, CURRENCY_SPELLINGS.get(unit, (unit,))))
        return f"(?:{spellings})", f"(?:{spellings})"
    unit_pattern = pl.escape_regex(_normalised(pl.Series([unit])).item())
    return _CURRENCY, f"(?:%|{_CURRENCY}|{unit_pattern})"
