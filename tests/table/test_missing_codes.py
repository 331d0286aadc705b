"""Codes that stand for no answer, and true values that only look like them."""

import numpy as np
import polars as pl
import pytest

import morula
from morula._api.inspect import inspect

N = 300


def column(values, codes=(), share=0.06, seed=0):
    """Cells drawn from the values, with each code in that share of them."""
    rng = np.random.default_rng(seed)
    cells = [values[index] for index in rng.integers(len(values), size=N)]
    rows = iter(rng.permutation(N))
    for code in codes:
        for _ in range(max(1, round(share * N))):
            cells[next(rows)] = code
    return cells


def as_csv(saved, **columns):
    return saved(pl.DataFrame({name: list(map(str, cells)) for name, cells in columns.items()}).write_csv())


FIVE = range(1, 6)
CODES = [
    ("q", FIVE, [-99]),
    ("q", FIVE, [-1]),
    ("q", FIVE, [-9, -8]),
    ("q", FIVE, [8, 9]),
    ("q", FIVE, [9]),
    ("q", FIVE, [97, 98, 99]),
    ("q", [1, 2], [7, 9]),
    ("q", [0, 1], [-9]),
    ("nps_score", range(11), [99]),
    ("nps", range(11), [77, 88]),
    ("age", range(18, 90), [999]),
    ("age", range(18, 90), [-1]),
    ("test_score", range(101), [999]),
    ("income", range(20_000, 150_000, 7), [999_999]),
    ("income", range(0, 150_000, 7), [-1]),
    ("temperature", np.arange(-20, 40, 0.5), [-999]),
    ("bmi", np.arange(17, 45, 0.25), [999.9]),
    ("q", FIVE, [".a", ".b"]),
    ("q", FIVE, ["DK", "Refused"]),
    ("q", FIVE, ["9 - Don’t know"]),
    ("age", range(18, 90), ["Prefer not to say"]),
    ("q", ["Yes", "No"], ["Don't know", "Refused"]),
    ("q", ["Never", "Rarely", "Sometimes", "Often"], ["Not sure"]),
]


@pytest.mark.parametrize(("name", "values", "codes"), CODES)
def test_a_code_is_a_blank_that_a_note_names_and_an_option_undoes(name, values, codes, saved):
    cells = column(list(values), codes)
    path = as_csv(saved, plan=column("ab", seed=1), **{name: cells})
    assert morula.read(path)[name].is_null().to_list() == [cell in codes for cell in cells]
    notes = " ".join(inspect(path)["notes"])
    assert all(str(code) in notes for code in codes)
    if isinstance(codes[0], str) and not isinstance(values[0], str):
        return  # among numbers, a word cannot be a value
    assert morula.read(path, not_blank=codes)[name].null_count() == 0
    assert morula.read(path, not_blank={name: codes})[name].null_count() == 0
    assert morula.read(path, not_blank={"plan": codes})[name].null_count() > 0


TRUE_VALUES = [
    ("score", range(40, 101), [99]),
    ("score", range(30), [99]),
    ("price", range(5, 30), [99]),
    ("price", range(20, 200), [999]),
    ("x", [9, 19, 29], [99]),
    ("age", range(18, 86), [99]),
    ("x", range(1, 10), []),
    ("x", range(1, 8), [8, 9]),
    ("x", [1, 2, 3, 7, 8, 9], []),
    ("x", [1, 2, 8, 9], []),
    ("x", [1, 2, 3, 97, 98, 99], []),
    ("x", [3, 4, 5, 6], [8]),
    ("children", range(6), [9]),
    ("x", [0] * 60 + [1] * 25 + [2] * 10 + [3] * 4 + [4], [9]),
    ("x", [0, 1], [-1]),
    ("x", [1], [-1]),
    ("x", range(3), [-2, -1]),
    ("x", [1, 2], [-2, -1]),
    ("x", range(9), [-2, -1]),
    ("x", range(35), [-1]),
    ("x", range(-150, 150), [-99]),
    ("change", range(1, 9), [-1]),
    ("status", ["Approved", "Cancelled"], ["Refused"]),
    ("country", ["SE", "NO", "FI"], ["DK"]),
    ("card", range(2, 11), ["J", "Q", "K"]),
]


