"""One pass over a source gives its schema and its rows as blocks."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate
from typing import Any

import msgspec

from morula._blocks.block import Block
from morula._blocks.local import Backend
from morula._blocks.rows import Rows
from morula._messages import Note, some_of
from morula._table.cells import Value
from morula._table.column_plan import ColumnPlan
from morula._table.earlier import Earlier
from morula._table.encode import encode
from morula._table.infer import flag_columns, infer_columns
from morula._table.kinds import TableContext
from morula._table.options import ColumnOptions
from morula._table.passes import plan_and_scan
from morula._table.problems import merge_bad_cells
from morula._table.row_filter import condition_columns, fit_row_filter, select_rows
from morula._table.scan import Scan, mark_missing
from morula._table.schema import Column, RowFilter, Schema
from morula._table.selection import Selection
from morula._table.settings import ColumnSetting, column_settings
from morula._table.source import Source
from morula._table.table_notes import table_notes
from morula._table.weights import RowWeights, checked_weights, row_weights, weight_column, weight_kind
from morula.errors import MorulaError


@dataclass(frozen=True)
class Table:
    """A typed table: what its columns are, and its rows as blocks of codes and numbers."""

    schema: Schema
    rows: Rows
    notes: list[Note]  # what the user should be told about how it was read
    weight_unit: float = 1.0  # the user's weights are the rows' times this
    weighted: bool = False
    pandas: bool = False  # whether it came from a pandas or Dask frame
    plans: Sequence[ColumnPlan] = ()  # one for each input column
    inputs: Sequence[Any] = ()  # the files that it was read from
    values: Mapping[str, Collection[Value | None]] = field(default_factory=dict)  # by column, its cells' spellings

    @property
    def roles(self) -> dict[str, tuple[str, ...]]:
        """By option, the columns that a later wave is to be weighted and described by."""
        weights = tuple(column.name for column in self.schema.columns if column.role == "weight")
        described = [column.input_name for column in self.schema.columns if column.role in ("describe", "outcome")]
        by_option = {
            "count" if self.rows.unweighted is None else "weight": weights,
            "describe": tuple(dict.fromkeys(described)),
        }
        return {option: names for option, names in by_option.items() if names}


def build_table(source: Source, column_options: ColumnOptions, backend: Backend, sample_weight: Any = None) -> Table:
    """The table of `build_selected_table`, for callers that do not go back to the source's rows."""
    table, _ = build_selected_table(source, column_options, backend, sample_weight)
    return table


def build_selected_table(
    source: Source, options: ColumnOptions, backend: Backend, sample_weight: Any = None, earlier: Earlier | None = None
) -> tuple[Table, Selection]:
    """The table of the rows that `where` keeps, and which rows of the source those are."""
    settings = column_settings(source, options)
    row_filter = None if earlier is None else earlier.schema.row_filter
    if options.where is not None:
        row_filter = _row_filter(options.where, source, options, settings, backend)
    if row_filter is None:
        return _typed_table(source, options, settings, backend, sample_weight, earlier), Selection(source)

    selection = select_rows(row_filter, source, backend, options)
    if not selection.source.parts:
        raise MorulaError(f"No row passes `where=`: {row_filter.condition!r}.")
    if sample_weight is not None:
        sample_weight = checked_weights(sample_weight, selection.n_source_rows)[selection.mask()]
    table = _typed_table(selection.source, options, settings, backend, sample_weight, earlier)
    schema = msgspec.structs.replace(table.schema, row_filter=row_filter)
    return replace(table, schema=schema, notes=[*table.notes, *selection.notes]), selection


def _row_filter(
    condition: str, source: Source, options: ColumnOptions, settings: Sequence[ColumnSetting], backend: Backend
) -> RowFilter:
    """The condition's columns are typed on all rows, so that it sees numbers, dates and blanks as morula does."""
    indices = condition_columns(condition, source)
    # A tick box is known by the other options of its question.
    questions = {settings[index].info.question for index in indices.values()} - {""}
    own_settings = []
    for index, setting in enumerate(settings):
        is_needed = index in indices.values() or setting.info.question in questions
        own_settings.append(replace(setting, role="describe" if is_needed else "out"))
    own_options = replace(options, as_of=None, describe_dates=True, weight=None, count=None)
    table = _typed_table(source, own_options, own_settings, backend)
    names = {written: source.names[index] for written, index in indices.items()}
    return fit_row_filter(condition, names, table.schema, table.plans)


