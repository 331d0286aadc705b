"""A user's frame, array or lists as a source."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from morula._blocks.block import block_rows
from morula._table.pandas_rows import PandasPart, index_columns, original_types
from morula._table.source import MatrixPart, Source, made_up_names, polars_parts
from morula._table.typed import OriginalTypes, index_of, offsets_of, series_of_arrow
from morula._types import Array
from morula.errors import MorulaError


def source_of(data: Any, *, copy: bool = False) -> Source:
    """A pandas, polars or Arrow table, a 2-D array, or lists of rows, of records or by column.

    With `copy`, the source does not see later changes to `data`.
    """
    if isinstance(data, Source):
        return data
    if hasattr(type(data), "toarray"):
        raise MorulaError("A sparse matrix is not supported. Pass the original columns, or X.toarray().")
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if hasattr(data, "to_frame") and not hasattr(data, "columns"):
        data = data.to_frame()
    if hasattr(data, "iloc"):
        return _pandas_source(data.copy() if copy else data)
    if hasattr(data, "__arrow_c_stream__"):
        return _arrow_source(data, copy)
    if isinstance(data, list | tuple) and data and all(isinstance(row, dict) for row in data):
        data = {name: [row.get(name) for row in data] for name in dict.fromkeys(k for row in data for k in row)}
    if isinstance(data, np.ndarray) and data.dtype.names:
        data = {name: data[name].tolist() for name in data.dtype.names}
    if isinstance(data, dict):
        if scalars := [
            name for name, column in data.items() if isinstance(column, str) or not hasattr(column, "__len__")
        ]:
            raise MorulaError(f"A dict holds a list of cells for each column, but {scalars[0]!r} is a single value.")
        if len({len(column) for column in data.values()}) > 1:
            raise MorulaError(f"The columns differ in length: { {k: len(v) for k, v in data.items()} }.")
        matrix = _matrix(list(zip(*data.values(), strict=True)))
        return _matrix_source(matrix, [str(name) for name in data])
    matrix = _matrix(data)
    return _matrix_source(matrix.copy("K") if copy else matrix, made_up_names(matrix.shape[1]), bare=True)


def _arrow_source(data: Any, copy: bool) -> Source:
    frame, types = data, OriginalTypes()
    if not isinstance(data, pl.DataFrame):
        import pyarrow

        table = pyarrow.table(data)
        frame = pl.DataFrame(
            [series_of_arrow(*column) for column in zip(table.column_names, table.columns, strict=True)]
        )
        types = OriginalTypes(offsets_of(table.schema), table.schema.pandas_metadata)
    _check_shape(frame.shape)
    if copy:  # polars changes no memory that it shares, but NumPy may change an array that a column was made from
        shared = [column for column in frame.iter_columns() if column.dtype.is_numeric() or column.dtype.is_temporal()]
        frame = frame.with_columns(column.reverse().reverse() for column in shared)
    parts = polars_parts(frame)
    return Source(
        frame.columns,
        parts,
        index=index_of(types.pandas),
        schemas=[frame.schema] * len(parts),
        original_types=partial(replace, types),
    )


def _pandas_source(frame: Any) -> Source:
    _check_shape(frame.shape)
    if any(dtype.kind == "c" for dtype in frame.dtypes.tolist()):
        raise MorulaError("Complex data not supported.")
    step = block_rows(frame.shape[1])
    pieces = [frame] if len(frame) <= step else [frame.iloc[at : at + step] for at in range(0, len(frame), step)]
    index = index_columns(frame)
    return Source(
        [str(name) for name in frame.columns.tolist()],
        [PandasPart(rows, index) for rows in pieces],
        pandas=True,
        original_types=partial(original_types, pieces[0], index),
    )


def _matrix_source(matrix: Array, names: list[str], *, bare: bool = False) -> Source:
    step = block_rows(matrix.shape[1])
    parts = [MatrixPart(matrix[at : at + step], names) for at in range(0, len(matrix), step)]
    return Source(names, parts, named=not bare, bare=bare)


def _matrix(data: Any) -> Array:
    if isinstance(data, np.ma.MaskedArray):
        data = np.where(np.ma.getmaskarray(data), np.array(None), data.data)
    if isinstance(data, list | tuple):
        rows = [row if isinstance(row, list | tuple | np.ndarray) else [row] for row in data]
        if (ragged := next((at for at, row in enumerate(rows) if len(row) != len(rows[0])), None)) is not None:
            raise MorulaError(f"Row {ragged + 1} has {len(rows[ragged])} cells, but row 1 has {len(rows[0])}.")
        # As objects, because NumPy would turn a NaN beside text into the word "nan".
        data = np.array(rows, dtype=object) if rows else np.zeros((0, 1))
    matrix = np.asarray(data)
    if matrix.ndim != 2:
        raise MorulaError(
            f"Expected a table of rows and columns, got {type(data).__name__} of shape {matrix.shape}. "
            "Reshape your data with X.reshape(-1, 1) for one column, or X.reshape(1, -1) for one row."
        )
    if matrix.dtype.kind == "c":
        raise MorulaError("Complex data not supported.")
    _check_shape(matrix.shape)
    return matrix


def _check_shape(shape: tuple[int, ...]) -> None:
    if shape[0] == 0:
        raise MorulaError(f"The table has no rows (shape={shape}).")
    if shape[1] == 0:
        raise MorulaError(f"The table has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
