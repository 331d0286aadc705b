"""Options that several commands share."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

_JSON_CONSTANTS = {"True": "true", "False": "false", "None": "null"}


def _all(*decorators: Decorator) -> Decorator:
    def apply(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def _columns(name: str, text: str) -> Decorator:
    return click.option(f"--{name}", multiple=True, metavar="COL", help=f"{text} Repeatable.")


file_options = _all(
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
cell_options = _all(
    click.option(
        "--blank",
        multiple=True,
        metavar="TEXT",
        help="A further spelling of a blank, such as -999. Repeatable.",
    ),
    click.option("--date-format", metavar="FORMAT", help="Such as %d/%m/%Y, for dates used as numbers."),
)
column_options = _all(
    _columns("ignore", "Leave a column out."),
    _columns("categorical", "Read a column as categories."),
    _columns("ordinal", "Read a column as ranked categories."),
    _columns("numeric", "Read a column, even of dates, as numbers."),
    cell_options,
    click.option(
        "--not-blank",
        multiple=True,
        metavar="TEXT",
        help="A spelling that is an answer, such as NA. Repeatable.",
    ),
    click.option("--keep-case", is_flag=True, help="Tell answers apart by letter case."),
)
profile_options = _all(
    _columns("describe", "Profile a column without clustering on it."),
    click.option("--weight", metavar="COL", help="Survey weights: they change shares and centres, not the evidence."),
    click.option("--count", metavar="COL", help="How many rows each row stands for."),
    click.option("--report", metavar="FILE", help="Write an HTML report."),
    click.option("--name", "names", multiple=True, metavar="N=NAME", help="Name cluster N. Repeatable."),
)
output_option = click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="Write the rows with their clusters: .csv, .parquet, .xlsx, a folder/ or -.",
)
seed_option = click.option("--seed", type=click.IntRange(0), default=0, show_default=True, metavar="N")
truth_option = click.option("--truth", metavar="COL", help="Known labels: left out of the fit, and scored against.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
machine_options = _all(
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
