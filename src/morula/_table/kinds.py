"""A column's kind and levels, from the distinct values of all its rows."""

from collections.abc import Collection
from typing import Any, NamedTuple

from morula._messages import Note
from morula._table.cells import Value
from morula._table.column_plan import ColumnPlan, PlannedColumn
from morula._table.levels import MISSING_SPELLINGS, level_key
from morula._table.options import ColumnOptions
from morula._table.personal import PERSONAL_COLUMN_SHARE, personal_among
from morula._table.sample import FEW_NUMBERS, name_words
from morula._table.schema import Column, Kind
from morula._table.settings import ColumnSetting
from morula._table.value_labels import is_worded_scale, labels_by_key
from morula._table.word_columns import WordColumn

# Whole numbers are a rating scale if they start at 0 or 1 and keep within these limits.
_MAX_RATING = 9
_MAX_RATING_LEVELS = 7
_MIN_ROWS_PER_RATING = 3
# A scale of at most this many levels, none of them higher than this, is taken for unordered codes.
_MAX_SMALL_CODE = 3

# For a method that prefers categories, many whole numbers are still codes if they count up from about 1:
_CODES_START_DIVISOR = 10  # the lowest is within a tenth of their range of 1,
_MIN_CODE_DENSITY = 0.5  # and this share of the numbers in their range occur


class TableContext(NamedTuple):
    """What the kind of one column depends on in the table as a whole."""

    options: ColumnOptions
    n_rows: int
    is_bare_array: bool
    na_is_missing: bool  # whether other columns show that this table writes NA for a missing value


def infer_kind(
    plan: ColumnPlan,
    setting: ColumnSetting,
    values: Collection[Value | None],
    order: tuple[Value, ...] | None,
    context: TableContext,
) -> PlannedColumn:
    """The column with its kind and levels, and notes on the values that were dropped or merged.

    `values` are the column's distinct values, with None if a cell is missing. `order` is `Factor.order`.
    """
    if plan.number_format is not None and not _are_labelled_codes(values, setting):
        return PlannedColumn(plan, _number_column(plan, setting, values, context), [])

    is_named_in_call = setting.is_kind_by_name and not setting.is_kind_from_file
    personal = set() if is_named_in_call else personal_among(values, name_words(plan.name))
    is_mostly_personal = personal and _is_mostly_personal(values, len(personal))
    if is_mostly_personal and not setting.is_kind_by_name:
        return PlannedColumn(plan._replace(reason="personal values"), Column(plan.name, "id", "out"), [])

    notes = []
    if personal and not is_mostly_personal and not context.options.keep_personal:
        values = [value for value in values if value not in personal]
        text = f"Column {plan.name!r}: {len(personal):,} of its values look personal, and are not used."
        notes.append(Note("cells", text, (plan.name,)))
    planned = WordColumn(plan, setting, values, order, context.options).infer(na_is_missing=context.na_is_missing)
    return planned._replace(notes=notes + planned.notes)


def _are_labelled_codes(values: Collection[Value | None], setting: ColumnSetting) -> bool:
    """Numbers that have a label only here and there, as 89 has in "89 or older", are still numbers."""
    if not setting.info.value_labels:
        return False
    labels = labels_by_key(setting.info)
    codes: list[Any] = [value for value in values if value is not None]
    n_labelled = sum(level_key(code) in labels for code in codes)
    if n_labelled == len(codes):
        return bool(codes)
    if setting.info.kind == "numeric":
        return False
    return 2 * n_labelled > len(codes) or (n_labelled > 0 and is_worded_scale(sorted(codes), labels))


def _is_mostly_personal(values: Collection[Value | None], n_personal: int) -> bool:
    n_present = sum(level_key(value) not in MISSING_SPELLINGS for value in values)
    return n_personal >= PERSONAL_COLUMN_SHARE * n_present


def _number_column(
    plan: ColumnPlan, setting: ColumnSetting, values: Collection[Value | None], context: TableContext
) -> Column:
    numbers: list[Any] = [value for value in values if value is not None]
    numbers.sort()
    kind = plan.kind or _kind_in_file(numbers, setting) or _number_kind(numbers, None in values, context)
    levels = () if kind == "numeric" else tuple(numbers)
    missing_values = tuple(sorted(plan.missing_values))
    return Column(plan.name, kind, plan.role_as(kind), levels, missing_values, plan.number_format)


def _kind_in_file(numbers: list[int | float], setting: ColumnSetting) -> Kind | None:
    """A level of measurement is often a program's default, so it is not believed of fractions."""
    if len(numbers) <= 1 or any(number != int(number) for number in numbers):
        return None
    return setting.info.kind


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
