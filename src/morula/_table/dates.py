"""Recognising dates, and counting their days when a user wants them as numbers."""

import datetime
import re
from typing import NamedTuple

import numpy as np
import polars as pl

from morula._types import Array
from morula.errors import MorulaError

# About 820 years. A date further from 1970 comes from a wrong format, as when %Y takes 24 for the year 24.
MAX_DAYS_FROM_1970 = 300_000

# Text of another length is not matched against the patterns.
_MIN_DATE_LENGTH = 4
_MAX_DATE_LENGTH = 59

_MIN_DATE_NUMBERS = 3  # fewer distinct numbers are never taken for dates
_FIRST_PACKED_DATE = 1900_01_01
_LAST_PACKED_DATE = 2100_12_31
_PACKED = "%Y%m%d"
ISO_FORMAT = "%Y-%m-%d"
EPOCH = datetime.date(1970, 1, 1)  # dates are held as days since this one


class _Clock(NamedTuple):
    """Dates as a count. Numbers between `lowest` and `highest` are such dates if the column's name says so."""

    lowest: float
    highest: float
    per_day: float
    at_epoch: float = 0


_CLOCKS = {
    "spreadsheet days": _Clock(7e3, 6e4, 1, at_epoch=25_569),  # 1919 to 2064
    "unix seconds": _Clock(6e8, 3e9, 86_400),  # 1989 to 2065
    "unix milliseconds": _Clock(6e11, 3e12, 86_400_000),
}

_MONTH = r"(?:jan|feb|mar|mär|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_DAY = r"(?:0?[1-9]|[12]\d|3[01])"
_YEAR = r"[12]\d{3}"
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?\s*(?:[ap]m)?\s*(?:z|utc|[+-]\d\d:?(?:\d\d)?)?"
_CALENDAR_DATES = [
    rf"{_YEAR}[-/.]{_DAY}[-/.]{_DAY}",  # 2024-01-31
    rf"{_DAY}[-/.]{_DAY}[-/.]{_YEAR}",  # 31.01.2024
    rf"{_DAY}/{_DAY}/\d\d|(?=\d\d.\d\d){_DAY}[-.]{_DAY}[-.]\d\d",  # 1/31/24 or 31.01.24, but not the version 1.2.10
    rf"{_DAY}(?:st|nd|rd|th|\.)?[- /]?{_MONTH},?[- /]?(?:{_YEAR}|\d\d)",  # 31st January 2024
    rf"{_MONTH}[- ](?:{_DAY}(?:st|nd|rd|th)?,? )?{_YEAR}",  # January 31, 2024
    rf"{_YEAR}[-/](?:0[1-9]|1[0-2])",  # 2024-01
]
_CALENDAR_DATE = "|".join(_CALENDAR_DATES)
_WEEKDAY = r"[a-z]+day,? |[a-z]{3}, "
_DATE = re.compile(rf"(?:{_WEEKDAY})?(?:{_CALENDAR_DATE})(?:[t ,]+{_TIME})?|{_TIME}", re.IGNORECASE)
_TIME_OF_DAY_SUFFIX = r"(?i)[t ,]+\d{1,2}:\d\d.*$"

_DATE_WORDS = frozenset(
    "date datum fecha timestamp dob birthday born since signup "
    "joined created updated opened closed registered hired started ended".split()
)

# Of the formats that give the same dates, the first is kept.
_FORMATS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"),
    *("%d/%m/%y", "%m/%d/%y", "%d-%m-%y", "%m-%d-%y", "%d.%m.%y", "%m.%d.%y"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y", "%m.%d.%Y"),
    *("%d %B %Y", "%d-%B-%y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y"),
    *("%Y-%m", "%Y/%m", "%B %Y"),
]


def is_date(word: str) -> bool:
    """Whether it is a date, a time of day, or both."""
    return _MIN_DATE_LENGTH <= len(word) <= _MAX_DATE_LENGTH and _DATE.fullmatch(word.strip()) is not None


