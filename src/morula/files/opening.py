"""Whatever a user passes as a table, as a source and a place to work on it."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from morula.blocks.cluster import OnCluster
from morula.blocks.disk import OnDisk
from morula.blocks.shelf import Backend, InMemory
from morula.blocks.threads import thread_count
from morula.errors import MorulaError
from morula.files import parquet
from morula.files.arff import read_arff
from morula.files.dask_frame import dask_source, is_dask_frame
from morula.files.delimited import read_delimited
from morula.files.options import FileOptions
from morula.files.text import as_utf8, detect_encoding, unpack
from morula.files.workbook import read_workbook
from morula.table.objects import source_of
from morula.table.source import Source

_TEXT_GROWTH = 6  # bytes in memory for each byte of delimited text
_BYTES_A_THREAD = 100_000_000
_ARFF = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s*%[^\n]*\n)*\s*@relation\s", re.IGNORECASE)


class Opened(NamedTuple):
    source: Source
    backend: Backend
    in_memory: bool


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


@contextmanager
def opened(
    data: Any, options: FileOptions | None = None, n_jobs: int | None = None, client: Any = None
) -> Iterator[Opened]:
    """A path ("-" is standard input) or an object. Scratch copies last until the block ends."""
    threads = thread_count(n_jobs)
    if is_dask_frame(data):
        source, client = dask_source(data, client)
        yield Opened(source, InMemory(threads) if client is None else OnCluster(client, threads), client is None)
    elif not is_path(data):
        yield Opened(source_of(data), InMemory(threads) if client is None else OnCluster(client, threads), True)
    else:
        with ExitStack() as stack:
            name = "standard input" if data == "-" else os.fspath(data)
            try:
                table = _Opener(options or FileOptions(), threads, client, stack).open(data)
            except MorulaError as error:
                raise MorulaError(f"Cannot read {name}: {error}") from None
            except OSError as error:
                raise MorulaError(f"Cannot read {name}: {error.strerror or error}.") from None
            yield table


class _Opener:
    def __init__(self, options: FileOptions, threads: int, client: Any, stack: ExitStack) -> None:
        self.options, self.threads, self.client, self.stack = options, threads, client, stack
        self.facts: dict[str, str] = {}

    def open(self, data: Any) -> Opened:
        path = Path(data).expanduser().absolute()
        if data == "-" or not (path.is_file() or path.is_dir()):  # a pipe can be read only once
            with ExitStack() as files:
                stream = sys.stdin.buffer if data == "-" else files.enter_context(path.open("rb"))
                shutil.copyfileobj(stream, files.enter_context((path := self._scratch()).open("wb")))
        table = self._folder(path) if path.is_dir() else self._file(path)
        return table._replace(source=replace(table.source, facts=self.facts | table.source.facts))

    def _scratch(self) -> Path:
        return Path(self.stack.enter_context(tempfile.TemporaryDirectory(prefix="morula-"))) / "input"

    def _place_for(self, size: int) -> tuple[Backend, bool]:
        if self.client is not None:
            return OnCluster(self.client, self.threads), False
        if size <= self.options.budget:
            return InMemory(self.threads), True
        return OnDisk(max(1, min(self.threads, self.options.budget // _BYTES_A_THREAD))), False

    def _folder(self, folder: Path) -> Opened:
        # As Spark and Dask write them: names that start with _ or . are not data.
        paths = [p for p in folder.rglob("*") if not any(n[0] in "._" for n in p.relative_to(folder).parts)]
        paths = sorted((path for path in paths if path.is_file()), key=_natural_order)
        parts = [path for path in paths if path.suffix.lower() in (".parquet", ".pq", ".parq", "")]
        texts = [path for path in paths if path.suffix.lower() in (".csv", ".tsv", ".gz")]
        if bool(parts) == bool(texts):
            raise MorulaError("A folder must hold either Parquet files or CSV files.")
        if parts:
            return self._parquet(parts, folder)
        backend, keep = self._place_for(sum(path.stat().st_size for path in texts) * _TEXT_GROWTH)
        return Opened(joined_sources({p.name: self._part(p, backend, keep) for p in texts}), backend, keep)

    def _part(self, path: Path, backend: Backend, keep: bool) -> Source:
        try:
            return read_delimited(self._utf8(self._unpacked(path)), self.options, backend, keep=keep)
        except MorulaError as error:
            raise MorulaError(f"{path.name}: {error}") from None

    def _file(self, path: Path) -> Opened:
        path = self._unpacked(path)
        start = _start_of(path)
        if not start:
            raise MorulaError("It is empty.")
        if start.startswith(b"PAR1") and not start[4:5].isalnum():
            return self._parquet([path], path.parent)
        if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            self.facts["format"] = "workbook"
            return Opened(read_workbook(path, self.options), self._place_for(0)[0], True)
        path = self._utf8(path)
        if _ARFF.match(_start_of(path)):
            self.facts["format"] = "ARFF"
            return Opened(read_arff(path), self._place_for(0)[0], True)
        backend, keep = self._place_for(path.stat().st_size * _TEXT_GROWTH)
        return Opened(read_delimited(path, self.options, backend, keep=keep), backend, keep)

    def _parquet(self, paths: list[Path], root: Path) -> Opened:
        self.facts["format"] = "Parquet"
        files = parquet.describe_files(paths, root)
        backend, keep = self._place_for(parquet.unpacked_bytes(files))
        return Opened(parquet.read_parquet(files, keep=keep), backend, keep)

    def _unpacked(self, path: Path) -> Path:
        if not _start_of(path).startswith(b"\x1f\x8b"):
            return path
        self.facts["compression"] = "gzip"
        return unpack(path, self._scratch())

    def _utf8(self, path: Path) -> Path:
        encoding = self.options.encoding or detect_encoding(path)
        self.facts |= {"format": "text", "encoding": encoding}
        return path if encoding in ("ascii", "utf-8", "utf-8-sig") else as_utf8(path, encoding, self._scratch())


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1 << 16)


def _natural_order(path: Path) -> list[tuple[int, str]]:
    """part.2 before part.10"""
    return [(int(number or 0), text) for text, number in re.findall(r"(\D+)|(\d+)", str(path))]


def joined_sources(sources: dict[str, Source]) -> Source:
    (first_name, first), *_ = sources.items()
    for name, source in sources.items():
        if source.names != first.names:
            different = sorted(set(source.names) ^ set(first.names))
            raise MorulaError(f"{name} and {first_name} differ in their columns: {different or 'another order'}.")
    parts = [part for source in sources.values() for part in source.parts]
    notes = [f"{name}: {note}" for name, source in sources.items() for note in source.notes]
    return Source(first.names, parts, first.named, decimal=first.decimal, notes=notes, facts=first.facts)
