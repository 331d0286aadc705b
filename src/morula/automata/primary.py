"""Stage 2: from split numbers to primary clusters, by the cycles on which the splits lie."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from morula.arrays import Array
from morula.blocks.threads import ordered_map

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
