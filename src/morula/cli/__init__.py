"""The command line. Commands import the library only when they run, so `--help` answers at once."""

import atexit
import gc
import os
import signal
import sys
import warnings
from typing import Any

import click

from morula.cli import assign, cluster, compare, consensus, example, explain, inspect, rules
from morula.errors import MorulaError, MorulaWarning
from morula.version import __version__


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        from morula.cli.printing import tell

        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            warnings.simplefilter("always", MorulaWarning)
            warnings.showwarning = lambda message, *_, **__: tell(f"Note: {message}")
            try:
                return super().invoke(context)
            except MorulaError as error:
                tell(f"Error: {error}")
            except MemoryError:
                tell("Error: There is not enough memory. Give a lower --memory, so that the table is streamed.")
            except KeyboardInterrupt:
                tell("Stopped. No output was changed.")
                context.exit(130)
            except BrokenPipeError:
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            except OSError as error:
                tell(f"Error: {error}")
        raise click.exceptions.Exit(1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="morula")
def commands() -> None:
    """Explained, stable clusters for categorical, numeric and mixed tables."""


for _module in (cluster, assign, inspect, explain, consensus, compare, rules, example):
    commands.add_command(_module.command)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that scratch files are removed too
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # The libraries make a million lasting objects as they load; looking among them for garbage is time lost.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    commands(prog_name="morula")
