"""Cells in their own types, as polars holds them between reading and writing."""

import datetime
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from morula._table.column_info import Code, ColumnInfo

# A column whose cells differ in type, as in a sheet: each cell as text, beside the name of its type.
MIXED = pl.Struct({"morula_text": pl.String, "morula_type": pl.String})

EXACT_WHOLE = 2**53  # a float holds whole numbers up to this exactly

_MILLISECONDS_PER_HOUR = 3_600_000
_FROM_TEXT: dict[str, Callable[[str], Any]] = {
    "int": int,
    "float": float,
    "bool": lambda text: text == "True",
    "date": datetime.date.fromisoformat,
    "time": datetime.time.fromisoformat,
    "datetime": datetime.datetime.fromisoformat,
}
_PLAIN_TYPES = (str, int, float, bool, bytes, Decimal, datetime.date, datetime.time, datetime.timedelta)
_OFFSET = re.compile(r"[+-]\d\d:\d\d")


class StoredVariable(NamedTuple):
    """How SPSS, Stata or SAS stored a column."""

    program: str
    display_format: str  # such as F8.2
    measure: str | None  # nominal, ordinal or scale
    missing_ranges: tuple[tuple[Code, Code], ...]  # from and to, as stored
    has_lettered_missing: bool  # whether some of its nulls were .a to .z


@dataclass(frozen=True)
class OriginalTypes:
    """What polars cannot hold of an input's types, kept for the output."""

    offsets: Mapping[str, str] = field(default_factory=dict)  # zones such as +05:30; the cells are kept in UTC
    pandas: Mapping[str, Any] | None = None  # Arrow's record of the pandas types and index
    row_numbers: tuple[str, ...] = ()  # a frame's unnamed index of integers, which only Parquet keeps
    is_text: bool = False  # whether the input has no types, so that its numbers are text too
    codes: frozenset[str] = frozenset()  # columns whose text was read as it is spelt, even where it looks like numbers
    variables: Mapping[str, StoredVariable] = field(default_factory=dict)
    info: Mapping[str, ColumnInfo] = field(default_factory=dict)  # of the columns written, for formats with labels


def _is_missing(value: Any) -> bool:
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
        cells = [None if _is_missing(cell) else _unboxed(cell) for cell in cells]
        types = set(map(type, cells))
    types -= {type(None)}
    try:
        series = _series_of_one_type(name, cells, types)
    except (TypeError, ValueError, ArithmeticError, RuntimeError, pl.exceptions.PolarsError):
        series = None  # such as for a whole number past 128 bits
    return _mixed_series(name, cells) if series is None else series


def _series_of_one_type(name: str, cells: list[Any], types: set[type]) -> pl.Series | None:
    """None if no one type holds every cell. `types` are those of the cells that are not None."""
    if types == {int, float} and all(abs(cell) <= EXACT_WHOLE for cell in cells if type(cell) is int):
        return pl.Series(name, cells, pl.Float64, strict=False)
    if types == {datetime.date, datetime.datetime} and not any(map(_has_zone, cells)):
        return pl.Series(name, [_as_datetime(cell) for cell in cells])
    if len(types) <= 1 and all(issubclass(cell_type, _PLAIN_TYPES) for cell_type in types):
        has_zones = types <= {datetime.datetime, datetime.time} and any(map(_has_zone, cells))
        return None if has_zones else pl.Series(name, cells)
    if types <= {list, tuple, dict, np.ndarray}:
        import pyarrow

        return pl.Series(name, pyarrow.array(cells))
    return None


def _mixed_series(name: str, cells: list[Any]) -> pl.Series:
    texts = [None if cell is None else cell_text(cell) for cell in cells]
    type_names = [None if cell is None else type(cell).__name__ for cell in cells]
    mixed = pl.DataFrame([texts, type_names], schema=MIXED.to_schema(), orient="col").to_struct(name)
    # A missing cell is a null, not a struct of two nulls.
    is_present = mixed.struct.field("morula_text").is_not_null()
    return mixed.zip_with(is_present, mixed.clear(len(mixed)))


def cell_text(cell: Any) -> str:
    if isinstance(cell, datetime.timedelta):
        return str(_durations_as_text(pl.Series([cell])).item())
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)


