"""The order of a column's levels, if they are a scale, bands of numbers, or codes with labels."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from morula._table.bands import rank_bands
from morula._table.degrees import spans_by_degree
from morula._table.labels import Coded, bare_words, plain_text, split_code
from morula._table.opt_outs import HESITATION, find_opt_outs
from morula._table.rates import span_of_rate
from morula._table.scale_words import (
    DEGREES,
    EDUCATION,
    LETTER_GRADES,
    LISTED_SCALES,
    MIDDLES,
    NUMBER_WORDS,
    SECONDS_IN,
    SEQUENCES,
)
from morula._table.spans import Span, rising_order, span_of_each

_MIN_LEVELS = 3  # two levels are as far apart in any order
MAX_LEVELS = 60  # the longest lists of bands have about half as many
_MAX_DECLARED_LEVELS = 1_000  # if the user says that the column is ranked
_CACHED_SCALES = 64  # since the items of a battery share their levels
_MAX_LENGTH = 200  # characters: a longer level is prose
_MAX_UNIT_LENGTH = 2  # after a number, "m" or "xl" is a unit or a size and not the end of a scale

_BANDS = "bands of numbers"
_CODES = "codes with labels"

_YES_OR_NO_FIRST = re.compile(r"^yes (?=.)|^no (?=not\b|never|.* not$)")  # "Yes, often", "No, not at all"
_ROMAN_UNITS = "i ii iii iv v vi vii viii ix".split()
_ROMAN = {
    tens * "x" + units: 10 * tens + number for tens in range(4) for number, units in enumerate(["", *_ROMAN_UNITS])
}
_STAGE = re.compile(r"(?:stage|grade) ?(\d\d?|[ivx]+) ?([a-d]?)(\d?)|(\d\d?)(?:st|nd|rd|th) grade")
_MARK_OUT_OF = re.compile(r"(\d+(?:\.\d+)?) (?:/|out of) (\d+)")
_NUMBER = re.compile(r"(?:(?<!\w)-)?\d+(?:,\d{3})*(?:\.\d+)?")

# A scale holds a digit or one of these words, so most categories are passed over at a glance.
_LISTED_WORDS = frozenset(word for _, scale in LISTED_SCALES for word in scale)
_OTHER_KEY_WORDS = (
    "nor might may daily weekly monthly yearly annually quarterly stage grade school college university primary "
    "secondary bachelor bachelors master masters graduate undergraduate postgraduate phd doctorate days weeks months"
)
_KEY_WORDS = frozenset(
    " ".join([*DEGREES, *MIDDLES, *NUMBER_WORDS, *SECONDS_IN, *_LISTED_WORDS, _OTHER_KEY_WORDS]).split()
)
_LETTERS_OR_DIGIT = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d")


class Ranking(NamedTuple):
    order: list[str]  # from low to high
    unranked: list[str]  # the levels that opt out, such as "Don't know"
    reason: str


class _Order(NamedTuple):
    texts: list[str]
    reason: str


def rank_levels(words: Collection[str], *, is_ordinal: bool = False) -> Ranking | None:
    """The order of a column's distinct words, or None if they have no agreed one.

    With `is_ordinal`, the user has said that they have an order, so that two levels, months or any codes will do.
    """
    min_levels, max_levels = (2, _MAX_DECLARED_LEVELS) if is_ordinal else (_MIN_LEVELS, MAX_LEVELS)
    if not min_levels <= len(words) <= max_levels or max(map(len, words)) > _MAX_LENGTH:
        return None
    if not is_ordinal and not _has_key_word(words):
        return None
    return _ranking(frozenset(words), is_ordinal, min_levels)


@lru_cache(maxsize=_CACHED_SCALES)
def _ranking(words: frozenset[str], is_ordinal: bool, min_levels: int) -> Ranking | None:
    spellings: dict[str, list[str]] = {}
    for word in sorted(words):
        spellings.setdefault(plain_text(word), []).append(word)
    opt_outs = find_opt_outs(spellings).keys()
    answers = [text for text in spellings if text not in opt_outs]
    middle = _hesitant_middle(answers, opt_outs)
    if len(answers) < 2 or sum(len(spellings[text]) for text in answers + middle) < min_levels:
        return None

    found = _order_of(answers, is_ordinal)
    if found is None:
        return None
    half = len(answers) // 2
    ranked = found.texts[:half] + middle + found.texts[half:]
    order = [word for text in ranked for word in spellings[text]]
    return Ranking(order, sorted(set(words) - set(order)), found.reason)


def are_opposites(texts: Collection[str]) -> bool:
    """Whether plain texts are two, from the opposite sides of one scale."""
    if len(texts) != 2:
        return False
    for spans, _ in _readings(texts, is_ordinal=False):
        low, high = sorted(spans.values())
        if low.high <= 0 <= high.low and low.high < high.low:
            return True
    return False


def _has_key_word(words: Collection[str]) -> bool:
    tokens = _LETTERS_OR_DIGIT.findall(" ".join(words))
    return any(token.lower() in _KEY_WORDS or token.isdigit() for token in tokens)


def _hesitant_middle(answers: list[str], opt_outs: Collection[str]) -> list[str]:
    """The "3 - Not sure" that has as many codes below it as above, if there is one."""
    for text in opt_outs:
        middle, label, _ = split_code(text)
        if middle is not None and HESITATION.fullmatch(bare_words(label)):
            codes = [code for code, _, _ in map(split_code, answers) if code is not None]
            n_below = sum(code < middle for code in codes)
            n_above = sum(code > middle for code in codes)
            if 2 * n_below == 2 * n_above == len(answers):
                return [text]
    return []


def _order_of(texts: list[str], is_ordinal: bool) -> _Order | None:
    if order := rank_bands(texts):  # first, since "1 - 5 years" looks like a code with a label
        return _Order(order, _BANDS)
    found = _by_marks(texts) or _by_codes(texts, is_ordinal) or _by_wording(texts) or _by_bare_ends(texts)
    if found is None and is_ordinal:
        return _by_wording(texts, is_ordinal=True) or _by_any_sequence(texts)
    return found


def _by_marks(texts: list[str]) -> _Order | None:
    """The order of "3 / 10" and "7 / 10", as a quiz gives its scores. Without spaces, they may be days of a month."""
    matches = [match for text in texts if (match := _MARK_OUT_OF.fullmatch(text))]
    if len(matches) < len(texts) or len({match[2] for match in matches}) > 1:
        return None
    matches.sort(key=lambda match: float(match[1]))
    return _Order([match[0] for match in matches], f"marks out of {matches[0][2]}")


def _by_wording(texts: Collection[str], is_ordinal: bool = False) -> _Order | None:
    for spans, reason in _readings(texts, is_ordinal):
        if order := rising_order(spans):
            return _Order(order, reason)
    return None


def _readings(texts: Collection[str], is_ordinal: bool) -> Iterator[tuple[dict[str, Span], str]]:
    """The texts' spans on each scale that holds them all, with the reason to give."""
    labels = {text: _YES_OR_NO_FIRST.sub("", bare_words(text)) for text in texts}
    if not all(labels.values()):
        return
    for wording in (labels, _without_shared_words(labels)):
        for spans, name in _spans_of_labels(set(wording.values()), is_ordinal):
            if spans:
                yield {text: spans[label] for text, label in wording.items()}, name


