"""Methods that move centres from several starts, each in a membrane of its own, and keep the best."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from morula._blocks.block import Block, join
from morula._blocks.local import MemoryBackend
from morula._blocks.rows import Rows
from morula._methods.base import Method
from morula._methods.seeding import SEEDINGS, plus_plus
from morula._model.space import Space
from morula._table.encode import encode
from morula._table.frames import source_of
from morula._table.new_plans import NewRows
from morula._table.scan import scan_part
from morula._table.schema import Schema
from morula.errors import MorulaError
from morula.membranes import Cell, PSystem, Rule, Steps, Work


@dataclass(repr=False, eq=False, kw_only=True)
class MultiStart(Method):
    init: Any = "k-means++"
    n_init: int = 10
    max_iter: int = 100
    missing: str = "ignore"

    def _lightened(self) -> Self:
        return replace(self, n_init=min(self.n_init, 3), init=self.init if isinstance(self.init, str) else "k-means++")

    def _system(self, schema: Schema, space: Space, start: Rule, choose: Rule) -> PSystem:
        self._require_whole(1, "n_init", "max_iter")
        system = PSystem(output="best")
        system.add("best", choose)
        if not isinstance(self.init, str):
            given = space.project(self._given_centres(schema.for_prediction(), schema))
            system.add("start", start, inside="best", objects=[given])
            return system
        if self.init.lower() not in SEEDINGS:
            raise MorulaError(f"init must be centres or one of {', '.join(map(repr, SEEDINGS))}, not {self.init!r}.")
        for number in range(self.n_init):
            # Cao's start is always the same, so it is made once.
            seeding = plus_plus if number and self.init.lower() == "cao" else SEEDINGS[self.init.lower()]
            system.add(f"start{number + 1}", start, inside="best", objects=[seeding])
        return system

    def _given_centres(self, fitted: Schema, schema: Schema) -> Block:
        source = source_of(self.init)
        shown = [column.name for column in schema.columns if column.role == "fit" or column.kind == "constant"]
        if not source.named and len(source.names) == len(shown):
            source = replace(source, names=shown, named=True)
        plans = NewRows(fitted, source, MemoryBackend(1)).plans(from_all_rows=True)
        centres = join([encode(fitted, scan_part(plans, 0, part)) for part in source.parts])
        if centres.size != self.n_clusters:
            raise MorulaError(f"init holds {centres.size} centres, but n_clusters is {self.n_clusters}.")
        return centres

    def _first_rows(self, space: Space, cell: Cell) -> Steps[Block]:
        (start,) = cell.objects
        if isinstance(start, Block):
            return start
        sample = search_sample(cell.data, self.n_clusters).gather()
        rows: Block = yield Work(partial(start, sample, space.layout, space.weights, self.n_clusters, cell.rng))
        return rows


def search_sample(rows: Rows, k: int) -> Rows:
    """The rows on which a large table is searched before all of it is used."""
    small_sample = rows.small_sample()
    return small_sample if small_sample is rows or small_sample.total_weight >= 50 * k else rows.sample(50 * k)
