"""The file formats of SPSS, Stata and SAS: how each is recognised, checked for completeness, and parsed."""

import codecs
import io
import mmap
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from morula._io.programs import SAS, SPSS, STATA, Program
from morula.errors import MorulaError

CATALOGUE_ENDING = ".sas7bcat"  # of the file in which SAS keeps value labels

_PORTABLE_HEADER_BYTES = 600
_TAIL_BYTES = 200  # in which a file's end mark is looked for
_SAS_START = bytes(12) + b"\xc2\xea\x81\x60\xb3\x14\x11\xcf"
# Before Stata 13: the version, the byte order and a 1. Sizes follow, whose zero bytes no text holds.
_STATA_START = re.compile(rb"<stata_dta><header>|[\x66-\x73][\x01\x02]\x01.{0,6}\x00", re.DOTALL)
_TRANSPORT_HEADER = b"HEADER RECORD*******"
_TRANSPORT_RECORD_BYTES = 80
_TRANSPORT_ROW_COUNT = slice(48, 63)  # in the record before the rows. Only version 8 may fill it.
_ICONV_NAMES = {"mac-roman": "macintosh", "utf-8-sig": "utf-8"}


class LabelledFormat(NamedTuple):
    name: str
    program: Program
    matches: Callable[[bytes], bool]
    reader: str  # the function of pyreadstat
    # For formats in which the library may take a cut for the end. It gets the path and the library's metadata.
    is_complete: Callable[[Path, Any], bool] = lambda path, metadata: True
    # For a format whose rows the library is slow to pass over: a copy of the file with only some rows.
    excerpt: Callable[[Path, Any, int, int], io.BytesIO] | None = None
    takes_encoding: bool = True
    takes_user_missing: bool = True

    def parse(self, path: Path | io.BytesIO, encoding: str | None, **options: Any) -> tuple[dict[str, list[Any]], Any]:
        """The cells by column, as they are stored, and the library's metadata."""
        if self.takes_user_missing:
            options["user_missing"] = True
        # The library misses many formats of dates, and wraps a time at 24 hours.
        options["disable_datetime_conversion"] = True
        return _parse(self.program, self.reader, path, encoding if self.takes_encoding else None, options)

    def parse_rows(
        self, path: Path, encoding: str | None, metadata: Any, start: int, n_rows: int
    ) -> tuple[dict[str, list[Any]], Any]:
        if self.excerpt is None:
            return self.parse(path, encoding, row_offset=start, row_limit=n_rows)
        return self.parse(self.excerpt(path, metadata, start, n_rows), encoding, row_limit=n_rows)


def catalogue_beside(table: Path) -> Path | None:
    """The SAS catalogue with the table's own stem, or else the one for its whole folder."""
    stem = Path(table.name.removesuffix(".gz")).stem
    catalogues = {path.name.lower(): path for path in table.parent.glob("*.[sS][aA][sS]7*")}
    return catalogues.get(stem.lower() + CATALOGUE_ENDING) or catalogues.get("formats" + CATALOGUE_ENDING)


def read_catalogue(path: Path, encoding: str | None) -> dict[str, dict[Any, str]]:
    """Value labels, by the name of their format."""
    try:
        _, metadata = _parse(SAS, "read_sas7bcat", path, encoding, {})
    except MorulaError as error:
        raise MorulaError(f"{path.name}, which holds its value labels: {error}") from None
    return dict(metadata.value_labels)


def _parse(
    program: Program, reader: str, path: Path | io.BytesIO, encoding: str | None, options: dict[str, Any]
) -> tuple[dict[str, list[Any]], Any]:
    library = program.library("Reading")
    if encoding is not None:
        options = options | {"encoding": _iconv_name(encoding)}
    try:
        cells, metadata = getattr(library, reader)(path, output_format="dict", **options)
    except (library.ReadstatError, library.PyreadstatError, ValueError, OverflowError, LookupError, TypeError) as error:
        if isinstance(error, UnicodeError) or re.search("encoding|character set", str(error)):
            raise MorulaError(f"Its text cannot be decoded ({error}). Give its encoding with `encoding=`.") from None
        raise MorulaError(f"The {program.name} data is damaged or cut short ({error}).") from None
    return cells, metadata


