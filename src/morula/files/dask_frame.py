"""A Dask frame, whose partitions become parts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from morula.blocks.cluster import Held
from morula.errors import MorulaError
from morula.table.cells import Cells
from morula.table.source import PandasPart, Source


def is_dask_frame(data: Any) -> bool:
    return hasattr(type(data), "to_delayed") and hasattr(data, "columns")


@dataclass(frozen=True)
class _Partition:
    held: Held | None
    delayed: Any = None  # with no cluster, each pass computes the partition again

    def cells(self, columns: Sequence[int], most: int | None = None) -> list[Cells]:
        return self._rows().cells(columns, most)

    def frame(self) -> pl.DataFrame:
        return self._rows().frame()

    def _rows(self) -> PandasPart:
        return PandasPart(self.held.value() if self.held else self.delayed.compute(scheduler="synchronous"))


def dask_source(frame: Any, client: Any) -> tuple[Source, Any]:
    """The frame's source, and the client to use: the one given, else the default one, else None."""
    from distributed import default_client

    try:
        client = client or default_client()
    except ValueError:
        sizes, parts = frame.map_partitions(len).compute(), [_Partition(None, one) for one in frame.to_delayed()]
    else:
        futures = client.compute(frame.to_delayed())
        sizes, parts = client.gather(client.map(len, futures)), [_Partition(Held(future)) for future in futures]
    if not sum(sizes):
        raise MorulaError("The table has no rows.")
    filled = [part for part, size in zip(parts, sizes, strict=True) if size]
    return Source([str(name) for name in frame.columns], filled, pandas=True), client
