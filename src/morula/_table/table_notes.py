"""What the user is told about how a table was read."""

from collections.abc import Iterator

from morula._messages import Note, some_of
from morula._table.options import ColumnOptions
from morula._table.problems import BadCells, unparsed_notes
from morula._table.schema import WHY_LEFT_OUT, Role, Schema
from morula._table.source import Source

_NAMES_QUOTED = 20  # of the columns that are left out for one reason


def table_notes(
    source: Source, schema: Schema, options: ColumnOptions, column_notes: list[Note], unparsed: dict[str, BadCells]
) -> list[Note]:
    """All the notes in order: on the file, on single columns, and on the columns that are left out."""
    return [
        *source.encoding_notes(_quotable_words(schema)),
        *source.notes,
        *column_notes,
        *unparsed_notes(unparsed, source.location),
        *_left_out_notes(schema, options.roles(source.names)),
    ]


def _quotable_words(schema: Schema) -> Iterator[str]:
    """Notes reach the report, so they may quote only what it shows anyway."""
    for column in schema.columns:
        if column.kind != "constant":
            yield column.name
            yield from map(str, column.levels)


def _left_out_notes(schema: Schema, given_roles: dict[int, Role]) -> list[Note]:
    """A note for each reason. Constants and the columns that the user left out get none."""
    names_by_reason: dict[str, list[str]] = {}
    for index, column in enumerate(schema.columns):
        if column.role != "out" or given_roles.get(index) == "out":
            continue
        if column.kind in WHY_LEFT_OUT and column.kind != "constant":
            names_by_reason.setdefault(WHY_LEFT_OUT[column.kind], []).append(column.name)
    return [
        Note("left_out", f"Left out as {reason}: {some_of(names, _NAMES_QUOTED)}.", tuple(names))
        for reason, names in names_by_reason.items()
    ]
