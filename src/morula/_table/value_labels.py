"""Columns of codes that their file labels, as SPSS does. The codes stay the levels, and reports show the labels."""

from collections import Counter
from collections.abc import Sequence

import msgspec

from morula._table.cells import Value
from morula._table.column_info import ColumnInfo
from morula._table.levels import level_key
from morula._table.sample import FEW_NUMBERS
from morula._table.schema import Column

_MAX_SCALE_POINTS = 11  # of a scale that has labels only at some points


def has_labelled_levels(info: ColumnInfo, n_distinct: int) -> bool:
    """Whether there are labels for enough of a column's distinct values to make it categories."""
    return bool(info.value_labels) and n_distinct <= max(FEW_NUMBERS, len(info.value_labels))


def labels_by_key(info: ColumnInfo) -> dict[str, str]:
    return {level_key(code): label.strip() for code, label in info.value_labels.items() if label.strip()}


def is_worded_scale(codes: Sequence[Value], labels: dict[str, str]) -> bool:
    """Whether rising whole codes have labels at their ends, and not at some points between."""
    if not all(isinstance(code, int | float) and code == int(code) for code in codes):
        return False
    labelled = sorted(int(key) for key in labels if key.lstrip("-").isdecimal())
    if len(labelled) < 2 or labelled[-1] - labelled[0] >= _MAX_SCALE_POINTS:
        return False
    has_bare_points = len(labelled) < labelled[-1] - labelled[0] + 1
    return has_bare_points and len(labelled) <= 3 and labelled[0] <= int(codes[0]) and int(codes[-1]) <= labelled[-1]


def with_value_labels(column: Column, labels: dict[str, str]) -> Column:
    """The column with a distinct label for each level. A later file may hold the labels in place of the codes."""
    keys = list(map(level_key, column.levels))
    shown = [labels.get(key, str(level)) for key, level in zip(keys, column.levels, strict=True)]
    n_uses = Counter(map(level_key, shown))
    shown = [
        label if n_uses[level_key(label)] == 1 else f"{label} ({key})" for key, label in zip(keys, shown, strict=True)
    ]
    spellings = {level_key(label): index for index, label in enumerate(shown)}
    missing_labels = [level_key(labels[key]) for key in column.missing_values if key in labels]
    return msgspec.structs.replace(
        column,
        level_labels=tuple(shown),
        spellings={key: index for key, index in spellings.items() if key and key not in keys},
        missing_values=tuple(sorted({*column.missing_values, *missing_labels})),
        number_format=None,
    )
