"""One partition from anyone's partitions: k-means on their one-hot labels, in memory linear in the rows."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from morula.blocks.rows import Rows
from morula.ensemble.dna import dna_consensus
from morula.genetic.evolve import Schedule
from morula.geometry.space import Space
from morula.membranes import Cell, Steps
from morula.methods.base import Found
from morula.methods.kmodes import levels_space
from morula.methods.starts import MultiStart, search_sample
from morula.modes.lloyd import best, settle
from morula.modes.means import Means
from morula.table.schema import Schema


@dataclass(repr=False, eq=False, kw_only=True)
class ConsensusMethod(MultiStart):
    name = "consensus"
    prefer = "categorical"
    reads_labels = True

    n_init: int = 20
    search_by: str = "restarts"

    def lightened(self) -> Self:
        return replace(super().lightened(), search_by="restarts")

    def search(self, schema: Schema, rows: Rows) -> Found:
        self._require_among("search_by", "restarts", "dna")
        space = levels_space(schema, rows, self.column_weights, 3, self.missing)
        method = replace(self, n_init=1) if self.search_by == "dna" else self
        system = method._system(schema, space, partial(self.start, space), self.choose)
        outcome, details = self._run(system, rows.view(space.project))
        return Found(space, outcome.objects[0].centres.centres, details)

    def start(self, space: Space, cell: Cell) -> Steps[list[Any]]:
        none, sample = Means.none(space.layout, space.weights), search_sample(cell.data, self.n_clusters)
        if self.search_by == "dna":
            return [(yield from dna_consensus(sample, none, self.n_clusters, 100, 0.7, 0.01, Schedule(), cell.rng))[0]]
        start = none.joined((yield from self._first_rows(space, cell)))
        return [(yield from settle(sample, start, self.n_clusters, self.max_iter))]

    def choose(self, cell: Cell) -> Steps[list[Any]]:
        return [(yield from settle(cell.data, best(cell.objects).centres, self.n_clusters, self.max_iter))]
