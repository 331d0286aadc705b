"""One pass over a source gives its schema and its rows as blocks."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from morula.arrays import Array
from morula.blocks.block import Block
from morula.blocks.rows import Rows
from morula.blocks.shelf import Backend
from morula.errors import MorulaError
from morula.table.cells import Factor, Value
from morula.table.choices import Choices, some_of
from morula.table.encode import amounts, encode
from morula.table.kinds import Judge
from morula.table.scan import Oddity, Scan, check_levels, scan_part
from morula.table.schema import Column, Schema
from morula.table.source import Source
from morula.table.survey import Reading, survey

_LARGE_WEIGHT = 20
_WHY_LEFT_OUT = {"id": "identifiers or names", "text": "free text", "date": "dates"}


@dataclass(frozen=True)
class Table:
    schema: Schema
    rows: Rows
    notes: list[str]  # what the user should be told about how it was read
    weight_unit: float = 1.0  # the user's weights are the rows' times this
    weighted: bool = False
    pandas: bool = False
    readings: Sequence[Reading] = ()


class _Weights(NamedTuple):
    total: float
    largest: float
    whole: bool

    @classmethod
    def of(cls, weights: Array) -> "_Weights":
        return cls(float(weights.sum()), float(weights.max(initial=0)), bool((weights == np.floor(weights)).all()))


class _Summary(NamedTuple):
    size: int
    values: dict[str, list[Value | None]]
    orders: dict[str, tuple[Value, ...] | None]
    ranges: dict[str, tuple[float, float]]
    strays: dict[str, Oddity]
    na_among_numbers: bool
    weights: _Weights


def learn(source: Source, choices: Choices, backend: Backend, sample_weight: Any = None) -> Table:
    readings = survey(source, choices)
    read = [reading for reading in readings if reading.form != "skip"]
    weight = next((reading.name for reading in read if reading.role == "weight"), None)
    counted = read or [Reading(0, "", "values")]
    shelf = backend.keep([partial(scan_part, part, at, counted) for at, part in enumerate(source.parts)])
    sizes, values, summaries = [], dict[str, dict[Value | None, None]](), []
    for (summary,) in shelf.ask([partial(_summarise, weight)]):
        sizes.append(summary.size)
        for name, some in summary.values.items():
            values.setdefault(name, {}).update(dict.fromkeys(some))
            check_levels(name, len(values[name]))
        summaries.append(summary._replace(values={}))
    starts = (np.cumsum(sizes) - sizes).tolist()
    if not sum(sizes):
        raise MorulaError("The table has no rows.")

    na_is_blank = any(s.na_among_numbers for s in summaries) or sum("NA" in some for some in values.values()) > 1
    judge = Judge(choices, sum(sizes), source.bare, na_is_blank, list(source.notes))
    columns = [
        judge.column(reading, values[reading.name], summaries[0].orders[reading.name])
        if reading.form == "values"
        else _unlevelled(reading, summaries)
        for reading in readings
    ]
    schema = Schema(tuple(columns), source.named)
    strays = merge_oddities(zip(starts, (summary.strays for summary in summaries), strict=True))
    notes = judge.notes + stray_notes(strays, source.place) + _left_out_notes(schema, choices.roles(source.names))

    given = None if sample_weight is None else np.split(checked_weights(sample_weight, sum(sizes)), starts[1:])
    weights = [s.weights for s in summaries] if given is None else list(map(_Weights.of, given))
    are_counts = _are_counts(weights, sum(sizes), schema)
    unit = 1.0 if are_counts else _mean_weight(weights, sum(sizes))
    rows = shelf.view(partial(_block, schema, starts, weight, given, unit))
    masses = [part.total / unit for part in weights]
    unweighted = None if are_counts else Rows(rows.view(Block.unweighted), sizes, sizes)
    return Table(
        schema,
        Rows(rows, sizes, masses, unweighted=unweighted),
        notes,
        unit,
        given is not None or bool(weight),
        source.pandas,
        readings,
    )


def _summarise(weight: str | None, scan: Scan) -> _Summary:
    factors = {name: cells for name, cells in scan.columns.items() if isinstance(cells, Factor)}
    ranges = {
        name: (float(np.fmin.reduce(cells, initial=np.inf)), float(np.fmax.reduce(cells, initial=-np.inf)))
        for name, cells in scan.columns.items()
        if not isinstance(cells, Factor)
    }
    weights = _Weights(scan.size, 1.0, True)
    if weight is not None:
        given = checked_weights(amounts(scan.columns[weight]), scan.size, f"The weights in column {weight!r}")
        weights = _Weights.of(given)
    values = {name: factor.values for name, factor in factors.items()}
    orders = {name: factor.order for name, factor in factors.items()}
    return _Summary(scan.size, values, orders, ranges, scan.strays, scan.na_among_numbers, weights)


def _unlevelled(reading: Reading, summaries: list[_Summary]) -> Column:
    if reading.form == "skip":
        return Column(reading.name, reading.kind or ("numeric" if reading.number else "categorical"), "out")
    lows, highs = zip(*(summary.ranges[reading.name] for summary in summaries), strict=True)
    if min(lows) >= max(highs) and reading.role == "fit":
        return Column(reading.name, "constant", "out", (min(lows),) if min(lows) == max(highs) else ())
    blanks = tuple(sorted(reading.blanks))
    return Column(
        reading.name, reading.kind or "numeric", reading.role, (), blanks, reading.number, reading.date_format
    )


def _block(
    schema: Schema, starts: list[int], weight: str | None, given: list[Array] | None, unit: float, scan: Scan
) -> Block:
    block = encode(schema, scan)._replace(start=starts[scan.part])
    if given is not None:
        return block._replace(weights=given[scan.part] / unit)
    return block if weight is None else block._replace(weights=amounts(scan.columns[weight]) / unit)


def checked_weights(weights: Any, rows: int, subject: str = "sample_weight") -> Array:
    try:
        checked = np.asarray(weights, dtype=float)
    except (TypeError, ValueError) as error:
        raise MorulaError(f"{subject} must be numbers: {error}") from None
    checked = np.full(rows, checked) if checked.ndim == 0 else checked
    if checked.shape != (rows,):
        raise MorulaError(f"{subject} has shape {checked.shape}, but there are {rows:,} rows.")
    if (bad := ~(np.isfinite(checked) & (checked >= 0))).any():
        raise MorulaError(f"{subject} must be finite and not negative, and none blank; one is {checked[bad][0]}.")
    return checked


def _are_counts(weights: list[_Weights], rows: int, schema: Schema) -> bool:
    """Whole weights count rows, unless they are large beside measurements, which do not repeat: a survey's."""
    if not any(part.largest for part in weights):
        raise MorulaError("Every row weight is zero. At least one must be positive.")
    measured = any(not column.has_levels for column in schema.fitted)
    return all(part.whole for part in weights) and not (measured and _mean_weight(weights, rows) > _LARGE_WEIGHT)


