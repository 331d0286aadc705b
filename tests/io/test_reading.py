import csv
import gzip
import io
import json
import zipfile

import numpy as np
import openpyxl
import polars as pl
import pytest

import morula
from morula import MorulaError, MorulaWarning
from morula._api.inspect import inspect
from morula._io.options import FileOptions
from morula._io.read import opened, unused_options

HEADER = "city,plan,spend,visits\n"
BODY = "".join(
    f"{['Zürich', 'Köln', 'São Paulo'][at % 3]},{'ab'[at % 2]},{at * 37 % 101}.5,{at * 7 % 31}\n" for at in range(30)
)
CLEAN = HEADER + BODY
LINES = CLEAN.splitlines(keepends=True)
FORMS = {
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "padded": CLEAN.replace(",", " , "),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Quarterly report\n\n" + CLEAN,
    "padded title": "Quarterly report,,,\nExported:,2024-01-05,,\n,,,\n" + CLEAN,
    "merged title": "Report,Report,Report,Report\n" + CLEAN,
    "units": HEADER + ",,EUR,per month\n" + BODY,
    "dashes for units": HEADER + ",,-,-\n" + BODY,
    "empty rows": "".join(LINES[:9]) + "\n,,,\n" + "".join(LINES[9:]) + ",,,\n\n",
    "empty columns": "".join(f",{line.rstrip()},\n" for line in LINES),
    "trailing separators": HEADER + BODY.replace("\n", ",\n"),
    "header again": "".join(LINES[:9]) + "Second region,,,\n" + HEADER + "".join(LINES[9:]),
    "totals": CLEAN + "Total,,1500,400\n",
    "unlabelled totals": CLEAN
    + f",,{sum(at * 37 % 101 + 0.5 for at in range(30))},{sum(at * 7 % 31 for at in range(30))}\n",
    "closing note": CLEAN + "\nSource: the shop\n",
    "utf-8 mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_table(form, saved):
    expected = pl.read_csv(CLEAN.encode()).cast({"visits": pl.Float64})
    assert morula.read(saved(FORMS[form])).equals(expected)


def test_no_row_is_dropped_silently(saved):
    notes = inspect(saved("Report\n" + "".join(LINES[:5]) + ",,,\n" + "".join(LINES[5:]) + "Total,,1,2\n"))["notes"]
    assert notes == [
        "Not a record (a title or note): line 1.",
        "Not a record (empty): line 7.",
        "Not a record (totals): line 34.",
    ]
    assert morula.read(saved(FORMS["totals"]), keep_rows=True).height == 31


@pytest.mark.parametrize("currency", ["USD", "CAD"])
def test_a_total_is_dropped_in_any_currency(currency, saved):
    rows = "".join(f"{'ab'[row % 2]},{currency} {row}.50\n" for row in range(20))
    report = inspect(saved(f"plan,spend\n{rows}Total,{currency} 900.00\n"))
    assert report["rows"] == 20
    assert "Not a record (totals): line 22." in report["notes"]


def test_records_that_only_look_like_other_rows_are_kept(saved):
    assert morula.read(saved(CLEAN + "Total,a,5,6\n")).height == 31
    assert morula.read(saved(CLEAN + "Köln,,,\n")).height == 31
    assert morula.read(saved(HEADER + "Köln,a,unknown,?\n" + BODY)).height == 31
    assert morula.read(saved("size,n\n" + "mean,1\nmax,2\n" * 5 + "mean,3\n")).height == 11


def test_headers(saved):
    assert morula.read(saved(BODY)).shape == (30, 4)
    assert morula.read(saved("a,x\nb,y\na,x\nb,x\na,y\n")).columns == ["x0", "x1"]
    assert morula.read(saved("p,q\nb,y\na,x\nb,x\na,y\n")).columns == ["p", "q"]
    assert morula.read(saved("shop,2023,2024\na,5,9\nb,7,3\n")).columns == ["shop", "2023", "2024"]
    assert morula.read(saved("x,x,\n1.5,2,5\n3,4,7\n")).columns == ["x", "x_2", "x2"]
    assert morula.read(saved(CLEAN), header=False).height == 31
    assert morula.read(saved(CLEAN), skip_rows=11).shape == (20, 4)


@pytest.mark.parametrize("seed", range(60))
def test_any_dialect_round_trips(seed, saved, monkeypatch):
    monkeypatch.setattr("morula._io.delimited._PIECE_BYTES", 700)
    rng = np.random.default_rng(seed)
    words = ["plain", "two words", "a, b", 'say "hi"', "x;y", "line\nbreak", "crème brûlée", "it's", "#1", "5|6"]
    n, separator = int(rng.integers(8, 150)), rng.choice(list(",;\t|"))
    table = {"kind": rng.choice(words, n), "amount": rng.normal(0, 3000, n).round(2), "other": rng.choice(words[:3], n)}
    table["amount"][rng.integers(1, n)] = np.nan
    marks, style = str.maketrans(",.", rng.choice([",.", ".,", " ,"])), rng.choice(["{:.2f}", "{:,.2f}", "${:,.2f}"])
    missing = rng.choice(["", "NA", "n/a", "?", "NULL", "-"])
    numbers = [missing if np.isnan(x) else style.format(x).translate(marks) for x in table["amount"]]
    quoting, ending = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), rng.choice(["\n", "\r\n"])
    writer = csv.writer(text := io.StringIO(), delimiter=separator, quoting=int(quoting), lineterminator=ending)
    writer.writerows([list(table), *zip(table["kind"], numbers, table["other"], strict=True)])
    path = saved(text.getvalue(), encoding=rng.choice(["utf-8", "utf-8-sig", "utf-16"]))
    read = morula.read(path, memory=rng.choice(["1kB", "1GB"]), categorical="kind")
    assert read.equals(pl.DataFrame(table, nan_to_null=True))


