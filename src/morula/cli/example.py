"""morula example"""

import click

from morula.cli import options


@click.command("example")
@click.argument("file")
@click.option("--rows", type=click.IntRange(1, 10_000_000), default=2_000, show_default=True, metavar="N")
@click.option("--survey", is_flag=True, help="Write the customers' answers to a questionnaire.")
@options.seed_option
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
def command(file: str, rows: int, survey: bool, seed: int, force: bool) -> None:
    """Write a generated table of customers to FILE."""
    from pathlib import Path

    from morula._api.example import example
    from morula._io.atomic import replacing
    from morula._io.writers import writer_for
    from morula._table.typed import OriginalTypes
    from morula.errors import MorulaError

    if Path(file).exists() and not force:
        raise MorulaError(f"{file} exists. Give --force to replace it.")
    with replacing(file) as scratch:
        writer_for(file)(iter([example(rows, seed, survey=survey)]), scratch, OriginalTypes())
