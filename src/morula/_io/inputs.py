"""The files that a table came from: that they stay as they were read, and that no output replaces one."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

from morula._io.atomic import PathLike
from morula._io.report_paths import is_own_workbook
from morula.errors import MorulaError

# Not .json, which is as often a file about the data as the data.
TABLE_ENDINGS = tuple(
    ".csv .tsv .gz .zip .parquet .pq .parq .xlsx .xlsm .xls .ods .arff .jsonl .ndjson "
    ".sav .zsav .por .dta .sas7bdat .sas7bcat .xpt".split()
)


class FoundFile(NamedTuple):
    """A file that is ready for the reader of its format."""

    path: Path  # unpacked, and decoded if it is text
    origin: Path  # under its own name, beside any files that belong with it
    encoding: str | None  # as the user gave it
    scratch_path: Callable[[], Path]  # gives a path in a new folder, which lasts as long as the table is open


class FileState(NamedTuple):
    """A file as it was when it was first read. Streamed rows are read from it again."""

    path: Path
    size_and_times: tuple[int, int, int] | None  # None if it does not exist

    @classmethod
    def of(cls, path: Path) -> "FileState":
        try:
            status = path.stat()
        except FileNotFoundError:
            return cls(path, None)
        return cls(path, (status.st_size, status.st_mtime_ns, status.st_ctime_ns))

    def check_unchanged(self) -> None:
        if FileState.of(self.path) != self:
            raise MorulaError(f"{self.path.name} has changed or gone since it was first read. Read it afresh.")


class _Identity(NamedTuple):
    """What is the same under every name of one file."""

    device: int
    inode: int
    modified_ns: int  # since the inode of a deleted file is used again

    @classmethod
    def of(cls, status: os.stat_result) -> "_Identity":
        return cls(status.st_dev, status.st_ino, status.st_mtime_ns)


class _Content(NamedTuple):
    size: int
    digest: bytes


class InputFile(NamedTuple):
    """Known by its path, or as the same file under another name or, if it came through a pipe, by its bytes."""

    path: Path | None = None
    identity: _Identity | None = None
    content: _Content | None = None

    @classmethod
    def at(cls, path: Path) -> "InputFile":
        resolved = Path(os.path.realpath(path))
        return cls(resolved, _Identity.of(resolved.stat()) if resolved.exists() else None)

    @classmethod
    def piped_into(cls, copy: Path) -> "InputFile":
        return cls(content=_Content(copy.stat().st_size, _digest(copy)))

    def is_changed_by(self, target: Path) -> bool:
        """Whether writing to that resolved path would change this file or folder."""
        if self.path is not None and (self.path == target or self.path in target.parents):
            return True
        if not target.is_file():
            return False
        status = target.stat()
        if self.identity == _Identity.of(status):
            return True
        if self.content is None:
            return False
        return self.content.size == status.st_size and self.content.digest == _digest(target)


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def input_files(data: Any) -> tuple[InputFile, ...]:
    """All that reading `data` would read. A folder's links may lead anywhere."""
    if not is_path(data):
        return ()
    if data == "-":
        return (InputFile(identity=_stream_identity(sys.stdin)),)
    path = Path(data).expanduser()
    paths = [path]
    if path.is_dir():
        paths += walk(path)
    return tuple(map(InputFile.at, paths))


def walk(folder: Path, seen: frozenset[str] = frozenset()) -> Iterator[Path]:
    """Each entry, then what is inside it. Links are followed, but not in a circle."""
    seen |= {os.path.realpath(folder)}
    for entry in folder.iterdir():
        yield entry
        if entry.is_dir() and not entry.name.startswith(".") and os.path.realpath(entry) not in seen:
            yield from walk(entry, seen)


def check_outputs(
    inputs: Sequence[InputFile], rows: PathLike | None = None, others: Iterable[PathLike | None] = ()
) -> None:
    """Refuse, before any work, outputs that cannot be written or that would replace an input or each other.

    `rows` is where labelled rows go. `others` are files that hold no table, such as a report or a model.
    """
    targets: set[Path] = set()
    if rows is not None and os.fspath(rows) == "-":
        identity = _stream_identity(sys.stdout)
        if identity is not None and any(file.identity == identity for file in inputs):
            raise MorulaError("Cannot write to standard output: that would change the input.")
    elif rows is not None:
        targets.add(_checked_target(rows, inputs))
    for path in others:
        if path is None:
            continue
        name = os.fspath(path)
        target = _checked_target(path, inputs)
        if target.is_dir() or name.endswith(("/", os.sep)):
            raise MorulaError(f"Cannot write {name}: it is a folder. Name a file.")
        if target.exists() and target.name.lower().endswith(TABLE_ENDINGS) and not is_own_workbook(target):
            raise MorulaError(f"Cannot write {name}: that would replace a table. Choose another path.")
        if target in targets or not targets.isdisjoint(target.parents):
            raise MorulaError(f"Cannot write two outputs to {name}.")
        targets.add(target)


def _checked_target(path: PathLike, inputs: Sequence[InputFile]) -> Path:
    """The resolved path, if it can be written."""
    target = Path(os.path.realpath(Path(path).expanduser()))
    try:
        if any(file.is_changed_by(target) for file in inputs):
            problem = "that would change the input. Choose another path"
        elif not target.parent.is_dir():
            problem = "its folder does not exist"
        elif target.is_dir() and any(target.iterdir()):
            problem = "it is a folder that is not empty"
        elif target.exists() and not os.access(target, os.W_OK):
            problem = "it is read-only"
        else:
            return target
    except OSError as error:
        problem = error.strerror or str(error)
    raise MorulaError(f"Cannot write {os.fspath(path)}: {problem}.")


def _stream_identity(stream: IO[Any]) -> _Identity | None:
    """That of the file that a shell redirected. None for a terminal or a pipe."""
    with suppress(OSError, ValueError, AttributeError):
        if stream.seekable() and not stream.isatty():
            return _Identity.of(os.fstat(stream.fileno()))
    return None


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
