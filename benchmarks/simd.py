"""The kernels that use hand-written vector instructions, against plain numba loops that give the same results."""

import math
from functools import partial

import numba
import numpy as np

from benchmarks.pages import table
from benchmarks.tables import planted_codes
from benchmarks.timing import VERSUS, timed, versus
from morula._blocks.block import Block, block_rows
from morula._kernels.recode import narrow_columns
from morula._model.centres import LIKELIHOOD, Centres
from morula._model.layout import Layout

N_COLUMNS = 20
N_LEVELS = 6
CLUSTER_COUNTS = (3, 8, 32)  # less than one vector of eight lanes, exactly one, and several
TRANSPOSE_ROWS = 256  # as in the kernel, so that both use the cache alike
TOLERANCE = 1e-9  # relative; the loops add in another order


@numba.njit(error_model="numpy", inline="always")
def _fill_row_costs(codes, row, offsets, bias, level_costs, costs):
    for j in range(len(costs)):
        costs[j] = bias[j]
    for column in range(len(codes)):
        level = np.uint64(offsets[column] + codes[column, row])
        for j in range(len(costs)):
            costs[j] += level_costs[level, j]


@numba.njit(error_model="numpy")
def plain_assign(codes, offsets, bias, level_costs):
    """Each row's cluster, and its cost there."""
    n_rows, k = codes.shape[1], len(bias)
    labels = np.zeros(n_rows, np.int32)
    lowest_costs = np.zeros(n_rows)
    costs = np.zeros(k)
    for row in range(n_rows):
        _fill_row_costs(codes, row, offsets, bias, level_costs, costs)
        nearest = 0
        lowest = costs[0]
        for j in range(1, k):
            if costs[j] < lowest:
                nearest = j
                lowest = costs[j]
        labels[row] = nearest
        lowest_costs[row] = lowest
    return labels, lowest_costs


@numba.njit(error_model="numpy")
def plain_e_step(codes, offsets, bias, level_costs):
    """Each class's weight, the counts by level and class, and the negative log likelihood."""
    k = len(bias)
    weight_sums = np.zeros(k)
    counts = np.zeros(level_costs.shape)
    objective = 0.0
    costs = np.zeros(k)
    resp = np.zeros(k)
    for row in range(codes.shape[1]):
        _fill_row_costs(codes, row, offsets, bias, level_costs, costs)
        lowest = costs[0]
        for j in range(1, k):
            lowest = min(lowest, costs[j])
        resp_sum = 0.0
        for j in range(k):
            resp[j] = math.exp(lowest - costs[j])
            resp_sum += resp[j]
        objective += lowest - math.log(resp_sum)
        for j in range(k):
            resp[j] /= resp_sum
            weight_sums[j] += resp[j]
        for column in range(len(codes)):
            level = np.uint64(offsets[column] + codes[column, row])
            for j in range(k):
                counts[level, j] += resp[j]
    return weight_sums, counts, objective


@numba.njit(error_model="numpy")
def plain_narrow_columns(matrix, out):
    """Transpose integers into the bytes of `out`. False if one does not fit."""
    n_all_rows, n_columns = matrix.shape
    source = matrix.reshape(n_all_rows * n_columns)
    tile = np.zeros(TRANSPOSE_ROWS * n_columns, np.uint8)
    for start in range(0, n_all_rows, TRANSPOSE_ROWS):
        n_rows = min(TRANSPOSE_ROWS, n_all_rows - start)
        low = high = source[0]
        for index in range(n_rows * n_columns):
            value = source[np.uint64(start * n_columns + index)]
            low, high = min(low, value), max(high, value)
            tile[index] = value
        if low < 0 or high > 255:
            return False
        for column in range(n_columns):
            for i in range(n_rows):
                out[column, np.uint64(start + i)] = tile[np.uint64(i * n_columns + column)]
    return True


def _random_classes(k):
    rng = np.random.default_rng(k)
    layout = Layout.of([N_LEVELS] * N_COLUMNS)
    level_costs = rng.random((N_LEVELS * N_COLUMNS, k))
    no_numbers = np.zeros((0, k))
    return Centres(layout, rng.random(k), level_costs, no_numbers, no_numbers, LIKELIHOOD)


def _assignment_row(block, centres, patience):
    ours, (labels, costs) = timed(partial(centres.nearest, block), patience)
    plain = partial(plain_assign, block.codes, centres.layout.offsets, centres.bias, centres.table)
    theirs, (plain_labels, plain_costs) = timed(plain, patience)
    np.testing.assert_array_equal(labels, plain_labels)
    np.testing.assert_allclose(costs, plain_costs, rtol=TOLERANCE)
    return versus(f"Assignment, k = {centres.k}", ours, "plain loops", theirs, "same labels and costs")


def _e_step_row(block, centres, patience):
    ours, stats = timed(partial(centres.e_step, block), patience)
    plain = partial(plain_e_step, block.codes, centres.layout.offsets, centres.bias, centres.table)
    theirs, (weight_sums, counts, objective) = timed(plain, patience)
    np.testing.assert_allclose(stats.weight_sums, weight_sums, rtol=TOLERANCE)
    np.testing.assert_allclose(stats.counts, counts, rtol=TOLERANCE)
    np.testing.assert_allclose(stats.objective, objective, rtol=TOLERANCE)
    return versus(f"E step, k = {centres.k}", ours, "plain loops", theirs, "same counts and likelihood")


def _transpose_row(matrix, patience):
    out = np.zeros(matrix.T.shape, np.uint8)
    plain_out = np.zeros_like(out)
    ours, _ = timed(partial(narrow_columns, matrix, out=out), patience)
    theirs, _ = timed(partial(plain_narrow_columns, matrix, plain_out), patience)
    np.testing.assert_array_equal(out, matrix.T)
    np.testing.assert_array_equal(plain_out, matrix.T)
    return versus("Transposing bytes", ours, "plain loops", theirs, "same bytes")


def simd(n_rows=None, patience=1.0):
    """A Markdown table of the times for one block, full by default. It raises if two results differ."""
    n_rows = n_rows or block_rows(N_COLUMNS)
    matrix = planted_codes(n_rows, N_COLUMNS, N_LEVELS, seed=44)[0].astype(np.uint8)
    block = Block(np.ascontiguousarray(matrix.T), np.zeros((0, n_rows)))
    models = [_random_classes(k) for k in CLUSTER_COUNTS]
    rows = [_assignment_row(block, centres, patience) for centres in models]
    rows += [_e_step_row(block, centres, patience) for centres in models]
    rows.append(_transpose_row(matrix, patience))
    return table(VERSUS, rows) + f"\n\nEach is one block of {n_rows:,} x {N_COLUMNS} codes, on one thread."
