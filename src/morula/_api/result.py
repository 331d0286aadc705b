"""What `morula.cluster` returns."""

import html
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import msgspec
import numpy as np
import polars as pl

from morula._api.assign import assign_opened
from morula._blocks.local import MemoryBackend
from morula._blocks.remote import DaskBackend
from morula._io.atomic import PathLike, replacing
from morula._io.inputs import InputFile, check_outputs
from morula._io.read import Opened
from morula._io.write import AddedColumns, write_parts
from morula._messages import warn
from morula._model.model import Model
from morula._report import plots
from morula._report.page import page
from morula._report.summary import Summary
from morula._report.text import summary_text
from morula._table.new_plans import FixedPlans
from morula._table.plan import ColumnPlan
from morula._table.source import Part
from morula._types import Array
from morula.errors import MorulaError

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Explanation:
    """A described partition of a table. Print it, show it in a notebook, or write its report."""

    def __init__(self, summary: Summary, inputs: Sequence[InputFile], pandas: bool) -> None:
        self.summary, self._inputs, self._pandas = summary, inputs, pandas

    @property
    def k(self) -> int:
        return self.summary.k

    @property
    def sizes(self) -> list[int]:
        """Rows in each cluster."""
        return [cluster.rows for cluster in self.summary.clusters]

    @property
    def names(self) -> list[str]:
        return [cluster.name for cluster in self.summary.clusters]

    @property
    def structure(self) -> bool:
        """False when the table shows no cluster structure."""
        return self.summary.structure

    @property
    def stability(self) -> Array:
        """For each cluster, from 0 to 1."""
        return np.array([cluster.stability for cluster in self.summary.clusters], dtype=float)

    @property
    def notes(self) -> list[str]:
        return self.summary.notes

    @property
    def profile(self) -> Any:
        """A row for each cluster and each number's mean or level's share; pandas if the input was."""
        rows = [
            (cluster.number, cluster.name, m.column, m.level, m.values[j], m.overall, m.effects[j])
            for j, cluster in enumerate(self.summary.clusters)
            for m in self.summary.measures
        ]
        kinds = [pl.Int64, pl.String, pl.String, pl.String, pl.Float64, pl.Float64, pl.Float64]
        schema = dict(zip(["cluster", "name", "column", "level", "value", "overall", "effect"], kinds, strict=True))
        if self._pandas:
            import pandas as pd

            return pd.DataFrame(rows, columns=list(schema))
        return pl.DataFrame(rows, schema=schema, orient="row")

    def rename(self, names: Mapping[int | str, str] | Sequence[str]) -> Self:
        """Name clusters, by number or by present name, or all in order."""
        if not isinstance(names, Mapping) and (isinstance(names, str) or len(names) != self.k):
            raise MorulaError(f"Give {self.k} names, or a mapping such as {{0: 'Loyal'}}.")
        renamed = self.names
        for key, name in names.items() if isinstance(names, Mapping) else enumerate(names):
            number = self.names.index(key) if key in self.names else key
            if not isinstance(number, int | np.integer) or not 0 <= number < self.k:
                raise MorulaError(f"There is no cluster {key!r}: they are numbered from 0 to {self.k - 1}.")
            renamed[number] = str(name)
        if len(set(renamed)) < self.k:
            raise MorulaError("Two clusters cannot have the same name.")
        for cluster, name in zip(self.summary.clusters, renamed, strict=True):
            cluster.name = name
        return self

    def report(self, path: PathLike) -> None:
        """Write one HTML page that works offline."""
        check_outputs(self._inputs, others=[path])
        with replacing(path) as scratch:
            scratch.write_text(page(self.summary), encoding="utf-8")

    def plot_map(self) -> "Figure":
        return plots.plot_map(self.summary)

    def plot_profile(self, columns: int = 15) -> "Figure":
        return plots.plot_profile(self.summary, columns)

    def plot_k(self) -> "Figure":
        return plots.plot_k(self.summary)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        fields: dict[str, Any] = msgspec.to_builtins(self.summary)
        del fields["points"], fields["measures"]
        return {
            "rows": self.summary.rows,
            "k": self.k,
            "sizes": self.sizes,
            "verdict": self.summary.trust,
        } | fields

    def __repr__(self) -> str:
        return summary_text(self.summary).rstrip()

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles out of the notebook.
        style = "width:100%;height:720px;border:0;background:#fff"
        return f'<iframe sandbox style="{style}" srcdoc="{html.escape(page(self.summary))}"></iframe>'


class Result(Explanation):
    """Clusters, their explanation, and the model that labels new rows."""

    def __init__(
        self,
        summary: Summary,
        table: Opened,
        plans: Sequence[ColumnPlan],
        model: Model,
        labelled: list[tuple[Array, Array]],
        resources: ExitStack,
    ) -> None:
        super().__init__(summary, table.inputs, table.source.pandas)
        fitted = {column.name for column in model.schema.fitted}
        self._table = table
        self._plans = FixedPlans([plan._replace(expects=None) for plan in plans if plan.name in fitted])
        self.model, self._by_part = msgspec.structs.replace(model, names=tuple(self.names)), labelled
        self._rows: tuple[Array, Array] | None = None
        self._release: Callable[[], object] | None = weakref.finalize(self, resources.close)

    def close(self) -> None:
        """Remove the scratch copy that a streamed input may have."""
        if self._release is not None:
            self._release()

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the labels themselves, since it may outlive a scratch copy or a Dask client."""
        self._labelled()
        backend = self._table.backend
        table = self._table._replace(
            backend=MemoryBackend(backend.threads) if isinstance(backend, DaskBackend) else backend
        )
        return vars(self) | {"_table": table, "_release": None}

    @property
    def labels(self) -> Array:
        """Each row's cluster, numbered by falling size. A streamed table is read again to get them."""
        return self._labelled()[0]

    @property
    def confidence(self) -> Array:
        """Each row's membership of its cluster, from 0 to 1."""
        return self._labelled()[1]

    def _labelled(self) -> tuple[Array, Array]:
        if self._rows is None and self._by_part:
            labels, confidence = map(np.concatenate, zip(*self._by_part, strict=True))
            self._rows = labels, confidence
        elif self._rows is None:
            assigned = assign_opened(self.model, self._table, None, self._plans)
            self._rows = np.asarray(assigned.labels), np.asarray(assigned.confidence)
        return self._rows

    def rename(self, names: Mapping[int | str, str] | Sequence[str]) -> Self:
        super().rename(names)
        self.model = msgspec.structs.replace(self.model, names=tuple(self.names), renamed=True)
        return self

    def predict(self, rows: Any) -> Array:
        return self.model.predict(rows)

    def save(self, path: PathLike) -> None:
        """Write the model, for `morula.load` and `morula assign`."""
        self.model.save(path)

    def write(self, path: PathLike) -> None:
        """Write every input row with `cluster` and `confidence`, as CSV, Parquet, xlsx or a folder of Parquet."""
        check_outputs(self._inputs, path)
        added = AddedColumns.beside(self._table.source, self.model.names if self.model.renamed else None)
        warn(added.notes)
        if self._by_part:
            write_parts(path, self._table, self.model.schema, partial(_with_labels, added, self._by_part))
        else:
            assign_opened(self.model, self._table, path, self._plans)


def _with_labels(
    added: AddedColumns, by_part: Sequence[tuple[Array, Array]], index: int, part: Part
) -> tuple[pl.DataFrame, None]:
    return added.added(part.frame(), *by_part[index]), None
