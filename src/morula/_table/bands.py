"""Bands of numbers, such as "Under 18", "18-24" and "65+", and the dates that a spreadsheet makes of some."""

import re
from collections.abc import Collection
from functools import lru_cache
from itertools import pairwise, product
from math import inf
from typing import NamedTuple

from morula._table.labels import plain_text
from morula._table.opt_outs import find_opt_outs
from morula._table.scale_words import MONTHS, NUMBER_WORDS, SECONDS_IN
from morula._table.spans import Span, rising_order

_CACHED_COLUMNS = 256  # the items of a survey share their answers
_MAX_BANDS = 60
_MAX_BAND_LENGTH = 100  # characters
_MAX_DATES = 8  # each may have two readings, and every combination is tried
_MIN_BANDS_WITH_DATES = 3
_MAX_GAP = 1  # between two bands that meet, as 18-24 and 25-34 do
_ROUND = 5  # bands that do not meet still start at, or just after, a multiple of this

_MULTIPLIERS = {
    "k": 1e3,
    "thousand": 1e3,
    "lakh": 1e5,
    "million": 1e6,
    "mn": 1e6,
    "mio": 1e6,
    "billion": 1e9,
    "bn": 1e9,
}
_BELOW = frozenset("< under below less fewer lt le lte up upto younger lower shorter max maximum within before".split())
_ABOVE = frozenset("> + over above more greater gt ge gte plus older higher longer least after".split())
_BETWEEN = frozenset("- to and or but through thru < .".split())
_FILLERS = frozenset("= than at from between of old age aged ago about x inclusive".split())
_NO_UNIT = _BELOW | _ABOVE | _BETWEEN | _FILLERS
_SINGULARS = {"children": "child", "people": "person"}

_CURRENCY = re.compile(r"(?:us|ca|au|nz|[acr])?\$|[€£¥₹]|\b(?:usd|eur|gbp|chf|inr|rs)(?![a-z])")
_THOUSANDS_OR_MONEY = re.compile(rf"{_CURRENCY.pattern}|\d ?k\b")
_NOTHING = re.compile(r"none|never|nothing|no (?:income|experience|children|kids|employees)")
_INTERVAL = re.compile(r"[\[(\]] ?([-+$\d.i].*?) ?[\])\[]")
_TWO_ENDS = re.compile(r"(.+?)(?:, |; ?)(.+)|(-?[^,-]+),(-?[^,-]+)")  # in an interval: "1,000, 2,000" or "100,200"
_NAMED_BAND = re.compile(r"[a-z][a-z -]*\((.*\d.*)\)")  # Teen (13-19)
_NUMBER_WORD = re.compile(rf"\b(?:{'|'.join(NUMBER_WORDS)})\b")
_ARTICLE = re.compile(r"(^|than |under |over |to )an? (?=year|month|week|day|hour|minute)")
_MINUS = re.compile(r"(^|[-<>=] ?|\b(?:to|and|than|under|below|over|above) )-(?=\d|inf)")
_NEGATED_BOUND = re.compile(r"\b(?:not? more than|at most)\b")
_DIGITS = r"\d{1,3}(?:[ ']\d{3})+(?!\d)|\d+(?:[.,]\d+)*(?:e\+\d\d)?|(?<![a-z])inf\b"
_AMOUNT = re.compile(rf"(~?)({_DIGITS})(?: ?({'|'.join(_MULTIPLIERS)})\b)?(\+?)(?: ?({'|'.join(SECONDS_IN)})s?\b)?")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([.,])\d{2,3})?(?:([.,])\d{3})*(?<=[.,]\d{3})")
_DECADE = re.compile(r"([1-9]\d{0,2}0)'?s\b")
_TOKEN = re.compile(r"[^\W\d]+|[^\s,]")

