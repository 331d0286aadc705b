"""The command line. Commands import the library only when they run, so `--help` answers at once."""

import atexit
import gc
import signal
import sys
import threading
import warnings
from typing import Any

import click

from morula._version import __version__
from morula.cli import assign, cluster, compare, consensus, example, explain, inspect, rules
from morula.errors import MorulaError, MorulaWarning

_stopped = threading.Event()


def _stop(*_: Any) -> None:
    _stopped.set()
    raise KeyboardInterrupt


class _Commands(click.Group):
    def parse_args(self, context: click.Context, words: list[str]) -> list[str]:
        context.meta["words"] = list(words)  # for the report
        return super().parse_args(context, words)

    def invoke(self, context: click.Context) -> Any:
        from morula._io.atomic import all_or_none
        from morula.cli.printing import silence_stdout, tell

        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            warnings.simplefilter("always", MorulaWarning)
            warnings.showwarning = lambda message, *_, **__: tell(f"Note: {message}")
            try:
                with all_or_none():
                    super().invoke(context)
                    if _stopped.is_set():  # some library swallowed the interrupt
                        raise KeyboardInterrupt
                return None
            except MorulaError as error:
                tell(f"Error: {error}")
            except MemoryError:
                tell("Error: There is not enough memory. Give a lower --memory, so that the table is streamed.")
            except KeyboardInterrupt:
                tell("Stopped. No output was changed.")
                context.exit(130)
            except BrokenPipeError:
                silence_stdout()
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
    for name in (
        "SIGINT",
        "SIGTERM",
        "SIGHUP",
        "SIGQUIT",
    ):  # as Ctrl-C, so that scratch files are removed
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:  # as under nohup
            signal.signal(getattr(signal, name), _stop)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # The libraries make a million lasting objects as they load; looking among them for garbage is time lost.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    commands(prog_name="morula")
