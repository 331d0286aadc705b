"""One type for each column of parts whose types differ, chosen so that no cell changes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import polars as pl

from morula._blocks.local import Backend, Job
from morula._table.cells import Cells
from morula._table.source import Part
from morula._table.typed import MIXED, as_strings

Types: TypeAlias = Mapping[str, Any]  # polars types, by column name

_WIDEST_WHOLE_NUMBER = pl.Decimal(38, 0)


@dataclass(frozen=True)
class _CastPart:
    """Its cells are clustered as they were saved, and written in the table's types."""

    part: Part
    types: Types

    @property
    def dependency(self) -> Any:
        return self.part.dependency

    def cells(self, columns: Sequence[int], max_rows: int | None = None) -> list[Cells]:
        return self.part.cells(columns, max_rows)

    def frame(self) -> pl.DataFrame:
        frame = self.part.frame()
        return frame.with_columns(_cast(frame[name], dtype) for name, dtype in self.types.items())


def conformed(parts: Sequence[Part], backend: Backend, schemas: Sequence[Types] | None = None) -> Sequence[Part]:
    """The parts, with frames of one schema. They are read for it only if their types are unknown or differ."""
    if len(parts) == 1:
        return parts
    schemas = schemas or list(_run_on_parts(_schema, parts, backend))
    first = schemas[0]
    differing = [name for name in first if _differ_in(name, schemas)]
    if not differing:
        return parts

    filled_types = list(_run_on_parts(partial(_filled_types, differing), parts, backend))
    candidates = {}
    for name in differing:
        dtypes = [types[name] for types in filled_types if name in types]
        candidates[name] = _candidates(dtypes or [first[name]])
    for lossless in _run_on_parts(partial(_lossless, dict(candidates)), parts, backend):
        for name in differing:
            candidates[name] = [dtype for dtype in candidates[name] if dtype in lossless[name]]
    chosen = {name: dtypes[0] if dtypes else pl.String() for name, dtypes in candidates.items()}
    return [_CastPart(part, chosen) for part in parts]


def _run_on_parts(func: Callable[[Part], Any], parts: Sequence[Part], backend: Backend) -> Iterable[Any]:
    return backend.run([Job(partial(func, part), part.dependency) for part in parts])


def _differ_in(name: str, schemas: Sequence[Types]) -> bool:
    return any(schema[name] != schemas[0][name] for schema in schemas)


def _schema(part: Part) -> Types:
    return dict(part.frame().schema)


def _filled_types(names: Sequence[str], part: Part) -> Types:
    """The types of those columns that have a value. An empty one has whatever type its writer fell back on."""
    frame = part.frame()
    return {name: frame[name].dtype for name in names if frame[name].null_count() < frame.height}


def _family(dtype: Any) -> str:
    """Types of different families have no common type but text."""
    if dtype.is_numeric():
        return "number"
    if dtype in (pl.Date, pl.Datetime):
        return "instant" if getattr(dtype, "time_zone", None) else "calendar"
    return "mixed" if dtype == MIXED else str(dtype.base_type())


def _candidates(dtypes: list[Any]) -> list[Any]:
    """The types to try, best first. If there are none, the column becomes text."""
    dtypes = list(dict.fromkeys(dtypes))
    families = set(map(_family, dtypes))
    if len(families) > 1:
        return []
    if len(dtypes) == 1:
        return dtypes
    if families == {"instant"}:
        zones = {dtype.time_zone for dtype in dtypes}
        zone = zones.pop() if len(zones) == 1 else "UTC"
        return [pl.Datetime("us", zone), pl.Datetime("ns", zone)]
    candidates = _supertypes(dtypes) + dtypes
    if families == {"number"}:
        candidates.append(_WIDEST_WHOLE_NUMBER)
    # Other programs cannot read polars' 128-bit integers from Parquet.
    return [dtype for dtype in candidates if dtype != pl.Int128]


def _supertypes(dtypes: list[Any]) -> list[Any]:
    """The type in which polars would join them, or nothing if it cannot."""
    try:
        empty_frames = [pl.DataFrame(schema={"": dtype}) for dtype in dtypes]
        return pl.concat(empty_frames, how="vertical_relaxed").dtypes
    except pl.exceptions.PolarsError:
        return []


def _lossless(candidates: Mapping[str, list[Any]], part: Part) -> dict[str, list[Any]]:
    """By column, the candidates that change no cell of this part."""
    frame = part.frame()
    lossless = {}
    for name, dtypes in candidates.items():
        lossless[name] = [dtype for dtype in dtypes if _survives_cast(frame[name], dtype)]
    return lossless


def _survives_cast(series: pl.Series, dtype: Any) -> bool:
    if series.null_count() == len(series):
        return True
    try:
        return series.cast(dtype).cast(series.dtype).equals(series)
    except pl.exceptions.PolarsError:
        return False


def _cast(series: pl.Series, dtype: Any) -> pl.Series:
    if series.null_count() == len(series):
        return pl.Series(series.name, [], dtype).clear(len(series))
    return as_strings(series) if dtype == pl.String else series.cast(dtype)
