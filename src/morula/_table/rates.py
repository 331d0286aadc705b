"""How often something happens, from wordings such as "Once a week" and "2-3 times a month"."""

import re

from morula._table.opt_outs import NEVER_USED
from morula._table.scale_words import NUMBER_WORDS, SECONDS_IN
from morula._table.spans import Span

_NUDGE = 0.01  # "less than weekly" is this share below weekly, so that it lies above any rarer rate

# Each wording that holds no count, as one that does.
_SAME_AS = {
    "hourly": "once an hour",
    "daily": "once a day",
    "everyday": "once a day",
    "biweekly": "every 2 weeks",
    "bi weekly": "every 2 weeks",
    "fortnightly": "every 2 weeks",
    "weekly": "once a week",
    "monthly": "once a month",
    "quarterly": "once a quarter",
    "yearly": "once a year",
    "annually": "once a year",
    "most days": "4 6 days a week",
    "every other": "every 2",
}
_VAGUE_COUNTS = {
    "couple": Span(2, 2),
    "few": Span(2, 4),
    "several": Span(2, 4),
    "multiple": Span(2, 4),
    "many": Span(4, 4),
}
_RAREST = frozenset({"rarely", "seldom", "less often", "less frequently", "hardly ever", "almost never"})

_WITHOUT_COUNT = re.compile(rf"\b(?:{'|'.join(_SAME_AS)})\b")
_FILLER = re.compile(r"\b(?:about|around|approximately|roughly|only|of|a(?= few| couple)|often(?= than)|or so) ?")
_NUMBER = rf"(?:\d{{1,3}}|{'|'.join(NUMBER_WORDS)})"
_COUNT = rf"(?:{_NUMBER}(?: (?:to |or )?{_NUMBER})?|{'|'.join(_VAGUE_COUNTS)})"
_RATE = re.compile(
    r"(?:(?P<below>less than|fewer than|almost|nearly) |(?P<above>more than) |at least )?"
    rf"(?:(?P<times>{_COUNT})(?: or more)?(?: ?x| times?| days?)?(?: or more)? )?"
    rf"(?:(?:a|an|per|each|every|in) )?(?:(?P<periods>{_COUNT}) )?(?P<period>{'|'.join(SECONDS_IN)})s?"
    r"(?: or (?:more|less)(?: often)?| or almost .*)?"
)


def span_of_rate(label: str) -> Span | None:
    """The fewest and the most times a year that a label stands for."""
    if label in ("never", "not at all", "none") or NEVER_USED.fullmatch(label):
        return Span(0, 0)
    if label in _RAREST:
        return Span(_NUDGE, _NUDGE)
    label = _FILLER.sub("", _WITHOUT_COUNT.sub(lambda match: _SAME_AS[match[0]], label)).strip()
    match = _RATE.fullmatch(label)
    if not match or not re.search(r"once|twice|time|\dx|\b(?:every|each|per|days? a)\b", label):  # else a duration
        return None
    times, periods = _span_of_count(match["times"]), _span_of_count(match["periods"])
    if periods.low == 0:
        return None
    a_year = SECONDS_IN["year"] / SECONDS_IN[match["period"]]
    low, high = a_year * times.low / periods.high, a_year * times.high / periods.low
    if match["below"]:
        return Span(low * (1 - _NUDGE), low * (1 - _NUDGE))
    if match["above"]:
        return Span(high * (1 + _NUDGE), high * (1 + _NUDGE))
    return Span(low, high)


def _span_of_count(count: str | None) -> Span:
    if count is None:
        return Span(1, 1)
    if count in _VAGUE_COUNTS:
        return _VAGUE_COUNTS[count]
    numbers = [int(NUMBER_WORDS.get(word, word)) for word in count.split() if word not in ("to", "or")]
    return Span(min(numbers), max(numbers))
