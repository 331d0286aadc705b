"""The pass that every method shares: the cost of each row under each centre, and what follows from it.

A centre is a column of `table[level, cluster]` for the categories, and of `normal[3 * column + part, cluster]`
for the numbers, whose three parts are a mean, a precision and a constant. Blank numbers cost nothing.
`whiten` holds a lower triangle for each cluster, row by row, when the numbers are correlated.
"""

import math

import numpy as np

from morula._kernels.jit import helper, kernel
from morula._kernels.simd import (
    WIDTH,
    add_to,
    aligned_zeros,
    exp,
    first_equal,
    lane_min,
    lane_sum,
    load,
    minimum,
    padded,
    power,
    splat,
    store,
    unpadded,
)
from morula._types import Array

_FAR = 1e200  # the cost of the lanes past k
_BUNCH = 4  # rows that share each load of a covariance
_TILE = 32  # rows treated together, so that their chains of dependent steps overlap


@helper
def _fill_gaps(numbers: Array, first: int, rows: int, normal: Array, width: int, group: int, gaps: Array) -> None:
    """gaps[column, row] from the means of one group of clusters, for _BUNCH rows; 0 for a blank or no row."""
    for d in range(len(numbers)):
        mean = load(normal, 3 * d * width + group)
        for i in range(_BUNCH):
            x = numbers[d, np.uint64(first + i)] if i < rows else np.nan
            store(gaps, (d * _BUNCH + i) * WIDTH, splat(x) - mean if x == x else splat(0.0))


@helper
def _add_correlated(
    numbers: Array,
    first: int,
    rows: int,
    normal: Array,
    precision_cholesky: Array,
    width: int,
    gaps: Array,
    costs: Array,
) -> None:
    for group in range(0, width, WIDTH):
        for start in range(0, rows, _BUNCH):
            _fill_gaps(numbers, first + start, rows - start, normal, width, group, gaps)
            for d in range(len(numbers)):
                at = d * (d + 1) // 2 * width + group
                a = b = c = f = splat(0.0)
                for e in range(d + 1):
                    factor, gap = load(precision_cholesky, at + e * width), e * _BUNCH * WIDTH
                    a, b = a + factor * load(gaps, gap), b + factor * load(gaps, gap + WIDTH)
                    c, f = c + factor * load(gaps, gap + 2 * WIDTH), f + factor * load(gaps, gap + 3 * WIDTH)
                at = 3 * d * width + group
                precision, constant = load(normal, at + width), load(normal, at + 2 * width)
                for i, white in enumerate((a, b, c, f)):
                    if start + i < rows and not math.isnan(numbers[d, np.uint64(first + start + i)]):
                        add_to(costs, (start + i) * width + group, white * white * precision + constant)


@helper
def _add_independent(numbers: Array, first: int, rows: int, normal: Array, width: int, costs: Array) -> None:
    for d in range(len(numbers)):
        for group in range(0, width, WIDTH):
            at = 3 * d * width + group
            mean, precision, constant = (
                load(normal, at),
                load(normal, at + width),
                load(normal, at + 2 * width),
            )
            for i in range(rows):
                x = numbers[d, np.uint64(first + i)]
                if x == x:
                    gap = splat(x) - mean
                    add_to(costs, i * width + group, gap * gap * precision + constant)


@helper
def _fill_costs(
    codes: Array,
    numbers: Array,
    first: int,
    rows: int,
    offsets: Array,
    model: tuple[Array, Array, Array, Array],
    gaps: Array,
    costs: Array,
) -> None:
    bias, table, normal, precision_cholesky = model
    width = len(bias)
    for group in range(0, width, WIDTH):
        for i in range(rows):
            store(costs, i * width + group, load(bias, group))
    grouped = len(codes) // 4 * 4
    for column in range(0, grouped, 4):  # four columns for each store
        a, b, c, d = offsets[column], offsets[column + 1], offsets[column + 2], offsets[column + 3]
        for group in range(0, width, WIDTH):
            for i in range(rows):
                row = np.uint64(first + i)
                total = load(table, (a + np.intp(codes[column, row])) * width + group)
                total = total + load(table, (b + np.intp(codes[column + 1, row])) * width + group)
                total = total + load(table, (c + np.intp(codes[column + 2, row])) * width + group)
                total = total + load(table, (d + np.intp(codes[column + 3, row])) * width + group)
                add_to(costs, i * width + group, total)
    for column in range(grouped, len(codes)):
        base = offsets[column] * width
        for group in range(0, width, WIDTH):
            for i in range(rows):
                level = np.intp(codes[column, np.uint64(first + i)])
                add_to(costs, i * width + group, load(table, base + group + level * width))
    if len(precision_cholesky):
        _add_correlated(numbers, first, rows, normal, precision_cholesky, width, gaps, costs)
    else:
        _add_independent(numbers, first, rows, normal, width, costs)