def _iconv_name(encoding: str) -> str:
    """The library takes iconv's names for encodings, which differ from Python's, such as latin-1."""
    try:
        name = codecs.lookup(encoding).name
    except LookupError:
        return encoding
    return _ICONV_NAMES.get(name, name.replace("_", "-"))


def _is_sav(start: bytes) -> bool:
    return start.startswith((b"$FL2@(#)", b"$FL3@(#)"))


def _is_portable(start: bytes) -> bool:
    """Its signature, version and the length of its date follow a table of characters, in lines of 80."""
    return b"SPSSPORTA8/" in start[:_PORTABLE_HEADER_BYTES].translate(None, b"\r\n")


def _is_stata(start: bytes) -> bool:
    return _STATA_START.match(start) is not None


def _is_sas(start: bytes) -> bool:
    return start.startswith(_SAS_START)


def _is_transport(start: bytes) -> bool:
    return start.startswith(_TRANSPORT_HEADER + b"LIB")


def _tail(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _TAIL_BYTES))
        return file.read()


def _portable_is_complete(path: Path, metadata: Any) -> bool:
    return _tail(path).rstrip(b" \r\n\x1a\x00").endswith(b"Z")


def _stata_is_complete(path: Path, metadata: Any) -> bool:
    with path.open("rb") as file:
        has_tags = file.read(1) == b"<"
    return not has_tags or b"</stata_dta>" in _tail(path)


def _transport_is_complete(path: Path, metadata: Any) -> bool:
    """It may not count its rows. But only blanks may follow the last, and they fill a record."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        rows_start, rows_end, row_bytes = _transport_layout(content, metadata)
        if content.find(_TRANSPORT_HEADER + b"MEMB", rows_start) >= 0:
            raise MorulaError("It is a SAS transport file with several tables. Export one of them alone.")
        n_left_over = (len(content) - rows_start) % row_bytes
        left_over = content[len(content) - n_left_over :]
        ends_with_record = len(content) % _TRANSPORT_RECORD_BYTES == 0
        return ends_with_record and rows_end <= len(content) and not left_over.strip(b" \x00")


def _transport_excerpt(path: Path, metadata: Any, start: int, n_rows: int) -> io.BytesIO:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        rows_start, rows_end, row_bytes = _transport_layout(content, metadata)
        begin = rows_start + start * row_bytes
        end = begin + n_rows * row_bytes
        if end >= rows_end - _TRANSPORT_RECORD_BYTES:
            return io.BytesIO(content[:rows_start] + content[begin:rows_end])
        # Blank rows at the end would be taken for padding, so a filled row follows, which is not read.
        return io.BytesIO(content[:rows_start] + content[begin:end] + b"A" * row_bytes)


def _transport_layout(content: mmap.mmap, metadata: Any) -> tuple[int, int, int]:
    """The bytes at which the rows start and end, and the bytes of each."""
    rows_start = content.find(_TRANSPORT_HEADER + b"OBS") + _TRANSPORT_RECORD_BYTES
    row_bytes = max(1, sum(metadata.variable_storage_width.values()))
    count = content[rows_start - _TRANSPORT_RECORD_BYTES : rows_start][_TRANSPORT_ROW_COUNT].strip()
    n_rows = int(count) if count.isdigit() else 0
    return rows_start, rows_start + n_rows * row_bytes if n_rows else len(content), row_bytes


LABELLED_FORMATS = (
    LabelledFormat("SPSS", SPSS, _is_sav, "read_sav"),
    LabelledFormat(
        "SPSS portable",
        SPSS,
        _is_portable,
        "read_por",
        _portable_is_complete,
        takes_encoding=False,
        takes_user_missing=False,
    ),
    LabelledFormat("Stata", STATA, _is_stata, "read_dta", _stata_is_complete),
    LabelledFormat("SAS", SAS, _is_sas, "read_sas7bdat"),
    LabelledFormat(
        "SAS transport",
        SAS,
        _is_transport,
        "read_xport",
        _transport_is_complete,
        _transport_excerpt,
        takes_user_missing=False,
    ),
)
