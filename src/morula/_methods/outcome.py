"""Clusters that also differ on an outcome: what the columns predict of it joins them, with much weight.

Only some rows steer, so that the others can show how the clusters really differ. docs/steering.md gives the reasons.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from morula._blocks.block import FIRST_LEVEL, Block, unique_rows
from morula._blocks.rows import SAMPLE_ROWS, Rows
from morula._limits import MAX_OUTCOME_LEVELS
from morula._messages import Note
from morula._methods.auto import AutoClusterMethod
from morula._methods.auto_k import Suggestion
from morula._methods.base import MixtureSample, SearchResult
from morula._methods.clustering import Clustering, best_of_starts
from morula._methods.em import fit_keeping_classes
from morula._methods.ladder import step_towards
from morula._methods.outcome_scores import FittedScores, fit_scores
from morula._methods.single_rule import run_alone
from morula._model.binning import weighted_quantiles
from morula._model.space import Space
from morula._model.steered import Scores, Steered
from morula._seeds import entropy
from morula._table.schema import WHY_LEFT_OUT, Column, Schema
from morula._types import Array
from morula.errors import MorulaError

_STEERING_SHARE = 0.7  # of the rows that have an outcome, or of a sample of them
_SPLIT_SEED = 0  # so that no seed can be picked for its held-out rows
_MIN_ROWS = 20  # that have an outcome
_CAP_QUANTILES = np.array([0.005, 0.995])  # of a number, so that a few huge ones do not steer alone

# The scores together weigh as much as this share of the columns, times the root of what they explain of the outcome.
_WEIGHT = 1.6
_CATEGORY_VARIANCE = 0.5  # what a category counts for in that, beside a standardised number

# With no k, classes are added to the suggested number until they hold this share of the scores' variance.
_ENOUGH_EXPLAINED = 0.7
_MAX_RAISED_K = 6
_FINAL_ITER = 10


class Steering(NamedTuple):
    """The rows whose outcome the fit may see."""

    block: Block  # weighted rows of the table
    counts: Array  # how many observations each is


@dataclass(repr=False, eq=False, kw_only=True)
class OutcomeMethod(AutoClusterMethod):
    _name = "outcome"

    column: Any = None  # of the outcome
    steering: Any = None  # None in a refit, where every row steers

    def _lightened(self) -> Self:
        return replace(super()._lightened(), steering=None)

    def _search(self, schema: Schema, rows: Rows) -> SearchResult:
        design = self._design(schema, rows)
        space = design.space
        steering = _with_outcome(schema, self.column, rows.gather()) if self.steering is None else self.steering.block
        fitted = _fit_outcome(space, steering, outcome_values(schema, self.column, steering))
        if fitted is None:
            blind = super()._search(schema, rows)
            text = f"The columns predict {self.column.name!r} no better than chance, so it did not steer the clusters."
            return replace(blind, notes=(*blind.notes, Note("fit", text)))

        scores = _standardised(fitted.scores, space, self._sample(rows).gather())
        n_columns = _CATEGORY_VARIANCE * space.weights[: len(space.categorical)].sum()
        n_columns += space.weights[len(space.categorical) :].sum()
        weight = float(_WEIGHT * n_columns * np.sqrt(fitted.explained))
        mixture = self._mixture(space, scores, weight, rows)

        suggestion = self._suggest(schema, rows) if self.n_clusters is None else None
        k = self._fixed_k() if suggestion is None else max(2, suggestion.k)
        seed = entropy(self.random_state)
        centres = run_alone(best_of_starts(mixture.rows, mixture.family, k, np.random.default_rng(seed))).centres
        if mixture.larger_sample is not None:
            centres = run_alone(
                fit_keeping_classes(mixture.larger_sample, mixture.family, centres, _FINAL_ITER)
            ).centres
        fit = Clustering(space, Steered(scores, weight, centres), rows, mixture)
        if suggestion is not None:
            fit = _with_enough_classes(fit, len(scores.bounds), seed)
            suggestion = Suggestion(fit.predictor.k, None, None, suggestion.structure)
        return SearchResult(
            space=space,
            predictor=fit.predictor,
            mixture=mixture,
            suggestion=suggestion,
            notes=design.notes,
            guide="the outcome",
        )

    def _mixture(self, space: Space, scores: Scores, weight: float, rows: Rows) -> MixtureSample:
        """Without covariances, under which the scores would only restate the columns that they come from."""
        prepared, _ = self._prepare(space, rows)
        family = replace(prepared.uncorrelated, weights=space.weights).with_scores(len(scores.bounds), weight)
        with_scores = partial(_with_scores, space, scores)
        sample = self._sample(rows)
        larger_sample = None if sample is rows else rows.sample().view(with_scores)
        return MixtureSample(family, sample.view(with_scores), larger_sample)


def with_outcome(method: AutoClusterMethod, schema: Schema, rows: Rows, column: Column) -> OutcomeMethod:
    """The method that is steered by this column, with the rows that steer it drawn."""
    if column.kind in WHY_LEFT_OUT and column.kind != "constant":
        raise MorulaError(
            f"The outcome must be a number or a category, but {column.name!r} holds {column.kind} values."
        )
    if len(column.levels) > MAX_OUTCOME_LEVELS and not is_amount(column):
        raise MorulaError(
            f"The outcome {column.name!r} has {len(column.levels):,} levels; the limit is {MAX_OUTCOME_LEVELS}."
        )
    sample, counts = rows.sample_with_counts(SAMPLE_ROWS)
    steering = _draw_steering(schema, column, sample, counts)
    values = outcome_values(schema, column, _with_outcome(schema, column, sample))
    if not values.size or not np.ptp(values, axis=1).any():
        raise MorulaError(f"The outcome {column.name!r} is the same in every row that has one, so it cannot steer.")
    if steering.counts.sum() < _STEERING_SHARE * _MIN_ROWS:
        raise MorulaError(f"Too few rows have an outcome in {column.name!r}: about {_MIN_ROWS} are needed.")
    return OutcomeMethod(**method._options(), column=column, steering=steering)


def is_amount(column: Column) -> bool:
    """Whether an outcome is taken as a number, as a rating from 1 to 5 is, and not as a category."""
    return not column.has_levels or (column.kind == "ordinal" and column.number_format is not None)


def outcome_values(schema: Schema, column: Column, block: Block) -> Array:
    """Of shape (n_scores, n_rows), and NaN for a blank: the number, or an indicator for each level."""
    index = schema.indices[column.name]
    if not column.has_levels:
        return block.numbers[[index]]
    codes = block.codes[index]
    if is_amount(column):
        return column.positions[None, codes]
    levels = np.arange(FIRST_LEVEL, column.width)
    if len(levels) == 2:  # the first follows from the second
        levels = levels[1:]
    return np.where(codes >= FIRST_LEVEL, codes == levels[:, None], np.nan)


def _with_outcome(schema: Schema, column: Column, block: Block) -> Block:
    is_blank = np.isnan(outcome_values(schema, column, block)).all(axis=0)
    return block.take(np.flatnonzero(~is_blank & (block.weights > 0)))


def _draw_steering(schema: Schema, column: Column, sample: Block, counts: Array) -> Steering:
    """The draw depends on the fitted cells, the outcome and the weight alone, and not on the order of the rows."""
    codes, numbers = np.zeros_like(sample.codes), np.zeros_like(sample.numbers)
    for kept in (*schema.fitted, column):
        index = schema.indices[kept.name]
        cells, given = (codes, sample.codes) if kept.has_levels else (numbers, sample.numbers)
        cells[index] = given[index]
    # Each observation's survey weight travels as a last number.
    people = Block(codes, np.vstack([numbers, sample.weights / counts.clip(1)]), counts.astype(float))
    people, _ = unique_rows(_with_outcome(schema, column, people))

    drawn = np.random.default_rng(_SPLIT_SEED).binomial(people.weights.astype(np.int64), _STEERING_SHARE)
    block = Block(people.codes, people.numbers[:-1], drawn * people.numbers[-1])
    return Steering(block.take(np.flatnonzero(drawn)), drawn[drawn > 0])


def _fit_outcome(space: Space, steering: Block, values: Array) -> FittedScores | None:
    if not steering.size:
        return None
    if len(np.unique(values)) > 2:
        values = values.clip(*weighted_quantiles(values[0], steering.weights, _CAP_QUANTILES))
    spread = np.ptp(values)
    return fit_scores(space.project(steering), space.layout, values / spread) if spread else None


def _standardised(scores: Scores, space: Space, sample: Block) -> Scores:
    """So that their variances add up to 1."""
    predicted = scores.predict(space.project(sample), space.layout)
    scale = np.sqrt(np.average((predicted**2).sum(axis=0), weights=sample.weights)) or 1.0
    return Scores(scores.level_effects / scale, scores.knots, scores.knot_effects / scale, scores.bounds / scale)


def _with_scores(space: Space, scores: Scores, block: Block) -> Block:
    return scores.appended_to(space.project(block), space.layout)


def _with_enough_classes(fit: Clustering, n_scores: int, seed: int) -> Clustering:
    assert fit.mixture is not None
    block = fit.mixture.rows.gather()
    for k in range(fit.predictor.k + 1, _MAX_RAISED_K + 1):
        stats = fit.predictor.centres.hard_stats(block)
        between = np.nan_to_num(stats.means[-n_scores:]) ** 2 @ stats.weight_sums
        if between.sum() >= _ENOUGH_EXPLAINED * stats.weight_sums.sum():
            break
        fit = step_towards(fit, k, seed)
    return fit
