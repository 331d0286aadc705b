import os

import numpy as np
import pandas as pd
import polars as pl
import pytest

from benchmarks.tables import DATA
from morula._api.inspect import inspect


def need(available, reason):
    """Skip, except in CI, where everything must run."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shared():
    need(DATA.is_dir(), "needs the folder of real tables (set MORULA_DATA)")
    return DATA


@pytest.fixture(params=[pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"])
def frame(request):
    return request.param


@pytest.fixture
def small_blocks(monkeypatch):
    """So that a small table spans many blocks."""
    monkeypatch.setattr("morula._blocks.block._MAX_ROWS", 1_500)
    monkeypatch.setattr("morula._io.delimited._PIECE_BYTES", 100_000)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return save


def two_groups(rows=300, seed=0):
    """A word and two numbers, each of which tells two groups apart."""
    rng = np.random.default_rng(seed)
    group = rng.integers(2, size=rows)
    u, v = (20 + 20 * group + rng.normal(size=(2, rows))).round(3)
    return pl.DataFrame({"a": np.where(group, "x", "y"), "u": u, "v": v})


def kinds(table, **options):
    return {column["name"]: column["kind"] for column in inspect(table, **options)["columns"]}
