"""morula cluster"""

from contextlib import closing
from typing import Any

import click

from morula._methods.registry import METHODS
from morula.cli import edits, options
from morula.cli.printing import as_text, progress, show
from morula.cli.saving import Outputs, prepare

_NO_METHOD_OPTIONS = {"file", "table", "client", "sample_weight"}  # arguments that have no flag
_ALSO_METHOD_OPTIONS = {"categorical", "numeric", "ignore", "n_jobs"}


@click.command("cluster", cls=edits.CommandWithEdits)
@click.argument("file")
@click.option(
    "-k",
    multiple=True,
    metavar="N|LOW..HIGH",
    callback=edits.numbers_of_clusters,
    help="The number of clusters; chosen if absent. A range, or several, are compared in a table.",
)
@click.option(
    "--method",
    type=click.Choice(list(METHODS)),
    default="auto",
    metavar="NAME",
    help=", ".join(METHODS) + ".",
)
@click.option("--examples", metavar="COL", help="A mostly blank column that names the cluster of some rows.")
@click.option("--outcome", metavar="COL", help="Find clusters that also differ on this column.")
@click.option("--like", metavar="MODEL", help="Refit an earlier model, with the same columns, numbers and names.")
@edits.edit_options
@options.output_option
@options.memberships_option
@click.option("--model", metavar="FILE", help="Save the model, for `morula assign`.")
@click.option(
    "--shorten", type=int, metavar="N", help="Find the N columns that best recover the clusters; --model saves that."
)
@click.option("--include", multiple=True, metavar="COL", help="With --shorten, a column that must be in. Repeatable.")
@click.option("--exclude", multiple=True, metavar="COL", help="With --shorten, a column that may not be. Repeatable.")
@options.profile_options
@options.truth_option
@options.seed_option
@options.json_option
@click.option("--set", "settings", multiple=True, metavar="OPTION=VALUE", help="An option of the method. Repeatable.")
@options.column_options
@options.file_options
@options.machine_options
def command(file: str, settings: tuple[str, ...], at: Any, merge: Any, split: Any, **given: Any) -> None:
    """Find, explain and save the clusters of FILE (- is standard input)."""
    method_options = options.settings_of(settings)
    for name in method_options:
        is_the_commands_own = name in given and name not in _ALSO_METHOD_OPTIONS
        if is_the_commands_own or name in _NO_METHOD_OPTIONS:
            raise click.BadParameter(f"{name!r} is not an option of a method.", param_hint="--set")
    run(file, edits=edits.in_given_order(at=at, merge=merge, split=split), **given | method_options)


def run(
    file: str,
    output: str | None,
    report: str | None,
    tables: str | None,
    model: str | None,
    names: tuple[str, ...],
    as_json: bool,
    scheduler: str | None,
    memberships: bool,
    edits: list[tuple[str, Any]],
    shorten: int | None = None,
    include: tuple[str, ...] = (),
    exclude: tuple[str, ...] = (),
    **given: Any,
) -> None:
    if shorten is None and (include or exclude):
        raise click.UsageError("--include and --exclude go with --shorten. To choose what is clustered, see --use.")
    outputs = Outputs(output, report, model, tables, memberships)
    with progress(), options.client_of(scheduler) as client:
        from morula._api.cluster import cluster

        outputs.check(file, given.get("like"))
        with closing(cluster(file, client=client, **options.as_keywords(given))) as result:
            for method_name, argument in edits:
                result = getattr(result, method_name)(argument)
            prepare(result, names)
            short = None if shorten is None else result.shorten(shorten, include=include, exclude=exclude)
            outputs.save(result, short)
            text = _as_text(result, short, as_json)  # while the rows are at hand, for the ladder
    show(text, as_json=False, on_stderr=output == "-")


def _as_text(result: Any, short: Any, as_json: bool) -> str:
    if short is None:
        return as_text(result, as_json)
    if as_json:
        import msgspec  # only here, to spare the start-up

        return as_text(result.to_dict() | {"recovery": msgspec.to_builtins(short.recovery)}, as_json)
    return f"{result}\n\n{short}"
