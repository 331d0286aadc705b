"""Sufficient statistics of rows whose clusters are known, and the modes that follow from their counts.

`codes` has shape (n_categorical, n_rows), and column c's levels are rows `offsets[c]:offsets[c + 1]` of a table of
counts. Empty `weights` mean 1.
"""

import math

import numpy as np

from morula._kernels.jit import allocating_helper, helper, kernel
from morula._types import Array

_TILE_ROWS = 1024  # whose cells in the joint table are computed at a time
_MAX_JOINT_CELLS = 8192  # in the joint table of the labels and several columns
_MIN_ROWS_PER_JOINT_CELL = 8  # every cell is visited again to sum out the columns
_TIE_TOLERANCE = 1e-12  # relative; keeps rounding from breaking a tie between levels
_MIN_COUNT = 1e-100  # keeps rounding from making a mode of a level that no row has


@kernel
def count_labelled(
    codes: Array, numbers: Array, weights: Array, offsets: Array, labels: Array, k: int
) -> tuple[Array, Array, Array]:
    """The weight sums (k,), the counts (n_levels, k), and each number's weight, sum and squares (3 * n_numbers, k).

    An addition to memory is the slow step, so narrow columns are counted jointly and separated afterwards.
    """
    n_columns, n_rows = codes.shape
    weight_sums = np.zeros(k)
    counts = np.zeros((offsets[-1], k))
    moments = np.zeros((3 * len(numbers), k))
    cells = np.zeros(_TILE_ROWS, np.uint32)
    joint = np.zeros(_MAX_JOINT_CELLS)
    max_cells = min(_MAX_JOINT_CELLS, n_rows // _MIN_ROWS_PER_JOINT_CELL)

    _count_jointly(codes, weights, offsets[:1], labels, cells, weight_sums)  # of no columns, so by label alone
    first = 0
    while first < n_columns:
        # Take as many columns as fit in the joint table.
        end = first
        n_combinations = 1
        while end < n_columns and k * n_combinations * (offsets[end + 1] - offsets[end]) <= max_cells:
            n_combinations *= offsets[end + 1] - offsets[end]
            end += 1
        if end > first + 1:
            _count_jointly(codes[first:end], weights, offsets[first : end + 1], labels, cells, joint)
            _add_marginals(joint, offsets[first : end + 1], n_combinations, counts)
            first = end
        else:
            for i in range(n_rows):
                level = np.uint64(offsets[first] + codes[first, i])
                counts[level, np.uint64(labels[i])] += weights[i] if len(weights) else 1.0
            first += 1

    for d in range(len(numbers)):
        for i in range(n_rows):
            x = numbers[d, i]
            label = np.uint64(labels[i])
            weight = weights[i] if len(weights) else 1.0
            if not math.isnan(x):
                moments[3 * d, label] += weight
                moments[3 * d + 1, label] += weight * x
                moments[3 * d + 2, label] += weight * x * x
    return weight_sums, counts, moments


@helper
def _count_jointly(codes: Array, weights: Array, offsets: Array, labels: Array, cells: Array, joint: Array) -> None:
    """Add each row to the flat table `joint[cluster, first column's level, second's, ...]`. `cells` is scratch."""
    for start in range(0, len(labels), _TILE_ROWS):
        n_rows = min(_TILE_ROWS, len(labels) - start)
        for i in range(n_rows):
            cells[i] = labels[np.uint64(start + i)]
        for column in range(len(offsets) - 1):
            n_levels = np.uint32(offsets[column + 1] - offsets[column])
            for i in range(n_rows):
                cells[i] = cells[i] * n_levels + codes[column, np.uint64(start + i)]
        if len(weights):
            for i in range(n_rows):
                joint[cells[i]] += weights[np.uint64(start + i)]
        else:
            for i in range(n_rows):
                joint[cells[i]] += 1.0


@helper
def _add_marginals(joint: Array, offsets: Array, n_combinations: int, counts: Array) -> None:
    """Add each column's marginal of `joint` to `counts`, and leave `joint` all zeros."""
    for column in range(len(offsets) - 2, -1, -1):
        # Sum out the last column, which leaves the joint table of the others at the front.
        n_levels = offsets[column + 1] - offsets[column]
        n_combinations //= n_levels
        for j in range(counts.shape[1]):
            for cell in range(j * n_combinations, (j + 1) * n_combinations):
                summed = 0.0
                for level in range(n_levels):
                    count = joint[cell * n_levels + level]
                    joint[cell * n_levels + level] = 0.0
                    counts[offsets[column] + level, j] += count
                    summed += count
                joint[cell] = summed if column > 0 else 0.0


@kernel
def sizes_and_firsts(labels: Array, weights: Array, k: int) -> tuple[Array, Array]:
    """Each cluster's weight, and the index of its first row (inf if it is empty). Both have shape (k,)."""
    sizes = np.zeros(k)
    first_rows = np.zeros(k)
    for j in range(k):
        first_rows[j] = np.inf
    for i in range(len(labels) - 1, -1, -1):
        sizes[labels[i]] += weights[i] if len(weights) else 1.0
        first_rows[labels[i]] = i
    return sizes, first_rows


# Modes. Codes below `first_level` are missing or unseen values, which are never a mode and never a mismatch.


@kernel
def top_levels(counts: Array, offsets: Array, first_level: int) -> Array:
    """The modes, of shape (k, n_categorical). Ties go to the lowest code; with no weight at all the code is 0."""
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
    """The modes (n_variants, k, n_categorical) and their cost (n_variants,) for several variants of `counts`.

    Variant v adds the rows `ends[v]:ends[v + 1]` of `codes`, with the weights `changes[row, cluster]`.
    """
    n_variants, k = len(ends) - 1, counts.shape[1]
    modes = np.zeros((n_variants, k, len(codes)), np.int64)
    costs = np.zeros(n_variants)
    for variant in range(n_variants):
        changed = counts.copy()
        for row in range(ends[variant], ends[variant + 1]):
            for column in range(len(codes)):
                level = np.uint64(offsets[column] + codes[column, row])
                for j in range(k):
                    changed[level, j] += changes[np.uint64(row), j]
        costs[variant] = _fill_modes(changed, offsets, first_level, column_costs, modes[variant])
    return modes, costs


@allocating_helper
def _fill_modes(counts: Array, offsets: Array, first_level: int, column_costs: Array, modes: Array) -> float:
    """Set `modes[cluster, column]`, and return the cost of all mismatches with them."""
    k = counts.shape[1]
    best_counts = np.zeros(k)
    best_codes = np.zeros(k, np.int64)
    cluster_costs = np.zeros(k)
    for column in range(len(offsets) - 1):
        for code in range(first_level, offsets[column + 1] - offsets[column]):
            for j in range(k):
                count = counts[offsets[column] + code, j]
                cluster_costs[j] += count * column_costs[column]
                is_better = count > best_counts[j] * (1 + _TIE_TOLERANCE) + _MIN_COUNT
                best_counts[j] = count if is_better else best_counts[j]
                best_codes[j] = code if is_better else best_codes[j]
        for j in range(k):
            modes[j, column] = best_codes[j]
            cluster_costs[j] -= best_counts[j] * column_costs[column]
            best_counts[j] = 0
            best_codes[j] = 0
    cost = 0.0
    for j in range(k):
        cost += cluster_costs[j]
    return cost


@kernel
def mismatch_table(modes: Array, offsets: Array, first_level: int, column_costs: Array) -> Array:
    """Costs of shape (n_levels, k): the column's cost, but 0 for the cluster's mode and for a missing value."""
    table = np.zeros((offsets[-1], len(modes)))
    for column in range(len(offsets) - 1):
        for code in range(first_level, offsets[column + 1] - offsets[column]):
            for j in range(len(modes)):
                table[offsets[column] + code, j] = 0.0 if modes[j, column] == code else column_costs[column]
    return table