def date_number_format(distinct: Array, name_words: list[str]) -> str | None:
    """How sorted numbers are dates: as 20240131 or, if the name says so, as counted days or seconds. None if not."""
    if len(distinct) < _MIN_DATE_NUMBERS:
        return None
    lowest, highest = distinct[0], distinct[-1]
    if lowest >= _FIRST_PACKED_DATE and highest <= _LAST_PACKED_DATE:
        return _PACKED if _have_months_and_days(distinct) else None
    for form, clock in _CLOCKS.items():
        if clock.lowest < lowest and highest < clock.highest and _is_named_as_date(name_words):
            return form
    return None


def is_number_format(form: str) -> bool:
    return form == _PACKED or form in _CLOCKS


def _have_months_and_days(packed: Array) -> bool:
    """Whether every number ends in a month and a day, as 20240131 does."""
    months = packed // 100 % 100
    days = packed % 100
    is_valid = (months >= 1) & (months <= 12) & (days >= 1) & (days < 32)
    return bool(is_valid.all())


def _is_named_as_date(name_words: list[str]) -> bool:
    """As "signup_date" and "paid_at" are."""
    return not _DATE_WORDS.isdisjoint(name_words) or name_words[-1:] in (["at"], ["on"])


def days_since_1970(text: pl.Series, form: str) -> Array:
    """Dates in the strftime format `form`, as floats. NaN where the text is no date. The time of day is left out."""
    if form in _CLOCKS:
        counts = text.cast(pl.Float64, strict=False).to_numpy()
        days: Array = np.floor((counts - _CLOCKS[form].at_epoch) / _CLOCKS[form].per_day)
        return days
    return _parse(_without_time(text), form).cast(pl.Float64).to_numpy()


def parse_dates(text: pl.Series, form: str) -> Array:
    """Like `days_since_1970`, but typed dates arrive in ISO form, whatever form the column had at fit."""
    iso_days = text.str.head(len("1970-01-01")).str.to_date(ISO_FORMAT, strict=False).to_physical()
    days = iso_days.cast(pl.Float64).to_numpy(writable=True)
    others = np.flatnonzero(~(days > -MAX_DAYS_FROM_1970) & text.is_not_null().to_numpy())
    if len(others):
        days[others] = days_since_1970(text.gather(others), form)
    return days


def _without_time(text: pl.Series) -> pl.Series:
    return text.str.replace(_TIME_OF_DAY_SUFFIX, "").str.strip_chars().str.strip_suffix(".0")


def _parse(text: pl.Series, form: str) -> pl.Series:
    return text.str.to_date(form, strict=False).to_physical()


def possible_date_formats(text: pl.Series) -> list[str]:
    """The formats that parse most of the cells. There are several only if they give different dates."""
    dates = _without_time(text.drop_nulls())
    days = {}
    n_parsed = {}
    for form in _FORMATS:
        days[form] = _parse(dates, form)
        n_parsed[form] = int(days[form].is_between(-MAX_DAYS_FROM_1970, MAX_DAYS_FROM_1970).sum())
        if form == ISO_FORMAT and n_parsed[form] == len(dates):
            return [form]
    most_parsed = max(n_parsed.values())
    best, *rivals = [form for form in _FORMATS if n_parsed[form] == most_parsed]
    return [best, *(rival for rival in rivals if not days[best].equals(days[rival]))] if most_parsed else []


def infer_date_format(name: str, text: pl.Series) -> str:
    """The format that parses most of the cells. Refused if another parses as many, to other dates."""
    formats = possible_date_formats(text)
    if len(formats) != 1:
        raise MorulaError(
            f"The dates of column {name!r}, such as {text.drop_nulls()[0]!r}, do not show which part is the day. "
            "Give their format, such as `date_format='%d/%m/%Y'`."
        )
    return formats[0]
