"""Evidence about one column: cells from across the table, or the counts of all its distinct cells.

Nothing here depends on the order of the cells.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple, cast

import numpy as np
import polars as pl

from morula._table.bounds import has_grades, is_limit
from morula._table.cells import Cells, Factor, Value, factorise, join_cells, n_rows_of
from morula._table.conversion import Measures
from morula._table.dates import is_date
from morula._table.decimals import MarkEvidence
from morula._table.durations import Clock, are_durations, clock_of_durations, is_clock, is_named_as_time_of_day
from morula._table.levels import missing_mask
from morula._table.numbers import NUMBER_START, NumberFormat, bare_text, parse_numbers, parse_plain
from morula._table.source import Part, Source
from morula._table.units import MAX_CODES, Signs, find_signs, find_unit
from morula._types import Array

FEW_NUMBERS = 20  # up to this many distinct numbers may be codes, so the pass collects them

_SAMPLE_ROWS = 1_000
_SAMPLE_PARTS = 4  # the most parts that the rows are drawn from

_DATES_TRIED = 100  # the most distinct words that are matched against the date patterns
_DATES_TRIED_FIRST = 8  # if none of this many is a date, the rest are not tried
_MIN_DATE_SHARE = 0.8  # of the cells, for a column of dates
_MIN_NUMBER_SHARE = 0.5  # of the cells, for a column that may be numbers

# How many cells of numbers a column of numbers must have for each cell that is a word.
_NUMBERS_PER_MARKER = 3  # with many distinct numbers, and words so few that they are markers such as "refused"
_NUMBERS_PER_WORD = 9  # with many distinct numbers, and more words than that
_CODES_PER_WORD = 19  # with few distinct numbers
_MAX_MARKERS = 3  # distinct words
# This many cells of words are allowed even in a short column, if it has over twice as many distinct numbers.
_MAX_SLIPS = 2
_MIN_CELLS_PER_CODE = 2  # cells that repeat less are not answers from a list

# Lines such as -12.5. They are too short for a card number, and lack the zero that a code or a phone starts with.
_BARE_NUMBER_LINES = re.compile(r"(?:-?(?:0|[1-9][0-9]{0,11})(?:\.[0-9]+)?\n)+")
_PADDED_CODE = re.compile(r"^\s*0\d+\s*$")
_HAS_DIGIT = re.compile(r"\d")
_BEFORE_INNER_CAPITAL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_NAME_WORD = re.compile(r"[^\W\d_]+|#")


def name_words(name: str) -> list[str]:
    """The words of a column's name in lower case, split at marks and at capitals."""
    spaced = _BEFORE_INNER_CAPITAL.sub(" ", name)
    return _NAME_WORD.findall(spaced.lower())


class ParsedNumbers(NamedTuple):
    """A sample's cells, parsed as numbers."""

    distinct: Array  # sorted, shape (n_distinct,)
    n_cells: float  # how many cells hold numbers
    unparsed: list[str]  # the distinct words that are not numbers, sorted


