"""Running a P system: each tick serves all live membranes in one pass over the rows."""

import inspect
from collections import defaultdict, deque
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from morula._blocks.threads import ordered_map, thread_count
from morula._seeds import entropy
from morula._types import Seed
from morula.errors import MorulaError
from morula.membranes._rules import Ask, Cell, Request, Rule, Steps, Work, flatten_requests, regroup_replies
from morula.membranes._structure import Channel, PSystem
from morula.membranes._trace import Tick, Trace


class Outcome(NamedTuple):
    """What `run` returns.

    Parameters
    ----------
    objects : list
        The objects with which the output membrane halted.
    trace : Trace
        The record of each tick.

    Examples
    --------
    >>> from morula.membranes import PSystem, run
    >>> system = PSystem()
    >>> _ = system.add("letters", objects=["a", "b"])
    >>> outcome = run(system)
    >>> outcome.objects
    ['a', 'b']
    >>> print(outcome.trace)
    tick 0: 0 live, 0 passes; halted letters, skin
    """

    objects: list[Any]
    trace: Trace


def run(system: PSystem, data: Any = None, *, seed: Seed = 0, n_jobs: int | None = None) -> Outcome:
    """Run a system until every membrane has halted.

    Each membrane has a seed of its own, so the number of threads does not change the result.

    Parameters
    ----------
    system : PSystem
        The membranes and their channels. It is not changed, and can be run again.
    data : object, default=None
        What every rule sees as `cell.data`.
    seed : int, numpy.random.Generator, numpy.random.RandomState or None, default=0
        The source of every membrane's `cell.rng`. None draws a seed from NumPy's global generator.
    n_jobs : int or None, default=None
        The number of threads for `Work` and for rules that are plain functions. None or -1 uses all cores, -2 all but
        one, and so on.

    Returns
    -------
    Outcome
        The objects of the output membrane, and the trace of the run.

    Raises
    ------
    MorulaError
        If membranes wait for each other, or a rule yields anything but requests or returns anything but a list.

    Examples
    --------
    >>> from morula.membranes import PSystem, run
    >>> system = PSystem()
    >>> _ = system.add("lowest", lambda cell: [min(cell.data)])
    >>> _ = system.add("highest", lambda cell: [max(cell.data)])
    >>> objects, trace = run(system, [4, 9, 2])
    >>> objects
    [2, 9]
    >>> print(trace)
    tick 0: 0 live, 0 passes
    tick 1: 2 live, 0 passes; halted lowest, highest, skin
    """
    state = _Configuration(system, data, entropy(seed))
    threads = thread_count(n_jobs)
    trace = Trace(len(system.membranes))
    halted = state.advance({})
    trace.record(Tick(live=0, passes=0, halted=halted))
    while state.pending:
        flat_replies, passes = _serve(flatten_requests(state.pending), threads)
        replies = regroup_replies(state.pending, flat_replies)
        halted = state.advance(replies)
        trace.record(Tick(live=len(replies), passes=passes, halted=halted))
    return Outcome(state.sent[system.output], trace)


def _serve(requests: list[Request], threads: int) -> tuple[list[Any], int]:
    """The reply to each request, and the number of passes made: one for each distinct `Rows`."""
    jobs: dict[int, Work] = {}
    by_rows: dict[int, dict[int, Ask]] = defaultdict(dict)
    for index, request in enumerate(requests):
        if isinstance(request, Ask):
            by_rows[id(request.rows)][index] = request
        elif isinstance(request, Work):
            jobs[index] = request
        else:
            raise MorulaError(f"A rule yields Ask, Work or a list of them, not {request!r}.")

    results = ordered_map(lambda work: work.job(), list(jobs.values()), threads)
    replies = dict(zip(jobs, results, strict=True))
    for group in by_rows.values():
        rows = next(iter(group.values())).rows
        sums = rows.sum_blocks_each([request.question for request in group.values()])
        replies.update(zip(group, sums, strict=True))
    return [replies[index] for index in range(len(requests))], len(by_rows)


def _as_steps(rule: Rule | None, cell: Cell) -> Steps[list[Any]]:
    """Any kind of rule as a generator of requests."""
    if rule is None:
        return cell.objects
    result: Any
    if inspect.isgeneratorfunction(rule):
        result = rule(cell)
    else:
        result = yield Work(partial(rule, cell))
    if inspect.isgenerator(result):  # a plain function may return a generator too
        result = yield from result
    if not isinstance(result, list):
        raise MorulaError(f"The rule of {cell.name!r} must return a list of objects, not {type(result).__name__}.")
    return result


class _Configuration:
    """The state of a run: which membranes wait, which are live, and what the halted ones have sent."""

    def __init__(self, system: PSystem, data: Any, seed: int) -> None:
        self.system = system
        self.data = data
        self.seed = seed
        self.indices = {name: index for index, name in enumerate(system.membranes)}

        self.incoming: dict[str, list[Channel]] = {name: [] for name in system.membranes}
        self.targets: dict[str, list[str]] = {name: [] for name in system.membranes}
        for route in system.routes():
            self.incoming[route.target].append(route)
            self.targets[route.source].append(route.target)

        self.n_awaited = {name: len(routes) for name, routes in self.incoming.items()}
        self.ready = deque(name for name, count in self.n_awaited.items() if count == 0)
        self.running: dict[str, Steps[list[Any]]] = {}
        self.pending: dict[str, Request | list[Request]] = {}  # what each live membrane last yielded
        self.sent: dict[str, list[Any]] = {}  # in the order of halting

    def advance(self, replies: dict[str, Any]) -> tuple[str, ...]:
        """Hand out the replies and start whatever can start. Returns the membranes that halted."""
        n_halted_before = len(self.sent)
        for name, reply in replies.items():
            self._resume(name, reply)
        while self.ready:
            name = self.ready.popleft()
            self.running[name] = _as_steps(self.system.membranes[name].rule, self._cell(name))
            self._resume(name, None)
        return tuple(self.sent)[n_halted_before:]

    def _cell(self, name: str) -> Cell:
        objects = list(self.system.membranes[name].objects)
        for channel in self.incoming[name]:
            sent = self.sent[channel.source]
            objects.extend(sent if channel.carries is None else filter(channel.carries, sent))
        seed = np.random.SeedSequence(self.seed, spawn_key=(self.indices[name],))
        return Cell(name, objects, np.random.default_rng(seed), self.data)

    def _resume(self, name: str, reply: Any) -> None:
        """Run a membrane until its next request, or until it halts."""
        try:
            self.pending[name] = self.running[name].send(reply)
        except StopIteration as halt:
            self._halt(name, halt.value)

    def _halt(self, name: str, objects: list[Any]) -> None:
        self.pending.pop(name, None)
        self.sent[name] = objects
        for target in self.targets[name]:
            self.n_awaited[target] -= 1
            if self.n_awaited[target] == 0:
                self.ready.append(target)
