"""Tick-all-that-apply in one cell, such as "Bus;Tram": recognising it, and a flag for each option."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from morula._table.cells import Factor, Value
from morula._table.levels import NO_VALUE, key_order, level_key
from morula._table.personal import is_personal

# In the order in which they are tried. Those of the second line also occur inside ordinary words and numbers.
_PLAIN_MARKS = (";", "|", "\n")
_TIGHT_COMMA = ", with no space after it"  # as in "Yes, at home,Yes, at work"
_MARKS = (*_PLAIN_MARKS, ",", _TIGHT_COMMA, "/", "+", " ")
_ANY_MARK = re.compile(r"[;|\n,/+]")
_LIST_SIGNS = " \t\r'\""  # around an option in ['a', 'b']
_BRACKETS = ("[]", "{}")
_SMALL_CODE = re.compile(r"[1-9]\d?")

_MIN_CELLS = 12
_MIN_SHARE_OF_SEVERAL = 0.03  # of the cells, for those that hold several options
_MAX_OPTIONS = 100
# An option that is ticked less often is a write-in, and gets no flag.
_MIN_TICKS = 2
_MIN_TICK_SHARE = 0.002
_MIN_COVERED = 0.85  # the share of all ticks that must be of options with a flag
_MAX_REPEATING_SHARE = 0.01  # of the cells of several words, for those that name one twice
_COMBINATIONS_PER_SPACED_OPTION = 2  # options with only a space between must combine this freely


class MultiSelect(NamedTuple):
    """The options that the cells of one column list."""

    separator: str
    options: dict[str, str]  # by the name of its flag, each option as it is spelt
    n_write_ins: int = 0  # distinct answers that are too rare for a flag


def may_be_multi_select(words: Mapping[str, float]) -> bool:
    """A quick test, on a column's distinct words."""
    text = "\0".join(words)
    return _ANY_MARK.search(text) is not None or any(word.count(" ") > 1 for word in words)


def find_multi_select(name: str, words: Mapping[str, float], *, is_declared: bool = False) -> MultiSelect | None:
    """`words` are a column's distinct cells with their counts. None unless they are lists of recurring options."""
    text = "\0".join(words)
    for mark in _MARKS:
        if _holds_mark(text, mark):
            lists = _Lists(words, mark)
            if is_declared or lists.are_options():
                return lists.as_multi_select(name)
    return _Lists(words, _MARKS[0]).as_multi_select(name) if is_declared else None


def _holds_mark(text: str, mark: str) -> bool:
    if mark == _TIGHT_COMMA:
        return 0 < text.count(", ") < text.count(",")
    return mark in text


@cache
def _splitter(mark: str) -> re.Pattern[str]:
    """A mark inside round brackets, as in "Pets (cats, dogs)", splits nothing."""
    if mark == _TIGHT_COMMA:
        return re.compile(r"(?:\([^()]*\)|, |[^,])+")
    return re.compile(rf"(?:\([^()]*\)|[^{re.escape(mark)}])+")


def _split(cell: str, mark: str) -> list[str]:
    cell = cell.strip()
    if cell[:1] + cell[-1:] in _BRACKETS:
        cell = cell[1:-1]
    items = (item.strip(_LIST_SIGNS).lstrip("#") for item in _splitter(mark).findall(cell))  # SharePoint writes a;#b
    return [item for item in items if item]


