"""How information flows under a rule (section 2.4 of the paper)."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from morula._types import Array
from morula.automata import _rmts as rmts


class Chaos(NamedTuple):
    left_propagation: float  # Λp
    right_propagation: float  # ηp
    left_cooking: float  # Λc, over L-sets
    right_cooking: float  # ηc, over R-sets
    self_propagation: float  # Δp

    @property
    def p(self) -> tuple[float, float]:
        """The P parameter. A rule counts as chaotic from (0.75, 0.5) up."""
        left = self.left_propagation, max(self.right_propagation, self.right_cooking)
        right = self.right_propagation, max(self.left_propagation, self.left_cooking)
        return max(left, right)

    @classmethod
    def of(cls, table: Array) -> "Chaos":
        left, right, own = (
            propagation(table, _sets(kind, 100))
            for kind in (rmts.sibling_rmts, rmts.equivalent_rmts, rmts.self_equivalent_rmts)
        )
        cooking = [
            float((table[_sets(kind, 1000)] != table[:, None]).sum() / 82_000) for kind in (rmts.l_set, rmts.r_set)
        ]
        return cls(left, right, cooking[0], cooking[1], own)


def propagation(table: Array, sets: Array) -> float:
    """The share of pairs within a set of RMTs whose next states differ."""
    states = table[sets]
    return float((states[:, :, None] != states[:, None, :]).sum() / (len(sets) * 90))


@cache
def _sets(kind: Callable[[int], list[int]], count: int) -> Array:
    return np.array([kind(index) for index in range(count)])
