"""Stages 2 and 3 of the Gödel paper (sections 5.3 and 5.4), for one pair of rules.

Stage 1 has cut each row's Gödel number into splits of a few digits, each of which is a configuration of an automaton.
Stage 2 groups the rows into primary clusters, by the cycles on which their splits lie. Stage 3 merges those to k.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from morula._blocks.threads import ordered_map
from morula._kernels.distances import euclidean_sums
from morula._kernels.merging import merge_by_centre, merge_by_silhouette
from morula._types import Array

MERGES = ("average", "median", "silhouette", "participation")

_MIN_CELLS = 6  # the candidate rules are reversible from this length up
_HALF = 0.5  # the share of a cluster's rows that decides a merge by participation


class Automaton(Protocol):
    """A reversible rule, decimal or binary."""

    @property
    def base(self) -> int:
        """The number of states of a cell."""

    def cycle_ids(self, configurations: Array, n: int) -> Array:
        """For each configuration of `n` cells, a number that is the same for all those on one cycle."""


@dataclass(frozen=True)
class EncodedRows:
    """The encoded rows, and the ways in which stage 2 makes primary clusters of them."""

    splits: Array  # [split, row]
    size: int  # the number of cells in a split
    weights: Array  # [row]
    threads: int = 1

    def cycles(self, rule: Automaton) -> Array:
        """[split, row]: the cycle on which each split lies. Splits are independent, so they run in parallel."""
        groups = np.array_split(self.splits, min(self.threads, len(self.splits)))
        cycle_ids = ordered_map(lambda group: rule.cycle_ids(group, self.size), groups, self.threads)
        return np.vstack(list(cycle_ids))

    def literal_clusters(self, rule: Automaton) -> Array:
        """Section 5.4 as written: rows are together if their concatenated cycle codes are equal."""
        return _intersect(self.cycles(rule))

    def recursive_clusters(self, first: Automaton, second: Automaton, max_cells: int) -> Array:
        """Replace each split by the rank of its cycle until the code is short; `second`'s cycles then group it."""
        frame = self
        while True:
            ranks = frame._cycle_ranks(first)
            digits = np.vstack([_to_digits(split_ranks, first.base) for split_ranks in ranks])
            if len(digits) <= max_cells:
                break
            n_splits = math.ceil(len(digits) / self.size)
            if n_splits >= len(frame.splits):  # the code has stopped getting shorter
                return _intersect(np.array(ranks))
            frame = replace(frame, splits=split_digits(digits, first.base, self.size))

        n_cells = max(len(digits), _MIN_CELLS)
        codes = split_digits(digits, first.base, n_cells)[0] if len(digits) else np.zeros(len(self.weights), int)
        return _renumber(second.cycle_ids(codes, n_cells))

    def _cycle_ranks(self, rule: Automaton) -> list[Array]:
        """For each split, each row's cycle, with the cycles numbered by the mean value of the splits on them."""
        ranks = []
        for cycle_ids, values in zip(self.cycles(rule), self.splits, strict=True):
            cycles = _renumber(cycle_ids)
            means = np.bincount(cycles, self.weights * values) / np.bincount(cycles, self.weights)
            rank_of_cycle = np.argsort(np.argsort(means, kind="stable"))
            ranks.append(rank_of_cycle[cycles])
        return ranks

    def subdivide(self, labels: Array, rules: Sequence[Automaton], k: int) -> Array:
        """If there are too few clusters, divide them by further rules, split by split, until there are k or more."""
        if _n_clusters(labels) >= k:
            return labels
        for rule in rules:
            for cycle_ids in self.cycles(rule):
                labels = _intersect(np.array([labels, cycle_ids]))
                if _n_clusters(labels) >= k:
                    return labels
        return np.arange(len(labels))  # the encoding cannot tell enough rows apart, so each is a cluster


