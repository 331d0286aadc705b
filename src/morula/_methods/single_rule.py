"""Running one membrane rule to its end, outside any larger system."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias, TypeVar

from morula.membranes import Cell, PSystem, Steps, Work, run, watching

T = TypeVar("T")
FitRule: TypeAlias = Callable[[Cell], Steps[list[Any]]]


def run_alone(steps: Steps[T], threads: int = 1) -> T:
    """The result of one rule, run as a system of its own that no progress bar follows."""
    system = PSystem(output="fit")
    system.add("fit", partial(_as_rule, steps))
    with watching(lambda trace: None):
        result: T = run(system, n_jobs=threads).objects[0]
    return result


def as_one_job(rule: FitRule, cell: Cell) -> Steps[list[Any]]:
    """The rule's own objects, but from one job on one thread, in one tick of the larger system."""
    objects: list[Any] = yield Work(partial(run_alone, rule(cell)))
    return objects


def _as_rule(steps: Steps[Any], cell: Cell) -> Steps[list[Any]]:
    return [(yield from steps)]
