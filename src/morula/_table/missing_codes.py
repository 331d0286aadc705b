"""Numbers that stand for a missing answer, such as -99, or 9 beside a scale of 1 to 5.

A code is a customary number that lies apart from a column's other numbers. The evidence for it is strong or weak. A
weak code counts only if the table uses the same one elsewhere.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from morula._types import Array

_SMALL_NEGATIVE = frozenset(range(-9, 0))
COMMON_NEGATIVE = frozenset({-1, -7, -8, -9})
_SINGLE_DIGITS = frozenset({7, 8, 9})
_ALL_NINES = frozenset(10**digits - 1 for digits in range(2, 10))
_NEAR_NINES = frozenset(nines - step for nines in _ALL_NINES for step in (1, 2, 3))
_REPEATED_DIGITS = frozenset(nines // 9 * digit for nines in _ALL_NINES for digit in (6, 7, 8))
LARGE = _ALL_NINES | _NEAR_NINES | _REPEATED_DIGITS | {99.9, 999.9, 9999.9, 99.99, 999.99, 9999.99}
_WITHOUT_SCALE = _SMALL_NEGATIVE | LARGE | {-code for code in LARGE}

_MAX_SCALE_TOP = 12  # whole numbers from 0 or 1 up to this are a short scale
_MAX_RATING_TOP = 10  # a short scale that runs higher may as well be a count
_MIN_TOP_SHARE = 0.03  # of a scale's cells at its highest value; a count thins out, and may skip a value by chance
_FAR_ABOVE = 2  # a large code lies this many of the column's ranges above its highest number
_FAR_ABOVE_MONEY = 50  # since 99 and 999 are customary prices too
_MIN_REPEATS = 3  # of a code that could as well be an outlier
_SPIKE = 3  # such a code is this many times as common as an average whole number of the range
_APART_SHARE = 0.1  # of the range: a small negative code this far below needs no spike
_WIDE_RANGE = 100  # numbers from 0 to over this would not have -1 alone below them
_LOW_CODE = 100  # a code below this is easily a true value
_MIN_CELLS = 20  # with fewer, a gap below a low code shows nothing
# The most cells that one, two or three low codes may fill. More than that are a group of their own.
_MAX_CODE_SHARES = (0.7, 0.3, 0.2)
_MIN_COLUMNS_SHARING = 3  # so many columns with the same weak code make it strong

_COUNT_WORDS = frozenset(
    "n no nr num number count cnt qty quantity many times kids children siblings dependents dependants visits orders "
    "purchases calls rooms bedrooms cylinders size days hours months years hour month floor nights units items "
    "seats adults guests passengers employees".split()
)
_MONEY_WORDS = frozenset(
    "price prices cost costs fee fees fare amount amt spend spent revenue sales paid payment charge charges total "
    "subscription plan tier usd eur gbp limit budget refund".split()
)
_GOODS_WORDS = frozenset("qty quantity units items stock".split())
_AMOUNT_WORDS = _COUNT_WORDS | _MONEY_WORDS
_SCORE_WORDS = frozenset("score scores points mark marks grade percent percentage percentile pct age discount".split())
_SIGNED_WORDS = frozenset(
    "change diff difference delta balance profit net gain margin growth offset temp temperature floor lag "
    "refund qty quantity".split()
)


class NumberCounts(NamedTuple):
    """A column's numbers. Of many distinct ones, only the customary codes at each end and the next are listed."""

    counts: Counter[float]
    n_cells: int
    are_whole: bool  # all but the codes
    are_all_listed: bool

    def plus(self, other: "NumberCounts") -> "NumberCounts":
        are_whole = self.are_whole and other.are_whole
        return NumberCounts(self.counts + other.counts, self.n_cells + other.n_cells, are_whole, self.are_all_listed)


def count_ends(numbers: Array) -> NumberCounts:
    """From each end inwards, the customary codes and the first number that is none."""
    rest = numbers[~np.isnan(numbers)]
    n_cells = len(rest)
    counts: Counter[float] = Counter()
    for end_of in (np.max, np.min):
        while len(rest):
            end = float(end_of(rest))
            is_end = rest == end
            counts[end] = int(is_end.sum())
            if end not in _WITHOUT_SCALE:
                break
            rest = rest[~is_end]
    return NumberCounts(counts, n_cells, bool((rest == np.floor(rest)).all()), are_all_listed=False)


