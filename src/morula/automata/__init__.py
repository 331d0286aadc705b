"""Decimal first-degree cellular automata and Gödel numbers. docs/automata.md explains both."""

from morula.automata._chaos import Chaos
from morula.automata._plots import plot_cycles, plot_space_time
from morula.automata._rmts import equivalent_rmts, l_set, r_set, self_equivalent_rmts, sibling_rmts
from morula.automata._rule import Rule
from morula.automata._selection import PUBLISHED, STAGES, count_reversible, reversible_rules, selected

__all__ = [
    "PUBLISHED",
    "STAGES",
    "Chaos",
    "Rule",
    "count_reversible",
    "equivalent_rmts",
    "l_set",
    "plot_cycles",
    "plot_space_time",
    "r_set",
    "reversible_rules",
    "selected",
    "self_equivalent_rmts",
    "sibling_rmts",
]
