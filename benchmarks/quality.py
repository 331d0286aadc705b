"""python -m benchmarks.quality [docs/quality.md] [SECTION ...]"""

from itertools import combinations

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import scale

import morula
from benchmarks.hard_tables import HARD, NOISE, hard_table, noise_table
from benchmarks.pages import publish, table
from benchmarks.tables import real_tables
from morula.automata import Rule
from morula.metrics._scores import adjusted_rand

SEEDS = range(5)
# Every third table of each group by name. They were set aside before any default was chosen.
SET_ASIDE = {"breast_cancer", "credit_approval", "heart_hungarian", "lymphography", "soybean_large", "splice", "zoo"}
SET_ASIDE |= {"ionosphere", "seeds", "vertebral"}


def _auto(real, k, seed):
    return morula.AutoCluster(k, random_state=seed, categorical=real.categorical, numeric=real.numeric).fit(
        real.features
    )


def real():
    results = []
    for one in (one for one in real_tables() if one.k):
        labels = [_auto(one, one.k, seed).labels_ for seed in SEEDS]
        score = np.mean([adjusted_rand(one.truth, own) for own in labels])
        agreement = np.mean([adjusted_rand(*pair) for pair in combinations(labels, 2)])
        results.append((one, score, agreement, _auto(one, None, 0).n_clusters_))
    groups = []
    for kind, numeric in [("categorical and mixed", False), ("numeric", True)]:
        for part, aside in [("all", (False, True)), ("used for tuning", (False,)), ("set aside", (True,))]:
            own = [r for r in results if (r[0].kind == "numeric") == numeric and (r[0].name in SET_ASIDE) in aside]
            peers = {name: np.mean([r[0].peers[name] for r in own]) for name in own[0][0].peers}
            leader = max(peers, key=peers.get)
            means = np.mean([(r[1], max(r[0].peers.values()), r[2]) for r in own], axis=0)
            groups.append(
                [
                    f"{kind}, {part}",
                    len(own),
                    f"**{means[0]:.3f}**",
                    f"{peers[leader]:.3f} ({leader})",
                    f"{means[1]:.3f}",
                    f"{means[2]:.3f}",
                ]
            )
    each = [
        [
            one.name + "*" * (one.name in SET_ASIDE),
            f"{score:.2f}",
            f"{max(one.peers.values()):.2f}",
            f"{agreement:.2f}",
            one.k,
            k,
        ]
        for one, score, agreement, k in results
    ]
    return "\n\n".join(
        [
            table(
                [
                    "Tables",
                    "Count",
                    "morula",
                    "Best single peer",
                    "Best peer for each table",
                    "Agreement between seeds",
                ],
                groups,
            ),
            f"Agreement between seeds over all {len(results)} tables is {np.mean([r[2] for r in results]):.3f}. "
            f"The suggested k equals the number of classes on {sum(r[0].k == r[3] for r in results)} of them.",
            table(["Table (* set aside)", "morula", "Best peer", "Agreement", "Classes", "Suggested k"], each),
        ]
    )


def planted():
    """Seeds from 100 up, which played no part in tuning."""
    rows = []
    for name in HARD:
        scores, found = [], []
        for seed in range(100, 114):
            k = 2 + seed % 7
            X, truth = hard_table(name, seed, [600, 1_500, 4_000][seed % 3], k)
            scores.append(adjusted_rand(truth, morula.AutoCluster(k, random_state=0).fit(X).labels_))
            found.append(morula.AutoCluster(random_state=0, n_init=4).fit(X).n_clusters_ == k)
        rows.append([name, np.mean(scores), np.mean(found)])
    means = [
        [name, *np.mean([row[1:] for row in some], axis=0)]
        for name, some in [("**the first four**", rows[:4]), ("**all**", rows)]
    ]
    return table(
        ["Planted table", "ARI with the true k", "True k found"],
        [[n, f"{a:.2f}", f"{b:.0%}"] for n, a, b in rows + means],
    )


def noise():
    called = {
        name: [
            morula.AutoCluster(random_state=0, n_init=4).fit(noise_table(name, seed)).structure_
            for seed in range(100, 125)
        ]
        for name in NOISE
    }
    rows = [[name, f"{sum(own)} of {len(own)}"] for name, own in called.items()]
    return table(["Noise", "Called structured"], [*rows, ["**all**", f"{np.mean(list(called.values())):.1%}"]])


class _ShuffledIds:
    """An automaton's cycle ids dealt out at random, so that the groups keep their sizes and lose their meaning."""

    base = 10

    def __init__(self, rule):
        self.rule = Rule(rule)

    def cycle_ids(self, configurations, n):
        rng, dealt = np.random.default_rng(int(str(self.rule))), []
        for split in np.atleast_2d(configurations):
            distinct, places = np.unique(split, return_inverse=True)
            dealt.append(rng.permutation(self.rule.cycle_ids(distinct, n))[places])
        return np.reshape(dealt, np.shape(configurations))


class _RandomCA(morula.GodelCA):
    def _automaton(self, rule):
        return _ShuffledIds(rule)


def automata():
    methods = {
        "`GodelCA`": lambda k, seed: morula.GodelCA(k, random_state=seed),
        "`GodelCA` with random ids": lambda k, seed: _RandomCA(k, random_state=seed),
        "`GodelCA(refine=False)`": lambda k, seed: morula.GodelCA(k, refine=False, random_state=seed),
        "`GodelCA(refine=False)` with random ids": lambda k, seed: _RandomCA(k, refine=False, random_state=seed),
        "`KMeans(n_init=10)`": lambda k, seed: KMeans(k, n_init=10, random_state=seed),
    }
    scores = {name: [] for name in methods}
    for one in (one for one in real_tables() if one.kind == "numeric" and one.k):
        X = scale(one.features.to_numpy())
        for name, make in methods.items():
            for seed in SEEDS:
                labels = make(one.k, seed).fit(X).labels_
                silhouette = silhouette_score(X, labels, sample_size=min(len(X), 2_500), random_state=0)
                scores[name].append((silhouette, adjusted_rand(one.truth, labels)))
    rows = [[name, *(f"{mean:.3f}" for mean in np.mean(own, axis=0))] for name, own in scores.items()]
    return table(["Method", "Mean silhouette", "Mean ARI"], rows)


if __name__ == "__main__":
    publish({"real": real, "planted": planted, "noise": noise, "automata": automata})
