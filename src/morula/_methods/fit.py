"""The steps around any method's search: checks before it, and numbering the clusters after it."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, cast

import msgspec
import numpy as np

from morula._blocks.block import Block, unique_rows
from morula._blocks.rows import Rows
from morula._blocks.threads import one_blas_thread
from morula._kernels.counts import sizes_and_firsts
from morula._limits import MAX_LEVELS_TIMES_CLUSTERS
from morula._messages import Note, some_of
from morula._methods.auto_k import Suggestion
from morula._methods.base import Method, SearchResult
from morula._model.binning import weighted_quantiles
from morula._model.centres import Predictor
from morula._model.distributions import Distributions
from morula._model.layout import Layout
from morula._model.model import Model
from morula._model.profile import TrainingProfile
from morula._model.prototypes import Prototypes
from morula._model.space import Space
from morula._table.problems import missing_row_notes
from morula._table.schema import WHY_LEFT_OUT, Schema
from morula._table.table import Table
from morula._types import Array
from morula.errors import MorulaError

_FAR_QUANTILE = 0.999  # a new row is far if it costs more than this share of the training rows
_SHARE_DECIMALS = 12  # clusters whose shares agree to this many decimals are of one size
_MAX_COLUMNS_IN_MESSAGE = 12


@dataclass(frozen=True)
class FitResult:
    """A model, and what else its fit has to report."""

    model: Model
    search: SearchResult  # from before the clusters were numbered by size
    notes: list[Note]
    labels: Array | None  # kept on request, or if the model only approximates them

    @property
    def sampled(self) -> int | None:
        """How many rows the search saw, if it could not use all."""
        return self.search.sampled

    @property
    def suggestion(self) -> Suggestion | None:
        """The choice of k, if the search made one."""
        return self.search.suggestion


class _Counts(NamedTuple):
    """The result of labelling one block or all. Over blocks, numbers are added and lists are concatenated."""

    sizes: Array  # [cluster]: the weight of its rows
    first_rows: list[Array]  # for each block, [cluster]: the index of its first row
    labels: list[Array]  # for each block, or empty if labels are not kept
    n_all_missing: int  # rows that have no value at all


@one_blas_thread()
def fit(method: Method, table: Table, *, keep_labels: bool = False) -> FitResult:
    """Run the method's search, and make a model whose clusters are numbered by decreasing size."""
    check_fit(method, table)
    rows = table.rows.unique_if_few()
    search = method._search(table.schema, rows) if table.schema.fitted else _one_cluster()
    space = search.space

    if search.names:
        predictor, counts = search.predictor, _count_rows(space, search.predictor, table.rows, keep_labels)
    elif search.own_labels is None:
        predictor, counts = _number_by_size(space, search.predictor, rows, keep_labels)
        if rows is not table.rows:
            # Labels are wanted for the table's own rows, not for the unique ones.
            all_rows = _count_rows(space, predictor, table.rows, keep_labels)
            counts = all_rows._replace(sizes=counts.sizes)
    else:
        predictor, counts = _number_own_labels(space, search.predictor, search.own_labels, table.rows.gather())

    sample = rows.small_sample().gather()
    sample_labels, sample_costs = predictor.nearest(space.project(sample))
    model = Model(
        method=method._name,
        schema=table.schema.for_prediction(),
        space=space,
        predictor=cast(Any, predictor),
        names=tuple(f"Cluster {number}" for number in range(predictor.k)),
        sizes=tuple((counts.sizes * table.weight_unit).tolist()),
        far_cost=far_cost(sample_costs, sample.weights),
        profile=TrainingProfile.of_rows(table.schema, sample, sample_labels, predictor.k),
        roles=table.roles,
        distributions=Distributions.of_sample(table.schema, _unweighted_sample(table.rows, rows)),
        inputs=table.inputs or msgspec.UNSET,
    )
    notes = [*missing_row_notes(counts.n_all_missing), *search.notes]
    if method.n_clusters is not None and predictor.k < method.n_clusters:
        notes.append(Note("fit", f"Only {predictor.k} distinct clusters exist, of the {method.n_clusters} asked for."))
    labels = np.concatenate(counts.labels) if counts.labels else None
    return FitResult(model, search, notes, labels)


def check_fit(method: Method, table: Table) -> None:
    """Refuse a fit that the options or the table rule out."""
    method._check_options()
    k = method.n_clusters
    n_rows = table.rows.size
    if k is None and not method._chooses_k:
        raise MorulaError(f"The {method._name} method needs a number of clusters.")
    if k is not None and k > n_rows:
        raise MorulaError(f"{k} clusters were asked for, but there are only {n_rows} rows (n_samples).")
    if not table.schema.fitted and k != 1 and n_rows > 1:
        reasons = _why_no_column(table.schema)
        raise MorulaError(f"There is no usable column: {reasons}. Name one as categorical or numeric to use it.")
    _check_levels(table.schema, k)


