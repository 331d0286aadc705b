"""One pass that labels an opened table with a model, and may write its rows."""

import os
from collections.abc import Sequence
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
import polars as pl

from morula._blocks.block import Block
from morula._blocks.local import Backend
from morula._blocks.rows import added_up
from morula._io.atomic import PathLike
from morula._io.inputs import InputFile
from morula._io.read import Opened
from morula._io.write import AddedColumns, write_parts
from morula._messages import Note
from morula._model.distributions import CellCounts
from morula._model.model import Model
from morula._model.predict import Labelled, Labeller, apply_to_part
from morula._report.column_drift import find_drift
from morula._report.drift import Assignment
from morula._table.column_plan import ColumnPlan
from morula._table.new_plans import FixedPlans, NewRowPlans
from morula._table.problems import CellProblems
from morula._table.selection import KeptRows, RowMask, SelectedPart, Selection, spread
from morula._table.source import Part, PolarsPart, Source, part_jobs, pick_columns
from morula._types import Array

_FAR_ROWS_SHOWN = 5
_COST_ROUNDING = 1e-9  # so that the training row that set the limit is not far itself

LabelsAndConfidence = tuple[Array, Array]
NO_LABELS = (np.zeros(0, np.int32), np.zeros(0))


class Writing(NamedTuple):
    """Where the rows go, and what goes with them."""

    path: PathLike
    memberships: bool = False
    labels_by_part: Sequence[LabelsAndConfidence] = ()  # in place of the model's, if there are any


class _PartOutcome(NamedTuple):
    sizes: Array  # of shape (n_clusters,)
    n_far: int
    first_far_rows: list[int]  # counted from the start of the part
    problems: CellProblems
    labelled: Labelled | None
    cells: CellCounts | None  # for a model that knows its training rows' distributions
    memberships: Array | None = None


def label_table(
    model: Model,
    table: Opened,
    selection: Selection,
    planner: NewRowPlans | FixedPlans,
    output: Writing | None,
    *,
    keep_labels: bool = True,
) -> Assignment:
    """The planner's source is the selection's. The other rows get -1, and are written with an empty cluster."""
    if output is None:
        outcomes = planner.run(partial(_label_parts, model, table.backend, selection.source, keep_labels))
        return _assignment(model, table.inputs, selection, outcomes, [], keep_labels)
    added = added_columns(model, table.source, memberships=output.memberships)
    write = partial(_write_parts, model, table, selection, added, output)
    # What went to standard output cannot be taken back, so there the plans must be right at once.
    outcomes = write(planner.plans(from_all_rows=True)) if os.fspath(output.path) == "-" else planner.run(write)
    return _assignment(model, table.inputs, selection, outcomes, added.notes, keep_labels=False)


def added_columns(model: Model, source: Source, *, memberships: bool) -> AddedColumns:
    """Clusters' names are written only if the user chose them."""
    return AddedColumns.beside(source, model.names, with_names=model.renamed, with_memberships=memberships)


def _label_parts(
    model: Model, backend: Backend, source: Source, keep_labels: bool, plans: list[ColumnPlan]
) -> list[_PartOutcome]:
    return list(backend.run(part_jobs(partial(_label_part, model, plans, keep_labels), source.parts)))


def _write_parts(
    model: Model, table: Opened, selection: Selection, added: AddedColumns, output: Writing, plans: list[ColumnPlan]
) -> list[_PartOutcome]:
    job = partial(_labelled_frame, model, plans, added, output, selection.by_whole_part())
    return [outcome for outcome in write_parts(output.path, table, model.schema, added, job) if outcome is not None]


def _label_part(
    model: Model, plans: list[ColumnPlan], keep_labels: bool, index: int, part: Part, *, with_memberships: bool = False
) -> _PartOutcome:
    label_block = partial(_label_block, model, with_memberships)
    (labelled, is_far, cells, memberships), problems = apply_to_part(model.schema, plans, label_block, index, part)
    far_rows = np.flatnonzero(is_far)
    return _PartOutcome(
        sizes=np.bincount(labelled.labels, minlength=model.k),
        n_far=len(far_rows),
        first_far_rows=far_rows[:_FAR_ROWS_SHOWN].tolist(),
        problems=problems,
        labelled=labelled if keep_labels else None,
        cells=cells,
        memberships=memberships,
    )


