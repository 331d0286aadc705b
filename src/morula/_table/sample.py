"""Evidence about one column: cells from across the table, or the counts of all its distinct cells.

Nothing here depends on the order of the cells.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from morula._table.cells import Cells, Factor, Value, factorise, join_cells
from morula._table.dates import is_date
from morula._table.decimals import MarkEvidence
from morula._table.levels import NO_VALUE
from morula._table.numbers import CURRENCY_CODES, NumberFormat, parse_numbers, parse_plain
from morula._table.source import Source
from morula._table.units import Signs, find_signs
from morula._types import Array

FEW_NUMBERS = 20  # up to this many distinct numbers may be codes, so the pass collects them
PADDED_CODE = r"^\s*0\d+\s*$"

_SAMPLE_ROWS = 1_000
_SAMPLE_PARTS = 4
_DATES_TRIED = 100
_NUMBER_START = re.compile(rf"\W*(?:[A-Z]{{1,3}}[^\w\s#-]\W*|(?:{CURRENCY_CODES})\W*)?\d")
_HAS_DIGIT = re.compile(r"\d")


def name_words(name: str) -> list[str]:
    """The words of a column's name in lower case, split at marks and at capitals."""
    return re.findall(r"[^\W\d_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


class ColumnSample:
    """Cell i of `cells` stands for `repeats[i]` cells of the table."""

    def __init__(self, name: str, cells: Cells, blanks: frozenset[str], repeats: Array | None = None) -> None:
        self.name, self.cells, self.missing_values, self.repeats = name, cells, blanks, repeats
        self.name_words = name_words(name)
        self.is_complete = False  # whether every row had its say
        self.unlisted = 0  # distinct values of the table that a full count had no room for
        self.order = cells.order if isinstance(cells, Factor) else None
        self.file_evidence: list[MarkEvidence] | None = None  # for each file, from a full count
        self.number = NumberFormat()  # set before `amounts` is asked for

    @property
    def is_typed(self) -> bool:
        return isinstance(self.cells, np.ndarray)

    @cached_property
    def counts(self) -> dict[Value, float]:
        """Each distinct cell that is not blank, with its count."""
        factor = factorise(self.cells)
        counts: dict[Value, float] = {}
        for value, count in zip(factor.values, factor.counts(self.repeats).tolist(), strict=True):
            if (
                value is not None
                and (key := str(value).strip().lower()) not in NO_VALUE
                and key not in self.missing_values
            ):
                counts[str(value) if isinstance(value, bool) else value] = count
        return counts

    @cached_property
    def texts(self) -> dict[str, float]:
        """The cells that are text."""
        return {} if self.is_typed else {cell: n for cell, n in self.counts.items() if isinstance(cell, str)}

    @cached_property
    def words(self) -> pl.Series:
        return pl.Series(list(self.texts), dtype=pl.String)

    @cached_property
    def n_cells(self) -> float:
        return self.amounts[1] if self.is_typed else sum(self.counts.values())

    @property
    def n_distinct(self) -> int:
        return len(self.amounts[0] if self.is_typed else self.counts) + self.unlisted

    @cached_property
    def number_share(self) -> float:
        """Of the cells, those that start as a number does."""
        if self.is_typed:
            return 1.0
        other = sum(count for word, count in self.texts.items() if not _NUMBER_START.match(word))
        return 1 - other / self.n_cells if self.n_cells else 0.0

    @cached_property
    def date_share(self) -> float:
        words = sorted(word for word in self.texts if _HAS_DIGIT.search(word))
        tried = words[:: len(words) // _DATES_TRIED + 1]
        if not any(map(is_date, tried[:: len(tried) // 8 + 1])):
            return 0.0
        dated = sum(self.texts[word] for word in tried if is_date(word)) / sum(map(self.texts.__getitem__, tried))
        return dated * sum(map(self.texts.__getitem__, words)) / self.n_cells

    @property
    def is_dates(self) -> bool:
        return self.date_share >= 0.8

    @property
    def may_be_numbers(self) -> bool:
        return self.number_share >= 0.5 and not self.is_dates

    @cached_property
    def plain_mark(self) -> str | None:
        """The decimal mark under which every word is bare digits, if there is one."""
        if not self.texts:
            return "."
        return next((mark for mark in ".," if not parse_plain(self.words, mark).has_nulls()), None)

    @cached_property
    def evidence(self) -> MarkEvidence:
        if mark := self.plain_mark:  # the usual cases, without the cost of taking every cell apart
            marked = [word for word in self.texts if mark in word]
            if not marked:
                return MarkEvidence(unmarked=len(self.texts))
            if any(len(word.partition(mark)[2]) not in (0, 3) for word in marked):
                return MarkEvidence(decimal=Counter({mark: len(marked)}))
        return MarkEvidence.of(self.words)

    @cached_property
    def signs(self) -> Signs:
        if self.plain_mark:
            return Signs("")
        return find_signs(self.words, pl.Series(list(self.texts.values()), dtype=pl.Float64))

    @cached_property
    def amounts(self) -> tuple[Array, float, list[str]]:
        """The distinct numbers in order, how many cells hold numbers, and the words that are none."""
        if isinstance(self.cells, np.ndarray):
            present = self.cells[self.cells == self.cells] if self.cells.dtype.kind == "f" else self.cells
            return _distinct(present), len(present) if self.repeats is None else float(self.repeats.sum()), []
        parsed = parse_numbers(self.words, self.number) if self.number_share else np.full(len(self.texts), np.nan)
        is_read = ~np.isnan(parsed)
        unparsed = sorted(word for word, read in zip(self.texts, is_read.tolist(), strict=True) if not read)
        typed = np.array([cell for cell in self.counts if not isinstance(cell, str)], float)
        n_numbers = self.n_cells - sum(self.texts[word] for word in unparsed)
        return _distinct(np.append(parsed[is_read], typed)), n_numbers, unparsed

    @cached_property
    def has_padded_codes(self) -> bool:
        """Such as 007, where no cell has a decimal mark."""
        padded = any(word.lstrip().startswith("0") and re.match(PADDED_CODE, word) for word in self.texts)
        return padded and not self.words.str.contains(r"[.,]").any()

    @cached_property
    def is_numbers(self) -> bool:
        """A few stray words are allowed, but not an open end such as 5+ among a handful of codes."""
        if self.is_typed:
            return True
        if not self.may_be_numbers or self.has_padded_codes or self.signs.clashing:
            return False
        distinct, n_numbers, unparsed = self.amounts
        n_strays = self.n_cells - n_numbers
        if len(distinct) > FEW_NUMBERS:
            return n_strays <= n_numbers / (3 if len(unparsed) <= 3 else 9)
        if n_strays > 1 and any(_HAS_DIGIT.search(word) for word in unparsed):
            return False
        return n_strays <= n_numbers / 19 or (n_strays <= 2 and len(distinct) > 2 * n_strays)

    @cached_property
    def is_whole(self) -> bool:
        distinct = self.amounts[0]
        return bool((distinct == np.floor(distinct)).all())


def sample_columns(source: Source, places: Sequence[int], blanks: frozenset[str]) -> list[ColumnSample]:
    """Rows from all over a few parts. A small table is sampled whole."""
    count = min(_SAMPLE_PARTS, len(source.parts))
    parts = [source.parts[at * (len(source.parts) - 1) // max(1, count - 1)] for at in range(count)]
    pieces = [part.cells(places, _SAMPLE_ROWS // count) for part in parts]
    samples = []
    for place, column in zip(places, zip(*pieces, strict=True), strict=True):
        sample = ColumnSample(source.names[place], join_cells(list(column)), blanks)
        n_rows = len(sample.cells.codes if isinstance(sample.cells, Factor) else sample.cells)
        sample.is_complete = len(source.parts) == 1 and n_rows < _SAMPLE_ROWS
        samples.append(sample)
    return samples


def _distinct(numbers: Array) -> Array:
    ordered = np.sort(numbers, kind="stable" if numbers.itemsize == 1 else None)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]]).astype(float)
