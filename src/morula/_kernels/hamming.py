"""Plain Hamming distance, which is small whole numbers and so runs 32 or 64 rows to an instruction."""

import numpy as np

from morula._kernels.jit import helper, kernel
from morula._types import Array

_TILE_ROWS = 1024  # compared with every mode before the next rows are loaded
_MAX_BYTE_COUNT = 255  # matches are counted in bytes, and so this many columns at a time


@kernel
def nearest_mode(codes: Array, modes: Array, first_level: int) -> Array:
    """For each row of `codes` (n_columns, n_rows), the one of `modes` (k, n_columns) that it matches most.

    Ties go to the lowest cluster. Codes below `first_level` match nothing.
    """
    n_columns, n_all_rows = codes.shape
    labels = np.zeros(n_all_rows, np.int32)
    byte_matches = np.zeros(_TILE_ROWS, np.uint8)
    matches = np.zeros(_TILE_ROWS, np.uint16)
    best_matches = np.zeros(_TILE_ROWS, np.uint16)
    best_labels = np.zeros(_TILE_ROWS, np.uint16)
    for start in range(0, n_all_rows, _TILE_ROWS):
        n_rows = min(_TILE_ROWS, n_all_rows - start)
        for i in range(n_rows):
            best_matches[i] = 0
            best_labels[i] = 0
        for j in range(len(modes)):
            for first_column in range(0, n_columns, _MAX_BYTE_COUNT):
                columns = first_column, min(n_columns, first_column + _MAX_BYTE_COUNT)
                _count_matches(codes, modes[j], first_level, columns, start, byte_matches[:n_rows])
                for i in range(n_rows):
                    matches[i] += byte_matches[i]
                    byte_matches[i] = 0
            for i in range(n_rows):
                # j only grows, so a maximum does for a conditional store, which is slow before AVX-512.
                best_labels[i] = max(best_labels[i], np.uint16(j * (matches[i] > best_matches[i])))
                best_matches[i] = max(best_matches[i], matches[i])
                matches[i] = 0
        for i in range(n_rows):
            labels[np.uint64(start + i)] = best_labels[i]
    return labels


@helper
def _count_matches(
    codes: Array, mode: Array, first_level: int, columns: tuple[int, int], start: int, matches: Array
) -> None:
    """Add the matches in a range of columns, for the rows from `start`. Four columns share each store."""
    column, end = columns
    while column < end:
        if column + 4 <= end and min(mode[column], mode[column + 1], mode[column + 2], mode[column + 3]) >= first_level:
            mode0, mode1, mode2, mode3 = mode[column], mode[column + 1], mode[column + 2], mode[column + 3]
            for i in range(len(matches)):
                row = np.uint64(start + i)
                first_two = np.uint8(codes[column, row] == mode0) + np.uint8(codes[column + 1, row] == mode1)
                last_two = np.uint8(codes[column + 2, row] == mode2) + np.uint8(codes[column + 3, row] == mode3)
                matches[i] += first_two + last_two
            column += 4
        else:
            level = mode[column]
            for i in range(len(matches) if level >= first_level else 0):
                matches[i] += codes[column, np.uint64(start + i)] == level
            column += 1