def test_loose_quoting(saved):
    assert morula.read(saved('a,b\n5" disk,1\nplain,2\n'))["a"].to_list() == ['5" disk', "plain"]
    assert morula.read(saved('a, b\n1, "x, y"\n2, z\n'))["b"].to_list() == ["x, y", "z"]
    assert morula.read(saved('a b\n1   "x y"\n 2\tz\n'))["b"].to_list() == ["x y", "z"]
    assert morula.read(saved("city\nNew York\nParis\nSan Luis Obispo\nParis\n")).shape == (4, 1)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_late_in_a_big_file(encoding, saved):
    path = saved("city,n\n" + "Paris,1\nRome,2\n" * 400_000 + "Orléans,3\n", encoding=encoding)
    assert morula.read(path)["city"][-1] == "Orléans"


@pytest.mark.parametrize("piece", [200, 1 << 23])
def test_lines_are_reported_by_number(piece, saved, monkeypatch):
    monkeypatch.setattr("morula._io.delimited._PIECE_BYTES", piece)
    above = HEADER + '"two\nlines",a,1.5,2\n' + BODY
    for line, message in [("x,a,1\n", "Line 34 has 3 cells.*`pad_rows=True`"), ("x,a,1,2,3\n", "Line 34 has 5 cells")]:
        with pytest.raises(MorulaError, match=message):
            morula.read(saved(above + line + BODY))
    assert morula.read(saved(above + "x,a,1\n" + BODY), pad_rows=True).height == 62
    with pytest.warns(MorulaWarning, match="'oops' on line 34"):
        morula.read(saved(above + "x,a,oops,2\n" + BODY))


def test_options_that_a_format_does_not_use(saved):
    options = FileOptions(sheet="Data", separator=",", header=True, memory="1GB")
    with opened(saved(CLEAN), options) as table:
        assert unused_options(options, table.source) == ["sheet"]
    with opened(saved(parquet_bytes()), options) as table:
        assert unused_options(options, table.source) == ["sheet", "separator", "header"]


