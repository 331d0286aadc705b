"""`Result.shorten`: from clusters to a model on a few of the table's columns."""

from collections.abc import Collection
from typing import Any

import msgspec
import numpy as np

from morula._blocks.block import Block
from morula._blocks.rows import Rows
from morula._blocks.threads import one_blas_thread
from morula._limits import MAX_NUMBER, MAX_SHORT_COLUMNS
from morula._messages import some_of
from morula._methods.auto_space import winsorised_space
from morula._methods.typing_tool import Sample, choose_questions, fit_logit
from morula._model.distributions import Distributions
from morula._model.model import Model
from morula._model.predict import Labeller
from morula._model.profile import TrainingProfile
from morula._model.recovery import Recovery
from morula._model.space import Space, has_order
from morula._table.column_finder import ColumnFinder
from morula._table.column_info import ColumnInfo
from morula._table.schema import Column, Schema
from morula._table.table import Table
from morula.errors import MorulaError

_MAX_ROWS = 5_000  # that the choice and the fit rest on
_MIN_ROWS = 10


@one_blas_thread()
def short_model(table: Table, model: Model, labeller: Labeller, n: Any, include: Any, exclude: Any) -> Model:
    if not isinstance(n, int | np.integer) or isinstance(n, bool) or not 1 <= n <= MAX_SHORT_COLUMNS:
        raise MorulaError(f"The number of columns must be a whole number from 1 to {MAX_SHORT_COLUMNS}, not {n!r}.")
    if model.k == 1 or table.rows.evidence.total_weight < _MIN_ROWS:
        raise MorulaError(f"To shorten a model takes two clusters or more, and {_MIN_ROWS} rows or more.")
    names, n_forced = _candidates(table.schema, int(n), include, exclude)

    # Each observation is a row of its own, so that it can be held out on its own.
    block, counts = table.rows.sample_with_counts(_MAX_ROWS)
    block = block._replace(weights=block.row_weights / counts.clip(1)).take(np.repeat(np.arange(block.size), counts))
    labels = labeller(block).labels
    memberships = labeller.predictor.memberships(labeller.space.project(block))

    _, space, rows = _on_columns(table.schema, names, block)
    features_of: dict[str, list[int]] = {name: [] for name in names}
    for index, feature in enumerate(space.features):
        features_of[table.schema.by_name[feature.column].input_name].append(index)
    sample = Sample(space.project(rows), space.layout, labels, memberships)
    choice = choose_questions(sample, list(features_of.values()), int(n), n_forced, table.rows.threads)
    chosen = tuple(names[index] for index in choice.order)

    schema, space, rows = _on_columns(table.schema, chosen, block)
    predictor = fit_logit(Sample(space.project(rows), space.layout, labels, memberships))
    own_labels = predictor.labels(space.project(rows))
    shares = np.bincount(own_labels, rows.weights, model.k) / rows.weights.sum()
    return msgspec.structs.replace(
        model,
        method="typing",
        schema=schema,
        space=space,
        predictor=predictor,
        sizes=tuple((shares * sum(model.sizes)).tolist()),
        far_cost=MAX_NUMBER,  # a logit does not know how usual a row is
        profile=TrainingProfile.of_rows(schema, rows, own_labels, model.k),
        distributions=Distributions.of_sample(schema, rows._replace(weights=np.ones(rows.size))),
        roles={},
        recovery=Recovery(chosen, tuple(choice.by_questions), tuple(choice.by_cluster)),
    )


def _candidates(schema: Schema, n: int, include: Any, exclude: Any) -> tuple[list[str], int]:
    """The input columns that may be chosen, with those that must be first, and how many those are."""
    names = [column.name for column in schema.inputs]
    info = {
        column.name: ColumnInfo(column.label, question=column.question, option=column.option)
        for column in schema.inputs
    }
    forced, excluded = (
        [names[match.column_index] for match in ColumnFinder(names, info).find(given)] for given in (include, exclude)
    )
    forced = list(dict.fromkeys(forced))
    usable = {column.input_name for column in schema.columns if _can_be_asked(column)}
    if unusable := [name for name in forced if name not in usable]:
        raise MorulaError(f"`include=` takes columns that were clustered on or described, and not {some_of(unusable)}.")
    if both := [name for name in forced if name in excluded]:
        raise MorulaError(f"{some_of(both)} cannot be in both `include=` and `exclude=`.")
    if len(forced) > n:
        raise MorulaError(f"`include=` names {len(forced)} columns, which is more than {n}.")
    fitted = [column.input_name for column in schema.fitted if column.input_name not in excluded]
    if not forced and not fitted:
        raise MorulaError("`exclude=` leaves no column.")
    return list(dict.fromkeys(forced + fitted)), len(forced)


def _can_be_asked(column: Column) -> bool:
    return column.role == "fit" or (column.role == "describe" and column.kind not in ("date", "constant"))


def _on_columns(schema: Schema, names: Collection[str], block: Block) -> tuple[Schema, Space, Block]:
    """A schema in which only these inputs are fitted, its space, and the rows as a block of it.

    It has no condition on rows, since that would be a further question.
    """
    columns = []
    for column in schema.columns:
        is_asked = column.input_name in names and _can_be_asked(column)
        columns.append(msgspec.structs.replace(column, role="fit" if is_asked else "out"))
    short = Schema(tuple(columns), schema.named).for_prediction()
    codes, numbers = ([schema.indices[column.name] for column in own] for own in (short.categorical, short.numeric))
    rows = block._replace(codes=block.codes[codes], numbers=block.numbers[numbers])
    weights = {column.name: 1.0 for column in short.fitted}
    return short, winsorised_space(short, Rows.of(rows).sample(), weights, as_number=has_order), rows
