"""Values and conditions as a person would write them."""

import math
from datetime import date, timedelta

from morula._blocks.block import FIRST_LEVEL, MISSING, Block
from morula._messages import printable
from morula._model.features import Bins, Scaled
from morula._model.space import Space
from morula._report.profile import ProfileSpace
from morula._report.rules import Condition
from morula._table.schema import WHY_LEFT_OUT, Column, Schema

_LONGEST = 60


def brief(text: str, most: int = _LONGEST) -> str:
    return printable(text if len(text) <= most else text[: most - 1] + "…")


def percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 - 1e-12 else f"{share:.0%}"


def amount(column: Column, value: float, spread: float | None = None) -> str:
    """In full or, given the column's spread, with the digits that tell its values apart."""
    if math.isnan(value):
        return "blank"
    if column.kind == "date":
        return (date(1970, 1, 1) + timedelta(days=round(value))).isoformat()
    unit = f" {printable(column.number.unit)}" if column.number and column.number.unit else ""
    if spread is None or not 1e-6 < spread < 1e15:
        return f"{value:,.{12 if spread is None else 3}g}{unit}"
    decimals = max(0, 1 - math.floor(math.log10(min(spread, abs(value)) if abs(value) > spread / 100 else spread)))
    return f"{round(value, decimals) + 0:{',' if abs(value) >= 1e4 or spread > 300 else ''}.{decimals}f}{unit}"


def level(column: Column, code: int) -> str:
    if code < FIRST_LEVEL:
        return "blank"
    value = column.levels[code - FIRST_LEVEL]
    return brief(f"{value:.15g}" if isinstance(value, float) else str(value))


def answer(profile_space: ProfileSpace, condition: Condition) -> str:
    """The condition without its column, such as "above 35" or "high or more"."""
    column, feature = (
        profile_space.columns[condition.column_index],
        profile_space.space.categorical[condition.column_index],
    )
    test, code = condition.test, condition.code
    if isinstance(feature, Bins) and code != MISSING:
        edge = amount(column, float(feature.edges[code - FIRST_LEVEL - (test == "from")]))
        return f"above {edge}" if test == "from" else f"at most {edge}"
    name = level(column, code)
    if test == "is" or (test, code) in (("up to", FIRST_LEVEL), ("from", column.width - 1)):
        return name
    return f"not {name}" if test == "is not" else f"{name} or {'higher' if test == 'from' else 'lower'}"


def rule_text(profile_space: ProfileSpace, rule: list[Condition]) -> str:
    """Conditions on one column stand together, as in "age is above 30 and at most 50"."""
    clauses = []
    for place in dict.fromkeys(condition.column_index for condition in rule):
        answers = [answer(profile_space, condition) for condition in sorted(rule) if condition.column_index == place]
        clauses.append(f"{brief(profile_space.columns[place].name)} is {' and '.join(answers)}")
    return ", and ".join(clauses)


def row_cells(schema: Schema, row: Block, names: list[str]) -> dict[str, str]:
    cells = {}
    for name in names:
        column, place = schema.by_name[name], schema.indices[name]
        cells[name] = (
            level(column, int(row.codes[place, 0])) if column.has_levels else amount(column, row.numbers[place, 0])
        )
    return cells


def treatments(schema: Schema, space: Space) -> dict[str, str]:
    """What was done to each column."""
    features = {feature.column: feature for feature in (*space.categorical, *space.scaled)}
    uneven = len(set(space.weights.tolist())) > 1
    roles = {
        "describe": "described, not clustered on",
        "truth": "labels, not clustered on",
        "weight": "row weights",
    }
    said = {}
    for column in schema.columns:
        feature = features.get(column.name)
        if feature is None:
            said[column.name] = roles.get(column.role) or (
                f"left out: {WHY_LEFT_OUT[column.kind]}" if column.kind in WHY_LEFT_OUT else "left out, as asked"
            )
            continue
        if isinstance(feature, Scaled):
            steps = ["ranks" if column.has_levels else "numbers"] + ["on a log scale"] * (feature.origin is not None)
            steps += ["outliers capped"] * (feature.high < Scaled("", 0, 0).high) + ["rescaled"] * (feature.scale != 1)
        else:
            steps = [
                f"cut into {len(feature.middles)} ranges"
                if isinstance(feature, Bins)
                else f"{len(column.levels):,} categories"
            ]
        said[column.name] = ", ".join(steps + [f"weight {feature.weight:.2g}"] * uneven)
    return said
