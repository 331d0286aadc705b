"""The DNA genetic search for the centres that the consensus k-means starts from (section 3.2.3).

One partition from anyone's partitions: k-means on their one-hot labels, in memory linear in the rows.
"""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np

from morula._blocks.block import Block
from morula._blocks.rows import Rows
from morula._blocks.threads import ordered_map
from morula._methods import genetic as operators
from morula._methods.base import SearchResult
from morula._methods.genetic import Generation, Schedule, evolve, genetic_sample
from morula._methods.lloyd import Means, Solution, best, lloyd
from morula._methods.multistart import MultiStart, search_sample
from morula._methods.seeding import random_rows
from morula._model.space import Space, levels_space
from morula._table.schema import Schema
from morula._types import Array
from morula.membranes import Cell, Steps, Work


@dataclass
class DnaPopulation:
    """A strand is k binary centres laid end to end, two bits to a base."""

    rows: Block
    empty: Means
    k: int
    crossover: float
    mutation: float
    threads: int = 1
    _costs: dict[bytes, float] = field(default_factory=dict)

    def search(self, size: int, schedule: Schedule, rng: np.random.Generator) -> tuple[Means, list[float]]:
        self.k = min(self.k, self.rows.size)
        starts = [random_rows(self.rows, self.empty.layout, self.empty.number_costs, self.k, rng) for _ in range(size)]
        strands = np.array(
            [operators.to_bases(self.empty.append(rows).shares[self._real].T.ravel()) for rows in starts]
        )
        strand, history = evolve(self, self._assessed(strands), schedule, rng)
        return self.stepped(strand), history

    def fitness(self, costs: Array) -> Array:
        fitness: Array = 1 / (1 + costs)
        return fitness

    def breed(self, genes: Array, fitness: Array, parents: Array, rng: np.random.Generator) -> Generation:
        crossed = operators.one_point_crossover(genes[parents], self.crossover, rng)
        rates = operators.adaptive_rates(fitness, self.mutation)[parents]
        return self._assessed(operators.mutate_bases(crossed, rates, rng))

    def stepped(self, strand: Array) -> Means:
        """The strand's centres after one k-means step."""
        shares = np.zeros((len(self._real), self.k))
        shares[self._real] = operators.to_bits(strand, self.k * int(self._real.sum())).reshape(self.k, -1).T
        centres = replace(self.empty, shares=shares, means=np.zeros((0, self.k)))
        return centres.update_centres(centres.sufficient_stats(self.rows))

    def deviation(self, strand: Array) -> float:
        """Eq. 13: the sum of plain, not squared, distances."""
        return float((np.sqrt(self.stepped(strand).nearest(self.rows)[1]) * self.rows.weights).sum())

    @property
    def _real(self) -> Array:
        real: Array = self.empty.layout.counted[:, 0] > 0
        return real

    def _assessed(self, strands: Array) -> Generation:
        distinct = {strand.tobytes(): strand for strand in strands}
        new = [key for key in distinct if key not in self._costs]
        found = ordered_map(self.deviation, [distinct[key] for key in new], self.threads)
        known = self._costs | dict(zip(new, found, strict=True))
        self._costs = {key: known[key] for key in distinct}
        return Generation.of(strands, np.array([known[strand.tobytes()] for strand in strands]))


def dna_consensus(
    rows: Rows,
    empty: Means,
    k: int,
    size: int,
    crossover: float,
    mutation: float,
    schedule: Schedule,
    rng: np.random.Generator,
) -> Steps[tuple[Solution[Means], list[float]]]:
    """k-means on all rows from the best strand, and the search's best cost by generation."""
    population = DnaPopulation(genetic_sample(rows, k).gather(), empty, k, crossover, mutation, rows.threads)
    start, history = yield Work(partial(population.search, size, schedule._replace(elite=0.1), rng))
    return (yield from lloyd(rows, start, k)), history


@dataclass(repr=False, eq=False, kw_only=True)
class ConsensusMethod(MultiStart):
    _name = "consensus"
    _prefer = "categorical"
    _reads_labels = True

    n_init: int = 20
    search_by: str = "restarts"

    def _lightened(self) -> Self:
        return replace(super()._lightened(), search_by="restarts")

    def _search(self, schema: Schema, rows: Rows) -> SearchResult:
        self._require_among("search_by", "restarts", "dna")
        space = levels_space(schema, rows, self.column_weights, 3, self.missing)
        method = replace(self, n_init=1) if self.search_by == "dna" else self
        system = method._system(schema, space, partial(self.start, space), self.choose)
        outcome, details = self._run(system, rows.view(space.project))
        return SearchResult(space, outcome.objects[0].centres.centres, details)

    def start(self, space: Space, cell: Cell) -> Steps[list[Any]]:
        empty, sample = Means.empty(space.layout, space.weights), search_sample(cell.data, self.n_clusters)
        if self.search_by == "dna":
            return [(yield from dna_consensus(sample, empty, self.n_clusters, 100, 0.7, 0.01, Schedule(), cell.rng))[0]]
        start = empty.append((yield from self._first_rows(space, cell)))
        return [(yield from lloyd(sample, start, self.n_clusters, self.max_iter))]

    def choose(self, cell: Cell) -> Steps[list[Any]]:
        return [(yield from lloyd(cell.data, best(cell.objects).centres, self.n_clusters, self.max_iter))]
