"""Membranes, how they nest, and the channels between them."""

import graphlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from morula.errors import MorulaError
from morula.membranes._rules import Rule

SKIN = "skin"


class Membrane(NamedTuple):
    """The arguments of `PSystem.add`."""

    rule: Rule | None
    parents: tuple[str, ...]
    objects: tuple[Any, ...]
    from_parents: bool = False


class Channel(NamedTuple):
    """`source` sends `target` its objects, or only those that `carries` accepts."""

    source: str
    target: str
    carries: Callable[[Any], bool] | None = None


class PSystem:
    """A skin membrane and all that is inside it.

    A membrane starts when every membrane that sends to it has halted. When it halts, it sends its objects along its
    channels or, having none, to each of its parents. One with no rule passes on what it holds. Printing a system
    shows its membranes, their rules and their channels.

    Parameters
    ----------
    output : str, default="skin"
        The membrane whose objects are the result. It may be added later, and sends nothing to its parents.

    Attributes
    ----------
    membranes : dict
        Each membrane by name, in the order of adding, as a named tuple of `rule`, `parents`, `objects` and
        `from_parents`. The first is "skin".
    channels : list
        The channels made by `connect` and `chain`, as named tuples of `source`, `target` and `carries`.
    output : str
        The name of the output membrane.

    Examples
    --------
    >>> from morula.membranes import PSystem, run
    >>> def add_up(cell):
    ...     return [sum(cell.objects)]
    >>> system = PSystem(output="sum")
    >>> _ = system.add("odd", objects=[1, 3])
    >>> _ = system.add("even", objects=[2, 4])
    >>> _ = system.add("sum", add_up, inside=["odd", "even"], from_parents=True)
    >>> print(system)
    skin
      odd -> sum
        sum: add_up (hyper, in odd, even) (output)
      even -> sum
    >>> run(system).objects
    [10]
    """

    def __init__(self, output: str = SKIN) -> None:
        self.membranes = {SKIN: Membrane(rule=None, parents=(), objects=())}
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
        """Add a membrane.

        Its seed depends on how many membranes were added before it.

        Parameters
        ----------
        name : str
            A name that no other membrane of the system has.
        rule : callable, default=None
            A function of a `Cell` that returns the list of objects to send on. It may be a generator that yields
            `Ask` and `Work` requests. With None, the membrane sends on the objects that it holds.
        inside : str or sequence of str, default="skin"
            Its parents, which must have been added already. With several, it is a hyper-membrane.
        objects : iterable, default=()
            The objects that it holds at the start.
        from_parents : bool, default=False
            Whether it has a channel from each of its parents, in the order of `inside`. They then send to it, and no
            longer to their own parents. It must be the output or have a channel of its own, or else it would send
            back to the parents that it waits for.

        Returns
        -------
        str
            `name`, to pass to `connect`.

        Examples
        --------
        >>> from morula.membranes import PSystem
        >>> system = PSystem()
        >>> outer = system.add("outer")
        >>> system.add("inner", inside=outer)
        'inner'
        """
        parents = (inside,) if isinstance(inside, str) else tuple(inside)
        if name in self.membranes:
            raise MorulaError(f"There is already a membrane named {name!r}.")
        if not parents:
            raise MorulaError(f"Membrane {name!r} needs a parent: only the skin has none.")
        self._check_names(parents)
        self.membranes[name] = Membrane(rule, parents, tuple(objects), from_parents)
        return name

    def connect(self, source: str, target: str, *, carries: Callable[[Any], bool] | None = None) -> None:
        """Add a channel, which the literature on P systems calls a communication rule.

        Parameters
        ----------
        source : str
            The membrane that sends its objects when it halts. Having a channel, it no longer sends to its parents.
        target : str
            The membrane that receives them. It does not start until `source` has halted.
        carries : callable, default=None
            A test of one object: only those that pass are sent. None sends all.

        Examples
        --------
        >>> from morula.membranes import PSystem, run
        >>> system = PSystem(output="large")
        >>> _ = system.add("all", objects=[1, 20, 3, 40])
        >>> _ = system.add("large")
        >>> system.connect("all", "large", carries=lambda number: number > 10)
        >>> run(system).objects
        [20, 40]
        """
        self._check_names([source, target])
        self.channels.append(Channel(source, target, carries))

    def chain(
        self, name: str, rules: Sequence[Rule], *, inside: str | Sequence[str] = SKIN, direction: str = "+"
    ) -> list[str]:
        """Add a line of membranes, each with a channel to the next.

        Parameters
        ----------
        name : str
            The stem of their names, which are `name.1`, `name.2` and so on.
        rules : sequence of callables
            The rule of each membrane, from `name.1` up.
        inside : str or sequence of str, default="skin"
            The parents of every membrane of the line.
        direction : {"+", "-"}, default="+"
            Objects go from `name.1` up the line for "+", and down to `name.1` for "-".

        Returns
        -------
        list of str
            The names of the membranes, in the order that objects pass them.

        Examples
        --------
        >>> from morula.membranes import PSystem, run
        >>> def append_name(cell):
        ...     return [*cell.objects, cell.name]
        >>> system = PSystem()
        >>> system.chain("line", [append_name, append_name], direction="-")
        ['line.2', 'line.1']
        >>> run(system).objects
        ['line.2', 'line.1']
        """
        if direction not in ("+", "-"):
            raise MorulaError(f"A chain's direction is '+' or '-', not {direction!r}.")
        names = [self.add(f"{name}.{number}", rule, inside=inside) for number, rule in enumerate(rules, 1)]
        if direction == "-":
            names.reverse()
        for source, target in pairwise(names):
            self.connect(source, target)
        return names

    def routes(self) -> list[Channel]:
        """List every way that objects move, in the order that a membrane receives them.

        Returns
        -------
        list of named tuples of `source`, `target` and `carries`
            The channels of `connect` and `chain`, then those of `from_parents`, and last a route to each parent from
            every membrane that has no channel and is not the output.

        Raises
        ------
        MorulaError
            If there is no membrane with the output's name, or membranes wait for each other.

        Examples
        --------
        >>> from morula.membranes import PSystem
        >>> system = PSystem()
        >>> system.connect(system.add("first"), system.add("second"))
        >>> [(route.source, route.target) for route in system.routes()]
        [('first', 'second'), ('second', 'skin')]
        """
        self._check_names([self.output])
        routes = self._all_channels()
        senders = {channel.source for channel in routes}
        for name, membrane in self.membranes.items():
            if name not in senders and name != self.output:
                routes.extend(Channel(name, parent) for parent in membrane.parents)
        _check_acyclic(routes)
        return routes

    def _all_channels(self) -> list[Channel]:
        """Those that were connected, then those by which membranes receive from their parents."""
        channels = list(self.channels)
        for name, membrane in self.membranes.items():
            if membrane.from_parents:
                channels.extend(Channel(parent, name) for parent in membrane.parents)
        return channels

    def _check_names(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.membranes:
                raise MorulaError(f"There is no membrane named {name!r}.")

    def __str__(self) -> str:
        return "\n".join(self._outline(SKIN, 0, self._all_channels()))

    def _outline(self, name: str, depth: int, channels: list[Channel]) -> Iterator[str]:
        """A line for the membrane and for each one inside it. A hyper-membrane is listed under its first parent."""
        yield "  " * depth + self._describe(name, channels)
        for child, membrane in self.membranes.items():
            if membrane.parents and membrane.parents[0] == name:
                yield from self._outline(child, depth + 1, channels)

    def _describe(self, name: str, channels: list[Channel]) -> str:
        membrane = self.membranes[name]
        line = name
        if membrane.rule is not None:
            line += f": {_rule_name(membrane.rule)}"
        if len(membrane.parents) > 1:
            line += f" (hyper, in {', '.join(membrane.parents)})"
        if name == self.output:
            line += " (output)"
        targets = [channel.target for channel in channels if channel.source == name]
        if targets:
            line += f" -> {', '.join(targets)}"
        return line


def _rule_name(rule: Rule) -> str:
    unwrapped = getattr(rule, "func", rule)  # a `functools.partial` goes by the function that it wraps
    return str(getattr(unwrapped, "__name__", unwrapped))


def _check_acyclic(routes: list[Channel]) -> None:
    sorter: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
    for route in routes:
        sorter.add(route.target, route.source)
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        cycle = " -> ".join(error.args[1])
        raise MorulaError(f"These membranes wait for each other: {cycle}.") from None
