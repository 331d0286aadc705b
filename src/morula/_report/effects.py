"""Each cluster against the whole table, as effect sizes that put shares and means on one scale."""

from typing import NamedTuple

import numpy as np

from morula._model.layout import SufficientStats
from morula._numeric import TINY, safe_divide
from morula._report.profile_space import ProfileSpace
from morula._report.rules import passing_weights
from morula._types import Array


class ShareEffects(NamedTuple):
    """The share of weight that passes each condition."""

    by_cluster: Array  # [operator, level, cluster]
    overall: Array  # [operator, level]
    effects: Array  # [operator, level, cluster]: Cohen's h


class MeanEffects(NamedTuple):
    """The mean of each numeric column; NaN where there is no value."""

    by_cluster: Array  # [numeric column, cluster]
    overall: Array  # [numeric column]
    effects: Array  # [numeric column, cluster]: the difference from the overall mean, in standard deviations
    std: Array  # [numeric column], over all rows
    present_shares: Array  # [numeric column, cluster]: the share of weight that has a value


class EffectSizes(NamedTuple):
    shares: ShareEffects
    means: MeanEffects
    cluster_weights: Array  # [cluster]


def effect_sizes(profile_space: ProfileSpace, stats: SufficientStats) -> EffectSizes:
    return EffectSizes(_share_effects(profile_space, stats), _mean_effects(profile_space, stats), stats.weight_sums)


def _share_effects(profile_space: ProfileSpace, stats: SufficientStats) -> ShareEffects:
    passing = passing_weights(profile_space.layout, stats.counts)
    by_cluster = safe_divide(passing, stats.weight_sums)
    overall = passing.sum(axis=2) / stats.weight_sums.sum()
    return ShareEffects(by_cluster, overall, cohens_h(by_cluster, overall[..., None]))


def cohens_h(shares: Array, others: Array) -> Array:
    first, second = (2 * np.arcsin(np.sqrt(one.clip(0, 1))) for one in (shares, others))
    differences: Array = first - second
    return differences


def _mean_effects(profile_space: ProfileSpace, stats: SufficientStats) -> MeanEffects:
    # The moments are of each column less its centre.
    centres = np.array([feature.centre for feature in profile_space.space.scaled])
    present_by_cluster = stats.moments[0::3]
    present = present_by_cluster.sum(axis=1)
    centred_mean = safe_divide(stats.moments[1::3].sum(axis=1), present)
    mean_square = safe_divide(stats.moments[2::3].sum(axis=1), present)
    std = np.sqrt((mean_square - centred_mean**2).clip(TINY))

    by_cluster = stats.means + centres[:, None]
    overall = np.where(present > 0, centred_mean + centres, np.nan)
    effects = np.nan_to_num((by_cluster - overall[:, None]) / std[:, None])
    return MeanEffects(by_cluster, overall, effects, std, safe_divide(present_by_cluster, stats.weight_sums))
