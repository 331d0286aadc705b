"""python -m benchmarks.speed [docs/speed.md] [SECTION ...]"""

import numba
import numpy as np
from sklearn.metrics import pairwise_distances, silhouette_score

import morula
from benchmarks import growth, headline, processes, production, shapes, simd, steering
from benchmarks.pages import machine, publish, table
from benchmarks.tables import planted_codes, planted_numbers
from benchmarks.timing import VERSUS, seconds, timed, versus
from morula.automata import Rule
from morula.automata import _selection as selection
from morula.metrics._scores import adjusted_rand

MILLION = 1_000_000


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
    X, _ = planted_numbers(4_000, seed=42)
    rows = []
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
    rows.append(versus("The paper's silhouette merging, 1,000 rows", small, "4,000 rows", large, "N² is 16x"))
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
    packages = (
        "numpy",
        "numba",
        "polars",
        "scikit-learn",
        "kmodes",
        "kluster-fudge",
        "fasterkmodes",
        "stepmix",
        "faiss-cpu",
    )
    sections = {
        "machine": lambda: machine(*packages),
        "fits": headline.fits,
        "long-fits": headline.long_fits,
        "automata": automata,
        "silhouettes": silhouettes,
        "simd": simd.simd,
        "shapes": shapes.against_peers,
        "estimators": shapes.every_estimator,
        "growth": growth.growth,
        "edits": steering.edits,
        "reports": processes.reports,
        "exports": production.exports,
        "reading": headline.reading,
        "processes": processes.against_peers,
        "start-up": processes.start_up,
        "streaming": processes.streaming,
        "dask": processes.dask,
    }
    publish(sections)
