"""A fit with the sample that it came from, which is all that is needed to go on from it."""

from dataclasses import dataclass

import numpy as np

from morula._blocks.block import Block
from morula._blocks.rows import Rows
from morula._methods.base import MixtureSample
from morula._methods.em import Mixture, fit_keeping_classes, soft_start
from morula._methods.lloyd import Means, Solution
from morula._methods.seeding import plus_plus
from morula._model.centres import Centres, Predictor
from morula._model.space import Space
from morula._types import Array
from morula.membranes import Steps, together

_N_STARTS = 6
_MAX_ITER = 30
_TOLERANCE = 1e-3
_MIN_RELATIVE_SIZE = 0.1  # a start that ends with a class this small beside an average one has only found outliers


@dataclass(frozen=True)
class Clustering:
    space: Space
    predictor: Predictor
    rows: Rows  # a sample of the table's own rows
    mixture: MixtureSample | None = None  # if the method can add and remove classes

    def labels(self, block: Block) -> Array:
        """For a block of the table."""
        return self.predictor.labels(self.space.project(block))


def best_of_starts(rows: Rows, family: Mixture, k: int, rng: np.random.Generator) -> Steps[Solution[Centres]]:
    """The likeliest mixture from a few starts, among those with k classes of some size if there are any."""
    block = rows.gather()
    no_means = Means.empty(family.layout, family.weights)
    seeds = [no_means.append(plus_plus(block, family.layout, family.weights, k, rng)) for _ in range(_N_STARTS)]
    starts = yield from together([soft_start(rows, family, means) for means in seeds])
    solutions = yield from together(
        [fit_keeping_classes(rows, family, start, _MAX_ITER, _TOLERANCE) for start in starts]
    )

    def rank(solution: Solution[Centres]) -> tuple[int, bool, float]:
        sizes = np.bincount(solution.centres.labels(block), block.weights, k)
        return -int(np.count_nonzero(sizes)), sizes.min() < _MIN_RELATIVE_SIZE * sizes.mean(), solution.objective

    return min(solutions, key=rank)


def projected_rows(space: Space, block: Block) -> Rows:
    return Rows.of(block, is_unique=True).view(space.project)
