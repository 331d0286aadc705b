"""Some rows of a source as a source of their own, and the way back to all of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from morula._messages import Note
from morula._table.cells import Cells, take_cells
from morula._table.source import Part, Source, pick_rows
from morula._types import Array


class RowMask(NamedTuple):
    """Which rows of one part are kept, at a bit a row."""

    bits: Array
    n_rows: int
    n_kept: int

    @classmethod
    def of(cls, is_kept: Array) -> "RowMask":
        return cls(np.packbits(is_kept), len(is_kept), int(is_kept.sum()))

    def unpacked(self) -> Array:
        return np.unpackbits(self.bits, count=self.n_rows).view(bool)


class KeptRows(NamedTuple):
    """Of one part of a whole source."""

    part_index: int | None  # in the source of the kept rows; None if the part has none
    mask: RowMask | None  # None if there is no condition


@dataclass(frozen=True)
class SelectedPart:
    part: Part
    mask: RowMask

    @property
    def dependency(self) -> Any:
        return self.part.dependency

    def cells(self, columns: Sequence[int], max_rows: int | None = None) -> list[Cells]:
        rows = np.flatnonzero(self.mask.unpacked())
        picks = pick_rows(len(rows), max_rows)
        if picks is not None:
            rows = rows[picks]
        return [take_cells(cells, rows) for cells in self.part.cells(columns)]

    def frame(self) -> pl.DataFrame:
        return self.part.frame().filter(self.mask.unpacked())


@dataclass(frozen=True)
class Selection:
    """The rows of `whole` that a condition keeps. With no masks, that is all of them."""

    whole: Source
    masks: Sequence[RowMask] | None = None  # one for each part

    @cached_property
    def source(self) -> Source:
        """The kept rows alone. A part that has none is dropped."""
        whole, masks = self.whole, self.masks
        if masks is None:
            return whole
        kept = [index for index, mask in enumerate(masks) if mask.n_kept]
        file_of_part = np.array(whole.file_of_part)
        n_parts = np.bincount(file_of_part[kept], minlength=len(whole.files)).tolist()
        return replace(
            whole,
            parts=[SelectedPart(whole.parts[index], masks[index]) for index in kept],
            segments=tuple(segment._replace(n_parts=n) for segment, n in zip(whole.segments, n_parts, strict=False)),
            schemas=whole.schemas and [whole.schemas[index] for index in kept],
            location=partial(_location, whole.location, masks),
        )

    @property
    def n_source_rows(self) -> int:
        return sum(mask.n_rows for mask in self.masks or ())

    @property
    def notes(self) -> list[Note]:
        n_others = sum(mask.n_rows - mask.n_kept for mask in self.masks or ())
        if not n_others:
            return []
        return [Note("rows", f"In no cluster, by `where=`: {n_others:,} of the {self.n_source_rows:,} rows.")]

    def mask(self) -> Array:
        """Shape (n_source_rows,). Only for a selection that has masks."""
        return np.concatenate([mask.unpacked() for mask in self.masks or ()])

    def spread(self, of_kept_rows: Array, fill: float) -> Array:
        """An array with an entry for each kept row, as one with an entry for every row."""
        return of_kept_rows if self.masks is None else spread(of_kept_rows, self.mask(), fill)

    def by_whole_part(self) -> list[KeptRows]:
        if self.masks is None:
            return [KeptRows(index, None) for index in range(len(self.whole.parts))]
        indices = np.cumsum([mask.n_kept > 0 for mask in self.masks]) - 1
        return [
            KeptRows(int(index) if mask.n_kept else None, mask) for index, mask in zip(indices, self.masks, strict=True)
        ]


def spread(of_kept_rows: Array, is_kept: Array, fill: float) -> Array:
    of_all_rows = np.full((len(is_kept), *of_kept_rows.shape[1:]), fill, of_kept_rows.dtype)
    of_all_rows[is_kept] = of_kept_rows
    return of_all_rows


def _location(in_whole: Callable[[int], str], masks: Sequence[RowMask], row: int) -> str:
    start = 0
    for mask in masks:
        if row < mask.n_kept:
            return in_whole(start + int(np.flatnonzero(mask.unpacked())[row]))
        row -= mask.n_kept
        start += mask.n_rows
    raise IndexError(row)
