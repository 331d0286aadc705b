"""python -m benchmarks.speed [docs/speed.md] [SECTION ...]"""

import numba
import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances, silhouette_score

import morula
from benchmarks import peers, processes, production, shapes, simd, steering
from benchmarks.pages import machine, publish, table
from benchmarks.tables import planted_codes, planted_numbers, real_tables
from benchmarks.timing import VERSUS, seconds, timed, versus
from morula.automata import Rule
from morula.automata import _selection as selection
from morula.metrics._scores import adjusted_rand

MILLION = 1_000_000


def modes():
    X, truth = planted_codes(MILLION, seed=41)
    small, bytes_ = X[:100_000], peers.narrow(X)
    ours, fitted = timed(lambda: morula.KModes(8, n_init=1, n_jobs=1).fit(X))
    rows, fits, predictions = [], {}, {}
    for name, peer, data in [("kluster-fudge", peers.kluster_fudge, X), ("fasterkmodes", peers.faster_kmodes, bytes_)]:
        peer(data[:5_000], 8)
        fits[name], model = timed(lambda peer=peer, data=data: peer(data, 8), warm=False)
        predictions[name], labels = timed(lambda model=model, data=data: model.predict(data))
        costs = f"cost {fitted.cost_:,.0f} against {peers.mismatches(X, labels):,}"
        rows.append(versus("`KModes`, 1,000,000 x 20, one thread", ours, name, fits[name], costs))
    ours, fitted_small = timed(lambda: morula.KModes(8, n_init=1, n_jobs=1).fit(small))
    theirs, model = timed(lambda: peers.kmodes(small, 8), warm=False)
    rows.append(
        versus(
            "`KModes`, 100,000 x 20",
            ours,
            "kmodes",
            theirs,
            f"cost {fitted_small.cost_:,.0f} against {model.cost_:,.0f}",
        )
    )
    one, two = (timed(lambda n=n: morula.KModes(8, n_jobs=n, random_state=0).fit(X), 2)[0] for n in (1, 2))
    rows.append(versus("`KModes`, ten starts, two threads", two, "one thread", one))

    fastest, quickest = min(fits, key=fits.get), min(predictions, key=predictions.get)
    given, auto = timed(lambda: morula.AutoCluster(8, random_state=0).fit(X), 2)
    rows.append(
        versus(
            "`AutoCluster(8)`, two cores",
            given,
            f"{fastest}, one start",
            fits[fastest],
            f"ARI {adjusted_rand(truth, auto.labels_):.3f}",
        )
    )
    chosen, suggested = timed(lambda: morula.AutoCluster(random_state=0).fit(X), 2)
    rows.append(versus("`AutoCluster(8)`", given, "itself choosing k", chosen, f"k = {suggested.n_clusters_}"))
    for name, model in [("KModes", fitted), ("AutoCluster", auto)]:
        same_input = bytes_ if quickest == "fasterkmodes" else X
        ours = timed(lambda model=model, data=same_input: model.set_params(n_jobs=None).predict(data))[0]
        rows.append(versus(f"`{name}.predict`, 1,000,000 x 20", ours, quickest, predictions[quickest]))

    mixed = np.hstack([X[:, :10], planted_numbers(MILLION, 10, seed=41, truth=truth)[0]])
    ours, fitted = timed(
        lambda: morula.KPrototypes(8, n_init=1, n_jobs=1, random_state=0, categorical=range(10)).fit(mixed)
    )
    peers.faster_kprototypes(mixed[:5_000], 8, list(range(10)))
    theirs, model = timed(lambda: peers.faster_kprototypes(mixed, 8, list(range(10))), warm=False)
    scores = f"ARI {adjusted_rand(truth, fitted.labels_):.3f} against {adjusted_rand(truth, model.predict(mixed)):.3f}"
    rows.append(versus("`KPrototypes`, 1,000,000 x (10 + 10), one thread", ours, "fasterkmodes", theirs, scores))
    theirs, model = timed(lambda: peers.stepmix(small, 8))
    for starts in (1, 10):
        ours, fitted = timed(lambda starts=starts: morula.LatentClass(8, n_init=starts, random_state=0).fit(small))
        scores = f"log likelihood {fitted.score(small):.5f} against {model.score(small):.5f}"
        rows.append(versus(f"`LatentClass(n_init={starts})`, 100,000 x 20", ours, "StepMix, one start", theirs, scores))
    return table(VERSUS, rows)


def consensus():
    (mushroom,) = (real for real in real_tables(["paper"]) if real.name == "mushroom")
    morula.ConsensusFuzzyKModes(2, n_partitions=3, population=4).fit(mushroom.features)
    ours, fitted = timed(lambda: morula.ConsensusFuzzyKModes(2, random_state=0).fit(mushroom.features), warm=False)
    words = mushroom.features.fill_null("?").to_numpy()
    theirs = timed(lambda: [peers.kmodes(words, k) for k in fitted.base_clusters_], warm=False)[0]
    return table(
        VERSUS,
        [versus("`ConsensusFuzzyKModes` on mushroom", ours, "60 kmodes fits", theirs, "the same 60 values of k")],
    )


