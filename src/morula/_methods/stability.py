"""Whether a cluster comes back when the method is run again on half of the rows (after Hennig, 2007)."""

from dataclasses import replace
from functools import partial

import numpy as np

from morula._blocks.block import Block, unique_rows
from morula._blocks.rows import Rows
from morula._blocks.threads import ordered_map
from morula._methods.base import Method
from morula._model.predict import Labeller
from morula._table.schema import Schema
from morula._types import Array
from morula.membranes import watching
from morula.membranes._clock import entropy
from morula.metrics._external import best_jaccards, contingency

STABILITY_ROWS = 2_000

_REFITS = 6


def stability(method: Method, schema: Schema, rows: Rows, labeller: Labeller) -> Array:
    """For each cluster, the mean over refits of its best Jaccard overlap; NaN for one that the sample misses."""
    k = labeller.predictor.k
    if k == 1 or not schema.fitted:
        return np.full(k, np.nan)
    sample, copies = _sample_and_copies(rows, whole=labeller.fixed is not None)
    labels = labeller(sample).labels
    kept = np.flatnonzero((labels >= 0) & (copies > 0))
    sample, copies, labels = sample.take(kept), copies[kept], labels[kept]
    seeds = np.random.SeedSequence(entropy(method.random_state)).generate_state(_REFITS).tolist()
    with watching(lambda trace: None):
        refits = list(ordered_map(partial(_refit, method._lightened(), schema, sample, copies, k), seeds, rows.threads))
    overlaps = np.mean([best_jaccards(contingency(labels, refit, sample.row_weights)) for refit in refits], axis=0)
    return np.append(overlaps, np.full(k - len(overlaps), np.nan))


def _sample_and_copies(rows: Rows, *, whole: bool) -> tuple[Block, Array]:
    """Weighted rows, and how many observations each is. A person is in a half or not, whatever their survey weight."""
    if rows.evidence is rows:
        block = rows.gather() if whole else rows.sample(STABILITY_ROWS).gather()
        return block, np.ceil(block.row_weights).astype(np.int64)
    people = Rows(rows.store.view(_weight_as_a_number), rows.sizes, rows.evidence.weight_sums, order=rows.order)
    block = people.gather() if whole else people.sample(STABILITY_ROWS).gather()
    weighted = block._replace(numbers=block.numbers[:-1], weights=block.weights * block.numbers[-1])
    return weighted, block.weights.astype(np.int64)


def _weight_as_a_number(block: Block) -> Block:
    return block._replace(numbers=np.vstack([block.numbers, block.weights]), weights=np.sign(block.weights))


def _refit(method: Method, schema: Schema, sample: Block, copies: Array, k: int, seed: int) -> Array:
    halved = sample.row_weights * np.random.default_rng(seed).binomial(copies, 0.5) / copies
    half = unique_rows(sample._replace(weights=halved) if halved.any() else sample)[0]
    found = replace(method, n_clusters=min(k, half.size), random_state=seed)._search(
        schema, Rows.of(half, is_unique=True)
    )
    return found.predictor.labels(found.space.project(sample))
