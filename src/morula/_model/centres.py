"""The base of all predictors. A centre is a column of costs, so one kernel assigns rows for every method."""

from typing import Self

import msgspec
import numpy as np

from morula._blocks.block import Block
from morula._kernels.costs import (
    CONFIDENCE,
    COSTS,
    MEMBERSHIPS,
    NEAREST,
    OBJECTIVE,
    STATS,
    Evaluation,
    evaluate_costs,
)
from morula._model.layout import Layout, SufficientStats
from morula._types import Array

# Two values of `Centres.sharpness`.
LIKELIHOOD = 0.0  # marks the costs as negative log likelihoods
HARD = 10.0  # hard methods report their confidence as the memberships of fuzzy k-modes with α = 1.1


class Predictor(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """What a fit leaves behind to put rows in clusters. A subclass gives `centres`, `select` and `has_shapes_for`."""

    @property
    def centres(self) -> "Centres":
        """The tables of costs by which rows are assigned."""
        raise NotImplementedError

    @property
    def k(self) -> int:
        return len(self.centres.bias)

    def select(self, clusters: Array) -> Self:
        """Only these clusters, in this order."""
        raise NotImplementedError

    def has_shapes_for(self, layout: Layout, numbers: int) -> bool:
        """Whether the arrays suit blocks with this layout and this many numeric columns.

        Kernels do not check bounds, so this is checked when a model is loaded.
        """
        raise NotImplementedError

    def typical_numbers(self) -> Array:
        """Some values that are usual for each scaled feature, of shape (n_numbers, n_values)."""
        means: Array = self.centres.normal[0::3]
        return means

    def transform(self, block: Block) -> Block:
        """The block in the columns that `centres` is defined on."""
        return block

    def with_centres(self, centres: "Centres") -> "Predictor":
        """With other classes. Only a mixture has this."""
        raise NotImplementedError

    def after_edits(self, labels: Array, block: Block) -> Array:
        """Where rows that the fit itself put in these clusters are now."""
        return labels

    def evaluate_costs(self, block: Block, wanted: int) -> Evaluation:
        """Run the kernel. `wanted` is one of the constants of `_kernels.costs`."""
        centres = self.centres
        block = self.transform(block)
        fields = evaluate_costs(
            block.codes,
            block.numbers,
            block.weights,
            centres.layout.offsets,
            centres.bias[None],
            centres.table,
            centres.normal,
            centres.precision_cholesky,
            centres.is_likelihood,
            float(centres.sharpness),
            float(centres.hesitation),
            wanted,
        )
        return Evaluation._make(fields)

    def labels(self, block: Block) -> Array:
        """Each row's cluster, of shape (n_rows,)."""
        labels, _ = self.nearest(block)
        return labels

    def nearest(self, block: Block) -> tuple[Array, Array]:
        """Each row's cluster, and its cost there."""
        result = self.evaluate_costs(block, NEAREST)
        return result.labels, result.lowest_costs

    def costs(self, block: Block) -> Array:
        """Costs of shape (n_rows, k)."""
        return self.evaluate_costs(block, COSTS).per_row

    def memberships(self, block: Block) -> Array:
        """Memberships of shape (n_rows, k), which sum to 1 in each row."""
        return self.evaluate_costs(block, MEMBERSHIPS).per_row

    def predict_with_confidence(self, block: Block) -> tuple[Array, Array, Array]:
        """Each row's cluster, its cost there, and its membership there."""
        result = self.evaluate_costs(block, CONFIDENCE)
        return result.labels, result.lowest_costs, result.per_row[:, 0]

    def row_objectives(self, block: Block) -> Array:
        """Each row's part of the soft objective: Σ u^α d, or the negative log likelihood."""
        return self.evaluate_costs(block, OBJECTIVE).per_row[:, 0]

    def e_step(self, block: Block) -> SufficientStats:
        """The statistics with each row shared among the clusters by its responsibilities."""
        result = self.evaluate_costs(block, STATS)
        return SufficientStats(result.weight_sums, result.counts, result.moments, result.cross, result.objective)

    def hard_stats(self, block: Block) -> SufficientStats:
        """The statistics with each row wholly in its nearest cluster."""
        labels, costs = self.nearest(block)
        if len(block.weights):
            costs = costs * block.weights
        stats = self.centres.layout.sufficient_stats(block, labels, self.k)
        return stats._replace(objective=float(costs.sum()))


class Centres(Predictor, frozen=True, tag="Centres"):
    """The tables of costs that `_kernels.costs` describes.

    Memberships are in proportion to e^-cost if `is_likelihood`, and else to cost^-sharpness.
    """

    # The tag and the stored names of these fields are keys in model files. To rename a field, keep its stored name
    # with `msgspec.field(name=...)`.
    layout: Layout
    bias: Array  # (k,)
    table: Array  # (n_levels, k)
    normal: Array  # (3 * n_numbers, k)
    precision_cholesky: Array = msgspec.field(name="whiten")  # (n_numbers * (n_numbers + 1) / 2, k), or (0, k)
    sharpness: float = HARD  # 1 / (α - 1) for the fuzziness α, or LIKELIHOOD
    hesitation: float = 0.0  # the parameter of Yager's complement, or 0 for ordinary fuzzy sets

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
        """The level costs of `table`, plus squared differences from `means` (n_numbers, k) weighted by `costs`."""
        k = table.shape[1]
        normal = np.zeros((3 * len(means), k))
        if len(means):
            normal[0::3] = np.where(np.isnan(means), 0, means)
            normal[1::3] = costs[:, None]
        return cls(layout, np.zeros(k), table, normal, np.zeros((0, k)), sharpness, hesitation)

    @property
    def centres(self) -> "Centres":
        return self

    @property
    def is_likelihood(self) -> bool:
        """Whether the costs are negative log likelihoods, and not distances."""
        return self.sharpness == LIKELIHOOD

    def with_centres(self, centres: "Centres") -> "Centres":
        return centres

    def select(self, clusters: Array) -> "Centres":
        return msgspec.structs.replace(
            self,
            bias=self.bias.take(clusters, axis=-1),
            table=self.table.take(clusters, axis=-1),
            normal=self.normal.take(clusters, axis=-1),
            precision_cholesky=self.precision_cholesky.take(clusters, axis=-1),
        )

    def has_shapes_for(self, layout: Layout, numbers: int) -> bool:
        k = self.bias.size
        triangle_size = numbers * (numbers + 1) // 2
        return (
            k > 0
            and np.array_equal(self.layout.offsets, layout.offsets)
            and self.bias.shape == (k,)
            and self.table.shape == (layout.offsets[-1], k)
            and self.normal.shape == (3 * numbers, k)
            and self.precision_cholesky.shape in ((0, k), (triangle_size, k))
        )
