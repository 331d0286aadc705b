"""A column's kind and levels, from the distinct values of all its rows."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple, TypeAlias

from morula._messages import Note, some_of
from morula._table.cells import Value
from morula._table.levels import (
    DOUBTFUL_MISSING,
    MISSING_SPELLINGS,
    as_typed,
    code_key,
    has_dotted_codes,
    key_order,
    level_key,
    missing_among_words,
    order_on_known_scale,
)
from morula._table.options import ColumnOptions, keys_of
from morula._table.personal import PERSONAL_COLUMN_SHARE, personal_among
from morula._table.plan import ColumnPlan
from morula._table.sample import FEW_NUMBERS, name_words
from morula._table.schema import Column, Kind, Role

# Whole numbers are a rating scale if they start at 0 or 1 and keep within these limits.
_MAX_RATING = 9
_MAX_RATING_LEVELS = 7
_MIN_ROWS_PER_RATING = 3
# A scale of at most this many levels, none of them higher than this, is taken for unordered codes.
_MAX_SMALL_CODE = 3

# For a method that prefers categories, many whole numbers are still codes if they count up from about 1:
_CODES_START_DIVISOR = 10  # the lowest is within a tenth of their range of 1,
_MIN_CODE_DENSITY = 0.5  # and this share of the numbers in their range occur

_KeyFunction: TypeAlias = Callable[[Value | None, bool], str]


class TableContext(NamedTuple):
    """What the kind of one column depends on in the table as a whole."""

    options: ColumnOptions
    n_rows: int
    is_bare_array: bool
    na_is_missing: bool  # whether other columns show that this table writes NA for a missing value


def infer_kind(
    plan: ColumnPlan, values: Collection[Value | None], order: tuple[Value, ...] | None, context: TableContext
) -> tuple[Column, list[Note]]:
    """The column with its kind and levels, and notes on the values that were dropped or merged.

    `values` are the column's distinct values, with None if a cell is missing. `order` is `Factor.order`.
    """
    if plan.number_format is not None:
        return _number_column(plan, values, context), []

    personal = set() if plan.is_declared else personal_among(values, name_words(plan.name))
    if personal and _is_mostly_personal(values, len(personal)):
        return Column(plan.name, "id", "out"), []

    notes = []
    if personal and not context.options.keep_personal:
        values = [value for value in values if value not in personal]
        text = f"Column {plan.name!r}: {len(personal):,} of its values look personal, and are not used."
        notes.append(Note("cells", text, (plan.name,)))
    column, merge_notes = _word_column(plan, values, order, context)
    return column, notes + merge_notes


def _is_mostly_personal(values: Collection[Value | None], n_personal: int) -> bool:
    n_present = sum(level_key(value) not in MISSING_SPELLINGS for value in values)
    return n_personal >= PERSONAL_COLUMN_SHARE * n_present


def _role(plan: ColumnPlan, kind: Kind) -> Role:
    return "out" if kind == "constant" and plan.role == "fit" else plan.role


def _number_column(plan: ColumnPlan, values: Collection[Value | None], context: TableContext) -> Column:
    numbers: list[Any] = [value for value in values if value is not None]
    numbers.sort()
    kind = plan.kind or _number_kind(numbers, None in values, context)
    levels = () if kind == "numeric" else tuple(numbers)
    missing_values = tuple(sorted(plan.missing_values))
    return Column(plan.name, kind, _role(plan, kind), levels, missing_values, plan.number_format)


def _number_kind(numbers: list[int | float], has_missing: bool, context: TableContext) -> Kind:
    """`numbers` are distinct and sorted."""
    options = context.options
    if len(numbers) <= 1 and not options.keep_constants:
        # One number beside missing cells is a box that is ticked or not.
        return "categorical" if numbers and has_missing else "constant"
    if _would_merge_as_floats(numbers):
        return "categorical"
    if options.prefer == "numeric" or any(number != int(number) for number in numbers):
        return "numeric"
    if options.prefer == "categorical":
        are_codes = context.is_bare_array or len(numbers) <= FEW_NUMBERS or _count_up_from_one(numbers)
        return "categorical" if are_codes else "numeric"
    return _whole_number_kind(numbers, context.n_rows)


def _would_merge_as_floats(numbers: list[int | float]) -> bool:
    are_integers = all(type(number) is int for number in numbers)
    return are_integers and len(set(map(float, numbers))) < len(numbers)


def _count_up_from_one(numbers: list[int | float]) -> bool:
    span = numbers[-1] - numbers[0]
    starts_near_one = numbers[0] <= 1 + span / _CODES_START_DIVISOR
    return starts_near_one and len(numbers) >= _MIN_CODE_DENSITY * span


def _whole_number_kind(numbers: list[int | float], n_rows: int) -> Kind:
    """Flags and small codes are categorical, ratings are ordinal, and the rest is numeric."""
    if numbers in ([0, 1], [-1, 1]):
        return "categorical"
    n_levels = len(numbers)
    lowest, highest = numbers[0], numbers[-1]
    is_short_scale = lowest in (0, 1) and highest <= _MAX_RATING and n_levels <= _MAX_RATING_LEVELS
    if not is_short_scale or n_rows < _MIN_ROWS_PER_RATING * n_levels:
        return "numeric"
    if n_levels <= _MAX_SMALL_CODE and highest <= _MAX_SMALL_CODE:
        return "categorical"
    return "ordinal"


def _word_column(
    plan: ColumnPlan, values: Collection[Value | None], order: tuple[Value, ...] | None, context: TableContext
) -> tuple[Column, list[Note]]:
    options = context.options
    key_of = code_key if options.keep_case or has_dotted_codes(values) else level_key
    spellings = _group_spellings(values, key_of, options.keep_case)

    missing_values = set(plan.missing_values)
    if order is None:  # the levels of a declared category are all meant
        missing_values |= _doubtful_as_missing(spellings, context.na_is_missing)
    missing_keys = (MISSING_SPELLINGS | missing_values) - keys_of(options.not_blank)
    keys = [key for key in spellings if key.lower() not in missing_keys]
    keys.sort(key=key_order)

    ordered_keys = _ordinal_order(keys, order, key_of, options.keep_case)
    has_missing = None in values or len(keys) < len(spellings)
    kind: Kind
    if ordered_keys and plan.kind != "categorical":
        kind = "ordinal"
        keys = ordered_keys
    elif len(keys) > 1 or (keys and has_missing) or options.keep_constants:
        kind = plan.kind or "categorical"
    else:
        kind = "constant"

    groups = [spellings[key] for key in keys]
    levels = tuple(map(_tidiest_spelling, groups))
    role = _role(plan, kind)
    column = Column(plan.name, kind, role, levels, tuple(sorted(missing_values)), keep_case=options.keep_case)
    return column, _merged_case_notes(plan.name, groups)


def _group_spellings(values: Collection[Value | None], key_of: _KeyFunction, keep_case: bool) -> dict[str, list[Value]]:
    """By key, the values that are spellings of one level."""
    spellings: dict[str, list[Value]] = {}
    for value in values:
        if value is not None:
            spellings.setdefault(key_of(value, keep_case), []).append(value)
    return spellings


def _doubtful_as_missing(spellings: dict[str, list[Value]], na_is_missing: bool) -> set[str]:
    """Those of the doubtful spellings, such as NA, that stand for a missing value in this column."""
    if DOUBTFUL_MISSING.isdisjoint(map(str.lower, spellings)):
        return set()
    words = [str(group[0]).strip() for group in spellings.values()]
    return missing_among_words(spellings, words, na_is_missing)


def _ordinal_order(
    keys: list[str], declared: tuple[Value, ...] | None, key_of: _KeyFunction, keep_case: bool
) -> list[str] | None:
    """The keys in rising order, if the declared order or a familiar scale ranks them all."""
    if len(keys) <= 1:
        return None
    if not declared:
        return order_on_known_scale(keys)
    declared_keys = dict.fromkeys(key_of(level, keep_case) for level in declared)
    ordered = [key for key in declared_keys if key in keys]
    return ordered if len(ordered) == len(keys) else None


def _tidiest_spelling(spellings: list[Value]) -> Value:
    """The spelling that names a level, whatever the order they came in. Capitals are the last resort."""
    value = spellings[0]
    if len(spellings) > 1:
        value = min(spellings, key=lambda spelling: (str(spelling).isupper(), str(spelling).strip()))
    if isinstance(value, float):
        return as_typed(value)
    return value.strip() if isinstance(value, str) else value


def _merged_case_notes(name: str, groups: list[list[Value]]) -> list[Note]:
    """A note on the first level whose spellings differ in case, if there is one."""
    for group in groups:
        if len(group) == 1:
            continue
        words = sorted({value.strip() for value in group if isinstance(value, str)})
        if len({word.casefold() for word in words}) < len(words):
            text = f"Column {name!r}: {some_of(words)} count as one answer (see `keep_case=True`)."
            return [Note("cells", text, (name,))]
    return []
