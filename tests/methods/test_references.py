"""Each method against its equations."""

import numpy as np
import polars as pl
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

import morula
from benchmarks.tables import planted_codes, planted_numbers
from morula import membranes
from morula._blocks.block import Block, unique_rows
from morula._blocks.rows import Rows
from morula._methods import genetic as operators
from morula._methods import seeding
from morula._methods.consensus import DnaPopulation
from morula._methods.fuzzy import FuzzyPopulation
from morula._methods.lloyd import Means
from morula._model.layout import Layout
from morula._model.prototypes import Prototypes
from morula.metrics._scores import adjusted_rand
from tests.reference import modes as reference

pytestmark = pytest.mark.parametrize("seed", range(4))


def table(seed):
    return planted_codes(300, 9, 4, 3, seed, noise=0.55)[0]


def as_block(X):
    """The unique rows of a table of four levels, whose codes start at 2, and their layout."""
    codes = np.ascontiguousarray(X.T + 2, np.uint8)
    block, _ = unique_rows(Block(codes, np.zeros((0, len(X)))))
    return block, Layout.of([6] * X.shape[1])


def matching(fitted, Z):
    """Where each of the fitted centres stands in Z."""
    return [Z.tolist().index(centre) for centre in np.asarray(fitted.cluster_centers_).tolist()]


def test_cao(seed):
    X = np.unique(table(seed), axis=0)
    block, layout = as_block(X)
    assert np.array_equal(seeding.cao(block, layout, np.ones(9), 6, None).codes.T - 2, reference.cao(X, 6))


@pytest.mark.parametrize("init", ["Cao", "Huang", "k-modes++", "random"])
def test_kmodes_ends_on_a_fixed_point(seed, init):
    X = table(seed)
    fitted = morula.KModes(5, init=init, n_init=2, random_state=seed).fit(X)
    Z = np.asarray(fitted.cluster_centers_)
    new_modes, labels = reference.kmodes_step(X, Z)
    assert np.array_equal(new_modes, Z)
    assert np.array_equal(labels, fitted.labels_)
    assert fitted.cost_ == (Z[labels] != X).sum() == -fitted.score(X)


@pytest.mark.parametrize("alpha", [1.1, 1.37])
def test_fkm(seed, alpha):
    X = table(seed)
    Z, u, cost = reference.fkm(X, reference.cao(X, 3), alpha)
    fitted = morula.FuzzyKModes(3, init=reference.cao(X, 3), fuzziness=alpha).fit(X)
    assert np.allclose(fitted.memberships_, u[:, matching(fitted, Z)])
    assert fitted.cost_ == pytest.approx(cost)


@pytest.mark.parametrize("hesitation", [None, 0.85])
def test_wfkm_and_iwfkm(seed, hesitation):
    X = table(seed)
    start = reference.cao(X, 3)
    estimator = morula.IntuitionisticFuzzyKModes if hesitation else morula.WeightedFuzzyKModes
    fitted = estimator(3, init=start, max_iter=4).fit(X)
    Z, u, w = reference.weighted_fkm(X, start, 1.1, 2, fitted.n_iter_, hesitation)
    assert np.allclose(fitted.memberships_, u[:, matching(fitted, Z)])
    assert np.allclose(list(fitted.column_weights_.values()), w)


def test_the_objective_of_wfkm_falls(seed):
    X = table(seed)
    costs = [morula.WeightedFuzzyKModes(4, init=X[:4], max_iter=steps).fit(X).cost_ for steps in range(1, 8)]
    assert (np.diff(costs) <= 1e-12).all()
    assert costs[-1] < costs[0]


def test_gfkm_mutation_equals_redrawing_rows_of_the_matrix(seed):
    block, layout = as_block(table(seed))
    X = block.codes.T.astype(int) - 2
    parent = Prototypes(layout, X[[0, 50, 200]] + 2, np.zeros((3, 0)), np.ones(9), 1.1)
    population = FuzzyPopulation(block, parent, mutation=0.3)
    modes, costs = population.children(parent.modes, parent.sufficient_stats(block), 5, np.random.default_rng(seed))

    rng = np.random.default_rng(seed)
    matrices = np.tile(reference.memberships(reference.mismatches(X, parent.modes - 2).sum(axis=2), 1.1), (5, 1))
    redrawn = np.sort(rng.choice(len(matrices), rng.binomial(len(matrices), 0.3), False))
    matrices[redrawn] = rng.random((len(redrawn), 3))
    matrices /= matrices.sum(axis=1, keepdims=True)
    for u, child, cost in zip(np.split(matrices, 5), modes, costs, strict=True):
        resp = u**1.1 * block.weights[:, None]
        assert np.array_equal(child - 2, reference.modes(X, resp))
        assert cost == pytest.approx((resp * reference.mismatches(X, child - 2).sum(axis=2)).sum())


def test_gfkm_beats_one_start_of_fkm(seed):
    X = planted_codes(400, 12, 4, 8, seed)[0]
    single = [morula.FuzzyKModes(8, init="random", n_init=1, random_state=s).fit(X).cost_ for s in range(20)]
    assert np.mean([morula.GeneticFuzzyKModes(8, random_state=s).fit(X).cost_ for s in range(8)]) < np.mean(single)


