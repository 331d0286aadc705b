"""Exact silhouettes. A row's mean Hamming or Gower distance to a cluster needs no pairs of rows.

Euclidean indices of how well clusters stand apart.
"""

import numpy as np

from morula._blocks.block import Block
from morula._kernels.distances import add_absolute_sums, euclidean_sums, silhouette_widths
from morula._model.centres import HARD, Centres
from morula._model.layout import Layout
from morula._types import Array


def mean_width(sums: Array, labels: Array, weights: Array) -> float:
    sizes = np.bincount(labels, weights, sums.shape[1])
    return float((silhouette_widths(sums, labels, sizes) * weights).sum() / weights.sum())


def euclidean_silhouette(points: Array, labels: Array, weights: Array) -> float:
    return mean_width(euclidean_sums(points.T, weights, labels, int(labels.max()) + 1).T, labels, weights)


def gower_silhouette(block: Block, layout: Layout, labels: Array) -> float:
    """Mismatches and absolute gaps, averaged over the columns that both rows fill; 1 if they share none.

    O(n k m) after sorting, for each distinct pattern of blanks.
    """
    k, weights = int(labels.max()) + 1, block.row_weights
    filled = np.vstack([block.codes >= layout.first_level, ~np.isnan(block.numbers)])
    orders = [
        np.argsort(column)[: seen.sum()] for column, seen in zip(block.numbers, filled[layout.columns :], strict=True)
    ]
    if filled.all():
        return mean_width(_summed_gaps(block, layout, labels, k, weights, orders), labels, weights)
    patterns, pattern_of = np.unique(filled, axis=1, return_inverse=True)
    sums = np.zeros((block.size, k))
    for number, pattern in enumerate(patterns.T):
        theirs = weights * (pattern_of == number)
        shared = patterns[pattern].sum(axis=0)[pattern_of, None]
        used = [order if fills else order[:0] for order, fills in zip(orders, pattern[layout.columns :], strict=True)]
        gaps = _summed_gaps(block, layout, labels, k, theirs, used) / np.maximum(shared, 1)
        sums += np.where(shared > 0, gaps, np.bincount(labels, theirs, k))
    sums[np.arange(block.size), labels] -= ~filled.any(axis=0)  # an all-blank row is at 0 from itself
    return mean_width(sums, labels, weights)


def _summed_gaps(block: Block, layout: Layout, labels: Array, k: int, weights: Array, orders: list[Array]) -> Array:
    levels = Block(block.codes, block.numbers[:0], weights)
    counts = layout.sufficient_stats(levels, labels, k).counts * layout.counted
    mismatches = (layout.column_sums(counts)[layout.column_of] - counts) * layout.counted
    sums = Centres.of_distances(layout, mismatches, np.zeros((0, k)), np.zeros(0), HARD).costs(levels)
    for column, order in zip(block.numbers, orders, strict=True):
        add_absolute_sums(column, order, weights, labels, out=sums)
    return sums


_MEGABYTES = 64


def silhouette(points: Array, labels: Array, weights: Array | None = None) -> float:
    return euclidean_silhouette(points, labels.astype(np.int64), np.ones(len(labels)) if weights is None else weights)


def davies_bouldin(points: Array, labels: Array) -> float:
    from sklearn.metrics import davies_bouldin_score

    return float(davies_bouldin_score(points, labels))


def calinski_harabasz(points: Array, labels: Array) -> float:
    from sklearn.metrics import calinski_harabasz_score

    return float(calinski_harabasz_score(points, labels))


def dunn(points: Array, labels: Array) -> float:
    from sklearn.metrics import pairwise_distances_chunked

    def extremes(distances: Array, start: int) -> tuple[Array, Array]:
        together = labels[start : start + len(distances), None] == labels
        return np.where(together, np.inf, distances).min(axis=1), (distances * together).max(axis=1)

    chunks = list(
        pairwise_distances_chunked(points - points.mean(axis=0), reduce_func=extremes, working_memory=_MEGABYTES)
    )
    between, within = min(chunk[0].min() for chunk in chunks), max(chunk[1].max() for chunk in chunks)
    return float(between / within) if within else float("inf")
