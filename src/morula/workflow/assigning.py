"""Labelling next month's rows with a saved model, and saying how they differ from the training rows."""

import math
import os
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from morula.arrays import Array
from morula.blocks.block import Block
from morula.errors import MorulaError, warn
from morula.files.atomic import PathLike, all_or_none
from morula.files.inputs import check_outputs, input_files
from morula.files.known import Known
from morula.files.opening import Opened, opened
from morula.report.text import grid
from morula.report.words import brief, percent
from morula.store.file import load
from morula.store.findings import Findings
from morula.store.labelling import Labelled, Labeller
from morula.store.model import Model
from morula.store.new_rows import answer_part
from morula.table.choices import Choices
from morula.table.new_plans import FixedPlans, NewRows
from morula.table.plan import ColumnPlan
from morula.table.source import Part, PolarsPart, pick_columns
from morula.workflow.options import sort_options
from morula.workflow.output import AddedColumns, write_parts

_NOTABLE_SHIFT = 0.03
_FAR_ROWS_SHOWN = 5
_SETTLED_AT_FIT = "ignore describe truth weight count categorical ordinal numeric not_blank keep_case".split()


class _Seen(NamedTuple):
    sizes: Array
    far_count: int
    far_rows: list[int]
    findings: Findings
    labelled: Labelled | None


@dataclass(frozen=True)
class Assignment:
    """`labels` and `confidence` are None when they went to a file instead, or were not to be kept."""

    model: Model
    rows: int
    sizes: list[int]
    unseen: dict[str, int]
    far_count: int
    far_rows: list[str]  # the first few
    notes: list[str]
    labels: Array | None
    confidence: Array | None

    @property
    def shares_at_fit(self) -> list[float]:
        return [size / sum(self.model.sizes) for size in self.model.sizes]

    @property
    def shifted(self) -> list[int]:
        """The clusters whose share moved by three points or more, and by more than three standard errors."""
        return [
            number
            for number, (size, before) in enumerate(zip(self.sizes, self.shares_at_fit, strict=True))
            if abs(size / self.rows - before) >= max(_NOTABLE_SHIFT, 3 * math.sqrt(before * (1 - before) / self.rows))
        ]

    def to_dict(self) -> dict[str, Any]:
        shown = ("rows", "sizes", "shares_at_fit", "shifted", "unseen", "far_count", "far_rows", "notes")
        return {"k": self.model.k, "names": self.model.names} | {name: getattr(self, name) for name in shown}

    def __str__(self) -> str:
        table: list[list[object]] = [["cluster", "name", "rows", "share", "at fit", ""]]
        for number, (size, before) in enumerate(zip(self.sizes, self.shares_at_fit, strict=True)):
            shift = f"shifted {100 * (size / self.rows - before):+.0f} points" * (number in self.shifted)
            table.append(
                [
                    number,
                    brief(self.model.names[number]),
                    f"{size:,}",
                    percent(size / self.rows),
                    percent(before),
                    shift,
                ]
            )
        far = f"{self.far_count:,} ({percent(self.far_count / self.rows)}), first {', '.join(self.far_rows)}"
        lines = [f"Labelled {self.rows:,} rows", "", grid(table), ""]
        lines.append(f"Rows far from every cluster: {far if self.far_count else 'none'}")
        return "\n".join([*lines, f"Unseen values: {sum(self.unseen.values()) or 'none'}"])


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
    file, choices, _ = sort_options(options)
    if fixed := [name for name in _SETTLED_AT_FIT if getattr(choices, name) is not getattr(Choices, name)]:
        raise MorulaError(f"assign takes no {fixed[0]}: the model reads its columns as it did at the fit.")
    model_files = input_files(model)
    model = load(model) if isinstance(model, str | os.PathLike) else model
    if not isinstance(model, Model):
        raise MorulaError(f"assign needs a model or the path of its file, not a {type(model).__name__}.")
    if choices.date_format is not None and not any(column.date_format for column in model.schema.fitted):
        raise MorulaError("assign has no use for date_format: the model reads no dates.")
    kept_safe = (*model_files, *(model.inputs or ()))
    check_outputs((*input_files(data), *kept_safe), output)
    with all_or_none(), opened(data, replace(file, known=Known.of(model.schema)), n_jobs, client) as table:
        check_outputs(table.inputs, output)
        if idle := file.without_effect_on(table.source):
            raise MorulaError(f"The option {idle[0]} has no meaning for this input.")
        new_rows = NewRows(model.schema, table.source, table.backend, choices, model.typical_sizes)
        assignment = assign_opened(model, table, output, new_rows, keep_labels)
        for note in assignment.notes:
            warn(note)
    return assignment


def assign_opened(
    model: Model, table: Opened, output: PathLike | None, new_rows: NewRows | FixedPlans, keep: bool = True
) -> Assignment:
    source = table.source
    added_notes = []

    def label(plans: list[ColumnPlan]) -> list[_Seen]:
        jobs = [partial(_label, model, plans, index, part, keep) for index, part in enumerate(source.parts)]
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
    findings = Findings.merged(part.findings for part in seen)
    starts = np.cumsum([0] + [part.findings.rows for part in seen]).tolist()
    far = [source.place(start + row) for start, part in zip(starts, seen, strict=False) for row in part.far_rows]
    kept = [part.labelled for part in seen if part.labelled is not None]
    return Assignment(
        model,
        findings.rows,
        np.sum([part.sizes for part in seen], axis=0).tolist(),
        {name: oddity.cells for name, oddity in findings.unseen.items()},
        sum(part.far_count for part in seen),
        far[:_FAR_ROWS_SHOWN],
        findings.notes(source) + added_notes,
        np.concatenate([part.labels for part in kept]) if kept else None,
        np.concatenate([part.confidence for part in kept]) if kept else None,
    )


def _judge(model: Model, block: Block) -> tuple[Labelled, Array]:
    labelled = Labeller(model.space, model.assigner)(block)
    return labelled, (labelled.costs > model.far_cost + 1e-9 * abs(model.far_cost)) | model.space.far_outside(block)


def _label(model: Model, plans: list[ColumnPlan], index: int, part: Part, keep: bool = True) -> _Seen:
    (labelled, far), findings = answer_part(model.schema, plans, partial(_judge, model), index, part)
    first = np.flatnonzero(far)[:_FAR_ROWS_SHOWN].tolist()
    return _Seen(
        np.bincount(labelled.labels, minlength=model.k),
        int(far.sum()),
        first,
        findings,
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
