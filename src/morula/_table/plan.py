"""How each column is to be read in the pass over all rows.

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
from morula._table.dates import are_date_numbers, date_format
from morula._table.formats import choose_formats, sample_shows_format
from morula._table.identifiers import (
    holds_personal_values,
    identifies_a_person,
    is_named_as_identifier,
    naming_kind,
    numbers_are_identifiers,
)
from morula._table.numbers import NumberFormat
from morula._table.options import ColumnOptions, keys_of
from morula._table.personal import may_be_personal, shown
from morula._table.sample import FEW_NUMBERS, ColumnSample, sample_columns
from morula._table.schema import Kind, Role
from morula._table.source import Source
from morula._table.typed import EXACT_WHOLE
from morula.errors import MorulaError

_CODE_WORDS = {"zip", "zipcode", "postcode", "postal", "plz", "code", "fips"}
_DOTTED_CODE_WORDS = {"code", "codes", "icd", "dx", "diag", "diagnosis", "version", "section"}
_PANDAS_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
_ENOUGH_CELLS = 200  # a share of fewer sampled cells is too rough to go by
_CLEARLY_FEW = 0.25  # a sampled share this far below the rules' one half is on the same side in every sample
_CLEARLY_DATES = 0.95
_LONG_NUMBER = 1e7


class ColumnPlan(NamedTuple):
    """How one column is read: as its distinct values, as amounts, or not at all."""

    column_index: int
    name: str
    form: Literal["values", "amounts", "skip"]
    role: Role = "fit"
    kind: Kind | None = None  # None until the distinct values of all rows decide
    number: NumberFormat | None = None
    date_format: str | None = None
    missing_values: frozenset[str] = frozenset()
    marks: tuple[str, ...] = ()  # each part's decimal mark, if the files of a folder differ in it
    expects: Literal["plain", "whole"] | None = None  # what a sample showed of text, for the pass to check
    is_declared: bool = False  # whether the user gave the kind
    note: Note | None = None


def plan_columns(
    source: Source, column_options: ColumnOptions, backend: Backend, doubted: Collection[str] = ()
) -> list[ColumnPlan]:
    """`doubted` names columns in which a pass found cells unlike the sample's."""
    kinds, roles = column_options.kinds(source.names), column_options.roles(source.names)
    blanks, places = keys_of(column_options.blank), range(len(source.names))
    kinds |= {place: "categorical" for place, role in roles.items() if role == "truth"}
    kinds |= {place: "numeric" for place, role in roles.items() if role == "weight"}
    if source.bare and column_options.prefer == "categorical" and not kinds and source.matrix_kind in "iu":
        codes = [ColumnPlan(p, source.names[p], "values", "fit", "categorical", NumberFormat()) for p in places]
        return [_in_role(plan, roles.get(plan.column_index, "fit"), blanks) for plan in codes]

    samples = dict(zip(places, sample_columns(source, places, blanks), strict=True))
    judged = [place for place in places if roles.get(place) != "out" and kinds.get(place) != "categorical"]
    in_doubt = [p for p in judged if source.names[p] in doubted or not _is_conclusive(samples[p], source, kinds.get(p))]
    samples |= count_columns(source, backend, {place: samples[place] for place in in_doubt})
    numeric = [samples[p] for p in judged if samples[p].may_be_numbers and not holds_personal_values(samples[p])]
    marks = choose_formats(numeric, source, column_options.decimal)

    plans = []
    for place, sample in samples.items():
        plan = ColumnPlan(place, sample.name, "values", marks=marks.get(sample.name, ()))
        if place in kinds:
            plan = _as_declared(plan, sample, kinds[place], column_options)._replace(is_declared=True)
        else:
            plan = _as_identifier(plan, sample, source) or _as_seen(plan, sample, source, column_options)
        plans.append(_in_role(with_expectation(plan, sample), roles.get(place, "fit"), blanks))
    return plans


def with_expectation(plan: ColumnPlan, sample: ColumnSample) -> ColumnPlan:
    if plan.number is None or sample.is_complete:
        return plan
    has_marks = sample.evidence.proofs or sample.evidence.ambiguous
    return plan._replace(expects="plain" if has_marks else "whole")


def _in_role(plan: ColumnPlan, role: Role, blanks: frozenset[str]) -> ColumnPlan:
    if role == "out":
        return plan._replace(form="skip", role="out", note=None)
    return plan._replace(role="out" if plan.form == "skip" else role, missing_values=blanks)


def _is_conclusive(sample: ColumnSample, source: Source, declared: Kind | None) -> bool:
    """Whether any other sample of the column would lead to the same plan."""
    if sample.is_complete or (sample.is_typed and (source.bare or declared)):
        return True
    if sample.n_cells < _ENOUGH_CELLS:
        return False
    if declared is None and may_be_personal(sample.name_words):
        return _is_numbered_once(sample, source)
    if sample.date_share:
        return sample.date_share >= _CLEARLY_DATES and declared is None
    if sample.number_share < _CLEARLY_FEW:
        few_values = FEW_NUMBERS // 2 if is_named_as_identifier(sample) else _CLEARLY_FEW * sample.n_cells
        return sample.n_distinct <= few_values
    if not sample_shows_format(sample, source):
        return False
    if declared:
        return True
    sample.number = NumberFormat(sample.plain_mark or ".")
    distinct = sample.amounts[0]
    if are_date_numbers(distinct, sample.name_words) or _DOTTED_CODE_WORDS.intersection(sample.name_words):
        return False
    may_number_rows = sample.n_distinct >= (0.5 if is_named_as_identifier(sample) else 1) * sample.n_cells
    return not sample.is_whole or not (may_number_rows or abs(distinct).max(initial=0) >= _LONG_NUMBER)


