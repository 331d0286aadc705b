"""Reading new rows as the training rows were read."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

import numpy as np

from morula.arrays import Array
from morula.blocks.block import Block
from morula.blocks.shelf import Backend
from morula.errors import warn
from morula.files.opening import opened
from morula.geometry.space import Space
from morula.store.findings import Findings
from morula.table.encode import encode, encode_known_numbers, readings_for, unseen_values
from morula.table.scan import scan_part
from morula.table.schema import Schema
from morula.table.source import Part, Source
from morula.table.survey import Reading

R = TypeVar("R")


def per_row(schema: Schema, space: Space, rows: Any, question: Callable[[Block], Array], n_jobs: int | None) -> Array:
    """Ask about each block of new rows in the space, and warn of what could not be used."""
    with opened(rows, n_jobs=n_jobs) as (source, backend, _):
        answers, findings = zip(*over(schema, source, backend, partial(in_space, space, question)), strict=True)
    for note in source.notes + Findings.merged(findings).notes(source.place):
        warn(note)
    return np.concatenate(answers) if len(answers) > 1 else np.asarray(answers[0])


def over(
    schema: Schema, source: Source, backend: Backend, question: Callable[[Block], R]
) -> Iterator[tuple[R, Findings]]:
    readings = readings_for(schema, source)
    return backend.run([partial(answer_part, schema, readings, question, part) for part in source.parts])


def in_space(space: Space, question: Callable[[Block], R], block: Block) -> R:
    return question(space.project(block))


def answer_part(
    schema: Schema, readings: list[Reading], question: Callable[[Block], R], part: Part
) -> tuple[R, Findings]:
    in_order = all(reading.place == place for place, reading in enumerate(readings))
    if in_order and (block := encode_known_numbers(schema, part)) is not None:
        return question(block), Findings(block.size, {}, {}, 0)
    scan = scan_part(part, 0, readings)
    block = encode(schema, scan)
    found = Findings(scan.size, unseen_values(schema, scan, block), scan.strays, int(block.all_blank().sum()))
    return question(block), found
