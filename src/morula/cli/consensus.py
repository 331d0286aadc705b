"""morula consensus"""

from typing import Any, Literal

import click

from morula.cli import cluster, options


@click.command("consensus")
@click.argument("file")
@click.option("-k", type=int, required=True, metavar="N", help="The number of clusters.")
@click.option("--search", type=click.Choice(["restarts", "dna"]), default="restarts", help="dna is the paper's.")
@options.output_option
@options.memberships_option
@options.profile_options
@options.truth_option
@options.seed_option
@options.json_option
@options.column_options
@options.file_options
@options.machine_options
def command(file: str, search: Literal["restarts", "dna"], **given: Any) -> None:
    """Combine the label columns of FILE into one partition. A blank label has no say."""
    from morula._methods.consensus import ConsensusMethod

    cluster.run(file, model=None, edits=[], method=ConsensusMethod(search=search), **given)
