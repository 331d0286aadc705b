"""Weka's ARFF, whose header declares each column's kind."""

import re
from pathlib import Path

import polars as pl

from morula._io.options import NoRowsError
from morula._table.source import Source, check_width, polars_parts
from morula.errors import MorulaError

# The library has no dates. As text they are recognised like those of any other file.
_DATE_ATTRIBUTE = re.compile(r"""^(\s*@attribute\s+(?:"[^"]*"|'[^']*'|\S+))\s+date\b.*""", re.IGNORECASE)


def read_arff(path: Path) -> Source:
    try:
        import arff
    except ImportError:
        raise MorulaError("Reading ARFF needs morula's [arff] extra.") from None
    try:
        with path.open(encoding="utf-8-sig") as file:
            content = arff.load(_DATE_ATTRIBUTE.sub(r"\1 STRING", line) for line in file)
    except (arff.ArffException, ValueError) as error:
        raise MorulaError(f"It is not valid ARFF: {error}") from None
    attributes = content["attributes"]
    check_width(len(attributes))
    if not content["data"]:
        raise NoRowsError("It has a header but no rows.")
    columns = []
    for (name, declared), cells in zip(attributes, zip(*content["data"], strict=True), strict=True):
        dtype = pl.Categorical if isinstance(declared, list) else pl.String if declared == "STRING" else pl.Float64
        columns.append(pl.Series(name, cells, dtype=dtype, strict=False))
    frame = pl.DataFrame(columns)
    amounts = frozenset(column.name for column in columns if column.dtype == pl.Float64)
    parts = polars_parts(frame)
    return Source(frame.columns, parts, declared_numeric=amounts, schemas=[frame.schema] * len(parts))
