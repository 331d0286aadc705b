"""morula explain"""

from typing import Any

import click

from morula.cli import options
from morula.cli.printing import progress, show
from morula.cli.saving import Outputs, prepare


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
    file: str,
    report: str | None,
    tables: str | None,
    names: tuple[str, ...],
    as_json: bool,
    scheduler: str | None,
    **given: Any,
) -> None:
    """Profile anyone's clusters."""
    outputs = Outputs(report=report, tables=tables)
    with progress(), options.client_of(scheduler) as client:
        from morula._api.explain import explain

        outputs.check(file)
        explanation = explain(file, client=client, **options.as_keywords(given))
        prepare(explanation, names)
        outputs.save(explanation)
    show(explanation, as_json)
