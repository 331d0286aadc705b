"""One pass over a source gives its schema and its rows as blocks."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from morula.arrays import Array
from morula.blocks.block import Block
from morula.blocks.rows import Rows
from morula.blocks.shelf import Backend, Shelf
from morula.errors import MorulaError
from morula.table.cells import Factor, Value, amounts
from morula.table.choices import Choices, some_of
from morula.table.encode import encode
from morula.table.kinds import Judge
from morula.table.personal import shown
from morula.table.plan import ColumnPlan, plan_columns
from morula.table.scan import Oddity, Scan, check_levels, scan_part
from morula.table.schema import Column, Schema
from morula.table.source import Source
from morula.table.weights import WeightTotals, checked_weights, mean_weight

_WHY_LEFT_OUT = {"id": "identifiers or names", "text": "free text", "date": "dates"}


@dataclass(frozen=True)
class Table:
    schema: Schema
    rows: Rows
    notes: list[str]  # what the user should be told about how it was read
    weight_unit: float = 1.0  # the user's weights are the rows' times this
    weighted: bool = False
    pandas: bool = False
    plans: Sequence[ColumnPlan] = ()
    inputs: Sequence[Any] = ()  # the files that it was read from


class _Summary(NamedTuple):
    size: int
    values: dict[str, list[Value | None]]
    orders: dict[str, tuple[Value, ...] | None]
    ranges: dict[str, tuple[float, float]]
    strays: dict[str, Oddity]
    unforeseen: set[str]
    na_among_numbers: bool
    weights: WeightTotals


class _Pass(NamedTuple):
    scans: Shelf
    summaries: list[_Summary]
    values: dict[str, dict[Value | None, None]]  # by column, its distinct values in all parts


def learn(source: Source, choices: Choices, backend: Backend, sample_weight: Any = None) -> Table:
    if sum(given is not None for given in (choices.weight, choices.count, sample_weight)) > 1:
        raise MorulaError("Give only one of weight, count and sample_weight.")
    plans, found = _planned_pass(source, choices, backend)
    sizes = [summary.size for summary in found.summaries]
    starts = (np.cumsum(sizes) - sizes).tolist()
    if not sum(sizes):
        raise MorulaError("The table has no rows.")

    column = _weight_column(plans)
    given = None if sample_weight is None else np.split(checked_weights(sample_weight, sum(sizes)), starts[1:])
    totals = [summary.weights for summary in found.summaries] if given is None else list(map(WeightTotals.of, given))
    are_whole = all(part.are_whole for part in totals)
    if choices.count is not None and not are_whole:
        raise MorulaError(
            f"The counts in column {column!r} must be whole numbers. "
            "For survey weights, use --weight (weight= in Python)."
        )
    are_counts = are_whole and choices.weight is None  # no row can be repeated half a time
    mean = mean_weight(totals)
    unit = 1.0 if are_counts else mean
    masses = [part.total / unit for part in totals]

    schema, notes = _schema_and_notes(source, choices, plans, found, round(sum(masses)))
    blocks = found.scans.view(partial(_block, schema, starts, column, given, unit))
    n_codes = sum(fitted.has_levels for fitted in schema.fitted)
    rows = Rows.of_table(blocks, sizes, masses, (n_codes, len(schema.fitted) - n_codes))
    if not are_counts:
        rows = rows.with_survey_weights([part.n_positive for part in totals])
    return Table(schema, rows, notes, unit, given is not None or column is not None, source.pandas, plans)


def _planned_pass(source: Source, choices: Choices, backend: Backend) -> tuple[list[ColumnPlan], _Pass]:
    """The pass is made again only if it meets cells that the sample lacked, and they change a plan."""
    plans = plan_columns(source, choices, backend)
    found = _scan_all(source, backend, plans)
    doubted: set[str] = set()
    while unforeseen := set().union(*(summary.unforeseen for summary in found.summaries)) - doubted:
        doubted |= unforeseen
        earlier, plans = plans, plan_columns(source, choices, backend, doubted)
        if list(map(_what_is_read, earlier)) != list(map(_what_is_read, plans)):
            del found
            found = _scan_all(source, backend, plans)
    return plans, found


def _what_is_read(plan: ColumnPlan) -> ColumnPlan:
    return plan._replace(expects=None, note=None)


def _weight_column(plans: Sequence[ColumnPlan]) -> str | None:
    names = [plan.name for plan in plans if plan.role == "weight"]
    if len(names) > 1:
        raise MorulaError(f"Only one column can hold the weights or counts, not {some_of(names)}.")
    return names[0] if names else None


def _scan_all(source: Source, backend: Backend, plans: Sequence[ColumnPlan]) -> _Pass:
    read = [plan for plan in plans if plan.form != "skip"] or [ColumnPlan(0, "", "values")]
    scans = backend.keep([partial(scan_part, part, at, read) for at, part in enumerate(source.parts)])
    found = _Pass(scans, [], {})
    for (summary,) in scans.ask([partial(_summarise, _weight_column(plans))]):
        for name, some in summary.values.items():
            found.values.setdefault(name, {}).update(dict.fromkeys(some))
            check_levels(name, len(found.values[name]))
        found.summaries.append(summary._replace(values={}))
    return found


def _schema_and_notes(
    source: Source, choices: Choices, plans: Sequence[ColumnPlan], found: _Pass, n_rows: int
) -> tuple[Schema, list[str]]:
    summaries, values = found.summaries, found.values
    na_is_blank = any(s.na_among_numbers for s in summaries) or sum("NA" in some for some in values.values()) > 1
    judge = Judge(choices, n_rows, source.bare, na_is_blank, [plan.note for plan in plans if plan.note])
    columns = [
        judge.column(plan, values[plan.name], summaries[0].orders[plan.name])
        if plan.form == "values"
        else _unlevelled(plan, summaries)
        for plan in plans
    ]
    schema = Schema(tuple(columns), source.named)
    sizes = [summary.size for summary in summaries]
    starts = (np.cumsum(sizes) - sizes).tolist()
    strays = merge_oddities(zip(starts, (summary.strays for summary in summaries), strict=True))
    # Notes reach the report, so they may quote only what it shows anyway.
    quotable = (str(word) for column in columns for word in (column.name, *column.levels) if column.kind != "constant")
    notes = source.encoding_notes(quotable) + source.notes + judge.notes + stray_notes(strays, source.place)
    return schema, notes + _left_out_notes(schema, choices.roles(source.names))


def _summarise(weight: str | None, scan: Scan) -> _Summary:
    factors = {name: cells for name, cells in scan.columns.items() if isinstance(cells, Factor)}
    ranges = {
        name: (float(np.fmin.reduce(cells, initial=np.inf)), float(np.fmax.reduce(cells, initial=-np.inf)))
        for name, cells in scan.columns.items()
        if not isinstance(cells, Factor)
    }
    weights = WeightTotals(scan.size, 1.0, scan.size, True)
    if weight is not None:
        given = checked_weights(amounts(scan.columns[weight]), scan.size, f"The weights in column {weight!r}")
        weights = WeightTotals.of(given)
    values = {name: factor.values for name, factor in factors.items()}
    orders = {name: factor.order for name, factor in factors.items()}
    return _Summary(scan.size, values, orders, ranges, scan.strays, scan.unforeseen, scan.na_among_numbers, weights)


def _unlevelled(plan: ColumnPlan, summaries: list[_Summary]) -> Column:
    if plan.form == "skip":
        return Column(plan.name, plan.kind or ("numeric" if plan.number else "categorical"), "out")
    lows, highs = zip(*(summary.ranges[plan.name] for summary in summaries), strict=True)
    if min(lows) >= max(highs) and plan.role == "fit":
        return Column(plan.name, "constant", "out", (min(lows),) if min(lows) == max(highs) else ())
    blanks = tuple(sorted(plan.blanks))
    return Column(plan.name, plan.kind or "numeric", plan.role, (), blanks, plan.number, plan.date_format)


def _block(
    schema: Schema, starts: list[int], weight: str | None, given: list[Array] | None, unit: float, scan: Scan
) -> Block:
    block = encode(schema, scan)._replace(start=starts[scan.part])
    if given is not None:
        return block._replace(weights=given[scan.part] / unit)
    return block if weight is None else block._replace(weights=amounts(scan.columns[weight]) / unit)


def merge_oddities(by_start: Iterable[tuple[int, dict[str, Oddity]]]) -> dict[str, Oddity]:
    merged: dict[str, Oddity] = {}
    for start, oddities in by_start:
        for name, (cells, value, row) in oddities.items():
            first = merged.get(name, Oddity(0, value, start + row))
            merged[name] = first._replace(cells=first.cells + cells)
    return merged


def stray_notes(strays: dict[str, Oddity], place: Callable[[int], str]) -> list[str]:
    return [
        f"Column {name!r}: {some_of([shown(value)])} on {place(row)} is not a number and counts as a blank"
        + (f" ({cells:,} such cells)." if cells > 1 else ".")
        for name, (cells, value, row) in strays.items()
    ]


def _left_out_notes(schema: Schema, chosen: dict[int, Any]) -> list[str]:
    names: dict[str, list[str]] = {}
    for place, column in enumerate(schema.columns):
        if column.kind in _WHY_LEFT_OUT and column.role == "out" and chosen.get(place) != "out":
            names.setdefault(_WHY_LEFT_OUT[column.kind], []).append(column.name)
    return [f"Left out as {why}: {some_of(some, 20)}." for why, some in names.items()]
