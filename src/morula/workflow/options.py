"""Sorting a call's keywords into what concerns the file, the columns and the method."""

from dataclasses import fields
from typing import Any, NamedTuple

from morula.errors import MorulaError
from morula.files.options import FileOptions
from morula.table.choices import Choices

_FILE = {field.name for field in fields(FileOptions)} - {"known"}
_COLUMNS = {field.name for field in fields(Choices)} - {"prefer", "keep_constants", "keep_personal", "as_labels"}


class Options(NamedTuple):
    file: FileOptions
    choices: Choices
    rest: dict[str, Any]


def sort_options(given: dict[str, Any], *, more: bool = False) -> Options:
    rest = {name: value for name, value in given.items() if name not in _FILE | _COLUMNS}
    if rest and not more:
        raise MorulaError(
            f"There is no option {next(iter(rest))!r}. The options are {', '.join(sorted(_FILE | _COLUMNS))}."
        )
    file, columns = ({name: value for name, value in given.items() if name in own} for own in (_FILE, _COLUMNS))
    return Options(FileOptions(**file), Choices(**columns), rest)
