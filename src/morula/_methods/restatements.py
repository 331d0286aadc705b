"""Columns that only restate others: dummies of one column, a code beside its label, a band or a total of numbers."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from morula._blocks.block import FIRST_LEVEL, MISSING, Block
from morula._messages import Note, some_of
from morula._model.features import OneOf
from morula._numeric import TINY
from morula._table.schema import Column, Schema
from morula._types import Array

_MIN_ROWS = 40  # among fewer, columns agree by chance
_MIN_ROWS_PER_LEVEL = 3  # of two columns that are to be copies
_MIN_MINORITY = 5  # rows outside a column's commonest level
_MAX_COPIES = 3  # more columns that always agree are groups that differ in everything, and not one fact
_MIN_EXPECTED_OVERLAPS = 8  # rows that would have two of the dummies, were they independent
_MIN_BANDS_RATIO = 3  # a number has this many times as many values as its bands
_MAX_NUMBERS = 300  # that are searched for totals
_MIN_ROWS_PER_NUMBER = 3
_MIN_RELATIVE_STD = 1e-6  # of a number, beside its size
_RIDGE = 1e-9
_MIN_SLOPE = 0.005  # of a part, as a share of the largest part's
# The most of a total's variance that its parts leave unexplained: more if they count alike, as in a rounded mean.
_COPY_RESIDUAL = 1e-4
_ROUNDED_RESIDUAL = 5e-3
_PART_TOLERANCE = 0.05  # how far the coefficients of such parts may differ, as a share of the largest


class Restatements(NamedTuple):
    dummies: list[OneOf]  # each stands for several columns
    sources: dict[str, tuple[str, ...]]  # by a column that has no feature of its own, those that state its fact

    @property
    def notes(self) -> list[Note]:
        notes = []
        merged: set[str] = set()
        for feature in self.dummies:
            merged.update(feature.columns)
            notes.append(
                Note(
                    "restated", f"Counted once, as dummies of one column: {some_of(feature.columns)}.", feature.columns
                )
            )
        for name, sources in self.sources.items():
            if name not in merged:
                notes.append(
                    Note("restated", f"Counted once: {some_of([name])} only restates {some_of(sources)}.", (name,))
                )
        return notes


def find_restatements(schema: Schema, columns: Sequence[Column], sample: Block) -> Restatements:
    """Among these columns. `sample` has unweighted rows of the table."""
    nothing = Restatements([], {})
    if sample.size < _MIN_ROWS or len(columns) < 3:
        return nothing
    codes = {column.name: sample.codes[schema.indices[column.name]] for column in columns if column.has_levels}
    numbers = {column.name: sample.numbers[schema.indices[column.name]] for column in columns if not column.has_levels}

    sources = _copies(codes)
    dummies = []
    for feature in _dummies(schema, [column for column in columns if column.name not in sources], sample):
        merged = np.empty(sample.size, np.uint32)
        feature.fill(sample, merged)
        original = next(
            (name for name in codes if name not in feature.columns and _are_alike(merged, codes[name])), None
        )
        sources |= dict.fromkeys(feature.columns, (original,) if original else feature.columns)
        if original is None:
            dummies.append(feature)
    sources |= _bands({name: cells for name, cells in codes.items() if name not in sources}, numbers)

    for column in columns:
        if column.has_levels and column.number_format is not None and column.name not in sources:
            numbers[column.name] = column.positions[codes[column.name]]
    sources |= _totals(numbers, {column.name for column in columns if column.kind != "categorical"})
    n_facts = len(columns) - len(sources) + len(dummies)
    return Restatements(dummies, sources) if n_facts > 1 else nothing


def _renumbered(codes: Array) -> Array:
    """With levels numbered as they first occur, so that two columns that part the rows alike become equal."""
    first_rows = np.full(int(codes.max()) + 1, len(codes))
    first_rows[codes[::-1]] = np.arange(len(codes))[::-1]
    renumbered: Array = first_rows[codes]
    return renumbered


def _are_alike(first: Array, second: Array) -> bool:
    return np.array_equal(_renumbered(first), _renumbered(second))


def _copies(codes: dict[str, Array]) -> dict[str, tuple[str, ...]]:
    """Columns whose levels match one for one. The first stands for the others."""
    names_by_partition = defaultdict(list)
    for name, cells in codes.items():
        counts = np.bincount(cells)[FIRST_LEVEL:]
        n_answers = counts.sum()
        if n_answers - counts.max(initial=0) >= _MIN_MINORITY and n_answers >= _MIN_ROWS_PER_LEVEL * np.count_nonzero(
            counts
        ):
            names_by_partition[_renumbered(cells).tobytes()].append(name)
    sources: dict[str, tuple[str, ...]] = {}
    for first, *others in names_by_partition.values():
        if len(others) < _MAX_COPIES:
            sources |= dict.fromkeys(others, (first,))
    return sources


def _dummies(schema: Schema, columns: Sequence[Column], sample: Block) -> list[OneOf]:
    """Runs of flags, side by side among the flags, of which no row has two."""
    runs: list[list[Column]] = [[]]
    taken = np.zeros(sample.size, bool)
    for column in columns:
        if column.kind != "categorical" or len(column.levels) != 2:
            continue
        is_on = sample.codes[schema.indices[column.name]] == OneOf.ON
        if (is_on & taken).any():
            runs.append([])
            taken[:] = False
        runs[-1].append(column)
        taken |= is_on

    features = []
    for run in runs:
        indices = tuple(schema.indices[column.name] for column in run)
        counts = (sample.codes[list(indices)] == OneOf.ON).sum(axis=1)
        n_answered = (sample.codes[list(indices)] > MISSING).all(axis=0).sum()
        expected_overlaps = (counts.sum() ** 2 - (counts**2).sum()) / (2 * sample.size)
        if len(run) > 1 and expected_overlaps >= _MIN_EXPECTED_OVERLAPS and counts.sum() <= n_answered:
            names = tuple(column.name for column in run)
            features.append(OneOf(names[0], indices[0], 1.0, names, indices))
    return features


def _bands(codes: dict[str, Array], numbers: dict[str, Array]) -> dict[str, tuple[str, ...]]:
    """Categories that cut a number into ranges, where it has no gap of its own."""
    if not numbers or not codes:
        return {}
    names = list(codes)
    all_codes = np.array(list(codes.values()))
    n_levels = np.array([np.count_nonzero(np.bincount(cells)[FIRST_LEVEL:]) for cells in all_codes])
    sources: dict[str, tuple[str, ...]] = {}
    for number_name, values in list(numbers.items())[:_MAX_NUMBERS]:
        order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
        steps = np.diff(values[order])
        changes = np.diff(all_codes[:, order], axis=1) != 0
        is_cut = (changes.sum(axis=1) == n_levels - 1) & (n_levels > 1)
        for index in np.flatnonzero(is_cut & (_MIN_BANDS_RATIO * n_levels <= np.count_nonzero(steps))):
            cuts = steps[changes[index]]
            counts = np.bincount(all_codes[index, order])
            is_common = counts.sum() - counts.max() >= _MIN_MINORITY
            if is_common and cuts.min() > 0 and cuts.max() < values[order].std() / 2:
                sources.setdefault(names[index], (number_name,))
    return sources


def _totals(numbers: dict[str, Array], candidates: set[str]) -> dict[str, tuple[str, ...]]:
    """Those of the candidates that are a sum or a mean of other numbers, or one of them in another unit."""
    names = [name for name, values in numbers.items() if np.isnan(values).mean() < 1 / 2][:_MAX_NUMBERS]
    if len(names) < 2:
        return {}
    matrix = np.array([numbers[name] for name in names])
    matrix = matrix[:, ~np.isnan(matrix).any(axis=0)]
    if matrix.shape[1] < max(_MIN_ROWS, _MIN_ROWS_PER_NUMBER * len(names)):
        return {}
    sizes = np.abs(matrix).max(axis=1).clip(TINY)
    matrix /= sizes[:, None]  # so that squares cannot overflow
    stds = matrix.std(axis=1)
    kept = np.flatnonzero(stds > _MIN_RELATIVE_STD).tolist()
    standardised = (matrix - matrix.mean(axis=1, keepdims=True)) / stds.clip(_MIN_RELATIVE_STD)[:, None]
    correlations = standardised @ standardised.T / matrix.shape[1]

    sources = {}
    while len(kept) > 1:
        may_be_total = [names[index] in candidates for index in kept]
        total = _last_total(correlations[np.ix_(kept, kept)], (stds * sizes)[kept], may_be_total)
        if total is None:
            break
        position, parts = total
        sources[names[kept[position]]] = tuple(names[kept[part]] for part in parts)
        del kept[position]
    return sources


def _last_total(correlations: Array, stds: Array, may_be_total: list[bool]) -> tuple[int, Array] | None:
    """The index of the last column that is a total, and those of its parts. It regresses each on all the others."""
    precision = np.linalg.inv(correlations + _RIDGE * np.eye(len(stds)))
    residuals = 1 / np.diag(precision)
    for index in np.flatnonzero((residuals < _ROUNDED_RESIDUAL) & may_be_total)[::-1].tolist():
        slopes = -precision[index] * residuals[index]
        slopes[index] = 0
        parts = np.flatnonzero(np.abs(slopes) > _MIN_SLOPE * np.abs(slopes).max())
        if _is_total(slopes[parts] / stds[parts], residuals[index]):
            return index, parts
    return None


def _is_total(coefficients: Array, residual: float) -> bool:
    if not len(coefficients) or (len(coefficients) > 1 and coefficients.min() < 0):
        return False
    count_alike = len(coefficients) > 1 and np.ptp(coefficients) <= _PART_TOLERANCE * coefficients.max()
    return bool(residual < (_ROUNDED_RESIDUAL if count_alike else _COPY_RESIDUAL))
