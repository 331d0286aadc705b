"""The P system that schedules every fit. docs/membranes.md shows how to wire one."""

from morula.membranes.clock import Outcome, run
from morula.membranes.rules import Ask, Cell, Clusterer, Rule, Steps, Work, together
from morula.membranes.structure import PSystem
from morula.membranes.trace import Tick, Trace, watching

__all__ = [
    "Ask",
    "Cell",
    "Clusterer",
    "Outcome",
    "PSystem",
    "Rule",
    "Steps",
    "Tick",
    "Trace",
    "Work",
    "run",
    "together",
    "watching",
]
