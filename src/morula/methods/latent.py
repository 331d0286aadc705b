"""Latent class analysis."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from morula.blocks.rows import Rows
from morula.geometry.space import Space, build_space, column_weights, is_amount
from morula.membranes import Cell, Steps
from morula.methods.base import Found
from morula.methods.starts import MultiStart, search_sample
from morula.modes.lloyd import best
from morula.modes.means import Means
from morula.modes.mixture import Mixture, expect_maximise, soft_start, with_k_classes
from morula.table.schema import Schema

_SEARCH_TOLERANCE = 1e-4


@dataclass(repr=False, eq=False, kw_only=True)
class LatentClassMethod(MultiStart):
    name = "latent-class"

    max_iter: int = 300
    tol: float = 1e-7
    smoothing: float = 0.01
    covariance: str = "diagonal"

    def search(self, schema: Schema, rows: Rows) -> Found:
        self._require_between("smoothing", 0, 1e12, above=True)
        self._require_between("tol", 0, 1)
        self._require_among("covariance", "diagonal", "full")
        weights = column_weights(schema, self.column_weights)
        space = build_space(schema, rows, weights, as_number=is_amount, missing=self.missing)
        rows = rows.view(space.project)
        family = Mixture.over(rows.glance().gather(), space.layout, space.weights, smoothing=float(self.smoothing))
        if self.covariance == "full":
            family = family.with_correlations(space.weights, shrinkage=0.01)
        system = self._system(schema, space, partial(self.start, space, family), partial(self.choose, family))
        outcome, details = self._run(system, rows)
        (settled,) = outcome.objects
        # In the user's own units, so that it compares with other programs' figures.
        seen = settled.tally.moments[0::3].sum(axis=1)
        rescaling = sum(f.weight * count * math.log(f.scale) for f, count in zip(space.scaled, seen, strict=True))
        details |= {
            "log_likelihood": -settled.objective - float(rescaling),
            "n_iter": settled.iterations,
            "converged": settled.iterations < self.max_iter,
        }
        return Found(space, settled.centres, details)

    def start(self, space: Space, family: Mixture, cell: Cell) -> Steps[list[Any]]:
        sample = search_sample(cell.data, self.n_clusters)
        means = Means.none(space.layout, space.weights).joined((yield from self._first_rows(space, cell)))
        centres = yield from soft_start(sample, family, means)
        return [(yield from expect_maximise(sample, family, centres, self.max_iter, max(self.tol, _SEARCH_TOLERANCE)))]

    def choose(self, family: Mixture, cell: Cell) -> Steps[list[Any]]:
        start = best(cell.objects)
        centres = start.centres.select(np.argsort(-start.tally.mass, kind="stable"))
        fit = yield from expect_maximise(cell.data, family, centres, self.max_iter, self.tol)
        return [(yield from with_k_classes(cell.data, family, fit, self.n_clusters))]
