"""A user's frame, array or lists as a source."""

from typing import Any

import numpy as np
import polars as pl

from morula.arrays import Array
from morula.blocks.block import block_rows
from morula.errors import MorulaError
from morula.table.source import MatrixPart, PandasPart, Source, made_up_names, polars_parts


def source_of(data: Any) -> Source:
    """A pandas, polars or Arrow table, a 2-D array, or lists of rows, of records or by column."""
    if isinstance(data, Source):
        return data
    if hasattr(type(data), "toarray"):
        raise MorulaError("A sparse matrix is not supported. Pass the original columns, or X.toarray().")
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if hasattr(data, "to_frame") and not hasattr(data, "columns"):
        data = data.to_frame()
    if hasattr(data, "iloc"):
        return _pandas_source(data)
    if hasattr(data, "__arrow_c_stream__"):
        frame = data if isinstance(data, pl.DataFrame) else pl.DataFrame(data)
        _check_shape(frame.shape)
        return Source(frame.columns, polars_parts(frame))
    if isinstance(data, list | tuple) and data and all(isinstance(row, dict) for row in data):
        data = {name: [row.get(name) for row in data] for name in dict.fromkeys(k for row in data for k in row)}
    if isinstance(data, np.ndarray) and data.dtype.names:
        data = {name: data[name].tolist() for name in data.dtype.names}
    if isinstance(data, dict):
        if len({len(column) for column in data.values()}) > 1:
            raise MorulaError(f"The columns differ in length: { {k: len(v) for k, v in data.items()} }.")
        matrix = _matrix(list(zip(*data.values(), strict=True)))
        return _matrix_source(matrix, [str(name) for name in data])
    matrix = _matrix(data)
    return _matrix_source(matrix, made_up_names(matrix.shape[1]), bare=True)


def _pandas_source(frame: Any) -> Source:
    _check_shape(frame.shape)
    if any(dtype.kind == "c" for dtype in frame.dtypes.tolist()):
        raise MorulaError("Complex data not supported.")
    step = block_rows(frame.shape[1])
    pieces = [frame] if len(frame) <= step else [frame.iloc[at : at + step] for at in range(0, len(frame), step)]
    return Source([str(name) for name in frame.columns.tolist()], [PandasPart(rows) for rows in pieces], pandas=True)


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
