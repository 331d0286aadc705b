"""Turning a user's cells into column-major codes and scaled values."""

import math

import numpy as np

from morula._kernels.jit import helper, kernel
from morula._kernels.simd import SQUARE_SIDE, transpose_square
from morula._types import Array

# How many rows each kernel treats at a time.
_TRANSPOSE_ROWS = 256
_LINE_ROWS = 8  # whose floats fill a cache line
_RECODE_ROWS = 1024
_LOOK_UP_ROWS = 4096

_MAX_BYTE = 255
_MAX_COMPARED_CODES = 12  # `look_up` compares with each code of a table up to this long, and indexes a longer one

# The hash table of `factorise_hashes`. Its size stays a power of two.
_INITIAL_SLOTS = 1024
_SLOTS_PER_KEY = 4  # with fewer, the table grows
_GROWTH_FACTOR = 8
_SLOT_SHIFT = np.uint64(24)  # the low bits of a hash that play no part in choosing its slot


# Transposing


@kernel
def narrow_columns(matrix: Array, out: Array) -> bool:
    """Transpose integers (n_rows, n_columns) into the bytes of `out`. False, part way, if one does not fit."""
    n_all_rows, n_columns = matrix.shape
    source = matrix.reshape(n_all_rows * n_columns)
    target = out.reshape(n_all_rows * n_columns)
    tile = np.zeros(_TRANSPOSE_ROWS * n_columns, np.uint8)
    for start in range(0, n_all_rows, _TRANSPOSE_ROWS):
        n_rows = min(_TRANSPOSE_ROWS, n_all_rows - start)
        all_bits = source[start * n_columns]  # OR is quicker than a minimum and a maximum, which AVX2 lacks for int64
        for index in range(n_rows * n_columns):
            value = source[np.uint64(start * n_columns + index)]
            all_bits |= value
            tile[index] = np.uint8(value)
        if all_bits < 0 or all_bits > _MAX_BYTE:
            return False

        rows_in_squares = n_rows // SQUARE_SIDE * SQUARE_SIDE if n_columns >= SQUARE_SIDE else 0
        for left in range(0, n_columns, SQUARE_SIDE):
            column = min(left, n_columns - SQUARE_SIDE)  # the last square overlaps the one before it
            for i in range(0, rows_in_squares, SQUARE_SIDE):
                tile_window = (i * n_columns + column, n_columns)
                target_window = (column * n_all_rows + start + i, n_all_rows)
                transpose_square(tile, tile_window, target, target_window)
        for column in range(n_columns):
            for i in range(rows_in_squares, n_rows):
                out[column, np.uint64(start + i)] = tile[np.uint64(i * n_columns + column)]
    return True


@kernel
def transpose(matrix: Array, out: Array) -> None:
    """Copy `matrix` (n_rows, n_columns) into `out` (n_columns, n_rows)."""
    n_rows, n_columns = matrix.shape
    n_in_lines = n_rows // _LINE_ROWS * _LINE_ROWS
    for start in range(0, n_in_lines, _LINE_ROWS):
        for column in range(n_columns):
            for i in range(_LINE_ROWS):
                out[column, np.uint64(start + i)] = matrix[np.uint64(start + i), column]
    for i in range(n_in_lines, n_rows):
        for column in range(n_columns):
            out[column, i] = matrix[i, column]


# Codes


@kernel
def codes_present(codes: Array, size: int) -> Array:
    """Whether each code below `size` occurs. It stops once all from the least to the greatest have occurred."""
    present = np.zeros(size, np.bool_)
    if not len(codes):
        return present
    low = high = codes[0]
    for i in range(len(codes)):
        low, high = min(low, codes[i]), max(high, codes[i])
    n_absent = np.int64(high) - np.int64(low) + 1
    for i in range(len(codes)):
        if not present[codes[i]]:
            present[codes[i]] = True
            n_absent -= 1
            if not n_absent:
                break
    return present


@kernel
def factorise_hashes(hashes: Array) -> tuple[Array, Array]:
    """A code for each hash, in order of first appearance, and the row where each code first appears."""
    n_rows = len(hashes)
    codes = np.empty(n_rows, np.uint32)
    first_rows = np.empty(n_rows, np.uint32)
    n_codes = 0
    # A hash table with linear probing. An entry is the key's code plus 1, or 0 in a free slot.
    keys = np.zeros(_INITIAL_SLOTS, np.uint64)
    entries = np.zeros(_INITIAL_SLOTS, np.uint32)
    mask = np.uint64(_INITIAL_SLOTS - 1)
    row = 0
    while row < n_rows:
        # The table grows outside this loop, in which numba would otherwise count references for every row.
        while row < n_rows and _SLOTS_PER_KEY * n_codes < len(keys):
            key = hashes[np.uint64(row)]
            slot = _slot_of(key, keys, entries, mask)
            if not entries[slot]:
                keys[slot] = key
                entries[slot] = n_codes + 1
                first_rows[n_codes] = row
                n_codes += 1
            codes[np.uint64(row)] = entries[slot] - 1
            row += 1
        if row < n_rows:
            n_slots = _GROWTH_FACTOR * len(keys)
            keys = np.zeros(n_slots, np.uint64)
            entries = np.zeros(n_slots, np.uint32)
            mask = np.uint64(n_slots - 1)
            for code in range(n_codes):
                key = hashes[first_rows[code]]
                slot = _slot_of(key, keys, entries, mask)
                keys[slot] = key
                entries[slot] = code + 1
    return codes, first_rows[:n_codes].copy()


