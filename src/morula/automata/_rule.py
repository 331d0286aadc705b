"""One of the 10^8 decimal first-degree rules, on a line of cells with a null boundary."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from morula._kernels.cycles import decimal_cycle_ids, injective_lengths
from morula._types import Array
from morula.automata._chaos import Chaos
from morula.automata._cycles import PRIMES, cycle_spectrum, cycle_table
from morula.automata._rmts import N_STATE_PAIRS, N_STATES, rmt_states
from morula.errors import MorulaError

N_COEFFICIENTS = 8

_N_PRODUCT_TERMS = 4  # c0 to c3, which multiply two or three states
_MAX_CELLS_FOR_CYCLES = 10  # cycles are tabled modulo 5, which takes 5^n entries
_MAX_CELLS_FOR_REVERSIBILITY = 100_000  # this test needs no table, and takes time linear in the cells

_DIGITS = frozenset("0123456789")
_PUNCTUATION = re.compile(r"[\s,<>⟨⟩()\[\]]")


@dataclass(frozen=True, order=True, init=False, repr=False)
class Rule:
    """A decimal first-degree cellular automaton (Eq. 1 of the Gödel paper).

    A cell in state y, between cells in states x and z, goes to the state

        c0 xyz + c1 xy + c2 xz + c3 yz + c4 x + c5 y + c6 z + c7 (mod 10).

    The cells stand in a line, and those past its ends are always 0. Rules can be compared, sorted and hashed.

    Parameters
    ----------
    name : int, str, sequence of int or Rule
        The coefficients c0 to c7, each from 0 to 9, as a sequence or as digits. Leading zeros may be left out, so 1781
        is ⟨0,0,0,0,1,7,8,1⟩. Brackets, commas and spaces in a string are ignored.

    Attributes
    ----------
    coefficients : tuple of int
        All eight coefficients, c0 first.
    base : int
        The number of states, which is 10.

    Examples
    --------
    >>> from morula.automata import Rule
    >>> rule = Rule(1781)
    >>> rule.coefficients
    (0, 0, 0, 0, 1, 7, 8, 1)
    >>> rule.step("861440").tolist()
    [5, 9, 6, 2, 3, 5]
    >>> rule.is_reversible(6), rule.cycle_count(6)
    (True, 72)
    """

    coefficients: tuple[int, ...]
    base = N_STATES

    def __init__(self, name: "Rule | int | str | Sequence[int] | Array") -> None:
        object.__setattr__(self, "coefficients", _parse_coefficients(name))  # the class is frozen

    def __str__(self) -> str:
        shown = self.coefficients[_N_PRODUCT_TERMS:] if self.is_affine else self.coefficients
        return "".join(map(str, shown))

    def __repr__(self) -> str:
        return f"Rule({str(self)!r})"

    @cached_property
    def table(self) -> Array:
        """The next state for each rule min term (RMT) 100x + 10y + z, as an array of shape (1000,)."""
        x, y, z = np.indices((N_STATES, N_STATES, N_STATES)).reshape(3, -1)
        terms = np.array([x * y * z, x * y, x * z, y * z, x, y, z, np.ones_like(x)])
        next_states = (np.array(self.coefficients) @ terms) % N_STATES
        return np.asarray(next_states, np.uint8)

    @property
    def rmt_string(self) -> str:
        """The table as the paper prints it: 1,000 digits, RMT 999 first."""
        return "".join(map(str, self.table[::-1]))

    @property
    def is_affine(self) -> bool:
        """Whether c0 to c3 are all 0, so that no states are multiplied together."""
        return not any(self.coefficients[:_N_PRODUCT_TERMS])

    @property
    def is_left_permutive(self) -> bool:
        """Whether every change of the left neighbour alone changes a cell's next state."""
        return self.chaos.right_propagation == 1

    @property
    def is_right_permutive(self) -> bool:
        """Whether every change of the right neighbour alone changes a cell's next state."""
        return self.chaos.left_propagation == 1

    @property
    def self_replicating_rmts(self) -> list[int]:
        """The RMTs under which the centre cell keeps its state, in rising order."""
        rmts = []
        for rmt, next_state in enumerate(self.table.tolist()):
            _, own_state, _ = rmt_states(rmt)
            if next_state == own_state:
                rmts.append(rmt)
        return rmts

    @cached_property
    def chaos(self) -> Chaos:
        """The rates at which information flows under the rule (section 2.4 of the paper)."""
        return Chaos.of(self.table)

    def step(self, cells: Any) -> Array:
        """Apply the rule once to every cell.

        Parameters
        ----------
        cells : str or array-like of shape (..., n_cells)
            A configuration as a string or an array of digits, or one configuration in each row of an array.

        Returns
        -------
        next_cells : ndarray of shape (..., n_cells)
            The next state of each cell.

        Examples
        --------
        >>> from morula.automata import Rule
        >>> Rule(1000).step([[1, 2, 3], [4, 5, 6]]).tolist()
        [[0, 1, 2], [0, 4, 5]]
        """
        states = _parse_cells(cells)
        padded = np.zeros((*states.shape[:-1], states.shape[-1] + 2), np.int64)
        padded[..., 1:-1] = states
        rmts = N_STATE_PAIRS * padded[..., :-2] + N_STATES * states + padded[..., 2:]
        next_states: Array = self.table[rmts]
        return next_states

    def evolve(self, cells: Any, steps: int) -> Array:
        """Apply the rule repeatedly, and keep every configuration.

        Parameters
        ----------
        cells : str or array-like of shape (..., n_cells)
            The first configuration as a string or an array of digits, or one in each row of an array.
        steps : int
            How many times to apply the rule.

        Returns
        -------
        history : ndarray of shape (steps + 1, ..., n_cells)
            The configuration at each time, starting with `cells` itself.

        Examples
        --------
        >>> from morula.automata import Rule
        >>> Rule(1000).evolve("700", steps=2).tolist()
        [[7, 0, 0], [0, 7, 0], [0, 0, 7]]
        """
        history = [_parse_cells(cells)]
        for _ in range(steps):
            history.append(self.step(history[-1]))
        return np.array(history)

    def is_reversible(self, n: int) -> bool:
        """Tell whether every configuration has exactly one predecessor, and so lies on a cycle.

        Z10 = Z2 x Z5, so a rule is reversible if it is so both modulo 2 and modulo 5.

        Parameters
        ----------
        n : int
            The number of cells, from 1 to 100,000.

        Returns
        -------
        reversible : bool
            Whether the rule is reversible on n cells.

        Examples
        --------
        >>> from morula.automata import Rule
        >>> Rule(1781).is_reversible(6), Rule(200).is_reversible(6)
        (True, False)
        """
        _check_n_cells(n, _MAX_CELLS_FOR_REVERSIBILITY)
        rules = np.array([self.coefficients])
        return all(injective_lengths(rules, prime, n)[0, n] for prime in PRIMES)

    def cycle_ids(self, configurations: Any, n: int) -> Array:
        """Identify the cycle that each configuration lies on.

        Parameters
        ----------
        configurations : int or array-like of int
            Each is a number below 10^n, whose digits are the states of the cells.
        n : int
            The number of cells, from 1 to 10. The rule must be reversible on that many.

        Returns
        -------
        ids : ndarray of the same shape as `configurations`
            Integers that are equal for configurations that reach each other. They need not be consecutive.

        Examples
        --------
        >>> from morula.automata import Rule
        >>> ids = Rule(1781).cycle_ids([861_440, 596_235], 6)
        >>> bool(ids[0] == ids[1])
        True
        """
        _check_n_cells(n, _MAX_CELLS_FOR_CYCLES)
        numbers = np.asarray(configurations)
        if numbers.size and not _are_integers_below(numbers, N_STATES**n):
            raise MorulaError(f"Configurations of {n} cells are whole numbers from 0 to {N_STATES**n - 1}.")
        mod_2, mod_5 = (cycle_table(self.coefficients, prime, n) for prime in PRIMES)
        if not (mod_2.is_reversible and mod_5.is_reversible):
            raise MorulaError(f"Rule {self} is not reversible on {n} cells, so some configurations are on no cycle.")
        flat = numbers.astype(np.int64, copy=False).ravel()
        ids = decimal_cycle_ids(flat, n, mod_2.cycles_and_phases, mod_2.lengths, mod_5.cycles_and_phases, mod_5.lengths)
        return ids.reshape(numbers.shape)

    def spectrum(self, n: int) -> dict[int, int]:
        """Count the cycles of each length.

        Parameters
        ----------
        n : int
            The number of cells, from 1 to 10.

        Returns
        -------
        spectrum : dict of int to int
            The number of cycles by their length, shortest first.

        Examples
        --------
        Rule 101 adds 1 to every cell, so each configuration returns after ten steps.

        >>> from morula.automata import Rule
        >>> Rule(101).spectrum(3)
        {10: 100}
        """
        _check_n_cells(n, _MAX_CELLS_FOR_CYCLES)
        mod_2, mod_5 = (cycle_spectrum(self.coefficients, prime, n) for prime in PRIMES)
        counts: Counter[int] = Counter()
        # A cycle of length a modulo 2 and one of length b modulo 5 make gcd(a, b) cycles of length lcm(a, b).
        for a, count_a in mod_2.items():
            for b, count_b in mod_5.items():
                counts[math.lcm(a, b)] += count_a * count_b * math.gcd(a, b)
        return dict(sorted(counts.items()))

    def cycle_count(self, n: int) -> int:
        """Count the cycles of all lengths.

        Parameters
        ----------
        n : int
            The number of cells, from 1 to 10.

        Returns
        -------
        count : int
            The number of cycles on n cells.

        Examples
        --------
        >>> from morula.automata import Rule
        >>> Rule(1781).cycle_count(6)
        72
        """
        return sum(self.spectrum(n).values())

    def longest_cycle(self, n: int) -> int:
        """Find the length of the longest cycle.

        Parameters
        ----------
        n : int
            The number of cells, from 1 to 10.

        Returns
        -------
        length : int
            The number of configurations on the longest cycle on n cells.

        Examples
        --------
        >>> from morula.automata import Rule
        >>> Rule(1781).longest_cycle(6)
        15624
        """
        return max(self.spectrum(n))


