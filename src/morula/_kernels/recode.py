"""Turning a user's cells into column-major codes and scaled values."""

import numpy as np

from morula._kernels.jit import helper, kernel
from morula._kernels.simd import transpose_square
from morula._types import Array

_TILE = 256
_COMPARED = 12
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_SIZE_BITS, _INFINITY_BITS = np.uint64(2**63 - 1), np.uint64(0x7FF << 52)  # of a float


@kernel
def narrow_columns(matrix: Array, out: Array) -> bool:
    """Transpose row-major integers into the bytes of `out`. False if one does not fit in a byte."""
    n, columns = matrix.shape
    flat, target, tile = matrix.reshape(n * columns), out.reshape(n * columns), np.zeros(_TILE * columns, np.uint8)
    for start in range(0, n, _TILE):
        rows = min(_TILE, n - start)
        low = high = flat[0]
        for at in range(rows * columns):
            value = flat[np.uint64(start * columns + at)]
            low, high = min(low, value), max(high, value)
            tile[at] = value
        if low < 0 or high > 255:
            return False
        squared = rows // 8 * 8 if columns >= 8 else 0
        for left in range(0, columns, 8):
            column = min(left, columns - 8)  # the last square overlaps the one before it
            for i in range(0, squared, 8):
                transpose_square(tile, (i * columns + column, columns), target, (column * n + start + i, n))
        for column in range(columns):
            for i in range(squared, rows):
                out[column, np.uint64(start + i)] = tile[np.uint64(i * columns + column)]
    return True


@kernel
def transpose(matrix: Array, out: Array) -> None:
    n, columns = matrix.shape
    for start in range(0, n, _TILE):
        for column in range(columns):
            for i in range(np.uint64(start), np.uint64(min(n, start + _TILE))):
                out[column, i] = matrix[i, column]


@kernel
def codes_present(codes: Array, size: int) -> Array:
    """Stops as soon as every code between the least and the greatest has turned up."""
    present = np.zeros(size, np.bool_)
    if not len(codes):
        return present
    low = high = codes[0]
    for i in range(len(codes)):
        low, high = min(low, codes[i]), max(high, codes[i])
    missing = np.int64(high) - np.int64(low) + 1
    for i in range(len(codes)):
        if not present[codes[i]]:
            present[codes[i]], missing = True, missing - 1
            if not missing:
                break
    return present


@kernel
def number_hashes(hashes: Array) -> tuple[Array, Array]:
    """A code for each hash, in order of first appearance, and the row where each code first appears."""
    codes, firsts, count = np.empty(len(hashes), np.uint32), np.empty(len(hashes), np.uint32), 0
    keys, known, mask = np.zeros(1024, np.uint64), np.zeros(1024, np.uint32), np.uint64(1023)
    row = 0
    while row < len(hashes):
        for row in range(row, len(hashes) + 1):  # noqa: B020
            if row == len(hashes) or 4 * count > mask:
                break
            slot = _slot_of(hashes[row], keys, known, mask)
            if not known[slot]:
                keys[slot], known[slot], firsts[count] = hashes[row], count + 1, row
                count += 1
            codes[row] = known[slot] - 1
        if row < len(hashes):
            keys, known = np.zeros(8 * len(keys), np.uint64), np.zeros(8 * len(keys), np.uint32)
            mask = np.uint64(len(keys) - 1)
            for code in range(count):
                slot = _slot_of(hashes[firsts[code]], keys, known, mask)
                keys[slot], known[slot] = hashes[firsts[code]], code + 1
    return codes, firsts[:count].copy()


@kernel
def sort_keys(codes: Array, number_bits: Array, start: int, index_bits: int) -> Array:
    """For each row a hash of its codes and numbers, with its index from `start` in the lowest bits.

    Sorting these is several times faster than an argsort of the hashes.
    """
    keys = np.zeros(codes.shape[1], np.uint64)
    for first in range(0, len(keys), 4 * _TILE):
        some, factor = keys[first : first + 4 * _TILE], _GOLDEN_RATIO
        for column in range(len(codes)):
            cells, factor = codes[column, first : first + 4 * _TILE], _mixed(factor)
            for i in range(len(some)):
                some[i] += np.uint64(cells[i]) * factor
        for column in range(len(number_bits)):
            bits, factor = number_bits[column, first : first + 4 * _TILE], _mixed(factor)
            for i in range(len(some)):
                size = min(bits[i] & _SIZE_BITS, _INFINITY_BITS)  # all NaNs alike
                is_signed = (size > 0) & (size < _INFINITY_BITS)
                some[i] += _mixed((size + (bits[i] >> np.uint64(63)) * np.uint64(is_signed)) ^ factor)
    for i in range(len(keys)):
        keys[i] = _mixed(keys[i]) >> np.uint64(index_bits) << np.uint64(index_bits) | np.uint64(start + i)
    return keys


