"""Scanned cells as blocks of codes and numbers."""

import numpy as np

from morula._blocks.block import UNSEEN, Block, code_type
from morula._kernels.recode import look_up, narrow_columns, recode_bytes, recode_columns
from morula._table.cells import BYTE_VALUES, Factor, as_floats
from morula._table.problems import BadCells
from morula._table.scan import Scan
from morula._table.schema import Schema
from morula._table.source import MatrixPart, Part
from morula.errors import MorulaError


def encode(schema: Schema, scan: Scan) -> Block:
    """One part's cells as codes of shape (n_categorical, n_rows) and numbers of shape (n_numeric, n_rows)."""
    widest = max((column.width for column in schema.categorical), default=0)
    dtype = code_type(widest)
    codes = np.empty((len(schema.categorical), scan.size), dtype)
    for column, column_codes in zip(schema.categorical, codes, strict=True):
        factor = scan.columns[column.name]
        assert isinstance(factor, Factor)
        table = factor.spread(column.codes_of(factor.values), dtype)
        look_up(factor.codes, table, out=column_codes)

    numbers = np.empty((len(schema.numeric), scan.size))
    for index, column in enumerate(schema.numeric):
        numbers[index] = as_floats(scan.columns[column.name])
    return Block(codes, numbers)


def encode_known_numbers(schema: Schema, part: Part) -> Block | None:
    """The short way for an array of whole numbers that are all known levels; None for any other part."""
    if not isinstance(part, MatrixPart) or part.rows.dtype.kind not in "iu" or not part.rows.dtype.isnative:
        return None
    rows = part.rows
    tables = schema.whole_codes
    if tables is None or rows.shape[1] != len(tables):
        return None
    codes = np.empty(rows.T.shape, tables.dtype)
    if tables.dtype == np.uint8 and tables.shape[1] == BYTE_VALUES:
        are_all_known = narrow_columns(rows, out=codes) and recode_bytes(tables, out=codes)
    else:
        are_all_known = recode_columns(rows, tables, out=codes)
    return Block(codes, np.zeros((0, len(rows)))) if are_all_known else None


def unseen_values(schema: Schema, scan: Scan, block: Block) -> dict[str, BadCells]:
    """By column, the cells whose value is not among the schema's levels."""
    unseen = dict(scan.unknown_options)
    lowest_codes = block.codes.min(axis=1, initial=UNSEEN + 1)  # UNSEEN is the lowest code of all
    for index in np.flatnonzero(lowest_codes == UNSEEN).tolist():
        name = schema.categorical[index].name
        rows = np.flatnonzero(block.codes[index] == UNSEEN)
        first_row = int(rows[0])
        factor = scan.columns[name]
        assert isinstance(factor, Factor)
        value = factor.value_at(first_row)
        unseen[name] = BadCells(len(rows), "" if value is None else value, first_row)
    return unseen


def check_n_features(n_given: int, n_expected: int, reader: str) -> None:
    """In the words that scikit-learn's checks look for."""
    if n_given != n_expected:
        raise MorulaError(
            f"X has {n_given} features, but {reader} is expecting {n_expected} features as input. "
            "Columns without names are matched by position."
        )
