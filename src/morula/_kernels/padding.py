"""Tables laid out for lanes: flat, aligned, and with each row padded to a whole number of lanes."""

import numpy as np

from morula._kernels.jit import allocating_helper
from morula._kernels.simd import FLOAT_BYTES, N_LANES
from morula._types import Array


@allocating_helper
def aligned_zeros(size: int) -> Array:
    """Zeros that start on a cache line. Lanes that straddle two lines load at half the speed."""
    buffer = np.zeros(size + N_LANES)
    misalignment = np.intp(buffer.ctypes.data) // FLOAT_BYTES % N_LANES
    start = (N_LANES - misalignment) % N_LANES
    return buffer[start : start + size]


@allocating_helper
def padded(table: Array, width: int, fill: float) -> Array:
    """A table of shape (n_rows, k) as a flat array of n_rows * width, with `fill` in the added columns."""
    n_rows, k = table.shape
    flat = aligned_zeros(n_rows * width)
    for row in range(n_rows):
        for j in range(width):
            flat[row * width + j] = table[row, j] if j < k else fill
    return flat


@allocating_helper
def unpadded(flat: Array, width: int, k: int) -> Array:
    """The inverse of `padded`."""
    table = np.empty((len(flat) // width, k))
    for row in range(len(table)):
        for j in range(k):
            table[row, j] = flat[row * width + j]
    return table
