"""The usual clusterers, to compare with. Each takes dense points, k and a seed."""

from collections.abc import Callable
from typing import Any

import numpy as np

from morula._types import Array

Baseline = Callable[[Array, int, int], Array]


def pam(points: Array, k: int, seed: int) -> Array:
    """Partitioning around medoids (Kaufman and Rousseeuw): a greedy start, then the best swap until none gains."""
    from sklearn.metrics import pairwise_distances

    distances = pairwise_distances(points)
    medoids, nearest = list[int](), np.full(len(points), np.inf)
    for _ in range(k):
        medoids.append(int(np.minimum(distances, nearest).sum(axis=1).argmin()))
        nearest = np.minimum(nearest, distances[medoids[-1]])
    while k > 1:
        labels, (first, second) = distances[medoids].argmin(axis=0), np.sort(distances[medoids], axis=0)[:2]
        with_candidate = np.minimum(distances, first)
        # [candidate, medoid]: the total if the one replaces the other
        totals = (
            with_candidate.sum(axis=1)[:, None] + (np.minimum(distances, second) - with_candidate) @ np.eye(k)[labels]
        )
        if totals.min() >= first.sum() * (1 - 1e-12):
            break
        candidate, replaced = divmod(int(totals.argmin()), k)
        medoids[replaced] = candidate
    return np.asarray(distances[medoids].argmin(axis=0))


def _dbscan(points: Array, k: int, seed: int) -> Array:
    """The radius reaches the fifth neighbour of nine rows in ten. Noise counts as one more cluster."""
    from sklearn.cluster import DBSCAN
    from sklearn.neighbors import NearestNeighbors

    reach = NearestNeighbors(n_neighbors=min(5, len(points))).fit(points).kneighbors(points)[0][:, -1]
    labels: Array = DBSCAN(eps=max(float(np.quantile(reach, 0.9)), 1e-9)).fit_predict(points) + 1
    return labels


def _from_sklearn(module: str, name: str, arguments: Callable[[int, int], dict[str, Any]]) -> Baseline:
    def run(points: Array, k: int, seed: int) -> Array:
        from importlib import import_module

        labels: Array = getattr(import_module(f"sklearn.{module}"), name)(**arguments(k, seed)).fit_predict(points)
        return labels

    return run


BASELINES: dict[str, Baseline] = {
    "kmeans": _from_sklearn("cluster", "KMeans", lambda k, seed: {"n_clusters": k, "n_init": 10, "random_state": seed}),
    "gaussian-mixture": _from_sklearn(
        "mixture", "GaussianMixture", lambda k, seed: {"n_components": k, "random_state": seed}
    ),
    "hierarchical": _from_sklearn("cluster", "AgglomerativeClustering", lambda k, seed: {"n_clusters": k}),
    "birch": _from_sklearn("cluster", "Birch", lambda k, seed: {"n_clusters": k}),
    "pam": pam,
    "meanshift": _from_sklearn("cluster", "MeanShift", lambda k, seed: {}),
    "dbscan": _dbscan,
}
