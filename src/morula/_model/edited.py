"""Clusters that were merged or split after the fit. Each edit moves only the rows of the clusters that it names."""

from typing import TypeAlias

import msgspec
import numpy as np

from morula._blocks.block import Block
from morula._model.centres import Centres, Predictor
from morula._model.intervals import Intervals
from morula._model.layout import Layout
from morula._model.logit import Logit
from morula._model.prototypes import Prototypes
from morula._model.steered import Steered
from morula._model.vote import Vote
from morula._types import Array

Unedited: TypeAlias = Prototypes | Centres | Vote | Intervals | Steered | Logit


class Merge(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag="Merge"):
    """Clusters that get the same number become one."""

    numbers: tuple[int, ...]  # each cluster's new number

    def k_after(self, k: int) -> int:
        return max(self.numbers) + 1

    def labels_after(self, labels: Array, k: int, block: Block) -> Array:
        return np.array(self.numbers, np.int32)[labels]

    def memberships_after(self, memberships: Array, block: Block) -> Array:
        merged = np.zeros((len(memberships), max(self.numbers) + 1))
        for cluster, number in enumerate(self.numbers):
            merged[:, number] += memberships[:, cluster]
        return merged.clip(max=1)

    def fits(self, k: int, layout: Layout, numbers: int) -> bool:
        return len(self.numbers) == k and set(self.numbers) == set(range(len(set(self.numbers))))


class Split(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag="Split"):
    """The rows of one cluster go to the nearer of two classes. The first keeps the number, and the second gets k."""

    cluster: int
    halves: Centres

    def k_after(self, k: int) -> int:
        return k + 1

    def labels_after(self, labels: Array, k: int, block: Block) -> Array:
        rows = np.flatnonzero(labels == self.cluster)
        new_labels = labels.copy()
        new_labels[rows[self.halves.labels(block.take(rows)) == 1]] = k
        return new_labels

    def memberships_after(self, memberships: Array, block: Block) -> Array:
        of_halves = memberships[:, [self.cluster]] * self.halves.memberships(block)
        split = np.column_stack([memberships, of_halves[:, 1]])
        split[:, self.cluster] = of_halves[:, 0]
        return split

    def fits(self, k: int, layout: Layout, numbers: int) -> bool:
        return 0 <= self.cluster < k and self.halves.has_shapes_for(layout, numbers) and self.halves.k == 2


class Edited(Predictor, frozen=True, tag="Edited"):
    """A fit, and the edits that follow it. A row's cost is that under the fit."""

    fitted: Unedited
    edits: tuple[Merge | Split, ...]

    @property
    def k(self) -> int:
        k = self.fitted.k
        for edit in self.edits:
            k = edit.k_after(k)
        return k

    def typical_numbers(self) -> Array:
        return self.fitted.typical_numbers()

    def after_edits(self, labels: Array, block: Block) -> Array:
        k = self.fitted.k
        for edit in self.edits:
            labels = edit.labels_after(labels, k, block)
            k = edit.k_after(k)
        return labels

    def nearest(self, block: Block) -> tuple[Array, Array]:
        labels, costs = self.fitted.nearest(block)
        return self.after_edits(labels, block), costs

    def memberships(self, block: Block) -> Array:
        memberships = self.fitted.memberships(block)
        for edit in self.edits:
            memberships = edit.memberships_after(memberships, block)
        return memberships

    def predict_with_confidence(self, block: Block) -> tuple[Array, Array, Array]:
        labels, costs = self.nearest(block)
        return labels, costs, self.memberships(block)[np.arange(block.size), labels]

    def has_shapes_for(self, layout: Layout, numbers: int) -> bool:
        if not self.fitted.has_shapes_for(layout, numbers):
            return False
        k = self.fitted.k
        for edit in self.edits:
            if not edit.fits(k, layout, numbers):
                return False
            k = edit.k_after(k)
        return True


def fit_and_edits(predictor: Predictor) -> tuple[Unedited, tuple[Merge | Split, ...]]:
    if isinstance(predictor, Edited):
        return predictor.fitted, predictor.edits
    assert isinstance(predictor, Unedited)
    return predictor, ()


def with_edit(predictor: Predictor, edit: Merge | Split) -> Edited:
    fitted, edits = fit_and_edits(predictor)
    return Edited(fitted, (*edits, edit))


def split_pairs(predictor: Predictor) -> list[tuple[int, int]]:
    """The present numbers of the two halves of each split that no merge has undone."""
    fitted, edits = fit_and_edits(predictor)
    k = fitted.k
    pairs = []
    for edit in edits:
        if isinstance(edit, Split):
            pairs.append((edit.cluster, k))
        else:
            pairs = [(edit.numbers[first], edit.numbers[second]) for first, second in pairs]
        k = edit.k_after(k)
    return [(min(pair), max(pair)) for pair in dict.fromkeys(pairs) if pair[0] != pair[1]]