def _why_no_column(schema: Schema) -> str:
    reasons = []
    for column in schema.columns[:_MAX_COLUMNS_IN_MESSAGE]:
        reason = column.kind if column.kind in WHY_LEFT_OUT else "set aside"
        reasons.append(f"{some_of([column.name])} is {reason}")
    return ", ".join(reasons)


def _check_levels(schema: Schema, k: int | None) -> None:
    widths = {column.name: column.width for column in schema.fitted if column.has_levels}
    n_levels = sum(widths.values())
    if n_levels * int(k or 1) > MAX_LEVELS_TIMES_CLUSTERS:
        widest = max(widths, key=lambda name: widths[name])
        raise MorulaError(
            f"{n_levels:,} levels x {k} clusters is past the limit of {MAX_LEVELS_TIMES_CLUSTERS:,}. "
            f"Leave out {widest!r}, which has the most levels."
        )


def _one_cluster() -> SearchResult:
    """The result for a table with no usable column: one centre in a space of no dimensions."""
    centre = Block(np.zeros((0, 1), np.uint8), np.zeros((0, 1)))
    predictor = Prototypes.empty(Layout.of([]), np.zeros(0)).append(centre)
    return SearchResult(space=Space(()), predictor=predictor)


def far_cost(costs: Array, weights: Array) -> float:
    """The cost above which a row is far from every cluster, from those of a sample of the training rows."""
    return float(weighted_quantiles(costs, weights, np.array([_FAR_QUANTILE]))[0])


def _unweighted_sample(all_rows: Rows, fitted_rows: Rows) -> Block:
    """Without survey weights, the sample that was drawn anyway."""
    rows = fitted_rows if all_rows.unweighted is None else all_rows.unweighted.unique_if_few()
    return rows.small_sample().gather()


def _count_rows(space: Space, predictor: Predictor, rows: Rows, keep_labels: bool) -> _Counts:
    counts: _Counts = rows.sum_blocks(partial(_count_block, space, predictor, keep_labels))
    return counts


def _count_block(space: Space, predictor: Predictor, keep_labels: bool, block: Block) -> _Counts:
    block = space.project(block)
    labels = predictor.labels(block)
    sizes, first_rows = sizes_and_firsts(labels, block.weights, predictor.k)
    return _Counts(
        sizes=sizes,
        first_rows=[first_rows + block.start],
        labels=[labels] if keep_labels else [],
        n_all_missing=int(block.all_missing().sum()),
    )


def _number_by_size(space: Space, predictor: Predictor, rows: Rows, keep_labels: bool) -> tuple[Predictor, _Counts]:
    """Number the clusters by decreasing size, and drop the empty ones.

    A row that ties goes to the lower number, so renumbering can move rows. It moves them to larger
    clusters only, which is why the loop ends.
    """
    while True:
        counts = _count_rows(space, predictor, rows, keep_labels)
        order = _size_order(counts.sizes, np.min(counts.first_rows, axis=0))
        if np.array_equal(order, np.arange(predictor.k)):
            return predictor, counts
        predictor = predictor.select(order)


def _number_own_labels(
    space: Space, predictor: Predictor, own_labels: Array, block: Block
) -> tuple[Predictor, _Counts]:
    """Number the clusters by their size under `own_labels`, which has a label for each unique row of `block`."""
    unique, inverse = unique_rows(block)
    sizes, first_rows = sizes_and_firsts(own_labels.astype(np.int32), unique.weights, predictor.k)
    order = _size_order(sizes, first_rows)
    predictor = predictor.select(order)
    renumbered = np.argsort(order)[own_labels[inverse]]
    # A row of weight 0 is not among the unique rows, so the predictor labels it.
    labels = np.where(inverse < 0, predictor.labels(space.project(block)), renumbered)
    counts = _Counts(
        sizes=sizes[order],
        first_rows=[],
        labels=[labels.astype(np.int32)],
        n_all_missing=int(block.all_missing().sum()),
    )
    return predictor, counts


def _size_order(sizes: Array, first_rows: Array) -> Array:
    """The clusters that have rows, largest first. Of equals, the one whose first row comes earlier is first."""
    shares = np.round(sizes / sizes.sum(), _SHARE_DECIMALS)
    order = np.lexsort((first_rows, -shares))
    return order[: np.count_nonzero(sizes)]
