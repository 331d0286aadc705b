"""What each cluster's training rows were like, in the user's own values, for comparison with later rows."""

import msgspec
import numpy as np

from morula._blocks.block import Block
from morula._model.layout import Layout, SufficientStats
from morula._numeric import safe_divide
from morula._table.schema import Schema
from morula._types import Array


class TrainingProfile(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Of the fitted columns, in the order of a block. A cluster with no value in a column has a mean of 0 there."""

    counts: Array  # (n_codes, k): the weight of each code of each column that has levels
    bases: Array  # (n_numeric, k): the weight of the rows that have a value
    means: Array  # (n_numeric, k)
    deviations: Array  # (n_numeric, k): standard deviations

    @classmethod
    def of_rows(cls, schema: Schema, block: Block, labels: Array, k: int) -> "TrainingProfile":
        layout, n_numeric = fitted_shape(schema)
        numbers = block.numbers[:n_numeric]
        origins = np.nan_to_num(np.fmin.reduce(numbers, axis=1))  # so that far-off numbers keep their digits
        fitted = block._replace(codes=block.codes[: layout.n_categorical], numbers=numbers - origins[:, None])
        return cls.of_stats(schema, layout.sufficient_stats(fitted, labels, k), origins)

    @classmethod
    def of_stats(cls, schema: Schema, stats: SufficientStats, origins: Array) -> "TrainingProfile":
        """From statistics that start with the fitted columns. Their moments are of each number less its origin."""
        layout, n_numeric = fitted_shape(schema)
        bases, sums, squares = (stats.moments[start : 3 * n_numeric : 3] for start in range(3))
        means = safe_divide(sums, bases)
        variances = (safe_divide(squares, bases) - means**2).clip(0)
        means += origins[:n_numeric, None] * (bases > 0)
        return cls(stats.counts[: layout.offsets[-1]].copy(), bases.copy(), means, np.sqrt(variances))

    def fits(self, schema: Schema, k: int) -> bool:
        layout, n_numeric = fitted_shape(schema)
        of_numbers = (self.bases, self.means, self.deviations)
        return self.counts.shape == (layout.offsets[-1], k) and all(one.shape == (n_numeric, k) for one in of_numbers)


def fitted_shape(schema: Schema) -> tuple[Layout, int]:
    """The layout of the fitted columns that have levels, and the number of the others."""
    widths = [column.width for column in schema.fitted if column.has_levels]
    return Layout.of(widths), len(schema.fitted) - len(widths)
