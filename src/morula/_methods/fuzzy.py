"""The column weights of WFKM (Eq. 7 and 8 of the DCHP-FCC paper), and the level costs of IWFKM.

Genetic fuzzy k-modes, in which an individual is a membership matrix and crossover is one FKM step.

A matrix matters only through its counts Σ u^α, and after crossover it is fixed by its modes. So the counts
are computed once for each set of modes, and mutation is a correction for the few rows that it redraws.


The fuzzy k-modes of the DCHP-FCC paper: FKM, WFKM, IWFKM and GFKM.
"""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import msgspec
import numpy as np

from morula._blocks.block import Block
from morula._blocks.rows import Rows
from morula._blocks.threads import ordered_map
from morula._kernels.counts import corrected_modes
from morula._methods.base import SearchResult, sampled_rows
from morula._methods.genetic import Generation, Schedule, evolve, genetic_sample, rank_fitness
from morula._methods.kmodes import KModesMethod
from morula._methods.lloyd import Solution, lloyd
from morula._methods.seeding import random_rows
from morula._model.layout import Layout, SufficientStats
from morula._model.prototypes import Prototypes
from morula._model.space import Space
from morula._table.schema import Schema
from morula._types import Array
from morula.membranes import Cell, Steps, Work


@dataclass(frozen=True)
class Reweigh:
    """w_l ∝ D_l^(-1/(β-1)), where D_l is the fuzzy mismatch in column l. A mismatch then costs w_l^β."""

    given: Array  # the user's column weights, which count as copies of a column
    beta: float

    def __call__(self, centres: Prototypes, stats: SufficientStats) -> Prototypes:
        if centres.k != len(stats.weight_sums) or not len(self.given):
            return centres
        unit = msgspec.structs.replace(centres, column_costs=np.ones(len(self.given))).centres.table
        spread = centres.layout.column_sums((unit * stats.counts).sum(axis=1))
        # A column with no spread gets no weight if it is constant. If it splits the clusters perfectly it gets
        # nearly all, the limit of the formula: dropping it would raise the objective and start a cycle.
        constant = (spread == 0) & (centres.modes == centres.modes[0]).all(axis=0)
        if constant.all():
            return centres
        spread = np.maximum(spread, 1e-4 * spread.max() + 1e-300)
        weights = np.where(constant, 0, (spread / spread[~constant].min()).clip(1) ** (-1 / (self.beta - 1)))
        return msgspec.structs.replace(centres, column_costs=self.costs(weights))

    def evenly(self, centres: Prototypes) -> Prototypes:
        return msgspec.structs.replace(centres, column_costs=self.costs(np.ones(len(self.given))))

    def costs(self, weights: Array) -> Array:
        costs: Array = self.given * (weights / (self.given * weights).sum()) ** self.beta
        return costs

    def weights(self, centres: Prototypes) -> Array:
        """Each column's share of the weight; they sum to 1."""
        weights: Array = self.given * (centres.column_costs / self.given) ** (1 / self.beta)
        return weights


def commonness(layout: Layout, totals: SufficientStats) -> Array:
    """q = f(f-1) / (n(n-1)): the chance that two rows both hold the level."""
    counts = totals.counts[:, 0] * layout.counted[:, 0]
    n = np.maximum(layout.column_sums(counts), 2)[layout.column_of]
    # The floor keeps two levels that each occur once from being at distance 0.
    q: Array = np.maximum(counts * (counts - 1), 1e-3) / (n * (n - 1))
    return q


_PRESSURE = 0.1


@dataclass
class FuzzyPopulation:
    rows: Block
    founder: Prototypes
    mutation: float
    threads: int = 1
    _tallies: dict[bytes, SufficientStats] = field(default_factory=dict)

    def search(self, size: int, schedule: Schedule, rng: np.random.Generator) -> tuple[Prototypes, int]:
        """The best modes found, and the generations it took.

        Individuals start from rows of the table: from random memberships they collapse into one cluster.
        """
        founder, empty = self.founder, self.founder.select(np.zeros(0, int))
        others = [random_rows(self.rows, founder.layout, founder.column_costs, founder.k, rng) for _ in range(size - 1)]
        genes = np.array([founder.modes] + [empty.append(_filled(rows, founder.k)).modes for rows in others])
        costs = np.fromiter(ordered_map(self._objective, list(genes), self.threads), float)
        modes, history = evolve(self, Generation.of(genes, costs), schedule, rng)
        return self._with(modes), len(history) - 1

    def fitness(self, costs: Array) -> Array:
        return rank_fitness(costs, _PRESSURE)

    def breed(self, genes: Array, fitness: Array, parents: Array, rng: np.random.Generator) -> Generation:
        families: dict[bytes, list[int]] = {}
        for parent in parents:
            families.setdefault(genes[parent].tobytes(), []).append(parent)
        new = [key for key in families if key not in self._tallies]
        found = ordered_map(
            lambda key: self._with(genes[families[key][0]]).sufficient_stats(self.rows), new, self.threads
        )
        known = self._tallies | dict(zip(new, found, strict=True))
        self._tallies = {key: known[key] for key in families}
        broods = [self.children(genes[kin[0]], known[key], len(kin), rng) for key, kin in families.items()]
        fittest = min(families, key=lambda key: known[key].objective)
        modes, costs = (np.concatenate(part) for part in zip(*broods, strict=True))
        return Generation(modes, costs, genes[families[fittest][0]], known[fittest].objective)

    def children(
        self, modes: Array, stats: SufficientStats, count: int, rng: np.random.Generator
    ) -> tuple[Array, Array]:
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
            stats.counts,
            layout.offsets,
            layout.first_level,
            parent.column_costs,
            redrawn.codes,
            changes,
            ends,
        )

    def _with(self, modes: Array) -> Prototypes:
        return msgspec.structs.replace(self.founder, modes=modes)

    def _objective(self, modes: Array) -> float:
        return float((self._with(modes).row_objectives(self.rows) * self.rows.weights).sum())


