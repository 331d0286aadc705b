"""morula inspect"""

from typing import Any

import click

from morula._messages import printable
from morula.cli import options
from morula.cli.printing import show
from morula.cli.spelling import with_flags

_LONGEST_NAME, _LONGEST_EXAMPLE = 40, 20  # characters


@click.command("inspect")
@click.argument("file")
@options.json_option
@options.column_options
@options.file_options
def command(file: str, as_json: bool, **given: Any) -> None:
    """Show how FILE is read, and each column's kind. The options override each assumption."""
    from morula._api.read import inspect

    facts = inspect(file, **options.as_keywords(given))
    show(facts if as_json else _as_text(facts), as_json)


def _as_text(facts: dict[str, Any]) -> str:
    from morula._report.text import grid

    heading = f"{facts['rows']:,} rows, {len(facts['columns']):,} columns"
    about_the_file = "; ".join(f"{name}: {value}" for name, value in facts["file"].items())
    table = grid([["column", "kind", "blanks", "levels", "used", "examples"], *map(_row_of, facts["columns"])])
    lines = [heading, printable(about_the_file), "", table]
    if facts["notes"]:
        lines.append("")
        lines += [printable(with_flags(note)) for note in facts["notes"]]
    return "\n".join(lines)


def _row_of(column: dict[str, Any]) -> list[str]:
    from morula._report.wording import brief

    kind = column["kind"]
    if column.get("decimal") == ",":
        kind += " (decimal comma)"
    return [
        brief(column["name"], _LONGEST_NAME),
        kind,
        f"{column['missing']:,}",
        column.get("levels", ""),
        "yes" if column["used"] else "no",
        " | ".join(brief(example, _LONGEST_EXAMPLE) for example in column["examples"]),
    ]