@helper
def _find_nearest(costs: Array, rows: int, width: int, first: int, labels: Array, lowest: Array) -> None:
    for i in range(rows):
        low = load(costs, i * width)
        for group in range(WIDTH, width, WIDTH):
            low = minimum(low, load(costs, i * width + group))
        lowest[first + i] = least = lane_min(low)
        for group in range(0, width, WIDTH):
            lane = first_equal(load(costs, i * width + group), splat(least))
            if lane < WIDTH:
                labels[first + i] = group + lane
                break


@helper
def _soften(costs: Array, rows: int, width: int, lowest: Array, sharpness: float, shares: Array, sums: Array) -> None:
    """Memberships before they are divided by `sums`: e^-cost if `sharpness` is 0, else cost^-sharpness."""
    for i in range(rows):
        least = splat(lowest[i])
        total = splat(0.0)
        if sharpness > 0 and lowest[i] <= 0:
            for at in range(i * width, (i + 1) * width):
                shares[at] = 1.0 if costs[at] <= 0 else 0.0
        for at in range(i * width, (i + 1) * width, WIDTH):
            if sharpness == 0:
                store(shares, at, exp(least - load(costs, at)))
            elif lowest[i] > 0:
                store(shares, at, power(least / load(costs, at), sharpness))
            total = total + load(shares, at)
        sums[i] = lane_sum(total)


@helper
def _objective(least: float, total: float, sharpness: float) -> float:
    """A row's negative log likelihood or, if fuzzy, its Σ u^α d."""
    return least - math.log(total) if sharpness == 0 else least * math.exp(-math.log(total) / sharpness)


@helper
def _pulls(
    costs: Array,
    at: int,
    width: int,
    least: float,
    total: float,
    softness: tuple[float, float],
    shares: Array,
) -> float:
    """Turn one row's shares into its pull on each centre (u, or u^α if fuzzy); return its objective."""
    sharpness, hesitation = softness
    objective = _objective(least, total, sharpness)
    if sharpness == 0:
        for lane in range(at, at + width, WIDTH):
            store(shares, lane, load(shares, lane) * splat(1 / total))
        return objective
    alpha = 1 + 1 / sharpness
    scale = objective / (least * total) if least > 0 else total**-alpha
    for lane in range(at, at + width, WIDTH):
        share = load(shares, lane)
        if hesitation > 0:
            doubt = power(splat(1.0) - power(share * splat(1 / total), hesitation), 1 / hesitation)
            store(shares, lane, power(splat(1.0) - doubt, alpha))
        elif least > 0:  # t^α = t · (least / cost), which saves a power
            store(shares, lane, share * splat(least * scale) / load(costs, lane))
        else:
            store(shares, lane, share * splat(scale))
    return objective


@helper
def _add_cross(
    numbers: Array, first: int, rows: int, normal: Array, width: int, resp: Array, gaps: Array, cross: Array
) -> None:
    for group in range(0, width, WIDTH):
        for start in range(0, rows, _BUNCH):
            _fill_gaps(numbers, first + start, rows - start, normal, width, group, gaps)
            row, at = start * width + group, group
            for d in range(len(numbers)):
                gap = d * _BUNCH * WIDTH
                a, b = load(gaps, gap) * load(resp, row), load(gaps, gap + WIDTH) * load(resp, row + width)
                c = load(gaps, gap + 2 * WIDTH) * load(resp, row + 2 * width)
                f = load(gaps, gap + 3 * WIDTH) * load(resp, row + 3 * width)
                for gap in range(0, (d + 1) * _BUNCH * WIDTH, _BUNCH * WIDTH):
                    early = a * load(gaps, gap) + b * load(gaps, gap + WIDTH)
                    add_to(cross, at, early + c * load(gaps, gap + 2 * WIDTH) + f * load(gaps, gap + 3 * WIDTH))
                    at += width


