"""Genetic operators on arrays whose first axis is the individual.

The generations of a genetic search.
"""

from typing import NamedTuple, Protocol

import numpy as np

from morula._blocks.rows import Rows
from morula._types import Array

# Table 3 of the DCHP-FCC paper
DEFAULT_POPULATION = 100
DEFAULT_GENERATIONS = 100
DEFAULT_CROSSOVER = 0.7
DEFAULT_MUTATION = 0.01
DEFAULT_TOLERANCE = 1e-5
DEFAULT_PATIENCE = 10  # morula's own: the paper does not say how long a search may stall


def rank_fitness(costs: Array, pressure: float) -> Array:
    """b(1-b)^(rank-1), where the lowest cost has rank 1."""
    ranks = np.argsort(np.argsort(costs, kind="stable"))
    fitness: Array = pressure * (1 - pressure) ** ranks
    return fitness


def roulette(fitness: Array, count: int, rng: np.random.Generator) -> Array:
    return rng.choice(len(fitness), count, p=fitness / fitness.sum())


def one_point_crossover(genes: Array, rate: float, rng: np.random.Generator) -> Array:
    """Each pair of neighbours swaps its tails with probability `rate`."""
    children, length = genes.copy(), genes.shape[1]
    for left in range(0, len(genes) - 1, 2):
        if length > 1 and rng.random() < rate:
            cut = rng.integers(1, length)
            children[left, cut:], children[left + 1, cut:] = genes[left + 1, cut:], genes[left, cut:]
    return children


def adaptive_rates(fitness: Array, base: float) -> Array:
    """base x min(1, (f_max - f) / (f_max - f_avg)): Eq. 12, which spares the best, held to a probability."""
    gap = fitness.max() - fitness.mean()
    rates: Array = base * np.minimum(1, (fitness.max() - fitness) / gap) if gap > 0 else np.zeros(len(fitness))
    return rates


def mutate_bases(strands: Array, rates: Array, rng: np.random.Generator) -> Array:
    """Each base turns into one of the other three with its strand's probability."""
    mutated = strands.copy()
    for strand, count in zip(mutated, rng.binomial(strands.shape[1], rates), strict=True):
        strand[rng.choice(len(strand), count, replace=False)] ^= rng.integers(1, 4, count, dtype=np.uint8)
    return mutated


def to_bases(bits: Array) -> Array:
    """Two bits to a base, 0 to 3."""
    even = np.pad(bits.astype(np.uint8), (0, len(bits) % 2))
    bases: Array = even[0::2] * 2 + even[1::2]
    return bases


def to_bits(bases: Array, length: int) -> Array:
    return np.column_stack([bases >> 1, bases & 1]).ravel()[:length]


class Generation(NamedTuple):
    genes: Array
    costs: Array  # what selection goes by
    best: Array  # the best solution met while making the brood
    best_cost: float

    @classmethod
    def of(cls, genes: Array, costs: Array) -> "Generation":
        return cls(genes, costs, genes[costs.argmin()], float(costs.min()))


class Problem(Protocol):
    def fitness(self, costs: Array) -> Array: ...

    def breed(self, genes: Array, fitness: Array, parents: Array, rng: np.random.Generator) -> Generation:
        """One child for each of `parents`, by crossover and mutation."""


class Schedule(NamedTuple):
    generations: int = DEFAULT_GENERATIONS
    patience: int | None = DEFAULT_PATIENCE  # generations in a row that may gain under `tolerance`
    tolerance: float = DEFAULT_TOLERANCE
    elite: float = 0.0  # the share that passes unchanged


def genetic_sample(rows: Rows, k: int) -> Rows:
    """A search weighs hundreds of candidates, so it does so on few rows. The winner is then settled on all."""
    return rows.sample(max(1_500, 20 * k))


def evolve(
    problem: Problem, generation: Generation, schedule: Schedule, rng: np.random.Generator
) -> tuple[Array, list[float]]:
    """The best genes seen, and the best cost so far after each generation."""
    genes, costs, best, record = generation
    history, idle = [record], 0
    for _ in range(schedule.generations):
        fitness = problem.fitness(costs)
        elite = np.argsort(-fitness, kind="stable")[: int(schedule.elite * len(genes))]
        generation = problem.breed(genes, fitness, roulette(fitness, len(genes) - len(elite), rng), rng)
        genes, costs = (
            np.concatenate([genes[elite], generation.genes]),
            np.concatenate([costs[elite], generation.costs]),
        )
        idle = 0 if record - generation.best_cost > schedule.tolerance * record else idle + 1
        if generation.best_cost < record:
            best, record = generation.best, generation.best_cost
        history.append(record)
        if idle == schedule.patience:
            break
    return best, history