@numba.njit
def _walk_orbits(states, rule, n):
    least = states.copy()
    for at, start in enumerate(states):
        state = start
        while True:
            image, place, right, own, rest = 0, 1, 0, state % 10, state // 10
            for _ in range(n):
                image += rule[100 * (rest % 10) + 10 * own + right] * place
                place, right, own, rest = place * 10, own, rest % 10, rest // 10
            state, least[at] = image, min(least[at], image)
            if state == start:
                break
    return least


def _python_splits(encoder, exponents):
    powers = [[prime**exponent for exponent in range(16)] for prime in encoder.primes_.tolist()]
    width, rows = 6 * len(encoder.get_feature_names_out()), []
    for row in exponents.tolist():
        number = 1
        for own, exponent in zip(powers, row, strict=True):
            number *= own[exponent]
        digits = str(number).zfill(width)
        rows.append([int(digits[at : at + 6]) for at in range(0, width, 6)])
    return np.array(rows)


def automata():
    X, truth = planted_numbers(MILLION, seed=42)
    ours, fitted = timed(lambda: morula.GodelCA(8, random_state=0).fit(X))
    theirs, model = timed(lambda: KMeans(8, n_init=10, random_state=0).fit(X), warm=False)
    scores = f"ARI {adjusted_rand(truth, fitted.labels_):.3f} against {adjusted_rand(truth, model.labels_):.3f}"
    rows = [versus("`GodelCA`, 1,000,000 x 8", ours, "`KMeans(n_init=10)`", theirs, scores)]

    states, rule = np.random.default_rng(0).integers(MILLION, size=20_000), Rule(1781)
    ours, ids = timed(lambda: rule.cycle_ids(states, 6))
    _walk_orbits(states[:2], rule.table, 6)
    theirs, walked = timed(lambda: _walk_orbits(states, rule.table, 6), warm=False)
    rows.append(
        versus(
            "20,000 cycle ids, n = 6", ours, "compiled orbit walking", theirs, f"ARI {adjusted_rand(ids, walked):.0f}"
        )
    )

    wide = planted_numbers(MILLION, 13, seed=42)[0]
    encoder = morula.GodelEncoder().fit(wide)
    (ours, splits), exponents = timed(lambda: encoder.transform(wide)), encoder.exponents(wide)
    theirs, plain = timed(lambda: _python_splits(encoder, exponents), warm=False)
    rows.append(
        versus(
            "Gödel splits, 1,000,000 x 13", ours, "Python integers", theirs, f"equal: {np.array_equal(splits, plain)}"
        )
    )

    merging = morula.GodelCA(8, merge="silhouette", primary="literal", refine=False, n_init=1, max_rows=4_000)
    small, large = (timed(lambda n=n: merging.fit(X[:n]))[0] for n in (1_000, 4_000))
    rows.append(versus("Silhouette merging, 1,000 rows", small, "4,000 rows", large, "N² is 16x"))
    counting = timed(
        lambda: (selection._injective.cache_clear(), [selection.count_reversible(n) for n in range(6, 11)])
    )[0]
    return table(VERSUS, rows) + f"\n\nTable 9, over all 10^8 rules, takes {seconds(counting)}."


def silhouettes():
    codes, labels = planted_codes(20_000, seed=43)
    numbers = planted_numbers(20_000, 10, seed=43, truth=labels)[0]

    def gower():
        distances = pairwise_distances(numbers / np.ptp(numbers, axis=0), metric="manhattan")
        distances += 10 * pairwise_distances(codes[:, :10], metric="hamming")
        return silhouette_score(distances, labels, metric="precomputed")

    mixed = np.hstack([codes[:, :10], numbers])
    works = {
        "Hamming": (
            lambda: morula.metrics.silhouette(codes, labels, "hamming"),
            lambda: silhouette_score(codes, labels, metric="hamming"),
        ),
        "Gower": (lambda: morula.metrics.silhouette(mixed, labels, categorical=range(10)), gower),
    }
    rows = []
    for name, (own, pairwise) in works.items():
        (ours, found), (theirs, expected) = timed(own), timed(pairwise, warm=False)
        rows.append(
            versus(
                f"{name} silhouette, 20,000 x 20",
                ours,
                "scikit-learn",
                theirs,
                f"differ by {abs(found - expected):.0e}",
            )
        )
    return table(VERSUS, rows)


if __name__ == "__main__":
    packages = "numpy", "numba", "polars", "scikit-learn", "kmodes", "kluster-fudge", "fasterkmodes", "stepmix"
    publish(
        {"machine": lambda: machine(*packages), "modes": modes, "consensus": consensus, "automata": automata}
        | {"silhouettes": silhouettes, "shapes": shapes.against_peers, "estimators": shapes.every_estimator}
        | {"files": processes.files, "start-up": processes.start_up, "streaming": processes.streaming}
        | {
            "dask": processes.dask,
            "simd": simd.simd,
            "edits": steering.edits,
            "reports": processes.reports,
            "exports": production.exports,
        }
    )
