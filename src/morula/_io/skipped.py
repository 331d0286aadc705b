"""The kinds of rows that are no records, and the notes that name them."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from morula._messages import Note

_LINES_SHOWN = 8  # in a note


class RowKind(StrEnum):
    """Each value is what a note calls such a row."""

    EMPTY = "empty"
    TITLE_OR_NOTE = "a title or note"
    GROUP_NAMES = "group names above the header"
    QUESTIONS = "question texts"
    OPTIONS = "the options of the questions"
    IMPORT_IDS = "import ids"
    INDEX_NAME = "the name of the index"
    TYPES = "column types"
    ROLES = "column roles"
    UNITS = "units"
    REPEATED_HEADER = "the header again"
    TOTALS = "totals"


class SkippedRow(NamedTuple):
    line: int  # of a text file, or the row of a sheet, from 1
    kind: RowKind


def skipped_notes(skipped: Iterable[SkippedRow], unit: str) -> list[Note]:
    """One note for each kind of row. `unit` is "line" or "row"."""
    lines_by_kind: dict[RowKind, list[int]] = {}
    for line, kind in sorted(skipped):
        lines_by_kind.setdefault(kind, []).append(line)

    notes = []
    for kind, lines in lines_by_kind.items():
        units = unit if len(lines) == 1 else f"{unit}s"
        listed = ", ".join(map(str, lines[:_LINES_SHOWN]))
        if len(lines) > _LINES_SHOWN:
            listed += f" and {len(lines) - _LINES_SHOWN:,} more"
        notes.append(Note("file", f"Not a record ({kind}): {units} {listed}."))
    return notes
