"""morula assign"""

from typing import Any

import click

from morula.cli import options
from morula.cli.printing import progress, show

_DRIFTED = 3  # the exit status


@click.command("assign")
@click.argument("model")
@click.argument("file")
@options.output_option
@options.memberships_option
@click.option("--report", metavar="FILE", help="Write an HTML page of what has changed.")
@click.option(
    "--fail-on-drift",
    is_flag=True,
    help=f"Exit with status {_DRIFTED} if a column has changed. Outputs are still written.",
)
@options.json_option
@options.cell_options
@options.file_options
@options.machine_options
def command(
    model: str,
    file: str,
    output: str | None,
    report: str | None,
    fail_on_drift: bool,
    as_json: bool,
    scheduler: str | None,
    **given: Any,
) -> None:
    """Label the rows of FILE with a saved MODEL, and say how they differ from its training rows."""
    with progress(), options.client_of(scheduler) as client:
        from morula._api.assign import assign
        from morula._io.inputs import check_outputs, input_files
        from morula._io.report_paths import check_page_path

        check_outputs([*input_files(file), *input_files(model)], output, [report])
        if report is not None:
            check_page_path(report)
        assignment = assign(model, file, output, client=client, keep_labels=False, **options.as_keywords(given))
        if report is not None:
            assignment.report(report)
    show(assignment, as_json, on_stderr=output == "-")
    if fail_on_drift and assignment.drifted:
        click.get_current_context().meta["exit status"] = _DRIFTED
