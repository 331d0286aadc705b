"""A mixture that also looks at the outcome which a row's own cells predict, so that new rows need no outcome."""

import msgspec
import numpy as np

from morula._blocks.block import Block
from morula._model.centres import Centres, Predictor
from morula._model.layout import Layout
from morula._types import Array


class Scores(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Predictions that add up an effect for each column. A category has a score for each level, and a number one."""

    level_effects: Array  # (n_scores, n_codes)
    knots: Array  # (n_numbers, n_knots), rising
    knot_effects: Array  # (n_scores, n_numbers, n_knots): straight between knots, level beyond them, 0 for a blank
    bounds: Array  # (n_scores, 2): each sum is clipped to these

    def predict(self, block: Block, layout: Layout) -> Array:
        """Of shape (n_scores, n_rows), for a projected block."""
        scores = np.zeros((len(self.bounds), block.size))
        for score, level_effects, knot_effects in zip(scores, self.level_effects, self.knot_effects, strict=True):
            for codes, offset in zip(block.codes, layout.offsets, strict=False):
                score += level_effects[offset:].take(codes)
            for numbers, knots, effects in zip(block.numbers, self.knots, knot_effects, strict=True):
                score += np.nan_to_num(np.interp(numbers, knots, effects), copy=False)
        return scores.clip(self.bounds[:, :1], self.bounds[:, 1:])

    def appended_to(self, block: Block, layout: Layout) -> Block:
        return block._replace(numbers=np.vstack([block.numbers, self.predict(block, layout)]))

    def fits(self, layout: Layout, numbers: int) -> bool:
        n_scores = len(self.bounds)
        return (
            self.bounds.shape == (n_scores, 2)
            and self.level_effects.shape == (n_scores, layout.offsets[-1])
            and self.knots.shape == (numbers, max(1, self.knots.shape[-1]))
            and self.knot_effects.shape == (n_scores, *self.knots.shape)
        )


class Steered(Predictor, frozen=True, tag="Steered"):
    """Classes over the space's features, with the scores as further numbers."""

    scores: Scores
    weight: float  # of each score
    classes: Centres

    @property
    def centres(self) -> Centres:
        return self.classes

    def typical_numbers(self) -> Array:
        return self.classes.typical_numbers()[: len(self.scores.knots)]

    def transform(self, block: Block) -> Block:
        return self.scores.appended_to(block, self.classes.layout)

    def with_centres(self, centres: Centres) -> "Steered":
        return Steered(self.scores, self.weight, centres)

    def select(self, clusters: Array) -> "Steered":
        return self.with_centres(self.classes.select(clusters))

    def has_shapes_for(self, layout: Layout, numbers: int) -> bool:
        return self.scores.fits(layout, numbers) and self.classes.has_shapes_for(
            layout, numbers + len(self.scores.bounds)
        )
