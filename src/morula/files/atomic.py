"""Writing so that a failed run leaves the old file as it was."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from morula.errors import MorulaError

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A scratch path beside `path`, which takes its place only if the block succeeds."""
    target = Path(path).expanduser().resolve()
    if target.exists() and not (target.is_file() or target.is_dir()):
        raise MorulaError(f"Cannot write {os.fspath(path)}: it is not a regular file.")
    scratch = target.with_name(f".{uuid.uuid4().hex[:8]}.part.{target.name[-50:]}")
    try:
        if target.is_file():  # a private file stays private, even while it is written
            scratch.touch(mode=target.stat().st_mode & 0o777)
        yield scratch
        scratch.replace(target)
    except OSError as error:
        raise MorulaError(f"Cannot write {os.fspath(path)}: {error.strerror or error}.") from None
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch)
        elif scratch.exists():
            scratch.unlink()


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[Any]) -> None:
    """Refuse, before any work, outputs that cannot be written or that would replace an input or each other."""
    sources = [Path(one).expanduser().resolve() for one in inputs if isinstance(one, str | os.PathLike) and one != "-"]
    seen: set[Path] = set()
    for output in (output for output in outputs if output and output != "-"):
        target = Path(output).expanduser().resolve()
        for source in sources:
            if source in target.parents or (target.exists() and source.exists() and target.samefile(source)):
                raise MorulaError(
                    f"Cannot write {os.fspath(output)}: that would change the input. Choose another path."
                )
        if target in seen:
            raise MorulaError(f"Cannot write two outputs to {os.fspath(output)}.")
        if not target.parent.is_dir():
            raise MorulaError(f"Cannot write {os.fspath(output)}: its folder does not exist.")
        if target.is_dir() and any(target.iterdir()):
            raise MorulaError(f"Cannot write {os.fspath(output)}: it is a folder that is not empty.")
        seen.add(target)
