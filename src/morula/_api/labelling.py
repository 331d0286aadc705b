"""One pass that labels an opened table with a model, and may write its rows."""

import os
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from morula._blocks.block import Block
from morula._io.atomic import PathLike
from morula._io.read import Opened
from morula._io.write import AddedColumns, write_parts
from morula._messages import Note
from morula._model.model import Model
from morula._model.predict import Labelled, Labeller, apply_to_part
from morula._report.drift import Assignment
from morula._table.new_plans import FixedPlans, NewRowPlans
from morula._table.plan import ColumnPlan
from morula._table.problems import CellProblems
from morula._table.source import Part, PolarsPart, Source, part_jobs, pick_columns
from morula._types import Array

_FAR_ROWS_SHOWN = 5
_COST_ROUNDING = 1e-9  # so that the training row that set the limit is not far itself


class _PartOutcome(NamedTuple):
    sizes: Array  # of shape (n_clusters,)
    n_far: int
    first_far_rows: list[int]  # counted from the start of the part
    problems: CellProblems
    labelled: Labelled | None


def label_table(
    model: Model, table: Opened, planner: NewRowPlans | FixedPlans, output: PathLike | None, *, keep_labels: bool = True
) -> Assignment:
    if output is None:
        outcomes = planner.run(partial(_label_parts, model, table, keep_labels))
        return _assignment(model, table.source, outcomes, [])
    added = added_columns(model, table.source)
    write = partial(_write_parts, model, table, added, output)
    if os.fspath(output) != "-":
        return _assignment(model, table.source, planner.run(write), added.notes)
    # What went to standard output cannot be taken back, so the plans must be right at once.
    outcomes = write(planner.plans(from_all_rows=True))
    return _assignment(model, table.source, outcomes, added.notes)


def added_columns(model: Model, source: Source) -> AddedColumns:
    """Clusters' names are written only if the user chose them."""
    return AddedColumns.beside(source, model.names, with_names=model.renamed)


def _label_parts(model: Model, table: Opened, keep_labels: bool, plans: list[ColumnPlan]) -> list[_PartOutcome]:
    jobs = part_jobs(partial(_label_part, model, plans, keep_labels), table.source.parts)
    return list(table.backend.run(jobs))


def _write_parts(
    model: Model, table: Opened, added: AddedColumns, output: PathLike, plans: list[ColumnPlan]
) -> list[_PartOutcome]:
    return write_parts(output, table, model.schema, added, partial(_labelled_frame, model, plans, added))


def _label_part(model: Model, plans: list[ColumnPlan], keep_labels: bool, index: int, part: Part) -> _PartOutcome:
    (labelled, is_far), problems = apply_to_part(model.schema, plans, partial(_label_block, model), index, part)
    far_rows = np.flatnonzero(is_far)
    return _PartOutcome(
        sizes=np.bincount(labelled.labels, minlength=model.k),
        n_far=len(far_rows),
        first_far_rows=far_rows[:_FAR_ROWS_SHOWN].tolist(),
        problems=problems,
        labelled=labelled if keep_labels else None,
    )


def _label_block(model: Model, block: Block) -> tuple[Labelled, Array]:
    """The labels, and which rows are far from every cluster."""
    labelled = Labeller(model.space, model.predictor)(block)
    fits_badly = labelled.costs > model.far_cost + _COST_ROUNDING * abs(model.far_cost)
    return labelled, fits_badly | model.space.far_outside(block)


def _labelled_frame(
    model: Model, plans: list[ColumnPlan], added: AddedColumns, index: int, part: Part
) -> tuple[pl.DataFrame, _PartOutcome]:
    frame = part.frame()
    if isinstance(part, PolarsPart):  # label the frame in hand, rather than load the part again
        part = PolarsPart(partial(pick_columns, frame))
    outcome = _label_part(model, plans, True, index, part)
    assert outcome.labelled is not None
    frame = added.append_to(frame, outcome.labelled.labels, outcome.labelled.confidence)
    return frame, outcome._replace(labelled=None)


def _assignment(model: Model, source: Source, outcomes: list[_PartOutcome], output_notes: list[Note]) -> Assignment:
    problems = CellProblems.merged(outcome.problems for outcome in outcomes)
    far_rows, start = [], 0
    for outcome in outcomes:
        far_rows += [source.location(start + row) for row in outcome.first_far_rows]
        start += outcome.problems.rows
    labels = confidence = None
    kept = [outcome.labelled for outcome in outcomes if outcome.labelled is not None]
    if kept:
        labels = np.concatenate([labelled.labels for labelled in kept])
        confidence = np.concatenate([labelled.confidence for labelled in kept])
    return Assignment(
        model=model,
        rows=problems.rows,
        sizes=np.sum([outcome.sizes for outcome in outcomes], axis=0).tolist(),
        unseen={name: bad_cells.n_cells for name, bad_cells in problems.unseen.items()},
        far_count=sum(outcome.n_far for outcome in outcomes),
        far_rows=far_rows[:_FAR_ROWS_SHOWN],
        _notes=problems.notes(source) + output_notes,
        labels=labels,
        confidence=confidence,
    )
