"""Decimal first-degree cellular automata: their rules, their cycles, and the selection of rules for clustering.

Sections, equations and tables are those of Vikrant, Narodia and Bhattacharjee, "Gödel Number based Clustering Algorithm
with Decimal First Degree Cellular Automata". docs/automata.md has a worked example.

Attributes
----------
PUBLISHED : tuple of Rule
    The 28 distinct rules of Table 15, which are the default candidates for clustering.
STAGES : dict
    The stages that `selected` takes, by name. Each has a `description`.

Examples
--------
>>> from morula.automata import PUBLISHED, STAGES
>>> len(PUBLISHED), PUBLISHED[0]
(28, Rule('1781'))
>>> STAGES["common"].description
'reversible on 6 to 10 cells'
"""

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
