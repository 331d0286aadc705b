"""Plain Hamming distance, which is small whole numbers and so runs 32 or 64 rows to an instruction."""

import numpy as np

from morula._kernels.jit import kernel
from morula._types import Array

_TILE_ROWS = 2048  # compared with every mode before the next rows are loaded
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
                for column in range(first_column, min(n_columns, first_column + _MAX_BYTE_COUNT)):
                    mode = modes[j, column]
                    if mode >= first_level:
                        for i in range(n_rows):
                            byte_matches[i] += codes[column, np.uint64(start + i)] == mode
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
