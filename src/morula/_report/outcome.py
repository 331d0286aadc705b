"""The outcome by cluster. It is summed over all rows, and the sums of the rows that steered are then taken away."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from morula._blocks.block import FIRST_LEVEL, Block
from morula._methods.outcome import Steering, is_amount, outcome_values
from morula._model.predict import Labeller
from morula._numeric import safe_divide
from morula._report import inference
from morula._report.sections import Contrast, Estimate, Outcome
from morula._report.wording import level_text, number_text, percent
from morula._table.schema import Column, Schema
from morula._table.table import Table
from morula._types import Array


class _Sums(NamedTuple):
    """Over the rows that have an outcome. The last axis is the cluster."""

    rows: Array
    weights: Array
    squared_weights: Array
    values: Array  # [score, cluster], about the origins
    squared_values: Array


def held_out_outcome(table: Table, labeller: Labeller, column: Column, title: str, steering: Steering) -> Outcome:
    origins = outcome_values(table.schema, column, steering.block).mean(axis=1, keepdims=True) * is_amount(column)
    sums_of = partial(_sums, table.schema, labeller, column, origins)
    of_all = table.rows.sum_blocks(partial(sums_of, are_counts=table.rows.unweighted is None))
    of_steering = sums_of(steering.block, counts=steering.counts)
    held_out = [whole - part for whole, part in zip(of_all, of_steering, strict=True)]
    # All rows together stand before the clusters.
    sums = _Sums(*(np.concatenate([one.sum(axis=-1, keepdims=True), one], axis=-1) for one in held_out))

    rows = sums.rows.round().astype(int)
    has_rows = rows > 0
    bases = inference.effective_bases(sums.weights * has_rows, sums.squared_weights)
    means = safe_divide(sums.values * has_rows, sums.weights)
    variances = inference.sample_variances(safe_divide(sums.squared_values * has_rows, sums.weights) - means**2, bases)
    tested = 1 + np.flatnonzero(rows[1:] >= inference.MIN_BASE)

    if is_amount(column):
        levels: Sequence[str | None] = [None]
        as_text = partial(number_text, column, std=float(np.sqrt(variances[0, 0])))
        lows, highs = inference.mean_intervals(means + origins, variances, bases)
        p_value = inference.means_p_value(means[0, tested], variances[0, tested], bases[tested])
    else:
        means = means.clip(0, 1)
        levels = [level_text(column, code) for code in range(FIRST_LEVEL, column.width)][-len(means) :]
        as_text = partial(percent)
        lows, highs = inference.share_intervals(means, bases)
        shares = np.vstack([1 - means, means]) if len(means) == 1 else means
        p_value = inference.shares_p_value(shares[:, tested], bases[tested])

    contrasts = []
    for level, *figures in zip(levels, (means + origins).tolist(), lows.tolist(), highs.tolist(), strict=True):
        estimates = []
        for base, value, low, high in zip(rows.tolist(), *figures, strict=True):
            text = f"{as_text(value)} ({as_text(low)} to {as_text(high)})"
            is_enough = base >= inference.MIN_BASE
            estimates.append(
                Estimate(base, value, low, high, text) if is_enough else Estimate(base, None, None, None, "too few")
            )
        contrasts.append(Contrast(level, estimates[0], estimates[1:]))
    explained = _explained(variances.sum(axis=0), sums.weights * (rows > 1))
    return Outcome(column.name, title, int(steering.counts.sum()), contrasts, p_value, explained)


def _sums(
    schema: Schema,
    labeller: Labeller,
    column: Column,
    origins: Array,
    block: Block,
    *,
    are_counts: bool = False,
    counts: Array | None = None,
) -> _Sums:
    """`counts` says how many observations each row is. Without it, that is its weight or else one."""
    if counts is None:
        counts = block.row_weights if are_counts else np.sign(block.row_weights)
    values = outcome_values(schema, column, block) - origins
    has_outcome = ~np.isnan(values[0])
    values, counts, weights = values[:, has_outcome], counts[has_outcome], block.row_weights[has_outcome]
    labels = labeller.predictor.labels(labeller.space.project(block))[has_outcome]
    by_cluster = partial(np.bincount, labels, minlength=labeller.predictor.k)
    return _Sums(
        rows=by_cluster(counts),
        weights=by_cluster(weights),
        squared_weights=by_cluster(safe_divide(weights**2, counts)),
        values=np.array([by_cluster(weights * one) for one in values]),
        squared_values=np.array([by_cluster(weights * one**2) for one in values]),
    )


def _explained(variances: Array, weights: Array) -> float:
    """From the sample variances and the weights of all rows, and then of each cluster."""
    if not variances[0] or not weights[1:].any():
        return 0.0
    return max(0.0, float(1 - np.average(variances[1:], weights=weights[1:]) / variances[0]))
