"""Whatever a user passes as a table, as a source of cells and a backend to work on them.

To read another format, write a module that recognises and reads it, and add an entry to `FORMATS`.
"""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from morula._blocks.forks import require_polars_threads
from morula._blocks.local import Backend, DiskBackend, MemoryBackend
from morula._blocks.remote import DaskBackend
from morula._blocks.threads import thread_count
from morula._io.archive import extract_table, is_zip
from morula._io.arff import is_arff, read_arff
from morula._io.delimited import DelimitedFile
from morula._io.delta import copy_live_rows, is_delta_table
from morula._io.folder import list_folder
from morula._io.inputs import FoundFile, InputFile, input_files, is_path
from morula._io.json_records import is_json, open_json
from morula._io.known import Known
from morula._io.labelled import open_labelled
from morula._io.labelled_formats import LABELLED_FORMATS
from morula._io.options import FileOptions, NoRowsError
from morula._io.parquet import is_parquet, open_parquet
from morula._io.partitions import FACT_SEPARATOR, concat_sources
from morula._io.text import UTF_8, as_utf8, detect_encoding, is_gzip, unpack, unpacked_limit
from morula._io.workbook import is_workbook, read_workbook
from morula._limits import MAX_PACKED_LAYERS
from morula._messages import Note, some_of, warn
from morula._table.dask_rows import dask_source, is_dask_frame
from morula._table.frames import source_of
from morula._table.options import ColumnOptions
from morula._table.source import Source
from morula._table.table import Table, build_table
from morula.errors import MorulaError

_START_BYTES = 1 << 16  # of a file, by which its format is recognised
_BYTES_PER_THREAD = 100_000_000  # of the memory budget, for each thread that streams a file
_FILES_SHOWN = 8  # in a note
_NUMERIC_KINDS = "biuf"  # NumPy's letters for booleans, integers and floats


class TableFile(Protocol):
    """A file whose format is known, and whose rows are not yet read."""

    @property
    def bytes_in_memory(self) -> int:
        """Roughly what its cells would take, to decide whether to stream them. 0 if they cannot be streamed."""

    def read(self, options: FileOptions, backend: Backend, *, keep: bool) -> Source:
        """With `keep` the cells stay in memory. Without, each pass over the rows reads the file again."""


@dataclass(frozen=True)
class WholeFile:
    """A file that does not stream: its reader loads every row at once."""

    reader: Callable[[Path, FileOptions], Source]
    path: Path
    bytes_in_memory: int = 0

    def read(self, options: FileOptions, backend: Backend, *, keep: bool) -> Source:
        return self.reader(self.path, options)


class Format(NamedTuple):
    name: str  # as users see it
    matches: Callable[[bytes], bool]  # takes the start of the file, whose name plays no part
    open: Callable[[FoundFile], TableFile]  # a `WholeFile` for a format that does not stream
    is_text: bool = False  # if so, `matches` and `open` get the file as UTF-8
    options: tuple[str, ...] = ()  # the fields of `FileOptions` that it uses


# The first match wins, and binary formats are tried before the file is decoded.
FORMATS = (
    Format("Parquet", matches=is_parquet, open=lambda found: open_parquet(found.path)),
    Format(
        "workbook",
        matches=is_workbook,
        open=lambda found: WholeFile(read_workbook, found.path),
        options=("sheet", "header", "skip_rows", "keep_rows"),
    ),
    *(
        Format(
            labelled.name,
            matches=labelled.matches,
            open=partial(open_labelled, labelled),
            options=("encoding",) if labelled.takes_encoding else (),
        )
        for labelled in LABELLED_FORMATS
    ),
    Format(
        "ARFF",
        matches=is_arff,
        open=lambda found: WholeFile(read_arff, found.path),
        is_text=True,
        options=("encoding",),
    ),
    Format("JSON", matches=is_json, open=lambda found: open_json(found.path), is_text=True, options=("encoding",)),
    Format(
        "text",
        matches=lambda start: True,
        open=lambda found: DelimitedFile(found.path),
        is_text=True,
        options=("separator", "encoding", "pad_rows", "header", "skip_rows", "keep_rows"),
    ),
)


def unused_options(options: FileOptions, source: Source) -> list[str]:
    """The options that were given, though only formats other than those of the source use them."""
    source_formats = source.facts.get("format", "").split(FACT_SEPARATOR)
    unused = []
    for field in fields(options):
        is_given = getattr(options, field.name) is not field.default
        formats = {entry.name for entry in FORMATS if field.name in entry.options}
        if is_given and formats and formats.isdisjoint(source_formats):
            unused.append(field.name)
    return unused


