"""One pass over a source gives its schema and its rows as blocks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from morula._blocks.block import Block
from morula._blocks.local import Backend, BlockStore
from morula._blocks.rows import Rows
from morula._messages import Note
from morula._table.cells import Factor, Value
from morula._table.encode import encode
from morula._table.kinds import TableContext, infer_kind
from morula._table.options import ColumnOptions
from morula._table.plan import ColumnPlan, at_least_one_plan, plan_columns
from morula._table.problems import BadCells, merge_bad_cells
from morula._table.scan import Scan, check_levels, scan_part
from morula._table.schema import Column, Schema
from morula._table.source import Source, part_jobs
from morula._table.table_notes import table_notes
from morula._table.weights import RowWeights, WeightSummary, check_one_kind_of_weight, row_weights, weight_column
from morula._types import Array
from morula.errors import MorulaError


@dataclass(frozen=True)
class Table:
    """A typed table: what its columns are, and its rows as blocks of codes and numbers."""

    schema: Schema
    rows: Rows
    notes: list[Note]  # what the user should be told about how it was read
    weight_unit: float = 1.0  # the user's weights are the rows' times this
    weighted: bool = False
    pandas: bool = False  # whether it came from a pandas or Dask frame
    plans: Sequence[ColumnPlan] = ()
    inputs: Sequence[Any] = ()  # the files that it was read from


class _PartSummary(NamedTuple):
    """What the schema takes from one part's scan. The scan itself stays with the backend."""

    size: int
    values: dict[str, list[Value | None]]  # of each factor, its distinct values
    orders: dict[str, tuple[Value, ...] | None]  # of each factor, its declared order
    ranges: dict[str, tuple[float, float]]  # of each numeric column, its lowest and highest value
    unparsed: dict[str, BadCells]
    unforeseen: set[str]
    na_among_numbers: bool
    weights: WeightSummary


class _Pass(NamedTuple):
    """The outcome of scanning every part."""

    scans: BlockStore
    summaries: list[_PartSummary]
    values: dict[str, dict[Value | None, None]]  # by column, its distinct values in all parts, as an ordered set


def build_table(source: Source, column_options: ColumnOptions, backend: Backend, sample_weight: Any = None) -> Table:
    """Plan and scan the columns, infer their kinds, and encode the rows."""
    check_one_kind_of_weight(column_options, sample_weight)
    plans, scanned = _plan_and_scan(source, column_options, backend)
    summaries = scanned.summaries
    sizes = [summary.size for summary in summaries]
    if not sum(sizes):
        raise MorulaError("The table has no rows.")
    starts = list(accumulate(sizes[:-1], initial=0))

    part_weights = [summary.weights for summary in summaries]
    weights = row_weights(column_options, weight_column(plans), sample_weight, part_weights, sizes)
    weight_sums = weights.sums

    context = TableContext(column_options, round(sum(weight_sums)), source.is_bare_array, _na_is_missing(scanned))
    columns, column_notes = _infer_columns(plans, scanned, context)
    schema = Schema(columns, source.named)
    unparsed = merge_bad_cells(zip(starts, [summary.unparsed for summary in summaries], strict=True))
    notes = table_notes(source, schema, column_options, column_notes, unparsed)

    blocks = scanned.scans.view(partial(_encode_block, schema, starts, weights))
    n_categorical = sum(column.has_levels for column in schema.fitted)
    n_numeric = len(schema.fitted) - n_categorical
    rows = Rows.of_table(blocks, sizes, weight_sums, (n_categorical, n_numeric))
    if not weights.are_counts:
        rows = rows.with_survey_weights([part.n_positive for part in weights.summaries])
    return Table(schema, rows, notes, weights.unit, weights.are_given, source.pandas, plans)


def _plan_and_scan(source: Source, options: ColumnOptions, backend: Backend) -> tuple[list[ColumnPlan], _Pass]:
    """The pass is made again only if it meets cells that the sample lacked, and they change a plan."""
    plans = plan_columns(source, options, backend)
    scanned = _scan_all(source, backend, plans)
    doubted: set[str] = set()
    while newly_doubted := _unforeseen_columns(scanned) - doubted:
        doubted |= newly_doubted
        earlier_plans = plans
        plans = plan_columns(source, options, backend, doubted)
        if not all(map(_parse_alike, earlier_plans, plans)):
            del scanned  # so that the table is not in memory twice
            scanned = _scan_all(source, backend, plans)
    return plans, scanned


