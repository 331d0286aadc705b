"""The steps around any method's search: checks before it, and numbering the clusters after it."""

import numbers
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import msgspec
import numpy as np

from morula.arrays import Array
from morula.blocks.block import Block, fold
from morula.blocks.rows import Rows
from morula.errors import MorulaError
from morula.geometry.centres import Assigner
from morula.geometry.features import weighted_quantiles
from morula.geometry.layout import Layout
from morula.geometry.space import Space
from morula.kernels.counts import sizes_and_firsts
from morula.limits import MAX_CLUSTERS, MAX_LEVELS_TIMES_CLUSTERS
from morula.methods.base import Found, Method
from morula.modes.prototypes import Prototypes
from morula.store.findings import blank_row_notes
from morula.store.model import Model
from morula.table.choices import some_of
from morula.table.learn import Table

_FAR_SHARE = np.array([0.999])


@dataclass(frozen=True)
class Fitted:
    model: Model
    details: dict[str, Any]
    notes: list[str]
    sampled: int | None
    labels: Array | None  # kept if asked for, or if the model only approximates them


def fit(method: Method, table: Table, *, keep_labels: bool = False) -> Fitted:
    check_fit(method, table)
    rows = table.rows.folded_if_few()
    found = method.search(table.schema, rows) if table.schema.fitted else _one_cluster()
    space, assigner, own = found.space, found.assigner, found.own_labels
    if own is None:
        assigner, sizes, labels, blank_rows = _numbered(space, assigner, rows, keep_labels)
        if rows is not table.rows:
            _, _, labels, blank_rows = table.rows.total(partial(_census, space, assigner, keep_labels))
    else:
        assigner, sizes, labels = _numbered_own(space, assigner, own, table.rows.gather())
        blank_rows = int(table.rows.gather().all_blank().sum())
    sample = space.project(rows.glance().gather())
    far_cost = float(weighted_quantiles(assigner.nearest(sample)[1], sample.weights, _FAR_SHARE)[0])
    names = tuple(f"Cluster {number}" for number in range(assigner.k))
    sizes = sizes * table.weight_unit
    model = Model(
        method.name,
        table.schema.for_prediction(),
        space,
        cast(Any, assigner),
        names,
        tuple(sizes.tolist()),
        far_cost,
        inputs=table.inputs or msgspec.UNSET,
    )
    notes = blank_row_notes(blank_rows)
    if method.n_clusters is not None and assigner.k < method.n_clusters:
        notes.append(f"Only {assigner.k} distinct clusters exist, of the {method.n_clusters} asked for.")
    joined = np.concatenate(labels) if labels else None
    return Fitted(model, found.details, notes, found.sampled, joined)


def check_fit(method: Method, table: Table) -> None:
    k, schema = method.n_clusters, table.schema
    if k is None and method.name != "auto":
        raise MorulaError(f"The {method.name} method needs a number of clusters.")
    if k is not None:
        if not isinstance(k, numbers.Integral) or isinstance(k, bool) or not 1 <= int(k) <= MAX_CLUSTERS:
            raise MorulaError(f"The number of clusters must be a whole number from 1 to {MAX_CLUSTERS:,}, not {k!r}.")
        if int(k) > table.rows.size:
            raise MorulaError(f"{k} clusters were asked for, but there are only {table.rows.size} rows (n_samples).")
    if not schema.fitted and k != 1 and table.rows.size > 1:
        reasons = ", ".join(
            f"{some_of([c.name])} is {c.kind if c.kind in ('id', 'text', 'date', 'constant') else 'set aside'}"
            for c in schema.columns[:12]
        )
        raise MorulaError(f"There is no usable column: {reasons}. Name one as categorical or numeric to use it.")
    widths = {column.name: column.width for column in schema.fitted if column.has_levels}
    if sum(widths.values()) * int(k or 1) > MAX_LEVELS_TIMES_CLUSTERS:
        raise MorulaError(
            f"{sum(widths.values()):,} levels x {k} clusters is past the limit of {MAX_LEVELS_TIMES_CLUSTERS:,}. "
            f"Leave out {max(widths, key=widths.__getitem__)!r}, which has the most levels."
        )


def _one_cluster() -> Found:
    nowhere = Block(np.zeros((0, 1), np.uint8), np.zeros((0, 1)))
    return Found(Space(()), Prototypes.none(Layout.of([]), np.zeros(0)).joined(nowhere))


def _census(space: Space, assigner: Assigner, keep: bool, block: Block) -> tuple[Array, list[Array], list[Array], int]:
    """Each cluster's weight and first row, the labels if they are to be kept, and the all-blank rows."""
    block = space.project(block)
    labels = assigner.labels(block)
    sizes, firsts = sizes_and_firsts(labels, block.weights, assigner.k)
    return sizes, [firsts + block.start], [labels] if keep else [], int(block.all_blank().sum())


def _numbered(space: Space, assigner: Assigner, rows: Rows, keep: bool) -> tuple[Assigner, Array, list[Array], int]:
    """Number clusters by falling size and drop the empty ones.

    A row that ties goes to the lower number, so renumbering can move rows. It moves them to larger
    clusters only, which is why the loop ends.
    """
    while True:
        sizes, firsts, labels, blank_rows = rows.total(partial(_census, space, assigner, keep))
        order = _by_size(sizes, np.min(firsts, axis=0))
        if np.array_equal(order, np.arange(assigner.k)):
            return assigner, sizes, labels, blank_rows
        assigner = assigner.select(order)


def _numbered_own(space: Space, assigner: Assigner, own: Array, block: Block) -> tuple[Assigner, Array, list[Array]]:
    folded, places = fold(block)
    sizes, firsts = sizes_and_firsts(own.astype(np.int32), folded.weights, assigner.k)
    order = _by_size(sizes, firsts)
    assigner = assigner.select(order)
    labels = np.where(places < 0, assigner.labels(space.project(block)), np.argsort(order)[own[places]])
    return assigner, sizes[order], [labels.astype(np.int32)]


def _by_size(sizes: Array, firsts: Array) -> Array:
    return np.lexsort((firsts, -np.round(sizes / sizes.sum(), 12)))[: np.count_nonzero(sizes)]
