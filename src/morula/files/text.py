"""Any text file as UTF-8 on disk, and its dialect."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from morula.errors import MorulaError
from morula.limits import ALWAYS_UNPACKED_BYTES, MAX_UNPACKED_RATIO

_WINDOW = 1 << 20
_EVIDENCE_BYTES = 200_000
_SEPARATORS = [",", ";", "\t", "|", " "]


class Dialect(NamedTuple):
    separator: str  # " " stands for any run of white space
    quote: str = '"'
    escape: str | None = None

    def rows(self, text: str) -> Iterator[tuple[int, list[str]]]:
        """Each record's cells, after the line on which it starts (from 0)."""
        lines: Iterator[str] = io.StringIO(text, newline="")
        if self.separator == " ":
            lines = (line.strip().replace("\t", " ") + "\n" for line in lines)
        reader = csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=True,
        )
        start = 0
        try:
            for cells in reader:
                yield start, cells
                start = reader.line_num
        except csv.Error as error:
            raise LineError(start, f"has a quote that never closes, or a cell that is too long ({error})") from None

    def __str__(self) -> str:
        return {" ": "whitespace", "\t": "tab"}.get(self.separator, self.separator)


class LineError(Exception):
    """Its arguments are a line, counted from the start of the text that was parsed, and what is wrong there."""


def unpack(packed: Path, target: Path) -> Path:
    limit = max(ALWAYS_UNPACKED_BYTES, MAX_UNPACKED_RATIO * packed.stat().st_size)
    try:
        with gzip.open(packed) as source, target.open("wb") as out:
            while window := source.read(_WINDOW):
                if out.write(window) and out.tell() > limit:
                    raise MorulaError(f"It unpacks to over {limit:,} bytes, the limit for its size. Unpack it first.")
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise MorulaError(f"The gzip data is damaged or cut short ({error}).") from None
    return target


def detect_encoding(path: Path) -> str:
    """The library is shown the start of the file and, from all of the rest, the places that are not ASCII."""
    import chardet

    with path.open("rb") as file:
        evidence = bytearray(file.read(4096))
        evidence += b"" if b"\0" in evidence else file.readline(_WINDOW)
        while b"\0" not in evidence and len(evidence) < _EVIDENCE_BYTES:
            if not (window := file.read(1 << 16) + file.readline(_WINDOW)):
                break
            for line in [] if window.isascii() else window.splitlines(keepends=True):
                if len(evidence) < _EVIDENCE_BYTES and not line.isascii():
                    evidence += line
    encoding = chardet.detect(evidence, max_bytes=len(evidence), prefer_superset=False)["encoding"]
    if encoding is None:
        raise MorulaError("It holds binary data, not a table. morula reads CSV and other text, xlsx, ARFF and Parquet.")
    return encoding.lower()


def as_utf8(path: Path, encoding: str, target: Path) -> Path:
    try:
        with (
            path.open(encoding=encoding, newline="") as source,
            target.open("w", encoding="utf-8", newline="") as out,
        ):
            while text := source.read(_WINDOW):
                out.write(text)
    except (UnicodeError, LookupError) as error:
        raise MorulaError(f"It cannot be read as {encoding} ({error}). Give its encoding with --encoding.") from None
    return target


def detect_dialect(head: str, given: str | None) -> Dialect:
    import clevercsv

    separator = {"tab": "\t", "\\t": "\t", "whitespace": " "}.get(given or "", given)
    if separator is not None and (len(separator) != 1 or not separator.isascii() or separator in '"\r\n'):
        raise MorulaError(f"The separator is one character, 'tab' or 'whitespace', not {given!r}.")
    if told := re.match(r'"?sep=([,;|\t])', head):
        separator = separator or told[1]
    lines = [line for line in head.splitlines()[:60] if line.strip()]
    sample = "\n".join(line[:1000] for line in lines[: max(8, 6000 // (1 + len(lines[-1])))])
    candidates = [separator] if separator else _even_separators(head)
    found = clevercsv.Detector().detect(sample, delimiters=candidates) if len(candidates) > 1 or "'" in sample else None
    separator = found.delimiter if found and found.delimiter in candidates else candidates[0]
    single = bool(found and found.quotechar == "'" and f"{separator}'" in sample and '"' not in sample)
    escaped = re.search(rf'[^\\]\\"[^{re.escape(separator)}"\r\n]', head) is not None and '""' not in head
    dialect = Dialect(separator, "'" if single else '"', "\\" if escaped else None)
    if separator == "\t" and not given and _evenness(Dialect(" "), head) == 1 > _evenness(dialect, head):
        return Dialect(" ")  # columns lined up with extra tabs
    return dialect


def _even_separators(head: str) -> list[str]:
    """Those that cut the most lines into the same number of cells. White space has to do so for nearly all."""
    evenness = {mark: _evenness(Dialect(mark), head) for mark in _SEPARATORS if mark in head}
    marks = {mark: share for mark, share in evenness.items() if mark != " " and share > 0.3}
    if not marks:
        return [" "] if evenness.get(" ", 0) > 0.9 else [","]
    if evenness.get(" ", 0) == 1 > max(marks.values()) and set(marks) == {","}:
        return [" "]
    return sorted((mark for mark in marks if marks[mark] == max(marks.values())), key=lambda mark: mark == ",")


def _evenness(dialect: Dialect, head: str) -> float:
    try:
        widths = Counter(len(cells) for _, cells in dialect.rows(head) if cells)
    except LineError:
        return 0.0
    return max((count for width, count in widths.items() if width > 1), default=0) / max(widths.total(), 1)
