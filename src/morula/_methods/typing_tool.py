"""A short questionnaire: the few columns that together best recover the clusters, by forward selection of a logit.

docs/production.md gives the reasons for each step.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from morula._blocks.block import Block
from morula._blocks.threads import ordered_map
from morula._methods.additive import Features, as_scores, knots_of, level_features, ramp_features
from morula._model.layout import Layout
from morula._model.logit import Logit, softmax
from morula._numeric import TINY
from morula._types import Array

_N_FOLDS = 5
_TEMPERATURE = 3.0  # log memberships are divided by this
_SHARPENINGS = np.geomspace(1, 10, 13)  # one undoes that in the end, so that confidence fits the labels
_SLOPE_SCALE = 1.0
_PENALTY = 1.0  # on the squared effects
_N_TRIED = 3  # of the questions that a score test ranks first, at each step
_MAX_ITER = 40  # of L-BFGS; each fit starts from the one before
_TRIAL_ITER = 12
_SCREENING_RIDGE = 1.0
_NO_BOUND = 1e150


class Sample(NamedTuple):
    """Weighted rows in a space of all the columns that may be chosen."""

    block: Block
    layout: Layout
    labels: Array
    memberships: Array  # (n_rows, k)

    @property
    def k(self) -> int:
        return int(self.memberships.shape[1])

    @property
    def targets(self) -> Array:
        """Softened memberships, which also tell how near each row is to the other clusters."""
        softened = self.memberships ** (1 / _TEMPERATURE)
        targets: Array = softened / softened.sum(axis=1, keepdims=True)
        return targets


class Choice(NamedTuple):
    order: list[int]  # of the questions
    by_questions: list[float]  # the held-out accuracy with one, two, ... of them
    by_cluster: list[float | None]  # with all


class _Step(NamedTuple):
    order: list[int]
    coefficients: Array  # (1 + n_features, k), with the constants first
    loss: float


def choose_questions(sample: Sample, questions: Sequence[Sequence[int]], n: int, n_forced: int, threads: int) -> Choice:
    """`questions` has the features of each. The first `n_forced` of them are taken in any case."""
    features, _ = _features(sample)
    designs = [np.vstack([features[index].values for index in own]).T.astype(np.float32) for own in questions]
    weights = sample.block.weights
    folds = np.empty(len(weights), int)
    shuffled = np.random.default_rng(0).permutation(len(weights))
    folds[shuffled[np.argsort(sample.labels[shuffled], kind="stable")]] = np.arange(len(weights)) % _N_FOLDS

    # A held-out row has no weight. No row is in the last fold, which so makes the choice itself.
    select = partial(_selection, designs, sample.targets, n, n_forced)
    *by_fold, final = ordered_map(select, [weights * (folds != fold) for fold in range(_N_FOLDS + 1)], threads)
    is_right = np.zeros((len(final), len(weights)), bool)
    for fold, steps in enumerate(by_fold):
        held = folds == fold
        for size, step in enumerate(steps):
            scores = _design(designs, step.order)[held] @ step.coefficients
            is_right[size, held] = scores.argmax(axis=1) == sample.labels[held]

    sizes, n_right = (np.bincount(sample.labels, one, sample.k) for one in (weights, weights * is_right[-1]))
    by_cluster = [right / size if size else None for right, size in zip(n_right.tolist(), sizes.tolist(), strict=True)]
    return Choice(final[-1].order, (is_right @ weights / weights.sum()).tolist(), by_cluster)


def fit_logit(sample: Sample) -> Logit:
    """On all of the sample's columns."""
    features, knots = _features(sample)
    design = _design([one.values.T for one in features.values()], range(len(features)))
    start = np.zeros((design.shape[1], sample.k))
    coefficients, _ = _fit(design, sample.targets, sample.block.weights, start, 10 * _MAX_ITER)
    scores = design @ coefficients
    own = np.arange(len(scores)), sample.labels
    coefficients *= max(_SHARPENINGS, key=lambda by: sample.block.weights @ np.log(softmax(by * scores)[own] + TINY))
    bounds = np.tile([-_NO_BOUND, _NO_BOUND], (sample.k, 1))
    return Logit(sample.layout, -coefficients[0], as_scores(features, coefficients[1:].T, sample.layout, knots, bounds))


def _features(sample: Sample) -> tuple[dict[int, Features], Array]:
    block, layout = sample.block, sample.layout
    knots = knots_of(block)
    features = [level_features(block, layout, column) for column in range(layout.n_categorical)]
    features += [
        ramp_features(numbers, block.weights, own, _SLOPE_SCALE)
        for numbers, own in zip(block.numbers, knots, strict=True)
    ]
    return dict(enumerate(features)), knots


