"""Labelling next month's rows with a saved model, and saying how they differ from the training rows."""

import os
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from morula._api.options import sort_options
from morula._blocks.block import Block
from morula._io.atomic import PathLike, all_or_none
from morula._io.inputs import check_outputs, input_files
from morula._io.known import Known
from morula._io.read import Opened, opened
from morula._io.write import AddedColumns, write_parts
from morula._messages import warn
from morula._model.archive import load
from morula._model.model import Model
from morula._model.predict import Labelled, Labeller, answer_part
from morula._report.drift import Assignment
from morula._table.new_plans import FixedPlans, NewRows
from morula._table.options import ColumnOptions
from morula._table.plan import ColumnPlan
from morula._table.problems import CellProblems
from morula._table.source import Part, PolarsPart, part_jobs, pick_columns
from morula._types import Array
from morula.errors import MorulaError

_FAR_ROWS_SHOWN = 5
_SETTLED_AT_FIT = "ignore describe truth weight count categorical ordinal numeric not_blank keep_case".split()


class _Seen(NamedTuple):
    sizes: Array
    far_count: int
    far_rows: list[int]
    problems: CellProblems
    labelled: Labelled | None


def assign(
    model: Model | PathLike,
    data: Any,
    output: PathLike | None = None,
    *,
    n_jobs: int | None = None,
    client: Any = None,
    keep_labels: bool = True,
    **options: Any,
) -> Assignment:
    """Label new rows. With `output` they are written as a stream.

    `options` are those for files, and `blank`, `decimal` and `date_format`. The model settles the rest.
    """
    file, column_options, _ = sort_options(options)
    if fixed := [name for name in _SETTLED_AT_FIT if getattr(column_options, name) is not getattr(ColumnOptions, name)]:
        raise MorulaError(f"assign takes no {fixed[0]}: the model reads its columns as it did at the fit.")
    model_files = input_files(model)
    model = load(model) if isinstance(model, str | os.PathLike) else model
    if not isinstance(model, Model):
        raise MorulaError(f"assign needs a model or the path of its file, not a {type(model).__name__}.")
    if column_options.date_format is not None and not any(column.date_format for column in model.schema.fitted):
        raise MorulaError("assign has no use for date_format: the model reads no dates.")
    kept_safe = (*model_files, *(model.inputs or ()))
    check_outputs((*input_files(data), *kept_safe), output)
    with all_or_none(), opened(data, replace(file, known=Known.of(model.schema)), n_jobs, client) as table:
        check_outputs(table.inputs, output)
        if idle := file.without_effect_on(table.source):
            raise MorulaError(f"The option {idle[0]} has no meaning for this input.")
        new_rows = NewRows(model.schema, table.source, table.backend, column_options, model.typical_sizes)
        assignment = assign_opened(model, table, output, new_rows, keep_labels)
        warn(assignment._notes)
    return assignment


def assign_opened(
    model: Model, table: Opened, output: PathLike | None, new_rows: NewRows | FixedPlans, keep: bool = True
) -> Assignment:
    source = table.source
    added_notes = []

    def label(plans: list[ColumnPlan]) -> list[_Seen]:
        jobs = part_jobs(partial(_label, model, plans, keep=keep), source.parts)
        return list(table.backend.run(jobs))

    if output is None:
        seen = new_rows.run(label)
    else:
        added = AddedColumns.beside(source, model.names if model.renamed else None)
        added_notes = added.notes

        def write(plans: list[ColumnPlan]) -> list[_Seen]:
            return write_parts(output, table, model.schema, partial(_label_frame, model, plans, added))

        # What went to standard output cannot be taken back.
        seen = write(new_rows.plans(from_all_rows=True)) if os.fspath(output) == "-" else new_rows.run(write)
    problems = CellProblems.merged(part.problems for part in seen)
    starts = np.cumsum([0] + [part.problems.rows for part in seen]).tolist()
    far = [source.location(start + row) for start, part in zip(starts, seen, strict=False) for row in part.far_rows]
    kept = [part.labelled for part in seen if part.labelled is not None]
    return Assignment(
        model,
        problems.rows,
        np.sum([part.sizes for part in seen], axis=0).tolist(),
        {name: oddity.cells for name, oddity in problems.unseen.items()},
        sum(part.far_count for part in seen),
        far[:_FAR_ROWS_SHOWN],
        problems.notes(source) + added_notes,
        np.concatenate([part.labels for part in kept]) if kept else None,
        np.concatenate([part.confidence for part in kept]) if kept else None,
    )


def _judge(model: Model, block: Block) -> tuple[Labelled, Array]:
    labelled = Labeller(model.space, model.predictor)(block)
    return labelled, (labelled.costs > model.far_cost + 1e-9 * abs(model.far_cost)) | model.space.far_outside(block)


def _label(model: Model, plans: list[ColumnPlan], index: int, part: Part, keep: bool = True) -> _Seen:
    (labelled, far), problems = answer_part(model.schema, plans, partial(_judge, model), index, part)
    first = np.flatnonzero(far)[:_FAR_ROWS_SHOWN].tolist()
    return _Seen(
        np.bincount(labelled.labels, minlength=model.k),
        int(far.sum()),
        first,
        problems,
        labelled if keep else None,
    )


def _label_frame(
    model: Model, plans: list[ColumnPlan], added: AddedColumns, index: int, part: Part
) -> tuple[pl.DataFrame, _Seen]:
    frame = part.frame()
    seen = _label(
        model, plans, index, PolarsPart(partial(pick_columns, frame)) if isinstance(part, PolarsPart) else part
    )
    assert seen.labelled is not None
    return added.added(frame, seen.labelled.labels, seen.labelled.confidence), seen._replace(labelled=None)
