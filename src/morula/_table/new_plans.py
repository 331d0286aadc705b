"""How to read new rows for a fitted schema. A cell reads the same alone as in a batch, or the batch is refused."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
from msgspec.structs import replace

from morula._blocks.local import Backend
from morula._messages import some_of
from morula._table.census import count_columns
from morula._table.column_info import NO_INFO
from morula._table.column_plan import ColumnPlan, at_least_one_plan, with_expectation
from morula._table.decimals import FittedColumn
from morula._table.encode import check_n_features
from morula._table.formats import choose_formats, sample_shows_format
from morula._table.levels import level_key
from morula._table.missing_words import declared_missing
from morula._table.multiselect import MultiSelect
from morula._table.numbers import NumberFormat
from morula._table.options import ColumnOptions, match_name
from morula._table.sample import ColumnSample, sample_columns
from morula._table.schema import Column, Schema
from morula._table.settings import missing_by_column
from morula._table.source import Source
from morula._table.units import SIGNS_QUOTED, units_of_new_rows
from morula.errors import MorulaError

R = TypeVar("R")

_NAMES_QUOTED = 10  # of the columns that a table lacks


class UnforeseenCellError(Exception):
    """A pass met a cell unlike those of the sample from which its plans were made."""


@dataclass(frozen=True)
class FixedPlans:
    """Plans for the training rows, which are parsed again exactly as at fit. It stands in for `NewRowPlans`."""

    known: list[ColumnPlan]

    def run(self, make_pass: Callable[[list[ColumnPlan]], R]) -> R:
        return make_pass(self.plans(from_all_rows=True))

    def plans(self, *, from_all_rows: bool) -> list[ColumnPlan]:
        return at_least_one_plan(self.known)


@dataclass(frozen=True)
class NewRowPlans:
    """Plans for a source that the schema was not fitted on."""

    schema: Schema
    source: Source
    backend: Backend
    # Only `blank`, `decimal`, `date_format` and `as_of` apply.
    column_options: ColumnOptions = field(default_factory=ColumnOptions)
    sizes: Mapping[str, float] = field(default_factory=dict)  # by column, a typical number at fit

    def run(self, make_pass: Callable[[list[ColumnPlan]], R]) -> R:
        """Make the pass with plans from a sample and, if it meets an unforeseen cell, with plans from all rows."""
        try:
            return make_pass(self.plans(from_all_rows=False))
        except UnforeseenCellError:
            return make_pass(self.plans(from_all_rows=True))

    def plans(self, *, from_all_rows: bool) -> list[ColumnPlan]:
        """A plan for each input column that is fitted, or whose options are."""
        indices = _match_columns(self.schema, self.source)
        given_missing = missing_by_column(self.source, self.column_options.blank)
        plans: dict[str, ColumnPlan] = {}
        for column in self.schema.fitted:
            name = column.name if column.name in indices else column.input_name
            index = indices[name]
            if name not in plans:
                plans[name] = self._plan(column, name, index, given_missing.get(index, frozenset()))
        number_plans = [plan for plan in plans.values() if plan.number_format is not None]
        if number_plans and self.source.parts and self.source.matrix_kind not in "iuf":
            plans |= self._with_number_formats(number_plans, from_all_rows)
        return at_least_one_plan(list(plans.values()))

    def _plan(self, column: Column, name: str, index: int, missing_values: frozenset[str]) -> ColumnPlan:
        if self.source.info:
            missing_values |= self._declared_missing(column, index)
        is_list = name != column.name
        # A column of words applies its own missing values later, after it has looked for a level.
        if column.number_format is not None or column.date_format is not None or is_list:
            missing_values = missing_values.union(column.missing_values)
        options = self.column_options
        return ColumnPlan(
            index,
            name,
            "factor" if column.has_levels else "numeric",
            number_format=column.number_format,
            date_format=column.date_format and (options.date_format or column.date_format),
            as_of=column.as_of and (options.as_of or column.as_of),
            multi_select=self._multi_select(column) if is_list else None,
            missing_values=missing_values,
        )

    def _declared_missing(self, column: Column, index: int) -> set[str]:
        """What this file declares missing, unless the model knows it as an answer."""
        declared = declared_missing(self.source.info.get(self.source.names[index], NO_INFO))
        return set(map(level_key, declared)) - set(map(level_key, column.levels))

    def _multi_select(self, flag: Column) -> MultiSelect:
        flags = [other for other in self.schema.fitted if other.separator and other.question == flag.question]
        return MultiSelect(flag.separator, {other.name: other.option for other in flags})

    def _with_number_formats(self, plans: Sequence[ColumnPlan], from_all_rows: bool) -> dict[str, ColumnPlan]:
        """By name, the plans with the new rows' own formats: a file may have been saved in another locale."""
        samples = self._sample(plans, from_all_rows)
        fitted_columns = {self.source.names[plan.column_index]: self._fitted_column(plan.name) for plan in plans}
        marks = choose_formats(list(samples.values()), self.source, self.column_options.decimal, fitted_columns)
        formatted = {}
        for plan, sample in zip(plans, samples.values(), strict=True):
            plan = plan._replace(number_format=self._number_format(plan, sample), marks=marks.get(sample.name, ()))
            formatted[plan.name] = with_expectation(plan, sample)
        return formatted

    def _sample(self, plans: Sequence[ColumnPlan], from_all_rows: bool) -> dict[int, ColumnSample]:
        """By column index, a sample that shows the column's format."""
        samples = sample_columns(self.source, [plan.column_index for plan in plans], frozenset())
        samples = {plan.column_index: samples[plan.column_index].with_missing(plan.missing_values) for plan in plans}
        for plan in plans:  # a model of format 1 takes no evidence from cells that it cannot read
            samples[plan.column_index].number_format = plan.number_format or NumberFormat()
        in_doubt = {
            index: sample
            for index, sample in samples.items()
            if not sample.is_complete and (from_all_rows or not sample_shows_format(sample, self.source))
        }
        return samples | count_columns(self.source, self.backend, in_doubt)

    def _number_format(self, plan: ColumnPlan, sample: ColumnSample) -> NumberFormat:
        at_fit = plan.number_format or NumberFormat()
        if sample.texts:
            unit = at_fit.unit or _new_unit(plan.name, sample, at_fit)
            return replace(at_fit, decimal=sample.number_format.decimal, unit=unit)
        if self.column_options.decimal:
            return replace(at_fit, decimal=self.column_options.decimal)
        return at_fit

    def _fitted_column(self, name: str) -> FittedColumn:
        column = self.schema.by_name[name]
        typical_size = self.sizes.get(name)
        if column.levels:
            typical_size = float(np.abs(np.array(column.levels, float)).mean())
        number_format = column.number_format or NumberFormat()
        return FittedColumn(number_format.decimal, typical_size)


