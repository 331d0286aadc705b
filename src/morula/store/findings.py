"""What turned up while new rows were read, gathered over their blocks."""

from collections.abc import Iterable
from typing import NamedTuple

from morula.table.choices import some_of
from morula.table.learn import merge_oddities, stray_notes
from morula.table.personal import shown
from morula.table.scan import Oddity
from morula.table.source import Source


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

    def notes(self, source: Source) -> list[str]:
        place = source.place
        encodings = source.encoding_notes([*source.names, *(str(shown(odd.value)) for odd in self.unseen.values())])
        unseen = [
            f"Column {name!r}: {cells:,} unseen {'value' if cells == 1 else 'values'}, "
            f"first {some_of([shown(value)])} on {place(row)}. The other cells decide."
            for name, (cells, value, row) in self.unseen.items()
        ]
        return encodings + source.notes + unseen + stray_notes(self.strays, place) + blank_row_notes(self.blank_rows)


def blank_row_notes(count: int) -> list[str]:
    rows = "1 row is" if count == 1 else f"{count:,} rows are"
    return [f"{rows} all blank, and labelled with confidence 0."] if count else []
