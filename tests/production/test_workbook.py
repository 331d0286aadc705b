"""The scoring workbook's formulas, recalculated by LibreOffice."""

import shutil
import subprocess

import openpyxl
import polars as pl
import pytest

import morula
from tests.conftest import need
from tests.production.cases import case

NAMES = ["short", "edited", "covariances", "scale use", "tick boxes", "outcome", "kmodes"]
N_ROWS = 19


def new_rows(name):
    """Without rows of blanks, for which the sheet shows nothing."""
    model, rows = case(name)
    return model, rows.filter(pl.any_horizontal(pl.col(model.columns).is_not_null())).head(N_ROWS)


def enter(cell, value):
    cell.value = value
    if isinstance(value, str):
        cell.data_type = "s"


@pytest.fixture(scope="module")
def recalculated(tmp_path_factory):
    """A folder with a workbook for each case, filled in as a user would and then opened and saved."""
    need(shutil.which("soffice"), "needs LibreOffice's soffice on PATH")
    folder = tmp_path_factory.mktemp("workbooks")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("morula._model.scoring_workbook._MAX_PEOPLE", 20)
        for name in NAMES:
            model, rows = new_rows(name)
            model.to_excel(folder / f"{name}.xlsx")
            book = openpyxl.load_workbook(folder / f"{name}.xlsx")
            for index, heading in enumerate(next(book["Many"].iter_rows())[:-3]):
                enter(book["Form"].cell(7 + index, 2), rows[heading.value][0])
                for row, value in enumerate(rows[heading.value], 2):
                    enter(book["Many"].cell(row, 1 + index), value)
            book.save(folder / f"{name}.xlsx")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", folder / "saved"]
    subprocess.run([*command, *folder.glob("*.xlsx")], check=True, capture_output=True)
    return folder / "saved"


@pytest.mark.parametrize("name", NAMES)
def test_the_formulas_give_the_models_labels(name, recalculated):
    model, rows = new_rows(name)
    assigned = morula.assign(model, rows)
    book = openpyxl.load_workbook(recalculated / f"{name}.xlsx", data_only=True)
    *filled, empty = (row[-3:] for row in book["Many"].iter_rows(2, N_ROWS + 2, values_only=True))
    labels, confidence, names = zip(*filled, strict=True)
    assert list(labels) == assigned.labels.tolist() and list(names) == [model.names[label] for label in labels]
    assert confidence == pytest.approx(assigned.confidence, abs=1e-6)
    assert tuple(book["Form"].cell(row, 2).value for row in (2, 3, 4)) == filled[0]
    assert not any(empty)


def test_users_text_is_no_formula_and_the_form_offers_the_answers(tmp_path):
    model, _ = case("default")
    model.to_excel(tmp_path / "model.xlsx")
    book = openpyxl.load_workbook(tmp_path / "model.xlsx", read_only=True)
    cells = [cell for row in book["Lists"].iter_rows() for cell in row]
    assert "=1+1" in [cell.value for cell in cells] and not any(cell.data_type == "f" for cell in cells)
    assert [row[0] for row in book["Form"].iter_rows(7, values_only=True)] == model.columns
    assert book["Many"].max_row > 500
    book.close()


def test_a_model_past_a_spreadsheets_limits_is_refused(tmp_path):
    rows = pl.DataFrame({"x": [row**0.5 for row in range(600)]})
    with pytest.raises(morula.MorulaError, match="too large for a workbook"):
        morula.cluster(rows, 300, method="kprototypes", n_init=1).model.to_excel(tmp_path / "model.xlsx")
    assert not list(tmp_path.iterdir())
