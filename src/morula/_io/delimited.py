"""CSV and its kin, read as pieces that end where a record does."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import polars as pl

from morula._blocks.local import Backend, Job
from morula._io.body import Piece, other_rows, skipped_notes
from morula._io.dialect import Dialect, LineError, detect_dialect
from morula._io.header import HEAD_ROWS, Bounds, find_bounds, kept_columns
from morula._io.inputs import Stamp
from morula._io.options import FileOptions, NoRowsError
from morula._kernels.records import whole_records
from morula._limits import MAX_CELL_CHARACTERS, MAX_LINE_BYTES
from morula._table.source import PolarsPart, Source, check_width, pick_columns
from morula._table.typed import OriginalTypes
from morula._types import Array
from morula.errors import MorulaError

_PIECE_BYTES = 1 << 24
_HEAD_BYTES = 1 << 18
_LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n|$)")


class _Span(NamedTuple):
    start: int
    size: int
    first_line: int
    regular_rows: int | None  # the number of lines, if each is plain and they hold the right number of separators
    has_long_line: bool
    first: bool
    last: bool


class _Read(NamedTuple):
    frame: pl.DataFrame | None
    rows: int
    jumps: Array  # (row, line) wherever lines and rows fall out of step
    skipped: list[tuple[int, str]]
    filled: Array


@dataclass(frozen=True)
class _Reader:
    stamp: Stamp
    dialect: Dialect
    bounds: Bounds
    options: FileOptions

    def read(self, span: _Span, keep: bool = True) -> _Read:
        self.stamp.check()
        with self.stamp.path.open("rb") as file:
            file.seek(span.start)
            data = file.read(span.size)
        self.stamp.check()
        piece = self._parse_plain(data, span) or self._parse_any(data, span)
        if span.has_long_line:
            _check_cells(piece)
        others = other_rows(piece, self.bounds, self.options, first=span.first, last=span.last)
        frame, lines = piece.frame, piece.lines
        if others:
            records = np.delete(np.arange(frame.height), list(others))
            frame, lines = frame[records], lines[records]
        jumps = np.flatnonzero(np.diff(lines, prepend=-1) != 1)
        filled = np.array([count < frame.height for count in frame.null_count().row(0)])
        skipped = [(int(piece.lines[row]), what) for row, what in others.items()]
        return _Read(frame if keep else None, frame.height, np.stack([jumps, lines[jumps]]), skipped, filled)

    def load(self, span: _Span, names: dict[str, str], columns: list[int] | None = None) -> pl.DataFrame:
        frame = self.read(span).frame
        assert frame is not None
        return pick_columns(kept_columns(frame, names), columns)

    def _parse_plain(self, data: bytes, span: _Span) -> Piece | None:
        """polars is fast, but it pads a short line in silence and cannot say where a long one is."""
        if span.regular_rows is None:
            return None
        schema = dict.fromkeys(self.bounds.names(), pl.String)
        separator, quote = self.dialect.separator, self.dialect.quote
        try:
            frame = pl.read_csv(data, has_header=False, schema=schema, separator=separator, quote_char=quote)
        except (pl.exceptions.PolarsError, OSError):  # the latter if the text starts as zlib data does, with x^
            return None
        return Piece(frame, span.first_line + np.arange(frame.height)) if frame.height == span.regular_rows else None

    def _parse_any(self, data: bytes, span: _Span) -> Piece:
        width, lines, counts, rows = self.bounds.width, [], [], []
        try:
            text = _decoded(data)
            for line, cells in self.dialect.with_escapes_of(text).rows(text):
                lines.append(line)
                counts.append(len(cells) if len(cells) <= width or any(map(str.strip, cells[width:])) else width)
                rows.append(cells if len(cells) == width else (cells + [""] * width)[:width])
        except LineError as error:
            raise MorulaError(f"Line {span.first_line + error.args[0]} {error.args[1]}.") from None
        schema = dict.fromkeys(self.bounds.names(), pl.String)
        frame = pl.DataFrame(rows, schema=schema, orient="row").select(pl.all().replace("", None))
        return Piece(frame, span.first_line + np.array(lines, int), np.array(counts, int))


def _decoded(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        raise LineError(data.count(b"\n", 0, error.start), "is not in the file's encoding. Give --encoding") from None


def _check_cells(piece: Piece) -> None:
    for column in piece.frame.iter_columns():
        if (long := (column.str.len_chars() > MAX_CELL_CHARACTERS).arg_true()).len():
            raise MorulaError(
                f"Line {piece.lines[long[0]]} has a cell past the limit of {MAX_CELL_CHARACTERS:,} characters."
            )


def read_delimited(path: Path, options: FileOptions, backend: Backend, *, keep: bool) -> Source:
    """`path` holds UTF-8. With `keep` the cells stay in memory; without, each pass parses its piece again."""
    stamp = Stamp.of(path)
    head, mark = _head(path)
    try:
        text = _decoded(head)
        if not text.strip(' \t\r\n,;|"'):
            raise NoRowsError("It is empty.")
        dialect = detect_dialect(text, options.separator)
        records = list(islice(dialect.rows(text), HEAD_ROWS + (options.skip_rows or 0)))
    except LineError as error:
        raise MorulaError(f"Line {error.args[0] + 1} {error.args[1]}.") from None
    rows = [[cell.strip() for cell in cells] for _, cells in records]
    check_width(max(map(len, rows)))
    bounds = find_bounds(rows, options)
    lines_above = records[bounds.body][0] if bounds.body < len(records) else len(head.splitlines())
    start = mark + sum(len(line[0]) for line in islice(_LINE.finditer(head), lines_above))
    reader = _Reader(stamp, dialect, bounds, options)
    spans = list(_spans(reader, start, lines_above + 1))
    reads = list(backend.run([Job(partial(reader.read, span, keep)) for span in spans]))
    if not any(read.rows for read in reads):
        raise NoRowsError("It has a header but no rows. If that line is a record, give --no-header.")

    names = bounds.kept_names(np.any([read.filled for read in reads], axis=0))
    parts = [
        PolarsPart(
            partial(reader.load, span, names)
            if read.frame is None
            else partial(pick_columns, kept_columns(read.frame, names))
        )
        for span, read in zip(spans, reads, strict=True)
        if read.rows
    ]
    starts = np.cumsum([0] + [read.rows for read in reads])
    jumps = np.hstack([read.jumps + np.array([[first], [0]]) for read, first in zip(reads, starts, strict=False)])
    skipped = [(records[row][0] + 1, what) for row, what in bounds.skipped] + [s for r in reads for s in r.skipped]
    return Source(
        list(names.values()),
        parts,
        named=bounds.header is not None,
        decimal="." if dialect.separator == "," else None,
        notes=skipped_notes(skipped, "line"),
        facts={"separator": str(dialect), "header": "no" if bounds.header is None else "yes"},
        location=partial(_line_of, jumps),
        first_is_unnamed=bounds.first_is_unnamed(names),
        schemas=[dict.fromkeys(names.values(), pl.String)] * len(parts),
        original_types=partial(OriginalTypes, is_text=True),
    )


def _line_of(jumps: Array, row: int) -> str:
    first, line = jumps[:, np.searchsorted(jumps[0], row, "right") - 1]
    return f"line {line + row - first}"


def _head(path: Path) -> tuple[bytes, int]:
    """The first whole lines, and the size of the byte-order mark before them."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
        while (
            head.count(b"\n") + head.count(b"\r") < 40 and len(head) < MAX_LINE_BYTES and (more := file.read(len(head)))
        ):
            head += more
        if file.read(1):
            head = head[: max(head.rfind(b"\n"), head.rfind(b"\r")) + 1]
            if not head:
                raise MorulaError(f"Line 1 is longer than the limit of {MAX_LINE_BYTES:,} bytes.")
    unmarked = head.removeprefix(b"\xef\xbb\xbf")
    return unmarked, len(head) - len(unmarked)


