"""Whether a table has clusters at all: tests of clustering tendency."""

from statistics import NormalDist

import numpy as np

from morula._blocks.block import Block
from morula._blocks.rows import Rows
from morula._model.space import Space
from morula._types import Array
from morula.metrics._dependence import TEST_ROWS, dependence_score, discretise, unweighted_sample

# Scores are in standard deviations from what chance gives.
DEEP_VALLEY = 4.0  # past this, a column has two modes
_POSSIBLE_VALLEY = 2.5  # past this, it may have
_DEPENDENT_SCORE = 3.5  # from here up, the columns depend on each other

# A dip in a histogram counts only if it is below this share of the lower of its two peaks.
_STRICT_DIP_RATIO = 0.4
_LENIENT_DIP_RATIO = 0.75

# A column with fewer distinct values, or with a greater share on one value, has gaps from how it was recorded.
_MIN_DISTINCT_VALUES = 15
_MAX_TIED_SHARE = 0.2

_N_BINS = 64  # of the histogram
_WINDOW_WIDTHS = (4, 8, 16)  # in bins: the scales at which a valley is looked for
_TRIM_ONE_IN = 200  # the histogram leaves out one value in this many at each end
_GOLDEN_FRACTION = 0.6180339887  # its multiples, modulo 1, spread evenly without random draws
_ANSCOMBE_OFFSET = 0.375  # 2 √(count + 3/8) has a variance of about 1

# The test for one correlated cloud.
_MIN_DISTINCT_SHARE = 0.2  # it runs only if every column has more distinct values than this share of the rows
_MIN_ROWS_PER_COLUMN = 10  # and only with this many rows for each column
_MIN_COMPONENT_VARIANCE = 0.1  # smaller principal components hold only the error of ranking
_MAX_COMPONENTS = 8  # the leading components that are tested for dependence
_N_VALLEY_COMPONENTS = 3  # and those that are searched for a valley


def valley_score(values: Array, ratio: float = _STRICT_DIP_RATIO) -> float:
    """How far the deepest dip between two peaks of a column's histogram is from chance, in standard deviations.

    Only a dip below `ratio` times the lower peak counts. A column with few or heavily tied values gets 0.
    """
    ordered = np.sort(values[~np.isnan(values)])
    if _is_coarse(ordered):
        return 0.0
    cumulative = _cumulative_histogram(ordered)
    deepest = 0.0
    for width in _WINDOW_WIDTHS:
        window_counts = cumulative[width:] - cumulative[:-width]
        deepest = max(deepest, _deepest_dip(window_counts, ratio))
    return deepest


def _is_coarse(ordered: Array) -> bool:
    """Whether sorted values are too few or too heavily tied for their gaps to mean anything."""
    run_bounds = np.flatnonzero(np.diff(ordered, prepend=-np.inf, append=np.inf))
    run_lengths = np.diff(run_bounds)
    return bool(len(run_lengths) < _MIN_DISTINCT_VALUES or run_lengths.max() > _MAX_TIED_SHARE * len(ordered))


def _cumulative_histogram(ordered: Array) -> Array:
    """How many of the sorted values lie below each edge of equal bins, of shape (_N_BINS + 1,)."""
    n_trimmed = len(ordered) // _TRIM_ONE_IN
    edges = np.linspace(ordered[n_trimmed], ordered[-1 - n_trimmed], _N_BINS + 1)

    # Spread tied values over their rounding step, or whole numbers would leave every other bin empty.
    steps = np.diff(ordered)
    rounding_step = np.median(steps[steps > 0])
    jitter = (np.arange(len(ordered)) * _GOLDEN_FRACTION) % 1 - 0.5
    jittered = ordered + rounding_step * jitter
    return np.searchsorted(np.sort(jittered), edges)


def _deepest_dip(counts: Array, ratio: float) -> float:
    """The greatest drop from the lower of the peaks on either side of a count, in standard deviations."""
    heights = 2 * np.sqrt(counts + _ANSCOMBE_OFFSET)
    left_peaks = np.maximum.accumulate(heights)
    right_peaks = np.maximum.accumulate(heights[::-1])[::-1]
    lower_peaks = np.minimum(left_peaks, right_peaks)
    is_low_enough = heights**2 < ratio * lower_peaks**2
    depths = np.where(is_low_enough, lower_peaks - heights, 0)
    return float(depths.max() / np.sqrt(2))  # a difference of two heights has variance 2


def shows_structure(space: Space, rows: Rows) -> bool:
    """Whether a sample of a table's rows has clusters in this space."""
    sample = rows.evidence.unique_if_few().sample(TEST_ROWS).gather()
    return has_structure(unweighted_sample(space.project(sample)))


def has_structure(block: Block) -> bool:
    """Whether unweighted rows have clusters.

    They do if the columns depend on each other, otherwise than those of one correlated cloud. If the columns are
    independent, exactly one must have a valley: several make a grid, as shuffling does, and do not count.
    """
    valleys = np.array([valley_score(column, _LENIENT_DIP_RATIO) for column in block.numbers])
    if dependence_score(discretise(block)) < _DEPENDENT_SCORE:
        if (valleys > _POSSIBLE_VALLEY).sum() != 1:
            return False
        return valley_score(block.numbers[valleys.argmax()]) > DEEP_VALLEY
    if (valleys > DEEP_VALLEY).any() or not _can_test_for_one_cloud(block):
        return True
    return not _is_one_cloud(block.numbers)


def _can_test_for_one_cloud(block: Block) -> bool:
    """Whether all columns are continuous, and there are enough rows."""
    if len(block.codes) or block.size < _MIN_ROWS_PER_COLUMN * len(block.numbers):
        return False
    return all(len(np.unique(column)) > _MIN_DISTINCT_SHARE * block.size for column in block.numbers)


def _is_one_cloud(numbers: Array) -> bool:
    """In one correlated cloud, skewed or not, the principal components of the normal scores are independent."""
    n_rows = numbers.shape[1]
    scores = _normal_scores(numbers)
    variances, axes = np.linalg.eigh(scores @ scores.T / n_rows)
    largest_first = axes[:, variances > _MIN_COMPONENT_VARIANCE][:, ::-1]
    components = (largest_first.T @ scores)[:_MAX_COMPONENTS]

    for component in components[:_N_VALLEY_COMPONENTS]:
        if valley_score(component, _LENIENT_DIP_RATIO) > _POSSIBLE_VALLEY:
            return False
    no_codes = np.zeros((0, n_rows), np.uint8)
    return dependence_score(discretise(Block(no_codes, components))) < _DEPENDENT_SCORE


def _normal_scores(numbers: Array) -> Array:
    """Each value as the normal quantile of its rank in its column, and 0 if missing: shape (n_columns, n_rows)."""
    n_rows = numbers.shape[1]
    normal = NormalDist()
    quantiles = np.array([normal.inv_cdf((rank + 0.5) / n_rows) for rank in range(n_rows)])
    scores = np.zeros(numbers.shape)
    for column, out in zip(numbers, scores, strict=True):
        present = np.flatnonzero(~np.isnan(column))
        rising = present[np.argsort(column[present])]
        ranks = np.linspace(0, n_rows - 1, len(present)).round().astype(int)  # stretched over all the quantiles
        out[rising] = quantiles[ranks]
    return scores
