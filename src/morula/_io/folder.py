"""A folder of files that hold parts of one table."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import polars as pl

from morula._io.inputs import TABLE_ENDINGS, walk
from morula._messages import Note, some_of
from morula._table.source import PolarsPart, Segment, Source
from morula._table.typed import OriginalTypes, index_of
from morula.errors import MorulaError

DELTA_LOG = "_delta_log"

_OTHER_ENDINGS = frozenset(
    ".md .rst .pdf .html .htm .doc .docx .pptx .png .jpg .jpeg .svg .yaml .yml .toml .ini .xml .log .crc .md5 "
    ".sha256 .py .r .sql .sh .ipynb .morula".split()
)
_ABOUT_THE_DATA = re.compile(r"readme|licen[cs]e|notes?|manifest|schema|meta(?:data)?|dataset_info|state|thumbs")
_NULL_KEY = "__HIVE_DEFAULT_PARTITION__"
_WHOLE_NUMBER = re.compile(r"0|-?[1-9]\d{0,17}")


class Listing(NamedTuple):
    tables: list[Path]  # in natural order: files, and the folders of Delta tables
    notes: list[Note]


def list_folder(folder: Path) -> Listing:
    """Every file is part of the table, unless its name shows that it is something else."""
    entries = sorted(walk(folder), key=_natural_order)
    _refuse_versioned(folder, entries)
    deltas = [entry.parent for entry in entries if entry.name == DELTA_LOG]
    tables, others = [], []
    for entry in entries:
        if entry in deltas:
            tables.append(entry)
        if entry.is_dir() or any(delta in entry.parents for delta in deltas):
            continue
        hidden = [name for name in entry.relative_to(folder).parts if _is_hidden(name)]
        is_table_name = entry.name.lower().endswith(TABLE_ENDINGS)
        if hidden:
            others += [entry] * (is_table_name and all(name.startswith("_") for name in hidden))
        elif entry.suffix.lower() in _OTHER_ENDINGS or (
            not is_table_name and _ABOUT_THE_DATA.fullmatch(entry.stem.lower())
        ):
            others.append(entry)
        else:
            tables.append(entry)
    if not tables:
        raise MorulaError("The folder holds no table.")
    names = [path.name for path in others]
    return Listing(tables, [Note("file", f"Not read as part of the table: {some_of(names, 8)}.")] * bool(names))


def _is_hidden(name: str) -> bool:
    """As Spark has it, and the lock file that Excel keeps beside an open workbook."""
    return name.startswith((".", "~$")) or (name.startswith("_") and "=" not in name)


def _refuse_versioned(folder: Path, entries: Sequence[Path]) -> None:
    """Such folders also hold rows that were deleted, and only their logs tell which."""
    if any((parent / DELTA_LOG).is_dir() for parent in folder.resolve().parents):
        raise MorulaError("It is inside a Delta table. Give that table's own folder.")
    if any(entry.name == ".hoodie" for entry in entries):
        raise MorulaError("It is a Hudi table, which morula does not read. Export its rows as Parquet.")
    logs = [*entries, *(folder.parent.glob("metadata/*.metadata.json") if folder.name == "data" else ())]
    if any(entry.name.endswith(".metadata.json") and entry.parent.name == "metadata" for entry in logs):
        raise MorulaError("It is an Iceberg table, which morula does not read. Export its rows as Parquet.")


def _natural_order(path: Path) -> list[tuple[int, str]]:
    """part.2 before part.10"""
    return [(int(number or 0), text) for text, number in re.findall(r"(\D+)|(\d+)", str(path))]


def joined(sources: Mapping[Path, Source]) -> Source:
    """One table of those in the files at these relative paths, with a column for each folder named key=value."""
    keys = {path: _partition_keys(path, source) for path, source in sources.items()}
    names = _common_names(sources, keys)
    key_types = {name: _key_type([own.get(name) for own in keys.values()]) for own in keys.values() for name in own}
    parts: list[PolarsPart] = []
    schemas: list[Mapping[str, Any] | None] = []
    for path, source in sources.items():
        added = [name for name in names if name not in source.names]
        constants = {n: pl.Series(n, [keys[path].get(n)], pl.String).cast(key_types.get(n, pl.Null)) for n in added}
        positions = {name: place for place, name in enumerate(source.names)}
        for number, part in enumerate(source.parts):
            assert isinstance(part, PolarsPart)
            is_aligned = source.names == names
            parts.append(part if is_aligned else PolarsPart(partial(_aligned, part.load, positions, constants, names)))
            known = source.schemas and {**source.schemas[number], **{n: cell.dtype for n, cell in constants.items()}}
            schemas.append(known or None)
    every, first = list(sources.values()), next(iter(sources.values()))
    return Source(
        names,
        parts,
        first.named,
        segments=tuple(Segment(path.as_posix(), len(own.parts), own.decimal) for path, own in sources.items()),
        declared_numeric=frozenset.intersection(*(source.declared_numeric for source in every)),
        index=frozenset().union(*(source.index for source in every)),
        first_is_unnamed=first.first_is_unnamed,
        guessed_encodings=tuple(dict.fromkeys(guess for source in every for guess in source.guessed_encodings)),
        notes=[
            note._replace(text=f"{path.name}: {note.text}") for path, source in sources.items() for note in source.notes
        ],
        facts=_common_facts(every),
        schemas=None if None in schemas else [schema or {} for schema in schemas],
        original_types=partial(_common_types, [source.original_types for source in every]),
    )


def _partition_keys(path: Path, source: Source) -> dict[str, str | None]:
    pairs = [folder.partition("=") for folder in path.parts[:-1]]
    return {
        unquote(name): None if value == _NULL_KEY else unquote(value)
        for name, equals, value in pairs
        if equals and name and unquote(name) not in source.names
    }


def _key_type(values: list[str | None]) -> Any:
    return pl.Int64 if all(value is None or _WHOLE_NUMBER.fullmatch(value) for value in values) else pl.String


def _common_names(sources: Mapping[Path, Source], keys: Mapping[Path, Mapping[str, Any]]) -> list[str]:
    """Columns may stand in any order. Only a stored index or a partition key may be missing from a file."""
    optional = {name for path, source in sources.items() for name in (*source.index, *keys[path])}
    (first_path, first), *_ = sources.items()
    for path, source in sources.items():
        if different := sorted((set(source.names) ^ set(first.names)) - optional):
            cure = (
                "" if source.named == first.named else " Only one seems to have a header: give --header or --no-header."
            )
            raise MorulaError(
                f"{path.as_posix()} and {first_path.as_posix()} differ in their columns: {some_of(different, 8)}.{cure}"
            )
    own_names = [name for source in sources.values() for name in source.names]
    return list(dict.fromkeys([*own_names, *(name for own in keys.values() for name in own)]))


def _aligned(
    load: Callable[..., pl.DataFrame],
    positions: Mapping[str, int],
    constants: Mapping[str, pl.Series],
    names: Sequence[str],
    columns: list[int] | None = None,
) -> pl.DataFrame:
    wanted = names if columns is None else [names[place] for place in columns]
    frame = load([positions[name] for name in wanted if name in positions] or [0])
    return pl.DataFrame([frame[n] if n in positions else constants[n].new_from_index(0, frame.height) for n in wanted])


def _common_facts(sources: Sequence[Source]) -> dict[str, str]:
    values: dict[str, dict[str, None]] = {}
    for source in sources:
        for name, value in source.facts.items():
            values.setdefault(name, {})[value] = None
    return {name: " and ".join(own) for name, own in values.items()} | {"files": str(len(sources))}


def _common_types(of_files: Sequence[Callable[[], OriginalTypes]]) -> OriginalTypes:
    """What holds for every file."""
    first, *others = every = [types() for types in of_files]
    offsets = {name: zone for name, zone in first.offsets.items() if all(o.offsets.get(name) == zone for o in others)}
    common = OriginalTypes(offsets, is_text=any(types.is_text for types in every))
    records = [types.pandas for types in every if types.pandas is not None]
    if len(records) < len(every):
        return common
    columns = [column for column in records[0]["columns"] if all(column in record["columns"] for record in records)]
    fields = {column["field_name"] for column in columns}
    index = (
        [name for name in records[0]["index_columns"] if name in fields & index_of(records[0])]
        if all(index_of(record) == index_of(records[0]) for record in records)
        else []
    )
    return replace(common, pandas={**records[0], "columns": columns, "index_columns": index})
