"""Assignment and the E step: the cost of each row under each centre, and what follows from it.

A centre is one column of each of four tables, and a row's cost is the sum of what they give:

- `bias`, of shape (1, k), is the same for every row.
- `table`, of shape (n_levels, k), has the cost of each level. Column c's levels start at `offsets[c]`.
- `normal`, of shape (3 * n_numbers, k), has a mean, a precision and a constant for each number, which costs
  (x - mean)² * precision + constant. A missing number costs nothing.
- `precision_cholesky`, of shape (n_numbers * (n_numbers + 1) / 2, k), has a lower triangle, row by row, by which the
  residuals x - mean are multiplied first. It has no rows unless the numbers are correlated.

In the helpers all tables are flat, with rows padded from k to `width`, a multiple of N_LANES. `group` is the first
cluster of the eight that are in the lanes. The helpers work on one tile: the `n_rows` rows from `first`.
"""

import math
from typing import NamedTuple

import numpy as np

from morula._kernels.jit import helper, kernel
from morula._kernels.padding import aligned_zeros, padded, unpadded
from morula._kernels.simd import N_LANES, add_to, first_equal, lane_min, lane_sum, load, minimum, splat, store
from morula._kernels.simd_math import exp, log, power
from morula._types import Array

# What `evaluate_costs` is to compute besides the labels and the lowest costs.
NEAREST = 0  # nothing
COSTS = 1  # `per_row` of shape (n_rows, k)
MEMBERSHIPS = 2  # `per_row` of shape (n_rows, k)
CONFIDENCE = 3  # `per_row` of shape (n_rows, 1): the highest membership
OBJECTIVE = 4  # `per_row` of shape (n_rows, 1): the row's part of the objective
STATS = 5  # the sufficient statistics and the objective

_PADDING_COST = 1e200  # of the lanes past k, so that no row chooses them
_TILE_ROWS = 32  # treated together, so that their chains of dependent steps overlap
# The loops that use these two are unrolled by hand, and must change with them.
_BATCH_ROWS = 4  # share each load of a Cholesky factor
_COLUMNS_AT_ONCE = 4  # are added in registers before the sum goes to memory


class Evaluation(NamedTuple):
    """The result of `evaluate_costs`. What was not wanted is empty or 0."""

    labels: Array  # (n_rows,)
    lowest_costs: Array  # (n_rows,)
    per_row: Array  # (n_rows, k) or (n_rows, 1)
    weight_sums: Array  # (k,)
    counts: Array  # (n_levels, k)
    moments: Array  # (3 * n_numbers, k): weight, sum and sum of squares
    cross: Array  # as `precision_cholesky`: summed products of residuals
    objective: float


class _Centres(NamedTuple):
    bias: Array
    table: Array
    normal: Array
    precision_cholesky: Array


class _Stats(NamedTuple):
    weight_sums: Array
    counts: Array
    moments: Array
    cross: Array


class _Softness(NamedTuple):
    """How costs become memberships: in proportion to e^-cost for a likelihood, and else to cost^-sharpness."""

    is_likelihood: bool
    sharpness: float  # 1 / (α - 1) for the fuzziness α
    hesitation: float  # the parameter of Yager's complement, or 0 for ordinary fuzzy sets