def _design(designs: Sequence[Array], order: Sequence[int]) -> Array:
    return np.hstack([np.ones((len(designs[0]), 1), designs[0].dtype), *(designs[question] for question in order)])


def _selection(designs: list[Array], targets: Array, n: int, n_forced: int, weights: Array) -> list[_Step]:
    """The model after each further question."""
    if not weights.any():
        weights = np.ones(len(weights))
    coefficients, loss = _fit(_design(designs, []), targets, weights, np.zeros((1, targets.shape[1])), _MAX_ITER)
    step = _Step([], coefficients, loss)
    steps = []
    for size in range(min(n, len(designs))):
        candidates = [
            index for index in range(n_forced if size < n_forced else len(designs)) if index not in step.order
        ]
        gains = list(_score_tests(designs, candidates, step, targets, weights))
        tried = [candidates[index] for index in np.argsort(gains, kind="stable")[::-1][:_N_TRIED]]
        trials = [_with_question(designs, step, question, targets, weights) for question in tried]
        best = min(trials, key=lambda trial: trial.loss + trial.coefficients.size / 2)  # less what chance would gain
        step = _Step(best.order, *_fit(_design(designs, best.order), targets, weights, best.coefficients, _MAX_ITER))
        steps.append(step)
    return steps


def _with_question(designs: list[Array], step: _Step, question: int, targets: Array, weights: Array) -> _Step:
    order = [*step.order, question]
    start = np.pad(step.coefficients, [(0, designs[question].shape[1]), (0, 0)])
    return _Step(order, *_fit(_design(designs, order), targets, weights, start, _TRIAL_ITER))


def _score_tests(
    designs: list[Array], candidates: list[int], step: _Step, targets: Array, weights: Array
) -> Iterator[float]:
    """What each candidate would gain, from how well its part that the chosen ones lack fits their residuals."""
    chosen = _design(designs, step.order)
    shares = softmax(chosen @ step.coefficients)
    k = shares.shape[1]
    residuals = (weights[:, None] * (targets - shares)).astype(np.float32)
    variances = (weights * (1 - (shares**2).sum(axis=1)) / (k - 1)).astype(np.float32)[:, None]
    weighted = chosen * variances
    inverse = np.linalg.inv(weighted.T @ chosen + _SCREENING_RIDGE * np.eye(chosen.shape[1]))
    of_chosen = chosen.T @ residuals
    for design in (designs[index] for index in candidates):
        overlap = design.T @ weighted
        information = design.T @ (design * variances) - overlap @ inverse @ overlap.T
        score = design.T @ residuals - overlap @ inverse @ of_chosen
        statistic = (score * np.linalg.solve(information + _SCREENING_RIDGE * np.eye(len(score)), score)).sum()
        yield float(statistic - len(score) * (k - 1))


def _fit(design: Array, targets: Array, weights: Array, start: Array, max_iter: int) -> tuple[Array, float]:
    """The coefficients of least penalised loss, and that loss."""
    from scipy.optimize import minimize

    rows = np.flatnonzero(weights)
    design, targets, weights = design[rows].astype(float), targets[rows], weights[rows]
    penalties = np.full(len(start), _PENALTY)
    # In these coordinates the features are uncorrelated, so that L-BFGS needs few steps.
    curvature = (design.T * weights) @ design / (2 * start.shape[1]) + np.diag(penalties)
    factor = np.linalg.cholesky(curvature).T
    back = np.linalg.inv(factor)
    by_feature = np.ascontiguousarray(design.T)
    wanted = np.ascontiguousarray(targets.T) * weights

    def loss_and_gradient(flat: Array) -> tuple[float, Array]:
        coefficients = back @ flat.reshape(start.shape)
        scores = coefficients.T @ by_feature
        scores -= scores.max(axis=0)
        odds = np.exp(scores)
        sums = odds.sum(axis=0)
        loss = weights @ np.log(sums) - np.vdot(wanted, scores) + penalties @ (coefficients**2).sum(axis=1) / 2
        gradient = by_feature @ (odds * (weights / sums) - wanted).T + penalties[:, None] * coefficients
        return loss, (back.T @ gradient).ravel()

    result = minimize(
        loss_and_gradient, (factor @ start).ravel(), jac=True, method="L-BFGS-B", options={"maxiter": max_iter}
    )
    return back @ result.x.reshape(start.shape), float(result.fun)
