"""morula export"""

import click

from morula.cli.printing import show


@click.command("export")
@click.argument("model")
@click.option(
    "-o", "--output", metavar="FILE", help="A workbook (.xlsx), or a file for the SQL. By default it is printed."
)
@click.option("--table", default="customers", show_default=True, metavar="NAME", help="The table that the SQL reads.")
@click.option(
    "--dialect",
    type=click.Choice(["sqlite", "duckdb", "postgres", "postgresql"], case_sensitive=False),
    default="postgres",
    show_default=True,
    metavar="NAME",
    help="sqlite, duckdb or postgres.",
)
def command(model: str, output: str | None, table: str, dialect: str) -> None:
    """Write a saved MODEL as one SQL query, or as a workbook that scores by formulas."""
    from morula._io.atomic import replacing
    from morula._io.inputs import check_outputs, input_files
    from morula._io.report_paths import check_sql_path, is_workbook
    from morula._model.model import load

    loaded = load(model)
    if output is None or output == "-":
        show(loaded.to_sql(table, dialect=dialect), as_json=False)
        return
    check_outputs(input_files(model), others=[output])
    if is_workbook(output):
        loaded.to_excel(output)
        return
    check_sql_path(output)
    with replacing(output) as scratch:
        scratch.write_text(loaded.to_sql(table, dialect=dialect) + "\n", encoding="utf-8", newline="")
