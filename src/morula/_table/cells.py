"""One column of one block, in whichever of three forms is cheapest to reach from the user's object."""

import math
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
import polars as pl

from morula._blocks.block import code_type
from morula._kernels.recode import codes_present, look_up, number_hashes
from morula._table.typed import EXACT_WHOLE, MIXED, as_strings, mixed_cells
from morula._types import Array

Value: TypeAlias = str | int | float | bool

_DENSE_RANGE = 1 << 20


class Factor(NamedTuple):
    """Cell i holds `values[j]` where `slots[j] == codes[i]`. None is a blank."""

    codes: Array
    values: list[Value | None]
    slots: Array
    order: tuple[Value, ...] | None = None  # a declared category: its levels if they are ranked, else ()

    def spread(self, per_value: Any, dtype: Any) -> Array:
        """A table that gives `per_value` when indexed with `codes`."""
        table = np.zeros(int(self.slots[-1]) + 1 if len(self.slots) else 1, dtype)
        table[self.slots] = per_value
        return table

    def counts(self, repeats: Array | None = None) -> Array:
        return np.bincount(self.codes, repeats)[self.slots]


# Real numbers (NaN is a blank), text (null is a blank), or codes.
Cells: TypeAlias = Array | pl.Series | Factor


def plain(value: Any) -> Value | None:
    """Any Python object as a value that can be hashed and saved."""
    if isinstance(value, np.generic) and not isinstance(value, np.datetime64 | np.timedelta64):
        value = value.item()
    if value is None or type(value) in (str, int, bool):
        return cast("Value | None", value)
    if isinstance(value, float):
        return None if math.isnan(value) else value
    if type(value).__name__ in ("NAType", "NaTType") or str(value) == "NaT":
        return None
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def coded(codes: Array, values: list[Value | None], order: tuple[Value, ...] | None = None) -> Factor:
    """The factor in which each code indexes `values`; values that no cell holds are dropped."""
    codes = codes.astype(code_type(len(values)), copy=False)
    slots = np.flatnonzero(codes_present(codes, len(values)))
    held = values if len(slots) == len(values) else [values[slot] for slot in slots.tolist()]
    return Factor(codes, held, slots, order)


def as_floats(cells: Factor | Array) -> Array:
    if not isinstance(cells, Factor):
        return cells
    out = np.empty(len(cells.codes))
    look_up(cells.codes, cells.spread(np.array(cells.values, float), float), out=out)
    return out


def factorise(cells: Cells) -> Factor:
    if isinstance(cells, Factor):
        return cells
    if isinstance(cells, pl.Series):
        # Three times as fast as a cast to Categorical. Among a million levels, two share a hash once in 40 million.
        codes, firsts = number_hashes(cells.hash().to_numpy())
        return coded(codes, cells.gather(firsts).to_list())
    if cells.dtype == np.uint8:
        slots = np.flatnonzero(codes_present(cells, 256))
        return Factor(cells, [*slots.tolist()], slots)
    return _factorise_whole(cells) or _factorise_sorted(cells)


def _factorise_whole(cells: Array) -> Factor | None:
    """Whole numbers in a narrow range are their own codes, with no sort."""
    if not len(cells):
        return None
    low, high = np.fmin.reduce(cells).item(), np.fmax.reduce(cells).item()
    if not high - low < min(_DENSE_RANGE, 256 + 8 * len(cells)):
        return None
    blank = int(high - low) + 1
    if cells.dtype.kind == "f":
        shifted = np.fmin(cells - low, blank)
        codes = shifted.astype(code_type(blank + 1))
        if not (low.is_integer() and np.array_equal(codes, shifted)):
            return None
    else:
        codes = np.subtract(cells, cells.dtype.type(low), dtype=code_type(blank + 1), casting="unsafe")
    slots = np.flatnonzero(codes_present(codes, blank + 1))
    values: list[Value | None] = (slots[slots < blank].astype(cells.dtype) + cells.dtype.type(low)).tolist()
    return Factor(codes, values + [None] * (len(slots) - len(values)), slots)


def _factorise_sorted(cells: Array) -> Factor:
    values, codes = np.unique(cells, return_inverse=True)
    return coded(codes, [None if value != value else value for value in values.tolist()])


