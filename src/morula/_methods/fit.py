"""The steps around any method's search: checks before it, and numbering the clusters after it."""

import numbers
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import msgspec
import numpy as np

from morula._blocks.block import Block, unique_rows
from morula._blocks.rows import Rows
from morula._kernels.counts import sizes_and_firsts
from morula._limits import MAX_CLUSTERS, MAX_LEVELS_TIMES_CLUSTERS
from morula._messages import Note, some_of
from morula._methods.auto_k import Suggestion
from morula._methods.base import Method, SearchResult
from morula._model.binning import weighted_quantiles
from morula._model.centres import Predictor
from morula._model.layout import Layout
from morula._model.model import Model
from morula._model.prototypes import Prototypes
from morula._model.space import Space
from morula._table.problems import missing_row_notes
from morula._table.schema import WHY_LEFT_OUT
from morula._table.table import Table
from morula._types import Array
from morula.errors import MorulaError

_FAR_SHARE = np.array([0.999])


@dataclass(frozen=True)
class FitResult:
    model: Model
    details: dict[str, Any]
    notes: list[Note]
    sampled: int | None
    labels: Array | None  # kept if asked for, or if the model only approximates them
    suggestion: Suggestion | None  # if the search chose k


def fit(method: Method, table: Table, *, keep_labels: bool = False) -> FitResult:
    check_fit(method, table)
    rows = table.rows.unique_if_few()
    found = method._search(table.schema, rows) if table.schema.fitted else _one_cluster()
    space, predictor, own = found.space, found.predictor, found.own_labels
    if own is None:
        predictor, sizes, labels, missing_rows = _numbered(space, predictor, rows, keep_labels)
        if rows is not table.rows:
            _, _, labels, missing_rows = table.rows.sum_blocks(partial(_census, space, predictor, keep_labels))
    else:
        predictor, sizes, labels = _numbered_own(space, predictor, own, table.rows.gather())
        missing_rows = int(table.rows.gather().all_missing().sum())
    sample = space.project(rows.small_sample().gather())
    far_cost = float(weighted_quantiles(predictor.nearest(sample)[1], sample.weights, _FAR_SHARE)[0])
    names = tuple(f"Cluster {number}" for number in range(predictor.k))
    sizes = sizes * table.weight_unit
    model = Model(
        method._name,
        table.schema.for_prediction(),
        space,
        cast(Any, predictor),
        names,
        tuple(sizes.tolist()),
        far_cost,
        inputs=table.inputs or msgspec.UNSET,
    )
    notes = missing_row_notes(missing_rows)
    if method.n_clusters is not None and predictor.k < method.n_clusters:
        notes.append(Note("fit", f"Only {predictor.k} distinct clusters exist, of the {method.n_clusters} asked for."))
    joined = np.concatenate(labels) if labels else None
    return FitResult(model, found.details, notes, found.sampled, joined, found.suggestion)


def check_fit(method: Method, table: Table) -> None:
    k, schema = method.n_clusters, table.schema
    if k is None and method._name != "auto":
        raise MorulaError(f"The {method._name} method needs a number of clusters.")
    if k is not None:
        if not isinstance(k, numbers.Integral) or isinstance(k, bool) or not 1 <= int(k) <= MAX_CLUSTERS:
            raise MorulaError(f"The number of clusters must be a whole number from 1 to {MAX_CLUSTERS:,}, not {k!r}.")
        if int(k) > table.rows.size:
            raise MorulaError(f"{k} clusters were asked for, but there are only {table.rows.size} rows (n_samples).")
    if not schema.fitted and k != 1 and table.rows.size > 1:
        reasons = ", ".join(
            f"{some_of([c.name])} is {c.kind if c.kind in WHY_LEFT_OUT else 'set aside'}" for c in schema.columns[:12]
        )
        raise MorulaError(f"There is no usable column: {reasons}. Name one as categorical or numeric to use it.")
    widths = {column.name: column.width for column in schema.fitted if column.has_levels}
    if sum(widths.values()) * int(k or 1) > MAX_LEVELS_TIMES_CLUSTERS:
        raise MorulaError(
            f"{sum(widths.values()):,} levels x {k} clusters is past the limit of {MAX_LEVELS_TIMES_CLUSTERS:,}. "
            f"Leave out {max(widths, key=widths.__getitem__)!r}, which has the most levels."
        )


def _one_cluster() -> SearchResult:
    nowhere = Block(np.zeros((0, 1), np.uint8), np.zeros((0, 1)))
    return SearchResult(Space(()), Prototypes.empty(Layout.of([]), np.zeros(0)).append(nowhere))


def _census(
    space: Space, predictor: Predictor, keep: bool, block: Block
) -> tuple[Array, list[Array], list[Array], int]:
    """Each cluster's weight and first row, the labels if they are to be kept, and the all-blank rows."""
    block = space.project(block)
    labels = predictor.labels(block)
    sizes, firsts = sizes_and_firsts(labels, block.weights, predictor.k)
    return sizes, [firsts + block.start], [labels] if keep else [], int(block.all_missing().sum())


def _numbered(space: Space, predictor: Predictor, rows: Rows, keep: bool) -> tuple[Predictor, Array, list[Array], int]:
    """Number clusters by falling size and drop the empty ones.

    A row that ties goes to the lower number, so renumbering can move rows. It moves them to larger
    clusters only, which is why the loop ends.
    """
    while True:
        sizes, firsts, labels, missing_rows = rows.sum_blocks(partial(_census, space, predictor, keep))
        order = _by_size(sizes, np.min(firsts, axis=0))
        if np.array_equal(order, np.arange(predictor.k)):
            return predictor, sizes, labels, missing_rows
        predictor = predictor.select(order)


def _numbered_own(space: Space, predictor: Predictor, own: Array, block: Block) -> tuple[Predictor, Array, list[Array]]:
    folded, places = unique_rows(block)
    sizes, firsts = sizes_and_firsts(own.astype(np.int32), folded.weights, predictor.k)
    order = _by_size(sizes, firsts)
    predictor = predictor.select(order)
    labels = np.where(places < 0, predictor.labels(space.project(block)), np.argsort(order)[own[places]])
    return predictor, sizes[order], [labels.astype(np.int32)]


def _by_size(sizes: Array, firsts: Array) -> Array:
    return np.lexsort((firsts, -np.round(sizes / sizes.sum(), 12)))[: np.count_nonzero(sizes)]
