"""What clusters amount to: distinct groups, cuts through a continuum or nothing, and whether one is an artefact."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from morula._blocks.block import MISSING, Block
from morula._methods.auto_space import default_space, evidence_sample
from morula._methods.base import Method
from morula._methods.batteries import find_batteries
from morula._model.battery import MIN_ANSWERS
from morula._model.predict import Labeller
from morula._model.space import Space, column_weights
from morula._numeric import correlations
from morula._table.schema import Schema
from morula._table.table import Table
from morula._types import Array
from morula.metrics._copies import without_copies
from morula.metrics._dependence import unweighted_sample
from morula.metrics._discriminant import Design, design_matrix
from morula.metrics._separation import Gaps, find_gaps, find_gaps_in
from morula.metrics._tendency import has_structure

Separation: TypeAlias = Literal["distinct", "continuum", "none"]

_MIN_CORRELATION = 0.65  # of being in a cluster with a column's blanks, or with the spread of a row's ratings
_MIN_ROWS = 20  # in a cluster, for that to be no chance
_MIN_LEVEL_SHARE = 0.85  # of what sets a cluster apart in a battery, for the part that is its level


class Artefact(NamedTuple):
    """A cluster that mostly follows something other than the answers."""

    cluster: int
    cause: Literal["blanks", "level", "spread"]
    column: str  # that has the blanks, or the first item of the battery
    inside: float  # the share of blanks, or the mean level or spread, in the cluster
    outside: float  # and among the other rows


@dataclass(frozen=True)
class Verdicts:
    """The rows on which verdicts rest, and the tests that any partition of them shares."""

    space: Space  # that of the default method
    sample: Block  # unweighted rows of the table: survey weights add no evidence
    given_labels: Array | None  # of those rows, where labels go by position
    known_structure: bool | None  # spares a test that was already made
    _gaps: dict[bytes, Gaps] = field(default_factory=dict)  # a cache, by the labels

    @cached_property
    def structure(self) -> bool:
        return shows_structure(self.space, self.sample) if self.known_structure is None else self.known_structure

    def labels(self, labeller: Labeller) -> Array:
        """-1 for a row that has none."""
        return labeller(self.sample).labels if self.given_labels is None else self.given_labels

    def separation(self, labels: Array) -> Separation:
        if not self.structure:
            return "none"
        return "distinct" if self.gaps(labels).are_distinct else "continuum"

    def gaps(self, labels: Array) -> Gaps:
        key = labels.tobytes()
        if key not in self._gaps:
            self._gaps[key] = self._find_gaps(labels)
        return self._gaps[key]

    def answers(self, space: Space) -> Block:
        """The sample as the test of structure sees it."""
        block = _answers(space, self.sample)
        return block.take(without_copies(block))

    def _find_gaps(self, labels: Array) -> Gaps:
        if labels.min() == labels.max():
            return Gaps([], are_distinct=False)
        if labels.min() < 0:
            return find_gaps(_answers(self.space, self.sample), labels)
        rows, design = self._design
        return find_gaps_in(design, labels[rows])

    @cached_property
    def _design(self) -> tuple[Array, Design]:
        block = _answers(self.space, self.sample)
        rows = without_copies(block)
        return rows, design_matrix(block.take(rows))

    def __getstate__(self) -> dict[str, Any]:
        """Without the design, which is large and soon made again."""
        return {name: value for name, value in vars(self).items() if name != "_design"}


def verdicts_for(
    table: Table, space: Space, method: Method | None, structure: bool | None = None, labels: Array | None = None
) -> Verdicts:
    """Any method's clusters are looked at in the default method's space, so that verdicts can be compared.

    `space` is the method's own. `labels` has one for each row of the table, if the model only approximates them.
    """
    if method is None or not method._has_default_space:
        weights = column_weights(table.schema, None if method is None else method.column_weights)
        missing = "category" if space.counts_blanks else "ignore"
        space = default_space(table.schema, table.rows.sample(), weights, missing=missing).space
    if labels is None:
        return Verdicts(space, evidence_sample(table.rows), None, structure)
    # The labels travel with all rows as a last numeric column.
    every_row = table.rows.evidence.gather()
    numbers = np.vstack([every_row.numbers, labels])
    drawn = unweighted_sample(every_row._replace(numbers=numbers, weights=every_row.row_weights))
    return Verdicts(space, drawn._replace(numbers=drawn.numbers[:-1]), drawn.numbers[-1].astype(int), structure)


def shows_structure(space: Space, sample: Block) -> bool:
    """Whether the rows are more than noise. Ratings are taken as given, since centring ties them together."""
    return bool(space.features) and has_structure(_answers(space.without_batteries(), sample))


def _answers(space: Space, sample: Block) -> Block:
    """The sample in the space. The tests pass over missing cells, so if those are answers they become a level."""
    block = space.project(sample)
    if space.counts_blanks:
        return block._replace(codes=block.codes.astype(np.uint32) + 1)
    return block


def find_artefacts(
    schema: Schema, space: Space, sample: Block, labels: Array, separation: Separation
) -> list[Artefact]:
    """At most one for each cluster. Groups that are distinct in their level of rating truly differ in it."""
    block = sample.take(np.flatnonzero(labels >= 0))
    labels = labels[labels >= 0]
    sizes = np.bincount(labels)
    clusters = np.flatnonzero((sizes >= _MIN_ROWS) & (len(labels) - sizes >= _MIN_ROWS))
    if not len(clusters):
        return []
    is_member = labels == clusters[:, None]
    artefacts = [*_of_blanks(schema, block, clusters, is_member)]
    if not space.batteries or separation != "distinct":
        artefacts += _of_scale_use(schema, block, clusters, is_member, may_be_level=separation != "distinct")
    by_cluster = {artefact.cluster: artefact for artefact in reversed(artefacts)}
    return sorted(by_cluster.values())


def _contrast(is_member: Array, values: Array) -> tuple[float, float]:
    return float(values[is_member].mean()), float(values[~is_member].mean())


def _of_blanks(schema: Schema, block: Block, clusters: Array, is_member: Array) -> Iterator[Artefact]:
    blanks = {}
    for column in schema.fitted:
        index = schema.indices[column.name]
        is_blank = block.codes[index] == MISSING if column.has_levels else np.isnan(block.numbers[index])
        if is_blank.any():
            blanks[column.name] = is_blank
    if not blanks:
        return
    strengths = np.abs(correlations(is_member, np.array(list(blanks.values()))))
    for cluster, members, by_column in zip(clusters.tolist(), is_member, strengths, strict=True):
        if by_column.max() >= _MIN_CORRELATION:
            name = list(blanks)[by_column.argmax()]
            yield Artefact(cluster, "blanks", name, *_contrast(members, blanks[name]))


def _of_scale_use(
    schema: Schema, block: Block, clusters: Array, is_member: Array, *, may_be_level: bool
) -> Iterator[Artefact]:
    for ratings in find_batteries(schema, schema.fitted, block):
        answers = np.array([feature.raw_values(block) for feature in ratings.features])
        has_level = (~np.isnan(answers)).sum(axis=0) >= MIN_ANSWERS
        answers, members_by_cluster = answers[:, has_level], is_member[:, has_level]
        levels, spreads = np.nanmean(answers, axis=0), np.nanstd(answers, axis=0)
        deviations = np.nan_to_num(answers - np.nanmean(answers, axis=1, keepdims=True))
        strengths = np.abs(correlations(members_by_cluster, np.array([levels, spreads])))
        first_item = ratings.features[0].column
        for cluster, members, (of_level, of_spread) in zip(
            clusters.tolist(), members_by_cluster, strengths, strict=True
        ):
            if of_spread >= _MIN_CORRELATION:
                yield Artefact(cluster, "spread", first_item, *_contrast(members, spreads))
            elif of_level >= _MIN_CORRELATION and may_be_level and _is_even(deviations[:, members].mean(axis=1)):
                yield Artefact(cluster, "level", first_item, *_contrast(members, levels))


def _is_even(differences: Array) -> bool:
    """Whether a cluster is above or below the others by about as much on every item."""
    return bool(differences.mean() ** 2 >= _MIN_LEVEL_SHARE * (differences**2).mean())
