"""The ways in which one column of a table becomes one dimension of a space."""

from typing import ClassVar

import msgspec
import numpy as np

from morula._blocks.block import FIRST_LEVEL, MISSING, Block
from morula._kernels.recode import bin_codes, look_up, rescale
from morula._limits import MAX_NUMBER
from morula._table.cells import Value
from morula._table.schema import Column
from morula._types import Array

_SIGNIFICANT_DIGITS = 15  # fewer than a float holds, which drops the rounding left by scaling there and back


class Feature(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One dimension of a space.

    Each subclass has `fill`, which writes the feature for a block of the table into `out` of shape (n_rows,), and
    `value`, which turns one code or scaled number back into a value of the column.
    """

    column: str
    column_index: int = msgspec.field(name="place")  # in the codes or the numbers of the table's blocks
    weight: float


class Levels(Feature, frozen=True, tag="Levels"):
    """A column's own codes."""

    width: int  # the number of codes, with those for unseen and missing values
    skipped_codes: tuple[int, ...] = ()  # that only say that the question was not asked, and so count as missing
    boxes: tuple[int, ...] = ()  # for a tick box, the places of its question's boxes, if no tick at all is no answer

    def fill(self, block: Block, out: Array) -> None:
        out[:] = block.codes[self.column_index]
        for code in self.skipped_codes:
            out[out == code] = MISSING
        if self.boxes:
            out[block.codes[list(self.boxes)].max(axis=0) <= FIRST_LEVEL] = MISSING

    def value(self, column: Column, code: int) -> Value | None:
        return column.levels[code - FIRST_LEVEL] if code >= FIRST_LEVEL else None


class OneOf(Feature, frozen=True, tag="OneOf"):
    """Dummies as the one column that they stand for: level 0 if none is on, and else 1 + the first that is."""

    ON: ClassVar[int] = FIRST_LEVEL + 1  # the code of a flag's second level

    columns: tuple[str, ...]
    column_indices: tuple[int, ...] = msgspec.field(name="places")

    @property
    def width(self) -> int:
        """The number of codes, with those for unseen and missing values."""
        return FIRST_LEVEL + 1 + len(self.columns)

    def fill(self, block: Block, out: Array) -> None:
        flags = block.codes[list(self.column_indices)]
        out[:] = np.where(flags.min(axis=0) < FIRST_LEVEL, MISSING, FIRST_LEVEL)
        for position in reversed(range(len(flags))):
            out[flags[position] == self.ON] = FIRST_LEVEL + 1 + position

    def value(self, column: Column, code: int) -> Value | None:
        """The name of the dummy that is on."""
        return self.columns[code - FIRST_LEVEL - 1] if code > FIRST_LEVEL else None


class Bins(Feature, frozen=True, tag="Bins"):
    """Numbers as the codes of ranges."""

    edges: Array  # (n_bins - 1,)
    middles: Array  # (n_bins,): the value that stands for each bin

    @property
    def width(self) -> int:
        """The number of codes, with those for unseen and missing values."""
        return FIRST_LEVEL + len(self.middles)

    def fill(self, block: Block, out: Array) -> None:
        bin_codes(block.numbers[self.column_index], self.edges, MISSING, out=out)

    def value(self, column: Column, code: int) -> Value | None:
        return float(self.middles[code - FIRST_LEVEL]) if code >= FIRST_LEVEL else None


class Scaled(Feature, frozen=True, tag="Scaled"):
    """Numbers, or the positions of levels, as (x - centre) / scale after clipping to [low, high].

    With an `origin`, log(x - origin) stands for x.
    """

    positions: Array | None = None  # for an ordinal column, where each code lies on its scale
    centre: float = 0.0
    scale: float = 1.0
    low: float = -MAX_NUMBER
    high: float = MAX_NUMBER
    origin: float | None = None

    def raw_values(self, block: Block) -> Array:
        """The numbers or positions before clipping and scaling, of shape (n_rows,)."""
        if self.positions is None:
            numbers: Array = block.numbers[self.column_index]
            return numbers
        positions = np.empty(block.size)
        look_up(block.codes[self.column_index], self.positions, out=positions)
        return positions

    def fill(self, block: Block, out: Array) -> None:
        raw = self.raw_values(block)
        if self.origin is None:
            rescale(raw, self.low, self.high, self.centre, self.scale, out=out)
        else:
            rescale(raw, self.low, self.high, self.origin, 1.0, out=out)  # clip, and subtract the origin
            rescale(np.log(out), -np.inf, np.inf, self.centre, self.scale, out=out)

    def values(self, block: Block) -> Array:
        """The scaled numbers, of shape (n_rows,)."""
        scaled = np.empty(block.size)
        self.fill(block, scaled)
        return scaled

    def value(self, column: Column, scaled: float) -> Value | None:
        number = scaled * self.scale + self.centre
        if np.isnan(number):
            return None
        if self.positions is not None:
            nearest_level = np.abs(self.positions[FIRST_LEVEL:] - number).argmin()
            return column.levels[int(nearest_level)]
        return float(f"{number:.{_SIGNIFICANT_DIGITS}g}")