@helper
def _mixed(value: np.uint64) -> np.uint64:
    product = (value ^ (value >> np.uint64(32))) * _GOLDEN_RATIO
    return product ^ (product >> np.uint64(29))


@helper
def _slot_of(key: np.uint64, keys: Array, known: Array, mask: np.uint64) -> np.uint64:
    slot = (key >> np.uint64(24)) & mask
    while keys[slot] != key and known[slot]:
        slot = (slot + np.uint64(1)) & mask
    return slot


@kernel
def look_up(codes: Array, table: Array, out: Array) -> None:
    if len(table) <= _COMPARED and out.itemsize == 1:  # comparing runs on many codes at once; indexing does not
        for start in range(0, len(codes), 16 * _TILE):
            some, values = codes[start : start + 16 * _TILE], out[start : start + 16 * _TILE]
            for code in range(len(table)):
                own, value = codes.dtype.type(code), table[code]
                for i in range(len(some)):
                    values[i] = value if some[i] == own else values[i]
        return
    for i in range(len(codes)):
        out[i] = table[codes[i]]


@kernel
def recode_bytes(tables: Array, out: Array) -> bool:
    """Replace each byte of `out[column, row]` by `tables[column, byte]`. False, part way, if that is ever 0."""
    for column in range(len(out)):
        cells, table = out[column], tables[column]
        low = high = cells[0]
        for i in range(len(cells)):
            low, high = min(low, cells[i]), max(high, cells[i])
        step, even = np.uint8(table[low] - low), True
        for value in range(low, high + 1):
            even &= table[value] > 0 and table[value] == np.uint8(value + step)
        if even:  # an addition runs on many bytes at once
            for i in range(len(cells)):
                cells[i] += step
            continue
        for i in range(len(cells)):
            cells[i] = table[cells[i]]
            if not cells[i]:
                return False
    return True


@kernel
def recode_columns(matrix: Array, tables: Array, out: Array) -> bool:
    """`out[column, row] = tables[column, matrix[row, column]]`. False, part way, if that is ever 0 or no entry."""
    n, columns = matrix.shape
    for start in range(0, n, 4 * _TILE):
        for column in range(columns):
            for i in range(np.uint64(start), np.uint64(min(n, start + 4 * _TILE))):
                value = np.uint64(matrix[i, column])
                if value >= tables.shape[1] or not tables[column, value]:
                    return False
                out[column, i] = tables[column, value]
    return True


@kernel
def bin_codes(values: Array, edges: Array, blank: int, out: Array) -> None:
    """`blank` for NaN, else one more than that plus the number of edges below the value."""
    for i in range(len(values)):
        out[i] = blank + (values[i] == values[i])
    for edge in edges:
        for i in range(len(values)):
            out[i] += values[i] > edge


@kernel
def rescale(values: Array, low: float, high: float, centre: float, scale: float, out: Array) -> None:
    inverse = 1 / scale
    for i in range(len(values)):
        x = values[i]
        out[i] = ((low if x < low else high if x > high else x) - centre) * inverse


@kernel
def summary_moments(values: Array, weights: Array) -> Array:
    """Weight, sum, squares, least and greatest, over the cells that count."""
    seen = total = squares = 0.0
    low, high = np.inf, -np.inf
    for i in range(len(values)):
        x, weight = values[i], weights[i] if len(weights) else 1.0
        if x == x and weight > 0:
            seen += weight
            total += weight * x
            squares += weight * x * x
            low, high = min(low, x), max(high, x)
    out = np.empty(5)
    out[0], out[1], out[2], out[3], out[4] = seen, total, squares, low, high
    return out
