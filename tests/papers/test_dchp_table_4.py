import numpy as np
import pytest

import morula
from benchmarks.tables import real_tables

# The column that the paper calls ARI is the plain Rand index.
PRINTED = {"soybean_small": 0.97, "tic_tac_toe": 0.52, "voting": 0.78, "breast_cancer": 0.51, "zoo": 0.90}


@pytest.mark.parametrize("name", PRINTED)
def test_the_rand_index_reproduces(name, shared):
    (table,) = (table for table in real_tables(["paper"]) if table.name == name)
    fits = [morula.ConsensusFuzzyKModes(table.k, random_state=seed).fit(table.features) for seed in range(10)]
    assert np.mean([morula.metrics.rand(table.truth, fit.labels_) for fit in fits]) >= PRINTED[name] - 0.03
