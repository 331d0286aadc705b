"""Membranes, how they nest, and the channels between them."""

import graphlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from morula.errors import MorulaError
from morula.membranes._rules import Rule

SKIN = "skin"


class Membrane(NamedTuple):
    rule: Rule | None
    parents: tuple[str, ...]
    objects: tuple[Any, ...]
    from_parents: bool = False


class Channel(NamedTuple):
    source: str
    target: str
    carries: Callable[[Any], bool] | None = None


class PSystem:
    """A skin membrane and all that is inside it.

    A membrane starts when every membrane that sends to it has halted. When it halts, it sends its objects
    along its channels or, having none, to each of its parents. One with no rule passes on what it holds.
    The objects of the `output` membrane are the result.
    """

    def __init__(self, output: str = SKIN) -> None:
        self.membranes = {SKIN: Membrane(None, (), ())}
        self.channels: list[Channel] = []
        self.output = output

    def add(
        self,
        name: str,
        rule: Rule | None = None,
        *,
        inside: str | Sequence[str] = SKIN,
        objects: Iterable[Any] = (),
        from_parents: bool = False,
    ) -> str:
        """Add a membrane and return its name. With several parents it is a hyper-membrane."""
        parents = (inside,) if isinstance(inside, str) else tuple(inside)
        if name in self.membranes:
            raise MorulaError(f"There is already a membrane named {name!r}.")
        if not parents:
            raise MorulaError(f"Membrane {name!r} needs a parent: only the skin has none.")
        self._require(parents)
        self.membranes[name] = Membrane(rule, parents, tuple(objects), from_parents)
        return name

    def connect(self, source: str, target: str, *, carries: Callable[[Any], bool] | None = None) -> None:
        """Add a communication rule: `source` sends `target` its objects, or those that `carries` accepts."""
        self._require([source, target])
        self.channels.append(Channel(source, target, carries))

    def chain(
        self, name: str, rules: Sequence[Rule], *, inside: str | Sequence[str] = SKIN, direction: str = "+"
    ) -> list[str]:
        """Add a line of membranes `name.1`, `name.2`, ... Objects go up the line for "+" and down for "-".

        Returns their names in the order that objects pass them.
        """
        if direction not in ("+", "-"):
            raise MorulaError(f"A chain's direction is '+' or '-', not {direction!r}.")
        names = [self.add(f"{name}.{place}", rule, inside=inside) for place, rule in enumerate(rules, 1)]
        names = names if direction == "+" else names[::-1]
        for source, target in pairwise(names):
            self.connect(source, target)
        return names

    def routes(self) -> list[Channel]:
        """Every way that objects move: the channels, then the implied ones to parents."""
        self._require([self.output])
        channels = self._channels()
        senders = {channel.source for channel in channels} | {self.output}
        routes = channels + [
            Channel(name, parent)
            for name, membrane in self.membranes.items()
            if name not in senders
            for parent in membrane.parents
        ]
        order: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
        for route in routes:
            order.add(route.target, route.source)
        try:
            order.prepare()
        except graphlib.CycleError as cycle:
            raise MorulaError(f"These membranes wait for each other: {' -> '.join(cycle.args[1])}.") from None
        return routes

    def _channels(self) -> list[Channel]:
        """Those that were connected, then those by which membranes receive from their parents."""
        receivers = {name: membrane for name, membrane in self.membranes.items() if membrane.from_parents}
        return self.channels + [Channel(parent, name) for name in receivers for parent in receivers[name].parents]

    def _require(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.membranes:
                raise MorulaError(f"There is no membrane named {name!r}.")

    def __str__(self) -> str:
        return "\n".join(self._outline(SKIN, 0))

    def _outline(self, name: str, depth: int) -> Iterator[str]:
        rule, parents, *_ = self.membranes[name]
        rule = getattr(rule, "func", rule)
        targets = [channel.target for channel in self._channels() if channel.source == name]
        yield "".join(
            [
                "  " * depth + name,
                f": {getattr(rule, '__name__', rule)}" if rule else "",
                f" (hyper, in {', '.join(parents)})" if len(parents) > 1 else "",
                " (output)" if name == self.output else "",
                f" -> {', '.join(targets)}" if targets else "",
            ]
        )
        for child, membrane in self.membranes.items():
            if membrane.parents[:1] == (name,):
                yield from self._outline(child, depth + 1)
