"""The fuzzy k-modes of the DCHP-FCC paper: FKM, WFKM, IWFKM and GFKM, then GFKM's genetic search."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated, Self

import msgspec
import numpy as np
from msgspec import Meta

from morula._blocks.block import Block
from morula._blocks.rows import Rows
from morula._blocks.threads import ordered_map
from morula._kernels.counts import corrected_modes
from morula._kernels.powers import powers
from morula._methods.base import sampled_rows
from morula._methods.fuzzy_weights import ColumnWeighting, commonness
from morula._methods.genetic import (
    DEFAULT_GENERATIONS,
    DEFAULT_MUTATION,
    DEFAULT_PATIENCE,
    DEFAULT_POPULATION,
    Generation,
    Schedule,
    evaluate_distinct,
    evolve,
    genetic_sample,
    rank_fitness,
)
from morula._methods.kmodes import KModesMethod, PrototypeResult, PrototypeSearch
from morula._methods.lloyd import Solution
from morula._methods.multistart import Init
from morula._methods.options import FuzzyExponent, PositiveInt, Probability, TwoOrMore
from morula._methods.seeding import random_rows
from morula._model.layout import SufficientStats
from morula._model.prototypes import Prototypes
from morula._model.space import Space
from morula._table.schema import Schema
from morula._types import Array
from morula.membranes import Cell, Steps, Work

DEFAULT_FUZZINESS = 1.1  # α
DEFAULT_BETA = 2.0  # β

# A genetic search in a refit that measures stability.
REFIT_POPULATION = 10
REFIT_PATIENCE = 2

_SELECTION_PRESSURE = 0.1  # b in the fitness b(1-b)^(rank-1)


@dataclass(repr=False, eq=False, kw_only=True)
class FuzzyKModesMethod(KModesMethod):
    _name = "fuzzy-kmodes"
    _finishes_every_start = False

    fuzziness: FuzzyExponent = DEFAULT_FUZZINESS

    def _no_centres(self, space: Space, rows: Rows) -> Prototypes:
        return msgspec.structs.replace(super()._no_centres(space, rows), fuzziness=float(self.fuzziness))


@dataclass(frozen=True, kw_only=True)
class WeightedResult(PrototypeResult):
    column_weights: dict[str, float]


@dataclass(repr=False, eq=False, kw_only=True)
class WeightedFuzzyKModesMethod(FuzzyKModesMethod):
    _name = "weighted-fuzzy-kmodes"

    beta: FuzzyExponent = DEFAULT_BETA

    def _search(self, schema: Schema, rows: Rows) -> WeightedResult:
        result = super()._search(schema, rows)
        names = [feature.column for feature in result.space.categorical]
        weights = self._weighting(result.space).weights(result.predictor)
        return WeightedResult(
            space=result.space,
            predictor=result.predictor,
            system=result.system,
            trace=result.trace,
            cost=result.cost,
            n_iter=result.n_iter,
            column_weights=dict(zip(names, weights.tolist(), strict=True)),
        )

    def _no_centres(self, space: Space, rows: Rows) -> Prototypes:
        return self._weighting(space).with_equal_weights(super()._no_centres(space, rows))

    def _prototype_search(self, space: Space, rows: Rows) -> PrototypeSearch:
        return replace(super()._prototype_search(space, rows), update_weights=self._weighting(space).update)

    def _weighting(self, space: Space) -> ColumnWeighting:
        return ColumnWeighting(space.weights, self.beta)


@dataclass(repr=False, eq=False, kw_only=True)
class IntuitionisticFuzzyKModesMethod(WeightedFuzzyKModesMethod):
    _name = "intuitionistic-fuzzy-kmodes"

    hesitation: Annotated[float, Meta(gt=0, le=1)] = 0.85

    def _no_centres(self, space: Space, rows: Rows) -> Prototypes:
        overall = rows.sum_blocks(space.layout.overall_stats)
        return msgspec.structs.replace(
            super()._no_centres(space, rows),
            hesitation=float(self.hesitation),
            commonness=commonness(space.layout, overall),
        )


@dataclass(repr=False, eq=False, kw_only=True)
class GeneticFuzzyKModesMethod(FuzzyKModesMethod):
    _name = "genetic-fuzzy-kmodes"
    _finishes_every_start = True

    init: Init = "random"
    n_init: PositiveInt = 1
    max_iter: PositiveInt = DEFAULT_GENERATIONS
    population: TwoOrMore = DEFAULT_POPULATION
    mutation: Probability = DEFAULT_MUTATION
    patience: PositiveInt | None = DEFAULT_PATIENCE

    def _lightened(self) -> Self:
        population = min(self.population, REFIT_POPULATION)
        return replace(super()._lightened(), population=population, patience=REFIT_PATIENCE)

    def _search(self, schema: Schema, rows: Rows) -> PrototypeResult:
        result = super()._search(schema, rows)
        return replace(result, sampled=sampled_rows(genetic_sample(rows, self._fixed_k()), rows))

    def _prototype_search(self, space: Space, rows: Rows) -> PrototypeSearch:
        return GeneticSearch(
            space=space,
            no_centres=self._no_centres(space, rows),
            k=self._fixed_k(),
            max_iter=self.max_iter,
            has_given_centres=self._has_given_centres,
            finishes_every_start=self._finishes_every_start,
            population_size=self.population,
            mutation=self.mutation,
            schedule=Schedule(self.max_iter, self.patience),
        )


@dataclass(frozen=True, repr=False, kw_only=True)
class GeneticSearch(PrototypeSearch):
    """The membranes' rules: each start is a genetic search on a sample, then FKM on all rows."""

    population_size: int
    mutation: float
    schedule: Schedule

    def start(self, cell: Cell) -> Steps[list[Solution[Prototypes]]]:
        rows: Rows = cell.data
        centres = yield from self._initial_centres(cell)
        sample = genetic_sample(rows, self.k)
        population = FuzzyPopulation(sample.gather(), centres, self.mutation, sample.threads)
        centres, generations = yield Work(partial(population.search, self.population_size, self.schedule, cell.rng))
        solution = yield from self._lloyd(rows, centres)
        return [replace(solution, iterations=generations)]


