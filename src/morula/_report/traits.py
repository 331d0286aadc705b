"""What sets each cluster apart, and the names that follow from it."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from morula._blocks.block import FIRST_LEVEL, MISSING
from morula._report.effects import EffectSizes
from morula._report.profile_space import ProfileSpace, strongest_first
from morula._report.rules import FROM, IS, IS_NOT, UP_TO, Condition, allowed_conditions
from morula._report.summary import Trait
from morula._report.titles import TINY_LENGTH, brief
from morula._report.wording import condition_text, number_text, percent
from morula._table.schema import Column, Role
from morula._types import Array

_MIN_TRAITS = 3  # a cluster gets this many however weak they are, if there are the columns
_MAX_TRAITS = 5
_SMALL_EFFECT = 0.25  # below it a further trait is dropped, and a mean is called "middling"

# A trait's score is its effect size times a power of the share of the cluster that it speaks for.
_PASSING_SHARE_POWER = 0.25  # of the share that passes a condition
_PRESENT_SHARE_POWER = 0.5  # of the share that has a value for a mean

_TRAITS_IN_NAME = 2
_TRAITS_IN_LONG_NAME = 3  # for clusters whose names would otherwise be the same

# A level stands in a label without its column's name only if it is long enough, unique and not vague.
_MIN_STANDALONE_LENGTH = 4
_MAX_LEVELS_CHECKED = 1_000  # of each column, for being spelt like another level
_VAGUE_LEVELS = frozenset(
    "none other blank unknown true false present absent high medium normal average good small large full half "
    "never always often agree".split()
)


@dataclass(frozen=True)
class TraitFinder:
    """Ranks the shares and means of each cluster, and words the best. A column gives at most one trait."""

    profile_space: ProfileSpace
    effects: EffectSizes
    blanks_count: bool  # if not, a cluster is not described by its blanks, nor much by a column that has many

    def traits(self, cluster: int, role: Role) -> list[Trait]:
        """The cluster's traits among the columns of this role, strongest first."""
        columns = self.profile_space.columns
        if not columns or len(self.effects.cluster_weights) == 1:
            return []
        level_scores = self._condition_scores[:, :, cluster].max(axis=0)
        share_scores = np.maximum.reduceat(level_scores, self.profile_space.layout.offsets[:-1])
        mean_scores = self._mean_scores(cluster)
        scores = np.maximum(share_scores, mean_scores)
        of_role = [index for index in strongest_first(scores) if columns[index].role == role]

        traits: list[Trait] = []
        for index in of_role[:_MAX_TRAITS]:
            if not np.isfinite(scores[index]):
                break
            if len(traits) >= _MIN_TRAITS and scores[index] < _SMALL_EFFECT:
                break
            if role == "describe" and columns[index].kind == "date" and scores[index] < _SMALL_EFFECT:
                continue  # dates are described unasked, so they must earn their line
            if mean_scores[index] >= share_scores[index]:
                traits.append(self._mean_trait(index, cluster))
            else:
                traits.append(self._share_trait(index, cluster))
        return traits

    @cached_property
    def _condition_scores(self) -> Array:
        """[operator, level, cluster]: the effect, marked down where few of the cluster's rows show it."""
        profile_space = self.profile_space
        layout = profile_space.layout
        allowed = allowed_conditions(layout, profile_space.is_ordered, profile_space.is_binned)
        allowed[IS_NOT] = False  # it makes a poor description
        is_bin = profile_space.is_binned[layout.column_of]  # a number is described by its mean instead
        allowed[UP_TO, is_bin] = False
        allowed[FROM, is_bin] = False

        shares = self.effects.shares
        scores = shares.effects * shares.by_cluster.clip(0) ** _PASSING_SHARE_POWER
        if not self.blanks_count:
            missing_levels = layout.offsets[:-1] + MISSING
            allowed[IS, missing_levels] = False
            scores *= (1 - shares.overall[IS, missing_levels])[layout.column_of, None]
        return np.where(allowed[..., None] & (shares.by_cluster > 0), scores, -np.inf)

    def _mean_scores(self, cluster: int) -> Array:
        """[column]: the size of the effect, marked down where values are missing; -inf where there is no mean."""
        present_shares = self.effects.means.present_shares[:, cluster]
        scores = np.abs(self.effects.means.effects[:, cluster]) * present_shares**_PRESENT_SHARE_POWER
        numeric_scores = np.where(present_shares > 0, scores, -np.inf)
        categorical_scores = np.full(self.profile_space.n_categorical, -np.inf)
        return np.append(categorical_scores, numeric_scores)

    def _mean_trait(self, column_index: int, cluster: int) -> Trait:
        column = self.profile_space.columns[column_index]
        numeric_index = column_index - self.profile_space.n_categorical
        means = self.effects.means
        std = means.std[numeric_index]
        mean = number_text(column, means.by_cluster[numeric_index, cluster], std)
        overall = number_text(column, means.overall[numeric_index], std)
        effect = float(means.effects[numeric_index, cluster])
        title = self.profile_space.titles[column.name]
        return Trait(
            column=column.name,
            heading=title.brief,
            label=f"{_high_or_low(effect)} {title.tiny}",
            text=f"{title.brief}: average {mean}, against {overall} overall",
            effect=effect,
        )

    def _share_trait(self, column_index: int, cluster: int) -> Trait:
        """From the column's condition of highest score."""
        column = self.profile_space.columns[column_index]
        layout = self.profile_space.layout
        start, stop = layout.offsets[column_index : column_index + 2]
        scores = self._condition_scores[:, start:stop, cluster]
        operator, code = divmod(int(scores.argmax()), scores.shape[1])
        level = start + code

        shares = self.effects.shares
        share = float(shares.by_cluster[operator, level, cluster])
        overall = float(shares.overall[operator, level])
        value = condition_text(self.profile_space, Condition.from_indices(layout, operator, level))
        title = self.profile_space.titles[column.name]
        heading = title.brief
        label = _brief_condition(value)
        if column.is_tick_box and code >= FIRST_LEVEL:
            is_ticked = code > FIRST_LEVEL
            label = title.tiny if is_ticked else f"not {title.tiny}"
            if title.question:
                heading = title.question
                value = f"{'ticked' if is_ticked else 'did not tick'} {brief(column.option)}"
        elif not self._stands_alone(column, value):
            label = f"{title.tiny} = {label}"
        return Trait(
            column=column.name,
            heading=heading,
            label=label,
            text=f"{heading}: {percent(share)} {value}, against {percent(overall)} overall",
            effect=float(shares.effects[operator, level, cluster]),
            share=share,
            overall=overall,
        )

    def _stands_alone(self, column: Column, value: str) -> bool:
        """Whether a level, such as "Premium", is clear without the name of its column."""
        return (
            column.kind == "categorical"
            and len(value) >= _MIN_STANDALONE_LENGTH
            and value[0].isalpha()
            and value.lower() not in _VAGUE_LEVELS
            and self._spelling_counts[value.lower()] == 1
        )

    @cached_property
    def _spelling_counts(self) -> Counter[str]:
        """How many levels, over all columns, have each spelling in lower case."""
        counts: Counter[str] = Counter()
        for column in self.profile_space.columns:
            counts.update(str(level).lower() for level in column.shown_levels[:_MAX_LEVELS_CHECKED])
        return counts