@kernel
def evaluate_costs(
    codes: Array,
    numbers: Array,
    weights: Array,
    offsets: Array,
    bias: Array,
    table: Array,
    normal: Array,
    precision_cholesky: Array,
    is_likelihood: bool,
    sharpness: float,
    hesitation: float,
    wanted: int,
) -> tuple[Array, Array, Array, Array, Array, Array, Array, float]:
    """The fields of an `Evaluation`, in O(n_rows * n_columns * k / 8). Ties go to the lowest cluster.

    `codes` has shape (n_categorical, n_rows) and `numbers` (n_numbers, n_rows). Empty `weights` mean 1.
    """
    n_all_rows, k = codes.shape[1], bias.shape[1]
    width = (k + N_LANES - 1) // N_LANES * N_LANES
    softness = _Softness(is_likelihood, sharpness, hesitation)
    centres = _Centres(
        padded(bias, width, _PADDING_COST),
        padded(table, width, 0.0),
        padded(normal, width, 0.0),
        padded(precision_cholesky, width, 0.0),
    )

    labels = np.zeros(n_all_rows, np.int32)
    lowest = np.zeros(n_all_rows)
    per_row = np.empty((n_all_rows, _values_per_row(wanted, k)))
    stats_width = width if wanted == STATS else 0
    stats = _Stats(
        aligned_zeros(stats_width),
        aligned_zeros(len(table) * stats_width),
        aligned_zeros(len(normal) * stats_width),
        aligned_zeros(len(precision_cholesky) * stats_width),
    )
    objective = 0.0

    # Scratch space for one tile. A row's memberships are its `shares` divided by its entry in `share_sums`.
    starts = np.zeros((len(codes), _TILE_ROWS), np.intp)
    costs = aligned_zeros(_TILE_ROWS * width)
    shares = aligned_zeros(_TILE_ROWS * width)
    share_sums = aligned_zeros(_TILE_ROWS)
    objectives = aligned_zeros(_TILE_ROWS)
    residuals = aligned_zeros(len(numbers) * _BATCH_ROWS * N_LANES)

    for first in range(0, n_all_rows, _TILE_ROWS):
        n_rows = min(_TILE_ROWS, n_all_rows - first)
        _fill_level_starts(codes, first, n_rows, offsets, width, starts)
        _fill_category_costs(starts, n_rows, centres, costs)
        if len(precision_cholesky):
            _add_correlated_costs(numbers, first, n_rows, centres, residuals, costs)
        else:
            _add_independent_costs(numbers, first, n_rows, centres.normal, width, costs)
        _find_nearest(costs, first, n_rows, width, labels, lowest)
        if wanted not in (NEAREST, COSTS):
            _fill_shares(costs, n_rows, width, lowest[first:], softness, shares, share_sums)
        if wanted in (OBJECTIVE, STATS):
            _fill_objectives(n_rows, lowest[first:], share_sums, softness, objectives)

        if wanted == STATS:
            for i in range(n_rows):
                weight = weights[first + i] if len(weights) else 1.0
                objective += weight * objectives[i]
                _shares_to_resp(
                    costs, i * width, width, lowest[first + i], share_sums[i], objectives[i], softness, shares
                )
                for index in range(i * width, (i + 1) * width, N_LANES):
                    store(shares, index, load(shares, index) * splat(weight))
            _add_stats(starts, numbers, first, n_rows, shares, stats)
            if len(stats.cross):
                _add_cross_products(numbers, first, n_rows, centres.normal, width, shares, residuals, stats.cross)
        elif wanted == CONFIDENCE:
            for i in range(n_rows):
                per_row[first + i, 0] = 1 / share_sums[i]  # the nearest centre's share is 1
        elif wanted == OBJECTIVE:
            for i in range(n_rows):
                per_row[first + i, 0] = objectives[i]
        elif wanted in (COSTS, MEMBERSHIPS):
            for i in range(n_rows):
                for j in range(k):
                    index = i * width + j
                    per_row[first + i, j] = costs[index] if wanted == COSTS else shares[index] / share_sums[i]

    weight_sums = stats.weight_sums[:k].copy()
    counts = unpadded(stats.counts, width, k)
    moments = unpadded(stats.moments, width, k)
    cross = unpadded(stats.cross, width, k)
    # A plain tuple: to build a named one numba would call into Python, where a Ctrl-C can land.
    return labels, lowest, per_row, weight_sums, counts, moments, cross, objective


@helper
def _values_per_row(wanted: int, k: int) -> int:
    if wanted in (COSTS, MEMBERSHIPS):
        return k
    if wanted in (CONFIDENCE, OBJECTIVE):
        return 1
    return 0


# Costs


@helper
def _fill_level_starts(codes: Array, first: int, n_rows: int, offsets: Array, width: int, starts: Array) -> None:
    """Set `starts[column, row]` to where the row's level starts in a flat table."""
    for column in range(len(codes)):
        offset = offsets[column]
        for i in range(n_rows):
            starts[column, i] = (offset + np.intp(codes[column, np.uint64(first + i)])) * width


@helper
def _fill_category_costs(starts: Array, n_rows: int, centres: _Centres, costs: Array) -> None:
    """Set `costs[row, cluster]` to the bias plus the costs of the row's levels."""
    bias, table = centres.bias, centres.table
    width = len(bias)
    n_unrolled = len(starts) // _COLUMNS_AT_ONCE * _COLUMNS_AT_ONCE
    for group in range(0, width, N_LANES):
        for i in range(n_rows):
            store(costs, i * width + group, load(bias, group))
        for column in range(0, n_unrolled, _COLUMNS_AT_ONCE):
            for i in range(n_rows):
                cost = load(table, starts[column, i] + group)
                cost = cost + load(table, starts[column + 1, i] + group)
                cost = cost + load(table, starts[column + 2, i] + group)
                cost = cost + load(table, starts[column + 3, i] + group)
                add_to(costs, i * width + group, cost)
        for column in range(n_unrolled, len(starts)):
            for i in range(n_rows):
                add_to(costs, i * width + group, load(table, starts[column, i] + group))


