"""Centres that are a level for each category and a mean for each number."""

from functools import cached_property

import numpy as np
from msgspec.structs import replace

from morula._blocks.block import Block
from morula._kernels.counts import mismatch_table, top_levels
from morula._kernels.hamming import nearest_mode
from morula._model.centres import HARD, Centres, Predictor
from morula._model.layout import Layout, SufficientStats
from morula._types import Array


class Prototypes(Predictor, frozen=True, tag="Prototypes"):
    layout: Layout
    modes: Array  # [cluster, column]; 0 where the cluster has only blanks
    means: Array  # [cluster, column]; NaN likewise
    column_costs: Array  # of a mismatch, then of a squared gap
    fuzziness: float | None = None  # α; None for hard clusters
    hesitation: float = 0.0
    commonness: Array | None = None  # IWFKM's q for each level

    @classmethod
    def empty(cls, layout: Layout, column_costs: Array) -> "Prototypes":
        """No centres yet."""
        numbers = len(column_costs) - layout.columns
        return cls(layout, np.zeros((0, layout.columns), np.int64), np.zeros((0, numbers)), column_costs)

    @property
    def k(self) -> int:
        return len(self.modes)

    @cached_property
    def centres(self) -> Centres:
        layout, q = self.layout, self.commonness
        table = mismatch_table(self.modes, layout.offsets, layout.first_level, self.column_costs)
        if q is not None:
            table *= q[:, None] + q[self.modes + layout.offsets[:-1]].T[layout.column_of]
        sharpness = HARD if self.fuzziness is None else round(1 / (self.fuzziness - 1), 12)
        number_costs = self.column_costs[layout.columns :]
        return Centres.of_distances(layout, table, self.means.T, number_costs, sharpness, self.hesitation)

    @cached_property
    def _is_hamming(self) -> bool:
        return not self.means.size and self.commonness is None and bool((self.column_costs == 1).all())

    def labels(self, block: Block) -> Array:
        if not self._is_hamming:
            return self.nearest(block)[0]
        return nearest_mode(block.codes, self.modes.astype(block.codes.dtype), self.layout.first_level)

    def sufficient_stats(self, block: Block) -> SufficientStats:
        if self.fuzziness is not None:
            return self.e_step(block)
        if not self._is_hamming:
            return self.hard_stats(block)
        stats = self.layout.sufficient_stats(block, self.labels(block), self.k)
        starts = self.layout.offsets[:-1]
        blank = sum(stats.counts[starts + code].sum() for code in range(self.layout.first_level))
        matched = (stats.counts[starts + self.modes, np.arange(self.k)[:, None]] * (self.modes > 0)).sum()
        return stats._replace(objective=max(0.0, float(stats.weight_sums.sum() * len(starts) - blank - matched)))

    def update_centres(self, stats: SufficientStats) -> "Prototypes":
        """The best centres for that tally, less those that are empty or the same as another."""
        modes = top_levels(stats.counts, self.layout.offsets, self.layout.first_level)
        moved = replace(self, modes=modes, means=stats.means.T if self.means.size else self.means)
        firsts = {
            modes[j].tobytes() + moved.means[j].tobytes(): j for j in np.flatnonzero(stats.weight_sums > 1e-100)[::-1]
        }
        return moved if len(firsts) == self.k else moved.select(np.sort(list(firsts.values())))

    def append(self, rows: Block) -> "Prototypes":
        """With a further centre on each of the rows."""
        modes = np.where(self.layout.first_level <= rows.codes.T, rows.codes.T, 0)
        return replace(self, modes=np.vstack([self.modes, modes]), means=np.vstack([self.means, rows.numbers.T]))

    def state(self) -> bytes:
        return self.modes.tobytes() + self.means.tobytes() + self.column_costs.tobytes()

    def select(self, clusters: Array) -> "Prototypes":
        return replace(self, modes=self.modes[clusters], means=self.means[clusters])

    def fits(self, layout: Layout, numbers: int) -> bool:
        return (
            np.array_equal(self.layout.offsets, layout.offsets)
            and self.modes.shape[1:] == (layout.columns,)
            and self.modes.dtype == np.int64
            and self.k > 0
            and bool(((self.modes >= 0) & (self.modes < np.diff(layout.offsets))).all())
            and self.means.shape == (self.k, numbers)
            and self.column_costs.shape == (layout.columns + numbers,)
            and (self.commonness is None or self.commonness.shape == (layout.offsets[-1],))
            and (self.fuzziness is None or self.fuzziness > 1)
        )
