"""Methods side by side over seeds."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
import polars as pl

from morula._api.options import configured, sort_options
from morula._blocks.block import FIRST_LEVEL, Block
from morula._blocks.local import MemoryBackend
from morula._blocks.rows import Rows
from morula._io.read import opened
from morula._messages import Note, texts_of, warn
from morula._methods.auto import AutoClusterMethod
from morula._methods.base import Method
from morula._methods.baselines import BASELINES
from morula._methods.fit import check_fit, fit
from morula._methods.registry import METHODS
from morula._model.godel import DEFAULT_ENCODING, DEFAULT_MAX_DIGITS, DEFAULT_N_LEVELS, DEFAULT_SPLIT_SIZE, godel_code
from morula._model.space import Scaling, Space, dense_points, feature_space
from morula._report.comparison import Comparison
from morula._table.frames import source_of
from morula._table.options import ColumnOptions
from morula._table.table import Table, build_table
from morula._types import Array
from morula.errors import MorulaError
from morula.metrics import _external as agreement
from morula.metrics import _internal as separation
from morula.metrics._internal import gower_silhouette

_USUAL = ["auto", "kprototypes", "latent-class", "kmeans", "hierarchical"]
_SPACES = {
    "features": "the features' own space",
    "standardised": "the standardised features",
    None: "no space: only against the truth",
    "godel": "the space of Gödel splits, not the features' own",
}
_ENCODED = "+godel"


def compare(
    data: Any,
    k: int | None = None,
    *,
    methods: Sequence[str] | Mapping[str, Any] | None = None,
    seeds: int = 5,
    space: str | None = "features",
    raw: bool = False,
    max_rows: int = 5_000,
    **options: Any,
) -> Comparison:
    """Run each method with seeds 0, 1, ... and score it, against `truth=` too if that is given.

    Parameters
    ----------
    methods : names, or a mapping from a label to a name or one of morula's estimators
        Besides morula's: kmeans, gaussian-mixture, hierarchical, birch, pam, meanshift and dbscan. A name or label
        that ends in "+godel" runs on Gödel splits. Every method is tested against the first.
    space : "features", "standardised" or "godel"
        Where the internal indices are taken; None leaves them out.
    raw : bool
        Give the baselines unscaled numbers.
    max_rows : int
        A larger table is sampled, because several baselines and indices take quadratic time.
    """
    if space not in _SPACES or seeds < 1:
        raise MorulaError(
            f"space is one of {', '.join(map(repr, _SPACES))}, and seeds at least 1; got {space!r} and {seeds!r}."
        )
    named = (
        dict(methods)
        if isinstance(methods, Mapping)
        else {name: name.removesuffix(_ENCODED) for name in methods or _USUAL}
    )
    if unknown := [name for name in named.values() if isinstance(name, str) and name not in METHODS | BASELINES]:
        raise MorulaError(f"There is no method {unknown[0]!r}. The methods are {', '.join(METHODS | BASELINES)}.")
    file, column_options, _ = sort_options(options)
    if column_options.weight is not None or column_options.count is not None:
        raise MorulaError("compare takes no row weights, because the baselines do not.")
    with opened(data, file) as (source, backend, *_):
        comparison_data = ComparisonData(
            cache(
                lambda prefer: _sampled(build_table(source, replace(column_options, prefer=prefer), backend), max_rows)
            ),
            raw,
        )
        table = comparison_data.table(None)
        k = k or comparison_data.true_k or AutoClusterMethod(random_state=0)._suggest(table.schema, table.rows).k
        check_fit(AutoClusterMethod(k), table)
        runs = []
        for label, method in named.items():
            run = comparison_data.runner(method, k, encoded=label.endswith(_ENCODED))
            run(0)  # so that no timing holds an import or a compilation
            for seed in range(seeds):
                start = time.perf_counter()
                labels = run(seed)
                seconds = time.perf_counter() - start
                runs.append(
                    {"method": label, "seed": seed} | comparison_data.scores(labels, space) | {"seconds": seconds}
                )
    warn(table.notes)
    gower = " (Gower for the silhouette)" if space == "features" and comparison_data.has_categories else ""
    frame = pl.DataFrame(runs, infer_schema_length=None).cast(dict.fromkeys(list(runs[0])[2:], pl.Float64))
    return Comparison(frame, k, table.rows.size, _SPACES[space] + gower, texts_of(table.notes))


def _sampled(table: Table, most: int) -> Table:
    if table.rows.size <= most:
        return table
    note = f"Compared on a sample of {most:,} of the {table.rows.size:,} rows."
    return replace(
        table, rows=Rows.of(table.rows.draw(most), table.rows.threads), notes=[*table.notes, Note("rows", note)]
    )


@dataclass(frozen=True)
class ComparisonData:
    table: Callable[[Any], Table]  # as typed for a method that prefers numbers, categories or neither
    raw: bool

    @cached_property
    def has_categories(self) -> bool:
        """Flags and codes that are written as numbers do not count: a table of numbers is scored as one."""
        return any(column.kind == "categorical" and column.number is None for column in self.table(None).schema.fitted)

    @cached_property
    def truth(self) -> Array | None:
        schema = self.table(None).schema
        places = [schema.indices[column.name] for column in schema.columns if column.role == "truth"]
        return self.table(None).rows.gather().codes[places[0]].astype(np.int64) - FIRST_LEVEL if places else None

    @property
    def true_k(self) -> int | None:
        return None if self.truth is None else len(np.unique(self.truth[self.truth >= 0]))

    def _in_space(self, scaling: Scaling) -> tuple[Space, Block]:
        table = self.table(None if self.has_categories else "numeric")
        space = feature_space(table.schema, table.rows, None, scaling)
        return space, space.project(table.rows.gather())

    @cached_property
    def points(self) -> Callable[[str], Array]:
        @cache
        def points_in(name: str) -> Array:
            space, block = self._in_space("standard" if name == "standardised" else "none")
            if name != "godel":
                return dense_points(
                    block, space.layout, np.repeat([2.0, 1.0], [len(space.categorical), len(space.scaled)])
                )  # plain one-hot
            code = godel_code(
                self.table(None).schema, space, Rows.of(block), DEFAULT_ENCODING, DEFAULT_N_LEVELS, DEFAULT_MAX_DIGITS
            )
            return code.splits(code.exponents(block), DEFAULT_SPLIT_SIZE).T

        return points_in

    def runner(self, method: str | Method, k: int, *, encoded: bool) -> Callable[[int], Array]:
        if isinstance(method, str) and method in BASELINES:
            points = self.points("godel" if encoded else "features" if self.raw else "standardised")
            return lambda seed: BASELINES[method](points, k, seed)
        own = configured(method, k, 0, {})
        if encoded:
            table = build_table(source_of(self.points("godel")), ColumnOptions(prefer="numeric"), MemoryBackend(1))
        else:
            table = self.table(own._prefer)
        return lambda seed: np.asarray(fit(replace(own, random_state=seed), table, keep_labels=True).labels)

    def scores(self, labels: Array, space: str | None) -> dict[str, float | None]:
        labels = np.unique(labels, return_inverse=True)[1].astype(np.int32)
        scores: dict[str, float | None] = {}
        if self.truth is not None and (known := self.truth >= 0).any():
            table = agreement.contingency(self.truth[known], labels[known])
            scores |= {name: index(table) for name, index in agreement.INDICES.items()}
        if space is None:
            return scores
        defined, points = 1 <= labels.max() < len(labels) - 1, self.points(space)
        for index in (
            separation.silhouette,
            separation.davies_bouldin,
            separation.calinski_harabasz,
            separation.dunn,
        ):
            if index is separation.silhouette and space == "features" and self.has_categories and defined:
                ranged, block = self._in_space("range")
                scores["silhouette"] = gower_silhouette(block, ranged.layout, labels)
            else:
                scores[index.__name__] = index(points, labels) if defined else None
        return scores | {"clusters": int(labels.max()) + 1}
