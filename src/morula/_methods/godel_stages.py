"""Stage 2: from split numbers to primary clusters, by the cycles on which the splits lie.

Merging by the maximum degree of participation (section 5.3).


Stages 2 and 3 of section 5.4, for one pair of rules.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from morula._blocks.threads import ordered_map
from morula._kernels.distances import euclidean_sums
from morula._kernels.merging import merge_by_centre, merge_by_silhouette
from morula._types import Array

_LEAST_CELLS = 6  # the candidate rules are reversible from this length up


class Automaton(Protocol):
    @property
    def base(self) -> int: ...

    def cycle_ids(self, configurations: Array, n: int) -> Array: ...


def dense(labels: Array) -> Array:
    return np.unique(labels, return_inverse=True)[1]


def crossed(partitions: Array) -> Array:
    """Rows that are together in every one of `partitions[partition, row]`, numbered in lexical order."""
    keys = np.ascontiguousarray(np.vstack([np.ones(partitions.shape[1]), partitions]).T, ">u8")
    return dense(keys.view(f"S{keys.shape[1] * 8}").ravel())


def split_digits(digits: Array, base: int, size: int) -> Array:
    """[split, row] from `digits[digit, row]`, padded on the left."""
    padded = np.pad(digits, [(-len(digits) % size, 0), (0, 0)]).reshape(-1, size, digits.shape[1])
    splits: Array = (padded * base ** np.arange(size - 1, -1, -1)[:, None]).sum(axis=1)
    return splits


@dataclass(frozen=True)
class Frame:
    """The encoded rows: `splits[split, row]`, each of `size` cells."""

    splits: Array
    size: int
    weights: Array
    threads: int = 1

    def cycles(self, rule: Automaton) -> Array:
        """[split, row]. Splits are independent, so they run in parallel."""
        groups = np.array_split(self.splits, min(self.threads, len(self.splits)))
        return np.vstack(list(ordered_map(lambda group: rule.cycle_ids(group, self.size), groups, self.threads)))

    def literal(self, rule: Automaton) -> Array:
        """Section 5.4 as written: rows whose concatenated cycle codes are equal."""
        return crossed(self.cycles(rule))

    def recursive(self, first: Automaton, second: Automaton, most_cells: int) -> Array:
        """Replace each split by the rank of its cycle until the code is short; `second`'s cycles then group it."""
        frame = self
        while True:
            ranks = [frame._ranked(ids, values) for ids, values in zip(frame.cycles(first), frame.splits, strict=True)]
            digits = np.vstack([_digits_of(rank, first.base) for rank in ranks])
            if len(digits) <= most_cells:
                cells = max(len(digits), _LEAST_CELLS)
                code = split_digits(digits, first.base, cells)[0] if len(digits) else np.zeros(len(self.weights), int)
                return dense(second.cycle_ids(code, cells))
            if -(-len(digits) // self.size) >= len(frame.splits):
                return crossed(np.array(ranks))
            frame = Frame(split_digits(digits, first.base, self.size), self.size, self.weights, self.threads)

    def _ranked(self, ids: Array, values: Array) -> Array:
        """Each row's cycle, numbered by the mean value of the rows on it."""
        cycles = dense(ids)
        means = np.bincount(cycles, self.weights * values) / np.bincount(cycles, self.weights)
        ranks: Array = np.argsort(np.argsort(means, kind="stable"))[cycles]
        return ranks

    def refined(self, labels: Array, rules: Sequence[Automaton], k: int) -> Array:
        """Too few clusters: divide them by further rules, split by split, until there are k or more."""
        for rule in rules:
            if labels.max() + 1 >= k:
                return labels
            for ids in self.cycles(rule):
                labels = crossed(np.array([labels, ids]))
                if labels.max() + 1 >= k:
                    return labels
        return labels if labels.max() + 1 >= k else np.arange(len(labels))  # rows that the encoding cannot tell apart


def _digits_of(ranks: Array, base: int) -> Array:
    """The ⌈log m⌉ digits that m clusters need."""
    count = len(np.base_repr(int(ranks.max()), base)) if ranks.any() else 0
    digits: Array = ranks // base ** np.arange(count - 1, -1, -1)[:, None] % base
    return digits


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


MERGES = ("average", "median", "silhouette", "participation")


@dataclass(frozen=True)
class Procedure:
    frame: Frame
    points: Array  # [row, dimension] in feature space
    logs: Array | None  # ln G, if averages are to be of Gödel numbers
    k: int
    merge: str
    recursive: bool
    most_cells: int

    def labels(self, rules: Sequence[Automaton]) -> Array:
        """Exactly k clusters, if there are k rows. The first two rules are the stages'; the rest are in reserve."""
        frame, (first, second, *reserve) = self.frame, rules
        if self.merge == "participation":
            labels = participation_clusters(frame.cycles(first), frame.cycles(second), frame.weights, self.k)
        else:
            labels = frame.recursive(first, second, self.most_cells) if self.recursive else frame.literal(first)
        labels = frame.refined(labels, [second, *reserve], self.k)
        if self.merge == "participation":
            labels = merge_by_majority(frame, labels, [*reserve, first, second], self.k)
        return self.merged(labels)

    def merged(self, labels: Array) -> Array:
        count, weights = int(labels.max()) + 1, self.frame.weights
        if count <= self.k or self.k == 1:
            return labels * (self.k > 1)
        if self.merge == "silhouette":
            sums = euclidean_sums(self.points.T, weights, labels, count).T
            return dense(merge_by_silhouette(sums, weights, labels, self.k))
        points = self.points if self.logs is None else self.logs[:, None]
        return dense(
            merge_by_centre(points, weights, labels, count, self.k, self.merge == "median", self.logs is not None)
        )

    def ward(self, rule: Automaton) -> Array:
        """Ward's merging of the literal primary clusters, which keeps the small clusters that dissolving loses."""
        from scipy.cluster.hierarchy import fcluster, linkage

        primary = self.frame.refined(self.frame.literal(rule), [], self.k)
        sizes = np.bincount(primary)
        if len(sizes) <= self.k:
            return primary
        means = np.column_stack([np.bincount(primary, column) / sizes for column in self.points.T])
        return dense(fcluster(linkage(means, "ward"), self.k, "maxclust"))[primary]
