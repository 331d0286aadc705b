"""Sort Gödel (section 3.2): sort the numbers, and cut at the k - 1 greatest gaps."""

import math
from fractions import Fraction

import numpy as np

from morula._blocks.block import FIRST_LEVEL, Block, code_type
from morula._model.centres import HARD, Centres, Predictor
from morula._model.godel import GodelCode
from morula._model.layout import Layout
from morula._types import Array

_ROUNDING = 1e-12  # logs that differ by less than this share are compared as exact numbers


def sorted_gaps(code: GodelCode, exponents: Array) -> tuple[Array, Array]:
    """The rows in rising order, and the log of the gap after each but the last (-inf between equals)."""
    logs = code.logs(exponents)
    order = np.argsort(logs, kind="stable")
    close = np.diff(logs[order]) <= _ROUNDING * logs[order[1:]]
    doubtful = np.flatnonzero(close)
    doubtful = doubtful[(exponents[:, order[doubtful]] != exponents[:, order[doubtful + 1]]).any(axis=0)]
    run_of = np.concatenate([[0], np.cumsum(~close)])
    with np.errstate(divide="ignore"):
        gaps = logs[order[1:]] + np.log(-np.expm1(-np.diff(logs[order])))
    for run in np.unique(run_of[doubtful]):
        places = np.flatnonzero(run_of == run)
        first = exponents[:, order[places[0]]]
        ratios = {row: _ratio(code, exponents[:, row] - first) for row in order[places].tolist()}
        order[places] = sorted(ratios, key=ratios.__getitem__)
        for place in places[:-1]:
            gap = ratios[order[place + 1]] - ratios[order[place]]
            gaps[place] = logs[order[place]] + math.log(gap.numerator) - math.log(gap.denominator) if gap else -np.inf
    return order, gaps


def _ratio(code: GodelCode, differences: Array) -> Fraction:
    return Fraction(code.number(differences.clip(0).tolist()), code.number((-differences).clip(0).tolist()))


class Intervals(Predictor, frozen=True, tag="Intervals"):
    """Clusters that are ranges of Gödel numbers."""

    code: GodelCode
    cuts: Array  # logs, each halfway along a gap
    members: Centres  # on one column, whose levels are the ranges

    @classmethod
    def at_greatest_gaps(cls, code: GodelCode, exponents: Array, k: int) -> "Intervals":
        order, gaps = sorted_gaps(code, exponents)
        greatest = np.argsort(-gaps.round(8), kind="stable")[: k - 1]  # equal gaps: the lowest
        greatest = np.sort(greatest[gaps[greatest] > -np.inf])
        below, above = (code.logs(exponents[:, order[greatest + side]]) for side in (0, 1))
        count = len(greatest) + 1
        table = 1 - np.eye(FIRST_LEVEL + count, count, -FIRST_LEVEL)
        members = Centres.of_distances(Layout.of([len(table)]), table, np.zeros((0, count)), np.zeros(0), HARD)
        return cls(code, np.logaddexp(below, above) - math.log(2), members)

    @property
    def centres(self) -> Centres:
        return self.members

    def typical_numbers(self) -> Array:
        return self.code.typical_values()

    def seen(self, block: Block) -> Block:
        ranges = FIRST_LEVEL + np.searchsorted(self.cuts, self.code.logs(self.code.exponents(block)))
        return block._replace(codes=ranges.astype(code_type(len(self.members.table)))[None], numbers=block.numbers[:0])

    def select(self, clusters: Array) -> "Intervals":
        return Intervals(self.code, self.cuts, self.members.select(clusters))

    def fits(self, layout: Layout, numbers: int) -> bool:
        code, columns = self.code, layout.columns + numbers
        return (
            code.order.dtype == np.int64
            and np.array_equal(np.sort(code.order), np.arange(columns))
            and all(part.shape == (columns,) for part in (code.lows, code.factors, code.tops, code.fills))
            and self.cuts.ndim == 1
            and self.members.fits(Layout.of([FIRST_LEVEL + len(self.cuts) + 1]), 0)
        )
