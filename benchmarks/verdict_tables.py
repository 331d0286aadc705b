"""Generated tables whose verdict is known: distinct groups, a continuum, or nothing."""

from typing import NamedTuple

import numpy as np
import polars as pl

from morula import AutoCluster

VERDICTS = ("distinct", "continuum", "none")
FAMILIES = ("numeric", "skewed", "ordinal", "binary", "categorical", "mixed", "weighted")

_AGREEMENT = ("Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree")
_MIN_RECOVERED = 0.96  # latent classes count as distinct if their true profiles place this share of the rows


class Planted(NamedTuple):
    frame: pl.DataFrame
    weights: np.ndarray | None
    truth: np.ndarray | None
    mechanism: str


def planted(verdict, family, seed):
    """A table of 200 to 5,000 rows. One in four has blanks."""
    rng = np.random.default_rng([VERDICTS.index(verdict), FAMILIES.index(family), seed])
    n_rows = round(200 * 25 ** rng.random())
    kind = rng.choice(FAMILIES[:-1]) if family == "weighted" else family
    make = {"distinct": _groups, "continuum": _continuum, "none": _noise}[verdict]
    columns, truth, mechanism = make(rng, kind, n_rows)
    frame = pl.DataFrame({f"q{place}": column for place, column in enumerate(columns)})
    if rng.random() < 0.25:
        frame = _with_blanks(rng, frame, "scattered" if verdict == "distinct" else None)
        mechanism += ", blanks"
    if verdict == "none" and rng.random() < 0.15:
        frame = frame[np.repeat(np.arange(n_rows // 2), rng.integers(1, 4, n_rows // 2) if seed % 2 else 3)]
        mechanism += ", repeats"
    weights = rng.lognormal(rng.choice([0, 7]), 0.7, frame.height) if family == "weighted" else None
    return Planted(frame, weights, truth, f"{kind}: {mechanism}")


def _with_blanks(rng, frame, pattern):
    n_rows, n_columns = frame.shape
    places = np.arange(n_columns)
    patterns = {
        "scattered": rng.random(frame.shape) < rng.uniform(0.01, 0.06),
        "skipped block": (rng.random((n_rows, 1)) < 1 / 3) & (places >= n_columns // 2),
        "drop-outs": places >= rng.integers(1, 3 * n_columns, (n_rows, 1)),
    }
    blanks = patterns[pattern or rng.choice(list(patterns))]
    return pl.DataFrame(
        [column.scatter(np.flatnonzero(blank), None) for column, blank in zip(frame, blanks.T, strict=True)]
    )


def _recorded(rng, kind, codes):
    """Columns of levels as people save them: ratings as numbers or words, and other answers as words."""
    if kind != "ordinal":
        return [np.char.add("answer ", rng.permutation(list("abcdefghijkl"))[column]) for column in codes.T]
    if codes.max() == len(_AGREEMENT) - 1 and rng.random() < 0.5:
        return list(np.array(_AGREEMENT)[codes.T])
    return list(codes.T + 1)


def _n_levels(rng, kind):
    return {"binary": 2, "ordinal": rng.choice([4, 5, 5, 7])}.get(kind, rng.integers(3, 7))


def _skewed(rng, numbers):
    standard = (numbers - numbers.mean(axis=0)) / numbers.std(axis=0)
    return 100 * np.exp(rng.uniform(0.4, 1.2) * standard)


def _groups(rng, kind, n_rows):
    k = rng.integers(2, 7) if n_rows < 1000 or rng.random() < 0.8 else rng.integers(7, 13)
    shares = rng.uniform(1, rng.choice([1, 4]), k)
    truth = rng.choice(k, n_rows, p=shares / shares.sum())
    if kind == "skewed" and rng.random() < 0.3:
        rates = _spaced(rng.uniform(size=(k, rng.integers(4, 13))), rng.uniform(2.5, 4))
        return list(rng.poisson((0.7 + rates[truth]) ** 2).T), truth, "counts"  # the root of a count has sd 1/2
    if kind in ("ordinal", "binary") and rng.random() < 0.3:
        return _recorded(rng, kind, _rounded_groups(rng, kind, truth, k)), truth, "rounded, with a shared trait"
    if kind in ("numeric", "skewed"):
        numbers, mechanism = _blobs(rng, truth, k, rng.integers(2, 21))
        return list((_skewed(rng, numbers) if kind == "skewed" else numbers).T), truth, mechanism
    if kind != "mixed":
        codes, mechanism = _latent_classes(rng, kind, truth, k)
        return _recorded(rng, kind, codes), truth, mechanism
    if rng.random() < 0.5:
        codes, mechanism = _latent_classes(rng, "categorical", truth, k)
        numbers = rng.normal(size=(k, 4))[truth] + rng.normal(size=(n_rows, 4))
    else:
        numbers, mechanism = _blobs(rng, truth, k, rng.integers(2, 9))
        codes = _draw(rng, rng.dirichlet(np.ones(3), (k, rng.integers(1, 6)))[truth])
    return [*numbers.T, *_recorded(rng, "categorical", codes)], truth, mechanism


def _blobs(rng, truth, k, n_columns):
    """Groups whose two closest means are 4.5 to 8 standard deviations apart."""
    mechanism = rng.choice(["round", "correlated", "unequal spread", "heavy tails", "lattice"])
    means = rng.normal(size=(k, n_columns))
    if mechanism == "lattice":
        means = np.column_stack(divmod(np.arange(k), rng.integers(2, 4)))
    noise = rng.normal(size=(len(truth), means.shape[1]))
    if mechanism == "unequal spread":
        noise *= rng.uniform(0.4, 1.2, means.shape)[truth]
    if mechanism == "heavy tails":
        noise = 0.85 * rng.standard_t(5, noise.shape)
    numbers = _spaced(means, rng.uniform(4.5, 8))[truth] + noise
    if mechanism == "correlated":
        numbers = numbers @ (np.eye(n_columns) + rng.normal(size=(n_columns, n_columns)) / np.sqrt(2 * n_columns))
    return numbers, mechanism


def _spaced(means, least_gap):
    gaps = np.linalg.norm(means[:, None] - means, axis=2)[np.triu_indices(len(means), 1)]
    return means * least_gap / gaps.min()


def _rounded_groups(rng, kind, truth, k):
    """Normal groups cut into levels. A trait of each person makes the items depend on each other within a group."""
    n_items = rng.integers(8 + 2 * k, 20 + 2 * k)
    means = _spaced(rng.normal(size=(k, n_items)), rng.uniform(5.5, 7) + 2 * (kind == "binary"))
    trait = rng.uniform(0, 0.5) * rng.normal(size=(len(truth), 1))
    responses = means[truth] + trait + rng.normal(size=(len(truth), n_items))
    return np.digitize(responses / responses.std(), [0] if kind == "binary" else [-1.2, -0.4, 0.4, 1.2])


def _latent_classes(rng, kind, truth, k):
    """Items that are independent within a class. Items are added until the classes can be told apart."""
    mechanism = rng.choice(["prototypes", "peaked" if kind == "ordinal" else "random profiles"])
    n_levels = _n_levels(rng, kind)
    noise = rng.uniform(0.1, 0.55)
    for n_items in range(rng.integers(5, 20), 200, 2):
        modes = rng.integers(n_levels, size=(k, n_items, 1))
        if mechanism == "prototypes":
            profiles = noise / n_levels + (1 - noise) * (modes == np.arange(n_levels))
        elif mechanism == "peaked":
            profiles = np.exp(-0.5 * ((np.arange(n_levels) - modes) / (0.5 + 1.5 * noise)) ** 2)
            profiles /= profiles.sum(axis=2, keepdims=True)
        else:
            profiles = rng.dirichlet(np.full(n_levels, 2 * noise + 0.2), (k, n_items))
        codes = _draw(rng, profiles[truth])
        likeliest = np.log(profiles + 1e-12)[:, np.arange(n_items), codes].sum(axis=2).argmax(axis=0)
        if np.mean(likeliest == truth) >= _MIN_RECOVERED:
            break
    return codes, mechanism


def _draw(rng, probabilities):
    """A level for each cell, from probabilities of shape (n_rows, n_columns, n_levels)."""
    return (np.log(probabilities + 1e-300) + rng.gumbel(size=probabilities.shape)).argmax(axis=2)


def _continuum(rng, kind, n_rows):
    if kind == "skewed" and rng.random() < 0.35:
        responses, _, mechanism = _factor_model(rng, n_rows, rng.integers(4, 13))
        if rng.random() < 0.5:
            return list(rng.poisson(np.exp(rng.uniform(0, 3) + responses)).T), None, mechanism + ", counts"
        return list(np.expm1(responses + rng.uniform(-0.3, 1)).clip(0).T), None, mechanism + ", zeros"
    if kind in ("numeric", "skewed"):
        numbers, mechanism = _cloud(rng, n_rows, rng.integers(2, 21))
        return list((_skewed(rng, numbers) if kind == "skewed" else numbers).T), None, mechanism
    n_items = round(4 * 7.5 ** rng.random())
    responses, traits, mechanism = _factor_model(rng, n_rows, n_items)
    n_levels = _n_levels(rng, kind)
    if kind == "categorical" and rng.random() < 0.6:
        slopes = rng.normal(size=(traits.shape[1], n_items, n_levels)) * rng.uniform(0.8, 2)
        logits = np.tensordot(traits, slopes, 1) + 0.5 * rng.normal(size=(n_items, n_levels))
        return _recorded(rng, kind, _draw(rng, np.exp(logits))), None, mechanism + ", nominal"
    reach = rng.uniform(0.6, 1.6) if n_levels > 2 else 0  # with a short reach, answers pile up at both ends
    shifts = rng.choice([0, 0, 0.8]) + rng.choice([0.1, 0.4, 0.7]) * rng.normal(size=(n_items, 1))
    codes = (responses[:, :, None] > np.linspace(-reach, reach, n_levels - 1) + shifts).sum(axis=2)
    if kind != "mixed":
        return _recorded(rng, kind, codes), None, mechanism
    n_numeric = rng.integers(2, n_items - 1)
    flag = rng.choice(["yes", "no"], n_rows)
    return [*responses.T[:n_numeric], *_recorded(rng, kind, codes[:, n_numeric:]), flag], None, mechanism


def _factor_model(rng, n_rows, n_items):
    """Responses of unit variance to one, two or, with many items, four traits."""
    n_traits = rng.choice([1, 1, 2, 2, 4 if n_items > 11 else 1])
    shape = rng.choice(["normal", "normal", "normal", "uniform", "skewed"])
    size = (n_rows, n_traits)
    traits = {"normal": rng.normal(size=size), "uniform": rng.random(size), "skewed": rng.gamma(3, size=size)}[shape]
    traits = (traits - traits.mean(axis=0)) / traits.std(axis=0)
    directions = np.eye(n_traits)[np.arange(n_items) % n_traits] + rng.choice([0, 0.4]) * rng.normal(
        size=(n_items, n_traits)
    )
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    strength = rng.uniform(0.55, 0.92)
    loadings = strength + rng.uniform(-0.04, 0.04, n_items)
    noise = rng.normal(size=(n_rows, n_items)) * np.sqrt(1 - loadings**2)
    return traits @ directions.T * loadings + noise, traits, f"{n_traits} {shape} traits at {strength:.2f}"


def _cloud(rng, n_rows, n_columns):
    mechanism = rng.choice(["factors", "factors", "correlated", "heavy tails", "box", "curved", "capped"])
    noise = rng.normal(size=(n_rows, n_columns))
    mixing = rng.normal(size=(n_columns, n_columns)) + 0.7
    if mechanism in ("factors", "capped"):
        numbers, _, name = _factor_model(rng, n_rows, n_columns + 2)
        return (numbers, name) if mechanism == "factors" else (numbers.clip(-0.5, rng.choice([1, 9])), "capped")
    if mechanism == "curved":
        along = rng.uniform(-1.5, 1.5, (n_rows, 1))
        return np.sin(along + np.arange(n_columns) * np.pi / n_columns) + rng.uniform(0.05, 0.3) * noise, mechanism
    if mechanism == "heavy tails":
        noise /= np.sqrt(rng.chisquare(4, (n_rows, 1)))
    if mechanism == "box":
        noise = rng.random(noise.shape)
    shared = noise @ mixing
    return shared + 0.7 * shared[:, :1], mechanism


def _noise(rng, kind, n_rows):
    n_columns = round(2 * 20 ** rng.random())
    kinds = rng.choice(FAMILIES[:5], n_columns) if kind == "mixed" else [kind] * n_columns
    return [_noise_column(rng, kind, n_rows) for kind in kinds], None, "independent"


def _noise_column(rng, kind, n_rows):
    normal = rng.normal(size=n_rows)
    uniform = rng.random(n_rows)
    if kind == "numeric":
        heaped = np.where(uniform < rng.uniform(0.2, 0.9), (4 + 1.2 * normal).round() * 10, (40 + 12 * normal).round())
        choices = [normal, uniform, rng.standard_t(2, n_rows), (5 * normal).round(), heaped]
    elif kind == "skewed":
        amounts = np.exp(3 + rng.uniform(0.3, 1.5) * normal)
        inflated = amounts * (uniform > rng.uniform(0.05, 0.7))
        counts = [rng.poisson(rng.uniform(0.3, 15), n_rows), rng.negative_binomial(1, 0.1, n_rows)]
        choices = [amounts, inflated, inflated.round(), rng.pareto(1.5, n_rows), *counts]
    elif kind == "ordinal":
        choices = [1 + rng.binomial(n, rng.beta(a, a, n_rows)) for n in (4, 6, 10) for a in (0.3, 1, 5)]
    else:
        n_levels = 2 if kind == "binary" else rng.choice([3, 4, 6, 12, 40])
        return np.char.add("answer ", rng.choice(n_levels, n_rows, p=rng.dirichlet(np.ones(n_levels))).astype(str))
    return choices[rng.integers(len(choices))]


def fitted(table, k):
    return AutoCluster(k, n_init=8, random_state=0, n_jobs=1).fit(table.frame, sample_weight=table.weights)


def cluster_counts(verdict, table, seed):
    """The values of k to try. None is the method's own."""
    if verdict == "none":
        return [1]
    return [None, int(table.truth.max()) + 1 if verdict == "distinct" else 2 + seed % 4]


def share_right(verdict, family, seeds):
    """Over each seed's table and each of its `cluster_counts`."""
    right = []
    for seed in seeds:
        table = planted(verdict, family, seed)
        for k in cluster_counts(verdict, table, seed):
            right.append(fitted(table, k).separation_ == verdict)
    return np.mean(right)
