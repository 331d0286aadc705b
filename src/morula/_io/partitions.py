"""The files of a folder as one table, with a column for each level of folders that are named key=value."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from morula._io.merged_info import merged_info
from morula._messages import Note, some_of
from morula._table.compact import CompactPart
from morula._table.source import Part, PolarsPart, Segment, Source
from morula._table.typed import OriginalTypes, StoredVariable, index_of
from morula.errors import MorulaError

PartitionKeys = dict[str, str | None]

FACT_SEPARATOR = " and "  # between the values of a fact in which files differ, such as their format

_COLUMNS_SHOWN = 8  # in an error
_NULL_KEY = "__HIVE_DEFAULT_PARTITION__"
_WHOLE_NUMBER = re.compile(r"0|-?[1-9]\d{0,17}")  # that fits 64 bits, and has no leading zero to lose


def concat_sources(sources: Mapping[Path, Source]) -> Source:
    """One table of those in the files at these relative paths."""
    keys = {path: _partition_keys(path, source) for path, source in sources.items()}
    _check_same_columns(sources, keys)
    files = list(sources.values())
    key_names = dict.fromkeys(chain.from_iterable(keys.values()))
    stored_names = dict.fromkeys(chain.from_iterable(source.names for source in files))
    names = list(stored_names | key_names)
    key_dtypes = {name: _key_dtype(name, keys) for name in key_names}

    parts: list[Part] = []
    schemas: list[Mapping[str, Any]] = []
    notes: list[Note] = []
    for path, source in sources.items():
        constants = _constant_columns(source, names, keys[path], key_dtypes)
        parts += _aligned_parts(source, names, constants)
        constant_dtypes = {name: cell.dtype for name, cell in constants.items()}
        schemas += [{**schema, **constant_dtypes} for schema in source.schemas or ()]
        notes += [note._replace(text=f"{path.name}: {note.text}") for note in source.notes]

    encodings = chain.from_iterable(source.guessed_encodings for source in files)
    return Source(
        names,
        parts,
        named=files[0].named,
        segments=tuple(Segment(path.as_posix(), len(source.parts), source.decimal) for path, source in sources.items()),
        info=merged_info(sources),
        index=frozenset.union(*(source.index for source in files)),
        first_is_unnamed=files[0].first_is_unnamed,
        guessed_encodings=tuple(dict.fromkeys(encodings)),
        notes=notes,
        facts=_combined_facts(files),
        schemas=schemas if len(schemas) == len(parts) else None,
        original_types=partial(_common_types, [source.original_types for source in files]),
    )


def _partition_keys(path: Path, source: Source) -> PartitionKeys:
    """The keys and values that name a file's folders, but for those that the file holds as columns."""
    keys: PartitionKeys = {}
    for folder in path.parts[:-1]:
        name, equals_sign, value = folder.partition("=")
        if name and equals_sign and unquote(name) not in source.names:
            keys[unquote(name)] = None if value == _NULL_KEY else unquote(value)
    return keys


def _key_dtype(name: str, keys: Mapping[Path, PartitionKeys]) -> type[pl.DataType]:
    values = [file_keys.get(name) for file_keys in keys.values()]
    are_whole = all(value is None or _WHOLE_NUMBER.fullmatch(value) for value in values)
    return pl.Int64 if are_whole else pl.String


def _check_same_columns(sources: Mapping[Path, Source], keys: Mapping[Path, PartitionKeys]) -> None:
    """Columns may stand in any order. Only a stored index, a partition key or a key of JSON may be missing."""
    optional: set[str] = set()
    for path, source in sources.items():
        optional.update(source.index, keys[path])

    first_path, first = next(iter(sources.items()))
    for path, source in sources.items():
        different = sorted((set(source.names) ^ set(first.names)) - optional)
        if not different or _are_alike_json(source, first):
            continue
        listed = some_of(different, _COLUMNS_SHOWN)
        message = f"{path.as_posix()} and {first_path.as_posix()} differ in their columns: {listed}."
        if source.named != first.named:
            message += " Only one seems to have a header: give `header=True` or `header=False`."
        raise MorulaError(message)


