"""Clock text such as 1:02:03, and whether a column of it holds durations or times of day."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, TypeAlias

import polars as pl

Clock: TypeAlias = Literal["h:mm", "m:ss"]  # what a cell of two parts, such as 12:34, stands for

# Under a name that says nothing, clock text holds durations if this share of it is past 24:00,
_PAST_MIDNIGHT_SHARE = 0.01
# or if nearly all of it is in the hours in which little happens.
_NEARLY_ALL = 0.95
_SMALL_HOURS = 4
# A "finish time" is that of a race, not of a working day, if most of it is below this many hours.
_MOST = 0.5
_RACE_HOURS = 8
_HOURS_PER_DAY = 24

# The words of column names, in the order in which they decide.
_DURATION_WORDS = frozenset("duration durations dur dauer length elapsed spent delay runtime uptime downtime".split())
_TIME_SPENT = re.compile(r"(?:(?:avg|average|mean|median|total) )?time (?:to|on|in|since) (?!utc|gmt|local)")
_TIME_OF_DAY_WORDS = frozenset(
    "start started starts begin end ended ends arrival arrived arr departure departed dep open opens opened opening "
    "close closes closed closing created updated submitted scheduled timestamp clock until bedtime wake alarm "
    "sunrise sunset checkin checkout pickup dropoff login logout onset".split()
)
_ACTIVITY_WORDS = frozenset(
    "wait waiting waited handle handling aht talk hold wrap idle queue lap laptime split pace chip gun net total "
    "taken took worked overtime asleep slept played playtime hours hrs minutes mins seconds secs".split()
)
_RACE_WORDS = frozenset("finish finishing result race run marathon swim bike response resolution".split())
# What these measure takes hours, so 7:30 is seven and a half of them.
_HOUR_WORDS = frozenset("hours hrs hh hhmm sleep asleep slept shift worked overtime flight".split())
_MINUTE_WORDS = frozenset("ss mmss sec secs seconds".split())

_SIXTIETHS = r":[0-5][0-9]"
_CLOCK = rf"[0-9]+{_SIXTIETHS}(?:{_SIXTIETHS})?(?:[.,][0-9]+)?"
_AM_OR_PM = r"(?i)\s*[ap]\.?m\.?\s*$"
_WHOLE_CLOCK = rf"^\s*-?{_CLOCK}(?:\s*$|{_AM_OR_PM})"
_ENDS_IN_CLOCK = rf"^[^:]*{_CLOCK}[^:0-9]*$"

# These match a cell's template, in which # stands for each number.
_CLOCK_TEMPLATE = re.compile(r"#:#(?P<seconds>:#)?(?: ?(?P<unit>h|hrs?|hours|mins?|minutes)| ?(?P<half>[ap])\.?m\.?)?$")
_ISO_TEMPLATE = re.compile(r"(-?)p(?=t?#)(#y)?(#m)?(#w)?(#d)?(?:t(#h)?(#m)?(#s)?)?")
_ISO_UNITS = ("years", "months", "weeks", "days", "h", "min", "s")
ISO_START = "PT?"


def is_clock(text: pl.Series) -> pl.Series:
    """Whether each cell is clock text and no more: 12:34, 125:30:00 or 2:30 PM, but not 16:9."""
    return text.str.contains(_WHOLE_CLOCK)


def is_named_as_time_of_day(name_words: Sequence[str]) -> bool:
    """As "start_time" and "paid_at" are, and "departure_delay" and "time_to_close" are not."""
    if _is_named_as_duration(name_words):
        return False
    ends_in_preposition = list(name_words[-1:]) in (["at"], ["in"], ["out"], ["from"], ["to"])
    return ends_in_preposition or not _TIME_OF_DAY_WORDS.isdisjoint(name_words) or ("of", "day") in pairwise(name_words)


def are_durations(clocks: pl.Series, counts: pl.Series, name_words: Sequence[str]) -> bool:
    """`clocks` are a column's distinct cells of clock text, and `counts` how often each occurs."""
    if clocks.is_empty() or clocks.str.contains(_AM_OR_PM).any() or is_named_as_time_of_day(name_words):
        return False
    if _is_named_as_duration(name_words) or _ACTIVITY_WORDS.intersection(name_words):
        return True

    def share(is_counted: pl.Series) -> float:
        return float(counts.filter(is_counted).sum()) / float(counts.sum())

    hours = clocks.str.extract("([0-9]+)").cast(pl.Float64)
    is_past_midnight = (hours >= _HOURS_PER_DAY) & ~clocks.str.contains(r"^\s*24[:0\s]*$")
    if share(is_past_midnight) >= _PAST_MIDNIGHT_SHARE or share(hours < _SMALL_HOURS) >= _NEARLY_ALL:
        return True
    if _have_split_seconds(clocks):
        return True
    return bool(_RACE_WORDS.intersection(name_words)) and share(hours < _RACE_HOURS) > _MOST


def clock_of_durations(clocks: pl.Series, name_words: Sequence[str]) -> Clock:
    """Minutes and seconds, unless the name speaks of hours and no cell shows otherwise."""
    shows_seconds = clocks.str.contains(":.*:").any() or _have_split_seconds(clocks)
    if shows_seconds or _MINUTE_WORDS.intersection(name_words):
        return "m:ss"
    return "h:mm" if _HOUR_WORDS.intersection(name_words) else "m:ss"


def tidy_clocks(text: pl.Series) -> pl.Series:
    """With null for a cell whose colons are no clock's, and 0:30 PM for 12:30 PM, so that PM only adds hours."""
    has_colon = text.str.contains(":", literal=True)
    if not has_colon.any():
        return text
    text = text.str.replace(r"^\s*12:", "0:").zip_with(text.str.contains(_AM_OR_PM), text)
    return text.set(has_colon & ~text.str.contains(_ENDS_IN_CLOCK), None)


def is_afternoon(template: str) -> bool:
    match = _CLOCK_TEMPLATE.search(template)
    return match is not None and match["half"] == "p"


def spell_out(template: str, clock: Clock | None) -> str:
    """A template in lower case with its units named: "# h # min # s" for "#:#:#" and for "pt#h#m#s"."""
    if iso := _ISO_TEMPLATE.fullmatch(template):
        sign, *terms = iso.groups()
        return sign + " ".join(f"# {unit}" for term, unit in zip(terms, _ISO_UNITS, strict=True) if term)
    match = _CLOCK_TEMPLATE.search(template)
    if match is None:
        return template
    before = template[: match.start()]  # such as pandas' "# days "
    if match["seconds"]:
        return f"{before}# h # min # s"
    if match["unit"]:
        clock = "h:mm" if match["unit"].startswith("h") else "m:ss"
    elif match["half"] or "#" in before:
        clock = "h:mm"
    if clock is None:
        return template
    return before + ("# h # min" if clock == "h:mm" else "# min # s")


def _is_named_as_duration(name_words: Sequence[str]) -> bool:
    return bool(_TIME_SPENT.match(" ".join(name_words))) or not _DURATION_WORDS.isdisjoint(name_words)


def _have_split_seconds(clocks: pl.Series) -> bool:
    """As 1:23.4 has. No one writes a time of day with tenths of a minute."""
    return clocks.str.contains("^[^:]*:[0-9]+[.,]").any()
