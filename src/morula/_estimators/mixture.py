"""The estimators whose costs are likelihoods."""

import math
from typing import Any

import numpy as np

from morula._blocks.block import Block
from morula._estimators.base import CentreClusterer
from morula._methods.auto import AutoClusterMethod
from morula._methods.em import free_parameters
from morula._methods.latent_class import LatentClassMethod
from morula._methods.stability import stability
from morula._model.predict import Labeller
from morula._table.table import Table
from morula._types import Array
from morula.metrics._tendency import shows_structure


class _Mixture(CentreClusterer):
    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The mean log likelihood of the rows."""
        scores, weights = self._weighted_scores(X, sample_weight)
        return float(np.average(scores, weights=weights))

    def score_samples(self, X: Any) -> Array:
        """The log likelihood of each row."""
        return self._weighted_scores(X, None)[0]

    def _row_scores(self, block: Block) -> Array:
        rescaling = self.model_.space.log_scales
        scores: Array = -self.model_.predictor.row_objectives(block) - rescaling @ ~np.isnan(block.numbers)
        return scores


class AutoCluster(_Mixture, AutoClusterMethod):
    """The default method, for any mix of columns: diverse members under a consensus, held as one small mixture.

    Parameters
    ----------
    n_clusters : int or None
        None chooses k, up to `max_clusters`, and gives 1 for a table with no cluster structure.
    n_init : int or None
        Members of the ensemble; None is 60 to 120, by their cost.

    Attributes
    ----------
    confidence_ : array
        Each training row's probability of its own cluster; 0 for a row that is all blank.
    stability_ : array
        For each cluster, its mean Jaccard overlap with refits on half of the rows.
    structure_ : bool
        False if the table shows no cluster structure.
    curve_, runner_up_
        When k was chosen: the gain and score for each k, and the second choice.
    column_weights_ : dict
    """

    def _finish(self, table: Table) -> None:
        space, labeller = self.model_.space, Labeller(self.model_.space, self.model_.predictor)
        self.confidence_ = np.concatenate([labelled.confidence for labelled in table.rows.map_blocks(labeller)])
        self.stability_ = stability(self, table.schema, table.rows, labeller)
        if not hasattr(self, "structure_"):
            self.structure_ = shows_structure(space, table.rows)


class LatentClass(_Mixture, LatentClassMethod):
    """A mixture of classes in which columns are independent, fitted by EM. O(n m k) a step.

    Categories have a free distribution in each class, and numbers a normal one. Blanks are left out of the
    likelihood. Column weights multiply each column's log likelihood.

    Parameters
    ----------
    covariance : "diagonal" or "full"
        With "full", the numbers may be correlated within a class.
    smoothing : float
        Rows, spread like the whole table, that are added to each class.
    tol : float
        Stop when the log likelihood gains less than this for each row.
    init, n_init, max_iter, missing
        As for KModes. Starts are compared on a sample; the best goes on with all rows.

    Attributes
    ----------
    weights_ : array
        The share of each class.
    probabilities_ : dict
        By column and level, the probability in each class.
    log_likelihood_, bic_, n_parameters_
        Of the training rows.
    """

    def _finish(self, table: Table) -> None:
        centres, space = self.model_.predictor.centres, self.model_.space
        self.weights_ = np.exp(-centres.bias) / np.exp(-centres.bias).sum()
        self.probabilities_ = {
            feature.column: {
                feature.value(table.schema.by_name[feature.column], code): np.exp(-costs / feature.weight)
                for code, costs in enumerate(centres.table[offset : offset + feature.width])
                if code >= space.first_level
            }
            for feature, offset in zip(space.categorical, space.layout.offsets, strict=False)
        }
        self.n_parameters_ = free_parameters(centres)
        likelihood = getattr(self, "log_likelihood_", 0.0)
        self.bic_ = self.n_parameters_ * math.log(table.rows.total_weight * table.weight_unit) - 2 * likelihood

    def bic(self, X: Any, sample_weight: Any = None) -> float:
        """The Bayesian information criterion; lower is better."""
        scores, weights = self._weighted_scores(X, sample_weight)
        return float(self.n_parameters_ * math.log(weights.sum()) - 2 * (scores * weights).sum())

    def aic(self, X: Any, sample_weight: Any = None) -> float:
        """Akaike's information criterion; lower is better."""
        scores, weights = self._weighted_scores(X, sample_weight)
        return float(2 * self.n_parameters_ - 2 * (scores * weights).sum())
