"""The DNA genetic search for the centres that the consensus k-means starts from (section 3.2.3)."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from morula.arrays import Array
from morula.blocks.block import Block
from morula.blocks.rows import Rows
from morula.blocks.threads import ordered_map
from morula.genetic import operators
from morula.genetic.evolve import Brood, Schedule, evolve, genetic_sample
from morula.membranes import Steps, Work
from morula.modes.lloyd import Settled, settle
from morula.modes.means import Means
from morula.modes.seeding import random_rows


@dataclass
class DnaPopulation:
    """A strand is k binary centres laid end to end, two bits to a base."""

    rows: Block
    none: Means
    k: int
    crossover: float
    mutation: float
    threads: int = 1
    _costs: dict[bytes, float] = field(default_factory=dict)

    def search(self, size: int, schedule: Schedule, rng: np.random.Generator) -> tuple[Means, list[float]]:
        self.k = min(self.k, self.rows.size)
        starts = [random_rows(self.rows, self.none.layout, self.none.number_costs, self.k, rng) for _ in range(size)]
        strands = np.array([operators.to_bases(self.none.joined(rows).shares[self._real].T.ravel()) for rows in starts])
        strand, history = evolve(self, self._assessed(strands), schedule, rng)
        return self.stepped(strand), history

    def fitness(self, costs: Array) -> Array:
        fitness: Array = 1 / (1 + costs)
        return fitness

    def breed(self, genes: Array, fitness: Array, parents: Array, rng: np.random.Generator) -> Brood:
        crossed = operators.one_point_crossover(genes[parents], self.crossover, rng)
        rates = operators.adaptive_rates(fitness, self.mutation)[parents]
        return self._assessed(operators.mutate_bases(crossed, rates, rng))

    def stepped(self, strand: Array) -> Means:
        """The strand's centres after one k-means step."""
        shares = np.zeros((len(self._real), self.k))
        shares[self._real] = operators.to_bits(strand, self.k * int(self._real.sum())).reshape(self.k, -1).T
        centres = replace(self.none, shares=shares, means=np.zeros((0, self.k)))
        return centres.moved(centres.tally(self.rows))

    def deviation(self, strand: Array) -> float:
        """Eq. 13: the sum of plain, not squared, distances."""
        return float((np.sqrt(self.stepped(strand).nearest(self.rows)[1]) * self.rows.weights).sum())

    @property
    def _real(self) -> Array:
        real: Array = self.none.layout.counted[:, 0] > 0
        return real

    def _assessed(self, strands: Array) -> Brood:
        distinct = {strand.tobytes(): strand for strand in strands}
        new = [key for key in distinct if key not in self._costs]
        found = ordered_map(self.deviation, [distinct[key] for key in new], self.threads)
        known = self._costs | dict(zip(new, found, strict=True))
        self._costs = {key: known[key] for key in distinct}
        return Brood.of(strands, np.array([known[strand.tobytes()] for strand in strands]))


def dna_consensus(
    rows: Rows,
    none: Means,
    k: int,
    size: int,
    crossover: float,
    mutation: float,
    schedule: Schedule,
    rng: np.random.Generator,
) -> Steps[tuple[Settled[Means], list[float]]]:
    """k-means on all rows from the best strand, and the search's best cost by generation."""
    population = DnaPopulation(genetic_sample(rows, k).gather(), none, k, crossover, mutation, rows.threads)
    start, history = yield Work(partial(population.search, size, schedule._replace(elite=0.1), rng))
    return (yield from settle(rows, start, k)), history
