"""The options of `morula cluster` that compare several k, and that edit the result."""

import re
from typing import Any

import click

from morula._limits import MAX_LADDER_STEPS
from morula.cli.options import all_of
from morula.cli.saving import cluster_key

_NUMBER_OR_RANGE = re.compile(r"(-?\d+)(?:\.\.(\d+))?")


class CommandWithEdits(click.Command):
    """click gathers each option's values apart, but edits are made in the order in which they were typed."""

    def parse_args(self, context: click.Context, words: list[str]) -> list[str]:
        _, _, parameters = self.make_parser(context).parse_args(list(words))
        context.meta["option order"] = [parameter.name for parameter in parameters]
        return super().parse_args(context, words)


def numbers_of_clusters(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> Any:
    """None, one number, or a list of several."""
    ks: list[int] = []
    for value in values:
        match = _NUMBER_OR_RANGE.fullmatch(value.strip())
        if match is None:
            raise click.BadParameter(f"{value!r} is no whole number, and no range such as 3..8.")
        low, high = int(match[1]), int(match[2] or match[1])
        if not 0 <= high - low <= MAX_LADDER_STEPS:
            raise click.BadParameter(f"A range goes from low to high, in at most {MAX_LADDER_STEPS} steps: {value!r}.")
        ks += range(low, high + 1)
    return ks[0] if len(ks) == 1 else ks or None


def _cluster_lists(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> list[Any]:
    return [[cluster_key(key.strip()) for key in value.split(",")] for value in values]


def _clusters(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> list[Any]:
    return list(map(cluster_key, values))


edit_options = all_of(
    click.option("--at", type=int, multiple=True, metavar="K", help="Take the solution with K clusters."),
    click.option(
        "--merge", multiple=True, metavar="I,J", callback=_cluster_lists, help="Make one cluster of these. Repeatable."
    ),
    click.option(
        "--split",
        multiple=True,
        metavar="I",
        callback=_clusters,
        help="Make two clusters of this one. Repeatable; edits are made in the order given, and --name comes last.",
    ),
)


def in_given_order(**values: Any) -> list[tuple[str, Any]]:
    """Each edit, as the name of a result's method and its argument."""
    remaining = {name: iter(own) for name, own in values.items()}
    order = click.get_current_context().meta["option order"]
    return [(name, next(remaining[name])) for name in order if name in remaining]
