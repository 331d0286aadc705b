"""Whether a row names the columns, judged from the rows below it. All cells are stripped."""

import re
from collections import Counter
from functools import cached_property
from itertools import pairwise

from morula._table.dates import is_date
from morula._table.levels import NO_VALUE
from morula._table.numbers import looks_like_number
from morula._table.personal import is_personal

Row = list[str]

_BRACKETED = re.compile(r"[(\[].*[)\]]")
_NOT_TICKED = re.compile(r"0|no|n|false|off|un(?:checked|ticked|selected)|not? .*")
_TICKS = frozenset({"1", "yes", "y", "true", "t", "x", "on", "checked", "ticked", "selected"})
_NON_ANSWERS = frozenset({"unknown", "refused", "don't know", "not stated", "not applicable", "no answer"})
_STRONG = 3  # votes for a cell that is hard to explain the other way; any other has one
_COMMON_COPIES = 0.08  # of the rows: a header that a report repeats is rarer than this, or evenly spaced


def is_value(cell: str) -> bool:
    return looks_like_number(cell) or (cell[-1:].isalnum() and is_date(cell)) or is_personal(cell)


def counts_up(cells: list[str]) -> bool:
    """Years, or columns numbered from 0 or 1."""
    if len(cells) < 2 or not all(cell.isdecimal() and len(cell) < 5 for cell in cells):
        return False
    numbers = [int(cell) for cell in cells]
    steps = {after - before for before, after in pairwise(numbers)}
    years = 1900 <= numbers[0] <= numbers[-1] <= 2100 and steps <= {1, 2, 5, 10}
    return years or (steps == {1} and numbers[0] == 0 and len(numbers) > 2)


class FirstRow:
    """A possible header, and what the rows below it hold."""

    def __init__(self, row: Row, below: list[Row]) -> None:
        self.row, self.keys = row, [cell.lower() for cell in row]
        below = [other for other in below if any(other)]
        is_copy = [[cell.lower() for cell in other] == self.keys for other in below]
        self.copies = [at for at, copy in enumerate(is_copy, 1) if copy]
        self.body = [other for other, copy in zip(below, is_copy, strict=True) if not copy]
        typical = self.body[1:] if len(self.body) > 3 else self.body  # the next row may hold units
        self.cells = [
            [cell for other in typical if (cell := other[at].lower()) not in NO_VALUE] for at in range(len(row))
        ]
        self.numeric = [bool(cells) and sum(map(is_value, cells[:20])) >= 0.8 * len(cells[:20]) for cells in self.cells]

    @cached_property
    def recurs(self) -> list[bool]:
        """For each of its cells, whether another row holds it too."""
        return [bool(key) and any(other[at].lower() == key for other in self.body) for at, key in enumerate(self.keys)]

    def is_header(self) -> bool:
        values = [cell for cell in self._over_numbers(self.row) if is_value(cell)]
        if counts_up(values) and sum(counts_up(self._over_numbers(row)) for row in self.body) <= len(self.body) // 20:
            return True
        if values and len(values) == len(self._over_numbers(self.row)):
            return False
        if self._is_one_of_many_copies() and not all(map(self._is_tick_box, range(len(self.row)))):
            return False
        votes = [self._vote(at) for at, key in enumerate(self.keys) if key not in NO_VALUE]
        return sum(votes) > 0 or min(votes, default=0) >= 0

    def could_be_a_record(self) -> bool:
        """If so, a copy of it further down is one, such as that of somebody who ticked every box."""
        answers = (
            recurs or not cells for recurs, cells, key in zip(self.recurs, self.cells, self.keys, strict=True) if key
        )
        return all(answers) or self._is_one_of_many_copies()

    def may_have_blank_records(self) -> bool:
        """Whether every column is so often blank that some record should be blank throughout."""
        expected = float(len(self.body))
        for at in range(len(self.row)):
            expected *= sum(not other[at] for other in self.body) / max(len(self.body), 1)
        return expected >= 0.2

    def _vote(self, at: int) -> int:
        """Above 0 for a header, below for a record."""
        cell, cells = self.row[at], self.cells[at]
        if self.numeric[at]:
            if is_value(cell):
                return -_STRONG
            return -1 if self.recurs[at] or cell.lower() in _NON_ANSWERS else _STRONG
        if len(set(cells)) >= 0.7 * len(cells) or self._is_tick_box(at):
            return 0
        if self.recurs[at]:
            return -1
        return _STRONG if self._is_spelt_otherwise(at) else 1

    def _is_tick_box(self, at: int) -> bool:
        """A column that holds its own name where it was ticked."""
        key, cells = self.keys[at], self.cells[at]
        ticked = {cell for cell in cells if cell == key or not _NOT_TICKED.fullmatch(cell)}
        has_unticked = any(other[at].lower() != key for other in self.body)
        is_a_name = key not in _TICKS and not _NOT_TICKED.fullmatch(key) and self.keys.count(key) == 1
        return ticked == {key} and has_unticked and is_a_name

    def _is_spelt_otherwise(self, at: int) -> bool:
        return _spelling(self.row[at]) not in {_spelling(other[at]) for other in self.body}

    def _is_one_of_many_copies(self) -> bool:
        """Whether the row comes back as records do, and not as the header of a joined or paged file does."""
        if not self.copies or any(self.numeric):
            return False
        gaps = {after - before for before, after in pairwise([0, *self.copies])}
        if len(gaps) > 2 and len(self.copies) >= _COMMON_COPIES * len(self.body):
            return True
        # Where each cell decides the rest of its row, a record's cells occur only in its copies.
        rows = Counter(map(tuple, self.body))
        columns = range(len(self.row))
        if 2 * len(rows) > max(len(self.body), 2) or any(len({row[at] for row in rows}) < len(rows) for at in columns):
            return False
        margin = 1 if any(map(self._is_spelt_otherwise, columns)) else 4
        return margin * (len(self.copies) + 1) >= min(rows.values(), default=0)

    def _over_numbers(self, row: Row) -> list[str]:
        return [
            cell for cell, numeric in zip(row, self.numeric, strict=True) if numeric and cell.lower() not in NO_VALUE
        ]

    def _recurring(self, row: Row) -> int:
        return sum(cell.lower() in cells for cell, cells in zip(row, self.cells, strict=True))

    def has_row_names(self) -> bool:
        return len(set(self.cells[0])) == len(self.cells[0])

    def are_names(self, row: Row) -> bool:
        named = [cell for cell in row if cell]
        distinct_words = len(set(named)) == len(named) >= len(row) - 1 and not any(map(is_value, named))
        return distinct_words and not self._recurring(row) and not any(map(_BRACKETED.fullmatch, named))

    def are_units(self, row: Row) -> bool:
        units = self._over_numbers(row)
        if set(row) == {"", "-"}:  # a dash for each column that has no unit
            return True
        if not units or any(map(is_value, row)) or self._recurring(row) or _NON_ANSWERS & set(map(str.lower, units)):
            return False
        others = [cell for cell in row if cell.lower() not in NO_VALUE and cell not in units]
        return len(set(units)) > 1 or all(map(_BRACKETED.fullmatch, others))


def _spelling(cell: str) -> tuple[bool, bool, bool]:
    return cell.islower(), cell.isupper(), "_" in cell
