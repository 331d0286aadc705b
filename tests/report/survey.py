"""A survey with every kind of column, blanks and weights, and its figures by plain pandas."""

import numpy as np
import pandas as pd

SCALE = ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree"]


def survey(rows=900, seed=0):
    """The cells as morula should read them, and the groups."""
    rng = np.random.default_rng(seed)
    group = rng.choice(3, rows, p=[0.5, 0.35, 0.15])

    def rating(shift):
        return (2 + shift * (group - 1) + rng.normal(size=rows)).round().clip(0, 4).astype(int)

    table = pd.DataFrame(
        {
            "age": (30 + 12 * group + rng.normal(0, 6, rows)).round(),
            "spend": rng.lognormal(3 + group, 0.9).round(2),
            "plan": np.array(["Basic", "=1+1", "Gold", "O'Neil"])[np.where(rng.random(rows) < 0.7, group, 3)],
            **{f"Q1_{item}": np.array(SCALE)[rating(shift)] for item, shift in enumerate([1, -1, 0.5], 1)},
            "stars": 1 + rating(-0.8),
            "left": np.where(rng.random(rows) < 0.1 + 0.2 * group, "yes", "no"),
            "visits": rng.poisson(8 + 3 * group),
        }
    )
    table = table.mask(rng.random(table.shape) < 0.08)
    table["rare"] = np.where((group < 2) | (rng.random(rows) < 0.03), rng.normal(size=rows), np.nan)
    for option, chances in {"Bus": [0.7, 0.2, 0.4], "Tram": [0.2, 0.6, 0.4]}.items():
        table[f"Travel [{option}]"] = np.where(rng.random(rows) < np.array(chances)[group], option, None)
    table["w"] = 100 * rng.uniform(0.3, 3, rows)
    return table, group


def groups_of(table, labels):
    """All rows, and then each cluster's."""
    return [table, *(table[labels == number] for number in range(labels.max() + 1))]


def answered(rows, column):
    return rows if column.startswith("Travel") else rows[rows[column].notna()]


def has_figure(rows, column):
    return len(answered(rows, column)) >= min(10, len(rows))


def is_level(cells, level):
    """`level` is the text of a level, a tick or a range."""
    if level == "ticked":
        return cells.notna()
    if cells.dtype.kind != "f":
        return cells == level
    if not level.startswith(("up to", "over")):
        return cells == float(level)
    bounds = dict(part.rsplit(" ", 1) for part in level.split(", "))
    return (cells > float(bounds.get("over", "-inf"))) & (cells <= float(bounds.get("up to", "inf")))


def share(rows, column, level):
    rows = answered(rows, column)
    return np.average(is_level(rows[column], level), weights=rows["w"])


def numbers_of(rows, column):
    rows = answered(rows, column)
    cells = rows[column].map({word: rank for rank, word in enumerate(SCALE, 1)}) if "Q1" in column else rows[column]
    return cells.to_numpy(float), rows["w"].to_numpy()


def effective_base(weights):
    return weights.sum() ** 2 / (weights**2).sum()


def mean_and_deviation(rows, column):
    values, weights = numbers_of(rows, column)
    return np.average(values, weights=weights), np.sqrt(np.cov(values, aweights=weights))


def quantile(rows, column, fraction):
    values, weights = numbers_of(rows, column)
    if np.ptp(weights):
        return float(np.quantile(values, fraction, weights=weights, method="inverted_cdf"))
    return np.quantile(values, fraction, method="averaged_inverted_cdf")
