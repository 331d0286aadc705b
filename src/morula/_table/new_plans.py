"""How to read new rows for a fitted schema. A cell reads the same alone as in a batch, or the batch is refused."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
from msgspec.structs import replace

from morula._blocks.local import Backend
from morula._messages import some_of
from morula._table.census import count_columns
from morula._table.decimals import FittedColumn
from morula._table.encode import check_n_features
from morula._table.formats import choose_formats, sample_shows_format
from morula._table.numbers import NumberFormat
from morula._table.options import ColumnOptions, keys_of, match_name
from morula._table.plan import ColumnPlan, at_least_one_plan, with_expectation
from morula._table.sample import ColumnSample, sample_columns
from morula._table.schema import Column, Schema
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
    # Only `blank`, `decimal` and `date_format` apply.
    column_options: ColumnOptions = field(default_factory=ColumnOptions)
    sizes: Mapping[str, float] = field(default_factory=dict)  # by column, a typical number at fit

    def run(self, make_pass: Callable[[list[ColumnPlan]], R]) -> R:
        """Make the pass with plans from a sample and, if it meets an unforeseen cell, with plans from all rows."""
        try:
            return make_pass(self.plans(from_all_rows=False))
        except UnforeseenCellError:
            return make_pass(self.plans(from_all_rows=True))

    def plans(self, *, from_all_rows: bool) -> list[ColumnPlan]:
        """A plan for each fitted column."""
        indices = _match_columns(self.schema, self.source)
        missing_values = keys_of(self.column_options.blank)
        columns = self.schema.fitted
        plans = {column.name: self._plan(column, indices[column.name], missing_values) for column in columns}
        number_plans = [plan for plan in plans.values() if plan.number_format is not None]
        if number_plans and self.source.matrix_kind not in "iuf":
            plans |= self._with_number_formats(number_plans, from_all_rows)
        return at_least_one_plan(list(plans.values()))

    def _plan(self, column: Column, index: int, missing_values: frozenset[str]) -> ColumnPlan:
        # A column of words applies its own missing values later, after it has looked for a level.
        if column.number_format is not None or column.date_format is not None:
            missing_values = missing_values.union(column.missing_values)
        date_format = column.date_format
        if date_format and self.column_options.date_format:
            date_format = self.column_options.date_format
        return ColumnPlan(
            index,
            column.name,
            "factor" if column.has_levels else "numeric",
            number_format=column.number_format,
            date_format=date_format,
            missing_values=missing_values,
        )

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
        missing_values = frozenset().union(*(plan.missing_values for plan in plans))
        samples = sample_columns(self.source, [plan.column_index for plan in plans], missing_values)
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


def _match_columns(schema: Schema, source: Source) -> dict[str, int]:
    """Each fitted column's index in the source: by name where both sides have names, else by position."""
    wanted = [column.name for column in schema.fitted]
    index_by_name = {name: index for index, name in enumerate(source.names)}
    match_by_name = source.named and (schema.named or all(name in index_by_name for name in wanted))
    if not match_by_name:
        check_n_features(len(source.names), len(schema.columns), "morula")
        return {column.name: index for index, column in enumerate(schema.columns)}

    indices = {}
    absent = []
    for name in wanted:
        index = index_by_name[name] if name in index_by_name else match_name(name, source.names)
        if index is None:
            absent.append(name)
        else:
            indices[name] = index
    if absent:
        raise MorulaError(f"The model needs columns that the table lacks: {some_of(absent, _NAMES_QUOTED)}.")
    return indices
