"""What the user is told about how a table was read."""

from collections.abc import Iterator, Sequence

from morula._messages import Note, some_of
from morula._table.column_plan import PlannedColumn
from morula._table.plan import SURVEY_WEIGHT
from morula._table.problems import BadCells, unparsed_notes
from morula._table.schema import Schema
from morula._table.settings import ColumnSetting
from morula._table.source import Source

_NAMES_QUOTED = 20  # of the columns that are left out for one reason
_CODES_QUOTED = 10  # of the missing codes that the same columns hold


def table_notes(
    source: Source,
    schema: Schema,
    planned: Sequence[PlannedColumn],
    settings: Sequence[ColumnSetting],
    unparsed: dict[str, BadCells],
) -> list[Note]:
    """All the notes in order: on the file, on single columns, and on the columns that are left out."""
    unasked = {
        one.plan.name
        for one in planned
        if one.plan.role == "out" or (one.column.kind == "date" and one.plan.role == "describe")
    }
    return [
        *source.encoding_notes(_quotable_words(schema)),
        *source.notes,
        *(one.plan.note for one in planned if one.plan.note),
        *(note for one in planned if one.plan.role != "out" for note in one.notes),
        *_missing_code_notes(planned),
        *_write_in_notes(planned),
        *unparsed_notes({name: cells for name, cells in unparsed.items() if name not in unasked}, source.location),
        *_left_out_notes([one for one, setting in zip(planned, settings, strict=True) if setting.role != "out"]),
    ]


def _quotable_words(schema: Schema) -> Iterator[str]:
    """Notes reach the report, so they may quote only what it shows anyway."""
    for column in schema.columns:
        if column.kind != "constant":
            yield column.name
            yield from map(str, column.levels if column.role != "out" else ())


def _missing_code_notes(planned: Sequence[PlannedColumn]) -> list[Note]:
    """Each code is named once, with the columns that hold it."""
    names_by_code: dict[str, list[str]] = {}
    for one in planned:
        for code in one.plan.found_missing if one.plan.role != "out" else ():
            names_by_code.setdefault(code, []).append(one.plan.name)
    codes_by_names: dict[tuple[str, ...], list[str]] = {}
    for code, names in names_by_code.items():
        codes_by_names.setdefault(tuple(names), []).append(code)
    return [
        Note(
            "cells", f"Read as a blank: {some_of(codes, _CODES_QUOTED)} in {some_of(names)} (see `not_blank=`).", names
        )
        for names, codes in codes_by_names.items()
    ]


def _write_in_notes(planned: Sequence[PlannedColumn]) -> list[Note]:
    notes = []
    for plan, _, _ in planned:
        if plan.role != "out" and plan.multi_select is not None and plan.multi_select.n_write_ins:
            text = f"Column {plan.name!r}: no flag for {plan.multi_select.n_write_ins:,} of its answers, as too rare."
            notes.append(Note("cells", text, (plan.name,)))
    return notes


def _left_out_notes(planned: Sequence[PlannedColumn]) -> list[Note]:
    """A note for each reason. Constants get none."""
    names_by_reason: dict[str, list[str]] = {}
    for one in planned:
        if one.why_left_out and (one.column.kind != "constant" or one.plan.left_out_as):
            names_by_reason.setdefault(one.why_left_out, []).append(one.column.name)
    notes = []
    for reason, names in names_by_reason.items():
        advice = " To weight the rows, give `weight=`." if reason == SURVEY_WEIGHT else ""
        notes.append(Note("left_out", f"Left out as {reason}: {some_of(names, _NAMES_QUOTED)}.{advice}", tuple(names)))
    return notes
