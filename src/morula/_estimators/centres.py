"""Cluster centres in the user's own values."""

from typing import Any, TypeAlias

import numpy as np
import polars as pl

from morula._blocks.block import FIRST_LEVEL, Block
from morula._kernels.counts import top_levels
from morula._model.layout import Layout, SufficientStats
from morula._model.model import Model
from morula._model.prototypes import Prototypes
from morula._model.space import Space
from morula._table.cells import Value
from morula._table.schema import Column, Schema
from morula._table.table import Table
from morula._types import Array

CentreValues: TypeAlias = dict[str, list[Value | None]]  # by column, a value for each cluster; None is missing


def centre_values(model: Model, table: Table, labels: Array) -> CentreValues:
    """The model's own prototypes if it has them, else each cluster's commonest level or mean."""
    schema = table.schema
    values: CentreValues = {}
    is_fuzzy = False
    if isinstance(model.predictor, Prototypes):
        values = _prototype_values(model.predictor, model.space, schema)
        is_fuzzy = model.predictor.fuzziness is not None
    if is_fuzzy or len(values) < len(schema.fitted):
        values = _where_observed(values, _observed_values(table, labels, model.k))

    in_input_order: CentreValues = {}
    for column in schema.columns:
        if column.role == "fit" or column.kind == "constant":
            constant = column.levels[0] if column.levels else None
            in_input_order[column.name] = values.get(column.name) or [constant] * model.k
    return in_input_order


def _prototype_values(prototypes: Prototypes, space: Space, schema: Schema) -> CentreValues:
    values: CentreValues = {}
    for categorical, modes in zip(space.categorical, prototypes.modes.T.tolist(), strict=True):
        column = schema.by_name[categorical.column]
        values[column.name] = [categorical.value(column, mode) for mode in modes]
    for scaled, means in zip(space.scaled, prototypes.means.T.tolist(), strict=True):
        column = schema.by_name[scaled.column]
        values[column.name] = [scaled.value(column, mean) for mean in means]
    return values


def _observed_values(table: Table, labels: Array, k: int) -> CentreValues:
    """The commonest level, or the mean, of each cluster's own rows."""
    schema = table.schema
    layout = Layout.of([column.width for column in schema.categorical])

    def sufficient_stats(block: Block) -> SufficientStats:
        return layout.sufficient_stats(block, labels[block.start : block.start + block.size], k)

    stats = table.rows.sum_blocks(sufficient_stats)
    all_modes = top_levels(stats.counts, layout.offsets, FIRST_LEVEL)
    values: CentreValues = {}
    for column, modes in zip(schema.categorical, all_modes.T.tolist(), strict=True):
        values[column.name] = [column.levels[mode - FIRST_LEVEL] if mode else None for mode in modes]
    for column, means in zip(schema.numeric, stats.means.tolist(), strict=True):
        values[column.name] = [None if np.isnan(mean) else mean for mean in means]
    return values


def _where_observed(prototypes: CentreValues, observed: CentreValues) -> CentreValues:
    """`observed`, with the prototype's value wherever both have one.

    A fuzzy mode can come from other clusters' rows alone. It is shown as missing, as in the cluster's own rows.
    """
    values = dict(observed)
    for name, prototype_values in prototypes.items():
        pairs = zip(prototype_values, observed[name], strict=True)
        values[name] = [None if observed_value is None else value for value, observed_value in pairs]
    return values


def typed_frame(values: CentreValues, columns: dict[str, Column], pandas: bool) -> Any:
    """A pandas frame for a pandas user, else a polars one. Ranked words become ordered categories."""
    ranked_levels = {}
    for name in values:
        column = columns[name]
        if column.is_ranked_words:
            ranked_levels[name] = column.levels

    if pandas:
        import pandas as pd

        ordered = {name: pd.Categorical(values[name], levels, ordered=True) for name, levels in ranked_levels.items()}
        return pd.DataFrame(values | ordered)

    frame = pl.DataFrame(values, strict=False)
    enums = {
        name: pl.Enum(map(str, levels)) for name, levels in ranked_levels.items() if frame[name].dtype == pl.String
    }
    return frame.cast(enums)  # type: ignore[arg-type]