def _brief_condition(text: str) -> str:
    """A long level is cut, but not the words that say which side of it is meant."""
    for side in (" or lower", " or higher"):
        if text.endswith(side):
            return brief(text.removesuffix(side), TINY_LENGTH - len(side)) + side
    return brief(text, TINY_LENGTH)


def _high_or_low(effect: float) -> str:
    if abs(effect) < _SMALL_EFFECT:
        return "middling"
    return "high" if effect > 0 else "low"


def cluster_names(traits_by_cluster: list[list[Trait]]) -> list[str]:
    """Distinct names from each cluster's leading traits. A name that is not unique gets more, and then a number."""
    if len(traits_by_cluster) == 1:
        return ["All rows"]
    names = [_name_from(traits[:_TRAITS_IN_NAME]) for traits in traits_by_cluster]

    uses = Counter(names)
    for number, traits in enumerate(traits_by_cluster):
        if uses[names[number]] > 1:
            names[number] = _name_from(traits[:_TRAITS_IN_LONG_NAME])

    uses = Counter(names)
    for number, name in enumerate(names):
        if not name or uses[name] > 1:
            names[number] = f"{name} ({number})".strip()
    return names


def _name_from(traits: list[Trait]) -> str:
    return ", ".join(trait.label for trait in traits)
