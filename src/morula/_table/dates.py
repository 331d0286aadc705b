"""Recognising dates, and counting their days when a user wants them as numbers."""

import re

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
# Numbers within one of these ranges are dates if the column's name says so.
_DATE_NUMBER_RANGES = (
    (7e3, 6e4),  # a spreadsheet's days, 1919 to 2064
    (6e8, 3e9),  # Unix seconds, 1989 to 2065
    (6e11, 3e12),  # Unix milliseconds
)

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
]


def is_date(word: str) -> bool:
    """Whether it is a date, a time of day, or both."""
    return _MIN_DATE_LENGTH <= len(word) <= _MAX_DATE_LENGTH and _DATE.fullmatch(word.strip()) is not None


def are_date_numbers(distinct: Array, name_words: list[str]) -> bool:
    """Whether sorted numbers are dates: as 20240131 or, if the name says so, as a spreadsheet's days or Unix time."""
    if len(distinct) < _MIN_DATE_NUMBERS:
        return False
    lowest, highest = distinct[0], distinct[-1]
    if lowest >= _FIRST_PACKED_DATE and highest <= _LAST_PACKED_DATE:
        return _have_months_and_days(distinct)
    in_range = any(start < lowest and highest < end for start, end in _DATE_NUMBER_RANGES)
    return in_range and _is_named_as_date(name_words)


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
    without_time = text.str.replace(_TIME_OF_DAY_SUFFIX, "").str.strip_chars()
    dates = without_time.str.to_date(form, strict=False)
    return dates.cast(pl.Int32).cast(pl.Float64).to_numpy()


def infer_date_format(name: str, text: pl.Series) -> str:
    """The format that parses most of the cells. Refused if another parses as many, to other dates."""
    days = {}
    n_parsed = {}
    for form in _FORMATS:
        days[form] = pl.Series(days_since_1970(text, form), nan_to_null=True)
        n_parsed[form] = int(days[form].is_between(-MAX_DAYS_FROM_1970, MAX_DAYS_FROM_1970).sum())
    most_parsed = max(n_parsed.values())
    best, *rivals = [form for form in _FORMATS if n_parsed[form] == most_parsed]
    if not most_parsed or any(not days[best].equals(days[rival]) for rival in rivals):
        raise MorulaError(
            f"The dates of column {name!r}, such as {text.drop_nulls()[0]!r}, do not show which part is the day. "
            "Give their format, such as `date_format='%d/%m/%Y'`."
        )
    return best
