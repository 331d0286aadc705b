"""Counting a column over all rows, for when a sample leaves it in doubt and so row order could decide."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from morula._blocks.local import Backend
from morula._table.bounds import is_bound
from morula._table.cells import Cells, Factor, as_text
from morula._table.decimals import MarkEvidence
from morula._table.levels import missing_text_mask
from morula._table.numbers import NumberFormat, bare_text
from morula._table.sample import ColumnSample
from morula._table.source import Part, Source, part_jobs

# Past this many distinct values, those with the least hashes stand for the rest (a k-minimum-values sketch).
_MAX_LISTED = 10_000
_SKETCH_ERROR = 0.05  # five standard errors of its estimate of the number of distinct values
_HASH_RANGE = 2**64


@dataclass(frozen=True)
class _Counts:
    """The counts of one column's distinct values. Those of several parts add up.

    Values with digits and without are listed apart, so that many numbers cannot crowd out one common word.
    A bound such as <0.6 is listed with the words.
    """

    listed: pl.DataFrame  # columns: value, count, has_digit, hash
    n_cells: pl.DataFrame  # listed or not; columns: has_digit, count
    is_typed: bool

    def __add__(self, other: "_Counts") -> "_Counts":
        listed = pl.concat([self.listed, other.listed]).group_by("value", "has_digit", "hash").agg(pl.sum("count"))
        listed = listed.select(self.listed.columns)
        n_cells = _count_by_digit(pl.concat([self.n_cells, other.n_cells]))
        return _Counts(_least_hashes(listed), n_cells, self.is_typed and other.is_typed)


class _ColumnOfPart(NamedTuple):
    counts: _Counts
    evidence: MarkEvidence


def count_columns(source: Source, backend: Backend, samples: dict[int, ColumnSample]) -> dict[int, ColumnSample]:
    """By column index, complete samples to replace the given ones. It takes one pass."""
    if not samples:
        return {}
    indices = list(samples)
    formats = [sample.number_format if _may_have_marks(sample) else None for sample in samples.values()]
    missing_values = [sample.missing_values for sample in samples.values()]
    jobs = part_jobs(partial(_count_part, indices, formats, missing_values), source.parts)
    counts: dict[int, _Counts] = {}
    evidence_by_file = {index: [MarkEvidence()] * len(source.files) for index in indices}
    for file, columns in zip(source.file_of_part, backend.run(jobs), strict=True):
        for index, column in zip(indices, columns, strict=True):
            counts[index] = counts[index] + column.counts if index in counts else column.counts
            evidence_by_file[index][file] += column.evidence
    return {index: _complete_sample(samples[index], counts[index], evidence_by_file[index]) for index in indices}


def _may_have_marks(sample: ColumnSample) -> bool:
    """Whether the column may hold numbers as text."""
    return not sample.is_typed and (sample.number_share > 0 or not sample.n_cells)


def _count_part(
    indices: Sequence[int],
    formats: Sequence[NumberFormat | None],
    missing_values: Sequence[frozenset[str]],
    part_index: int,
    part: Part,
) -> list[_ColumnOfPart]:
    columns = []
    for cells, form, missing in zip(part.cells(indices), formats, missing_values, strict=True):
        listed = _value_counts(cells, missing)
        counts = _Counts(_least_hashes(listed), _count_by_digit(listed), isinstance(cells, np.ndarray))
        evidence = MarkEvidence() if form is None else _evidence(_text_values(cells, listed["value"]), form)
        columns.append(_ColumnOfPart(counts, evidence))
    return columns


def _evidence(words: pl.Series, form: NumberFormat) -> MarkEvidence:
    return MarkEvidence.of(bare_text(words) if form.extended else words)


def _value_counts(cells: Cells, missing_values: frozenset[str]) -> pl.DataFrame:
    """Every distinct value that is not missing, as text, in the columns of `_Counts.listed`."""
    is_typed = isinstance(cells, np.ndarray)
    series = pl.Series(cells, nan_to_null=True) if is_typed else as_text(cells)
    counts = series.drop_nulls().alias("value").value_counts(name="count").cast({"count": pl.Int64})
    value = pl.col("value")
    if is_typed:  # a part with a missing cell holds its whole numbers as floats
        counts = counts.with_columns(value.cast(pl.String).str.strip_suffix(".0"))
    else:
        counts = counts.filter(~missing_text_mask(value, missing_values))
    return counts.with_columns(has_digit=value.str.contains("[0-9]") & ~is_bound(value), hash=value.hash())


def _count_by_digit(counts: pl.DataFrame) -> pl.DataFrame:
    return counts.group_by("has_digit").agg(pl.sum("count"))


def _text_values(cells: Cells, values: pl.Series) -> pl.Series:
    """The values that were text. A true number says nothing about the decimal mark of the text beside it."""
    if isinstance(cells, Factor):
        return pl.Series([value for value in cells.values if isinstance(value, str)], dtype=pl.String)
    return values.clear() if isinstance(cells, np.ndarray) else values


def _least_hashes(listed: pl.DataFrame) -> pl.DataFrame:
    if listed.height <= _MAX_LISTED:
        return listed
    return pl.concat(group.bottom_k(_MAX_LISTED, by="hash") for group in listed.partition_by("has_digit"))


def _complete_sample(partial_sample: ColumnSample, counts: _Counts, evidence: list[MarkEvidence]) -> ColumnSample:
    """A sample with one cell for each listed value, repeated so that the listed values stand for all cells."""
    values = [pl.Series("value", [], pl.String)]
    repeats = [np.zeros(0)]
    n_unlisted = 0
    for has_digit, n_cells in counts.n_cells.sort("has_digit").iter_rows():
        group = counts.listed.filter(has_digit=has_digit).sort("value")
        n_listed_cells = group["count"].sum()
        values.append(group["value"])
        repeats.append(group["count"].to_numpy() * (n_cells / n_listed_cells))
        if n_listed_cells < n_cells:
            n_unlisted += _estimate_distinct(group, n_cells) - group.height

    text = pl.concat(values)
    cells = text.cast(pl.Float64).to_numpy() if counts.is_typed else text
    sample = ColumnSample(partial_sample.name, cells, partial_sample.missing_values, np.concatenate(repeats))
    sample.is_complete = True
    sample.n_unlisted = n_unlisted
    sample.order = partial_sample.order
    sample.number_format = partial_sample.number_format
    sample.file_evidence = evidence
    return sample


def _estimate_distinct(listed: pl.DataFrame, n_cells: int) -> int:
    """The number of distinct values among `n_cells`, from how closely the least hashes lie together."""
    largest_hash = listed["hash"].to_numpy().max()
    estimate = (listed.height - 1) * _HASH_RANGE / largest_hash
    has_no_repeats = listed["count"].sum() == listed.height
    if has_no_repeats and estimate > (1 - _SKETCH_ERROR) * n_cells:
        return n_cells
    return int(np.clip(estimate, listed.height, n_cells))
