"""Scanned cells as blocks of codes and numbers."""

import numpy as np

from morula._blocks.block import UNSEEN, Block, code_type
from morula._kernels.recode import look_up, narrow_columns, recode_bytes, recode_columns
from morula._table.cells import Factor, as_floats
from morula._table.problems import BadCells
from morula._table.scan import Scan
from morula._table.schema import Schema
from morula._table.source import MatrixPart, Part
from morula.errors import MorulaError


def encode(schema: Schema, scan: Scan) -> Block:
    dtype = code_type(max((column.width for column in schema.categorical), default=0))
    codes, numbers = (
        np.empty((len(schema.categorical), scan.size), dtype),
        np.empty((len(schema.numeric), scan.size)),
    )
    for column, out in zip(schema.categorical, codes, strict=True):
        factor = scan.columns[column.name]
        assert isinstance(factor, Factor)
        look_up(factor.codes, factor.spread(column.codes_of(factor.values), dtype), out=out)
    for place, column in enumerate(schema.numeric):
        numbers[place] = as_floats(scan.columns[column.name])
    return Block(codes, numbers)


def encode_known_numbers(schema: Schema, part: Part) -> Block | None:
    """The short way for an array of whole numbers that are all known levels; None for any other part."""
    if not isinstance(part, MatrixPart) or part.rows.dtype.kind not in "iu" or not part.rows.dtype.isnative:
        return None
    rows, tables = part.rows, schema.whole_codes
    if tables is None or rows.shape[1] != len(tables):
        return None
    codes = np.empty(rows.T.shape, tables.dtype)
    if tables.dtype == np.uint8 and tables.shape[1] == 256:
        known = narrow_columns(rows, out=codes) and recode_bytes(tables, out=codes)
    else:
        known = recode_columns(rows, tables, out=codes)
    return Block(codes, np.zeros((0, len(rows)))) if known else None


def unseen_values(schema: Schema, scan: Scan, block: Block) -> dict[str, BadCells]:
    found = {}
    for place in np.flatnonzero(block.codes.min(axis=1, initial=UNSEEN + 1) == UNSEEN).tolist():
        name, rows = schema.categorical[place].name, np.flatnonzero(block.codes[place] == UNSEEN)
        factor = scan.columns[name]
        assert isinstance(factor, Factor)
        value = factor.values[int(np.searchsorted(factor.slots, factor.codes[rows[0]]))]
        found[name] = BadCells(len(rows), "" if value is None else value, int(rows[0]))
    return found


def check_n_features(n_given: int, n_expected: int, reader: str) -> None:
    """In the words that scikit-learn's checks look for."""
    if n_given != n_expected:
        raise MorulaError(
            f"X has {n_given} features, but {reader} is expecting {n_expected} features as input. "
            "Columns without names are matched by position."
        )
