"""The ladder as figures: one row for each k, and how the rows flow from each k to the next."""

from functools import partial
from itertools import pairwise

import numpy as np

from morula._blocks.block import Block
from morula._blocks.rows import Rows
from morula._blocks.threads import one_blas_thread, ordered_map
from morula._methods.editing import Tested
from morula._methods.fit_indices import fit_indices
from morula._methods.matching import overlaps
from morula._methods.verdict import Separation, Verdicts
from morula._report.sections import Flow, Solution
from morula._types import Array


@one_blas_thread()
def ladder_figures(by_k: dict[int, Tested], rows: Rows, verdicts: Verdicts) -> tuple[list[Solution], list[Flow]]:
    """From all rows, or from a sample of a large table. The solutions differ only in their centres."""
    fit = next(iter(by_k.values())).fit
    sample = fit.predictor.transform(fit.space.project(rows.sample().gather()))
    shares = sample.weights / sample.weights.sum()
    labels = {k: tested.fit.predictor.centres.labels(sample) for k, tested in by_k.items()}

    def solution(k: int) -> Solution:
        separation = verdicts.separation(by_k[k].fit.labels(verdicts.sample))
        return _solution(by_k[k], sample, rows.evidence.total_weight, labels[k], separation)

    flows = []
    for k, next_k in pairwise(by_k):
        overlap = overlaps(labels[k], labels[next_k], shares, (k, next_k))
        flow_from = partial(Flow, k=k, next_k=next_k)
        for cluster, next_cluster in np.argwhere(overlap).tolist():
            flows.append(
                flow_from(cluster=cluster, next_cluster=next_cluster, share=overlap.item(cluster, next_cluster))
            )
    return list(ordered_map(solution, list(by_k), rows.threads)), flows


def _solution(tested: Tested, sample: Block, n_rows: float, labels: Array, separation: Separation) -> Solution:
    shares = np.bincount(labels, sample.weights, tested.k) / sample.weights.sum()
    lowest_stability = np.fmin.reduce(tested.stability())
    return Solution(
        k=tested.k,
        **fit_indices(tested.fit, sample, n_rows)._asdict(),
        smallest_share=float(shares.min()),
        stability=None if np.isnan(lowest_stability) else float(lowest_stability),
        separation=separation,
        shares=shares.tolist(),
    )
