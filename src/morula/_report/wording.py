"""Values and conditions as a person would write them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta

from morula._blocks.block import FIRST_LEVEL, MISSING, Block
from morula._limits import MAX_NUMBER
from morula._messages import Note, printable
from morula._methods.verdict import Artefact
from morula._model.features import Bins, Levels, OneOf, Scaled
from morula._model.space import Space
from morula._report.profile_space import ProfileSpace
from morula._report.rules import Condition
from morula._report.titles import Title, brief
from morula._table.column_plan import ColumnPlan, why_left_out
from morula._table.dates import EPOCH
from morula._table.schema import Column, Schema

_HALF_PERCENT = 0.005  # a share this near to 0 or 1 would round to "0%" or "100%"
_SUM_TOLERANCE = 1e-12  # a share this near to 1 is all rows, but for the rounding of sums

_LOWEST_P = 0.001

_TICK_TEXTS = ("not ticked", "ticked")

# Significant digits.
_LEVEL_DIGITS = 15  # of a level that is a float
_FULL_DIGITS = 12  # of a number that is shown in full
_EXTREME_DIGITS = 3  # of a number whose column's standard deviation is outside the range below

# Within this range of a column's standard deviation, its numbers are written without an exponent.
_MIN_FIXED_POINT_STD = 1e-6
_MAX_FIXED_POINT_STD = 1e15
_NEGLIGIBLE_RATIO = 100  # a value this many times smaller than the standard deviation gets no decimals of its own

# Thousands are separated in a large value, and in any value of a widely spread column. Years are neither.
_MIN_SEPARATED_VALUE = 1e4
_MIN_SEPARATED_STD = 300

_ROLE_TEXTS = {
    "describe": "described, not clustered on",
    "truth": "labels, not clustered on",
    "examples": "names the clusters of some rows",
    "outcome": "the outcome, which new rows do not need",
    "weight": "row weights",
}


def percent(share: float) -> str:
    """A whole percentage, which is "0%" or "100%" only if that is exact."""
    if 0 < share < _HALF_PERCENT:
        return "<1%"
    if 1 - _HALF_PERCENT <= share < 1 - _SUM_TOLERANCE:
        return ">99%"
    return f"{share:.0%}"


def listing(words: Iterable[str]) -> str:
    """Such as "1, 2 and 3"."""
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last


def p_text(p_value: float) -> str:
    return f"p < {_LOWEST_P}" if p_value < _LOWEST_P else f"p = {p_value:.2g}"


def number_text(column: Column, value: float, std: float | None = None) -> str:
    """In full or, given the column's standard deviation, with the digits that tell its values apart."""
    if math.isnan(value):
        return "blank"
    if column.kind == "date":
        return (EPOCH + timedelta(days=round(value))).isoformat()
    if std is None:
        digits = f"{value:,.{_FULL_DIGITS}g}"
    elif _MIN_FIXED_POINT_STD < std < _MAX_FIXED_POINT_STD:
        digits = _fixed_point(value, std)
    else:
        digits = f"{value:,.{_EXTREME_DIGITS}g}"
    if column.as_of is not None:
        return f"{digits} days before"
    if column.number_format and column.number_format.unit:
        return f"{digits} {printable(column.number_format.unit)}"
    return digits


def _fixed_point(value: float, std: float) -> str:
    """To two significant digits of the standard deviation, or of the value if that is smaller."""
    magnitude = abs(value)
    scale = min(std, magnitude) if magnitude > std / _NEGLIGIBLE_RATIO else std
    decimals = max(0, 1 - math.floor(math.log10(scale)))
    separator = "," if magnitude >= _MIN_SEPARATED_VALUE or std > _MIN_SEPARATED_STD else ""
    rounded = round(value, decimals) + 0  # adding zero turns -0.0 into 0.0
    return f"{rounded:{separator}.{decimals}f}"


def level_text(column: Column, code: int) -> str:
    if code < FIRST_LEVEL:
        return "blank"
    if column.is_tick_box:
        return _TICK_TEXTS[code - FIRST_LEVEL]
    value = column.shown_levels[code - FIRST_LEVEL]
    return brief(f"{value:.{_LEVEL_DIGITS}g}" if isinstance(value, float) else str(value))


def condition_text(profile_space: ProfileSpace, condition: Condition) -> str:
    """The condition without its column, such as "above 35" or "medium or higher"."""
    column_index, operator, code = condition
    column = profile_space.columns[column_index]
    feature = profile_space.space.categorical[column_index]
    if isinstance(feature, Bins) and code != MISSING:
        bin_index = code - FIRST_LEVEL  # bin i lies between edges i - 1 and i
        if operator == "from":
            return f"above {number_text(column, float(feature.edges[bin_index - 1]))}"
        return f"at most {number_text(column, float(feature.edges[bin_index]))}"

    level = level_text(column, code)
    if operator == "is not":
        return f"not {level}"
    if operator == "up to" and code != FIRST_LEVEL:
        return f"{level} or lower"
    if operator == "from" and code != column.width - 1:
        return f"{level} or higher"
    return level


