"""The quick ways to read a column give what the long ways do."""

import numpy as np
import polars as pl
import pytest

import morula
from morula._api.inspect import inspect
from morula._table.identifiers import holds_personal_values
from morula._table.sample import ColumnSample

ODD_CELLS = ["007", "4111111111111111", "1.2.2024", "12:30", "1,5", "1\n2", " 3", "5.", "+1", "0712345678", "٣", "1e3"]


def facts(sample):
    shares = sample.number_share, sample.date_share, sample.clock_share
    return shares, sample.plain_mark, sample.has_padded_codes, sample.is_numbers, holds_personal_values(sample)


@pytest.mark.parametrize("odd", [None, *ODD_CELLS])
@pytest.mark.parametrize("n_digits", [1, 4, 9, 12])
def test_bare_numbers_need_no_other_test(odd, n_digits):
    rng = np.random.default_rng(n_digits)
    numbers = rng.integers(-(10**n_digits) + 1, 10**n_digits, 6).tolist()
    cells = pl.Series([*map(str, numbers), f"{numbers[0]}.{abs(numbers[1])}", "NA", *[odd] * 20])
    quick, slow = (ColumnSample("x", cells, frozenset()) for _ in range(2))
    slow.has_only_bare_numbers = False
    assert quick.has_only_bare_numbers == (odd is None)
    assert facts(quick) == facts(slow)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_text_that_is_kept_as_codes_reads_and_writes_the_same(suffix, tmp_path, monkeypatch, small_blocks):
    rng = np.random.default_rng(0)
    choices = {
        "day": ["2024-01-31", "2023-12-01", "2022-02-02", None],
        "code": ["007", "012", "", " 012"],
        "amount": ["1,200.50", "3.25", "n/a", "-999", *(f"{n}.5" for n in range(40))],
    }
    table = morula.example(3_200, survey=True).with_columns(
        pl.Series(name, cells).gather(rng.integers(len(cells), size=3_200)) for name, cells in choices.items()
    )
    table = table.with_columns(late=pl.Series(["1"] * 600 + [str(n % 90) for n in range(2_599)] + ["unsure"]))
    path = tmp_path / f"t.{suffix}"
    getattr(table, f"write_{suffix}")(path)

    outcomes = []
    for min_rows in (1, 10**9):
        monkeypatch.setattr("morula._table.compact._MIN_ROWS", min_rows)
        result = morula.cluster(path, 3, method="kmodes", n_init=1)
        result.write(tmp_path / "out.csv")
        outcomes.append([inspect(path), morula.read(path).rows(), result.notes, (tmp_path / "out.csv").read_text()])
    assert outcomes[0] == outcomes[1]
