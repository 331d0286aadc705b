"""The wiring of DCHP-FCC: three subsystems of chains, a hyper-membrane in all three, and the consensus.

DCHP-FCC, with the settings of the paper's Table 3.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import msgspec
import numpy as np

from morula._blocks.rows import Rows
from morula._methods.base import Method, SearchResult, sampled_rows
from morula._methods.consensus import dna_consensus
from morula._methods.fuzzy import FuzzyPopulation, Reweigh
from morula._methods.genetic import Schedule, genetic_sample
from morula._methods.lloyd import Means, lloyd
from morula._methods.seeding import random_rows
from morula._model.prototypes import Prototypes
from morula._model.space import Space, levels_space
from morula._model.vote import Vote, member_labels, member_layout
from morula._table.schema import Schema
from morula.membranes import Cell, PSystem, Steps, Work

_MOST_BASE_CLUSTERS = 100  # √n at 10,000 rows
_BASE_TOLERANCE = 1e-3


@dataclass(frozen=True, repr=False)
class Dchp:
    """The rules of the system, which is run on folded rows."""

    space: Space
    k: int
    fuzziness: float
    beta: float
    population: int
    mutation: float
    crossover: float
    schedule: Schedule
    most_clusters: int | None = None

    def system(self, partitions: int, searches: int) -> PSystem:
        system = PSystem(output="output")
        subsystems = {"fkm": self.fkm, "wfkm": self.wfkm, "gfkm": self.gfkm}
        for turn, (name, refine) in enumerate(subsystems.items()):
            system.add(name)
            for number in range(1, len(range(turn, partitions, len(subsystems))) + 1):
                system.chain(f"{name}{number}", [self.seed, refine], inside=name)
        system.add("binary", self.binary, inside=list(subsystems), from_parents=True)
        system.add("output", self.choose)
        for number in range(1, searches + 1):
            system.connect("binary", system.add(f"consensus{number}", self.consensus))
            system.connect(f"consensus{number}", "output")
        return system

    def seed(self, cell: Cell) -> list[Prototypes]:
        """Draw k_i from [K, √n], and that many rows as modes."""
        rows: Rows = cell.data
        most = self.most_clusters or min(math.isqrt(int(rows.total_weight)), _MOST_BASE_CLUSTERS)
        k = int(cell.rng.integers(self.k, max(self.k, most) + 1))
        empty = msgspec.structs.replace(
            Prototypes.empty(self.space.layout, self.space.weights), fuzziness=self.fuzziness
        )
        return [empty.append(random_rows(rows.gather(), empty.layout, empty.column_costs, k, cell.rng))]

    def fkm(self, cell: Cell) -> Steps[list[Prototypes]]:
        solution = yield from lloyd(cell.data, cell.objects[0], None, self.schedule.generations)
        return [solution.centres]

    def wfkm(self, cell: Cell) -> Steps[list[Prototypes]]:
        reweigh = Reweigh(self.space.weights, self.beta)
        start = reweigh.evenly(cell.objects[0])
        solution = yield from lloyd(cell.data, start, None, self.schedule.generations, reweigh, _BASE_TOLERANCE)
        return [solution.centres]

    def gfkm(self, cell: Cell) -> Steps[list[Prototypes]]:
        population = FuzzyPopulation(genetic_sample(cell.data, self.k).gather(), cell.objects[0], self.mutation)
        fittest, _ = yield Work(partial(population.search, self.population, self.schedule, cell.rng))
        return (yield from self.fkm(cell._replace(objects=[fittest])))

    def binary(self, cell: Cell) -> list[Any]:
        members = tuple(cell.objects)
        return [members, cell.data.view(partial(member_labels, members))]

    def consensus(self, cell: Cell) -> Steps[list[Any]]:
        members, rows = cell.objects
        empty = Means.empty(member_layout(members), np.ones(len(members)))
        solution, history = yield from dna_consensus(
            rows, empty, self.k, self.population, self.crossover, self.mutation, self.schedule, cell.rng
        )
        return [(Vote(members, solution.centres.centres), history)]

    def choose(self, cell: Cell) -> list[Any]:
        return list(min(cell.objects, key=lambda search: search[1][-1]))


@dataclass(repr=False, eq=False, kw_only=True)
class ConsensusFuzzyKModesMethod(Method):
    _name = "dchp"
    _prefer = "categorical"

    n_partitions: int = 60
    max_base_clusters: int | None = None
    fuzziness: float = 1.1
    beta: float = 2.0
    population: int = 100
    max_iter: int = 100
    mutation: float = 0.01
    crossover: float = 0.7
    tol: float = 1e-5
    patience: int | None = 10
    n_init: int = 1
    n_bins: int = 3
    missing: str = "ignore"

    def _lightened(self) -> Self:
        return replace(self, n_partitions=min(self.n_partitions, 15), population=min(self.population, 10), patience=2)

    def _search(self, schema: Schema, rows: Rows) -> SearchResult:
        self._require_whole(1, "n_partitions", "max_iter", "n_init")
        self._allow_whole(1, "patience", "max_base_clusters")
        self._require_whole(2, "population", "n_bins")
        for name in ("fuzziness", "beta"):
            self._require_between(name, 1, 20, above=True)
        for name in ("mutation", "crossover", "tol"):
            self._require_between(name, 0, 1)
        space = levels_space(schema, rows, self.column_weights, self.n_bins, self.missing)
        schedule = Schedule(self.max_iter, self.patience, self.tol)
        genetics = self.population, self.mutation, self.crossover, schedule
        rules = Dchp(space, self.n_clusters, float(self.fuzziness), self.beta, *genetics, self.max_base_clusters)
        outcome, details = self._run(rules.system(self.n_partitions, self.n_init), rows.sample().view(space.project))
        vote, history = outcome.objects
        details |= {"cost": history[-1], "history": history, "n_iter": len(history) - 1}
        details["base_clusters"] = [member.k for member in vote.members]
        return SearchResult(space, vote, details, sampled_rows(rows.sample(), rows))
