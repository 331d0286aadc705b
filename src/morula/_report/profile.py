"""What the clusters are like, counted over all rows in one pass."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from morula._blocks.block import Block
from morula._blocks.rows import Rows
from morula._kernels.counts import sizes_and_firsts
from morula._model.layout import SufficientStats
from morula._model.predict import Labeller
from morula._numeric import safe_divide
from morula._report.profile_space import ProfileSpace
from morula._report.rules import Condition
from morula._report.summary import LOW_CONFIDENCE
from morula._types import Array

MAX_DOUBTFUL_ROWS = 10  # the rows of least confidence that a report lists

# A larger table is thinned, for its quantiles and for the rows among which a typical one is sought.
_QUANTILE_ROWS = 200_000
_CANDIDATE_ROWS = 10_000
_MAX_KEPT_CELLS = 5_000_000


class Tallies(NamedTuple):
    """Statistics in the profile space, three ways. Without survey weights they are all the same."""

    weighted: SufficientStats
    unweighted: SufficientStats  # each observation counts once
    squared: SufficientStats  # and with the square of its weight, for effective bases

    @classmethod
    def of(cls, space: ProfileSpace, projected: Block, labels: Array, k: int, counts: Array | None) -> "Tallies":
        """`counts` says how many observations each row is, if its weight does not."""
        weighted = space.layout.sufficient_stats(projected, labels, k)
        if counts is None:
            return cls(weighted, weighted, weighted)
        squares = safe_divide(projected.weights**2, counts)
        others = (
            space.layout.sufficient_stats(projected._replace(weights=one), labels, k) for one in (counts, squares)
        )
        return cls(weighted, *others)


class LabelledRows(NamedTuple):
    """Some rows of one block."""

    block: Block
    labels: Array
    confidences: Array
    rows: Array  # in the whole table


class Thinning(NamedTuple):
    """One row in so many is kept."""

    for_quantiles: int
    for_candidates: int

    @classmethod
    def of(cls, rows: Rows, space: ProfileSpace) -> "Thinning":
        n_numeric = len(space.columns) - space.n_categorical
        quantile_rows = min(_QUANTILE_ROWS, _MAX_KEPT_CELLS / max(n_numeric, 1))
        candidate_rows = min(_CANDIDATE_ROWS, _MAX_KEPT_CELLS / max(len(space.columns), 1))
        return cls(math.ceil(rows.size / quantile_rows), math.ceil(rows.size / candidate_rows))


class ClusterProfile(NamedTuple):
    """Statistics of the clusters. Over blocks, the arrays and numbers add up and the lists are concatenated."""

    tallies: Tallies
    n_rows: Array  # [cluster], unweighted
    confidence_sums: Array  # [cluster], weighted
    low_confidence_weight: float
    rule_positives: Array  # [cluster]: the weight that passes its rule
    rule_true_positives: Array  # [cluster]: the part of that weight which is in the cluster
    for_quantiles: list[LabelledRows]  # with their numbers alone
    candidates: list[LabelledRows]  # for a typical row; every cluster has some
    doubtful: list[LabelledRows]
    labels: list[Array]  # one for each block, if rows are kept
    confidences: list[Array]  # likewise


@dataclass(frozen=True)
class Profiler:
    """Labels the rows of a block and profiles them."""

    space: ProfileSpace
    labeller: Labeller
    rules: list[list[Condition]]  # one for each cluster
    thinning: Thinning
    has_survey_weights: bool
    keep_rows: bool

    def __call__(self, block: Block) -> ClusterProfile:
        k = len(self.rules)
        raw_labels, _, confidence = self.labeller(block)
        # A row without a label has -1. It is counted in cluster 0, with no weight.
        labels = np.maximum(raw_labels, 0)
        if raw_labels.min(initial=0) < 0:
            block = block._replace(weights=block.row_weights * (raw_labels >= 0))
        weights = block.row_weights
        projected = self.space.space.project(block)
        positives, true_positives = _rule_weights(self.rules, projected.codes, labels, weights)

        def labelled(rows: Array, cells: Block = block) -> list[LabelledRows]:
            return [LabelledRows(cells.take(rows), labels[rows], confidence[rows], block.start + rows)]

        usable = np.flatnonzero(weights)
        _, firsts = sizes_and_firsts(labels[usable], weights[usable], k)
        candidates = np.union1d(
            _thinned(usable, self.thinning.for_candidates), usable[firsts[np.isfinite(firsts)].astype(int)]
        )
        for_quantiles = _thinned(usable, self.thinning.for_quantiles) if len(block.numbers) else usable[:0]
        return ClusterProfile(
            tallies=Tallies.of(self.space, projected, labels, k, np.sign(weights) if self.has_survey_weights else None),
            n_rows=np.bincount(raw_labels + 1, minlength=k + 1)[1:],
            confidence_sums=np.bincount(labels, weights=confidence * weights, minlength=k),
            low_confidence_weight=float(weights[confidence < LOW_CONFIDENCE].sum()),
            rule_positives=positives,
            rule_true_positives=true_positives,
            for_quantiles=labelled(for_quantiles, block._replace(codes=block.codes[:0])),
            candidates=labelled(candidates),
            doubtful=labelled(usable[_argsmallest(confidence[usable], MAX_DOUBTFUL_ROWS)]),
            labels=[raw_labels] if self.keep_rows else [],
            confidences=[confidence] if self.keep_rows else [],
        )


def joined(pieces: list[LabelledRows]) -> LabelledRows:
    blocks, *arrays = zip(*pieces, strict=True)
    codes, numbers = (np.hstack([block[field] for block in blocks]) for field in range(2))
    weights = np.concatenate([block.row_weights for block in blocks])
    return LabelledRows(Block(codes, numbers, weights), *map(np.concatenate, arrays))


def _thinned(rows: Array, stride: int) -> Array:
    """One of each run of `stride` rows, at random so that no period in the table is followed."""
    if stride == 1:
        return rows
    starts = np.arange(0, len(rows), stride)
    places = starts + np.random.default_rng(0).integers(stride, size=len(starts))
    kept: Array = rows[places[places < len(rows)]]
    return kept


def _rule_weights(rules: list[list[Condition]], codes: Array, labels: Array, weights: Array) -> tuple[Array, Array]:
    """[cluster], twice: the weight that passes its rule, and the part of that which is in the cluster."""
    positives = np.zeros(len(rules))
    true_positives = np.zeros(len(rules))
    for cluster, rule in enumerate(rules):
        passes = np.ones(len(labels), bool)
        for condition in rule:
            passes &= condition.holds(codes)
        rows = np.flatnonzero(passes)
        rows_in_cluster = rows[labels[rows] == cluster]
        positives[cluster] = weights[rows].sum()
        true_positives[cluster] = weights[rows_in_cluster].sum()
    return positives, true_positives


def _argsmallest(scores: Array, count: int) -> Array:
    """The rows of lowest score. The earliest win ties, so that the result does not depend on where blocks end."""
    count = min(count, len(scores))
    threshold = np.partition(scores, count - 1)[:count].max() if count else 0
    rows = np.flatnonzero(scores <= threshold)
    order = np.argsort(scores[rows], kind="stable")
    return rows[order[:count]]
