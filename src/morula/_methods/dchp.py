"""DCHP-FCC: many fuzzy k-modes partitions, combined by the DNA search. docs/membranes.md gives each step.

The defaults are those of the paper's Table 3.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import msgspec
import numpy as np

from morula._blocks.rows import Rows
from morula._methods.base import Method, SystemResult, sampled_rows
from morula._methods.consensus import GeneticOptions, dna_consensus
from morula._methods.fuzzy import DEFAULT_BETA, DEFAULT_FUZZINESS, REFIT_PATIENCE, REFIT_POPULATION, FuzzyPopulation
from morula._methods.fuzzy_weights import ColumnWeighting
from morula._methods.genetic import (
    DEFAULT_CROSSOVER,
    DEFAULT_GENERATIONS,
    DEFAULT_MUTATION,
    DEFAULT_PATIENCE,
    DEFAULT_POPULATION,
    DEFAULT_TOLERANCE,
    Schedule,
    genetic_sample,
)
from morula._methods.kmodes import DEFAULT_N_BINS
from morula._methods.lloyd import Means, lloyd
from morula._methods.options import FuzzyExponent, Missing, PositiveInt, Probability, Tolerance, TwoOrMore
from morula._methods.seeding import random_rows
from morula._model.prototypes import Prototypes
from morula._model.space import Space, levels_space
from morula._model.vote import Vote, member_labels, member_layout
from morula._table.schema import Schema
from morula.membranes import Cell, PSystem, Steps, Work

_MAX_BASE_CLUSTERS = 100  # √n at 10,000 rows
_WFKM_TOLERANCE = 1e-3  # the relative gain at which the column weights of a base partition stop moving
_REFIT_N_PARTITIONS = 15  # the most base partitions in a refit that measures stability


@dataclass(frozen=True, kw_only=True)
class DchpResult(SystemResult):
    history: list[float]  # the best cost of the DNA search at its start, then after each generation
    base_clusters: list[int]  # the k of each base partition


@dataclass(repr=False, eq=False, kw_only=True)
class ConsensusFuzzyKModesMethod(Method):
    _name = "dchp"
    _prefer = "categorical"

    n_partitions: PositiveInt = 60
    max_base_clusters: PositiveInt | None = None
    fuzziness: FuzzyExponent = DEFAULT_FUZZINESS
    beta: FuzzyExponent = DEFAULT_BETA
    population: TwoOrMore = DEFAULT_POPULATION
    max_iter: PositiveInt = DEFAULT_GENERATIONS
    mutation: Probability = DEFAULT_MUTATION
    crossover: Probability = DEFAULT_CROSSOVER
    tol: Tolerance = DEFAULT_TOLERANCE
    patience: PositiveInt | None = DEFAULT_PATIENCE
    n_init: PositiveInt = 1
    n_bins: TwoOrMore = DEFAULT_N_BINS
    missing: Missing = "ignore"

    def _lightened(self) -> Self:
        return replace(
            self,
            n_partitions=min(self.n_partitions, _REFIT_N_PARTITIONS),
            population=min(self.population, REFIT_POPULATION),
            patience=REFIT_PATIENCE,
        )

    def _search(self, schema: Schema, rows: Rows) -> DchpResult:
        space = levels_space(schema, rows, self.column_weights, self.n_bins, self.missing)
        schedule = Schedule(self.max_iter, self.patience, self.tol)
        search = DchpSearch(
            space=space,
            k=self._fixed_k(),
            max_base_clusters=self.max_base_clusters,
            fuzziness=float(self.fuzziness),
            beta=self.beta,
            max_iter=self.max_iter,
            genetic=GeneticOptions(self.population, self.crossover, self.mutation, schedule),
        )
        system = search.system(self.n_partitions, self.n_init)
        sample = rows.sample()
        outcome = self._run(system, sample.view(space.project))
        (consensus,) = outcome.objects
        return DchpResult(
            space=space,
            predictor=consensus.vote,
            sampled=sampled_rows(sample, rows),
            system=system,
            trace=outcome.trace,
            history=consensus.history,
            base_clusters=[member.k for member in consensus.vote.members],
        )


class _BasePartitions(NamedTuple):
    members: tuple[Prototypes, ...]
    labels: Rows  # a column for each member; in one-hot form, the binary table of Eq. 10


class _Consensus(NamedTuple):
    vote: Vote
    history: list[float]


@dataclass(frozen=True, repr=False, kw_only=True)
class DchpSearch:
    """The P system and its membranes' rules. It is run on unique rows in `space`."""

    space: Space
    k: int
    max_base_clusters: int | None
    fuzziness: float
    beta: float
    max_iter: int
    genetic: GeneticOptions

    def system(self, n_partitions: int, n_searches: int) -> PSystem:
        """Three subsystems of chains, a hyper-membrane in all three, the DNA searches, and the output."""
        system = PSystem(output="output")
        subsystems = {"fkm": self.fkm, "wfkm": self.wfkm, "gfkm": self.gfkm}
        for index, (name, refine) in enumerate(subsystems.items()):
            system.add(name)
            n_chains = len(range(index, n_partitions, len(subsystems)))  # partitions are dealt out in turn
            for number in range(1, n_chains + 1):
                system.chain(f"{name}{number}", [self.seed, refine], inside=name)
        system.add("binary", self.binary, inside=list(subsystems), from_parents=True)
        system.add("output", self.choose)
        for number in range(1, n_searches + 1):
            name = system.add(f"consensus{number}", self.consensus)
            system.connect("binary", name)
            system.connect(name, "output")
        return system

    def seed(self, cell: Cell) -> list[Prototypes]:
        """Draw k_i from [K, √n], and that many rows as modes."""
        rows: Rows = cell.data
        max_k = self.max_base_clusters or min(math.isqrt(int(rows.total_weight)), _MAX_BASE_CLUSTERS)
        k = int(cell.rng.integers(self.k, max(self.k, max_k) + 1))
        seeds = random_rows(rows.gather(), self.space.layout, self.space.weights, k, cell.rng)
        centres = Prototypes.empty(self.space.layout, self.space.weights).append(seeds)
        return [msgspec.structs.replace(centres, fuzziness=self.fuzziness)]

    def fkm(self, cell: Cell) -> Steps[list[Prototypes]]:
        (centres,) = cell.objects
        solution = yield from lloyd(cell.data, centres, None, self.max_iter)
        return [solution.centres]

    def wfkm(self, cell: Cell) -> Steps[list[Prototypes]]:
        (centres,) = cell.objects
        weighting = ColumnWeighting(self.space.weights, self.beta)
        centres = weighting.with_equal_weights(centres)
        solution = yield from lloyd(cell.data, centres, None, self.max_iter, weighting.update, _WFKM_TOLERANCE)
        return [solution.centres]

    def gfkm(self, cell: Cell) -> Steps[list[Prototypes]]:
        (centres,) = cell.objects
        options = self.genetic
        population = FuzzyPopulation(genetic_sample(cell.data, self.k).gather(), centres, options.mutation)
        centres, _ = yield Work(partial(population.search, options.population_size, options.schedule, cell.rng))
        solution = yield from lloyd(cell.data, centres, None, self.max_iter)
        return [solution.centres]

    def binary(self, cell: Cell) -> list[_BasePartitions]:
        members = tuple(cell.objects)
        labels = cell.data.view(partial(member_labels, members))
        return [_BasePartitions(members, labels)]

    def consensus(self, cell: Cell) -> Steps[list[_Consensus]]:
        members, labels = cell.objects[0]
        no_centres = Means.empty(member_layout(members), np.ones(len(members)))
        solution, history = yield from dna_consensus(labels, no_centres, self.k, self.genetic, cell.rng)
        return [_Consensus(Vote(members, solution.centres.centres), history)]

    def choose(self, cell: Cell) -> list[_Consensus]:
        return [min(cell.objects, key=lambda consensus: consensus.history[-1])]
