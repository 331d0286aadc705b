"""The units that can be converted, and how a cell such as 154 lb or 5 ft 11 in becomes a number in another unit.

Cells are read by their template, which has # in place of each number: "# ft # in". A column has few templates however
many cells it has, so Python reads the templates and polars does the arithmetic.
"""

import re
from collections.abc import Callable
from itertools import pairwise, product
from typing import NamedTuple

import polars as pl

from morula._table.durations import Clock, is_afternoon, spell_out, tidy_clocks

_MAX_TERMS = 7  # from years down to seconds
_MAX_TEMPLATE_LENGTH = 80
_MIN_WORD_LENGTH = 3  # in a shorter sign, the case or a final s may be what tells two codes apart
_DIGITS_KEPT = 12  # so that 5 ft 11 in is exactly 71 in

HOUR = 3600
_DAY = 24 * HOUR
_YEAR = 365.25 * _DAY
_INCH = 0.0254
_POUND = 0.45359237

# By dimension, the size of each unit, under its spellings. The first spelling is the unit's name.
_SIZES: dict[str, dict[str, float]] = {
    "length": {
        "mm millimetre millimeter": 0.001,
        "cm centimetre centimeter": 0.01,
        "m metre meter mtr": 1,
        "km kilometre kilometer": 1000,
        'in inch ins "': _INCH,
        "ft foot feet '": 12 * _INCH,
        "yd yard yds": 36 * _INCH,
        "mi mile": 63_360 * _INCH,
    },
    "mass": {
        "μg ug mcg microgram": 1e-9,
        "mg milligram": 1e-6,
        "g gram gramme gm gr": 0.001,
        "kg kilo kilogram kilogramme": 1,
        "tonnes": 1000,
        "oz ounce": _POUND / 16,
        "lb pound": _POUND,
        "st stone": 14 * _POUND,
    },
    "volume": {
        "ml cc millilitre milliliter": 0.001,
        "cl centilitre centiliter": 0.01,
        "dl decilitre deciliter": 0.1,
        "l litre liter ltr": 1,
    },
    "time": {
        "ms msec millisecond": 0.001,
        "s sec second": 1,
        "min minute m": 60,
        "h hr hour": HOUR,
        "days d": _DAY,
        "weeks wk w": 7 * _DAY,
        "months mo mth m": _YEAR / 12,
        "years yr y": _YEAR,
    },
    "temperature": {"°C c degc celsius": 1, "°F f degf fahrenheit": 5 / 9},
    "speed": {"km/h kph kmh": 1 / 3.6, "mph": 63_360 * _INCH / HOUR, "m/s": 1},
    "data": {"bytes": 1, "KB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30},
}
_ZEROS = {"°F": -32 * 5 / 9}  # in °C
_NEXT_SMALLER = {"ft": "in", "st": "lb", "lb": "oz", "h": "min", "min": "s"}  # the unit left out in 5ft11 or 1h30
_IRREGULAR_PLURALS = {"children": "child", "people": "person"}

_NUMBER = r"[0-9]{1,3}(?:[ '][0-9]{3})+(?:[.,][0-9]+)?|(?:^\.)?[0-9]+(?:[.,][0-9]+)*"
_TOO_MANY_INCHES = r"'\s*(?:1[3-9]|[2-9][0-9])(?:[^0-9]|$)"  # 4'35" is minutes and seconds
_TERM = re.compile(r"(?P<sign>[-+]?) ?#[ -]?(?P<unit>(?:° ?)?[^\W\d_]+(?:/[^\W\d_]+)?|['\"]|$)\.?(?:,? and |,? ?)")
_AGE_SUFFIX = re.compile(r"[ -]old$")


class Unit(NamedTuple):
    name: str
    dimension: str
    size: float  # in the dimension's base unit
    zero: float = 0.0  # where its scale starts, in the base unit


class Term(NamedTuple):
    """One number of a cell, with what stands around it."""

    sign: int
    spelling: str  # of its unit; empty for the 11 of 5ft11


class Conversion(NamedTuple):
    """A cell's value is the sum of its numbers, each times its factor, plus the offset."""

    factors: list[float]
    offset: float = 0.0


def singular(word: str) -> str:
    """A key that is the same for the spellings of one word, such as "visit" and "Visits"."""
    if len(word) < _MIN_WORD_LENGTH:
        return word
    word = word.lower().removesuffix(".")
    if word in _IRREGULAR_PLURALS or "/" in word:
        return _IRREGULAR_PLURALS.get(word, word)
    return re.sub("(?<=..)ie$", "y", re.sub("(?<=..)(?<!s)s$", "", word)).removesuffix("e")


def _unit_key(spelling: str) -> str:
    return singular(spelling.lower().replace(" ", "").removesuffix("."))


def _units_by_key() -> dict[str, list[Unit]]:
    units: dict[str, list[Unit]] = {}
    for dimension, sizes in _SIZES.items():
        for spellings, size in sizes.items():
            name = spellings.split()[0]
            for key in dict.fromkeys(map(_unit_key, spellings.split())):
                units.setdefault(key, []).append(Unit(name, dimension, size, _ZEROS.get(name, 0.0)))
    return units


_UNITS_BY_KEY = _units_by_key()


def units_spelt(spelling: str) -> list[Unit]:
    """The units that it may stand for. Only "m" has several: metres, minutes and months."""
    return _UNITS_BY_KEY.get(_unit_key(spelling), [])


def unit_named(name: str) -> Unit | None:
    """The unit that a column's format names. A lone capital, like the G of 4G, is none, but L is litres."""
    is_capital = len(name) == 1 and name.isupper() and name != "L"
    units = units_spelt(name)
    return units[0] if units and not is_capital else None


def templates_of(text: pl.Series) -> pl.Series:
    """Each cell with # in place of its numbers. Null for a cell that can be no measure."""
    return _templates(_tidy(text))


def terms_of(template: str, clock: Clock | None) -> list[Term]:
    """Empty unless the whole template is numbers with a word after each."""
    template = " ".join(template.lower().replace("''", '"').split())
    template = spell_out(_AGE_SUFFIX.sub("", template), clock)
    terms: list[Term] = []
    position = 0
    sign = 1
    while match := _TERM.match(template, position):
        if terms and match["sign"] == "-":  # a range
            return []
        # A minus holds for all terms, up to the plus of pandas' "-1 days +23:00:00".
        sign = {"-": -1, "+": 1}.get(match["sign"], sign)
        terms.append(Term(sign, match["unit"]))
        position = match.end()
    return terms if position == len(template) and len(terms) <= _MAX_TERMS else []


def readings_of(terms: list[Term]) -> list[tuple[Unit, ...]]:
    """Each way to give the terms units of one dimension that fall in size. Those closest in size come first."""
    if not terms:
        return []
    choices = [units_spelt(term.spelling) for term in terms]
    if len(terms) > 1 and not terms[-1].spelling:
        choices[-1] = [units_spelt(_NEXT_SMALLER[unit.name])[0] for unit in choices[-2] if unit.name in _NEXT_SMALLER]
    readings = [units for units in product(*choices) if all(map(_may_follow, pairwise(units)))]
    return sorted(readings, key=lambda units: units[0].size / units[-1].size)


def units_beside(terms: list[Term], known: Unit) -> tuple[Unit, ...] | None:
    """The units of the terms, in a column that holds the unit `known`. None if they do not fit it, or are in doubt."""
    readings = [units for units in readings_of(terms) if units[0].dimension == known.dimension]
    if len(terms) == 1 and len(readings) > 1:  # 5m is minutes beside hours, and months beside years
        minutes, months = readings
        if known.size <= HOUR:
            return minutes
        return months if known.size >= months[0].size else None
    return readings[0] if readings else None


def parse_measures(
    text: pl.Series, unit: str, clock: Clock | None, parse_digits: Callable[[pl.Series], pl.Series]
) -> pl.Series:
    """The cells as numbers in `unit`, with null for those that cannot be converted to it."""
    text = _tidy(text)
    templates = _templates(text)
    conversions = {}
    for template in templates.drop_nulls().unique():
        if conversion := _conversion(template, unit, clock):
            conversions[template] = conversion
    if not conversions:
        return pl.Series([], dtype=pl.Float64).clear(len(text))

    which = templates.replace_strict(list(conversions), range(len(conversions)), default=None, return_dtype=pl.UInt32)
    factors = pl.Series([conversion.factors for conversion in conversions.values()], dtype=pl.List(pl.Float64))
    total = pl.Series([conversion.offset for conversion in conversions.values()], dtype=pl.Float64).gather(which)
    numbers = text.str.extract_all(_NUMBER)
    for place in range(max(len(conversion.factors) for conversion in conversions.values())):
        digits = numbers.list.get(place, null_on_oob=True)
        if place:  # a later term is small, so its mark is a decimal one, as in 1:23.456
            values = digits.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        else:
            values = parse_digits(digits)
        factor = factors.list.get(place, null_on_oob=True).gather(which)
        total = (total + factor * values).zip_with(factor.is_not_null(), total)
    return rounded(total)


def rounded(numbers: pl.Series) -> pl.Series:
    """Without the error that multiplying leaves in the last digits."""
    return numbers.round_sig_figs(_DIGITS_KEPT)


def _tidy(text: pl.Series) -> pl.Series:
    text = tidy_clocks(text.str.strip_chars())
    return text.set(text.str.contains(_TOO_MANY_INCHES), None)


def _templates(text: pl.Series) -> pl.Series:
    templates = text.str.replace_all(_NUMBER, "#")
    return templates.set(templates.str.len_bytes() > _MAX_TEMPLATE_LENGTH, None)


def _may_follow(pair: tuple[Unit, Unit]) -> bool:
    larger, smaller = pair
    return larger.dimension == smaller.dimension != "temperature" and larger.size > smaller.size


def _conversion(template: str, unit: str, clock: Clock | None) -> Conversion | None:
    terms = terms_of(template, clock)
    target = unit_named(unit)
    if target is None:  # a word such as "visits" converts only from its own spellings
        is_same_word = len(terms) == 1 and singular(terms[0].spelling) == singular(unit)
        return Conversion([terms[0].sign]) if is_same_word and len(unit) >= _MIN_WORD_LENGTH else None
    units = units_beside(terms, target)
    if units is None:
        return None
    factors = [term.sign * of_term.size / target.size for term, of_term in zip(terms, units, strict=True)]
    start = _DAY / 2 if is_afternoon(template.lower()) else units[0].zero
    return Conversion(factors, (start - target.zero) / target.size)
