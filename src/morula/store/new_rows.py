"""Reading new rows as the training rows were read."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeVar

import numpy as np

from morula.arrays import Array
from morula.blocks.block import Block
from morula.errors import warn
from morula.files.known import Known
from morula.files.opening import opened
from morula.files.options import FileOptions
from morula.geometry.space import Space
from morula.store.findings import Findings
from morula.table.encode import encode, encode_known_numbers, unseen_values
from morula.table.new_plans import NewRows, UnforeseenCellError
from morula.table.plan import ColumnPlan
from morula.table.scan import scan_part
from morula.table.schema import Schema
from morula.table.source import Part

R = TypeVar("R")


def per_row(
    schema: Schema,
    space: Space,
    sizes: Mapping[str, float],
    rows: Any,
    question: Callable[[Block], Array],
    n_jobs: int | None,
) -> Array:
    """Ask about each block of new rows in the space, and warn of what could not be used."""
    with opened(rows, FileOptions(known=Known.of(schema)), n_jobs) as table:

        def ask_each_part(plans: list[ColumnPlan]) -> list[tuple[Array, Findings]]:
            ask = partial(answer_part, schema, plans, partial(in_space, space, question))
            return list(table.backend.run([partial(ask, *numbered) for numbered in enumerate(table.source.parts)]))

        new_rows = NewRows(schema, table.source, table.backend, sizes=sizes)
        answers, findings = zip(*new_rows.run(ask_each_part), strict=True)
    for note in Findings.merged(findings).notes(table.source):
        warn(note)
    return np.concatenate(answers) if len(answers) > 1 else np.asarray(answers[0])


def in_space(space: Space, question: Callable[[Block], R], block: Block) -> R:
    return question(space.project(block))


def answer_part(
    schema: Schema, plans: list[ColumnPlan], question: Callable[[Block], R], index: int, part: Part
) -> tuple[R, Findings]:
    as_at_fit = all(plan.place == place and not plan.blanks for place, plan in enumerate(plans))
    if as_at_fit and (block := encode_known_numbers(schema, part)) is not None:
        return question(block), Findings(block.size, {}, {}, 0)
    scan = scan_part(part, index, plans)
    if scan.unforeseen:
        raise UnforeseenCellError
    block = encode(schema, scan)
    found = Findings(scan.size, unseen_values(schema, scan, block), scan.strays, int(block.all_blank().sum()))
    return question(block), found
