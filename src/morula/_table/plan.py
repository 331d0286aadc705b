"""How each column is to be parsed in the pass over all rows.

A sample decides where it leaves no doubt. Any other column is first counted over all rows, so that the order of the
rows decides nothing.
"""

import re
from collections.abc import Collection
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from morula._blocks.local import Backend
from morula._messages import Note, some_of
from morula._table.cells import as_text
from morula._table.census import count_columns
from morula._table.column_info import NO_INFO
from morula._table.dates import are_date_numbers, infer_date_format
from morula._table.formats import choose_formats, clock_format, sample_shows_format
from morula._table.identifiers import (
    holds_personal_values,
    identifier_or_text,
    identifies_a_person,
    is_named_as_identifier,
    numbers_are_identifiers,
)
from morula._table.number_notes import number_note
from morula._table.numbers import NumberFormat
from morula._table.options import ColumnOptions, keys_of
from morula._table.personal import may_be_personal, quotable
from morula._table.sample import FEW_NUMBERS, ColumnSample, sample_columns
from morula._table.schema import Kind, Role
from morula._table.source import Source
from morula._table.typed import EXACT_WHOLE
from morula._table.units import SIGNS_QUOTED
from morula.errors import MorulaError

_CODE_WORDS = {"zip", "zipcode", "postcode", "postal", "plz", "code", "fips"}
_DOTTED_CODE_WORDS = {"code", "codes", "icd", "dx", "diag", "diagnosis", "version", "section"}
_PANDAS_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")

# When a sample can stand for its column:
_ENOUGH_CELLS = 200  # a share of fewer sampled cells is too rough to go by
_CLEARLY_FEW = 0.25  # a sampled share this far below the rules' one half is on the same side in every sample
_CLEARLY_DATES = 0.95  # likewise, this far above the share that makes a column dates
_DISTINCT_SHARE_OF_NAMED_ID = 0.5  # under an identifier's name, so many distinct numbers may number the rows
_LONG_NUMBER = 1e7  # whole numbers from here up may be phone, card or national numbers

_ONE_ROW_PER_PERSON = 0.95  # if over this share of the identifiers are distinct, their repeats get no note
_MAX_FIRST_CODE = 1000  # whole numbers whose lowest is below this may be codes, for a method that prefers categories


class ColumnPlan(NamedTuple):
    """How one column is parsed: as a factor of its distinct values, as an array of floats, or not at all."""

    column_index: int
    name: str
    form: Literal["factor", "numeric", "skip"]
    role: Role = "fit"
    kind: Kind | None = None  # None until the distinct values of all rows decide
    number_format: NumberFormat | None = None  # set if the cells are numbers, in either form
    date_format: str | None = None
    missing_values: frozenset[str] = frozenset()
    marks: tuple[str, ...] = ()  # each part's decimal mark, if the files of a folder differ in it
    expects: Literal["plain", "whole"] | None = None  # what a sample showed of text, for the pass to check
    is_declared: bool = False  # whether the user gave the kind
    note: Note | None = None


def at_least_one_plan(plans: list[ColumnPlan]) -> list[ColumnPlan]:
    """A pass that uses no column still loads the first, to count the rows."""
    return plans or [ColumnPlan(0, "", "factor")]


def plan_columns(
    source: Source, options: ColumnOptions, backend: Backend, doubted: Collection[str] = ()
) -> list[ColumnPlan]:
    """A plan for each column. `doubted` names those in which a pass met cells unlike the sample's."""
    kinds = options.kinds(source.names)
    roles = options.roles(source.names)
    for index, role in roles.items():
        if role == "truth":
            kinds[index] = "categorical"
        elif role == "weight":
            kinds[index] = "numeric"
    missing_values = keys_of(options.blank)

    plans = []
    is_array_of_codes = source.is_bare_array and options.prefer == "categorical" and source.matrix_kind in "iu"
    if is_array_of_codes and not kinds:
        for index, name in enumerate(source.names):
            plans.append(ColumnPlan(index, name, "factor", "fit", "categorical", NumberFormat(extended=True)))
    else:
        samples = sample_columns(source, range(len(source.names)), missing_values)
        # The other columns are left out or taken as they are spelt, whatever their cells are.
        undecided = [index for index in samples if roles.get(index) != "out" and kinds.get(index) != "categorical"]
        in_doubt = {}
        for index in undecided:
            if source.names[index] in doubted or not _is_conclusive(samples[index], source, kinds.get(index)):
                in_doubt[index] = samples[index]
        samples |= count_columns(source, backend, in_doubt)

        marks = _choose_number_formats([samples[index] for index in undecided], source, options)
        for index, sample in samples.items():
            plan = ColumnPlan(index, sample.name, "factor", marks=marks.get(sample.name, ()))
            plans.append(_plan_column(plan, sample, kinds.get(index), source, options))
    return [_with_role(plan, roles.get(plan.column_index, "fit"), missing_values) for plan in plans]


