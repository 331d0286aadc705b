"""A short rule for each cluster, by a greedy search for the best F score."""

from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from morula._blocks.block import FIRST_LEVEL, MISSING, Block
from morula._model.layout import Layout
from morula._report.profile_space import ProfileSpace, strongest_first
from morula._types import Array

Operator: TypeAlias = Literal["is", "is not", "up to", "from"]

# The order of the operator axis of arrays, and a name for each index on it.
_OPERATORS: tuple[Operator, ...] = ("is", "is not", "up to", "from")
IS, IS_NOT, UP_TO, FROM = range(len(_OPERATORS))

_MAX_COLUMNS = 40  # only this many of the strongest columns are searched
_MAX_CONDITIONS = 3  # in one rule
_MAX_LISTED_LEVELS = 50  # in SQL, "is not" and "is blank" list a column's other levels
_MIN_GAIN = 0.01  # by which a further condition must raise the F score


class Condition(NamedTuple):
    """A comparison of a column's codes with one code. "up to" and "from" include that code."""

    column_index: int
    operator: Operator
    code: int

    @classmethod
    def from_indices(cls, layout: Layout, operator: int, level: int) -> "Condition":
        """The condition that an entry of an [operator, level] array stands for."""
        column_index = int(layout.column_of[level])
        code = int(level - layout.offsets[column_index])
        return cls(column_index, _OPERATORS[operator], code)

    def holds(self, codes: Array) -> Array:
        """[row], from codes of [column, row]."""
        return np.asarray(self.passes(codes[self.column_index]))

    def passes(self, code: Any) -> Any:
        """For one code of its column, or an array of them. A blank passes only the condition that it is one."""
        match self.operator:
            case "is":
                return code <= MISSING if self.code == MISSING else code == self.code
            case "is not":
                return (code != self.code) & (code >= FIRST_LEVEL)
            case "up to":
                return (code <= self.code) & (code >= FIRST_LEVEL)
            case "from":
                return code >= self.code


def passing_weights(layout: Layout, counts: Array) -> Array:
    """[operator, level, cluster]: the weight that passes each condition, from counts of [level, cluster]."""
    present = counts * layout.level_mask  # without the missing cells
    cumulative = np.cumsum(present, axis=0)
    before_column = cumulative[layout.offsets[:-1]][layout.column_of]
    in_column = layout.column_sums(present)[layout.column_of]

    not_level = in_column - present
    up_to_level = cumulative - before_column
    from_level = in_column - up_to_level + present
    return np.stack([counts, not_level, up_to_level, from_level])


def allowed_conditions(layout: Layout, is_ordered: Array, is_binned: Array) -> Array:
    """[operator, level]: ranges for ordered columns, and never a condition that every present cell passes.

    `is_ordered` and `is_binned` are [column].
    """
    column = layout.column_of
    code = np.arange(len(column)) - layout.offsets[column]
    last_code = np.diff(layout.offsets)[column] - 1
    is_level = code >= FIRST_LEVEL
    has_over_two_levels = last_code > FIRST_LEVEL + 1
    has_few_levels = last_code < FIRST_LEVEL + _MAX_LISTED_LEVELS

    allowed = np.empty((len(_OPERATORS), len(column)), bool)
    allowed[IS] = ((code == MISSING) & has_few_levels) | (is_level & ~is_binned[column])
    allowed[IS_NOT] = is_level & ~is_ordered[column] & has_over_two_levels & has_few_levels
    allowed[UP_TO] = is_level & is_ordered[column] & (code < last_code)
    allowed[FROM] = is_level & is_ordered[column] & (code > FIRST_LEVEL)
    return allowed


def find_rules(profile_space: ProfileSpace, sample: Block, labels: Array, k: int) -> list[list[Condition]]:
    """A rule for each cluster, searched on the sample among the strongest columns that were clustered on."""
    if k == 1:
        return [[]]
    block = profile_space.space.project(sample)
    block = block._replace(numbers=block.numbers[:0])  # conditions look only at the bins of numbers
    counts = profile_space.layout.sufficient_stats(block, labels, k).counts
    by_strength = strongest_first(profile_space.strengths(counts))
    clustered_on = [index for index in by_strength if profile_space.columns[index].role == "fit"]
    searched = np.array(clustered_on[:_MAX_COLUMNS], int)

    block = block._replace(codes=block.codes[searched])
    widths = np.diff(profile_space.layout.offsets)
    layout = Layout.of(widths[searched].tolist())
    allowed = allowed_conditions(layout, profile_space.is_ordered[searched], profile_space.is_binned[searched])

    rules = []
    for cluster in range(k):
        rule = _find_rule(block, layout, allowed, labels == cluster)
        # Back from an index among the searched columns to one among all.
        rules.append([condition._replace(column_index=int(searched[condition.column_index])) for condition in rule])
    return rules


def _find_rule(block: Block, layout: Layout, allowed: Array, in_cluster: Array) -> list[Condition]:
    """Conditions that together pick out the rows for which `in_cluster` is true."""
    cluster_weight = float(block.row_weights[in_cluster].sum())
    if not cluster_weight or not allowed.any():
        return []
    rule: list[Condition] = []
    score_to_beat = 0.0
    while len(rule) < _MAX_CONDITIONS:
        counts = layout.sufficient_stats(block, in_cluster.astype(np.int32), 2).counts
        passing = passing_weights(layout, counts)
        true_positives = passing[..., 1]
        positives = passing.sum(axis=2)
        f_scores = 2 * true_positives / (positives + cluster_weight) * allowed
        # "Is not" also leaves out the blanks, and must not be taken for that alone.
        answered = passing[IS] + passing[IS_NOT]
        of_answering = 2 * answered[:, 1] / (answered.sum(axis=1) + cluster_weight)
        f_scores[IS_NOT] *= f_scores[IS_NOT] > of_answering + _MIN_GAIN
        if f_scores.max() <= score_to_beat:
            break
        score_to_beat = f_scores.max() + _MIN_GAIN
        operator, level = divmod(int(f_scores.argmax()), f_scores.shape[1])
        condition = Condition.from_indices(layout, operator, level)
        rule.append(condition)

        remaining = np.flatnonzero(condition.holds(block.codes))
        block = block.take(remaining)
        in_cluster = in_cluster[remaining]
    return rule
