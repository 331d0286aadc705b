"""The ensemble of the default method: members of several kinds, their spectral consensus, and a mixture to hold it.

Members have more clusters than are wanted. Where they agree to cut is a real boundary; their spare cuts differ
and cancel out. The mixture starts from the consensus, and is all that a saved model needs.
docs/default-method.md gives the reasons for each step.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from morula._blocks.block import Block
from morula._blocks.rows import Rows
from morula._kernels.pairs import co_associate
from morula._methods.auto_mixture import Prepared
from morula._methods.em import (
    Mixture,
    classes_in_use,
    fit_em,
    fit_keeping_classes,
    from_labels,
    soft_start,
    with_k_classes,
)
from morula._methods.lloyd import Means, Solution, best_solution, lloyd
from morula._methods.seeding import plus_plus
from morula._methods.single_rule import FitRule, as_one_job
from morula._model.binning import weighted_quantiles
from morula._model.centres import Centres
from morula._model.layout import Layout
from morula._types import Array
from morula.membranes import Cell, PSystem, Steps, Work, together

MEMBER_ROWS = 2_000  # the size of the sample on which the ensemble runs

# See `thinned`.
_MANY_CLUSTERS = 64
_FEWEST_FITS = 4

# How many members. More make seeds agree more, so there are as many as a budget of work pays for, within bounds.
_MIN_MEMBERS = 50
_MAX_MEMBERS = 100
_WORK_BUDGET = 8e6  # in cells of the sample, for all members
_ROW_OVERHEAD = 10  # the work for a row, beside its cells
_COVARIANCE_WORK = 0.25  # the work for each entry of a covariance matrix
_CLUSTERS_PER_WORK = 5  # the work is counted once for every so many clusters

# Trimming outliers, which are the rows of high cost under a mixture with spare classes
_TRIM_MIN_ROWS_PER_CLUSTER = 20  # a smaller sample is not trimmed
_TRIM_SPARE_CLASSES = 4
_TRIM_QUANTILES = (0.25, 0.75, 0.93)  # the quartiles of the costs, and the share of rows that is always kept
_TRIM_IQRS = 2  # an outlier's cost is more than this many interquartile ranges above the upper quartile
# A class of the rich mixture explains nothing if it has under this share of the rows, and this share of 1 / k.
_STRAY_CLASS_SHARE = 0.015
_STRAY_CLASS_RELATIVE_SIZE = 0.2
# A row is set aside too if it has under this share of the answers that a row at this quantile has.
_MIN_ANSWERED_SHARE = 0.5
_USUAL_ANSWERS_QUANTILE = 0.75

# The members
_MAX_SPARE_CLUSTERS = 21  # a member has up to k + 1 spare clusters, and no more than this
_VALLEY_EMPHASIS = 10  # a start that favours one column adds this multiple of all the weights to that column's
_START_ITER = 3  # iterations of k-means before EM
_WHITENED_SHARE = 0.25  # of the starts of mixtures with covariances
_MAX_CELLS_IN_STEP = 20_000  # levels x k
_MEMBER_ITER = 15
_EM_TOLERANCE = 4e-3
_KMEANS_TOLERANCE = 1e-3  # for the consensus too
_OWN_SHAPE_POOLING = 0.1
_COMMON_SHAPE_POOLING = 0.6

# The spectral embedding, and k-means on it
_N_ROUNDS = 5  # of subspace iteration, each of which ends by making the vectors orthogonal
_PRODUCTS_PER_ROUND = 4  # multiplications by the co-association matrix
_SPARE_VECTORS = 8  # iterated beyond the k that are wanted
_VECTOR_MULTIPLE = 8  # the number of vectors is rounded up to a multiple of this
_MIN_EIGENVALUE = 1e-9  # an eigenvector with no more than this is left out
_MIN_NORM = 1e-12  # a shorter row counts as this long, to be safe to divide by
_CONSENSUS_STARTS = 10
_CONSENSUS_ITER = 20

# The final mixture
_MODEL_ITER = 60
_MODEL_TOLERANCE = 1e-5
# A fresh start replaces it if it gains this much log likelihood for each row. Among numbers a slightly likelier
# mixture is often a worse one. Among categories that is seldom so.
_MARGIN_OF_CATEGORIES = 0.03
_MARGIN_OF_NUMBERS = 0.25
_N_RIVALS = 4
_RIVAL_TOLERANCE = 1e-3


@dataclass(frozen=True, repr=False)
class Ensemble:
    """The rules of the system, which is run on a sample of unique rows in the prepared space.

    Objects go from `trim` to the members, then to `consensus` and to `model`.
    """

    prepared: Prepared
    k: int

    def system(self, members: int) -> PSystem:
        """Each kind of member has a subsystem, and the consensus is a hyper-membrane inside all of them."""
        kinds = self._member_kinds()
        subsystems = list(dict.fromkeys(kind.__name__ for kind in kinds))

        system = PSystem(output="model")
        for name in subsystems:
            system.add(name)
        system.add("trim", self.trim)
        for index in range(members):
            kind = kinds[index % len(kinds)]
            member = system.add(f"member{index + 1}", self.within_memory(kind, self.k), inside=kind.__name__)
            system.connect("trim", member)
        system.add("consensus", self.consensus, inside=subsystems, from_parents=True)
        system.connect("trim", "consensus")
        system.add("model", self.model)
        system.connect("consensus", "model")
        return system

    def within_memory(self, rule: FitRule, k: int) -> FitRule:
        """Membranes that advance in step all hold their tables at once, so those with large tables take turns."""
        n_cells = self.prepared.space.layout.offsets[-1] * k
        return partial(as_one_job, rule) if n_cells > _MAX_CELLS_IN_STEP else rule

    def _member_kinds(self) -> list[FitRule]:
        """The rules that members take in turn."""
        if self.prepared.mixture.correlated:
            return [self.own_shape, self.common_shape, self.own_shape, self.common_shape, self.latent_class]
        return [self.latent_class, self.latent_class, self.latent_class, self.k_means]

    def default_n_members(self, rows: int) -> int:
        """How many members to fit to a sample of this many rows: the cheaper they are, the more."""
        space = self.prepared.space
        n_numeric = space.n_numbers
        numeric_work = _COVARIANCE_WORK * n_numeric**2 if self.prepared.mixture.correlated else n_numeric
        row_work = _ROW_OVERHEAD + len(space.categorical) + numeric_work
        member_work = rows * row_work * math.ceil(self.k / _CLUSTERS_PER_WORK)
        n_members = int(np.clip(_WORK_BUDGET / member_work, _MIN_MEMBERS, _MAX_MEMBERS))
        return thinned(n_members, self.k)

    def trim(self, cell: Cell) -> Steps[list[Rows]]:
        """Set aside the rows that say little, or that a rich mixture cannot explain. They would claim clusters."""
        rows: Rows = cell.data
        block = rows.gather()
        informed = np.flatnonzero(self._has_enough_answers(block))
        if self.k * _TRIM_MIN_ROWS_PER_CLUSTER <= len(informed) < block.size:
            block = block.take(informed)
            rows = Rows.of(block, rows.threads, is_unique=True)
        if not len(block.numbers) or block.size < _TRIM_MIN_ROWS_PER_CLUSTER * self.k:
            return [rows]
        rich = yield from self._fit_mixture(rows, self.prepared.mixture, self.k + _TRIM_SPARE_CLASSES, cell.rng)
        min_share = min(_STRAY_CLASS_SHARE, _STRAY_CLASS_RELATIVE_SIZE / self.k)
        shares = np.exp(-rich.bias)
        costs = rich.select(np.flatnonzero(shares >= min(min_share, shares.max()))).row_objectives(block)
        lower, upper, always_kept = weighted_quantiles(costs, block.weights, np.array(_TRIM_QUANTILES))
        max_cost = max(always_kept, upper + _TRIM_IQRS * (upper - lower))
        kept = block.take(np.flatnonzero(costs <= max_cost))
        return [Rows.of(kept, rows.threads, is_unique=True)]

    def _has_enough_answers(self, block: Block) -> Array:
        """[row]. Every member would put the rows that say little into its largest cluster, and so together."""
        is_answered = np.vstack([block.codes >= self.prepared.space.first_level, ~np.isnan(block.numbers)])
        answered = self.prepared.mixture.weights @ is_answered
        (usual,) = weighted_quantiles(answered, block.weights, np.array([_USUAL_ANSWERS_QUANTILE]))
        has_enough: Array = answered >= _MIN_ANSWERED_SHARE * usual
        return has_enough

    def latent_class(self, cell: Cell) -> Steps[list[Array]]:
        """A member whose classes have no correlations."""
        return (yield from self._mixture_member(cell, self.prepared.uncorrelated))

    def own_shape(self, cell: Cell) -> Steps[list[Array]]:
        """A member in which each class has mostly its own covariance."""
        family = replace(self.prepared.mixture, pooling=_OWN_SHAPE_POOLING)
        return (yield from self._mixture_member(cell, family))

    def common_shape(self, cell: Cell) -> Steps[list[Array]]:
        """A member in which the classes mostly share one covariance."""
        family = replace(self.prepared.mixture, pooling=_COMMON_SHAPE_POOLING)
        return (yield from self._mixture_member(cell, family))

    def k_means(self, cell: Cell) -> Steps[list[Array]]:
        """A member that is k-means on one-hot levels and numbers."""
        (rows,) = cell.objects
        k = self._draw_member_k(cell.rng)
        start = yield from self._initial_means(rows, k, cell.rng)
        solution = yield from lloyd(rows, start, None, _MEMBER_ITER, tolerance=_KMEANS_TOLERANCE)
        labels, _ = solution.centres.nearest(rows.gather())
        return [labels]

    def consensus(self, cell: Cell) -> Steps[list[Any]]:
        """From the trimmed rows and each member's labels, to those rows and their consensus labels."""
        rows = cell.objects[0]
        member_labels = np.array(cell.objects[1:])
        labels = yield from spectral_consensus(member_labels, rows.gather().weights, self.k, cell.rng)
        return [rows, labels]

    def model(self, cell: Cell) -> Steps[list[Any]]:
        """One mixture, by EM from the consensus, and the trimmed rows."""
        rows, labels = cell.objects
        family = self.prepared.mixture
        start = from_labels(rows.gather(), family, labels)
        solution = yield from fit_keeping_classes(rows, family, start, _MODEL_ITER, _MODEL_TOLERANCE)
        solution = yield from self._best_with_rivals(rows, solution, cell.rng)
        solution = yield from with_k_classes(cell.data, family, solution, self.k)
        return [solution.centres, rows]

    def _best_with_rivals(
        self, rows: Rows, best: Solution[Centres], rng: np.random.Generator
    ) -> Steps[Solution[Centres]]:
        """The members can agree on a poor cut, so a few fresh starts get the chance to do much better."""
        family = self.prepared.mixture
        is_mostly_categories = 2 * family.layout.n_categorical >= len(family.weights)
        if self.k == 1 or not (is_mostly_categories or family.correlated):
            return best
        margin = _MARGIN_OF_CATEGORIES if is_mostly_categories else _MARGIN_OF_NUMBERS
        new_start = self._whitened_start if family.correlated else self.initial_classes
        for _ in range(thinned(_N_RIVALS, self.k, fewest=1)):
            start = yield from new_start(rows, family, self.k, rng)
            rival = yield from fit_em(rows, family, start, _MODEL_ITER, _RIVAL_TOLERANCE)
            is_likelier = rival.objective < best.objective - margin * rows.total_weight
            if is_likelier and classes_in_use(rival.centres, rows.gather()) == self.k:
                best = yield from fit_em(rows, family, rival.centres, _MODEL_ITER, _MODEL_TOLERANCE)
        return best

    def initial_classes(self, rows: Rows, family: Mixture, k: int, rng: np.random.Generator) -> Steps[Centres]:
        """A start for EM, with up to k classes."""
        if family.correlated and rng.random() < _WHITENED_SHARE:
            return (yield from self._whitened_start(rows, family, k, rng))
        means = yield from self._initial_means(rows, k, rng)
        return (yield from soft_start(rows, family, means, _START_ITER))

    def _whitened_start(self, rows: Rows, family: Mixture, k: int, rng: np.random.Generator) -> Steps[Centres]:
        """From k-means on whitened numbers. On the numbers themselves it would cut long parallel groups across."""
        block = rows.gather()
        numbers = block.numbers.copy()
        numbers[family.is_joint] = self.prepared.whitening @ np.nan_to_num(numbers[family.is_joint])
        whitened = block._replace(numbers=numbers)
        layout = family.layout
        seeds: Block = yield Work(partial(plus_plus, whitened, layout, family.weights, k, rng))
        means = Means.empty(layout, family.weights).append(seeds)
        solution = yield from lloyd(Rows.of(whitened), means, None, _START_ITER)
        labels, _ = solution.centres.nearest(whitened)
        return from_labels(block, family, labels)

    def _initial_means(self, rows: Rows, k: int, rng: np.random.Generator) -> Steps[Means]:
        """Far-apart rows. Some starts look mostly at one column that has a valley, which noise would drown."""
        layout = self.prepared.space.layout
        valley_columns = self.prepared.valley_columns
        costs = self.prepared.distance_costs.copy()
        if valley_columns and rng.random() < 1 / (1 + len(valley_columns)):
            favoured = layout.n_categorical + rng.choice(valley_columns)
            costs[favoured] += _VALLEY_EMPHASIS * costs.sum()
        space = self.prepared.space
        for index, battery in enumerate(space.batteries, len(costs) - len(space.batteries)):
            if rng.random() < 1 / 2:  # the level counts as it does in the answers themselves
                costs[index] *= len(battery.items) * battery.level_scale**2
        seeds: Block = yield Work(partial(plus_plus, rows.gather(), layout, costs, k, rng))
        return Means.empty(layout, costs).append(seeds)

    def _fit_mixture(self, rows: Rows, family: Mixture, k: int, rng: np.random.Generator) -> Steps[Centres]:
        """A rough fit, from one start."""
        start = yield from self.initial_classes(rows, family, k, rng)
        solution = yield from fit_em(rows, family, start, _MEMBER_ITER, _EM_TOLERANCE)
        return solution.centres

    def _mixture_member(self, cell: Cell, family: Mixture) -> Steps[list[Array]]:
        (rows,) = cell.objects
        k = self._draw_member_k(cell.rng)
        centres = yield from self._fit_mixture(rows, family, k, cell.rng)
        return [centres.labels(rows.gather())]

    def _draw_member_k(self, rng: np.random.Generator) -> int:
        max_k = self.k + min(self.k + 1, _MAX_SPARE_CLUSTERS)
        return int(rng.integers(self.k, max_k + 1))


