"""The two tests behind the verdict: is there any structure, and are the clusters distinct?"""

import numpy as np
import pytest

from morula._blocks.block import FIRST_LEVEL, MISSING, Block
from morula.metrics._separation import find_gaps
from morula.metrics._tendency import has_structure

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

N = 1_000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def are_distinct(rows, labels):
    return find_gaps(rows, labels).are_distinct


def block(numbers=None, levels=None):
    """From arrays with a line for each row, and NaN for blanks."""
    n_rows = len(levels if numbers is None else numbers)
    numbers = np.zeros((n_rows, 0)) if numbers is None else np.asarray(numbers, float)
    levels = np.zeros((n_rows, 0)) if levels is None else np.asarray(levels, float)
    return Block(np.nan_to_num(levels + FIRST_LEVEL, nan=MISSING).astype(np.uint8).T, numbers.T)


def slices(score, k):
    return np.argsort(np.argsort(score, kind="stable")) * k // len(score)


def one_trait(rng, n_items, loading, n_rows=N):
    return loading * rng.normal(size=(n_rows, 1)) + np.sqrt(1 - loading**2) * rng.normal(size=(n_rows, n_items))


def heaped(rng, size):
    ages = rng.normal(40, 12, size)
    return np.where(rng.random(size) < 0.7, ages.round(-1), ages.round())


NOISE = {
    "normal": lambda rng: block(rng.normal(size=(N, 8))),
    "uniform": lambda rng: block(rng.random((N, 8))),
    "capped tails": lambda rng: block(rng.standard_cauchy((N, 8)).clip(-8, 8)),
    "zeros": lambda rng: block(rng.lognormal(3, 0.3, (N, 8)) * (rng.random((N, 8)) > 0.15)),
    "heaped": lambda rng: block(heaped(rng, (N, 8))),
    "logged counts": lambda rng: block(np.log1p(rng.negative_binomial(1, 0.1, (N, 8)))),
    "U-shaped ratings": lambda rng: block(rng.binomial(10, rng.beta(0.3, 0.3, (N, 8)))),
    "rare flags": lambda rng: block(levels=rng.random((200, 60)) < 0.02),
    "many levels": lambda rng: block(levels=rng.integers(80, size=(300, 8))),
    "wide numbers": lambda rng: block(rng.normal(size=(12, 300))),
    "wide flags": lambda rng: block(levels=rng.integers(2, size=(12, 80))),
    "resampled rows": lambda rng: block(rng.normal(size=(200, 6))[rng.integers(200, size=N)]),
    "tripled flags": lambda rng: block(levels=np.tile(rng.integers(2, size=(300, 7)), (3, 1))),
}


@pytest.mark.parametrize("kind", NOISE)
def test_independent_columns_have_no_structure(kind):
    assert not any(has_structure(NOISE[kind](np.random.default_rng(seed))) for seed in range(5))


def test_blanks_are_no_evidence_of_structure(rng):
    answers = rng.integers(5, size=(N, 12)).astype(float)
    skipped = (answers[:, :1] < 2) & (np.arange(12) > 5)
    dropped_out = np.arange(12) >= rng.integers(1, 20, (N, 1))
    for is_blank in (skipped, dropped_out):
        with_blanks = np.where(is_blank, np.nan, answers)
        assert not has_structure(block(with_blanks))
        assert not has_structure(block(levels=with_blanks))


def test_one_related_pair_among_many_columns_is_structure(rng):
    numbers = rng.normal(size=(500, 100))
    numbers[:, 70] += 0.7 * numbers[:, 3]
    assert has_structure(block(numbers))
    assert has_structure(block(levels=numbers > 0.5))


def test_rows_that_many_give_are_not_taken_for_copies(rng):
    answers = rng.integers(5, size=(N, 12))
    answers[:300] = 2
    assert has_structure(block(levels=answers))


@pytest.mark.parametrize("side", [2, 6])
def test_groups_on_a_grid_are_distinct(rng, side):
    truth = rng.integers(side**2, size=2_000)
    grid = block(7 * np.column_stack(divmod(truth, side)) + rng.normal(size=(2_000, 2)))
    assert has_structure(grid)
    assert are_distinct(grid, truth)