class ColumnSample:
    """Some or all of a column's cells, with facts about them that are worked out when first used.

    Cell i of `cells` stands for `repeats[i]` cells of the table, or for one if `repeats` is None.
    """

    def __init__(self, name: str, cells: Cells, missing_values: frozenset[str], repeats: Array | None = None) -> None:
        self.name = name
        self.cells = cells
        self.missing_values = missing_values
        self.repeats = repeats
        self.name_words = name_words(name)
        self.order = cells.order if isinstance(cells, Factor) else None
        self.is_complete = False  # whether it covers every row
        self.n_unlisted = 0  # distinct values of the table that a full count had no room for
        self.file_evidence: list[MarkEvidence] | None = None  # for each file, from a full count
        self.number_format = NumberFormat(extended=True)  # must be set before `parsed` is first used

    def with_missing(self, missing_values: frozenset[str]) -> "ColumnSample":
        """The same cells, of which these further spellings are missing values."""
        if missing_values <= self.missing_values:
            return self
        sample = ColumnSample(self.name, self.cells, self.missing_values | missing_values, self.repeats)
        sample.order = self.order
        sample.number_format = self.number_format
        sample.is_complete = self.is_complete
        sample.n_unlisted = self.n_unlisted
        sample.file_evidence = self.file_evidence
        return sample

    @property
    def is_typed(self) -> bool:
        """Whether the cells came as an array of numbers, with no text to parse."""
        return isinstance(self.cells, np.ndarray)

    @cached_property
    def counts(self) -> dict[Value, float]:
        """Each distinct cell that is not missing, with its count."""
        if isinstance(self.cells, pl.Series) and self.repeats is None:
            return self._count_text(self.cells)
        factor = factorise(self.cells)
        value_counts = factor.counts(self.repeats).tolist()
        are_missing = missing_mask(factor.values, self.missing_values)
        counts: dict[Value, float] = {}
        for value, count, is_missing in zip(factor.values, value_counts, are_missing, strict=True):
            if value is not None and not is_missing:
                counts[str(value) if isinstance(value, bool) else value] = count
        return counts

    def _count_text(self, text: pl.Series) -> dict[Value, float]:
        """A sample is short, and on so few cells Python is quicker than a call to polars."""
        counts: Any = Counter(text.to_list())
        del counts[None]
        for word in compress(list(counts), missing_mask(counts, self.missing_values)):
            del counts[word]
        return dict(counts)

    @cached_property
    def texts(self) -> dict[str, float]:
        """The part of `counts` whose cells are text."""
        if self.is_typed:
            return {}
        if isinstance(self.cells, pl.Series):
            return cast("dict[str, float]", self.counts)
        return {cell: count for cell, count in self.counts.items() if isinstance(cell, str)}

    @cached_property
    def has_only_bare_numbers(self) -> bool:
        """Whether every word is like -12.5. One search then saves testing each for a date, a code or a phone."""
        lines = "\n".join(self.texts) + "\n"
        return _BARE_NUMBER_LINES.fullmatch(lines) is not None and lines.count("\n") == len(self.texts)

    @cached_property
    def words(self) -> pl.Series:
        """The keys of `texts`."""
        return pl.Series(list(self.texts), dtype=pl.String)

    @cached_property
    def bare_words(self) -> pl.Series:
        """The words as they are parsed: without their bounds, if the format reads those."""
        return bare_text(self.words) if self.number_format.extended else self.words

    @cached_property
    def word_counts(self) -> pl.Series:
        """The values of `texts`."""
        return pl.Series(list(self.texts.values()), dtype=pl.Float64)

    @cached_property
    def n_cells(self) -> float:
        """How many cells are not missing."""
        return self.parsed.n_cells if self.is_typed else sum(self.counts.values())

    @property
    def n_distinct(self) -> int:
        listed = self.parsed.distinct if self.is_typed else self.counts
        return len(listed) + self.n_unlisted

    @cached_property
    def number_share(self) -> float:
        """The share of the cells that start as a number does."""
        if self.is_typed or self.has_only_bare_numbers:
            return 1.0
        if not self.n_cells:
            return 0.0
        n_others = sum(count for word, count in self.texts.items() if not NUMBER_START.match(word))
        return 1 - n_others / self.n_cells

    @cached_property
    def date_share(self) -> float:
        """The share of the cells that are dates, estimated from some of the words with a digit."""
        if self.has_only_bare_numbers:
            return 0.0
        with_digits = sorted(word for word in self.texts if _HAS_DIGIT.search(word))
        tried = _evenly_spaced(with_digits, _DATES_TRIED)
        if not any(map(is_date, _evenly_spaced(tried, _DATES_TRIED_FIRST))):
            return 0.0
        dates = [word for word in tried if is_date(word)]
        share_of_tried = self._count_cells(dates) / self._count_cells(tried)
        return share_of_tried * self._count_cells(with_digits) / self.n_cells

    @property
    def is_dates(self) -> bool:
        return self.date_share >= _MIN_DATE_SHARE and self.clock is None

    @cached_property
    def clock_share(self) -> float:
        """The share of the cells that are clock text, such as 12:34."""
        if ":" not in "".join(self.texts):
            return 0.0
        return float(self.word_counts.filter(is_clock(self.bare_words)).sum()) / self.n_cells

    @property
    def is_clock_text(self) -> bool:
        return self.clock_share >= _MIN_NUMBER_SHARE

    @property
    def may_be_durations(self) -> bool:
        """Whether it takes all rows to tell clock text from times of day."""
        return self.is_clock_text and not is_named_as_time_of_day(self.name_words)

    @cached_property
    def clock(self) -> Clock | None:
        """What a cell such as 12:34 stands for. None unless the column has durations in clock text."""
        if not self.clock_share:
            return None
        are_clocks = is_clock(self.bare_words)
        clocks = self.bare_words.filter(are_clocks)
        if not are_durations(clocks, self.word_counts.filter(are_clocks), self.name_words):
            return None
        return clock_of_durations(clocks, self.name_words)

    @property
    def may_be_numbers(self) -> bool:
        return self.number_share >= _MIN_NUMBER_SHARE and not self.is_dates

    @cached_property
    def plain_mark(self) -> str | None:
        """The decimal mark under which every word is bare digits, if there is one."""
        if not self.texts or self.has_only_bare_numbers:
            return "."
        for mark in ".,":
            if not parse_plain(self.words, mark).has_nulls():
                return mark
        return None

    @cached_property
    def evidence(self) -> MarkEvidence:
        """What the words show of the decimal mark."""
        mark = self.plain_mark
        if mark is not None:  # the usual cases, without the cost of taking every cell apart
            marked = [word for word in self.texts if mark in word]
            if not marked:
                return MarkEvidence(unmarked=len(self.texts))
            n_decimals = (len(word.partition(mark)[2]) for word in marked)
            if any(count not in (0, 3) for count in n_decimals):  # a thousands mark has three digits after it
                return MarkEvidence(decimal=Counter({mark: len(marked)}))
        return MarkEvidence.of(self.bare_words)

    @cached_property
    def signs(self) -> Signs:
        """The units and currencies around the numbers."""
        if self.plain_mark:
            return Signs("")
        if not self.number_format.extended:
            return find_signs(self.words, self.word_counts)
        has_durations = self.clock is not None and self.is_clock_text
        return find_unit(self.bare_words, self.word_counts, self.measures(self.clock), has_durations)

    def measures(self, clock: Clock | None) -> Measures:
        """The cells by their units. Clock text is among them only if `clock` says how to read it."""
        counted = pl.DataFrame({"word": self.bare_words, "count": self.word_counts})
        if clock is None:
            counted = counted.filter(~is_clock(self.bare_words))
        return Measures.of(counted["word"], counted["count"], clock)

    @property
    def has_grades(self) -> bool:
        return not self.plain_mark and has_grades(self.words)

    @cached_property
    def parsed(self) -> ParsedNumbers:
        """The cells as numbers in `number_format`."""
        if isinstance(self.cells, np.ndarray):
            present = self.cells
            if present.dtype.kind == "f":
                present = present[~np.isnan(present)]
            n_present = len(present) if self.repeats is None else float(self.repeats.sum())
            return ParsedNumbers(_sorted_distinct(present), n_present, [])

        if self.number_share:
            from_text = parse_numbers(self.words, self.number_format)
        else:
            from_text = np.full(len(self.texts), np.nan)
        is_number = ~np.isnan(from_text)
        unparsed = sorted(compress(self.texts, (~is_number).tolist()))
        not_text = list(self.counts.keys() - self.texts.keys())
        distinct = _sorted_distinct(np.concatenate([from_text[is_number], np.array(not_text, float)]))
        return ParsedNumbers(distinct, self.n_cells - self._count_cells(unparsed), unparsed)

    @cached_property
    def has_padded_codes(self) -> bool:
        """Whether some cell is like 007, and no cell has a decimal mark."""
        if self.has_only_bare_numbers:
            return False
        is_padded = any(word.lstrip().startswith("0") and _PADDED_CODE.match(word) for word in self.texts)
        return is_padded and not self.words.str.contains(r"[.,]").any()

    @cached_property
    def is_numbers(self) -> bool:
        """A few words are allowed among numbers, but not an open end such as 5+ among a handful of codes."""
        if self.is_typed:
            return True
        if not self.may_be_numbers or self.has_padded_codes or self.signs.clashing or self._are_open_ended_codes():
            return False
        distinct, n_numbers, unparsed = self.parsed
        n_words = self.n_cells - n_numbers
        if len(distinct) > FEW_NUMBERS:
            numbers_per_word = _NUMBERS_PER_MARKER if len(unparsed) <= _MAX_MARKERS else _NUMBERS_PER_WORD
            return n_words <= n_numbers / numbers_per_word
        if n_words > 1 and any(_HAS_DIGIT.search(word) for word in unparsed):
            return False
        are_slips = n_words <= _MAX_SLIPS and len(distinct) > 2 * n_words
        return are_slips or n_words <= n_numbers / _CODES_PER_WORD

    @cached_property
    def is_whole(self) -> bool:
        distinct = self.parsed.distinct
        return bool((distinct == np.floor(distinct)).all())

    def _are_open_ended_codes(self) -> bool:
        """Whether the numbers are a handful of answers with a limit among them, as 0, 1, 2 and 3+ are."""
        if self.plain_mark or len(self.parsed.distinct) > MAX_CODES:
            return False
        numbers = parse_numbers(self.words, self.number_format)
        is_number = ~np.isnan(numbers)
        are_limits = is_limit(self.words).to_numpy()
        limits = np.unique(numbers[is_number & are_limits])
        exact = np.unique(numbers[is_number & ~are_limits])
        n_levels = len(limits) + len(exact)
        if not len(limits) or n_levels > MAX_CODES:
            return False
        count_up = bool((np.diff(exact) == 1).all())
        repeat = self.parsed.n_cells >= _MIN_CELLS_PER_CODE * n_levels
        are_whole = self.signs.is_converted or bool((exact == np.floor(exact)).all())
        return are_whole and (repeat or count_up)

    def _count_cells(self, words: list[str]) -> float:
        return sum(map(self.texts.__getitem__, words))


