"""Stages 2 and 3 of section 5.4, for one pair of rules."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from morula.arrays import Array
from morula.automata.participation import merge_by_majority, participation_clusters
from morula.automata.primary import Automaton, Frame, dense
from morula.kernels.distances import euclidean_sums
from morula.kernels.merging import merge_by_centre, merge_by_silhouette

MERGES = ("average", "median", "silhouette", "participation")


@dataclass(frozen=True)
class Procedure:
    frame: Frame
    points: Array  # [row, dimension] in feature space
    logs: Array | None  # ln G, if averages are to be of Gödel numbers
    k: int
    merge: str
    recursive: bool
    most_cells: int

    def labels(self, rules: Sequence[Automaton]) -> Array:
        """Exactly k clusters, if there are k rows. The first two rules are the stages'; the rest are in reserve."""
        frame, (first, second, *reserve) = self.frame, rules
        if self.merge == "participation":
            labels = participation_clusters(frame.cycles(first), frame.cycles(second), frame.weights, self.k)
        else:
            labels = frame.recursive(first, second, self.most_cells) if self.recursive else frame.literal(first)
        labels = frame.refined(labels, [second, *reserve], self.k)
        if self.merge == "participation":
            labels = merge_by_majority(frame, labels, [*reserve, first, second], self.k)
        return self.merged(labels)

    def merged(self, labels: Array) -> Array:
        count, weights = int(labels.max()) + 1, self.frame.weights
        if count <= self.k or self.k == 1:
            return labels * (self.k > 1)
        if self.merge == "silhouette":
            sums = euclidean_sums(self.points.T, weights, labels, count).T
            return dense(merge_by_silhouette(sums, weights, labels, self.k))
        points = self.points if self.logs is None else self.logs[:, None]
        return dense(
            merge_by_centre(points, weights, labels, count, self.k, self.merge == "median", self.logs is not None)
        )

    def ward(self, rule: Automaton) -> Array:
        """Ward's merging of the literal primary clusters, which keeps the small clusters that dissolving loses."""
        from scipy.cluster.hierarchy import fcluster, linkage

        primary = self.frame.refined(self.frame.literal(rule), [], self.k)
        sizes = np.bincount(primary)
        if len(sizes) <= self.k:
            return primary
        means = np.column_stack([np.bincount(primary, column) / sizes for column in self.points.T])
        return dense(fcluster(linkage(means, "ward"), self.k, "maxclust"))[primary]