def _spans(reader: _Reader, start: int, line: int) -> Iterator[_Span]:
    (separator, quote, escape, doubles_escapes), first, window = reader.dialect, True, _PIECE_BYTES
    with reader.stamp.path.open("rb") as file:
        end, room = _end_of_text(file, start), np.empty(0, np.uint8)
        while start < end:
            last = end - start < 1.25 * window  # so that the last piece holds all that closes the table
            file.seek(start)
            wanted = end - start + 2 if last else window + 1
            room = room if len(room) >= wanted else np.empty(wanted, np.uint8)  # reused, since fresh pages are slow
            data = room[:wanted]
            file.readinto(data.data)
            if last:
                data[-2:] = ord("\n")
            if escape:
                masked = data.tobytes().replace(2 * escape.encode(), b"..") if doubles_escapes else data.tobytes()
                data = np.frombuffer(masked.replace(f"{escape}{quote}".encode(), b".."), np.uint8)
            size, records, lines, marks, longest, plain = whole_records(data, ord(separator), ord(quote))
            if last and size < len(data) - 1:
                raise MorulaError(f"Line {line + lines} has a quote that never closes. The file may be cut short.")
            if not size:
                if window > MAX_LINE_BYTES:
                    raise MorulaError(
                        f"Line {line} has a quote that never closes, or is past {MAX_LINE_BYTES:,} bytes."
                    )
                window *= 2
                continue
            regular = plain and not escape and separator != " " and records == lines
            regular &= marks == records * (reader.bounds.width - 1)
            size = min(size, end - start)
            yield _Span(start, size, line, lines if regular else None, longest > MAX_CELL_CHARACTERS, first, last)
            start, line, first, window = start + size, line + lines, False, _PIECE_BYTES


def _end_of_text(file: BinaryIO, start: int) -> int:
    """Where the file ends, but for empty lines and the end mark of DOS."""
    tail_start = file.seek(max(start, file.seek(0, 2) - 4096))
    return tail_start + len(file.read().rstrip(b"\r\n\x1a"))
