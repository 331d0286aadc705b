"""Spectral consensus: rows that the members keep together lie together in the leading eigenvectors."""

from functools import partial

import numpy as np

from morula.arrays import Array
from morula.blocks.block import Block
from morula.blocks.rows import Rows
from morula.geometry.layout import Layout
from morula.kernels.pairs import co_associate
from morula.membranes import Steps, Work, together
from morula.modes.lloyd import best, settle
from morula.modes.means import Means
from morula.modes.seeding import plus_plus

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
    starts = [Means.none(layout, costs).joined(plus_plus(block, layout, costs, k, rng)) for _ in range(_STARTS)]
    settled = yield from together([settle(rows, start, k, 20, tolerance=1e-3) for start in starts])
    return best(settled).centres.nearest(block)[0]
