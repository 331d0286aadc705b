"""Writing every input row, as it came, with its cluster."""

import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from morula._blocks.forks import require_polars_threads
from morula._blocks.local import Job
from morula._io.atomic import PathLike, replacing
from morula._io.read import Opened
from morula._io.writers import is_folder, write_delimited, write_parquet, write_parquet_part, writer_for
from morula._messages import Note
from morula._table.conform import conformed
from morula._table.schema import Schema
from morula._table.source import Part, Source, part_jobs
from morula._table.typed import OriginalTypes, index_of
from morula._types import Array


@dataclass(frozen=True)
class AddedColumns:
    headers: tuple[str, ...]
    names: tuple[str, ...] | None  # of the clusters, if the user chose them

    @classmethod
    def beside(cls, source: Source, names: tuple[str, ...] | None) -> "AddedColumns":
        """If the input has a column of the same name, it is kept and ours are numbered."""
        wanted = ["cluster", "confidence", "cluster_name"][: 2 + (names is not None)]
        taken = {*source.names, *index_of(source.original_types().pandas)}
        endings = ("" if copy == 1 else f"_{copy}" for copy in range(1, len(taken) + 2))
        ending = next(ending for ending in endings if taken.isdisjoint(name + ending for name in wanted))
        return cls(tuple(name + ending for name in wanted), names)

    @property
    def notes(self) -> list[Note]:
        renamed = self.headers[0] != "cluster"
        return [
            Note(
                "output", f"The input has its own cluster or confidence column, so the new one is {self.headers[0]!r}."
            )
        ] * renamed

    def added(self, frame: pl.DataFrame, labels: Array, confidence: Array) -> pl.DataFrame:
        columns = [pl.Series(labels), pl.Series(confidence.round(4))]
        if self.names is not None:
            columns.append(pl.Series(self.names, dtype=pl.String).gather(labels))
        return frame.hstack([column.alias(header) for column, header in zip(columns, self.headers, strict=True)])


def write_parts(
    path: PathLike, table: Opened, schema: Schema, job: Callable[[int, Part], tuple[pl.DataFrame, Any]]
) -> list[Any]:
    """Write the frame that `job` makes of each numbered part, and return what it said of each.

    For a folder, each job writes its own Parquet file wherever it runs.
    """
    require_polars_threads()
    source, backend = table.source, table.backend
    codes = frozenset(column.name for column in schema.columns if column.has_levels and column.number is None)
    types = replace(source.original_types(), codes=codes)
    write = None if os.fspath(path) == "-" or is_folder(path) else writer_for(path)
    is_parquet = write is write_parquet or is_folder(path)
    parts = conformed(source.parts, backend, source.schemas) if is_parquet else source.parts
    jobs = part_jobs(job, parts)
    said = []

    def frames() -> Iterator[pl.DataFrame]:
        for frame, remark in backend.run(jobs):
            said.append(remark)
            yield frame

    if os.fspath(path) == "-":
        write_delimited(frames(), sys.stdout.buffer, types)
        return said
    with replacing(path, folder=write is None) as scratch:
        if write is not None:
            write(frames(), scratch, types)
            return said
        paths = [scratch / f"part-{index:06}.parquet" for index in range(len(jobs))]
        return list(
            backend.run(
                [
                    one._replace(func=partial(_write_own, one, path, types))
                    for one, path in zip(jobs, paths, strict=True)
                ]
            )
        )


def _write_own(job: Job, path: Path, types: OriginalTypes) -> Any:
    frame, remark = job.func()
    write_parquet_part(frame, path, types)
    return remark
