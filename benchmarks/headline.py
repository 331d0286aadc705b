"""morula against its peers, as the median and the range of the ratio over tables of several shapes and seeds."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl

import morula
from benchmarks import peers
from benchmarks.pages import table
from benchmarks.processes import scratch
from benchmarks.tables import as_words, mixed_frame, planted_codes, planted_numbers, real_tables
from benchmarks.timing import seconds, timed, times
from morula.metrics import adjusted_rand

HEADER = ["Work", "Threads", "Against", "morula", "Lead: median (range)", "Check: morula, peer"]
_FIRST_SEED = 60
_PATIENCE = 0.5


class Shape(NamedTuple):
    rows: int
    columns: int
    k: int
    spread: float = 3.0  # of the clusters' means in numeric columns


LARGE = [
    Shape(1_000_000, 20, 8),
    Shape(600_000, 30, 12, 1.0),
    Shape(300_000, 50, 5, 1.0),
    Shape(500_000, 14, 6, 2.0),
    Shape(200_000, 24, 16, 2.0),
]
MEDIUM = [shape._replace(rows=shape.rows // 20) for shape in LARGE]
SMALL = [shape._replace(rows=300) for shape in LARGE]


class Contest(NamedTuple):
    """Two calls on one table, and how to score what they return."""

    ours: Callable
    theirs: Callable
    score: Callable | None = None


def _row(work, threads, peer, contests):
    """`contests` is lazy, so that one table is in memory at a time."""
    own_times, leads, scores = [], [], []
    for contest in contests:
        ours, own_result = timed(contest.ours, _PATIENCE, warm=not own_times)
        theirs, their_result = timed(contest.theirs, _PATIENCE, warm=False)
        own_times.append(ours)
        leads.append(theirs / ours)
        if contest.score is not None:
            scores.append([contest.score(own_result), contest.score(their_result)])
    lead = f"**{times(np.median(leads))}** ({times(min(leads))} to {times(max(leads))})"
    check = "ARI {:.3f}, {:.3f}".format(*np.mean(scores, axis=0)) if scores else ""
    row = [work, threads, peer, seconds(np.median(own_times)), lead, check]
    print(row, flush=True)
    return row


def _each(contest_on, shapes, *arguments):
    return (contest_on(shape, seed, *arguments) for seed, shape in enumerate(shapes, _FIRST_SEED))


def _codes(shape, seed):
    return planted_codes(shape.rows, shape.columns, k=shape.k, seed=seed)


def _scorer(truth, X):
    return lambda model: adjusted_rand(truth, model.predict(X))


def _on_codes(shape, seed, estimator, peer, threads):
    X, truth = _codes(shape, seed)
    given = peers.narrow(X) if peer is peers.faster_kmodes else X
    peer(given[:300], shape.k, threads)  # compiles
    ours = estimator(shape.k, random_state=0, n_jobs=threads)
    return Contest(partial(ours.fit, X), partial(peer, given, shape.k, threads), _scorer(truth, given))


def _predicting(shape, seed, estimator):
    X = peers.narrow(_codes(shape, seed)[0])
    ours = estimator(shape.k, random_state=0).fit(X[:20_000])
    theirs = peers.faster_kmodes(X[:20_000], shape.k, 2)
    return Contest(partial(ours.predict, X), partial(theirs.predict, X))


def _on_mixed(shape, seed):
    half = shape.columns // 2
    codes, truth = _codes(shape._replace(columns=half), seed)
    X = np.hstack([codes, planted_numbers(shape.rows, half, shape.k, seed, shape.spread, truth)[0]])
    peer = partial(peers.faster_kprototypes, k=shape.k, categorical=list(range(half)))
    peer(X[:300])
    ours = morula.KPrototypes(shape.k, n_init=1, n_jobs=1, random_state=0, categorical=range(half))
    return Contest(partial(ours.fit, X), partial(peer, X), _scorer(truth, X))


def _on_numbers(shape, seed, estimator, peer):
    X, truth = planted_numbers(shape.rows, shape.columns // 2, shape.k, seed, shape.spread)
    X = X.astype(np.float32)
    ours = estimator(shape.k, random_state=0)
    return Contest(partial(ours.fit_predict, X), partial(peer, X, shape.k), partial(adjusted_rand, truth))


def fits():
    k_modes, latent_class = (partial(estimator, n_init=1) for estimator in (morula.KModes, morula.LatentClass))
    on_codes = [
        ("`KModes`, large", LARGE, k_modes, "kluster-fudge", peers.kluster_fudge, 1),
        ("`KModes`, large", LARGE, k_modes, "kluster-fudge", peers.kluster_fudge, 2),
        ("`KModes`, large", LARGE, k_modes, "fasterkmodes", peers.faster_kmodes, 1),
        ("`KModes`, medium", MEDIUM, k_modes, "kluster-fudge", peers.kluster_fudge, 1),
        ("`KModes`, medium", MEDIUM, k_modes, "kmodes", peers.kmodes, 1),
        ("`KModes`, 300 rows", SMALL, k_modes, "kluster-fudge", peers.kluster_fudge, 1),
        ("`LatentClass`, medium", MEDIUM, latent_class, "StepMix", peers.stepmix, 2),
        ("`LatentClass`, medium, ten starts", MEDIUM, morula.LatentClass, "StepMix, one start", peers.stepmix, 2),
        ("`AutoCluster(k)`, large", LARGE, morula.AutoCluster, "kluster-fudge", peers.kluster_fudge, 2),
    ]
    rows = [
        _row(work, threads, name, _each(_on_codes, shapes, estimator, peer, threads))
        for work, shapes, estimator, name, peer, threads in on_codes
    ]
    rows.append(_row("`KPrototypes`, large, mixed", 1, "fasterkmodes", _each(_on_mixed, LARGE)))
    on_numbers = [
        ("`KPrototypes`, large, float32, ten starts", morula.KPrototypes, "faiss, ten starts", peers.faiss_labels),
        ("`KPrototypes`, large, float32, ten starts", morula.KPrototypes, "KMeans, ten starts", peers.kmeans_labels),
        ("`GodelCA`, morula's defaults, large, float32", morula.GodelCA, "KMeans, ten starts", peers.kmeans_labels),
    ]
    rows += [_row(work, 2, name, _each(_on_numbers, LARGE, own, peer)) for work, own, name, peer in on_numbers]
    for estimator in (morula.KModes, morula.AutoCluster):
        rows.append(
            _row(f"`{estimator.__name__}.predict`, large", 2, "fasterkmodes", _each(_predicting, LARGE, estimator))
        )
    return table(HEADER, rows)


def _many_clusters(shape, seed, is_explained):
    frame, truth = mixed_frame(shape.rows, shape.columns, k=shape.k, seed=seed, spread=shape.spread)
    one_hot = frame.to_dummies(pl.selectors.string()).to_numpy()
    peer = partial(peers.kmeans_labels, one_hot, shape.k)
    if is_explained:
        return Contest(partial(morula.explain, frame, truth), peer)
    return Contest(lambda: morula.cluster(frame, shape.k).labels, peer, partial(adjusted_rand, truth))


def _dchp(seed, has_same_ks):
    (mushroom,) = (real for real in real_tables(["paper"]) if real.name == "mushroom")
    estimator = morula.ConsensusFuzzyKModes(2, random_state=seed)
    words = mushroom.features.fill_null("?").to_numpy()

    def sixty_fits():
        return [peers.kmodes(words, k if has_same_ks else 2) for k in estimator.base_clusters_]

    return Contest(partial(estimator.fit, mushroom.features), sixty_fits)


def long_fits():
    shapes = [Shape(20_000, 20, 300, 1.5), Shape(15_000, 14, 250), Shape(25_000, 30, 350, 1.0)]
    peer = "One-hot KMeans, ten starts"
    work = "`ConsensusFuzzyKModes` on mushroom"
    rows = [
        _row("`cluster`, k from 250 to 350", 2, peer, _each(_many_clusters, shapes, False)),
        _row("`explain`, as many labels", 2, peer, _each(_many_clusters, shapes, True)),
        _row(work, "2 against 1", "60 kmodes fits with k = 2", (_dchp(seed, False) for seed in range(3))),
        _row(f"{work}, one seed", "2 against 1", "60 kmodes fits with its members' k", [_dchp(0, True)]),
    ]
    return table(HEADER, rows)


def _reading(shape, seed, cells, peer, path):
    if cells == "mixed":
        frame, _ = mixed_frame(shape.rows, shape.columns, k=shape.k, seed=seed)
    else:
        codes, _ = _codes(shape, seed)
        frame = as_words(codes) if cells == "words" else pl.from_numpy(codes)
    frame.write_csv(path)
    peer(path)
    return Contest(partial(morula.read, path), partial(peer, path))


def reading():
    wide = [Shape(100, 6_000, 8), Shape(200, 3_000, 4), Shape(50, 10_000, 3)]
    rows = []
    with scratch() as folder:
        for size, shapes, name, peer in [
            ("large", LARGE, "polars", pl.read_csv),
            ("wide", wide, "pandas", pd.read_csv),
        ]:
            for cells in ("mixed", "integers", "words"):
                contests = _each(_reading, shapes, cells, peer, folder / "t.csv")
                rows.append(_row(f"`read`, {size} CSV, {cells}", 2, f"`{name}.read_csv`", contests)[:-1])
    return table(HEADER[:-1], rows)
