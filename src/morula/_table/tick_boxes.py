"""Tick-all-that-apply in one column for each option: which columns are boxes, and what their question is."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from morula._table.cells import Value
from morula._table.column_info import ColumnInfo
from morula._table.levels import MISSING_SPELLINGS, NO_VALUE, level_key
from morula._table.options import name_key

_TICKS = frozenset("1 x y yes on checked ticked selected mentioned chosen quoted ✓ ✔ ☑ √".split())
_WORDED_NO_TICK = re.compile(r"(?:un|not )(?:checked|ticked|selected|mentioned|chosen|quoted)|no to:.*|off|☐")
_NEGATIVE_CODE = re.compile(r"-[1-9]\d*")

# A question and an option in one name: "Uses [Bus]", "uses___2", "Uses: Bus", "uses/bus", "Uses (choice=Bus)".
_WORDED_NAME = re.compile(r"(.+?)\s*(?:\[(.+)\]|\(choice=(.+)\)|___(.+)|(?:: | - |/)([^:/]+))")
_NUMBERED_NAME = re.compile(r"(.+?)(?:[_.#]+(\w+)|(?<=\d)(?:r|c|_?)([a-z]|(?<=[rc])\d+))", re.IGNORECASE)
_QUESTION_NUMBER = re.compile(r"(?:q|qn|qu|question)[ _]?\d+[a-z]?", re.IGNORECASE)

_MIN_UNNAMED_RUN = 3  # so many sparse columns side by side are one question, even if their names do not say so


class Candidate(NamedTuple):
    """A column of few distinct values."""

    position: int  # among all columns
    name: str
    values: Collection[Value | None]
    info: ColumnInfo
    missing_values: frozenset[str]


class TickBox(NamedTuple):
    question: str  # "" for a box on its own
    option: str
    ticked: list[str]  # level keys
    unticked: list[str]  # likewise, with "" if a missing cell is not ticked
    missing: frozenset[str]  # likewise, of the missing cells


class _Box(NamedTuple):
    """What a column's own cells and name show."""

    candidate: Candidate
    tick_box: TickBox
    is_sure: bool  # even with no other box of its question
    is_sure_among_others: bool


def find_tick_boxes(candidates: Sequence[Candidate], missing_codes: Collection[str]) -> dict[str, TickBox]:
    """By name, the columns that are tick boxes. `missing_codes` are the keys of those that the table uses."""
    boxes = [box for candidate in candidates if (box := _as_box(candidate, missing_codes)) is not None]
    n_options = Counter(box.tick_box.question for box in boxes)
    in_runs = _in_sparse_runs(boxes)
    found = {}
    for box in boxes:
        has_others = bool(box.tick_box.question) and n_options[box.tick_box.question] > 1
        if has_others and box.is_sure_among_others:
            found[box.candidate.name] = box.tick_box
        elif box.is_sure or box.candidate.name in in_runs:
            found[box.candidate.name] = box.tick_box._replace(question="", option="")
    return found


def _as_box(candidate: Candidate, missing_codes: Collection[str]) -> _Box | None:
    """None unless the cells hold one mark for a tick, and either one for its absence or nothing."""
    labels = candidate.info.value_labels
    words = {}  # by key, what each value says
    missing = set()
    for value in candidate.values:
        key = level_key(value)
        if value is None or key in candidate.missing_values or (key in NO_VALUE and key != "none"):
            missing.add(key)
        else:
            words[key] = str(labels.get(value, value)).strip()
    if len(words) > 2:
        return None
    unticked = [key for key in words if _may_mean_no_tick(key, words)]
    ticked = [key for key in words if key not in unticked]
    if len(ticked) != 1 or len(unticked) > 1 or not (unticked or missing):
        return None

    word = words[ticked[0]]
    is_tick = level_key(word) in _TICKS
    question, option, is_surely_a_question = _question_and_option(candidate)
    if not is_tick and not candidate.info.option and any(map(str.isalpha, word)):
        option = word
    spellings = [_with_label(keys, words) for keys in (ticked, unticked)]
    tick_box = TickBox(question, option, spellings[0], spellings[1] or [""], frozenset(missing - MISSING_SPELLINGS))

    if not unticked:
        return _Box(candidate, tick_box, is_tick or name_key(word) in name_key(candidate.name), True)
    if not unticked[0].lstrip("-").isdigit() or _WORDED_NO_TICK.fullmatch(level_key(words[unticked[0]])):
        return _Box(candidate, tick_box, is_tick or words[unticked[0]].lower().startswith("no to:"), True)
    if ticked[0] != "1" and not any(map(str.isalpha, word)):
        return None
    return _Box(candidate, tick_box, False, is_surely_a_question or unticked[0] in missing_codes)


def _may_mean_no_tick(key: str, words: Mapping[str, str]) -> bool:
    word = level_key(words[key])
    if _WORDED_NO_TICK.fullmatch(word) or any(word == f"not {level_key(other)}" for other in words.values()):
        return True
    is_unlabelled = word == key
    return is_unlabelled and (key == "0" or _NEGATIVE_CODE.fullmatch(key) is not None)


def _with_label(keys: list[str], words: Mapping[str, str]) -> list[str]:
    """The keys, and those of their labels, so that a later file may hold either."""
    return list(dict.fromkeys([*keys, *(level_key(words[key]) for key in keys)]))


def _question_and_option(candidate: Candidate) -> tuple[str, str, bool]:
    """With whether the name is surely that of a question's option, as "Q5_1" is and "region_north" is not."""
    info = candidate.info
    if info.question:
        return info.question, info.option, True
    for text in (info.label, candidate.name):
        if match := _WORDED_NAME.fullmatch(text):
            return match[1], match[match.lastindex or 0], True
    stem, mark, suffix = candidate.name.rpartition("_")
    if match := None if mark else _NUMBERED_NAME.fullmatch(candidate.name):
        stem, suffix = match[1], match[match.lastindex or 0]
    return stem, info.label or suffix, _QUESTION_NUMBER.match(stem) is not None


def _in_sparse_runs(boxes: list[_Box]) -> set[str]:
    """The names of columns that each hold one word or nothing, and that stand side by side."""
    sparse = [box.candidate for box in boxes if box.tick_box.unticked == [""]]
    names = set()
    for _, pairs in groupby(enumerate(sparse), key=lambda pair: pair[1].position - pair[0]):
        run = [candidate.name for _, candidate in pairs]
        if len(run) >= _MIN_UNNAMED_RUN:
            names.update(run)
    return names
