import numpy as np
import polars as pl
import pytest

import morula
from tests.model.test_format_1 import FOLDER


def customers(rows, seed):
    rng = np.random.default_rng(seed)
    return morula.example(rows, seed).with_columns(
        refunds=np.where(rng.random(rows) < 0.12, rng.lognormal(3, 1, rows), 0).round(2),
        shop=pl.Series([f"shop {number}" for number in rng.zipf(1.6, rows).clip(max=400)]),
        apps=np.array(["Bus;Tram", "Tram", "Car;Bus", "Car"])[rng.integers(4, size=rows)],
    )


@pytest.fixture(scope="module")
def model():
    return morula.cluster(customers(2_000, 0), 4, n_init=4).model


def some(share):
    return pl.int_range(pl.len()) % 100 < 100 * share


BREAKS = {
    "all blank": ("age", "blanks", pl.lit(None, pl.Float64)),
    "a third blank": ("plan", "blanks", pl.when(~some(0.33)).then("plan")),
    "unreadable": ("orders", "blanks", pl.lit("pending")),
    "cents": ("monthly_spend", "unit", pl.col("monthly_spend") * 100),
    "thousands": ("monthly_spend", "unit", pl.col("monthly_spend") / 1000),
    "months": ("age", "unit", pl.col("age") * 12),
    "a unit of a mostly zero number": ("refunds", "unit", pl.col("refunds") * 100),
    "a constant number": ("age", "constant", pl.lit(40)),
    "a constant zero": ("refunds", "constant", pl.lit(0.0)),
    "a constant word": ("channel", "constant", pl.lit("website")),
    "renamed": ("plan", "new levels", pl.col("plan").replace("Premium", "Platinum")),
    "a shifted number": ("age", "shifted", pl.col("age") + 10),
    "a wider number": ("age", "shifted", 2 * pl.col("age") - 43),
    "a shifted word": ("region", "shifted", pl.when(some(0.35)).then(pl.lit("North")).otherwise("region")),
    "a lost option": ("apps", "constant", pl.col("apps").replace({"Bus;Tram": "Tram", "Car;Bus": "Car"})),
}


@pytest.mark.parametrize("name", BREAKS)
def test_each_break_is_named_and_only_it(name, model):
    column, change, cells = BREAKS[name]
    with pytest.warns(morula.MorulaWarning, match=f"No longer as at the fit: '{column}'"):
        assignment = morula.assign(model, customers(600, 1).with_columns(cells.alias(column)))
    assert [(one.column, one.change) for one in assignment.drift] == [(column, change)]
    assert assignment.drift[0].text in str(assignment)


@pytest.mark.parametrize("rows", [1, 5, 30, 200])
def test_a_small_sound_batch_raises_nothing(rows, model):
    table = customers(20 * rows, 2)
    assert sum(bool(morula.assign(model, batch).drifted) for batch in table.iter_slices(rows)) <= 1


def test_a_large_batch_raises_nothing_for_a_small_change_however_it_is_read(model, tmp_path, small_blocks):
    table = customers(60_000, 3).with_columns(pl.col("monthly_spend") * 1.04).sort("plan", "age")
    table.write_parquet(tmp_path / "sound.parquet")
    table.with_columns(pl.col("orders") * 7).write_parquet(tmp_path / "broken.parquet")
    for name, drifted in {"sound": [], "broken": ["orders"]}.items():
        in_memory = morula.assign(model, tmp_path / f"{name}.parquet")
        streamed = morula.assign(model, tmp_path / f"{name}.parquet", tmp_path / "out.parquet", memory="100kB")
        assert in_memory.drifted == drifted and streamed.drift == in_memory.drift


def test_survey_weights_make_no_drift_and_an_estimator_checks_too():
    table = customers(1_000, 0)
    weighted = morula.cluster(table.with_columns(w=(pl.col("orders") + 1.5) ** 2), 3, weight="w", n_init=2).model
    assert not morula.assign(weighted, customers(1_000, 1)).drifted
    assert morula.assign(morula.KModes(3).fit(table).model_, table.with_columns(region=None)).drifted == ["region"]


def test_no_edge_is_a_value_of_a_row(model):
    table = customers(2_000, 0)
    for column, edges in zip(model.schema.numeric, model.distributions.edges, strict=True):
        assert not np.isin(edges, table[column.name].drop_nulls().to_numpy()).any()


def test_a_model_of_format_1_says_what_it_cannot_check(tmp_path):
    assignment = morula.assign(FOLDER / "auto.morula", FOLDER / "rows.csv")
    assignment.report(tmp_path / "drift.html")
    assert assignment.drifted == [] and not assignment.to_dict()["is_checked"]
    for text in (str(assignment), assignment.notes[-1], (tmp_path / "drift.html").read_text()):
        assert "were not checked" in text
