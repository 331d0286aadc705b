"""Rows to start from. Each function takes folded rows, so it finds k distinct ones whenever they exist."""

from collections.abc import Callable

import numpy as np

from morula._blocks.block import Block
from morula._kernels.seeding import spread_rows
from morula._model.layout import Layout
from morula._model.prototypes import Prototypes
from morula._types import Array

Seeding = Callable[[Block, Layout, Array, int, np.random.Generator], Block]


def cao(rows: Block, layout: Layout, costs: Array, k: int, rng: np.random.Generator) -> Block:
    """Cao, Liang and Bai (2009): the densest row, then each row with the most density x distance. O(n m k)."""
    if not layout.columns:
        return plus_plus(rows, layout, costs, k, rng)
    common = layout.overall_stats(rows).counts[:, 0] * layout.counted[:, 0] * costs[layout.column_of]
    density = sum(common[offset:].take(codes) for offset, codes in zip(layout.offsets, rows.codes, strict=False))
    return _spread(rows, layout, costs, np.asarray(density) + 1e-100, np.zeros((k, 0)))


def plus_plus(rows: Block, layout: Layout, costs: Array, k: int, rng: np.random.Generator) -> Block:
    """Greedy k-means++ (Arthur and Vassilvitskii, 2007), with 2 + ln k candidates for each centre."""
    return _spread(rows, layout, costs, rows.weights, rng.random((k, 2 + int(np.log(k)))))


def random_rows(rows: Block, layout: Layout, costs: Array, k: int, rng: np.random.Generator) -> Block:
    keys = rng.standard_exponential(rows.size) / rows.weights
    first = np.argpartition(keys, min(k, rows.size) - 1)[:k]
    return rows.take(first[np.argsort(keys[first])])


def huang(rows: Block, layout: Layout, costs: Array, k: int, rng: np.random.Generator) -> Block:
    """Huang (1998): draw each cell by its frequency, then move each centre to the nearest unused row."""
    k = min(k, rows.size)
    donors = rng.choice(rows.size, (len(costs), k), p=rows.weights / rows.weights.sum())
    codes = np.take_along_axis(rows.codes, donors[: layout.columns], axis=1)
    drawn = Block(codes, np.take_along_axis(rows.numbers, donors[layout.columns :], axis=1))
    distances = Prototypes.empty(layout, costs).append(drawn).costs(rows)
    chosen = []
    for j in range(k):
        chosen.append(int(distances[:, j].argmin()))
        distances[chosen[-1]] = np.inf
    return rows.take(np.array(chosen))


def _spread(rows: Block, layout: Layout, costs: Array, pull: Array, draws: Array) -> Block:
    return rows.take(spread_rows(rows.codes, rows.numbers, costs, layout.first_level, pull, draws))


SEEDINGS: dict[str, Seeding] = {
    "cao": cao,
    "huang": huang,
    "k-modes++": plus_plus,
    "k-means++": plus_plus,
    "random": random_rows,
}
