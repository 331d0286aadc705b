"""Euclidean indices of how well clusters stand apart."""

import numpy as np

from morula.arrays import Array
from morula.quality.silhouette import euclidean_silhouette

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
