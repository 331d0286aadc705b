"""Merging by the maximum degree of participation (section 5.3)."""

from collections.abc import Sequence

import numpy as np

from morula.arrays import Array
from morula.automata.primary import Automaton, Frame, crossed, dense


def degrees(clusters: Array, auxiliary: Array, weights: Array) -> tuple[Array, Array, Array]:
    """For each cluster and auxiliary cycle that meet: the two, and the share of the cluster's rows on the cycle."""
    pairs = crossed(np.array([clusters, auxiliary]))
    first = np.unique(pairs, return_index=True)[1]
    return (
        clusters[first],
        auxiliary[first],
        np.bincount(pairs, weights) / np.bincount(clusters, weights)[clusters[first]],
    )


def _majorities(clusters: Array, auxiliary: Array, weights: Array) -> dict[int, list[int]]:
    """For each auxiliary cycle, the clusters with more than half of their rows on it, the highest share first."""
    cluster, cycle, share = degrees(clusters, auxiliary, weights)
    held: dict[int, list[int]] = {}
    for at in np.argsort(-share, kind="stable")[: np.count_nonzero(share > 0.5)].tolist():
        held.setdefault(int(cycle[at]), []).append(int(cluster[at]))
    return held


def participation_clusters(primary: Array, auxiliary: Array, weights: Array, k: int) -> Array:
    """Steps 4 to 6, from `primary[split, row]` and `auxiliary[split, row]`. Rows that no winner covers stay alone."""
    temporary: dict[int, set[int]] = {}
    for clusters, cycles in zip(map(dense, primary), auxiliary, strict=True):
        members = np.split(np.argsort(clusters, kind="stable"), np.cumsum(np.bincount(clusters))[:-1])
        for cycle, (winner, *_) in _majorities(clusters, cycles, weights).items():
            temporary.setdefault(cycle, set()).update(members[winner].tolist())
    groups = sorted((np.array(sorted(rows)) for _, rows in sorted(temporary.items())), key=lambda g: weights[g].sum())
    covered = len(set().union(*temporary.values()))
    count = len(groups) + len(weights) - covered
    labels = -1 - np.arange(len(weights))
    for number, rows in enumerate(groups):  # smallest first, so whoever holds a row already is the smaller
        holders = labels[rows]
        labels[rows[holders < 0]] = number
        for holder in np.unique(holders[holders >= 0]).tolist():
            if count > k and weights[rows[holders == holder]].sum() >= 0.5 * weights[labels == holder].sum():
                labels[labels == holder] = number
                count -= 1
        count -= not (labels == number).any()
    return dense(labels)


def merge_by_majority(frame: Frame, labels: Array, rules: Sequence[Automaton], k: int) -> Array:
    """Repeat with one split at a time, joining clusters whose majorities share a cycle, until every rule is idle."""
    turn = idle = 0
    while (count := int(labels.max()) + 1) > k and idle < len(rules):
        cycles = rules[turn % len(rules)].cycle_ids(frame.splits[-1 - turn % len(frame.splits)], frame.size)
        joins = [(kin[0], other) for kin in _majorities(labels, cycles, frame.weights).values() for other in kin[1:]]
        targets = np.arange(count)
        for target, other in joins[: count - k]:
            targets[other] = target
        labels, turn, idle = dense(targets[labels]), turn + 1, 0 if joins else idle + 1
    return labels