class Opened(NamedTuple):
    source: Source
    backend: Backend
    in_memory: bool
    inputs: tuple[InputFile, ...] = ()


@contextmanager
def opened(
    data: Any, options: FileOptions | None = None, n_jobs: int | None = None, client: Any = None, *, copy: bool = False
) -> Iterator[Opened]:
    """Open a path ("-" is standard input) or an object. Scratch copies last until the block ends.

    With `copy`, later changes to an object do not reach the source.
    """
    n_threads = thread_count(n_jobs)
    if not _is_array_of_numbers(data):
        require_polars_threads()
    if is_dask_frame(data):
        source, client = dask_source(data, client)
        yield Opened(source, _backend_for_object(client, n_threads), in_memory=client is None)
    elif not is_path(data):
        yield Opened(source_of(data, copy=copy), _backend_for_object(client, n_threads), in_memory=True)
    else:
        name = "standard input" if data == "-" else os.fspath(data)
        with ExitStack() as scratch_folders:
            opener = _PathOpener(options or FileOptions(), n_threads, client, scratch_folders)
            with _errors_prefixed(f"Cannot read {name}"):
                table = opener.open(data)
            yield table


def read_table(
    data: Any, options_for: Callable[[Source], ColumnOptions], n_jobs: int | None = None, sample_weight: Any = None
) -> Table:
    """Open and type a table, and warn of how it was read. For callers that have no further use for its cells."""
    with opened(data, n_jobs=n_jobs) as (source, backend, _, inputs):
        table = build_table(source, options_for(source), backend, sample_weight)
    warn(table.notes)
    return replace(table, inputs=inputs)


def _is_array_of_numbers(data: Any) -> bool:
    if isinstance(data, Source):
        return data.matrix_kind in _NUMERIC_KINDS
    return type(data) is np.ndarray and data.dtype.kind in _NUMERIC_KINDS


def _backend_for_object(client: Any, n_threads: int) -> Backend:
    return MemoryBackend(n_threads) if client is None else DaskBackend(client, n_threads)


@contextmanager
def _errors_prefixed(prefix: str) -> Iterator[None]:
    try:
        yield
    except MorulaError as error:
        raise MorulaError(f"{prefix}: {error}") from None
    except OSError as error:
        raise MorulaError(f"{prefix}: {error.strerror or error}.") from None


class _Unpacked(NamedTuple):
    path: Path
    origin: Path  # the file that the user gave, or the member of a zip archive
    facts: dict[str, str]
    notes: tuple[Note, ...]


class _Recognised(NamedTuple):
    """A file that is unpacked and decoded, with what that showed about it."""

    file: TableFile
    facts: dict[str, str]
    guessed_encodings: tuple[str, ...] = ()
    notes: tuple[Note, ...] = ()

    def read(self, options: FileOptions, backend: Backend, *, keep: bool) -> Source:
        source = self.file.read(options, backend, keep=keep)
        facts = self.facts | source.facts
        notes = [*self.notes, *source.notes]
        return replace(source, facts=facts, notes=notes, guessed_encodings=self.guessed_encodings)


