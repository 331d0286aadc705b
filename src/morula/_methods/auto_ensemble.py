"""Spectral consensus: rows that the members keep together lie together in the leading eigenvectors.

The wiring of the default method: members of several kinds, a spectral consensus, and one mixture to hold it.

Members have more clusters than are wanted. Where they agree to cut is a real boundary; their spare cuts differ
and cancel out. The mixture starts from the consensus, and is all that a saved model needs.
"""

from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle, islice
from typing import Any

import numpy as np

from morula._blocks.block import Block
from morula._blocks.rows import Rows
from morula._kernels.pairs import co_associate
from morula._methods.auto_space import Prepared
from morula._methods.em import Mixture, classes_in_use, fit_em, from_labels, soft_start, with_k_classes
from morula._methods.lloyd import Means, best, lloyd
from morula._methods.seeding import plus_plus
from morula._model.binning import weighted_quantiles
from morula._model.centres import Centres
from morula._model.layout import Layout
from morula._types import Array
from morula.membranes import Cell, PSystem, Steps, Work, together

_ROUNDS, _STEPS = 5, 4
_SPARE_VECTORS = 8
_STARTS = 10


def embedding(partitions: Array, weights: Array, k: int, rng: np.random.Generator) -> Array:
    """[row, k] of unit length, by subspace iteration. O(n x members x k) a step, and no n x n matrix."""
    counts = partitions.max(axis=1).astype(np.int64) + 1
    clusters = (partitions + (np.cumsum(counts) - counts)[:, None]).T
    sizes = np.bincount(clusters.ravel(), np.repeat(weights, len(partitions)))
    roots = np.sqrt(weights)[:, None]
    vectors = rng.normal(size=(len(weights), min(len(weights), -(-(k + _SPARE_VECTORS) // 8) * 8)))
    for _ in range(_ROUNDS):
        vectors = np.linalg.qr(roots * co_associate(clusters, weights, sizes, vectors, _STEPS))[0] / roots
    values, turn = np.linalg.eigh((weights[:, None] * vectors).T @ co_associate(clusters, weights, sizes, vectors, 1))
    leading = vectors @ (turn * (values > 1e-9))[:, -k:]
    unit: Array = leading / np.linalg.norm(leading, axis=1, keepdims=True).clip(1e-12)
    return unit


def spectral_consensus(partitions: Array, weights: Array, k: int, rng: np.random.Generator) -> Steps[Array]:
    """Labels for the rows of `partitions[member, row]`."""
    points = yield Work(partial(embedding, partitions, weights, k, rng))
    block = Block(np.zeros((0, len(points)), np.uint8), np.ascontiguousarray(points.T), weights)
    rows, layout, costs = Rows.of(block), Layout.of([]), np.ones(points.shape[1])
    starts = [Means.empty(layout, costs).append(plus_plus(block, layout, costs, k, rng)) for _ in range(_STARTS)]
    solution = yield from together([lloyd(rows, start, k, 20, tolerance=1e-3) for start in starts])
    return best(solution).centres.nearest(block)[0]


MEMBER_ROWS = 2_000

_MEMBER_STEPS, _MEMBER_TOLERANCE = 15, 2e-3


@dataclass(frozen=True, repr=False)
class Ensemble:
    """The rules of the system, which is run on a folded sample in the prepared space."""

    prepared: Prepared
    k: int

    def system(self, members: int) -> PSystem:
        system = PSystem(output="model")
        kinds = [self.latent_class, self.latent_class, self.latent_class, self.k_means]
        if self.prepared.mixture.correlated:
            kinds = [self.own_shape, self.common_shape, self.own_shape, self.common_shape, self.latent_class]
        for kind in dict.fromkeys(kinds):
            system.add(kind.__name__)
        system.add("trim", self.trim)
        for number, kind in enumerate(islice(cycle(kinds), members), 1):
            system.connect("trim", system.add(f"member{number}", kind, inside=kind.__name__))
        parents = [kind.__name__ for kind in dict.fromkeys(kinds)]
        system.connect("trim", system.add("consensus", self.consensus, inside=parents, from_parents=True))
        system.connect("consensus", system.add("model", self.model))
        return system

    def members_worth_running(self, rows: int) -> int:
        """More members make seeds agree more, so cheap ones are many."""
        space, numbers = self.prepared.space, len(self.prepared.space.scaled)
        cells = len(space.categorical) + (numbers**2 / 4 if self.prepared.mixture.correlated else numbers)
        return int(np.clip(1e7 / (rows * (10 + cells) * -(-self.k // 5)), 60, 120))

    def trim(self, cell: Cell) -> Steps[list[Rows]]:
        """Set aside the rows that even a rich mixture cannot explain, or they would claim clusters."""
        block, family = cell.data.gather(), self.prepared.mixture
        if not len(block.numbers) or block.size < 20 * self.k:
            return [cell.data]
        start = yield from soft_start(cell.data, family, (yield from self.start(cell.data, cell.rng, self.k + 4)), 3)
        rich = yield from fit_em(cell.data, family, start, _MEMBER_STEPS, _MEMBER_TOLERANCE)
        costs = rich.centres.row_objectives(block)
        low, high, cap = weighted_quantiles(costs, block.weights, np.array([0.25, 0.75, 0.93]))
        kept = np.flatnonzero(costs <= max(cap, high + 2 * (high - low)))
        return [Rows.of(block.take(kept), cell.data.threads, is_unique=True)]

    def latent_class(self, cell: Cell) -> Steps[list[Array]]:
        return (yield from self._mixture(cell, self.prepared.separate))

    def own_shape(self, cell: Cell) -> Steps[list[Array]]:
        return (yield from self._mixture(cell, replace(self.prepared.mixture, pooling=0.1)))

    def common_shape(self, cell: Cell) -> Steps[list[Array]]:
        return (yield from self._mixture(cell, replace(self.prepared.mixture, pooling=0.6)))

    def k_means(self, cell: Cell) -> Steps[list[Array]]:
        (rows,) = cell.objects
        start = yield from self.start(rows, cell.rng, self._spare_k(cell))
        solution = yield from lloyd(rows, start, None, _MEMBER_STEPS, tolerance=1e-3)
        return [solution.centres.nearest(rows.gather())[0]]

    def start(self, rows: Rows, rng: np.random.Generator, k: int) -> Steps[Means]:
        """Far-apart rows. Some starts look mostly at one column that has a valley, which noise would drown."""
        layout, costs, split = (
            self.prepared.space.layout,
            self.prepared.distance_costs.copy(),
            self.prepared.split_columns,
        )
        if split and rng.random() < 1 / (1 + len(split)):
            costs[layout.columns + rng.choice(split)] += 10 * costs.sum()
        seeds: Block = yield Work(partial(plus_plus, rows.gather(), layout, costs, k, rng))
        return Means.empty(layout, costs).append(seeds)

    def consensus(self, cell: Cell) -> Steps[list[Any]]:
        rows, *partitions = cell.objects
        return [
            rows,
            (yield from spectral_consensus(np.array(partitions), rows.gather().weights, self.k, cell.rng)),
        ]

    def model(self, cell: Cell) -> Steps[list[Centres]]:
        (rows, labels), family = cell.objects, self.prepared.mixture
        start = from_labels(rows.gather(), family, labels)
        solution = yield from fit_em(rows, family, start, 60, 1e-5)
        if classes_in_use(solution.centres, rows.gather()) < start.k:
            solution = yield from fit_em(rows, family, start, 1, 0)
        return [(yield from with_k_classes(cell.data, family, solution, self.k)).centres]

    def _spare_k(self, cell: Cell) -> int:
        return int(cell.rng.integers(self.k, self.k + min(self.k, 20) + 2))

    def _mixture(self, cell: Cell, family: Mixture) -> Steps[list[Array]]:
        (rows,) = cell.objects
        start = yield from soft_start(rows, family, (yield from self.start(rows, cell.rng, self._spare_k(cell))), 3)
        solution = yield from fit_em(rows, family, start, _MEMBER_STEPS, _MEMBER_TOLERANCE)
        return [solution.centres.labels(rows.gather())]
