"""One pass over a source gives its schema and its rows as blocks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from morula._blocks.block import Block
from morula._blocks.local import Backend, BlockStore
from morula._blocks.rows import Rows
from morula._messages import Note, some_of
from morula._table.cells import Factor, Value, as_floats
from morula._table.encode import encode
from morula._table.kinds import Judge
from morula._table.options import ColumnOptions
from morula._table.plan import ColumnPlan, plan_columns
from morula._table.problems import BadCells, merge_bad_cells, unparsed_notes
from morula._table.scan import Scan, check_levels, scan_part
from morula._table.schema import WHY_LEFT_OUT, Column, Schema
from morula._table.source import Source, part_jobs
from morula._table.weights import WeightTotals, checked_weights, mean_weight
from morula._types import Array
from morula.errors import MorulaError


@dataclass(frozen=True)
class Table:
    schema: Schema
    rows: Rows
    notes: list[Note]  # what the user should be told about how it was read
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
    unparsed: dict[str, BadCells]
    unforeseen: set[str]
    na_among_numbers: bool
    weights: WeightTotals


class _Pass(NamedTuple):
    scans: BlockStore
    summaries: list[_Summary]
    values: dict[str, dict[Value | None, None]]  # by column, its distinct values in all parts


def build_table(source: Source, column_options: ColumnOptions, backend: Backend, sample_weight: Any = None) -> Table:
    if sum(given is not None for given in (column_options.weight, column_options.count, sample_weight)) > 1:
        raise MorulaError("Give only one of weight, count and sample_weight.")
    plans, found = _planned_pass(source, column_options, backend)
    sizes = [summary.size for summary in found.summaries]
    starts = (np.cumsum(sizes) - sizes).tolist()
    if not sum(sizes):
        raise MorulaError("The table has no rows.")

    column = _weight_column(plans)
    given = None if sample_weight is None else np.split(checked_weights(sample_weight, sum(sizes)), starts[1:])
    totals = [summary.weights for summary in found.summaries] if given is None else list(map(WeightTotals.of, given))
    are_whole = all(part.are_whole for part in totals)
    if column_options.count is not None and not are_whole:
        raise MorulaError(
            f"The counts in column {column!r} must be whole numbers. "
            "For survey weights, use --weight (weight= in Python)."
        )
    are_counts = are_whole and column_options.weight is None  # no row can be repeated half a time
    mean = mean_weight(totals)
    unit = 1.0 if are_counts else mean
    weight_sums = [part.total / unit for part in totals]

    schema, notes = _schema_and_notes(source, column_options, plans, found, round(sum(weight_sums)))
    blocks = found.scans.view(partial(_block, schema, starts, column, given, unit))
    n_codes = sum(fitted.has_levels for fitted in schema.fitted)
    rows = Rows.of_table(blocks, sizes, weight_sums, (n_codes, len(schema.fitted) - n_codes))
    if not are_counts:
        rows = rows.with_survey_weights([part.n_positive for part in totals])
    return Table(schema, rows, notes, unit, given is not None or column is not None, source.pandas, plans)


def _planned_pass(source: Source, column_options: ColumnOptions, backend: Backend) -> tuple[list[ColumnPlan], _Pass]:
    """The pass is made again only if it meets cells that the sample lacked, and they change a plan."""
    plans = plan_columns(source, column_options, backend)
    found = _scan_all(source, backend, plans)
    doubted: set[str] = set()
    while unforeseen := set().union(*(summary.unforeseen for summary in found.summaries)) - doubted:
        doubted |= unforeseen
        earlier, plans = plans, plan_columns(source, column_options, backend, doubted)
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
    scans = backend.keep(part_jobs(partial(scan_part, read), source.parts))
    found = _Pass(scans, [], {})
    for (summary,) in scans.map_blocks([partial(_summarise, _weight_column(plans))]):
        for name, some in summary.values.items():
            found.values.setdefault(name, {}).update(dict.fromkeys(some))
            check_levels(name, len(found.values[name]))
        found.summaries.append(summary._replace(values={}))
    return found


def _schema_and_notes(
    source: Source, column_options: ColumnOptions, plans: Sequence[ColumnPlan], found: _Pass, n_rows: int
) -> tuple[Schema, list[Note]]:
    summaries, values = found.summaries, found.values
    na_is_blank = any(s.na_among_numbers for s in summaries) or sum("NA" in some for some in values.values()) > 1
    judge = Judge(column_options, n_rows, source.bare, na_is_blank, [plan.note for plan in plans if plan.note])
    columns = [
        judge.column(plan, values[plan.name], summaries[0].orders[plan.name])
        if plan.form == "values"
        else _unlevelled(plan, summaries)
        for plan in plans
    ]
    schema = Schema(tuple(columns), source.named)
    sizes = [summary.size for summary in summaries]
    starts = (np.cumsum(sizes) - sizes).tolist()
    unparsed = merge_bad_cells(zip(starts, (summary.unparsed for summary in summaries), strict=True))
    # Notes reach the report, so they may quote only what it shows anyway.
    quotable = (str(word) for column in columns for word in (column.name, *column.levels) if column.kind != "constant")
    notes = source.encoding_notes(quotable) + source.notes + judge.notes + unparsed_notes(unparsed, source.location)
    return schema, notes + _left_out_notes(schema, column_options.roles(source.names))


def _summarise(weight: str | None, scan: Scan) -> _Summary:
    factors = {name: cells for name, cells in scan.columns.items() if isinstance(cells, Factor)}
    ranges = {
        name: (float(np.fmin.reduce(cells, initial=np.inf)), float(np.fmax.reduce(cells, initial=-np.inf)))
        for name, cells in scan.columns.items()
        if not isinstance(cells, Factor)
    }
    weights = WeightTotals(scan.size, 1.0, scan.size, True)
    if weight is not None:
        given = checked_weights(as_floats(scan.columns[weight]), scan.size, f"The weights in column {weight!r}")
        weights = WeightTotals.of(given)
    values = {name: factor.values for name, factor in factors.items()}
    orders = {name: factor.order for name, factor in factors.items()}
    return _Summary(scan.size, values, orders, ranges, scan.unparsed, scan.unforeseen, scan.na_among_numbers, weights)


def _unlevelled(plan: ColumnPlan, summaries: list[_Summary]) -> Column:
    if plan.form == "skip":
        return Column(plan.name, plan.kind or ("numeric" if plan.number else "categorical"), "out")
    lows, highs = zip(*(summary.ranges[plan.name] for summary in summaries), strict=True)
    if min(lows) >= max(highs) and plan.role == "fit":
        return Column(plan.name, "constant", "out", (min(lows),) if min(lows) == max(highs) else ())
    blanks = tuple(sorted(plan.missing_values))
    return Column(plan.name, plan.kind or "numeric", plan.role, (), blanks, plan.number, plan.date_format)


def _block(
    schema: Schema, starts: list[int], weight: str | None, given: list[Array] | None, unit: float, scan: Scan
) -> Block:
    block = encode(schema, scan)._replace(start=starts[scan.part])
    if given is not None:
        return block._replace(weights=given[scan.part] / unit)
    return block if weight is None else block._replace(weights=as_floats(scan.columns[weight]) / unit)


def _left_out_notes(schema: Schema, chosen: dict[int, Any]) -> list[Note]:
    names: dict[str, list[str]] = {}
    for place, column in enumerate(schema.columns):
        if column.kind in WHY_LEFT_OUT.keys() - {"constant"} and column.role == "out" and chosen.get(place) != "out":
            names.setdefault(WHY_LEFT_OUT[column.kind], []).append(column.name)
    return [Note("left_out", f"Left out as {why}: {some_of(some, 20)}.", tuple(some)) for why, some in names.items()]
