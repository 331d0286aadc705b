"""Weka's ARFF, whose header declares each column's kind."""

import re
from pathlib import Path

import polars as pl

from morula._io.options import FileOptions, NoRowsError
from morula._table.column_info import ColumnInfo
from morula._table.source import Source, check_width, polars_parts
from morula.errors import MorulaError

# A byte-order mark and comments may stand before the first declaration.
_START = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s*%[^\n]*\n)*\s*@relation\s", re.IGNORECASE)
# The library has no dates. As text they are recognised like those of any other file.
_DATE_ATTRIBUTE = re.compile(r"""^(\s*@attribute\s+(?:"[^"]*"|'[^']*'|\S+))\s+date\b.*""", re.IGNORECASE)


def is_arff(start: bytes) -> bool:
    return _START.match(start) is not None


def read_arff(path: Path, options: FileOptions) -> Source:
    try:
        import arff
    except ImportError:
        raise MorulaError("Reading ARFF needs morula's [arff] extra.") from None
    try:
        with path.open(encoding="utf-8-sig") as file:
            content = arff.load(_DATE_ATTRIBUTE.sub(r"\1 STRING", line) for line in file)
    except (arff.ArffException, ValueError) as error:
        raise MorulaError(f"It is not valid ARFF: {error}") from None
    check_width(len(content["attributes"]))
    if not content["data"]:
        raise NoRowsError("It has a header but no rows.")

    cells_by_column = zip(*content["data"], strict=True)
    columns = [
        pl.Series(name, cells, dtype=_dtype_of(declared), strict=False)
        for (name, declared), cells in zip(content["attributes"], cells_by_column, strict=True)
    ]
    frame = pl.DataFrame(columns)
    info = {column.name: ColumnInfo(kind="numeric") for column in columns if column.dtype == pl.Float64}
    parts = polars_parts(frame)
    return Source(frame.columns, parts, info=info, schemas=[frame.schema] * len(parts))


def _dtype_of(declared: str | list[str]) -> type[pl.DataType]:
    """An attribute is declared by the name of its type, or by a list of its levels."""
    if isinstance(declared, list):
        return pl.Categorical
    return pl.String if declared == "STRING" else pl.Float64