def _parse_coefficients(name: Rule | int | str | Sequence[int] | Array) -> tuple[int, ...]:
    if isinstance(name, Rule | int | str | np.integer):
        digits = list(_PUNCTUATION.sub("", str(name)))
    else:
        digits = [str(coefficient) for coefficient in name]
    if not 0 < len(digits) <= N_COEFFICIENTS or not _DIGITS.issuperset(digits):
        raise MorulaError(f"A rule is up to eight coefficients from 0 to 9, such as 1781, not {name!r}.")
    leading_zeros = (0,) * (N_COEFFICIENTS - len(digits))
    return leading_zeros + tuple(map(int, digits))


def _parse_cells(cells: Any) -> Array:
    states = np.array([ord(digit) - ord("0") for digit in cells] if isinstance(cells, str) else cells)
    if not states.ndim or not _are_integers_below(states, N_STATES):
        raise MorulaError(f"A configuration is a string or an array of digits, not {cells!r}.")
    return states.astype(np.int64)


def _are_integers_below(values: Array, limit: int) -> bool:
    """Whether the values are integers from 0 to `limit - 1`."""
    return bool(values.dtype.kind in "iu" and values.min() >= 0 and values.max() < limit)


def _check_n_cells(n: int, max_cells: int) -> None:
    if not isinstance(n, int | np.integer) or not 1 <= n <= max_cells:
        raise MorulaError(f"The number of cells must be from 1 to {max_cells:,}, not {n!r}.")
