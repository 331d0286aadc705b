"""The fuzzy k-modes of the DCHP-FCC paper: FKM, WFKM, IWFKM and GFKM."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import msgspec

from morula.arrays import Array
from morula.blocks.rows import Rows
from morula.genetic.evolve import Schedule, genetic_sample
from morula.geometry.space import Space
from morula.membranes import Cell, Steps, Work
from morula.methods.base import Found, sampled_rows
from morula.methods.kmodes import KModesMethod
from morula.modes.gfkm import FuzzyPopulation
from morula.modes.lloyd import Settled, settle
from morula.modes.prototypes import Prototypes
from morula.modes.weighting import Reweigh, commonness
from morula.table.schema import Schema


@dataclass(repr=False, eq=False, kw_only=True)
class FuzzyKModesMethod(KModesMethod):
    name = "fuzzy-kmodes"
    _finishes_every_start = False

    fuzziness: float = 1.1

    def _none(self, space: Space, rows: Rows) -> Prototypes:
        self._require_between("fuzziness", 1, 20, above=True)
        return msgspec.structs.replace(super()._none(space, rows), fuzziness=float(self.fuzziness))


@dataclass(repr=False, eq=False, kw_only=True)
class WeightedFuzzyKModesMethod(FuzzyKModesMethod):
    name = "weighted-fuzzy-kmodes"

    beta: float = 2.0

    def _none(self, space: Space, rows: Rows) -> Prototypes:
        self._require_between("beta", 1, 20, above=True)
        return Reweigh(space.weights, self.beta).evenly(super()._none(space, rows))

    def _settle(self, space: Space, rows: Rows, centres: Prototypes) -> Steps[Settled[Prototypes]]:
        return settle(rows, centres, self.n_clusters, self.max_iter, Reweigh(space.weights, self.beta))

    def _details(self, space: Space, centres: Prototypes) -> dict[str, Array | dict[str, float]]:
        weights = Reweigh(space.weights, self.beta).weights(centres).tolist()
        return {"column_weights": {f.column: weight for f, weight in zip(space.coded, weights, strict=True)}}


@dataclass(repr=False, eq=False, kw_only=True)
class IntuitionisticFuzzyKModesMethod(WeightedFuzzyKModesMethod):
    name = "intuitionistic-fuzzy-kmodes"

    hesitation: float = 0.85

    def _none(self, space: Space, rows: Rows) -> Prototypes:
        self._require_between("hesitation", 0, 1, above=True)
        q = commonness(space.layout, rows.total(space.layout.totals))
        return msgspec.structs.replace(super()._none(space, rows), hesitation=float(self.hesitation), commonness=q)


@dataclass(repr=False, eq=False, kw_only=True)
class GeneticFuzzyKModesMethod(FuzzyKModesMethod):
    name = "genetic-fuzzy-kmodes"
    _finishes_every_start = True

    init: Any = "random"
    n_init: int = 1
    population: int = 100
    mutation: float = 0.01
    patience: int | None = 10

    def lightened(self) -> Self:
        return replace(super().lightened(), population=min(self.population, 10), patience=2)

    def search(self, schema: Schema, rows: Rows) -> Found:
        return replace(super().search(schema, rows), sampled=sampled_rows(genetic_sample(rows, self.n_clusters), rows))

    def start(self, space: Space, none: Prototypes, cell: Cell) -> Steps[list[Any]]:
        self._allow_whole(1, "patience")
        self._require_whole(2, "population")
        self._require_between("mutation", 0, 1)
        founder = none.joined((yield from self._first_rows(space, cell)))
        sample = genetic_sample(cell.data, self.n_clusters)
        population = FuzzyPopulation(sample.gather(), founder, self.mutation, sample.threads)
        search = partial(population.search, self.population, Schedule(self.max_iter, self.patience), cell.rng)
        fittest, generations = yield Work(search)
        settled = yield from self._settle(space, cell.data, fittest)
        return [replace(settled, iterations=generations)]
