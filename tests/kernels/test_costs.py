import numpy as np
import polars as pl
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal

from morula._blocks.block import Block
from morula._kernels.powers import powers
from morula._kernels.recode import narrow_columns
from morula._methods.em import Mixture, from_labels
from morula._model.centres import LIKELIHOOD, Centres
from morula._model.layout import Layout
from morula._model.prototypes import Prototypes
from morula._table.cells import as_text, factorise
from tests.reference.modes import memberships


def random_case(seed, sharpness):
    """A block, centres, and the costs by NumPy. Odd seeds have codes too wide for a byte."""
    rng = np.random.default_rng(seed)
    n = rng.integers(1, 150)
    n_categorical = rng.integers(1, 6)
    d = rng.integers(0, 4)
    k = rng.integers(1, 20)
    widths = rng.integers(3, 400 if seed % 2 else 9, n_categorical)
    codes = np.array([rng.integers(width, size=n) for width in widths], np.uint32 if seed % 2 else np.uint8)
    numbers = np.where(rng.random((d, n)) < 0.1, np.nan, rng.normal(size=(d, n)))
    layout = Layout.of(widths)
    bias = rng.random(k)
    table = rng.random((widths.sum(), k))
    normal = rng.random((3 * d, k))
    centres = Centres(layout, bias, table, normal, np.zeros((0, k)), sharpness)
    mean, precision, constant = (centres.normal[part::3, None] for part in range(3))
    costs = centres.bias + centres.table[codes + layout.offsets[:-1, None]].sum(axis=0)
    costs += np.nansum((numbers[:, :, None] - mean) ** 2 * precision + constant, axis=0)
    return Block(codes, numbers, rng.random(n)), centres, costs


@pytest.mark.parametrize("sharpness", [LIKELIHOOD, 1.0, 10.0, 2.7])
@pytest.mark.parametrize("seed", range(10))
def test_costs_memberships_and_statistics_equal_numpy(seed, sharpness):
    block, centres, costs = random_case(seed, sharpness)
    assert centres.is_likelihood == (sharpness == LIKELIHOOD)
    if centres.is_likelihood:
        alpha = 1
        u = softmax(-costs, axis=1)
        objectives = -logsumexp(-costs, axis=1)
    else:
        alpha = 1 + 1 / sharpness
        u = memberships(costs, alpha)
        objectives = (u**alpha * costs).sum(axis=1)
    assert np.allclose(centres.costs(block), costs, rtol=1e-13)
    assert np.array_equal(centres.labels(block), costs.argmin(axis=1))
    assert np.allclose(centres.memberships(block), u, rtol=1e-11, atol=1e-15)
    assert np.allclose(centres.predict_with_confidence(block)[2], u.max(axis=1))
    assert np.allclose(centres.row_objectives(block), objectives)

    resp = u**alpha * block.weights[:, None]
    stats = centres.e_step(block)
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
    numbers = rng.normal(size=(5, 5)) @ rng.normal(size=(5, 203))
    labels = rng.integers(3, size=203).astype(np.int32)
    block = Block(np.zeros((0, 203), np.uint8), numbers)
    family = Mixture.from_sample(block, Layout.of([]), np.ones(5), smoothing=0.0).with_correlations(np.ones(5), 0.0)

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
    n = 9_001
    widths = rng.choice([3, 4, 9, 200], 11)
    k = int(rng.integers(1, 9))
    codes = np.array([rng.integers(width, size=n) for width in widths], np.uint8)
    labels = rng.integers(k, size=n)
    weights = rng.random(n) if seed % 2 else np.zeros(0)
    block = Block(codes, np.zeros((0, n)), weights)
    expected = [
        np.bincount(column.astype(int) * k + labels, block.row_weights, width * k)
        for column, width in zip(codes, widths, strict=True)
    ]
    stats = Layout.of(widths).sufficient_stats(block, labels.astype(np.int32), k)
    assert np.allclose(stats.counts.ravel(), np.concatenate(expected))


@pytest.mark.parametrize("exponent", [1.1, 2.0, 7.5])
def test_powers_equal_numpy(exponent):
    values = np.append(np.random.default_rng(0).random(19) ** 9, [0, 1]).reshape(7, 3)
    assert np.allclose(powers(values, exponent), values**exponent, rtol=1e-12, atol=1e-30)


@pytest.mark.parametrize(("value", "fits"), [(255, True), (256, False), (-1, False), (2**40, False)])
def test_only_integers_of_one_byte_are_narrowed(value, fits):
    matrix = np.ones((700, 9), int)
    matrix[600, 4] = value
    out = np.empty((9, 700), np.uint8)
    assert narrow_columns(matrix, out=out) == fits
    assert not fits or np.array_equal(out, matrix.T)


@pytest.mark.parametrize("rows", [500, 60_000])
@pytest.mark.parametrize("levels", [1, 300, 40_000])
def test_text_is_numbered_exactly(levels, rows):
    words = pl.Series([None, *(f"word {n}" for n in np.random.default_rng(0).integers(levels, size=rows))])
    factor = factorise(words)
    assert len(factor.values) == words.n_unique()
    assert as_text(factor).equals(words)