def _typed_table(
    source: Source,
    options: ColumnOptions,
    settings: Sequence[ColumnSetting],
    backend: Backend,
    sample_weight: Any = None,
    earlier: Earlier | None = None,
) -> Table:
    """Plan and scan the columns, infer their kinds, and encode the rows."""
    known_plans = []
    if earlier is not None:
        known_plans = earlier.plans(source, backend, options)
        settings = earlier.other_settings(known_plans, settings, source)
    weights_given_as = weight_kind(options, settings, sample_weight)
    plans, scanned = plan_and_scan(source, options, settings, backend, known_plans)
    summaries = scanned.summaries
    sizes = [summary.size for summary in summaries]
    if not sum(sizes):
        raise MorulaError("The table has no rows.")
    starts = list(accumulate(sizes[:-1], initial=0))

    part_weights = [summary.weights for summary in summaries]
    weights = row_weights(weights_given_as, weight_column(plans), sample_weight, part_weights, sizes)
    weight_sums = weights.sums

    context = TableContext(options, round(sum(weight_sums)), source.is_bare_array, scanned.na_is_missing)
    planned = infer_columns(plans, settings, scanned, context)
    is_known = {plan.column_index for plan in known_plans}
    afresh = [one for one in planned if one.plan.column_index not in is_known]
    columns: list[Column] = []
    for one in afresh:
        columns += [one.column, *flag_columns(one)]
    schema = _checked_schema(columns, source)
    level_notes: list[Note] = []
    if earlier is not None:
        columns, level_notes = earlier.columns(columns, scanned.values)
        schema = Schema(tuple(columns), earlier.schema.named)
    unparsed = merge_bad_cells(zip(starts, [summary.unparsed for summary in summaries], strict=True))
    notes = table_notes(source, schema, afresh, [settings[one.plan.column_index] for one in afresh], unparsed)

    with_late_codes = [
        one.plan for one, plan in zip(planned, plans, strict=True) if one.plan.found_missing != plan.found_missing
    ]
    blocks = scanned.scans.view(partial(_encode_block, schema, with_late_codes, starts, weights))
    n_categorical = sum(column.has_levels for column in schema.fitted)
    n_numeric = len(schema.fitted) - n_categorical
    rows = Rows.of_table(blocks, sizes, weight_sums, (n_categorical, n_numeric))
    if not weights.are_counts:
        rows = rows.with_survey_weights([part.n_positive for part in weights.summaries])
    final_plans = [*(one.plan for one in afresh), *known_plans]
    return Table(
        schema,
        rows,
        notes + level_notes,
        weights.unit,
        weights.are_given,
        source.pandas,
        final_plans,
        values=scanned.values,
    )


def _checked_schema(columns: list[Column], source: Source) -> Schema:
    taken = set(source.names).intersection(column.name for column in columns if column.separator)
    if taken:
        raise MorulaError(f"The flag of an option needs the name {some_of(sorted(taken))}. Rename that column.")
    return Schema(tuple(columns), source.named)


def _encode_block(
    schema: Schema, with_late_codes: Sequence[ColumnPlan], starts: list[int], weights: RowWeights, scan: Scan
) -> Block:
    """`with_late_codes` are the plans that gained missing codes after the scan."""
    if with_late_codes:
        marked: Any = {plan.name: mark_missing(scan.columns[plan.name], plan) for plan in with_late_codes}
        scan = scan._replace(columns=scan.columns | marked)
    block = encode(schema, scan)._replace(start=starts[scan.part])
    if weights.are_given:
        return block._replace(weights=weights.of_scan(scan))
    return block
