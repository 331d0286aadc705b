"""Latent class analysis: EM from several starts on a sample, then from the best of them on all rows."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from morula._blocks.rows import Rows
from morula._messages import Note
from morula._methods.base import MixtureSample, SystemResult
from morula._methods.em import Mixture, fit_em, random_start, soft_start, with_k_classes
from morula._methods.lloyd import Means, Solution, best_solution
from morula._methods.multistart import MultiStart, initial_rows, search_sample
from morula._methods.options import PositiveInt, Tolerance
from morula._methods.split_merge import split_and_merge
from morula._model.centres import Centres
from morula._model.space import Space, build_space, column_weights, is_continuous
from morula._table.schema import Schema
from morula.membranes import Cell, Steps, together

_START_TOLERANCE = 1e-4  # starts are only compared, so they stop at this gain even if `tol` is lower
_RANDOM_START_TOLERANCE = 1e-5  # lower, since random classes gain slowly at first
_LADDER_TOLERANCE = 1e-5  # for the solutions at other k
_SHRINKAGE = 0.01  # for full covariances: rows of unit variance and no correlation that are added to the table


@dataclass(frozen=True, kw_only=True)
class LatentClassResult(SystemResult):
    log_likelihood: float
    n_iter: int
    converged: bool


@dataclass(frozen=True, repr=False)
class LatentClassSearch:
    """The membranes' rules."""

    space: Space
    family: Mixture
    k: int
    max_iter: int
    tolerance: float
    has_given_centres: bool
    tries_random_classes: bool  # beside those of k-means, which miss the best optimum of some real items

    @property
    def start_tolerance(self) -> float:
        return max(self.tolerance, _START_TOLERANCE)

    def start(self, cell: Cell) -> Steps[list[Solution[Centres]]]:
        sample = search_sample(cell.data, self.k)
        seeds = yield from initial_rows(self.space, self.k, cell)
        means = Means.empty(self.space.layout, self.space.weights).append(seeds)
        centres = yield from soft_start(sample, self.family, means)
        runs = [fit_em(sample, self.family, centres, self.max_iter, self.start_tolerance)]
        if self.tries_random_classes:
            centres = random_start(sample.gather(), self.family, self.k, cell.rng)
            tolerance = max(self.tolerance, _RANDOM_START_TOLERANCE)
            runs.append(fit_em(sample, self.family, centres, self.max_iter, tolerance))
        solutions: list[Solution[Centres]] = yield from together(runs)
        return solutions

    def choose(self, cell: Cell) -> Steps[list[Solution[Centres]]]:
        rows: Rows = cell.data
        best = best_solution(cell.objects)
        if not self.has_given_centres:
            sample = search_sample(rows, self.k)
            best = yield from split_and_merge(sample, self.family, best, self.max_iter, self.start_tolerance)
        solution = yield from fit_em(rows, self.family, best.by_size().centres, self.max_iter, self.tolerance)
        solution = yield from with_k_classes(rows, self.family, solution, self.k)
        return [solution]


@dataclass(repr=False, eq=False, kw_only=True)
class LatentClassMethod(MultiStart):
    _name = "latent-class"

    max_iter: PositiveInt = 300
    tol: Tolerance = 1e-7
    smoothing: Annotated[float, Meta(gt=0, le=1e12)] = 0.01
    covariance: Literal["diagonal", "full"] = "diagonal"

    def _search(self, schema: Schema, rows: Rows) -> LatentClassResult:
        weights = column_weights(schema, self.column_weights)
        space = build_space(schema, rows, weights, as_number=is_continuous, missing=self.missing)
        rows = rows.view(space.project)
        family = self._family(space, rows)
        search = LatentClassSearch(
            space=space,
            family=family,
            k=self._fixed_k(),
            max_iter=self.max_iter,
            tolerance=self.tol,
            has_given_centres=self._has_given_centres,
            tries_random_classes=self.n_init > 1 and bool(space.categorical) and not self._has_given_centres,
        )
        system = self._system(schema, space, search.start, search.choose)
        outcome = self._run(system, rows)
        (solution,) = outcome.objects
        converged = solution.iterations < self.max_iter
        return LatentClassResult(
            space=space,
            predictor=solution.centres,
            notes=() if converged else (self._not_converged_note(),),
            mixture=self._mixture(family, rows),
            system=system,
            trace=outcome.trace,
            log_likelihood=_log_likelihood(space, solution),
            n_iter=solution.iterations,
            converged=converged,
        )

    def _family(self, space: Space, rows: Rows) -> Mixture:
        sample = rows.small_sample().gather()
        family = Mixture.from_sample(sample, space.layout, space.weights, smoothing=float(self.smoothing))
        if self.covariance == "full":
            return family.with_correlations(space.weights, shrinkage=_SHRINKAGE)
        return family

    def _mixture(self, family: Mixture, rows: Rows) -> MixtureSample:
        return MixtureSample(family, rows.sample(), convergence=(self.max_iter, max(self.tol, _LADDER_TOLERANCE)))

    def _not_converged_note(self) -> Note:
        text = f"The latent classes had not converged by step {self.max_iter:,}. Raise `max_iter` or `tol`."
        return Note("fit", text)


def _log_likelihood(space: Space, solution: Solution[Centres]) -> float:
    """In the user's own units, so that it compares with other programs' figures."""
    observed_weights = solution.stats.moments[0::3].sum(axis=1)  # [number]: of the cells that are not missing
    return -solution.objective - float(space.log_scales @ observed_weights)
