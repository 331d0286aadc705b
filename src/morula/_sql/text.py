"""Names and values as SQL that SQLite, DuckDB and PostgreSQL read alike. Text stays text, whatever it holds."""

from collections.abc import Iterable

from morula._table.cells import Value

TRUE = "1 = 1"
FALSE = "1 = 0"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: Value) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    return repr(value + 0)  # adding zero turns -0.0 into 0.0


def is_in(expression: str, values: Iterable[Value], *, negated: bool = False) -> str:
    """Like any comparison, it holds of no NULL. Text with a NUL character, which no statement can hold, is left out."""
    literals = list(dict.fromkeys(literal(value) for value in values if "\0" not in str(value)))
    if not literals:
        return f"{expression} IS NOT NULL" if negated else FALSE
    if len(literals) == 1:
        return f"{expression} {'<>' if negated else '='} {literals[0]}"
    return f"{expression} {'NOT IN' if negated else 'IN'} ({', '.join(literals)})"