def with_expectation(plan: ColumnPlan, sample: ColumnSample) -> ColumnPlan:
    """Record what a partial sample showed of a column of numbers, so that the pass can check the other cells."""
    if plan.number_format is None or sample.is_complete:
        return plan
    has_marks = sample.evidence.proofs or sample.evidence.ambiguous
    return plan._replace(expects="plain" if has_marks else "whole")


def _choose_number_formats(
    samples: list[ColumnSample], source: Source, options: ColumnOptions
) -> dict[str, tuple[str, ...]]:
    numeric = [sample for sample in samples if sample.may_be_numbers and not holds_personal_values(sample)]
    return choose_formats(numeric, source, options.decimal)


def _plan_column(
    plan: ColumnPlan, sample: ColumnSample, declared: Kind | None, source: Source, options: ColumnOptions
) -> ColumnPlan:
    if declared is not None:
        plan = _plan_declared(plan, sample, declared, options)._replace(is_declared=True)
    else:
        plan = _plan_identifier(plan, sample, source) or _plan_from_cells(plan, sample, source, options)
    if plan.number_format is not None:
        plan = plan._replace(note=number_note(sample, plan.number_format) or plan.note)
    return with_expectation(plan, sample)


def _with_role(plan: ColumnPlan, role: Role, missing_values: frozenset[str]) -> ColumnPlan:
    if role == "out":
        return plan._replace(form="skip", role="out", note=None)
    if plan.form == "skip":
        role = "out"
    return plan._replace(role=role, missing_values=missing_values)


def _is_conclusive(sample: ColumnSample, source: Source, declared: Kind | None) -> bool:
    """Whether any other sample of the column would lead to the same plan."""
    if sample.is_complete:
        return True
    if sample.is_typed and (source.is_bare_array or declared):
        return True
    if sample.n_cells < _ENOUGH_CELLS:
        return False
    if declared is None and may_be_personal(sample.name_words):
        return _has_one_row_per_person(sample, source)
    if sample.date_share:
        return declared is None and sample.date_share >= _CLEARLY_DATES and not sample.may_be_durations
    if sample.number_share < _CLEARLY_FEW:
        return _are_clearly_categories(sample)
    if not sample_shows_format(sample, source):
        return False
    return declared is not None or _are_clearly_plain_numbers(sample)


def _has_one_row_per_person(sample: ColumnSample, source: Source) -> bool:
    """The usual customer_id needs no count: it is left out in any case, and there are no repeats to report."""
    if sample.n_distinct < sample.n_cells or not identifies_a_person(sample):
        return False
    (cells,) = source.parts[0].cells([source.names.index(sample.name)])
    series = pl.Series(cells) if isinstance(cells, np.ndarray) else as_text(cells)
    return series.hash().n_unique() == len(series)


def _are_clearly_categories(sample: ColumnSample) -> bool:
    """Whether words repeat too much to be identifiers or free text."""
    if is_named_as_identifier(sample):
        return sample.n_distinct <= FEW_NUMBERS // 2
    return sample.n_distinct <= _CLEARLY_FEW * sample.n_cells


def _are_clearly_plain_numbers(sample: ColumnSample) -> bool:
    """Whether numbers can be neither dates, dotted codes nor identifiers."""
    sample.number_format = NumberFormat(sample.plain_mark or ".", extended=True)
    distinct = sample.parsed.distinct
    if are_date_numbers(distinct, sample.name_words) or _DOTTED_CODE_WORDS.intersection(sample.name_words):
        return False
    if not sample.is_whole:
        return True
    distinct_share = _DISTINCT_SHARE_OF_NAMED_ID if is_named_as_identifier(sample) else 1
    may_number_rows = sample.n_distinct >= distinct_share * sample.n_cells
    return not may_number_rows and bool(abs(distinct).max(initial=0) < _LONG_NUMBER)


def _plan_declared(plan: ColumnPlan, sample: ColumnSample, kind: Kind, options: ColumnOptions) -> ColumnPlan:
    """The plan for a column whose kind the user gave."""
    if kind == "categorical":
        return plan._replace(kind=kind)
    if kind == "ordinal":
        return plan._replace(kind=kind, number_format=sample.number_format if sample.is_numbers else None)
    if sample.is_clock_text:
        return plan._replace(form="numeric", kind="numeric", number_format=clock_format(sample, options.date_format))
    if sample.is_dates:
        pattern = options.date_format or infer_date_format(sample.name, sample.words)
        return plan._replace(form="numeric", kind="date", date_format=pattern)
    if sample.parsed.unparsed and not sample.parsed.n_cells:
        examples = some_of(map(quotable, sample.parsed.unparsed))
        raise MorulaError(f"Column {sample.name!r} cannot be read as numbers: it holds {examples}.")
    note = _mixed_units_note(sample, "numbers")
    return plan._replace(form="numeric", kind="numeric", number_format=sample.number_format, note=note)


