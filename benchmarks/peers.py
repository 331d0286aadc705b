"""The peers, each as a function from a table and k to a fitted model. All make one start."""

import contextlib
import io

import numpy as np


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


def kmodes(X, k):
    from kmodes.kmodes import KModes

    return KModes(k, n_init=1, random_state=0).fit(X)


def stepmix(X, k, weights=None):
    from stepmix.stepmix import StepMix

    return StepMix(k, measurement="categorical", random_state=0, verbose=0, progress_bar=0).fit(
        X, sample_weight=weights
    )


def narrow(codes):
    """fasterkmodes takes only unsigned 8 or 16 bits. The conversion is not timed."""
    return codes.astype(np.uint8 if codes.max() < 256 else np.uint16)


def mismatches(codes, labels):
    """The k-modes cost of any labels."""
    return sum(
        len(own) * codes.shape[1] - sum(np.bincount(column).max() for column in own.T)
        for own in (codes[labels == j] for j in np.unique(labels))
    )
