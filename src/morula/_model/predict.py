"""Labelling rows: new ones are parsed as the training rows were, then projected and given to a predictor."""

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
from morula._table.column_plan import ColumnPlan
from morula._table.encode import encode, encode_known_numbers, unseen_values
from morula._table.new_plans import NewRowPlans, UnforeseenCellError
from morula._table.options import ColumnOptions
from morula._table.problems import CellProblems
from morula._table.row_filter import select_rows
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
    """Apply `func` to each block of new rows in the space, and warn of the cells that could not be used.

    `sizes` holds the usual magnitude of each numeric column at fit. The results are concatenated in the rows' order.
    """
    project_and_apply = partial(_apply_in_space, space, func)
    with opened(rows, FileOptions(known=Known.of(schema)), n_jobs) as table:
        selection = select_rows(schema.row_filter, table.source, table.backend, ColumnOptions())

        def apply_to_parts(plans: list[ColumnPlan]) -> list[tuple[Array, CellProblems]]:
            func = partial(apply_to_part, schema, plans, project_and_apply)
            return list(table.backend.run(part_jobs(func, selection.source.parts)))

        new_rows = NewRowPlans(schema, selection.source, table.backend, sizes=sizes)
        outcomes = new_rows.run(apply_to_parts)

    results = [result for result, _ in outcomes]
    problems = CellProblems.merged([part_problems for _, part_problems in outcomes])
    warn(problems.notes(selection.source))
    if not results:  # no row passes the model's condition
        no_rows = Block(np.zeros((len(schema.categorical), 0), np.uint8), np.zeros((len(schema.numeric), 0)))
        results = [project_and_apply(no_rows)]
    joined = np.asarray(results[0]) if len(results) == 1 else np.concatenate(results)  # one needs no copy
    return selection.spread(joined, np.nan if joined.dtype.kind == "f" else -1)


def _apply_in_space(space: Space, func: Callable[[Block], R], block: Block) -> R:
    return func(space.project(block))


def apply_to_part(
    schema: Schema, plans: list[ColumnPlan], func: Callable[[Block], R], index: int, part: Part
) -> tuple[R, CellProblems]:
    """Encode one part of a new table as a block. Return `func` of that block, and the cells that could not be used."""
    is_laid_out_as_at_fit = all(
        plan.column_index == position and not plan.missing_values for position, plan in enumerate(plans)
    )
    if is_laid_out_as_at_fit:
        block = encode_known_numbers(schema, part)  # the fast path, for arrays that need no parsing
        if block is not None:
            return func(block), CellProblems(block.size, {}, {}, 0)

    scan = scan_part(plans, index, part)
    if scan.unforeseen:
        raise UnforeseenCellError
    block = encode(schema, scan)
    unseen = unseen_values(schema, scan, block)
    n_empty_rows = int(block.all_missing().sum())
    return func(block), CellProblems(scan.size, unseen, scan.unparsed, n_empty_rows)


class Labelled(NamedTuple):
    """Arrays of shape (n_rows,)."""

    labels: Array  # -1 for a row whose given label is missing
    costs: Array  # in the row's own cluster
    confidence: Array  # the membership there; 0 for a row with no label or no usable cell


@dataclass(frozen=True)
class Labeller:
    """Labels blocks of a table. The labels come from the predictor, unless another field gives them."""

    space: Space
    predictor: Predictor
    fixed: Array | None = None  # a label for each row of the table
    column: int | None = None  # the index, in a block's codes, of a column of labels
    examples: int | None = None  # likewise, of a column that labels some rows as the fit numbered its clusters

    def __call__(self, block: Block) -> Labelled:
        projected = self.space.project(block)
        has_values = ~projected.all_missing()
        labels = self._given_labels(block)
        if labels is None:
            labels, costs, confidence = self.predictor.predict_with_confidence(projected)
            if self.examples is not None:
                self._keep_examples(block.codes[self.examples], projected, labels, confidence)
            return Labelled(labels, costs, confidence * has_values)

        rows = np.arange(block.size)
        confidence = self.predictor.memberships(projected)[rows, labels]
        costs = self.predictor.costs(projected)[rows, labels]
        return Labelled(labels, costs, confidence * has_values * (labels >= 0))

    def _keep_examples(self, codes: Array, projected: Block, labels: Array, confidence: Array) -> None:
        """Change `labels` and `confidence` in place."""
        rows = np.flatnonzero(codes >= FIRST_LEVEL)
        named = projected.take(rows)
        labels[rows] = self.predictor.after_edits(codes[rows].astype(np.int32) - FIRST_LEVEL, named)
        confidence[rows] = self.predictor.memberships(named)[np.arange(len(rows)), labels[rows]]

    def _given_labels(self, block: Block) -> Array | None:
        if self.fixed is not None:
            return self.fixed[block.start : block.start + block.size]
        if self.column is not None:
            levels = block.codes[self.column].astype(np.int32) - FIRST_LEVEL
            labels: Array = np.maximum(levels, -1)
            return labels
        return None
