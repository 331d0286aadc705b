"""The usual clusterers, to compare with. Each takes `points[row, dimension]`, k and a seed, and returns labels.

scikit-learn is slow to import, so each imports it only when it runs.
"""

from collections.abc import Callable

import numpy as np

from morula._types import Array

Baseline = Callable[[Array, int, int], Array]

_KMEANS_STARTS = 10
_MIN_SWAP_GAIN = 1e-12  # as a share of the cost; a smaller gain is rounding

# The radius of DBSCAN reaches the fifth neighbour of nine rows in ten.
_DBSCAN_NEIGHBOURS = 5
_DBSCAN_QUANTILE = 0.9
_DBSCAN_MIN_RADIUS = 1e-9  # scikit-learn refuses a radius of 0


def _kmeans(points: Array, k: int, seed: int) -> Array:
    from sklearn.cluster import KMeans

    return np.asarray(KMeans(n_clusters=k, n_init=_KMEANS_STARTS, random_state=seed).fit_predict(points))


def _gaussian_mixture(points: Array, k: int, seed: int) -> Array:
    from sklearn.mixture import GaussianMixture

    return np.asarray(GaussianMixture(n_components=k, random_state=seed).fit_predict(points))


def _hierarchical(points: Array, k: int, seed: int) -> Array:
    from sklearn.cluster import AgglomerativeClustering

    return np.asarray(AgglomerativeClustering(n_clusters=k).fit_predict(points))


def _birch(points: Array, k: int, seed: int) -> Array:
    from sklearn.cluster import Birch

    return np.asarray(Birch(n_clusters=k).fit_predict(points))


def _mean_shift(points: Array, k: int, seed: int) -> Array:
    from sklearn.cluster import MeanShift

    return np.asarray(MeanShift().fit_predict(points))


def _dbscan(points: Array, k: int, seed: int) -> Array:
    """Noise counts as one more cluster."""
    from sklearn.cluster import DBSCAN
    from sklearn.neighbors import NearestNeighbors

    neighbours = NearestNeighbors(n_neighbors=min(_DBSCAN_NEIGHBOURS, len(points))).fit(points)
    distances, _ = neighbours.kneighbors(points)
    radius = float(np.quantile(distances[:, -1], _DBSCAN_QUANTILE))
    labels: Array = DBSCAN(eps=max(radius, _DBSCAN_MIN_RADIUS)).fit_predict(points)
    return labels + 1


def pam(points: Array, k: int, seed: int) -> Array:
    """Partitioning around medoids (Kaufman and Rousseeuw): a greedy start, then the best swap until no swap gains."""
    from sklearn.metrics import pairwise_distances

    distances = pairwise_distances(points)
    medoids = _greedy_medoids(distances, k)
    while k > 1:
        swap = _best_swap(distances, medoids)
        if swap is None:
            break
        candidate, replaced = swap
        medoids[replaced] = candidate
    return np.asarray(distances[medoids].argmin(axis=0))


def _greedy_medoids(distances: Array, k: int) -> list[int]:
    """Each medoid in turn is the row that most lowers the sum of distances to the nearest medoid."""
    medoids = []
    nearest = np.full(len(distances), np.inf)
    for _ in range(k):
        costs = np.minimum(distances, nearest).sum(axis=1)
        medoid = int(costs.argmin())
        medoids.append(medoid)
        nearest = np.minimum(nearest, distances[medoid])
    return medoids


def _best_swap(distances: Array, medoids: list[int]) -> tuple[int, int] | None:
    """The row to add and the index in `medoids` that it replaces, or None if no swap lowers the cost."""
    k = len(medoids)
    to_medoids = distances[medoids]  # [medoid, row]
    one_hot_labels = np.eye(k)[to_medoids.argmin(axis=0)]
    nearest, second_nearest = np.sort(to_medoids, axis=0)[:2]

    # [candidate, row]: a row's distance once the candidate is added, and the rise if its own medoid then goes
    after_adding = np.minimum(distances, nearest)
    rise = np.minimum(distances, second_nearest) - after_adding
    swap_costs = after_adding.sum(axis=1)[:, None] + rise @ one_hot_labels  # [candidate, medoid]
    if swap_costs.min() >= nearest.sum() * (1 - _MIN_SWAP_GAIN):
        return None
    return divmod(int(swap_costs.argmin()), k)


BASELINES: dict[str, Baseline] = {
    "kmeans": _kmeans,
    "gaussian-mixture": _gaussian_mixture,
    "hierarchical": _hierarchical,
    "birch": _birch,
    "pam": pam,
    "meanshift": _mean_shift,
    "dbscan": _dbscan,
}
