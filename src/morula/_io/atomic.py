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


class _Staged(NamedTuple):
    name: str  # as the user gave it
    target: Path
    scratch: Path


_staged: ContextVar[list[_Staged] | None] = ContextVar("staged", default=None)


@contextmanager
def all_or_none() -> Iterator[list[_Staged]]:
    """Whatever is written inside the block takes its place only when the outermost such block succeeds."""
    if (outer := _staged.get()) is not None:
        yield outer
        return
    staged: list[_Staged] = []
    token = _staged.set(staged)
    try:
        yield staged
        with _stops_ignored():
            _commit(staged)
    finally:
        _staged.reset(token)
        with _stops_ignored():
            for output in staged:
                _remove(output.scratch)


@contextmanager
def replacing(path: PathLike, *, folder: bool = False) -> Iterator[Path]:
    """A scratch file or folder beside `path`, which gets its permissions and takes its place."""
    name, target = os.fspath(path), Path(path).expanduser().resolve()
    with all_or_none() as staged, _naming(name):
        if target.exists() and not (target.is_dir() if folder else target.is_file()):
            raise MorulaError(f"Cannot write {name}: it is not a {'folder' if folder else 'regular file'}.")
        scratch = _beside(target, "part")
        staged.append(_Staged(name, target, scratch))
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
        if folder and target.exists():  # a private folder's files stay private when they are moved out
            for part in scratch.iterdir():
                part.chmod(stat.S_IMODE(part.stat().st_mode) & stat.S_IMODE(scratch.stat().st_mode))


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MorulaError(f"Cannot write {name}: {error.strerror or error}.") from None


def _beside(target: Path, purpose: str) -> Path:
    return target.with_name(f".{uuid.uuid4().hex[:8]}.{purpose}.{target.name[-50:]}")


def _copy_access(source: Path, target: Path) -> None:
    """The owner and group as far as that is allowed, then the mode and any access control list."""
    old = source.stat()
    for owner, group in ((-1, old.st_gid), (old.st_uid, -1)) if hasattr(os, "chown") else ():
        with suppress(OSError):
            os.chown(target, owner, group)
    shutil.copystat(source, target)
    if target.stat().st_gid != old.st_gid:  # what the old group could do, this other one may not
        target.chmod(stat.S_IMODE(old.st_mode) & ~stat.S_IRWXG)
    os.utime(target)


def _commit(staged: list[_Staged]) -> None:
    """Rename each into place. If one fails, those before it are put back."""
    backups = {output: _beside(output.target, "old") for output in staged[:-1] if output.target.exists()}
    try:
        with ExitStack() as undo:
            for output in staged:
                with _naming(output.name):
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
def _stops_ignored() -> Iterator[None]:
    """The few renames or removals at the end of a run are not to be left half done."""
    with ExitStack() as restore:
        for number in STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ():
            if (handler := signal.getsignal(number)) is not None:  # None is a handler that Python cannot put back
                signal.signal(number, signal.SIG_IGN)
                restore.callback(signal.signal, number, handler)
        yield
