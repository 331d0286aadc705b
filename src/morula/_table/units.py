"""Whether the letters and signs around a column's numbers are one unit, or part of what the cells say."""

from collections import Counter
from typing import NamedTuple

import polars as pl

from morula._table.numbers import CURRENCY_SPELLINGS, is_currency, split_numbers

SIGNS_QUOTED = 6  # in a message about a column that mixes them
_RARE_SHARE = 0.01  # of the numbers: so few with another sign are slips, and count as words among numbers

_MEASURES = frozenset(
    "mg kg kgs lb lbs oz mm cm km ft mi ml dl cl cc m2 m3 km2 sqft sqm mph km/h m/s °c °f ° kcal kj kwh kw hp "
    "hz rpm bpm mmhg mg/dl mmol/l g/l g/dl kb mb gb tb ms sec secs seconds min mins minutes hr hrs hours days "
    "weeks months yr yrs years pcs".split()
)
_LETTER_MEASURES = frozenset("g l h s t v w".split())  # only after a space: 4g may be a class, 4 g is a weight
_NOT_UNITS = frozenset("k m b bn mn mio st nd rd th".split())  # they change the number's size or sense


def _usual_spellings() -> dict[str, str]:
    usual_of: dict[str, str] = {}
    for usual, spellings in CURRENCY_SPELLINGS.items():
        usual_of |= dict.fromkeys(spellings, usual)
    return usual_of


_USUAL_SPELLING = _usual_spellings()  # such as $ for USD


class Signs(NamedTuple):
    """The units, currencies and percent signs around a column's numbers."""

    unit: str  # "" if the numbers have none
    clashing: tuple[str, ...] = ()  # the signs, if the numbers are not on one scale
    every: tuple[str, ...] = ()  # however rare


def find_signs(words: pl.Series, counts: pl.Series) -> Signs:
    """`words` are a column's distinct cells, and `counts` how often each occurs."""
    numbers = split_numbers(words).with_columns(count=counts).drop_nulls("digits")
    n_numbers = float(numbers["count"].sum())
    cells_by_unit = _count_units(numbers, n_numbers)
    if not cells_by_unit:
        return Signs("")
    units = tuple(cells_by_unit)
    commonest, n_commonest = cells_by_unit.most_common(1)[0]
    n_others = cells_by_unit.total() - n_commonest
    if n_others <= _RARE_SHARE * n_numbers:
        return Signs(commonest, every=units)
    return Signs("", clashing=units, every=units)


def _count_units(numbers: pl.DataFrame, n_numbers: float) -> Counter[str]:
    """How many cells have each sign that is a unit. An unknown sign is one only if it is the rule in its column."""
    sign_of_cell = pl.coalesce("after", "before", pl.lit("")).replace(_USUAL_SPELLING).alias("sign")
    always_spaced = (pl.col("gap") != "").all()
    by_sign = numbers.group_by(sign_of_cell).agg(pl.sum("count"), pl.len(), always_spaced).sort("sign")

    cells_by_unit = Counter[str]()
    for sign, n_cells, n_distinct, is_spaced in by_sign.iter_rows():
        is_on_every_number = n_cells >= (1 - _RARE_SHARE) * n_numbers
        follows_most_numbers = is_spaced and 2 * n_distinct > numbers.height
        may_be_unit = sign != "" and sign.lower() not in _NOT_UNITS
        if is_measure(sign, is_spaced) or (may_be_unit and (is_on_every_number or follows_most_numbers)):
            cells_by_unit[sign] = n_cells
    return cells_by_unit


def is_measure(sign: str, spaced: bool = True) -> bool:
    """Whether it is a currency or a unit wherever it stands, unlike the A of 4A."""
    if sign == "%" or sign.lower() in _MEASURES or is_currency(sign):
        return True
    return spaced and sign.lower() in _LETTER_MEASURES
