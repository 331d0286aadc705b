"""A user's frame, array or lists as a source."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from morula._blocks.block import block_rows
from morula._messages import Note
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
    if hasattr(data, "to_frame") and not hasattr(data, "columns"):  # a series
        data = data.to_frame()

    if hasattr(data, "iloc"):
        return _pandas_source(data.copy() if copy else data)
    if hasattr(data, "__arrow_c_stream__"):
        return _arrow_source(data, copy)
    if _is_list_of_records(data):
        return _dict_source(_records_by_column(data))
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _dict_source({name: data[name].tolist() for name in data.dtype.names})
    if isinstance(data, dict):
        return _dict_source(data)

    matrix = _as_matrix(data)
    if copy:
        matrix = matrix.copy("K")
    return _matrix_source(matrix, made_up_names(matrix.shape[1]), is_bare_array=True)


def _is_list_of_records(data: Any) -> bool:
    return isinstance(data, list | tuple) and len(data) > 0 and all(isinstance(row, dict) for row in data)


def _records_by_column(records: Sequence[dict[Any, Any]]) -> dict[Any, list[Any]]:
    """A key that a record lacks is a missing cell."""
    columns = {}
    for name in dict.fromkeys(chain.from_iterable(records)):
        columns[name] = [record.get(name) for record in records]
    return columns


def _dict_source(columns: dict[Any, Any]) -> Source:
    for name, cells in columns.items():
        if isinstance(cells, str) or not hasattr(cells, "__len__"):
            raise MorulaError(f"A dict holds a list of cells for each column, but {name!r} is a single value.")
    lengths = {name: len(cells) for name, cells in columns.items()}
    if len(set(lengths.values())) > 1:
        raise MorulaError(f"The columns differ in length: {lengths}.")
    rows = list(zip(*columns.values(), strict=True))
    return _matrix_source(_as_matrix(rows), [str(name) for name in columns])


def _arrow_source(data: Any, copy: bool) -> Source:
    if isinstance(data, pl.DataFrame):
        frame, types = data, OriginalTypes()
    else:
        frame, types = _arrow_as_polars(data)
    _check_shape(frame.shape)
    if copy:
        frame = _copy_shared_columns(frame)
    parts = polars_parts(frame)
    return Source(
        frame.columns,
        parts,
        index=index_of(types.pandas),
        schemas=[frame.schema] * len(parts),
        original_types=partial(replace, types),
    )


def _arrow_as_polars(data: Any) -> tuple[pl.DataFrame, OriginalTypes]:
    import pyarrow

    table = pyarrow.table(data)
    columns = [series_of_arrow(name, array) for name, array in zip(table.column_names, table.columns, strict=True)]
    return pl.DataFrame(columns), OriginalTypes(offsets_of(table.schema), table.schema.pandas_metadata)


def _copy_shared_columns(frame: pl.DataFrame) -> pl.DataFrame:
    """polars changes no memory that it shares, but NumPy may change an array that a column was made from."""
    shared = [column for column in frame.iter_columns() if column.dtype.is_numeric() or column.dtype.is_temporal()]
    # `clone` would share the memory still.
    return frame.with_columns(column.reverse().reverse() for column in shared)


def _pandas_source(frame: Any) -> Source:
    _check_shape(frame.shape)
    if any(dtype.kind == "c" for dtype in frame.dtypes.tolist()):
        raise MorulaError("Complex data not supported.")
    step = block_rows(frame.shape[1])
    pieces = [frame]
    if len(frame) > step:
        pieces = [frame.iloc[start : start + step] for start in range(0, len(frame), step)]
    index_names = index_columns(frame)
    return Source(
        [str(name) for name in frame.columns.tolist()],
        [PandasPart(rows, index_names) for rows in pieces],
        pandas=True,
        notes=_header_row_notes(frame),
        original_types=partial(original_types, pieces[0], index_names),
    )


def _header_row_notes(frame: Any) -> list[Note]:
    """A frame's rows all get a label, so those that pandas took from a Qualtrics header cannot be dropped here."""
    if len(frame) < 2 or not str(frame.iat[1, 0]).startswith('{"ImportId"'):
        return []
    text = "The first two rows are the rest of a Qualtrics header. Drop them, or give morula the file itself."
    return [Note("rows", text)]


def _matrix_source(matrix: Array, names: list[str], *, is_bare_array: bool = False) -> Source:
    step = block_rows(matrix.shape[1])
    parts = [MatrixPart(matrix[start : start + step], names) for start in range(0, len(matrix), step)]
    return Source(names, parts, named=not is_bare_array, is_bare_array=is_bare_array)


def _as_matrix(data: Any) -> Array:
    """An array of shape (n_rows, n_columns), with at least one of each."""
    if isinstance(data, np.ma.MaskedArray):
        data = np.where(np.ma.getmaskarray(data), np.array(None), data.data)
    if isinstance(data, list | tuple):
        data = _rows_as_matrix(data)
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


def _rows_as_matrix(items: Sequence[Any]) -> Array:
    """An item that is no sequence is a row of one cell."""
    if not items:
        return np.zeros((0, 1))
    rows = [item if isinstance(item, list | tuple | np.ndarray) else [item] for item in items]
    width = len(rows[0])
    for number, row in enumerate(rows, start=1):
        if len(row) != width:
            raise MorulaError(f"Row {number} has {len(row)} cells, but row 1 has {width}.")
    # As objects, because NumPy would turn a NaN beside text into the word "nan".
    return np.array(rows, dtype=object)


def _check_shape(shape: tuple[int, ...]) -> None:
    if shape[0] == 0:
        raise MorulaError(f"The table has no rows (shape={shape}).")
    if shape[1] == 0:
        raise MorulaError(f"The table has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
