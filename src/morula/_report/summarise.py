"""From a labelled table to its summary."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from morula._blocks.block import FIRST_LEVEL, MISSING, Block
from morula._blocks.rows import SAMPLE_ROWS
from morula._messages import Note, texts_of
from morula._methods.auto_k import Suggestion
from morula._methods.auto_space import winsorised_space
from morula._methods.stability import STABILITY_ROWS
from morula._methods.verdict import Separation, Verdicts, find_artefacts
from morula._model.edited import split_pairs
from morula._model.predict import Labeller
from morula._model.profile import TrainingProfile
from morula._model.space import column_weights
from morula._numeric import safe_divide
from morula._report.effects import EffectSizes, effect_sizes
from morula._report.measures import column_measures
from morula._report.profile import MAX_DOUBTFUL_ROWS, CandidateRow, ClusterProfile, profile_block
from morula._report.profile_space import ProfileSpace, strongest_first
from morula._report.projection import flat_map
from morula._report.rules import Condition, find_rules
from morula._report.summary import Cluster, ColumnUse, KCurve, Measure, ShownRow, Summary, Trait
from morula._report.traits import TraitFinder, cluster_names
from morula._report.wording import artefact_text, level_text, no_gap_text, row_cells, rule_text, treatments
from morula._table.table import Table
from morula._types import Array
from morula._version import __version__
from morula.metrics._dependence import unweighted_sample
from morula.metrics._external import INDICES

_MAX_MAP_POINTS = 1_200  # so that the size of a page does not follow the number of rows
_MAP_DECIMALS = 3  # of coordinates from 0 to 1
_TYPICAL_ROW_CELLS = 8
_DOUBTFUL_ROW_CELLS = 5
_DOUBTFUL_CONFIDENCE = 0.9  # a row is listed as doubtful only below this, even if no row is less sure

_BEST_CANDIDATE_FIRST = attrgetter("score", "row")


class RunInfo(NamedTuple):
    """How a result was made."""

    title: str
    method: str
    command: str
    seed: int | None
    notes: Sequence[Note]
    sampled_rows: int | None = None
    suggestion: Suggestion | None = None
    guide: str = ""  # what the clusters were made to follow, such as "the examples"
    edits: tuple[str, ...] = ()


class Summarised(NamedTuple):
    summary: Summary
    labels: list[Array]  # for each block, if rows are kept; else empty
    confidences: list[Array]  # likewise
    weight_sums: Array  # [cluster]
    training_profile: TrainingProfile


def summarise(
    table: Table,
    labeller: Labeller,
    verdicts: Verdicts,
    stabilities: Array,
    location: Callable[[int], str],
    run: RunInfo,
    *,
    keep_rows: bool,
) -> Summarised:
    """Label every row and describe the clusters.

    `location` says where a row is in the input, as in "line 34".
    Where the labels stand in a column, each goes before its cluster's name, and a last note counts the rows without.
    """
    k = labeller.predictor.k
    sample, sample_labels = _labelled_sample(table, labeller, SAMPLE_ROWS)
    profile_space = ProfileSpace.from_sample(table.schema, sample)
    rules = find_rules(profile_space, sample, sample_labels, k)
    profile = table.rows.sum_blocks(partial(profile_block, profile_space, labeller, rules, keep_rows=keep_rows))

    parts = _SummaryParts(table, labeller, location, profile_space, profile)
    notes = [*run.notes, *parts.notes()]
    separation, cautions = _verdict(table, labeller, verdicts, profile_space)
    summary = Summary(
        title=run.title,
        method=run.method,
        rows=table.rows.size,
        structure=separation != "none",
        separation=separation,
        cautions=cautions,
        rated=[name for note in notes if note.kind == "scale_use" for name in note.columns],
        clusters=parts.clusters(rules, stabilities),
        columns=parts.column_uses(notes),
        measures=parts.measures(),
        points=_map_points(table, labeller),
        doubtful=parts.doubtful_rows(),
        unsure_share=profile.low_confidence_weight / float(profile.stats.weight_sums.sum()),
        curve=_k_curve(run.suggestion),
        truth=parts.truth_scores(),
        notes=texts_of(notes),
        note_kinds=[note.kind for note in notes],
        weighted=table.weighted,
        sampled_rows=run.sampled_rows,
        command=run.command,
        seed=run.seed,
        version=__version__,
        guide=run.guide,
        edits=list(run.edits),
    )
    origins = np.array([feature.centre for feature in profile_space.space.scaled])
    training_profile = TrainingProfile.of_stats(table.schema, profile.stats, origins)
    return Summarised(summary, profile.labels, profile.confidences, profile.stats.weight_sums, training_profile)


def _labelled_sample(table: Table, labeller: Labeller, size: int) -> tuple[Block, Array]:
    """Rows that have a label and a weight, and their labels. Fixed labels go by position, so they take all rows."""
    rows = table.rows.sample(size) if labeller.fixed is None else table.rows
    block = rows.gather()
    labels = labeller(block).labels
    weights = block.row_weights
    kept = np.flatnonzero((labels >= 0) & (weights > 0))
    return block.take(kept)._replace(weights=weights[kept]), labels[kept]


def _verdict(
    table: Table, labeller: Labeller, verdicts: Verdicts, profile_space: ProfileSpace
) -> tuple[Separation, list[str]]:
    """The separation of the clusters, and cautions about single ones."""
    labels = verdicts.labels(labeller)
    separation = verdicts.separation(labels)
    artefacts = find_artefacts(table.schema, labeller.space, verdicts.sample, labels, separation)
    cautions = [artefact_text(artefact, profile_space.titles) for artefact in artefacts]
    if separation == "distinct":
        for pair in split_pairs(labeller.predictor):
            if not verdicts.are_distinct(np.where(np.isin(labels, pair), labels, -1)):
                cautions.append(no_gap_text(*pair))
    return separation, cautions


def _k_curve(suggestion: Suggestion | None) -> KCurve | None:
    if suggestion is None or suggestion.curve is None:
        return None
    curve = suggestion.curve
    return KCurve(
        k=curve.k, gain=curve.gain, score=curve.score, agreement=curve.agreement, runner_up=suggestion.runner_up
    )


def _map_points(table: Table, labeller: Labeller) -> list[tuple[float, float, int]]:
    """The x, y and cluster of a sample of rows."""
    sample, sample_labels = _labelled_sample(table, labeller, STABILITY_ROWS)  # a size that is drawn anyway
    # The labels travel as a last numeric column, so that they are repeated with their rows.
    with_labels = sample._replace(numbers=np.vstack([sample.numbers, sample_labels]))
    drawn = unweighted_sample(with_labels, _MAX_MAP_POINTS)
    labels = drawn.numbers[-1].astype(int)
    block = drawn._replace(numbers=drawn.numbers[:-1])

    space = labeller.space
    is_unscaled = any(feature.scale == 1 and feature.centre == 0 for feature in space.scaled)
    if is_unscaled:  # one column would fill the map
        space = winsorised_space(table.schema, table.rows.sample(), column_weights(table.schema, None))
    coordinates = flat_map(space.project(block), space.weights).round(_MAP_DECIMALS)

    order = np.random.default_rng(0).permutation(block.size)  # so that no cluster is always on top
    xs, ys = coordinates[order].T.tolist()
    return list(zip(xs, ys, labels[order].tolist(), strict=True))


@dataclass(frozen=True)
class _SummaryParts:
    """The fields of a summary that come from the profile of all rows: one public method for each."""

    table: Table
    labeller: Labeller
    location: Callable[[int], str]
    profile_space: ProfileSpace
    profile: ClusterProfile

    def clusters(self, rules: list[list[Condition]], stabilities: Array) -> list[Cluster]:
        profile = self.profile
        weights = profile.stats.weight_sums
        shares = weights / weights.sum()
        confidences = safe_divide(profile.confidence_sums, weights)
        precisions = safe_divide(profile.rule_true_positives, profile.rule_positives)
        coverages = safe_divide(profile.rule_true_positives, weights)

        finder = TraitFinder(self.profile_space, self._effects, self._blanks_count)
        traits = [finder.traits(number, "fit") for number in range(len(weights))]
        return [
            Cluster(
                number=number,
                name=name,
                rows=int(profile.n_rows[number]),
                share=float(shares[number]),
                confidence=float(confidences[number]),
                stability=None if np.isnan(stabilities[number]) else float(stabilities[number]),
                traits=traits[number],
                described=finder.traits(number, "describe"),
                rule=rule_text(self.profile_space, rules[number]),
                precision=float(precisions[number]),
                coverage=float(coverages[number]),
                typical=self._typical_row(number, traits[number]),
            )
            for number, name in enumerate(self._names(traits))
        ]

    def column_uses(self, notes: Sequence[Note]) -> list[ColumnUse]:
        layout = self.profile_space.layout
        level_weights = self.profile.stats.counts.sum(axis=1)
        missing_shares = level_weights[layout.offsets[:-1] + MISSING] / layout.column_sums(level_weights)
        indices = {column.name: index for index, column in enumerate(self.profile_space.columns)}
        treatment_texts = treatments(self.table.schema, self.table.plans, self.labeller.space, notes)
        flag_roles = {column.question: column.role for column in self.table.schema.columns if column.separator}

        uses = []
        for column in self.table.schema.columns:
            index = indices.get(column.name)
            title = self.profile_space.titles[column.name]
            use = ColumnUse(
                name=column.name,
                kind=column.kind,
                role=flag_roles.get(column.name, column.role),
                treatment=treatment_texts[column.name],
                blank_share=None if index is None else float(missing_shares[index]),
                strength=None if index is None or column.role == "outcome" else float(self._strengths[index]),
                label=column.label,
                title=title.brief,
                question=title.question if column.is_tick_box else "",
                option=column.option if column.is_tick_box else "",
            )
            uses.append(use)
        return uses

    def measures(self) -> list[Measure]:
        """The strongest columns first, with the tick boxes of one question together."""
        by_question: dict[str, list[Measure]] = {}
        for index in strongest_first(self._strengths):
            column = self.profile_space.columns[index]
            if column.role in ("fit", "describe"):
                key = column.question if column.is_tick_box and column.question else column.name
                by_question.setdefault(key, []).extend(column_measures(self.profile_space, self._effects, index))
        return list(chain.from_iterable(by_question.values()))

    def doubtful_rows(self) -> list[ShownRow]:
        if self.labeller.predictor.k == 1:
            return []
        least_sure = sorted(self.profile.doubtful, key=_BEST_CANDIDATE_FIRST)[:MAX_DOUBTFUL_ROWS]
        names = self._strongest_names[:_DOUBTFUL_ROW_CELLS]
        return [self._shown_row(row, names) for row in least_sure if row.confidence < _DOUBTFUL_CONFIDENCE]

    def truth_scores(self) -> dict[str, float] | None:
        """Agreement with the known labels, unless those are the very labels that are described."""
        roles = [column.role for column in self.profile_space.columns]
        if "truth" not in roles or self.labeller.column is not None:
            return None
        index = roles.index("truth")
        start, stop = self.profile_space.layout.offsets[index : index + 2]
        contingency = self.profile.stats.counts[start + FIRST_LEVEL : stop]
        if not contingency.sum():
            return None
        return {name: score(contingency) for name, score in INDICES.items()}

    def notes(self) -> list[Note]:
        """Only labels that stand in a column can be missing."""
        n_unlabelled = self.table.rows.size - int(self.profile.n_rows.sum())
        if self.labeller.column is None or not n_unlabelled:
            return []
        return [Note("rows", f"{n_unlabelled:,} rows have no label and are in no cluster.")]

    @property
    def _blanks_count(self) -> bool:
        """Whether blanks may have made the clusters, as they may have made the user's own."""
        return self.labeller.column is not None or self.labeller.space.counts_blanks

    @cached_property
    def _effects(self) -> EffectSizes:
        return effect_sizes(self.profile_space, self.profile.stats)

    @cached_property
    def _strengths(self) -> Array:
        return self.profile_space.strengths(self.profile.stats.counts)

    @cached_property
    def _strongest_names(self) -> list[str]:
        """Of the columns that were clustered on, as many as a quoted row can show."""
        columns = [self.profile_space.columns[index] for index in strongest_first(self._strengths)]
        return [column.name for column in columns if column.role == "fit"][:_TYPICAL_ROW_CELLS]

    @cached_property
    def _most_typical(self) -> dict[int, CandidateRow]:
        """The best candidate of each cluster that has any."""
        best: dict[int, CandidateRow] = {}
        for candidate in sorted(self.profile.typical, key=_BEST_CANDIDATE_FIRST):
            best.setdefault(candidate.label, candidate)
        return best

    def _names(self, traits_by_cluster: list[list[Trait]]) -> list[str]:
        names = cluster_names(traits_by_cluster)
        if self.labeller.column is None:
            return names
        label_column = self.table.schema.categorical[self.labeller.column]
        return [f"{level_text(label_column, FIRST_LEVEL + number)}: {name}" for number, name in enumerate(names)]

    def _typical_row(self, cluster: int, traits: list[Trait]) -> ShownRow | None:
        """With the columns of the cluster's own traits first."""
        if cluster not in self._most_typical:
            return None
        names = [trait.column for trait in traits] + self._strongest_names
        distinct_names = list(dict.fromkeys(names))
        return self._shown_row(self._most_typical[cluster], distinct_names[:_TYPICAL_ROW_CELLS])

    def _shown_row(self, candidate: CandidateRow, names: list[str]) -> ShownRow:
        cells = row_cells(self.table.schema, candidate.cells, names)
        return ShownRow(self.location(candidate.row), candidate.label, candidate.confidence, cells)
