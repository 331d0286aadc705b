"""Whether a cluster comes back when the method is run again on half of the rows (after Hennig, 2007)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from morula._blocks.block import Block, unique_rows
from morula._blocks.rows import Rows
from morula._blocks.threads import one_blas_thread, ordered_map
from morula._methods.auto_ensemble import thinned
from morula._methods.base import Method
from morula._methods.clustering import Clustering
from morula._model.predict import Labeller
from morula._seeds import entropy
from morula._table.schema import Schema
from morula._types import Array
from morula.membranes import watching
from morula.metrics._external import best_jaccards, contingency

STABILITY_ROWS = 2_000  # the size of the sample that is halved
_N_REFITS = 6
_KEPT_SHARE = 0.5  # the chance that an observation is in a refit


@dataclass(frozen=True)
class Refits:
    """Fits to random halves of a sample. With none, stability is not tested."""

    sample: Block  # weighted rows of the table
    fits: tuple[Clustering, ...]

    def stability(self, labels: Array, k: int) -> Array:
        """For each cluster, the mean over refits of its best Jaccard overlap; NaN for one that the sample misses."""
        stabilities = np.full(k, np.nan)
        if k > 1 and self.fits:
            tables = [contingency(labels, fit.labels(self.sample), self.sample.row_weights) for fit in self.fits]
            stabilities[: len(tables[0])] = np.mean([best_jaccards(table) for table in tables], axis=0)
        return stabilities


def stability(method: Method, schema: Schema, rows: Rows, labeller: Labeller) -> Array:
    """The stability of the labeller's clusters, for callers that have no further use for the refits."""
    return stability_test(method, schema, rows, labeller)()


def stability_test(method: Method, schema: Schema, rows: Rows, labeller: Labeller) -> Callable[[], Array]:
    """A function that gives `stability`. It holds a sample, and needs the table no more."""
    k = labeller.predictor.k
    if k == 1:
        return partial(np.full, k, np.nan)
    sample, counts = rows.sample_with_counts(None if labeller.fixed is not None else STABILITY_ROWS)
    labels = labeller(sample).labels
    usable = np.flatnonzero((labels >= 0) & (counts > 0))
    method = replace(method, n_clusters=k, random_state=entropy(method.random_state))
    sample, counts, labels, threads = sample.take(usable), counts[usable], labels[usable], rows.threads
    return lambda: _refits(method, schema, sample, counts, threads).stability(labels, k)


def refit_on_halves(method: Method, schema: Schema, rows: Rows, *, is_tested: bool = True) -> Refits:
    sample, counts = rows.sample_with_counts(STABILITY_ROWS)
    if not is_tested:
        return Refits(sample, ())
    usable = np.flatnonzero(counts)
    return _refits(method, schema, sample.take(usable), counts[usable], rows.threads)


@one_blas_thread()
def _refits(method: Method, schema: Schema, sample: Block, counts: Array, threads: int) -> Refits:
    if not schema.fitted:
        return Refits(sample, ())
    n_refits = thinned(_N_REFITS, method._fixed_k())
    seeds = np.random.SeedSequence(entropy(method.random_state)).generate_state(n_refits).tolist()
    refit = partial(_refit_on_half, method._lightened(), schema, sample, counts)
    with watching(lambda trace: None):  # keeps the refits out of the progress bar
        return Refits(sample, tuple(ordered_map(refit, seeds, threads)))


def _refit_on_half(method: Method, schema: Schema, sample: Block, counts: Array, seed: int) -> Clustering:
    """A person is in a half or not, whatever their survey weight."""
    kept_counts = np.random.default_rng(seed).binomial(counts, _KEPT_SHARE)
    weights = sample.row_weights * kept_counts / counts
    half = sample._replace(weights=weights) if weights.any() else sample
    half, _ = unique_rows(half)

    rows = Rows.of(half, is_unique=True)
    method = replace(method, n_clusters=min(method._fixed_k(), half.size), random_state=seed)
    search = method._search(schema, rows)
    return Clustering(search.space, search.predictor, rows, search.mixture)
