"""Whatever a user passes as a table, as a source and a place to work on it."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from morula._blocks.forks import require_polars_threads
from morula._blocks.local import Backend, DiskBackend, MemoryBackend
from morula._blocks.remote import DaskBackend
from morula._blocks.threads import thread_count
from morula._io.arff import read_arff
from morula._io.delimited import read_delimited
from morula._io.delta import copy_live_rows
from morula._io.folder import DELTA_LOG, joined, list_folder
from morula._io.inputs import InputFile, input_files, is_path
from morula._io.known import Known
from morula._io.options import FileOptions, NoRowsError
from morula._io.parquet import ParquetFile, describe_parquet, read_parquet
from morula._io.text import UTF_8, as_utf8, detect_encoding, unpack
from morula._io.workbook import read_workbook
from morula._messages import Note, some_of, warn
from morula._table.dask_rows import dask_source, is_dask_frame
from morula._table.frames import source_of
from morula._table.options import ColumnOptions
from morula._table.source import Source
from morula._table.table import Table, build_table
from morula.errors import MorulaError

_TEXT_GROWTH = 6  # bytes in memory for each byte of delimited text
_BYTES_A_THREAD = 100_000_000
_ARFF = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s*%[^\n]*\n)*\s*@relation\s", re.IGNORECASE)


class Opened(NamedTuple):
    source: Source
    backend: Backend
    in_memory: bool
    inputs: tuple[InputFile, ...] = ()


@contextmanager
def opened(
    data: Any, options: FileOptions | None = None, n_jobs: int | None = None, client: Any = None, *, copy: bool = False
) -> Iterator[Opened]:
    """A path ("-" is standard input) or an object. Scratch copies last until the block ends.

    With `copy`, later changes to an object do not reach the source.
    """
    threads = thread_count(n_jobs)
    if not _is_array_of_numbers(data):
        require_polars_threads()
    if is_dask_frame(data):
        source, client = dask_source(data, client)
        yield Opened(source, MemoryBackend(threads) if client is None else DaskBackend(client, threads), client is None)
    elif not is_path(data):
        yield Opened(
            source_of(data, copy=copy), MemoryBackend(threads) if client is None else DaskBackend(client, threads), True
        )
    else:
        with ExitStack() as stack:
            with _naming(f"Cannot read {'standard input' if data == '-' else os.fspath(data)}"):
                table = _Opener(options or FileOptions(), threads, client, stack).open(data)
            yield table


def _is_array_of_numbers(data: Any) -> bool:
    if isinstance(data, Source):
        return data.matrix_kind in "biuf"
    return type(data) is np.ndarray and data.dtype.kind in "biuf"


@contextmanager
def _naming(subject: str) -> Iterator[None]:
    try:
        yield
    except MorulaError as error:
        raise MorulaError(f"{subject}: {error}") from None
    except OSError as error:
        raise MorulaError(f"{subject}: {error.strerror or error}.") from None


class _File(NamedTuple):
    """Unpacked, decoded and recognised, but not yet read."""

    path: Path
    facts: dict[str, str]
    parquet: ParquetFile | None = None

    @property
    def bytes_in_memory(self) -> int:
        """0 for the formats that cannot be streamed."""
        if self.parquet is not None:
            return self.parquet.unpacked_bytes
        return self.path.stat().st_size * _TEXT_GROWTH if self.facts["format"] == "text" else 0


class _Opener:
    def __init__(self, options: FileOptions, threads: int, client: Any, stack: ExitStack) -> None:
        self.options, self.threads, self.client, self.stack = options, threads, client, stack

    def open(self, data: Any) -> Opened:
        path, inputs = Path(data).expanduser().absolute(), input_files(data)
        if data == "-" or not (path.is_file() or path.is_dir()):  # a pipe can be read only once
            with ExitStack() as files:
                stream = sys.stdin.buffer if data == "-" else files.enter_context(path.open("rb"))
                shutil.copyfileobj(stream, files.enter_context((path := self._scratch()).open("wb")))
            inputs += (InputFile.piped_into(path),)
        if path.is_dir() and not (path / DELTA_LOG).is_dir():
            return self._folder(path)._replace(inputs=inputs)
        file = self._recognised(path)
        backend, keep = self._place_for(file.bytes_in_memory)
        source = self._read(file, self.options, backend, keep)
        return Opened(source, backend, keep or not file.bytes_in_memory, inputs)

    def _scratch(self) -> Path:
        return Path(self.stack.enter_context(tempfile.TemporaryDirectory(prefix="morula-"))) / "input"

    def _place_for(self, size: int) -> tuple[Backend, bool]:
        if self.client is not None:
            return DaskBackend(self.client, self.threads), False
        if size <= self.options.budget:
            return MemoryBackend(self.threads), True
        return DiskBackend(max(1, min(self.threads, self.options.budget // _BYTES_A_THREAD))), False

    def _folder(self, folder: Path) -> Opened:
        paths, notes = list_folder(folder)
        files: dict[Path, _File] = {}
        for path in paths:
            with _naming(path.relative_to(folder).as_posix()), suppress(NoRowsError):
                files[path.relative_to(folder)] = self._recognised(path)
        backend, keep = self._place_for(sum(file.bytes_in_memory for file in files.values()))
        sources, options = {}, self.options
        # The largest file shows best which row is the header, so it tells the others.
        for path in sorted(files, key=lambda path: -files[path].bytes_in_memory):
            with _naming(path.as_posix()), suppress(NoRowsError):
                sources[path] = self._read(files[path], options, backend, keep)
                if options.known is None and sources[path].named:
                    options = replace(options, known=Known(sources[path].names))
        if not sources:
            raise MorulaError("It has no rows.")
        source = joined({path: sources[path] for path in files if path in sources})
        if empty := [path.name for path in paths if path.relative_to(folder) not in sources]:
            notes.append(Note("file", f"No rows in {some_of(empty, 8)}."))
        return Opened(replace(source, notes=notes + source.notes), backend, keep)

    def _recognised(self, path: Path) -> _File:
        """By the content, whatever the name."""
        if path.is_dir():
            path = copy_live_rows(path, self._scratch())
            return _File(path, {"format": "Delta"}, describe_parquet(path))
        if not path.is_file():
            raise MorulaError("It is not a regular file, or is a link to nothing.")
        facts = {}
        if _start_of(path).startswith(b"\x1f\x8b"):
            path, facts = unpack(path, self._scratch()), {"compression": "gzip"}
        start = _start_of(path)
        if not start:
            raise NoRowsError("It is empty.")
        if start.startswith(b"PAR1") and not start[4:5].isalnum():
            return _File(path, facts | {"format": "Parquet"}, describe_parquet(path))
        if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            return _File(path, facts | {"format": "workbook"})
        encoding = self.options.encoding or detect_encoding(path, self.options.separator)
        if encoding not in UTF_8:
            path = as_utf8(path, encoding, self._scratch())
        return _File(path, facts | {"format": "ARFF" if _ARFF.match(_start_of(path)) else "text", "encoding": encoding})

    def _read(self, file: _File, options: FileOptions, backend: Backend, keep: bool) -> Source:
        if file.parquet is not None:
            if not file.parquet.rows:
                raise NoRowsError("It has no rows.")
            source = read_parquet(file.parquet, keep=keep)
        elif file.facts["format"] == "workbook":
            source = read_workbook(file.path, options)
        elif file.facts["format"] == "ARFF":
            source = read_arff(file.path)
        else:
            source = read_delimited(file.path, options, backend, keep=keep)
        encoding = file.facts.get("encoding", "utf-8")
        guessed = () if encoding in UTF_8 or options.encoding else (encoding,)
        return replace(source, facts=file.facts | source.facts, guessed_encodings=guessed)


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1 << 16)


def read_table(
    data: Any, options_for: Callable[[Source], ColumnOptions], n_jobs: int | None = None, sample_weight: Any = None
) -> Table:
    """Open and type a table, and warn of how it was read. For callers that need its cells no further."""
    with opened(data, n_jobs=n_jobs) as (source, backend, _, inputs):
        table = build_table(source, options_for(source), backend, sample_weight)
    warn(table.notes)
    return replace(table, inputs=inputs)
