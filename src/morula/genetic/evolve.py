"""The generations of a genetic search."""

from typing import NamedTuple, Protocol

import numpy as np

from morula.arrays import Array
from morula.blocks.rows import Rows
from morula.genetic.operators import roulette


class Brood(NamedTuple):
    genes: Array
    costs: Array  # what selection goes by
    champion: Array  # the best solution met while making the brood
    champion_cost: float

    @classmethod
    def of(cls, genes: Array, costs: Array) -> "Brood":
        return cls(genes, costs, genes[costs.argmin()], float(costs.min()))


class Species(Protocol):
    def fitness(self, costs: Array) -> Array: ...

    def breed(self, genes: Array, fitness: Array, parents: Array, rng: np.random.Generator) -> Brood:
        """One child for each of `parents`, by crossover and mutation."""


class Schedule(NamedTuple):
    generations: int = 100
    patience: int | None = 10  # generations in a row that may gain under `tolerance`
    tolerance: float = 1e-5
    elite: float = 0.0  # the share that passes unchanged


def genetic_sample(rows: Rows, k: int) -> Rows:
    """A search weighs hundreds of candidates, so it does so on few rows. The winner is then settled on all."""
    return rows.sample(max(1_500, 20 * k))


def evolve(species: Species, brood: Brood, schedule: Schedule, rng: np.random.Generator) -> tuple[Array, list[float]]:
    """The best genes seen, and the best cost so far after each generation."""
    genes, costs, champion, record = brood
    history, idle = [record], 0
    for _ in range(schedule.generations):
        fitness = species.fitness(costs)
        elite = np.argsort(-fitness, kind="stable")[: int(schedule.elite * len(genes))]
        brood = species.breed(genes, fitness, roulette(fitness, len(genes) - len(elite), rng), rng)
        genes, costs = (
            np.concatenate([genes[elite], brood.genes]),
            np.concatenate([costs[elite], brood.costs]),
        )
        idle = 0 if record - brood.champion_cost > schedule.tolerance * record else idle + 1
        if brood.champion_cost < record:
            champion, record = brood.champion, brood.champion_cost
        history.append(record)
        if idle == schedule.patience:
            break
    return champion, history