def mixed_cells(series: pl.Series) -> list[Any]:
    """The cells of a MIXED column, in their types again."""
    rows = series.struct.unnest().iter_rows()
    return [_FROM_TEXT[type_name](text) if type_name in _FROM_TEXT else text for text, type_name in rows]


def as_strings(series: pl.Series, offset: str | None = None) -> pl.Series:
    """Text from which each cell can be told again. Times are given in the zone `offset`, such as +05:30."""
    dtype = series.dtype
    if dtype == MIXED:
        return series.struct.field("morula_text").alias(series.name)
    if dtype == pl.Duration:
        return _durations_as_text(series)
    if offset is not None:
        return _times_as_text(series, offset)
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object) or isinstance(dtype, pl.BaseExtension):
        texts = [None if cell is None else cell_text(cell) for cell in series.to_list()]
        return pl.Series(series.name, texts, pl.String)
    if dtype == pl.Time:
        return series.dt.to_string("%H:%M:%S%.f")
    return series.cast(pl.String)


def _times_as_text(in_utc: pl.Series, offset: str) -> pl.Series:
    shift = datetime.datetime.strptime(offset, "%z").utcoffset() or datetime.timedelta()
    minutes = shift // datetime.timedelta(minutes=1)
    local = in_utc.dt.replace_time_zone(None).dt.offset_by(f"{minutes}m")
    return local.dt.to_string("%Y-%m-%d %H:%M:%S%.f") + offset


def _durations_as_text(series: pl.Series) -> pl.Series:
    """As hours, minutes and seconds, which both a spreadsheet and pandas read."""
    length = series.abs()
    hours = length.dt.total_hours()
    whole_hours = (hours * _MILLISECONDS_PER_HOUR).cast(pl.Duration("ms")).cast(length.dtype)
    past_the_hour = (length - whole_hours).dt.total_nanoseconds().cast(pl.Time)
    is_negative = series.to_physical() < 0
    sign = is_negative.replace_strict({True: "-", False: ""}, return_dtype=pl.String)
    text = sign + hours.cast(pl.String) + past_the_hour.dt.to_string(":%M:%S%.f")
    return text.alias(series.name)


def offsets_of(schema: Any) -> dict[str, str]:
    """The columns of an Arrow schema whose zone is a bare offset, which polars renames or refuses."""
    zones = {column.name: _zone_of(column.type) for column in schema}
    return {name: zone for name, zone in zones.items() if _OFFSET.fullmatch(zone)}


def index_of(record: Mapping[str, Any] | None) -> frozenset[str]:
    """The columns in which pandas stored its index."""
    if not record:
        return frozenset()
    # A RangeIndex is recorded as a dictionary, and has no column.
    return frozenset(name for name in record.get("index_columns", ()) if isinstance(name, str))


def series_of_arrow(name: str, array: Any) -> pl.Series:
    """An offset zone becomes UTC, and an ordered dictionary of words an Enum."""
    import pyarrow

    arrow_type = array.type
    if _OFFSET.fullmatch(_zone_of(arrow_type)):
        array = array.cast(pyarrow.timestamp(arrow_type.unit, "UTC"))
    series = pl.Series(name, array)
    if getattr(arrow_type, "ordered", False) and series.dtype == pl.Categorical:
        levels = []
        for chunk in getattr(array, "chunks", [array]):
            levels += chunk.dictionary.to_pylist()
        return series.cast(pl.String).cast(pl.Enum(list(dict.fromkeys(levels))))
    return series


def _zone_of(arrow_type: Any) -> str:
    return getattr(arrow_type, "tz", None) or ""


def _unboxed(cell: Any) -> Any:
    """A NumPy or pandas scalar as Python's own, unless it is a pandas timestamp with nanoseconds."""
    if isinstance(cell, np.datetime64 | np.timedelta64):
        return cell.astype(f"{cell.dtype.kind}8[us]").item()
    if hasattr(cell, "to_pydatetime") and not cell.nanosecond:
        return cell.to_pydatetime()
    return cell.item() if isinstance(cell, np.generic) else cell


def _has_zone(cell: Any) -> bool:
    return getattr(cell, "tzinfo", None) is not None


def _as_datetime(cell: Any) -> Any:
    return datetime.datetime.combine(cell, datetime.time()) if type(cell) is datetime.date else cell
