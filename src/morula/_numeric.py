"""Arithmetic that several packages share."""

import numpy as np

from morula._types import Array

TINY = 1e-300  # far below any real weight or sum, and still safe to divide by or take the log of


def safe_divide(numerator: Array | float, denominator: Array | float) -> Array:
    """Divide by a sum of weights that may be zero, in which case the numerator is zero too and so is the result."""
    quotient: Array = numerator / np.maximum(denominator, TINY)
    return quotient


def correlations(first: Array, second: Array) -> Array:
    """Pearson's r of each row of `first` with each row of `second`; 0 for a row that is constant."""
    first, second = (rows - rows.mean(axis=1, keepdims=True) for rows in (first, second))
    norms = np.outer(np.linalg.norm(first, axis=1), np.linalg.norm(second, axis=1))
    return safe_divide(first @ second.T, norms)