def _mean_weight(weights: list[_Weights], rows: int) -> float:
    """Exact when all are equal."""
    largest, mean = max(part.largest for part in weights), sum(part.total for part in weights) / rows
    return largest if abs(mean - largest) <= 1e-9 * largest else mean


def merge_oddities(by_start: Iterable[tuple[int, dict[str, Oddity]]]) -> dict[str, Oddity]:
    merged: dict[str, Oddity] = {}
    for start, oddities in by_start:
        for name, (cells, value, row) in oddities.items():
            first = merged.get(name, Oddity(0, value, start + row))
            merged[name] = first._replace(cells=first.cells + cells)
    return merged


def stray_notes(strays: dict[str, Oddity], place: Callable[[int], str]) -> list[str]:
    return [
        f"Column {name!r}: {some_of([value])} on {place(row)} is not a number and counts as a blank"
        + (f" ({cells:,} such cells)." if cells > 1 else ".")
        for name, (cells, value, row) in strays.items()
    ]


def _left_out_notes(schema: Schema, chosen: dict[int, Any]) -> list[str]:
    names: dict[str, list[str]] = {}
    for place, column in enumerate(schema.columns):
        if column.kind in _WHY_LEFT_OUT and column.role == "out" and chosen.get(place) != "out":
            names.setdefault(_WHY_LEFT_OUT[column.kind], []).append(column.name)
    return [f"Left out as {why}: {some_of(some, 20)}." for why, some in names.items()]
