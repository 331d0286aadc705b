"""Row weights. A count repeats its row; a survey weight changes shares and centres, but is no further evidence."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from morula._messages import some_of
from morula._table.cells import as_floats
from morula._table.column_plan import ColumnPlan
from morula._table.options import ColumnOptions
from morula._table.scan import Scan
from morula._table.settings import ColumnSetting
from morula._types import Array
from morula.errors import MorulaError

# A mean within this share of the largest weight differs from it only by rounding.
_EQUAL_WEIGHTS_TOLERANCE = 1e-9

WeightKind: TypeAlias = Literal["weight", "count"] | None  # what the user says that a column of weights holds


class WeightSummary(NamedTuple):
    """The weights of one part, as the user gave them."""

    weight_sum: float
    largest: float
    n_positive: int
    are_whole: bool

    @classmethod
    def of(cls, weights: Array) -> "WeightSummary":
        return cls(
            weight_sum=float(weights.sum()),
            largest=float(weights.max(initial=0)),
            n_positive=int(np.count_nonzero(weights)),
            are_whole=bool((weights == np.floor(weights)).all()),
        )

    @classmethod
    def of_scan(cls, scan: Scan, column: str | None) -> "WeightSummary":
        """Check and summarise the weights in a column. With no column, each row weighs 1."""
        if column is None:
            return cls(weight_sum=scan.size, largest=1.0, n_positive=scan.size, are_whole=True)
        weights = as_floats(scan.columns[column])
        return cls.of(checked_weights(weights, scan.size, f"The weights in column {column!r}"))


class RowWeights(NamedTuple):
    """Where the weights of a table's rows come from, and how they are scaled."""

    column: str | None  # the column that holds them, if one does
    sample_weight: list[Array] | None  # else the user's array, split by part, if there is one
    summaries: list[WeightSummary]  # one for each part
    are_counts: bool
    unit: float  # the user's weights are divided by this: 1 for counts, and the mean for survey weights

    @property
    def are_given(self) -> bool:
        return self.column is not None or self.sample_weight is not None

    @property
    def sums(self) -> list[float]:
        """The sum of the scaled weights in each part."""
        return [part.weight_sum / self.unit for part in self.summaries]

    def of_scan(self, scan: Scan) -> Array:
        """The scaled weights of one part's rows, shape (n_rows,). Only for weights that are given."""
        if self.sample_weight is not None:
            return self.sample_weight[scan.part] / self.unit
        assert self.column is not None
        return as_floats(scan.columns[self.column]) / self.unit


def weight_kind(options: ColumnOptions, settings: Sequence[ColumnSetting], sample_weight: Any) -> WeightKind:
    """None if no column holds weights. Weights that are given in two ways are refused."""
    of_weights = [setting for setting in settings if setting.role == "weight"]
    has_both = options.weight is not None and options.count is not None
    if has_both or (of_weights and sample_weight is not None):
        raise MorulaError("Give only one of weight, count and sample_weight.")
    if not of_weights:
        return None
    return "count" if of_weights[0].is_count else "weight"


def weight_column(plans: Sequence[ColumnPlan]) -> str | None:
    """The name of the column that holds the weights or counts, if one does."""
    names = [plan.name for plan in plans if plan.role == "weight"]
    if len(names) > 1:
        raise MorulaError(f"Only one column can hold the weights or counts, not {some_of(names)}.")
    return names[0] if names else None


def row_weights(
    given_as: WeightKind, column: str | None, sample_weight: Any, summaries: list[WeightSummary], sizes: list[int]
) -> RowWeights:
    """Decide whether the weights are counts, and choose their unit.

    `summaries` and `sizes` have an item for each part. The summaries are those of the scans, and give way to
    `sample_weight` if there is one.
    """
    by_part = None
    if sample_weight is not None:
        by_part = np.split(checked_weights(sample_weight, sum(sizes)), np.cumsum(sizes)[:-1])
        summaries = [WeightSummary.of(weights) for weights in by_part]

    are_whole = all(part.are_whole for part in summaries)
    if given_as == "count" and not are_whole:
        raise MorulaError(f"The counts in column {column!r} must be whole numbers. For survey weights, use `weight=`.")
    if not any(part.n_positive for part in summaries):
        raise MorulaError("Every row weight is zero. At least one must be positive.")

    are_counts = are_whole and given_as != "weight"  # no row can be repeated half a time
    unit = 1.0 if are_counts else _mean_weight(summaries)
    return RowWeights(column, by_part, summaries, are_counts, unit)


def checked_weights(weights: Any, rows: int, subject: str = "sample_weight") -> Array:
    """The weights as floats of shape (rows,). One number stands for every row. Errors begin with `subject`."""
    try:
        checked = np.array(weights, dtype=float)  # a copy, so that the caller's later changes stay out
    except (TypeError, ValueError) as error:
        raise MorulaError(f"{subject} must be numbers: {error}") from None
    if checked.ndim == 0:
        checked = np.full(rows, checked)
    if checked.shape != (rows,):
        raise MorulaError(f"{subject} has shape {checked.shape}, but there are {rows:,} rows.")
    is_valid = np.isfinite(checked) & (checked >= 0)
    if not is_valid.all():
        example = checked[~is_valid][0]
        raise MorulaError(f"{subject} must be finite and not negative, and none blank; one is {example}.")
    return checked


def _mean_weight(summaries: Sequence[WeightSummary]) -> float:
    """The mean of the positive weights. It is exact when they are all equal."""
    largest = max(part.largest for part in summaries)
    mean = sum(part.weight_sum for part in summaries) / sum(part.n_positive for part in summaries)
    are_all_equal = abs(mean - largest) <= _EQUAL_WEIGHTS_TOLERANCE * largest
    return largest if are_all_equal else mean
