"""Generated tables that trip clusterers in known ways, and tables with no clusters at all."""

import numpy as np
import polars as pl

from benchmarks.tables import as_words, planted_codes, planted_numbers


def _frame(codes=None, numbers=None):
    columns = [] if codes is None else as_words(codes).get_columns()
    return pl.DataFrame(columns + [pl.Series(f"n{at}", x) for at, x in enumerate([] if numbers is None else numbers.T)])


def _separated(rows, columns, k, seed, truth):
    """Unit normal clusters, scaled so that the closest two means are 5 apart."""
    rng = np.random.default_rng(seed + 7)
    means = rng.normal(size=(k, columns))
    gaps = np.linalg.norm(means[:, None] - means, axis=2)[np.triu_indices(k, 1)]
    return (means * 5 / gaps.min())[truth] + rng.normal(size=(rows, columns))


def hard_table(name, seed, rows=1500, k=4):
    """A frame and its true labels."""
    rng = np.random.default_rng([seed, 1])
    shares = np.append(np.full(k - 1, 0.97 / (k - 1)), 0.03) if name.startswith("small") else np.full(k, 1 / k)
    truth = rng.choice(k, rows, p=shares)
    codes = planted_codes(rows, 12, 4, k, seed, 0.3, truth)[0]
    numbers = _separated(rows, 6, k, seed, truth)
    loose = planted_numbers(rows, 4, k, seed, 1.5, truth)[0]
    noise, noise_codes = rng.normal(size=(rows, 20)), rng.integers(4, size=(rows, 30))
    slips = rng.random((rows, 6)) < 0.02
    wild = rng.random(rows) < 0.02
    tables = {
        "categories": lambda: _frame(codes),
        "numbers": lambda: _frame(None, numbers),
        "mixed": lambda: _frame(codes[:, :6], loose),
        "correlated": lambda: _frame(None, numbers @ (np.eye(6) + 0.5 * rng.normal(size=(6, 6)))),
        "copied category": lambda: _frame(np.hstack([codes, np.where(slips, noise_codes[:, 1:7], noise_codes[:, :1])])),
        "copied number": lambda: _frame(None, np.hstack([numbers, noise[:, :1] + 0.05 * noise[:, 1:7]])),
        "noise categories": lambda: _frame(np.hstack([codes, noise_codes])),
        "noise numbers": lambda: _frame(None, np.hstack([numbers, noise])),
        "noise mixed": lambda: _frame(
            np.hstack([codes[:, :6], noise_codes[:, :10]]), np.hstack([loose, noise[:, :10]])
        ),
        "skew": lambda: _frame(None, np.exp(numbers / 2)),
        "outlying rows": lambda: _frame(None, numbers + wild[:, None] * 50 * noise[:, :6]),
        "outlying cells": lambda: _frame(None, numbers + slips * 200 * noise[:, :6]),
        "many levels": lambda: _frame(np.hstack([codes, rng.integers(rows // 5, size=(rows, 3))])),
        "small category cluster": lambda: _frame(codes),
        "small number cluster": lambda: _frame(None, numbers),
        "one column": lambda: _frame(None, np.hstack([6 * truth[:, None] + noise[:, :1], noise[:, 1:10]])),
        "one column, mixed": lambda: _frame(
            noise_codes[:, :5], np.hstack([6 * truth[:, None] + noise[:, :1], noise[:, 1:5]])
        ),
        "blanks": lambda: _frame(codes, loose).select(
            pl.when(pl.Series(rng.random(rows) > 0.2)).then(pl.nth(at)).name.keep() for at in range(16)
        ),
    }
    return tables[name](), truth


HARD = [
    *("categories", "numbers", "mixed", "correlated", "copied category", "copied number", "noise categories"),
    *("noise numbers", "noise mixed", "skew", "outlying rows", "outlying cells", "many levels"),
    *("small category cluster", "small number cluster", "one column", "one column, mixed", "blanks"),
]
NOISE = ["uniform levels", "uneven levels", "normal", "uniform", "skewed", "mixed"]


def noise_table(name, seed):
    rng = np.random.default_rng([seed, 2])
    rows, columns = rng.choice([100, 500, 3000]), rng.choice([3, 8, 20])
    normal, codes = rng.normal(size=(rows, columns)), rng.integers(5, size=(rows, columns))
    tables = {
        "uniform levels": lambda: _frame(codes),
        "uneven levels": lambda: _frame(rng.geometric(0.6, size=codes.shape)),
        "normal": lambda: _frame(None, normal),
        "uniform": lambda: _frame(None, rng.random(normal.shape)),
        "skewed": lambda: _frame(None, np.exp(normal)),
        "mixed": lambda: _frame(codes, np.hstack([np.exp(normal), rng.poisson(20, normal.shape)])),
    }
    return tables[name]()
