"""How one column is to be parsed in the pass over all rows."""

import datetime
from typing import Literal, NamedTuple

from morula._messages import Note
from morula._table.multiselect import MultiSelect
from morula._table.numbers import NumberFormat
from morula._table.sample import ColumnSample
from morula._table.schema import WHY_LEFT_OUT, Column, Kind, Role


class ColumnPlan(NamedTuple):
    """A column is parsed as a factor of its distinct values, as an array of floats, or not at all."""

    column_index: int
    name: str
    form: Literal["factor", "numeric", "skip"]
    role: Role = "fit"
    kind: Kind | None = None  # None until the distinct values of all rows decide
    number_format: NumberFormat | None = None  # set if the cells are numbers, in either form
    date_format: str | None = None
    as_of: datetime.date | None = None
    multi_select: MultiSelect | None = None  # if set, the column is parsed into a flag for each option
    missing_values: frozenset[str] = frozenset()
    marks: tuple[str, ...] = ()  # each part's decimal mark, if the files of a folder differ in it
    expects: Literal["plain", "whole"] | None = None  # what a sample showed of text, for the pass to check
    # The rest is for the user to read.
    note: Note | None = None
    reason: str = ""  # for its kind, where the kind alone does not show it
    left_out_as: str = ""  # where the kind is not the cause
    found_missing: tuple[str, ...] = ()  # those of `missing_values` that the user did not give, as they are spelt

    @property
    def flag_names(self) -> list[str]:
        return [] if self.multi_select is None else list(self.multi_select.options)

    def role_as(self, kind: Kind) -> Role:
        """Its role, once it has turned out to be of this kind."""
        return "out" if kind == "constant" and self.role == "fit" else self.role

    def parses_like(self, other: "ColumnPlan") -> bool:
        return self._replace(expects=other.expects, note=other.note, reason=other.reason) == other


class PlannedColumn(NamedTuple):
    """An input column as all rows show it, with its final plan and the notes on its values."""

    plan: ColumnPlan
    column: Column
    notes: list[Note]

    @property
    def why_left_out(self) -> str:
        return why_left_out(self.plan, self.column)


def why_left_out(plan: ColumnPlan, column: Column) -> str:
    """What morula left a column out as. "" if it is used, or if only the user left it out."""
    if column.role != "out":
        return ""
    return plan.left_out_as or WHY_LEFT_OUT.get(column.kind, "")


def at_least_one_plan(plans: list[ColumnPlan]) -> list[ColumnPlan]:
    """A pass that uses no column still loads the first, to count the rows."""
    return plans or [ColumnPlan(0, "", "factor")]


def with_expectation(plan: ColumnPlan, sample: ColumnSample) -> ColumnPlan:
    """Record what a partial sample showed of a column of numbers, so that the pass can check the other cells."""
    if plan.number_format is None or sample.is_complete:
        return plan
    has_marks = sample.evidence.proofs or sample.evidence.ambiguous
    return plan._replace(expects="plain" if has_marks else "whole")
