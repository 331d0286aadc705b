"""Cells that differ stay different, and those that are the same number read the same."""

import sys
import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pytest

import morula
from morula import MorulaError, MorulaWarning
from morula._table.numbers import NUMBER_START, NumberFormat, is_currency, looks_like_number, parse_numbers
from tests.conftest import kinds, two_groups


@pytest.mark.parametrize(
    "cells",
    [
        ["2", "3", "4", "5more"],
        ["1", "2", "3 or more"],
        ["1", "2", "3 plus"],
        ["4", "4A", "5", "5A"],
        ["3", "3b", "4g", "4"],
        ["$10", "¥10", "€10"],
        ["10 EUR", "10 USD", "12 EUR"],
        ["C$5", "A$5", "$5"],
        ["5%", "$5", "10%"],
        ["5 kg", "5 km"],
    ],
)
def test_signs_that_give_a_number_its_meaning_are_kept(cells):
    assert morula.read({"z": cells * 20})["z"].to_list() == cells * 20


@pytest.mark.parametrize(
    "cells", [["$1", "2 USD", "US$ 3", "4"], ["1 kg", "2kg", "3", "4"], ["1 crates", "2 crates", "3 crates", "4"]]
)
def test_one_unit_is_read_through(cells):
    assert morula.read({"z": cells * 20})["z"].to_list() == [1, 2, 3, 4] * 20


def test_many_prices_in_two_currencies_are_left_out_with_a_note():
    with pytest.warns(MorulaWarning, match="'z' mixes '\\$', '€'"):
        assert morula.read({"z": [f"{'$€'[row % 2]}{row}.50" for row in range(200)]})["z"][1] == "€1.50"


def test_every_test_for_a_number_knows_the_same_currencies():
    characters = map(chr, range(sys.maxunicode + 1))
    signs = [character for character in characters if unicodedata.category(character) == "Sc"]
    signs.remove("\N{RUPEE SIGN}")  # these two become letters when the text is normalised
    signs.remove("\N{RIAL SIGN}")
    for currency in [*signs, "US$", "USD", "EUR", "GBP", "CHF", "JPY", "INR", "CAD", "AUD"]:
        assert is_currency(currency)
        cells = [f"{currency}900.50", f"{currency} 900.50", f"900.50 {currency}"]
        assert parse_numbers(pl.Series(cells), NumberFormat()).tolist() == [900.5] * 3
        assert all(looks_like_number(cell) and NUMBER_START.match(cell) for cell in cells)


@pytest.mark.parametrize("price", ["CAD {}", "{}.00 EUR", "{} EUR", "₩{}", "{} ₽"])
def test_a_row_of_totals_is_dropped_in_any_currency(price, saved):
    rows = [f"{plan},{price.format(spend)}" for plan, spend in [("a", 200), ("b", 300), ("a", 400), ("Total", 900)]]
    with pytest.warns(MorulaWarning, match="totals"):
        table = morula.read(saved("\n".join(["plan,spend", *rows])))
    assert table["spend"].to_list() == [200, 300, 400]


def test_a_year_and_a_currency_code_make_a_heading(saved):
    rows = [f"{'ab'[row % 2]},{row * 3.5},{row * 7.5}" for row in range(30)]
    table = morula.read(saved("\n".join(["region,2023 USD,2024 USD", *rows])))
    assert table.columns == ["region", "2023 USD", "2024 USD"]


def test_a_model_knows_its_currency():
    table = two_groups().with_columns(u=pl.format("${}", "u"))
    model = morula.cluster(table, 2).model
    assert not morula.assign(model, table.with_columns(pl.col("u").str.replace("$", "USD ", literal=True))).notes
    in_yen = morula.assign(model, table.with_columns(pl.col("u").str.replace("$", "¥", literal=True)))
    assert any("is not a number" in note for note in in_yen.notes)
    assert in_yen.drifted == ["u"]


@pytest.mark.parametrize(
    ("name", "cells", "options"),
    [
        ("z", ["250.1", "250.10", "250", "250.0", "250.00"], {"categorical": "z"}),
        ("z", ["1", "1.0"], {"categorical": "z", "keep_case": True}),
        ("diagnosis", ["250.1", "250.10", "401.9"], {}),
        ("version", ["1.1", "1.10", "1.2"], {}),
        ("z", ["250.1", "250.10", "V45.8"], {}),
        ("z", [str(2**60 + step) for step in range(3)], {}),
        ("z", [2**60 + step for step in range(3)], {}),
    ],
)
def test_codes_stay_apart(name, cells, options):
    table = {name: [*cells * 20, None]}
    assert morula.read(table, **options)[name].to_list() == table[name]
    result = morula.cluster(table, len(cells), method="kmodes", **options)
    assert len(set(result.labels[: len(cells)])) == len(cells)
    assert [result.predict({name: [cell]})[0] for cell in cells] == result.labels[: len(cells)].tolist()


def test_a_whole_number_is_one_answer_however_it_is_spelt():
    assert morula.read({"z": ["1", "1.0", "2", "2.0"]}, categorical="z")["z"].n_unique() == 2
    assert kinds({"price": ["2.5", "2.50", "3.75"] * 9}) == {"price": "numeric"}


@pytest.mark.parametrize("dtype", ["Int64", "UInt64", "int64[pyarrow]", object])
def test_long_codes_beside_a_missing_value(dtype):
    codes = [2**60 + 1, 2**60 + 2, None]
    for table in (pd.DataFrame({"z": pd.Series(codes * 9, dtype=dtype)}), pl.DataFrame({"z": codes * 9})):
        assert morula.read(table, categorical="z")["z"].to_list() == codes * 9


def test_32_bit_levels_match_their_text_both_ways():
    narrow = pl.DataFrame({"z": [0.1, 0.2, 1 / 3, 1234.567] * 9}, {"z": pl.Float32})
    forms = [narrow, narrow.to_pandas(), narrow.cast(pl.String), narrow.cast(pl.String).cast(pl.Float64)]
    for training in forms:
        model = morula.cluster(training, 4, method="kmodes", categorical="z").model
        assert [morula.assign(model, new).unseen for new in forms] == [{}] * 4


@pytest.mark.parametrize("changed", [3, 1_500, 2_997])
@pytest.mark.parametrize("separator", [",", ";"])
def test_a_mark_that_changes_part_way(changed, separator, tmp_path):
    numbers = np.random.default_rng(0).uniform(1, 99, 3_000)
    path = tmp_path / "t.csv"
    for decimals in (2, 3):
        cells = [f"{value:.{decimals}f}".replace(".", ",."[row < changed]) for row, value in enumerate(numbers)]
        pl.DataFrame({"a": ["x", "y"] * 1_500, "z": cells}).write_csv(path, separator=separator)
        if decimals == 2:
            assert morula.read(path)["z"].to_numpy() == pytest.approx(numbers, abs=0.0051)
        else:
            with pytest.raises(MorulaError, match=r"'z'.*decimal mark"):
                morula.read(path)
