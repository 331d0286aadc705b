"""Sort Gödel (section 3.2 of the Gödel paper): sort the numbers, and cut at the k - 1 greatest gaps."""

import math
from fractions import Fraction

import msgspec
import numpy as np

from morula._blocks.block import FIRST_LEVEL, Block, code_type
from morula._model.centres import HARD, Centres, Predictor
from morula._model.godel import GodelCode
from morula._model.layout import Layout
from morula._types import Array

_LOG_TOLERANCE = 1e-12  # logs that differ by less than this share are compared as exact numbers
_GAP_DECIMALS = 8  # gaps whose logs agree to this many decimals are tied


class Intervals(Predictor, frozen=True, tag="Intervals"):
    """Clusters that are ranges of Gödel numbers."""

    code: GodelCode
    cuts: Array  # (n_ranges - 1,): the logs of the numbers halfway along the gaps
    range_centres: Centres = msgspec.field(name="members")  # on one column, whose levels are the ranges

    @classmethod
    def at_greatest_gaps(cls, code: GodelCode, exponents: Array, k: int) -> "Intervals":
        """Up to k clusters of the rows of `exponents`, of shape (n_columns, n_rows). Of tied gaps the lowest is cut."""
        order, log_gaps = sorted_gaps(code, exponents)
        greatest = np.argsort(-log_gaps.round(_GAP_DECIMALS), kind="stable")[: k - 1]
        greatest = np.sort(greatest[log_gaps[greatest] > -np.inf])  # equal numbers are never parted

        logs_below = code.logs(exponents[:, order[greatest]])
        logs_above = code.logs(exponents[:, order[greatest + 1]])
        cuts = np.logaddexp(logs_below, logs_above) - math.log(2)
        return cls(code, cuts, _one_centre_per_range(len(cuts) + 1))

    @property
    def centres(self) -> Centres:
        return self.range_centres

    def typical_numbers(self) -> Array:
        return self.code.typical_values()

    def transform(self, block: Block) -> Block:
        """The block as one categorical column: the range that each row's Gödel number lies in."""
        logs = self.code.logs(self.code.exponents(block))
        codes = FIRST_LEVEL + np.searchsorted(self.cuts, logs)
        codes = codes.astype(code_type(len(self.range_centres.table)))
        return block._replace(codes=codes[None], numbers=block.numbers[:0])

    def select(self, clusters: Array) -> "Intervals":
        return Intervals(self.code, self.cuts, self.range_centres.select(clusters))

    def has_shapes_for(self, layout: Layout, numbers: int) -> bool:
        code = self.code
        n_columns = layout.n_categorical + numbers
        return (
            code.order.dtype == np.int64
            and np.array_equal(np.sort(code.order), np.arange(n_columns))
            and all(
                array.shape == (n_columns,)
                for array in (code.lows, code.factors, code.max_exponents, code.missing_exponents)
            )
            and self.cuts.ndim == 1
            and self.range_centres.has_shapes_for(_range_layout(len(self.cuts) + 1), 0)
        )


def _range_layout(n_ranges: int) -> Layout:
    return Layout.of([FIRST_LEVEL + n_ranges])


def _one_centre_per_range(n_ranges: int) -> Centres:
    """Centres under which a range costs 0 in its own cluster and 1 in any other."""
    table = 1 - np.eye(FIRST_LEVEL + n_ranges, n_ranges, -FIRST_LEVEL)
    return Centres.of_distances(_range_layout(n_ranges), table, np.zeros((0, n_ranges)), np.zeros(0), HARD)


def sorted_gaps(code: GodelCode, exponents: Array) -> tuple[Array, Array]:
    """The rows in the order of their Gödel numbers, and the log of the gap after each but the last.

    The log is -inf between equal numbers. Logs order most rows; runs that they cannot tell apart are ordered exactly.
    """
    logs = code.logs(exponents)
    order = np.argsort(logs, kind="stable")
    sorted_logs = logs[order]
    log_ratios = np.diff(sorted_logs)
    with np.errstate(divide="ignore"):
        log_gaps = sorted_logs[1:] + np.log(-np.expm1(-log_ratios))  # ln(b - a) = ln b + ln(1 - a / b)

    is_close = log_ratios <= _LOG_TOLERANCE * sorted_logs[1:]
    run_ids = np.concatenate([[0], np.cumsum(~is_close)])
    close = np.flatnonzero(is_close)
    rows_differ = (exponents[:, order[close]] != exponents[:, order[close + 1]]).any(axis=0)

    for run_id in np.unique(run_ids[close[rows_differ]]):
        ranks = np.flatnonzero(run_ids == run_id)
        first_row = exponents[:, order[ranks[0]]]
        ratios = {row: _exact_ratio(code, exponents[:, row] - first_row) for row in order[ranks].tolist()}
        order[ranks] = sorted(ratios, key=ratios.__getitem__)
        for rank in ranks[:-1]:
            gap = ratios[order[rank + 1]] - ratios[order[rank]]
            if gap:
                log_gaps[rank] = logs[order[rank]] + math.log(gap.numerator) - math.log(gap.denominator)
            else:
                log_gaps[rank] = -np.inf
    return order, log_gaps


def _exact_ratio(code: GodelCode, differences: Array) -> Fraction:
    """The ratio of two Gödel numbers, from the differences of their exponents."""
    numerator = code.number(differences.clip(0).tolist())
    denominator = code.number((-differences).clip(0).tolist())
    return Fraction(numerator, denominator)
