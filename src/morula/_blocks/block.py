"""A run of rows as the kernels take them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from morula._types import Array

UNSEEN, MISSING, FIRST_LEVEL = 0, 1, 2

_MOST_ROWS = 131_200  # not a power of two, which would put every column in the same cache sets
_MOST_CELLS = 8_000_000
_NO_WEIGHTS = np.zeros(0)


def block_rows(columns: int) -> int:
    """Rows in a block. It depends on the table alone, so every back end adds the same partial sums."""
    return max(1_000, min(_MOST_ROWS, _MOST_CELLS // max(columns, 1)))


def code_type(widest: int) -> type[np.uint8] | type[np.uint32]:
    """The type that holds the codes of columns with up to `widest` codes each."""
    return np.uint8 if widest <= 256 else np.uint32


class Block(NamedTuple):
    """`codes[column, row]` and `numbers[column, row]`. A blank number is NaN; empty `weights` mean 1."""

    codes: Array
    numbers: Array
    weights: Array = _NO_WEIGHTS
    start: int = 0

    @property
    def size(self) -> int:
        return int(self.codes.shape[1])

    @property
    def row_weights(self) -> Array:
        return self.weights if len(self.weights) else np.ones(self.size)

    def take(self, rows: Array) -> "Block":
        weights = self.weights[rows] if len(self.weights) else self.weights
        return Block(self.codes.take(rows, axis=1), self.numbers.take(rows, axis=1), weights)

    def unweighted(self) -> "Block":
        return self._replace(weights=_NO_WEIGHTS)

    def all_missing(self) -> Array:
        """Rows with no cell that the model knows."""
        if len(self.codes) + len(self.numbers) == 0:
            return np.zeros(self.size, bool)
        blank: Array = self.codes.max(axis=0, initial=0) < FIRST_LEVEL
        for column in self.numbers:
            if not blank.any():
                break
            blank &= np.isnan(column)
        return blank


def join(blocks: Sequence[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    return Block(
        np.concatenate([block.codes for block in blocks], axis=1),
        np.concatenate([block.numbers for block in blocks], axis=1),
        np.concatenate([block.weights for block in blocks]),
    )


def unique_rows(block: Block) -> tuple[Block, Array]:
    """The distinct rows in lexical order with their summed weights, and each row's place among them.

    What is fitted to the result cannot depend on row order, or on whether a row was repeated or weighted.
    Rows of no weight are left out, and their place is -1.
    """
    weights = block.row_weights
    live = np.flatnonzero(weights > 0)
    keys = np.ascontiguousarray(_sort_keys(block)[live])
    _, first, inverse = np.unique(keys.view(f"S{keys.shape[1]}").ravel(), return_index=True, return_inverse=True)
    places = np.full(block.size, -1)
    places[live] = inverse
    return block.take(live[first])._replace(weights=np.bincount(inverse, weights[live])), places


def _sort_keys(block: Block) -> Array:
    """Bytes for each row that compare as its values do."""
    bits = np.where(np.isnan(block.numbers), -np.inf, block.numbers + 0.0).view(np.int64)
    ordered = bits ^ ((bits >> 63) | np.iinfo(np.int64).min)
    planes = [np.ones((1, block.size), np.uint8), block.codes, ordered]
    big_endian = [np.ascontiguousarray(plane.T, plane.dtype.newbyteorder(">")) for plane in planes if len(plane)]
    return np.concatenate([plane.view(np.uint8) for plane in big_endian], axis=1)
