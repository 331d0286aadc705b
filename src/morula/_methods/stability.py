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

STABILITY_ROWS = 2_000  # the size of the sample that is halved
_N_REFITS = 6
_KEPT_SHARE = 0.5  # the chance that an observation is in a refit


def stability(method: Method, schema: Schema, rows: Rows, labeller: Labeller) -> Array:
    """For each cluster, the mean over refits of its best Jaccard overlap; NaN for one that the sample misses."""
    k = labeller.predictor.k
    if k == 1 or not schema.fitted:
        return np.full(k, np.nan)
    sample, counts = _sample_with_counts(rows, all_rows=labeller.fixed is not None)
    labels = labeller(sample).labels
    usable = np.flatnonzero((labels >= 0) & (counts > 0))
    sample = sample.take(usable)
    counts = counts[usable]
    labels = labels[usable]

    seeds = np.random.SeedSequence(entropy(method.random_state)).generate_state(_N_REFITS).tolist()
    refit = partial(_refit_on_half, method._lightened(), schema, sample, counts, k)
    with watching(lambda trace: None):  # keeps the refits out of the progress bar
        refit_labels = list(ordered_map(refit, seeds, rows.threads))

    overlaps = [best_jaccards(contingency(labels, other, sample.row_weights)) for other in refit_labels]
    mean_overlaps = np.mean(overlaps, axis=0)
    n_missed = k - len(mean_overlaps)
    return np.append(mean_overlaps, np.full(n_missed, np.nan))


def _sample_with_counts(rows: Rows, *, all_rows: bool) -> tuple[Block, Array]:
    """Weighted rows, and how many observations each is. A person is in a half or not, whatever their survey weight."""

    def gather(source: Rows) -> Block:
        return source.gather() if all_rows else source.sample(STABILITY_ROWS).gather()

    has_survey_weights = rows.evidence is not rows
    if not has_survey_weights:
        block = gather(rows)
        return block, np.ceil(block.row_weights).astype(np.int64)

    # Sample people with equal chances, while their survey weights travel as a last numeric column.
    people = Rows(rows.store.view(_weights_to_column), rows.sizes, rows.evidence.weight_sums, order=rows.order)
    block = gather(people)
    counts = block.weights
    survey_weights = block.numbers[-1]
    weighted = block._replace(numbers=block.numbers[:-1], weights=counts * survey_weights)
    return weighted, counts.astype(np.int64)


def _weights_to_column(block: Block) -> Block:
    return block._replace(numbers=np.vstack([block.numbers, block.weights]), weights=np.sign(block.weights))


def _refit_on_half(method: Method, schema: Schema, sample: Block, counts: Array, k: int, seed: int) -> Array:
    """Labels for all of `sample`, from a fit to a random half of its observations."""
    kept_counts = np.random.default_rng(seed).binomial(counts, _KEPT_SHARE)
    weights = sample.row_weights * kept_counts / counts
    half = sample._replace(weights=weights) if weights.any() else sample
    half, _ = unique_rows(half)

    method = replace(method, n_clusters=min(k, half.size), random_state=seed)
    result = method._search(schema, Rows.of(half, is_unique=True))
    return result.predictor.labels(result.space.project(sample))
