"""One of the 10^8 decimal first-degree rules, on a line of cells with a null boundary."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np

from morula._kernels.cycles import decimal_cycle_ids, injective_lengths, successors, trace_cycles
from morula._types import Array
from morula.automata._chaos import Chaos
from morula.errors import MorulaError

MOST_CELLS = 10  # cycles are tabled modulo 5, which takes 5^n entries
PRIMES = (2, 5)


@dataclass(frozen=True, order=True, init=False, repr=False)
class Rule:
    """R(x, y, z) = c0 xyz + c1 xy + c2 xz + c3 yz + c4 x + c5 y + c6 z + c7 (mod 10), the paper's Eq. 1.

    Give the coefficients, or their digits without the leading zeros: `Rule(1781)` is ⟨0,0,0,0,1,7,8,1⟩.
    """

    coefficients: tuple[int, ...]
    base = 10

    def __init__(self, name: "Rule | int | str | Sequence[int] | Array") -> None:
        if isinstance(name, Rule | int | str | np.integer):
            digits = list(re.sub(r"[\s,<>⟨⟩()\[\]]", "", str(name)))
        else:
            digits = [str(coefficient) for coefficient in name]
        if not 0 < len(digits) <= 8 or any(digit not in set("0123456789") for digit in digits):
            raise MorulaError(f"A rule is up to eight coefficients from 0 to 9, such as 1781, not {name!r}.")
        object.__setattr__(self, "coefficients", (0,) * (8 - len(digits)) + tuple(map(int, digits)))

    def __str__(self) -> str:
        return "".join(map(str, self.coefficients[4 if self.is_affine else 0 :]))

    def __repr__(self) -> str:
        return f"Rule({str(self)!r})"

    @cached_property
    def table(self) -> Array:
        """The next state for each RMT, from 0 to 999."""
        x, y, z = np.indices((10, 10, 10)).reshape(3, -1)
        terms = np.array([x * y * z, x * y, x * z, y * z, x, y, z, np.ones_like(x)])
        return np.asarray(np.array(self.coefficients) @ terms % 10, np.uint8)

    @property
    def rmt_string(self) -> str:
        """The table as the paper prints it, RMT 999 first."""
        return "".join(map(str, self.table[::-1]))

    @property
    def is_affine(self) -> bool:
        return not any(self.coefficients[:4])

    @property
    def is_left_permutive(self) -> bool:
        return self.chaos.right_propagation == 1

    @property
    def is_right_permutive(self) -> bool:
        return self.chaos.left_propagation == 1

    @property
    def self_replicating_rmts(self) -> list[int]:
        return [rmt for rmt, state in enumerate(self.table.tolist()) if state == rmt // 10 % 10]

    @cached_property
    def chaos(self) -> Chaos:
        return Chaos.of(self.table)

    def step(self, cells: Any) -> Array:
        """The next configuration, of a string of digits or of each row of an array of them."""
        digits = _digits(cells)
        edged = np.pad(digits, [(0, 0)] * (digits.ndim - 1) + [(1, 1)])
        stepped: Array = self.table[100 * edged[..., :-2] + 10 * edged[..., 1:-1] + edged[..., 2:]]
        return stepped

    def evolve(self, cells: Any, steps: int) -> Array:
        """[time, cell], starting with the configuration itself."""
        history = [_digits(cells)]
        for _ in range(steps):
            history.append(self.step(history[-1]))
        return np.array(history)

    def is_reversible(self, n: int) -> bool:
        """On n cells. Z10 = Z2 x Z5, so it is if it is both modulo 2 and modulo 5."""
        _check_cells(n, 100_000)
        return all(injective_lengths(np.array([self.coefficients]), prime, n)[0, n] for prime in PRIMES)

    def cycle_ids(self, configurations: Any, n: int) -> Array:
        """For configurations given as numbers below 10^n: equal ids for those that reach each other."""
        _check_cells(n, MOST_CELLS)
        states = np.asarray(configurations)
        if states.size and (states.dtype.kind not in "iu" or states.min() < 0 or states.max() >= 10**n):
            raise MorulaError(f"Configurations of {n} cells are whole numbers from 0 to {10**n - 1}.")
        tables = [table for prime in PRIMES for table in _cycles(self._modulo(prime), prime, n)]
        if tables[1].sum() != 2**n or tables[3].sum() != 5**n:
            raise MorulaError(f"Rule {self} is not reversible on {n} cells, so some configurations are on no cycle.")
        return decimal_cycle_ids(states.astype(np.int64, copy=False).ravel(), n, *tables).reshape(states.shape)

    def spectrum(self, n: int) -> dict[int, int]:
        """How many cycles there are of each length. Lengths a and b combine into gcd(a, b) of lcm(a, b)."""
        _check_cells(n, MOST_CELLS)
        twos, fives = (_spectrum(self._modulo(prime), prime, n) for prime in PRIMES)
        counts: Counter[int] = Counter()
        for a, of_a in twos.items():
            for b, of_b in fives.items():
                counts[math.lcm(a, b)] += of_a * of_b * math.gcd(a, b)
        return dict(sorted(counts.items()))

    def cycle_count(self, n: int) -> int:
        return sum(self.spectrum(n).values())

    def longest_cycle(self, n: int) -> int:
        return max(self.spectrum(n))

    def _modulo(self, prime: int) -> tuple[int, ...]:
        return tuple(c % prime for c in self.coefficients)


def _digits(cells: Any) -> Array:
    digits = np.array([ord(digit) - ord("0") for digit in cells] if isinstance(cells, str) else cells)
    if not digits.ndim or digits.dtype.kind not in "iu" or digits.min() < 0 or digits.max() > 9:
        raise MorulaError(f"A configuration is a string or an array of digits, not {cells!r}.")
    return digits.astype(np.int64)


def _check_cells(n: int, most: int) -> None:
    if not isinstance(n, int | np.integer) or not 1 <= n <= most:
        raise MorulaError(f"The number of cells must be from 1 to {most:,}, not {n!r}.")


def _traced(coefficients: tuple[int, ...], prime: int, n: int) -> tuple[Array, Array]:
    return trace_cycles(successors(np.array(coefficients), prime, int(n)))


_small_cycles, _large_cycles = lru_cache(maxsize=128)(_traced), lru_cache(maxsize=4)(_traced)


def _cycles(coefficients: tuple[int, ...], prime: int, n: int) -> tuple[Array, Array]:
    return (_small_cycles if prime**n <= 5**8 else _large_cycles)(coefficients, prime, n)


@cache
def _spectrum(coefficients: tuple[int, ...], prime: int, n: int) -> dict[int, int]:
    lengths, counts = np.unique(_traced(coefficients, prime, n)[1], return_counts=True)
    return dict(zip(lengths.tolist(), counts.tolist(), strict=True))
