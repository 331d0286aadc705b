"""Tallies of rows whose clusters are known, and what is read off a table of counts."""

import numpy as np

from morula._kernels.jit import allocating_helper, helper, kernel
from morula._types import Array

_TILE = 1024
_JOINT_CELLS = 4096


@helper
def _count_jointly(codes: Array, weights: Array, offsets: Array, labels: Array, cells: Array, joint: Array) -> None:
    """Add each row to `joint[cluster, first column's level, second's, ...]`, held flat."""
    for start in range(0, len(labels), _TILE):
        rows = min(_TILE, len(labels) - start)
        for i in range(rows):
            cells[i] = labels[np.uint64(start + i)]
        for column in range(len(offsets) - 1):
            width = np.uint32(offsets[column + 1] - offsets[column])
            for i in range(rows):
                cells[i] = cells[i] * width + codes[column, np.uint64(start + i)]
        if len(weights):
            for i in range(rows):
                joint[cells[i]] += weights[np.uint64(start + i)]
        else:
            for i in range(rows):
                joint[cells[i]] += 1.0


@kernel
def count_labelled(
    codes: Array, numbers: Array, weights: Array, offsets: Array, labels: Array, k: int
) -> tuple[Array, Array, Array]:
    """Weight by cluster, by (level, cluster), and the count, sum and squares of each number by cluster.

    An addition to memory is the slow step, so narrow columns are counted several at a time and parted afterwards.
    """
    columns, n = codes.shape
    mass, counts, moments = np.zeros(k), np.zeros((offsets[-1], k)), np.zeros((3 * len(numbers), k))
    cells, joint = np.zeros(_TILE, np.uint32), np.zeros(_JOINT_CELLS)
    _count_jointly(codes, weights, offsets[:1], labels, cells, mass)
    first = 0
    while first < columns:
        end, size = first, 1
        while end < columns and k * size * (offsets[end + 1] - offsets[end]) <= min(_JOINT_CELLS, n // 8):
            end, size = end + 1, size * (offsets[end + 1] - offsets[end])
        if end <= first + 1:
            for i in range(n):
                row = np.uint64(offsets[first] + codes[first, i])
                counts[row, np.uint64(labels[i])] += weights[i] if len(weights) else 1.0
            first += 1
            continue
        _count_jointly(codes[first:end], weights, offsets[first : end + 1], labels, cells, joint)
        for column in range(end - 1, first - 1, -1):  # sum out the last column, leaving the joint of the others
            width = offsets[column + 1] - offsets[column]
            size //= width
            for j in range(k):
                for at in range(j * size, (j + 1) * size):
                    total = 0.0
                    for level in range(width):
                        counts[offsets[column] + level, j] += joint[at * width + level]
                        total, joint[at * width + level] = total + joint[at * width + level], 0.0
                    joint[at] = total if column > first else 0.0
        first = end
    for d in range(len(numbers)):
        for i in range(n):
            x, own, w = numbers[d, i], np.uint64(labels[i]), weights[i] if len(weights) else 1.0
            if x == x:
                moments[3 * d, own] += w
                moments[3 * d + 1, own] += w * x
                moments[3 * d + 2, own] += w * x * x
    return mass, counts, moments


@allocating_helper
def _fill_modes(counts: Array, offsets: Array, first_level: int, column_costs: Array, modes: Array) -> float:
    """Fill `modes[cluster, column]`, and return the cost of the weight that lies off them."""
    k = counts.shape[1]
    tops, leaders, missed = np.zeros(k), np.zeros(k, np.int64), np.zeros(k)
    for column in range(len(offsets) - 1):
        for level in range(first_level, offsets[column + 1] - offsets[column]):
            for j in range(k):
                count = counts[offsets[column] + level, j]
                missed[j] += count * column_costs[column]
                # The margins keep rounding from breaking a tie or reviving a level that nobody holds.
                ahead = count > tops[j] * (1 + 1e-12) + 1e-100
                tops[j], leaders[j] = count if ahead else tops[j], level if ahead else leaders[j]
        for j in range(k):
            modes[j, column] = leaders[j]
            missed[j] -= tops[j] * column_costs[column]
            tops[j] = leaders[j] = 0
    cost = 0.0
    for j in range(k):
        cost += missed[j]
    return cost


@kernel
def top_levels(counts: Array, offsets: Array, first_level: int) -> Array:
    """The heaviest level by (cluster, column). Ties go to the lowest; with no weight at all it is 0."""
    modes = np.zeros((counts.shape[1], len(offsets) - 1), np.int64)
    _fill_modes(counts, offsets, first_level, np.zeros(len(offsets)), modes)
    return modes


@kernel
def corrected_modes(
    counts: Array,
    offsets: Array,
    first_level: int,
    column_costs: Array,
    codes: Array,
    changes: Array,
    ends: Array,
) -> tuple[Array, Array]:
    """The modes and their cost for each variant of `counts`; variant v adds rows ends[v]:ends[v + 1]."""
    variants, k = len(ends) - 1, counts.shape[1]
    modes, costs = np.zeros((variants, k, len(codes)), np.int64), np.zeros(variants)
    for variant in range(variants):
        changed = counts.copy()
        for row in range(ends[variant], ends[variant + 1]):
            for column in range(len(codes)):
                level = np.uint64(offsets[column] + codes[column, row])
                for j in range(k):
                    changed[level, j] += changes[np.uint64(row), j]
        costs[variant] = _fill_modes(changed, offsets, first_level, column_costs, modes[variant])
    return modes, costs


@kernel
def mismatch_table(modes: Array, offsets: Array, first_level: int, column_costs: Array) -> Array:
    """cost[level, cluster]: the column's cost, but nothing for the cluster's own level or for a blank."""
    table = np.zeros((offsets[-1], len(modes)))
    for column in range(len(offsets) - 1):
        for level in range(first_level, offsets[column + 1] - offsets[column]):
            for j in range(len(modes)):
                table[offsets[column] + level, j] = 0.0 if modes[j, column] == level else column_costs[column]
    return table


@kernel
def sizes_and_firsts(labels: Array, weights: Array, k: int) -> tuple[Array, Array]:
    """Each cluster's weight, and the first row in it (inf if there is none)."""
    sizes, firsts = np.zeros(k), np.zeros(k)
    for j in range(k):
        firsts[j] = np.inf
    for i in range(len(labels) - 1, -1, -1):
        sizes[labels[i]] += weights[i] if len(weights) else 1.0
        firsts[labels[i]] = i
    return sizes, firsts
