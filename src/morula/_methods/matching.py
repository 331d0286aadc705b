"""Which cluster of one partition is which of another, so that clusters can keep their numbers."""

import numpy as np

from morula._types import Array

NO_PARTNER = -1


def overlaps(old_labels: Array, new_labels: Array, weights: Array, shape: tuple[int, int]) -> Array:
    """[old cluster, new cluster]: the weight that is in both."""
    cells = old_labels.astype(np.int64) * shape[1] + new_labels
    return np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape)


def partners(overlap: Array) -> Array:
    """[new cluster]: an old one that no other has. The pairs that share most are matched first."""
    remaining = overlap.astype(float)
    matched = np.full(overlap.shape[1], NO_PARTNER)
    for _ in range(min(overlap.shape)):
        old, new = np.unravel_index(remaining.argmax(), remaining.shape)
        matched[new] = old
        remaining[old, :] = remaining[:, new] = -np.inf
    return matched


def kept_numbers(overlap: Array) -> Array:
    """[new cluster]: its partner's number if that is still in range, and else one of the numbers that are free."""
    k = overlap.shape[1]
    numbers = partners(overlap)
    needs_number = (numbers == NO_PARTNER) | (numbers >= k)
    numbers[needs_number] = np.setdiff1d(np.arange(k), numbers)
    return numbers
