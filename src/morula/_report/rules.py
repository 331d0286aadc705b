"""A short rule for each cluster, by a greedy search for the best F score."""

from typing import Literal, NamedTuple

import numpy as np

from morula._blocks.block import FIRST_LEVEL, MISSING, Block
from morula._model.layout import Layout
from morula._types import Array

Test = Literal["is", "is not", "up to", "from"]

_TESTS: tuple[Test, ...] = ("is", "is not", "up to", "from")
_MOST_CONDITIONS = 3
_LEAST_GAIN = 0.01


class Condition(NamedTuple):
    column_index: int
    test: Test
    code: int

    def holds(self, codes: Array) -> Array:
        """A blank passes only the test for being blank."""
        column = codes[self.column_index]
        if self.test == "is":
            holds = column == self.code
        elif self.test == "from":
            holds = column >= self.code
        else:
            holds = (column != self.code if self.test == "is not" else column <= self.code) & (column >= FIRST_LEVEL)
        return np.asarray(holds)


def passing_weights(layout: Layout, counts: Array) -> Array:
    """[test, level, cluster]: the weight that passes each test against each level."""
    filled = counts * layout.counted
    running = np.cumsum(filled, axis=0)
    up_to = running - running[layout.offsets[:-1]][layout.column_of]
    totals = layout.column_sums(filled)[layout.column_of]
    return np.stack([counts, totals - filled, up_to, totals - up_to + filled])


def allowed_tests(layout: Layout, ranked: Array, binned: Array) -> Array:
    """[test, level]: ranges for ranked columns, and never a test that every filled cell passes."""
    column = layout.column_of
    code, last = np.arange(len(column)) - layout.offsets[column], np.diff(layout.offsets)[column] - 1
    level = code >= FIRST_LEVEL
    return np.stack(
        [
            (code == MISSING) | (level & ~binned[column]),
            level & ~ranked[column] & (last > FIRST_LEVEL + 1),
            level & ranked[column] & (code < last),
            level & ranked[column] & (code > FIRST_LEVEL),
        ]
    )


def condition_at(layout: Layout, test: int, level: int) -> Condition:
    place = int(layout.column_of[level])
    return Condition(place, _TESTS[test], int(level - layout.offsets[place]))


def find_rule(block: Block, layout: Layout, allowed: Array, inside: Array) -> list[Condition]:
    """Conditions that together pick out the rows of `inside`."""
    wanted, rule, record = float(block.row_weights[inside].sum()), list[Condition](), 0.0
    while wanted and allowed.any() and len(rule) < _MOST_CONDITIONS:
        passing = passing_weights(layout, layout.sufficient_stats(block, inside.astype(np.int32), 2).counts)
        scores = 2 * passing[..., 1] / (passing.sum(axis=2) + wanted) * allowed
        if scores.max() <= record + _LEAST_GAIN * bool(rule):
            break
        record = scores.max()
        rule.append(condition_at(layout, *divmod(int(scores.argmax()), scores.shape[1])))
        kept = np.flatnonzero(rule[-1].holds(block.codes))
        block, inside = block.take(kept), inside[kept]
    return rule
