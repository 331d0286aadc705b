"""Writing every input row, as it came, with its cluster."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from morula.arrays import Array
from morula.blocks.shelf import Backend
from morula.files.atomic import PathLike, replacing
from morula.files.writing import is_folder, write_delimited, writer_for

# A job makes one part's frame, and says something about it.
Job = Callable[[], tuple[pl.DataFrame, Any]]


@dataclass(frozen=True)
class AddedColumns:
    headers: tuple[str, ...]
    names: tuple[str, ...] | None  # of the clusters, if the user chose them

    @classmethod
    def beside(cls, columns: Sequence[str], names: tuple[str, ...] | None) -> "AddedColumns":
        """If the input has a column of the same name, it is kept and ours are numbered."""
        wanted, taken = ["cluster", "confidence", "cluster_name"][: 2 + (names is not None)], set(columns)
        endings = ("" if copy == 1 else f"_{copy}" for copy in range(1, len(taken) + 2))
        ending = next(ending for ending in endings if taken.isdisjoint(name + ending for name in wanted))
        return cls(tuple(name + ending for name in wanted), names)

    @property
    def notes(self) -> list[str]:
        renamed = self.headers[0] != "cluster"
        return [f"The input has its own cluster or confidence column, so the new one is {self.headers[0]!r}."] * renamed

    def added(self, frame: pl.DataFrame, labels: Array, confidence: Array) -> pl.DataFrame:
        columns = [pl.Series(labels), pl.Series(confidence.round(4))]
        if self.names is not None:
            columns.append(pl.Series(self.names, dtype=pl.String).gather(labels))
        return frame.hstack([column.alias(header) for column, header in zip(columns, self.headers, strict=True)])


def write_parts(path: PathLike, backend: Backend, jobs: Sequence[Job]) -> list[Any]:
    """Returns what the jobs said. For a folder, each job writes its own Parquet file wherever it runs."""
    said = []

    def frames() -> Iterator[pl.DataFrame]:
        for frame, remark in backend.run(jobs):
            said.append(remark)
            yield frame

    if os.fspath(path) == "-":
        write_delimited(frames(), sys.stdout.buffer)
        return said
    write = None if is_folder(path) else writer_for(path)
    with replacing(path) as scratch:
        if write is not None:
            write(frames(), scratch)
            return said
        scratch.mkdir()
        return list(
            backend.run([partial(_write_own, job, scratch / f"part-{at:06}.parquet") for at, job in enumerate(jobs)])
        )


def _write_own(job: Job, path: Path) -> Any:
    frame, remark = job()
    with path.open("wb") as file:
        try:
            frame.write_parquet(file, compression="snappy")
        except pl.exceptions.PolarsError as error:
            raise OSError(str(error).partition("\n")[0]) from None
    return remark
