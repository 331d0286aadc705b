"""The plan for one column, from its kind if the user gave one, and else from its cells and its name."""

import re

from morula._messages import Note, some_of
from morula._table.bands import bands_saved_as_dates
from morula._table.codes_among_words import negative_codes
from morula._table.column_plan import ColumnPlan
from morula._table.date_plans import plan_dates
from morula._table.dates import date_number_format
from morula._table.formats import clock_format
from morula._table.identifiers import (
    DOTTED_CODE_WORDS,
    holds_personal_values,
    identifier_or_text,
    identifies_a_person,
    numbers_are_identifiers,
)
from morula._table.options import ColumnOptions
from morula._table.personal import quotable
from morula._table.sample import FEW_NUMBERS, ColumnSample
from morula._table.scales import rank_levels
from morula._table.settings import ColumnSetting
from morula._table.source import Source
from morula._table.typed import EXACT_WHOLE
from morula._table.units import SIGNS_QUOTED
from morula._table.value_labels import has_labelled_levels
from morula.errors import MorulaError

_CODE_WORDS = {"zip", "zipcode", "postcode", "postal", "plz", "code", "fips"}
_PANDAS_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")

_SMALL_CODES = frozenset({-1, 0, 1, 2, 3})
_ONE_ROW_PER_PERSON = 0.95  # if over this share of the identifiers are distinct, their repeats get no note
_MAX_FIRST_CODE = 1000  # whole numbers whose lowest is below this may be codes, for a method that prefers categories


def plan_declared(plan: ColumnPlan, sample: ColumnSample, setting: ColumnSetting, options: ColumnOptions) -> ColumnPlan:
    """The plan for a column whose kind the user gave."""
    kind = setting.kind
    if kind == "categorical" and setting.is_kind_from_file and _are_small_codes(sample):
        return plan._replace(kind=kind, number_format=sample.number_format)
    if kind == "categorical" or setting.order:
        return plan._replace(kind=kind)
    if kind == "ordinal":
        are_plain_numbers = sample.is_numbers and not sample.parsed.unparsed
        is_numbers = are_plain_numbers or (sample.is_numbers and rank_levels(sample.texts) is None)
        return plan._replace(kind=kind, number_format=sample.number_format if is_numbers else None)
    if sample.is_clock_text and kind == "numeric":
        return plan._replace(form="numeric", kind="numeric", number_format=clock_format(sample, options.date_format))
    if sample.is_dates or kind == "date":
        return plan_dates(plan, sample, setting, options)
    if sample.parsed.unparsed and not sample.parsed.n_cells:
        examples = some_of(map(quotable, sample.parsed.unparsed))
        raise MorulaError(f"Column {sample.name!r} cannot be read as numbers: it holds {examples}.")
    note = _mixed_units_note(sample, "numbers")
    return plan._replace(form="numeric", kind="numeric", number_format=sample.number_format, note=note)


def _are_small_codes(sample: ColumnSample) -> bool:
    """Such numbers are categorical unasked, so a columns file that says so must not change how they are read."""
    if not sample.is_numbers or _has_worded_ends(sample) or _are_codes(sample):
        return False
    return set(sample.parsed.distinct.tolist()) <= _SMALL_CODES


def plan_identifier(plan: ColumnPlan, sample: ColumnSample, source: Source) -> ColumnPlan | None:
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


def plan_from_cells(
    plan: ColumnPlan, sample: ColumnSample, setting: ColumnSetting, source: Source, options: ColumnOptions
) -> ColumnPlan:
    """The plan for a column that only its cells, its name and its file describe."""
    if sample.order:  # an ordered category
        return plan
    if sample.order is None and not _are_damaged_bands(sample):  # a category holds neither dates nor numbers
        if sample.is_dates:
            return plan_dates(plan, sample, setting, options)
        if sample.is_numbers and not options.as_labels and not _has_worded_ends(sample):
            number_plan = _plan_numbers(plan, sample, setting, source, options)
            if number_plan is not None:
                return number_plan
    return _plan_words(plan, sample, source, options)


def _are_damaged_bands(sample: ColumnSample) -> bool:
    return sample.date_share > 0 and bool(bands_saved_as_dates(sample.texts))


def _has_worded_ends(sample: ColumnSample) -> bool:
    """As "1 - Never", 2, 3, 4 have, however rare the words are."""
    if not sample.parsed.unparsed or sample.n_distinct > FEW_NUMBERS:
        return False
    levels = sample.counts.keys() - negative_codes(sample.counts)
    return rank_levels(list(map(str, levels))) is not None


def _plan_words(plan: ColumnPlan, sample: ColumnSample, source: Source, options: ColumnOptions) -> ColumnPlan:
    left_out_as = None if source.is_bare_array else identifier_or_text(sample)
    if options.as_labels and left_out_as != "id":
        return plan._replace(kind="categorical")
    if left_out_as is None or rank_levels(sample.texts):
        return plan._replace(note=_mixed_units_note(sample, "categories"))
    if sample.may_be_numbers and sample.signs.clashing:  # numbers in several units identify nothing
        left_out_as = "text"
    return plan._replace(form="skip", kind=left_out_as, note=_mixed_units_note(sample, "text"))


def _plan_numbers(
    plan: ColumnPlan, sample: ColumnSample, setting: ColumnSetting, source: Source, options: ColumnOptions
) -> ColumnPlan | None:
    """None if the numbers are codes, to be taken as they are spelt."""
    distinct = sample.parsed.distinct
    info = setting.info
    plan = plan._replace(number_format=sample.number_format)
    if has_labelled_levels(info, len(distinct)):
        return plan  # the distinct values of all rows decide the kind
    if not source.is_bare_array and not sample.signs.is_converted:
        if info.kind != "numeric" and date_number_format(distinct, sample.name_words):
            return plan_dates(plan._replace(number_format=None), sample, setting, options)
        if sample.is_whole and numbers_are_identifiers(sample):
            return plan._replace(form="skip", kind="id", number_format=None)
    if info.kind != "numeric":
        if _are_codes(sample):
            return None
        if len(distinct) <= FEW_NUMBERS or _may_be_many_codes(sample, source, options):
            return plan
    return plan._replace(form="numeric", kind="numeric")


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
    if DOTTED_CODE_WORDS.isdisjoint(words) and abs(distinct).max(initial=0) <= EXACT_WHOLE:
        return False
    spellings = {str(cell).strip() for cell in sample.counts}
    return len(spellings) - len(sample.parsed.unparsed) != len(distinct)


def _mixed_units_note(sample: ColumnSample, read_as: str) -> Note | None:
    if sample.is_typed or not sample.may_be_numbers or not sample.signs.clashing:
        return None
    units = some_of(sample.signs.clashing, SIGNS_QUOTED)
    return Note("cells", f"Column {sample.name!r} mixes {units}, and is read as {read_as}.", (sample.name,))
