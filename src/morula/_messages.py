"""Notes for the user, and their text made safe to show.

A message names an option as Python spells it, in backticks: `pad_rows=True`, or `sheet=` where any value will do.
The command line spells those as flags.
"""

import os
import sys
import unicodedata
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

from morula.errors import MorulaWarning

NoteKind: TypeAlias = Literal[
    "file",  # how a file was read: its encoding, its sheet, the rows that are no records
    "cells",  # cells that were merged, withheld, unseen or not understood
    "left_out",  # columns that are not clustered on
    "rows",  # rows that are blank, unlabelled, sampled, or several to a person
    "fit",  # the search, and the model that it gave
    "restated",  # columns that count once with those that they restate
    "scale_use",  # batteries of ratings
    "output",
]

_LONGEST_QUOTE = 40
_INVISIBLE_CATEGORIES = ("Cc", "Cf", "Cs", "Zl", "Zp")  # Unicode's controls, formats, surrogates and line breaks


class Note(NamedTuple):
    """Code picks notes by their kind. Users get only the text."""

    kind: NoteKind
    text: str
    columns: tuple[str, ...] = ()


def texts_of(notes: Iterable[Note]) -> list[str]:
    return [note.text for note in notes]


def warn(notes: Iterable[Note]) -> None:
    """Warn at the caller's own line, however deep in the package the cause was found."""
    for note in notes:
        warnings.warn(note.text, MorulaWarning, stacklevel=_depth_in_package())


def _depth_in_package() -> int:
    package = str(Path(__file__).parent)
    frame, depth = sys._getframe(1), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(package):
        frame = frame.f_back
        depth += 1
    return depth


def printable(text: str) -> str:
    """With control characters spelt out, so that a cell cannot drive a terminal or reorder a page."""
    if text.isprintable():
        return text
    return "".join(map(_printable_character, text))


def _printable_character(character: str) -> str:
    if unicodedata.category(character) in _INVISIBLE_CATEGORIES:
        return ascii(character).strip("'")
    return character


def file_name(path: str | os.PathLike[str]) -> str:
    """Without the folders above it, which may name a user or a client."""
    name = Path(path).name
    return "." if name in ("", "..", "~") else name


def _shortened(text: str) -> str:
    """Without its middle, since long names that start alike often differ at the end."""
    if len(text) <= _LONGEST_QUOTE:
        return text
    half = _LONGEST_QUOTE // 2
    return f"{text[: half - 1]}…{text[-half:]}"


def some_of(values: Iterable[Any], max_shown: int = 3) -> str:
    """A few values for a message, quoted so that no control character reaches a terminal."""
    values = list(values)
    shortened = [_shortened(value) if isinstance(value, str) else value for value in values[:max_shown]]
    quoted = ", ".join(map(repr, shortened))
    if len(values) > max_shown:
        return f"{quoted} and {len(values) - max_shown:,} more"
    return quoted
