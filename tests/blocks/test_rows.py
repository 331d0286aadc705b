import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from morula._blocks.block import Block, unique_rows
from morula._blocks.local import MemoryBackend
from morula._blocks.threads import one_blas_thread
from morula._table.frames import source_of
from morula._table.options import ColumnOptions
from morula._table.table import build_table


@pytest.mark.parametrize(("n_categorical", "n_numeric"), [(0, 0), (3, 0), (70, 2), (0, 30)])
@pytest.mark.parametrize("has_copies", [False, True])
def test_unique_rows_are_in_lexical_order(n_categorical, n_numeric, has_copies):
    rng = np.random.default_rng(0)
    codes = np.where(rng.random((n_categorical, 200)) < 0.05, 255, 2).astype(np.uint8)
    block = Block(codes, rng.normal(size=(n_numeric, 200)).round(1))
    if has_copies:
        block = block.take(rng.integers(200, size=300))
    distinct, indices = unique_rows(block)
    rows = list(map(tuple, np.vstack(block[:2]).T.tolist()))
    expected = sorted(set(rows))
    assert list(map(tuple, np.vstack(distinct[:2]).T.tolist())) == expected
    assert [expected[index] for index in indices] == rows


def test_blas_has_one_thread_until_the_last_user_leaves():
    def n_threads():
        return {pool["num_threads"] for pool in threadpool_info() if "numpy" in pool["filepath"]}

    with threadpool_limits(2, "blas"):
        before = n_threads()
        first, second = one_blas_thread(), one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert n_threads() <= {1}
        second.__exit__(None, None, None)
        assert n_threads() == before


@pytest.mark.parametrize("seed", range(5))
def test_unique_rows_ignore_order_and_keep_every_row(seed):
    rng = np.random.default_rng(seed)
    numbers = rng.choice([-1.5, -0.0, 0.0, 2.0, np.nan], (2, 300))
    block = Block(rng.choice([0, 2, 300], (2, 300)).astype(np.uint32), numbers, rng.integers(3, size=300).astype(float))
    distinct, indices = unique_rows(block)
    shuffled = unique_rows(block.take(rng.permutation(300)))[0]
    assert all(np.array_equal(a, b, equal_nan=True) for a, b in zip(distinct[:3], shuffled[:3], strict=True))
    has_weight = block.weights > 0
    assert (indices[~has_weight] == -1).all()
    assert np.array_equal(distinct.numbers[:, indices[has_weight]], numbers[:, has_weight], equal_nan=True)
    assert distinct.weights.sum() == block.weights.sum()


@pytest.mark.parametrize(("order_free_rows", "error"), [(0, 0), (9_000, 0.15)])
def test_a_sample_spans_a_sorted_table_and_follows_its_weights(order_free_rows, error, small_blocks, monkeypatch):
    """A large table is sampled by position, which is exact here, and a smaller one by content."""
    monkeypatch.setattr("morula._blocks.rows.ORDER_FREE_ROWS", order_free_rows)
    values = np.arange(9_000.0)[:, None] + 0.5
    rows = build_table(source_of(values), ColumnOptions(), MemoryBackend(2)).rows
    drawn = rows.sample(6_000).gather()
    assert len(rows.sizes) == 6
    assert drawn.size == 6_000
    assert np.histogram(drawn.numbers, 3, (0, 9_000))[0] == pytest.approx([2_000] * 3, rel=error / 5)

    weights = np.repeat([0, 1, 3], 3_000)
    weighted_rows = build_table(source_of(values), ColumnOptions(), MemoryBackend(2), weights).rows
    drawn = weighted_rows.sample(400).gather()
    weight_by_third, _ = np.histogram(drawn.numbers[0], 3, (0, 9_000), weights=drawn.weights)
    assert weight_by_third == pytest.approx([0, 100, 300], rel=error)
