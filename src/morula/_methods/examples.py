"""Clusters from a few named rows: a mixture in which those rows stay in their classes, and count for much.

docs/steering.md gives the reasons for each step.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from morula._blocks.block import FIRST_LEVEL, Block, concatenate, unique_rows
from morula._blocks.rows import Rows
from morula._blocks.threads import ordered_map
from morula._limits import MAX_EXPLAINED_CLUSTERS
from morula._messages import Note, some_of
from morula._methods.auto import AutoClusterMethod
from morula._methods.base import SearchResult
from morula._methods.em import Mixture, cross_products, from_labels
from morula._methods.matching import NO_PARTNER, overlaps, partners
from morula._methods.relevance import relevance
from morula._model.centres import Centres
from morula._model.layout import SufficientStats
from morula._seeds import entropy
from morula._table.schema import Column, Schema
from morula._types import Array
from morula.errors import MorulaError

_MAX_EXAMPLES = 20_000  # that are fitted; of more, each name's are thinned
_MIN_EXAMPLES_PER_BLOCK = 20  # of each name, that are kept however many blocks there are

_UNNAMED_RATIO = 2  # the other rows together weigh at most this many times the examples
_N_ITER = 6  # more would drift towards the clusters that the table has without examples
_POOLING = 0.4

# A column's weight is a power of its relevance. The strong power is taken if it places held-out examples better.
_MILD_POWER = 0.5
_STRONG_POWER = 2.0
_N_FOLDS = 5
_MIN_LEAD = 1.0  # in the summed membership of their own class: one example


class _Examples(NamedTuple):
    block: Block
    labels: Array

    def take(self, rows: Array) -> "_Examples":
        return _Examples(self.block.take(rows), self.labels[rows])

    def ranks(self) -> Array:
        """[example]: its place among those of its name."""
        order = np.argsort(self.labels, kind="stable")
        ranks = np.empty(len(order), int)
        ranks[order] = np.arange(len(order)) - np.searchsorted(self.labels[order], self.labels[order])
        return ranks


@dataclass(repr=False, eq=False, kw_only=True)
class ExamplesMethod(AutoClusterMethod):
    _name = "examples"

    column: Any = None  # of the names
    named_rows: Any = None  # a block of unique rows
    is_refit: bool = False  # if so, it sees only half of each name's examples

    def _lightened(self) -> Self:
        return replace(super()._lightened(), is_refit=True)

    def _search(self, schema: Schema, rows: Rows) -> SearchResult:
        design = self._design(schema, rows)
        space = design.space
        prepared, _ = self._prepare(space, rows)
        family = replace(prepared.mixture, weights=space.weights, pooling=_POOLING)

        index = schema.indices[self.column.name]
        labels = self.named_rows.codes[index].astype(np.int32) - FIRST_LEVEL
        examples = _Examples(space.project(self.named_rows), labels)
        if self.is_refit:
            examples = _random_half(examples, np.random.default_rng(entropy(self.random_state)))
        sample = self._sample(rows).gather()
        unnamed = space.project(sample.take(np.flatnonzero(sample.codes[index] < FIRST_LEVEL)))
        unnamed = unnamed._replace(weights=unnamed.weights * rows.total_weight / sample.weights.sum())

        n_names = len(self.column.levels)
        if self._fixed_k() > n_names:
            blind = super()._search(schema, self._sample(rows))
            further = _further_classes(blind.predictor.centres, examples, unnamed, n_names)
            family, centres = _fit(family, examples, unnamed, _MILD_POWER, further)
            centres = _without_empty_classes(centres, unnamed, n_names)
        else:
            family, centres = _fit(family, examples, unnamed, _best_power(family, examples, unnamed, rows.threads))
        names = tuple(map(str, self.column.shown_levels))
        notes = [*design.notes, *_misfit_notes(centres, examples)]
        space = space.reweighted(family.weights)
        return SearchResult(space=space, predictor=centres, names=names, notes=notes, guide="the examples")


def with_examples(method: AutoClusterMethod, schema: Schema, rows: Rows, column: Column) -> ExamplesMethod:
    """The method that learns from the rows that have a name in this column."""
    n_names = len(column.levels)
    if not 2 <= n_names <= MAX_EXPLAINED_CLUSTERS:
        found = f"only the name {some_of(column.shown_levels)}" if n_names == 1 else f"{n_names:,} names"
        raise MorulaError(
            f"Column {column.name!r} has {found}. `examples=` needs from 2 to {MAX_EXPLAINED_CLUSTERS:,} names of "
            "clusters, and a blank in the other rows."
        )
    if method.n_clusters is not None and method.n_clusters < n_names:
        raise MorulaError(f"Column {column.name!r} names {n_names} clusters, so k cannot be {method.n_clusters}.")

    index = schema.indices[column.name]
    most = max(_MIN_EXAMPLES_PER_BLOCK, _MAX_EXAMPLES // n_names // len(rows.sizes))
    named_rows, _ = unique_rows(concatenate(list(rows.map_blocks(partial(_named_rows, index, most)))))
    sizes = np.bincount(named_rows.codes[index], minlength=column.width)[FIRST_LEVEL:]
    if not sizes.all():
        raise MorulaError(f"No row with any weight is an example of {some_of([column.shown_levels[sizes.argmin()]])}.")
    method = replace(method, n_clusters=method.n_clusters or n_names)
    return ExamplesMethod(**method._options(), column=column, named_rows=named_rows)


def _named_rows(index: int, most: int, block: Block) -> Block:
    """The block's examples. A name that has too many keeps every so many, which then weigh that much more."""
    weights = block.row_weights
    rows = np.flatnonzero((block.codes[index] >= FIRST_LEVEL) & (weights > 0))
    examples = _Examples(block._replace(weights=weights).take(rows), block.codes[index, rows])
    strides = np.ceil(np.bincount(examples.labels) / most)[examples.labels]
    heavier = examples.block._replace(weights=examples.block.weights * strides)
    return heavier.take(np.flatnonzero(examples.ranks() % strides == 0))


