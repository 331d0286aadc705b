"""One table in each form that a comparison uses: typed for morula's methods, and as points for the others."""

from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np

from morula._blocks.block import FIRST_LEVEL, Block
from morula._blocks.local import Backend, MemoryBackend
from morula._blocks.rows import Rows
from morula._messages import Note
from morula._model.godel import (
    DEFAULT_ENCODING,
    DEFAULT_MAX_DIGITS,
    DEFAULT_N_LEVELS,
    DEFAULT_SPLIT_SIZE,
    fit_godel_code,
)
from morula._model.points import ONE_HOT_MISMATCH, dense_points
from morula._model.space import Scaling, Space, feature_space
from morula._table.frames import source_of
from morula._table.options import ColumnOptions
from morula._table.source import Source
from morula._table.table import Table, build_table
from morula._types import Array
from morula.metrics import _external, _internal

SPACES = {
    "features": "the features' own space",
    "standardised": "the standardised features",
    None: "no space: only against the truth",
    "godel": "the space of Gödel splits, not the features' own",
}

_INTERNAL_INDICES = {
    "silhouette": _internal.silhouette,
    "davies_bouldin": _internal.davies_bouldin,
    "calinski_harabasz": _internal.calinski_harabasz,
    "dunn": _internal.dunn,
}


class ComparisonData:
    def __init__(self, source: Source, backend: Backend, column_options: ColumnOptions, max_rows: int) -> None:
        self._source = source
        self._backend = backend
        self._column_options = column_options
        self._max_rows = max_rows
        self._tables: dict[str | None, Table] = {}
        self._points: dict[str, Array] = {}

    def table(self, prefer: Literal["categorical", "numeric"] | None = None) -> Table:
        """Typed for a method that takes whole numbers for categories, for numbers, or for either."""
        if prefer not in self._tables:
            table = build_table(self._source, replace(self._column_options, prefer=prefer), self._backend)
            self._tables[prefer] = self._sampled(table)
        return self._tables[prefer]

    def table_of_splits(self) -> Table:
        return build_table(source_of(self.points("godel")), ColumnOptions(prefer="numeric"), MemoryBackend(1))

    def points(self, space: str) -> Array:
        """Of shape (n_rows, n_dimensions), in one of SPACES."""
        if space not in self._points:
            self._points[space] = self._godel_splits() if space == "godel" else self._one_hot_points(space)
        return self._points[space]

    @cached_property
    def has_categories(self) -> bool:
        """Flags and codes that are written as numbers do not count: a table of numbers is scored as one."""
        return any(
            column.kind == "categorical" and column.number_format is None for column in self.table().schema.fitted
        )

    @cached_property
    def truth(self) -> Array | None:
        """Each row's class from 0, or -1 where it is missing."""
        table = self.table()
        for column in table.schema.columns:
            if column.role == "truth":
                codes: Array = table.rows.gather().codes[table.schema.indices[column.name]]
                return codes.astype(np.int64) - FIRST_LEVEL
        return None

    @property
    def true_k(self) -> int | None:
        if self.truth is None:
            return None
        return len(np.unique(self.truth[self.truth >= 0]))

    def describe(self, space: str | None) -> str:
        if self._uses_gower(space):
            return f"{SPACES[space]} (Gower for the silhouette)"
        return SPACES[space]

    def scores(self, labels: Array, space: str | None) -> dict[str, float | None]:
        labels = np.unique(labels, return_inverse=True)[1].astype(np.int32)
        scores = self._external_scores(labels)
        if space is not None:
            scores |= self._internal_scores(labels, space)
            scores["clusters"] = int(labels.max()) + 1
        return scores

    def _external_scores(self, labels: Array) -> dict[str, float | None]:
        if self.truth is None or (self.truth < 0).all():
            return {}
        has_class = self.truth >= 0
        contingency = _external.contingency(self.truth[has_class], labels[has_class])
        return {name: index(contingency) for name, index in _external.INDICES.items()}

    def _internal_scores(self, labels: Array, space: str) -> dict[str, float | None]:
        n_clusters = labels.max() + 1
        if not 1 < n_clusters < len(labels):
            return dict.fromkeys(_INTERNAL_INDICES)
        scores: dict[str, float | None] = {}
        for name, index in _INTERNAL_INDICES.items():
            if name == "silhouette" and self._uses_gower(space):
                by_range, block = self._projected("range")
                scores[name] = _internal.gower_silhouette(block, by_range.layout, labels)
            else:
                scores[name] = index(self.points(space), labels)
        return scores

    def _uses_gower(self, space: str | None) -> bool:
        return space == "features" and self.has_categories

    def _sampled(self, table: Table) -> Table:
        if table.rows.size <= self._max_rows:
            return table
        rows = Rows.of(table.rows.draw(self._max_rows), table.rows.threads)
        note = Note("rows", f"Compared on a sample of {self._max_rows:,} of the {table.rows.size:,} rows.")
        return replace(table, rows=rows, notes=[*table.notes, note])

    def _projected(self, scaling: Scaling) -> tuple[Space, Block]:
        table = self.table(None if self.has_categories else "numeric")
        space = feature_space(table.schema, table.rows, None, scaling)
        return space, space.project(table.rows.gather())

    def _one_hot_points(self, name: str) -> Array:
        space, block = self._projected("standard" if name == "standardised" else "none")
        costs = np.repeat([ONE_HOT_MISMATCH, 1.0], [len(space.categorical), len(space.scaled)])
        return dense_points(block, space.layout, costs)

    def _godel_splits(self) -> Array:
        space, block = self._projected("none")
        schema = self.table().schema
        code = fit_godel_code(schema, space, Rows.of(block), DEFAULT_ENCODING, DEFAULT_N_LEVELS, DEFAULT_MAX_DIGITS)
        return code.splits(code.exponents(block), DEFAULT_SPLIT_SIZE).T
