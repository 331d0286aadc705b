"""What turned up while new rows were read, gathered over their blocks."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from morula.table.choices import some_of
from morula.table.learn import merge_oddities, stray_notes
from morula.table.scan import Oddity


class Findings(NamedTuple):
    rows: int
    unseen: dict[str, Oddity]
    strays: dict[str, Oddity]
    blank_rows: int

    @classmethod
    def merged(cls, blocks: Iterable["Findings"]) -> "Findings":
        total = cls(0, {}, {}, 0)
        for block in blocks:
            total = cls(
                total.rows + block.rows,
                merge_oddities([(0, total.unseen), (total.rows, block.unseen)]),
                merge_oddities([(0, total.strays), (total.rows, block.strays)]),
                total.blank_rows + block.blank_rows,
            )
        return total

    def notes(self, place: Callable[[int], str]) -> list[str]:
        unseen = [
            f"Column {name!r}: {cells:,} unseen {'value' if cells == 1 else 'values'}, first {some_of([value])} on "
            f"{place(row)}. The other cells decide."
            for name, (cells, value, row) in self.unseen.items()
        ]
        return unseen + stray_notes(self.strays, place) + blank_row_notes(self.blank_rows)


def blank_row_notes(count: int) -> list[str]:
    rows = "1 row is" if count == 1 else f"{count:,} rows are"
    return [f"{rows} all blank, and labelled with confidence 0."] if count else []
