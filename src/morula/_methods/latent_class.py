"""Latent class analysis."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from morula._blocks.rows import Rows
from morula._methods.base import SearchResult
from morula._methods.em import Mixture, fit_em, soft_start, with_k_classes
from morula._methods.lloyd import Means, best
from morula._methods.multistart import MultiStart, search_sample
from morula._model.space import Space, build_space, column_weights, is_continuous
from morula._table.schema import Schema
from morula.membranes import Cell, Steps

_SEARCH_TOLERANCE = 1e-4


@dataclass(repr=False, eq=False, kw_only=True)
class LatentClassMethod(MultiStart):
    _name = "latent-class"

    max_iter: int = 300
    tol: float = 1e-7
    smoothing: float = 0.01
    covariance: str = "diagonal"

    def _search(self, schema: Schema, rows: Rows) -> SearchResult:
        self._require_between("smoothing", 0, 1e12, above=True)
        self._require_between("tol", 0, 1)
        self._require_among("covariance", "diagonal", "full")
        weights = column_weights(schema, self.column_weights)
        space = build_space(schema, rows, weights, as_number=is_continuous, missing=self.missing)
        rows = rows.view(space.project)
        family = Mixture.over(
            rows.small_sample().gather(), space.layout, space.weights, smoothing=float(self.smoothing)
        )
        if self.covariance == "full":
            family = family.with_correlations(space.weights, shrinkage=0.01)
        system = self._system(schema, space, partial(self.start, space, family), partial(self.choose, family))
        outcome, details = self._run(system, rows)
        (solution,) = outcome.objects
        # In the user's own units, so that it compares with other programs' figures.
        seen = solution.stats.moments[0::3].sum(axis=1)
        rescaling = space.log_scales @ seen
        details |= {
            "log_likelihood": -solution.objective - float(rescaling),
            "n_iter": solution.iterations,
            "converged": solution.iterations < self.max_iter,
        }
        return SearchResult(space, solution.centres, details)

    def start(self, space: Space, family: Mixture, cell: Cell) -> Steps[list[Any]]:
        sample = search_sample(cell.data, self.n_clusters)
        means = Means.empty(space.layout, space.weights).append((yield from self._first_rows(space, cell)))
        centres = yield from soft_start(sample, family, means)
        return [(yield from fit_em(sample, family, centres, self.max_iter, max(self.tol, _SEARCH_TOLERANCE)))]

    def choose(self, family: Mixture, cell: Cell) -> Steps[list[Any]]:
        start = best(cell.objects)
        centres = start.by_size().centres
        fit = yield from fit_em(cell.data, family, centres, self.max_iter, self.tol)
        return [(yield from with_k_classes(cell.data, family, fit, self.n_clusters))]