_MONTH_NUMBERS = {month[:3]: number for number, month in enumerate(MONTHS, start=1)}
_MONTH = rf"(?P<name>{'|'.join(_MONTH_NUMBERS)})"
_MIDNIGHT = r"(?:[ t]0?0:00(?::00(?:\.0+)?)?)?"
_DATE_FORMS = [
    re.compile(form)
    for form in (
        rf"(?P<first>\d\d?)[-. ]+{_MONTH}(?:[- ](?P<year>\d\d|\d{{4}}))?",
        rf"{_MONTH}[-. ]+(?P<first>\d\d?)",
        rf"(?P<first>\d\d?)[/.](?P<second>\d\d?)[/.](?P<year>\d\d|\d{{4}}){_MIDNIGHT}",
        rf"(?P<year>\d{{4}})-(?P<first>\d\d)-(?P<second>\d\d){_MIDNIGHT}",
    )
]


class _Amount(NamedTuple):
    number: float
    multiplier: float | None
    seconds: int | None  # in its unit, if that is one of time


class _Band(NamedTuple):
    span: Span
    unit: frozenset[str] = frozenset()  # the words that are neither number, bound nor time
    times: frozenset[int] = frozenset()  # its units of time, in seconds


def rank_bands(texts: Collection[str]) -> list[str] | None:
    """Plain texts from low to high, if they are bands of one quantity that do not overlap."""
    dates = _dates_as_bands(texts)
    texts_by_band = {dates.get(text, text): text for text in texts}
    order = rising_order(_spans_of_bands(texts_by_band))
    return [texts_by_band[band] for band in order] if order else None


def bands_saved_as_dates(words: Collection[str]) -> dict[str, str]:
    """From each word that a spreadsheet made of a band, such as "9-May", to the band that it was: "5-9"."""
    if len(words) > _MAX_BANDS or any(len(word) > _MAX_BAND_LENGTH for word in words):
        return {}
    if not any(character.isdigit() for word in words for character in word):
        return {}
    return dict(_saved_as_dates(frozenset(words)))


@lru_cache(maxsize=_CACHED_COLUMNS)
def _saved_as_dates(words: frozenset[str]) -> dict[str, str]:
    texts = {word: plain_text(word) for word in sorted(words)}
    distinct = set(texts.values())
    bands = _dates_as_bands(distinct - find_opt_outs(distinct).keys())
    return {word: bands[text] for word, text in texts.items() if text in bands}


def _spans_of_bands(texts: Collection[str]) -> dict[str, Span] | None:
    """Each band's span, if they have an order. The mark in 20.000 groups thousands, unless only decimals fit."""
    has_millions = any(map(_THOUSANDS_OR_MONEY.search, texts))  # elsewhere "m" may be metres or months
    for groups_thousands in (True, False):
        bands = {}
        for text in texts:
            band = _read_band(_in_digits(text, has_millions), groups_thousands)
            if band is None:
                break
            bands[text] = band
        else:
            spans = _on_one_line(bands)
            if spans and rising_order(spans) and _look_like_bands(bands):
                return spans
    return None


def _in_digits(text: str, has_millions: bool) -> str:
    """A band in fewer forms: with digits for numbers, no currency or brackets, and ~ for a minus."""
    if _NOTHING.fullmatch(text):
        return "0"
    if named := _NAMED_BAND.fullmatch(text):
        text = named[1]
    if interval := _INTERVAL.fullmatch(text):
        ends = _TWO_ENDS.fullmatch(interval[1])
        text = " to ".join(filter(None, ends.groups())) if ends else interval[1]
    text = _CURRENCY.sub("", text).strip()
    text = _NUMBER_WORD.sub(lambda word: str(NUMBER_WORDS[word[0]]), _ARTICLE.sub(r"\g<1>1 ", text))
    text = _DECADE.sub(lambda decade: f"{decade[1]}-{int(decade[1]) + 9}", text)
    if has_millions:
        text = re.sub(r"(?<=\d) ?m\b", " million", text)
        text = re.sub(r"(?<=\d) ?b\b", " billion", text)
    return _MINUS.sub(r"\1~", _NEGATED_BOUND.sub("<", text))