def test_dna_fitness_is_equation_13_after_one_step(seed):
    block, layout = as_block(table(seed))
    binary = reference.one_hot(block.codes.T)
    centres = binary[[0, 90, 180]]
    strand = operators.to_bases(centres.ravel())
    assert np.array_equal(operators.to_bits(strand, centres.size), centres.ravel())
    labels = ((binary[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
    means = np.array([np.average(binary[labels == j], 0, block.weights[labels == j]) for j in range(3)])
    expected = np.linalg.norm(binary[:, None] - means, axis=2).min(axis=1) @ block.weights
    population = DnaPopulation(block, Means.empty(layout, np.ones(9)), 3, 0.7, 0.01)
    assert population.deviation(strand) == pytest.approx(expected)


def test_the_dna_operators(seed):
    rng = np.random.default_rng(seed)
    assert operators.adaptive_rates(np.array([4.0, 3.0, 0.5, 0.5]), 0.01).tolist() == [0, 0.005, 0.01, 0.01]
    crossed = operators.one_point_crossover(np.array([[0] * 9, [1] * 9]), 1.0, rng)
    assert (crossed.sum(axis=0) == 1).all()
    assert np.count_nonzero(np.diff(crossed[0])) == 1


def test_dchp_is_k_means_on_its_base_partitions(seed):
    X = table(seed)
    fitted = morula.ConsensusFuzzyKModes(3, n_partitions=9, population=10, random_state=seed).fit(X)
    members = fitted.model_.predictor.members
    costs = [reference.mismatches(X, member.modes - 2) @ member.column_costs for member in members]
    binary = reference.one_hot(np.column_stack([cost.round(12).argmin(axis=1) for cost in costs]))
    means = np.array([binary[fitted.labels_ == j].mean(axis=0) for j in range(3)])
    assert np.array_equal(np.linalg.norm(binary[:, None] - means, axis=2).argmin(axis=1), fitted.labels_)
    assert len(members) == 9
    assert max(fitted.base_clusters_) <= np.sqrt(300)


def partitions_for_the_consensus(system, rows, parents):
    """Run DCHP-FCC with its hyper-membrane in these parents. Returns the modes of the partitions that it passes on."""
    hyper = system.membranes["binary"]
    partitions = []

    def recording(cell):
        partitions.extend(member.modes.tolist() for member in cell.objects)
        return hyper.rule(cell)

    system.membranes["binary"] = hyper._replace(rule=recording, parents=parents)
    membranes.run(system, rows)
    system.membranes["binary"] = hyper
    return partitions


def test_the_consensus_of_dchp_has_the_partitions_of_the_hyper_membranes_parents(seed):
    X = table(seed)
    fitted = morula.ConsensusFuzzyKModes(3, n_partitions=9, population=10, random_state=seed).fit(X)
    block, layout = as_block(X)
    assert np.array_equal(layout.offsets, fitted.model_.predictor.members[0].layout.offsets)
    rows = Rows.of(block, is_unique=True)

    parents = fitted.system_.membranes["binary"].parents
    assert parents == ("fkm", "wfkm", "gfkm")
    from_all = partitions_for_the_consensus(fitted.system_, rows, parents)
    assert len(from_all) == 9
    from_fkm, from_gfkm = from_all[:3], from_all[6:]
    assert partitions_for_the_consensus(fitted.system_, rows, ("fkm", "gfkm")) == from_fkm + from_gfkm


def test_kprototypes_ends_on_a_fixed_point(seed):
    codes, numbers = table(seed)[:, :4], planted_numbers(300, 3, 3, seed, 1.0)[0]
    fitted = morula.KPrototypes(4, gamma=0.7, categorical=range(4), random_state=seed).fit(np.hstack([codes, numbers]))
    centres = np.asarray(fitted.cluster_centers_)
    costs = 0.7 * reference.mismatches(codes, centres[:, :4]).sum(axis=2)
    costs += (((numbers[:, None] - centres[:, 4:]) / numbers.std(axis=0)) ** 2).sum(axis=2)
    assert np.array_equal(costs.argmin(axis=1), fitted.labels_)
    assert np.array_equal(reference.modes(codes, np.eye(4)[fitted.labels_]), centres[:, :4])
    assert np.allclose([numbers[fitted.labels_ == j].mean(axis=0) for j in range(4)], centres[:, 4:])
    assert fitted.cost_ == pytest.approx(costs.min(axis=1).sum())


def test_latent_classes_end_on_a_fixed_point_of_em(seed):
    codes, truth = planted_codes(500, 6, 3, 3, seed)
    numbers = 100 * planted_numbers(500, 2, 3, seed, 1.0, truth)[0]
    X = np.hstack([codes, numbers])
    fitted = morula.LatentClass(3, smoothing=1e-9, tol=1e-13, max_iter=3000, random_state=seed).fit(X)
    u = fitted.predict_proba(X)
    logs = np.log(u.mean(axis=0)) + sum(np.log((np.eye(3)[c].T @ u / u.sum(axis=0))[c] + 1e-300) for c in codes.T)
    for x in numbers.T:
        mean = x @ u / u.sum(axis=0)
        logs = logs + norm.logpdf(x[:, None], mean, np.sqrt(x**2 @ u / u.sum(axis=0) - mean**2))
    likelihood = logsumexp(logs, axis=1).sum()
    assert fitted.log_likelihood_ == pytest.approx(likelihood) == fitted.score(X) * 500
    assert fitted.bic_ == pytest.approx(fitted.bic(X))
    assert fitted.bic_ == pytest.approx((3 * (6 * 2 + 4) + 2) * np.log(500) - 2 * likelihood)
    assert np.allclose(sum(fitted.probabilities_["x0"].values()), 1)
    assert adjusted_rand(truth, fitted.labels_) > 0.5


def test_latent_classes_of_real_items_are_as_likely_as_stepmix_finds(seed, shared):
    items = pl.read_csv(shared / "jobs" / "gss_abortion.csv").select("^ab.*$").drop_nulls()
    best_of_ten_stepmix_starts = -10892.5
    fitted = morula.LatentClass(6, random_state=seed).fit(items)
    assert fitted.score(items) * len(items) > best_of_ten_stepmix_starts - 1
