"""Whether a sample can stand for its column. If not, the column is counted over all rows before it is planned."""

import numpy as np
import polars as pl

from morula._table.cells import as_text
from morula._table.dates import date_number_format, possible_date_formats
from morula._table.formats import sample_shows_format
from morula._table.identifiers import DOTTED_CODE_WORDS, identifies_a_person, is_named_as_identifier
from morula._table.numbers import NumberFormat
from morula._table.personal import may_be_personal
from morula._table.sample import FEW_NUMBERS, ColumnSample
from morula._table.schema import Kind
from morula._table.source import Source
from morula._table.survey_weight import may_be_survey_weight

_ENOUGH_CELLS = 200  # a share of fewer sampled cells is too rough to go by
_CLEARLY_FEW = 0.25  # a sampled share this far below the rules' one half is on the same side in every sample
_CLEARLY_DATES = 0.95  # likewise, this far above the share that makes a column dates
_DISTINCT_SHARE_OF_NAMED_ID = 0.5  # under an identifier's name, so many distinct numbers may number the rows
_LONG_NUMBER = 1e7  # whole numbers from here up may be phone, card or national numbers


def is_conclusive(sample: ColumnSample, source: Source, declared: Kind | None, *, parses_dates: bool) -> bool:
    """Whether any other sample of the column would lead to the same plan."""
    if sample.is_complete:
        return True
    if declared == "multi-select":
        return False
    if sample.is_typed and (source.is_bare_array or declared):
        return True
    if sample.n_cells < _ENOUGH_CELLS:
        return False
    if declared is None and may_be_personal(sample.name_words):
        return _has_one_row_per_person(sample, source)
    if sample.date_share:
        if declared is not None or sample.date_share < _CLEARLY_DATES or sample.may_be_durations:
            return False
        return not parses_dates or len(possible_date_formats(sample.words)) <= 1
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
    """Whether numbers can be neither dates, dotted codes, survey weights nor identifiers."""
    sample.number_format = NumberFormat(sample.plain_mark or ".", extended=True)
    distinct = sample.parsed.distinct
    if date_number_format(distinct, sample.name_words) or DOTTED_CODE_WORDS.intersection(sample.name_words):
        return False
    if not sample.is_whole:
        return not may_be_survey_weight(sample)
    distinct_share = _DISTINCT_SHARE_OF_NAMED_ID if is_named_as_identifier(sample) else 1
    may_number_rows = sample.n_distinct >= distinct_share * sample.n_cells
    return not may_number_rows and bool(abs(distinct).max(initial=0) < _LONG_NUMBER)
