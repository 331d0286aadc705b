"""The cycles of a rule modulo one prime, cached.

Z10 = Z2 x Z5, so a decimal rule is one rule modulo 2 and one modulo 5, and its cycles follow from theirs.
"""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from morula._kernels.cycles import successors, trace_cycles
from morula._types import Array

PRIMES = (2, 5)

# Many small tables of cycles stay in memory, but only a few large ones.
_MAX_SMALL_TABLE = 5**8  # configurations
_CACHED_SMALL_TABLES = 128
_CACHED_LARGE_TABLES = 4


class CycleTable(NamedTuple):
    cycles_and_phases: Array  # (n_configurations, 2); the cycle is -1 for a configuration that is on no cycle
    lengths: Array  # (n_cycles,)

    @property
    def is_reversible(self) -> bool:
        """Whether every configuration is on a cycle."""
        return bool(self.lengths.sum() == len(self.cycles_and_phases))


def cycle_table(coefficients: tuple[int, ...], prime: int, n_cells: int) -> CycleTable:
    """Where each configuration modulo the prime lies on the rule's cycles."""
    cached_trace = _trace_small if prime**n_cells <= _MAX_SMALL_TABLE else _trace_large
    return cached_trace(_modulo(coefficients, prime), prime, n_cells)


def cycle_spectrum(coefficients: tuple[int, ...], prime: int, n_cells: int) -> dict[int, int]:
    """The number of cycles of each length, modulo the prime."""
    return _count_lengths(_modulo(coefficients, prime), prime, n_cells)


def _modulo(coefficients: tuple[int, ...], prime: int) -> tuple[int, ...]:
    """Rules that are equal modulo the prime share their entries in the caches."""
    return tuple(coefficient % prime for coefficient in coefficients)


def _trace(coefficients: tuple[int, ...], prime: int, n_cells: int) -> CycleTable:
    next_configurations = successors(np.array(coefficients), prime, int(n_cells))
    cycles_and_phases, lengths = trace_cycles(next_configurations)
    return CycleTable(cycles_and_phases, lengths)


_trace_small = lru_cache(maxsize=_CACHED_SMALL_TABLES)(_trace)
_trace_large = lru_cache(maxsize=_CACHED_LARGE_TABLES)(_trace)


@cache
def _count_lengths(coefficients: tuple[int, ...], prime: int, n_cells: int) -> dict[int, int]:
    lengths, counts = np.unique(_trace(coefficients, prime, n_cells).lengths, return_counts=True)
    return dict(zip(lengths.tolist(), counts.tolist(), strict=True))