class _Lists:
    """A column's cells, split at one mark."""

    def __init__(self, words: Mapping[str, float], mark: str) -> None:
        self.mark = mark
        self.n_cells = sum(words.values())
        self.lists: Counter[tuple[str, ...]] = Counter()  # of keys
        self.ticks: Counter[str] = Counter()
        self.spellings: dict[str, str] = {}
        key_of = cache(level_key)
        for word in sorted(words):
            items = _split(word, mark)
            keys = tuple(map(key_of, items))
            self.lists[keys] += words[word]  # type: ignore[assignment]
            for key, item in zip(keys, items, strict=True):
                self.ticks[key] += words[word]  # type: ignore[assignment]
                self.spellings.setdefault(key, item)
        min_ticks = max(_MIN_TICKS, _MIN_TICK_SHARE * self.n_cells)
        common = [key for key, count in self.ticks.items() if count >= min_ticks and key not in NO_VALUE - {"none"}]
        common.sort(key=lambda key: (-self.ticks[key], key))
        self.common = {key for key in common[:_MAX_OPTIONS] if not is_personal(self.spellings[key])}

    def are_options(self) -> bool:
        several = {keys: count for keys, count in self.lists.items() if len(keys) > 1}
        n_several = sum(several.values())
        if self.n_cells < _MIN_CELLS or n_several < max(_MIN_TICKS, _MIN_SHARE_OF_SEVERAL * self.n_cells):
            return False
        if sum(self.ticks[key] for key in self.common) < _MIN_COVERED * self.ticks.total():
            return False
        n_repeating = sum(count for keys, count in several.items() if len(set(keys)) < len(keys))
        may_be_numbers = self.mark not in _PLAIN_MARKS and any(key[:1].isdigit() for key in self.common)
        if may_be_numbers and (n_repeating or not self._are_codes(several)):
            return False
        return n_repeating <= _MAX_REPEATING_SHARE * n_several and self._change_places() and self._combine_freely()

    def _are_codes(self, several: Mapping[tuple[str, ...], float]) -> bool:
        """Unlike decimals, fractions and thousands. Options that only start with a digit, as "4K video" does, pass."""
        numbers = [key for key in self.ticks if not any(map(str.isalpha, key))]
        if not numbers:
            return True
        later = {key for keys in several for key in keys[1:]}
        return self.mark in ", " and all(map(_SMALL_CODE.fullmatch, numbers)) and len(later) > 1

    def _change_places(self) -> bool:
        """An option moves up when an earlier one is not ticked. The state in "Salem, OR" never does."""
        positions = defaultdict(set)
        for keys in self.lists:
            for position, key in enumerate(keys):
                positions[key].add(position)
        later = [key for key in self.common if positions[key] != {0}]
        return bool(later) and 2 * sum(len(positions[key]) > 1 for key in later) >= len(later)

    def _combine_freely(self) -> bool:
        combinations = {frozenset(self.common.intersection(keys)) for keys in self.lists} - {frozenset()}
        n_options = len(self._phrases())
        if self.mark in _PLAIN_MARKS:
            return len(combinations) > 2 and n_options > 1
        combined = set().union(*(options for options in combinations if len(options) > 1))
        if 2 * len(combined) < len(self.common):  # as among grades, of which only a few are given as "A/B"
            return False
        sizes = set(map(len, combinations))
        if self.mark == " ":
            are_plain_words = all(key == self.spellings[key] and key.replace("_", "").isalnum() for key in self.common)
            are_many = len(combinations) >= _COMBINATIONS_PER_SPACED_OPTION * n_options
            return are_plain_words and are_many and len(sizes) > 2 and self._keep_one_order()
        if not len(combinations) > n_options > 1:
            return False
        if self.mark in (",", _TIGHT_COMMA):
            return True
        n_pairs = sum(len(options) == 2 for options in combinations)
        joins_only_neighbours = max(sizes) == 2 and n_pairs < n_options and n_options > 2  # as S/M and M/L do
        return len(sizes) > 1 and not joins_only_neighbours

    def _keep_one_order(self) -> bool:
        """As a form lists its options, and prose does not list its words."""
        pairs: set[tuple[str, str]] = set()
        for keys in self.lists:
            pairs.update(pairwise(keys))
        return not any((second, first) in pairs for first, second in pairs)

    def _phrases(self) -> list[list[str]]:
        """The options, each as its keys: those that only occur side by side are one, as "Reading, writing" is."""
        following: dict[str, set[str | None]] = defaultdict(set)
        preceding: dict[str, set[str | None]] = defaultdict(set)
        for keys in self.lists:
            for before, key, after in zip((None, *keys), keys, (*keys[1:], None), strict=False):
                preceding[key].add(before)
                following[key].add(after)
        next_of = {}
        if self.mark not in _PLAIN_MARKS:
            for key in self.common:
                after, *others = following[key]
                if not others and after is not None and after in self.common and preceding[after] == {key}:
                    next_of[key] = after
        phrases = [[key] for key in sorted(self.common - set(next_of.values()), key=key_order)]
        for phrase in phrases:
            while phrase[-1] in next_of:
                phrase.append(next_of[phrase[-1]])
        return phrases

    def as_multi_select(self, name: str) -> MultiSelect:
        joint = {",": ", ", _TIGHT_COMMA: ","}.get(self.mark, self.mark)
        options = [joint.join(self.spellings[key] for key in phrase) for phrase in self._phrases()]
        flags = {f"{name}: {option}": option for option in options}
        return MultiSelect(self.mark, flags, len(self.ticks) - len(self.common))


def option_flags(cells: Factor, question: MultiSelect) -> tuple[dict[str, Factor], list[bool]]:
    """By name, a flag for each option; and for each of `cells.values`, whether it lists something else too."""
    keys_of_flag = {
        name: list(map(level_key, _split(option, question.separator))) for name, option in question.options.items()
    }
    known = {key for keys in keys_of_flag.values() for key in keys}
    ticked = [_ticked_keys(value, question.separator, known) for value in cells.values]
    flags = {}
    for name, (key, *_) in keys_of_flag.items():
        values: list[Value | None] = [None if keys is None else int(key in keys) for keys in ticked]
        flags[name] = cells._replace(values=values, order=None)
    return flags, [keys is not None and not keys <= known for keys in ticked]


def _ticked_keys(cell: Value | None, separator: str, known: set[str]) -> set[str] | None:
    """None for a missing cell. An unknown item is split again, since a later file may use another mark."""
    if cell is None or (level_key(cell) in NO_VALUE and level_key(cell) not in known):
        return None
    keys = set()
    for item in _split(str(cell), separator):
        splits = ({level_key(part) for part in _split(item, mark)} for mark in (separator, *_MARKS))
        keys |= next((parts for parts in splits if parts <= known), {level_key(item)})
    return keys