def _is_numbered_once(sample: ColumnSample, source: Source) -> bool:
    """The usual customer_id needs no count: it is left out in any case, and there are no repeats to report."""
    if sample.n_distinct < sample.n_cells or not identifies_a_person(sample):
        return False
    (cells,) = source.parts[0].cells([source.names.index(sample.name)])
    hashes = (as_text(cells) if not isinstance(cells, np.ndarray) else pl.Series(cells)).hash()
    return hashes.n_unique() == len(hashes)


def _as_declared(plan: ColumnPlan, sample: ColumnSample, kind: Kind, column_options: ColumnOptions) -> ColumnPlan:
    if kind == "categorical":
        return plan._replace(kind=kind)
    if kind == "ordinal":
        return plan._replace(kind=kind, number=sample.number if sample.is_numbers else None)
    if sample.is_dates:
        form = column_options.date_format or date_format(sample.name, sample.words)
        return plan._replace(form="amounts", kind="date", date_format=form)
    _, n_numbers, unparsed = sample.amounts
    if unparsed and not n_numbers:
        raise MorulaError(
            f"Column {sample.name!r} cannot be read as numbers: it holds {some_of(map(shown, unparsed))}."
        )
    return plan._replace(form="amounts", kind="numeric", number=sample.number, note=_clash_note(sample, "numbers"))


def _as_identifier(plan: ColumnPlan, sample: ColumnSample, source: Source) -> ColumnPlan | None:
    """The plan for a column that is left out whatever else it looks like."""
    left_out = plan._replace(form="skip", kind="id")
    is_index = sample.name in source.index or _PANDAS_INDEX.fullmatch(sample.name)
    if is_index or (_is_unnamed_first(plan, source) and _are_row_labels(sample)):
        return left_out
    if not (holds_personal_values(sample) or identifies_a_person(sample)):
        return None
    if sample.n_distinct > 0.95 * sample.n_cells or not sample.is_complete:
        return left_out
    about = "about " * bool(sample.unlisted)
    people = f"{about}{sample.n_distinct:,} {'person' if sample.n_distinct == 1 else 'people'}"
    note = f"Column {sample.name!r} names {people} in {sample.n_cells:,.0f} rows. Each row is clustered on its own."
    return left_out._replace(note=Note("rows", note, (sample.name,)))


def _is_unnamed_first(plan: ColumnPlan, source: Source) -> bool:
    """Where pandas and R write a frame's index, and what pandas calls that column when it reads the file again."""
    return (plan.column_index == 0 and source.first_is_unnamed) or plan.name.startswith("Unnamed: 0")


def _are_row_labels(sample: ColumnSample) -> bool:
    return sample.is_numbers and sample.is_whole and sample.n_distinct > FEW_NUMBERS


def _as_seen(plan: ColumnPlan, sample: ColumnSample, source: Source, column_options: ColumnOptions) -> ColumnPlan:
    if sample.order:
        return plan
    if sample.order is None and sample.is_dates:
        return plan._replace(form="skip", kind="date")
    if sample.order is None and sample.is_numbers and not column_options.as_labels:
        as_numbers = _as_numbers(plan, sample, source, column_options)
        if as_numbers is not None:
            return as_numbers
    left_out = None if source.bare else naming_kind(sample)
    if column_options.as_labels and left_out != "id":
        return plan._replace(kind="categorical")
    if left_out:
        is_amounts = sample.may_be_numbers and sample.signs.clashing
        return plan._replace(form="skip", kind="text" if is_amounts else left_out, note=_clash_note(sample, "text"))
    return plan._replace(note=_clash_note(sample, "categories"))


def _as_numbers(
    plan: ColumnPlan, sample: ColumnSample, source: Source, column_options: ColumnOptions
) -> ColumnPlan | None:
    """None if the numbers are codes, to be read as they are spelt."""
    distinct = sample.amounts[0]
    as_amounts = plan._replace(form="amounts", kind="numeric", number=sample.number)
    if not source.bare and sample.name not in source.declared_numeric and are_date_numbers(distinct, sample.name_words):
        return plan._replace(form="skip", kind="date")
    if not source.bare and sample.is_whole and numbers_are_identifiers(sample):
        return plan._replace(form="skip", kind="id")
    if sample.name in source.declared_numeric:
        return as_amounts
    if _are_codes(sample):
        return None
    may_be_codes = (
        sample.is_whole and column_options.prefer == "categorical" and (source.bare or distinct[:1].sum() < 1000)
    )
    return plan._replace(number=sample.number) if len(distinct) <= FEW_NUMBERS or may_be_codes else as_amounts


def _are_codes(sample: ColumnSample) -> bool:
    """By the column's name, or because floats would merge what its cells tell apart, as 250.1 and 250.10."""
    words = sample.name_words
    if sample.is_whole and (_CODE_WORDS.intersection(words) or words[-1:] == ["id"]):
        return True
    distinct, _, unparsed = sample.amounts
    if sample.is_typed or len({str(cell).strip() for cell in sample.counts}) - len(unparsed) == len(distinct):
        return False
    return bool(_DOTTED_CODE_WORDS.intersection(words) or abs(distinct).max(initial=0) > EXACT_WHOLE)


def _clash_note(sample: ColumnSample, read_as: str) -> Note | None:
    if sample.is_typed or not sample.may_be_numbers or not sample.signs.clashing:
        return None
    return Note(
        "cells",
        f"Column {sample.name!r} mixes {some_of(sample.signs.clashing, 6)}, and is read as {read_as}.",
        (sample.name,),
    )