def may_hold_codes(lowest: float, highest: float, n_values: int | None) -> bool:
    """A quick test on a column's ends. `n_values` counts its distinct values, if they are few."""
    has_gap = n_values is not None and n_values <= highest - lowest + 1
    return (lowest < 0 and lowest in _WITHOUT_SCALE) or highest in LARGE or (has_gap and highest in _SINGLE_DIGITS)


def find_codes(columns: Mapping[str, NumberCounts], name_words: Mapping[str, list[str]]) -> dict[str, set[float]]:
    """By name, the codes of each column that has any."""
    evidence = {name: dict(_Column(numbers, name_words[name]).codes()) for name, numbers in columns.items()}
    n_columns: Counter[float] = Counter()
    in_use = set()
    for strength_of_code in evidence.values():
        n_columns.update(strength_of_code.keys())
        in_use |= {code for code, is_strong in strength_of_code.items() if is_strong}
    in_use |= {code for code, count in n_columns.items() if count >= _MIN_COLUMNS_SHARING}
    codes = {name: in_use.intersection(strength_of_code) for name, strength_of_code in evidence.items()}
    return {name: column_codes for name, column_codes in codes.items() if column_codes}


def is_out_of_reach(code: float, lowest: float, highest: float, name_words: list[str]) -> bool:
    """Whether a code that the table uses could be no true value of a column that has not shown it yet."""
    if code < 0:
        return _SIGNED_WORDS.isdisjoint(name_words) and _is_far_below(code, lowest, highest)
    return code in LARGE and _is_far_above(code, lowest, highest, name_words)


def _is_far_below(code: float, lowest: float, highest: float) -> bool:
    if code in _SMALL_NEGATIVE:
        return lowest >= 1
    return lowest >= 0 or lowest - code >= highest - lowest


def _is_far_above(code: float, lowest: float, highest: float, name_words: list[str]) -> bool:
    is_short_scale = lowest in (0, 1) and highest <= _MAX_SCALE_TOP
    if code < _LOW_CODE and not is_short_scale and not _SCORE_WORDS.isdisjoint(name_words):
        return False
    is_money = not is_short_scale and not _MONEY_WORDS.isdisjoint(name_words)
    n_ranges = _FAR_ABOVE_MONEY if is_money else _FAR_ABOVE
    return code - highest >= n_ranges * (highest - min(lowest, 0))


