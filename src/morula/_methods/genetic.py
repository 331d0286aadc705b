"""The loop of a genetic search, and its operators. A population is an array whose first axis is the individual."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from morula._blocks.rows import Rows
from morula._blocks.threads import ordered_map
from morula._types import Array

T = TypeVar("T")

# Table 3 of the DCHP-FCC paper
DEFAULT_POPULATION = 100
DEFAULT_GENERATIONS = 100
DEFAULT_CROSSOVER = 0.7
DEFAULT_MUTATION = 0.01
DEFAULT_TOLERANCE = 1e-5
DEFAULT_PATIENCE = 10  # morula's own: the paper does not say how long a search may stall

# A search evaluates hundreds of candidates, so it does so on a sample: this many rows, or more for a large k.
_SAMPLE_ROWS = 1_500
_SAMPLE_ROWS_PER_CLUSTER = 20

_N_BASES = 4  # of DNA, so that a base holds two bits


class Generation(NamedTuple):
    population: Array
    costs: Array  # [individual]: what selection goes by
    best: Array  # the best individual met while making the generation, which may be one of its parents
    best_cost: float

    @classmethod
    def of(cls, population: Array, costs: Array) -> "Generation":
        """The generation whose best is its own individual of lowest cost."""
        return cls(population, costs, population[costs.argmin()], float(costs.min()))


class Problem(Protocol):
    """What `evolve` must be told about one kind of individual."""

    def fitness(self, costs: Array, /) -> Array:
        """For each individual, a positive number in proportion to its chance of being a parent."""

    def breed(self, population: Array, fitness: Array, parents: Array, rng: np.random.Generator, /) -> Generation:
        """One child for each index in `parents`, by crossover and mutation."""


class Schedule(NamedTuple):
    generations: int = DEFAULT_GENERATIONS
    patience: int | None = DEFAULT_PATIENCE  # generations in a row that may gain under `tolerance`
    tolerance: float = DEFAULT_TOLERANCE  # as a share of the best cost
    elite: float = 0.0  # the share of the population that passes unchanged


def evolve(
    problem: Problem, generation: Generation, schedule: Schedule, rng: np.random.Generator
) -> tuple[Array, list[float]]:
    """The best individual seen, and the best cost so far at the start and after each generation."""
    population, costs, best, best_cost = generation
    history = [best_cost]
    n_stalled = 0
    for _ in range(schedule.generations):
        fitness = problem.fitness(costs)
        n_elite = int(schedule.elite * len(population))
        elite = np.argsort(-fitness, kind="stable")[:n_elite]
        parents = roulette(fitness, len(population) - n_elite, rng)
        children = problem.breed(population, fitness, parents, rng)
        population = np.concatenate([population[elite], children.population])
        costs = np.concatenate([costs[elite], children.costs])

        gain = best_cost - children.best_cost
        n_stalled = 0 if gain > schedule.tolerance * best_cost else n_stalled + 1
        if children.best_cost < best_cost:
            best = children.best
            best_cost = children.best_cost
        history.append(best_cost)
        if n_stalled == schedule.patience:
            break
    return best, history


def genetic_sample(rows: Rows, k: int) -> Rows:
    """The rows on which a search evaluates its candidates. The winner is then refined on all rows."""
    return rows.sample(max(_SAMPLE_ROWS, _SAMPLE_ROWS_PER_CLUSTER * k))


def evaluate_distinct(
    individuals: Iterable[Array], evaluate: Callable[[Array], T], cache: dict[bytes, T], threads: int
) -> list[T]:
    """`evaluate(individual)` for each individual, computed once for each distinct one that is not in `cache`.

    `cache` maps `individual.tobytes()` to its result. It is left with just these individuals, in the order that they
    first appear, so that it serves the next generation and does not grow.
    """
    keys = []
    distinct: dict[bytes, Array] = {}
    for individual in individuals:
        key = individual.tobytes()
        keys.append(key)
        distinct.setdefault(key, individual)

    new = {key: individual for key, individual in distinct.items() if key not in cache}
    new_results = ordered_map(evaluate, list(new.values()), threads)
    results = cache | dict(zip(new, new_results, strict=True))

    cache.clear()
    cache.update((key, results[key]) for key in distinct)
    return [results[key] for key in keys]


def rank_fitness(costs: Array, pressure: float) -> Array:
    """b(1-b)^(rank-1), where b is `pressure` and the lowest cost has rank 1."""
    ranks_from_zero = np.argsort(np.argsort(costs, kind="stable"))
    fitness: Array = pressure * (1 - pressure) ** ranks_from_zero
    return fitness


def roulette(fitness: Array, count: int, rng: np.random.Generator) -> Array:
    """The indices of `count` individuals, drawn with replacement in proportion to their fitness."""
    return rng.choice(len(fitness), count, p=fitness / fitness.sum())


def one_point_crossover(population: Array, rate: float, rng: np.random.Generator) -> Array:
    """Each pair of neighbours swaps its tails with probability `rate`."""
    children = population.copy()
    length = population.shape[1]
    for left in range(0, len(population) - 1, 2):
        right = left + 1
        if length > 1 and rng.random() < rate:
            cut = rng.integers(1, length)
            children[left, cut:] = population[right, cut:]
            children[right, cut:] = population[left, cut:]
    return children


def adaptive_rates(fitness: Array, base: float) -> Array:
    """Mutation rates that spare the best: base x min(1, (f_max - f) / (f_max - f_avg)).

    This is Eq. 12 of the DCHP-FCC paper, capped so that it is a probability.
    """
    lead = fitness.max() - fitness.mean()
    if lead > 0:
        rates: Array = base * np.minimum(1, (fitness.max() - fitness) / lead)
        return rates
    return np.zeros(len(fitness))


def mutate_bases(strands: Array, rates: Array, rng: np.random.Generator) -> Array:
    """Each base of `strands[individual, base]` turns into one of the other three with its strand's probability."""
    mutated = strands.copy()
    counts = rng.binomial(strands.shape[1], rates)
    for strand, count in zip(mutated, counts, strict=True):
        positions = rng.choice(len(strand), count, replace=False)
        flipped_bits = rng.integers(1, _N_BASES, count, dtype=np.uint8)
        strand[positions] ^= flipped_bits
    return mutated


def to_bases(bits: Array) -> Array:
    """Two bits to a base, 0 to 3. An odd number of bits is padded with a 0."""
    padded = np.pad(bits.astype(np.uint8), (0, len(bits) % 2))
    bases: Array = padded[0::2] * 2 + padded[1::2]
    return bases


def to_bits(bases: Array, length: int) -> Array:
    """Undo `to_bases`, given how many bits there were."""
    return np.column_stack([bases >> 1, bases & 1]).ravel()[:length]
