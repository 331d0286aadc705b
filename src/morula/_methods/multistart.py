"""Methods that move centres from several starts, each in a membrane of its own, and keep the best."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, Self, TypeAlias

from morula._blocks.block import Block, concatenate
from morula._blocks.local import MemoryBackend
from morula._blocks.rows import Rows
from morula._methods.base import Method
from morula._methods.options import Accepts, Missing, PositiveInt
from morula._methods.seeding import SEEDINGS, Seeding, plus_plus
from morula._model.space import Space
from morula._table.encode import encode
from morula._table.frames import source_of
from morula._table.new_plans import NewRowPlans
from morula._table.scan import scan_part
from morula._table.schema import Schema
from morula.errors import MorulaError
from morula.membranes import Cell, PSystem, Rule, Steps, Work

_MIN_SAMPLE_ROWS_PER_CLUSTER = 50  # in the sample on which starts are compared
_REFIT_N_INIT = 3  # the most starts in a refit that measures stability


def _is_init(init: Any) -> bool:
    """Names are taken in any case. Centres can be checked in full only against the table."""
    if isinstance(init, str):
        return init.lower() in SEEDINGS
    return not (init is None or isinstance(init, int | float))


Init: TypeAlias = Annotated[Any, Accepts(_is_init, f"a table of centres or one of {', '.join(map(repr, SEEDINGS))}")]


@dataclass(repr=False, eq=False, kw_only=True)
class MultiStart(Method):
    """The options of a search from several starts, and the wiring of its system."""

    init: Init = "k-means++"
    n_init: PositiveInt = 10
    max_iter: PositiveInt = 100
    missing: Missing = "ignore"

    @property
    def _has_given_centres(self) -> bool:
        return not isinstance(self.init, str)

    def _lightened(self) -> Self:
        init = "k-means++" if self._has_given_centres else self.init
        return replace(self, n_init=min(self.n_init, _REFIT_N_INIT), init=init)

    def _system(self, schema: Schema, space: Space, start: Rule, choose: Rule) -> PSystem:
        """A membrane with the rule `start` for each start, inside one with the rule `choose`.

        The one object of a start is its seeding function, or the user's centres: see `initial_rows`.
        """
        system = PSystem(output="best")
        system.add("best", choose)
        if self._has_given_centres:
            centres = space.project(self._given_centres(schema))
            system.add("start", start, inside="best", objects=[centres])
        else:
            for number, seeding in enumerate(self._seedings(), 1):
                system.add(f"start{number}", start, inside="best", objects=[seeding])
        return system

    def _seedings(self) -> list[Seeding]:
        name = self.init.lower()
        first = SEEDINGS[name]
        # Cao's start is always the same, so it is made once.
        later = plus_plus if name == "cao" else first
        return [first] + [later] * (self.n_init - 1)

    def _given_centres(self, schema: Schema) -> Block:
        """`init`, encoded as rows of the table."""
        source = source_of(self.init)
        # An array may have just the columns of `cluster_centers_`.
        centre_columns = [column.name for column in schema.columns if column.role == "fit" or column.kind == "constant"]
        if not source.named and len(source.names) == len(centre_columns):
            source = replace(source, names=centre_columns, named=True)
        model_schema = schema.for_prediction()
        plans = NewRowPlans(model_schema, source, MemoryBackend(1)).plans(from_all_rows=True)
        centres = concatenate([encode(model_schema, scan_part(plans, 0, part)) for part in source.parts])
        if centres.size != self.n_clusters:
            raise MorulaError(f"`init` holds {centres.size} centres, but `n_clusters` is {self.n_clusters}.")
        return centres


def initial_rows(space: Space, k: int, cell: Cell) -> Steps[Block]:
    """The rows on which a start puts its first centres: the user's own, or k that its seeding picks."""
    (seeding_or_centres,) = cell.objects
    if isinstance(seeding_or_centres, Block):
        return seeding_or_centres
    sample = search_sample(cell.data, k).gather()
    rows: Block = yield Work(partial(seeding_or_centres, sample, space.layout, space.weights, k, cell.rng))
    return rows


def search_sample(rows: Rows, k: int) -> Rows:
    """The rows on which a large table is searched before all of it is used."""
    small_sample = rows.small_sample()
    min_rows = _MIN_SAMPLE_ROWS_PER_CLUSTER * k
    if small_sample is rows or small_sample.total_weight >= min_rows:
        return small_sample
    return rows.sample(min_rows)
