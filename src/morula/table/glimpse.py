"""A sample of one column's cells, and whether they are numbers or dates."""

import re
from functools import cached_property

import numpy as np
import polars as pl

from morula.arrays import Array
from morula.table.cells import Cells, factorise, join_cells
from morula.table.dates import is_date
from morula.table.numbers import NumberFormat, parse_numbers, settle_decimal, shared_unit, shown_decimal
from morula.table.source import Source
from morula.table.words import NO_VALUE

FEW_NUMBERS = 20  # up to this many distinct numbers may be codes, so the pass collects them
_SAMPLE_ROWS = 1_000
_SAMPLE_PARTS = 4
_PADDED_CODE = re.compile(r"\s*0\d+\s*")
_NUMBER_START = re.compile(r"\W*(?:[A-Z]{1,3}[^\w\s#-]\W*|(?:USD|EUR|GBP|CHF|JPY|INR|CAD|AUD)\W*)?\d")
_HAS_DIGIT = re.compile(r"\d")


def sample_cells(source: Source, columns: list[int]) -> list[Cells]:
    count = min(_SAMPLE_PARTS, len(source.parts))
    parts = [source.parts[at * (len(source.parts) - 1) // max(1, count - 1)] for at in range(count)]
    pieces = [part.cells(columns, _SAMPLE_ROWS // count) for part in parts]
    return [join_cells(list(column)) for column in zip(*pieces, strict=True)]


class Glimpse:
    """The sampled cells of one column."""

    def __init__(self, name: str, cells: Cells, blanks: frozenset[str] = frozenset()) -> None:
        self.name, self.cells, self.blanks = name, cells, blanks
        self.number = NumberFormat()

    @cached_property
    def held(self) -> dict[str, int]:
        """Each distinct cell that is not blank, as text, with its count."""
        factor, held = factorise(self.cells), dict[str, int]()
        for value, count in zip(factor.values, factor.counts().tolist(), strict=True):
            if value is not None and (key := str(value).strip().lower()) not in NO_VALUE and key not in self.blanks:
                held[str(value)] = count
        return held

    @cached_property
    def words(self) -> pl.Series:
        return pl.Series(list(self.held), dtype=pl.String)

    @cached_property
    def has_digits(self) -> bool:
        """Whether it is text of which at least half starts as a number does."""
        if isinstance(self.cells, np.ndarray):
            return False
        digits = sum(count for word, count in self.held.items() if _NUMBER_START.match(word))
        return digits > 0 and 2 * digits >= sum(self.held.values())

    @cached_property
    def amounts(self) -> tuple[Array, int, list[str]]:
        """The distinct numbers, how many cells hold numbers, and the words that are none."""
        if isinstance(self.cells, np.ndarray):
            present = self.cells[self.cells == self.cells] if self.cells.dtype.kind == "f" else self.cells
            return _distinct(present), len(present), []
        numbers = parse_numbers(self.words, self.number) if self.has_digits else np.full(len(self.held), np.nan)
        read = ~np.isnan(numbers)
        strays = [word for word, is_read in zip(self.held, read.tolist(), strict=True) if not is_read]
        return (
            _distinct(numbers[read]),
            sum(self.held.values()) - sum(self.held[word] for word in strays),
            strays,
        )

    def is_numbers(self) -> bool:
        """A few stray words are allowed, but not an open end such as 5+ among a handful of codes."""
        if isinstance(self.cells, np.ndarray):
            return True
        if not self.has_digits:
            return False
        distinct, cells, strays = self.amounts
        stray_cells = sum(self.held[word] for word in strays)
        if any(_PADDED_CODE.fullmatch(word) for word in self.held) and not self.words.str.contains(r"[.,]").any():
            return False
        if len(distinct) > FEW_NUMBERS:
            return stray_cells <= cells / (3 if len(strays) <= 3 else 9)
        if stray_cells > 1 and any(_HAS_DIGIT.search(word) for word in strays):
            return False
        return stray_cells <= cells / 19 or (stray_cells <= 2 and len(distinct) > 2 * stray_cells)

    def is_dates(self) -> bool:
        words = [] if isinstance(self.cells, np.ndarray) else list(self.held)[:100]
        return any(map(is_date, words[:5])) and sum(map(is_date, words)) >= 0.8 * len(words)

    @cached_property
    def name_words(self) -> list[str]:
        return re.findall(r"[^\W\d_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name).lower())


def _distinct(numbers: Array) -> Array:
    ordered = np.sort(numbers, kind="stable" if numbers.itemsize == 1 else None)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]]).astype(float)


def settle_formats(glimpses: list[Glimpse], chosen: str | None, usual: list[str | None]) -> None:
    """Give each column of text its decimal mark: its own evidence first, then the table's, then the usual."""
    texts = [(g, fallback) for g, fallback in zip(glimpses, usual, strict=True) if g.has_digits and not g.is_dates()]
    units = [shared_unit(list(glimpse.held)[:200]) for glimpse, _ in texts]
    shown = [chosen or shown_decimal(glimpse.words, unit) for (glimpse, _), unit in zip(texts, units, strict=True)]
    proven = {mark for mark in shown if mark}
    table_mark = proven.pop() if len(proven) == 1 else None
    for (glimpse, fallback), unit, mark in zip(texts, units, shown, strict=True):
        if mark is None and table_mark is None:
            mark = settle_decimal(glimpse.name, glimpse.words, fallback)
        glimpse.number = NumberFormat(mark or table_mark or fallback or ".", unit)
