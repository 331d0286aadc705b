import csv

import openpyxl
import polars as pl
import pytest

import morula

RISKY = ["=1+1", "@SUM(A1)", "+cmd|x", "-2+3", "{=1}"]


@pytest.fixture(scope="module")
def result():
    table = {"=name": RISKY * 4, "code": ["007", "010"] * 10, "amount": ["-1.50", "+2", "-3,000.25", "4"] * 5}
    return morula.cluster(pl.DataFrame(table), 2)


def test_csv_keeps_cells_and_defuses_formulas(result, tmp_path):
    result.write(path := tmp_path / "out.csv")
    header, *rows = csv.reader(path.read_text().splitlines())
    assert header == ["'=name", "code", "amount", "cluster", "confidence"]
    assert [row[0] for row in rows[:5]] == ["'" + text for text in RISKY[:4]] + ["{=1}"]
    assert [row[1:3] for row in rows[:3]] == [["007", "-1.50"], ["010", "+2"], ["007", "-3,000.25"]]
    assert result.predict(path).tolist() == result.labels.tolist() == [int(row[3]) for row in rows]


def test_xlsx_holds_no_formula(result, tmp_path):
    result.write(path := tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(path).active
    assert [cell.value for cell in sheet["A"][:6]] == ["=name", *RISKY]
    assert {cell.data_type for cell in sheet["A"] + sheet["B"]} == {"s"}
    assert [cell.value for cell in sheet["D"][1:]] == result.labels.tolist()


@pytest.mark.parametrize("name", ["out.parquet", "parts/"])
def test_parquet_is_untouched_text(result, name, tmp_path):
    result.write(f"{tmp_path}/{name}")
    assert pl.read_parquet(tmp_path / name)["=name"].to_list() == RISKY * 4


def test_a_wide_table_round_trips(tmp_path):
    result = morula.cluster([[0.5] * 1_200, [1.5] * 1_200] * 3, 2, method="kmodes")
    result.write(path := tmp_path / "out.csv")
    path.write_text(path.read_text().replace(",", ", ") + "\n" + ",".join(["1"] * 1_202))
    assert morula.read(path).shape == (7, 1_202)


def test_an_existing_cluster_column_is_kept(tmp_path):
    morula.cluster({"cluster": list("aabb"), "x": [1, 2, 8, 9]}, 2).write(path := tmp_path / "out.csv")
    assert path.read_text().startswith("cluster,x,cluster_2,confidence_2\na,1,0,")


def test_the_input_is_never_overwritten(saved, tmp_path):
    path = saved("a,b\nx,1\ny,9\n")
    (link := tmp_path / "link.csv").symlink_to(path)
    result = morula.cluster(path, 2)
    for write in (result.write, result.report, result.save):
        with pytest.raises(morula.MorulaError, match="would change the input"):
            write(link)
    assert path.read_text() == "a,b\nx,1\ny,9\n"


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xlsx"])
def test_a_failure_in_mid_stream_leaves_the_old_output(name, saved, tmp_path, small_blocks):
    model = morula.cluster({"x": [1.5, 2, 8, 9]}, 2).model
    output = saved("old", name)
    with pytest.raises(morula.MorulaError, match="holds inf"):
        morula.assign(model, pl.DataFrame({"x": [1.0] * 6_000 + [float("inf")]}), output)
    assert list(tmp_path.iterdir()) == [output]
    assert output.read_text() == "old"