def thinned(n_fits: int, k: int, fewest: int = _FEWEST_FITS, power: int = 1) -> int:
    """Fewer fits for very many clusters, where the work of each grows with this power of k."""
    share = min(1.0, _MANY_CLUSTERS / k) ** power
    return max(math.ceil(n_fits * share), min(n_fits, fewest))


def spectral_consensus(partitions: Array, weights: Array, k: int, rng: np.random.Generator) -> Steps[Array]:
    """Labels for the rows of `partitions[member, row]`, by k-means on their spectral embedding."""
    points = yield Work(partial(embedding, partitions, weights, k, rng))
    n_rows, n_dimensions = points.shape
    no_codes = np.zeros((0, n_rows), np.uint8)
    block = Block(no_codes, np.ascontiguousarray(points.T), weights)
    rows = Rows.of(block)
    layout = Layout.of([])
    costs = np.ones(n_dimensions)

    runs = []
    for _ in range(thinned(_CONSENSUS_STARTS, k, fewest=1, power=2)):
        start = Means.empty(layout, costs).append(plus_plus(block, layout, costs, k, rng))
        runs.append(lloyd(rows, start, k, _CONSENSUS_ITER, tolerance=_KMEANS_TOLERANCE))
    solutions = yield from together(runs)
    labels, _ = best_solution(solutions).centres.nearest(block)
    return labels


