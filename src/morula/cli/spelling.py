"""Python's words in those of the command line."""

import re
import shlex
from typing import Any

import click

from morula._messages import file_name

_OPTION_IN_A_MESSAGE = re.compile(r"`(\w+)=([^`]*)`")
_OPTION_BEFORE_ITS_VALUE = re.compile(r"--\w+=|-o")
_PATH_PARAMETERS = ("file", "output", "report", "tables", "model", "columns", "like")
_QUOTES = "'\""


def with_flags(message: str) -> str:
    """A message in which `pad_rows=True` has become --pad-rows, and `sheet=` --sheet."""
    return _OPTION_IN_A_MESSAGE.sub(_as_flag, message)


def _as_flag(match: re.Match[str]) -> str:
    name, value = match.groups()
    option = _options_by_name().get(name)
    if option is None:
        return match[0]
    if value == "False" and option.secondary_opts:
        return option.secondary_opts[-1]
    if value in ("", "True"):
        return option.opts[-1]
    return f"{option.opts[-1]} {value.strip(_QUOTES)}"


def _options_by_name() -> dict[str | None, click.Parameter]:
    """Of all commands: an option has the same flag in each."""
    group: Any = click.get_current_context().find_root().command
    parameters = [parameter for command in group.commands.values() for parameter in command.params]
    return {parameter.name: parameter for parameter in parameters if isinstance(parameter, click.Option)}


def command_line() -> str:
    """The command as it was typed, but with no folder and no address."""
    context = click.get_current_context()
    stand_ins = {path: file_name(path) for path in map(context.params.get, _PATH_PARAMETERS) if path}
    if context.params.get("scheduler"):
        stand_ins[context.params["scheduler"]] = "ADDRESS"
    return shlex.join(["morula", *(_replaced(word, stand_ins) for word in context.meta["words"])])


def _replaced(word: str, stand_ins: dict[str, str]) -> str:
    """A value may share its word with its option, as in --report=r.html."""
    if word in stand_ins:
        return stand_ins[word]
    option = _OPTION_BEFORE_ITS_VALUE.match(word)
    if option is None:
        return word
    value = word[option.end() :]
    return option[0] + stand_ins.get(value, value)
