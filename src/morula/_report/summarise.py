"""From a labelled table to its summary."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from morula._blocks.block import FIRST_LEVEL, MISSING, Block
from morula._blocks.rows import SAMPLE_ROWS
from morula._methods.auto_space import winsorised_space
from morula._methods.base import Method
from morula._methods.stability import STABILITY_ROWS, stability
from morula._model.predict import Labeller
from morula._model.space import column_weights
from morula._report import wording as words
from morula._report.profile import DOUBTFUL_ROWS, Counter, Counts, Example, ProfileSpace
from morula._report.projection import flat_map
from morula._report.summary import Cluster, ColumnUse, ShownRow
from morula._report.traits import Contrasts, cluster_names
from morula._table.table import Table
from morula._types import Array
from morula.metrics._dependence import repeated
from morula.metrics._external import INDICES
from morula.metrics._tendency import shows_structure

_MAP_POINTS = 1_200
_SHOWN_CELLS = 8


class Sample(NamedTuple):
    block: Block
    labels: Array


@dataclass
class Profiler:
    table: Table
    labeller: Labeller
    method: Method  # the one to run again for stability
    location: Callable[[int], str]

    @property
    def k(self) -> int:
        return self.labeller.predictor.k

    def sample(self, size: int) -> Sample:
        """Rows that have a label and a weight."""
        rows = self.table.rows
        block = rows.sample(size).gather() if self.labeller.fixed is None else rows.gather()
        labels = self.labeller(block).labels
        kept = np.flatnonzero((labels >= 0) & (block.row_weights > 0))
        return Sample(block.take(kept)._replace(weights=block.row_weights[kept]), labels[kept])

    def profile(self, keep_rows: bool) -> tuple[dict[str, object], Counts]:
        """The fields of the summary that come from the rows."""
        schema, sample, small = self.table.schema, self.sample(SAMPLE_ROWS), self.sample(STABILITY_ROWS)
        profile_space = ProfileSpace.over(schema, sample.block)
        rules = profile_space.rules(sample.block, sample.labels, self.k)
        counts = self.table.rows.sum_blocks(Counter(profile_space, self.labeller, rules, keep_rows))
        stats, contrasts = counts.stats, Contrasts(profile_space, counts.stats)
        strengths = profile_space.strengths(stats.counts)
        order = [
            at for at in np.argsort(-strengths, kind="stable").tolist() if profile_space.columns[at].role != "truth"
        ]
        telling = [profile_space.columns[at].name for at in order if profile_space.columns[at].role == "fit"][
            :_SHOWN_CELLS
        ]
        traits = [contrasts.traits(j, "fit") for j in range(self.k)]
        steadiness = stability(self.method, schema, self.table.rows, self.labeller)
        typical = {example.label: example for example in sorted(counts.typical, key=lambda e: e[:2], reverse=True)}
        mass = stats.weight_sums.clip(1e-300)
        clusters = [
            Cluster(
                j,
                name,
                int(counts.rows[j]),
                float(stats.weight_sums[j] / stats.weight_sums.sum()),
                float(counts.confidence[j] / mass[j]),
                None if np.isnan(steadiness[j]) else float(steadiness[j]),
                traits[j],
                contrasts.traits(j, "describe"),
                words.rule_text(profile_space, rules[j]),
                float(counts.caught[j, 1] / max(counts.caught[j, 0], 1e-300)),
                float(counts.caught[j, 1] / mass[j]),
                self._shown(typical[j], [trait.column for trait in traits[j]] + telling) if j in typical else None,
            )
            for j, name in enumerate(cluster_names(traits))
        ]
        doubtful = sorted(counts.doubtful, key=lambda example: example[:2])[: DOUBTFUL_ROWS * (self.k > 1)]
        fields: dict[str, object] = {
            "rows": self.table.rows.size,
            "clusters": clusters,
            "columns": self._column_uses(profile_space, stats.counts, strengths),
            "measures": [measure for at in order for measure in contrasts.measures(at)],
            "points": self._points(small),
            "doubtful": [self._shown(example, telling[:5]) for example in doubtful if example.confidence < 0.9],
            "unsure_share": counts.unsure / float(stats.weight_sums.sum()),
            "weighted": self.table.weighted,
        }
        return fields | {"truth": self._truth(profile_space, stats.counts)}, counts

    def has_structure(self) -> bool:
        schema, rows = self.table.schema, self.table.rows
        weights = column_weights(schema, self.method.column_weights)
        return shows_structure(winsorised_space(schema, rows.sample(), weights), rows)

    def _shown(self, example: Example, names: list[str]) -> ShownRow:
        cells = words.row_cells(self.table.schema, example.cells, list(dict.fromkeys(names))[:_SHOWN_CELLS])
        return ShownRow(self.location(example.row), example.label, example.confidence, cells)

    def _column_uses(self, profile_space: ProfileSpace, counts: Array, strengths: Array) -> list[ColumnUse]:
        schema, by_level = self.table.schema, counts.sum(axis=1)
        blanks = by_level[profile_space.layout.offsets[:-1] + MISSING] / profile_space.layout.column_sums(by_level)
        measured = {
            c.name: (float(blank), float(s))
            for c, blank, s in zip(profile_space.columns, blanks, strengths, strict=True)
        }
        said = words.treatments(schema, self.labeller.space)
        return [
            ColumnUse(c.name, c.kind, c.role, said[c.name], *measured.get(c.name, (None, None))) for c in schema.columns
        ]

    def _points(self, sample: Sample) -> list[tuple[float, float, int]]:
        numbered = sample.block._replace(numbers=np.vstack([sample.block.numbers, sample.labels]))
        block = repeated(numbered, _MAP_POINTS)
        schema, labels = self.table.schema, block.numbers[-1].astype(int)
        block = block._replace(numbers=block.numbers[:-1])
        space = self.labeller.space
        if any(feature.scale == 1 and feature.centre == 0 for feature in space.scaled):  # one column would fill the map
            space = winsorised_space(schema, self.table.rows.sample(), column_weights(schema, None))
        flat = flat_map(space.project(block), space.weights).round(3)
        order = np.random.default_rng(0).permutation(block.size)  # so that no cluster is always on top
        return list(zip(*flat[order].T.tolist(), labels[order].tolist(), strict=True))

    def _truth(self, profile_space: ProfileSpace, counts: Array) -> dict[str, float] | None:
        place = next((at for at, column in enumerate(profile_space.columns) if column.role == "truth"), None)
        if place is None or self.labeller.column is not None:
            return None
        table = counts[profile_space.layout.offsets[place] + FIRST_LEVEL : profile_space.layout.offsets[place + 1]]
        return {name: index(table) for name, index in INDICES.items()} if table.sum() else None
