"""Examples, outcomes and later waves for the quality page, and what edits cost for the speed page."""

from functools import partial

import numpy as np
import polars as pl
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeRegressor

import morula
from benchmarks.pages import table, with_error
from benchmarks.tables import DATA, as_words, labelled_tables, planted_codes, planted_numbers
from benchmarks.timing import timed
from morula.metrics import adjusted_rand

MAX_ROWS = 2_000
N_EXAMPLES = 5
SEEDS = range(10, 13)  # they played no part in tuning
GROUPS = {"tuned on": [False], "held out": [True], "all": [False, True]}


def features_of(one):
    """The cells as text, the same as a matrix of indicators and standardised numbers, and the classes."""
    frame = pl.read_csv(one.path, infer_schema=False)
    frame = frame.sample(min(len(frame), MAX_ROWS), seed=0)
    _, truth = np.unique(frame["class"].to_numpy(), return_inverse=True)
    frame = frame.drop("class")
    numbers = pl.col(one.numeric).cast(pl.Float64)
    scaled = ((numbers - numbers.mean()) / numbers.std()).fill_nan(0).fill_null(0)
    dense = frame.with_columns(scaled)
    if categorical := [name for name in frame.columns if name not in one.numeric]:
        dense = dense.to_dummies(categorical)
    return frame, dense.to_numpy().astype(float), truth


def by_group(scores, cells):
    """`scores` has, for each table, whether it is held out and its figures."""
    rows = []
    for name, kinds in GROUPS.items():
        figures = np.array([own for is_held_out, own in scores if is_held_out in kinds])
        rows.append([name, len(figures), *cells(*figures.T)])
    return rows


def _example_scores(one):
    frame, dense, truth = features_of(one)
    scores = []
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        named = np.concatenate([rng.permutation(np.flatnonzero(truth == c))[:N_EXAMPLES] for c in np.unique(truth)])
        others = np.setdiff1d(np.arange(len(truth)), named)
        names = pl.Series("name", [f"class {c}" for c in truth]).scatter(others, None)
        labels = [morula.cluster(frame.with_columns(names), examples="name").labels]
        for peer in (LogisticRegression(max_iter=500), RandomForestClassifier(random_state=0)):
            labels.append(peer.fit(dense[named], truth[named]).predict(dense))
        scores.append([adjusted_rand(truth[others], own[others]) for own in labels])
    return np.mean(scores, axis=0)


def examples():
    def cells(own, logistic, forest):
        means = [f"{scores.mean():.3f}" for scores in (own, logistic, forest)]
        return [*means, with_error(own - logistic, sign="+"), with_error(own - forest, sign="+")]

    scores = [(one.is_held_out, _example_scores(one)) for one in labelled_tables()]
    header = ["Tables", "Count", "morula", "Logistic regression", "Random forest", "Lead over the first", "The second"]
    return table(header, by_group(scores, cells))


def explained(values, labels):
    """The share of the variance of `values` that lies between the clusters."""
    within = sum(values[labels == label].var(axis=0).sum() * np.mean(labels == label) for label in np.unique(labels))
    return 1 - within / values.var(axis=0).sum()


def _outcome_scores(one):
    frame, dense, truth = features_of(one)
    scores = []
    for seed in SEEDS:
        is_new = np.random.default_rng(seed).random(len(truth)) < 0.3
        old, new = np.flatnonzero(~is_new), np.flatnonzero(is_new)
        result = morula.cluster(frame[old].with_columns(outcome=truth[old]), 4, outcome="outcome")
        own = result.predict(frame[new])
        tree = DecisionTreeRegressor(max_leaf_nodes=4, random_state=0).fit(dense[old], truth[old]).apply(dense[new])
        blind = KMeans(4, n_init=10, random_state=0).fit(dense[old]).predict(dense[new])
        of_columns = [explained(dense[new], labels) for labels in (own, blind)]
        scores.append([explained(truth[new], own), explained(truth[new], tree), *of_columns])
    return np.mean(scores, axis=0)


def outcome():
    def cells(own, tree, of_columns, blind):
        return [
            f"{own.mean():.3f}",
            f"{tree.mean():.3f}",
            with_error(own - tree, sign="+"),
            f"{np.mean(of_columns / blind):.0%}",
        ]

    scores = [(one.is_held_out, _outcome_scores(one)) for one in labelled_tables() if one.k == 2]
    header = ["Tables", "Count", "morula", "Four-leaf tree", "Lead", "Of the columns, beside k-means"]
    return table(header, by_group(scores, cells))


def planted_wave(seed, shares, rows=1_500):
    """Mixed columns. Waves of one seed have the same clusters, in these shares."""
    k = len(shares)
    truth = np.random.default_rng([seed, rows]).choice(k, rows, p=shares)
    codes, _ = planted_codes(rows, 8, 4, k, seed, noise=0.6, truth=truth)
    numbers, _ = planted_numbers(rows, 4, k, seed, spread=1.2, truth=truth)
    return as_words(codes).hstack(pl.DataFrame(numbers)), truth


def _kept(old, new, k):
    """The share of the new rows that keep the earlier model's label, and whether the structure was said to fit."""
    earlier = morula.cluster(old, k)
    result = morula.cluster(new, like=earlier)
    return np.mean(result.labels == earlier.predict(new)), result.summary.wave.still_fits


def waves():
    marketing = pl.read_csv(DATA / "jobs" / "marketing.csv", infer_schema=False)
    runs = {}
    for k in (3, 4, 6):
        halves = [marketing.sample(fraction=1, shuffle=True, seed=seed).iter_slices(1_120) for seed in range(10, 20)]
        runs[f"Halves of marketing.csv, k = {k}"] = [_kept(old, new, k) for old, new in halves]
    before, after = [0.4, 0.3, 0.2, 0.1], [0.1, 0.2, 0.25, 0.45]
    planted = [(planted_wave(seed, before)[0], planted_wave(seed, after, 1_400)[0]) for seed in range(10, 20)]
    runs["Planted, with the sizes reversed"] = [_kept(old, new, 4) for old, new in planted]
    rows = []
    for name, figures in runs.items():
        kept, still_fits = np.transpose(figures)
        rows.append([name, f"{kept.mean():.1%}", f"{kept.min():.1%}", f"{still_fits.sum():.0f} of {len(kept)}"])
    return table(["Ten pairs of waves", "Rows that keep their label", "In the worst pair", "Said to fit"], rows)


def _seconds(function, *arguments):
    """Of the first call, since a result keeps what it has worked out."""
    return timed(partial(function, *arguments), patience=0, warm=False)


def _cost_ratios(data):
    choosing, result = _seconds(morula.cluster, data)
    ladder, _ = _seconds(getattr, result, "solutions")
    fresh, result = _seconds(morula.cluster, data, 4)
    of_edits = [_seconds(*call)[0] for call in [(result.at, 7), (result.merge, [0, 1]), (result.split, 0)]]
    return [ladder / choosing, *(seconds / fresh for seconds in of_edits)]


def edits():
    tables = {path.name: path for path in sorted((DATA / "jobs").glob("*.csv"))}
    for rows in (300, 1_000_000):
        tables[f"planted, {rows:,} x 20"] = as_words(planted_codes(rows, k=5, seed=10)[0])
    rows = []
    for name, data in tables.items():
        ratios = np.median([_cost_ratios(data) for _ in range(5)], axis=0)
        rows.append([name, *(f"{ratio:.0%}" for ratio in ratios)])
    return table(["Table", "`solutions`", "`at(7)`", "`merge`", "`split`"], rows)