def _unforeseen_columns(scanned: _Pass) -> set[str]:
    names: set[str] = set()
    for summary in scanned.summaries:
        names |= summary.unforeseen
    return names


def _parse_alike(first: ColumnPlan, second: ColumnPlan) -> bool:
    return first._replace(expects=None, note=None) == second._replace(expects=None, note=None)


def _scan_all(source: Source, backend: Backend, plans: Sequence[ColumnPlan]) -> _Pass:
    used = at_least_one_plan([plan for plan in plans if plan.form != "skip"])
    scans = backend.persist(part_jobs(partial(scan_part, used), source.parts))
    summaries = []
    values: dict[str, dict[Value | None, None]] = {}
    for (summary,) in scans.map_blocks([partial(_summarise_part, weight_column(plans))]):
        for name, part_values in summary.values.items():
            values.setdefault(name, {}).update(dict.fromkeys(part_values))
            check_levels(name, len(values[name]))
        summaries.append(summary._replace(values={}))  # merged above, and large if kept for every part
    return _Pass(scans, summaries, values)


def _summarise_part(weight_name: str | None, scan: Scan) -> _PartSummary:
    values = {}
    orders = {}
    ranges = {}
    for name, cells in scan.columns.items():
        if isinstance(cells, Factor):
            values[name] = cells.values
            orders[name] = cells.order
        else:
            ranges[name] = _value_range(cells)
    weights = WeightSummary.of_scan(scan, weight_name)
    return _PartSummary(
        scan.size, values, orders, ranges, scan.unparsed, scan.unforeseen, scan.na_among_numbers, weights
    )


def _value_range(numbers: Array) -> tuple[float, float]:
    """The lowest and the highest, or (inf, -inf) if all are missing."""
    lowest = np.fmin.reduce(numbers, initial=np.inf)
    highest = np.fmax.reduce(numbers, initial=-np.inf)
    return float(lowest), float(highest)


def _na_is_missing(scanned: _Pass) -> bool:
    """Whether the table writes NA for a missing value: it stands among numbers, or in more than one column."""
    if any(summary.na_among_numbers for summary in scanned.summaries):
        return True
    return sum("NA" in values for values in scanned.values.values()) > 1


def _infer_columns(
    plans: Sequence[ColumnPlan], scanned: _Pass, context: TableContext
) -> tuple[tuple[Column, ...], list[Note]]:
    columns = []
    notes = [plan.note for plan in plans if plan.note]
    orders = scanned.summaries[0].orders
    for plan in plans:
        if plan.form == "factor":
            column, column_notes = infer_kind(plan, scanned.values[plan.name], orders[plan.name], context)
            notes += column_notes
        elif plan.form == "numeric":
            column = _numeric_column(plan, scanned.summaries)
        else:
            column = _skipped_column(plan)
        columns.append(column)
    return tuple(columns), notes


def _numeric_column(plan: ColumnPlan, summaries: list[_PartSummary]) -> Column:
    lows, highs = zip(*(summary.ranges[plan.name] for summary in summaries), strict=True)
    lowest, highest = min(lows), max(highs)
    if lowest >= highest and plan.role == "fit":
        levels = (lowest,) if lowest == highest else ()
        return Column(plan.name, "constant", "out", levels)
    missing_values = tuple(sorted(plan.missing_values))
    return Column(
        plan.name, plan.kind or "numeric", plan.role, (), missing_values, plan.number_format, plan.date_format
    )


def _skipped_column(plan: ColumnPlan) -> Column:
    if plan.kind is not None:
        return Column(plan.name, plan.kind, "out")
    return Column(plan.name, "numeric" if plan.number_format else "categorical", "out")


def _encode_block(schema: Schema, starts: list[int], weights: RowWeights, scan: Scan) -> Block:
    block = encode(schema, scan)._replace(start=starts[scan.part])
    if weights.are_given:
        return block._replace(weights=weights.of_scan(scan))
    return block
