"""Reading new rows as the training rows were read.

Each row's cluster, with how sure it is.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from morula._blocks.block import FIRST_LEVEL, Block
from morula._io.known import Known
from morula._io.options import FileOptions
from morula._io.read import opened
from morula._messages import warn
from morula._model.centres import Predictor
from morula._model.space import Space
from morula._table.encode import encode, encode_known_numbers, unseen_values
from morula._table.new_plans import NewRows, UnforeseenCellError
from morula._table.plan import ColumnPlan
from morula._table.problems import CellProblems
from morula._table.scan import scan_part
from morula._table.schema import Schema
from morula._table.source import Part, part_jobs
from morula._types import Array

R = TypeVar("R")


def per_row(
    schema: Schema,
    space: Space,
    sizes: Mapping[str, float],
    rows: Any,
    func: Callable[[Block], Array],
    n_jobs: int | None,
) -> Array:
    """Ask about each block of new rows in the space, and warn of what could not be used."""
    with opened(rows, FileOptions(known=Known.of(schema)), n_jobs) as table:

        def ask_each_part(plans: list[ColumnPlan]) -> list[tuple[Array, CellProblems]]:
            ask = partial(answer_part, schema, plans, partial(in_space, space, func))
            return list(table.backend.run(part_jobs(ask, table.source.parts)))

        new_rows = NewRows(schema, table.source, table.backend, sizes=sizes)
        answers, problems = zip(*new_rows.run(ask_each_part), strict=True)
    warn(CellProblems.merged(problems).notes(table.source))
    return np.concatenate(answers) if len(answers) > 1 else np.asarray(answers[0])


def in_space(space: Space, func: Callable[[Block], R], block: Block) -> R:
    return func(space.project(block))


def answer_part(
    schema: Schema, plans: list[ColumnPlan], func: Callable[[Block], R], index: int, part: Part
) -> tuple[R, CellProblems]:
    as_at_fit = all(plan.column_index == place and not plan.missing_values for place, plan in enumerate(plans))
    if as_at_fit and (block := encode_known_numbers(schema, part)) is not None:
        return func(block), CellProblems(block.size, {}, {}, 0)
    scan = scan_part(plans, index, part)
    if scan.unforeseen:
        raise UnforeseenCellError
    block = encode(schema, scan)
    found = CellProblems(scan.size, unseen_values(schema, scan, block), scan.unparsed, int(block.all_missing().sum()))
    return func(block), found


class Labelled(NamedTuple):
    labels: Array  # -1 for a row whose given label is blank
    costs: Array
    confidence: Array


@dataclass(frozen=True)
class Labeller:
    """Labels come from the assigner, unless they are fixed for the table's rows or stand in one of its columns."""

    space: Space
    predictor: Predictor
    fixed: Array | None = None
    column: int | None = None

    def __call__(self, block: Block) -> Labelled:
        seen = self.space.project(block)
        if self.fixed is not None:
            labels = self.fixed[block.start : block.start + block.size]
        elif self.column is not None:
            labels = np.maximum(block.codes[self.column].astype(np.int32) - FIRST_LEVEL, -1)
        else:
            labels, costs, confidence = self.predictor.predict_with_confidence(seen)
            return Labelled(labels, costs, confidence * ~seen.all_missing())
        own = np.arange(block.size), labels
        confidence = self.predictor.memberships(seen)[own] * ~seen.all_missing() * (labels >= 0)
        return Labelled(labels, self.predictor.costs(seen)[own], confidence)
