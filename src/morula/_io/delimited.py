"""CSV and other delimited text, read in pieces."""

import codecs
import re
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from morula._blocks.local import Backend, Job
from morula._io.body import Body, Piece, PieceSummary, kept_columns
from morula._io.dialect import Dialect, LineError, detect_dialect
from morula._io.header import n_head_rows
from morula._io.inputs import FileState
from morula._io.options import FileOptions, NoRowsError
from morula._io.spans import Span, split_into_spans
from morula._limits import MAX_CELL_CHARACTERS, MAX_LINE_BYTES
from morula._table.compact import CompactPart
from morula._table.source import Part, PolarsPart, Source, pick_columns
from morula._table.typed import OriginalTypes
from morula.errors import MorulaError

_PIECE_BYTES = 1 << 24  # of text that one job parses
_HEAD_BYTES = 1 << 18  # from which the dialect and the header are found
_MIN_HEAD_LINE_ENDS = 40  # the head grows until it has this many
_MEMORY_PER_BYTE = 6  # bytes in memory for each byte of text

_LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n|$)")


@dataclass(frozen=True)
class DelimitedFile:
    path: Path  # holds UTF-8

    @property
    def bytes_in_memory(self) -> int:
        return self.path.stat().st_size * _MEMORY_PER_BYTE

    def read(self, options: FileOptions, backend: Backend, *, keep: bool) -> Source:
        state = FileState.of(self.path)
        dialect, body, start, first_line = _parse_head(self.path, options)
        parser = _SpanParser(state, dialect, body)
        spans = list(
            split_into_spans(
                self.path, dialect, width=body.bounds.width, start=start, first_line=first_line, span_bytes=_PIECE_BYTES
            )
        )
        results = list(backend.run([Job(partial(parser.parse, span, keep)) for span in spans]))
        summaries = [result.summary for result in results]
        names = body.kept_names(summaries)

        parts: list[Part] = []
        for span, (kept, summary) in zip(spans, results, strict=True):
            if summary.n_records == 0:
                continue
            if kept is None:
                parts.append(PolarsPart(partial(parser.load, span, names)))
            else:
                parts.append(kept.renamed(names))
        source = body.source(names, parts, dict.fromkeys(names.values(), pl.String), summaries)
        return replace(
            source,
            decimal="." if dialect.separator == "," else None,
            facts={"separator": dialect.separator_name} | source.facts,
            original_types=partial(OriginalTypes, is_text=True),
        )


class _Head(NamedTuple):
    dialect: Dialect
    body: Body
    start: int  # the byte at which the body starts
    first_line: int  # and its line, from 1


def _parse_head(path: Path, options: FileOptions) -> _Head:
    marked_head = _first_lines(path)
    head = marked_head.removeprefix(codecs.BOM_UTF8)
    try:
        text = _decode(head)
        if not text.strip(' \t\r\n,;|"'):
            raise NoRowsError("It is empty.")
        dialect = detect_dialect(text, options.separator)
        numbered_rows = list(islice(dialect.rows(text), n_head_rows(options)))
    except LineError as error:
        raise error.for_user(first_line=1) from None

    lines = [line + 1 for line, _ in numbered_rows]
    rows = [list(map(str.strip, cells)) for _, cells in numbered_rows]
    body = Body.find(rows, lines, options, unit="line")

    body_start = body.bounds.body_start
    first_line = lines[body_start] if body_start < len(lines) else len(head.splitlines()) + 1
    lines_above = islice(_LINE.finditer(head), first_line - 1)
    start = len(marked_head) - len(head) + sum(len(line[0]) for line in lines_above)
    return _Head(dialect, body, start, first_line)


def _first_lines(path: Path) -> bytes:
    """Whole lines from the start of a file."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
        while head.count(b"\n") + head.count(b"\r") < _MIN_HEAD_LINE_ENDS and len(head) < MAX_LINE_BYTES:
            more = file.read(len(head))
            if not more:
                break
            head += more
        if not file.read(1):
            return head
    last_line_end = max(head.rfind(b"\n"), head.rfind(b"\r"))
    if last_line_end < 0:
        raise MorulaError(f"Line 1 is longer than the limit of {MAX_LINE_BYTES:,} bytes.")
    return head[: last_line_end + 1]


class _ParsedSpan(NamedTuple):
    records: CompactPart | None  # if they are kept
    summary: PieceSummary


@dataclass(frozen=True)
class _SpanParser:
    state: FileState
    dialect: Dialect
    body: Body

    def parse(self, span: Span, keep: bool) -> _ParsedSpan:
        records, summary = self._records(span)
        return _ParsedSpan(CompactPart.of(records.frame) if keep else None, summary)

    def load(self, span: Span, names: dict[str, str], columns: list[int] | None = None) -> pl.DataFrame:
        records, _ = self._records(span)
        return pick_columns(kept_columns(records.frame, names), columns)

    def _records(self, span: Span) -> tuple[Piece, PieceSummary]:
        self.state.check_unchanged()
        with self.state.path.open("rb") as file:
            file.seek(span.start)
            data = file.read(span.n_bytes)
        self.state.check_unchanged()

        piece = self._parse_with_polars(data, span) or self._parse_with_csv(data, span)
        if span.has_long_line:
            _check_cell_lengths(piece)
        return self.body.select_records(piece, is_first=span.is_first, is_last=span.is_last)

    def _parse_with_polars(self, data: bytes, span: Span) -> Piece | None:
        """Only for regular rows: polars is fast, but pads a short line in silence and cannot locate a long one."""
        if span.n_regular_rows is None:
            return None
        schema = dict.fromkeys(self.body.bounds.names(), pl.String)
        try:
            frame = pl.read_csv(
                data, has_header=False, schema=schema, separator=self.dialect.separator, quote_char=self.dialect.quote
            )
        except (pl.exceptions.PolarsError, OSError):  # the latter if the text starts as zlib data does, with x^
            return None
        if frame.height != span.n_regular_rows:
            return None
        return Piece(frame, span.first_line + np.arange(frame.height))

    def _parse_with_csv(self, data: bytes, span: Span) -> Piece:
        width = self.body.bounds.width
        rows, lines, n_cells = [], [], []
        try:
            text = _decode(data)
            for line, cells in self.dialect.with_escapes_of(text).rows(text):
                has_only_empty_extras = len(cells) > width and not any(map(str.strip, cells[width:]))
                n_cells.append(width if has_only_empty_extras else len(cells))
                rows.append(cells if len(cells) == width else (cells + [""] * width)[:width])
                lines.append(line)
        except LineError as error:
            raise error.for_user(span.first_line) from None
        schema = dict.fromkeys(self.body.bounds.names(), pl.String)
        frame = pl.DataFrame(rows, schema=schema, orient="row").select(pl.all().replace("", None))
        return Piece(frame, span.first_line + np.array(lines, int), np.array(n_cells, int))


def _decode(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start)
        raise LineError(line, "is not in the file's encoding. Give `encoding=`") from None


def _check_cell_lengths(piece: Piece) -> None:
    for column in piece.frame.iter_columns():
        long_rows = (column.str.len_chars() > MAX_CELL_CHARACTERS).arg_true()
        if not long_rows.is_empty():
            line = piece.lines[long_rows[0]]
            raise MorulaError(f"Line {line} has a cell past the limit of {MAX_CELL_CHARACTERS:,} characters.")
