"""Which columns a user means by a name, a position, a mask or a glob."""

import difflib
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import numpy as np

from morula._messages import some_of
from morula._table.column_info import ColumnInfo
from morula._table.options import listed, match_name, name_key
from morula.errors import MorulaError

_NAMES_QUOTED = 12  # of the table's columns, when a name matches none of them
_GLOB_CHARACTERS = "*?["


class Match(NamedTuple):
    column_index: int
    is_exact: bool  # False if a glob matched it


class ColumnFinder(NamedTuple):
    names: list[str]
    info: Mapping[str, ColumnInfo] = {}

    def find(self, given: Any) -> list[Match]:
        """The columns of a name, a glob, a position, a list of those, or a mask."""
        items = listed(given)
        is_mask = items and all(isinstance(item, bool | np.bool_) for item in items)
        if is_mask:
            if len(items) != len(self.names):
                raise MorulaError(f"The mask has {len(items)} entries, but the table has {len(self.names)} columns.")
            return [Match(index, True) for index, is_chosen in enumerate(items) if is_chosen]
        matches = []
        for item in items:
            matches += self._find_one(item)
        return matches

    def search(self, text: str) -> list[Match]:
        """The columns of one name or glob, or of several with commas between. Empty if there are none."""
        exact = self._named(text)
        if exact:
            return [Match(index, True) for index in exact]
        globbed = self._globbed(text)
        if globbed or "," not in text:
            return [Match(index, False) for index in globbed]
        by_piece = [self.search(piece.strip()) for piece in text.split(",")]
        if not all(by_piece):
            return []
        return [match for matches in by_piece for match in matches]

    def no_match_error(self, text: str) -> MorulaError:
        close = difflib.get_close_matches(text, self.names, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"The columns are {some_of(self.names, _NAMES_QUOTED)}."
        if "*" in text:
            return MorulaError(f"No column matches {text!r}. {hint}")
        return MorulaError(f"There is no column named {text!r}. {hint}")

    def _find_one(self, item: Any) -> list[Match]:
        n_columns = len(self.names)
        if isinstance(item, int | np.integer):
            if not -n_columns <= item < n_columns:
                raise MorulaError(f"There is no column {item}: the table has {n_columns}, counted from 0.")
            return [Match(int(item) % n_columns, True)]
        matches = self.search(str(item))
        if not matches:
            raise self.no_match_error(str(item))
        return matches

    def _named(self, text: str) -> list[int]:
        """The column of that name, else those of that question, else the only one with that option or label."""
        index = match_name(text, self.names)
        if index is not None:
            return [index]
        key = name_key(text)
        if not key:
            return []
        described = {index: self.info[name] for index, name in enumerate(self.names) if name in self.info}
        of_question = [index for index, info in described.items() if name_key(info.question) == key]
        if of_question:
            return of_question
        alike = [index for index, info in described.items() if key in (name_key(info.option), name_key(info.label))]
        return alike if len(alike) == 1 else []

    def _globbed(self, pattern: str) -> list[int]:
        """Brackets are taken as they stand, and case is ignored, only if nothing matches otherwise."""
        if not any(character in pattern for character in _GLOB_CHARACTERS):
            return []
        for glob in (pattern, pattern.replace("[", "[[]")):
            for fold_case in (str, str.casefold):
                indices = [i for i, name in enumerate(self.names) if fnmatchcase(fold_case(name), fold_case(glob))]
                if indices:
                    return indices
        return []


def find_columns(given: Any, names: list[str]) -> list[int]:
    """The indices of the columns that `ColumnFinder.find` gives."""
    return [match.column_index for match in ColumnFinder(names).find(given)]
