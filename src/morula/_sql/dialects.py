"""What differs between SQLite, DuckDB and PostgreSQL: reading a cell, and their limits."""

from typing import NamedTuple

from morula._sql.cells import as_text, missing_codes
from morula._sql.text import identifier, is_in, literal
from morula._table.dates import EPOCH
from morula._table.schema import Column
from morula.errors import MorulaError

_JULIAN_DAY_OF_1970 = 2440587.5
_SPACES = (9, 10, 13, 160)  # a tab, line ends and a no-break space


class Dialect(NamedTuple):
    name: str
    title: str
    max_columns: int  # in one SELECT
    max_name_bytes: int
    barrier: str  # ends a step, so that its expressions are not copied into each use

    def tidied(self, name: str, keep_case: bool, kept: str = "") -> str:
        """A cell as text, with single spaces, none at its ends, and in lower case. A NULL becomes ''.

        `kept` is a character that is not taken for a space.
        """
        # DuckDB evaluates a function once for each distinct word of a column, but COALESCE once for each row.
        text = f"CONCAT({identifier(name)})" if self.name == "duckdb" else f"COALESCE({as_text(name)}, '')"
        for space in (code for code in _SPACES if chr(code) != kept):
            text = f"REPLACE({text}, {'CHAR' if self.name == 'sqlite' else 'CHR'}({space}), ' ')"
        text = f"TRIM(REPLACE(REPLACE({text}, '   ', ' '), '  ', ' '))"
        return text if keep_case else f"LOWER({text})"

    def number(self, column: Column) -> str:
        """NULL for a blank, a missing code or a NaN."""
        name = identifier(column.name)
        if column.date_format is not None:
            days = self.days(name)
            return days if column.as_of is None else f"{(column.as_of - EPOCH).days} - ({days})"
        if self.name == "sqlite":  # any of its cells may be text, and one that is no number would be cast to 0
            number = f"CASE WHEN CAST({name} AS NUMERIC) = {name} THEN CAST({name} AS REAL) END"
        else:
            number = f"NULLIF(CAST({name} AS DOUBLE PRECISION), CAST('NaN' AS DOUBLE PRECISION))"
        codes = missing_codes(column)
        if len(codes) == 1:
            return f"NULLIF({number}, {literal(codes[0])})"
        return f"CASE WHEN {is_in(f'({number})', codes, negated=True)} THEN {number} END" if codes else number

    def days(self, name: str) -> str:
        """Since 1970."""
        if self.name == "sqlite":
            return f"JULIANDAY(SUBSTR({name}, 1, 10)) - {_JULIAN_DAY_OF_1970}"
        return f"CAST(CAST({name} AS DATE) - DATE {literal(EPOCH.isoformat())} AS DOUBLE PRECISION)"


_DIALECTS = [
    Dialect("sqlite", "SQLite", max_columns=2_000, max_name_bytes=1_000_000, barrier="LIMIT -1 OFFSET 0"),
    Dialect("duckdb", "DuckDB", max_columns=100_000, max_name_bytes=1_000_000, barrier=""),
    Dialect("postgres", "PostgreSQL", max_columns=1_664, max_name_bytes=63, barrier="OFFSET 0"),
]


def dialect_named(name: str) -> Dialect:
    for dialect in _DIALECTS:
        if str(name).lower() in (dialect.name, dialect.title.lower()):
            return dialect
    raise MorulaError(f"There is no dialect {name!r}. They are {', '.join(dialect.name for dialect in _DIALECTS)}.")
