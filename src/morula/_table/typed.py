"""Cells in their own types, as polars holds them between reading and writing."""

import datetime
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

# A column whose cells differ in type, as in a sheet: each cell as text, beside the name of its type.
MIXED = pl.Struct({"morula_text": pl.String, "morula_type": pl.String})

_FROM_TEXT: dict[str, Callable[[str], Any]] = {
    "int": int,
    "float": float,
    "bool": "True".__eq__,
    "date": datetime.date.fromisoformat,
    "time": datetime.time.fromisoformat,
    "datetime": datetime.datetime.fromisoformat,
}
_PLAIN_TYPES = (str, int, float, bool, bytes, Decimal, datetime.date, datetime.time, datetime.timedelta)
_OFFSET = re.compile(r"[+-]\d\d:\d\d")
EXACT_WHOLE = 2**53  # a float holds whole numbers up to this exactly


@dataclass(frozen=True)
class OriginalTypes:
    """What polars cannot hold of an input's types, kept for the output."""

    offsets: Mapping[str, str] = field(default_factory=dict)  # zones such as +05:30; the cells are held in UTC
    pandas: Mapping[str, Any] | None = None  # Arrow's record of the pandas types and index
    row_numbers: tuple[str, ...] = ()  # a frame's unnamed index of integers, which only Parquet keeps
    is_text: bool = False  # whether the input has no types, so that its numbers are text too
    codes: frozenset[str] = frozenset()  # columns whose text was read as it is spelt, even where it looks like numbers


def is_missing(value: Any) -> bool:
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    if isinstance(value, np.datetime64 | np.timedelta64):
        return bool(np.isnat(value))
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def series_of_objects(name: str, objects: Sequence[Any]) -> pl.Series:
    """In the one type that holds every cell unchanged, else as MIXED."""
    cells = list(objects)
    types = set(map(type, cells))
    if not types <= {str, int, bool, type(None)}:
        cells = [None if is_missing(cell) else _unboxed(cell) for cell in cells]
        types = set(map(type, cells))
    types -= {type(None)}
    try:
        if types == {int, float} and all(abs(cell) <= EXACT_WHOLE for cell in cells if type(cell) is int):
            return pl.Series(name, cells, pl.Float64, strict=False)
        if types == {datetime.date, datetime.datetime} and not any(map(_has_zone, cells)):
            return pl.Series(name, [_as_datetime(cell) for cell in cells])
        if len(types) <= 1 and all(issubclass(one, _PLAIN_TYPES) for one in types):
            if not (types <= {datetime.datetime, datetime.time} and any(map(_has_zone, cells))):
                return pl.Series(name, cells)
        elif types <= {list, tuple, dict, np.ndarray}:
            import pyarrow

            return pl.Series(name, pyarrow.array(cells))
    except (TypeError, ValueError, ArithmeticError, RuntimeError, pl.exceptions.PolarsError):
        pass  # such as a whole number past 128 bits
    texts = [None if cell is None else cell_text(cell) for cell in cells]
    names = [None if cell is None else type(cell).__name__ for cell in cells]
    both = pl.DataFrame([texts, names], schema=MIXED.to_schema(), orient="col").to_struct(name)
    return both.zip_with(both.struct.field("morula_text").is_not_null(), both.clear(len(both)))


def cell_text(cell: Any) -> str:
    if isinstance(cell, datetime.timedelta):
        return durations_as_text(pl.Series([cell])).item()  # type: ignore[no-any-return]
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)


def mixed_cells(series: pl.Series) -> list[Any]:
    """The cells of a MIXED column, in their types again."""
    return [_FROM_TEXT[kind](text) if kind in _FROM_TEXT else text for text, kind in series.struct.unnest().iter_rows()]


def as_strings(series: pl.Series, offset: str | None = None) -> pl.Series:
    """Text from which each cell can be told again."""
    dtype = series.dtype
    if dtype == MIXED:
        return series.struct.field("morula_text").alias(series.name)
    if dtype == pl.Duration:
        return durations_as_text(series)
    if offset is not None:
        shift = datetime.datetime.strptime(offset, "%z").utcoffset() or datetime.timedelta()
        local = series.dt.replace_time_zone(None).dt.offset_by(f"{shift // datetime.timedelta(minutes=1)}m")
        return local.dt.to_string("%Y-%m-%d %H:%M:%S%.f") + offset
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object) or isinstance(dtype, pl.BaseExtension):
        return pl.Series(
            series.name, [None if cell is None else cell_text(cell) for cell in series.to_list()], pl.String
        )
    return series.dt.to_string("%H:%M:%S%.f") if dtype == pl.Time else series.cast(pl.String)


def durations_as_text(series: pl.Series) -> pl.Series:
    """As hours, minutes and seconds, which both a spreadsheet and pandas read."""
    size = series.abs()
    hours = size.dt.total_hours()
    rest = (size - (hours * 3_600_000).cast(pl.Duration("ms")).cast(size.dtype)).dt.total_nanoseconds().cast(pl.Time)
    sign = (series.to_physical() < 0).replace_strict({True: "-", False: ""}, return_dtype=pl.String)
    return (sign + hours.cast(pl.String) + rest.dt.to_string(":%M:%S%.f")).alias(series.name)


def offsets_of(schema: Any) -> dict[str, str]:
    """The columns of an Arrow schema whose zone is a bare offset, which polars renames or refuses."""
    zones = {one.name: getattr(one.type, "tz", None) or "" for one in schema}
    return {name: zone for name, zone in zones.items() if _OFFSET.fullmatch(zone)}


def index_of(record: Mapping[str, Any] | None) -> frozenset[str]:
    """The columns in which pandas stored its index."""
    return frozenset(name for name in (record or {}).get("index_columns", ()) if isinstance(name, str))


def series_of_arrow(name: str, array: Any) -> pl.Series:
    """An offset zone becomes UTC, and an ordered dictionary of words an Enum."""
    import pyarrow

    kind = array.type
    if _OFFSET.fullmatch(getattr(kind, "tz", None) or ""):
        array = array.cast(pyarrow.timestamp(kind.unit, "UTC"))
    series = pl.Series(name, array)
    if getattr(kind, "ordered", False) and series.dtype == pl.Categorical:
        chunks = getattr(array, "chunks", [array])
        levels = dict.fromkeys(level for chunk in chunks for level in chunk.dictionary.to_pylist())
        return series.cast(pl.String).cast(pl.Enum(list(levels)))
    return series


def _unboxed(cell: Any) -> Any:
    if isinstance(cell, np.datetime64 | np.timedelta64):
        return cell.astype(f"{cell.dtype.kind}8[us]").item()
    if hasattr(cell, "to_pydatetime") and not cell.nanosecond:
        return cell.to_pydatetime()
    return cell.item() if isinstance(cell, np.generic) else cell


def _has_zone(cell: Any) -> bool:
    return getattr(cell, "tzinfo", None) is not None


def _as_datetime(cell: Any) -> Any:
    return datetime.datetime.combine(cell, datetime.time()) if type(cell) is datetime.date else cell
