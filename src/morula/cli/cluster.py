"""morula cluster"""

from contextlib import closing
from typing import Any

import click

from morula._methods.registry import METHODS
from morula.cli import options
from morula.cli.printing import progress, show
from morula.cli.saving import Outputs

_NO_METHOD_OPTIONS = {"file", "table", "client", "sample_weight"}  # arguments that have no flag
_ALSO_METHOD_OPTIONS = {"categorical", "numeric", "ignore", "n_jobs"}


@click.command("cluster")
@click.argument("file")
@click.option("-k", type=int, metavar="N", help="The number of clusters; chosen if absent.")
@click.option(
    "--method",
    type=click.Choice(list(METHODS)),
    default="auto",
    metavar="NAME",
    help=", ".join(METHODS) + ".",
)
@options.output_option
@click.option("--model", metavar="FILE", help="Save the model, for `morula assign`.")
@options.profile_options
@options.truth_option
@options.seed_option
@options.json_option
@click.option("--set", "settings", multiple=True, metavar="OPTION=VALUE", help="An option of the method. Repeatable.")
@options.column_options
@options.file_options
@options.machine_options
def command(file: str, settings: tuple[str, ...], **given: Any) -> None:
    """Find, explain and save the clusters of FILE (- is standard input)."""
    method_options = options.settings_of(settings)
    for name in method_options:
        is_the_commands_own = name in given and name not in _ALSO_METHOD_OPTIONS
        if is_the_commands_own or name in _NO_METHOD_OPTIONS:
            raise click.BadParameter(f"{name!r} is not an option of a method.", param_hint="--set")
    run(file, **given | method_options)


def run(
    file: str,
    output: str | None,
    report: str | None,
    model: str | None,
    names: tuple[str, ...],
    as_json: bool,
    scheduler: str | None,
    **given: Any,
) -> None:
    outputs = Outputs(output, report, model)
    with progress(), options.client_of(scheduler) as client:
        from morula._api.cluster import cluster

        outputs.check(file)
        with closing(cluster(file, client=client, **options.as_keywords(given))) as result:
            outputs.save(result, names)
    show(result, as_json, on_stderr=output == "-")
