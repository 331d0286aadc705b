"""A public function's keywords as options for the file, the columns and the method."""

import datetime
import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, ParamSpec, TypeAlias, TypeVar

from morula._io.columns_file import read_columns_file
from morula._io.options import FileOptions
from morula._methods.base import Method
from morula._methods.registry import method_named
from morula._table.options import ColumnOptions, as_date
from morula._types import Array, Seed
from morula.errors import MorulaError, UnknownOptionError

P = ParamSpec("P")
R = TypeVar("R")

Columns: TypeAlias = "str | int | Sequence[str | int | bool] | Array | None"
Orders: TypeAlias = "Columns | Mapping[Any, Sequence[Any]]"
Spellings: TypeAlias = "str | float | Sequence[str | float] | Mapping[Any, Any] | None"
Day: TypeAlias = "datetime.date | str | None"


def refuses_unknown_options(function: Callable[P, R]) -> Callable[P, R]:
    """A keyword that the function lacks is bad input like any other, so its error names those that it has."""
    known = inspect.signature(function).parameters

    @functools.wraps(function)
    def checked(*args: P.args, **keywords: P.kwargs) -> R:
        for name in keywords:
            if name not in known:
                raise UnknownOptionError(f"{function.__name__} has no option {name!r}. It takes {', '.join(known)}.")
        return function(*args, **keywords)

    return checked


def file_options_among(arguments: Mapping[str, Any]) -> FileOptions:
    """From a function's arguments by name, those that say how to read a file."""
    return FileOptions(**_fields_among(FileOptions, arguments))


def column_options_among(arguments: Mapping[str, Any]) -> ColumnOptions:
    """From a function's arguments by name, those that say how to read and use columns."""
    given = _fields_among(ColumnOptions, arguments)
    given["as_of"] = as_date(given.get("as_of"))
    if given.get("columns") is not None:
        file = given["columns"] = read_columns_file(given["columns"])
        given["as_of"] = given["as_of"] or file.as_of
        if given.get("where") is None:
            given["where"] = file.where
    return ColumnOptions(**given)


def _fields_among(options_class: Any, arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {field.name: arguments[field.name] for field in fields(options_class) if field.name in arguments}


def configure_method(method: str | Method, k: int | None, seed: Seed, method_options: Mapping[str, Any]) -> Method:
    """A named method with its options, or a copy of an estimator in which those that are given replace its own."""
    if isinstance(method, str):
        method = method_named(method)(None)
    elif not isinstance(method, Method):
        raise MorulaError(f"method is a name or one of morula's estimators, not {method!r}.")
    known = [field.name for field in fields(method)]
    for name in method_options:
        if name not in known:
            taken = ", ".join(option for option in known if option != "n_clusters")
            raise UnknownOptionError(f"There is no option {name!r}. The {method._name} method takes {taken}.")
    changes: dict[str, Any] = {}
    if k is not None:
        changes["n_clusters"] = k
    if method.random_state is None:
        changes["random_state"] = seed
    changes.update(method_options)
    configured = replace(method, **changes)
    configured._check_options()
    return configured