def _new_unit(name: str, sample: ColumnSample, at_fit: NumberFormat) -> str:
    """Numbers that had no unit at fit may have gained one. Any currency is taken in any case."""
    may_convert = at_fit.extended and not sample.plain_mark
    units = units_of_new_rows(sample.signs, sample.measures("m:ss") if may_convert else None)
    if len(units) > 1:
        quoted = some_of(units, SIGNS_QUOTED)
        raise MorulaError(f"Column {name!r} mixes {quoted}, but the model knows it as plain numbers.")
    return units[0] if units else ""


def _index_by_label(name: str, source: Source) -> int | None:
    """A name that SPSS or Stata does not allow was changed when the file was written, and became the label."""
    labelled = [other for other, info in source.info.items() if info.label == name]
    return source.names.index(labelled[0]) if len(labelled) == 1 else None


def _match_columns(schema: Schema, source: Source) -> dict[str, int]:
    """Each fitted column's index in the source: by name where both sides have names, else by position."""
    index_by_name = {name: index for index, name in enumerate(source.names)}
    # The flags of a multi-select column may come ready-made, as `morula.read` gives them.
    names = (column.name if column.name in index_by_name else column.input_name for column in schema.fitted)
    wanted = list(dict.fromkeys(names))
    match_by_name = source.named and (schema.named or all(name in index_by_name for name in wanted))
    if not match_by_name:
        check_n_features(len(source.names), len(schema.inputs), "morula")
        return {column.name: index for index, column in enumerate(schema.inputs)}

    indices = {}
    absent = []
    for name in wanted:
        index = index_by_name[name] if name in index_by_name else match_name(name, source.names)
        if index is None:
            index = _index_by_label(name, source)
        if index is None:
            absent.append(name)
        else:
            indices[name] = index
    if absent:
        raise MorulaError(f"The model needs columns that the table lacks: {some_of(absent, _NAMES_QUOTED)}.")
    return indices
