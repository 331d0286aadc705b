"""One partition from many: k-means on their one-hot labels, in memory that is linear in the rows.

It starts from k-means++ seeds, or from the DNA genetic search of the DCHP-FCC paper (section 3.2.3).
"""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, NamedTuple, Self

import numpy as np

from morula._blocks.block import Block
from morula._blocks.rows import Rows
from morula._methods.base import SystemResult
from morula._methods.genetic import (
    DEFAULT_CROSSOVER,
    DEFAULT_MUTATION,
    DEFAULT_POPULATION,
    Generation,
    Schedule,
    adaptive_rates,
    evaluate_distinct,
    evolve,
    genetic_sample,
    mutate_bases,
    one_point_crossover,
    to_bases,
    to_bits,
)
from morula._methods.kmodes import DEFAULT_N_BINS
from morula._methods.lloyd import Means, Solution, best_solution, lloyd
from morula._methods.multistart import MultiStart, initial_rows, search_sample
from morula._methods.options import PositiveInt
from morula._methods.seeding import random_rows
from morula._model.space import Space, levels_space
from morula._table.schema import Schema
from morula._types import Array
from morula.membranes import Cell, Steps, Work

_ELITE_SHARE = 0.1  # of the strands, which pass to the next generation unchanged


@dataclass(repr=False, eq=False, kw_only=True)
class ConsensusMethod(MultiStart):
    """The method of `morula.consensus`. Each column of its table is a partition."""

    _name = "consensus"
    _prefer = "categorical"
    _reads_labels = True

    n_init: PositiveInt = 20
    search: Literal["restarts", "dna"] = "restarts"

    def _lightened(self) -> Self:
        return replace(super()._lightened(), search="restarts")

    def _search(self, schema: Schema, rows: Rows) -> SystemResult:
        space = levels_space(schema, rows, self.column_weights, DEFAULT_N_BINS, self.missing)
        search = ConsensusSearch(space, self._fixed_k(), self.max_iter)
        if self.search == "dna":
            system = replace(self, n_init=1)._system(schema, space, search.dna, search.choose)
        else:
            system = self._system(schema, space, search.start, search.choose)
        outcome = self._run(system, rows.view(space.project))
        (solution,) = outcome.objects
        return SystemResult(space=space, predictor=solution.centres.centres, system=system, trace=outcome.trace)


@dataclass(frozen=True, repr=False)
class ConsensusSearch:
    """The membranes' rules. `start` or `dna` runs on a sample, and `choose` takes the best to all rows."""

    space: Space
    k: int
    max_iter: int

    def start(self, cell: Cell) -> Steps[list[Solution[Means]]]:
        sample = search_sample(cell.data, self.k)
        seeds = yield from initial_rows(self.space, self.k, cell)
        solution = yield from lloyd(sample, self._no_centres().append(seeds), self.k, self.max_iter)
        return [solution]

    def dna(self, cell: Cell) -> Steps[list[Solution[Means]]]:
        sample = search_sample(cell.data, self.k)
        solution, _ = yield from dna_consensus(sample, self._no_centres(), self.k, GeneticOptions(), cell.rng)
        return [solution]

    def choose(self, cell: Cell) -> Steps[list[Solution[Means]]]:
        solution = yield from lloyd(cell.data, best_solution(cell.objects).centres, self.k, self.max_iter)
        return [solution]

    def _no_centres(self) -> Means:
        return Means.empty(self.space.layout, self.space.weights)


class GeneticOptions(NamedTuple):
    """Of a genetic search. The defaults are the paper's."""

    population_size: int = DEFAULT_POPULATION
    crossover: float = DEFAULT_CROSSOVER
    mutation: float = DEFAULT_MUTATION
    schedule: Schedule = Schedule()


def dna_consensus(
    rows: Rows, no_centres: Means, k: int, options: GeneticOptions, rng: np.random.Generator
) -> Steps[tuple[Solution[Means], list[float]]]:
    """k-means on all rows from the best strand, and the search's best cost after each generation."""
    sample = genetic_sample(rows, k).gather()
    n_centres = min(k, sample.size)
    population = DnaPopulation(sample, no_centres, n_centres, options.crossover, options.mutation, rows.threads)
    schedule = options.schedule._replace(elite=_ELITE_SHARE)
    centres, history = yield Work(partial(population.search, options.population_size, schedule, rng))
    solution = yield from lloyd(rows, centres, k)
    return solution, history


@dataclass
class DnaPopulation:
    """The genetic problem of the DNA search. A strand is k binary centres laid end to end, two bits to a base."""

    rows: Block  # at least k
    no_centres: Means
    k: int
    crossover: float
    mutation: float
    threads: int = 1
    _cost_cache: dict[bytes, float] = field(default_factory=dict)

    def search(self, size: int, schedule: Schedule, rng: np.random.Generator) -> tuple[Means, list[float]]:
        """The centres of the best strand, and the best cost after each generation."""
        strands = np.array([self._random_strand(rng) for _ in range(size)])
        best_strand, history = evolve(self, self._generation(strands), schedule, rng)
        return self._centres_after_one_step(best_strand), history

    def fitness(self, costs: Array) -> Array:
        fitness: Array = 1 / (1 + costs)
        return fitness

    def breed(self, population: Array, fitness: Array, parents: Array, rng: np.random.Generator) -> Generation:
        children = one_point_crossover(population[parents], self.crossover, rng)
        rates = adaptive_rates(fitness, self.mutation)[parents]
        return self._generation(mutate_bases(children, rates, rng))

    def deviation(self, strand: Array) -> float:
        """Eq. 13: the sum of plain, not squared, distances."""
        _, squared_distances = self._centres_after_one_step(strand).nearest(self.rows)
        return float((np.sqrt(squared_distances) * self.rows.weights).sum())

    @property
    def _has_bit(self) -> Array:
        """[level]: False for the codes of missing values, which a strand leaves out."""
        has_bit: Array = self.no_centres.layout.level_mask[:, 0] > 0
        return has_bit

    def _random_strand(self, rng: np.random.Generator) -> Array:
        seeds = random_rows(self.rows, self.no_centres.layout, self.no_centres.number_costs, self.k, rng)
        bits = self.no_centres.append(seeds).shares[self._has_bit]  # [level, cluster]
        return to_bases(bits.T.ravel())

    def _centres_after_one_step(self, strand: Array) -> Means:
        """Decode the strand, and take one k-means step from its centres."""
        has_bit = self._has_bit
        bits = to_bits(strand, self.k * int(has_bit.sum()))
        shares = np.zeros((len(has_bit), self.k))
        shares[has_bit] = bits.reshape(self.k, -1).T
        centres = replace(self.no_centres, shares=shares, means=np.zeros((0, self.k)))
        return centres.update_centres(centres.sufficient_stats(self.rows))

    def _generation(self, strands: Array) -> Generation:
        costs = evaluate_distinct(strands, self.deviation, self._cost_cache, self.threads)
        return Generation.of(strands, np.array(costs))
