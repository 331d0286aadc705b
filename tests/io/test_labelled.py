import datetime as dt
import gzip
import io
import pickle
import sys
import zipfile
from functools import partial

import polars as pl
import pyreadstat
import pytest
from polars.testing import assert_frame_equal

import morula
from morula import MorulaError, MorulaWarning
from morula._io.inputs import FoundFile
from morula._io.labelled import open_labelled
from morula._io.labelled_formats import LABELLED_FORMATS
from morula._io.options import FileOptions
from morula._io.read import opened
from morula._io.writers import writer_for
from morula._table.column_info import ColumnInfo
from morula._table.typed import OriginalTypes
from tests.conftest import two_groups

TABLE = pl.DataFrame(
    {
        "Q1": [1, 2, 9, None, 97] * 5,
        "SPEND": [1.5, 2.0, None, 4.25, -1.0] * 5,
        "TOWN": ["Leeds", None, "York", "Hull", "Bath"] * 5,
        "BORN": [dt.date(1950, 1, 31), None, dt.date(2001, 2, 3), dt.date(1970, 1, 1), dt.date(2024, 2, 29)] * 5,
        "SEEN": [dt.datetime(2024, 1, 2, 3, 4, 5)] * 24 + [None],
        "WOKE": [None] + [dt.time(6, 30, 15)] * 24,
    }
)
WRITERS = {
    "sav": pyreadstat.write_sav,
    "compressed sav": partial(pyreadstat.write_sav, row_compress=True),
    "zsav": partial(pyreadstat.write_sav, compress=True),
    "por": pyreadstat.write_por,
    **{f"dta {version}": partial(pyreadstat.write_dta, version=version) for version in (8, 12, 13, 15)},
    "xpt 5": partial(pyreadstat.write_xport, file_format_version=5),
    "xpt 8": pyreadstat.write_xport,
}
if hasattr(pyreadstat, "write_sas7bdat"):
    WRITERS["sas7bdat"] = pyreadstat.write_sas7bdat
DICTIONARY = {
    "column_labels": {"Q1": "Do you agree?"},
    "variable_value_labels": {"Q1": {1: "Yes", 2: "No", 98: "Refused"}, "TOWN": {"York": "City of York"}},
    "missing_ranges": {"Q1": [{"lo": 90, "hi": 99}, 9], "TOWN": ["Hull"]},
    "variable_measure": {"Q1": "ordinal", "SPEND": "scale", "TOWN": "nominal", "BORN": "scale"},
    "variable_format": {"Q1": "F2.0", "SPEND": "DOLLAR8.2", "BORN": "EDATE10"},
}


def load(path, **options):
    with opened(path, FileOptions(**options)) as table:
        parts = pickle.loads(pickle.dumps(table.source.parts))  # as Dask would send them
        return pl.concat([part.frame() for part in parts], how="vertical_relaxed"), table.source


def write(frame, path, **types):
    writer_for(path)(iter([frame]), path, OriginalTypes(**types))
    return load(path)


@pytest.fixture
def survey(tmp_path):
    pyreadstat.write_sav(TABLE, tmp_path / "survey.sav", **DICTIONARY)
    return tmp_path / "survey.sav"


@pytest.fixture
def parts_of_five(monkeypatch):
    monkeypatch.setattr("morula._io.labelled.block_rows", lambda columns: 5)


@pytest.mark.parametrize("memory", ["1kB", "1GB"])
@pytest.mark.parametrize("name", WRITERS)
def test_every_format_is_read_by_its_content(name, memory, tmp_path, parts_of_five):
    WRITERS[name](TABLE, tmp_path / "data")
    assert_frame_equal(load(tmp_path / "data", memory=memory)[0], TABLE)


@pytest.mark.parametrize("name", WRITERS)
def test_a_cut_file_is_refused(name, tmp_path, saved):
    WRITERS[name](TABLE, tmp_path / "whole")
    content = (tmp_path / "whole").read_bytes()
    for end in (len(content) - 81, len(content) - 160, 620):
        with pytest.raises(MorulaError, match="cut short"):
            load(saved(content[:end]))


def test_what_spss_declares(survey):
    info = load(survey)[1].info
    labels = {1: "Yes", 2: "No", 98: "Refused"}
    assert info["Q1"] == ColumnInfo("Do you agree?", value_labels=labels, missing_values=(9, 97, 98), kind="ordinal")
    assert {type(code) for code in (*info["Q1"].value_labels, *info["Q1"].missing_values)} == {int}
    assert info["TOWN"].missing_values == ("Hull",)
    assert [info[name].kind for name in ("SPEND", "TOWN", "BORN")] == ["numeric", "categorical", None]


@pytest.mark.parametrize("memory", ["1kB", "1GB"])
def test_a_file_that_does_not_count_its_rows(memory, tmp_path, saved, parts_of_five):
    pyreadstat.write_sav(TABLE, tmp_path / "t.sav", row_compress=True)
    content = (tmp_path / "t.sav").read_bytes()
    assert_frame_equal(load(saved(content[:80] + b"\xff" * 4 + content[84:]), memory=memory)[0], TABLE)


