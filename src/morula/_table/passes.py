"""The pass that parses every part of a source, and what it shows of each column."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from morula._blocks.local import Backend, BlockStore
from morula._table.cells import Factor, Value
from morula._table.column_plan import ColumnPlan, at_least_one_plan
from morula._table.options import ColumnOptions
from morula._table.plan import plan_columns
from morula._table.problems import BadCells
from morula._table.scan import Scan, check_levels, scan_part
from morula._table.settings import ColumnSetting
from morula._table.source import Source, part_jobs
from morula._table.weights import WeightSummary, weight_column


class PartSummary(NamedTuple):
    """What the schema takes from one part's scan. The scan itself stays with the backend."""

    size: int
    values: dict[str, list[Value | None]]  # of each factor, its distinct values
    orders: dict[str, tuple[Value, ...] | None]  # of each factor, its declared order
    ranges: dict[str, tuple[float, float]]  # of each numeric column, its lowest and highest value
    unparsed: dict[str, BadCells]
    unforeseen: set[str]
    na_among_numbers: bool
    weights: WeightSummary


class Pass(NamedTuple):
    """The outcome of scanning every part."""

    scans: BlockStore
    summaries: list[PartSummary]
    values: dict[str, dict[Value | None, None]]  # by column, its distinct values in all parts, as an ordered set

    def range_of(self, name: str) -> tuple[float, float]:
        """The lowest and the highest number of a column that was parsed as floats."""
        lows, highs = zip(*(summary.ranges[name] for summary in self.summaries), strict=True)
        return min(lows), max(highs)

    @property
    def na_is_missing(self) -> bool:
        """Whether the table writes NA for a missing value: it stands among numbers, or in more than one column."""
        if any(summary.na_among_numbers for summary in self.summaries):
            return True
        return sum("NA" in values for values in self.values.values()) > 1


def plan_and_scan(
    source: Source,
    options: ColumnOptions,
    settings: Sequence[ColumnSetting],
    backend: Backend,
    known_plans: Sequence[ColumnPlan] = (),
) -> tuple[list[ColumnPlan], Pass]:
    """The pass is made again only if it meets cells that the sample lacked, and they change a plan.

    `known_plans` are scanned too, as they are. Their columns must be left out by the settings.
    """
    plans = plan_columns(source, options, settings, backend)
    scanned = _scan_all(source, backend, [*plans, *known_plans])
    doubted: set[str] = set()
    while newly_doubted := _unforeseen_columns(scanned) - doubted:
        doubted |= newly_doubted
        earlier_plans = plans
        plans = plan_columns(source, options, settings, backend, doubted)
        if not all(map(ColumnPlan.parses_like, earlier_plans, plans)):
            del scanned  # so that the table is not in memory twice
            scanned = _scan_all(source, backend, [*plans, *known_plans])
    return plans, scanned


def _unforeseen_columns(scanned: Pass) -> set[str]:
    names: set[str] = set()
    for summary in scanned.summaries:
        names |= summary.unforeseen
    return names


def _scan_all(source: Source, backend: Backend, plans: Sequence[ColumnPlan]) -> Pass:
    used = at_least_one_plan([plan for plan in plans if plan.form != "skip"])
    scans = backend.persist(part_jobs(partial(scan_part, used), source.parts))
    summaries = []
    values: dict[str, dict[Value | None, None]] = {}
    for (summary,) in scans.map_blocks([partial(_summarise_part, weight_column(plans))]):
        for name, part_values in summary.values.items():
            values.setdefault(name, {}).update(dict.fromkeys(part_values))
            check_levels(name, len(values[name]))
        summaries.append(summary._replace(values={}))  # merged above, and large if kept for every part
    return Pass(scans, summaries, values)


def _summarise_part(weight_name: str | None, scan: Scan) -> PartSummary:
    values = {}
    orders = {}
    for name, cells in scan.columns.items():
        if isinstance(cells, Factor):
            values[name] = cells.values
            orders[name] = cells.order
    weights = WeightSummary.of_scan(scan, weight_name)
    return PartSummary(
        scan.size, values, orders, scan.ranges, scan.unparsed, scan.unforeseen, scan.na_among_numbers, weights
    )
