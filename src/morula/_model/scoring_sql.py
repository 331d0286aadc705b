"""A model as one SELECT, in which each step of `scoring` is a common table expression."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from morula._blocks.block import FIRST_LEVEL, MISSING, UNSEEN
from morula._limits import MAX_SQL_CHARACTERS
from morula._messages import printable, some_of
from morula._model.centres import Predictor
from morula._model.scoring import score
from morula._model.space import Space
from morula._sql.cells import lists_nothing, lists_option
from morula._sql.dialects import Dialect
from morula._sql.row_filter import condition_on, viewed_cells
from morula._sql.spellings import codes_by_spelling
from morula._sql.text import identifier, literal
from morula._table.schema import Column, Schema
from morula.errors import MorulaError

_PREFIX = "m_"  # of every name that the query makes
_OWN_NAME = re.compile(rf"\b{_PREFIX}\w+")
_MAX_ARGUMENTS = 100  # SQLite's functions take at most 127
_LINE_WIDTH = 116
_BREAK = re.compile(r"""'(?:[^']|'')*'|"(?:[^"]|"")*"|( )(?=\+ (?!1])|WHEN |ELSE )""")  # a space outside any quotes


class _Sql:
    """The `Language` of the three dialects."""

    def __init__(self, dialect: Dialect, counts_blanks: bool) -> None:
        self.dialect = dialect
        self.counts_blanks = counts_blanks
        self.steps: list[tuple[str, dict[str, str]]] = []
        self.columns: dict[str, Column] = {}  # those that it reads, by input name

    def begin_step(self, comment: str) -> None:
        self.steps.append((comment, {}))

    def define(self, name: str, expression: str) -> str:
        self.steps[-1][1][_PREFIX + name] = expression
        return _PREFIX + name

    def code(self, column: Column) -> str:
        self.columns[column.input_name] = column
        if column.separator:
            cell = self.dialect.tidied(column.question, keep_case=False, kept=column.separator[0])
            ticked = self.when(lists_option(column, cell), str(FIRST_LEVEL + 1), str(FIRST_LEVEL))
            return self.when(lists_nothing(column, cell), str(MISSING), ticked)
        (of_blank,) = column.codes_of([None])
        if column.number_format is not None:
            cell = f"({self.dialect.number(column)})"
            levels = [
                f"WHEN {self.constant(float(level))} THEN {code}"
                for code, level in enumerate(column.levels, FIRST_LEVEL)
            ]
            otherwise = str(UNSEEN)
            if self.counts_blanks or of_blank != MISSING:
                otherwise = self.when(f"{cell} IS NULL", str(of_blank), otherwise)
            return f"CASE {cell} {' '.join(levels)} ELSE {otherwise} END"
        codes = codes_by_spelling(column)
        if not self.counts_blanks:  # a blank then costs what an unknown answer does
            codes = {spelling: code for spelling, code in codes.items() if code != MISSING}
        cell = self.dialect.tidied(column.name, column.keep_case)
        if self.dialect.name == "duckdb":
            # With functions alone, and no CASE or COALESCE, it scores each distinct word once and not each row.
            place = f"CONCAT(LIST_POSITION([{', '.join(map(literal, codes))}], {cell}))"  # '' if there is none
            places = ", ".join(literal(str(number or "")) for number in range(len(codes) + 1))
            return f"[{', '.join(map(str, [UNSEEN, *codes.values()]))}][LIST_POSITION([{places}], {place})]"
        whens = " ".join(f"WHEN {literal(spelling)} THEN {code}" for spelling, code in codes.items())
        return f"CASE {cell} {whens} ELSE {UNSEEN} END"

    def number(self, column: Column) -> str:
        self.columns[column.name] = column
        return self.dialect.number(column)

    def is_present(self, number: str) -> str:
        return f"{number} IS NOT NULL"

    def constant(self, value: float) -> str:
        """With an exponent, without which DuckDB would compute in decimals."""
        text = repr(float(value) + 0)
        text += "" if "e" in text or self.dialect.name != "duckdb" else "e0"
        return f"({text})" if value < 0 else text

    def when(self, condition: str, if_true: str, if_false: str) -> str:
        return f"CASE WHEN {condition} THEN {if_true} ELSE {if_false} END"

    def flag(self, condition: str) -> str:
        if self.dialect.name == "duckdb":  # where an integer would be converted again at each use
            return f"CAST({condition} AS DOUBLE)"
        return self.when(condition, "1", "0")

    def least(self, values: Sequence[str]) -> str:
        return self._call("MIN" if self.dialect.name == "sqlite" else "LEAST", values)

    def greatest(self, values: Sequence[str]) -> str:
        return self._call("MAX" if self.dialect.name == "sqlite" else "GREATEST", values)

    def _call(self, function: str, values: Sequence[str]) -> str:
        if len(values) > _MAX_ARGUMENTS:
            starts = range(0, len(values), _MAX_ARGUMENTS)
            return self._call(
                function, [self._call(function, values[start : start + _MAX_ARGUMENTS]) for start in starts]
            )
        return f"{function}({', '.join(values)})" if len(values) > 1 else f"({values[0]})"

    def look_up(self, index: str, values: Sequence[float]) -> str:
        if self.dialect.name == "duckdb":
            return f"[{', '.join(self.constant(value).strip('()') for value in values)}][{index} + 1]"
        if self.dialect.name == "postgres":
            return f"('{{{','.join(map(repr, values))}}}'::FLOAT8[])[{index} + 1]"
        whens = " ".join(f"WHEN {code} THEN {self.constant(value)}" for code, value in enumerate(values) if value)
        return f"CASE {index} {whens} ELSE 0.0 END" if whens else "0.0"

    def choose(self, index: str, values: Sequence[str]) -> str:
        return f"CASE {index} {' '.join(f'WHEN {place} THEN {value}' for place, value in enumerate(values))} END"

    def first_equal(self, wanted: str, values: Sequence[str]) -> str:
        return f"CASE {wanted} {' '.join(f'WHEN {value} THEN {place}' for place, value in enumerate(values))} END"