def _plan_identifier(plan: ColumnPlan, sample: ColumnSample, source: Source) -> ColumnPlan | None:
    """The plan for a column that is left out whatever else it looks like. None for any other column."""
    if _is_frame_index(plan, sample, source):
        return plan._replace(form="skip", kind="id")
    if holds_personal_values(sample) or identifies_a_person(sample):
        return plan._replace(form="skip", kind="id", note=_repeated_people_note(sample))
    return None


def _is_frame_index(plan: ColumnPlan, sample: ColumnSample, source: Source) -> bool:
    if plan.name in source.index or _PANDAS_INDEX.fullmatch(plan.name):
        return True
    # pandas and R write a frame's index first and with no name. pandas calls it "Unnamed: 0" when it loads the file.
    is_unnamed_first = (plan.column_index == 0 and source.first_is_unnamed) or plan.name.startswith("Unnamed: 0")
    return is_unnamed_first and sample.is_numbers and sample.is_whole and sample.n_distinct > FEW_NUMBERS


def _repeated_people_note(sample: ColumnSample) -> Note | None:
    if not sample.is_complete or sample.n_distinct > _ONE_ROW_PER_PERSON * sample.n_cells:
        return None
    people = "1 person" if sample.n_distinct == 1 else f"{sample.n_distinct:,} people"
    if sample.n_unlisted:
        people = f"about {people}"
    text = f"Column {sample.name!r} names {people} in {sample.n_cells:,.0f} rows. Each row is clustered on its own."
    return Note("rows", text, (sample.name,))


def _plan_from_cells(plan: ColumnPlan, sample: ColumnSample, source: Source, options: ColumnOptions) -> ColumnPlan:
    """The plan for a column that only its cells and its name describe."""
    if sample.order:  # an ordered category
        return plan
    if sample.order is None:  # a category of any sort holds neither dates nor numbers
        if sample.is_dates:
            return plan._replace(form="skip", kind="date")
        if sample.is_numbers and not options.as_labels:
            number_plan = _plan_numbers(plan, sample, source, options)
            if number_plan is not None:
                return number_plan
    return _plan_words(plan, sample, source, options)


def _plan_words(plan: ColumnPlan, sample: ColumnSample, source: Source, options: ColumnOptions) -> ColumnPlan:
    left_out_as = None if source.is_bare_array else identifier_or_text(sample)
    if options.as_labels and left_out_as != "id":
        return plan._replace(kind="categorical")
    if left_out_as is None:
        return plan._replace(note=_mixed_units_note(sample, "categories"))
    if sample.may_be_numbers and sample.signs.clashing:  # numbers in several units identify nothing
        left_out_as = "text"
    return plan._replace(form="skip", kind=left_out_as, note=_mixed_units_note(sample, "text"))


def _plan_numbers(plan: ColumnPlan, sample: ColumnSample, source: Source, options: ColumnOptions) -> ColumnPlan | None:
    """None if the numbers are codes, to be taken as they are spelt."""
    distinct = sample.parsed.distinct
    file_says_numeric = source.info.get(sample.name, NO_INFO).kind == "numeric"
    if not source.is_bare_array and not sample.signs.is_converted:
        if not file_says_numeric and are_date_numbers(distinct, sample.name_words):
            return plan._replace(form="skip", kind="date")
        if sample.is_whole and numbers_are_identifiers(sample):
            return plan._replace(form="skip", kind="id")
    if not file_says_numeric:
        if _are_codes(sample):
            return None
        if len(distinct) <= FEW_NUMBERS or _may_be_many_codes(sample, source, options):
            return plan._replace(number_format=sample.number_format)  # the distinct values of all rows decide the kind
    return plan._replace(form="numeric", kind="numeric", number_format=sample.number_format)


def _may_be_many_codes(sample: ColumnSample, source: Source, options: ColumnOptions) -> bool:
    if options.prefer != "categorical" or not sample.is_whole:
        return False
    return source.is_bare_array or bool(sample.parsed.distinct[0] < _MAX_FIRST_CODE)


def _are_codes(sample: ColumnSample) -> bool:
    """By the column's name, or because floats would merge what its cells tell apart, as 250.1 and 250.10."""
    words = sample.name_words
    if sample.is_whole and (_CODE_WORDS.intersection(words) or words[-1:] == ["id"]):
        return True
    if sample.is_typed:
        return False
    distinct = sample.parsed.distinct
    spellings = {str(cell).strip() for cell in sample.counts}
    if len(spellings) - len(sample.parsed.unparsed) == len(distinct):
        return False
    return bool(_DOTTED_CODE_WORDS.intersection(words) or abs(distinct).max(initial=0) > EXACT_WHOLE)


def _mixed_units_note(sample: ColumnSample, read_as: str) -> Note | None:
    if sample.is_typed or not sample.may_be_numbers or not sample.signs.clashing:
        return None
    units = some_of(sample.signs.clashing, SIGNS_QUOTED)
    return Note("cells", f"Column {sample.name!r} mixes {units}, and is read as {read_as}.", (sample.name,))
