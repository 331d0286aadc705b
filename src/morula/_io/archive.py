"""A zip archive that holds one table."""

import lzma
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from morula._io.folder import is_hidden, is_other_file
from morula._io.labelled_formats import CATALOGUE_ENDING
from morula._io.text import copy_within_limit
from morula._messages import Note, some_of
from morula.errors import MorulaError

_ZIP_STARTS = (b"PK\x03\x04", b"PK\x05\x06")  # the second is that of an empty archive
_ENCRYPTED_FLAG = 1
_FILES_SHOWN = 8  # in a message

_OPEN_SPREADSHEET = b"application/vnd.oasis.opendocument.spreadsheet"
# Documents that are zip archives inside, by a member that each has.
_DOCUMENTS = {
    "word/document.xml": "a Word document",
    "ppt/presentation.xml": "a PowerPoint presentation",
    "Index/Document.iwa": "a Numbers, Pages or Keynote document",
    "META-INF/manifest.xml": "an OpenDocument text, drawing or presentation",
}


def is_zip(start: bytes) -> bool:
    return start.startswith(_ZIP_STARTS)


def extract_table(path: Path, folder: Path, limit: int) -> tuple[Path, list[Note]] | None:
    """Copy an archive's table, of up to `limit` bytes, into a folder. None if the archive is itself a workbook."""
    try:
        with zipfile.ZipFile(path) as archive:
            if _is_workbook(archive):
                return None
            _refuse_documents(archive)
            return _extract(archive, folder, limit)
    except NotImplementedError:
        raise MorulaError("It is a zip archive with a rare kind of compression. Unpack it first.") from None
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, UnicodeError) as error:
        raise MorulaError(f"It is a zip archive or an xlsx workbook that is damaged or cut short ({error}).") from None


def _is_workbook(archive: zipfile.ZipFile) -> bool:
    names = {name.replace("\\", "/").lower() for name in archive.namelist()}
    if any(name.startswith(("xl/workbook", "xl/worksheets/")) for name in names):
        return True
    if "mimetype" not in archive.namelist() or archive.getinfo("mimetype").flag_bits & _ENCRYPTED_FLAG:
        return False
    with archive.open("mimetype") as file:
        return file.read(len(_OPEN_SPREADSHEET)) == _OPEN_SPREADSHEET


def _refuse_documents(archive: zipfile.ZipFile) -> None:
    for name in archive.namelist():
        if name in _DOCUMENTS:
            raise MorulaError(f"It is {_DOCUMENTS[name]}, which morula does not read. Save its table as CSV or xlsx.")


def _extract(archive: zipfile.ZipFile, folder: Path, limit: int) -> tuple[Path, list[Note]]:
    files = [member for member in archive.infolist() if _is_visible_file(member)]
    tables = [member for member in files if not is_other_file(_path_of(member))]
    if not tables:
        raise MorulaError("It is a zip archive that holds no table.")
    if len(tables) > 1:
        names = some_of([member.filename for member in tables], _FILES_SHOWN)
        raise MorulaError(f"It is a zip archive of several files: {names}. Unpack it, and give one or their folder.")

    (table,) = tables
    catalogues = [member for member in files if _path_of(member).suffix.lower() == CATALOGUE_ENDING]
    for member in (*catalogues, table):
        if member.flag_bits & _ENCRYPTED_FLAG:
            raise MorulaError("It is a zip archive with a password. Unpack it first.")
        target = folder / _path_of(member).name  # never its folders, which may lead anywhere
        with archive.open(member) as source:
            copy_within_limit(source, target, limit)
        limit -= target.stat().st_size

    notes = []
    if unread := [member.filename for member in files if member is not table and member not in catalogues]:
        notes.append(
            Note("file", f"Read {table.filename!r} from the archive, and not {some_of(unread, _FILES_SHOWN)}.")
        )
    return target, notes


def _path_of(member: zipfile.ZipInfo) -> PurePosixPath:
    """Some Windows programs write backslashes, and a colon would name a drive there."""
    return PurePosixPath(member.filename.replace("\\", "/").replace(":", "_"))


def _is_visible_file(member: zipfile.ZipInfo) -> bool:
    if member.filename.endswith(("/", "\\")):
        return False
    return not any(is_hidden(name) for name in _path_of(member).parts if name != "..")
