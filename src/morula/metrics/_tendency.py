"""Whether a table has clusters at all."""

from statistics import NormalDist

import numpy as np

from morula._blocks.block import Block
from morula._blocks.rows import Rows
from morula._model.space import Space
from morula._types import Array
from morula.metrics._dependence import dependence_score, grouped, repeated

DEEP_VALLEY = 4.0

_DEPENDENT = 3.5
_SOME_VALLEY, _SHALLOW = 2.5, 0.75
_GRID = 64


def valley(values: Array, ratio: float = 0.4) -> float:
    """How far the deepest dip between two peaks of a column is from chance, in standard deviations.

    Only a dip below `ratio` times the lower peak counts. A column with few or heavily tied values gets 0:
    its gaps come from how it was recorded.
    """
    ordered = np.sort(values[~np.isnan(values)])
    runs = np.diff(np.flatnonzero(np.diff(ordered, prepend=-np.inf, append=np.inf)))
    if len(runs) < 15 or runs.max() > 0.2 * len(ordered):
        return 0.0
    steps = np.diff(ordered)
    low, high = ordered[len(ordered) // 200], ordered[-1 - len(ordered) // 200]
    # Spread tied values over their rounding step, or whole numbers would leave a comb.
    smooth = ordered + np.median(steps[steps > 0]) * (np.arange(len(ordered)) * 0.6180339887 % 1 - 0.5)
    running = np.searchsorted(np.sort(smooth), np.linspace(low, high, _GRID + 1))
    deepest = 0.0
    for width in (4, 8, 16):
        roots = 2 * np.sqrt(running[width:] - running[:-width] + 0.375)  # a count's root has variance 1/4
        peaks = np.minimum(np.maximum.accumulate(roots), np.maximum.accumulate(roots[::-1])[::-1])
        deepest = max(deepest, float(((peaks - roots) * (roots**2 < ratio * peaks**2)).max() / np.sqrt(2)))
    return deepest


def shows_structure(space: Space, rows: Rows) -> bool:
    return has_structure(repeated(space.project(rows.evidence.unique_if_few().sample(2_000).gather())))


def has_structure(block: Block) -> bool:
    """For unweighted rows. Columns must depend on each other, and otherwise than one cloud's do, or one must split.

    Several columns that each split but ignore one another make a grid, as shuffling does, and do not count.
    """
    valleys = np.array([valley(column, _SHALLOW) for column in block.numbers])
    if dependence_score(grouped(block)) < _DEPENDENT:
        return bool((valleys > _SOME_VALLEY).sum() == 1 and valley(block.numbers[valleys.argmax()]) > DEEP_VALLEY)
    continuous = all(len(np.unique(column)) > 0.2 * block.size for column in block.numbers)
    if len(block.codes) or not continuous or (valleys > DEEP_VALLEY).any() or block.size < 10 * len(block.numbers):
        return True
    return not _is_one_cloud(block.numbers)


def _is_one_cloud(numbers: Array) -> bool:
    """In one correlated cloud, skewed or not, the principal components of the normal scores are independent."""
    n = numbers.shape[1]
    normal = np.array([NormalDist().inv_cdf((rank + 0.5) / n) for rank in range(n)])
    scores = np.zeros(numbers.shape)
    for column, out in zip(numbers, scores, strict=True):
        present = np.flatnonzero(~np.isnan(column))
        out[present[np.argsort(column[present])]] = normal[np.linspace(0, n - 1, len(present)).round().astype(int)]
    variances, axes = np.linalg.eigh(scores @ scores.T / n)
    components = (axes[:, variances > 0.1][:, ::-1].T @ scores)[:8]  # the smallest hold only the error of ranking
    if any(valley(component, _SHALLOW) > _SOME_VALLEY for component in components[:3]):
        return False
    return dependence_score(grouped(Block(np.zeros((0, n), np.uint8), components))) < _DEPENDENT
