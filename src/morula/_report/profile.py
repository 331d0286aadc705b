"""What the clusters are like, counted over all rows in one pass."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from morula._blocks.block import MISSING, Block
from morula._model.binning import weighted_quantiles
from morula._model.features import Bins, Levels, Scaled
from morula._model.layout import Layout, SufficientStats
from morula._model.space import Space
from morula._report.rules import Condition, allowed_tests, find_rule
from morula._table.schema import Column, Schema
from morula._types import Array

DOUBTFUL_ROWS = 10
UNSURE = 0.6

_EDGES = np.arange(1, 10) / 10
_RULE_COLUMNS = 40


class Example(NamedTuple):
    rank: float  # lower is a better example
    row: int
    label: int
    confidence: float
    cells: Block


class Counts(NamedTuple):
    """Each field adds up over blocks."""

    stats: SufficientStats
    rows: Array  # [cluster], unweighted
    confidence: Array  # [cluster], summed by weight
    unsure: float
    caught: Array  # [cluster, (0: by its rule, 1: by its rule and in it)]
    typical: list[Example]
    doubtful: list[Example]
    labels: list[Array]
    confidences: list[Array]


@dataclass(frozen=True)
class ProfileSpace:
    """Every encoded column as levels, and each number also as itself, so that kinds can be compared."""

    columns: list[Column]  # one for each coded feature of the space
    space: Space

    @classmethod
    def over(cls, schema: Schema, sample: Block) -> "ProfileSpace":
        levels = [Levels(column.name, place, 1.0, column.width) for place, column in enumerate(schema.categorical)]
        bins, scaled = [], []
        for place, column in enumerate(schema.numeric):
            edges = _round_edges(np.nan_to_num(weighted_quantiles(sample.numbers[place], sample.row_weights, _EDGES)))
            bins.append(Bins(column.name, place, 1.0, edges, np.zeros(len(edges) + 1)))
            scaled.append(Scaled(column.name, place, 1.0, centre=float(edges[len(edges) // 2])))
        return cls(schema.categorical + schema.numeric, Space((*levels, *bins), tuple(scaled)))

    @property
    def layout(self) -> Layout:
        return self.space.layout

    @cached_property
    def binned(self) -> Array:
        return np.array([not column.has_levels for column in self.columns], bool)

    @cached_property
    def ranked(self) -> Array:
        return np.array([column.kind != "categorical" for column in self.columns], bool)

    def strengths(self, counts: Array) -> Array:
        """For each column, the share of the doubt about a row's cluster that knowing the column removes."""
        if not self.columns:
            return np.zeros(0)
        layout, sizes = self.layout, counts[: self.layout.offsets[1]].sum(axis=0)
        total, by_level = sizes.sum(), counts.sum(axis=1)
        surprise = np.log(np.maximum(counts * total, 1e-300) / np.maximum(np.outer(by_level, sizes), 1e-300))
        chance = (layout.column_sums((by_level > 0).astype(float)) - 1) * (len(sizes) - 1) / 2
        information = layout.column_sums((counts * surprise).sum(axis=1)) - chance
        strengths: Array = (information / max(-(sizes * np.log(sizes.clip(1e-300) / total)).sum(), 1e-300)).clip(0, 1)
        return strengths

    def rules(self, sample: Block, labels: Array, k: int) -> list[list[Condition]]:
        """Searched on the sample, among the fitted columns that say most."""
        block = self.space.project(sample)
        block = block._replace(numbers=block.numbers[:0])
        order = np.argsort(-self.strengths(self.layout.sufficient_stats(block, labels, k).counts), kind="stable")
        places = np.array([at for at in order if self.columns[at].role == "fit"][:_RULE_COLUMNS], int)
        layout = Layout.of(np.diff(self.layout.offsets)[places].tolist())
        block, allowed = (
            block._replace(codes=block.codes[places]),
            allowed_tests(layout, self.ranked[places], self.binned[places]),
        )
        rules = [find_rule(block, layout, allowed, labels == j) if k > 1 else [] for j in range(k)]
        return [
            [condition._replace(column_index=int(places[condition.column_index])) for condition in rule]
            for rule in rules
        ]


def _round_edges(quantiles: Array) -> Array:
    """Two digits of their spread, which is what a person would say."""
    spread = quantiles[-1] - quantiles[0]
    gaps = np.diff(np.unique(quantiles))
    digits = 1 - int(np.floor(np.log10(min(spread, 20 * gaps.min())))) if spread else None
    return np.unique([edge if digits is None else round(edge, digits) for edge in quantiles.tolist()])


@dataclass(frozen=True)
class Counter:
    """The question that profiles a block."""

    profile_space: ProfileSpace
    labeller: Callable[[Block], tuple[Array, Array, Array]]
    rules: list[list[Condition]]
    keep_rows: bool

    def __call__(self, block: Block) -> Counts:
        k = len(self.rules)
        given, costs, confidence = self.labeller(block)
        labels = np.maximum(given, 0)
        if given.min(initial=0) < 0:
            block = block._replace(weights=block.row_weights * (given >= 0))
        seen, weights = self.profile_space.space.project(block), block.row_weights
        caught = np.zeros((k, 2))
        for j, rule in enumerate(self.rules):
            if rule:
                rows = np.flatnonzero(np.logical_and.reduce([condition.holds(seen.codes) for condition in rule]))
                caught[j] = weights[rows].sum(), weights[rows[labels[rows] == j]].sum()
        # Blanks cost nothing, so a typical row has first of all to be complete.
        blanks = (
            (seen.codes == MISSING).sum(axis=0, dtype=np.uint16)
            if seen.codes.min(initial=MISSING + 1) <= MISSING
            else 0
        )
        ranks = np.where(weights > 0, costs + 1e6 * blanks, np.inf)
        doubts = np.where(weights > 0, confidence, np.inf)

        def examples(rows: Array, by: Array) -> list[Example]:
            return [
                Example(
                    float(by[row]),
                    block.start + row,
                    int(labels[row]),
                    float(confidence[row]),
                    block.take(np.array([row])),
                )
                for row in rows[np.isfinite(by[rows])].tolist()
            ]

        return Counts(
            self.profile_space.layout.sufficient_stats(seen, labels, k),
            np.bincount(given + 1, minlength=k + 1)[1:],
            np.bincount(labels, confidence * weights, k),
            float(weights[confidence < UNSURE].sum()),
            caught,
            examples(_least_of_each(ranks, labels, k), ranks),
            examples(_least(doubts, DOUBTFUL_ROWS), doubts),
            [given] if self.keep_rows else [],
            [confidence] if self.keep_rows else [],
        )


def _least_of_each(values: Array, labels: Array, k: int) -> Array:
    least = np.full(k, np.inf)
    np.minimum.at(least, labels, values)
    rows = np.flatnonzero(values == least[labels])
    return rows[np.unique(labels[rows], return_index=True)[1]]


def _least(values: Array, count: int) -> Array:
    """The earliest among equals, so that the answer does not depend on where blocks end."""
    rows = np.flatnonzero(values <= np.partition(values, min(count, len(values)) - 1)[:count].max())
    return rows[np.argsort(values[rows], kind="stable")[:count]]
