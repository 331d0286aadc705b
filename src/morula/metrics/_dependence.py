"""How much each column has to do with the others, measured without labels."""

import numpy as np

from morula._blocks.block import Block
from morula._kernels.pairs import GROUPS, shared_information
from morula._types import Array

_NUMBER_GROUPS = 5
_MOST_PAIRS = 20_000
_TESTED_PAIRS = 1_500
_SHUFFLES = 12


def repeated(folded: Block, most: int = 2_000) -> Block:
    """Folded rows with their weights as repeats, which is what tests of chance need."""
    running = np.cumsum(folded.weights)
    count = max(1, min(most, round(running[-1])))
    return folded.take(np.searchsorted(running, (np.arange(count) + 0.5) * running[-1] / count)).unweighted()


def grouped(block: Block) -> Array:
    """[column, row] in few groups: the commonest levels and the rest, or fifths and the blanks."""
    groups = np.empty((len(block.codes) + len(block.numbers), block.size), np.uint8)
    for codes, out in zip(block.codes, groups, strict=False):
        counts = np.bincount(codes)
        ranks = np.argsort(np.argsort(-counts, kind="stable"))
        out[:] = np.minimum(ranks, GROUPS - 1).astype(np.uint8)[codes]
    for numbers, out in zip(block.numbers, groups[len(block.codes) :], strict=True):
        ordered = np.sort(numbers[~np.isnan(numbers)])
        edges = np.unique(
            ordered[len(ordered) * np.arange(1, _NUMBER_GROUPS) // _NUMBER_GROUPS] if len(ordered) else []
        )
        edges = np.where(edges == ordered[-1:], np.nextafter(edges, -np.inf), edges)  # a common maximum stands apart
        out[:] = np.where(np.isnan(numbers), _NUMBER_GROUPS, np.searchsorted(edges, numbers))
    return groups


def _pairs(columns: int, most: int) -> tuple[Array, Array]:
    """All pairs or, in a wide table, each column with its next neighbours and with some at random."""
    if columns * (columns - 1) // 2 <= most:
        lefts, rights = np.triu_indices(columns, 1)
        return lefts, rights
    reach = max(2, most // columns)
    further = np.random.default_rng(0).permutation(np.arange(reach // 2 + 1, columns // 2))[: reach // 2]
    steps = np.concatenate([np.arange(1, reach // 2 + 1), further])
    lefts = np.repeat(np.arange(columns), len(steps))
    return lefts, (lefts + np.tile(steps, columns)) % columns


def relatedness(groups: Array) -> tuple[Array, Array]:
    """For each column, Σ N and 1 + Σ N² over the others: how related it is, and how many copies there are of it.

    N is mutual information beyond chance, over the root of both entropies.
    """
    columns, n = groups.shape
    own = np.arange(columns)
    entropies, freedoms = (
        shared_information(groups, own, own),
        np.array([np.count_nonzero(np.bincount(g)) - 1 for g in groups]),
    )
    lefts, rights = _pairs(columns, _MOST_PAIRS)
    beyond_chance = shared_information(groups, lefts, rights) - freedoms[lefts] * freedoms[rights] / (2 * n)
    shared = beyond_chance.clip(0) / np.sqrt((entropies[lefts] * entropies[rights]).clip(1e-12))
    ends = np.concatenate([lefts, rights])
    related, squared = (np.bincount(ends, np.tile(part, 2), columns) for part in (shared, shared**2))
    return related.astype(float), 1.0 + squared


def dependence_score(groups: Array) -> float:
    """How many standard deviations the summed mutual information lies above that of shuffled columns."""
    if len(groups) < 2:
        return 0.0
    rng, pairs = np.random.default_rng(0), _pairs(len(groups), _TESTED_PAIRS)
    shuffles = _SHUFFLES if len(pairs[0]) > 50 else 4 * _SHUFFLES
    chance = np.array([shared_information(rng.permuted(groups, axis=1), *pairs) for _ in range(shuffles)])
    excess = shared_information(groups, *pairs) - chance.mean(axis=0)
    # Under chance the pairs are uncorrelated, so their variances add.
    return float(excess.sum() / np.sqrt(chance.var(axis=0, ddof=1).sum() + 1e-24))
