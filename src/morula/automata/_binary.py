"""The five-neighbour binary automata of the paper's baseline, with a null boundary."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from morula._kernels.cycles import trace_cycles
from morula._types import Array
from morula.errors import MorulaError

BINARY_RULES = (517136850, 517140690, 2018212020)  # reversible on 6 to 13 cells

_RADIUS = 2  # neighbours on each side of a cell
_N_NEIGHBOURHOODS = 2 ** (2 * _RADIUS + 1)
_CACHED_TABLES = 64  # tables of cycles kept in memory, one for each rule and number of cells


@dataclass(frozen=True)
class BinaryRule:
    """Bit i of `number` is the next state of a cell whose neighbourhood spells i."""

    number: int
    base = 2

    def __post_init__(self) -> None:
        if not isinstance(self.number, int | np.integer) or not 0 <= self.number < 2**_N_NEIGHBOURHOODS:
            raise MorulaError(f"A five-neighbour binary rule is a whole number below 2^32, not {self.number!r}.")

    def __str__(self) -> str:
        return str(self.number)

    def cycle_ids(self, configurations: Array, n: int) -> Array:
        """The cycle of each configuration of n cells, given as a number below 2^n."""
        ids: Array = _cycle_table(int(self.number), n)[configurations]
        return ids


@lru_cache(maxsize=_CACHED_TABLES)
def _cycle_table(number: int, n_cells: int) -> Array:
    """The cycle of every configuration, of shape (2 ** n_cells,)."""
    n_configurations = 2**n_cells
    padded = np.arange(n_configurations) << _RADIUS  # the cells past the boundary are 0
    successors = np.zeros(n_configurations, np.int64)
    for cell in range(n_cells):
        neighbourhoods = (padded >> cell) & (_N_NEIGHBOURHOODS - 1)
        next_states = (number >> neighbourhoods) & 1
        successors += next_states << cell

    cycles_and_phases, lengths = trace_cycles(successors.astype(np.int32))
    if lengths.sum() != n_configurations:
        raise MorulaError(f"Binary rule {number} is not reversible on {n_cells} cells.")
    return cycles_and_phases[:, 0]


def gray_bits(bins: Array) -> Array:
    """Four bins as 00, 01, 11, 10, so that neighbours differ in one bit.

    `bins` has shape (n_columns, n_rows), and the result (2 * n_columns, n_rows).
    """
    gray = bins ^ (bins >> 1)
    high_bits = gray >> 1
    low_bits = gray & 1
    return np.stack([high_bits, low_bits], axis=1).reshape(-1, bins.shape[1])
