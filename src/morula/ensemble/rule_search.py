"""The wiring of the automata: a membrane for each pair of rules, and the best silhouette wins."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from morula.arrays import Array
from morula.automata.primary import Automaton
from morula.membranes import Cell, PSystem, Steps, Work
from morula.modes.lloyd import settle
from morula.modes.means import Means
from morula.quality.silhouette import euclidean_silhouette


class _Candidate(NamedTuple):
    silhouette: float
    labels: Array
    centres: Means
    rules: tuple[str, ...]


@dataclass(frozen=True, repr=False)
class RuleSearch:
    """The rules of the membranes. The system is run on (procedure, sample in the space, all rows in the space)."""

    none: Means
    refine: bool

    def system(self, pairs: list[list[Automaton]], *, with_ward: bool) -> PSystem:
        system = PSystem(output="best")
        system.add("best", self.best)
        for number, rules in enumerate(pairs, 1):
            system.add(f"pair{number}", self.pair, inside="best", objects=rules)
        if with_ward:
            system.add("ward", self.ward, inside="best", objects=pairs[0][:1])
        return system

    def pair(self, cell: Cell) -> Steps[list[_Candidate]]:
        labels = yield Work(partial(cell.data[0].labels, cell.objects))
        return [(yield from self._scored(cell, labels, tuple(map(str, cell.objects[:2]))))]

    def ward(self, cell: Cell) -> Steps[list[_Candidate]]:
        labels = yield Work(partial(cell.data[0].ward, cell.objects[0]))
        return [(yield from self._scored(cell, labels, (str(cell.objects[0]), "ward")))]

    def _scored(self, cell: Cell, labels: Array, rules: tuple[str, ...]) -> Steps[_Candidate]:
        procedure, sample, _ = cell.data
        block = sample.gather()
        centres = self.none.moved(self.none.layout.tally(block, labels.astype(np.int32), int(labels.max()) + 1))
        if self.refine:
            centres = (yield from settle(sample, centres, procedure.k)).centres
            labels = centres.nearest(block)[0]
        silhouette = yield Work(partial(euclidean_silhouette, procedure.points, labels.astype(np.int64), block.weights))
        return _Candidate(silhouette, labels, centres, rules)

    def best(self, cell: Cell) -> Steps[list[Any]]:
        procedure, _, rows = cell.data
        winner = max(cell.objects, key=lambda candidate: (candidate.centres.k, round(candidate.silhouette, 12)))
        if self.refine:
            settled = yield from settle(rows, winner.centres, procedure.k, tolerance=1e-5)
            winner = winner._replace(centres=settled.centres.select(np.argsort(-settled.tally.mass, kind="stable")))
        return [winner, [(*candidate.rules, candidate.silhouette) for candidate in cell.objects]]