@helper
def _add_independent_costs(numbers: Array, first: int, n_rows: int, normal: Array, width: int, costs: Array) -> None:
    for d in range(len(numbers)):
        for group in range(0, width, N_LANES):
            index = 3 * d * width + group
            mean = load(normal, index)
            precision = load(normal, index + width)
            constant = load(normal, index + 2 * width)
            for i in range(n_rows):
                x = numbers[d, np.uint64(first + i)]
                if not math.isnan(x):
                    residual = splat(x) - mean
                    add_to(costs, i * width + group, residual * residual * precision + constant)


@helper
def _add_correlated_costs(
    numbers: Array, first: int, n_rows: int, centres: _Centres, residuals: Array, costs: Array
) -> None:
    normal, precision_cholesky = centres.normal, centres.precision_cholesky
    width = len(centres.bias)
    for group in range(0, width, N_LANES):
        for batch in range(0, n_rows, _BATCH_ROWS):
            _fill_residuals(numbers, first + batch, n_rows - batch, normal, width, group, residuals)
            for d in range(len(numbers)):
                # For each row of the batch, z is row d of the triangle times the residuals.
                triangle_row = d * (d + 1) // 2 * width + group
                z0 = z1 = z2 = z3 = splat(0.0)
                for e in range(d + 1):
                    factor = load(precision_cholesky, triangle_row + e * width)
                    start = e * _BATCH_ROWS * N_LANES
                    z0 = z0 + factor * load(residuals, start)
                    z1 = z1 + factor * load(residuals, start + N_LANES)
                    z2 = z2 + factor * load(residuals, start + 2 * N_LANES)
                    z3 = z3 + factor * load(residuals, start + 3 * N_LANES)
                index = 3 * d * width + group
                precision = load(normal, index + width)
                constant = load(normal, index + 2 * width)
                for i, z in enumerate((z0, z1, z2, z3)):
                    if batch + i < n_rows and not math.isnan(numbers[d, np.uint64(first + batch + i)]):
                        add_to(costs, (batch + i) * width + group, z * z * precision + constant)


@helper
def _fill_residuals(
    numbers: Array, first: int, n_rows: int, normal: Array, width: int, group: int, residuals: Array
) -> None:
    """Set `residuals[number, row, lane]` for one batch of rows. It is 0 for a missing number, and past `n_rows`."""
    for d in range(len(numbers)):
        mean = load(normal, 3 * d * width + group)
        for i in range(_BATCH_ROWS):
            x = numbers[d, np.uint64(first + i)] if i < n_rows else np.nan
            residual = splat(0.0) if math.isnan(x) else splat(x) - mean
            store(residuals, (d * _BATCH_ROWS + i) * N_LANES, residual)


@helper
def _find_nearest(costs: Array, first: int, n_rows: int, width: int, labels: Array, lowest: Array) -> None:
    for i in range(n_rows):
        lowest_by_lane = load(costs, i * width)
        for group in range(N_LANES, width, N_LANES):
            lowest_by_lane = minimum(lowest_by_lane, load(costs, i * width + group))
        lowest_cost = lane_min(lowest_by_lane)
        lowest[first + i] = lowest_cost
        # Every group is looked at, since the processor could not predict which one ends the search.
        label = 0
        for group in range(width - N_LANES, -1, -N_LANES):
            lane = first_equal(load(costs, i * width + group), splat(lowest_cost))
            label += (group + lane - label) & -np.intp(lane < N_LANES)
        labels[first + i] = label


# Memberships


@helper
def _fill_shares(
    costs: Array, n_rows: int, width: int, lowest: Array, softness: _Softness, shares: Array, share_sums: Array
) -> None:
    """Set `shares[row, cluster]` to the memberships, scaled so that each row's highest is 1."""
    for i in range(n_rows):
        lowest_cost = splat(lowest[i])
        share_sum = splat(0.0)
        if not softness.is_likelihood and lowest[i] <= 0:  # a row that lies on a centre belongs to it alone
            for index in range(i * width, (i + 1) * width):
                shares[index] = 1.0 if costs[index] <= 0 else 0.0
        for index in range(i * width, (i + 1) * width, N_LANES):
            if softness.is_likelihood:
                store(shares, index, exp(lowest_cost - load(costs, index)))
            elif lowest[i] > 0:
                store(shares, index, power(lowest_cost / load(costs, index), softness.sharpness))
            share_sum = share_sum + load(shares, index)
        share_sums[i] = lane_sum(share_sum)


