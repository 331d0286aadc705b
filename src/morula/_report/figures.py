"""Every base, share, mean and effect size, as arrays.

A last axis called "group" has all rows first and then each cluster. Shares and means are of the rows that answered.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from morula._blocks.block import FIRST_LEVEL, MISSING, UNSEEN
from morula._model.layout import SufficientStats
from morula._numeric import safe_divide
from morula._report import inference
from morula._report.profile import Tallies
from morula._report.profile_space import ProfileSpace
from morula._report.quantiles import MEDIAN
from morula._report.rules import IS, UP_TO, passing_weights
from morula._types import Array

_MIN_SKEW = 0.2  # a number is skewed if its mean is this many standard deviations from its median


@dataclass(frozen=True)
class Figures:
    space: ProfileSpace
    tallies: Tallies
    quantiles: Array  # [numeric column, quantile, group]

    @cached_property
    def weights(self) -> Array:
        """[group]"""
        return _with_total(self.tallies.weighted.weight_sums)

    @cached_property
    def n_observations(self) -> Array:
        """[group], unweighted."""
        return _with_total(self.tallies.unweighted.weight_sums)

    @cached_property
    def bases(self) -> Array:
        """[column, group]: how many answered, unweighted."""
        return self._answered(self.tallies.unweighted).round().astype(int)

    @cached_property
    def weighted_bases(self) -> Array:
        """[column, group]"""
        weights: Array = self._answered(self.tallies.weighted) * (self.bases > 0)
        return weights

    @cached_property
    def effective_bases(self) -> Array:
        """[column, group]"""
        return inference.effective_bases(self.weighted_bases, self._answered(self.tallies.squared))

    @cached_property
    def is_enough(self) -> Array:
        """[column, group]: whether the base bears a figure. A smaller group has one only if all its rows answered."""
        is_enough: Array = self.bases >= self.n_observations.round().clip(1, inference.MIN_BASE)
        return is_enough

    @cached_property
    def blank_shares(self) -> Array:
        """[column, group], of all the group's rows."""
        starts = self.space.layout.offsets[:-1]
        counts = self.tallies.weighted.counts
        return safe_divide(_with_total(counts[starts + UNSEEN] + counts[starts + MISSING]), self.weights)

    @cached_property
    def shares(self) -> Array:
        """[operator, level, group]: the share that passes each condition. That of a blank is of all rows."""
        layout = self.space.layout
        bases = self.weighted_bases[layout.column_of]
        passing = _with_total(passing_weights(layout, self.tallies.weighted.counts))
        shares = safe_divide(passing * (bases > 0), bases).clip(0, 1)
        shares[IS, layout.offsets[:-1] + MISSING] = self.blank_shares
        return shares

    @cached_property
    def share_effects(self) -> Array:
        """[operator, level, cluster]: Cohen's h against all rows."""
        return cohens_h(self.shares[..., 1:], self.shares[..., :1])

    @cached_property
    def means(self) -> Array:
        """[numeric column, group]"""
        centres = np.array([feature.centre for feature in self.space.space.scaled])
        means: Array = self._moment(1) + centres[:, None]
        return means

    @cached_property
    def variances(self) -> Array:
        """[numeric column, group]: sample variances."""
        bases = self.effective_bases[self.space.n_categorical :]
        return inference.sample_variances(self._moment(2) - self._moment(1) ** 2, bases)

    @cached_property
    def mean_effects(self) -> Array:
        """[numeric column, cluster]: the difference from all rows, in their standard deviations."""
        return standardised(self._moment(1), self._moment(2)[:, :1] - self._moment(1)[:, :1] ** 2)

    @cached_property
    def rank_effects(self) -> Array:
        """[numeric column, cluster]: likewise for the ranks of the number's ranges, which no tail can pull."""
        layout = self.space.layout
        shares = self.shares[IS] * layout.level_mask
        ranks = self.shares[UP_TO, :, :1] - shares[:, :1] / 2
        means, squares = (layout.column_sums(shares * ranks**power)[self.space.n_categorical :] for power in (1, 2))
        return standardised(means, squares[:, :1] - means[:, :1] ** 2)

    @cached_property
    def is_skewed(self) -> Array:
        """[numeric column]"""
        gaps = np.abs(self.means[:, 0] - self.quantiles[:, MEDIAN, 0])
        is_skewed: Array = gaps > _MIN_SKEW * np.sqrt(self.variances[:, 0])
        return is_skewed & (self.variances[:, 0] > 0)

    @cached_property
    def strengths(self) -> Array:
        """[column]"""
        return self.space.strengths(self.tallies.weighted.counts)

    def levels_of(self, column_index: int) -> slice:
        """On the level axis, without those for blanks."""
        start, stop = self.space.layout.offsets[column_index : column_index + 2]
        return slice(start + FIRST_LEVEL, stop)

    def _answered(self, stats: SufficientStats) -> Array:
        layout = self.space.layout
        return _with_total(layout.column_sums(stats.counts * layout.level_mask))

    def _moment(self, power: int) -> Array:
        """[numeric column, group]: the mean of this power of each number less its centre."""
        bases = self.weighted_bases[self.space.n_categorical :]
        return safe_divide(_with_total(self.tallies.weighted.moments[power::3]) * (bases > 0), bases)


def cohens_h(shares: Array, others: Array) -> Array:
    first, second = (2 * np.arcsin(np.sqrt(one.clip(0, 1))) for one in (shares, others))
    differences: Array = first - second
    return differences


def standardised(means: Array, variances: Array) -> Array:
    """[..., cluster], from `means[..., group]` and the variance of all rows."""
    return safe_divide((means[..., 1:] - means[..., :1]) * (variances > 0), np.sqrt(variances.clip(0)))


def without_steering(tallies: Tallies, steering: Tallies, space: ProfileSpace, column_index: int) -> Tallies:
    """With the answers of the steering rows taken out of one column."""
    start, stop = space.layout.offsets[column_index : column_index + 2]
    first_moment = 3 * (column_index - space.n_categorical)
    remaining = []
    for whole, part in zip(tallies, steering, strict=True):
        counts, moments = whole.counts.copy(), whole.moments.copy()
        counts[start:stop] = (counts - part.counts)[start:stop].clip(0)
        if first_moment >= 0:
            moments[first_moment : first_moment + 3] -= part.moments[first_moment : first_moment + 3]
        remaining.append(whole._replace(counts=counts, moments=moments))
    return Tallies(*remaining)


def _with_total(by_cluster: Array) -> Array:
    return np.concatenate([by_cluster.sum(axis=-1, keepdims=True), by_cluster], axis=-1)
