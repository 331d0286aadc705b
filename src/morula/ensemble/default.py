"""The wiring of the default method: members of several kinds, a spectral consensus, and one mixture to hold it.

Members have more clusters than are wanted. Where they agree to cut is a real boundary; their spare cuts differ
and cancel out. The mixture starts from the consensus, and is all that a saved model needs.
"""

from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle, islice
from typing import Any

import numpy as np

from morula.arrays import Array
from morula.blocks.block import Block
from morula.blocks.rows import Rows
from morula.ensemble.preparation import Prepared
from morula.ensemble.spectral import spectral_consensus
from morula.geometry.centres import Centres
from morula.geometry.features import weighted_quantiles
from morula.membranes import Cell, PSystem, Steps, Work
from morula.modes.lloyd import settle
from morula.modes.means import Means
from morula.modes.mixture import Mixture, classes_in_use, expect_maximise, from_labels, soft_start, with_k_classes
from morula.modes.seeding import plus_plus

MEMBER_ROWS = 2_000

_MEMBER_STEPS, _MEMBER_TOLERANCE = 15, 2e-3


@dataclass(frozen=True, repr=False)
class Ensemble:
    """The rules of the system, which is run on a folded sample in the prepared space."""

    prepared: Prepared
    k: int

    def system(self, members: int) -> PSystem:
        system = PSystem(output="model")
        kinds = [self.latent_class, self.latent_class, self.latent_class, self.k_means]
        if self.prepared.mixture.correlated:
            kinds = [self.own_shape, self.common_shape, self.own_shape, self.common_shape, self.latent_class]
        for kind in dict.fromkeys(kinds):
            system.add(kind.__name__)
        system.add("trim", self.trim)
        for number, kind in enumerate(islice(cycle(kinds), members), 1):
            system.connect("trim", system.add(f"member{number}", kind, inside=kind.__name__))
        system.add("consensus", self.consensus, inside=[kind.__name__ for kind in dict.fromkeys(kinds)])
        for source in ["trim", *(kind.__name__ for kind in dict.fromkeys(kinds))]:
            system.connect(source, "consensus")
        system.connect("consensus", system.add("model", self.model))
        return system

    def members_worth_running(self, rows: int) -> int:
        """More members make seeds agree more, so cheap ones are many."""
        space, numbers = self.prepared.space, len(self.prepared.space.scaled)
        cells = len(space.coded) + (numbers**2 / 4 if self.prepared.mixture.correlated else numbers)
        return int(np.clip(1e7 / (rows * (10 + cells) * -(-self.k // 5)), 60, 120))

    def trim(self, cell: Cell) -> Steps[list[Rows]]:
        """Set aside the rows that even a rich mixture cannot explain, or they would claim clusters."""
        block, family = cell.data.gather(), self.prepared.mixture
        if not len(block.numbers) or block.size < 20 * self.k:
            return [cell.data]
        start = yield from soft_start(cell.data, family, (yield from self.start(cell.data, cell.rng, self.k + 4)), 3)
        rich = yield from expect_maximise(cell.data, family, start, _MEMBER_STEPS, _MEMBER_TOLERANCE)
        costs = rich.centres.row_objectives(block)
        low, high, cap = weighted_quantiles(costs, block.weights, np.array([0.25, 0.75, 0.93]))
        kept = np.flatnonzero(costs <= max(cap, high + 2 * (high - low)))
        return [Rows.of(block.take(kept), cell.data.threads, folded=True)]

    def latent_class(self, cell: Cell) -> Steps[list[Array]]:
        return (yield from self._mixture(cell, self.prepared.separate))

    def own_shape(self, cell: Cell) -> Steps[list[Array]]:
        return (yield from self._mixture(cell, replace(self.prepared.mixture, pooling=0.1)))

    def common_shape(self, cell: Cell) -> Steps[list[Array]]:
        return (yield from self._mixture(cell, replace(self.prepared.mixture, pooling=0.6)))

    def k_means(self, cell: Cell) -> Steps[list[Array]]:
        (rows,) = cell.objects
        start = yield from self.start(rows, cell.rng, self._spare_k(cell))
        settled = yield from settle(rows, start, None, _MEMBER_STEPS, tolerance=1e-3)
        return [settled.centres.nearest(rows.gather())[0]]

    def start(self, rows: Rows, rng: np.random.Generator, k: int) -> Steps[Means]:
        """Far-apart rows. Some starts look mostly at one column that has a valley, which noise would drown."""
        layout, costs, split = (
            self.prepared.space.layout,
            self.prepared.distance_costs.copy(),
            self.prepared.split_columns,
        )
        if split and rng.random() < 1 / (1 + len(split)):
            costs[layout.columns + rng.choice(split)] += 10 * costs.sum()
        seeds: Block = yield Work(partial(plus_plus, rows.gather(), layout, costs, k, rng))
        return Means.none(layout, costs).joined(seeds)

    def consensus(self, cell: Cell) -> Steps[list[Any]]:
        rows, *partitions = cell.objects
        return [
            rows,
            (yield from spectral_consensus(np.array(partitions), rows.gather().weights, self.k, cell.rng)),
        ]

    def model(self, cell: Cell) -> Steps[list[Centres]]:
        (rows, labels), family = cell.objects, self.prepared.mixture
        start = from_labels(rows.gather(), family, labels)
        settled = yield from expect_maximise(rows, family, start, 60, 1e-5)
        if classes_in_use(settled.centres, rows.gather()) < start.k:
            settled = yield from expect_maximise(rows, family, start, 1, 0)
        return [(yield from with_k_classes(cell.data, family, settled, self.k)).centres]

    def _spare_k(self, cell: Cell) -> int:
        return int(cell.rng.integers(self.k, self.k + min(self.k, 20) + 2))

    def _mixture(self, cell: Cell, family: Mixture) -> Steps[list[Array]]:
        (rows,) = cell.objects
        start = yield from soft_start(rows, family, (yield from self.start(rows, cell.rng, self._spare_k(cell))), 3)
        settled = yield from expect_maximise(rows, family, start, _MEMBER_STEPS, _MEMBER_TOLERANCE)
        return [settled.centres.labels(rows.gather())]
