"""The steps from rows of text to a source, which text files and sheets share.

A reader calls `Body.find` on the first rows, `select_records` on each piece of the rest, `kept_names` on what the
pieces showed, and then `source`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from morula._io.header import Bounds, find_bounds
from morula._io.header_guess import Row
from morula._io.non_records import RowKinds, closing_notes, empty_rows, repeated_headers, stripped_cells, totals
from morula._io.options import FileOptions, NoRowsError
from morula._io.skipped import RowKind, SkippedRow, skipped_notes
from morula._table.source import Part, Source, check_width
from morula._types import Array
from morula.errors import MorulaError


class Piece(NamedTuple):
    """Consecutive rows below the header, as text."""

    frame: pl.DataFrame
    lines: Array  # (n_rows,): the line on which each row starts
    n_cells: Array | None = None  # (n_rows,): how many cells each row had; None if every row had them all
    notes: Sequence[int] = ()  # the indices of the rows that are one cell merged across the table


class PieceSummary(NamedTuple):
    """What is kept of a piece even when its cells are not."""

    n_records: int
    has_cells: Array  # (n_columns,): whether any record fills each column
    line_jumps: Array  # (2, n_jumps): a record and its line, wherever that is not the line after the last record's
    skipped: list[SkippedRow]


@dataclass(frozen=True)
class Body:
    """The rows of a table below its header."""

    bounds: Bounds
    options: FileOptions
    unit: str  # "line" in a text file, "row" in a sheet
    skipped_above: list[SkippedRow]

    @classmethod
    def find(
        cls,
        head: list[Row],
        lines: Sequence[int],
        options: FileOptions,
        unit: str,
        spread_head: list[Row] | None = None,
    ) -> "Body":
        """`head` holds the stripped cells of the first rows, and `lines` the line on which each starts.

        In `spread_head`, a sheet's merged cells also fill their ranges.
        """
        check_width(max(map(len, head)))
        bounds = find_bounds(head, options, spread_head)
        skipped = [SkippedRow(lines[row], kind) for row, kind in bounds.skipped.items()]
        return cls(bounds, options, unit, skipped)

    def select_records(self, piece: Piece, *, is_first: bool, is_last: bool) -> tuple[Piece, PieceSummary]:
        """The piece without the rows that are no records. A record with too few or too many cells is refused."""
        kinds = self._non_records(piece, is_first=is_first, is_last=is_last)
        self._check_widths(piece, kinds)
        frame, lines = piece.frame, piece.lines
        if kinds:
            records = np.delete(np.arange(frame.height), list(kinds))
            frame, lines = frame[records], lines[records]

        jumps = np.flatnonzero(np.diff(lines, prepend=-1) != 1)
        summary = PieceSummary(
            n_records=frame.height,
            has_cells=np.array([n_missing < frame.height for n_missing in frame.null_count().row(0)]),
            line_jumps=np.stack([jumps, lines[jumps]]),
            skipped=[SkippedRow(int(piece.lines[row]), kind) for row, kind in kinds.items()],
        )
        return Piece(frame, lines), summary

    def kept_names(self, summaries: Sequence[PieceSummary], subject: str = "It") -> dict[str, str]:
        """The final name of each column that is kept. A table without records, called `subject`, is refused."""
        if not any(summary.n_records for summary in summaries):
            raise NoRowsError(
                f"{subject} has a header but no rows. If that {self.unit} is a record, give `header=False`."
            )
        has_cells = np.any([summary.has_cells for summary in summaries], axis=0)
        return self.bounds.kept_names(has_cells)

    def source(
        self, names: dict[str, str], parts: Sequence[Part], schema: Mapping[str, Any], summaries: Sequence[PieceSummary]
    ) -> Source:
        """The source of parts that have the kept names and this polars schema, with notes on the skipped rows."""
        skipped = list(self.skipped_above)
        line_jumps = []
        first_record = 0
        for summary in summaries:
            skipped += summary.skipped
            line_jumps.append(summary.line_jumps + np.array([[first_record], [0]]))
            first_record += summary.n_records

        has_header = self.bounds.header is not None
        return Source(
            list(names.values()),
            parts,
            named=has_header,
            info={name: info for name, info in self.bounds.info_by_name().items() if name in names},
            first_is_unnamed=self.bounds.first_is_unnamed(names),
            notes=skipped_notes(skipped, self.unit),
            facts={"header": "yes" if has_header else "no"},
            location=partial(_location, self.unit, np.hstack(line_jumps)),
            schemas=[schema] * len(parts),
        )

    def _non_records(self, piece: Piece, *, is_first: bool, is_last: bool) -> RowKinds:
        frame, bounds = piece.frame, self.bounds
        kinds = dict.fromkeys(self._empty_non_records(piece), RowKind.EMPTY)
        if self.options.keep_rows:
            return kinds

        kinds |= dict.fromkeys(piece.notes, RowKind.TITLE_OR_NOTE)
        kinds |= repeated_headers(frame, bounds.header_rows, kinds)
        kinds |= totals(frame, kinds, starts_table=is_first, ends_table=is_last)
        if is_last:
            kinds |= closing_notes(frame, kinds)
            kinds |= totals(frame, kinds, starts_table=is_first, ends_table=True)  # those above the notes

        known = self.options.known
        if known is not None:
            doubtful = [row for row, kind in kinds.items() if kind in (RowKind.TOTALS, RowKind.TITLE_OR_NOTE)]
            for row in doubtful:
                if known.has_a_level(stripped_cells(frame, row), bounds.header):
                    del kinds[row]
        return kinds

    def _empty_non_records(self, piece: Piece) -> list[int]:
        """Where a record may be empty, only an empty row that also lacks its separators is no record."""
        if not self.bounds.keeps_empty_rows:
            return empty_rows(piece.frame)
        if piece.n_cells is None:
            return []
        return [row for row in empty_rows(piece.frame) if piece.n_cells[row] < self.bounds.min_width]

    def _check_widths(self, piece: Piece, non_records: RowKinds) -> None:
        if piece.n_cells is None:
            return
        min_width = 0 if self.options.pad_rows else self.bounds.min_width
        is_long = piece.n_cells > self.bounds.width
        for row in np.flatnonzero(is_long | (piece.n_cells < min_width)).tolist():
            if is_long[row]:
                advice = "Quote the cell that holds the separator, or give `separator=`."
            elif row in non_records:
                continue
            else:
                advice = (
                    "The file may be cut short: mend the line, "
                    "or read the missing cells as blanks with `pad_rows=True`."
                )
            raise MorulaError(
                f"Line {piece.lines[row]} has {piece.n_cells[row]} cells, "
                f"but the table has {self.bounds.min_width} columns. {advice}"
            )


def kept_columns(frame: pl.DataFrame, names: dict[str, str]) -> pl.DataFrame:
    """The columns that `Body.kept_names` lists, under their final names."""
    if list(names.values()) == frame.columns:
        return frame
    return pl.DataFrame([frame.get_column(old).alias(new) for old, new in names.items()])


def _location(unit: str, line_jumps: Array, record: int) -> str:
    """Where a record stands in its file, such as "line 34"."""
    last_jump = np.searchsorted(line_jumps[0], record, "right") - 1
    jump_record, jump_line = line_jumps[:, last_jump]
    return f"{unit} {jump_line + record - jump_record}"
