"""Running a P system: each tick answers all live membranes in one pass over the rows."""

import inspect
import numbers
from collections import defaultdict, deque
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from morula._blocks.threads import ordered_map, thread_count
from morula._types import Seed
from morula.errors import MorulaError
from morula.membranes._rules import Ask, Cell, Request, Rule, Steps, Work
from morula.membranes._structure import Channel, PSystem
from morula.membranes._trace import Tick, Trace


class Outcome(NamedTuple):
    objects: list[Any]
    trace: Trace


def entropy(seed: Seed) -> int:
    """Any of scikit-learn's kinds of `random_state` as a plain seed. None draws from NumPy's global generator."""
    if seed is None:
        return int.from_bytes(np.random.bytes(8))
    if isinstance(seed, np.random.RandomState | np.random.Generator):
        return int.from_bytes(seed.bytes(8))
    if not isinstance(seed, numbers.Integral) or seed < 0:
        raise MorulaError(f"The seed must be a whole number from 0 up, or a NumPy generator, not {seed!r}.")
    return int(seed)


def run(system: PSystem, data: Any = None, *, seed: Seed = 0, n_jobs: int | None = None) -> Outcome:
    """Run until every membrane has halted. Each has a seed of its own, so threads change nothing."""
    state = _Configuration(system, data, np.random.SeedSequence(entropy(seed)).entropy)
    trace, threads = Trace(len(system.membranes)), thread_count(n_jobs)
    trace.record(Tick(0, 0, state.advance({})))
    while state.asked:
        batches = {name: some if isinstance(some, list) else [some] for name, some in state.asked.items()}
        answers, passes = _answer([request for batch in batches.values() for request in batch], threads)
        replies = {
            name: [answers.popleft() for _ in some] if isinstance(some, list) else answers.popleft()
            for name, some in state.asked.items()
        }
        trace.record(Tick(len(replies), passes, state.advance(replies)))
    return Outcome(state.sent[system.output], trace)


def _answer(requests: list[Request], threads: int) -> tuple[deque[Any], int]:
    by_rows: dict[int, list[tuple[int, Ask]]] = defaultdict(list)
    jobs: dict[int, Work] = {}
    for place, request in enumerate(requests):
        if isinstance(request, Ask):
            by_rows[id(request.rows)].append((place, request))
        elif isinstance(request, Work):
            jobs[place] = request
        else:
            raise MorulaError(f"A rule yields Ask, Work or a list of them, not {request!r}.")
    answers = dict(zip(jobs, ordered_map(lambda work: work.job(), list(jobs.values()), threads), strict=True))
    for asks in by_rows.values():
        totals = asks[0][1].rows.sum_blocks_each([ask.question for _, ask in asks])
        answers.update(zip((place for place, _ in asks), totals, strict=True))
    return deque(answers[place] for place in range(len(requests))), len(by_rows)


def _steps(rule: Rule | None, cell: Cell) -> Steps[list[Any]]:
    if rule is None:
        return cell.objects
    result = rule(cell) if inspect.isgeneratorfunction(rule) else (yield Work(partial(rule, cell)))
    objects = (yield from result) if inspect.isgenerator(result) else result
    if not isinstance(objects, list):
        raise MorulaError(f"The rule of {cell.name!r} must return a list of objects, not {type(objects).__name__}.")
    return objects


class _Configuration:
    """Which membranes wait, which are live, and what the halted ones have sent."""

    def __init__(self, system: PSystem, data: Any, seed: Any) -> None:
        self.system, self.data, self.seed = system, data, seed
        self.places = {name: place for place, name in enumerate(system.membranes)}
        self.incoming: dict[str, list[Channel]] = {name: [] for name in system.membranes}
        self.outgoing: dict[str, list[str]] = {name: [] for name in system.membranes}
        for route in system.routes():
            self.incoming[route.target].append(route)
            self.outgoing[route.source].append(route.target)
        self.awaited = {name: len(routes) for name, routes in self.incoming.items()}
        self.ready = deque(name for name, count in self.awaited.items() if count == 0)
        self.running: dict[str, Steps[list[Any]]] = {}
        self.asked: dict[str, Request | list[Request]] = {}
        self.sent: dict[str, list[Any]] = {}

    def advance(self, replies: dict[str, Any]) -> tuple[str, ...]:
        """Hand out the replies and start whatever can start. Returns the membranes that halted."""
        before = len(self.sent)
        for name, reply in replies.items():
            self._resume(name, reply)
        while self.ready:
            name = self.ready.popleft()
            self.running[name] = _steps(self.system.membranes[name].rule, self._cell(name))
            self._resume(name, None)
        return tuple(self.sent)[before:]

    def _cell(self, name: str) -> Cell:
        objects = list(self.system.membranes[name].objects)
        for source, _, carries in self.incoming[name]:
            objects += [one for one in self.sent[source] if carries is None or carries(one)]
        rng = np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(self.places[name],)))
        return Cell(name, objects, rng, self.data)

    def _resume(self, name: str, reply: Any) -> None:
        try:
            self.asked[name] = self.running[name].send(reply)
        except StopIteration as halt:
            self.asked.pop(name, None)
            self.sent[name] = halt.value
            for target in self.outgoing[name]:
                self.awaited[target] -= 1
                if self.awaited[target] == 0:
                    self.ready.append(target)
