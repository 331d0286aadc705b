"""Copied rows, which would make chance look like a pattern."""

import numpy as np

from morula._blocks.block import Block, unique_rows
from morula._types import Array

_MIN_DISTINCT_ROWS = 20  # with fewer, the counts are all the evidence there is
_MAX_CHANCE_TWINS = 0.2  # of a row, if columns were independent; with more, equal rows need not be copies

# A row that is this common is an answer that many give, and no copy.
_COMMON_SHARE = 0.05
_COMMON_COUNT = 10


def without_copies(block: Block) -> Array:
    """Indices of the rows that count as separate observations, in the lexical order of the rows."""
    distinct, indices = unique_rows(block)
    counts = distinct.weights.astype(int)
    if _MIN_DISTINCT_ROWS <= distinct.size < block.size:
        counts //= np.gcd.reduce(counts)
        if _chance_twins(block) < _MAX_CHANCE_TWINS:
            counts[counts < max(_COMMON_COUNT, _COMMON_SHARE * counts.sum())] = 1
    return np.repeat(np.unique(indices, return_index=True)[1], counts)


def _chance_twins(block: Block) -> float:
    """How many other rows would equal a row if the columns were independent."""
    twins = float(block.size)
    for column in (*block.codes, *block.numbers):
        shares = np.unique(column, return_counts=True)[1] / block.size
        twins *= float(shares @ shares)
    return twins