class _Column:
    """One column's numbers, parted into the customary ones at each end and the rest."""

    def __init__(self, numbers: NumberCounts, name_words: list[str]) -> None:
        self.numbers = numbers
        self.name_words = name_words
        self.rest = sorted(numbers.counts)
        self.below = []
        while len(self.rest) > 1 and self.rest[0] < 0 and self.rest[0] in _WITHOUT_SCALE:
            self.below.append(self.rest.pop(0))
        self.above: list[float] = []
        while len(self.rest) > 1 and self.rest[-1] in LARGE:
            self.above.insert(0, self.rest.pop())

    def codes(self) -> Iterator[tuple[float, bool]]:
        """Each possible code, and whether the evidence for it is strong."""
        yield from self._large_codes()
        yield from self._negative_codes()
        yield from self._single_digit_codes()

    @property
    def _is_short_scale(self) -> bool:
        numbers = self.numbers
        return (
            numbers.are_all_listed and numbers.are_whole and self.rest[0] in (0, 1) and self.rest[-1] <= _MAX_SCALE_TOP
        )

    def _large_codes(self) -> Iterator[tuple[float, bool]]:
        """Such as 99 and 999. One that is near the other numbers is one of them."""
        while self.above and not _is_far_above(self.above[0], self.rest[0], self.rest[-1], self.name_words):
            self.rest.append(self.above.pop(0))
        if self._end_in_nine() or self._are_round_percentages():
            self.rest += self.above
            return
        low_codes = [code for code in self.above if code < _LOW_CODE]
        for code in self.above if self._are_few(low_codes) else self.above[len(low_codes) :]:
            is_repeated = self.numbers.counts[code] >= _MIN_REPEATS
            if code < _LOW_CODE:
                stands_out = self._is_short_scale or (is_repeated and self.numbers.are_whole)
                yield code, stands_out and not self._may_be_high_count(code)
            else:
                yield code, self._is_short_scale or is_repeated or code in _ALL_NINES

    def _may_be_high_count(self, code: float) -> bool:
        """An order of 96 or a stay of 77 days is possible. With 99 beside it, it is one of a set of codes."""
        if 99 in self.above:
            return False
        thins_out = self.numbers.counts[code] < _MIN_REPEATS and self.rest[-1] > _MAX_RATING_TOP
        return thins_out or not _GOODS_WORDS.isdisjoint(self.name_words)

    def _are_round_percentages(self) -> bool:
        """As the discounts 0, 5 and 10 are, which are no scale of 0 to 10."""
        is_low = all(code < _LOW_CODE for code in self.above)
        return is_low and not _SCORE_WORDS.isdisjoint(self.name_words) and all(number % 5 == 0 for number in self.rest)

    def _are_few(self, codes: list[float]) -> bool:
        """Unlike the upper group of a column that holds 1, 2, 8 and 9 in equal parts."""
        n_cells = self.numbers.n_cells
        max_share = _MAX_CODE_SHARES[min(len(codes), len(_MAX_CODE_SHARES)) - 1]
        return n_cells >= _MIN_CELLS and sum(self.numbers.counts[code] for code in codes) <= max_share * n_cells

    def _end_in_nine(self) -> bool:
        """As the prices 9, 19 and 29 do, beside which 99 is one more."""
        n_nines = sum(f"{number:g}".endswith("9") for number in self.rest)
        return self.numbers.are_all_listed and 2 * n_nines > len(self.rest)

    def _negative_codes(self) -> Iterator[tuple[float, bool]]:
        small = [code for code in self.below if code in _SMALL_NEGATIVE]
        lowest, highest = self.rest[0], self.rest[-1]
        # Among refunds or debits, -99 is a price like any other.
        are_debits = lowest < 0 and highest <= 0 and not _MONEY_WORDS.isdisjoint(self.name_words)
        for code in self.below:
            if code not in small and _is_far_below(code, min([lowest, *small]), highest):
                stands_out = self.numbers.counts[code] >= _MIN_REPEATS or -code in _ALL_NINES or self._is_short_scale
                yield code, stands_out and not are_debits
        if small and lowest >= 0 and len(self.rest) > 1 and _SIGNED_WORDS.isdisjoint(self.name_words):
            yield from self._small_negative_codes(small)

    def _small_negative_codes(self, codes: list[float]) -> Iterator[tuple[float, bool]]:
        """-1 to -9, below numbers that are not negative. They are true values where they run on from 0."""
        lowest, highest = self.rest[0], self.rest[-1]
        has_gap = lowest - codes[-1] > 1
        if self._is_short_scale:
            mirrors_scale = all(-code in self.rest for code in codes) and -codes[0] == highest  # -2, -1, 1, 2
            if has_gap and not mirrors_scale:
                yield from dict.fromkeys(codes, True).items()
            elif codes == [-1] and highest > 2:
                yield -1, False
            return
        usual_count = self.numbers.n_cells / (highest - lowest + 1)
        for code in codes:
            count = self.numbers.counts[code]
            is_spike = count >= max(_MIN_REPEATS, _SPIKE * usual_count)
            is_apart = lowest - codes[-1] > 1 + _APART_SHARE * (highest - lowest)
            if has_gap or highest > _WIDE_RANGE:
                yield code, code in COMMON_NEGATIVE and (is_spike or (is_apart and count >= _MIN_REPEATS))

    def _single_digit_codes(self) -> Iterator[tuple[float, bool]]:
        """7, 8 and 9 after a gap in a scale that has no other gap."""
        if not self._is_short_scale or self.rest[-1] > 9 or not _AMOUNT_WORDS.isdisjoint(self.name_words):
            return
        n_in_scale = sum(number == self.rest[0] + rank for rank, number in enumerate(self.rest))
        scale, codes = self.rest[:n_in_scale], self.rest[n_in_scale:]
        if len(scale) < 2 or not codes or codes == [7] or not _SINGLE_DIGITS.issuperset(codes):
            return
        if not self._are_few(codes):
            return
        counts = self.numbers.counts
        top_share = counts[scale[-1]] / sum(counts[number] for number in scale)
        yield from dict.fromkeys(codes, top_share >= _MIN_TOP_SHARE and 9 in codes).items()