def _spans_of_labels(labels: set[str], is_ordinal: bool) -> Iterator[tuple[dict[str, Span] | None, str]]:
    for name, scale in LISTED_SCALES:
        yield span_of_each(labels, scale.get), f"a scale of {name}"
    yield spans_by_degree(labels, any_pair=is_ordinal), _name_by_degree(labels)
    yield span_of_each(labels, span_of_rate), "a scale of frequency"
    yield span_of_each(labels, _span_of_education), "levels of education"
    yield span_of_each(labels, _span_of_stage), "stages or grades"
    if is_ordinal:
        for name, scale in SEQUENCES:
            yield span_of_each(labels, scale.get), name
        yield span_of_each(labels, _span_of_roman), "Roman numerals"


def _name_by_degree(labels: Collection[str]) -> str:
    for stem, name in (("agree", "agreement"), ("satisf", "satisfaction"), ("likely", "likelihood")):
        if any(stem in label for label in labels):
            return f"a scale of {name}"
    return "a scale of degrees"


def _without_shared_words(labels: dict[str, str]) -> dict[str, str]:
    """Without the words that all start or end with, such as the "risk" of "low risk" and "high risk"."""
    phrases = [label.split() for label in labels.values() if label != "none"]
    n_first = _n_shared_first(phrases)
    n_last = _n_shared_first([phrase[::-1] for phrase in phrases])
    shortened = {}
    for text, label in labels.items():
        phrase = label.split()
        shortened[text] = label if label == "none" else " ".join(phrase[n_first : len(phrase) - n_last])
    return shortened if all(shortened.values()) else labels


