"""Questions that were put only to some: their blanks, or their "not applicable", follow from one other answer."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from morula._blocks.block import FIRST_LEVEL, MISSING, Block
from morula._messages import Note, some_of
from morula._model.features import Bins, Levels, OneOf
from morula._table.schema import Column, Schema
from morula._types import Array

_MIN_SKIPPED = 20  # rows, and as many that were asked
_MAX_GATE_LEVELS = 12
_MAX_COLUMNS = 400  # the most that are compared
_MIN_AGREEMENT = 0.95  # of the rows that skipped, the share that an answer accounts for, and the reverse
_MIN_BLANK_ELSEWHERE = 0.8  # of the rows that ticked nothing, the share that left some other column blank
_MIN_FOLLOW_UPS = 2  # that have one level on the very same rows


class Skips(NamedTuple):
    levels: dict[str, tuple[int, ...]]  # by column, the codes that only say that it was not asked
    boxes: dict[str, tuple[int, ...]]  # by tick box, the indices of its question's boxes, if no tick means not asked
    notes: list[Note]

    def applied_to(self, feature: Levels | Bins | OneOf) -> Levels | Bins | OneOf:
        name = feature.column
        if not isinstance(feature, Levels) or not (name in self.levels or name in self.boxes):
            return feature
        return replace(feature, skipped_codes=self.levels.get(name, ()), boxes=self.boxes.get(name, ()))


NO_SKIPS = Skips({}, {}, [])


def find_skips(schema: Schema, columns: Sequence[Column], sample: Block) -> Skips:
    """Among these columns. `sample` has unweighted rows of the table."""
    columns = columns[:_MAX_COLUMNS]
    codes = {column.name: sample.codes[schema.indices[column.name]] for column in columns if column.has_levels}
    few = {column.name: codes[column.name] for column in columns if 1 < len(column.levels) <= _MAX_GATE_LEVELS}
    gates = _Gates(few, sample.size)
    blanks = {}
    for column in columns:
        is_blank = (
            codes[column.name] == MISSING
            if column.has_levels
            else np.isnan(sample.numbers[schema.indices[column.name]])
        )
        if _parts_the_rows(is_blank):
            blanks[column.name] = is_blank

    follow_ups: dict[str, list[str]] = defaultdict(list)
    for names, is_blank in _same_rows(blanks):
        if gate := gates.first_that_tells(is_blank, names):
            follow_ups[gate] += names

    boxes: dict[str, tuple[int, ...]] = {}
    for names in _questions(columns):
        has_no_tick = (np.array([codes[name] for name in names]) == FIRST_LEVEL).all(axis=0)
        if _parts_the_rows(has_no_tick):
            gate = gates.first_that_tells(has_no_tick, names)
            if gate or any(_is_blank_too(has_no_tick, is_blank) for is_blank in blanks.values()):
                boxes |= dict.fromkeys(names, tuple(schema.indices[name] for name in names))
            if gate:
                follow_ups[gate] += names

    levels: dict[str, tuple[int, ...]] = {}
    for gate, skipped in _skipped_levels(columns, few):
        levels |= {name: (code,) for name, code in skipped.items()}
        follow_ups[gate] += skipped
    notes = [
        Note(
            "fit",
            f"Asked only after some answers to {some_of([gate])}, which counts once: {some_of(names)}.",
            tuple(names),
        )
        for gate, names in follow_ups.items()
    ]
    return Skips(levels, boxes, notes)


def _parts_the_rows(mask: Array) -> bool:
    return bool(_MIN_SKIPPED <= np.count_nonzero(mask) <= len(mask) - _MIN_SKIPPED)


def _same_rows(masks: dict[str, Array]) -> Iterator[tuple[list[str], Array]]:
    names_by_rows = defaultdict(list)
    for name, mask in masks.items():
        names_by_rows[mask.tobytes()].append(name)
    for names in names_by_rows.values():
        yield names, masks[names[0]]


class _Gates:
    """The columns whose answer may decide what is asked, which are all counted at once."""

    _WIDTH = FIRST_LEVEL + _MAX_GATE_LEVELS

    def __init__(self, codes: dict[str, Array], n_rows: int) -> None:
        self.names = list(codes)
        by_gate = np.array(list(codes.values()), np.intp).reshape(len(codes), n_rows)
        self.cells = by_gate.T + self._WIDTH * np.arange(len(codes))  # [row, gate]
        self.totals = self._counts(self.cells)

    def _counts(self, cells: Array) -> Array:
        """[gate, level]."""
        counts = np.bincount(cells.ravel(), minlength=self._WIDTH * len(self.names))
        return counts.reshape(-1, self._WIDTH)[:, FIRST_LEVEL:]

    def first_that_tells(self, skipped: Array, own_names: list[str]) -> str | None:
        """The first column, but for `own_names`, whose answer tells whether a row skipped."""
        not_asked = self._counts(self.cells[skipped])
        asked = self.totals - not_asked
        n_wrong = np.minimum(asked, not_asked).sum(axis=1)
        n_rarer = np.minimum(asked.sum(axis=1), not_asked.sum(axis=1))
        tells = (n_rarer >= _MIN_SKIPPED) & (n_wrong <= (1 - _MIN_AGREEMENT) * n_rarer)
        return next((name for name in compress(self.names, tells) if name not in own_names), None)


def _questions(columns: Sequence[Column]) -> list[list[str]]:
    """The names of the tick boxes of each question that has a column for each."""
    names_by_question = defaultdict(list)
    for column in columns:
        if column.is_tick_box and not column.separator:
            names_by_question[column.question].append(column.name)
    return [names for names in names_by_question.values() if len(names) > 1]


def _is_blank_too(has_no_tick: Array, is_blank: Array) -> bool:
    """As it is for those who stopped before both questions."""
    of_unticked, of_others = is_blank[has_no_tick].mean(), is_blank[~has_no_tick].mean()
    return bool(of_unticked >= _MIN_BLANK_ELSEWHERE and of_others <= 1 - _MIN_BLANK_ELSEWHERE)


def _skipped_levels(columns: Sequence[Column], gates: dict[str, Array]) -> Iterator[tuple[str, dict[str, int]]]:
    """A gate, and follow-ups that all hold one word, such as "No internet", just where it has one answer."""
    by_rows: dict[bytes, list[tuple[Column, int]]] = defaultdict(list)
    for column in columns:
        if column.name in gates:
            for code in range(FIRST_LEVEL, column.width):
                mask = gates[column.name] == code
                if _parts_the_rows(mask):
                    by_rows[np.packbits(mask).tobytes()].append((column, code))
    for (gate, _), *others in by_rows.values():
        words = {column.shown_levels[code - FIRST_LEVEL] for column, code in others}
        have_own_answers = all(len(column.levels) > 2 for column, _ in others)
        if len(others) >= _MIN_FOLLOW_UPS and len(words) == 1 and have_own_answers:
            yield gate.name, {column.name: code for column, code in others}
