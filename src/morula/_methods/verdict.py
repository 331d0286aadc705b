"""What clusters amount to: distinct groups, cuts through a continuum or nothing, and whether one is an artefact."""

from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from morula._blocks.block import MISSING, Block
from morula._blocks.rows import Rows
from morula._methods.auto_space import evidence_sample
from morula._methods.batteries import find_batteries
from morula._model.battery import MIN_ANSWERS
from morula._model.predict import Labeller
from morula._model.space import Space
from morula._numeric import correlations
from morula._table.schema import Schema
from morula._types import Array
from morula.metrics._dependence import unweighted_sample
from morula.metrics._separation import are_distinct
from morula.metrics._tendency import has_structure

Separation: TypeAlias = Literal["distinct", "continuum", "none"]

_MIN_CORRELATION = 0.65  # of being in a cluster with a column's blanks, or with the spread of a row's ratings
_MIN_ROWS = 20  # in a cluster, for that to be no chance
_MIN_LEVEL_SHARE = 0.85  # of what sets a cluster apart in a battery, for the part that is its level


class LabelledSample(NamedTuple):
    block: Block  # unweighted rows of the table
    labels: Array  # -1 for a row that has none


class Artefact(NamedTuple):
    """A cluster that mostly follows something other than the answers."""

    cluster: int
    cause: Literal["blanks", "level", "spread"]
    column: str  # that has the blanks, or the first item of the battery
    inside: float  # the share of blanks, or the mean level or spread, in the cluster
    outside: float  # and among the other rows


def labelled_sample(rows: Rows, labeller: Labeller) -> LabelledSample:
    """The rows on which a verdict rests. Survey weights add no evidence."""
    if labeller.fixed is None:
        block = evidence_sample(rows)
        return LabelledSample(block, labeller(block).labels)
    # Fixed labels go by position, so they travel with all rows as a last numeric column.
    every_row = rows.evidence.gather()
    numbers = np.vstack([every_row.numbers, labeller.fixed])
    drawn = unweighted_sample(every_row._replace(numbers=numbers, weights=every_row.row_weights))
    return LabelledSample(drawn._replace(numbers=drawn.numbers[:-1]), drawn.numbers[-1].astype(int))


def shows_structure(space: Space, sample: Block) -> bool:
    """Whether the rows are more than noise. Ratings are taken as given, since centring ties them together."""
    return bool(space.features) and has_structure(_answers(space.without_batteries(), sample))


def find_separation(space: Space, sample: LabelledSample, structure: bool | None = None) -> Separation:
    """`space` is that of the default method. `structure` spares a test that was already made."""
    if not (shows_structure(space, sample.block) if structure is None else structure):
        return "none"
    return "distinct" if are_distinct(_answers(space, sample.block), sample.labels) else "continuum"


def _answers(space: Space, sample: Block) -> Block:
    """The sample in the space. The tests pass over missing cells, so if those are answers they become a level."""
    block = space.project(sample)
    if space.first_level == MISSING:
        return block._replace(codes=block.codes.astype(np.uint32) + 1)
    return block


def find_artefacts(schema: Schema, space: Space, sample: LabelledSample, separation: Separation) -> list[Artefact]:
    """At most one for each cluster. Groups that are distinct in their level of rating truly differ in it."""
    block = sample.block.take(np.flatnonzero(sample.labels >= 0))
    labels = sample.labels[sample.labels >= 0]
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
