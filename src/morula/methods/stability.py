"""Whether a cluster comes back when the method is run again on half of the rows (after Hennig, 2007)."""

from dataclasses import replace
from functools import partial

import numpy as np

from morula.arrays import Array
from morula.blocks.block import Block, fold
from morula.blocks.rows import Rows
from morula.blocks.threads import ordered_map
from morula.membranes import watching
from morula.membranes.clock import entropy
from morula.methods.base import Method
from morula.quality.agreement import best_jaccards, contingency
from morula.table.schema import Schema

STABILITY_ROWS = 2_000

_REFITS = 6


def stability(method: Method, schema: Schema, sample: Block, labels: Array, k: int, threads: int) -> Array:
    """For each cluster, the mean over refits of its best Jaccard overlap; NaN for one that the sample misses."""
    if k == 1 or not schema.fitted:
        return np.full(k, np.nan)
    seeds = np.random.SeedSequence(entropy(method.random_state)).generate_state(_REFITS).tolist()
    with watching(lambda trace: None):
        refits = list(ordered_map(partial(_refit, method.lightened(), schema, sample, k), seeds, threads))
    overlaps = np.mean([best_jaccards(contingency(labels, refit, sample.row_weights)) for refit in refits], axis=0)
    return np.append(overlaps, np.full(k - len(overlaps), np.nan))


def _refit(method: Method, schema: Schema, sample: Block, k: int, seed: int) -> Array:
    copies = np.ceil(sample.row_weights).astype(np.int64)
    halved = sample.row_weights * np.random.default_rng(seed).binomial(copies, 0.5) / np.maximum(copies, 1)
    half = fold(sample._replace(weights=halved) if halved.any() else sample)[0]
    found = replace(method, n_clusters=min(k, half.size), random_state=seed).search(schema, Rows.of(half, folded=True))
    return found.assigner.labels(found.space.project(sample))
