"""A Dask frame, whose partitions become parts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from morula.errors import MorulaError
from morula.table.cells import Cells
from morula.table.source import PandasPart, Source


def is_dask_frame(data: Any) -> bool:
    return hasattr(data, "to_delayed") and hasattr(data, "columns")


@dataclass(frozen=True)
class _Partition:
    """Carries its own part of the task graph, so any worker can make it, and make it again."""

    delayed: Any

    def cells(self, columns: Sequence[int], most: int | None = None) -> list[Cells]:
        return self._rows().cells(columns, most)

    def frame(self) -> pl.DataFrame:
        return self._rows().frame()

    def _rows(self) -> PandasPart:
        return PandasPart(self.delayed.compute(scheduler="synchronous"))


@dataclass(frozen=True)
class _HeldPartition(_Partition):
    """One that a persisted frame already holds on a worker."""

    def _rows(self) -> PandasPart:
        return PandasPart(self.delayed.result())


def dask_source(frame: Any, client: Any) -> tuple[Source, Any]:
    """The frame's source, and the client to use: the one given, else the default one, else None."""
    from dask.delayed import Delayed
    from distributed import default_client, futures_of

    try:
        client = client or default_client()
    except ValueError:
        client = None
    sizes = frame.map_partitions(len).compute(scheduler=client)
    held = {future.key: future for future in futures_of(frame)}
    parts = [
        _HeldPartition(held[part.key])
        if part.key in held
        else _Partition(Delayed(part.key, dict(part.dask.cull({part.key}))))
        for part, size in zip(frame.to_delayed(), sizes, strict=True)
        if size
    ]
    if not parts:
        raise MorulaError("The table has no rows.")
    return Source([str(name) for name in frame.columns], parts, pandas=True), client
