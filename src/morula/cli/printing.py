"""Results go to stdout; progress and notes go to stderr."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from morula._messages import printable
from morula.cli.spelling import with_flags


def tell(message: str) -> None:
    click.echo(printable(with_flags(message)), err=True)


def show(result: Any, as_json: bool, *, on_stderr: bool = False) -> None:
    """Print a result, a dict or text. `on_stderr` keeps stdout free for a table."""
    try:
        click.echo(as_text(result, as_json), err=on_stderr)
    except BrokenPipeError:  # a reader such as `head` has seen enough, which is no reason to drop the outputs
        silence_stdout()


def as_text(result: Any, as_json: bool) -> str:
    if not as_json:
        return str(result)
    fields = dict(result) if isinstance(result, dict) else result.to_dict()
    if "notes" in fields:
        fields["notes"] = list(map(with_flags, fields["notes"]))
    return json.dumps(fields)


def silence_stdout() -> None:
    """So that Python does not report the broken pipe again as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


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
            description = f"Clustering: {trace.halted} of {trace.membranes} membranes halted"
            if trace.halted == trace.membranes:
                description = "Labelling"
            bar.update(task, description=description, completed=trace.halted, total=trace.membranes + 1)

        with watching(follow):
            yield
