"""The figures by which latent class analysts compare solutions."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from morula._blocks.block import Block
from morula._methods.clustering import Clustering
from morula._methods.em import free_parameters
from morula._model.centres import Centres
from morula._model.space import Space
from morula._numeric import TINY
from morula._types import Array

_MAX_PRIOR_ROWS = 0.01  # as latent classes have by default


class FitIndices(NamedTuple):
    log_likelihood: float
    bic: float
    aic: float
    entropy: float | None  # 1 - the memberships' entropy over its maximum: 1 if every row is sure; None for one class


def fit_indices(fit: Clustering, sample: Block, n_rows: float) -> FitIndices:
    """For a table of `n_rows`, from a weighted sample of it as the predictor's centres see it.

    The fit weighs its columns and draws its classes together, and such a likelihood has no BIC. So the classes are
    estimated once more from the fit's memberships, freely, with each column counted once and no outcome.
    """
    assert fit.mixture is not None
    centres = fit.predictor.centres
    family = fit.mixture.family
    n_scores = len(sample.numbers) - fit.space.n_numbers
    weights = np.repeat([1.0, 0.0], [len(family.weights) - n_scores, n_scores])
    priors = family.priors * min(1, _MAX_PRIOR_ROWS / family.smoothing)
    plain = replace(family, weights=weights, priors=priors, pooling=0).m_step(centres.e_step(sample), centres)

    shares = sample.weights / sample.weights.sum()
    log_likelihood = -n_rows * float(shares @ (plain.row_objectives(sample) + _log_scales(fit.space, sample)))
    n_parameters = free_parameters(centres) - centres.k * 2 * n_scores
    n_parameters -= (centres.k - 1) * (family.n_fully_pooled - n_scores)
    return FitIndices(
        log_likelihood=log_likelihood,
        bic=n_parameters * math.log(n_rows) - 2 * log_likelihood,
        aic=2 * n_parameters - 2 * log_likelihood,
        entropy=_relative_entropy(centres, sample) if centres.k > 1 else None,
    )


def _log_scales(space: Space, sample: Block) -> Array:
    """[row]: what its log likelihood loses when numbers are taken before they were standardised."""
    log_scales = np.log([feature.scale for feature in space.scaled])
    losses: Array = log_scales @ ~np.isnan(sample.numbers[: len(log_scales)])
    return losses


def _relative_entropy(centres: Centres, sample: Block) -> float:
    memberships = centres.memberships(sample)
    entropies = -np.einsum("ij,ij->i", memberships, np.log(memberships + TINY))
    return float(1 - np.average(entropies, weights=sample.weights) / math.log(centres.k))