@pytest.mark.parametrize(("name", "values", "others"), TRUE_VALUES)
def test_a_true_value_stays(name, values, others, saved):
    path = as_csv(saved, plan=column("ab", seed=1), **{name: column(list(values), others)})
    assert morula.read(path)[name].null_count() == 0


def test_a_true_99_stays_in_a_table_that_uses_the_code(saved):
    path = as_csv(saved, q=column(FIVE, [99]), price=column(range(5, 30), [99]), exam=column(range(101), [99]))
    assert [cells.has_nulls() for cells in morula.read(path).iter_columns()] == [True, False, False]


def test_a_doubtful_code_counts_where_other_columns_use_it(saved):
    nps = column(range(11), [-1])
    assert not morula.read(as_csv(saved, plan=column("ab"), nps=nps))["nps"].has_nulls()
    assert morula.read(as_csv(saved, q=column(FIVE, [-1], seed=1), nps=nps))["nps"].null_count() == nps.count(-1)


def test_letters_among_the_numbers_of_several_columns_are_codes(saved):
    frame = morula.read(as_csv(saved, a=column(FIVE, "DR"), b=column(FIVE, "DR", seed=1)))
    assert frame.dtypes == [pl.Int64] * 2
    assert frame.null_count().row(0) == (36, 36)


def test_an_array_is_taken_as_it_is():
    rows = np.array([column(FIVE, [-99]), column(FIVE, seed=1)]).T
    assert morula.read(rows).null_count().row(0) == (0, 0)


def test_the_model_knows_the_codes_even_in_a_column_that_had_none(saved, recwarn):
    table = pl.DataFrame({"q": column(FIVE, [-99]), "age": column(range(18, 90), seed=1), "b": column(FIVE, seed=2)})
    morula.cluster(table, 3).save(path := saved("", "m.morula"))
    coded = pl.DataFrame({"q": [-99, 2], "age": [30, -99], "b": [1, -99]})
    blank = pl.DataFrame({"q": [None, 2], "age": [30, None], "b": [1, None]})
    np.testing.assert_array_equal(morula.load(path).predict_proba(coded), morula.load(path).predict_proba(blank))


def test_one_code_in_one_part_is_found_however_the_file_is_read(saved, small_blocks):
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"age": rng.integers(18, 99, 30_000), "q": rng.integers(1, 6, 30_000).astype(str)})
    table[29_000, "age"] = 999
    table[17, "q"] = "Refused"
    for rows in (table, table.reverse()):
        path = saved(rows.write_csv())
        for memory in ("1GB", "100kB"):
            assert morula.read(path, memory=memory).null_count().row(0) == (1, 1)
    clean = table.with_columns(pl.col("age").replace(999, None), pl.col("q").replace("Refused", None))
    streamed = morula.cluster(saved(table.write_csv()), 3, memory="100kB")
    np.testing.assert_array_equal(streamed.labels, morula.cluster(saved(clean.write_csv(), "b.csv"), 3).labels)


def test_no_cell_of_a_labelled_table_is_taken_for_a_code(shared):
    for path in sorted([*shared.glob("paper/*.csv"), *shared.glob("tuning/*.csv")]):
        assert not [column["name"] for column in inspect(path)["columns"] if "blanks" in column], path.name


def test_minus_one_is_a_refusal_in_scales_and_no_tick_in_boxes(shared):
    path = shared / "jobs" / "nonvoters.csv"
    raw, typed = pl.read_csv(path, null_values="NA"), morula.read(path)
    assert typed["Q2_1"].equals(raw["Q2_1"].replace(-1, None))
    for name in ("Q19_1", "Q28_3", "Q29_10"):
        assert typed[name].equals(raw[name].replace(-1, 0))
