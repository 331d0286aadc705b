"""Values and conditions as a person would write them."""

import math
from collections.abc import Iterable, Mapping
from itertools import pairwise

from morula._blocks.block import FIRST_LEVEL, MISSING, Block
from morula._messages import printable
from morula._methods.verdict import Artefact
from morula._model.features import Bins
from morula._report.number_style import NumberStyle
from morula._report.profile_space import ProfileSpace
from morula._report.rules import Condition
from morula._report.titles import BRIEF_LENGTH, Title, brief, distinct_briefs
from morula._table.levels import as_typed
from morula._table.schema import Column, Schema
from morula._types import Array

_HALF_PERCENT = 0.005  # a share this near to 0 or 1 would round to "0%" or "100%"
_SUM_TOLERANCE = 1e-12  # a share this near to 1 is all rows, but for the rounding of sums

_LOWEST_P = 0.001
_TWO_DECIMALS_P = 0.1
_STABILITY_NOISE_DECIMALS = 6

_TICK_TEXTS = ("not ticked", "ticked")

_LEVEL_DIGITS = 15  # significant, of a level that is a float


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
    """Rounded up, so that it never seems to pass a level that it does not."""
    if p_value < _LOWEST_P:
        return f"p < {_LOWEST_P}"
    decimals = 2 if p_value > _TWO_DECIMALS_P else 3
    return f"p = {math.ceil(p_value * 10**decimals) / 10**decimals:.{decimals}f}"


def counted(count: int, noun: str, plural: str = "") -> str:
    """Such as "1 row" and "2,000 rows"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def stability_text(stability: float) -> str:
    """Rounded down, so that a cluster below a threshold is never shown at it."""
    return f"{math.floor(round(100 * stability, _STABILITY_NOISE_DECIMALS)) / 100:.2f}"


def full_level_text(column: Column, code: int) -> str:
    if code < FIRST_LEVEL:
        return "blank"
    if column.is_tick_box:
        return _TICK_TEXTS[code - FIRST_LEVEL]
    value = column.shown_levels[code - FIRST_LEVEL]
    return f"{value + 0:.{_LEVEL_DIGITS}g}" if isinstance(value, float) else str(value)


def level_text(column: Column, code: int, max_length: int = BRIEF_LENGTH) -> str:
    """A long level is cut so that the part in which it differs from the others is kept."""
    text = full_level_text(column, code)
    if len(text) <= max_length:
        return printable(text)
    alike = [
        level for level in column.shown_levels if isinstance(level, str) and level.startswith(text[: max_length - 1])
    ]
    return distinct_briefs(alike, max_length)[alike.index(text)] if text in alike else brief(text, max_length)


def range_texts(column: Column, edges: list[float]) -> list[str]:
    """The ranges into which these edges cut a number. Each includes its upper edge."""
    if not edges:
        return ["any value"]
    style = NumberStyle.of(column)
    texts = [style.text(math.floor(edge) if style.is_date else edge, with_unit=False) for edge in edges]
    above = "after" if style.is_date else "over"
    between = [f"{above} {low}, up to {high}" for low, high in pairwise(texts)]
    return [f"{text} {style.unit}".strip() for text in (f"up to {texts[0]}", *between, f"{above} {texts[-1]}")]


def condition_text(profile_space: ProfileSpace, condition: Condition, max_length: int = BRIEF_LENGTH) -> str:
    """The condition without its column, such as "above 35" or "medium or higher"."""
    column_index, operator, code = condition
    column = profile_space.columns[column_index]
    feature = profile_space.space.categorical[column_index]
    if isinstance(feature, Bins) and code != MISSING:
        style = NumberStyle.of(column)
        is_above = operator == "from"
        edge = float(feature.edges[code - FIRST_LEVEL - is_above])  # bin i lies between edges i - 1 and i
        if style.is_date:
            return f"{'after' if is_above else 'no later than'} {style.text(math.floor(edge))}"
        return f"{'above' if is_above else 'at most'} {style.text(edge)}"

    level = level_text(column, code, max_length)
    if operator == "is not":
        return f"not {level}"
    if operator == "up to" and code != FIRST_LEVEL:
        return f"{level} or lower"
    if operator == "from" and code != column.width - 1:
        return f"{level} or higher"
    return level


def rule_text(profile_space: ProfileSpace, rule: list[Condition], has_blanks: Array) -> str:
    """Conditions on one column stand together, as in "age is above 30 and at most 50". `has_blanks` is [column]."""
    by_column: dict[int, list[Condition]] = {}
    for condition in rule:
        by_column.setdefault(condition.column_index, []).append(condition)

    clauses = []
    for column_index, conditions in by_column.items():
        name = profile_space.titles[profile_space.columns[column_index].name].brief
        texts = [condition_text(profile_space, condition) for condition in sorted(conditions)]  # "from", then "up to"
        if has_blanks[column_index] and all(condition.operator == "is not" for condition in conditions):
            texts.append("not blank")  # which "is not" would seem to let through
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
            cells[name] = NumberStyle.of(column).text(as_typed(float(row.numbers[index, 0])))
    return cells


def artefact_text(artefact: Artefact, label: str, titles: Mapping[str, Title]) -> str:
    _, cause, column, inside, outside = artefact
    cluster = brief(label)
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