def _label_block(
    model: Model, with_memberships: bool, block: Block
) -> tuple[Labelled, Array, CellCounts | None, Array | None]:
    """The labels, which rows are far from every cluster, the counts for drift, and the memberships."""
    labelled = Labeller(model.space, model.predictor)(block)
    fits_badly = labelled.costs > model.far_cost + _COST_ROUNDING * abs(model.far_cost)
    memberships = model.predictor.memberships(model.space.project(block)) if with_memberships else None
    cells = None if model.distributions is None else model.distributions.count(model.schema, block)
    return labelled, fits_badly | model.space.far_outside(block), cells, memberships


def _labelled_frame(
    model: Model,
    plans: list[ColumnPlan],
    added: AddedColumns,
    output: Writing,
    kept: list[KeptRows],
    index: int,
    part: Part,
) -> tuple[pl.DataFrame, _PartOutcome | None]:
    frame = part.frame()
    kept_index, mask = kept[index]
    if kept_index is None:
        return with_labels(frame, added, mask, NO_LABELS), None
    if isinstance(part, PolarsPart):  # label the frame in hand, rather than load the part again
        part = PolarsPart(partial(pick_columns, frame))
    selected = part if mask is None else SelectedPart(part, mask)
    outcome = _label_part(model, plans, True, kept_index, selected, with_memberships=output.memberships)
    assert outcome.labelled is not None
    of_model = outcome.labelled.labels, outcome.labelled.confidence
    labels = output.labels_by_part[kept_index] if output.labels_by_part else of_model
    frame = with_labels(frame, added, mask, labels, outcome.memberships)
    return frame, outcome._replace(labelled=None, memberships=None)


def with_labels(
    frame: pl.DataFrame,
    added: AddedColumns,
    mask: RowMask | None,
    of_kept_rows: LabelsAndConfidence,
    memberships: Array | None = None,
) -> pl.DataFrame:
    labels, confidence = of_kept_rows
    if memberships is None:
        memberships = np.zeros((len(labels), len(added.membership_headers)))
    if mask is not None:
        memberships = spread(memberships, mask.unpacked(), 0)
        labels = spread(labels, mask.unpacked(), -1)
        confidence = spread(confidence, mask.unpacked(), 0)
    return added.append_to(frame, labels, confidence, memberships)


def joined_labels(by_part: Sequence[LabelsAndConfidence], selection: Selection) -> LabelsAndConfidence:
    """For every row of the whole table."""
    labels, confidence = zip(*by_part or [NO_LABELS], strict=True)
    return selection.spread(np.concatenate(labels), -1), selection.spread(np.concatenate(confidence), 0)


def _assignment(
    model: Model,
    inputs: Sequence[InputFile],
    selection: Selection,
    outcomes: list[_PartOutcome],
    output_notes: list[Note],
    keep_labels: bool,
) -> Assignment:
    source = selection.source
    problems = CellProblems.merged(outcome.problems for outcome in outcomes)
    far_rows, start = [], 0
    for outcome in outcomes:
        far_rows += [source.location(start + row) for row in outcome.first_far_rows]
        start += outcome.problems.rows
    labels = confidence = None
    if keep_labels:
        kept = [outcome.labelled for outcome in outcomes if outcome.labelled is not None]
        labels, confidence = joined_labels([(part.labels, part.confidence) for part in kept], selection)
    cells = [outcome.cells for outcome in outcomes if outcome.cells is not None]
    return Assignment(
        model=model,
        rows=problems.rows,
        sizes=sum((outcome.sizes for outcome in outcomes), np.zeros(model.k, int)).tolist(),
        unseen={name: bad_cells.n_cells for name, bad_cells in problems.unseen.items()},
        far_count=sum(outcome.n_far for outcome in outcomes),
        far_rows=far_rows[:_FAR_ROWS_SHOWN],
        drift=find_drift(model, reduce(added_up, cells)) if cells else [],
        _inputs=(*inputs, *(model.inputs or ())),
        _notes=problems.notes(source) + selection.notes + output_notes,
        labels=labels,
        confidence=confidence,
    )
