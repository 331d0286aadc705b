"""Hashes of whole rows."""

import numpy as np

from morula._kernels.jit import helper, kernel
from morula._types import Array

_TILE_ROWS = 1024  # hashed over all columns before the next rows are loaded

# The multiplier and the shifts of `_mix`. The multiplier is 2^64 divided by the golden ratio.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_FIRST_SHIFT = np.uint64(32)
_SECOND_SHIFT = np.uint64(29)

# The bits of a float64.
_SIGN_SHIFT = np.uint64(63)
_MAGNITUDE_MASK = np.uint64(2**63 - 1)
_INFINITY = np.uint64(0x7FF << 52)


@helper
def _mix(value: np.uint64) -> np.uint64:
    product = (value ^ (value >> _FIRST_SHIFT)) * _MULTIPLIER
    return product ^ (product >> _SECOND_SHIFT)


@kernel
def sort_keys(codes: Array, number_bits: Array, first_index: int, index_bits: int) -> Array:
    """For each row a hash of its codes and numbers, with its index from `first_index` in the lowest `index_bits`.

    Sorting these is several times faster than an argsort of the hashes. `codes` and `number_bits`, which are the
    numbers viewed as uint64, both have shape (n_columns, n_rows).
    """
    keys = np.zeros(codes.shape[1], np.uint64)
    for start in range(0, len(keys), _TILE_ROWS):
        stop = start + _TILE_ROWS
        tile = keys[start:stop]
        salt = _MULTIPLIER  # another for each column
        for column in range(len(codes)):
            cells = codes[column, start:stop]
            salt = _mix(salt)
            for i in range(len(tile)):
                tile[i] += np.uint64(cells[i]) * salt
        for column in range(len(number_bits)):
            bits = number_bits[column, start:stop]
            salt = _mix(salt)
            for i in range(len(tile)):
                # All NaNs hash alike, and so do 0 and -0.
                magnitude = min(bits[i] & _MAGNITUDE_MASK, _INFINITY)
                has_sign = (magnitude > 0) & (magnitude < _INFINITY)
                sign = (bits[i] >> _SIGN_SHIFT) * np.uint64(has_sign)
                tile[i] += _mix((magnitude + sign) ^ salt)
    shift = np.uint64(index_bits)
    for i in range(len(keys)):
        high_bits = _mix(keys[i]) >> shift << shift
        keys[i] = high_bits | np.uint64(first_index + i)
    return keys
