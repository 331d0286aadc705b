"""The command line. Commands import the library only when they run, so `--help` answers at once."""

import atexit
import gc
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from morula._io.atomic import STOP_SIGNALS, all_or_none
from morula._version import __version__
from morula.cli import assign, cluster, compare, consensus, example, explain, export, inspect, rules
from morula.cli.printing import silence_stdout, tell
from morula.errors import MorulaError, MorulaWarning

_BAD_INPUT, _STOPPED = 1, 130  # exit statuses; click gives 2 for bad usage
_HELP_WIDTH = 110
# The libraries make a million lasting objects as they load; looking among them for garbage is time lost.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000

_was_told_to_stop = threading.Event()


class _Commands(click.Group):
    """Runs a command so that it ends in one message, and changes all of its outputs or none."""

    def parse_args(self, context: click.Context, words: list[str]) -> list[str]:
        context.meta["words"] = list(words)  # for the report
        return super().parse_args(context, words)

    def invoke(self, context: click.Context) -> None:
        try:
            with _notes_on_stderr(), all_or_none():
                super().invoke(context)
                if _was_told_to_stop.is_set():  # some library swallowed the interrupt
                    raise KeyboardInterrupt
            context.exit(context.meta.get("exit status", 0))  # only now, so that the outputs stand
        except BrokenPipeError:
            silence_stdout()
        except (MorulaError, OSError) as error:
            tell(f"Error: {error}")
        except MemoryError:
            tell("Error: There is not enough memory. Give a lower --memory, so that the table is streamed.")
        except KeyboardInterrupt:
            tell("Stopped. No output was changed.")
            context.exit(_STOPPED)
        context.exit(_BAD_INPUT)


@contextmanager
def _notes_on_stderr() -> Iterator[None]:
    """Other libraries' warnings are of no use to someone at a terminal."""

    def show_note(message: Warning | str, *_: Any, **__: Any) -> None:
        tell(f"Note: {message}")

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", MorulaWarning)
        warnings.showwarning = show_note
        yield


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": _HELP_WIDTH})
@click.version_option(__version__, prog_name="morula")
def commands() -> None:
    """Explained, stable clusters for categorical, numeric and mixed tables."""


for _module in (cluster, assign, export, inspect, explain, consensus, compare, rules, example):
    commands.add_command(_module.command)


def _stop(*_: Any) -> None:
    """Any signal to stop acts as Ctrl-C does, so that scratch files are removed."""
    _was_told_to_stop.set()
    raise KeyboardInterrupt


def main() -> None:
    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as it is under nohup
            signal.signal(number, _stop)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    commands(prog_name="morula")