def rule_text(profile_space: ProfileSpace, rule: list[Condition]) -> str:
    """Conditions on one column stand together, as in "age is above 30 and at most 50"."""
    by_column: dict[int, list[Condition]] = {}
    for condition in rule:
        by_column.setdefault(condition.column_index, []).append(condition)

    clauses = []
    for column_index, conditions in by_column.items():
        name = profile_space.titles[profile_space.columns[column_index].name].brief
        texts = [condition_text(profile_space, condition) for condition in sorted(conditions)]  # "from", then "up to"
        clauses.append(f"{name} is {' and '.join(texts)}")
    return ", and ".join(clauses)


def row_cells(schema: Schema, row: Block, names: list[str]) -> dict[str, str]:
    """The text of the named cells, from a block of one row."""
    cells = {}
    for name in names:
        column = schema.by_name[name]
        index = schema.indices[name]
        if column.has_levels:
            cells[name] = level_text(column, int(row.codes[index, 0]))
        else:
            cells[name] = number_text(column, row.numbers[index, 0])
    return cells


def artefact_text(artefact: Artefact, titles: Mapping[str, Title]) -> str:
    cluster, cause, column, inside, outside = artefact
    title = titles[column].question or titles[column].brief
    if cause == "blanks":
        return (
            f"Cluster {cluster} mostly follows blanks: {percent(inside)} of its rows have no answer to {title}, "
            f"against {percent(outside)} of the others."
        )
    if cause == "level":
        how = f"it rates every item {'higher' if inside > outside else 'lower'}"
    else:
        how = f"its ratings vary {'more' if inside > outside else 'less'}, by {inside:.1f} points against {outside:.1f}"
    return f"Cluster {cluster} mostly follows scale use: in the battery of {title}, {how}."


def no_gap_text(first: int, second: int) -> str:
    return f"Clusters {first} and {second} are two sides of a cut: the split found no gap between them."


def treatments(schema: Schema, plans: Sequence[ColumnPlan], space: Space, notes: Sequence[Note]) -> dict[str, str]:
    """What was done to each column, by name."""
    features = {feature.column: feature for feature in space.features}
    weights_differ = len(set(space.weights.tolist())) > 1
    restated = {name for note in notes if note.kind == "restated" for name in note.columns}
    rated = {space.scaled[index].column for battery in space.batteries for index in battery.items.tolist()}
    plan_of = {plan.name: plan for plan in plans}
    texts = {}
    for column in schema.columns:
        feature = features.get(column.name)
        if column.name in restated or isinstance(feature, OneOf):
            texts[column.name] = "counted once, with the columns that hold the same fact"
        elif feature is None and column.role == "fit":
            texts[column.name] = "no weight in the model"
        elif feature is None:
            texts[column.name] = _why_not_clustered_on(column, plan_of.get(column.input_name))
        else:
            steps = (
                ["ratings, apart from each row's level and spread"]
                if column.name in rated
                else _preprocessing_steps(column, feature)
            )
            if weights_differ:
                steps.append(f"weight {feature.weight:.2g}")
            texts[column.name] = ", ".join(steps)
    return texts


def _why_not_clustered_on(column: Column, plan: ColumnPlan | None) -> str:
    if plan is None:  # a later wave has its flags ready-made
        return "a flag for each option"
    if column.name == plan.name and plan.flag_names and plan.role != "out":
        return f"a flag for each of {len(plan.flag_names)} options"
    if column.role in _ROLE_TEXTS:
        return _ROLE_TEXTS[column.role]
    if reason := why_left_out(plan, column):
        return f"left out: {reason}"
    return "left out, as asked"


def _preprocessing_steps(column: Column, feature: Levels | Bins | Scaled) -> list[str]:
    if isinstance(feature, Levels):
        return ["ticked or not" if column.is_tick_box else f"{len(column.levels):,} categories"]
    if isinstance(feature, Bins):
        return [f"cut into {len(feature.middles)} ranges"]
    steps = ["ranks" if column.has_levels else "numbers"]
    if column.as_of is not None:
        steps = [f"days before {column.as_of}"]
    if feature.origin is not None:
        steps.append("on a log scale")
    if feature.high < MAX_NUMBER:
        steps.append("outliers capped")
    if feature.scale != 1:
        steps.append("rescaled")
    return steps
