"""One type for each column of parts whose types differ, chosen so that no cell changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl

from morula._blocks.local import Backend, Job
from morula._table.cells import Cells
from morula._table.source import Part
from morula._table.typed import MIXED, as_strings

Types = Mapping[str, Any]


@dataclass(frozen=True)
class CastPart:
    """Its cells are clustered as they were saved, and written in the table's types."""

    part: Part
    types: Types

    @property
    def dependency(self) -> Any:
        return self.part.dependency

    def cells(self, columns: Sequence[int], most: int | None = None) -> list[Cells]:
        return self.part.cells(columns, most)

    def frame(self) -> pl.DataFrame:
        frame = self.part.frame()
        return frame.with_columns(_cast(frame[name], dtype) for name, dtype in self.types.items())


def conformed(parts: Sequence[Part], backend: Backend, schemas: Sequence[Types] | None = None) -> Sequence[Part]:
    """The parts, with frames of one schema. They are read for it only if their types are unknown or differ."""
    if len(parts) == 1:
        return parts
    schemas = schemas or list(backend.run([Job(partial(_schema, part), part.dependency) for part in parts]))
    differing = [name for name, dtype in schemas[0].items() if any(schema[name] != dtype for schema in schemas)]
    if not differing:
        return parts
    filled = list(backend.run([Job(partial(_filled_types, part, differing), part.dependency) for part in parts]))
    candidates = {
        name: _candidates([own[name] for own in filled if name in own] or [schemas[0][name]]) for name in differing
    }
    for passed in backend.run([Job(partial(_lossless, part, dict(candidates)), part.dependency) for part in parts]):
        candidates = {name: [dtype for dtype in own if dtype in passed[name]] for name, own in candidates.items()}
    types = {name: own[0] if own else pl.String() for name, own in candidates.items()}
    return [CastPart(part, types) for part in parts]


def _schema(part: Part) -> Types:
    return dict(part.frame().schema)


def _filled_types(part: Part, names: Sequence[str]) -> Types:
    """A column of blanks has whatever type its writer fell back on."""
    frame = part.frame()
    return {name: frame[name].dtype for name in names if frame[name].null_count() < frame.height}


def _family(dtype: Any) -> str:
    if dtype.is_numeric():
        return "number"
    if dtype in (pl.Date, pl.Datetime):
        return "instant" if getattr(dtype, "time_zone", None) else "calendar"
    return "mixed" if dtype == MIXED else str(dtype.base_type())


def _candidates(dtypes: list[Any]) -> list[Any]:
    """The types to try, best first. With none the column becomes text."""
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
    try:
        common = pl.concat([pl.DataFrame(schema={"": dtype}) for dtype in dtypes], how="vertical_relaxed").dtypes
    except pl.exceptions.PolarsError:
        common = []
    wide = [pl.Decimal(38, 0)] if families == {"number"} else []
    # Other programs cannot read polars' 128-bit integers from Parquet.
    return [dtype for dtype in [*common, *dtypes, *wide] if dtype != pl.Int128]


def _lossless(part: Part, candidates: Mapping[str, list[Any]]) -> dict[str, list[Any]]:
    frame = part.frame()
    return {name: [dtype for dtype in own if _survives(frame[name], dtype)] for name, own in candidates.items()}


def _survives(series: pl.Series, dtype: Any) -> bool:
    try:
        return series.null_count() == len(series) or series.cast(dtype).cast(series.dtype).equals(series)
    except pl.exceptions.PolarsError:
        return False


def _cast(series: pl.Series, dtype: Any) -> pl.Series:
    if series.null_count() == len(series):
        return pl.Series(series.name, [], dtype).clear(len(series))
    return as_strings(series) if dtype == pl.String else series.cast(dtype)
