"""The fields of a summary that come from the profile of all rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from morula._blocks.block import FIRST_LEVEL, Block
from morula._messages import Note
from morula._model.predict import Labeller
from morula._numeric import safe_divide
from morula._report.crosstab import Crosstab
from morula._report.crosstabs import crosstab
from morula._report.described import side_by_side
from morula._report.figures import Figures
from morula._report.names import cluster_names
from morula._report.profile import MAX_DOUBTFUL_ROWS, ClusterProfile, LabelledRows, joined
from morula._report.profile_space import ProfileSpace, strongest_first
from morula._report.questions import block_headings
from morula._report.rule_sql import rule_sql
from morula._report.rules import Condition
from morula._report.sections import Described
from morula._report.summary import Cluster, ColumnUse, ShownRow, Trait
from morula._report.traits import MAX_TRAITS, TraitFinder
from morula._report.treatments import treatments
from morula._report.typical import typical_rows
from morula._report.wording import counted, full_level_text, row_cells, rule_text
from morula._table.schema import Role
from morula._table.table import Table
from morula._types import Array
from morula.metrics._external import INDICES

_TYPICAL_ROW_CELLS = 8
_DOUBTFUL_ROW_CELLS = 5
_DOUBTFUL_CONFIDENCE = 0.9  # a row is listed as doubtful only below this, even if no row is less sure
_MIN_DATE_EXPLAINED = 0.02  # dates are described unasked, so they must earn their place


@dataclass(frozen=True)
class SummaryParts:
    """One public method for each field."""

    table: Table
    labeller: Labeller
    location: Callable[[int], str]
    profile: ClusterProfile
    figures: Figures

    @property
    def space(self) -> ProfileSpace:
        return self.figures.space

    def clusters(self, rules: list[list[Condition]], stabilities: Array) -> list[Cluster]:
        profile = self.profile
        weights = self.figures.weights[1:]
        confidences = safe_divide(profile.confidence_sums, weights)
        precisions = safe_divide(profile.rule_true_positives, profile.rule_positives)
        coverages = safe_divide(profile.rule_true_positives, weights)
        has_blanks = self.figures.blank_shares[:, 0] > 0

        candidates = [self._finder.candidates(number, "fit") for number in range(len(weights))]
        clusters = []
        for number, description in enumerate(cluster_names(self._finder, candidates)):
            traits = [candidate.trait for candidate in candidates[number][:MAX_TRAITS]]
            given = self._given_label(number)
            cluster = Cluster(
                number=number,
                label=str(number) if given is None else given,
                name=description if given is None else given,
                description=description,
                rows=int(profile.n_rows[number]),
                share=float(weights[number] / weights.sum()),
                confidence=float(confidences[number]),
                stability=None if np.isnan(stabilities[number]) else float(stabilities[number]),
                traits=traits,
                described=[one.trait for one in self._finder.candidates(number, "describe")[:MAX_TRAITS]],
                rule=rule_text(self.space, rules[number], has_blanks),
                rule_sql=rule_sql(self.table, self.space, rules[number]),
                precision=float(precisions[number]),
                coverage=float(coverages[number]),
                typical=self._typical_row(number, traits),
            )
            clusters.append(cluster)
        return clusters

    def column_uses(self, notes: Sequence[Note], rated: Sequence[str]) -> list[ColumnUse]:
        columns = self.table.schema.columns
        indices = {column.name: index for index, column in enumerate(self.space.columns)}
        treatment_texts = treatments(self.table.schema, self.table.plans, self.labeller.space, notes)
        flag_roles = {column.question: column.role for column in columns if column.separator}
        blocks = block_headings(columns, self.space.titles, set(rated))

        uses = []
        for column in columns:
            index = indices.get(column.name)
            title = self.space.titles[column.name]
            use = ColumnUse(
                name=column.name,
                kind=column.kind,
                role=flag_roles.get(column.name, column.role),
                treatment=treatment_texts[column.name],
                blank_share=None if index is None else float(self.figures.blank_shares[index, 0]),
                strength=None if index is None else float(self.figures.strengths[index]),
                label=column.label,
                title=title.brief,
                question=title.question if column.is_tick_box else "",
                option=column.option if column.is_tick_box or column.name in blocks else "",
                block=blocks.get(column.name, ""),
                is_tick_box=column.is_tick_box,
            )
            uses.append(use)
        return uses

    def crosstabs(self) -> list[Crosstab]:
        """In the table's own order."""
        indices = {column.name: index for index, column in enumerate(self.space.columns)}
        shown = [column for column in self.table.schema.columns if column.role in ("fit", "describe", "outcome")]
        return [crosstab(self.figures, indices[column.name], self.table.weight_unit) for column in shown]

    def side_by_side(self, crosstabs: list[Crosstab], role: Role) -> list[Described]:
        """Those that the clusters explain best come first."""
        described = []
        for table in crosstabs if self.labeller.predictor.k > 1 else ():
            column = self.table.schema.by_name[table.column]
            if column.role != role or not table.bases[0]:
                continue
            one = side_by_side(column, self.space.titles[column.name].brief, table)
            if column.kind != "date" or (one.differs and one.explained >= _MIN_DATE_EXPLAINED):
                described.append(one)
        return sorted(described, key=lambda one: -one.explained)

    def typical_block(self) -> tuple[Block, Array]:
        """The typical rows, and their clusters."""
        rows = np.array(list(self._typical.values()), int)
        return self._candidates.block.take(rows), self._candidates.labels[rows]

    def doubtful_rows(self) -> list[ShownRow]:
        if self.labeller.predictor.k == 1:
            return []
        rows = joined(self.profile.doubtful)
        least_sure = np.lexsort((rows.rows, rows.confidences))[:MAX_DOUBTFUL_ROWS]
        least_sure = least_sure[rows.confidences[least_sure] < _DOUBTFUL_CONFIDENCE]
        return [self._shown_row(rows, index, self._strongest_names[:_DOUBTFUL_ROW_CELLS]) for index in least_sure]

    def truth_scores(self) -> dict[str, float] | None:
        """Agreement with the known labels, unless those are the very labels that are described."""
        roles = [column.role for column in self.space.columns]
        if "truth" not in roles or self.labeller.column is not None:
            return None
        contingency = self.profile.tallies.weighted.counts[self.figures.levels_of(roles.index("truth"))]
        if not contingency.sum():
            return None
        return {name: score(contingency) for name, score in INDICES.items()}

    def notes(self) -> list[Note]:
        """Only labels that stand in a column can be missing."""
        n_unlabelled = self.table.rows.size - int(self.profile.n_rows.sum())
        if self.labeller.column is None or not n_unlabelled:
            return []
        has, are = ("has", "is") if n_unlabelled == 1 else ("have", "are")
        return [Note("rows", f"{counted(n_unlabelled, 'row')} {has} no label and {are} in no cluster.")]

    @cached_property
    def _finder(self) -> TraitFinder:
        """Blanks may have made the user's own clusters."""
        return TraitFinder(self.figures, self.labeller.column is not None or self.labeller.space.counts_blanks)

    @cached_property
    def _strongest_names(self) -> list[str]:
        """Of the columns that were clustered on, as many as a quoted row can show."""
        columns = [self.space.columns[index] for index in strongest_first(self.figures.strengths)]
        return [column.name for column in columns if column.role == "fit"][:_TYPICAL_ROW_CELLS]

    @cached_property
    def _candidates(self) -> LabelledRows:
        return joined(self.profile.candidates)

    @cached_property
    def _typical(self) -> dict[int, int]:
        return typical_rows(self.figures, self._candidates)

    def _given_label(self, number: int) -> str | None:
        if self.labeller.column is None:
            return None
        return full_level_text(self.table.schema.categorical[self.labeller.column], FIRST_LEVEL + number)

    def _typical_row(self, cluster: int, traits: list[Trait]) -> ShownRow | None:
        """With the columns of the cluster's own traits first."""
        if cluster not in self._typical:
            return None
        names = list(dict.fromkeys([trait.column for trait in traits] + self._strongest_names))
        return self._shown_row(self._candidates, self._typical[cluster], names[:_TYPICAL_ROW_CELLS])

    def _shown_row(self, rows: LabelledRows, index: int, names: list[str]) -> ShownRow:
        cells = row_cells(self.table.schema, rows.block.take(np.array([index])), names)
        place = self.location(int(rows.rows[index]))
        return ShownRow(place, int(rows.labels[index]), float(rows.confidences[index]), cells)
