"""Rows of a file that stay in memory, with repeated text as codes: a byte for each cell in place of sixteen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from morula._table.cells import Cells, Factor, as_text, factorise, from_polars
from morula._table.source import pick_rows

_MIN_ROWS = 10_000  # a shorter part is left as it is
_CELLS_TRIED = 500  # at the top of a column, to see whether its text repeats
_MAX_DISTINCT = 100  # among those


@dataclass(frozen=True)
class CompactPart:
    names: list[str]
    columns: list[Factor | pl.Series]
    n_rows: int
    dependency = None

    @classmethod
    def of(cls, frame: pl.DataFrame) -> "CompactPart":
        is_long = frame.height >= _MIN_ROWS
        columns = [factorise(one) if is_long and _is_repeated_text(one) else one for one in frame.get_columns()]
        return cls(frame.columns, columns, frame.height)

    def renamed(self, names: Mapping[str, str]) -> "CompactPart":
        """Only the columns that `names` lists, under their new names."""
        by_name = dict(zip(self.names, self.columns, strict=True))
        return CompactPart(list(names.values()), [by_name[old] for old in names], self.n_rows)

    def cells(self, columns: Sequence[int], max_rows: int | None = None) -> list[Cells]:
        picks = pick_rows(self.n_rows, max_rows)
        cells: list[Cells] = []
        for index in columns:
            column = self.columns[index]
            if isinstance(column, pl.Series):
                cells.append(from_polars(column if picks is None else column[picks]))
            else:
                cells.append(column if picks is None else as_text(column._replace(codes=column.codes[picks])))
        return cells

    def frame(self) -> pl.DataFrame:
        return self.load()

    def load(self, columns: Sequence[int] | None = None) -> pl.DataFrame:
        """As `PolarsPart.load`."""
        series = []
        for index in range(len(self.names)) if columns is None else columns:
            column = self.columns[index]
            series.append((as_text(column) if isinstance(column, Factor) else column).alias(self.names[index]))
        return pl.DataFrame(series)


def _is_repeated_text(series: pl.Series) -> bool:
    return series.dtype == pl.String and len(set(series.head(_CELLS_TRIED).to_list())) <= _MAX_DISTINCT
