"""k-modes and k-prototypes, and the search that the fuzzy methods share with them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, ClassVar

from msgspec import Meta

from morula._blocks.rows import Rows
from morula._methods.base import SystemResult
from morula._methods.lloyd import TOLERANCE, Solution, best_solution, lloyd, lloyd_by_size
from morula._methods.multistart import Init, MultiStart, initial_rows, search_sample
from morula._methods.options import TwoOrMore
from morula._model.layout import SufficientStats
from morula._model.prototypes import Prototypes
from morula._model.space import Scaling, Space, build_space, column_weights, has_order, levels_space
from morula._table.schema import Schema
from morula.membranes import Cell, Steps

DEFAULT_N_BINS = 3

# In a large table a few rows at the borders change sides for dozens of passes, to no gain that a user would see.
_LARGE_TABLE_ROWS = 100_000
_LARGE_TABLE_TOLERANCE = 1e-4


@dataclass(frozen=True, kw_only=True)
class PrototypeResult(SystemResult):
    predictor: Prototypes
    cost: float
    n_iter: int


@dataclass(frozen=True, repr=False, kw_only=True)
class PrototypeSearch:
    """The membranes' rules: Lloyd's loop from each start, on a sample first and then on all rows."""

    space: Space
    no_centres: Prototypes  # has the costs and the fuzziness that the centres will have
    k: int
    max_iter: int
    tolerance: float = TOLERANCE
    has_given_centres: bool  # these go straight to all rows
    finishes_every_start: bool  # if not, starts are compared on the sample, and only the best sees all rows
    update_weights: Callable[[Prototypes, SufficientStats], Prototypes] | None = None

    def start(self, cell: Cell) -> Steps[list[Solution[Prototypes]]]:
        rows: Rows = cell.data
        centres = yield from self._initial_centres(cell)
        if self._starts_on_a_sample(rows):
            solution = yield from self._lloyd(search_sample(rows, self.k), centres)
            if not self.finishes_every_start:
                return [solution]
            centres = solution.centres
        solution = yield from self._lloyd(rows, centres)
        return [solution]

    def choose(self, cell: Cell) -> Steps[list[Solution[Prototypes]]]:
        rows: Rows = cell.data
        solution = best_solution(cell.objects)
        if not self.finishes_every_start and self._starts_on_a_sample(rows):
            solution = yield from self._lloyd(rows, solution.centres)
        solution = yield from lloyd_by_size(rows, solution, self.k, self.max_iter)
        return [solution]

    def _initial_centres(self, cell: Cell) -> Steps[Prototypes]:
        seeds = yield from initial_rows(self.space, self.k, cell)
        return self.no_centres.append(seeds)

    def _starts_on_a_sample(self, rows: Rows) -> bool:
        return not self.has_given_centres and search_sample(rows, self.k) is not rows

    def _lloyd(self, rows: Rows, centres: Prototypes) -> Steps[Solution[Prototypes]]:
        return lloyd(rows, centres, self.k, self.max_iter, self.update_weights, self.tolerance)


@dataclass(repr=False, eq=False, kw_only=True)
class PrototypeMethod(MultiStart):
    """A method whose centres are modes and means. Subclasses give the space and the kind of centre."""

    # False where a pass over the rows is slow.
    _finishes_every_start: ClassVar[bool] = False

    def _search(self, schema: Schema, rows: Rows) -> PrototypeResult:
        space = self._space(schema, rows)
        rows = rows.view(space.project)
        search = self._prototype_search(space, rows)
        system = self._system(schema, space, search.start, search.choose)
        outcome = self._run(system, rows)
        (solution,) = outcome.objects
        return PrototypeResult(
            space=space,
            predictor=solution.centres,
            system=system,
            trace=outcome.trace,
            cost=solution.objective,
            n_iter=solution.iterations,
        )

    def _space(self, schema: Schema, rows: Rows) -> Space:
        raise NotImplementedError

    def _no_centres(self, space: Space, rows: Rows) -> Prototypes:
        """Prototypes of the method's own kind, to which a start appends its rows."""
        return Prototypes.empty(space.layout, space.weights)

    def _prototype_search(self, space: Space, rows: Rows) -> PrototypeSearch:
        return PrototypeSearch(
            space=space,
            no_centres=self._no_centres(space, rows),
            k=self._fixed_k(),
            max_iter=self.max_iter,
            tolerance=_LARGE_TABLE_TOLERANCE if rows.n_repeated > _LARGE_TABLE_ROWS else TOLERANCE,
            has_given_centres=self._has_given_centres,
            finishes_every_start=self._finishes_every_start,
        )


@dataclass(repr=False, eq=False, kw_only=True)
class KModesMethod(PrototypeMethod):
    _name = "kmodes"
    _prefer = "categorical"
    _finishes_every_start = True

    init: Init = "cao"
    n_bins: TwoOrMore = DEFAULT_N_BINS

    def _space(self, schema: Schema, rows: Rows) -> Space:
        return levels_space(schema, rows, self.column_weights, self.n_bins, self.missing)


@dataclass(repr=False, eq=False, kw_only=True)
class KPrototypesMethod(PrototypeMethod):
    _name = "kprototypes"

    gamma: Annotated[float, Meta(ge=0, le=1e100)] = 1.0
    scaling: Scaling = "standard"

    def _space(self, schema: Schema, rows: Rows) -> Space:
        weights = column_weights(schema, self.column_weights)
        for column in schema.fitted:
            if column.kind == "categorical":
                weights[column.name] *= self.gamma
        return build_space(schema, rows, weights, as_number=has_order, scaling=self.scaling, missing=self.missing)