def from_objects(objects: Any) -> Cells:
    """Python objects of any mix of types."""
    kinds = set(map(type, objects))
    if kinds <= {str, type(None)}:
        return pl.Series(list(objects), dtype=pl.String)
    has_floats = kinds <= {float, np.float64, int, type(None)} and not kinds <= {int, type(None)}
    if has_floats and (int not in kinds or all(abs(value) <= EXACT_WHOLE for value in objects if type(value) is int)):
        return np.array(objects, dtype=float)
    places: dict[tuple[bool, Value | None], int] = {}
    # The flag keeps True apart from 1, which Python takes for equal.
    codes = [places.setdefault((isinstance(v, bool), v), len(places)) for v in map(plain, objects)]
    return coded(np.array(codes, np.uint32), [value for _, value in places])


def from_polars(series: pl.Series) -> Cells:
    dtype = series.dtype
    if dtype == pl.String:
        return series
    if isinstance(dtype, pl.Enum):
        levels = dtype.categories.to_list()
        codes = series.to_physical().cast(pl.UInt32).fill_null(len(levels))
        return coded(codes.to_numpy(), [*levels, None], tuple(levels))
    if dtype == pl.Categorical:
        return factorise(series.cast(pl.String))._replace(order=())
    if dtype == pl.Boolean:
        return coded(series.cast(pl.UInt8).fill_null(2).to_numpy(), [False, True, None])
    if dtype.is_integer() and dtype not in (pl.Int128, pl.UInt128) and not series.has_nulls():
        return series.to_numpy()
    if dtype.is_numeric() or dtype == pl.Null:
        floats = series.cast(pl.Float64).to_numpy()
        is_whole = dtype.is_integer() or getattr(dtype, "scale", None) == 0
        if is_whole and _may_be_rounded(floats):
            return from_objects([None if value is None else int(value) for value in series.to_list()])
        return floats
    if dtype == MIXED:
        return from_objects(mixed_cells(series))
    if dtype == pl.Duration:
        return (series.dt.total_microseconds() / 1e6).to_numpy()
    return series.cast(pl.String) if dtype.is_temporal() else as_strings(series)


def _may_be_rounded(floats: Array) -> bool:
    return bool(np.fmax.reduce(np.abs(floats), initial=0) >= EXACT_WHOLE)


def from_numpy(array: Array) -> Cells:
    kind = array.dtype.kind
    if kind in "iu":
        return np.ascontiguousarray(array, array.dtype.newbyteorder("="))
    if kind == "f":
        return np.ascontiguousarray(array, float)
    if kind == "b":
        return coded(array, [False, True])
    if kind == "m":
        seconds: Array = array / np.timedelta64(1, "s")
        return seconds
    if kind == "M":
        return from_polars(pl.Series(array.astype("datetime64[us]")))
    return from_objects(array.tolist())


def from_pandas(series: Any) -> Cells:
    dtype = series.dtype
    if dtype.name == "category":
        levels = [plain(level) for level in dtype.categories.tolist()]
        order = tuple(level for level in levels if level is not None) if dtype.ordered else ()
        return coded(series.array.codes.astype(np.int64) + 1, [None, *levels], order)
    if isinstance(dtype, np.dtype):
        return from_numpy(series.to_numpy())
    if dtype.kind in "iuf":
        if not series.hasnans:
            return from_numpy(series.to_numpy())
        floats = series.to_numpy(float, na_value=np.nan)
        if dtype.kind == "f" or not _may_be_rounded(floats):
            return from_numpy(floats)
    codes, values = series.array.factorize()
    return coded(codes + 1, [None, *map(plain, values.tolist())])


def as_text(cells: Cells) -> pl.Series:
    if isinstance(cells, pl.Series):
        return cells
    factor = factorise(cells)
    words = pl.Series([None if value is None else str(value) for value in factor.values], dtype=pl.String)
    return words.gather(factor.spread(np.arange(len(words)), np.uint32)[factor.codes])


def join_cells(pieces: list[Cells]) -> Cells:
    if len(pieces) == 1:
        return pieces[0]
    arrays = [piece for piece in pieces if isinstance(piece, np.ndarray)]
    if len(arrays) == len(pieces):
        return np.concatenate(arrays)
    places: dict[Value | None, int] = {}
    factors = [factorise(piece) for piece in pieces]
    codes = [f.spread([places.setdefault(v, len(places)) for v in f.values], np.uint32)[f.codes] for f in factors]
    return coded(np.concatenate(codes), list(places), factors[0].order)
