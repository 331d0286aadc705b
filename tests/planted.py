"""Small mixed tables with known groups, for the tests of exploring and steering."""

import numpy as np
import polars as pl

WORDS = np.array(["north", "east", "south", "west", "centre", "islands"])


def groups(rows=600, shares=(0.4, 0.3, 0.2, 0.1), seed=0, blank_share=0.03):
    """Three categories and three numbers that each tell the groups apart, and the groups. The seed draws only rows."""
    rng = np.random.default_rng(seed)
    truth = rng.choice(len(shares), rows, p=shares)
    columns = {}
    for index in range(3):
        own = np.random.default_rng(index).permutation(len(WORDS))[truth]
        columns[f"word{index}"] = WORDS[np.where(rng.random(rows) < 0.85, own, rng.integers(len(WORDS), size=rows))]
        columns[f"number{index}"] = (50 + 3.5 * own + rng.normal(size=rows)).round(2)
    frame = pl.DataFrame(columns)
    blanked = [pl.when(pl.Series(rng.random(rows) >= blank_share)).then(name).alias(name) for name in columns]
    return frame.select(blanked), truth


def with_examples(frame, truth, names, each=5):
    """With a column `name` that names the first few rows of the first few groups."""
    cells = [None] * len(truth)
    for group, name in enumerate(names):
        for row in np.flatnonzero(truth == group)[:each]:
            cells[row] = name
    return frame.with_columns(name=pl.Series(cells, dtype=pl.String))
