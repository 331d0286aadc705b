"""Blocks kept in a scratch file, for tables larger than memory."""

import pickle
import tempfile
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from threading import Lock
from typing import Any

from morula.blocks.shelf import InMemory, Shelf, StreamShelf
from morula.blocks.threads import ordered_map
from morula.errors import MorulaError


class _Spill:
    """The file has no name, so nothing is left behind however the process ends, and nobody else can write to it."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self.lock, self.end = Lock(), 0
        weakref.finalize(self, self.file.close)

    def put(self, load: Callable[[], Any]) -> Callable[[], Any]:
        data = memoryview(pickle.dumps(load(), protocol=5))
        size = len(data)
        with self.lock:
            start = self.file.seek(self.end)
            try:
                while data:
                    data = data[self.file.write(data) :]
            except OSError as error:
                raise MorulaError(
                    f"Cannot write scratch data in {tempfile.gettempdir()}: {error.strerror}. "
                    "Free some space there, or set TMPDIR."
                ) from None
            self.end += size
        return partial(self.get, start, size)

    def get(self, start: int, size: int) -> Any:
        with self.lock:
            self.file.seek(start)
            data = self.file.read(size)
        return pickle.loads(data)


@dataclass(frozen=True)
class OnDisk(InMemory):
    def keep(self, loaders: Sequence[Callable[[], Any]]) -> Shelf:
        return StreamShelf(list(ordered_map(_Spill().put, loaders, self.threads)), self.threads)
