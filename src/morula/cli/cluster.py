"""morula cluster"""

from contextlib import closing
from typing import Any

import click

from morula._methods.registry import METHODS
from morula.cli import options
from morula.cli.printing import progress, show
from morula.cli.saving import check_files, deliver

_NOT_SETTINGS = {"file", "data", "table", "client", "sample_weight", "settings"}
_SHARED_NAMES = {"categorical", "numeric", "ignore", "n_jobs"}  # options of the command, and of every method too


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
    chosen = options.settings_of(settings)
    if taken := [name for name in chosen if name in _NOT_SETTINGS or (name in given and name not in _SHARED_NAMES)]:
        raise click.BadParameter(f"{taken[0]!r} is not an option of a method.", param_hint="--set")
    run(file, **given | chosen)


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
    with progress(), options.client_of(scheduler) as client:
        from morula._api.cluster import cluster

        check_files(file, output, report, model)
        with closing(cluster(file, client=client, **options.given(given))) as result:
            deliver(result, names, output, report, model)
    show(result, as_json, aside=output == "-")