def _are_alike_json(source: Source, other: Source) -> bool:
    """A key may be absent from every record of a file. Files that share few keys hold different things."""
    if not source.facts.get("format") == other.facts.get("format") == "JSON":
        return False
    names, other_names = set(source.names), set(other.names)
    return len(names & other_names) > len(names ^ other_names)


def _constant_columns(
    source: Source, names: list[str], keys: PartitionKeys, key_dtypes: Mapping[str, type[pl.DataType]]
) -> dict[str, pl.Series]:
    """One cell for each column that a file lacks: the value of its partition key, or null."""
    return {
        name: pl.Series(name, [keys.get(name)], pl.String).cast(key_dtypes.get(name, pl.Null))
        for name in names
        if name not in source.names
    }


def _aligned_parts(source: Source, names: list[str], constants: Mapping[str, pl.Series]) -> list[Part]:
    """The parts of a file, with the columns of the whole table in their order."""
    indices = {name: index for index, name in enumerate(source.names)}
    parts: list[Part] = []
    for part in source.parts:
        assert isinstance(part, PolarsPart | CompactPart)
        if source.names == names:
            parts.append(part)
        else:
            parts.append(PolarsPart(partial(_load_aligned, part.load, indices, constants, names)))
    return parts


def _load_aligned(
    load: Callable[..., pl.DataFrame],
    indices: Mapping[str, int],
    constants: Mapping[str, pl.Series],
    names: Sequence[str],
    columns: list[int] | None = None,
) -> pl.DataFrame:
    wanted = names if columns is None else [names[index] for index in columns]
    stored = [indices[name] for name in wanted if name in indices]
    frame = load(stored or [0])  # some column has to show the number of rows
    return pl.DataFrame(
        [frame[name] if name in indices else constants[name].new_from_index(0, frame.height) for name in wanted]
    )


def _combined_facts(sources: Sequence[Source]) -> dict[str, str]:
    values_by_fact: dict[str, list[str]] = {}
    for source in sources:
        for fact, value in source.facts.items():
            values_by_fact.setdefault(fact, []).append(value)
    facts = {fact: FACT_SEPARATOR.join(dict.fromkeys(values)) for fact, values in values_by_fact.items()}
    return facts | {"files": str(len(sources))}


def _common_types(type_getters: Sequence[Callable[[], OriginalTypes]]) -> OriginalTypes:
    """The original types that hold for every file."""
    files = [get_types() for get_types in type_getters]
    offsets = dict(files[0].offsets)
    for types in files[1:]:
        offsets = {name: offset for name, offset in offsets.items() if types.offsets.get(name) == offset}
    common = OriginalTypes(offsets, is_text=any(types.is_text for types in files), variables=_common_variables(files))

    pandas_metadata = [types.pandas for types in files if types.pandas is not None]
    if len(pandas_metadata) < len(files):
        return common
    return replace(common, pandas=_common_pandas_metadata(pandas_metadata))


def _common_variables(files: Sequence[OriginalTypes]) -> dict[str, StoredVariable]:
    """Each column as the first file stored it, with its ranges of missing values only if every file has the same."""
    common = {}
    for name, first in files[0].variables.items():
        stored = [types.variables.get(name) for types in files]
        ranges_agree = all(other is not None and other.missing_ranges == first.missing_ranges for other in stored)
        common[name] = first._replace(
            missing_ranges=first.missing_ranges if ranges_agree else (),
            has_lettered_missing=any(other is not None and other.has_lettered_missing for other in stored),
        )
    return common


def _common_pandas_metadata(by_file: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The columns that every file describes alike, and the index if all have the same."""
    first = by_file[0]
    columns = first["columns"]
    for metadata in by_file[1:]:
        columns = [column for column in columns if column in metadata["columns"]]

    index_columns = []
    if all(index_of(metadata) == index_of(first) for metadata in by_file):
        described_index = index_of(first) & {column["field_name"] for column in columns}
        index_columns = [name for name in first["index_columns"] if name in described_index]
    return {**first, "columns": columns, "index_columns": index_columns}
