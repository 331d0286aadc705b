"""morula explain"""

from typing import Any

import click

from morula.cli import options
from morula.cli.printing import progress, show
from morula.cli.saving import check_files, deliver


@click.command("explain")
@click.argument("file")
@click.option("--labels", required=True, metavar="COL", help="The column that holds the clusters.")
@options.profile_options
@options.seed_option
@options.json_option
@options.column_options
@options.file_options
@options.machine_options
def command(
    file: str, report: str | None, names: tuple[str, ...], as_json: bool, scheduler: str | None, **given: Any
) -> None:
    """Profile anyone's clusters."""
    with progress(), options.client_of(scheduler) as client:
        from morula._api.cluster import explain

        check_files(file, report=report)
        explanation = explain(file, client=client, **options.given(given))
        deliver(explanation, names, report=report)
    show(explanation, as_json)
