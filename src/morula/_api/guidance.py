"""The keywords that steer a fit, `examples`, `outcome`, `like` and several k, as the method that does it."""

import os
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import Any

from morula._api.fitted_table import as_k, check_has_ladder
from morula._api.result import Result
from morula._limits import MAX_LADDER_STEPS
from morula._messages import some_of
from morula._methods.auto import AutoClusterMethod
from morula._methods.base import Method
from morula._methods.examples import with_examples
from morula._methods.fit import FitResult, check_fit, fit
from morula._methods.next_wave import NextWaveMethod, check_refittable
from morula._methods.outcome import with_outcome
from morula._model.model import Model, load
from morula._table.options import ColumnOptions
from morula._table.schema import Column, Role
from morula._table.table import Table
from morula.errors import MorulaError


def one_or_several(k: Any) -> tuple[Any, list[int]]:
    """The one k, or None; and the several, rising, or none."""
    if not isinstance(k, Iterable) or isinstance(k, str) or getattr(k, "ndim", 1) == 0:
        return k, []
    given = list(islice(k, MAX_LADDER_STEPS + 2))
    ks = sorted(set(map(as_k, given)))
    if not ks:
        raise MorulaError("k holds no number of clusters.")
    if ks[-1] - ks[0] > MAX_LADDER_STEPS or len(given) > MAX_LADDER_STEPS + 1:
        raise MorulaError(f"The numbers of clusters to compare may lie at most {MAX_LADDER_STEPS} apart.")
    return (ks[0], []) if len(ks) == 1 else (None, ks)


def check_guidance(method: Method, ks: list[int], **guides: Any) -> None:
    """Refuse what cannot go together, before the table is read."""
    given = [name for name, value in guides.items() if value is not None]
    if len(given) > 1:
        raise MorulaError(f"Give only one of {' and '.join(f'`{name}=`' for name in given)}.")
    refits_classes = given == ["like"] and method._name == "latent-class"
    if given and not (isinstance(method, AutoClusterMethod) or refits_classes):
        raise MorulaError(f"`{given[0]}=` takes the default method, and not {method._name}.")
    if ks and given and given != ["outcome"]:
        raise MorulaError(f"`{given[0]}=` takes one number of clusters, and not several.")
    if ks:
        check_has_ladder(method)


def earlier_model(like: Any, k: int | None) -> Model:
    model = like.model if isinstance(like, Result) else getattr(like, "model_", like)
    if isinstance(model, str | os.PathLike):
        model = load(model)
    if not isinstance(model, Model):
        raise MorulaError(f"`like=` is a model, its file or a result, not a {type(like).__name__}.")
    check_refittable(model)
    if k not in (None, model.k):
        raise MorulaError(f"`like=` keeps the earlier model's {model.k} clusters, so k cannot be {k}.")
    return model


def guided_fit(
    method: Method, table: Table, options: ColumnOptions, ks: list[int], like: Model | None
) -> tuple[Method, FitResult]:
    """The method that was run in the end, and its fit."""
    if like is not None:
        # A wave may have fewer rows than clusters, so the number is the model's and is not checked against them.
        method = NextWaveMethod(None, random_state=method.random_state, model=like)
    elif isinstance(method, AutoClusterMethod) and options.examples is not None:
        method = with_examples(method, table.schema, table.rows, _only_column(table, "examples"))
    elif isinstance(method, AutoClusterMethod) and options.outcome is not None:
        method = with_outcome(method, table.schema, table.rows, _only_column(table, "outcome"))
    if not ks and (method.n_clusters is not None or method._chooses_k):
        return method, fit(method, table)

    # The default method suggests k for a method that cannot choose it, and picks one of several.
    default = AutoClusterMethod(random_state=method.random_state)
    if isinstance(method, AutoClusterMethod):
        default = AutoClusterMethod(**method._options())
    check_fit(default, table)
    if ks:
        suggestion = default._suggest_among(table.schema, table.rows, ks)
    else:
        suggestion = default._suggest(table.schema, table.rows)
    method = replace(method, n_clusters=suggestion.k)
    fitted = fit(method, table)
    return method, replace(fitted, search=replace(fitted.search, suggestion=suggestion))


def _only_column(table: Table, role: Role) -> Column:
    columns = [column for column in table.schema.columns if column.role == role]
    if len(columns) > 1:
        raise MorulaError(f"`{role}=` is one column, and not {some_of(column.name for column in columns)}.")
    if not columns:
        raise MorulaError(f"`{role}=` must be a column of numbers or categories that has no other role.")
    return columns[0]
