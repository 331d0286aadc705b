"""Genetic operators on arrays whose first axis is the individual."""

import numpy as np

from morula.arrays import Array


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
