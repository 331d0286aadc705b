"""JSON lines, and JSON that holds a list of records. A nested object gives columns named like `address.city`."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import polars as pl

from morula._blocks.local import Backend, Job
from morula._io.inputs import FileState
from morula._io.options import FileOptions, NoRowsError
from morula._limits import ALWAYS_READ_JSON_CELLS, MAX_JSON_CELLS_PER_VALUE, MAX_LINE_BYTES
from morula._messages import Note, some_of
from morula._table.source import PolarsPart, Source, check_width
from morula._table.typed import series_of_objects
from morula.errors import MorulaError

_SPAN_BYTES = 1 << 22  # of JSON lines that one job parses
_MEMORY_PER_BYTE = 2  # bytes in memory for each byte of text, much of which is keys
_RECORDS_PER_PART = 50_000  # of a list
_CONVINCING_CHARACTERS = 1_000  # that parse as JSON, which no line of a CSV file does by chance
_ITEM_SEPARATOR = ";"
_NAME_FOR_EMPTY_KEY = "unnamed"

# An object is parsed as a tuple of its pairs, so that a repeated key does not replace a value unseen.
_Object: TypeAlias = tuple[tuple[str, Any], ...]
_DECODER = json.JSONDecoder(object_pairs_hook=tuple, strict=False)

# With comment lines, and the fences of Markdown.
_SPACE = re.compile(r"(?:[\s\ufeff]++|(?:#|//|```)[^\r\n]*+)*+")
_OBJECT_OPENING = re.compile(r'(?:\[\s*)?\{\s*"(?:[^"\\\n]|\\.)*+"\s*:')
_NO_RECORDS = "It is JSON, but not a table. morula reads a list of objects, or one object to a line."


def is_json(start: bytes) -> bool:
    """A CSV file may start with a bracket too, but then more cells follow on that line, or it does not parse."""
    text = _from_first_value(start)
    if not text.startswith(("{", "[")):
        return False
    try:
        _, end = _DECODER.raw_decode(text)
    except (ValueError, RecursionError) as error:  # it may be damaged, or go on past the start of the file
        return bool(_OBJECT_OPENING.match(text)) or getattr(error, "pos", 0) >= _CONVINCING_CHARACTERS
    rest_of_line, _, next_lines = text[end:].partition("\n")
    if _OBJECT_OPENING.match(text):
        return rest_of_line.strip()[:1] in ("", "{") or rest_of_line.strip() == ","
    return not rest_of_line.strip() and next_lines.lstrip()[:1] in ("", text[0])


def _from_first_value(content: bytes) -> str:
    return _SPACE.sub("", content.decode(errors="replace"), count=1).rstrip()


class _Span(NamedTuple):
    start: int
    n_bytes: int
    first_line: int


class _Records(NamedTuple):
    """Some consecutive records."""

    n_rows: int
    positions: dict[str, int]  # of each column: the latest at which a record has it
    filled: set[str]  # the columns that hold a value
    cells: dict[str, pl.Series]


@dataclass(frozen=True)
class JsonLines:
    state: FileState

    @property
    def bytes_in_memory(self) -> int:
        return self.state.path.stat().st_size * _MEMORY_PER_BYTE

    def read(self, options: FileOptions, backend: Backend, *, keep: bool) -> Source:
        spans = list(self._spans())
        parsed = list(backend.run([Job(partial(self._parse, span, None if keep else ())) for span in spans]))
        names = _column_names(parsed)
        parts = [
            PolarsPart(partial(_frame, records, names) if keep else partial(self._load, span, names))
            for span, records in zip(spans, parsed, strict=True)
            if records.n_rows
        ]
        return Source(names, parts)

    def _spans(self) -> Iterator[_Span]:
        start, line = 0, 1
        with self.state.path.open("rb") as file:
            while text := file.read(_SPAN_BYTES):
                rest_of_line = file.readline(MAX_LINE_BYTES)
                if len(rest_of_line) == MAX_LINE_BYTES:
                    long_line = line + text.count(b"\n")
                    raise MorulaError(f"Line {long_line} is past {MAX_LINE_BYTES:,} bytes.")
                yield _Span(start, len(text) + len(rest_of_line), line)
                start = file.tell()
                line += text.count(b"\n") + rest_of_line.count(b"\n")

    def _parse(self, span: _Span, wanted: Sequence[str] | None) -> _Records:
        self.state.check_unchanged()
        with self.state.path.open("rb") as file:
            file.seek(span.start)
            content = file.read(span.n_bytes)
        self.state.check_unchanged()
        with _json_errors(span.first_line):
            return _tabulate(_values(content.decode()), wanted)

    def _load(self, span: _Span, names: list[str], columns: list[int] | None = None) -> pl.DataFrame:
        wanted = names if columns is None else [names[index] for index in columns]
        return _frame(self._parse(span, wanted), wanted)


@dataclass(frozen=True)
class JsonDocument:
    path: Path
    bytes_in_memory: int = 0  # it cannot be streamed

    def read(self, options: FileOptions, backend: Backend, *, keep: bool) -> Source:
        with _json_errors(first_line=1):
            text = self.path.read_bytes().decode()
            records, notes = _records_of(list(_values(text)), is_one_line="\n" not in text.strip())
            starts = range(0, len(records), _RECORDS_PER_PART)
            parsed = [_tabulate(records[start : start + _RECORDS_PER_PART], None) for start in starts]
        names = _column_names(parsed)
        return Source(names, [PolarsPart(partial(_frame, records, names)) for records in parsed], notes=notes)


def open_json(path: Path) -> JsonLines | JsonDocument:
    """It is JSON lines if an object fills the first line, and another starts on the next."""
    with path.open("rb") as file:
        lines = map(_from_first_value, iter(partial(file.readline, MAX_LINE_BYTES), b""))
        first_lines = list(islice(filter(None, lines), 2))
    are_objects = len(first_lines) == 2 and all(line.startswith("{") for line in first_lines)
    return JsonLines(FileState.of(path)) if are_objects and first_lines[0].endswith("}") else JsonDocument(path)


@contextmanager
def _json_errors(first_line: int) -> Iterator[None]:
    try:
        yield
    except MorulaError:
        raise
    except json.JSONDecodeError as error:
        reason = error.msg.removesuffix(" at").removesuffix(" starting")
        line = first_line + error.lineno - 1
        raise MorulaError(f"Line {line} is not valid JSON, or the file is cut short ({reason}).") from None
    except UnicodeDecodeError as error:
        raise MorulaError(f"The JSON is not UTF-8 ({error.reason}). Give its encoding with `encoding=`.") from None
    except RecursionError:
        raise MorulaError("The JSON is nested too deeply.") from None
    except ValueError as error:  # half of a surrogate pair, or a number with thousands of digits
        raise MorulaError(f"The JSON holds a value that cannot be read ({error}).") from None


def _values(text: str) -> Iterator[Any]:
    """Each of the JSON values that follow one another in a text."""
    end = 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        value, end = _DECODER.raw_decode(text, space.end())
        yield value


def _records_of(values: list[Any], *, is_one_line: bool) -> tuple[list[Any], list[Note]]:
    """The records among the values of a whole file."""
    if all(isinstance(value, list) for value in values):
        return [record for value in values for record in value], []
    if len(values) > 1:
        return values, []
    (document,) = values
    lists = _lists_of_records(document)
    if len(lists) > 1:
        names = some_of(name for name, _ in lists)
        raise MorulaError(f"It is JSON with several lists of records: {names}. Save one of them alone.")
    if lists:
        name, records = lists[0]
        return records, [Note("file", f"Read the records under {name!r}.")]
    # One line of JSON lines, unlike a table that is stored by columns, holds plain values.
    if is_one_line and any(not isinstance(value, list | tuple) for _, value in document):
        return values, []
    raise MorulaError(_NO_RECORDS)


def _lists_of_records(document: _Object) -> list[tuple[str, list[Any]]]:
    """The outermost lists of objects in an object, with their names."""
    pairs = list(document)
    while pairs:
        lists = [(name, value) for name, value in pairs if isinstance(value, list) and value]
        if found := [(name, items) for name, items in lists if isinstance(items[0], tuple)]:
            return found
        objects = [(name, value) for name, value in pairs if isinstance(value, tuple)]
        pairs = [(f"{name}.{key}", inner) for name, value in objects for key, inner in value]
    return []


def _tabulate(records: Iterable[Any], wanted: Sequence[str] | None) -> _Records:
    """With the cells of the columns wanted, or of all for None."""
    rows = []
    for record in records:
        if not isinstance(record, tuple):
            raise MorulaError(_NO_RECORDS)
        row: dict[str, Any] = {}
        _flatten(record, "", row)
        rows.append(row)

    positions: dict[str, int] = {}
    for keys in set(map(tuple, rows)):
        for position, name in enumerate(keys):
            positions[name] = max(position, positions.get(name, 0))
    check_width(len(positions))
    if len(rows) * len(positions) > max(ALWAYS_READ_JSON_CELLS, MAX_JSON_CELLS_PER_VALUE * sum(map(len, rows))):
        raise MorulaError(f"The JSON records have {len(positions):,} keys, and share too few of them to be a table.")

    filled = {name for name in positions if any(row.get(name) is not None for row in rows)}
    names = filled if wanted is None else filled.intersection(wanted)
    cells = {name: series_of_objects(name, [row.get(name) for row in rows]) for name in names}
    return _Records(len(rows), positions, filled, cells)


def _flatten(record: _Object, prefix: str, row: dict[str, Any]) -> None:
    for key, value in record:
        name = prefix + key or _NAME_FOR_EMPTY_KEY
        if type(value) is tuple:
            _flatten(value, f"{name}.", row)
            continue
        if name in row:
            raise MorulaError(f"A JSON record has two values for {name!r}.")
        row[name] = _list_as_text(value) if type(value) is list else value


def _list_as_text(items: list[Any]) -> str | None:
    """Plain values are joined, as the answers to a tick-all-that-apply question are. Any other list stays JSON."""
    if any(isinstance(item, list | tuple) for item in items):
        return _as_json(items)
    texts = [item if isinstance(item, str) else json.dumps(item) for item in items if item is not None]
    return _ITEM_SEPARATOR.join(texts) or None


def _as_json(value: Any) -> str:
    if isinstance(value, tuple):
        return "{" + ", ".join(f"{_as_json(key)}: {_as_json(inner)}" for key, inner in value) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_as_json, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def _column_names(parsed: Sequence[_Records]) -> list[str]:
    """In the order of the keys, whichever record comes first."""
    positions: dict[str, int] = {}
    for records in parsed:
        for name, position in records.positions.items():
            positions[name] = max(position, positions.get(name, 0))
    if not positions:
        raise NoRowsError("It is JSON with no records.")
    # A null in place of an object is no column of its own.
    filled = {name for records in parsed for name in records.filled}
    objects = {name[: dot.start()] for name in positions for dot in re.finditer(r"\.", name)}
    names = [name for name in positions if name in filled or name not in objects]
    return sorted(names, key=lambda name: (positions[name], name))


def _frame(records: _Records, names: Sequence[str], columns: list[int] | None = None) -> pl.DataFrame:
    wanted = names if columns is None else [names[index] for index in columns]
    absent = pl.Series(dtype=pl.Null).clear(records.n_rows)
    return pl.DataFrame([records.cells.get(name, absent).alias(name) for name in wanted])
