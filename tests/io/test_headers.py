"""A header is told from data even when its words are also answers."""

import numpy as np
import polars as pl
import pytest

import morula
from tests.conftest import two_groups

CITIES = [("Oslo", "NO", "north"), ("Rome", "IT", "south"), ("USA", "US", "west"), ("Bonn", "DE", "mid")]


def as_text(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize("seed", range(24))
def test_no_record_of_a_file_without_a_header_is_dropped(seed, saved):
    rng = np.random.default_rng(seed)
    picks = rng.integers(4, size=rng.choice([30, 300])) if seed % 4 else np.arange(seed, seed + 60) % 4
    rows = [CITIES[pick][: 1 + seed % 3] for pick in (np.sort(picks) if seed % 5 == 0 else picks)]
    assert morula.read(saved(as_text(rows))).rows() == rows


@pytest.mark.parametrize("first", ["refused,Oslo,gold", "unknown,Oslo,gold", "12,Lima,gold", "p@x.example,Oslo,gold"])
def test_an_unusual_first_record_is_a_record(first, saved):
    rows = [(20 + row, CITIES[row % 4][0], ["gold", "basic"][row % 3 > 0]) for row in range(60)]
    assert morula.read(saved(first + "\n" + as_text(rows))).height == 61


@pytest.mark.parametrize("unticked", ["", "0", "No", "Not selected"])
@pytest.mark.parametrize("with_shop", [False, True])
def test_tick_boxes_that_hold_their_own_names(unticked, with_shop, saved):
    names = ["Milk", "Bread", "Tea"]
    ticks = np.where(np.random.default_rng(0).random((120, 3)) < 0.5, names, unticked).tolist()
    rows = [[*row, *(["Shop" if at == 0 else "ab"[at % 2]] * with_shop)] for at, row in enumerate([names, *ticks])]
    table = morula.read(saved(as_text(rows)))
    assert (table.columns, table.height) == (rows[0], 120)


def test_a_header_with_one_word_that_is_an_answer(saved):
    rows = [(CITIES[row % 4][0], ["Other", "Bus", "Tram"][row % 3]) for row in range(60)]
    assert morula.read(saved("city,Other\n" + as_text(rows))).columns == ["city", "Other"]


@pytest.mark.parametrize("width", [2, 3])
def test_a_header_that_truly_repeats_is_dropped(width, saved):
    page = as_text([("city", "land", "side")[:width], *(CITIES[row % 4][:width] for row in range(40))])
    assert morula.read(saved(page * 3)).shape == (120, width)


@pytest.mark.parametrize("header", [False, True])
def test_the_model_knows_the_header_of_a_tiny_batch(header, tmp_path):
    rng = np.random.default_rng(0)
    words = {"city": ["Oslo", "Rome", "Lima"], "rating": ["Total", "Average", "Good"], "note": ["seen", None]}
    table = pl.DataFrame({name: rng.choice(values, 200).tolist() for name, values in words.items()})
    for number, frame in enumerate([table, table.select("rating", spend=two_groups(200)["u"])]):
        frame.write_csv(path := tmp_path / f"{number}.csv", include_header=header)
        result = morula.cluster(path, 3, method="kmodes")
        for start, size in [(row, 1 + row % 3) for row in range(20)]:
            frame[start : start + size].write_csv(tmp_path / "batch.csv", include_header=header)
            assert result.predict(tmp_path / "batch.csv").tolist() == result.labels[start : start + size].tolist()


def test_a_model_of_an_array_takes_files_with_and_without_a_header(tmp_path):
    array = two_groups().select("u", "v").to_numpy()
    result = morula.cluster(array, 2)
    for header in ("", "u,v", "x0,x1"):
        np.savetxt(tmp_path / "t.csv", array[:2], delimiter=",", header=header, comments="")
        assert result.predict(tmp_path / "t.csv").tolist() == result.labels[:2].tolist()
