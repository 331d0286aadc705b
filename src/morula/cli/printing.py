"""Results go to stdout; progress and notes go to stderr."""

import json
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from morula.printable import printable


def tell(message: str) -> None:
    click.echo(printable(message), err=True)


def show(result: Any, as_json: bool, *, aside: bool = False) -> None:
    """`aside` keeps stdout free for a table."""
    text = json.dumps(result if isinstance(result, dict) else result.to_dict()) if as_json else str(result)
    click.echo(text, err=aside)


def command_line() -> str:
    return shlex.join(["morula", *sys.argv[1:]])


@contextmanager
def progress() -> Iterator[None]:
    """A bar that follows the membranes, if someone is there to see it."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Reading", total=None)
        from morula.membranes import Trace, watching

        def follow(trace: Trace) -> None:
            text = f"Clustering: {trace.halted} of {trace.membranes} membranes halted"
            done = trace.halted == trace.membranes
            bar.update(
                task,
                description="Labelling" if done else text,
                completed=trace.halted,
                total=trace.membranes + 1,
            )

        with watching(follow):
            yield
