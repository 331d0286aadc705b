import numpy as np
import polars as pl
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal

from morula._blocks.block import Block
from morula._methods.em import Mixture, from_labels
from morula._model.centres import Centres
from morula._model.layout import Layout
from morula._model.prototypes import Prototypes
from morula._table.cells import as_text, factorise
from tests.reference.modes import memberships


def random_case(seed, sharpness):
    rng = np.random.default_rng(seed)
    n, m, d, k = rng.integers(1, 150), rng.integers(1, 6), rng.integers(0, 4), rng.integers(1, 20)
    widths = rng.integers(3, 400 if seed % 2 else 9, m)
    codes = np.array([rng.integers(width, size=n) for width in widths], np.uint32 if seed % 2 else np.uint8)
    numbers = np.where(rng.random((d, n)) < 0.1, np.nan, rng.normal(size=(d, n)))
    layout = Layout.of(widths)
    tables = rng.random(k), rng.random((widths.sum(), k)), rng.random((3 * d, k)), np.zeros((0, k))
    centres = Centres(layout, *tables, sharpness)
    mean, precision, constant = (centres.normal[part::3, None] for part in range(3))
    costs = centres.bias + centres.table[codes + layout.offsets[:-1, None]].sum(axis=0)
    costs += np.nansum((numbers[:, :, None] - mean) ** 2 * precision + constant, axis=0)
    return Block(codes, numbers, rng.random(n)), centres, costs


@pytest.mark.parametrize("sharpness", [0.0, 1.0, 10.0, 2.7])
@pytest.mark.parametrize("seed", range(10))
def test_sweep_equals_numpy(seed, sharpness):
    block, centres, costs = random_case(seed, sharpness)
    alpha = 1 + 1 / sharpness if sharpness else 1
    u = memberships(costs, alpha) if sharpness else softmax(-costs, axis=1)
    objectives = (u**alpha * costs).sum(axis=1) if sharpness else -logsumexp(-costs, axis=1)
    assert np.allclose(centres.costs(block), costs, rtol=1e-13)
    assert np.array_equal(centres.labels(block), costs.argmin(axis=1))
    assert np.allclose(centres.memberships(block), u, rtol=1e-11, atol=1e-15)
    assert np.allclose(centres.predict_with_confidence(block)[2], u.max(axis=1))
    assert np.allclose(centres.row_objectives(block), objectives)

    resp, stats = u**alpha * block.weights[:, None], centres.e_step(block)
    counts = np.zeros(centres.table.shape)
    for codes, offset in zip(block.codes, centres.layout.offsets, strict=False):
        np.add.at(counts, codes + offset, resp)
    assert np.allclose(stats.counts, counts)
    assert np.allclose(stats.weight_sums, resp.sum(axis=0))
    assert np.allclose(stats.moments[0::3], ~np.isnan(block.numbers) @ resp)
    assert np.allclose(stats.moments[2::3], np.nan_to_num(block.numbers) ** 2 @ resp)
    assert stats.objective == pytest.approx(objectives @ block.weights)


@pytest.mark.parametrize("columns", [1, 7, 600])
def test_hamming_kernel_equals_the_general_one(columns):
    rng = np.random.default_rng(columns)
    block = Block(rng.integers(5, size=(columns, 2500)).astype(np.uint8), np.zeros((0, 2500)))
    centres = Prototypes.empty(Layout.of([5] * columns), np.ones(columns)).append(block.take(np.arange(11)))
    labels, costs = centres.nearest(block)
    assert np.array_equal(centres.labels(block), labels)
    assert centres.sufficient_stats(block).objective == costs.sum()


def test_correlated_classes_equal_scipy():
    rng = np.random.default_rng(0)
    numbers, labels = rng.normal(size=(5, 5)) @ rng.normal(size=(5, 203)), rng.integers(3, size=203).astype(np.int32)
    block = Block(np.zeros((0, 203), np.uint8), numbers)
    family = Mixture.over(block, Layout.of([]), np.ones(5), smoothing=0.0).with_correlations(np.ones(5), 0.0)

    def expected_costs(resp):
        normals = [multivariate_normal(numbers @ p / p.sum(), np.cov(numbers, aweights=p, bias=True)) for p in resp.T]
        return -np.column_stack([normal.logpdf(numbers.T) for normal in normals]) - np.log(resp.mean(axis=0))

    first = from_labels(block, family, labels)
    assert np.allclose(first.costs(block), expected_costs(np.eye(3)[labels]))
    second = family.m_step(first.e_step(block), first)
    assert np.allclose(second.costs(block), expected_costs(first.memberships(block)))


@pytest.mark.parametrize("seed", range(6))
def test_counting_columns_jointly_equals_counting_each(seed):
    rng = np.random.default_rng(seed)
    widths, k, n = rng.choice([3, 4, 9, 200], 11), int(rng.integers(1, 9)), 9_001
    codes, labels = np.array([rng.integers(width, size=n) for width in widths], np.uint8), rng.integers(k, size=n)
    block = Block(codes, np.zeros((0, n)), rng.random(n * (seed % 2)))
    expected = [
        np.bincount(c.astype(int) * k + labels, block.row_weights, w * k) for c, w in zip(codes, widths, strict=True)
    ]
    assert np.allclose(
        Layout.of(widths).sufficient_stats(block, labels.astype(np.int32), k).counts.ravel(), np.concatenate(expected)
    )


@pytest.mark.parametrize("levels", [1, 300, 40_000])
def test_text_is_numbered_exactly(levels):
    words = pl.Series([None, *(f"word {n}" for n in np.random.default_rng(0).integers(levels, size=60_000))])
    factor = factorise(words)
    assert len(factor.values) == words.n_unique()
    assert as_text(factor).equals(words)
