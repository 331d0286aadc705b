"""morula inspect"""

from typing import Any

import click

from morula._messages import printable
from morula.cli import options
from morula.cli.printing import show
from morula.cli.spelling import with_flags

_LONGEST_NAME, _LONGEST_EXAMPLE = 40, 20  # characters
_MAX_LEVELS_SHOWN = 7  # of an order
_USES = {"fit": "yes", "out": "no", "describe": "described"}


@click.command("inspect")
@click.argument("file")
@click.option("--write-columns", metavar="FILE", help="Write this reading as a columns file, to edit.")
@options.json_option
@options.role_options
@options.truth_option
@options.column_options
@options.file_options
def command(file: str, as_json: bool, **given: Any) -> None:
    """Show how FILE is read: each column's kind and use, and why. The options override each assumption."""
    from morula._api.inspect import inspect

    facts = inspect(file, **options.as_keywords(given))
    show(facts if as_json else _as_text(facts), as_json)


def _as_text(facts: dict[str, Any]) -> str:
    from morula._report.text import grid
    from morula._report.titles import distinct_briefs

    columns = facts["columns"]
    heading = f"{facts['rows']:,} rows, {len(columns):,} columns"
    about_the_file = "; ".join(f"{name}: {value}" for name, value in facts["file"].items())
    names = distinct_briefs([column["name"] for column in columns], _LONGEST_NAME)
    table = grid([["column", "kind", "blanks", "levels", "used", "why", "examples"], *map(_row_of, names, columns)])
    lines = [heading, printable(about_the_file), "", table]
    if facts["notes"]:
        lines.append("")
        lines += [printable(with_flags(note)) for note in facts["notes"]]
    return "\n".join(lines)


def _row_of(name: str, column: dict[str, Any]) -> list[str]:
    kind = column["kind"]
    if column.get("decimal") == ",":
        kind += " (decimal comma)"
    use = _USES.get(column["role"], column["role"])
    reason = with_flags(column["reason"])
    return [name, kind, f"{column['missing']:,}", column.get("levels", ""), use, reason, _values(column)]


def _values(column: dict[str, Any]) -> str:
    """Its levels in order or else some examples, and its label if it has one."""
    from morula._report.titles import brief

    order = list(map(str, column.get("order", ())))
    if len(order) > _MAX_LEVELS_SHOWN:
        order[_MAX_LEVELS_SHOWN - 2 : -1] = ["…"]
    values = [brief(value, _LONGEST_EXAMPLE) for value in order or column["examples"]]
    text = (" < " if order else " | ").join(values)
    return f"{text}  ({brief(column['label'])})" if "label" in column else text