@helper
def _add_tallies(
    codes: Array,
    numbers: Array,
    first: int,
    rows: int,
    offsets: Array,
    resp: Array,
    sums: tuple[Array, Array, Array],
) -> None:
    mass, counts, moments = sums
    width = len(mass)
    for group in range(0, width, WIDTH):
        for i in range(rows):  # by row, since two additions in a row to one level would wait for each other
            pull = load(resp, i * width + group)
            add_to(mass, group, pull)
            for column in range(len(codes)):
                level = offsets[column] + np.intp(codes[column, np.uint64(first + i)])
                add_to(counts, level * width + group, pull)
        for d in range(len(numbers)):
            seen = total = squares = splat(0.0)
            for i in range(rows):
                x = numbers[d, np.uint64(first + i)]
                if x == x:
                    pull = load(resp, i * width + group)
                    seen = seen + pull
                    total = total + pull * splat(x)
                    squares = squares + pull * splat(x * x)
            add_to(moments, 3 * d * width + group, seen)
            add_to(moments, (3 * d + 1) * width + group, total)
            add_to(moments, (3 * d + 2) * width + group, squares)


NEAREST, COSTS, MEMBERSHIPS, CONFIDENCE, OBJECTIVE, TALLY = range(6)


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
    softness: tuple[float, float],
    wanted: int,
) -> tuple[Array, Array, Array, Array, Array, Array, Array, float]:
    """Labels and lowest costs, then what is `wanted`: a value for each row, or the soft tallies.

    O(rows x columns x k / 8). Ties go to the lowest index. Empty `weights` mean 1.
    """
    n, k = codes.shape[1], bias.shape[1]
    width = (k + WIDTH - 1) // WIDTH * WIDTH
    model = (
        padded(bias, width, _FAR),
        padded(table, width, 0.0),
        padded(normal, width, 0.0),
        padded(precision_cholesky, width, 0.0),
    )
    tallied = width if wanted == TALLY else 0
    sums = aligned_zeros(tallied), aligned_zeros(len(table) * tallied), aligned_zeros(len(normal) * tallied)
    cross = aligned_zeros(len(precision_cholesky) * tallied)
    costs, shares = aligned_zeros(_TILE * width), aligned_zeros(_TILE * width)
    gaps, totals = aligned_zeros(len(numbers) * _BUNCH * WIDTH), aligned_zeros(_TILE)
    labels, lowest = np.zeros(n, np.int32), np.zeros(n)
    per_row = np.empty((n, k if wanted in (COSTS, MEMBERSHIPS) else 1 if wanted in (CONFIDENCE, OBJECTIVE) else 0))
    objective = 0.0
    for first in range(0, n, _TILE):
        rows = min(_TILE, n - first)
        _fill_costs(codes, numbers, first, rows, offsets, model, gaps, costs)
        _find_nearest(costs, rows, width, first, labels, lowest)
        if wanted >= MEMBERSHIPS:
            _soften(costs, rows, width, lowest[first:], softness[0], shares, totals)
        if wanted == TALLY:
            for i in range(rows):
                weight = weights[first + i] if len(weights) else 1.0
                objective += weight * _pulls(costs, i * width, width, lowest[first + i], totals[i], softness, shares)
                for at in range(i * width, (i + 1) * width, WIDTH):
                    store(shares, at, load(shares, at) * splat(weight))
            _add_tallies(codes, numbers, first, rows, offsets, shares, sums)
            if len(cross):
                _add_cross(numbers, first, rows, model[2], width, shares, gaps, cross)
        elif wanted == CONFIDENCE:
            for i in range(rows):
                per_row[first + i, 0] = 1 / totals[i]
        elif wanted == OBJECTIVE:
            for i in range(rows):
                per_row[first + i, 0] = _objective(lowest[first + i], totals[i], softness[0])
        elif wanted != NEAREST:
            for i in range(rows):
                for j in range(k):
                    at = i * width + j
                    per_row[first + i, j] = costs[at] if wanted == COSTS else shares[at] / totals[i]
    mass, counts, moments = sums[0][:k].copy(), unpadded(sums[1], width, k), unpadded(sums[2], width, k)
    return labels, lowest, per_row, mass, counts, moments, unpadded(cross, width, k), objective