def _read_band(text: str, groups_thousands: bool) -> _Band | None:
    if text == "more":  # than the highest number, wherever that is
        return _Band(Span(inf, inf))
    matches = list(_AMOUNT.finditer(text))
    if len(matches) not in (1, 2) or text == "00s":  # which may come before the 90s or after them
        return None
    try:
        amounts = [_read_amount(match, groups_thousands) for match in matches]
    except ValueError:  # such as 1.2.3
        return None
    tokens = set(_TOKEN.findall(_AMOUNT.sub(r" \4 ", text)))
    span: Span | None
    if len(amounts) == 1:
        span = _span_of_one(amounts[0], tokens)
    elif _is_range(text, *matches):
        span = _span_of_two(amounts[0], amounts[1], is_open=text.endswith(("+", "or more", "or older")))
    else:
        return None
    if span is None:
        return None
    unit = frozenset(_SINGULARS.get(token, token.removesuffix("s")) for token in tokens - _NO_UNIT)
    return _Band(span, unit, frozenset(amount.seconds for amount in amounts if amount.seconds))


def _read_amount(match: re.Match[str], groups_thousands: bool) -> _Amount:
    minus, digits, multiplier, _, time = match.groups()
    digits = digits.replace(" ", "").replace("'", "")
    if groups_thousands and _GROUPED.fullmatch(digits):
        digits = digits.replace(",", "").replace(".", "")
    elif "," in digits and "." in digits:  # the first of the two marks groups thousands
        digits = digits.replace(min(",.", key=digits.index), "")
    number = float(digits.replace(",", "."))
    return _Amount(-number if minus else number, _MULTIPLIERS.get(multiplier), SECONDS_IN.get(time))


def _is_range(text: str, first: re.Match[str], second: re.Match[str]) -> bool:
    """Whether a word such as "to" joins two amounts, and they are not the tail of a code such as AB-10-20."""
    between = text[first.end() : second.start()]
    is_code = re.search(r"[^\W\d]-?$", text[: first.start()]) and not text.startswith("age")
    return not is_code and not _BETWEEN.isdisjoint(_TOKEN.findall(between))


def _size(amount: _Amount) -> float:
    return amount.number * (amount.multiplier or 1) * (amount.seconds or 1)


def _span_of_one(amount: _Amount, tokens: set[str]) -> Span:
    size = _size(amount)
    if tokens & _ABOVE or tokens >= {"and", "up"}:
        return Span(size, inf)
    return Span(-inf, size) if tokens & _BELOW else Span(size, size)


def _span_of_two(low: _Amount, high: _Amount, is_open: bool) -> Span | None:
    """A unit that stands once is that of both ends, as in "1-2 years" and "75-125k", but not in "500-1k"."""
    low = low._replace(seconds=low.seconds or high.seconds)
    high = high._replace(seconds=high.seconds or low.seconds)
    if low.multiplier is None and low.number < high.number:
        low = low._replace(multiplier=high.multiplier)
    if _size(low) >= _size(high):  # a score such as 2-1
        return None
    return Span(_size(low), inf if is_open else _size(high))


def _on_one_line(bands: dict[str, _Band]) -> dict[str, Span] | None:
    """The spans in one unit, or None if the bands measure different things."""
    units = {band.unit for band in bands.values() if band.unit}
    times = {seconds for band in bands.values() for seconds in band.times}
    if len(units) > 1 or (times and any(band.unit and not band.times for band in bands.values())):
        return None
    has_zero = any(band.span == (0, 0) for band in bands.values())
    highest = max(end for band in bands.values() for end in (0, *band.span) if end < inf)
    spans = {}
    for text, band in bands.items():
        low, high = band.span
        if times and not band.times and band.span != (0, 0):
            if len(times) > 1:
                return None
            low, high = low * max(times), high * max(times)  # "18-24" beside "65 years or older"
        if has_zero and low == -inf and high > 0:  # "Less than 5" beside "None"
            low = 0
        spans[text] = Span(highest if low == inf else low, high)
    return spans


