"""Unpacking and decoding, so that the readers of text get UTF-8 on disk."""

import gzip
import zlib
from pathlib import Path
from typing import IO

from morula._limits import ALWAYS_UNPACKED_BYTES, MAX_UNPACKED_RATIO
from morula.errors import MorulaError

UTF_8 = ("ascii", "utf-8", "utf-8-sig")

_GZIP_START = b"\x1f\x8b"
_CHUNK_SIZE = 1 << 20  # bytes or characters that are copied at a time
_EVIDENCE_BYTES = 32_000_000  # for chardet, which holds them all at once and takes as long over them as the parser


def is_gzip(start: bytes) -> bool:
    return start.startswith(_GZIP_START)


def unpacked_limit(packed: Path) -> int:
    """The most bytes that a file may unpack to."""
    return max(ALWAYS_UNPACKED_BYTES, MAX_UNPACKED_RATIO * packed.stat().st_size)


def unpack(packed: Path, target: Path, limit: int) -> Path:
    try:
        with gzip.open(packed) as source:
            copy_within_limit(source, target, limit)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise MorulaError(f"The gzip data is damaged or cut short ({error}).") from None
    return target


def copy_within_limit(source: IO[bytes] | gzip.GzipFile, target: Path, limit: int) -> None:
    with target.open("wb") as out:
        while chunk := source.read(_CHUNK_SIZE):
            out.write(chunk)
            if out.tell() > limit:
                raise MorulaError(f"It unpacks to over {limit:,} bytes, the limit for its size. Unpack it first.")


def detect_encoding(path: Path, separator: str | None) -> str:
    import chardet

    with path.open("rb") as file:
        start = file.read(min(path.stat().st_size, _EVIDENCE_BYTES) + 1)
    if separator and not separator.isprintable():  # such as Hive's control-A, which would pass for binary data
        start = start.replace(separator.encode(), b"\t")
    # Nobody saves a table in UTF-7, and a phone number such as +12025550101 looks like it.
    guess = chardet.detect(start, max_bytes=_EVIDENCE_BYTES, prefer_superset=False, exclude_encodings=["utf-7"])
    encoding = guess["encoding"]
    if encoding is None:
        raise MorulaError(
            "It holds binary data, not a table. morula reads CSV and other text, JSON, xlsx, Parquet, SPSS, Stata, "
            "SAS and ARFF. If it is text, give `encoding=` or `separator=`."
        )
    return encoding.lower()


def as_utf8(path: Path, encoding: str, target: Path) -> Path:
    try:
        with (
            path.open(encoding=encoding, newline="") as source,
            target.open("w", encoding="utf-8", newline="") as out,
        ):
            while text := source.read(_CHUNK_SIZE):
                out.write(text)
    except (UnicodeError, LookupError) as error:
        raise MorulaError(f"It cannot be read as {encoding} ({error}). Give its encoding with `encoding=`.") from None
    return target
