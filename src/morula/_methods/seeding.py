"""Rows to start from.

Each function takes unique rows with their weights, so it finds k distinct ones whenever they exist.
`costs` has the weight of each column in the distance, with the categorical columns first.
"""

from collections.abc import Callable

import numpy as np

from morula._blocks.block import Block
from morula._kernels.seeding import spread_rows
from morula._model.layout import Layout
from morula._model.prototypes import Prototypes
from morula._types import Array

Seeding = Callable[[Block, Layout, Array, int, np.random.Generator], Block]

_MIN_DENSITY = 1e-100  # so that a row with no counted level can still be chosen


def cao(rows: Block, layout: Layout, costs: Array, k: int, rng: np.random.Generator) -> Block:
    """Cao, Liang and Bai (2009): the densest row, then each row with the most density x distance. O(n m k)."""
    if not layout.n_categorical:
        return plus_plus(rows, layout, costs, k, rng)
    level_counts = layout.overall_stats(rows).counts[:, 0] * layout.level_mask[:, 0]
    level_density = level_counts * costs[layout.column_of]
    density = np.zeros(rows.size)
    for offset, codes in zip(layout.offsets, rows.codes, strict=False):
        density += level_density[offset:].take(codes)
    no_draws = np.zeros((k, 0))
    return _far_apart_rows(rows, layout, costs, density + _MIN_DENSITY, no_draws)


def plus_plus(rows: Block, layout: Layout, costs: Array, k: int, rng: np.random.Generator) -> Block:
    """Greedy k-means++ (Arthur and Vassilvitskii, 2007), with 2 + ln k candidates for each centre."""
    n_candidates = 2 + int(np.log(k))
    return _far_apart_rows(rows, layout, costs, rows.weights, rng.random((k, n_candidates)))


def random_rows(rows: Block, layout: Layout, costs: Array, k: int, rng: np.random.Generator) -> Block:
    """Draw by weight, without replacement: the rows with the lowest keys, where a key is exponential / weight."""
    keys = rng.standard_exponential(rows.size) / rows.weights
    lowest = np.argpartition(keys, min(k, rows.size) - 1)[:k]
    return rows.take(lowest[np.argsort(keys[lowest])])


def huang(rows: Block, layout: Layout, costs: Array, k: int, rng: np.random.Generator) -> Block:
    """Huang (1998): draw each cell by its frequency, then move each centre to the nearest unused row."""
    k = min(k, rows.size)
    source_rows = rng.choice(rows.size, (len(costs), k), p=rows.weights / rows.weights.sum())  # [column, centre]
    codes = np.take_along_axis(rows.codes, source_rows[: layout.n_categorical], axis=1)
    numbers = np.take_along_axis(rows.numbers, source_rows[layout.n_categorical :], axis=1)
    drawn = Prototypes.empty(layout, costs).append(Block(codes, numbers))

    distances = drawn.costs(rows)  # [row, centre]
    chosen = []
    for centre in range(k):
        nearest_row = int(distances[:, centre].argmin())
        chosen.append(nearest_row)
        distances[nearest_row] = np.inf
    return rows.take(np.array(chosen))


def _far_apart_rows(rows: Block, layout: Layout, costs: Array, priorities: Array, draws: Array) -> Block:
    """Rows chosen by priority x distance from those before: at random by `draws[centre, candidate]`, or the highest."""
    chosen = spread_rows(rows.codes, rows.numbers, costs, layout.first_level, priorities, draws)
    return rows.take(chosen)


SEEDINGS: dict[str, Seeding] = {
    "cao": cao,
    "huang": huang,
    "k-modes++": plus_plus,
    "k-means++": plus_plus,
    "random": random_rows,
}
