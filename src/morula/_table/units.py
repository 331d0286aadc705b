"""Whether the letters and signs around a column's numbers are one unit, or part of what the cells say."""

from collections import Counter
from typing import NamedTuple

import polars as pl

from morula._table.conversion import Measures
from morula._table.magnitudes import is_shortened, split_magnitudes
from morula._table.measures import singular, unit_named, units_spelt
from morula._table.numbers import CURRENCY_SPELLINGS, is_currency, split_numbers

SIGNS_QUOTED = 6  # in a message about a column that mixes them
_RARE_SHARE = 0.01  # of the numbers: so few with another sign are slips, and count as words among numbers
MAX_CODES = 7  # so few distinct cells may be answers that only look like amounts: 4K and 8K, or 1, 2 and 3+
_NO_UNIT = "no unit"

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
    is_converted: bool = False  # whether some cells are in another unit than `unit`
    magnitudes: bool = False  # whether amounts are shortened, as 1.2k is


def find_signs(words: pl.Series, counts: pl.Series) -> Signs:
    """Each spelling is a sign of its own. `words` are a column's distinct cells, and `counts` how often each occurs."""
    return _signs_of(_signed_numbers(words, counts))


def find_unit(words: pl.Series, counts: pl.Series, measures: Measures, has_durations: bool) -> Signs:
    """Like `find_signs`, but the spellings of a unit are one sign, and so are units that can be converted."""
    numbers = _signed_numbers(words, counts)
    unit = measures.commonest_unit()
    if unit is None and _are_shortened_amounts(words, numbers):
        return find_signs(split_magnitudes(words)[0], counts)._replace(magnitudes=True)
    numbers = _with_one_spelling(numbers)
    signs = _signs_of(numbers)
    if unit is None:
        # Be it metres or minutes, an m on each of many numbers leaves them on one scale.
        return Signs("m") if numbers.height > MAX_CODES and (numbers["sign"] == "m").all() else signs

    n_numbers = measures.n_bare + sum(measure.n_cells for measure in measures.known)
    unknown_units = [sign for sign in signs.every if not units_spelt(sign)]
    n_foreign = float(numbers.filter(pl.col("sign").is_in(unknown_units))["count"].sum())
    n_foreign += sum(measure.n_cells for measure in measures.foreign_to(unit))
    if n_foreign > _RARE_SHARE * n_numbers:
        return signs

    is_converted = bool(measures.converted_to(unit))
    name = signs.unit if unit_named(signs.unit) == unit else unit.name
    if is_converted and measures.n_bare > _RARE_SHARE * n_numbers and not has_durations:  # in which unit are those?
        return Signs(name, (*signs.clashing, _NO_UNIT), signs.every) if signs.clashing else signs
    return Signs(name, every=signs.every, is_converted=is_converted)


def units_of_new_rows(signs: Signs, measures: Measures | None) -> list[str]:
    """The units in cells that a model knows as plain numbers. `measures` is None for a model of format 1."""
    units = [sign for sign in signs.every if sign != "%" and not is_currency(sign) and is_measure(sign, spaced=False)]
    if measures is None:
        return units
    # The model has no unit to convert to. So a cell in any other unit is listed, for the rows to be refused.
    clear = [measure for measure in measures.known if measure.is_clear and not measure.is_compound]
    known = {units_spelt(measure.terms[0].spelling)[0] for measure in clear}
    doubtful = [measure.template for measure in measures.known if known and measure not in clear]
    return [*sorted(unit.name for unit in known), *(unit for unit in units if not units_spelt(unit)), *doubtful]


def _signed_numbers(words: pl.Series, counts: pl.Series) -> pl.DataFrame:
    """The columns of `split_numbers` for the words that are numbers, with the `count` and the `sign` of each."""
    sign = pl.coalesce("after", "before", pl.lit("")).replace(_USUAL_SPELLING)
    return split_numbers(words).with_columns(count=counts, sign=sign).drop_nulls("digits")


def _with_one_spelling(numbers: pl.DataFrame) -> pl.DataFrame:
    """Signs that are one word, such as "visit" and "Visits", all get its commonest spelling."""
    by_sign = numbers.group_by("sign").agg(pl.sum("count")).sort("count", "sign", descending=True)
    commonest: dict[str, str] = {}
    spellings = {sign: commonest.setdefault(singular(sign), sign) for sign in by_sign["sign"]}
    return numbers.with_columns(pl.col("sign").replace(spellings))


def _are_shortened_amounts(words: pl.Series, numbers: pl.DataFrame) -> bool:
    """Whether k, M and B stand for thousands and more: after a currency, or among many numbers and no other letter."""
    if not is_shortened(words).any():
        return False
    lettered = numbers.filter(pl.col("after").str.contains(r"^\pL") & ~pl.col("after").is_in(list(_USUAL_SPELLING)))
    if lettered.is_empty() or not is_shortened("0" + lettered["after"]).all():
        return False
    if lettered["before"].is_not_null().any():
        return True
    has_thousands = lettered["after"].is_in(["k", "K"]).any()  # M alone may be metres, months or men
    has_decimals = lettered["digits"].str.contains("[.,]").any()
    return has_thousands and (numbers.height > MAX_CODES or (has_decimals and numbers.height > lettered.height))


def _signs_of(numbers: pl.DataFrame) -> Signs:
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
    always_spaced = (pl.col("gap") != "").all()
    by_sign = numbers.group_by("sign").agg(pl.sum("count"), pl.len(), always_spaced).sort("sign")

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