@helper
def _fill_objectives(n_rows: int, lowest: Array, share_sums: Array, softness: _Softness, objectives: Array) -> None:
    """Each row's negative log likelihood or, if fuzzy, its Σ u^α d. Here the lanes hold eight rows."""
    for i in range(n_rows):
        objectives[i] = lowest[i]
    for i in range(0, n_rows, N_LANES):
        log_sums = log(load(share_sums, i))
        if softness.is_likelihood:
            store(objectives, i, load(objectives, i) - log_sums)
        else:
            store(objectives, i, load(objectives, i) * exp(log_sums * splat(-1 / softness.sharpness)))


@helper
def _shares_to_resp(
    costs: Array,
    start: int,
    width: int,
    lowest_cost: float,
    share_sum: float,
    objective: float,
    softness: _Softness,
    shares: Array,
) -> None:
    """Replace the row of `shares` at `start` by its responsibilities: the memberships u or, if fuzzy, u^α."""
    if softness.is_likelihood:
        for index in range(start, start + width, N_LANES):
            store(shares, index, load(shares, index) * splat(1 / share_sum))
        return
    alpha = 1 + 1 / softness.sharpness
    hesitation = softness.hesitation
    # Both are share_sum^-α, and the first saves a power.
    scale = objective / (lowest_cost * share_sum) if lowest_cost > 0 else share_sum**-alpha
    for index in range(start, start + width, N_LANES):
        share = load(shares, index)
        if hesitation > 0:
            membership = share * splat(1 / share_sum)
            non_membership = power(splat(1.0) - power(membership, hesitation), 1 / hesitation)
            store(shares, index, power(splat(1.0) - non_membership, alpha))
        elif lowest_cost > 0:  # share^α = share * lowest_cost / cost, which saves a power
            store(shares, index, share * splat(lowest_cost * scale) / load(costs, index))
        else:
            store(shares, index, share * splat(scale))


# Sufficient statistics


@helper
def _add_stats(starts: Array, numbers: Array, first: int, n_rows: int, resp: Array, stats: _Stats) -> None:
    """Add the rows, weighted by `resp[row, cluster]`, to the weight sums, counts and moments."""
    weight_sums, counts, moments = stats.weight_sums, stats.counts, stats.moments
    width = len(weight_sums)
    for group in range(0, width, N_LANES):
        for i in range(n_rows):  # by row, since successive additions to one level would wait for each other
            row_resp = load(resp, i * width + group)
            add_to(weight_sums, group, row_resp)
            for column in range(len(starts)):
                add_to(counts, starts[column, i] + group, row_resp)
        for d in range(len(numbers)):
            observed = sums = squares = splat(0.0)
            for i in range(n_rows):
                x = numbers[d, np.uint64(first + i)]
                if not math.isnan(x):
                    row_resp = load(resp, i * width + group)
                    observed = observed + row_resp
                    sums = sums + row_resp * splat(x)
                    squares = squares + row_resp * splat(x * x)
            add_to(moments, 3 * d * width + group, observed)
            add_to(moments, (3 * d + 1) * width + group, sums)
            add_to(moments, (3 * d + 2) * width + group, squares)


@helper
def _add_cross_products(
    numbers: Array, first: int, n_rows: int, normal: Array, width: int, resp: Array, residuals: Array, cross: Array
) -> None:
    """Add resp * residual[d] * residual[e], for each e <= d, to the lower triangles in `cross`."""
    stride = _BATCH_ROWS * N_LANES  # from one number's residuals to the next's
    for group in range(0, width, N_LANES):
        for batch in range(0, n_rows, _BATCH_ROWS):
            _fill_residuals(numbers, first + batch, n_rows - batch, normal, width, group, residuals)
            resp_start = batch * width + group
            cross_index = group
            for d in range(len(numbers)):
                d_start = d * stride
                weighted0 = load(residuals, d_start) * load(resp, resp_start)
                weighted1 = load(residuals, d_start + N_LANES) * load(resp, resp_start + width)
                weighted2 = load(residuals, d_start + 2 * N_LANES) * load(resp, resp_start + 2 * width)
                weighted3 = load(residuals, d_start + 3 * N_LANES) * load(resp, resp_start + 3 * width)
                for e_start in range(0, (d + 1) * stride, stride):
                    products = weighted0 * load(residuals, e_start)
                    products = products + weighted1 * load(residuals, e_start + N_LANES)
                    products = products + weighted2 * load(residuals, e_start + 2 * N_LANES)
                    products = products + weighted3 * load(residuals, e_start + 3 * N_LANES)
                    add_to(cross, cross_index, products)
                    cross_index += width