def _look_like_bands(bands: dict[str, _Band]) -> bool:
    """Whether the levels cut up a line. Plain numbers do not, nor do phone numbers that happen not to overlap."""
    spans = sorted(band.span for band in bands.values())
    if spans[0].low == -inf or spans[-1].high == inf or len({band.times for band in bands.values() if band.times}) > 1:
        return True
    if all(span.low == span.high for span in spans):
        return all(text in NUMBER_WORDS or text == "none" for text in bands)
    if any(band.times or _CURRENCY.search(text) for text, band in bands.items()):
        return True
    half_of_them_meet = 2 * _n_joints(spans) >= len(spans) - 1
    return half_of_them_meet or all(map(_has_round_ends, spans))


def _has_round_ends(span: Span) -> bool:
    """As 20-29 and 21-30 have."""
    return span.low % _ROUND in (0, 1) and span.high % _ROUND in (0, _ROUND - 1)


def _meet(lower: Span, upper: Span) -> bool:
    return 0 <= upper.low - lower.high <= _MAX_GAP


def _dates_as_bands(texts: Collection[str]) -> dict[str, str]:
    """The one reading of the dates by which they fill the gaps between the other bands."""
    readings = {text: spans for text in texts if (spans := _readings_of_date(text))}
    others = [text for text in texts if text not in readings]
    if not 0 < len(readings) <= _MAX_DATES or len(texts) < _MIN_BANDS_WITH_DATES:
        return {}
    bands = [_read_band(_in_digits(text, has_millions=False), groups_thousands=True) for text in others]
    # A band that became a date had no unit, so the others are compared without theirs.
    known = [Span(*(end / max(band.times, default=1) for end in band.span)) for band in bands if band]
    if len(known) < len(others) or all(span.low == span.high for span in known):
        return {}
    fitting = [spans for spans in product(*readings.values()) if _fill_gaps(spans, known)]
    if len(fitting) > 1:
        most = max(_n_joints([*spans, *known]) for spans in fitting)
        fitting = [spans for spans in fitting if _n_joints([*spans, *known]) == most]
    if len(fitting) != 1:
        return {}
    return {text: f"{span.low}-{span.high}" for text, span in zip(readings, fitting[0], strict=True)}


def _readings_of_date(text: str) -> set[Span]:
    """The bands that a date may have been: a month and a day in either order, or a month and a year."""
    match = next(filter(None, (form.fullmatch(text) for form in _DATE_FORMS)), None)
    if match is None:
        return set()
    fields = match.groupdict()
    other = _MONTH_NUMBERS[fields["name"]] if "name" in fields else int(fields["second"])
    low, high = sorted((int(fields["first"]), other))
    readings = {Span(low, high)}
    if fields.get("year") and low == 1:  # 10-14 as the first of October 2014
        readings.add(Span(high, int(fields["year"]) % 100))
    return {span for span in readings if span.low < span.high}


def _fill_gaps(dates: tuple[Span, ...], known: list[Span]) -> bool:
    """Whether no date overlaps another level, each meets one, and some date meets a band that was spared."""
    every = [*dates, *known]
    if any(date.low < span.high and span.low < date.high for at, date in enumerate(dates) for span in every[at + 1 :]):
        return False
    return all(_meets_any(date, every) for date in dates) and any(_meets_any(date, known) for date in dates)


def _meets_any(span: Span, others: list[Span]) -> bool:
    return any(_meet(span, other) or _meet(other, span) for other in others)


def _n_joints(spans: list[Span]) -> int:
    return sum(_meet(lower, upper) for lower, upper in pairwise(sorted(spans)))