def sample_columns(source: Source, indices: Sequence[int], missing_values: frozenset[str]) -> dict[int, ColumnSample]:
    """By column index, a sample of rows from all over a few parts. A small table is sampled whole."""
    parts = _parts_to_sample(source.parts)
    cells_by_part = [part.cells(indices, _SAMPLE_ROWS // len(parts)) for part in parts]
    cells_by_column = zip(*cells_by_part, strict=True)
    samples = {}
    for index, pieces in zip(indices, cells_by_column, strict=True):
        sample = ColumnSample(source.names[index], join_cells(pieces), missing_values)
        sample.is_complete = len(source.parts) == 1 and n_rows_of(sample.cells) < _SAMPLE_ROWS
        samples[index] = sample
    return samples


def _parts_to_sample(parts: Sequence[Part]) -> Sequence[Part]:
    """Evenly spaced, from the first to the last."""
    if len(parts) <= _SAMPLE_PARTS:
        return parts
    last = len(parts) - 1
    return [parts[step * last // (_SAMPLE_PARTS - 1)] for step in range(_SAMPLE_PARTS)]


def _evenly_spaced(words: list[str], max_words: int) -> list[str]:
    step = len(words) // max_words + 1
    return words[::step]


def _sorted_distinct(numbers: Array) -> Array:
    # For bytes, NumPy's stable sort is a radix sort.
    ordered = np.sort(numbers, kind="stable" if numbers.itemsize == 1 else None)
    later = ordered[1:]
    is_new = later != ordered[:-1]
    return np.concatenate([ordered[:1], later[is_new]]).astype(float)
