"""What a membrane's rule is given, and what it may request."""

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from morula._blocks.block import Block
from morula._blocks.rows import Rows
from morula._types import Array

R = TypeVar("R")
K = TypeVar("K")

_SEED_BOUND = 2**31  # so that a seed fits a signed 32-bit integer


class Ask(NamedTuple):
    """A request to map a function over blocks of rows and add up its results.

    All the requests that one tick holds for the same `rows` share one pass over them.

    Parameters
    ----------
    rows : Rows
        The blocks of rows, in memory, on disk or on Dask. morula's own systems have them as `cell.data`.
    question : callable
        A pure function of one block. Its results are added in block order: arrays and numbers are summed, lists are
        concatenated, and tuples are added field by field. The rule gets that sum as its reply.

    Examples
    --------
    >>> import numpy as np
    >>> from morula._blocks.block import Block
    >>> from morula._blocks.rows import Rows
    >>> from morula.membranes import Ask, PSystem, run
    >>> block = Block(codes=np.zeros((0, 3), np.uint8), numbers=np.array([[1.0, 2.0, 4.0]]))
    >>> def add_up(cell):
    ...     reply = yield Ask(cell.data, lambda block: float(block.numbers.sum()))
    ...     return [reply]
    >>> system = PSystem()
    >>> _ = system.add("sum", add_up)
    >>> run(system, Rows.of(block)).objects
    [7.0]
    """

    rows: Rows
    question: Callable[[Block], Any]


class Work(NamedTuple):
    """A request to run a job on the thread pool, beside the jobs of the other membranes.

    Parameters
    ----------
    job : callable
        A function of no arguments that needs no pass over the rows. The rule gets its result as the reply.

    Examples
    --------
    >>> from morula.membranes import PSystem, Work, run
    >>> def sort(cell):
    ...     reply = yield Work(lambda: sorted(cell.objects))
    ...     return reply
    >>> system = PSystem()
    >>> _ = system.add("sort", sort, objects=[3, 1, 2])
    >>> run(system).objects
    [1, 2, 3]
    """

    job: Callable[[], Any]


class Cell(NamedTuple):
    """A membrane as its rule sees it. `run` makes one for each membrane that starts.

    Parameters
    ----------
    name : str
        The name of the membrane.
    objects : list
        Its initial objects, then those that it received, in the order of `PSystem.routes`.
    rng : numpy.random.Generator
        Its own generator, which depends only on the seed of the run and on the order in which membranes were added.
    data : object
        What the system was run on. All membranes share it, so a rule must not change it.

    Examples
    --------
    >>> from morula.membranes import PSystem, run
    >>> def scale(cell):
    ...     return [(cell.name, number * cell.data) for number in cell.objects]
    >>> system = PSystem()
    >>> _ = system.add("scaled", scale, objects=[1, 2])
    >>> run(system, 10).objects
    [('scaled', 10), ('scaled', 20)]
    """

    name: str
    objects: list[Any]
    rng: np.random.Generator
    data: Any


Request: TypeAlias = Ask | Work

Steps: TypeAlias = Generator[Request | list[Request], Any, R]
"""The type of a computation that takes ticks: `Steps[R]` is a generator that returns an `R`.

It yields a request and is sent the reply, or yields a list of requests and is sent a list of replies.
One such generator calls another with `yield from`.
"""

Rule: TypeAlias = Callable[[Cell], Steps[list[Any]] | list[Any]]
"""The type of a membrane's rule: a function of a `Cell` that returns the list of objects to send on.

It is either a generator that yields requests, or a plain function, which is run as one `Work`.
"""


def flatten_requests(pending: Mapping[K, Request | list[Request]]) -> list[Request]:
    """What several generators have yielded, as one list."""
    requests: list[Request] = []
    for yielded in pending.values():
        if isinstance(yielded, list):
            requests.extend(yielded)
        else:
            requests.append(yielded)
    return requests


def regroup_replies(pending: Mapping[K, Request | list[Request]], replies: Iterable[Any]) -> dict[K, Any]:
    """Undo `flatten_requests`: a generator that yielded a list gets a list of replies, and any other gets one."""
    remaining = iter(replies)
    grouped: dict[K, Any] = {}
    for key, yielded in pending.items():
        if isinstance(yielded, list):
            grouped[key] = [next(remaining) for _ in yielded]
        else:
            grouped[key] = next(remaining)
    return grouped


def together(runs: Sequence[Steps[R]]) -> Steps[list[R]]:
    """Advance several generators inside one membrane, so that they share its ticks.

    Parameters
    ----------
    runs : sequence of generators
        Generators that yield requests and have not been started. They may take different numbers of ticks.

    Returns
    -------
    generator
        To be called with `yield from`, which gives the list of what each run returned, in the order of `runs`.

    Examples
    --------
    >>> from morula.membranes import PSystem, Work, run, together
    >>> def square(number):
    ...     return (yield Work(lambda: number**2))
    >>> def squares(cell):
    ...     return (yield from together([square(number) for number in cell.objects]))
    >>> system = PSystem()
    >>> _ = system.add("squares", squares, objects=[1, 2, 3])
    >>> objects, trace = run(system)
    >>> objects
    [1, 4, 9]
    >>> [tick.live for tick in trace.ticks]
    [0, 1]
    """
    results: dict[int, R] = {}
    replies: dict[int, Any] = dict.fromkeys(range(len(runs)))  # sending None starts a generator
    while True:
        pending: dict[int, Request | list[Request]] = {}
        for index, reply in replies.items():
            try:
                pending[index] = runs[index].send(reply)
            except StopIteration as halt:
                results[index] = halt.value
        if not pending:
            return [results[index] for index in range(len(runs))]
        flat_replies = yield flatten_requests(pending)
        replies = regroup_replies(pending, flat_replies)


@dataclass(frozen=True, repr=False)
class Clusterer:
    """A rule that fits a copy of any scikit-learn clusterer to the system's data and sends its labels.

    Parameters
    ----------
    estimator : estimator
        Anything that scikit-learn can clone and that has `fit_predict`, such as a pipeline. It is left unfitted. In
        the copy, each `random_state` that is None is drawn from the membrane's generator.

    Examples
    --------
    >>> from sklearn.cluster import DBSCAN
    >>> from morula.membranes import Clusterer, PSystem, run
    >>> system = PSystem()
    >>> _ = system.add("dbscan", Clusterer(DBSCAN(min_samples=2)))
    >>> (labels,) = run(system, [[0.0], [0.1], [5.0], [5.1]]).objects
    >>> labels.tolist()
    [0, 0, 1, 1]
    """

    estimator: Any

    def __call__(self, cell: Cell) -> list[Array]:
        from sklearn.base import clone

        estimator = clone(self.estimator)
        for name, value in estimator.get_params().items():
            is_seed = name == "random_state" or name.endswith("__random_state")
            if is_seed and value is None:
                seed = int(cell.rng.integers(_SEED_BOUND))
                estimator.set_params(**{name: seed})
        return [np.asarray(estimator.fit_predict(cell.data))]

    def __repr__(self) -> str:
        """On one line, for the outline of a system."""
        return " ".join(repr(self.estimator).split())
