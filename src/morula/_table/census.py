"""Counting a column over all rows, for when a sample leaves it in doubt and so row order could decide."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from morula._blocks.local import Backend, Job
from morula._table.cells import Cells, Factor, as_text
from morula._table.decimals import MarkEvidence
from morula._table.levels import NO_VALUE
from morula._table.sample import ColumnSample
from morula._table.source import Part, Source

# Past this many distinct values, those with the least hashes stand for the rest (a k-minimum-values sketch).
_MOST_LISTED = 10_000
_SKETCH_ERROR = 0.05  # five standard errors of its estimate of the number of distinct values


class _Counts(NamedTuple):
    """Values with digits and without are listed apart, so that many numbers cannot crowd out one common word."""

    listed: pl.DataFrame  # value, count, has_digit, hash
    totals: pl.DataFrame  # has_digit, count
    is_typed: bool

    def __add__(self, other: "_Counts") -> "_Counts":  # type: ignore[override]
        listed = pl.concat([self.listed, other.listed]).group_by("value", "has_digit", "hash").agg(pl.sum("count"))
        totals = pl.concat([self.totals, other.totals]).group_by("has_digit").agg(pl.sum("count"))
        return _Counts(_least_hashes(listed.select(self.listed.columns)), totals, self.is_typed and other.is_typed)


def count_columns(source: Source, backend: Backend, samples: dict[int, ColumnSample]) -> dict[int, ColumnSample]:
    """For the columns at these places, complete samples in place of the given ones. One pass."""
    if not samples:
        return {}
    wants_marks = [
        not sample.is_typed and (sample.number_share > 0 or not sample.n_cells) for sample in samples.values()
    ]
    blanks = next(iter(samples.values())).missing_values
    jobs = [
        Job(partial(_count_part, part, list(samples), wants_marks, blanks), part.dependency) for part in source.parts
    ]
    counts: dict[int, _Counts] = {}
    evidence = {place: [MarkEvidence()] * len(source.files) for place in samples}
    for file, found in zip(source.file_of_part, backend.run(jobs), strict=True):
        for place, (of_part, marks) in zip(samples, found, strict=True):
            counts[place] = counts[place] + of_part if place in counts else of_part
            evidence[place][file] += marks
    return {place: _as_sample(sample, counts[place], evidence[place]) for place, sample in samples.items()}


def _count_part(
    part: Part, places: Sequence[int], wants_marks: Sequence[bool], blanks: frozenset[str]
) -> list[tuple[_Counts, MarkEvidence]]:
    found = []
    for cells, has_numbers in zip(part.cells(places), wants_marks, strict=True):
        listed = _value_counts(cells, blanks)
        totals = listed.group_by("has_digit").agg(pl.sum("count"))
        marks = MarkEvidence.of(_typed_in(cells, listed["value"])) if has_numbers else MarkEvidence()
        found.append((_Counts(_least_hashes(listed), totals, isinstance(cells, np.ndarray)), marks))
    return found


def _value_counts(cells: Cells, blanks: frozenset[str]) -> pl.DataFrame:
    is_typed = isinstance(cells, np.ndarray)
    series = pl.Series(cells, nan_to_null=True) if is_typed else as_text(cells)
    counts = series.drop_nulls().alias("value").value_counts(name="count").cast({"count": pl.Int64})
    value = pl.col("value")
    if is_typed:  # a part with a blank holds its whole numbers as floats
        counts = counts.with_columns(value.cast(pl.String).str.strip_suffix(".0"))
    else:
        counts = counts.filter(~value.str.strip_chars().str.to_lowercase().is_in(NO_VALUE | blanks))
    return counts.with_columns(has_digit=value.str.contains("[0-9]"), hash=value.hash())


def _typed_in(cells: Cells, values: pl.Series) -> pl.Series:
    """The values that were text. A true number says nothing about the decimal mark of the text beside it."""
    if isinstance(cells, Factor):
        return pl.Series([value for value in cells.values if isinstance(value, str)], dtype=pl.String)
    return values.clear() if isinstance(cells, np.ndarray) else values


def _least_hashes(listed: pl.DataFrame) -> pl.DataFrame:
    if listed.height <= _MOST_LISTED:
        return listed
    return pl.concat(own.bottom_k(_MOST_LISTED, by="hash") for own in listed.partition_by("has_digit"))


def _as_sample(before: ColumnSample, counts: _Counts, evidence: list[MarkEvidence]) -> ColumnSample:
    values, repeats, unlisted = [pl.Series("value", [], pl.String)], [np.zeros(0)], 0
    for has_digit, n_cells in counts.totals.sort("has_digit").iter_rows():
        own = counts.listed.filter(has_digit=has_digit).sort("value")
        values.append(own["value"])
        repeats.append(own["count"].to_numpy() * (n_cells / own["count"].sum()))
        if own["count"].sum() < n_cells:
            unlisted += _estimate_distinct(own, n_cells) - own.height
    text = pl.concat(values)
    cells = text.cast(pl.Float64).to_numpy() if counts.is_typed else text
    sample = ColumnSample(before.name, cells, before.missing_values, np.concatenate(repeats))
    sample.is_complete, sample.unlisted, sample.order, sample.file_evidence = True, unlisted, before.order, evidence
    return sample


def _estimate_distinct(listed: pl.DataFrame, n_cells: int) -> int:
    estimate = (listed.height - 1) * 2**64 / listed["hash"].to_numpy().max()
    none_repeats = listed["count"].sum() == listed.height and estimate > (1 - _SKETCH_ERROR) * n_cells
    return n_cells if none_repeats else int(np.clip(estimate, listed.height, n_cells))
