"""With NUMBA_DISABLE_JIT=1 the kernels run as plain Python, and give the same results."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import morula

SCRIPT = """
import json, sys
import numpy as np
import morula

path = sys.argv[1]
rng = np.random.default_rng(0)
truth = rng.integers(3, size=70)
numbers = 4 * rng.normal(size=(3, 3))[truth] + rng.normal(size=(70, 3))
# Enough columns for the byte transpose, with values at both ends of a byte.
codes = np.where(rng.random((70, 9)) < 0.2, 255, truth[:, None])

results = {}
for method in ["auto", "kmodes", "kprototypes", "latent-class", "intuitionistic-fuzzy-kmodes"]:
    result = morula.cluster(path, 3, method=method, n_jobs=1)
    results[method] = [result.labels.tolist(), result.confidence.tolist()]

estimators = {
    "bytes": (morula.KModes(3, n_init=2), codes),
    "genetic": (morula.GeneticFuzzyKModes(3, population=4, patience=1), codes),
    "correlated": (morula.LatentClass(3, covariance="full", n_init=2), numbers),
    "silhouette merging": (morula.GodelCA(3, merge="silhouette", n_init=1), numbers),
    "median merging": (morula.GodelCA(3, merge="median", n_init=1), numbers),
}
for name, (estimator, X) in estimators.items():
    estimator.set_params(random_state=0).fit(X)
    assert np.array_equal(estimator.predict(X), estimator.labels_)
    results[name] = [estimator.labels_.tolist(), [morula.metrics.silhouette(X, estimator.labels_)]]
json.dump(results, sys.stdout)
"""


def run_script(path, disable_jit):
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", SCRIPT, str(path)]
    environment = os.environ | {"NUMBA_DISABLE_JIT": str(int(disable_jit))}
    finished = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    return json.loads(finished.stdout)


def test_interpreted_kernels_give_the_same_labels(tmp_path):
    path = tmp_path / "customers.csv"
    morula.example(60).write_csv(path, quote_style="non_numeric")
    compiled = run_script(path, disable_jit=False)
    interpreted = run_script(path, disable_jit=True)
    for name, (labels, figures) in compiled.items():
        interpreted_labels, interpreted_figures = interpreted[name]
        assert len(np.unique(labels)) == 3, name
        assert interpreted_labels == labels, name
        assert interpreted_figures == pytest.approx(figures, abs=1e-6), name
