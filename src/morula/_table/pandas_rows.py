"""A pandas frame's rows, with their index, in the types that they are written out in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from morula._table.cells import Cells, from_pandas
from morula._table.source import pick_rows
from morula._table.typed import OriginalTypes, offsets_of, series_of_arrow, series_of_objects


@dataclass(frozen=True)
class PandasPart:
    """Rows of a pandas frame."""

    rows: Any
    index_names: tuple[str, ...] = ()  # the columns that the index's levels become; empty if it only counts rows
    dependency = None

    def cells(self, columns: Sequence[int], max_rows: int | None = None) -> list[Cells]:
        picks = pick_rows(len(self.rows), max_rows)
        rows = self.rows if picks is None else self.rows.take(picks)
        wanted = set(columns)
        cells = {index: from_pandas(series) for index, (_, series) in enumerate(rows.items()) if index in wanted}
        return [cells[index] for index in columns]

    def frame(self) -> pl.DataFrame:
        columns = _index_levels(self.rows, self.index_names) + list(self.rows.items())
        return pl.DataFrame([_as_polars(str(name), values) for name, values in columns])


def _index_levels(frame: Any, index_names: tuple[str, ...]) -> list[tuple[str, Any]]:
    """The name and the values of each level of the index that is written out."""
    return [(name, frame.index.get_level_values(level)) for level, name in enumerate(index_names)]


def _as_polars(name: str, values: Any) -> pl.Series:
    import pyarrow

    if not _has_arrow_type(values.dtype):
        return series_of_objects(name, values.tolist())
    return series_of_arrow(name, pyarrow.array(values, from_pandas=True))


def _has_arrow_type(dtype: Any) -> bool:
    """Objects have none. Periods, intervals and sparse columns have none that other programs read."""
    if dtype.name == "category":
        return dtype.categories.inferred_type == "string" or _has_arrow_type(dtype.categories.dtype)
    return dtype != np.dtype(object) and not dtype.name.lower().startswith(("period", "interval", "sparse"))


def only_counts_rows(index: Any) -> bool:
    """Whether it is an unnamed index of integers."""
    return list(index.names) == [None] and index.dtype.kind in "iu"


def index_columns(frame: Any) -> tuple[str, ...]:
    """The names under which the frame's index is written."""
    import pandas

    index = frame.index
    if only_counts_rows(index) and index.equals(pandas.RangeIndex(len(index))):
        return ()
    names = []
    taken = set(map(str, frame.columns))
    for level, level_name in enumerate(index.names):
        name = str(level_name)
        if level_name is None or name in taken:
            name = f"__index_level_{level}__"  # as Arrow names it
        while name in taken:
            name += "_"
        names.append(name)
        taken.add(name)
    return tuple(names)


def original_types(frame: Any, index_names: tuple[str, ...]) -> OriginalTypes:
    """What an output needs for pandas to load it with this frame's types and index."""
    schema = _arrow_schema(frame, index_names)
    metadata = schema.pandas_metadata | {"index_columns": list(index_names)}
    level_names = frame.index.names[: len(index_names)]
    for column, name in zip(metadata["columns"], level_names, strict=False):  # the index's columns come first
        column["name"] = None if name is None else str(name)
    row_numbers = index_names if only_counts_rows(frame.index) else ()
    return OriginalTypes(offsets_of(schema), metadata, row_numbers)


def _arrow_schema(frame: Any, index_names: tuple[str, ...]) -> Any:
    """The schema of the frame with its index as leading columns."""
    import pandas
    import pyarrow

    no_rows = frame.iloc[:0]
    levels = [(name, level.array) for name, level in _index_levels(no_rows, index_names)]
    columns = {}
    for name, values in [*levels, *no_rows.items()]:
        series = pandas.Series(values).reset_index(drop=True)
        columns[str(name)] = series if _has_arrow_type(series.dtype) else series.astype(object)
    return pyarrow.Schema.from_pandas(pandas.DataFrame(columns), preserve_index=False)
