"""The record of a run, which also feeds the progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import NamedTuple


class Tick(NamedTuple):
    """One step of a run, in which the requests of all live membranes are served.

    Tick 0 serves no request: it only starts the membranes that wait for no other.

    Parameters
    ----------
    live : int
        The number of membranes whose requests were served.
    passes : int
        The number of passes over rows that this took.
    halted : tuple of str
        The names of the membranes that then halted, in order.

    Examples
    --------
    >>> from morula.membranes import PSystem, run
    >>> system = PSystem()
    >>> _ = system.add("one", lambda cell: [1])
    >>> run(system).trace.ticks[-1]
    Tick(live=1, passes=0, halted=('one', 'skin'))
    """

    live: int
    passes: int
    halted: tuple[str, ...]


@dataclass
class Trace:
    """The record of a run. Printing it shows a line for each tick.

    Parameters
    ----------
    membranes : int
        The number of membranes in the system, with the skin.
    ticks : list of Tick, optional
        The ticks so far. A new trace has an empty list.
    halted : int, default=0
        The number of membranes that have halted so far.

    Attributes
    ----------
    passes : int
        The number of passes over rows in all ticks so far.

    Examples
    --------
    >>> from morula.membranes import PSystem, run
    >>> system = PSystem()
    >>> _ = system.add("one", lambda cell: [1])
    >>> trace = run(system).trace
    >>> trace.halted, trace.membranes
    (2, 2)
    >>> print(trace)
    tick 0: 0 live, 0 passes
    tick 1: 1 live, 0 passes; halted one, skin
    """

    membranes: int
    ticks: list[Tick] = field(default_factory=list)
    halted: int = 0

    @property
    def passes(self) -> int:
        """The number of passes over rows in all ticks so far."""
        return sum(tick.passes for tick in self.ticks)

    def record(self, tick: Tick) -> None:
        """Append a tick, and call the watcher that `watching` has set, if any.

        Parameters
        ----------
        tick : Tick
            The tick that has just ended.

        Examples
        --------
        >>> from morula.membranes import Tick, Trace
        >>> trace = Trace(membranes=3)
        >>> trace.record(Tick(live=2, passes=1, halted=("first",)))
        >>> trace.passes, trace.halted
        (1, 1)
        """
        self.ticks.append(tick)
        self.halted += len(tick.halted)
        watcher = _watcher.get()
        if watcher is not None:
            watcher(self)

    def __str__(self) -> str:
        lines = []
        for number, tick in enumerate(self.ticks):
            line = f"tick {number}: {tick.live} live, {tick.passes} passes"
            if tick.halted:
                line += f"; halted {', '.join(tick.halted)}"
            lines.append(line)
        return "\n".join(lines)


_watcher: ContextVar[Callable[[Trace], None] | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(watcher: Callable[[Trace], None]) -> Iterator[None]:
    """Follow the progress of every system that this thread runs inside a `with` block.

    Parameters
    ----------
    watcher : callable
        Called with the `Trace` so far after each tick. Inside the block it replaces the watcher of any outer block.

    Yields
    ------
    None
        The block is given no value.

    Examples
    --------
    >>> from morula.membranes import PSystem, run, watching
    >>> system = PSystem()
    >>> _ = system.add("one", lambda cell: [1])
    >>> with watching(lambda trace: print(trace.halted, "of", trace.membranes)):
    ...     outcome = run(system)
    0 of 2
    2 of 2
    """
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)