@dataclass(frozen=True)
class Procedure:
    """Both stages, with their settings."""

    frame: EncodedRows
    points: Array  # [row, dimension] in feature space
    logs: Array | None  # [row]: ln G, if averages are to be of Gödel numbers
    k: int
    merge: str  # one of MERGES
    recursive: bool  # whether the primary clusters are recursive or literal
    max_cells: int  # the length of code at which the recursion stops

    def labels(self, rules: Sequence[Automaton]) -> Array:
        """Exactly k clusters, if there are k rows. The first two rules are the stages'; the rest are in reserve."""
        first, second, *reserve = rules
        labels = self._primary_clusters(first, second)
        labels = self.frame.subdivide(labels, [second, *reserve], self.k)
        if self.merge == "participation":
            labels = merge_by_majority(self.frame, labels, [*reserve, first, second], self.k)
        return self._merge_to_k(labels)

    def ward(self, rule: Automaton) -> Array:
        """Ward's merging of the literal primary clusters, which keeps the small clusters that dissolving loses."""
        from scipy.cluster.hierarchy import fcluster, linkage

        primary = self.frame.subdivide(self.frame.literal_clusters(rule), [], self.k)
        sizes = np.bincount(primary)
        if len(sizes) <= self.k:
            return primary
        means = np.column_stack([np.bincount(primary, column) / sizes for column in self.points.T])
        merged = fcluster(linkage(means, "ward"), self.k, "maxclust")
        return _renumber(merged)[primary]

    def _primary_clusters(self, first: Automaton, second: Automaton) -> Array:
        frame = self.frame
        if self.merge == "participation":
            return participation_clusters(frame.cycles(first), frame.cycles(second), frame.weights, self.k)
        if self.recursive:
            return frame.recursive_clusters(first, second, self.max_cells)
        return frame.literal_clusters(first)

    def _merge_to_k(self, labels: Array) -> Array:
        """Dissolve the smallest cluster, again and again. What participation leaves over is merged by averages."""
        if self.k == 1:
            return np.zeros_like(labels)
        n_clusters = _n_clusters(labels)
        if n_clusters <= self.k:
            return labels
        weights = self.frame.weights
        if self.merge == "silhouette":
            distance_sums = euclidean_sums(self.points.T, weights, labels, n_clusters).T
            return _renumber(merge_by_silhouette(distance_sums, weights, labels, self.k))
        points = self.points if self.logs is None else self.logs[:, None]
        by_median = self.merge == "median"
        are_logs = self.logs is not None
        return _renumber(merge_by_centre(points, weights, labels, n_clusters, self.k, by_median, are_logs))


# Merging by the maximum degree of participation (section 5.3)


class Degrees(NamedTuple):
    """One entry for each cluster and auxiliary cycle that have a row in common."""

    cluster: Array
    cycle: Array
    share: Array  # the degree of participation: the share of the cluster's rows that are on the cycle


def degrees(clusters: Array, auxiliary: Array, weights: Array) -> Degrees:
    """From each row's cluster, auxiliary cycle and weight."""
    pairs = _intersect(np.array([clusters, auxiliary]))
    _, first_rows = np.unique(pairs, return_index=True)
    pair_clusters = clusters[first_rows]
    shares = np.bincount(pairs, weights) / np.bincount(clusters, weights)[pair_clusters]
    return Degrees(pair_clusters, auxiliary[first_rows], shares)


def _majorities(clusters: Array, auxiliary: Array, weights: Array) -> dict[int, list[int]]:
    """For each auxiliary cycle, the clusters with more than half of their rows on it, the highest share first."""
    cluster, cycle, share = degrees(clusters, auxiliary, weights)
    n_majorities = np.count_nonzero(share > _HALF)
    by_cycle: dict[int, list[int]] = {}
    for pair in np.argsort(-share, kind="stable")[:n_majorities].tolist():
        by_cycle.setdefault(int(cycle[pair]), []).append(int(cluster[pair]))
    return by_cycle


def participation_clusters(primary: Array, auxiliary: Array, weights: Array, k: int) -> Array:
    """Steps 4 to 6, from `primary[split, row]` and `auxiliary[split, row]`. Rows that no winner covers stay alone.

    Temporary clusters overlap. A shared row stays with the smaller one, but while there are more than k clusters,
    the larger one absorbs any smaller one of which it covers half.
    """
    temporary = _temporary_clusters(primary, auxiliary, weights)
    is_alone = np.ones(len(weights), bool)
    for rows in temporary:
        is_alone[rows] = False
    n_clusters = len(temporary) + np.count_nonzero(is_alone)

    labels = -1 - np.arange(len(weights))  # a row that is still alone has a negative label of its own
    for label, rows in enumerate(temporary):
        earlier = labels[rows]
        labels[rows[earlier < 0]] = label
        for smaller in np.unique(earlier[earlier >= 0]).tolist():
            if n_clusters <= k:
                break
            in_smaller = labels == smaller
            shared_weight = weights[rows[earlier == smaller]].sum()
            if shared_weight >= _HALF * weights[in_smaller].sum():
                labels[in_smaller] = label
                n_clusters -= 1
        if not (labels == label).any():
            n_clusters -= 1
    return _renumber(labels)


