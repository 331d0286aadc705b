"""The P system that schedules every fit. docs/membranes.md shows how to wire one."""

from morula.membranes._clock import Outcome, run
from morula.membranes._rules import Ask, Cell, Clusterer, Rule, Steps, Work, together
from morula.membranes._structure import PSystem
from morula.membranes._trace import Tick, Trace, watching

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
