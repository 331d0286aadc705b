"""The ways in which one column of a table becomes one dimension of a space."""

import msgspec
import numpy as np

from morula.arrays import Array
from morula.blocks.block import BLANK, FIRST_LEVEL, Block
from morula.kernels.recode import bin_codes, look_up, rescale
from morula.limits import MAX_NUMBER
from morula.table.cells import Value
from morula.table.schema import Column


class Feature(msgspec.Struct, frozen=True, tag=True):
    column: str
    place: int  # in its plane of the table's blocks
    weight: float


class Levels(Feature, frozen=True):
    """A column's own codes."""

    width: int

    def fill(self, block: Block, out: Array) -> None:
        out[:] = block.codes[self.place]

    def value(self, column: Column, code: int) -> Value | None:
        return column.levels[code - FIRST_LEVEL] if code >= FIRST_LEVEL else None


class Bins(Feature, frozen=True):
    """Numbers as the codes of ranges."""

    edges: Array
    middles: Array

    @property
    def width(self) -> int:
        return FIRST_LEVEL + len(self.middles)

    def fill(self, block: Block, out: Array) -> None:
        bin_codes(block.numbers[self.place], self.edges, BLANK, out=out)

    def value(self, column: Column, code: int) -> Value | None:
        return float(self.middles[code - FIRST_LEVEL]) if code >= FIRST_LEVEL else None


class Scaled(Feature, frozen=True):
    """Numbers, or the positions of levels, as (x - centre) / scale after clipping to [low, high].

    With an `origin`, log(x - origin) takes the place of x.
    """

    positions: Array | None = None
    centre: float = 0.0
    scale: float = 1.0
    low: float = -MAX_NUMBER
    high: float = MAX_NUMBER
    origin: float | None = None

    def amounts(self, block: Block) -> Array:
        if self.positions is None:
            amounts: Array = block.numbers[self.place]
            return amounts
        look_up(block.codes[self.place], self.positions, out=(out := np.empty(block.size)))
        return out

    def fill(self, block: Block, out: Array) -> None:
        if self.origin is None:
            rescale(self.amounts(block), self.low, self.high, self.centre, self.scale, out=out)
        else:
            rescale(self.amounts(block), self.low, self.high, self.origin, 1.0, out=out)
            rescale(np.log(out), -np.inf, np.inf, self.centre, self.scale, out=out)

    def values(self, block: Block) -> Array:
        self.fill(block, out := np.empty(block.size))
        return out

    def value(self, column: Column, scaled: float) -> Value | None:
        amount = scaled * self.scale + self.centre
        if np.isnan(amount):
            return None
        if self.positions is not None:
            return column.levels[int(np.abs(self.positions[FIRST_LEVEL:] - amount).argmin())]
        return float(f"{amount:.15g}")  # without the rounding left by scaling there and back


def weighted_quantiles(values: Array, weights: Array, shares: Array) -> Array:
    """The least values with at least those shares of the weight at or below them; NaN if there are none."""
    present = ~np.isnan(values)
    if not present.any():
        return np.full(len(shares), np.nan)
    order = np.argsort(values[present])
    running = np.cumsum(weights[present][order])
    quantiles: Array = values[present][order][np.searchsorted(running, shares * running[-1] * (1 - 1e-12))]
    return quantiles


def natural_bins(values: Array, weights: Array, bins: int) -> tuple[Array, Array]:
    """Like `equal_bins`, with the edges moved into the gaps between values by a one-dimensional k-means."""
    edges, middles = equal_bins(values, weights, bins)
    present = ~np.isnan(values)
    distinct, inverse = np.unique(values[present], return_inverse=True)
    if len(distinct) <= bins:
        return edges, middles
    mass = np.bincount(inverse, weights[present])
    tamed = distinct.clip(*weighted_quantiles(distinct, mass, np.array([0.02, 0.98])))  # outliers get no bin
    running, sums = np.cumsum(np.append(0, mass)), np.cumsum(np.append(0, mass * (tamed - tamed[0])))
    bounds = np.concatenate([[0], np.searchsorted(distinct, edges, "right"), [len(distinct)]])
    for _ in range(30):
        means = np.diff(sums[bounds]) / np.diff(running[bounds]) + tamed[0]
        moved = np.concatenate([[0], np.searchsorted(distinct, means[:-1] / 2 + means[1:] / 2, "right"), bounds[-1:]])
        if np.array_equal(moved, bounds) or (np.diff(moved) < 1).any():
            break
        bounds = moved
    halfway = np.searchsorted(running, (running[bounds[:-1]] + running[bounds[1:]]) / 2) - 1
    return distinct[bounds[1:-1] - 1] / 2 + distinct[bounds[1:-1]] / 2, distinct[halfway]


def equal_bins(values: Array, weights: Array, bins: int) -> tuple[Array, Array]:
    """Edges of up to `bins` ranges of equal weight, and a value from the middle of each."""
    present = ~np.isnan(values)
    distinct, inverse = np.unique(values[present], return_inverse=True)
    if len(distinct) <= bins:
        return distinct[:-1] / 2 + distinct[1:] / 2, distinct if len(distinct) else np.zeros(1)
    running = np.cumsum(np.bincount(inverse, weights[present]))
    tops = np.searchsorted(running, np.arange(1, bins) / bins * running[-1] * (1 - 1e-12))
    tops = np.unique(np.minimum(tops, len(distinct) - 2))
    bounds = np.concatenate([[0], running[tops], running[-1:]])
    return distinct[tops] / 2 + distinct[tops + 1] / 2, distinct[
        np.searchsorted(running, (bounds[:-1] + bounds[1:]) / 2)
    ]
