"""python -m benchmarks.quality [docs/quality.md] [SECTION ...]"""

import textwrap
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import scale

import morula
from benchmarks.hard_tables import HARD, hard_table
from benchmarks.pages import publish, table, with_error
from benchmarks.production import drift, short_models, sql
from benchmarks.steering import examples, outcome, waves
from benchmarks.survey_tables import DESIGNS, k_means_labels, planted_survey
from benchmarks.tables import Labelled, labelled_tables, real_tables
from benchmarks.verdict_tables import FAMILIES, VERDICTS, share_right
from morula.automata import Rule
from morula.metrics._scores import adjusted_rand

SEEDS = range(5)
HELD_OUT_SEEDS = range(200, 250)  # of planted tables; they played no part in tuning


class Scores(NamedTuple):
    table: Labelled
    with_k: list[float]  # the ARI for each seed
    agreement: float  # between seeds
    without_k: float
    suggested_k: int


def _scores(one):
    labels = [morula.cluster(one.path, one.k, ignore="class", seed=seed).labels for seed in range(3)]
    agreement = np.mean([adjusted_rand(*pair) for pair in combinations(labels, 2)])
    unguided = morula.cluster(one.path, ignore="class")
    with_k = [adjusted_rand(one.truth, own) for own in labels]
    return Scores(one, with_k, agreement, adjusted_rand(one.truth, unguided.labels), unguided.k)


def _group_row(name, results):
    own = np.array([np.mean(result.with_k) for result in results])
    peers = {peer: np.array([result.table.peers[peer] for result in results]) for peer in results[0].table.peers}
    leader = max(peers, key=lambda peer: peers[peer].mean())
    best_of_each = np.mean([max(result.table.peers.values()) for result in results])
    without_k = [result.without_k for result in results]
    leading = f"{peers[leader].mean():.3f} ({leader})"
    lead = with_error(own - peers[leader], sign="+")
    return [name, len(results), f"**{with_error(own)}**", leading, lead, f"{best_of_each:.3f}", with_error(without_k)]


def real():
    results = [_scores(one) for one in labelled_tables()]
    groups = []
    for kind, is_numeric in [("categorical and mixed", False), ("numeric", True)]:
        of_kind = [result for result in results if result.table.is_numeric == is_numeric]
        groups.append(_group_row(f"{kind}, held out", [result for result in of_kind if result.table.is_held_out]))
        groups.append(_group_row(f"{kind}, tuned on", [result for result in of_kind if not result.table.is_held_out]))
        groups.append(_group_row(f"{kind}, all", of_kind))
    header = ["Tables", "Count", "morula", "Best single peer", "Lead", "Best peer for each table", "morula with no k"]

    behind = []
    for result in results:
        best = max(result.table.peers.values())
        if np.mean(result.with_k) < best - 0.2:
            behind.append(f"{result.table.name} ({np.mean(result.with_k):.2f} against {best:.2f})")
    remarks = (
        f"Over all {len(results)} tables, seeds agree with a mean ARI of "
        f"{np.mean([result.agreement for result in results]):.3f}, and the suggested k equals the number of classes on "
        f"{sum(result.table.k == result.suggested_k for result in results)}. "
        f"Some peer leads by more than 0.2 on {', '.join(behind)}."
    )
    return f"{table(header, groups)}\n\n{textwrap.fill(remarks, 120)}"


def surveys():
    rows = []
    for design in DESIGNS:
        scores = []
        for seed, (points, items) in zip(HELD_OUT_SEEDS, product([4, 5, 7, 10], [8, 18, 40]), strict=False):
            answers, frame, truth = planted_survey(design, seed, items=items, points=points)
            labels = [morula.cluster(frame, 4).labels, *k_means_labels(answers, 4)]
            scores.append([adjusted_rand(truth, own) for own in labels])
        own, raw, standardised = np.transpose(scores)
        better = max(raw, standardised, key=np.mean)
        means = [f"{np.mean(values):.3f}" for values in (own, raw, standardised)]
        rows.append([design, *means, with_error(own - better, sign="+")])
    return table(["Design", "morula", "k-means", "k-means, standardised in rows", "Lead over the better"], rows)


def verdicts():
    shares = [[share_right(verdict, family, HELD_OUT_SEEDS) for verdict in VERDICTS] for family in FAMILIES]
    rows = zip([*FAMILIES, "**all**"], [*shares, np.mean(shares, axis=0)], strict=True)
    header = ["Columns", "Distinct", "Continuum", "Nothing"]
    return table(header, [[name, *(f"{share:.0%}" for share in own)] for name, own in rows])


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
    sections = [real, surveys, planted, verdicts, examples, outcome, waves, sql, short_models, drift, automata]
    publish({section.__name__: section for section in sections})