def select_statement(
    schema: Schema,
    space: Space,
    predictor: Predictor,
    names: Sequence[str],
    table: str | Sequence[str],
    dialect: Dialect,
) -> str:
    sql = _Sql(dialect, space.counts_blanks)
    cluster, confidence = score(sql, schema, space, predictor)
    if schema.row_filter is not None:
        _, cells = sql.steps[0]
        references = {}
        for index, (written, expression) in enumerate(viewed_cells(schema.row_filter, dialect).items()):
            references[written] = f"{_PREFIX}where{index}"
            cells[references[written]] = expression
        sql.columns = {column.name: column for column in schema.row_filter.schema.fitted} | sql.columns
        passes = condition_on(schema.row_filter, references)
        cluster, confidence = (f"CASE WHEN {passes} THEN {value} END" for value in (cluster, confidence))
    sql.begin_step("The result")
    sql.define("cluster", cluster)
    sql.define("confidence", f"CAST({confidence} AS DOUBLE PRECISION)")
    _check_names(list(sql.columns), names, dialect)

    source = _table_name(table)
    lines = [*_header(sql), "WITH", ",\n".join(_steps(sql, source)), *_final_select(sql, schema, names, source)]
    statement = "\n".join(lines)
    if len(statement) > MAX_SQL_CHARACTERS:
        raise MorulaError(f"The SQL would have {len(statement):,} characters; the limit is {MAX_SQL_CHARACTERS:,}.")
    return statement


def _table_name(table: str | Sequence[str]) -> str:
    parts = table.split(".") if isinstance(table, str) else table
    if not isinstance(parts, list | tuple) or not all(
        isinstance(part, str) and part and "\0" not in part for part in parts or [""]
    ):
        raise MorulaError(f"The table is a name such as 'customers' or 'sales.customers', and not {table!r}.")
    return ".".join(map(identifier, parts))


def _check_names(columns: list[str], names: Sequence[str], dialect: Dialect) -> None:
    if any("\0" in name for name in (*columns, *names)):
        raise MorulaError("A name of a column or a cluster holds a NUL character, which SQL cannot.")
    # PostgreSQL cuts long names, in the table as in the query. The others take no notice of their case.
    stored = [name.encode()[: dialect.max_name_bytes] for name in columns]
    stored = stored if dialect.name == "postgres" else [name.lower() for name in stored]
    if len(set(stored)) < len(stored):
        alike = [name for name, one in zip(columns, stored, strict=True) if stored.count(one) > 1]
        how = f"reads only {dialect.max_name_bytes} bytes of a name" if dialect.name == "postgres" else "ignores case"
        raise MorulaError(
            f"{dialect.title} {how}, so it cannot tell {some_of(alike)} apart. Rename them before the fit."
        )


def _header(sql: _Sql) -> Iterator[str]:
    yield f"-- A morula model for {sql.dialect.title}. It adds each row's cluster, confidence and cluster name."
    yield "-- It expects these columns, with NULL for a blank:"
    for name, column in sql.columns.items():
        yield f"--   {printable(identifier(name))}: {_expected(column)}"


