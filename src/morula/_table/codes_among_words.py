"""Numbers that stand for a missing answer in a column of words, as -99 does beside "Agree" and "Disagree"."""

import re
from collections.abc import Collection

from morula._table.cells import Value
from morula._table.levels import level_key
from morula._table.missing_codes import COMMON_NEGATIVE, LARGE
from morula._table.non_answers import are_closed_answers
from morula._table.scales import rank_levels

_FAR_NEGATIVE = frozenset(level_key(-code) for code in LARGE)
_NEAR_NEGATIVE = frozenset(map(level_key, COMMON_NEGATIVE))
_POSITIVE = frozenset(map(level_key, LARGE))

_BARE_NUMBER = re.compile(r"\s*'?[-+]?\d+(?:[.,]\d+)?\s*")
_NEGATIVE_NUMBER = re.compile(r"\s*-\W?\d")


def negative_codes(cells: Collection[Value]) -> set[Value]:
    """Cells such as -99, if no other cell is negative. Those such as -1 count if no other is a bare number."""
    keys = {cell: level_key(cell) for cell in cells if "-" in str(cell)[:2]}
    far = {cell for cell, key in keys.items() if key in _FAR_NEGATIVE}
    near = {cell for cell, key in keys.items() if key in _NEAR_NEGATIVE}
    if not far and not near:
        return set()
    others = [str(cell) for cell in cells if cell not in far and cell not in near]
    if not others or any(map(_NEGATIVE_NUMBER.match, others)):
        return set()
    may_run_on_from_zero = any(map(_BARE_NUMBER.fullmatch, others))
    return far if may_run_on_from_zero else far | near


def codes_among_words(levels: Collection[Value]) -> set[Value]:
    """The negative codes, and those such as 99 that stand beside a worded scale or beside yes and no."""
    codes = negative_codes(levels)
    numbers = {level for level in levels if _BARE_NUMBER.fullmatch(str(level))} - codes
    if not numbers or not _POSITIVE.issuperset(map(level_key, numbers)):
        return codes
    words = [str(level) for level in levels if level not in numbers and level not in codes]
    is_last_band = rank_levels([*words, *map(str, numbers)]) is not None
    return codes | numbers if words and are_closed_answers(words) and not is_last_band else codes


def are_the_only_numbers(codes: Collection[Value], cells: Collection[Value]) -> bool:
    """Whether every other cell has more to it than a number, such as a unit."""
    return not any(_BARE_NUMBER.fullmatch(str(cell)) for cell in cells if cell not in codes)
