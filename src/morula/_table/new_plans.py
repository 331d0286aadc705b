"""How to read new rows for a fitted schema. A cell reads the same alone as in a batch, or the batch is refused."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import msgspec
import numpy as np

from morula._blocks.local import Backend
from morula._messages import some_of
from morula._table.census import count_columns
from morula._table.decimals import Trained
from morula._table.encode import check_n_features
from morula._table.formats import choose_formats, sample_shows_format
from morula._table.numbers import NumberFormat, is_currency
from morula._table.options import ColumnOptions, keys_of, match_name
from morula._table.plan import ColumnPlan, with_expectation
from morula._table.sample import sample_columns
from morula._table.schema import Column, Schema
from morula._table.source import Source
from morula._table.units import is_measure
from morula.errors import MorulaError

R = TypeVar("R")

_COUNT_ROWS = [ColumnPlan(0, "", "values")]  # for a model of no columns


class UnforeseenCellError(Exception):
    """A pass met a cell unlike those of the sample from which its plans were made."""


@dataclass(frozen=True)
class FixedPlans:
    """For reading the training rows again, exactly as they were first read."""

    known: list[ColumnPlan]

    def run(self, make_pass: Callable[[list[ColumnPlan]], R]) -> R:
        return make_pass(self.plans(from_all_rows=True))

    def plans(self, *, from_all_rows: bool) -> list[ColumnPlan]:
        return self.known or _COUNT_ROWS


@dataclass(frozen=True)
class NewRows:
    schema: Schema
    source: Source
    backend: Backend
    column_options: ColumnOptions = field(
        default_factory=ColumnOptions
    )  # of which `blank`, `decimal` and `date_format` apply
    sizes: Mapping[str, float] = field(default_factory=dict)  # by column, a typical number at fit

    def run(self, make_pass: Callable[[list[ColumnPlan]], R]) -> R:
        """Make the pass with plans from a sample and, should they prove hasty, with plans from all rows."""
        try:
            return make_pass(self.plans(from_all_rows=False))
        except UnforeseenCellError:
            return make_pass(self.plans(from_all_rows=True))

    def plans(self, *, from_all_rows: bool) -> list[ColumnPlan]:
        """Columns go by name where both sides have names, else by position."""
        places, blanks = _match_columns(self.schema, self.source), keys_of(self.column_options.blank)
        plans = {column.name: self._plan(column, places[column.name], blanks) for column in self.schema.fitted}
        numeric = [column for column in self.schema.fitted if column.number is not None]
        if numeric and self.source.matrix_kind not in "iuf":
            plans |= self._with_formats(numeric, [plans[column.name] for column in numeric], from_all_rows)
        return list(plans.values()) or _COUNT_ROWS

    def _plan(self, column: Column, place: int, blanks: frozenset[str]) -> ColumnPlan:
        # A column of words knows its own blanks, and looks for a level first.
        own_blanks = column.missing_values if column.number is not None or column.date_format is not None else ()
        return ColumnPlan(
            place,
            column.name,
            "values" if column.has_levels else "amounts",
            number=column.number,
            date_format=column.date_format and (self.column_options.date_format or column.date_format),
            missing_values=blanks.union(own_blanks),
        )

    def _with_formats(
        self, columns: Sequence[Column], plans: Sequence[ColumnPlan], from_all_rows: bool
    ) -> dict[str, ColumnPlan]:
        """The new file may have been saved in another locale."""
        source, places = self.source, [plan.column_index for plan in plans]
        blanks = frozenset().union(*(plan.missing_values for plan in plans))
        samples = dict(zip(places, sample_columns(source, places, blanks), strict=True))
        in_doubt = {
            place: sample
            for place, sample in samples.items()
            if not sample.is_complete and (from_all_rows or not sample_shows_format(sample, source))
        }
        samples |= count_columns(source, self.backend, in_doubt)
        trained = {source.names[place]: self._trained(column) for column, place in zip(columns, places, strict=True)}
        marks = choose_formats(list(samples.values()), source, self.column_options.decimal, trained)
        formatted = {}
        for plan, sample in zip(plans, samples.values(), strict=True):
            known = plan.number or NumberFormat()
            if sample.texts:
                known = NumberFormat(sample.number.decimal, known.unit or _new_unit(plan.name, sample.signs.every))
            elif self.column_options.decimal:
                known = msgspec.structs.replace(known, decimal=self.column_options.decimal)
            formatted[plan.name] = with_expectation(
                plan._replace(number=known, marks=marks.get(sample.name, ())), sample
            )
        return formatted

    def _trained(self, column: Column) -> Trained:
        size = float(np.abs(np.array(column.levels, float)).mean()) if column.levels else self.sizes.get(column.name)
        return Trained((column.number or NumberFormat()).decimal, size)


def _new_unit(name: str, signs: tuple[str, ...]) -> str:
    """Numbers that had no unit at fit may have gained one. Any currency is taken in any case."""
    units = [sign for sign in signs if sign != "%" and not is_currency(sign) and is_measure(sign, spaced=False)]
    if len(units) > 1:
        raise MorulaError(f"Column {name!r} mixes {some_of(units, 6)}, but the model knows it as plain numbers.")
    return units[0] if units else ""


def _match_columns(schema: Schema, source: Source) -> dict[str, int]:
    wanted = [column.name for column in schema.fitted]
    exact = {name: place for place, name in enumerate(source.names)}
    if source.named and (schema.named or all(name in exact for name in wanted)):
        found = {name: exact[name] if name in exact else match_name(name, source.names) for name in wanted}
        if missing := [name for name, place in found.items() if place is None]:
            raise MorulaError(f"The model needs columns that the table lacks: {some_of(missing, 10)}.")
        return {name: place for name, place in found.items() if place is not None}
    check_n_features(len(source.names), len(schema.columns), "morula")
    return {column.name: place for place, column in enumerate(schema.columns)}