@helper
def _slot_of(key: np.uint64, keys: Array, entries: Array, mask: np.uint64) -> np.uint64:
    """The slot that has the key, or the free one in which it belongs."""
    slot = (key >> _SLOT_SHIFT) & mask
    while keys[slot] != key and entries[slot]:
        slot = (slot + np.uint64(1)) & mask
    return slot


@kernel
def look_up(codes: Array, table: Array, out: Array) -> None:
    """`out[:] = table[codes]`."""
    if len(table) > _MAX_COMPARED_CODES or out.itemsize > 1:
        for i in range(len(codes)):
            out[i] = table[codes[i]]
        return
    # A comparison runs on many codes at once; indexing does not. Before AVX-512, nor does a conditional store of bytes.
    for start in range(0, len(codes), _LOOK_UP_ROWS):
        tile_codes = codes[start : start + _LOOK_UP_ROWS]
        tile_out = out[start : start + _LOOK_UP_ROWS]
        for i in range(len(tile_out)):
            tile_out[i] = 0
        for index in range(len(table)):
            code = codes.dtype.type(index)
            value = table[index]
            for i in range(len(tile_codes)):
                tile_out[i] += value * (tile_codes[i] == code)


@kernel
def recode_bytes(tables: Array, out: Array) -> bool:
    """Replace each byte of `out[column, row]` by `tables[column, byte]`. False, part way, if that is ever 0."""
    for column in range(len(out)):
        cells, table = out[column], tables[column]
        low = high = cells[0]
        for i in range(len(cells)):
            low, high = min(low, cells[i]), max(high, cells[i])
        shift = np.uint8(table[low] - low)
        is_shift = True
        for value in range(low, np.int64(high) + 1):
            is_shift &= table[value] > 0 and table[value] == np.uint8(value + shift)
        if is_shift:  # an addition runs on many bytes at once
            for i in range(len(cells)):
                cells[i] += shift
        else:
            for i in range(len(cells)):
                cells[i] = table[cells[i]]
                if not cells[i]:
                    return False
    return True


@kernel
def recode_columns(matrix: Array, tables: Array, out: Array) -> bool:
    """`out[column, row] = tables[column, matrix[row, column]]`. False, part way, if that is ever 0 or out of range."""
    n_rows, n_columns = matrix.shape
    for start in range(0, n_rows, _RECODE_ROWS):
        stop = min(n_rows, start + _RECODE_ROWS)
        for column in range(n_columns):
            for i in range(np.uint64(start), np.uint64(stop)):
                value = np.uint64(matrix[i, column])  # a negative value becomes too large
                if value >= tables.shape[1] or not tables[column, value]:
                    return False
                out[column, i] = tables[column, value]
    return True


# Numbers


@kernel
def bin_codes(values: Array, edges: Array, missing_code: int, out: Array) -> None:
    """Set `out` to `missing_code` for NaN, and else to the next code plus the number of edges below the value."""
    for i in range(len(values)):
        out[i] = missing_code if math.isnan(values[i]) else missing_code + 1
    for edge in edges:
        for i in range(len(values)):
            out[i] += values[i] > edge


@kernel
def rescale(values: Array, low: float, high: float, centre: float, scale: float, out: Array) -> None:
    """`out[:] = (clip(values, low, high) - centre) / scale`. NaN stays NaN."""
    inverse = 1 / scale
    for i in range(len(values)):
        x = values[i]
        if x < low:
            x = low
        elif x > high:
            x = high
        out[i] = (x - centre) * inverse


@kernel
def summary_moments(values: Array, weights: Array) -> Array:
    """The weight, sum, sum of squares, minimum and maximum of the values that are not NaN and have weight."""
    weight_sum = value_sum = square_sum = 0.0
    low, high = np.inf, -np.inf
    for i in range(len(values)):
        x = values[i]
        weight = weights[i] if len(weights) else 1.0
        if not math.isnan(x) and weight > 0:
            weight_sum += weight
            value_sum += weight * x
            square_sum += weight * x * x
            low, high = min(low, x), max(high, x)
    summary = np.empty(5)
    summary[0], summary[1], summary[2] = weight_sum, value_sum, square_sum
    summary[3], summary[4] = low, high
    return summary
