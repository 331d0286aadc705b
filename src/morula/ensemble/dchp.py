"""The wiring of DCHP-FCC: three subsystems of chains, a hyper-membrane in all three, and the consensus."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import replace

from morula.blocks.rows import Rows
from morula.ensemble.dna import dna_consensus
from morula.ensemble.vote import Vote, ballot_layout, ballots
from morula.genetic.evolve import Schedule, genetic_sample
from morula.geometry.space import Space
from morula.membranes import Cell, PSystem, Steps, Work
from morula.modes.gfkm import FuzzyPopulation
from morula.modes.lloyd import settle
from morula.modes.means import Means
from morula.modes.prototypes import Prototypes
from morula.modes.seeding import random_rows
from morula.modes.weighting import Reweigh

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
        system.add("binary", self.binary, inside=list(subsystems))
        for name in subsystems:
            system.connect(name, "binary")
        system.add("output", self.choose)
        for number in range(1, searches + 1):
            system.connect("binary", system.add(f"consensus{number}", self.consensus))
            system.connect(f"consensus{number}", "output")
        return system

    def seed(self, cell: Cell) -> list[Prototypes]:
        """Draw k_i from [K, √n], and that many rows as modes."""
        rows: Rows = cell.data
        most = self.most_clusters or min(math.isqrt(int(rows.mass)), _MOST_BASE_CLUSTERS)
        k = int(cell.rng.integers(self.k, max(self.k, most) + 1))
        none = replace(Prototypes.none(self.space.layout, self.space.weights), fuzziness=self.fuzziness)
        return [none.joined(random_rows(rows.gather(), none.layout, none.column_costs, k, cell.rng))]

    def fkm(self, cell: Cell) -> Steps[list[Prototypes]]:
        settled = yield from settle(cell.data, cell.objects[0], None, self.schedule.generations)
        return [settled.centres]

    def wfkm(self, cell: Cell) -> Steps[list[Prototypes]]:
        reweigh = Reweigh(self.space.weights, self.beta)
        start = reweigh.evenly(cell.objects[0])
        settled = yield from settle(cell.data, start, None, self.schedule.generations, reweigh, _BASE_TOLERANCE)
        return [settled.centres]

    def gfkm(self, cell: Cell) -> Steps[list[Prototypes]]:
        population = FuzzyPopulation(genetic_sample(cell.data, self.k).gather(), cell.objects[0], self.mutation)
        fittest, _ = yield Work(partial(population.search, self.population, self.schedule, cell.rng))
        return (yield from self.fkm(cell._replace(objects=[fittest])))

    def binary(self, cell: Cell) -> list[Any]:
        members = tuple(cell.objects)
        return [members, cell.data.view(partial(ballots, members))]

    def consensus(self, cell: Cell) -> Steps[list[Any]]:
        members, rows = cell.objects
        none = Means.none(ballot_layout(members), np.ones(len(members)))
        settled, history = yield from dna_consensus(
            rows, none, self.k, self.population, self.crossover, self.mutation, self.schedule, cell.rng
        )
        return [(Vote(members, settled.centres.centres), history)]

    def choose(self, cell: Cell) -> list[Any]:
        return list(min(cell.objects, key=lambda search: search[1][-1]))
