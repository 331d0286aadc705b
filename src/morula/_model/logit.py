"""A multinomial logit: each cluster has a score that adds up an effect for each column, and the highest wins."""

import numpy as np

from morula._blocks.block import Block
from morula._model.centres import Predictor
from morula._model.layout import Layout
from morula._model.steered import Scores
from morula._types import Array


class Logit(Predictor, frozen=True, tag="Logit"):
    """A row's cost in a cluster is the cluster's bias less its score."""

    layout: Layout
    bias: Array  # (k,)
    scores: Scores

    @property
    def k(self) -> int:
        return len(self.bias)

    def typical_numbers(self) -> Array:
        return self.scores.knots

    def costs(self, block: Block) -> Array:
        costs: Array = self.bias - self.scores.predict(block, self.layout).T
        return costs

    def nearest(self, block: Block) -> tuple[Array, Array]:
        costs = self.costs(block)
        return costs.argmin(axis=1).astype(np.int32), costs.min(axis=1)

    def memberships(self, block: Block) -> Array:
        return softmax(-self.costs(block))

    def predict_with_confidence(self, block: Block) -> tuple[Array, Array, Array]:
        costs = self.costs(block)
        return costs.argmin(axis=1).astype(np.int32), costs.min(axis=1), softmax(-costs).max(axis=1)

    def has_shapes_for(self, layout: Layout, numbers: int) -> bool:
        return (
            np.array_equal(self.layout.offsets, layout.offsets)
            and self.bias.shape == (len(self.scores.bounds),) != (0,)
            and self.scores.fits(layout, numbers)
        )


def softmax(scores: Array) -> Array:
    """Along the last axis."""
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    shares: Array = odds / odds.sum(axis=-1, keepdims=True)
    return shares