@dataclass
class FuzzyPopulation:
    """The genetic problem of GFKM, in which an individual is a membership matrix and crossover is one FKM step.

    A matrix matters only through its counts Σ u^α, and after crossover it is fixed by its modes. So an individual is
    stored as modes[cluster, column], the counts are computed once for each set of modes, and mutation is a
    correction for the few rows that it redraws.
    """

    rows: Block
    initial: Prototypes  # the first individual, whose costs and fuzziness all the others share
    mutation: float
    threads: int = 1
    _stats_cache: dict[bytes, SufficientStats] = field(default_factory=dict)

    def search(self, size: int, schedule: Schedule, rng: np.random.Generator) -> tuple[Prototypes, int]:
        """The best centres, and the number of generations that were run."""
        others = [self._random_modes(rng) for _ in range(size - 1)]
        population = np.array([self.initial.modes, *others])
        costs = np.fromiter(ordered_map(self._objective, list(population), self.threads), float)
        best_modes, history = evolve(self, Generation.of(population, costs), schedule, rng)
        return self._centres(best_modes), len(history) - 1

    def fitness(self, costs: Array) -> Array:
        return rank_fitness(costs, _SELECTION_PRESSURE)

    def breed(self, population: Array, fitness: Array, parents: Array, rng: np.random.Generator) -> Generation:
        """A child for each of `parents`. Those of equal parents are made together."""
        equal_parents: dict[bytes, list[int]] = {}
        for parent in parents:
            equal_parents.setdefault(population[parent].tobytes(), []).append(parent)
        groups = list(equal_parents.values())
        parent_modes = population[[group[0] for group in groups]]
        parent_stats = evaluate_distinct(parent_modes, self._sufficient_stats, self._stats_cache, self.threads)

        child_modes = []
        child_costs = []
        for group, modes, stats in zip(groups, parent_modes, parent_stats, strict=True):
            group_modes, group_costs = self.children(modes, stats, len(group), rng)
            child_modes.append(group_modes)
            child_costs.append(group_costs)

        # A child's cost is that of its mutated memberships, so the best solution is taken from the parents.
        best = min(range(len(groups)), key=lambda index: parent_stats[index].objective)
        best_cost = parent_stats[best].objective
        return Generation(np.concatenate(child_modes), np.concatenate(child_costs), parent_modes[best], best_cost)

    def children(
        self, modes: Array, stats: SufficientStats, count: int, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """The modes[child, cluster, column] and objectives of `count` mutants of the memberships that `modes` give."""
        parent = self._centres(modes)
        alpha = parent.fuzziness or 1.0

        # Each pair of a child and a row mutates with the same probability.
        n_pairs = count * self.rows.size
        n_mutations = rng.binomial(n_pairs, self.mutation)
        pairs = np.sort(rng.choice(n_pairs, n_mutations, replace=False))
        child_indices, row_indices = np.divmod(pairs, self.rows.size)
        child_offsets = np.searchsorted(child_indices, np.arange(count + 1))

        mutated = self.rows.take(row_indices)
        memberships = rng.random((n_mutations, parent.k))
        memberships /= memberships.sum(axis=1, keepdims=True)
        changes = (powers(memberships, alpha) - powers(parent.memberships(mutated), alpha)) * mutated.weights[:, None]
        return corrected_modes(
            stats.counts,
            parent.layout.offsets,
            parent.layout.first_level,
            parent.column_costs,
            mutated.codes,
            changes,
            child_offsets,
        )

    def _random_modes(self, rng: np.random.Generator) -> Array:
        """From rows of the table: individuals that start from random memberships collapse into one cluster."""
        k = self.initial.k
        seeds = random_rows(self.rows, self.initial.layout, self.initial.column_costs, k, rng)
        seeds = seeds.take(np.arange(k) % seeds.size)  # repeated, if given centres outnumber the distinct rows
        no_centres = self.initial.select(np.zeros(0, int))
        return no_centres.append(seeds).modes

    def _centres(self, modes: Array) -> Prototypes:
        return msgspec.structs.replace(self.initial, modes=modes)

    def _sufficient_stats(self, modes: Array) -> SufficientStats:
        return self._centres(modes).sufficient_stats(self.rows)

    def _objective(self, modes: Array) -> float:
        row_objectives = self._centres(modes).row_objectives(self.rows)
        return float((row_objectives * self.rows.weights).sum())
