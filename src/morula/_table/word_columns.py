"""A column of words, or of labelled codes: which spellings are one level, which are missing, and their order."""

import re
from collections.abc import Callable, Collection
from typing import Any, TypeAlias

from morula._messages import Note, some_of
from morula._table.bands import bands_saved_as_dates
from morula._table.cells import Value
from morula._table.codes_among_words import codes_among_words
from morula._table.column_plan import ColumnPlan, PlannedColumn
from morula._table.levels import (
    DOUBTFUL_MISSING,
    MISSING_SPELLINGS,
    as_typed,
    code_key,
    has_dotted_codes,
    key_order,
    level_key,
    missing_among_words,
)
from morula._table.non_answers import non_answers
from morula._table.options import ColumnOptions
from morula._table.personal import quotable
from morula._table.scales import Ranking, rank_levels
from morula._table.schema import Column, Kind
from morula._table.settings import ColumnSetting
from morula._table.value_labels import is_worded_scale, labels_by_key, with_value_labels
from morula.errors import MorulaError

_KeyFunction: TypeAlias = Callable[[Value | None, bool], str]


class WordColumn:
    """`values` are the column's distinct values, with None if a cell is missing. `order` is `Factor.order`."""

    def __init__(
        self,
        plan: ColumnPlan,
        setting: ColumnSetting,
        values: Collection[Value | None],
        order: tuple[Value, ...] | None,
        options: ColumnOptions,
    ) -> None:
        self.plan = plan
        self.setting = setting
        self.values = values
        self.order = order
        self.options = options
        self.key_of: _KeyFunction = code_key if options.keep_case or has_dotted_codes(values) else level_key
        self.spellings = _group_spellings(values, self.key_of, options.keep_case)
        self.labels = labels_by_key(setting.info)
        self.missing_values = set(plan.missing_values)
        self.found_missing: list[str] = []
        self.levels: dict[str, Value] = {}  # by key, in their order

    def infer(self, *, na_is_missing: bool) -> PlannedColumn:
        has_missing = self._find_levels(na_is_missing)
        order_reason = self._rank()
        has_missing |= bool(self.found_missing)

        kind: Kind = "categorical"
        if order_reason:
            kind = "ordinal"
        elif len(self.levels) <= 1 and not (self.levels and has_missing) and not self.options.keep_constants:
            kind = "constant"
        column = Column(
            self.plan.name,
            kind,
            self.plan.role_as(kind),
            tuple(self.levels.values()),
            tuple(sorted(self.missing_values)),
            keep_case=self.options.keep_case,
        )
        if self.labels:
            column = with_value_labels(column, self.labels)
        plan = self.plan._replace(
            reason=self.plan.reason or order_reason, found_missing=(*self.plan.found_missing, *self.found_missing)
        )
        return PlannedColumn(plan, column, self._notes(kind))

    def _find_levels(self, na_is_missing: bool) -> bool:
        """Returns whether some cell is missing."""
        if self.order is None:  # the levels of a declared category are all meant
            self.missing_values |= _doubtful_as_missing(self.spellings, na_is_missing) - self.setting.answers
        missing_keys = (MISSING_SPELLINGS | self.missing_values) - self.setting.answers
        keys = sorted((key for key in self.spellings if key.lower() not in missing_keys), key=key_order)
        self.levels = {key: _tidiest_spelling(self.spellings[key]) for key in keys}
        if self.setting.finds_missing_codes and not self.labels:
            self._drop(non_answers([level for level in self.levels.values() if isinstance(level, str)]))
            self._drop(set(map(str, codes_among_words(self.levels.values()))))
        return None in self.values or len(keys) < len(self.spellings)

    def _word_of(self, key: str) -> str:
        return self.labels.get(key) or str(self.levels[key])

    def _is_kept(self, word: str) -> bool:
        kept = {*self.setting.answers, *map(level_key, self.setting.order)}
        return level_key(word) in kept or not self.setting.finds_missing_codes

    def _drop(self, words: Collection[str]) -> None:
        """Make missing values of the levels that say these words, unless the user keeps them."""
        if not words:
            return
        for key in list(self.levels):
            word = self._word_of(key)
            if word in words and not self._is_kept(word) and key not in self.setting.answers:
                self.missing_values.add(level_key(self.levels.pop(key)))
                self.found_missing.append(word)

    def _rank(self) -> str:
        """Put the levels in rising order and say what shows it, or return "" if they have none."""
        if self.plan.role in ("truth", "examples"):
            self._order_labels()
            return ""
        if self.setting.order:
            self._rank_as_given()
            return "the order that was given"
        if self.plan.kind == "categorical" or len(self.levels) <= 1:
            return ""
        is_ordinal = "ordinal" in (self.plan.kind, self.setting.info.kind)
        words = {self._word_of(key): key for key in self.levels}
        ranking = rank_levels(words, is_ordinal=self.plan.kind == "ordinal") if len(words) == len(self.levels) else None
        if self.order or (is_ordinal and self.labels):
            self._drop(non_answers(words, beside_numbers=True) if ranking is None else ranking.unranked)
        if self.order:
            return self._rank_by_keys(
                [self.key_of(level, self.options.keep_case) for level in self.order], "an ordered category"
            )
        if ranking is not None:
            return self._rank_by_words(ranking, words)
        if self.labels and is_ordinal:
            return "the order of its codes"
        if self.labels and is_worded_scale(list(self.levels.values()), self.labels):
            return "codes with worded ends"
        return ""

    def _order_labels(self) -> None:
        """Clusters' names take their declared order, or that of their scale. Else "Group 2" goes before "Group 10"."""
        if self.labels:
            return
        key_of_word = {str(level): key for key, level in self.levels.items()}
        ranking = rank_levels(key_of_word)
        declared = self.setting.order or self.order or (ranking.order if ranking else ())
        keys = [self.key_of(level, self.options.keep_case) for level in declared]
        self._rank_by_keys([*keys, *sorted(self.levels, key=_natural_order)], "")

    def _rank_by_words(self, ranking: Ranking, key_of_word: dict[str, str]) -> str:
        self._drop(ranking.unranked)
        keys = [key_of_word[word] for word in ranking.order]
        if self.labels and keys[::-1] == list(self.levels):  # a file may count its scale from either end
            keys.reverse()
        return self._rank_by_keys(keys, ranking.reason)

    def _rank_by_keys(self, rising: list[str], reason: str) -> str:
        """A level that has no rank, as an opt-out that the user keeps, leaves the column unordered."""
        ranked = {key: self.levels[key] for key in rising if key in self.levels}
        is_complete = len(ranked) == len(self.levels)
        self.levels = ranked | self.levels
        return reason if is_complete and len(ranked) > 1 else ""

    def _rank_as_given(self) -> None:
        """A given level that no cell holds keeps its rank, for later rows."""
        key_of_label = {level_key(label): key for key, label in self.labels.items()}
        given = {}
        for level in self.setting.order:
            key = self.key_of(level, self.options.keep_case)
            given[key if key in self.levels else key_of_label.get(level_key(level), key)] = level
        self._drop(non_answers([self._word_of(key) for key in self.levels if key not in given], beside_numbers=True))
        if unranked := [quotable(self._word_of(key)) for key in self.levels if key not in given]:
            raise MorulaError(
                f"Column {self.plan.name!r} holds {some_of(unranked)}, which its order lacks. "
                "Add that to the order, or give it as a blank."
            )
        self.levels = {key: self.levels.get(key, key if key in self.labels else level) for key, level in given.items()}

    def _notes(self, kind: Kind) -> list[Note]:
        name = self.plan.name
        texts = []
        if merged := _first_merged_case([self.spellings.get(key, []) for key in self.levels]):
            texts.append(f"Column {name!r}: {some_of(merged)} count as one answer (see `keep_case=True`).")
        if damaged := bands_saved_as_dates([level for level in self.levels.values() if isinstance(level, str)]):
            date, band = min(damaged.items())
            texts.append(
                f"Column {name!r} looks damaged: a spreadsheet has made dates of bands, as {date!r} of {band!r}."
            )
        if self.setting.has_unused_order:
            texts.append(f"Column {name!r} is not ranked: for its order to count, its kind must be ordinal.")
        if self.plan.kind == "ordinal" and kind == "categorical":
            texts.append(f"Column {name!r} has no known order, and is not ranked. List its levels in `ordinal=`.")
        return [Note("cells", text, (name,)) for text in texts]


def _natural_order(key: str) -> tuple[bool, float, list[Any]]:
    is_word, number, _ = key_order(key)
    return is_word, number, [int(part) if part.isdecimal() else part for part in re.split(r"(\d{1,18})", key)]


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


def _tidiest_spelling(spellings: list[Value]) -> Value:
    """The spelling that names a level, whatever the order they came in. Capitals are the last resort."""
    value = spellings[0]
    if len(spellings) > 1:
        value = min(spellings, key=lambda spelling: (str(spelling).isupper(), str(spelling).strip()))
    if isinstance(value, float):
        return as_typed(value)
    return value.strip() if isinstance(value, str) else value


def _first_merged_case(groups: list[list[Value]]) -> list[str]:
    """The spellings of the first level whose spellings differ in case."""
    for group in groups:
        if len(group) > 1:
            words = sorted({value.strip() for value in group if isinstance(value, str)})
            if len({word.casefold() for word in words}) < len(words):
                return words
    return []
