"""Recognising dates, and counting their days when a user wants them as numbers."""

import re

import polars as pl

from morula._types import Array
from morula.errors import MorulaError

_MONTH = r"(?:jan|feb|mar|mär|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_DAY = r"(?:0?[1-9]|[12]\d|3[01])"
_YEAR = r"[12]\d{3}"
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?\s*(?:[ap]m)?\s*(?:z|utc|[+-]\d\d:?(?:\d\d)?)?"
_DAYS = [
    rf"{_YEAR}[-/.]{_DAY}[-/.]{_DAY}",
    rf"{_DAY}[-/.]{_DAY}[-/.]{_YEAR}",
    rf"{_DAY}/{_DAY}/\d\d|(?=\d\d.\d\d){_DAY}[-.]{_DAY}[-.]\d\d",
    rf"{_DAY}(?:st|nd|rd|th|\.)?[- /]?{_MONTH},?[- /]?(?:{_YEAR}|\d\d)",
    rf"{_MONTH}[- ](?:{_DAY}(?:st|nd|rd|th)?,? )?{_YEAR}",
    rf"{_YEAR}[-/](?:0[1-9]|1[0-2])",
]
_DATE = re.compile(rf"(?:[a-z]+day,? |[a-z]{{3}}, )?(?:{'|'.join(_DAYS)})(?:[t ,]+{_TIME})?|{_TIME}", re.IGNORECASE)

_DATE_WORDS = {"date", "datum", "fecha", "timestamp", "dob", "birthday", "born", "since", "signup"}
_DATE_WORDS |= {"joined", "created", "updated", "opened", "closed", "registered", "hired", "started", "ended"}

_FORMATS = [
    *(f"%Y{mark}%m{mark}%d" for mark in "-/."),
    *(mark.join((*order, year)) for year in ("%y", "%Y") for mark in "/-." for order in (("%d", "%m"), ("%m", "%d"))),
    *("%d %B %Y", "%d-%B-%y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y"),
]


def is_date(word: str) -> bool:
    return 3 < len(word) < 60 and _DATE.fullmatch(word.strip()) is not None


def are_date_numbers(distinct: Array, name_words: list[str]) -> bool:
    """Whether sorted numbers are dates: as 20240131 or, if the name says so, as a spreadsheet's days or Unix time."""
    if len(distinct) < 3:
        return False
    low, high = distinct[0], distinct[-1]
    if low >= 19_000_101 and high <= 21_001_231:
        return bool(((distinct // 100 % 100 - 1) % 100 < 12).all() and ((distinct % 100 - 1) % 100 < 31).all())
    in_range = any(least < low and high < most for least, most in ((7e3, 6e4), (6e8, 3e9), (6e11, 3e12)))
    return in_range and bool(_DATE_WORDS.intersection(name_words) or name_words[-1:] in (["at"], ["on"]))


def days_since_1970(text: pl.Series, form: str) -> Array:
    """NaN where the text is no date. The time of day is left out."""
    day = text.str.replace(r"(?i)[t ,]+\d{1,2}:\d\d.*$", "").str.strip_chars()
    return day.str.to_date(form, strict=False).cast(pl.Int32).cast(pl.Float64).to_numpy()


def date_format(name: str, text: pl.Series) -> str:
    """The format that reads most of the cells."""
    readings = {form: pl.Series(days_since_1970(text, form), nan_to_null=True) for form in _FORMATS}
    # %Y takes the 24 of 01/02/24 for the year 24.
    counts = {form: int(days.is_between(-300_000, 300_000).sum()) for form, days in readings.items()}
    best, *rivals = [form for form, count in counts.items() if count == max(counts.values())]
    if not counts[best] or any(not readings[best].equals(readings[rival]) for rival in rivals):
        raise MorulaError(
            f"The dates of column {name!r}, such as {text.drop_nulls()[0]!r}, do not show which part is the day. "
            "Give --date-format, such as %d/%m/%Y (date_format= in Python)."
        )
    return best
