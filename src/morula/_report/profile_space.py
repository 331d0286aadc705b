"""The space in which clusters are described, whatever space they were fitted in."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from morula._blocks.block import Block
from morula._model.binning import weighted_quantiles
from morula._model.features import Bins, Levels, Scaled
from morula._model.layout import Layout
from morula._model.space import Space
from morula._numeric import TINY, safe_divide
from morula._report.titles import Title, column_titles
from morula._table.schema import Column, Schema
from morula._types import Array

_DECILES = np.arange(1, 10) / 10  # where numbers are cut into bins
_MAX_SPREAD_IN_GAPS = 20  # edges are rounded as if their spread were at most this many of their smallest gap


@dataclass(frozen=True)
class ProfileSpace:
    """Every encoded column as levels, and each number also as itself, so that kinds can be compared.

    `columns` has the categorical columns and then the numeric ones. `space.categorical` has a feature for each of
    them, and `space.scaled` a second one for each numeric column.
    """

    columns: list[Column]
    space: Space
    titles: dict[str, Title]  # by name, of every column of the table

    @classmethod
    def from_sample(cls, schema: Schema, sample: Block) -> "ProfileSpace":
        levels = [
            Levels(column.name, index, weight=1.0, width=column.width)
            for index, column in enumerate(schema.categorical)
        ]
        bins = []
        scaled = []
        for index, column in enumerate(schema.numeric):
            deciles = weighted_quantiles(sample.numbers[index], sample.row_weights, _DECILES)
            edges = _rounded_edges(np.nan_to_num(deciles))
            middle_edge = float(edges[len(edges) // 2])
            bins.append(Bins(column.name, index, weight=1.0, edges=edges, middles=np.zeros(len(edges) + 1)))
            scaled.append(Scaled(column.name, index, weight=1.0, centre=middle_edge))
        return cls(
            schema.categorical + schema.numeric, Space((*levels, *bins), tuple(scaled)), column_titles(schema.columns)
        )

    @property
    def layout(self) -> Layout:
        return self.space.layout

    @property
    def n_categorical(self) -> int:
        return len(self.columns) - len(self.space.scaled)

    @cached_property
    def is_binned(self) -> Array:
        """[column]: whether its levels are ranges of a number."""
        return np.array([not column.has_levels for column in self.columns], bool)

    @cached_property
    def is_ordered(self) -> Array:
        """[column]: whether its levels have an order."""
        return np.array([column.kind != "categorical" for column in self.columns], bool)

    def strengths(self, counts: Array) -> Array:
        """[column]: its mutual information with the labels, less that due to chance, over the labels' entropy.

        `counts` is [level, cluster]. Information and entropy are both summed over rows, not averaged.
        """
        if not self.columns:
            return np.zeros(0)
        layout = self.layout
        cluster_weights = counts[: layout.offsets[1]].sum(axis=0)  # any one column counts every row
        level_weights = counts.sum(axis=1)
        total_weight = cluster_weights.sum()

        observed = np.maximum(counts * total_weight, TINY)
        pointwise_information = np.log(safe_divide(observed, np.outer(level_weights, cluster_weights)))
        information = layout.column_sums((counts * pointwise_information).sum(axis=1))

        n_levels = layout.column_sums((level_weights > 0).astype(float))
        degrees_of_freedom = (n_levels - 1) * (len(cluster_weights) - 1)
        chance_information = degrees_of_freedom / 2

        entropy = -(cluster_weights * np.log(cluster_weights.clip(TINY) / total_weight)).sum()
        strengths: Array = safe_divide(information - chance_information, entropy).clip(0, 1)
        return strengths


def strongest_first(scores: Array) -> list[int]:
    """Indices by decreasing score, the earliest first among equals."""
    order: list[int] = np.argsort(-scores, kind="stable").tolist()
    return order


def _rounded_edges(quantiles: Array) -> Array:
    """The distinct quantiles, to two digits of their spread, which is what a person would say."""
    spread = quantiles[-1] - quantiles[0]
    if not spread:
        return np.unique(quantiles)
    smallest_gap = np.diff(np.unique(quantiles)).min()
    scale = min(spread, _MAX_SPREAD_IN_GAPS * smallest_gap)
    decimals = 1 - int(np.floor(np.log10(scale)))
    return np.unique([round(edge, decimals) for edge in quantiles.tolist()])