@dataclass(frozen=True)
class _PathOpener:
    options: FileOptions
    n_threads: int
    client: Any
    scratch_folders: ExitStack

    def open(self, data: Any) -> Opened:
        path = Path(data).expanduser().absolute()
        inputs = input_files(data)
        if data == "-" or not (path.is_file() or path.is_dir()):
            path = self._copy_of_pipe(None if data == "-" else path)
            inputs += (InputFile.piped_into(path),)
        if path.is_dir() and not is_delta_table(path):
            return self._open_folder(path)._replace(inputs=inputs)

        recognised = self._recognise(path)
        n_bytes = recognised.file.bytes_in_memory
        backend, keep = self._choose_backend(n_bytes)
        source = recognised.read(self.options, backend, keep=keep)
        return Opened(source, backend, in_memory=keep or n_bytes == 0, inputs=inputs)

    def _scratch_path(self) -> Path:
        folder = self.scratch_folders.enter_context(tempfile.TemporaryDirectory(prefix="morula-"))
        return Path(folder) / "input"

    def _copy_of_pipe(self, pipe: Path | None) -> Path:
        """A pipe can be read only once. None stands for standard input."""
        with ExitStack() as files:
            stream = sys.stdin.buffer if pipe is None else files.enter_context(pipe.open("rb"))
            copy = self._scratch_path()
            shutil.copyfileobj(stream, files.enter_context(copy.open("wb")))
        return copy

    def _choose_backend(self, n_bytes: int) -> tuple[Backend, bool]:
        """The backend for cells of this size, and whether they are kept in memory."""
        if self.client is not None:
            return DaskBackend(self.client, self.n_threads), False
        if n_bytes <= self.options.budget:
            return MemoryBackend(self.n_threads), True
        n_threads = min(self.n_threads, self.options.budget // _BYTES_PER_THREAD)
        return DiskBackend(max(1, n_threads)), False

    def _open_folder(self, folder: Path) -> Opened:
        listing = list_folder(folder)
        paths = [path.relative_to(folder) for path in listing.tables]
        files: dict[Path, _Recognised] = {}
        for path in paths:
            with _errors_prefixed(path.as_posix()), suppress(NoRowsError):
                files[path] = self._recognise(folder / path)
        sizes = {path: recognised.file.bytes_in_memory for path, recognised in files.items()}
        backend, keep = self._choose_backend(sum(sizes.values()))

        sources: dict[Path, Source] = {}
        options = self.options
        # The largest file shows best which row is the header, so it tells the others.
        for path in sorted(files, key=lambda path: -sizes[path]):
            with _errors_prefixed(path.as_posix()), suppress(NoRowsError):
                sources[path] = files[path].read(options, backend, keep=keep)
                if options.known is None and sources[path].named:
                    options = replace(options, known=Known(sources[path].names))
        if not sources:
            raise MorulaError("It has no rows.")

        source = concat_sources({path: sources[path] for path in paths if path in sources})
        notes = list(listing.notes)
        if empty_files := [path.name for path in paths if path not in sources]:
            notes.append(Note("file", f"No rows in {some_of(empty_files, _FILES_SHOWN)}."))
        return Opened(replace(source, notes=notes + source.notes), backend, in_memory=keep)

    def _recognise(self, path: Path) -> _Recognised:
        """Unpack a file, decode it if it is text, and find its format. A folder here is a Delta table."""
        if path.is_dir():
            live_rows = copy_live_rows(path, self._scratch_path())
            return _Recognised(open_parquet(live_rows), {"format": "Delta"})
        if not path.is_file():
            raise MorulaError("It is not a regular file, or is a link to nothing.")

        path, origin, facts, notes = self._unpack(path)
        start = _start_of(path)
        if not start:
            raise NoRowsError("It is empty.")
        found = FoundFile(path, origin, self.options.encoding, self._scratch_path)
        for entry in FORMATS:
            if not entry.is_text and entry.matches(start):
                return _Recognised(entry.open(found), facts | {"format": entry.name}, notes=notes)

        encoding = self.options.encoding or detect_encoding(path, self.options.separator)
        if encoding not in UTF_8:
            found = found._replace(path=as_utf8(path, encoding, self._scratch_path()))
            start = _start_of(found.path)
        entry = next(entry for entry in FORMATS if entry.is_text and entry.matches(start))
        guessed = () if encoding in UTF_8 or self.options.encoding else (encoding,)
        return _Recognised(entry.open(found), facts | {"format": entry.name, "encoding": encoding}, guessed, notes)

    def _unpack(self, path: Path) -> _Unpacked:
        """Take a file out of gzip and zip. The limit on its size follows from that of the outermost."""
        limit = unpacked_limit(path)
        origin = path
        layers: list[str] = []
        notes: list[Note] = []
        while len(layers) <= MAX_PACKED_LAYERS:
            start = _start_of(path)
            if is_gzip(start):
                path = unpack(path, self._scratch_path(), limit)
                layers.append("gzip")
            elif is_zip(start) and (extracted := extract_table(path, self._scratch_path().parent, limit)):
                path, archive_notes = extracted
                origin = path
                notes += archive_notes
                layers.append("zip")
            else:
                facts = {"compression": FACT_SEPARATOR.join(layers)} if layers else {}
                return _Unpacked(path, origin, facts, tuple(notes))
        raise MorulaError(f"It is packed more than {MAX_PACKED_LAYERS} times over. Unpack it first.")


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_START_BYTES)
