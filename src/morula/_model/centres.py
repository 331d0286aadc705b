"""A centre is a column of costs, so one kernel assigns rows for every method."""

from typing import Any, Self

import msgspec
import numpy as np

from morula._blocks.block import Block
from morula._kernels import costs as kernel
from morula._model.layout import Layout, SufficientStats
from morula._types import Array

LIKELIHOOD = 0.0  # the sharpness that marks costs as negative log likelihoods
HARD = 10.0  # hard methods report doubt as the memberships of fuzzy k-modes with α = 1.1


class Predictor(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """What a fit leaves behind to put rows in clusters."""

    @property
    def centres(self) -> "Centres":
        raise NotImplementedError

    @property
    def k(self) -> int:
        return len(self.centres.bias)

    def select(self, clusters: Array) -> Self:
        """Only these clusters, in this order."""
        raise NotImplementedError

    def fits(self, layout: Layout, numbers: int) -> bool:
        """Whether the arrays have the shapes for such blocks. Kernels do not check bounds, so loading does."""
        raise NotImplementedError

    def typical_numbers(self) -> Array:
        """[number, ...]: some values that are usual for each scaled feature."""
        means: Array = self.centres.normal[0::3]
        return means

    def seen(self, block: Block) -> Block:
        """The block as the centres see it."""
        return block

    def evaluate_costs(self, block: Block, wanted: int) -> tuple[Any, ...]:
        c, block = self.centres, self.seen(block)
        model = c.bias[None], c.table, c.normal, c.precision_cholesky, (float(c.sharpness), float(c.hesitation))
        return kernel.evaluate_costs(block.codes, block.numbers, block.weights, c.layout.offsets, *model, wanted)

    def labels(self, block: Block) -> Array:
        return self.nearest(block)[0]

    def nearest(self, block: Block) -> tuple[Array, Array]:
        """Each row's cluster, and its cost there."""
        labels, lowest, *_ = self.evaluate_costs(block, kernel.NEAREST)
        return labels, lowest

    def costs(self, block: Block) -> Array:
        """[row, cluster]"""
        costs: Array = self.evaluate_costs(block, kernel.COSTS)[2]
        return costs

    def memberships(self, block: Block) -> Array:
        """[row, cluster], summing to 1 for each row."""
        memberships: Array = self.evaluate_costs(block, kernel.MEMBERSHIPS)[2]
        return memberships

    def predict_with_confidence(self, block: Block) -> tuple[Array, Array, Array]:
        """Each row's cluster, its cost there, and its membership there."""
        labels, lowest, per_row, *_ = self.evaluate_costs(block, kernel.CONFIDENCE)
        return labels, lowest, per_row[:, 0]

    def row_objectives(self, block: Block) -> Array:
        """Each row's part of the soft objective: Σ u^α d, or the negative log likelihood."""
        objectives: Array = self.evaluate_costs(block, kernel.OBJECTIVE)[2][:, 0]
        return objectives

    def e_step(self, block: Block) -> SufficientStats:
        return SufficientStats(*self.evaluate_costs(block, kernel.TALLY)[3:])

    def hard_stats(self, block: Block) -> SufficientStats:
        labels, lowest = self.nearest(block)
        objective = float((lowest * block.weights if len(block.weights) else lowest).sum())
        return self.centres.layout.sufficient_stats(block, labels, self.k)._replace(objective=objective)


class Centres(Predictor, frozen=True, tag="Centres"):
    """See kernels/sweep.py for the tables. Memberships go as cost^-sharpness, or as e^-cost for LIKELIHOOD."""

    layout: Layout
    bias: Array
    table: Array
    normal: Array
    precision_cholesky: Array = msgspec.field(name="whiten")
    sharpness: float = HARD
    hesitation: float = 0.0

    @classmethod
    def of_distances(
        cls,
        layout: Layout,
        table: Array,
        means: Array,
        costs: Array,
        sharpness: float,
        hesitation: float = 0.0,
    ) -> "Centres":
        """Level costs plus weighted squared gaps from `means[column, cluster]`."""
        k = table.shape[1]
        normal = np.zeros((3 * len(means), k))
        if len(means):
            normal[0::3], normal[1::3] = np.where(np.isnan(means), 0, means), costs[:, None]
        return cls(layout, np.zeros(k), table, normal, np.zeros((0, k)), sharpness, hesitation)

    @property
    def centres(self) -> "Centres":
        return self

    def select(self, clusters: Array) -> "Centres":
        tables = {
            name: getattr(self, name).take(clusters, -1) for name in ("bias", "table", "normal", "precision_cholesky")
        }
        return msgspec.structs.replace(self, **tables)

    def fits(self, layout: Layout, numbers: int) -> bool:
        k = self.bias.size
        return (
            np.array_equal(self.layout.offsets, layout.offsets)
            and self.bias.shape == (k,) != (0,)
            and self.table.shape == (layout.offsets[-1], k)
            and self.normal.shape == (3 * numbers, k)
            and self.precision_cholesky.shape in ((0, k), (numbers * (numbers + 1) // 2, k))
        )