def test_blank_rows_of_a_transport_file_are_not_taken_for_its_end(tmp_path, parts_of_five):
    table = pl.DataFrame({"word": ["first"] + [None] * 60 + ["last"]})
    pyreadstat.write_xport(table, tmp_path / "t.xpt")
    assert_frame_equal(load(tmp_path / "t.xpt", memory="1kB")[0], table)


def test_the_last_row_may_widen_a_type(tmp_path, parts_of_five):
    stored = pl.DataFrame({"n": [1.0] * 9 + [0.5], "day": [86400.0] * 9 + [86401.0], "took": [60.0] * 9 + [90000.0]})
    pyreadstat.write_sav(stored, tmp_path / "t.sav", variable_format={"day": "DATE11", "took": "TIME8"})
    frame, _ = load(tmp_path / "t.sav", memory="1kB")
    assert frame.row(-1) == (0.5, dt.datetime(1582, 10, 15, 0, 0, 1), dt.timedelta(hours=25))


def test_lettered_missing_values_and_other_date_formats_of_stata(tmp_path):
    stored = pl.DataFrame({"q": pl.Series([1.0, "a", 2.0], dtype=pl.Object), "day": [0, 1, 2]})
    labels = {"q": {1: "Yes", "a": "Refused"}}
    options = {"missing_user_values": {"q": ["a"]}, "variable_format": {"day": "%tdDD/NN/CCYY"}}
    pyreadstat.write_dta(stored, tmp_path / "t.dta", variable_value_labels=labels, **options)
    frame, source = load(tmp_path / "t.dta")
    assert frame.row(1) == (None, dt.date(1960, 1, 2))
    assert source.info["q"].value_labels == {1: "Yes"}
    with pytest.warns(MorulaWarning, match=r"\.a to \.z"):
        write(frame, tmp_path / "out.dta", variables=source.original_types().variables)


@pytest.mark.parametrize("catalogue", ["t.sas7bcat", "FORMATS.sas7bcat"])
def test_sas_labels_come_from_a_catalogue(catalogue, tmp_path, monkeypatch):
    pyreadstat.write_xport(TABLE, tmp_path / "t.xpt", variable_format={"Q1": "YESNO8."})
    (tmp_path / "other.sas7bcat").write_text("not its own")
    assert load(tmp_path / "t.xpt")[1].info["Q1"].value_labels == {}
    (tmp_path / catalogue).write_text("damaged")
    with pytest.raises(MorulaError, match=f"{catalogue}, which holds its value labels"):
        load(tmp_path / "t.xpt")
    monkeypatch.setattr("morula._io.labelled.read_catalogue", lambda *_: {"YESNO": {1.0: "Yes"}})
    assert load(tmp_path / "t.xpt")[1].info["Q1"].value_labels == {1: "Yes"}


def test_an_encoding_can_be_given(tmp_path, saved):
    pyreadstat.write_sav(pl.DataFrame({"town": ["K_ln"]}), tmp_path / "t.sav")
    path = saved((tmp_path / "t.sav").read_bytes().replace(b"K_ln", b"K\xf6ln"))
    with pytest.raises(MorulaError, match="`encoding=`"):
        load(path)
    assert load(path, encoding="latin-1")[0].item() == "Köln"


def test_packed_and_piped(survey, saved, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.write(survey, "export/survey.sav")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(survey.read_bytes())))
    for path in (saved(gzip.compress(survey.read_bytes())), tmp_path / "t.zip", "-"):
        frame, source = load(path)
        assert_frame_equal(frame, TABLE)
        assert source.info["Q1"].label == "Do you agree?"


@pytest.mark.parametrize("start", ["$FL2", "<stata_dta>", "r", "HEADER RECORD", "SPSSPORT"])
def test_text_that_starts_alike_is_text(start, saved):
    assert load(saved(f"{start},b\n1,2\n3,4\n"))[1].facts["format"] == "text"


