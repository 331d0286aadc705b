"""What sets each cluster apart: the differences from all rows that are real, strongest first."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from morula._blocks.block import FIRST_LEVEL, MISSING
from morula._numeric import safe_divide
from morula._report.crosstabs import number_style
from morula._report.described import leading_level
from morula._report.figures import Figures
from morula._report.profile_space import ProfileSpace, strongest_first
from morula._report.quantiles import LOWER, MEDIAN, UPPER
from morula._report.rules import FROM, IS, IS_NOT, UP_TO, Condition, allowed_conditions
from morula._report.summary import Trait
from morula._report.titles import TINY_LENGTH
from morula._report.wording import condition_text, full_level_text, percent
from morula._table.schema import Column, Role
from morula._types import Array

MAX_TRAITS = 5
_N_CANDIDATES = 10  # from which a name is made

# A difference is real if it is at least this large, and beyond chance.
_MIN_EFFECT = 0.1  # against all rows
_MIN_EFFECT_ON_OTHERS = 0.25  # against the rows of the other clusters
_MIN_SHARE_GAP = 0.03
_FALSE_TRAIT_CHANCE = 0.01  # for each cluster
_MIN_TESTED_ROWS = 30  # in a smaller table nothing is beyond chance, and a column that was clustered on is not tested

# A trait's score is its effect size times powers of the shares of the cluster that it speaks for.
_PASSING_SHARE_POWER = 0.25  # of the share that passes a condition
_ANSWERED_SHARE_POWER = 0.5  # of the share that answered

# "Neutral or higher" gives way to "Agree or higher" if that holds for this share of the cluster.
_MIN_SHARE_PAST_NEUTRAL = 0.5
_NEUTRAL = re.compile(r"\b(?:neither|neutral)\b", re.IGNORECASE)

# A level stands in a label without its column's name only if it is long enough, unique and not vague.
_MIN_STANDALONE_LENGTH = 4
_MAX_LEVELS_CHECKED = 1_000  # of each column, for being spelt like another level
_VAGUE_LEVELS = frozenset(
    "none other blank unknown true false present absent high medium normal average good small large full half "
    "never always often agree".split()
)


class Candidate(NamedTuple):
    trait: Trait
    effects: Array  # [cluster]: the same effect in each, with the sign that makes this cluster's positive


@dataclass(frozen=True)
class TraitFinder:
    """Ranks the shares and numbers of each cluster, and words the best. A column gives at most one trait."""

    figures: Figures
    blanks_count: bool  # if not, a cluster is not described by its blanks

    @property
    def space(self) -> ProfileSpace:
        return self.figures.space

    def candidates(self, cluster: int, role: Role) -> list[Candidate]:
        """Among the columns of this role, strongest first."""
        if not self.space.columns or len(self.figures.weights) == 2:
            return []
        share_scores = self._best_share_scores[:, cluster]
        number_scores = np.append(np.zeros(self.space.n_categorical), self._number_scores[:, cluster])
        scores = np.maximum(share_scores, number_scores) * (self._roles == role)

        candidates = []
        for index in strongest_first(scores)[: min(_N_CANDIDATES, int(np.count_nonzero(scores)))]:
            is_number = number_scores[index] >= share_scores[index]
            candidates.append(self._of_number(index, cluster) if is_number else self._of_share(index, cluster))
        return candidates

    def telling_label(self, cluster: int, others: list[int]) -> str:
        """A few words on where the cluster differs most from some that have the same traits."""
        is_usable = (self._roles == "fit") & self.figures.is_enough[:, 1 + cluster]
        layout = self.space.layout
        effects = self.figures.share_effects
        share_gaps = effects[..., cluster] - effects[..., others].mean(axis=-1)
        share_gaps *= self._allowed & (is_usable & ~self.space.is_binned)[layout.column_of]
        number_gaps = self._number_effects[:, cluster] - self._number_effects[:, others].mean(axis=-1)
        number_gaps *= is_usable[self.space.n_categorical :]

        if np.abs(number_gaps).max(initial=0) > share_gaps.max(initial=0):
            number = int(np.abs(number_gaps).argmax())
            title = self.space.titles[self.space.columns[self.space.n_categorical + number].name]
            return f"{'higher' if number_gaps[number] > 0 else 'lower'} {title.tiny}"
        if share_gaps.max(initial=0) <= 0:
            return ""
        operator, level = divmod(int(share_gaps.argmax()), share_gaps.shape[1])
        return f"more often {self._label(Condition.from_indices(layout, operator, level))}"

    @cached_property
    def _roles(self) -> Array:
        return np.array([column.role for column in self.space.columns])

    @cached_property
    def _allowed(self) -> Array:
        """[operator, level]"""
        layout = self.space.layout
        allowed = allowed_conditions(layout, self.space.is_ordered, self.space.is_binned)
        allowed[IS_NOT] = False  # it makes a poor description
        allowed[IS, layout.offsets[:-1] + MISSING] = self.blanks_count & (self._roles == "fit")
        return allowed

    def _is_real(self, effects: Array, bases: Array, is_tested: Array) -> Array:
        """`effects` is [..., cluster], and `bases` the effective ones [..., group]."""
        others_share = 1 - safe_divide(bases[..., 1:], bases[..., :1]).clip(max=0.999)
        sizes = np.abs(effects)
        n_tests = max(1, int(self._allowed.sum()))
        min_z = NormalDist().inv_cdf(1 - _FALSE_TRAIT_CHANCE / n_tests)
        is_beyond_chance = (sizes**2 * bases[..., 1:] >= min_z**2 * others_share) | ~is_tested[:, None]
        is_real: Array = (sizes >= np.maximum(_MIN_EFFECT, _MIN_EFFECT_ON_OTHERS * others_share)) & is_beyond_chance
        return is_real

    @cached_property
    def _is_tested(self) -> Array:
        """[column]"""
        is_tested: Array = (self._roles != "fit") | (self.figures.n_observations[0] >= _MIN_TESTED_ROWS)
        return is_tested

    @cached_property
    def _coverage(self) -> Array:
        """[column, cluster]: by how much a score is marked down for the rows that did not answer."""
        answered = 1 - self.figures.blank_shares[:, 1:].clip(max=1)
        coverage: Array = answered**_ANSWERED_SHARE_POWER * self.figures.is_enough[:, 1:]
        return coverage

    @cached_property
    def _share_scores(self) -> Array:
        """[operator, level, cluster]; 0 for what is no trait."""
        figures, layout = self.figures, self.space.layout
        shares, effects = figures.shares[..., 1:], figures.share_effects.clip(0)
        bases, coverage = figures.effective_bases[layout.column_of], self._coverage[layout.column_of]
        blanks = layout.offsets[:-1] + MISSING
        bases[blanks], coverage[blanks] = figures.n_observations, 1

        is_trait = self._allowed[..., None] & self._is_real(effects, bases, self._is_tested[layout.column_of])
        is_trait &= shares - figures.shares[..., :1] >= _MIN_SHARE_GAP
        # A number is described by its range only where its median would not show the difference.
        by_range = np.vstack([np.ones((self.space.n_categorical, shares.shape[-1]), bool), self._has_usual_median])
        is_trait[[UP_TO, FROM]] &= by_range[layout.column_of]
        scores: Array = is_trait * effects * shares**_PASSING_SHARE_POWER * coverage
        return scores

    @cached_property
    def _best_share_scores(self) -> Array:
        """[column, cluster]"""
        return np.maximum.reduceat(self._share_scores.max(axis=0), self.space.layout.offsets[:-1])

    @cached_property
    def _number_effects(self) -> Array:
        """[numeric column, cluster]"""
        return np.where(self.figures.is_skewed[:, None], self.figures.rank_effects, self.figures.mean_effects)

    @cached_property
    def _has_usual_median(self) -> Array:
        """[numeric column, cluster]: of a skewed number, whether the median fails to go the way of the effect."""
        medians = self.figures.quantiles[:, MEDIAN]
        goes_along = (medians[:, 1:] - medians[:, :1]) * self._number_effects > 0
        has_usual_median: Array = self.figures.is_skewed[:, None] & ~goes_along
        return has_usual_median

    @cached_property
    def _number_scores(self) -> Array:
        """[numeric column, cluster]; 0 for what is no trait."""
        numeric = slice(self.space.n_categorical, None)
        is_real = self._is_real(self._number_effects, self.figures.effective_bases[numeric], self._is_tested[numeric])
        scores: Array = (is_real & ~self._has_usual_median) * np.abs(self._number_effects) * self._coverage[numeric]
        return scores

    def _of_number(self, column_index: int, cluster: int) -> Candidate:
        figures = self.figures
        column = self.space.columns[column_index]
        number = column_index - self.space.n_categorical
        style = number_style(figures, column_index)
        if figures.is_skewed[number]:
            quantiles = figures.quantiles[number].tolist()
            overall, value = quantiles[MEDIAN][0], quantiles[MEDIAN][1 + cluster]
            lower, upper = (
                style.quantile_text(quantiles[place][1 + cluster], with_unit=False) for place in (LOWER, UPPER)
            )
            own = f"median {style.quantile_text(value)} (middle half {lower} to {upper})"
            statistic, text = "median", f"{own}, against {style.quantile_text(overall)}"
        else:
            overall, value = figures.means[number, [0, 1 + cluster]].tolist()
            statistic, text = "mean", f"average {style.text(value)}, against {style.text(overall)}"

        effects = self._number_effects[number] * figures.is_enough[column_index, 1:]
        effect = float(effects[cluster])
        title = self.space.titles[column.name]
        low, high = ("early", "late") if style.is_date else ("low", "high")
        base = int(figures.bases[column_index, 1 + cluster])
        trait = Trait(
            column=column.name,
            heading=title.brief,
            label=f"{high if effect > 0 else low} {title.tiny}",
            text=f"{title.brief}: {text} overall (base {base:,})",
            effect=effect,
            statistic=statistic,
            value=value,
            overall=overall,
            base=base,
        )
        return Candidate(trait, effects * np.sign(effect))

    def _of_share(self, column_index: int, cluster: int) -> Candidate:
        """From the column's condition of highest score."""
        figures = self.figures
        column = self.space.columns[column_index]
        start, stop = self.space.layout.offsets[column_index : column_index + 2]
        scores = self._share_scores[:, start:stop, cluster]
        operator, code = divmod(int(scores.argmax()), scores.shape[1])
        if operator in (UP_TO, FROM) and column.has_levels and _NEUTRAL.search(full_level_text(column, code)):
            further = code + 1 if operator == FROM else code - 1
            is_trait = further < column.width and scores[operator, further] > 0
            if is_trait and figures.shares[operator, start + further, 1 + cluster] >= _MIN_SHARE_PAST_NEUTRAL:
                code = further
        if column.role == "describe" and len(column.levels) == 2:  # the same level for every cluster
            texts = [full_level_text(column, own) for own in range(FIRST_LEVEL, column.width)]
            overall_shares = figures.shares[IS, figures.levels_of(column_index), 0].tolist()
            operator, code = IS, FIRST_LEVEL + leading_level(texts, overall_shares)
        condition = Condition.from_indices(self.space.layout, operator, start + code)

        overall, share = figures.shares[operator, start + code, [0, 1 + cluster]].tolist()
        is_blank = code == MISSING
        base = round(figures.n_observations[1 + cluster]) if is_blank else int(figures.bases[column_index, 1 + cluster])
        effects = figures.share_effects[operator, start + code] * (figures.is_enough[column_index, 1:] | is_blank)
        heading, value = self._heading_and_value(column, condition)
        trait = Trait(
            column=column.name,
            heading=heading,
            label=self._label(condition),
            text=f"{heading}: {percent(share)} {value}, against {percent(overall)} overall (base {base:,})",
            effect=float(effects[cluster]),
            statistic="share",
            value=share,
            overall=overall,
            base=base,
            share=share,
        )
        return Candidate(trait, effects)

    def _heading_and_value(self, column: Column, condition: Condition) -> tuple[str, str]:
        title = self.space.titles[column.name]
        if column.is_tick_box and title.question and condition.code >= FIRST_LEVEL:
            option = title.option
            return title.question, f"{'ticked' if condition.code > FIRST_LEVEL else 'did not tick'} {option}"
        value = condition_text(self.space, condition)
        return title.brief, value if value[:1].isalpha() else f"are {value}"  # and not "99% 0"

    def _label(self, condition: Condition) -> str:
        column = self.space.columns[condition.column_index]
        title = self.space.titles[column.name]
        if column.is_tick_box and condition.code >= FIRST_LEVEL:
            return title.tiny if condition.code > FIRST_LEVEL else f"not {title.tiny}"
        value = condition_text(self.space, condition, TINY_LENGTH)
        if self._stands_alone(column, condition.code):
            return value
        if not column.has_levels or condition.code == MISSING:
            return f"{title.tiny} {value}"
        return f"{title.tiny} = {value}"

    def _stands_alone(self, column: Column, code: int) -> bool:
        """Whether a level, such as "Premium", is clear without the name of its column."""
        value = full_level_text(column, code) if column.kind == "categorical" else ""
        return (
            len(value) >= _MIN_STANDALONE_LENGTH
            and value[0].isalpha()
            and value.lower() not in _VAGUE_LEVELS
            and self._spelling_counts[value.lower()] == 1
        )

    @cached_property
    def _spelling_counts(self) -> Counter[str]:
        """How many levels, over all columns, have each spelling in lower case."""
        counts: Counter[str] = Counter()
        for column in self.space.columns:
            counts.update(str(level).lower() for level in column.shown_levels[:_MAX_LEVELS_CHECKED])
        return counts
