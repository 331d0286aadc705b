"""One column of one block, in whichever of three forms is cheapest to reach from the user's object."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
import polars as pl

from morula._blocks.block import code_type
from morula._kernels.recode import codes_present, factorise_hashes, look_up
from morula._table.typed import EXACT_WHOLE, MIXED, as_strings, mixed_cells
from morula._types import Array

Value: TypeAlias = str | int | float | bool

BYTE_VALUES = 256

# Whole numbers serve as their own codes if their range is within both limits, so that a table over it stays small.
_MAX_DENSE_RANGE = 1 << 20
_DENSE_RANGE_PER_CELL = 8  # on top of the range of a byte

_MAX_SHORT_TEXT = 1_000  # cells; up to here Python is quicker than two queries in polars

_MICROSECONDS_PER_SECOND = 1e6


class Factor(NamedTuple):
    """A column as integer codes and the distinct values that they stand for.

    Cell i holds `values[j]` where `slots[j] == codes[i]`. The codes may have gaps, so that small whole numbers can
    serve as codes without a copy.
    """

    codes: Array  # shape (n_rows,)
    values: list[Value | None]  # None is a missing value
    slots: Array  # the code of each value, rising; shape (n_values,)
    order: tuple[Value, ...] | None = None  # for a declared category: its levels if they are ranked, else ()

    def spread(self, per_value: Any, dtype: Any) -> Array:
        """A lookup table that gives each cell its item of `per_value` when indexed with `codes`."""
        size = int(self.slots[-1]) + 1 if len(self.slots) else 1
        table = np.zeros(size, dtype)
        table[self.slots] = per_value
        return table

    def counts(self, repeats: Array | None = None) -> Array:
        """How many cells hold each value, shape (n_values,). Cell i counts `repeats[i]` times."""
        return np.bincount(self.codes, repeats)[self.slots]

    def value_at(self, row: int) -> Value | None:
        index = np.searchsorted(self.slots, self.codes[row])
        return self.values[int(index)]


# Real numbers (NaN is missing), text (null is missing), or codes.
Cells: TypeAlias = Array | pl.Series | Factor


def n_rows_of(cells: Cells) -> int:
    return len(cells.codes if isinstance(cells, Factor) else cells)


def as_floats(cells: Factor | Array) -> Array:
    if not isinstance(cells, Factor):
        return cells
    table = cells.spread(np.array(cells.values, float), float)
    floats = np.empty(len(cells.codes))
    look_up(cells.codes, table, out=floats)
    return floats


def as_text(cells: Cells) -> pl.Series:
    if isinstance(cells, pl.Series):
        return cells
    factor = factorise(cells)
    words = pl.Series([None if value is None else str(value) for value in factor.values], dtype=pl.String)
    word_indices = np.empty(len(factor.codes), np.uint32)
    look_up(factor.codes, factor.spread(np.arange(len(words)), np.uint32), out=word_indices)
    return words[pl.Series(word_indices)]


def take_cells(cells: Cells, rows: Array) -> Cells:
    """The cells of some rows. A factor loses the values that only the other rows hold."""
    if isinstance(cells, pl.Series):
        return cells.gather(rows)
    if not isinstance(cells, Factor):
        taken: Array = cells[rows]
        return taken
    indices = cells.spread(np.arange(len(cells.values)), np.uint32)
    return _from_codes(indices[cells.codes[rows]], cells.values, cells.order)


def join_cells(pieces: Sequence[Cells]) -> Cells:
    """The pieces of one column, end to end."""
    if len(pieces) == 1:
        return pieces[0]
    arrays = [piece for piece in pieces if isinstance(piece, np.ndarray)]
    if len(arrays) == len(pieces):
        return np.concatenate(arrays)

    factors = [factorise(piece) for piece in pieces]
    code_of: dict[Value | None, int] = {}
    codes = []
    for factor in factors:
        shared_codes = [code_of.setdefault(value, len(code_of)) for value in factor.values]
        codes.append(factor.spread(shared_codes, np.uint32)[factor.codes])
    return _from_codes(np.concatenate(codes), list(code_of), factors[0].order)


def factorise(cells: Cells) -> Factor:
    if isinstance(cells, Factor):
        return cells
    if isinstance(cells, pl.Series) and len(cells) <= _MAX_SHORT_TEXT:
        return _factorise_short_text(cells.to_list())
    if isinstance(cells, pl.Series):
        # Three times as fast as a cast to Categorical. Among a million levels, two share a hash once in 40 million.
        codes, first_rows = factorise_hashes(cells.hash().to_numpy())
        return _from_codes(codes, cells.gather(first_rows).to_list())
    if cells.dtype == np.uint8:
        slots = np.flatnonzero(codes_present(cells, BYTE_VALUES))
        return Factor(cells, list(slots.tolist()), slots)
    return _factorise_whole(cells) or _factorise_by_sorting(cells)


def _from_codes(codes: Array, values: list[Value | None], order: tuple[Value, ...] | None = None) -> Factor:
    """The factor in which each code indexes `values`. Values that no cell holds are dropped."""
    codes = codes.astype(code_type(len(values)), copy=False)
    slots = np.flatnonzero(codes_present(codes, len(values)))
    if len(slots) < len(values):
        values = [values[slot] for slot in slots.tolist()]
    return Factor(codes, values, slots, order)


def _factorise_short_text(words: list[str | None]) -> Factor:
    code_of = {word: code for code, word in enumerate(dict.fromkeys(words))}
    codes = np.fromiter(map(code_of.__getitem__, words), code_type(len(code_of)), len(words))
    return Factor(codes, list(code_of), np.arange(len(code_of)))


def _factorise_whole(cells: Array) -> Factor | None:
    """Whole numbers in a narrow range are their own codes, with no sort. None for any other numbers."""
    if not len(cells):
        return None
    low = np.fmin.reduce(cells).item()
    high = np.fmax.reduce(cells).item()
    max_range = min(_MAX_DENSE_RANGE, BYTE_VALUES + _DENSE_RANGE_PER_CELL * len(cells))
    is_narrow = high - low < max_range  # false if every cell is NaN
    if not is_narrow:
        return None

    missing_code = int(high - low) + 1
    n_codes = missing_code + 1
    if cells.dtype.kind == "f":
        shifted = np.fmin(cells - low, missing_code)  # fmin turns NaN into the missing code
        codes = shifted.astype(code_type(n_codes))
        if not (low.is_integer() and np.array_equal(codes, shifted)):
            return None
    else:
        codes = np.subtract(cells, cells.dtype.type(low), dtype=code_type(n_codes), casting="unsafe")

    slots = np.flatnonzero(codes_present(codes, n_codes))
    numbers = slots[slots < missing_code].astype(cells.dtype) + cells.dtype.type(low)
    values: list[Value | None] = numbers.tolist()
    if len(values) < len(slots):
        values.append(None)
    return Factor(codes, values, slots)


def _factorise_by_sorting(cells: Array) -> Factor:
    values, codes = np.unique(cells, return_inverse=True)
    return _from_codes(codes, [None if math.isnan(value) else value for value in values.tolist()])


def from_objects(objects: Any) -> Cells:
    """Python objects of any mix of types."""
    types = set(map(type, objects)) - {type(None)}
    if types <= {str}:
        return pl.Series(list(objects), dtype=pl.String)
    if _fit_in_floats(objects, types):
        return np.array(objects, dtype=float)
    # The flag keeps True apart from 1, which Python takes for equal.
    code_of: dict[tuple[bool, Value | None], int] = {}
    codes = [code_of.setdefault((isinstance(value, bool), value), len(code_of)) for value in map(_as_value, objects)]
    return _from_codes(np.array(codes, np.uint32), [value for _, value in code_of])


def _fit_in_floats(objects: Any, types: set[type]) -> bool:
    """Whether they are floats, or a mix of floats and of integers that a float holds exactly."""
    if types == {int} or not types <= {float, np.float64, int}:
        return False
    return int not in types or all(abs(value) <= EXACT_WHOLE for value in objects if type(value) is int)


def _as_value(cell: Any) -> Value | None:
    """Any Python object as a value that can be hashed and saved."""
    if isinstance(cell, np.generic) and not isinstance(cell, np.datetime64 | np.timedelta64):
        cell = cell.item()
    if cell is None or type(cell) in (str, int, bool):
        return cast("Value | None", cell)
    if isinstance(cell, float):
        return None if math.isnan(cell) else cell
    if type(cell).__name__ in ("NAType", "NaTType") or str(cell) == "NaT":
        return None
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)


def from_polars(series: pl.Series) -> Cells:
    dtype = series.dtype
    if dtype == pl.String:
        return series
    if isinstance(dtype, pl.Enum):
        levels = dtype.categories.to_list()
        codes = series.to_physical().cast(pl.UInt32).fill_null(len(levels))
        return _from_codes(codes.to_numpy(), [*levels, None], tuple(levels))
    if dtype == pl.Categorical:
        return factorise(series.cast(pl.String))._replace(order=())
    if dtype == pl.Boolean:
        codes = series.cast(pl.UInt8).fill_null(2)
        return _from_codes(codes.to_numpy(), [False, True, None])
    if dtype.is_numeric() or dtype == pl.Null:
        return _from_polars_numbers(series, dtype)
    if dtype == MIXED:
        return from_objects(mixed_cells(series))
    if dtype == pl.Duration:
        seconds = series.dt.total_microseconds() / _MICROSECONDS_PER_SECOND
        return seconds.to_numpy()
    return series.cast(pl.String) if dtype.is_temporal() else as_strings(series)


def _from_polars_numbers(series: pl.Series, dtype: pl.DataType) -> Cells:
    if dtype.is_integer() and dtype not in (pl.Int128, pl.UInt128) and not series.has_nulls():
        return series.to_numpy()
    floats = series.cast(pl.Float64).to_numpy()
    is_whole = dtype.is_integer() or getattr(dtype, "scale", None) == 0  # a decimal type has a scale
    if is_whole and _may_be_rounded(floats):
        return from_objects([None if value is None else int(value) for value in series.to_list()])
    return floats


def _may_be_rounded(floats: Array) -> bool:
    """Whether whole numbers were too large to stay exact as these floats."""
    largest = np.fmax.reduce(np.abs(floats), initial=0)
    return bool(largest >= EXACT_WHOLE)


def from_numpy(array: Array) -> Cells:
    kind = array.dtype.kind
    if kind in "iu":
        return np.ascontiguousarray(array, array.dtype.newbyteorder("="))
    if kind == "f":
        return np.ascontiguousarray(array, float)
    if kind == "b":
        return _from_codes(array, [False, True])
    if kind == "m":
        seconds: Array = array / np.timedelta64(1, "s")
        return seconds
    if kind == "M":
        return from_polars(pl.Series(array.astype("datetime64[us]")))
    return from_objects(array.tolist())


def from_pandas(series: Any) -> Cells:
    # pandas gives a missing value the code -1, so its codes are shifted up by one.
    dtype = series.dtype
    if dtype.name == "category":
        levels = [_as_value(level) for level in dtype.categories.tolist()]
        order = tuple(level for level in levels if level is not None) if dtype.ordered else ()
        return _from_codes(series.array.codes.astype(np.int64) + 1, [None, *levels], order)
    if isinstance(dtype, np.dtype):
        return from_numpy(series.to_numpy())
    if dtype.kind in "iuf":  # nullable, or backed by Arrow
        if not series.hasnans:
            return from_numpy(series.to_numpy())
        floats = series.to_numpy(float, na_value=np.nan)
        if dtype.kind == "f" or not _may_be_rounded(floats):
            return from_numpy(floats)
    codes, values = series.array.factorize()
    return _from_codes(codes + 1, [None, *map(_as_value, values.tolist())])
