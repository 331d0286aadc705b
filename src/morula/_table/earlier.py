"""Reading a new wave: the columns that an earlier model fitted are parsed as they were then, and the rest afresh."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import msgspec

from morula._blocks.block import UNSEEN
from morula._blocks.local import Backend
from morula._messages import Note, some_of
from morula._table.cells import Value
from morula._table.column_plan import ColumnPlan
from morula._table.levels import level_key
from morula._table.new_plans import NewRowPlans
from morula._table.options import ColumnOptions, match_name
from morula._table.personal import personal_among, quotable
from morula._table.sample import name_words
from morula._table.schema import Column, Schema
from morula._table.settings import ColumnSetting
from morula._table.source import Source
from morula.errors import MorulaError


@dataclass(frozen=True)
class Earlier:
    """What a model says about reading a table."""

    schema: Schema
    sizes: Mapping[str, float]  # by column, a typical number
    roles: Mapping[str, Sequence[str]]  # the columns that were given to `weight`, `count` and `describe`

    def options_for(self, source: Source, options: ColumnOptions) -> tuple[ColumnOptions, list[Note]]:
        """The earlier weights and described columns apply again, unless others are given or the table lacks them."""
        notes = []
        for option, names in self.roles.items():
            present = [name for name in names if source.named and match_name(name, source.names) is not None]
            is_given = options.describe is not None if option == "describe" else options.has_weights
            if is_given:
                continue
            if present:
                changes: dict[str, list[str]] = {option: present}
                options = replace(options, **changes)  # type: ignore[arg-type]
            if option != "describe" and present:
                notes.append(Note("rows", f"The rows are weighted by {some_of(present)}, as the earlier ones were."))
            elif option != "describe":
                text = f"The earlier rows were weighted by {some_of(names)}, which this table lacks. See `{option}=`."
                notes.append(Note("rows", text))
        return options, notes

    def plans(self, source: Source, backend: Backend, options: ColumnOptions) -> list[ColumnPlan]:
        return NewRowPlans(self.schema, source, backend, options, self.sizes).plans(from_all_rows=True)

    def other_settings(
        self, plans: Sequence[ColumnPlan], settings: Sequence[ColumnSetting], source: Source
    ) -> list[ColumnSetting]:
        """For the columns that are planned afresh: only those that the user gave a role."""
        fitted = {plan.column_index: self.schema.by_name[plan.name] for plan in plans}
        others = []
        for index, setting in enumerate(settings):
            if index in fitted:
                is_changed = setting.role not in (None, "fit") or setting.kind not in (None, fitted[index].kind)
            else:
                is_changed = setting.role == "fit"
            if is_changed:
                raise MorulaError(
                    f"`like=` clusters on the earlier model's columns as they were read then, so the role or kind of "
                    f"{some_of([source.names[index]])} cannot change."
                )
            others.append(replace(setting, role="out") if index in fitted or setting.role is None else setting)
        return others

    def columns(
        self, others: Sequence[Column], values: Mapping[str, Collection[Value | None]]
    ) -> tuple[list[Column], list[Note]]:
        """The earlier columns in their order, and then the new ones. `others` are those that were planned afresh."""
        fitted_inputs = {column.input_name for column in self.schema.fitted}
        remaining = {column.name: column for column in others}
        columns, notes = [], []
        for column in self.schema.columns:
            afresh = remaining.pop(column.name, None)
            if column.role == "fit":
                column, column_notes = _with_new_levels(column, values.get(column.name, ()))
                columns.append(column)
                notes += column_notes
            elif column.name in fitted_inputs:
                columns.append(column)
            elif afresh is not None:
                columns.append(afresh)
        return [*columns, *remaining.values()], notes


def _with_new_levels(column: Column, values: Collection[Value | None]) -> tuple[Column, list[Note]]:
    """A category gains the answers that are new. A scale or a tick box has no place for them."""
    if not column.has_levels:
        return column, []
    codes = column.codes_of(list(values))
    unseen = [value for value, code in zip(values, codes, strict=True) if code == UNSEEN and value is not None]
    if not unseen:
        return column, []
    if column.kind != "categorical" or column.is_tick_box:
        text = f"Column {column.name!r}: the earlier model has no place for {some_of(map(quotable, unseen))}"
        return column, [Note("cells", f"{text}, so such cells count as blanks.", (column.name,))]

    personal = personal_among(unseen, name_words(column.name))
    by_key = {}
    for value in sorted(unseen, key=str, reverse=True):
        if value not in personal:
            by_key[level_key(value, column.keep_case)] = value.strip() if isinstance(value, str) else value
    new = tuple(by_key[key] for key in sorted(by_key))
    labels = (*column.level_labels, *map(str, new)) if column.level_labels else ()
    notes = [Note("cells", f"Column {column.name!r} has new answers: {some_of(new)}.", (column.name,))] if new else []
    return msgspec.structs.replace(column, levels=(*column.levels, *new), level_labels=labels), notes
