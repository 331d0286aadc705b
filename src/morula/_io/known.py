"""What a model, or another file of a folder, already says about a table. A few rows alone could not show it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from morula._blocks.block import FIRST_LEVEL
from morula._table.dates import is_date
from morula._table.levels import NO_VALUE
from morula._table.numbers import looks_like_number, parse_numbers
from morula._table.options import name_key
from morula._table.schema import Column, Schema


@dataclass(frozen=True)
class Known:
    names: Sequence[str]  # that a header would hold
    schema: Schema | None = None

    @classmethod
    def of(cls, schema: Schema) -> "Known":
        compared = schema.row_filter.schema.fitted if schema.row_filter else []
        return cls(list(dict.fromkeys(column.input_name for column in schema.fitted + compared)), schema)

    @property
    def width(self) -> int | None:
        """The number of columns that a file without a header would have."""
        return None if self.schema is None else len(self.schema.inputs)

    def is_header(self, row: Sequence[str]) -> bool:
        if not self.names or len(row) < len(self.names):
            return False
        if set(row).issuperset(self.names):
            return True
        return set(map(name_key, row)).issuperset(map(name_key, self.names))

    def is_record(self, row: Sequence[str], header: Sequence[str] | None = None) -> bool:
        """Whether at least half of its cells are what the model knows their columns to hold."""
        cells = self._cells_by_column(row, header)
        matches = [_belongs_in(column, cell) for column, cell in cells if _is_present(column, cell)]
        return any(matches) and 2 * sum(matches) >= len(matches)

    def has_a_level(self, row: Sequence[str], header: Sequence[str] | None) -> bool:
        """Whether some word of it is a level of its column, as "Average" may be."""
        return any(
            column.has_levels and not looks_like_number(cell) and _belongs_in(column, cell)
            for column, cell in self._cells_by_column(row, header)
        )

    def n_strange_cells(self, row: Sequence[str], header: Sequence[str] | None) -> int:
        """How many of its cells are not what the model knows their columns to hold."""
        cells = self._cells_by_column(row, header)
        return sum(not _belongs_in(column, cell) for column, cell in cells if _is_present(column, cell))

    def n_columns_among(self, names: Sequence[str]) -> int:
        """How many of these the model has a column for, be it clustered on or not."""
        return 0 if self.schema is None else sum(name in self.schema.by_name for name in names)

    def _cells_by_column(self, row: Sequence[str], header: Sequence[str] | None) -> list[tuple[Column, str]]:
        """Each column that the model uses, with its cell: by name under the model's header, or else by position."""
        if self.schema is None:
            return []
        if header is not None and self.is_header(header):
            by_name = dict(zip(map(name_key, header), row, strict=False))
            return [
                (column, by_name.get(name_key(column.name), ""))
                for column in self.schema.inputs
                if column.role == "fit"
            ]
        if len(row) < len(self.schema.inputs):
            return []
        return [(column, cell) for column, cell in zip(self.schema.inputs, row, strict=False) if column.role == "fit"]


def _is_present(column: Column, cell: str) -> bool:
    return cell.lower() not in NO_VALUE and cell.lower() not in column.missing_values


def _belongs_in(column: Column, cell: str) -> bool:
    if column.number_format is not None:
        if looks_like_number(cell.removesuffix(column.number_format.unit).strip()):
            return True
        has_digit = any(map(str.isdigit, cell))
        return has_digit and not np.isnan(parse_numbers(pl.Series([cell]), column.number_format)[0])
    if column.has_levels:
        return bool(column.codes_of([cell])[0] >= FIRST_LEVEL)
    return is_date(cell)