def test_workbooks(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Data")
    for row in [
        ["Title"],
        [],
        [None, "kind", "tiny"],
        *([None, ["None", "NA", "x"][n % 3], n * 1.1e-12] for n in range(9)),
    ]:
        sheet.append(row)
    book.save(path := tmp_path / "book.xlsx")
    table = morula.read(path)
    assert table.columns == ["kind", "tiny"]
    assert table["kind"].to_list() == ["None", "NA", "x"] * 3
    assert table["tiny"].to_list() == pytest.approx([n * 1.1e-12 for n in range(9)], abs=0, rel=1e-14)
    assert "Read sheet 'Data' of 'Sheet', 'Data' (see `sheet=`)." in inspect(path)["notes"]
    assert morula.read(path, sheet="data").equals(morula.read(path, sheet=2))
    with pytest.raises(MorulaError, match=r"no sheet 'x'.*'Data'"):
        morula.read(path, sheet="x")
    sheet["XFD1048576"] = 1
    book.save(path)
    with pytest.raises(MorulaError, match="stray cell"):
        morula.read(path)


def test_arff(saved):
    path = saved("% c\n@relation r\n@attribute n real\n@attribute c {1,2}\n@data\n1,1\n?,2\n2,?\n", "t.arff")
    assert [(c["kind"], c["missing"]) for c in inspect(path)["columns"]] == [("numeric", 1), ("categorical", 1)]


def test_folders(tmp_path):
    for region, number in [("east", 2), ("east", 10), ("west", 1)]:
        (folder := tmp_path / "[parts]" / f"region={region}").mkdir(parents=True, exist_ok=True)
        pl.DataFrame({"n": [number + 0.5]}).write_parquet(folder / f"part.{number}.parquet")
    (folder / "_SUCCESS").touch()
    assert morula.read(tmp_path / "[parts]").rows() == [(2.5, "east"), (10.5, "east"), (1.5, "west")]


def zipped(name, content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


def parquet_bytes():
    pl.read_csv(CLEAN.encode()).write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


REFUSED = {
    "empty": (lambda: b"", "is empty"),
    "white space": (lambda: b"\n \n", "is empty"),
    "header only": (lambda: HEADER, "header but no rows.*`header=False`"),
    "binary": (lambda: np.random.default_rng(0).bytes(5000), "binary.*`encoding=` or `separator=`"),
    "cut mid-line": (lambda: CLEAN[:-9], "Line 31 has . cells.*cut short"),
    "open quote": (lambda: CLEAN + '"x,a', "Line 32.*never closes"),
    "cut gzip": (lambda: gzip.compress(CLEAN.encode())[:-20], "cut short"),
    "cut parquet": (lambda: parquet_bytes()[:-30], "cut short"),
    "cut workbook": (lambda: zipped("xl/workbook.xml", CLEAN)[:-30], "cut short"),
    "not a workbook": (lambda: zipped("word/document.xml", "x"), "a Word document"),
    "gzip bomb": (lambda: gzip.compress(b"1,1\n" * 30_000_000, 6), "unpacks to over"),
    "zip bomb": (lambda: zipped("xl/worksheets/sheet1.xml", b" " * 120_000_000), "unpacks to over"),
    "too wide": (lambda: ("1," * 20_001 + "1\n") * 3, "limit is 20,000"),
    "long cell": (lambda: HEADER + BODY * 20 + "x" * 200_000 + ",a,1,2\n", "Line 602"),
    "endless line": (lambda: b"x" * 40_000_000, "Line 1"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refusals(name, saved):
    content, message = REFUSED[name]
    with pytest.raises(MorulaError, match=message):
        morula.read(saved(content()))


FINER_KINDS = {"numeric": ["ordinal", "constant"], "categorical": ["ordinal", "multi-select"]}


def test_real_files_read_as_their_manifest_says(shared):
    for entry in json.loads((shared / "as_saved/manifest.json").read_text()).values():
        path = shared / "as_saved" / entry["file"]
        report = inspect(path)
        assert (report["rows"], len(report["columns"])) == (entry["rows"], entry["columns"])
        damaged = sum("line 171" in note for note in report["notes"])
        assert sum(column["missing"] for column in report["columns"]) == entry["missing_cells"] + 2 * damaged
        for column, (name, kind) in zip(report["columns"], entry["types"].items(), strict=True):
            assert column["name"] == (name if entry.get("header", True) else f"x{name}")
            assert column["kind"] in (kind.split()[0], *FINER_KINDS.get(kind.split()[0], ()))
        assert sum(morula.cluster(path).sizes) == entry["rows"]


@pytest.mark.parametrize("position", [0, 40_000])
def test_one_escaped_quote_takes_no_other_backslash(position, saved):
    cells = ["C:\\temp\\new", "\\\\server\\share", "end\\"] * 14_000
    lines = [f"{cell},{row % 2}" for row, cell in enumerate(cells)]
    lines.insert(position, '"say \\"hi\\", now",1')
    cells.insert(position, 'say "hi", now')
    assert morula.read(saved("\n".join(["path,n", *lines])))["path"].to_list() == cells


def test_a_file_that_escapes_its_backslashes_too(saved):
    assert morula.read(saved('a,n\n"C:\\\\new",1\n"5\\" disk",2\n'))["a"].to_list() == ["C:\\new", '5" disk']


@pytest.mark.parametrize("separator", ["\x01", "\x1f", "^"])
def test_any_given_separator(separator, saved):
    path = saved(("a,b\n" + "x,1\ny,2\n" * 30).replace(",", separator))
    assert morula.read(path, separator=separator).rows() == [("x", 1), ("y", 2)] * 30


@pytest.mark.parametrize("declared", ["date", "DATE 'yyyy-MM-dd'"])
def test_arff_dates(declared, saved):
    path = saved(f"@relation r\n@attribute 'the date' {declared}\n@data\n2020-01-02\n?\n", "t.arff")
    assert list(map(str, morula.read(path)["the date"])) == ["2020-01-02", "None"]


@pytest.mark.parametrize("encoding", ["cp1252", "cp932", "utf-16"])
def test_a_guessed_encoding_is_named_with_some_of_its_words(encoding, saved):
    words = ["東京", "大阪"] if encoding == "cp932" else ["Zürich", "Köln"]
    rows = [f"{words[row % 2]},{words[0]} {row} {words[1]},{row % 7}\n" for row in range(40)]
    path = saved("city,name,n\n" + "".join(rows), encoding=encoding)
    result = morula.cluster(path, 2)
    (note,) = (note for note in result.notes if "encoding" in note)
    assert inspect(path)["file"]["encoding"] in note
    assert [repr(word) in note for word in morula.read(path).row(0)[:2]] == [True, False]  # names stay out of a report
    assert any("encoding" in note for note in morula.assign(result.model, path).notes)
    assert not any("encoding" in note for note in inspect(path, encoding=encoding)["notes"])
