"""Centres that are a level for each categorical column and a mean for each numeric one."""

from functools import cached_property

import numpy as np
from msgspec.structs import replace

from morula._blocks.block import Block
from morula._kernels.counts import mismatch_table, top_levels
from morula._kernels.hamming import nearest_mode
from morula._model.centres import HARD, Centres, Predictor
from morula._model.layout import NEGLIGIBLE_WEIGHT, Layout, SufficientStats
from morula._types import Array

_SHARPNESS_DECIMALS = 12  # so that α = 1.1 gives an exponent of exactly 10


class Prototypes(Predictor, frozen=True, tag="Prototypes"):
    """The centres of k-modes, k-prototypes and their fuzzy forms."""

    layout: Layout
    modes: Array  # (k, n_categorical) codes; 0 where a cluster has only missing values
    means: Array  # (k, n_numbers); NaN where a cluster has only missing values
    column_costs: Array  # the cost of a mismatch in each categorical column, then of a unit squared difference
    fuzziness: float | None = None  # α; None for hard clusters
    hesitation: float = 0.0
    commonness: Array | None = None  # (n_codes,): IWFKM's q for each level

    @classmethod
    def empty(cls, layout: Layout, column_costs: Array) -> "Prototypes":
        """No centres yet."""
        n_numbers = len(column_costs) - layout.n_categorical
        modes = np.zeros((0, layout.n_categorical), np.int64)
        means = np.zeros((0, n_numbers))
        return cls(layout, modes, means, column_costs)

    @property
    def k(self) -> int:
        return len(self.modes)

    @cached_property
    def centres(self) -> Centres:
        """The prototypes as tables of costs."""
        layout = self.layout
        table = mismatch_table(self.modes, layout.offsets, layout.first_level, self.column_costs)
        if self.commonness is not None:
            # In IWFKM a mismatch costs the q of the row's level plus the q of the mode.
            mode_commonness = self.commonness[self.modes + layout.offsets[:-1]]
            table *= self.commonness[:, None] + mode_commonness.T[layout.column_of]
        sharpness = HARD if self.fuzziness is None else round(1 / (self.fuzziness - 1), _SHARPNESS_DECIMALS)
        number_costs = self.column_costs[layout.n_categorical :]
        return Centres.of_distances(layout, table, self.means.T, number_costs, sharpness, self.hesitation)

    @cached_property
    def _is_hamming(self) -> bool:
        """Whether a cost is a plain count of mismatches, for which there is a faster kernel."""
        return not self.means.size and self.commonness is None and bool((self.column_costs == 1).all())

    def labels(self, block: Block) -> Array:
        if self._is_hamming:
            return nearest_mode(block.codes, self.modes.astype(block.codes.dtype), self.layout.first_level)
        return self.nearest(block)[0]

    def sufficient_stats(self, block: Block) -> SufficientStats:
        """Assign the rows, and return each cluster's statistics with the objective."""
        if self.fuzziness is not None:
            return self.e_step(block)
        if not self._is_hamming:
            return self.hard_stats(block)
        stats = self.layout.sufficient_stats(block, self.labels(block), self.k)
        return stats._replace(objective=self._count_mismatches(stats))

    def _count_mismatches(self, stats: SufficientStats) -> float:
        """The weight of all cells, less those that are ignored and those that equal their cluster's mode."""
        starts = self.layout.offsets[:-1]
        n_cells = stats.weight_sums.sum() * len(starts)
        n_ignored = sum(stats.counts[starts + code].sum() for code in range(self.layout.first_level))
        mode_counts = stats.counts[starts + self.modes, np.arange(self.k)[:, None]]
        n_matches = (mode_counts * (self.modes > 0)).sum()
        return max(0.0, float(n_cells - n_ignored - n_matches))

    def update_centres(self, stats: SufficientStats) -> "Prototypes":
        """The best centres for these statistics, less those that are empty or the same as an earlier one."""
        modes = top_levels(stats.counts, self.layout.offsets, self.layout.first_level)
        means = stats.means.T if self.means.size else self.means
        updated = replace(self, modes=modes, means=means)

        first_with_centre: dict[bytes, int] = {}
        for cluster in np.flatnonzero(stats.weight_sums > NEGLIGIBLE_WEIGHT).tolist():
            first_with_centre.setdefault(modes[cluster].tobytes() + means[cluster].tobytes(), cluster)
        if len(first_with_centre) == self.k:
            return updated
        return updated.select(np.array(list(first_with_centre.values())))

    def append(self, rows: Block) -> "Prototypes":
        """With a further centre on each of the rows."""
        codes = rows.codes.T
        new_modes = np.where(codes >= self.layout.first_level, codes, 0)
        return replace(self, modes=np.vstack([self.modes, new_modes]), means=np.vstack([self.means, rows.numbers.T]))

    def state(self) -> bytes:
        """All that an iteration can change, as bytes to compare or hash."""
        return self.modes.tobytes() + self.means.tobytes() + self.column_costs.tobytes()

    def select(self, clusters: Array) -> "Prototypes":
        return replace(self, modes=self.modes[clusters], means=self.means[clusters])

    def has_shapes_for(self, layout: Layout, numbers: int) -> bool:
        widths = np.diff(layout.offsets)
        return (
            np.array_equal(self.layout.offsets, layout.offsets)
            and self.modes.shape[1:] == (layout.n_categorical,)
            and self.modes.dtype == np.int64
            and self.k > 0
            and bool(((self.modes >= 0) & (self.modes < widths)).all())
            and self.means.shape == (self.k, numbers)
            and self.column_costs.shape == (layout.n_categorical + numbers,)
            and (self.commonness is None or self.commonness.shape == (layout.offsets[-1],))
            and (self.fuzziness is None or self.fuzziness > 1)
        )
