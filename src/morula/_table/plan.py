"""How each column is to be parsed in the pass over all rows.

A sample decides where it leaves no doubt. Any other column is first counted over all rows, so that the order of the
rows decides nothing.
"""

from collections.abc import Collection, Mapping, Sequence

from morula._blocks.local import Backend
from morula._table.cell_plans import plan_declared, plan_from_cells, plan_identifier
from morula._table.census import count_columns
from morula._table.codes_among_words import negative_codes
from morula._table.column_plan import ColumnPlan, with_expectation
from morula._table.conclusive import is_conclusive
from morula._table.date_plans import parses_dates
from morula._table.formats import choose_formats
from morula._table.identifiers import holds_personal_values
from morula._table.levels import level_key
from morula._table.missing_words import add_missing_values
from morula._table.multiselect import MultiSelect, find_multi_select, may_be_multi_select
from morula._table.non_answers import non_answers
from morula._table.number_notes import number_note
from morula._table.numbers import NumberFormat
from morula._table.options import ColumnOptions
from morula._table.platforms import bookkeeping_columns
from morula._table.sample import ColumnSample, sample_columns
from morula._table.settings import ColumnSetting
from morula._table.source import Source
from morula._table.survey_weight import is_survey_weight

BOOKKEEPING = "the survey platform's bookkeeping"
SURVEY_WEIGHT = "survey weights"
_SET_ASIDE = "not data, by the file's own header"


def plan_columns(
    source: Source,
    options: ColumnOptions,
    settings: Sequence[ColumnSetting],
    backend: Backend,
    doubted: Collection[str] = (),
) -> list[ColumnPlan]:
    """A plan for each column. `doubted` names those in which a pass met cells unlike the sample's."""
    is_array_of_codes = source.is_bare_array and options.prefer == "categorical" and source.matrix_kind in "iu"
    if is_array_of_codes and not any(setting.kind for setting in settings):
        plans = []
        for index, (name, setting) in enumerate(zip(source.names, settings, strict=True)):
            plan = ColumnPlan(index, name, "factor", "fit", "categorical", NumberFormat(extended=True))
            plans.append(_with_role(plan._replace(missing_values=setting.missing_values), setting))
        return plans

    samples, found_missing = _conclusive_samples(source, options, settings, backend, doubted)
    undecided = [index for index in samples if _depends_on_cells(settings[index])]
    questions = {index: _multi_select(samples[index], settings[index], options) for index in undecided}
    marks = _choose_number_formats([samples[index] for index in undecided if not questions[index]], source, options)
    bookkeeping = {} if source.is_bare_array else bookkeeping_columns(source.names)
    plans = []
    for index, sample in samples.items():
        plan = ColumnPlan(
            index,
            sample.name,
            "factor",
            multi_select=questions.get(index),
            missing_values=sample.missing_values,
            marks=marks.get(sample.name, ()),
            found_missing=found_missing.get(index, ()),
        )
        plan = _plan_column(plan, sample, settings[index], source, options)
        if settings[index].role is None:
            plan = _with_inferred_role(plan, sample, settings[index], source, bookkeeping)
        plans.append(_with_role(plan, settings[index]))
    return plans


def _conclusive_samples(
    source: Source,
    options: ColumnOptions,
    settings: Sequence[ColumnSetting],
    backend: Backend,
    doubted: Collection[str],
) -> tuple[dict[int, ColumnSample], dict[int, tuple[str, ...]]]:
    """By column index, a sample or else a count of all rows, and the missing values that were found in it."""
    samples = sample_columns(source, range(len(source.names)), frozenset())
    found_missing = add_missing_values(samples, settings)
    in_doubt = {}
    for index, sample in samples.items():
        if not _depends_on_cells(settings[index]):
            continue
        if sample.name in doubted or not _sample_decides(sample, settings[index], source, options):
            in_doubt[index] = sample
    counted = count_columns(source, backend, in_doubt)
    for index, words in add_missing_values(counted, settings).items():
        found_missing[index] = tuple(sorted({*found_missing.get(index, ()), *words}))
    return samples | counted, found_missing


def _depends_on_cells(setting: ColumnSetting) -> bool:
    """False for a column that is left out or taken as it is spelt, whatever its cells are."""
    return setting.role != "out" and not (setting.kind == "categorical" and setting.is_kind_by_name)


def _sample_decides(sample: ColumnSample, setting: ColumnSetting, source: Source, options: ColumnOptions) -> bool:
    if not sample.is_complete and _multi_select(sample, setting, options):
        return False  # the rare options are elsewhere
    declared = setting.kind if setting.is_kind_by_name else None
    return is_conclusive(sample, source, declared, parses_dates=parses_dates(setting, options))


