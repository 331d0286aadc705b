"""Turning a user's numbers into column-major codes and scaled values."""

import numpy as np

from morula.arrays import Array
from morula.kernels.jit import kernel

_TILE = 256


@kernel
def narrow_columns(matrix: Array, out: Array) -> bool:
    """Transpose row-major integers into the bytes of `out`. False if one does not fit in a byte."""
    n, columns = matrix.shape
    flat, tile = matrix.reshape(n * columns), np.zeros(_TILE * columns, np.uint8)
    for start in range(0, n, _TILE):
        rows = min(_TILE, n - start)
        bits = 0
        for at in range(rows * columns):
            value = np.int64(flat[np.uint64(start * columns + at)])
            bits |= value  # type: ignore[assignment]
            tile[at] = value
        if bits < 0 or bits > 255:
            return False
        for column in range(columns):
            for i in range(rows):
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
    present = np.zeros(size, np.bool_)
    for i in range(len(codes)):
        present[codes[i]] = True
    return present


@kernel
def look_up(codes: Array, table: Array, out: Array) -> None:
    for i in range(len(codes)):
        out[i] = table[codes[i]]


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
