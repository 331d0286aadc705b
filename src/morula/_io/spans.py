"""Cutting a text file into spans of bytes that end where a row does, so that each can be parsed alone."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from morula._io.dialect import WHITESPACE, Dialect
from morula._kernels.records import whole_records
from morula._limits import MAX_CELL_CHARACTERS, MAX_LINE_BYTES
from morula._types import Array
from morula.errors import MorulaError

_LAST_SPAN_RATIO = 1.25  # the last span may be this much longer, so that it holds all that closes the table
_TAIL_BYTES = 4096  # at the end of a file, where empty lines are looked for


class Span(NamedTuple):
    start: int
    n_bytes: int
    first_line: int
    n_regular_rows: int | None  # the number of lines, if each is plain and they hold the right number of separators
    has_long_line: bool
    is_first: bool
    is_last: bool


def split_into_spans(
    path: Path, dialect: Dialect, *, width: int, start: int, first_line: int, span_bytes: int
) -> Iterator[Span]:
    """Spans of about `span_bytes`, from byte `start` of a file whose rows should have `width` cells."""
    may_be_regular = not dialect.escape and dialect.separator != WHITESPACE
    line = first_line
    window = span_bytes
    buffer = np.empty(0, np.uint8)  # reused, since fresh pages are slow
    with path.open("rb") as file:
        end = _end_of_text(file, start)
        while start < end:
            is_last = end - start < _LAST_SPAN_RATIO * window
            # The kernel takes one byte to spare, and the last row is given a line end before that.
            n_wanted = end - start + 2 if is_last else window + 1
            if len(buffer) < n_wanted:
                buffer = np.empty(n_wanted, np.uint8)
            text = buffer[:n_wanted]
            file.seek(start)
            file.readinto(text.data)
            if is_last:
                text[-2:] = ord("\n")

            n_bytes, n_rows, n_lines, n_separators, longest, is_plain = whole_records(
                _without_escapes(text, dialect), ord(dialect.separator), ord(dialect.quote)
            )
            if is_last and n_bytes < len(text) - 1:
                raise MorulaError(f"Line {line + n_lines} has a quote that never closes. The file may be cut short.")
            if n_bytes == 0:
                window = _wider_window(window, line)
                continue

            is_regular = may_be_regular and is_plain and n_rows == n_lines and n_separators == n_rows * (width - 1)
            n_bytes = min(n_bytes, end - start)
            has_long_line = longest > MAX_CELL_CHARACTERS
            is_first = line == first_line
            yield Span(start, n_bytes, line, n_lines if is_regular else None, has_long_line, is_first, is_last)
            start += n_bytes
            line += n_lines
            window = span_bytes


def _wider_window(window: int, line: int) -> int:
    """For a row that does not end within the window."""
    if window > MAX_LINE_BYTES:
        raise MorulaError(f"Line {line} has a quote that never closes, or is past {MAX_LINE_BYTES:,} bytes.")
    return 2 * window


def _without_escapes(text: Array, dialect: Dialect) -> Array:
    """The bytes with dots over each escape sequence, so that an escaped quote opens and closes nothing."""
    if not dialect.escape:
        return text
    masked = text.tobytes()
    if dialect.doubles_escapes:
        masked = masked.replace(2 * dialect.escape.encode(), b"..")
    masked = masked.replace(f"{dialect.escape}{dialect.quote}".encode(), b"..")
    return np.frombuffer(masked, np.uint8)


def _end_of_text(file: BinaryIO, start: int) -> int:
    """Where the file ends, but for empty lines and the end mark of DOS."""
    size = file.seek(0, os.SEEK_END)
    tail_start = file.seek(max(start, size - _TAIL_BYTES))
    return tail_start + len(file.read().rstrip(b"\r\n\x1a"))
