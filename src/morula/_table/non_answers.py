"""The words of a column that say that no answer was given, such as "Don't know" and "Refused"."""

import re
from collections.abc import Collection

from morula._table.labels import plain_text, split_code
from morula._table.opt_outs import MAX_OPT_OUT_LENGTH, OptOut, find_opt_outs
from morula._table.scales import MAX_LEVELS, are_opposites, rank_levels

_MAX_STATUSES = 500  # no list of outcomes is longer, so among more levels "Refused" needs no second look

# Every non-answer that is written out holds one of these, so most columns are passed over at a glance.
_HINTS = (
    "know refus prefer rather declin answer respon reply stated asked skip ascert inapp wish want chose choose".split()
)
_SHORT_HINT = re.compile(
    r"^ *\.[a-z](?![a-z])|(?<![a-z])(?:dk|dnk|idk|re?f|n[rs]|[ni]ap|pnt[sa]|unk|nask|asku|navu)(?![a-z])|dkna", re.M
)


def non_answers(words: Collection[str], *, beside_numbers: bool = False) -> set[str]:
    """Those of a column's distinct words that say no answer was given.

    With `beside_numbers`, the rest of the column is numbers. Then abbreviations count, and so does whatever opts out
    of a scale, such as "Not applicable".
    """
    suspects = words if beside_numbers else _suspects(words)
    if not suspects:
        return set()
    texts = {word: plain_text(word) for word in suspects if len(word) <= MAX_OPT_OUT_LENGTH}
    others = [word for word in words if word not in texts] if len(words) <= _MAX_STATUSES else []
    neighbours = [plain_text(word[:MAX_OPT_OUT_LENGTH]) for word in others]
    found = find_opt_outs(set(texts.values()), neighbours)
    if beside_numbers:
        return {word for word, text in texts.items() if text in found}

    counted = {OptOut.NON_ANSWER}
    has_abbreviation = OptOut.ABBREVIATION in found.values()
    if has_abbreviation and len(words) <= MAX_LEVELS and are_closed_answers(words):
        counted.add(OptOut.ABBREVIATION)
    return {word for word, text in texts.items() if found.get(text) in counted}


def _suspects(words: Collection[str]) -> list[str]:
    """The words that are worth a closer look. File endings are among them, to be told from lettered codes."""
    column = "\n".join(words).lower()
    hints = [hint for hint in _HINTS if hint in column]
    suspects = [word for hint in hints for word in words if hint in word.lower()]
    if len(words) <= MAX_LEVELS:
        return list(words) if suspects or _SHORT_HINT.search(column) else []
    if column.startswith(".") or "\n." in column or "dk/" in column:
        suspects += [word for word in words if word.startswith(".") or "dk/" in word.lower()]
    return suspects


def are_closed_answers(words: Collection[str]) -> bool:
    """Whether, opt-outs aside, the levels are yes and no, two other opposites, a scale, or numbers."""
    texts = set(map(plain_text, words))
    answers = texts - find_opt_outs(texts).keys()
    labels = {split_code(text).label for text in answers}
    are_numbers = labels == {""}
    are_yes_and_no = labels >= {"yes", "no"} or labels == {"y", "n"}
    return are_numbers or are_yes_and_no or are_opposites(labels) or rank_levels(texts) is not None
