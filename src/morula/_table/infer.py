"""From a pass over all rows to every column of the schema, with the rules that look across columns."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import msgspec

from morula._table.cells import Factor
from morula._table.column_plan import ColumnPlan, PlannedColumn
from morula._table.kinds import TableContext, infer_kind
from morula._table.levels import level_key
from morula._table.missing_codes import NumberCounts, count_ends, find_codes, is_out_of_reach, may_hold_codes
from morula._table.passes import Pass
from morula._table.sample import name_words
from morula._table.scan import Scan
from morula._table.schema import Column
from morula._table.settings import ColumnSetting
from morula._table.tick_boxes import Candidate, TickBox, find_tick_boxes
from morula._table.value_labels import labels_by_key

_FLAG_LEVELS = (0, 1)  # not ticked, ticked
_MAX_TICK_BOX_VALUES = 6  # two marks, and a few spellings of them or of a missing value


def infer_columns(
    plans: Sequence[ColumnPlan], settings: Sequence[ColumnSetting], scanned: Pass, context: TableContext
) -> list[PlannedColumn]:
    """A column for each plan. The plans come back with the missing codes that only all rows could show."""
    codes = _missing_codes(plans, settings, scanned)
    tick_boxes = _tick_boxes(plans, settings, scanned, codes)
    table_codes = set().union(*codes.values())
    planned = []
    for plan, setting in zip(plans, settings, strict=True):
        if plan.name in tick_boxes:
            one = _tick_box_column(plan, tick_boxes[plan.name])
        else:
            if table_codes and _may_have_codes(plan, setting):
                plan = _with_codes(plan, setting, codes.get(plan.name, set()), table_codes, scanned)
            one = _column(plan, setting, scanned, context)
        planned.append(one._replace(column=_with_wording(one.column, setting)))
    return planned


def flag_columns(planned: PlannedColumn) -> list[Column]:
    """For a multi-select column, the flag of each option."""
    question = planned.plan.multi_select
    if question is None or planned.plan.form == "skip":
        return []
    flags = []
    for name, option in question.options.items():
        flag = Column(
            name,
            "categorical",
            planned.plan.role,
            _FLAG_LEVELS,
            planned.column.missing_values,
            question=planned.column.name,
            option=option,
            label=f"{planned.column.label}: {option}" if planned.column.label else "",
            is_tick_box=True,
            separator=question.separator,
        )
        flags.append(flag)
    return flags


def _column(plan: ColumnPlan, setting: ColumnSetting, scanned: Pass, context: TableContext) -> PlannedColumn:
    missing_values = tuple(sorted(plan.missing_values))
    if plan.form == "skip":
        kind = plan.kind or ("numeric" if plan.number_format else "categorical")
        return PlannedColumn(plan, Column(plan.name, kind, "out"), [])
    if plan.multi_select is not None:
        return PlannedColumn(plan, Column(plan.name, "multi-select", "out", (), missing_values), [])
    if plan.form == "factor":
        values: Any = scanned.values[plan.name]
        if plan.number_format is not None and plan.missing_values:
            values = {None if level_key(value) in plan.missing_values else value for value in values}
        return infer_kind(plan, setting, values, scanned.summaries[0].orders[plan.name], context)

    lowest, highest = scanned.range_of(plan.name)
    if lowest >= highest and plan.role in ("fit", "out"):
        return PlannedColumn(plan, Column(plan.name, "constant", "out", (lowest,) if lowest == highest else ()), [])
    kind = plan.kind or "numeric"
    column = Column(
        plan.name, kind, plan.role, (), missing_values, plan.number_format, plan.date_format, as_of=plan.as_of
    )
    return PlannedColumn(plan, column, [])


def _with_wording(column: Column, setting: ColumnSetting) -> Column:
    """With the label, the question and the option that the user or the file gives."""
    info = setting.info
    label = setting.label or info.label
    if label and label != column.name:
        column = msgspec.structs.replace(column, label=label)
    if info.question and not column.question:
        column = msgspec.structs.replace(column, question=info.question, option=info.option)
    return column


def _may_have_codes(plan: ColumnPlan, setting: ColumnSetting) -> bool:
    is_used = plan.form != "skip" and plan.role != "out"
    return is_used and plan.number_format is not None and setting.finds_missing_codes


def _number_range(plan: ColumnPlan, scanned: Pass, without: Any = ()) -> tuple[float, float]:
    if plan.form == "numeric":
        return scanned.range_of(plan.name)
    numbers: list[Any] = [value for value in scanned.values[plan.name] if value is not None and value not in without]
    return min(numbers, default=0), max(numbers, default=0)


def _missing_codes(
    plans: Sequence[ColumnPlan], settings: Sequence[ColumnSetting], scanned: Pass
) -> dict[str, set[float]]:
    """Only the columns that end in a customary code are counted."""
    suspects = {}
    for plan, setting in zip(plans, settings, strict=True):
        if _may_have_codes(plan, setting):
            lowest, highest = _number_range(plan, scanned)
            n_values = len(scanned.values[plan.name]) if plan.form == "factor" else None
            if may_hold_codes(lowest, highest, n_values):
                suspects[plan.name] = setting
    if not suspects:
        return {}

    counts: dict[str, NumberCounts] = {}
    for (of_part,) in scanned.scans.map_blocks([partial(_count_numbers, list(suspects))]):
        for name, numbers in of_part.items():
            counts[name] = counts[name].plus(numbers) if name in counts else numbers
    codes = find_codes(counts, {name: _words_of(name, setting) for name, setting in suspects.items()})
    for name, column_codes in codes.items():
        answers = {*suspects[name].answers, *labels_by_key(suspects[name].info)}
        codes[name] = {code for code in column_codes if level_key(code) not in answers}
    return codes


def _words_of(name: str, setting: ColumnSetting) -> list[str]:
    return name_words(f"{name} {setting.info.label}")


def _count_numbers(names: list[str], scan: Scan) -> dict[str, NumberCounts]:
    counted = {}
    for name in names:
        cells = scan.columns[name]
        if not isinstance(cells, Factor):
            counted[name] = count_ends(cells)
            continue
        counts: Counter[float] = Counter()
        for value, count in zip(cells.values, cells.counts().tolist(), strict=True):
            if value is not None:
                counts[float(value)] += count
        are_whole = all(number.is_integer() for number in counts)
        counted[name] = NumberCounts(counts, counts.total(), are_whole, are_all_listed=True)
    return counted


def _with_codes(
    plan: ColumnPlan, setting: ColumnSetting, found: set[float], table_codes: set[float], scanned: Pass
) -> ColumnPlan:
    """The codes that other columns hold are kept too, where they could be no true value, for the sake of later rows."""
    lowest, highest = _number_range(plan, scanned, without=found)
    words = _words_of(plan.name, setting)
    expected = {code for code in table_codes if is_out_of_reach(code, lowest, highest, words)}
    keys = set(map(level_key, found | expected)) - setting.answers
    found_missing = (*plan.found_missing, *map(level_key, sorted(found)))
    return plan._replace(missing_values=plan.missing_values | keys, found_missing=found_missing)


def _tick_boxes(
    plans: Sequence[ColumnPlan], settings: Sequence[ColumnSetting], scanned: Pass, codes: Mapping[str, set[float]]
) -> dict[str, TickBox]:
    candidates = []
    code_keys = {level_key(code) for column_codes in codes.values() for code in column_codes}
    for position, (plan, setting) in enumerate(zip(plans, settings, strict=True)):
        code_keys |= plan.missing_values
        may_be_flag = plan.kind is None or (plan.kind == "categorical" and setting.is_kind_from_file)
        is_open = may_be_flag and not setting.keeps_cells and plan.role != "out"
        if is_open and plan.form == "factor" and len(scanned.values[plan.name]) <= _MAX_TICK_BOX_VALUES:
            values = scanned.values[plan.name]
            candidates.append(Candidate(position, plan.name, values, setting.info, plan.missing_values))
    return find_tick_boxes(candidates, code_keys)


def _tick_box_column(plan: ColumnPlan, box: TickBox) -> PlannedColumn:
    spellings = dict.fromkeys(box.unticked, 0) | dict.fromkeys(box.ticked, 1)
    column = Column(
        plan.name,
        "categorical",
        plan.role,
        _FLAG_LEVELS,
        tuple(sorted(plan.missing_values | box.missing)),
        question=box.question,
        option=box.option,
        spellings={key: level for key, level in spellings.items() if key != str(level)},
        is_tick_box=True,
    )
    unticked = repr(box.unticked[0]) if box.unticked[0] else "a blank"
    return PlannedColumn(plan._replace(reason=f"a tick box: {unticked} is not ticked"), column, [])
