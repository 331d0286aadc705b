"""k-modes and k-prototypes."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from morula.arrays import Array
from morula.blocks.block import Block
from morula.blocks.rows import Rows
from morula.geometry.space import Scaling, Space, build_space, column_weights, has_order
from morula.membranes import Cell, Steps
from morula.methods.base import Found
from morula.methods.starts import MultiStart, search_sample
from morula.modes.lloyd import Settled, best, settle, settle_by_size
from morula.modes.prototypes import Prototypes
from morula.table.schema import Schema


@dataclass(repr=False, eq=False, kw_only=True)
class PrototypeMethod(MultiStart):
    """Settle each start on a sample, then on all rows. Subclasses give the space and the kind of centre."""

    # Where a pass is dear, starts are compared on the sample and only the best goes on.
    _finishes_every_start: ClassVar[bool] = False

    def search(self, schema: Schema, rows: Rows) -> Found:
        space = self._space(schema, rows)
        rows = rows.view(space.project)
        system = self._system(
            schema, space, partial(self.start, space, self._none(space, rows)), partial(self.choose, space)
        )
        outcome, details = self._run(system, rows)
        (settled,) = outcome.objects
        details |= {"cost": settled.objective, "n_iter": settled.iterations} | self._details(space, settled.centres)
        return Found(space, settled.centres, details)

    def start(self, space: Space, none: Prototypes, cell: Cell) -> Steps[list[Any]]:
        rows, sample = cell.data, search_sample(cell.data, self.n_clusters)
        centres = none.joined((yield from self._first_rows(space, cell)))
        if sample is not rows and not isinstance(cell.objects[0], Block):
            rehearsed = yield from self._settle(space, sample, centres)
            if not self._finishes_every_start:
                return [rehearsed]
            centres = rehearsed.centres
        return [(yield from self._settle(space, rows, centres))]

    def choose(self, space: Space, cell: Cell) -> Steps[list[Any]]:
        rows, settled = cell.data, best(cell.objects)
        if (
            not self._finishes_every_start
            and isinstance(self.init, str)
            and search_sample(rows, self.n_clusters) is not rows
        ):
            settled = yield from self._settle(space, rows, settled.centres)
        return [(yield from settle_by_size(rows, settled, self.n_clusters, self.max_iter))]

    def _space(self, schema: Schema, rows: Rows) -> Space:
        raise NotImplementedError

    def _none(self, space: Space, rows: Rows) -> Prototypes:
        return Prototypes.none(space.layout, space.weights)

    def _settle(self, space: Space, rows: Rows, centres: Prototypes) -> Steps[Settled[Prototypes]]:
        return settle(rows, centres, self.n_clusters, self.max_iter)

    def _details(self, space: Space, centres: Prototypes) -> dict[str, Array | dict[str, float]]:
        return {}


@dataclass(repr=False, eq=False, kw_only=True)
class KModesMethod(PrototypeMethod):
    name = "kmodes"
    prefer = "categorical"
    _finishes_every_start = True

    init: Any = "cao"
    n_bins: int = 3

    def _space(self, schema: Schema, rows: Rows) -> Space:
        self._require_whole(2, "n_bins")
        return levels_space(schema, rows, self.column_weights, self.n_bins, self.missing)


@dataclass(repr=False, eq=False, kw_only=True)
class KPrototypesMethod(PrototypeMethod):
    name = "kprototypes"

    gamma: float = 1.0
    scaling: Scaling = "standard"

    def _space(self, schema: Schema, rows: Rows) -> Space:
        self._require_between("gamma", 0, 1e100)
        weights = column_weights(schema, self.column_weights)
        weights |= {c.name: weights[c.name] * self.gamma for c in schema.fitted if c.kind == "categorical"}
        return build_space(
            schema,
            rows,
            weights,
            as_number=has_order,
            scaling=self.scaling,
            missing=self.missing,
        )


def levels_space(schema: Schema, rows: Rows, weights: Any, bins: int, missing: str) -> Space:
    """Every column as levels, numbers in bins."""
    return build_space(
        schema, rows, column_weights(schema, weights), as_number=lambda _: False, bins=bins, missing=missing
    )
