"""A battery of rating items, with each person's level and spread set apart from the pattern of their answers."""

import msgspec
import numpy as np

from morula._kernels.ratings import split_ratings
from morula._types import Array

MIN_ANSWERS = 3


class Battery(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Turns some scaled features into a pattern, and gives the level as one more feature.

    The items come with a common centre, in units of the usual spread of one person's answers. For a row that answered
    n of them, the level is the mean of answer - item mean, and the pattern is (answer - level) / spread, where
    spread² = (Σ (answer - level)² + prior_answers) / (n - 1 + prior_answers).
    """

    items: Array  # (n_items,): indices among the space's scaled features
    item_means: Array  # (n_items,)
    level_scale: float  # the level is divided by this
    prior_answers: float  # of the usual spread. With many, nobody's own spread counts for much
    weight: float = 1.0  # of the level
    min_answers: int = MIN_ANSWERS  # a row with fewer has no level, and keeps its answers as they are

    def apply(self, numbers: Array, level_index: int) -> None:
        """Change the items of `numbers` (n_numbers, n_rows) in place, and write the level."""
        split_ratings(
            self.items,
            self.item_means,
            self.level_scale,
            self.prior_answers,
            self.min_answers,
            level_index,
            out=numbers,
        )

    def fits(self, n_scaled: int) -> bool:
        are_items_features = self.items.dtype == np.int64 and bool(((self.items >= 0) & (self.items < n_scaled)).all())
        are_positive = min(self.level_scale, self.prior_answers, self.min_answers) > 0
        return are_items_features and are_positive and self.items.shape == self.item_means.shape == (self.items.size,)
