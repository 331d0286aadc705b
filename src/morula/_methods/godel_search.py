"""The search over rules of automata: a membrane for each pair of rules, and the best silhouette wins."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from morula._blocks.rows import Rows
from morula._methods.godel_stages import Automaton, Procedure
from morula._methods.lloyd import Means, lloyd
from morula._types import Array
from morula.membranes import Cell, PSystem, Steps, Work
from morula.metrics._internal import euclidean_silhouette

_SILHOUETTE_DECIMALS = 12  # silhouettes that agree to this many decimals tie, and the first wins
_REFINE_TOLERANCE = 1e-5  # the relative gain at which k-means on all rows stops


class RuleSearchData(NamedTuple):
    """What the system is run on. It is no part of the rules, so that a fitted estimator keeps no rows."""

    procedure: Procedure
    sample: Rows  # the rows that the automata see, in the space
    rows: Rows | None  # all rows in the space, if k-means is to finish on them


class Candidate(NamedTuple):
    rules: tuple[str, str]
    labels: Array  # of the sample
    centres: Means
    silhouette: float


class Choice(NamedTuple):
    best: Candidate
    scores: list[tuple[str, str, float]]  # the two rules and the silhouette of every candidate


@dataclass(frozen=True, repr=False)
class RuleSearch:
    """The P system and its membranes' rules."""

    no_centres: Means
    refine: bool  # whether k-means goes on from the automata's clusters

    def system(self, runs: list[list[Automaton]], *, with_ward: bool) -> PSystem:
        """Each of `runs` is the rules of the two stages, then those in reserve."""
        system = PSystem(output="best")
        system.add("best", self.best)
        for number, automata in enumerate(runs, 1):
            system.add(f"pair{number}", self.pair, inside="best", objects=automata)
        if with_ward:
            first_automaton = runs[0][0]
            system.add("ward", self.ward, inside="best", objects=[first_automaton])
        return system

    def pair(self, cell: Cell) -> Steps[list[Candidate]]:
        data: RuleSearchData = cell.data
        first, second = cell.objects[:2]
        labels = yield Work(partial(data.procedure.labels, cell.objects))
        candidate = yield from self._candidate(data, labels, (str(first), str(second)))
        return [candidate]

    def ward(self, cell: Cell) -> Steps[list[Candidate]]:
        data: RuleSearchData = cell.data
        (automaton,) = cell.objects
        labels = yield Work(partial(data.procedure.ward, automaton))
        candidate = yield from self._candidate(data, labels, (str(automaton), "ward"))
        return [candidate]

    def best(self, cell: Cell) -> Steps[list[Choice]]:
        """Of the candidates with the most clusters, the one with the best silhouette."""
        data: RuleSearchData = cell.data
        candidates: list[Candidate] = cell.objects
        best = max(candidates, key=lambda one: (one.centres.k, round(one.silhouette, _SILHOUETTE_DECIMALS)))
        if data.rows is not None:
            solution = yield from lloyd(data.rows, best.centres, data.procedure.k, tolerance=_REFINE_TOLERANCE)
            best = best._replace(centres=solution.by_size().centres)
        scores = [(*candidate.rules, candidate.silhouette) for candidate in candidates]
        return [Choice(best, scores)]

    def _candidate(self, data: RuleSearchData, labels: Array, rules: tuple[str, str]) -> Steps[Candidate]:
        block = data.sample.gather()
        stats = self.no_centres.layout.sufficient_stats(block, labels.astype(np.int32), int(labels.max()) + 1)
        centres = self.no_centres.update_centres(stats)
        if self.refine:
            solution = yield from lloyd(data.sample, centres, data.procedure.k)
            centres = solution.centres
            labels, _ = centres.nearest(block)
        points = data.procedure.points
        silhouette = yield Work(partial(euclidean_silhouette, points, labels.astype(np.int64), block.weights))
        return Candidate(rules, labels, centres, silhouette)
