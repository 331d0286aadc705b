"""Writing so that a failed run leaves every old file as it was."""

import os
import shutil
import signal
import stat
import threading
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from morula.errors import MorulaError

PathLike = str | os.PathLike[str]

STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT") if hasattr(signal, name)]

_NAME_CHARACTERS = 50  # of a target's name that a scratch name repeats, since the length of a name is limited
_RANDOM_CHARACTERS = 8  # in a scratch name


class _Staged(NamedTuple):
    """An output that is written to a scratch path, to be renamed later."""

    name: str  # as the user gave it
    target: Path
    scratch: Path


_staged: ContextVar[list[_Staged] | None] = ContextVar("staged", default=None)


@contextmanager
def all_or_none() -> Iterator[list[_Staged]]:
    """Whatever is written inside the block replaces its target only when the outermost such block succeeds."""
    outer = _staged.get()
    if outer is not None:
        yield outer
        return
    staged: list[_Staged] = []
    token = _staged.set(staged)
    try:
        yield staged
        with _stop_signals_ignored():
            _commit(staged)
    finally:
        _staged.reset(token)
        with _stop_signals_ignored():
            for output in staged:
                _remove(output.scratch)


@contextmanager
def replacing(path: PathLike, *, folder: bool = False) -> Iterator[Path]:
    """A scratch file or folder beside `path`, which gets its permissions and then replaces it."""
    name = os.fspath(path)
    target = Path(path).expanduser().resolve()
    with all_or_none() as staged, _write_errors(name):
        is_right_kind = target.is_dir() if folder else target.is_file()
        if target.exists() and not is_right_kind:
            raise MorulaError(f"Cannot write {name}: it is not a {'folder' if folder else 'regular file'}.")
        scratch = _beside(target, "part")
        staged.append(_Staged(name, target, scratch))
        # It is private until it has the permissions of what it replaces.
        if folder:
            scratch.mkdir(0o700 if target.exists() else 0o777)
        else:
            scratch.touch(0o600 if target.exists() else 0o666)
        try:
            if target.exists():
                _copy_access(target, scratch)
            yield scratch
        except BaseException:  # the caller may try again, inside the same outer block
            _remove(staged.pop().scratch)
            raise
        if folder and target.exists():
            _restrict_files(scratch)


def _restrict_files(folder: Path) -> None:
    """Allow no more than the folder does, so that a private folder's files stay private outside it."""
    folder_mode = stat.S_IMODE(folder.stat().st_mode)
    for file in folder.iterdir():
        file.chmod(stat.S_IMODE(file.stat().st_mode) & folder_mode)


@contextmanager
def _write_errors(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MorulaError(f"Cannot write {name}: {error.strerror or error}.") from None


def _beside(target: Path, purpose: str) -> Path:
    """A hidden, unused path in the folder of the target."""
    unique = uuid.uuid4().hex[:_RANDOM_CHARACTERS]
    return target.with_name(f".{unique}.{purpose}.{target.name[-_NAME_CHARACTERS:]}")


def _copy_access(source: Path, target: Path) -> None:
    """Copy the owner and group as far as that is allowed, then the mode and any access control list."""
    old = source.stat()
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(target, -1, old.st_gid)
        with suppress(OSError):
            os.chown(target, old.st_uid, -1)
    shutil.copystat(source, target)
    if target.stat().st_gid != old.st_gid:  # what the old group could do, this other one may not
        target.chmod(stat.S_IMODE(old.st_mode) & ~stat.S_IRWXG)
    os.utime(target)


def _commit(staged: list[_Staged]) -> None:
    """Rename each to its target. If one fails, those before it are put back, so the last has no backup."""
    backups = {output: _beside(output.target, "old") for output in staged[:-1] if output.target.exists()}
    try:
        with ExitStack() as undo:
            for output in staged:
                with _write_errors(output.name):
                    if output in backups:
                        output.target.rename(backups[output])
                        undo.callback(backups[output].rename, output.target)
                    output.scratch.replace(output.target)
                    undo.callback(_remove, output.target)
            undo.pop_all()
    finally:
        for output, backup in backups.items():
            if output.target.exists():
                _remove(backup)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(OSError):
            path.unlink()


@contextmanager
def _stop_signals_ignored() -> Iterator[None]:
    """The few renames or removals at the end of a run are not to be left half done."""
    if threading.current_thread() is not threading.main_thread():  # no other thread may set a handler
        yield
        return
    with ExitStack() as restore:
        for number in STOP_SIGNALS:
            handler = signal.getsignal(number)
            if handler is not None:  # None is a handler that Python cannot put back
                signal.signal(number, signal.SIG_IGN)
                restore.callback(signal.signal, number, handler)
        yield
