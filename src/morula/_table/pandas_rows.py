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
    rows: Any
    index_names: tuple[str, ...] = ()  # the columns that the index's levels become; none if it only counts rows
    dependency = None

    def cells(self, columns: Sequence[int], most: int | None = None) -> list[Cells]:
        picks = pick_rows(len(self.rows), most)
        wanted = set(columns)
        rows = self.rows if picks is None else self.rows.take(picks)
        cells = {place: from_pandas(series) for place, (_, series) in enumerate(rows.items()) if place in wanted}
        return [cells[place] for place in columns]

    def frame(self) -> pl.DataFrame:
        index = [(name, self.rows.index.get_level_values(level)) for level, name in enumerate(self.index_names)]
        return pl.DataFrame([_series(str(name), values) for name, values in [*index, *self.rows.items()]])


def _series(name: str, values: Any) -> pl.Series:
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
    return list(index.names) == [None] and index.dtype.kind in "iu"


def index_columns(frame: Any) -> tuple[str, ...]:
    """The names under which the frame's index is written."""
    import pandas

    index = frame.index
    if only_counts_rows(index) and index.equals(pandas.RangeIndex(len(index))):
        return ()
    names, taken = [], set(map(str, frame.columns))
    for level, name in enumerate(index.names):
        if name is None or str(name) in taken:
            name = f"__index_level_{level}__"
        while str(name) in taken:
            name += "_"
        names.append(str(name))
        taken.add(str(name))
    return tuple(names)


def original_types(frame: Any, index_names: tuple[str, ...]) -> OriginalTypes:
    import pandas
    import pyarrow

    empty = frame.iloc[:0]
    index = [(name, empty.index.get_level_values(level).array) for level, name in enumerate(index_names)]
    columns = {str(name): pandas.Series(values).reset_index(drop=True) for name, values in [*index, *empty.items()]}
    typed = {
        name: values if _has_arrow_type(values.dtype) else values.astype(object) for name, values in columns.items()
    }
    schema = pyarrow.Schema.from_pandas(pandas.DataFrame(typed), preserve_index=False)
    record = schema.pandas_metadata | {"index_columns": list(index_names)}
    for column, name in zip(record["columns"], frame.index.names[: len(index_names)], strict=False):
        column["name"] = None if name is None else str(name)
    return OriginalTypes(offsets_of(schema), record, index_names if only_counts_rows(frame.index) else ())
