"""Results go to stdout; progress and notes go to stderr."""

import json
import os
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from morula._messages import file_name, printable


def tell(message: str) -> None:
    click.echo(printable(message), err=True)


def show(result: Any, as_json: bool, *, aside: bool = False) -> None:
    """`aside` keeps stdout free for a table."""
    text = json.dumps(result if isinstance(result, dict) else result.to_dict()) if as_json else str(result)
    try:
        click.echo(text, err=aside)
    except BrokenPipeError:  # a reader such as `head` has seen enough, which is no reason to drop the outputs
        silence_stdout()


def silence_stdout() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def command_line() -> str:
    """As it was typed, but with no folder and no address."""
    context = click.get_current_context()
    paths = [context.params.get(name) for name in ("file", "output", "report", "model")]
    shown = {path: file_name(path) for path in paths if path} | {context.params.get("scheduler"): "ADDRESS"}
    words = ["morula"]
    for word in context.meta["words"]:
        option = re.match(r"--\w+=|-o|", word)
        prefix = option[0] if option and word not in shown else ""
        words.append(prefix + shown.get(word.removeprefix(prefix), word.removeprefix(prefix)))
    return shlex.join(words)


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
