"""k-modes and k-prototypes."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from morula._blocks.block import Block
from morula._blocks.rows import Rows
from morula._methods.base import SearchResult
from morula._methods.lloyd import Solution, best, lloyd, lloyd_by_size
from morula._methods.multistart import MultiStart, search_sample
from morula._model.prototypes import Prototypes
from morula._model.space import Scaling, Space, build_space, column_weights, has_order, levels_space
from morula._table.schema import Schema
from morula._types import Array
from morula.membranes import Cell, Steps


@dataclass(repr=False, eq=False, kw_only=True)
class PrototypeMethod(MultiStart):
    """Settle each start on a sample, then on all rows. Subclasses give the space and the kind of centre."""

    # Where a pass is dear, starts are compared on the sample and only the best goes on.
    _finishes_every_start: ClassVar[bool] = False

    def _search(self, schema: Schema, rows: Rows) -> SearchResult:
        space = self._space(schema, rows)
        rows = rows.view(space.project)
        system = self._system(
            schema, space, partial(self.start, space, self._empty(space, rows)), partial(self.choose, space)
        )
        outcome, details = self._run(system, rows)
        (solution,) = outcome.objects
        details |= {"cost": solution.objective, "n_iter": solution.iterations} | self._details(space, solution.centres)
        return SearchResult(space, solution.centres, details)

    def start(self, space: Space, empty: Prototypes, cell: Cell) -> Steps[list[Any]]:
        rows, sample = cell.data, search_sample(cell.data, self.n_clusters)
        centres = empty.append((yield from self._first_rows(space, cell)))
        if sample is not rows and not isinstance(cell.objects[0], Block):
            rehearsed = yield from self._lloyd(space, sample, centres)
            if not self._finishes_every_start:
                return [rehearsed]
            centres = rehearsed.centres
        return [(yield from self._lloyd(space, rows, centres))]

    def choose(self, space: Space, cell: Cell) -> Steps[list[Any]]:
        rows, solution = cell.data, best(cell.objects)
        if (
            not self._finishes_every_start
            and isinstance(self.init, str)
            and search_sample(rows, self.n_clusters) is not rows
        ):
            solution = yield from self._lloyd(space, rows, solution.centres)
        return [(yield from lloyd_by_size(rows, solution, self.n_clusters, self.max_iter))]

    def _space(self, schema: Schema, rows: Rows) -> Space:
        raise NotImplementedError

    def _empty(self, space: Space, rows: Rows) -> Prototypes:
        return Prototypes.empty(space.layout, space.weights)

    def _lloyd(self, space: Space, rows: Rows, centres: Prototypes) -> Steps[Solution[Prototypes]]:
        return lloyd(rows, centres, self.n_clusters, self.max_iter)

    def _details(self, space: Space, centres: Prototypes) -> dict[str, Array | dict[str, float]]:
        return {}


@dataclass(repr=False, eq=False, kw_only=True)
class KModesMethod(PrototypeMethod):
    _name = "kmodes"
    _prefer = "categorical"
    _finishes_every_start = True

    init: Any = "cao"
    n_bins: int = 3

    def _space(self, schema: Schema, rows: Rows) -> Space:
        self._require_whole(2, "n_bins")
        return levels_space(schema, rows, self.column_weights, self.n_bins, self.missing)


@dataclass(repr=False, eq=False, kw_only=True)
class KPrototypesMethod(PrototypeMethod):
    _name = "kprototypes"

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
