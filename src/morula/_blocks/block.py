"""A block: consecutive rows in the form that the kernels take."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from morula._types import Array

# The codes of a categorical column.
UNSEEN = 0  # a value that the fit never saw
MISSING = 1
FIRST_LEVEL = 2  # the levels count up from here

# The bounds on a block's size.
_MAX_ROWS = 131_200  # not a power of two, which would put every column in the same cache sets
_MAX_CELLS = 8_000_000
_MIN_ROWS = 1_000  # however wide the table is

_CODES_IN_A_BYTE = 256
_MAX_KEYS = 2**63  # that an int64 holds
_NO_WEIGHTS = np.zeros(0)


def block_rows(columns: int) -> int:
    """Rows in a block. It depends on the table alone, so every backend adds the same partial sums."""
    rows_that_fit = _MAX_CELLS // max(columns, 1)
    return max(_MIN_ROWS, min(_MAX_ROWS, rows_that_fit))


def code_type(widest: int) -> type[np.uint8] | type[np.uint32]:
    """The type for the codes of columns with up to `widest` codes each."""
    return np.uint8 if widest <= _CODES_IN_A_BYTE else np.uint32


class Block(NamedTuple):
    """Rows stored column by column."""

    codes: Array  # (n_categorical, n_rows)
    numbers: Array  # (n_numeric, n_rows); NaN where missing
    weights: Array = _NO_WEIGHTS  # (n_rows,), or empty if every row weighs 1
    start: int = 0  # the index of the first row in the table

    @property
    def size(self) -> int:
        """The number of rows."""
        return int(self.codes.shape[1])

    @property
    def row_weights(self) -> Array:
        """Weights of shape (n_rows,), even if the block has none."""
        return self.weights if len(self.weights) else np.ones(self.size)

    def take(self, rows: Array) -> "Block":
        """A new block of the rows with these indices."""
        weights = self.weights[rows] if len(self.weights) else self.weights
        return Block(self.codes.take(rows, axis=1), self.numbers.take(rows, axis=1), weights)

    def unweighted(self) -> "Block":
        return self._replace(weights=_NO_WEIGHTS)

    def all_missing(self) -> Array:
        """A mask of the rows in which every cell is missing or unseen. With no columns there are no such rows."""
        if len(self.codes) + len(self.numbers) == 0:
            return np.zeros(self.size, bool)
        is_missing: Array = self.codes.max(axis=0, initial=0) < FIRST_LEVEL
        for column in self.numbers:
            if not is_missing.any():
                break
            is_missing &= np.isnan(column)
        return is_missing


def concatenate(blocks: Sequence[Block]) -> Block:
    """The rows of all the blocks, in order."""
    if len(blocks) == 1:
        return blocks[0]
    return Block(
        np.concatenate([block.codes for block in blocks], axis=1),
        np.concatenate([block.numbers for block in blocks], axis=1),
        np.concatenate([block.weights for block in blocks]),
    )


def unique_rows(block: Block) -> tuple[Block, Array]:
    """The distinct rows in lexical order with their summed weights, and each row's index among them.

    A fit to the result cannot depend on row order, or on whether a row was repeated or weighted.
    Rows of no weight are left out, and their index is -1.
    """
    weights = block.row_weights
    kept = np.flatnonzero(weights > 0)
    inverse = _lexical_ranks(block if len(kept) == block.size else block.take(kept))
    first_rows = np.empty(inverse.max(initial=-1) + 1, np.intp)
    first_rows[inverse[::-1]] = np.arange(len(kept))[::-1]

    distinct = block.take(kept[first_rows])._replace(weights=np.bincount(inverse, weights[kept]))
    indices = np.full(block.size, -1)
    indices[kept] = inverse
    return distinct, indices


def _lexical_ranks(block: Block) -> Array:
    """Each row's index among the sorted distinct rows, with missing numbers first.

    Columns are appended to a whole number as its digits, since numbers sort many times faster than rows do.
    """
    keys = np.zeros(block.size, np.int64)
    n_keys = 1
    for digits, n_digits in _columns_as_digits(block):
        if n_keys * n_digits > _MAX_KEYS:
            keys, n_keys = _ranks(keys)
            if n_keys == block.size:  # no later column can change the order
                return keys
        keys *= n_digits
        keys += digits
        n_keys *= n_digits
    ranks, _ = _ranks(keys)
    return ranks


def _columns_as_digits(block: Block) -> Iterator[tuple[Array, int]]:
    """Each column as whole numbers in the same order, and how many of those there may be."""
    for codes, highest in zip(block.codes, block.codes.max(axis=1, initial=0).tolist(), strict=True):
        yield codes, highest + 1
    for numbers in block.numbers:
        digits, n_digits = _ranks(np.where(np.isnan(numbers), -np.inf, numbers))
        yield digits, n_digits
        if n_digits == block.size:
            return


def _ranks(values: Array) -> tuple[Array, int]:
    distinct, ranks = np.unique(values, return_inverse=True)
    return ranks, len(distinct)