def embedding(partitions: Array, weights: Array, k: int, rng: np.random.Generator) -> Array:
    """[row, k]: the leading eigenvectors of the normalised co-association matrix, with rows of unit length.

    Rows that the members of `partitions[member, row]` keep together lie together. Subspace iteration takes
    O(n x members x k) a step, and no n x n matrix.
    """
    # Number the clusters of all members in one sequence.
    n_clusters = partitions.max(axis=1).astype(np.int64) + 1
    offsets = np.cumsum(n_clusters) - n_clusters
    clusters = (partitions + offsets[:, None]).T  # [row, member]
    sizes = np.bincount(clusters.ravel(), np.repeat(weights, len(partitions)))

    n_rows = len(weights)
    n_vectors = math.ceil((k + _SPARE_VECTORS) / _VECTOR_MULTIPLE) * _VECTOR_MULTIPLE
    vectors = rng.normal(size=(n_rows, min(n_rows, n_vectors)))
    root_weights = np.sqrt(weights)[:, None]
    for _ in range(_N_ROUNDS):
        product = co_associate(clusters, weights, sizes, vectors, _PRODUCTS_PER_ROUND)
        orthonormal, _ = np.linalg.qr(root_weights * product)
        vectors = orthonormal / root_weights

    # Rayleigh-Ritz: the eigenvectors within the subspace, from the lowest eigenvalue up.
    projected = (weights[:, None] * vectors).T @ co_associate(clusters, weights, sizes, vectors, 1)
    eigenvalues, rotation = np.linalg.eigh(projected)
    rotation[:, eigenvalues <= _MIN_EIGENVALUE] = 0
    leading = vectors @ rotation[:, -k:]
    norms = np.linalg.norm(leading, axis=1, keepdims=True)
    unit_rows: Array = leading / norms.clip(_MIN_NORM)
    return unit_rows
