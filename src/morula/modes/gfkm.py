"""Genetic fuzzy k-modes, in which an individual is a membership matrix and crossover is one FKM step.

A matrix matters only through its counts Σ u^α, and after crossover it is fixed by its modes. So the counts
are computed once for each set of modes, and mutation is a correction for the few rows that it redraws.
"""

from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from morula.arrays import Array
from morula.blocks.block import Block
from morula.blocks.threads import ordered_map
from morula.genetic.evolve import Brood, Schedule, evolve
from morula.genetic.operators import rank_fitness
from morula.geometry.layout import Tally
from morula.kernels.counts import corrected_modes
from morula.modes.prototypes import Prototypes
from morula.modes.seeding import random_rows

_PRESSURE = 0.1


@dataclass
class FuzzyPopulation:
    rows: Block
    founder: Prototypes
    mutation: float
    threads: int = 1
    _tallies: dict[bytes, Tally] = field(default_factory=dict)

    def search(self, size: int, schedule: Schedule, rng: np.random.Generator) -> tuple[Prototypes, int]:
        """The best modes found, and the generations it took.

        Individuals start from rows of the table: from random memberships they collapse into one cluster.
        """
        founder, none = self.founder, self.founder.select(np.zeros(0, int))
        others = [random_rows(self.rows, founder.layout, founder.column_costs, founder.k, rng) for _ in range(size - 1)]
        genes = np.array([founder.modes] + [none.joined(_filled(rows, founder.k)).modes for rows in others])
        costs = np.fromiter(ordered_map(self._objective, list(genes), self.threads), float)
        modes, history = evolve(self, Brood.of(genes, costs), schedule, rng)
        return self._with(modes), len(history) - 1

    def fitness(self, costs: Array) -> Array:
        return rank_fitness(costs, _PRESSURE)

    def breed(self, genes: Array, fitness: Array, parents: Array, rng: np.random.Generator) -> Brood:
        families: dict[bytes, list[int]] = {}
        for parent in parents:
            families.setdefault(genes[parent].tobytes(), []).append(parent)
        new = [key for key in families if key not in self._tallies]
        found = ordered_map(lambda key: self._with(genes[families[key][0]]).tally(self.rows), new, self.threads)
        known = self._tallies | dict(zip(new, found, strict=True))
        self._tallies = {key: known[key] for key in families}
        broods = [self.children(genes[kin[0]], known[key], len(kin), rng) for key, kin in families.items()]
        fittest = min(families, key=lambda key: known[key].objective)
        modes, costs = (np.concatenate(part) for part in zip(*broods, strict=True))
        return Brood(modes, costs, genes[families[fittest][0]], known[fittest].objective)

    def children(self, modes: Array, tally: Tally, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """The modes and objectives of `count` mutants of the memberships that `modes` give."""
        parent, layout, alpha = self._with(modes), self.founder.layout, self.founder.fuzziness or 1.0
        cells = count * self.rows.size
        child, row = np.divmod(np.sort(rng.choice(cells, rng.binomial(cells, self.mutation), False)), self.rows.size)
        redrawn = self.rows.take(row)
        drawn = rng.random((len(row), parent.k))
        drawn /= drawn.sum(axis=1, keepdims=True)
        changes = (drawn**alpha - parent.memberships(redrawn) ** alpha) * redrawn.weights[:, None]
        ends = np.searchsorted(child, np.arange(count + 1))
        return corrected_modes(
            tally.counts,
            layout.offsets,
            layout.first_level,
            parent.column_costs,
            redrawn.codes,
            changes,
            ends,
        )

    def _with(self, modes: Array) -> Prototypes:
        return replace(self.founder, modes=modes)

    def _objective(self, modes: Array) -> float:
        return float((self._with(modes).row_objectives(self.rows) * self.rows.weights).sum())


def _filled(rows: Block, k: int) -> Block:
    """Repeated up to k, for when given centres outnumber the distinct rows."""
    return rows.take(np.arange(k) % rows.size)
