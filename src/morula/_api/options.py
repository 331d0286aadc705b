"""Sorting a call's keywords into what concerns the file, the columns and the method."""

from dataclasses import fields, replace
from typing import Any, NamedTuple

from morula._io.options import FileOptions
from morula._methods.base import Method
from morula._methods.registry import method_named
from morula._table.options import ColumnOptions
from morula._types import Seed
from morula.errors import MorulaError


def configured(method: str | Method, k: int | None, seed: Seed, settings: dict[str, Any]) -> Method:
    """A named method with its settings, or a copy of an estimator with what was given overriding its own."""
    if not isinstance(method, str | Method):
        raise MorulaError(f"method is a name or one of morula's estimators, not {method!r}.")
    base = method_named(method)(None) if isinstance(method, str) else method
    known = [field.name for field in fields(base)]
    if unknown := [name for name in settings if name not in known]:
        raise MorulaError(f"There is no option {unknown[0]!r}. The {base._name} method takes {', '.join(known[1:])}.")
    own_seed = seed if base.random_state is None else base.random_state
    overrides: dict[str, Any] = {"n_clusters": base.n_clusters if k is None else k, "random_state": own_seed} | settings
    return replace(base, **overrides)


_FILE = {field.name for field in fields(FileOptions)} - {"known"}
_COLUMNS = {field.name for field in fields(ColumnOptions)} - {"prefer", "keep_constants", "keep_personal", "as_labels"}


class Options(NamedTuple):
    file: FileOptions
    column_options: ColumnOptions
    rest: dict[str, Any]


def sort_options(given: dict[str, Any], *, more: bool = False) -> Options:
    rest = {name: value for name, value in given.items() if name not in _FILE | _COLUMNS}
    if rest and not more:
        raise MorulaError(
            f"There is no option {next(iter(rest))!r}. The options are {', '.join(sorted(_FILE | _COLUMNS))}."
        )
    file, columns = ({name: value for name, value in given.items() if name in own} for own in (_FILE, _COLUMNS))
    return Options(FileOptions(**file), ColumnOptions(**columns), rest)
