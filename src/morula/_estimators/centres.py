"""Cluster centres in the user's own values."""

from typing import Any

import numpy as np
import polars as pl

from morula._blocks.block import FIRST_LEVEL, Block
from morula._kernels.counts import top_levels
from morula._model.layout import Layout, SufficientStats
from morula._model.model import Model
from morula._model.prototypes import Prototypes
from morula._table.cells import Value
from morula._table.schema import Column
from morula._table.table import Table
from morula._types import Array

Values = dict[str, list[Value | None]]


def centre_values(model: Model, table: Table, labels: Array) -> Values:
    """By column: the model's own prototypes if it has them, else each cluster's commonest level or mean."""
    schema, predictor = table.schema, model.predictor
    values: Values = {}
    if isinstance(predictor, Prototypes):
        for coded, codes in zip(model.space.categorical, predictor.modes.T.tolist(), strict=True):
            values[coded.column] = [coded.value(schema.by_name[coded.column], code) for code in codes]
        for scaled, means in zip(model.space.scaled, predictor.means.T.tolist(), strict=True):
            values[scaled.column] = [scaled.value(schema.by_name[scaled.column], mean) for mean in means]
    if len(values) < len(schema.fitted) or getattr(predictor, "fuzziness", None):
        # A fuzzy mode can come from other clusters' rows alone; it is shown as the blank that its own rows hold.
        values = {
            name: [
                None if seen is None else own for seen, own in zip(observed, values.get(name, observed), strict=True)
            ]
            for name, observed in _observed(table, labels, model.k).items()
        }
    return {
        column.name: values.get(column.name) or [column.levels[0] if column.levels else None] * model.k
        for column in schema.columns
        if column.role == "fit" or column.kind == "constant"
    }


def _observed(table: Table, labels: Array, k: int) -> Values:
    schema = table.schema
    layout = Layout.of([column.width for column in schema.categorical])

    def sufficient_stats(block: Block) -> SufficientStats:
        return layout.sufficient_stats(block, labels[block.start : block.start + block.size], k)

    total = table.rows.sum_blocks(sufficient_stats)
    modes = top_levels(total.counts, layout.offsets, FIRST_LEVEL).T.tolist()
    values: Values = {
        column.name: [column.levels[code - FIRST_LEVEL] if code else None for code in codes]
        for column, codes in zip(schema.categorical, modes, strict=True)
    }
    for column, means in zip(schema.numeric, total.means.tolist(), strict=True):
        values[column.name] = [None if np.isnan(mean) else mean for mean in means]
    return values


def typed_frame(values: Values, columns: dict[str, Column], pandas: bool) -> Any:
    """A pandas frame for a pandas user, else a polars one."""
    ranked = {n: columns[n].levels for n in values if columns[n].kind == "ordinal" and columns[n].number is None}
    if pandas:
        import pandas as pd

        return pd.DataFrame(values | {n: pd.Categorical(values[n], ranked[n], ordered=True) for n in ranked})
    frame = pl.DataFrame(values, strict=False)
    return frame.cast({n: pl.Enum(map(str, ranked[n])) for n in ranked if frame[n].dtype == pl.String})
