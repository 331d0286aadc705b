"""morula assign"""

from typing import Any

import click

from morula.cli import options
from morula.cli.printing import progress, show


@click.command("assign")
@click.argument("model")
@click.argument("file")
@options.output_option
@options.memberships_option
@options.json_option
@options.cell_options
@options.file_options
@options.machine_options
def command(model: str, file: str, output: str | None, as_json: bool, scheduler: str | None, **given: Any) -> None:
    """Label the rows of FILE with a saved MODEL, and say how they differ from its training rows."""
    with progress(), options.client_of(scheduler) as client:
        from morula._api.assign import assign

        assignment = assign(model, file, output, client=client, keep_labels=False, **options.as_keywords(given))
    show(assignment, as_json, on_stderr=output == "-")
