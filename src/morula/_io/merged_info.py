"""What the files of a folder declare about a column, as one description."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path

import polars as pl

from morula._table.column_info import Code, ColumnInfo
from morula._table.compact import CompactPart
from morula._table.source import PolarsPart, Source
from morula.errors import MorulaError


def merged_info(sources: Mapping[Path, Source]) -> dict[str, ColumnInfo]:
    """A file that does not describe a column, such as a CSV file beside SPSS files, follows the others."""
    merged = {}
    for name in dict.fromkeys(chain.from_iterable(source.info for source in sources.values())):
        describing = {path: source for path, source in sources.items() if name in source.info}
        merged[name] = _merged_column(name, describing)
    return merged


def _merged_column(name: str, sources: Mapping[Path, Source]) -> ColumnInfo:
    infos = {path: source.info[name] for path, source in sources.items()}
    first, *others = infos.values()
    if all(info == first for info in others):
        return first

    codes = dict.fromkeys(chain.from_iterable((*info.value_labels, *info.missing_values) for info in infos.values()))
    held = {path: _codes_held(source, name) for path, source in sources.items()} if codes else {}
    value_labels = {}
    missing_values = []
    for code in codes:
        # What a file says of a code matters only if a row of that file holds it.
        deciding = {path: info for path, info in infos.items() if code in held[path]}
        _refuse_two_meanings(name, code, deciding)
        labels = [info.value_labels[code] for info in (*deciding.values(), first, *others) if code in info.value_labels]
        if labels:
            value_labels[code] = labels[0]
        if any(code in info.missing_values for info in (deciding or infos).values()):
            missing_values.append(code)

    kinds = {info.kind for info in infos.values() if info.kind}
    return replace(
        next((info for info in infos.values() if info.label), first),
        value_labels=value_labels,
        missing_values=tuple(missing_values),
        kind=kinds.pop() if len(kinds) == 1 else None,
    )


def _codes_held(source: Source, name: str) -> set[Code]:
    codes: set[Code] = set()
    for part in source.parts:
        assert isinstance(part, PolarsPart | CompactPart)
        cells = part.load([source.names.index(name)]).to_series()
        is_own_code = cells.dtype not in (pl.Date, pl.Datetime, pl.Time)
        codes.update((cells if is_own_code else cells.cast(pl.String)).unique())
    return codes


def _refuse_two_meanings(name: str, code: Code, infos: Mapping[Path, ColumnInfo]) -> None:
    """Rows that mean different things by one code would be clustered as if they agreed."""
    meanings: dict[tuple[str, bool], Path] = {}  # the wording and whether it is missing, with a file that says so
    for path, info in infos.items():
        wording = "".join(filter(_is_meaningful, info.value_labels.get(code, "").casefold()))
        meanings.setdefault((wording, code in info.missing_values), path)

    for (wording, is_missing), path in meanings.items():
        for (other_wording, other_is_missing), other_path in meanings.items():
            if wording and other_wording:
                differ = wording != other_wording and not (is_missing and other_is_missing)
            else:
                differ = is_missing != other_is_missing
            if differ:
                raise MorulaError(
                    f"In column {name!r}, {code!r} is {_meaning(code, infos[path])} in {path.as_posix()} but "
                    f"{_meaning(code, infos[other_path])} in {other_path.as_posix()}. Give the files the same codes."
                )


def _is_meaningful(character: str) -> bool:
    """Spaces, apostrophes and stops do not tell labels apart. The signs of "<18" and "18+" do."""
    return not character.isspace() and character not in "'’.,"


def _meaning(code: Code, info: ColumnInfo) -> str:
    if code in info.value_labels:
        return repr(info.value_labels[code])
    return "a missing value" if code in info.missing_values else "a valid value"