def _expected(column: Column) -> str:
    if column.date_format is not None:
        return "a date, or ISO text" + (f"; days are counted to {column.as_of}" if column.as_of else "")
    if column.number_format is not None:
        return "a number" + (f", in {printable(column.number_format.unit)}" if column.number_format.unit else "")
    if column.separator:
        return f"text that lists options, with {printable(literal(column.separator[0]))} between them"
    return "a tick box, as text or a number" if column.is_tick_box else "text or a code"


def _steps(sql: _Sql, source: str) -> Iterator[str]:
    """Each step passes on the row, and only those values that a later step uses."""
    dialect = sql.dialect
    steps = [(comment, values) for comment, values in sql.steps if values]
    last_uses: dict[str, int] = {}
    for number, (_, values) in enumerate(steps[1:], 1):  # the first reads the table, and no value
        last_uses |= dict.fromkeys(_OWN_NAME.findall(" ".join(values.values())), number)

    # SQLite cannot hold a row as one value, so it scores the distinct cells and joins them to the table again.
    if dialect.name == "sqlite":
        carried = [f"{_PREFIX}key{index}" for index in range(len(sql.columns))]
        first = [f"{identifier(name)} AS {key}" for name, key in zip(sql.columns, carried, strict=True)]
        source = f"(SELECT DISTINCT {', '.join(map(_exactly, sql.columns)) or '1'} FROM {source})"
    else:
        carried, first, source = [f"{_PREFIX}row"], [f"{_PREFIX}row"], f"{source} AS {_PREFIX}row"
    alive: list[str] = []
    for number, (comment, values) in enumerate(steps):
        alive = [name for name in alive if last_uses.get(name, 0) > number]
        if len(carried) + len(alive) + len(values) > dialect.max_columns:
            raise MorulaError(
                f"The model needs {len(carried) + len(alive) + len(values):,} values at once, and {dialect.title} "
                f"takes {dialect.max_columns:,}. Use fewer columns or clusters, or DuckDB."
            )
        passed_on = first if number == 0 else textwrap.wrap(", ".join(carried + alive), _LINE_WIDTH)
        items = [line.rstrip(",") for line in passed_on] + [
            _wrapped(f"{value} AS {name}") for name, value in values.items()
        ]
        body = ",\n    ".join(items)
        origin = f"{source} {dialect.barrier}".rstrip()
        yield f"-- {comment}\n{_PREFIX}step{number + 1} AS (\n  SELECT\n    {body}\n  FROM {origin}\n)"
        source = f"{_PREFIX}step{number + 1}"
        alive += values


def _exactly(name: str) -> str:
    """Whatever collation the table has declared."""
    return f"{identifier(name)} COLLATE BINARY AS {identifier(name)}"


def _wrapped(expression: str) -> str:
    """A long expression is broken before its terms and its cases, and never inside quotes."""
    lines, start, last_break = [], 0, 0
    for match in _BREAK.finditer(expression):
        if match[1] is not None:
            if match.start() - start > _LINE_WIDTH and last_break > start:
                lines.append(expression[start:last_break])
                start = last_break + 1
            last_break = match.start()
    return "\n      ".join([*lines, expression[start:]])


def _final_select(sql: _Sql, schema: Schema, names: Sequence[str], source: str) -> Iterator[str]:
    last = f"{_PREFIX}step{sum(bool(values) for _, values in sql.steps)}"
    taken = {column.name.lower() for column in schema.inputs}
    suffix = "" if taken.isdisjoint(["cluster", "confidence", "cluster_name"]) else "_2"  # as in written rows
    row = {"sqlite": f"{_PREFIX}row.*", "duckdb": f"UNNEST({_PREFIX}row)", "postgres": f"({_PREFIX}row).*"}
    yield f"SELECT\n  {row[sql.dialect.name]},"
    yield f"  {_PREFIX}cluster AS cluster{suffix},\n  {_PREFIX}confidence AS confidence{suffix},"
    yield f"  {_wrapped(sql.choose(f'{_PREFIX}cluster', list(map(literal, names))))} AS cluster_name{suffix}"
    if sql.dialect.name != "sqlite":
        yield f"FROM {last}"
        return
    keys = ", ".join(f"{last}.{_PREFIX}key{index}" for index in range(len(sql.columns))) or "1"
    cells = ", ".join(f"{_PREFIX}row.{identifier(name)}" for name in sql.columns) or "1"
    yield f"FROM {source} AS {_PREFIX}row\nLEFT JOIN {last}\n  ON ({keys})\n  IS ({cells})"
