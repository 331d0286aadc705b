"""Whether a table has any structure: tests of clustering tendency."""

import numpy as np

from morula._blocks.block import Block
from morula._types import Array
from morula.metrics._copies import without_copies
from morula.metrics._independence import has_dependent_columns

# Scores are in standard deviations from what chance gives.
DEEP_VALLEY = 4.0  # past this, a column has two modes
_LONE_VALLEY = 4.4  # a valley that is the only sign of structure must be past this: one flat column in 500 is
_LONE_VALLEY_PER_LOG_COLUMN = 0.25  # added, since each column is another chance

# A dip in a histogram counts only if it is below this share of the lower of its two peaks.
_STRICT_DIP_RATIO = 0.4
_LENIENT_DIP_RATIO = 0.6

# A column with fewer distinct values, or with a greater share on one value, has gaps from how it was recorded.
_MIN_DISTINCT_VALUES = 15
_MAX_TIED_SHARE = 0.2

_N_BINS = 64  # of the histogram
_WINDOW_WIDTHS = (4, 8, 16)  # in bins: the scales at which a valley is looked for
_TRIM_ONE_IN = 200  # the histogram leaves out one value in this many at each end
_GOLDEN_FRACTION = 0.6180339887  # its multiples, modulo 1, spread evenly without random draws
_ANSCOMBE_OFFSET = 0.375  # 2 √(count + 3/8) has a variance of about 1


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
    jittered = ordered + rounding_step * _even_jitter(len(ordered))
    return np.searchsorted(np.sort(jittered), edges)


def _even_jitter(size: int) -> Array:
    """Offsets from -1/2 to 1/2, of which any run covers that range evenly."""
    return (np.arange(size) * _GOLDEN_FRACTION) % 1 - 0.5


def _deepest_dip(counts: Array, ratio: float) -> float:
    """The greatest drop from the lower of the peaks on either side of a count, in standard deviations."""
    heights = 2 * np.sqrt(counts + _ANSCOMBE_OFFSET)
    left_peaks = np.maximum.accumulate(heights)
    right_peaks = np.maximum.accumulate(heights[::-1])[::-1]
    lower_peaks = np.minimum(left_peaks, right_peaks)
    is_low_enough = heights**2 < ratio * lower_peaks**2
    depths = np.where(is_low_enough, lower_peaks - heights, 0)
    return float(depths.max() / np.sqrt(2))  # a difference of two heights has variance 2


def has_structure(block: Block) -> bool:
    """Whether unweighted rows are more than noise: some columns depend on each other, or one has a valley."""
    block = block.take(without_copies(block))
    if has_dependent_columns(block):
        return True
    least_score = _LONE_VALLEY + _LONE_VALLEY_PER_LOG_COLUMN * np.log(max(len(block.numbers), 1))
    return any(valley_score(_without_heaps(column), _LENIENT_DIP_RATIO) > least_score for column in block.numbers)


def _without_heaps(column: Array) -> Array:
    """The values, with none more common than both of its neighbours, and with ties spread over their step.

    Round numbers, zeros and the values at a cap are peaks of the recording, not of what was measured.
    """
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    if len(values) < _MIN_DISTINCT_VALUES:
        return values
    neighbours = np.pad(counts, 1)
    counts = np.minimum(counts, np.maximum(neighbours[:-2], neighbours[2:]))
    gaps = np.pad(np.diff(values), 1, mode="edge")
    steps = np.minimum(gaps[:-1], gaps[1:])
    spread: Array = np.repeat(values, counts) + np.repeat(steps, counts) * _even_jitter(counts.sum())
    return spread
