"""Telling a survey's weight from the weight of a body or a parcel."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from morula._table.numbers import parse_numbers
from morula._table.sample import ColumnSample, name_words

_WEIGHT = r"(?:weights?|wei?ght|wgts?|wght|wts?)"
_KIND_OF_WEIGHT = (
    r"(?:survey|svy|sampling|design|post_?strat\w*|raked?|raking|rim|respondent|resp|calibrat\w+|population|pop|"
    r"replicate|longitudinal|cross_?sectional|panel|analysis|nonresponse|fnl)"
)
# On a name's words, joined by underscores.
_SURELY_SURVEY = re.compile(
    rf"{_KIND_OF_WEIGHT}_?{_WEIGHT}(?:_\w+)?|{_WEIGHT}_?{_KIND_OF_WEIGHT}|[pd]weight|anweight|pspwght|wtss\w*|"
    r"(?:per|hh|final|llcp)wt|finalwgt|wt(?:mec|int)(?:_yr|prp)|wtfa(?:_\w+)?"
)
_PERHAPS_SURVEY = re.compile(
    rf"(?:(?:final|sample|case|person|hh|household|main|norm\w*|scaled|trimmed|w)_?)?{_WEIGHT}"
    r"(?:_?(?:final|var|factor|main|all|norm\w*|w|wave))?|weighting|gewicht|poids|peso|pond\w*"
)
_QUESTION_NAME = re.compile(r"(?:q|qn|question)[ _]?\d.*|.*\?.*", re.IGNORECASE)
_RESPONDENT_WORDS = frozenset({"respondent", "resp", "respid", "caseid", "response"})
_SIZE_WORDS = frozenset("height length width depth diameter volume bmi carat price".split())

_MIN_QUESTIONS = 3  # columns that are named as questions, for a table to be a survey
_MEAN_TOLERANCE = 0.03  # survey weights are scaled to a mean of 1
_MEAN_IN_A_SURVEY = (0.5, 2.0)  # which a part of the sample may miss by this much


def may_be_survey_weight(sample: ColumnSample) -> bool:
    """By its name alone."""
    name = "_".join(sample.name_words)
    return bool(_SURELY_SURVEY.fullmatch(name) or _PERHAPS_SURVEY.fullmatch(name))


def is_survey_weight(sample: ColumnSample, table_names: Sequence[str], *, is_from_platform: bool) -> bool:
    """For a column of numbers."""
    if not may_be_survey_weight(sample) or sample.parsed.distinct.min(initial=0) < 0 or sample.number_format.unit:
        return False
    if _SURELY_SURVEY.fullmatch("_".join(sample.name_words)):
        return True
    if sample.is_whole:
        return False
    mean = _mean(sample)
    table_words = {word for name in table_names for word in name_words(name)}
    n_questions = sum(_QUESTION_NAME.fullmatch(name) is not None for name in table_names)
    if is_from_platform or n_questions >= _MIN_QUESTIONS or not _RESPONDENT_WORDS.isdisjoint(table_words):
        return _MEAN_IN_A_SURVEY[0] <= mean <= _MEAN_IN_A_SURVEY[1]
    tolerance = _MEAN_TOLERANCE + sample.n_cells**-0.5
    return bool(abs(mean - 1) <= tolerance) and _SIZE_WORDS.isdisjoint(table_words)


def _mean(sample: ColumnSample) -> float:
    numbers = parse_numbers(pl.Series(list(map(str, sample.counts))), sample.number_format)
    counts = np.array(list(sample.counts.values()))
    is_number = ~np.isnan(numbers)
    return float(np.average(numbers[is_number], weights=counts[is_number]))
