"""morula inspect"""

from typing import Any

import click

from morula._messages import printable
from morula.cli import options
from morula.cli.printing import show


@click.command("inspect")
@click.argument("file")
@options.json_option
@options.column_options
@options.file_options
def command(file: str, as_json: bool, **given: Any) -> None:
    """Show how FILE is read, and each column's kind. The options override each assumption."""
    from morula._api.read import inspect

    found = inspect(file, **options.given(given))
    show(found if as_json else _text(found), as_json)


def _text(found: dict[str, Any]) -> str:
    from morula._report.text import grid
    from morula._report.wording import brief

    table = [["column", "kind", "blanks", "levels", "used", "examples"]]
    for column in found["columns"]:
        kind = column["kind"] + " (decimal comma)" * (column.get("decimal") == ",")
        examples = " | ".join(brief(example, 20) for example in column["examples"])
        used = "yes" if column["used"] else "no"
        table.append(
            [
                brief(column["name"], 40),
                kind,
                f"{column['missing']:,}",
                column.get("levels", ""),
                used,
                examples,
            ]
        )
    facts = "; ".join(f"{name}: {value}" for name, value in found["file"].items())
    lines = [f"{found['rows']:,} rows, {len(found['columns']):,} columns", printable(facts), "", grid(table)]
    return "\n".join([*lines, *(["", *map(printable, found["notes"])] if found["notes"] else [])])
