"""What a report says of where it came from: no folder, and no value from a table."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from morula._io.inputs import is_path
from morula._messages import file_name
from morula._types import Seed

_ALWAYS_SHOWN = ("method", "seed")
_NEVER_SHOWN = (
    "table",
    "sample_weight",
    "n_jobs",
    "init",
    "method_options",
)  # data, or nothing that changes the result
_LONGEST_VALUE = 200  # characters


def title_of(table: Any) -> str:
    if is_path(table) and table != "-":
        return file_name(table)
    return "Table"


def seed_as_number(seed: Seed) -> int | None:
    """None for a generator, whose state a report cannot give."""
    return int(seed) if isinstance(seed, int | np.integer) else None


def call_as_text(function: Callable[..., Any], arguments: Mapping[str, Any]) -> str:
    """The call, with the plain arguments that are not at their defaults."""
    parameters = inspect.signature(function).parameters
    table = arguments["table"]
    shown = [repr(file_name(table)) if is_path(table) else "table"]
    for name, value in arguments.items():
        if not isinstance(value, str | int | float | list | tuple | dict):
            continue
        if name in ("columns", "like"):
            value = file_name(str(value))
        if name in _NEVER_SHOWN and not (name == "init" and isinstance(value, str)):
            continue
        is_default = name in parameters and value == parameters[name].default
        if name in _ALWAYS_SHOWN or not is_default:
            shown.append(f"{name}={repr(value)[:_LONGEST_VALUE]}")
    return f"morula.{function.__name__}({', '.join(shown)})"
