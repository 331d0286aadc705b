"""Options that several commands share."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

_JSON_CONSTANTS = {"True": "true", "False": "false", "None": "null"}


def all_of(*decorators: Decorator) -> Decorator:
    def apply(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def _columns(name: str, text: str) -> Decorator:
    return click.option(f"--{name}", multiple=True, metavar="COL", help=f"{text} Repeatable.")


def _as_flag_values(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    if not values:
        return ()
    from morula._types import FlagValue  # only here, since it loads NumPy

    return tuple(map(FlagValue, values))


file_options = all_of(
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook, by name or by number from 1."),
    click.option("--separator", metavar="CHAR", help="One character, 'tab' or 'whitespace'."),
    click.option("--encoding", metavar="NAME", help="Such as utf-8 or cp1252."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--header/--no-header", default=None, help="Whether the first row names the columns."),
    click.option("--skip-rows", type=click.IntRange(0), metavar="N", help="Rows above the table."),
    click.option("--keep-rows", is_flag=True, help="Take units, totals and closing notes for records."),
    click.option("--pad-rows", is_flag=True, help="Take the missing cells of a short line for blanks."),
    click.option("--memory", metavar="SIZE", help="Stream a table whose cells need more than this.  [default: 1GB]"),
)
cell_options = all_of(
    click.option(
        "--blank",
        multiple=True,
        metavar="[COL=]TEXT",
        callback=_as_flag_values,
        help="A further spelling of a blank, such as -999, or Q5=9 for one column. Repeatable.",
    ),
    click.option("--date-format", metavar="FORMAT", help="Such as %d/%m/%Y, for dates used as numbers."),
    click.option("--as-of", metavar="DATE", help="Cluster on dates, as days before this one, such as 2024-12-31."),
)
column_options = all_of(
    _columns("use", "Cluster only on this column. Any COL may be a glob, such as 'Q5_*'."),
    click.option("--where", metavar="SQL", help="Cluster only the rows that pass, such as \"country = 'UK'\"."),
    click.option("--columns", metavar="FILE", help="A columns file, as `morula inspect --write-columns` writes it."),
    _columns("ignore", "Leave a column out."),
    _columns("categorical", "Read a column as categories."),
    click.option(
        "--ordinal",
        multiple=True,
        metavar="COL[=LOW,...,HIGH]",
        callback=_as_flag_values,
        help="Read a column as ranked categories, in this order. Repeatable.",
    ),
    _columns("numeric", "Read a column, even of dates, as numbers."),
    cell_options,
    click.option(
        "--not-blank",
        multiple=True,
        metavar="[COL=]TEXT",
        callback=_as_flag_values,
        help="A spelling or code that is an answer, such as NA or 99. Repeatable.",
    ),
    click.option("--keep-case", is_flag=True, help="Tell answers apart by letter case."),
)
role_options = all_of(
    _columns("describe", "Profile a column without clustering on it."),
    click.option("--weight", metavar="COL", help="Survey weights: they change shares and centres, not the evidence."),
    click.option("--count", metavar="COL", help="How many rows each row stands for."),
)
profile_options = all_of(
    role_options,
    click.option("--report", metavar="FILE", help="Write an HTML report."),
    click.option("--tables", metavar="FILE", help="Write a workbook (.xlsx) of every question by cluster."),
    click.option("--name", "names", multiple=True, metavar="N=NAME", help="Name cluster N. Repeatable."),
)
output_option = click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="Write the rows with their clusters: .csv, .parquet, .xlsx, .sav, a folder/ or -.",
)
memberships_option = click.option("--memberships", is_flag=True, help="With -o, add each cluster's probability.")
seed_option = click.option("--seed", type=click.IntRange(0), default=0, show_default=True, metavar="N")
truth_option = click.option("--truth", metavar="COL", help="Known labels: left out of the fit, and scored against.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
machine_options = all_of(
    click.option("--jobs", "n_jobs", type=click.IntRange(1), metavar="N", help="Threads.  [default: all cores]"),
    click.option("--scheduler", metavar="ADDRESS", help="Work on a Dask cluster."),
)


def as_keywords(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, with those that may repeat as lists."""
    keywords = {}
    for name, value in options.items():
        if value is not None and value != ():
            keywords[name] = list(value) if isinstance(value, tuple) else value
    return keywords


def pairs(items: tuple[str, ...], option: str) -> dict[str, str]:
    """The values of an option that is given as KEY=VALUE."""
    for item in items:
        if "=" not in item:
            raise click.BadParameter(f"{item!r} has no '='.", param_hint=option)
    return dict(item.split("=", 1) for item in items)


def settings_of(items: tuple[str, ...]) -> dict[str, Any]:
    return {name.replace("-", "_"): _setting(text) for name, text in pairs(items, "--set").items()}


def _setting(text: str) -> Any:
    """A number, a list or the like if it reads as JSON or as one of Python's constants; else the text."""
    try:
        return json.loads(_JSON_CONSTANTS.get(text, text))
    except ValueError:
        return text


@contextmanager
def client_of(scheduler: str | None) -> Iterator[Any]:
    from morula._blocks.remote import connected

    if scheduler is None:
        yield None
    else:
        with connected(scheduler) as client:
            yield client
