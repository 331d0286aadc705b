"""What labels new rows. It holds no training rows."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

import msgspec
import numpy as np

from morula.arrays import Array
from morula.blocks.block import Block
from morula.blocks.shelf import Backend, InMemory
from morula.blocks.threads import thread_count
from morula.errors import warn
from morula.files.opening import opened
from morula.geometry.centres import Assigner
from morula.geometry.space import Space
from morula.store.findings import Findings
from morula.table.encode import encode, readings_for, unseen_values
from morula.table.scan import scan_part
from morula.table.schema import Schema
from morula.table.source import Part, Source
from morula.table.survey import Reading

R = TypeVar("R")


class Model(msgspec.Struct, frozen=True):
    """What `morula.load` returns. Rows may be a path, a frame, an array or lists, as at fit."""

    method: str
    schema: Schema
    space: Space
    assigner: Assigner
    names: tuple[str, ...]
    sizes: tuple[float, ...]  # the weight of each cluster at fit
    far_cost: float  # all but one training row in a thousand cost no more than this

    @property
    def k(self) -> int:
        return self.assigner.k

    def predict(self, rows: Any, n_jobs: int | None = None) -> Array:
        """The number of each row's cluster; `names` holds their names."""
        return self.per_row(rows, self.assigner.labels, n_jobs)

    def predict_proba(self, rows: Any, n_jobs: int | None = None) -> Array:
        """Each row's membership of each cluster."""
        return self.per_row(rows, self.assigner.memberships, n_jobs)

    def save(self, path: str | os.PathLike[str]) -> None:
        from morula.store.file import save

        save(self, path)

    def per_row(self, rows: Any, question: Callable[[Block], Array], n_jobs: int | None) -> Array:
        """Ask about each block of new rows in the model's space, and warn of what could not be used."""
        with opened(rows, n_jobs=n_jobs) as (source, backend, _):
            projected = partial(in_space, self.space, question)
            answers, findings = zip(*self.over(source, backend, projected), strict=True)
        for note in Findings.merged(findings).notes(source.place):
            warn(note)
        return np.concatenate(answers)

    def over(
        self, source: Source, backend: Backend, question: Callable[[Block], R], decimal: str | None = None
    ) -> Iterator[tuple[R, Findings]]:
        """One pass over new rows, read as the training rows were."""
        readings = readings_for(self.schema, source, decimal)
        return backend.run([partial(_answer, self.schema, readings, question, part) for part in source.parts])

    def __repr__(self) -> str:
        return f"<morula model: {self.method}, {self.k} clusters, {len(self.schema.fitted)} columns>"


def in_space(space: Space, question: Callable[[Block], R], block: Block) -> R:
    return question(space.project(block))


def _answer(schema: Schema, readings: list[Reading], question: Callable[[Block], R], part: Part) -> tuple[R, Findings]:
    scan = scan_part(part, 0, readings)
    block = encode(schema, scan)
    found = Findings(scan.size, unseen_values(schema, scan, block), scan.strays, int(block.all_blank().sum()))
    return question(block), found