def _misfit_notes(centres: Centres, examples: _Examples) -> list[Note]:
    n_misfits = np.count_nonzero(centres.labels(examples.block) != examples.labels)
    if not n_misfits:
        return []
    text = (
        f"By their other cells, {n_misfits:,} of {len(examples.labels):,} distinct examples are more like another "
        "cluster. They stay in the one that they name, but the model puts such rows in the other."
    )
    return [Note("fit", text)]


def _random_half(examples: _Examples, rng: np.random.Generator) -> _Examples:
    """Of each name's examples, rounded up."""
    shuffled = examples.take(rng.permutation(len(examples.labels)))
    return shuffled.take(np.flatnonzero(shuffled.ranks() % 2 == 0))


def _fit(
    family: Mixture, examples: _Examples, unnamed: Block, power: float, further: Array | None = None
) -> tuple[Mixture, Centres]:
    """The family with the columns' new weights, and its classes.

    `further` has, for each unnamed row, the further class that it starts in, or NO_PARTNER.
    """
    n_names = int(examples.labels.max()) + 1
    emphasis = (1 + relevance(family.layout, family.layout.sufficient_stats(*examples, n_names))) ** power
    family = replace(family, weights=family.weights * emphasis / emphasis.mean())
    if not unnamed.size:
        return family, from_labels(examples.block, family, examples.labels)

    if further is None:
        further = np.full(unnamed.size, NO_PARTNER)
    k = max(n_names, int(further.max()) + 1)
    most_weight = _UNNAMED_RATIO * examples.block.weights.sum() * k / n_names
    unnamed = unnamed._replace(weights=unnamed.weights * min(1, most_weight / unnamed.weights.sum()))
    in_further = np.flatnonzero(further != NO_PARTNER)
    start_rows = concatenate([examples.block, unnamed.take(in_further)])
    centres = from_labels(start_rows, family, np.append(examples.labels, further[in_further]).astype(np.int32))

    for _ in range(_N_ITER):
        centres = family.m_step(_stats_of_both(centres, examples, unnamed), centres)
    return family, centres


def _stats_of_both(centres: Centres, examples: _Examples, unnamed: Block) -> SufficientStats:
    """The unnamed rows are shared among the classes, and each example is wholly in its own."""
    soft = centres.e_step(unnamed)
    hard = centres.layout.sufficient_stats(*examples, centres.k)
    cross = soft.cross + cross_products(*examples, centres.normal[0::3]) if len(soft.cross) else soft.cross
    return SufficientStats(
        soft.weight_sums + hard.weight_sums, soft.counts + hard.counts, soft.moments + hard.moments, cross
    )


def _best_power(family: Mixture, examples: _Examples, unnamed: Block, threads: int) -> float:
    mild, strong = ordered_map(
        partial(_held_out_membership, family, examples, unnamed), [_MILD_POWER, _STRONG_POWER], threads
    )
    return _STRONG_POWER if strong > mild + _MIN_LEAD else _MILD_POWER


def _held_out_membership(family: Mixture, examples: _Examples, unnamed: Block, power: float) -> float:
    """The examples' summed membership of their own class, each under a fit that did not see it."""
    is_only_one = np.bincount(examples.labels)[examples.labels] == 1
    folds = np.where(is_only_one, _N_FOLDS, examples.ranks() % _N_FOLDS)
    total = 0.0
    for fold in np.unique(folds[~is_only_one]):
        _, centres = _fit(family, examples.take(np.flatnonzero(folds != fold)), unnamed, power)
        held = examples.take(np.flatnonzero(folds == fold))
        total += centres.memberships(held.block)[np.arange(held.block.size), held.labels].sum()
    return total


def _further_classes(blind: Centres, examples: _Examples, unnamed: Block, n_names: int) -> Array:
    """[unnamed row]: the number of its class in a fit without examples, if no name takes that class."""
    weights = examples.block.weights / np.bincount(examples.labels, examples.block.weights)[examples.labels]
    names = partners(overlaps(examples.labels, blind.labels(examples.block), weights, (n_names, blind.k)))
    labels = blind.labels(unnamed)
    is_further = (names == NO_PARTNER) & (np.bincount(labels, minlength=blind.k) > 0)
    numbers = np.where(is_further, n_names + np.cumsum(is_further) - 1, NO_PARTNER)
    return numbers[labels]


def _without_empty_classes(centres: Centres, unnamed: Block, n_names: int) -> Centres:
    """The named classes, and then the further ones that have rows, by size."""
    sizes = np.bincount(centres.labels(unnamed), unnamed.weights, centres.k)[n_names:]
    further = n_names + np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    return centres.select(np.append(np.arange(n_names), further))
