"""A Dask frame, whose partitions become parts."""

import hashlib
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import polars as pl

from morula._blocks.remote import RemoteValue
from morula._table.cells import Cells
from morula._table.pandas_rows import PandasPart, index_columns, only_counts_rows, original_types
from morula._table.source import Source
from morula._table.typed import as_strings
from morula.errors import MorulaError


def is_dask_frame(data: Any) -> bool:
    return hasattr(type(data), "to_delayed") and hasattr(data, "columns")


@dataclass(frozen=True)
class _Partition:
    """One partition as a part: a pandas frame on a Dask cluster, or the recipe for one."""

    remote: RemoteValue | None
    index_names: tuple[str, ...]
    delayed: Any = None  # with no Dask cluster, each pass computes the partition again
    fingerprint: str | None = None  # of what the first pass got

    @property
    def dependency(self) -> Any:
        return self.remote

    def cells(self, columns: Sequence[int], max_rows: int | None = None) -> list[Cells]:
        return PandasPart(self._rows()).cells(columns, max_rows)

    def frame(self) -> pl.DataFrame:
        rows = self._rows()
        if self.fingerprint is not None and _describe_partition(rows).fingerprint != self.fingerprint:
            raise MorulaError(
                "The Dask frame no longer gives the rows that it first gave. Persist it before it is used."
            )
        return PandasPart(rows, self.index_names).frame()

    def _rows(self) -> Any:
        return self.remote.value() if self.remote else self.delayed.compute(scheduler="synchronous")


class _PartitionFacts(NamedTuple):
    size: int
    fingerprint: str


def _describe_partition(rows: Any) -> _PartitionFacts:
    digest = hashlib.sha256()
    for column in PandasPart(rows).frame().iter_columns():
        cells = as_strings(column) if column.dtype == pl.Categorical else column
        digest.update(cells.hash().to_numpy().tobytes())
    return _PartitionFacts(len(rows), digest.hexdigest())


def _default_client() -> Any:
    """There can be one only if the user has imported distributed."""
    try:
        return sys.modules["distributed"].default_client()
    except (KeyError, ValueError):
        return None


def dask_source(frame: Any, client: Any) -> tuple[Source, Any]:
    """The frame's source, and the client to use: the one given, else the default one, else None."""
    import dask

    template = frame._meta  # an empty pandas frame with the same columns and types
    partitions = frame.to_delayed()
    # An unnamed index of integers only counts the rows of each partition.
    index_names = () if only_counts_rows(template.index) else index_columns(template)

    client = client or _default_client()
    if client is None:
        facts = dask.compute(*map(dask.delayed(_describe_partition), partitions))
        sizes = [fact.size for fact in facts]
        parts = [
            _Partition(None, index_names, delayed, fact.fingerprint)
            for delayed, fact in zip(partitions, facts, strict=True)
        ]
    else:
        futures = client.compute(partitions)
        sizes = client.gather(client.map(len, futures))
        parts = [_Partition(RemoteValue(future), index_names) for future in futures]
    if not sum(sizes):
        raise MorulaError("The table has no rows.")

    source = Source(
        [str(name) for name in frame.columns],
        [part for part, size in zip(parts, sizes, strict=True) if size],
        pandas=True,
        original_types=partial(original_types, template, index_names),
    )
    return source, client
