"""Row weights. A count repeats its row; a survey weight changes shares and centres, but is no further evidence."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from morula._types import Array
from morula.errors import MorulaError


class WeightTotals(NamedTuple):
    """Of one part."""

    total: float
    largest: float
    n_positive: int
    are_whole: bool

    @classmethod
    def of(cls, weights: Array) -> "WeightTotals":
        are_whole = bool((weights == np.floor(weights)).all())
        return cls(float(weights.sum()), float(weights.max(initial=0)), int(np.count_nonzero(weights)), are_whole)


def checked_weights(weights: Any, rows: int, subject: str = "sample_weight") -> Array:
    try:
        checked = np.array(weights, dtype=float)  # a copy, so that the caller's later changes stay out
    except (TypeError, ValueError) as error:
        raise MorulaError(f"{subject} must be numbers: {error}") from None
    checked = np.full(rows, checked) if checked.ndim == 0 else checked
    if checked.shape != (rows,):
        raise MorulaError(f"{subject} has shape {checked.shape}, but there are {rows:,} rows.")
    if (bad := ~(np.isfinite(checked) & (checked >= 0))).any():
        raise MorulaError(f"{subject} must be finite and not negative, and none blank; one is {checked[bad][0]}.")
    return checked


def mean_weight(parts: Sequence[WeightTotals]) -> float:
    """Over the rows that have any. Exact when all are equal."""
    largest = max(part.largest for part in parts)
    if not largest:
        raise MorulaError("Every row weight is zero. At least one must be positive.")
    mean = sum(part.total for part in parts) / sum(part.n_positive for part in parts)
    return largest if abs(mean - largest) <= 1e-9 * largest else mean
