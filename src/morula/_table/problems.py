"""Cells that could not be parsed or were not seen at fit, merged over blocks, and the notes about them."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from morula._messages import Note, some_of
from morula._table.cells import Value
from morula._table.personal import quotable
from morula._table.source import Source


class BadCells(NamedTuple):
    """Cells of one column that could not be used: how many, and the value and row of the first."""

    n_cells: int
    value: Value
    row: int


class CellProblems(NamedTuple):
    """What was wrong with some new rows. The dictionaries go by column name."""

    rows: int  # how many rows were looked at
    unseen: dict[str, BadCells]  # levels that the training rows lacked
    unparsed: dict[str, BadCells]  # words among numbers
    missing_rows: int  # how many rows have only missing cells

    @classmethod
    def merged(cls, blocks: Iterable["CellProblems"]) -> "CellProblems":
        """The problems of consecutive blocks, with rows counted from the start of the first."""
        n_rows = 0
        n_missing_rows = 0
        unseen = []
        unparsed = []
        for block in blocks:
            unseen.append((n_rows, block.unseen))
            unparsed.append((n_rows, block.unparsed))
            n_rows += block.rows
            n_missing_rows += block.missing_rows
        return cls(n_rows, merge_bad_cells(unseen), merge_bad_cells(unparsed), n_missing_rows)

    def notes(self, source: Source) -> list[Note]:
        """All that the user is told about the new rows, the source's own notes included."""
        unseen_words = [str(quotable(bad.value)) for bad in self.unseen.values()]
        return [
            *source.encoding_notes(source.names + unseen_words),
            *source.notes,
            *_unseen_notes(self.unseen, source.location),
            *unparsed_notes(self.unparsed, source.location),
            *missing_row_notes(self.missing_rows),
        ]


def merge_bad_cells(blocks: Iterable[tuple[int, dict[str, BadCells]]]) -> dict[str, BadCells]:
    """By column, the bad cells of all blocks. Each block comes with the row at which it starts."""
    merged: dict[str, BadCells] = {}
    for start, by_column in blocks:
        for name, bad in by_column.items():
            if name in merged:
                merged[name] = merged[name]._replace(n_cells=merged[name].n_cells + bad.n_cells)
            else:
                merged[name] = bad._replace(row=start + bad.row)
    return merged


def unparsed_notes(unparsed: dict[str, BadCells], location: Callable[[int], str]) -> list[Note]:
    notes = []
    for name, bad in unparsed.items():
        text = f"Column {name!r}: {_first_cell(bad, location)} is not a number and counts as a blank"
        if bad.n_cells > 1:
            text += f" ({bad.n_cells:,} such cells)"
        notes.append(Note("cells", f"{text}.", (name,)))
    return notes


def missing_row_notes(count: int) -> list[Note]:
    if not count:
        return []
    rows = "1 row is" if count == 1 else f"{count:,} rows are"
    return [Note("rows", f"{rows} all blank, and labelled with confidence 0.")]


def _unseen_notes(unseen: dict[str, BadCells], location: Callable[[int], str]) -> list[Note]:
    notes = []
    for name, bad in unseen.items():
        values = "1 unseen value" if bad.n_cells == 1 else f"{bad.n_cells:,} unseen values"
        text = f"Column {name!r}: {values}, first {_first_cell(bad, location)}. The other cells decide."
        notes.append(Note("cells", text, (name,)))
    return notes


def _first_cell(bad: BadCells, location: Callable[[int], str]) -> str:
    """Such as "'Gold' on line 34"."""
    return f"{some_of([quotable(bad.value)])} on {location(bad.row)}"
