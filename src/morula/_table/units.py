"""Whether the letters and signs around a column's numbers are one unit, or part of what the cells say."""

from collections import Counter
from typing import NamedTuple

import polars as pl

from morula._table.numbers import CURRENCY_SPELLINGS, is_currency, split_numbers

_MEASURES = frozenset(
    "mg kg kgs lb lbs oz mm cm km ft mi ml dl cl cc m2 m3 km2 sqft sqm mph km/h m/s °c °f ° kcal kj kwh kw hp "
    "hz rpm bpm mmhg mg/dl mmol/l g/l g/dl kb mb gb tb ms sec secs seconds min mins minutes hr hrs hours days "
    "weeks months yr yrs years pcs".split()
)
_LETTER_MEASURES = frozenset("g l h s t v w".split())  # only after a space: 4g may be a class, 4 g is a weight
_NOT_UNITS = frozenset("k m b bn mn mio st nd rd th".split())  # they change the number's size or sense
_USUAL_SPELLING = {spelling: usual for usual, spellings in CURRENCY_SPELLINGS.items() for spelling in spellings}
_RARE_SHARE = 0.01  # of the numbers: so few with another sign are slips, and count as words among numbers


class Signs(NamedTuple):
    unit: str  # "" if the numbers have none
    clashing: tuple[str, ...] = ()  # the signs, if the numbers are not on one scale
    every: tuple[str, ...] = ()  # however rare


def find_signs(words: pl.Series, counts: pl.Series) -> Signs:
    """`words` are a column's distinct cells."""
    numbers = split_numbers(words).with_columns(count=counts).drop_nulls("digits")
    sign = pl.coalesce("after", "before", pl.lit("")).replace(_USUAL_SPELLING).alias("sign")
    is_spaced = (pl.col("gap") != "").all()
    by_sign = numbers.group_by(sign).agg(pl.sum("count"), pl.len(), is_spaced).sort("sign")
    total = float(numbers["count"].sum())
    units = Counter[str]()
    for unit, cells, spellings, spaced in by_sign.iter_rows():
        is_on_every_number = cells >= (1 - _RARE_SHARE) * total
        is_usual = is_on_every_number or (spaced and 2 * spellings > numbers.height)
        if is_measure(unit, spaced) or (unit and is_usual and unit.lower() not in _NOT_UNITS):
            units[unit] = cells
    if not units:
        return Signs("")
    ((commonest, cells),) = units.most_common(1)
    are_one_scale = units.total() - cells <= _RARE_SHARE * total
    return Signs(commonest, (), tuple(units)) if are_one_scale else Signs("", tuple(units), tuple(units))


def is_measure(sign: str, spaced: bool = True) -> bool:
    """Whether it is a currency or a unit wherever it stands, unlike the A of 4A."""
    known = sign == "%" or sign.lower() in _MEASURES or (spaced and sign.lower() in _LETTER_MEASURES)
    return known or is_currency(sign)