def test_the_missing_extra_is_named(survey, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(MorulaError, match=r"Reading SPSS files .* 'morula\[spss\]'"):
        load(survey)
    with pytest.raises(MorulaError, match=r"Writing Stata files .* 'morula\[stata\]'"):
        writer_for("out.dta")


def waves(folder, *files):
    for index, (codes, labels, missing) in enumerate(files):
        options = {"variable_value_labels": {"q": labels}, "missing_ranges": {"q": missing}}
        pyreadstat.write_sav(pl.DataFrame({"q": codes}), folder / f"{index}.sav", **options)
    return load(folder)[1].info["q"]


def test_a_folder_merges_what_its_files_declare(tmp_path):
    first = ([1, 9], {1: "Don't", 2: "Unused", 9: "Refused"}, [8, 9])
    second = ([1, 2, 8, 9], {1: "dont", 2: "Do", 9: "No answer"}, [9])
    info = waves(tmp_path, first, second)
    assert info.value_labels == {1: "Don't", 2: "Do", 9: "Refused"}
    assert info.missing_values == (9,)


@pytest.mark.parametrize("second", [([1], {1: "Woman"}, []), ([9], {}, [])])
def test_a_code_with_two_meanings_is_refused(second, tmp_path):
    with pytest.raises(MorulaError, match=r"In column 'q', \d is .* in 0.sav but .* in 1.sav"):
        waves(tmp_path, ([1, 9], {1: "Man"}, [9]), second)


@pytest.mark.parametrize("name", ["out.sav", "out.zsav"])
def test_spss_output_keeps_the_dictionary(name, survey, tmp_path):
    result = morula.cluster(survey, 2)
    result.rename({0: "Larger", 1: "Smaller"})
    result.write(tmp_path / name)
    before, declared = pyreadstat.read_sav(survey, user_missing=True, output_format="polars")
    after, written = pyreadstat.read_sav(tmp_path / name, user_missing=True, output_format="polars")
    assert_frame_equal(after.select(before.columns), before)
    kept = "column_names_to_labels variable_value_labels missing_ranges variable_measure original_variable_types"
    for attribute in kept.split():
        assert getattr(written, attribute).items() >= getattr(declared, attribute).items()
    assert after["cluster"].to_list() == result.labels.tolist()
    assert written.variable_value_labels["cluster"] == {0: "Larger", 1: "Smaller"}
    assert written.variable_measure["cluster"] == "nominal"


def test_stata_output_says_what_it_cannot_keep(survey, tmp_path):
    result = morula.cluster(survey, 2)
    with pytest.warns(MorulaWarning, match="missing codes are not declared: 'Q1', 'TOWN'"):
        result.write(tmp_path / "out.dta")
    frame, source = load(tmp_path / "out.dta")
    assert_frame_equal(frame.select(TABLE.columns), TABLE)
    assert source.info["Q1"].value_labels == {1: "Yes", 2: "No", 98: "Refused"}


def test_numbers_of_a_csv_become_numbers_unless_a_digit_would_go(tmp_path):
    table = two_groups(40).with_columns(zip=pl.lit("01234"), long=pl.lit("12345678901234567890"))
    table.write_csv(tmp_path / "t.csv")
    morula.cluster(tmp_path / "t.csv", 2).write(tmp_path / "out.sav")
    assert_frame_equal(load(tmp_path / "out.sav")[0].select(table.columns), table)


@pytest.mark.parametrize("name", ["out.sav", "out.dta"])
def test_names_are_made_legal_and_distinct(name, tmp_path):
    names = ["How old?", "How_old", "how_old", "2nd", "with", "?", "größe", "é" * 200, "é" * 201, "end."]
    with pytest.warns(MorulaWarning, match="labels are cut"):
        frame, source = write(pl.DataFrame({name: [1] for name in names}), tmp_path / name)
    assert frame.columns[:2] == ["How_old_2" if name == "out.dta" else "How_old_3", "How_old"]
    for given, written in zip(names, frame.columns, strict=True):
        assert written == given or (source.info[written].label and given.startswith(source.info[written].label))


@pytest.mark.parametrize("name", ["out.sav", "out.dta"])
def test_cells_that_no_float_holds_become_text(name, tmp_path):
    moment = dt.datetime(2024, 1, 2, 3, 4, 5, 678_000)
    cells = {"id": 2**53 + 1, "ok": True, "at": moment, "fine": moment.replace(microsecond=1), "none": None}
    cells |= {"took": dt.timedelta(hours=30), "zoned": moment.replace(tzinfo=dt.UTC)}
    frame, _ = write(pl.DataFrame([cells]), tmp_path / name)
    fine, zoned = "2024-01-02 03:04:05.000001", "2024-01-02 03:04:05.678000+00:00"
    assert frame.row(0) == (str(2**53 + 1), 1, moment, fine, None, cells["took"], zoned)
    with pytest.raises(MorulaError, match="Column 'essay' has a cell that"):
        write(pl.DataFrame({"essay": ["x" * 40_000]}), tmp_path / name)


def test_a_multiple_response_set_is_one_question(survey):
    found = FoundFile(survey, survey, None, lambda: survey)
    file = open_labelled(LABELLED_FORMATS[0], found)
    # The library cannot write such a set.
    file.metadata.mr_sets = {"media": {"label": "Which do you use?", "variable_list": ["q1", "spend"]}}
    info = file.read(FileOptions(), None, keep=True).info
    assert [(info[name].question, info[name].option) for name in ("Q1", "SPEND", "TOWN")] == [
        ("Which do you use?", "Do you agree?"),
        ("Which do you use?", "SPEND"),
        ("", ""),
    ]
