"""Which columns a report shows as one block: the tick boxes of a question, and the items of a battery."""

import re
from collections.abc import Collection, Mapping, Sequence

from morula._report.titles import Title
from morula._table.schema import Column

_MIN_NUMBERED_ITEMS = 2  # side by side, such as Q5_1 and Q5_2
_MIN_UNNAMED_ITEMS = 5  # whose names do not hold them together
_NUMBERED_NAME = re.compile(r"(.+)[_.]\d+")


def block_headings(columns: Sequence[Column], titles: Mapping[str, Title], rated: Collection[str]) -> dict[str, str]:
    """By name, the heading in full of each column that is in a block. `rated` are the items of the fit's batteries."""
    labels = {column.name: column.label for column in columns if column.kind == "multi-select" and column.label}
    runs: list[list[Column]] = []
    for column in columns:
        if column.role not in ("fit", "describe"):
            continue
        if runs and _go_together(runs[-1][-1], column, rated):
            runs[-1].append(column)
        else:
            runs.append([column])

    headings: dict[str, str] = {}
    for run in runs:
        first, last = run[0], run[-1]
        if first.question and (len(run) > 1 or first.is_tick_box):
            heading = labels.get(first.question, first.question)
        elif len(run) >= (_MIN_NUMBERED_ITEMS if _stem(first) else _MIN_UNNAMED_ITEMS):
            heading = f"{titles[first.name].tiny} to {titles[last.name].tiny}"
        else:
            continue
        headings |= dict.fromkeys((column.name for column in run), heading)
    return headings


def _go_together(first: Column, second: Column, rated: Collection[str]) -> bool:
    if _stem(first) != _stem(second) or first.role != second.role or first.is_tick_box != second.is_tick_box:
        return False
    if first.is_tick_box or (first.name in rated and second.name in rated and first.kind == second.kind == "numeric"):
        return True
    fewer, more = sorted((set(first.shown_levels), set(second.shown_levels)), key=len)
    if first.kind == second.kind == "categorical":  # a grid, such as of yes and no
        return bool(first.question) and fewer == more
    return first.kind == second.kind == "ordinal" and (fewer == more or (fewer < more and bool(_stem(first))))


def _stem(column: Column) -> str:
    """Its question, or the Q5 of Q5_1."""
    match = _NUMBERED_NAME.fullmatch(column.name)
    return column.question or (match[1] if match else "")
