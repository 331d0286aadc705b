"""morula compare"""

from typing import Any

import click

from morula.cli import options
from morula.cli.printing import progress, show


@click.command("compare")
@click.argument("file")
@click.option("-k", type=int, metavar="N", help="The number of clusters; else the truth's, else chosen.")
@click.option(
    "--method",
    "methods",
    multiple=True,
    metavar="NAME",
    help="One of cluster's methods, or kmeans, gaussian-mixture, hierarchical, birch, pam, meanshift or dbscan. "
    "End it in +godel to run it on Gödel splits. Repeatable; the others are tested against the first.",
)
@click.option("--seeds", type=click.IntRange(1), default=5, show_default=True, metavar="N", help="Runs of each method.")
@click.option(
    "--space",
    type=click.Choice(["features", "standardised", "godel"]),
    default="features",
    help="Where to score.",
)
@click.option("--raw", is_flag=True, help="Give the baselines unscaled numbers.")
@click.option(
    "--max-rows",
    type=click.IntRange(10),
    default=5_000,
    show_default=True,
    metavar="N",
    help="Sample a larger table.",
)
@click.option("--plot", metavar="FILE", help="Draw box plots, as .png, .svg or .pdf.")
@options.truth_option
@options.json_option
@options.column_options
@options.file_options
def command(file: str, plot: str | None, as_json: bool, **given: Any) -> None:
    """Run methods side by side over seeds, with indices, timings and t-tests."""
    with progress():
        from morula._api.compare import compare
        from morula._io.inputs import check_outputs, input_files
        from morula._report.plots import save_figure

        check_outputs(input_files(file), others=[plot])
        comparison = compare(file, **options.as_keywords(given))
        if plot:
            save_figure(comparison.plot(), plot)
    show(comparison, as_json)
