"""What turned up while new rows were read, gathered over their blocks."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from morula._messages import Note, some_of
from morula._table.cells import Value
from morula._table.personal import shown
from morula._table.source import Source


class BadCells(NamedTuple):
    """Cells of one column that could not be used: how many, and the first of them."""

    cells: int
    value: Value
    row: int


def merge_bad_cells(by_start: Iterable[tuple[int, dict[str, BadCells]]]) -> dict[str, BadCells]:
    merged: dict[str, BadCells] = {}
    for start, oddities in by_start:
        for name, (cells, value, row) in oddities.items():
            first = merged.get(name, BadCells(0, value, start + row))
            merged[name] = first._replace(cells=first.cells + cells)
    return merged


def unparsed_notes(unparsed: dict[str, BadCells], place: Callable[[int], str]) -> list[Note]:
    return [
        Note(
            "cells",
            f"Column {name!r}: {some_of([shown(value)])} on {place(row)} is not a number and counts as a blank"
            + (f" ({cells:,} such cells)." if cells > 1 else "."),
            (name,),
        )
        for name, (cells, value, row) in unparsed.items()
    ]


class CellProblems(NamedTuple):
    rows: int
    unseen: dict[str, BadCells]
    unparsed: dict[str, BadCells]
    missing_rows: int

    @classmethod
    def merged(cls, blocks: Iterable["CellProblems"]) -> "CellProblems":
        total = cls(0, {}, {}, 0)
        for block in blocks:
            total = cls(
                total.rows + block.rows,
                merge_bad_cells([(0, total.unseen), (total.rows, block.unseen)]),
                merge_bad_cells([(0, total.unparsed), (total.rows, block.unparsed)]),
                total.missing_rows + block.missing_rows,
            )
        return total

    def notes(self, source: Source) -> list[Note]:
        place = source.location
        encodings = source.encoding_notes([*source.names, *(str(shown(odd.value)) for odd in self.unseen.values())])
        unseen = [
            Note(
                "cells",
                f"Column {name!r}: {cells:,} unseen {'value' if cells == 1 else 'values'}, "
                f"first {some_of([shown(value)])} on {place(row)}. The other cells decide.",
                (name,),
            )
            for name, (cells, value, row) in self.unseen.items()
        ]
        return (
            encodings
            + source.notes
            + unseen
            + unparsed_notes(self.unparsed, place)
            + missing_row_notes(self.missing_rows)
        )


def missing_row_notes(count: int) -> list[Note]:
    rows = "1 row is" if count == 1 else f"{count:,} rows are"
    return [Note("rows", f"{rows} all blank, and labelled with confidence 0.")] if count else []
