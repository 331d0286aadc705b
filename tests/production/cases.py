"""Models that between them use every step of scoring, each with new rows that are as untidy as a warehouse's."""

import datetime
from functools import cache

import numpy as np
import polars as pl

import morula
from benchmarks.survey_tables import planted_survey
from tests.planted import groups, with_examples

HOSTILE = ["O'Neil", '"; DROP TABLE t; --', "50% off_%", "=1+1", "École *?", "back\\slash"]


def _untidy(table):
    """Other case and padding, an unseen word, a missing code, far numbers and a row of blanks."""
    turn = pl.int_range(pl.len()) % 9
    word = pl.col(pl.String)
    spelt = pl.when(turn == 1).then(" " + word.str.to_uppercase() + "\t").when(turn == 2).then(word.str.to_titlecase())
    table = table.with_columns(spelt.otherwise(word).name.keep())
    first_word = table.select(word).columns[:1]
    table = table.with_columns(
        pl.when(turn == 3).then(pl.lit("never seen")).otherwise(name).alias(name) for name in first_word
    )
    table = table.with_columns(
        pl.when(turn == 4).then(pl.col(pl.Float64) * 40).otherwise(pl.col(pl.Float64)).name.keep()
    )
    return pl.concat([table, table.clear(1)])


def _mixed(seed=0):
    table, truth = groups(300, seed=seed)
    rng = np.random.default_rng(seed)
    return table.with_columns(
        pl.Series('odd "name"\n; --', np.array(HOSTILE)[np.where(rng.random(300) < 0.8, truth, 4 + truth % 2)]),
        spend=rng.lognormal(truth, 1.2),
        stars=np.where(rng.random(300) < 0.1, -99, 1 + (truth + rng.integers(2, size=300))),
        member=rng.random(300) < 0.2 + 0.2 * truth,
        joined=pl.Series(
            [
                datetime.date(2020, 1, 1) + datetime.timedelta(int(days))
                for days in 200 * truth + rng.integers(300, size=300)
            ]
        ),
    ), truth


def _ticks(seed=0):
    table, truth = groups(400, seed=seed)
    rng = np.random.default_rng(seed)
    is_asked = rng.random(400) < 0.7
    options = np.array(["Bus", "Tram", "Car_pool", "Bike"])
    ticks = rng.random((400, 4)) < np.where(np.arange(4) == truth[:, None], 1, 0.25)
    lists = [";".join(options[row]) or None for row in ticks]
    boxes = {
        f"Uses [{option}]": pl.Series([option if tick else None for tick in ticks[:, index] & is_asked])
        for index, option in enumerate(options)
    }
    region = np.array(["n", "e", "s", "w"])[(truth + (rng.random(400) < 0.2)) % 4]
    table = table.select("word0", "number0").with_columns(travel=pl.Series(lists), region=region, **boxes)
    is_online = rng.random(400) < 0.6
    for name in ("backup", "streaming"):
        answers = np.array(["yes", "no"])[(truth + (rng.random(400) < 0.3)) % 2]
        table = table.with_columns(pl.Series(name, np.where(is_online, answers, "no internet")))
    table = table.insert_column(0, pl.Series("online", np.where(is_online, "fibre", "offline")))
    return table.with_columns(travels=np.where(is_asked, "yes", "no")).to_dummies("region")


def _default():
    return morula.cluster(_mixed()[0], 4, as_of="2024-01-01", n_init=4).rename(HOSTILE[:4])


def _correlated(seed=0):
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=(400, 1)) + 0.4 * rng.normal(size=(400, 4)) + np.arange(400)[:, None] % 2 * [2, -2, 0, 1]
    numbers[rng.random(400) < 0.1, 3] = np.nan
    return pl.DataFrame(numbers, schema=list("abcd"), nan_to_null=True)


def _survey(seed=0):
    return planted_survey("plain", seed, rows=300)[1]


def _of_method(method, **options):
    return lambda: (morula.cluster(_mixed()[0], 4, method=method, n_init=2, **options).model, _untidy(_mixed(1)[0]))


_MAKERS = {
    "default": lambda: (_default().model, _untidy(_mixed(1)[0])),
    "edited": lambda: (_default().split(0).merge([1, 4]).split(1).model, _untidy(_mixed(1)[0])),
    "short": lambda: (_default().shorten(4, include=["spend", "stars"]), _untidy(_mixed(1)[0])),
    "covariances": lambda: (morula.cluster(_correlated(), 3, n_init=4).split(0).model, _untidy(_correlated(1))),
    "scale use": lambda: (morula.cluster(_survey(), 4, n_init=4).model, _with_drop_outs(_survey(1))),
    "tick boxes": lambda: (morula.cluster(_ticks(), 4, n_init=4).model, _untidy(_ticks(1))),
    "outcome": lambda: (morula.cluster(_mixed()[0], 3, outcome="member").model, _untidy(_mixed(1)[0])),
    "examples": lambda: (morula.cluster(with_examples(*_mixed(), "ab"), examples="name").model, _untidy(_mixed(1)[0])),
    "blanks as answers": _of_method("auto", missing="category"),
    "kmodes": _of_method("kmodes"),
    "kprototypes": _of_method("kprototypes"),
    "latent-class": _of_method("latent-class", covariance="full"),
    "fuzzy": _of_method("weighted-fuzzy-kmodes"),
}
NAMES = list(_MAKERS)


def _with_drop_outs(table):
    return table.select(
        pl.when(pl.int_range(pl.len()) % 30 > index).then(name).alias(name) for index, name in enumerate(table.columns)
    )


@cache
def case(name):
    """A model, and new rows."""
    return _MAKERS[name]()
