"""The peers, each as a function from a table and k to a fitted model of one start, or to labels from ten."""

import contextlib
import io

import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits


def kluster_fudge(X, k, threads=1):
    from kluster_fudge import KModes

    model = KModes(k, n_init=1, init_method="cao", n_jobs=threads)
    model.fit(X)
    return model


def faster_kmodes(X, k, threads=1):
    from FasterKModes import FasterKModes

    model = FasterKModes(k, n_init=1, random_state=0, n_jobs=threads, print_log=False)
    with contextlib.redirect_stdout(io.StringIO()):
        model.fit(X)
    return model


def faster_kprototypes(X, k, categorical, threads=1):
    from FasterKModes import FasterKPrototypes

    model = FasterKPrototypes(k, n_init=1, random_state=0, n_jobs=threads, print_log=False)
    with contextlib.redirect_stdout(io.StringIO()):
        model.fit(X, categorical)
    return model


def kmodes(X, k, threads=1):
    from kmodes.kmodes import KModes

    return KModes(k, n_init=1, random_state=0, n_jobs=threads).fit(X)


def stepmix(X, k, threads=2, weights=None):
    from stepmix.stepmix import StepMix

    model = StepMix(k, measurement="categorical", random_state=0, verbose=0, progress_bar=0)
    with threadpool_limits(threads):
        return model.fit(X, sample_weight=weights)


def faiss_labels(X, k):
    """faiss trains on 256 rows for each cluster, and then assigns all."""
    import faiss

    model = faiss.Kmeans(X.shape[1], k, nredo=10, seed=0)
    model.train(X)
    _, nearest = model.index.search(X, 1)
    return nearest[:, 0]


def kmeans_labels(X, k):
    return KMeans(k, n_init=10, random_state=0).fit_predict(X)


def narrow(codes):
    """fasterkmodes takes only unsigned 8 or 16 bits. The conversion is not timed."""
    return codes.astype(np.uint8 if codes.max() < 256 else np.uint16)