def _multi_select(sample: ColumnSample, setting: ColumnSetting, options: ColumnOptions) -> MultiSelect | None:
    if setting.kind == "multi-select":
        return find_multi_select(sample.name, _listed_cells(sample, setting), is_declared=True)
    if setting.kind or setting.keeps_cells or sample.is_typed or sample.order:
        return None
    if sample.number_share and (sample.plain_mark == "." or options.decimal == ","):
        return None
    if not may_be_multi_select(sample.texts) or sample.is_dates:
        return None
    return find_multi_select(sample.name, _listed_cells(sample, setting))


def _listed_cells(sample: ColumnSample, setting: ColumnSetting) -> dict[str, float]:
    """The cells that may list options, with their counts."""
    codes = _codes_among_lists(sample, setting)
    return {str(cell): count for cell, count in sample.counts.items() if str(cell) not in codes}


def _codes_among_lists(sample: ColumnSample, setting: ColumnSetting) -> set[str]:
    codes = negative_codes(sample.counts) if setting.finds_missing_codes else set()
    return {str(code) for code in codes if level_key(code) not in setting.answers}


def _choose_number_formats(
    samples: list[ColumnSample], source: Source, options: ColumnOptions
) -> dict[str, tuple[str, ...]]:
    numeric = [sample for sample in samples if sample.may_be_numbers and not holds_personal_values(sample)]
    return choose_formats(numeric, source, options.decimal)


def _plan_column(
    plan: ColumnPlan, sample: ColumnSample, setting: ColumnSetting, source: Source, options: ColumnOptions
) -> ColumnPlan:
    if not setting.is_kind_by_name and (identifier := plan_identifier(plan, sample, source)):
        return identifier
    if plan.multi_select is not None:
        return _plan_options(plan, plan.multi_select, sample, setting)
    if setting.kind is not None and setting.role != "out":
        plan = plan_declared(plan, sample, setting, options)
    else:
        plan = plan_from_cells(plan, sample, setting, source, options)
    if plan.number_format is not None:
        plan = plan._replace(note=number_note(sample, plan.number_format) or plan.note)
    return with_expectation(plan, sample)


def _plan_options(plan: ColumnPlan, question: MultiSelect, sample: ColumnSample, setting: ColumnSetting) -> ColumnPlan:
    """A cell that only says "Don't know" or -99 is missing, and no option."""
    words = non_answers(sample.texts) if setting.finds_missing_codes else set()
    words |= _codes_among_lists(sample, setting)
    keys = set(map(level_key, words)) - setting.answers
    options = {name: option for name, option in question.options.items() if level_key(option) not in keys}
    return plan._replace(
        kind="multi-select",
        multi_select=question._replace(options=options),
        missing_values=plan.missing_values | keys,
        found_missing=(*plan.found_missing, *sorted(word for word in words if level_key(word) in keys)),
        reason=f"lists of options, split at {question.separator!r}",
    )


def _with_inferred_role(
    plan: ColumnPlan, sample: ColumnSample, setting: ColumnSetting, source: Source, bookkeeping: Mapping[str, str]
) -> ColumnPlan:
    """Leave out what describes the survey and not the respondent, unless the user named the column."""
    if setting.is_kind_by_name or setting.keeps_cells or plan.kind == "id":
        return plan
    if plan.name in bookkeeping:
        left_out_as, reason = BOOKKEEPING, bookkeeping[plan.name]
    elif setting.info.role == "weight":
        left_out_as, reason = SURVEY_WEIGHT, "the file's weight"
    elif plan.number_format and is_survey_weight(sample, source.names, is_from_platform=bool(bookkeeping)):
        left_out_as, reason = SURVEY_WEIGHT, "a survey weight, by its name and values"
    elif setting.info.role == "out":
        left_out_as, reason = _SET_ASIDE, "set aside by the file"
    elif setting.info.role == "describe":
        return plan._replace(role="describe")
    else:
        return plan
    if plan.date_format or plan.multi_select:
        plan = plan._replace(form="skip", kind="date" if plan.date_format else "categorical", multi_select=None)
    return plan._replace(role="out", left_out_as=left_out_as, reason=reason, note=None, found_missing=())


def _with_role(plan: ColumnPlan, setting: ColumnSetting) -> ColumnPlan:
    if setting.role == "out":
        return plan._replace(form="skip", role="out", kind=plan.kind or setting.kind, note=None, found_missing=())
    if plan.form == "skip":
        return plan._replace(role="out", found_missing=())
    return plan._replace(role=setting.role or plan.role)
