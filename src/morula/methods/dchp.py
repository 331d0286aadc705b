"""DCHP-FCC, with the settings of the paper's Table 3."""

from dataclasses import dataclass, replace
from typing import Self

from morula.blocks.rows import Rows
from morula.ensemble.dchp import Dchp
from morula.genetic.evolve import Schedule
from morula.methods.base import Found, Method, sampled_rows
from morula.methods.kmodes import levels_space
from morula.table.schema import Schema


@dataclass(repr=False, eq=False, kw_only=True)
class ConsensusFuzzyKModesMethod(Method):
    name = "dchp"
    prefer = "categorical"

    n_partitions: int = 60
    max_base_clusters: int | None = None
    fuzziness: float = 1.1
    beta: float = 2.0
    population: int = 100
    max_iter: int = 100
    mutation: float = 0.01
    crossover: float = 0.7
    tol: float = 1e-5
    patience: int | None = 10
    n_init: int = 1
    n_bins: int = 3
    missing: str = "ignore"

    def lightened(self) -> Self:
        return replace(self, n_partitions=min(self.n_partitions, 15), population=min(self.population, 10), patience=2)

    def search(self, schema: Schema, rows: Rows) -> Found:
        self._require_whole(1, "n_partitions", "max_iter", "n_init")
        self._allow_whole(1, "patience", "max_base_clusters")
        self._require_whole(2, "population", "n_bins")
        for name in ("fuzziness", "beta"):
            self._require_between(name, 1, 20, above=True)
        for name in ("mutation", "crossover", "tol"):
            self._require_between(name, 0, 1)
        space = levels_space(schema, rows, self.column_weights, self.n_bins, self.missing)
        schedule = Schedule(self.max_iter, self.patience, self.tol)
        genetics = self.population, self.mutation, self.crossover, schedule
        rules = Dchp(space, self.n_clusters, float(self.fuzziness), self.beta, *genetics, self.max_base_clusters)
        outcome, details = self._run(rules.system(self.n_partitions, self.n_init), rows.sample().view(space.project))
        vote, history = outcome.objects
        details |= {"cost": history[-1], "history": history, "n_iter": len(history) - 1}
        details["base_clusters"] = [member.k for member in vote.members]
        return Found(space, vote, details, sampled_rows(rows.sample(), rows))
