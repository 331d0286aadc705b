"""The record of a run, which also feeds the progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import NamedTuple


class Tick(NamedTuple):
    live: int  # membranes whose requests were answered
    passes: int  # passes over rows that it took
    halted: tuple[str, ...]


@dataclass
class Trace:
    membranes: int
    ticks: list[Tick] = field(default_factory=list)
    halted: int = 0

    @property
    def passes(self) -> int:
        return sum(tick.passes for tick in self.ticks)

    def record(self, tick: Tick) -> None:
        self.ticks.append(tick)
        self.halted += len(tick.halted)
        if (watcher := _watcher.get()) is not None:
            watcher(self)

    def __str__(self) -> str:
        return "\n".join(
            f"tick {number}: {tick.live} live, {tick.passes} passes"
            + (f"; halted {', '.join(tick.halted)}" if tick.halted else "")
            for number, tick in enumerate(self.ticks)
        )


_watcher: ContextVar[Callable[[Trace], None] | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(watcher: Callable[[Trace], None]) -> Iterator[None]:
    """Call `watcher` after each tick of every system run inside the block."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)
