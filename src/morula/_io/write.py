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
from morula._blocks.local import Backend, Job
from morula._io.atomic import PathLike, replacing
from morula._io.read import Opened
from morula._io.writers import is_folder, needs_one_schema, write_delimited, write_parquet_part, writer_for
from morula._messages import Note
from morula._table.column_info import ColumnInfo
from morula._table.conform import conformed
from morula._table.schema import Schema
from morula._table.source import Part, Source, part_jobs
from morula._table.typed import OriginalTypes, index_of
from morula._types import Array

_CONFIDENCE_DECIMALS = 4


@dataclass(frozen=True)
class AddedColumns:
    """The columns that are written after those of the input."""

    headers: tuple[str, ...]  # of the cluster, the confidence and perhaps the name
    membership_headers: tuple[str, ...]  # one for each cluster, or none
    names: tuple[str, ...]  # of the clusters

    @classmethod
    def beside(
        cls, source: Source, names: tuple[str, ...], *, with_names: bool, with_memberships: bool = False
    ) -> "AddedColumns":
        """If the input has a column of the same name, it is kept and the added ones are numbered."""
        wanted = ["cluster", "confidence"]
        if with_names:
            wanted.append("cluster_name")
        n_leading = len(wanted)
        if with_memberships:
            wanted += [f"membership_{number}" for number in range(len(names))]
        taken = {*source.names, *index_of(source.original_types().pandas)}
        headers = wanted
        copy = 1
        while not taken.isdisjoint(headers):
            copy += 1
            headers = [f"{header}_{copy}" for header in wanted]
        return cls(tuple(headers[:n_leading]), tuple(headers[n_leading:]), names)

    @property
    def notes(self) -> list[Note]:
        header = self.headers[0]
        if header == "cluster":
            return []
        return [Note("output", f"The input has its own cluster or confidence column, so the new one is {header!r}.")]

    @property
    def info(self) -> dict[str, ColumnInfo]:
        """For formats that hold labels."""
        described = (
            ColumnInfo("Cluster", value_labels=dict(enumerate(self.names)), kind="categorical"),
            ColumnInfo("Confidence in the cluster, from 0 to 1", kind="numeric"),
            ColumnInfo("Name of the cluster", kind="categorical"),
        )
        info = dict(zip(self.headers, described, strict=False))
        for header, name in zip(self.membership_headers, self.names, strict=False):
            info[header] = ColumnInfo(f"Membership of {name}", kind="numeric")
        return info

    def append_to(self, frame: pl.DataFrame, labels: Array, confidence: Array, memberships: Array) -> pl.DataFrame:
        """The frame with these columns. A row whose label is -1 is left empty.

        `memberships` has a column for each of `membership_headers`.
        """
        shares = [confidence, *memberships.T]
        columns = [pl.Series(labels), *(pl.Series(one.round(_CONFIDENCE_DECIMALS)) for one in shares)]
        if labels.min(initial=0) < 0:
            has_no_cluster = pl.Series(labels < 0)
            columns = [column.set(has_no_cluster, None) for column in columns]
        headers = (*self.headers, *self.membership_headers)
        if len(headers) > len(columns):
            columns.insert(len(self.headers) - 1, pl.Series(self.names, dtype=pl.String).gather(columns[0]))
        return frame.hstack([column.alias(header) for column, header in zip(columns, headers, strict=True)])


def write_parts(
    path: PathLike,
    table: Opened,
    schema: Schema,
    added: AddedColumns,
    job: Callable[[int, Part], tuple[pl.DataFrame, Any]],
) -> list[Any]:
    """Write a frame for each part of a table, to a file, a folder or ("-") standard output.

    `job` takes a part's index and the part, and returns the frame and a result. The results are returned in order.
    """
    require_polars_threads()
    source, backend = table.source, table.backend
    codes = frozenset(column.name for column in schema.columns if column.has_levels and column.number_format is None)
    types = replace(source.original_types(), codes=codes, info={**source.info, **added.info})
    results: list[Any] = []

    if os.fspath(path) == "-":
        frames = _run_for_frames(part_jobs(job, source.parts), backend, results)
        write_delimited(frames, sys.stdout.buffer, types)
        return results

    if is_folder(path):
        jobs = part_jobs(job, conformed(source.parts, backend, source.schemas))
        with replacing(path, folder=True) as scratch:
            return _write_folder(jobs, backend, scratch, types)

    write = writer_for(path)
    parts = conformed(source.parts, backend, source.schemas) if needs_one_schema(write) else source.parts
    with replacing(path) as scratch:
        write(_run_for_frames(part_jobs(job, parts), backend, results), scratch, types)
    return results


def _run_for_frames(jobs: list[Job], backend: Backend, results: list[Any]) -> Iterator[pl.DataFrame]:
    """Yield the frame of each job, and append its result to `results`."""
    for frame, result in backend.run(jobs):
        results.append(result)
        yield frame


def _write_folder(jobs: list[Job], backend: Backend, folder: Path, types: OriginalTypes) -> list[Any]:
    """Each job writes its own Parquet file, wherever it runs."""
    writing_jobs = []
    for index, job in enumerate(jobs):
        path = folder / f"part-{index:06}.parquet"
        writing_jobs.append(job._replace(func=partial(_run_and_write, job, path, types)))
    return list(backend.run(writing_jobs))


def _run_and_write(job: Job, path: Path, types: OriginalTypes) -> Any:
    frame, result = job.func()
    write_parquet_part(frame, path, types)
    return result
