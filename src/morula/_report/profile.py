"""What the clusters are like, counted over all rows in one pass."""

from typing import NamedTuple

import numpy as np

from morula._blocks.block import MISSING, Block
from morula._model.layout import SufficientStats
from morula._model.predict import Labeller
from morula._report.profile_space import ProfileSpace
from morula._report.rules import Condition
from morula._report.summary import LOW_CONFIDENCE
from morula._types import Array

MAX_DOUBTFUL_ROWS = 10  # the rows of least confidence that a report lists

# A missing cell costs nothing in a model, so a typical row has first of all to be complete.
_MISSING_CELL_PENALTY = 1e6


class CandidateRow(NamedTuple):
    """A row that its block puts forward as typical or as doubtful. The lowest score over all blocks wins."""

    score: float
    row: int  # in the whole table
    label: int
    confidence: float
    cells: Block  # of this row alone


class ClusterProfile(NamedTuple):
    """Statistics of the clusters. Over blocks, the arrays and numbers add up and the lists are concatenated."""

    stats: SufficientStats  # in the profile space
    n_rows: Array  # [cluster], unweighted
    confidence_sums: Array  # [cluster], weighted
    low_confidence_weight: float
    rule_positives: Array  # [cluster]: the weight that passes its rule
    rule_true_positives: Array  # [cluster]: the part of that weight which is in the cluster
    typical: list[CandidateRow]
    doubtful: list[CandidateRow]
    labels: list[Array]  # one for each block, if rows are kept
    confidences: list[Array]  # likewise


def profile_block(
    profile_space: ProfileSpace, labeller: Labeller, rules: list[list[Condition]], block: Block, *, keep_rows: bool
) -> ClusterProfile:
    """Label the rows of one block and profile them. `rules` has a rule for each cluster."""
    k = len(rules)
    raw_labels, costs, confidence = labeller(block)
    # A row without a label has -1. It is counted in cluster 0, with no weight.
    labels = np.maximum(raw_labels, 0)
    if raw_labels.min(initial=0) < 0:
        block = block._replace(weights=block.row_weights * (raw_labels >= 0))
    weights = block.row_weights
    projected = profile_space.space.project(block)
    positives, true_positives = _rule_weights(rules, projected.codes, labels, weights)

    has_weight = weights > 0
    penalised_costs = costs + _MISSING_CELL_PENALTY * _count_missing(projected.codes)
    typical_scores = np.where(has_weight, penalised_costs, np.inf)
    doubtful_scores = np.where(has_weight, confidence, np.inf)
    typical_rows = _argmin_by_cluster(typical_scores, labels, k)
    doubtful_rows = _argsmallest(doubtful_scores, MAX_DOUBTFUL_ROWS)

    return ClusterProfile(
        stats=profile_space.layout.sufficient_stats(projected, labels, k),
        n_rows=np.bincount(raw_labels + 1, minlength=k + 1)[1:],
        confidence_sums=np.bincount(labels, weights=confidence * weights, minlength=k),
        low_confidence_weight=float(weights[confidence < LOW_CONFIDENCE].sum()),
        rule_positives=positives,
        rule_true_positives=true_positives,
        typical=_candidates(block, typical_rows, typical_scores, labels, confidence),
        doubtful=_candidates(block, doubtful_rows, doubtful_scores, labels, confidence),
        labels=[raw_labels] if keep_rows else [],
        confidences=[confidence] if keep_rows else [],
    )


def _rule_weights(rules: list[list[Condition]], codes: Array, labels: Array, weights: Array) -> tuple[Array, Array]:
    """[cluster], twice: the weight that passes its rule, and the part of that which is in the cluster."""
    positives = np.zeros(len(rules))
    true_positives = np.zeros(len(rules))
    for cluster, rule in enumerate(rules):
        if not rule:
            continue
        passes = np.logical_and.reduce([condition.holds(codes) for condition in rule])
        rows = np.flatnonzero(passes)
        rows_in_cluster = rows[labels[rows] == cluster]
        positives[cluster] = weights[rows].sum()
        true_positives[cluster] = weights[rows_in_cluster].sum()
    return positives, true_positives


def _count_missing(codes: Array) -> Array | int:
    """[row]: its number of missing cells; a plain 0 for a complete block, which spares the count."""
    if codes.min(initial=MISSING + 1) > MISSING:
        return 0
    counts: Array = (codes == MISSING).sum(axis=0, dtype=np.uint16)
    return counts


def _candidates(block: Block, rows: Array, scores: Array, labels: Array, confidence: Array) -> list[CandidateRow]:
    """Those of `rows` that have a finite score. The other arrays have an entry for each row of the block."""
    eligible = rows[np.isfinite(scores[rows])]
    return [
        CandidateRow(
            score=float(scores[row]),
            row=block.start + row,
            label=int(labels[row]),
            confidence=float(confidence[row]),
            cells=block.take(np.array([row])),
        )
        for row in eligible.tolist()
    ]


def _argmin_by_cluster(scores: Array, labels: Array, k: int) -> Array:
    """For each cluster that has rows, the first of those with its lowest score."""
    minima = np.full(k, np.inf)
    np.minimum.at(minima, labels, scores)
    rows = np.flatnonzero(scores == minima[labels])
    _, firsts = np.unique(labels[rows], return_index=True)
    return rows[firsts]


def _argsmallest(scores: Array, count: int) -> Array:
    """The rows of lowest score. The earliest win ties, so that the result does not depend on where blocks end."""
    count = min(count, len(scores))
    threshold = np.partition(scores, count - 1)[:count].max()
    rows = np.flatnonzero(scores <= threshold)
    order = np.argsort(scores[rows], kind="stable")
    return rows[order[:count]]
