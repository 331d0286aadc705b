"""Scales that are built from one adjective, its opposite, and words of degree: "Very unlikely" to "Very likely"."""

import re
from collections.abc import Collection
from typing import NamedTuple

from morula._table.scale_words import DEGREES, MIDDLES, NEGATING_PREFIXES, POLES
from morula._table.spans import Span

_DEGREE = "|".join(sorted(filter(None, DEGREES), key=len, reverse=True))
_DEGREE_FIRST = re.compile(rf"(?P<degree>{_DEGREE})(?: (?P<stem>.+))?")
_DEGREE_LAST = re.compile(rf"(?P<stem>.+?) (?P<degree>{_DEGREE})")
_SPLIT_NOT_AT_ALL = re.compile(r"(?:not|no) (?P<stem>.+) at all")
_SPEAKER = re.compile(r"^(?:i am|im|i|it is|it was) ")
_ARTICLE = re.compile(r"^(?:of an?|of|an?) ")
_MIDDLE = re.compile(r"(?:neither|neutral|might or might not|may or may not)\b.*|.* nor .*")
_LOW_POLES = frozenset(low for low, _ in POLES)

_NEUTRAL = Span(-1, 1)
_NEUTRAL_WITHOUT_OPPOSITE = Span(-1, DEGREES["slightly"].high)  # questionnaires put "slightly" on either side of it


class _Graded(NamedTuple):
    degree: str
    stem: str  # what has that degree, such as "likely to buy"


def spans_by_degree(labels: Collection[str], any_pair: bool = False) -> dict[str, Span] | None:
    """Each label's span, if all grade one adjective or its opposite. The low pole is below zero.

    An adjective and its opposite alone, such as "employed" and "unemployed", are two categories unless `any_pair`.
    """
    middles = [label for label in labels if _is_middle(label, labels)]
    graded = {label: _split_degree(label) for label in labels if label not in middles}
    stems = {stem for _, stem in graded.values() if stem}
    if not graded or len(stems) > 2:
        return None
    if len(stems) == 2:
        return _bipolar(graded, middles, stems, any_pair)
    return _unipolar(graded, middles, stems.pop() if stems else "")


def _is_middle(label: str, labels: Collection[str]) -> bool:
    if label == "moderate":  # the middle in politics, and elsewhere a degree
        return any("liberal" in other or "conservative" in other for other in labels)
    if label in MIDDLES:  # unless it is the adjective, as "fair" is beside "unfair"
        root = label.removeprefix("un")
        return not any(other != label and other.endswith(root) for other in labels)
    return bool(_MIDDLE.fullmatch(label))


def _split_degree(label: str) -> _Graded:
    label = _SPEAKER.sub("", label)
    if label.startswith("never heard"):  # an answer only beside "familiar" and the like, and there the lowest
        return _Graded("not at all", "")
    if match := _SPLIT_NOT_AT_ALL.fullmatch(label):
        return _Graded("not at all", _ARTICLE.sub("", match["stem"]))
    match = _DEGREE_FIRST.fullmatch(label)
    if not match and "too" not in label.split():  # in "too much", "much" is the pole
        match = _DEGREE_LAST.fullmatch(label)
    if not match:
        return _Graded("", _ARTICLE.sub("", label))
    stem = _ARTICLE.sub("", match["stem"] or "")
    return _Graded(match["degree"], {"yes": "", "no": "not"}.get(stem, stem))


def _unipolar(graded: dict[str, _Graded], middles: list[str], stem: str) -> dict[str, Span] | None:
    if stem == "not":  # "probably not", beside "probably" and "no"
        spans = {label: DEGREES[degree].mirrored() if of else DEGREES[degree] for label, (degree, of) in graded.items()}
        return spans | dict.fromkeys(middles, _NEUTRAL)
    if stem and not any(degree and of for degree, of in graded.values()):  # "Other", beside "None" and "Some"
        return None
    spans = {label: DEGREES[degree] for label, (degree, _) in graded.items()}
    if any(span.low < 0 for span in spans.values()):
        return spans | dict.fromkeys(middles, _NEUTRAL_WITHOUT_OPPOSITE)
    if stem in _LOW_POLES:
        spans = {label: span.mirrored() for label, span in spans.items()}
    return spans | dict.fromkeys(middles, _NEUTRAL)


def _bipolar(graded: dict[str, _Graded], middles: list[str], stems: set[str], any_pair: bool) -> dict[str, Span] | None:
    low, high = stems
    if not _is_opposite(low, high):
        low, high = high, low
    if not _is_opposite(low, high):
        return None
    is_graded = middles or any(degree for degree, _ in graded.values())
    if not (is_graded or any_pair or (low, high) in POLES):
        return None
    spans = dict.fromkeys(middles, _NEUTRAL)
    for label, (degree, stem) in graded.items():
        span = DEGREES[degree]
        if not stem or (stem == low and span.low < 0):  # a lone "very" or "not difficult" could be on either side
            return None
        spans[label] = span.mirrored() if stem == low else span
    return spans


def _is_opposite(low: str, high: str) -> bool:
    """Whether two phrases differ by a "not", or in one word that is the other's low pole."""
    lows, highs = low.split(), high.split()
    if [word for word in lows if word not in ("not", "non")] in (highs, ["do", *highs]):
        return True
    if len(lows) != len(highs):
        return False
    differing = [(ours, theirs) for ours, theirs in zip(lows, highs, strict=True) if ours != theirs]
    if len(differing) != 1:
        return False
    low_word, high_word = differing[0]
    return (low_word, high_word) in POLES or any(low_word == prefix + high_word for prefix in NEGATING_PREFIXES)