def _temporary_clusters(primary: Array, auxiliary: Array, weights: Array) -> list[Array]:
    """For each auxiliary cycle, the rows of the clusters that win it in some split. The lightest comes first."""
    rows_by_cycle: dict[int, set[int]] = {}
    for primary_cycles, auxiliary_cycles in zip(primary, auxiliary, strict=True):
        clusters = _renumber(primary_cycles)
        ends = np.cumsum(np.bincount(clusters))
        rows_of_cluster = np.split(np.argsort(clusters, kind="stable"), ends[:-1])
        for cycle, ranked in _majorities(clusters, auxiliary_cycles, weights).items():
            winner = ranked[0]
            rows_by_cycle.setdefault(cycle, set()).update(rows_of_cluster[winner].tolist())
    temporary = [np.array(sorted(rows_by_cycle[cycle])) for cycle in sorted(rows_by_cycle)]
    return sorted(temporary, key=lambda rows: weights[rows].sum())


def merge_by_majority(frame: EncodedRows, labels: Array, rules: Sequence[Automaton], k: int) -> Array:
    """Merge clusters whose majorities share a cycle, until there are k or no rule merges any more.

    Each turn takes the next rule and one split, from the last split backwards.
    """
    turn = 0
    n_idle_turns = 0
    n_clusters = _n_clusters(labels)
    while n_clusters > k and n_idle_turns < len(rules):
        rule = rules[turn % len(rules)]
        split = frame.splits[-1 - turn % len(frame.splits)]
        cycles = rule.cycle_ids(split, frame.size)
        merges: list[tuple[int, int]] = []
        for winner, *others in _majorities(labels, cycles, frame.weights).values():
            merges.extend((winner, other) for other in others)

        new_label = np.arange(n_clusters)
        for winner, other in merges[: n_clusters - k]:
            new_label[other] = winner
        labels = _renumber(new_label[labels])
        n_clusters = _n_clusters(labels)
        n_idle_turns = 0 if merges else n_idle_turns + 1
        turn += 1
    return labels


# Digits and labels


def split_digits(digits: Array, base: int, size: int) -> Array:
    """[split, row]: each `size` digits of `digits[digit, row]` as one number, after padding with 0 on the left."""
    n_digits, n_rows = digits.shape
    n_padding = -n_digits % size
    padded = np.pad(digits, [(n_padding, 0), (0, 0)])
    splits: Array = (padded.reshape(-1, size, n_rows) * _powers(base, size)).sum(axis=1)
    return splits


def _to_digits(ranks: Array, base: int) -> Array:
    """[digit, row]: the ⌈log m⌉ digits that tell m ranks apart."""
    n_digits = len(np.base_repr(int(ranks.max()), base)) if ranks.any() else 0
    digits: Array = ranks // _powers(base, n_digits) % base
    return digits


def _powers(base: int, n_digits: int) -> Array:
    """[digit, 1]: the value of each digit of a number, from the highest down."""
    powers: Array = base ** np.arange(n_digits - 1, -1, -1)[:, None]
    return powers


def _n_clusters(labels: Array) -> int:
    return int(labels.max()) + 1


def _renumber(labels: Array) -> Array:
    """The same clusters in the same order, as 0, 1, 2, ..."""
    return np.unique(labels, return_inverse=True)[1]


def _intersect(partitions: Array) -> Array:
    """Labels for the rows that are together in every one of `partitions[partition, row]`, in lexical order."""
    # A row's labels become one string of bytes, which is big-endian so that strings sort as the labels do.
    ones = np.ones(partitions.shape[1])  # so that no key is empty
    keys = np.ascontiguousarray(np.vstack([ones, partitions]).T, ">u8")
    key_bytes = keys.shape[1] * keys.itemsize
    return _renumber(keys.view(f"S{key_bytes}").ravel())