def _filled(rows: Block, k: int) -> Block:
    """Repeated up to k, for when given centres outnumber the distinct rows."""
    return rows.take(np.arange(k) % rows.size)


@dataclass(repr=False, eq=False, kw_only=True)
class FuzzyKModesMethod(KModesMethod):
    _name = "fuzzy-kmodes"
    _finishes_every_start = False

    fuzziness: float = 1.1

    def _empty(self, space: Space, rows: Rows) -> Prototypes:
        self._require_between("fuzziness", 1, 20, above=True)
        return msgspec.structs.replace(super()._empty(space, rows), fuzziness=float(self.fuzziness))


@dataclass(repr=False, eq=False, kw_only=True)
class WeightedFuzzyKModesMethod(FuzzyKModesMethod):
    _name = "weighted-fuzzy-kmodes"

    beta: float = 2.0

    def _empty(self, space: Space, rows: Rows) -> Prototypes:
        self._require_between("beta", 1, 20, above=True)
        return Reweigh(space.weights, self.beta).evenly(super()._empty(space, rows))

    def _lloyd(self, space: Space, rows: Rows, centres: Prototypes) -> Steps[Solution[Prototypes]]:
        return lloyd(rows, centres, self.n_clusters, self.max_iter, Reweigh(space.weights, self.beta))

    def _details(self, space: Space, centres: Prototypes) -> dict[str, Array | dict[str, float]]:
        weights = Reweigh(space.weights, self.beta).weights(centres).tolist()
        return {"column_weights": {f.column: weight for f, weight in zip(space.categorical, weights, strict=True)}}


@dataclass(repr=False, eq=False, kw_only=True)
class IntuitionisticFuzzyKModesMethod(WeightedFuzzyKModesMethod):
    _name = "intuitionistic-fuzzy-kmodes"

    hesitation: float = 0.85

    def _empty(self, space: Space, rows: Rows) -> Prototypes:
        self._require_between("hesitation", 0, 1, above=True)
        q = commonness(space.layout, rows.sum_blocks(space.layout.overall_stats))
        return msgspec.structs.replace(super()._empty(space, rows), hesitation=float(self.hesitation), commonness=q)


@dataclass(repr=False, eq=False, kw_only=True)
class GeneticFuzzyKModesMethod(FuzzyKModesMethod):
    _name = "genetic-fuzzy-kmodes"
    _finishes_every_start = True

    init: Any = "random"
    n_init: int = 1
    population: int = 100
    mutation: float = 0.01
    patience: int | None = 10

    def _lightened(self) -> Self:
        return replace(super()._lightened(), population=min(self.population, 10), patience=2)

    def _search(self, schema: Schema, rows: Rows) -> SearchResult:
        return replace(super()._search(schema, rows), sampled=sampled_rows(genetic_sample(rows, self.n_clusters), rows))

    def start(self, space: Space, empty: Prototypes, cell: Cell) -> Steps[list[Any]]:
        self._allow_whole(1, "patience")
        self._require_whole(2, "population")
        self._require_between("mutation", 0, 1)
        founder = empty.append((yield from self._first_rows(space, cell)))
        sample = genetic_sample(cell.data, self.n_clusters)
        population = FuzzyPopulation(sample.gather(), founder, self.mutation, sample.threads)
        search = partial(population.search, self.population, Schedule(self.max_iter, self.patience), cell.rng)
        fittest, generations = yield Work(search)
        solution = yield from self._lloyd(space, cell.data, fittest)
        return [replace(solution, iterations=generations)]
