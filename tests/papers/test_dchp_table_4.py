import numpy as np
import pytest

import morula
from benchmarks.tables import real_tables

# The column that the paper calls ARI is the plain Rand index. Its figures for tic_tac_toe and breast_cancer are those
# of random labels, so they can test nothing.
PRINTED = {"soybean_small": 0.97, "voting": 0.78, "zoo": 0.90}
MARGIN = 0.03
SEEDS = range(10)


def paper_table(name):
    (table,) = (table for table in real_tables(["paper"]) if table.name == name)
    return table


def mean_rand_index(table, labellings):
    return np.mean([morula.metrics.rand(table.truth, labels) for labels in labellings])


@pytest.mark.parametrize("name", PRINTED)
def test_the_rand_index_reproduces(name, shared):
    table = paper_table(name)
    labellings = [morula.ConsensusFuzzyKModes(table.k, random_state=seed).fit_predict(table.features) for seed in SEEDS]
    assert mean_rand_index(table, labellings) >= PRINTED[name] - MARGIN


@pytest.mark.parametrize("name", PRINTED)
def test_random_labels_are_below_the_floor(name, shared):
    table = paper_table(name)
    labellings = [np.random.default_rng(seed).integers(table.k, size=len(table.truth)) for seed in SEEDS]
    assert mean_rand_index(table, labellings) < PRINTED[name] - MARGIN
