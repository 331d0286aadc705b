"""A header of one row or several, and what the records below a row say about it. All cells are stripped."""

import html
import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from math import prod
from typing import NamedTuple

from morula._io.header_guess import NON_ANSWERS, Row, holds_values, present_cells
from morula._io.skipped import RowKind
from morula._table.column_info import NO_INFO, ColumnInfo
from morula._table.levels import NO_VALUE
from morula._table.source import made_up_names

ODD_CELL_CHANCE = 0.02  # that a record holds a word among numbers. No one cell is taken to be rarer than this

_HTML_TAG = re.compile(r"</?(?:br|p|div|span|b|i|u|em|strong|a|img|font|ul|ol|li|sup|sub|h\d)\b[^<>]*>", re.IGNORECASE)
_HTML_ENTITY = re.compile(r"&#?\w{2,8};")
_OPT_OUT = re.compile(r"prefer not|rather not|do(?:n.?t| not) know|not sure|declin|refus")


class Header(NamedTuple):
    names: Row  # for each column; they may be empty or repeated
    info: list[ColumnInfo]  # for each column
    kinds: list[RowKind | None]  # for each of its rows: what a note calls it, or None for the row of names

    @classmethod
    def of_names(cls, names: Row) -> "Header":
        return cls(names, [NO_INFO] * len(names), [None])

    @property
    def n_rows(self) -> int:
        return len(self.kinds)

    def with_row(self, kind: RowKind) -> "Header":
        return self._replace(kinds=[*self.kinds, kind])


class Records:
    """The rows below some rows that may be a header, but for empty ones and for copies of those rows."""

    def __init__(self, grid: list[Row], n_header_rows: int) -> None:
        self._grid = grid
        self._n_header_rows = n_header_rows

    @cached_property
    def rows(self) -> list[Row]:
        header_rows = self._grid[: self._n_header_rows]
        return [row for row in self._grid[self._n_header_rows :] if any(row) and row not in header_rows]

    def column(self, index: int) -> list[str]:
        """The cells that are not missing, in lower case."""
        return present_cells(self.rows, index)

    def hold(self, cell: str, index: int) -> bool:
        return cell.lower() in self.column(index)

    def chance_of(self, words: Sequence[str]) -> float:
        """How likely a record is to hold these words, one for each column. An empty one says nothing."""
        return prod(self.chance_of_word(word, index) for index, word in enumerate(words))

    def chance_of_word(self, word: str, index: int) -> float:
        """A new word is about as likely as the share of cells that occur just once (Good-Turing)."""
        key = word.lower()
        if key in NO_VALUE or key in NON_ANSWERS or _OPT_OUT.search(key):
            return 1.0
        cells = self.column(index)
        if key in cells:
            return 1.0
        if holds_values(cells):
            return ODD_CELL_CHANCE
        n_single = sum(count == 1 for count in Counter(cells).values())
        return max(ODD_CELL_CHANCE, (n_single + 1) / (len(cells) + 1))


def distinct_names(given_names: Row) -> list[str]:
    """A name that is repeated is numbered, and one that is empty is made up."""
    names: dict[str, None] = {}
    last_copy: dict[str, int] = {}
    for given, fallback in zip(given_names, made_up_names(len(given_names)), strict=True):
        name = stem = given or fallback
        while name in names:
            last_copy[stem] = last_copy.get(stem, 1) + 1
            name = f"{stem}_{last_copy[stem]}"
        names[name] = None
    return list(names)


def plain_text(cell: str) -> str:
    """A question on one line, without the HTML that a survey's editor left in it."""
    text = _HTML_TAG.sub(" ", cell)
    text = _HTML_ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    return " ".join(text.split())
