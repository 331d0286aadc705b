"""Plain Hamming distance, which is small whole numbers and so runs 32 or 64 rows to an instruction."""

import numpy as np

from morula._kernels.jit import kernel
from morula._types import Array

_TILE = 2048
_COLUMNS_A_BYTE_COUNTS = 255


@kernel
def nearest_mode(codes: Array, modes: Array, first_level: int) -> Array:
    """The mode, of `modes[cluster, column]`, that each row matches most. Lower codes match nothing."""
    columns, n = codes.shape
    labels = np.zeros(n, np.int32)
    some, matches = np.zeros(_TILE, np.uint8), np.zeros(_TILE, np.uint16)
    best, leader = np.zeros(_TILE, np.uint16), np.zeros(_TILE, np.uint16)
    for start in range(0, n, _TILE):
        rows = min(_TILE, n - start)
        for i in range(rows):
            best[i] = leader[i] = 0
        for j in range(len(modes)):
            for left in range(0, columns, _COLUMNS_A_BYTE_COUNTS):
                for column in range(left, min(columns, left + _COLUMNS_A_BYTE_COUNTS)):
                    level = modes[j, column]
                    if level >= first_level:
                        for i in range(rows):
                            some[i] += codes[column, np.uint64(start + i)] == level
                for i in range(rows):
                    matches[i] += some[i]
                    some[i] = 0
            for i in range(rows):
                leader[i] = np.uint16(j) if matches[i] > best[i] else leader[i]
                best[i] = max(best[i], matches[i])
                matches[i] = 0
        for i in range(rows):
            labels[np.uint64(start + i)] = leader[i]
    return labels
