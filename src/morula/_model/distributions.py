"""How each fitted column's cells fall into a few groups, so that later rows can be compared with the training rows."""

from typing import NamedTuple

import msgspec
import numpy as np

from morula._blocks.block import FIRST_LEVEL, MISSING, Block
from morula._kernels.recode import bin_codes
from morula._model.layout import Layout
from morula._model.profile import fitted_shape
from morula._table.schema import Schema
from morula._types import Array

_QUANTILES = np.array([0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99])
N_RANGE_CODES = FIRST_LEVEL + len(_QUANTILES) + 1
_MAX_BLOCK_ROWS = 8_000  # that are counted of one block; more would show no further change that matters


class CellCounts(NamedTuple):
    """Of some new rows. Over blocks the arrays and numbers add up."""

    counts: Array  # (n_codes,), scaled to all the rows
    n_counted: int  # the rows that were looked at
    sums: Array  # (n_numeric,), scaled likewise
    extremes: list[Array]  # for each block, (2, n_numeric): the lowest and the highest numbers


class Distributions(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Of a sample of the training rows, without their survey weights, since new rows are counted without any."""

    counts: Array  # (n_codes,): the codes of each column that has levels, and then the ranges of each number
    edges: Array  # (n_numeric, n_edges): between ranges. Each lies between two values, and is none of them

    @classmethod
    def of_sample(cls, schema: Schema, sample: Block) -> "Distributions":
        _, n_numeric = fitted_shape(schema)
        edges = [_edges(numbers, sample.weights) for numbers in sample.numbers[:n_numeric]]
        empty = cls(np.zeros(0), np.reshape(edges, (n_numeric, len(_QUANTILES))))
        return cls(empty._count(schema, sample), empty.edges)

    def count(self, schema: Schema, block: Block) -> CellCounts:
        """New rows, in the same groups."""
        n_rows = block.size
        if n_rows > _MAX_BLOCK_ROWS:
            block = block.take(np.sort(np.random.default_rng(0).choice(n_rows, _MAX_BLOCK_ROWS, replace=False)))
        scale = n_rows / max(block.size, 1)
        extremes = [reduce(block.numbers, axis=1, initial=np.nan) for reduce in (np.fmin.reduce, np.fmax.reduce)]
        sums = np.nansum(block.numbers, axis=1)
        return CellCounts(scale * self._count(schema, block), block.size, scale * sums, [np.array(extremes)])

    def fits(self, schema: Schema) -> bool:
        _, n_numeric = fitted_shape(schema)
        has_counts = self.counts.shape == (layout_of(schema).offsets[-1],) and bool((self.counts >= 0).all())
        return has_counts and self.edges.shape == (n_numeric, len(_QUANTILES))

    def _count(self, schema: Schema, block: Block) -> Array:
        of_levels, _ = fitted_shape(schema)
        ranges = np.empty((len(self.edges), block.size), block.codes.dtype)
        for numbers, edges, out in zip(block.numbers, self.edges, ranges, strict=False):
            bin_codes(numbers, edges, MISSING, out=out)
        codes = np.vstack([block.codes[: of_levels.n_categorical], ranges])
        counts: Array = layout_of(schema).overall_stats(Block(codes, block.numbers[:0], block.weights)).counts[:, 0]
        return counts


def layout_of(schema: Schema) -> Layout:
    of_levels, n_numeric = fitted_shape(schema)
    return Layout.of([*np.diff(of_levels.offsets).tolist(), *[N_RANGE_CODES] * n_numeric])


def _edges(numbers: Array, weights: Array) -> Array:
    """Just above each quantile, but just below the first. So a common lowest or highest value is inside them."""
    present = ~np.isnan(numbers)
    values, inverse = np.unique(numbers[present], return_inverse=True)
    if not len(values):
        return np.zeros(len(_QUANTILES))
    cumulative = np.cumsum(np.bincount(inverse, weights[present]))
    above = np.searchsorted(cumulative, _QUANTILES * cumulative[-1]) + 1
    above[0] -= 1
    padded = np.pad(values, 1, "reflect", reflect_type="odd") if len(values) > 1 else values + np.array([-1, 0, 1])
    edges: Array = (padded[above] + padded[above + 1]) / 2
    return edges
