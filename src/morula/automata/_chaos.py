"""How information flows under a rule (section 2.4 of the paper)."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from morula._types import Array
from morula.automata._rmts import (
    N_RMTS,
    N_STATE_PAIRS,
    N_STATES,
    equivalent_rmts,
    l_set,
    r_set,
    self_equivalent_rmts,
    sibling_rmts,
)

_PAIRS_PER_SET = N_STATES * (N_STATES - 1)  # ordered pairs of different RMTs in a set of ten
_COOKING_SET_SIZE = (N_STATES - 1) ** 2 + 1  # the paper's divisor, although an L-set or R-set has 81 RMTs


class Chaos(NamedTuple):
    """The rates, from 0 to 1, at which information flows under a rule (section 2.4 of the paper).

    `Rule.chaos` gives them for a rule. Each parameter is also an attribute.

    Parameters
    ----------
    left_propagation : float
        Λp: how often a change of the right neighbour alone changes a cell's next state.
    right_propagation : float
        ηp: how often a change of the left neighbour alone changes a cell's next state.
    left_cooking : float
        Λc: how often the next state changes when the cell and its right neighbour both change, over the L-sets.
    right_cooking : float
        ηc: how often the next state changes when the cell and its left neighbour both change, over the R-sets.
    self_propagation : float
        Δp: how often a change of the cell alone changes its next state.

    Examples
    --------
    Under rule 1000 each cell copies its left neighbour, so information flows only to the right.

    >>> from morula.automata import Rule
    >>> chaos = Rule(1000).chaos
    >>> chaos.left_propagation, chaos.right_propagation, chaos.self_propagation
    (0.0, 1.0, 0.0)
    """

    left_propagation: float
    right_propagation: float
    left_cooking: float
    right_cooking: float
    self_propagation: float

    @property
    def p(self) -> tuple[float, float]:
        """The P parameter: the greater propagation, and the flow against it. From (0.75, 0.5) up a rule is chaotic."""
        leftwards = (self.left_propagation, max(self.right_propagation, self.right_cooking))
        rightwards = (self.right_propagation, max(self.left_propagation, self.left_cooking))
        return max(leftwards, rightwards)

    @classmethod
    def of(cls, table: Array) -> "Chaos":
        """Compute the rates of any decimal rule with three neighbours.

        Parameters
        ----------
        table : ndarray of shape (1000,)
            The next state for each RMT, such as `Rule.table`.

        Returns
        -------
        chaos : Chaos
            The five rates.

        Examples
        --------
        >>> import numpy as np
        >>> from morula.automata import Chaos
        >>> copy_the_right_neighbour = np.arange(1000) % 10
        >>> Chaos.of(copy_the_right_neighbour).p
        (1.0, 0.0)
        """
        return cls(
            left_propagation=propagation(table, _all_sets(sibling_rmts, N_STATE_PAIRS)),
            right_propagation=propagation(table, _all_sets(equivalent_rmts, N_STATE_PAIRS)),
            left_cooking=_cooking(table, _all_sets(l_set, N_RMTS)),
            right_cooking=_cooking(table, _all_sets(r_set, N_RMTS)),
            self_propagation=propagation(table, _all_sets(self_equivalent_rmts, N_STATE_PAIRS)),
        )


def propagation(table: Array, sets: Array) -> float:
    """The share of pairs within a set of RMTs whose next states differ. `sets` has shape (n_sets, 10)."""
    states = table[sets]
    n_differing = (states[:, :, None] != states[:, None, :]).sum()
    return float(n_differing / (len(sets) * _PAIRS_PER_SET))


def _cooking(table: Array, sets: Array) -> float:
    """How often an RMT's next state differs from that of an RMT in its set. `sets` has shape (1000, 81)."""
    n_differing = (table[sets] != table[:, None]).sum()
    return float(n_differing / (N_RMTS * _COOKING_SET_SIZE))


@cache
def _all_sets(set_of: Callable[[int], list[int]], n_sets: int) -> Array:
    return np.array([set_of(index) for index in range(n_sets)])