def _n_shared_first(phrases: list[list[str]]) -> int:
    places = zip(*phrases, strict=False)
    return len(list(takewhile(lambda words: len(set(words)) == 1, places)))


def _span_of_education(label: str) -> Span | None:
    return next((span for pattern, span in EDUCATION if re.search(pattern, label)), None)


def _span_of_stage(label: str) -> Span | None:
    match = _STAGE.fullmatch(label)
    if not match:
        return None
    numeral = match[1] or match[4]
    number = int(numeral) if numeral.isdigit() else _ROMAN.get(numeral)
    if number is None:
        return None
    # As digits in base 16, the letter and the last digit of IIIc1 order the parts of one stage.
    place = 256 * number + int(f"{match[2] or 0}{match[3] or 0}", 16)
    return Span(place, place)


def _span_of_roman(label: str) -> Span | None:
    return Span(_ROMAN[label], _ROMAN[label]) if label in _ROMAN else None


def _by_any_sequence(texts: list[str]) -> _Order | None:
    """What is left to try on a column that is said to be ranked."""
    if order := rising_order(span_of_each(texts, LETTER_GRADES.get)):
        return _Order(order, "letter grades")
    if order := rising_order(span_of_each(texts, _span_of_only_number)):
        return _Order(order, "the number in each level")
    return None


def _span_of_only_number(text: str) -> Span | None:
    numbers = [float(number.replace(",", "")) for number in _NUMBER.findall(text)]
    return Span(numbers[0], numbers[0]) if len(numbers) == 1 else None


def _by_codes(texts: list[str], is_ordinal: bool) -> _Order | None:
    """Levels such as "1 - Never" in the order of their codes, if their labels show that the codes are ranks."""
    coded = {text: split_code(text) for text in texts}
    codes = {level.code for level in coded.values()}
    if None in codes:
        return _by_labels_alone(coded) if len(codes) > 1 else None
    if len(codes) < len(texts):
        return None
    order = sorted(texts, key=coded.__getitem__)
    labels = [coded[text].label for text in order]

    if by_labels := _by_labels_alone(coded):
        # Codes may run either way. Where they jump about, as in 1 Yes, 2 No, 3 Maybe, they are no ranks.
        return _Order(order, _CODES) if by_labels.texts in (order, order[::-1]) else by_labels
    if is_ordinal and not any(level.is_lettered for level in coded.values()):
        return _Order(order, _CODES)
    if any(label.startswith("other") for label in labels):
        return None
    return _Order(order, _CODES) if _has_worded_ends(labels) else None


def _by_labels_alone(coded: dict[str, Coded]) -> _Order | None:
    texts_by_label = {level.label: text for text, level in coded.items()}
    if "" in texts_by_label or len(texts_by_label) < len(coded):
        return None
    bands = rank_bands(texts_by_label)
    found = _Order(bands, _BANDS) if bands else _by_wording(texts_by_label)
    return _Order([texts_by_label[label] for label in found.texts], found.reason) if found else None


def _has_worded_ends(labels: list[str]) -> bool:
    """Whether labels, in the order of their codes, name the ends of a scale."""
    first, *middle, last = labels
    if first and last:
        return "" in middle or are_opposites({first, last})
    # No one may have chosen the other end. A number beyond a worded end, such as 99, is no step of the scale.
    is_middle_plain = all(not label or label.startswith(("neutral", "neither")) for label in middle)
    return is_middle_plain and _is_scale_word(bare_words(first or last))


def _is_scale_word(label: str) -> bool:
    is_listed = len(label) > _MAX_UNIT_LENGTH and label in _LISTED_WORDS
    return is_listed or label.startswith(("not at all", "very ", "extremely ", "strongly ", "completely "))


def _by_bare_ends(texts: list[str]) -> _Order | None:
    """The order of "Never", "2", "3", "4", "Always". A third word may stand for the one number that is missing."""
    numbers = {int(text): text for text in texts if text.isascii() and text.isdigit()}
    words = [text for text in texts if text not in numbers.values()]
    if not numbers or min(numbers) not in (1, 2) or len(words) not in (2, 3):
        return None
    found = _by_wording(words)
    if found is None:
        return None
    first, *middle, last = found.texts
    if not are_opposites({first, last}) or max(numbers) - min(numbers) + 1 != len(numbers) + len(middle):
        return None
    run = [numbers.get(number) or middle[0] for number in range(min(numbers), max(numbers) + 1)]
    return _Order([first, *run, last], "numbers with worded ends")
