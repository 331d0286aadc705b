"""Whether a row names the columns, going by the rows below it. All cells are stripped."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import filterfalse, islice, pairwise
from operator import itemgetter

from morula._table.dates import is_date
from morula._table.levels import NO_VALUE
from morula._table.numbers import is_number_not_heading
from morula._table.personal import is_personal

Row = list[str]

MIN_ROWS_FOR_UNITS = 4  # below a header, for the first of them to be suspected of holding units or names

BRACKETED = re.compile(r"[(\[].*[)\]]")
NOT_TICKED = re.compile(r"0|no|n|false|off|un(?:checked|ticked|selected)|not? .*")
_TICKS = frozenset({"1", "yes", "y", "true", "t", "x", "on", "checked", "ticked", "selected"})
NON_ANSWERS = frozenset({"unknown", "refused", "don't know", "not stated", "not applicable", "no answer"})

# Numbers that may name columns.
_MAX_NAME_DIGITS = 4
_FIRST_YEAR = 1900
_LAST_YEAR = 2100
_YEAR_STEPS = frozenset({1, 2, 5, 10})
_ROWS_PER_CHANCE_COUNT = 20  # one record in this many may count up too, by chance

_CELLS_CHECKED = 20  # at the top of a column, to see whether it holds values
_MIN_VALUE_SHARE = 0.8  # of those cells
_FREE_TEXT_SHARE = 0.7  # of distinct cells, from which a new word says nothing about its row
_STRONG_VOTE = 3  # for a cell that is hard to explain the other way; any other has one vote
_MIN_EXPECTED_EMPTY_RECORDS = 0.2  # among the rows examined, for an empty row to pass for a record

# Copies of the first row further down.
_COMMON_COPY_SHARE = 0.08  # of the rows: a header that a report repeats is rarer than this, or evenly spaced
_MAX_HEADER_GAPS = 2  # different distances between copies that still count as evenly spaced
_RARITY_MARGIN = 4  # a record may be this many times rarer than any other, if it is spelt as they are


def is_value(cell: str) -> bool:
    """Whether it is a number, a date or a personal detail, none of which is a likely name for a column."""
    return is_number_not_heading(cell) or (cell[-1:].isalnum() and is_date(cell)) or is_personal(cell)


def counts_up(cells: list[str]) -> bool:
    """Whether they are years, or the numbers of columns from 0."""
    if len(cells) < 2 or not all(cell.isdecimal() and len(cell) <= _MAX_NAME_DIGITS for cell in cells):
        return False
    numbers = [int(cell) for cell in cells]
    steps = {after - before for before, after in pairwise(numbers)}
    are_years = _FIRST_YEAR <= numbers[0] <= numbers[-1] <= _LAST_YEAR and steps <= _YEAR_STEPS
    are_indices = numbers[0] == 0 and steps == {1} and len(numbers) > 2
    return are_years or are_indices


class FirstRow:
    """A possible header, and what the rows below it hold."""

    def __init__(self, row: Row, below: list[Row]) -> None:
        self.row = row
        self.keys = _lowered(row)
        self.body: list[Row] = []  # the rows below, but for empty ones and copies of this one
        self.copy_offsets: list[int] = []  # how far below each copy stands
        for offset, other in enumerate(filter(any, below), 1):
            if other[0].lower() == self.keys[0] and _lowered(other) == self.keys:
                self.copy_offsets.append(offset)
            else:
                self.body.append(other)

        typical_rows = self.body[1:] if len(self.body) >= MIN_ROWS_FOR_UNITS else self.body
        self._typical_rows = typical_rows
        self.is_numeric = [holds_values(_present(typical_rows, index)) for index in range(len(row))]

    @cached_property
    def columns(self) -> list[list[str]]:
        """The cells below each of its own that are not missing, in lower case."""
        return [present_cells(self._typical_rows, index) for index in range(len(self.row))]

    def recurs(self, index: int) -> bool:
        """Whether another row holds this cell of it too."""
        return bool(self.keys[index]) and self.keys[index] in map(str.lower, map(itemgetter(index), self.body))

    def is_header(self) -> bool:
        over_numbers = self._in_numeric_columns(self.row)
        values = [cell for cell in over_numbers if is_value(cell)]
        if counts_up(values) and not self._records_count_up():
            return True
        if values and len(values) == len(over_numbers):
            return False
        if self._recurs_like_a_record() and not all(map(self._is_tick_box, range(len(self.row)))):
            return False
        votes = [self._vote(index) for index, key in enumerate(self.keys) if key not in NO_VALUE]
        return sum(votes) > 0 or min(votes, default=0) >= 0

    def could_be_a_record(self) -> bool:
        """If so, a copy of it further down is one, such as that of somebody who ticked every box."""
        named = [index for index, key in enumerate(self.keys) if key]
        every_name_is_a_level = all(self.recurs(index) or self._is_blank(index) for index in named)
        return every_name_is_a_level or self._recurs_like_a_record()

    def may_have_empty_records(self) -> bool:
        """Whether every column is so often empty that some record should be empty throughout."""
        n_expected = float(len(self.body))
        for index in range(len(self.row)):
            n_empty = sum(not other[index] for other in self.body)
            n_expected *= n_empty / max(len(self.body), 1)
            if n_expected < _MIN_EXPECTED_EMPTY_RECORDS:
                return False
        return True

    def has_row_names(self) -> bool:
        return len(set(self.columns[0])) == len(self.columns[0])

    def are_units(self, row: Row) -> bool:
        """Whether another row holds the units of the numeric columns."""
        if set(row) == {"", "-"}:  # a dash for each column that has no unit
            return True
        units = self._in_numeric_columns(row)
        if not units or any(map(is_value, row)) or self._shares_a_cell_with_records(row):
            return False
        if not NON_ANSWERS.isdisjoint(_lowered(units)):
            return False
        other_cells = [cell for cell in row if cell.lower() not in NO_VALUE and cell not in units]
        return len(set(units)) > 1 or all(map(BRACKETED.fullmatch, other_cells))

    def _vote(self, index: int) -> int:
        """What one column says of the row: above 0 for a header, below 0 for a record."""
        if self.is_numeric[index]:
            if is_value(self.row[index]):
                return -_STRONG_VOTE
            return -1 if self.recurs(index) or self.keys[index] in NON_ANSWERS else _STRONG_VOTE
        cells = self.columns[index]
        is_free_text = len(set(cells)) >= _FREE_TEXT_SHARE * len(cells)
        if is_free_text or self._is_tick_box(index):
            return 0
        if self.recurs(index):
            return -1
        return _STRONG_VOTE if self._is_spelt_otherwise(index) else 1

    def _is_blank(self, index: int) -> bool:
        return not any(_present(self._typical_rows, index))

    def _is_tick_box(self, index: int) -> bool:
        """Whether a column holds its own name where it was ticked."""
        key = self.keys[index]
        if key not in self.columns[index]:
            return False
        ticked = {cell for cell in self.columns[index] if cell == key or not NOT_TICKED.fullmatch(cell)}
        has_unticked = any(other[index].lower() != key for other in self.body)
        is_a_name = key not in _TICKS and not NOT_TICKED.fullmatch(key) and self.keys.count(key) == 1
        return ticked == {key} and has_unticked and is_a_name

    def _is_spelt_otherwise(self, index: int) -> bool:
        styles_below = set(map(_spelling_style, set(map(itemgetter(index), self.body))))
        return _spelling_style(self.row[index]) not in styles_below

    def _recurs_like_a_record(self) -> bool:
        """Whether the row comes back as records do, and not as the header of a concatenated or paged file does."""
        n_copies = len(self.copy_offsets)
        if n_copies == 0 or any(self.is_numeric):
            return False
        gaps = {after - before for before, after in pairwise([0, *self.copy_offsets])}
        if len(gaps) > _MAX_HEADER_GAPS and n_copies >= _COMMON_COPY_SHARE * len(self.body):
            return True

        # Where each cell decides the rest of its row, a record's cells occur only in its copies.
        row_counts = Counter(map(tuple, self.body))
        rows_repeat = 2 * len(row_counts) <= max(len(self.body), 2)
        if not rows_repeat or not _no_two_share_a_cell(list(row_counts)):
            return False
        is_spelt_otherwise = any(map(self._is_spelt_otherwise, range(len(self.row))))
        margin = 1 if is_spelt_otherwise else _RARITY_MARGIN
        return margin * (n_copies + 1) >= min(row_counts.values(), default=0)

    def _records_count_up(self) -> bool:
        n_counting = sum(counts_up(self._in_numeric_columns(row)) for row in self.body)
        return n_counting > len(self.body) // _ROWS_PER_CHANCE_COUNT

    def _in_numeric_columns(self, row: Row) -> list[str]:
        """The cells of a row that stand in numeric columns and are not missing."""
        cells = zip(row, self.is_numeric, strict=True)
        return [cell for cell, is_numeric in cells if is_numeric and cell.lower() not in NO_VALUE]

    def _shares_a_cell_with_records(self, row: Row) -> bool:
        return any(cell.lower() in cells for cell, cells in zip(row, self.columns, strict=True))


def _lowered(row: Row) -> Row:
    return [cell.lower() for cell in row]


def present_cells(rows: list[Row], index: int) -> list[str]:
    """The cells of one column that are not missing, in lower case."""
    return list(_present(rows, index))


def _present(rows: list[Row], index: int) -> Iterator[str]:
    return filterfalse(NO_VALUE.__contains__, map(str.lower, map(itemgetter(index), rows)))


def holds_values(cells: Iterable[str]) -> bool:
    checked = Counter(islice(cells, _CELLS_CHECKED))
    n_values = n_checked = checked.total()
    for cell, count in checked.items():
        if not is_value(cell):
            n_values -= count
            if n_values < _MIN_VALUE_SHARE * n_checked:
                return False
    return bool(checked)


def _no_two_share_a_cell(rows: list[tuple[str, ...]]) -> bool:
    return all(len(set(column)) == len(rows) for column in zip(*rows, strict=True))


def _spelling_style(cell: str) -> tuple[bool, bool, bool]:
    return cell.islower(), cell.isupper(), "_" in cell
