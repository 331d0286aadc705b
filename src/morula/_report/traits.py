"""What sets each cluster apart, ranked on one scale for shares and means."""

from collections import Counter
from functools import cached_property

import numpy as np

from morula._blocks.block import MISSING
from morula._model.layout import SufficientStats
from morula._report import wording as words
from morula._report.profile import ProfileSpace
from morula._report.rules import allowed_tests, condition_at, passing_weights
from morula._report.summary import Measure, Trait
from morula._types import Array

_LEAST_TRAITS, _MOST_TRAITS = 3, 5
_SMALL_EFFECT = 0.25
_MOST_LEVELS = 50
_NEED_THEIR_COLUMN = {
    "none",
    "other",
    "blank",
    "true",
    "false",
    "high",
    "medium",
    "unknown",
    "normal",
    "good",
    "small",
}
_NEED_THEIR_COLUMN |= {
    "large",
    "never",
    "always",
    "often",
    "agree",
    "present",
    "absent",
    "average",
    "full",
    "half",
}


def _arcsine(shares: Array) -> Array:
    angles: Array = 2 * np.arcsin(np.sqrt(shares.clip(0, 1)))
    return angles


class Contrasts:
    """Each cluster against the whole table."""

    def __init__(self, profile_space: ProfileSpace, stats: SufficientStats) -> None:
        self.profile_space, self.stats, layout = profile_space, stats, profile_space.layout
        passing = passing_weights(layout, stats.counts)
        self.shares, self.overall = (
            passing / stats.weight_sums.clip(1e-300),
            passing.sum(axis=2) / stats.weight_sums.sum(),
        )
        self.effects = _arcsine(self.shares) - _arcsine(self.overall)[..., None]
        self.first_number = int((~profile_space.binned).sum())
        seen, sums, squares = (stats.moments[part::3].sum(axis=1) for part in range(3))
        centres, mean = np.array([feature.centre for feature in profile_space.space.scaled]), sums / seen.clip(1e-300)
        self.means, self.mean = stats.means + centres[:, None], np.where(seen > 0, mean + centres, np.nan)
        self.spreads = np.sqrt((squares / seen.clip(1e-300) - mean**2).clip(1e-300))
        self.shifts = np.nan_to_num((self.means - self.mean[:, None]) / self.spreads[:, None])

    @cached_property
    def _scores(self) -> Array:
        """[test, level, cluster]: the effect, marked down where few of the cluster's rows show it."""
        profile_space, layout = self.profile_space, self.profile_space.layout
        allowed = allowed_tests(layout, profile_space.ranked, profile_space.binned)
        allowed[1] = False  # "is not" makes a poor description
        allowed[2:, profile_space.binned[layout.column_of]] = False  # a number is described by its mean
        return np.where(allowed[..., None] & (self.shares > 0), self.effects * self.shares.clip(0) ** 0.25, -np.inf)

    def traits(self, j: int, role: str) -> list[Trait]:
        layout, columns = self.profile_space.layout, self.profile_space.columns
        if not columns or len(self.stats.weight_sums) == 1:
            return []
        scores = self._scores[:, :, j]
        by_level = np.maximum.reduceat(scores.max(axis=0), layout.offsets[:-1])
        filled = self.stats.moments[0::3, j] / max(self.stats.weight_sums[j], 1e-300)
        by_mean = np.append(
            np.full(self.first_number, -np.inf),
            np.where(filled > 0, np.abs(self.shifts[:, j]) * filled**0.5, -np.inf),
        )
        best = np.maximum(by_level, by_mean)
        places = [
            at for at in np.argsort(-best, kind="stable").tolist() if columns[at].role == role and np.isfinite(best[at])
        ]
        traits = []
        for rank, place in enumerate(places[:_MOST_TRAITS]):
            if rank >= _LEAST_TRAITS and best[place] < _SMALL_EFFECT:
                break
            own = scores[:, layout.offsets[place] : layout.offsets[place + 1]]
            test, code = divmod(int(own.argmax()), own.shape[1])
            is_mean = by_mean[place] >= by_level[place]
            traits.append(self._of_mean(place, j) if is_mean else self._of_share(test, layout.offsets[place] + code, j))
        return traits

    def _of_mean(self, place: int, j: int) -> Trait:
        column, at = self.profile_space.columns[place], place - self.first_number
        own, overall = (words.amount(column, value, self.spreads[at]) for value in (self.means[at, j], self.mean[at]))
        name, shift = words.brief(column.name), float(self.shifts[at, j])
        height = "middling" if abs(shift) < _SMALL_EFFECT else "high" if shift > 0 else "low"
        return Trait(
            column.name,
            f"{height} {words.brief(name, 28)}",
            f"{name}: average {own}, against {overall} overall",
            shift,
        )

    def _of_share(self, test: int, level: int, j: int) -> Trait:
        condition = condition_at(self.profile_space.layout, test, level)
        column, answer = self.profile_space.columns[condition.column_index], words.answer(self.profile_space, condition)
        share, overall = float(self.shares[test, level, j]), float(self.overall[test, level])
        text = f"{words.brief(column.name)}: {words.percent(share)} {answer}, against {words.percent(overall)} overall"
        alone = (
            len(answer) > 3
            and answer[0].isalpha()
            and column.kind == "categorical"
            and self._spellings[answer.lower()] == 1
        )
        label = words.brief(answer, 28)
        if not alone or answer.lower() in _NEED_THEIR_COLUMN:
            label = f"{words.brief(column.name, 28)} = {label}"
        return Trait(column.name, label, text, float(self.effects[test, level, j]), share, overall)

    @cached_property
    def _spellings(self) -> Counter[str]:
        return Counter(str(level).lower() for column in self.profile_space.columns for level in column.levels[:1000])

    def measures(self, place: int) -> list[Measure]:
        """A number's mean, or a category's levels with the most telling first."""
        column, offset = self.profile_space.columns[place], self.profile_space.layout.offsets[place]
        if not column.has_levels:
            at = place - self.first_number
            values = [float(self.mean[at]), *self.means[at].tolist()]
            shown = [words.amount(column, value, self.spreads[at]) for value in values]
            overall, *means = [None if np.isnan(value) else value for value in values]
            return [Measure(column.name, None, means, overall, self.shifts[at].tolist(), shown)]
        levels = offset + np.arange(MISSING, column.width)
        levels = levels[self.overall[0, levels] > 0]
        telling = (self.shares[0, levels] - self.overall[0, levels, None]) ** 2 @ np.sqrt(self.stats.weight_sums)
        return [
            Measure(
                column.name,
                words.level(column, level - offset),
                self.shares[0, level].tolist(),
                float(self.overall[0, level]),
                self.effects[0, level].tolist(),
                [words.percent(share) for share in (self.overall[0, level], *self.shares[0, level].tolist())],
            )
            for level in levels[np.argsort(telling.round(9), kind="stable")[::-1][:_MOST_LEVELS]].tolist()
        ]


def cluster_names(traits: list[list[Trait]]) -> list[str]:
    """Two traits each, or as many as it takes to tell the clusters apart."""
    if len(traits) == 1:
        return ["All rows"]
    short, long = ([", ".join(trait.label for trait in own[:count]) for own in traits] for count in (2, 3))
    repeats = Counter(short)
    names = [name if repeats[name] == 1 else longer for name, longer in zip(short, long, strict=True)]
    repeats = Counter(names)
    return [name if name and repeats[name] == 1 else f"{name} ({j})".strip() for j, name in enumerate(names)]
