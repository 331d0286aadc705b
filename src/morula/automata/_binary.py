"""The five-neighbour binary automata of the paper's baseline, with a null boundary."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from morula._kernels.cycles import trace_cycles
from morula._types import Array
from morula.errors import MorulaError

BINARY_RULES = (517136850, 517140690, 2018212020)  # reversible on 6 to 13 cells


@dataclass(frozen=True)
class BinaryRule:
    """Bit i of `number` is the next state of a cell whose neighbourhood spells i."""

    number: int
    base = 2

    def __post_init__(self) -> None:
        if not isinstance(self.number, int | np.integer) or not 0 <= self.number < 2**32:
            raise MorulaError(f"A five-neighbour binary rule is a whole number below 2^32, not {self.number!r}.")

    def __str__(self) -> str:
        return str(self.number)

    def cycle_ids(self, configurations: Array, n: int) -> Array:
        ids: Array = _cycles(int(self.number), n)[configurations]
        return ids


@lru_cache(maxsize=64)
def _cycles(number: int, n: int) -> Array:
    edged = np.arange(2**n) << 2
    images = sum((number >> (edged >> cell & 31) & 1) << cell for cell in range(n))
    places, lengths = trace_cycles(np.asarray(images, np.int32))
    if lengths.sum() != 2**n:
        raise MorulaError(f"Binary rule {number} is not reversible on {n} cells.")
    return places[:, 0]


def gray_bits(bins: Array) -> Array:
    """[bit, row] from `bins[column, row]`: four bins as 00, 01, 11, 10, so that neighbours differ in one bit."""
    gray = bins ^ (bins >> 1)
    return np.stack([gray >> 1, gray & 1], axis=1).reshape(-1, bins.shape[1])
