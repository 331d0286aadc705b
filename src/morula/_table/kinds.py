"""A column's kind and levels, from the distinct values of all its rows."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from morula._messages import Note, some_of
from morula._table.cells import Value
from morula._table.levels import (
    DOUBTFUL_MISSING,
    MISSING_SPELLINGS,
    as_typed,
    blanks_among_words,
    code_key,
    has_dotted_codes,
    key_order,
    level_key,
    ranked,
)
from morula._table.options import ColumnOptions, keys_of
from morula._table.personal import personal_among
from morula._table.plan import ColumnPlan
from morula._table.sample import FEW_NUMBERS, name_words
from morula._table.schema import Column, Kind


@dataclass(frozen=True)
class Judge:
    column_options: ColumnOptions
    rows: int
    bare: bool
    na_is_blank: bool
    notes: list[Note]

    def column(self, plan: ColumnPlan, values: Collection[Value | None], order: tuple[Value, ...] | None) -> Column:
        if plan.number is not None:
            return self._of_numbers(plan, values)
        personal = set() if plan.is_declared else personal_among(values, name_words(plan.name))
        if personal and 2 * len(personal) >= sum(level_key(value) not in MISSING_SPELLINGS for value in values):
            return Column(plan.name, "id", "out")
        if personal and not self.column_options.keep_personal:
            values = [value for value in values if value not in personal]
            self.notes.append(
                Note(
                    "cells",
                    f"Column {plan.name!r}: {len(personal):,} of its values look personal, and are not used.",
                    (plan.name,),
                )
            )
        return self._of_words(plan, values, order)

    def _of_numbers(self, plan: ColumnPlan, values: Collection[Value | None]) -> Column:
        numbers: list[Any] = sorted([value for value in values if value is not None])
        kind = plan.kind or self._number_kind(numbers, has_blanks=None in values)
        levels = () if kind == "numeric" else tuple(numbers)
        role = "out" if kind == "constant" and plan.role == "fit" else plan.role
        return Column(plan.name, kind, role, levels, tuple(sorted(plan.missing_values)), plan.number)

    def _number_kind(self, numbers: list[int | float], has_blanks: bool) -> Kind:
        count = len(numbers)
        if count <= 1 and not self.column_options.keep_constants:
            return "categorical" if count and has_blanks else "constant"
        if all(type(number) is int for number in numbers) and len(set(map(float, numbers))) < count:
            return "categorical"  # as amounts, they would be rounded into one
        if self.column_options.prefer == "numeric" or not all(number == int(number) for number in numbers):
            return "numeric"
        low, high = numbers[0], numbers[-1]
        if self.column_options.prefer == "categorical":
            dense_from_the_start = low <= 1 + (high - low) / 10 and count >= (high - low) / 2
            return "categorical" if self.bare or count <= FEW_NUMBERS or dense_from_the_start else "numeric"
        if numbers in ([0, 1], [-1, 1]):
            return "categorical"
        if low not in (0, 1) or high > 9 or count > 7 or self.rows < 3 * count:
            return "numeric"
        return "categorical" if count <= 3 and high <= 3 else "ordinal"

    def _of_words(self, plan: ColumnPlan, values: Collection[Value | None], order: tuple[Value, ...] | None) -> Column:
        keep_case = self.column_options.keep_case
        key_of = code_key if keep_case or has_dotted_codes(values) else level_key
        spellings: dict[str, list[Value]] = {}
        for value in values:
            if value is not None:
                spellings.setdefault(key_of(value, keep_case), []).append(value)
        blanks = set(plan.missing_values)
        if order is None and not DOUBTFUL_MISSING.isdisjoint(map(str.lower, spellings)):
            words = [str(some[0]).strip() for some in spellings.values()]
            blanks |= blanks_among_words(spellings, words, self.na_is_blank)
        unanswered = (MISSING_SPELLINGS | blanks) - keys_of(self.column_options.not_blank)
        keys = sorted((key for key in spellings if key.lower() not in unanswered), key=key_order)
        rising = [key for level in order if (key := key_of(level, keep_case)) in keys] if order else ranked(keys)
        if len(keys) > 1 and rising and len(set(rising)) == len(keys) and plan.kind != "categorical":
            kind: Kind = "ordinal"
            keys = list(dict.fromkeys(rising))
        elif (
            len(keys) > 1
            or self.column_options.keep_constants
            or (keys and (None in values or len(keys) < len(spellings)))
        ):
            kind = plan.kind or "categorical"
        else:
            kind = "constant"
        self._note_merged(plan.name, [spellings[key] for key in keys])
        levels = tuple(_spelling(spellings[key]) for key in keys)
        role = "out" if kind == "constant" and plan.role == "fit" else plan.role
        return Column(plan.name, kind, role, levels, tuple(sorted(blanks)), keep_case=keep_case)

    def _note_merged(self, name: str, groups: list[list[Value]]) -> None:
        for group in groups:
            if len(group) > 1:
                words = sorted({value.strip() for value in group if isinstance(value, str)})
                if len({word.casefold() for word in words}) < len(words):
                    self.notes.append(
                        Note(
                            "cells",
                            f"Column {name!r}: {some_of(words)} count as one answer (see --keep-case).",
                            (name,),
                        )
                    )
                    return


def _spelling(values: list[Value]) -> Value:
    """The tidiest spelling of an answer, whatever the order they came in."""
    value = values[0] if len(values) == 1 else min(values, key=lambda v: (str(v).isupper(), str(v).strip()))
    if isinstance(value, float):
        return as_typed(value)
    return value.strip() if isinstance(value, str) else value
