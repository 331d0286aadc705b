import gzip
import io
import zipfile

import pytest
from polars.testing import assert_frame_equal

import morula
from morula import MorulaError, MorulaWarning
from tests.conftest import two_groups

TABLE = two_groups(30)
CSV = TABLE.write_csv().encode()


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


@pytest.mark.parametrize("writer", ["write_csv", "write_excel", "write_parquet", "write_ndjson"])
def test_the_table_of_an_archive_is_read_as_it_would_be_alone(writer, tmp_path, saved):
    getattr(TABLE, writer)(tmp_path / "t.xlsx")
    members = {"d/": "", "d/t": (tmp_path / "t.xlsx").read_bytes(), "__MACOSX/d/._t": "x", "d/.DS_Store": "x"}
    with pytest.warns(MorulaWarning, match="Read 'd/t' from the archive, and not 'README.txt'"):
        inside = morula.read(saved(zipped(members | {"README.txt": "About"})))
    assert_frame_equal(inside, morula.read(tmp_path / "t.xlsx"))


@pytest.mark.parametrize("members", [{"t.csv.gz": gzip.compress(CSV)}, {"../../t.csv": CSV}, {"d\\t.csv": CSV}])
def test_other_members(members, saved):
    assert morula.read(saved(zipped(members))).shape == TABLE.shape


def with_password(content):
    flags = content.index(b"PK\x01\x02") + 8
    return content[:flags] + b"\x01" + content[flags + 1 :]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped({"a.csv": CSV, "b.csv": CSV}), "several files: 'a.csv', 'b.csv'"),
        (zipped({}), "holds no table"),
        (zipped({"README.md": "About"}), "holds no table"),
        (zipped({"word/document.xml": ""}), "a Word document"),
        (zipped({"t.csv": CSV})[:-30], "damaged or cut short"),
        (with_password(zipped({"t.csv": CSV})), "password"),
        (zipped({"a.zip": zipped({"b.zip": zipped({"t.csv": CSV})})}), "more than 2 times"),
        (zipped({"a.gz": gzip.compress(bytes(2_000_000))}), "unpacks to over"),
        (zipped({"t.csv": bytes(2_000_000)}), "unpacks to over"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_archives(content, message, saved, monkeypatch):
    monkeypatch.setattr("morula._io.text.ALWAYS_UNPACKED_BYTES", 10_000)
    with pytest.raises(MorulaError, match=message):
        morula.read(saved(content))