@pytest.mark.parametrize("shape", [(10, 100), (12, 80)])
def test_two_groups_in_a_few_wide_rows_are_distinct(rng, shape):
    truth = np.arange(shape[0]) % 2
    wide = block(rng.normal(size=shape) + 3 * truth[:, None])
    assert has_structure(wide)
    assert are_distinct(wide, truth)


def test_a_cut_that_was_fitted_to_wide_noise_is_not_distinct(rng):
    numbers = rng.normal(size=(60, 200))
    leading_component = np.linalg.svd(numbers - numbers.mean(axis=0), full_matrices=False)[0][:, 0]
    assert not are_distinct(block(numbers), slices(leading_component, 2))


@pytest.mark.parametrize("k", [2, 3, 5])
@pytest.mark.parametrize("n_items", [6, 12, 30])  # five such flags can pass for two classes
def test_slices_of_a_trait_are_a_continuum(rng, k, n_items):
    responses = one_trait(rng, n_items, 0.88)
    ratings = np.digitize(responses, [-0.7, -0.2, 0.2, 0.7])
    tables = [
        (block(responses), responses),
        (block(np.expm1(responses).clip(0)), responses),
        (block(ratings), ratings),
        (block(levels=ratings), ratings),
        (block(levels=responses > 0), responses > 0),
    ]
    for table, answers in tables:
        total = answers.sum(axis=1)
        assert has_structure(table)
        assert not are_distinct(table, np.digitize(total, np.linspace(total.min(), total.max(), k + 1)[1:-1]))


def test_the_arms_of_a_curve_are_a_continuum(rng):
    angles = rng.uniform(-2, 2, N)
    curve = np.column_stack([np.sin(angles), np.cos(angles)]) + 0.1 * rng.normal(size=(N, 2))
    assert not are_distinct(block(curve), slices(angles, 2))


@pytest.mark.parametrize("n_levels", [2, 5])
def test_latent_classes_with_blanks_are_distinct(rng, n_levels):
    truth = rng.integers(3, size=N)
    typical = rng.integers(n_levels, size=(3, 24))[truth]
    answers = np.where(rng.random(typical.shape) < 0.25, rng.integers(n_levels, size=typical.shape), typical)
    assert are_distinct(block(levels=np.where(rng.random(answers.shape) < 0.2, np.nan, answers)), truth)


def test_a_flag_neither_makes_nor_hides_distinct_groups(rng):
    cloud = one_trait(rng, 4, 0.7)
    flag = (cloud[:, :1] > 0).astype(int)
    assert not are_distinct(block(cloud, flag), flag[:, 0])
    assert are_distinct(block(cloud + 4 * flag, flag), flag[:, 0])


def test_a_few_outlying_rows_do_not_decide(rng):
    cloud = one_trait(rng, 4, 0.7)
    is_outlier = np.arange(N) < 30
    table = block(cloud + 12 * is_outlier[:, None])
    assert not are_distinct(table, is_outlier.astype(int))
    assert not are_distinct(table, np.where(is_outlier, 2, slices(cloud.sum(axis=1), 2)))


def test_groups_are_distinct_with_one_cut_too_many_but_not_with_many(rng):
    truth = np.arange(N) % 2
    numbers = rng.normal(size=(N, 3)) + [7, 0, 0] * truth[:, None]
    assert are_distinct(block(numbers), truth + truth * (numbers[:, 1] > 0))
    assert not are_distinct(block(numbers), 4 * truth + slices(numbers[:, 1], 4))


def test_row_order_decides_nothing(rng):
    for distance in np.linspace(3, 4, 8):  # about where the verdict turns
        truth = rng.integers(2, size=150)
        table = block(rng.normal(size=(150, 3)) + [distance, 0, 0] * truth[:, None])
        order = rng.permutation(150)
        assert are_distinct(table, truth) == are_distinct(table.take(order), truth[order])


@pytest.mark.parametrize("n_rows", [1, 2, 3, 40])
@pytest.mark.parametrize("value", [0.0, np.nan])
def test_tables_with_nothing_in_them(n_rows, value):
    cells = np.full((n_rows, 2), value)
    for table in (block(cells), block(levels=cells), block(cells, cells), block(cells[:, :0])):
        assert not has_structure(table)
        assert not are_distinct(table, np.arange(n_rows) % 3)
        assert not are_distinct(table, np.full(n_rows, -1))
