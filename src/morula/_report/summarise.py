"""From a labelled table to its summary."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from morula._blocks.block import Block
from morula._blocks.rows import SAMPLE_ROWS
from morula._blocks.threads import one_blas_thread
from morula._messages import Note, texts_of
from morula._methods.auto_k import Suggestion
from morula._methods.auto_space import winsorised_space
from morula._methods.outcome import Steering
from morula._methods.stability import STABILITY_ROWS
from morula._methods.verdict import Verdicts, find_artefacts
from morula._model.edited import split_pairs
from morula._model.predict import Labeller
from morula._model.profile import TrainingProfile
from morula._model.space import column_weights
from morula._report.evidence import advice, evidence
from morula._report.figures import Figures, without_steering
from morula._report.parts import SummaryParts
from morula._report.profile import ClusterProfile, Profiler, Tallies, Thinning, joined
from morula._report.profile_space import ProfileSpace
from morula._report.projection import flat_map
from morula._report.quantiles import quantiles_by_cluster
from morula._report.rules import find_rules
from morula._report.summary import KCurve, Summary
from morula._report.wording import artefact_text, no_gap_text
from morula._table.table import Table
from morula._types import Array
from morula._version import __version__
from morula.metrics._dependence import unweighted_sample

_MAX_MAP_POINTS = 1_200  # so that the size of a page does not follow the number of rows
_MAP_DECIMALS = 3  # of coordinates from 0 to 1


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
    steering: Steering | None = None  # the rows whose outcome the fit saw
    edits: tuple[str, ...] = ()


class Summarised(NamedTuple):
    summary: Summary
    labels: list[Array]  # for each block, if rows are kept; else empty
    confidences: list[Array]  # likewise
    weight_sums: Array  # [cluster]
    training_profile: TrainingProfile


@one_blas_thread()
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
    """Label every row and describe the clusters. `location` says where a row is in the input, as in "line 34"."""
    k = labeller.predictor.k
    sample, sample_labels = _labelled_sample(table, labeller, SAMPLE_ROWS)
    space = ProfileSpace.from_sample(table.schema, sample)
    rules = find_rules(space, sample, sample_labels, k)
    thinning = Thinning.of(table.rows, space)
    has_survey_weights = table.rows.unweighted is not None
    profile = table.rows.sum_blocks(Profiler(space, labeller, rules, thinning, has_survey_weights, keep_rows))
    for_quantiles = joined(profile.for_quantiles)
    figures = Figures(space, _held_out(profile, space, labeller, run.steering), quantiles_by_cluster(for_quantiles, k))

    parts = SummaryParts(table, labeller, location, profile, figures)
    notes = [*run.notes, *parts.notes()]
    rated = [labeller.space.scaled[item].column for battery in labeller.space.batteries for item in battery.items]
    verdict_labels = verdicts.labels(labeller)
    separation = verdicts.separation(verdict_labels)
    crosstabs = parts.crosstabs()
    stats = profile.tallies.weighted
    summary = Summary(
        title=run.title,
        method=run.method,
        rows=table.rows.size,
        structure=separation != "none",
        separation=separation,
        cautions=[],
        rated=rated,
        clusters=parts.clusters(rules, stabilities),
        columns=parts.column_uses(notes, rated),
        crosstabs=crosstabs,
        described=parts.side_by_side(crosstabs, "describe"),
        outcome=next(iter(parts.side_by_side(crosstabs, "outcome")), None),
        points=_map_points(table, labeller, *parts.typical_block()),
        doubtful=parts.doubtful_rows(),
        unsure_share=profile.low_confidence_weight / float(stats.weight_sums.sum()),
        curve=_k_curve(run.suggestion),
        truth=parts.truth_scores(),
        notes=texts_of(notes),
        note_kinds=[note.kind for note in notes],
        weighted=table.weighted,
        sampled_rows=run.sampled_rows,
        quantile_rows=len(for_quantiles.labels) if thinning.for_quantiles > 1 and space.space.scaled else None,
        command=run.command,
        seed=run.seed,
        version=__version__,
        is_explained=labeller.column is not None,
        is_k_chosen=run.suggestion is not None,
        guide=run.guide,
        edits=list(run.edits),
    )
    summary.cautions = _cautions(summary, table, labeller, verdicts, verdict_labels, space)
    summary.evidence = evidence(summary, verdicts, verdict_labels)
    summary.advice = advice(summary, table.schema)

    origins = np.array([feature.centre for feature in space.space.scaled])
    training_profile = TrainingProfile.of_stats(table.schema, stats, origins)
    return Summarised(summary, profile.labels, profile.confidences, stats.weight_sums, training_profile)


def _labelled_sample(table: Table, labeller: Labeller, size: int) -> tuple[Block, Array]:
    """Rows that have a label and a weight, and their labels. Fixed labels go by position, so they take all rows."""
    rows = table.rows.sample(size) if labeller.fixed is None else table.rows
    block = rows.gather()
    labels = labeller(block).labels
    weights = block.row_weights
    kept = np.flatnonzero((labels >= 0) & (weights > 0))
    return block.take(kept)._replace(weights=weights[kept]), labels[kept]


def _held_out(profile: ClusterProfile, space: ProfileSpace, labeller: Labeller, steering: Steering | None) -> Tallies:
    """The tallies, in which an outcome has only the rows that did not steer."""
    if steering is None:
        return profile.tallies
    labels = labeller(steering.block).labels
    projected = space.space.project(steering.block)
    of_steering = Tallies.of(space, projected, labels, labeller.predictor.k, steering.counts.astype(float))
    index = [column.role for column in space.columns].index("outcome")
    return without_steering(profile.tallies, of_steering, space, index)


def _cautions(
    summary: Summary, table: Table, labeller: Labeller, verdicts: Verdicts, labels: Array, space: ProfileSpace
) -> list[str]:
    artefacts = find_artefacts(table.schema, labeller.space, verdicts.sample, labels, summary.separation)
    cautions = [artefact_text(one, summary.clusters[one.cluster].label, space.titles) for one in artefacts]
    if summary.separation == "distinct":
        for pair in split_pairs(labeller.predictor):
            if not verdicts.gaps(np.where(np.isin(labels, pair), labels, -1)).are_distinct:
                cautions.append(no_gap_text(*pair))
    return cautions


def _k_curve(suggestion: Suggestion | None) -> KCurve | None:
    if suggestion is None or suggestion.curve is None:
        return None
    curve = suggestion.curve
    return KCurve(
        k=curve.k, gain=curve.gain, score=curve.score, agreement=curve.agreement, runner_up=suggestion.runner_up
    )


def _map_points(
    table: Table, labeller: Labeller, typical: Block, typical_labels: Array
) -> list[tuple[float, float, int]]:
    """The x, y and cluster of a sample of rows. A cluster that the sample misses has its typical row."""
    sample, sample_labels = _labelled_sample(table, labeller, STABILITY_ROWS)  # a size that is drawn anyway
    # The labels travel as a last numeric column, so that they are repeated with their rows.
    with_labels = sample._replace(numbers=np.vstack([sample.numbers, sample_labels]))
    drawn = unweighted_sample(with_labels, _MAX_MAP_POINTS)
    is_missed = ~np.isin(typical_labels, drawn.numbers[-1])
    labels = np.append(drawn.numbers[-1], typical_labels[is_missed]).astype(int)
    codes = np.hstack([drawn.codes, typical.codes[:, is_missed]])
    block = Block(codes, np.hstack([drawn.numbers[:-1], typical.numbers[:, is_missed]]))

    space = labeller.space
    is_unscaled = any(feature.scale == 1 and feature.centre == 0 for feature in space.scaled)
    if is_unscaled:  # one column would fill the map
        space = winsorised_space(table.schema, table.rows.sample(), column_weights(table.schema, None))
    xs, ys = flat_map(space.project(block), space.weights, space.first_level).round(_MAP_DECIMALS).T.tolist()
    return list(zip(xs, ys, labels.tolist(), strict=True))
