"""The ways in which one column of a table becomes one dimension of a space."""

import msgspec
import numpy as np

from morula._blocks.block import FIRST_LEVEL, MISSING, Block
from morula._kernels.recode import bin_codes, look_up, rescale
from morula._limits import MAX_NUMBER
from morula._table.cells import Value
from morula._table.schema import Column
from morula._types import Array


class Feature(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    column: str
    column_index: int = msgspec.field(name="place")  # in its plane of the table's blocks
    weight: float


class Levels(Feature, frozen=True, tag="Levels"):
    """A column's own codes."""

    width: int

    def fill(self, block: Block, out: Array) -> None:
        out[:] = block.codes[self.column_index]

    def value(self, column: Column, code: int) -> Value | None:
        return column.levels[code - FIRST_LEVEL] if code >= FIRST_LEVEL else None


class Bins(Feature, frozen=True, tag="Bins"):
    """Numbers as the codes of ranges."""

    edges: Array
    middles: Array

    @property
    def width(self) -> int:
        return FIRST_LEVEL + len(self.middles)

    def fill(self, block: Block, out: Array) -> None:
        bin_codes(block.numbers[self.column_index], self.edges, MISSING, out=out)

    def value(self, column: Column, code: int) -> Value | None:
        return float(self.middles[code - FIRST_LEVEL]) if code >= FIRST_LEVEL else None


class Scaled(Feature, frozen=True, tag="Scaled"):
    """Numbers, or the positions of levels, as (x - centre) / scale after clipping to [low, high].

    With an `origin`, log(x - origin) takes the place of x.
    """

    positions: Array | None = None
    centre: float = 0.0
    scale: float = 1.0
    low: float = -MAX_NUMBER
    high: float = MAX_NUMBER
    origin: float | None = None

    def raw_values(self, block: Block) -> Array:
        if self.positions is None:
            amounts: Array = block.numbers[self.column_index]
            return amounts
        look_up(block.codes[self.column_index], self.positions, out=(out := np.empty(block.size)))
        return out

    def fill(self, block: Block, out: Array) -> None:
        if self.origin is None:
            rescale(self.raw_values(block), self.low, self.high, self.centre, self.scale, out=out)
        else:
            rescale(self.raw_values(block), self.low, self.high, self.origin, 1.0, out=out)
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
