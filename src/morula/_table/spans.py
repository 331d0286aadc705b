"""The stretch of a line that a level covers. Levels have an order only if their spans do not overlap."""

from collections.abc import Callable, Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple


class Span(NamedTuple):
    low: float
    high: float

    def mirrored(self) -> "Span":
        return Span(-self.high, -self.low)


def span_of_each(texts: Iterable[str], span_of: Callable[[str], Span | None]) -> dict[str, Span] | None:
    """Each text's span, or None as soon as one has none."""
    spans = {}
    for text in texts:
        span = span_of(text)
        if span is None:
            return None
        spans[text] = span
    return spans


def rising_order(spans: Mapping[str, Span] | None) -> list[str] | None:
    """The keys from low to high, or None if two spans overlap. They may touch."""
    if not spans:
        return None
    for lower, upper in pairwise(sorted(spans.values())):
        if lower == upper or lower.high > upper.low:
            return None
    return sorted(spans, key=spans.__getitem__)
