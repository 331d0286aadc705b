"""A rule as a SQL condition on the input's columns. Words are listed in every spelling that the input has."""

import math
from collections.abc import Collection, Sequence
from datetime import timedelta

from morula._blocks.block import FIRST_LEVEL, MISSING
from morula._model.features import Bins
from morula._report.profile_space import ProfileSpace
from morula._report.rules import Condition
from morula._sql.cells import as_text, lists_nothing, lists_option, missing_codes
from morula._sql.spellings import TRUTH_WORDS
from morula._sql.text import TRUE, identifier, is_in, literal
from morula._table.cells import Value
from morula._table.dates import EPOCH
from morula._table.levels import level_key
from morula._table.schema import Column
from morula._table.table import Table


def rule_sql(table: Table, profile_space: ProfileSpace, rule: list[Condition]) -> str:
    """With the table's own `where`, among whose rows the rule's figures were counted."""
    clauses = [_condition_sql(table, profile_space, condition) for condition in rule]
    if table.schema.row_filter is not None:
        clauses.append(f"({table.schema.row_filter.condition})")
    return " AND ".join(dict.fromkeys(clauses)) or TRUE


def _condition_sql(table: Table, profile_space: ProfileSpace, condition: Condition) -> str:
    column = profile_space.columns[condition.column_index]
    feature = profile_space.space.categorical[condition.column_index]
    if isinstance(feature, Bins):
        return _range_sql(column, feature, condition)
    if column.separator:
        return _option_sql(column, condition.code)

    cells = table.values.get(column.name, ())
    codes = range(FIRST_LEVEL, column.width)
    if condition.code == MISSING:
        is_no_answer = _spelt_as(column, cells, codes, negated=True)
        return is_no_answer if "" in column.spellings else f"({identifier(column.name)} IS NULL OR {is_no_answer})"
    passing = [code for code in codes if condition.passes(code)]
    is_spelt = _spelt_as(column, cells, passing)
    if column.codes_of([None])[0] in passing:  # an empty tick box
        return f"({identifier(column.name)} IS NULL OR {is_spelt})"
    return is_spelt


def _spelt_as(column: Column, cells: Collection[Value | None], codes: Sequence[int], *, negated: bool = False) -> str:
    """Whether a cell is one of these levels: as the input spells it, or as `morula.read` gives it."""
    wanted = set(codes)
    values: list[Value] = [column.shown_levels[code - FIRST_LEVEL] for code in codes]
    for cell, code in zip(cells, column.codes_of(list(cells)), strict=True):
        if cell is not None and code in wanted:
            values.append(cell)
    values += [
        _as_number(key) for key, level in column.spellings.items() if key[:1] == "-" and level + FIRST_LEVEL in wanted
    ]

    all_values = [*column.shown_levels, *(cell for cell in cells if cell is not None)]
    are_words = [isinstance(value, str) for value in all_values]
    is_true_or_false = any(str(value).strip().lower() in TRUTH_WORDS.values() for value in all_values)
    if len(set(are_words)) <= 1 and not is_true_or_false:
        return is_in(identifier(column.name), sorted(values, key=str), negated=negated)
    # A database may hold such a column as text, as numbers or as truth values, so it is compared as text.
    texts = [str(value) for value in values]
    for key in map(level_key, values):
        if key.lstrip("-").isdecimal():
            texts += [key, f"{key}.0"]
        if key in TRUTH_WORDS:
            texts.append(TRUTH_WORDS[key])
    return is_in(as_text(column.name), sorted(texts), negated=negated)


def _as_number(key: str) -> Value:
    return int(key) if key[1:].isdecimal() else key


def _option_sql(flag: Column, code: int) -> str:
    cell = f"LOWER(TRIM(COALESCE({as_text(flag.question)}, '')))"
    if code == MISSING:
        return lists_nothing(flag, cell)
    if code == FIRST_LEVEL:
        return f"{lists_nothing(flag, cell, negated=True)} AND NOT ({lists_option(flag, cell)})"
    return lists_option(flag, cell)


def _range_sql(column: Column, bins: Bins, condition: Condition) -> str:
    name = identifier(column.name)
    codes = missing_codes(column)
    if condition.code == MISSING:
        return f"({name} IS NULL OR {is_in(name, codes)})" if codes else f"{name} IS NULL"

    is_above = condition.operator == "from"
    edge = float(bins.edges[condition.code - FIRST_LEVEL - is_above])  # bin i lies between edges i - 1 and i
    if column.date_format is not None:
        return _date_sql(column, math.floor(edge), is_above)
    comparison = f"{name} {'>' if is_above else '<='} {literal(int(edge) if edge.is_integer() else edge)}"
    passing_codes = [code for code in codes if (code > edge) == is_above]
    return f"{comparison} AND {is_in(name, passing_codes, negated=True)}" if passing_codes else comparison


def _date_sql(column: Column, days: int, is_above: bool) -> str:
    """The cells are whole days, since 1970 or before `as_of`. A time of day does not change the comparison."""
    if column.as_of is None:
        first_day, is_from = EPOCH + timedelta(days=days + 1), is_above
    else:
        first_day, is_from = column.as_of - timedelta(days=days), not is_above
    return f"{identifier(column.name)} {'>=' if is_from else '<'} {literal(first_day.isoformat())}"
