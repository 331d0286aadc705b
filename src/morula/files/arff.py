"""Weka's ARFF, whose header declares each column's kind."""

from pathlib import Path

import polars as pl

from morula.errors import MorulaError
from morula.table.source import Source, check_width, polars_parts


def read_arff(path: Path) -> Source:
    try:
        import arff
    except ImportError:
        raise MorulaError("Reading ARFF needs morula's [arff] extra.") from None
    try:
        with path.open(encoding="utf-8-sig") as file:
            content = arff.load(file)
    except (arff.ArffException, ValueError) as error:
        raise MorulaError(f"It is not valid ARFF: {error}") from None
    attributes = content["attributes"]
    check_width(len(attributes))
    if not content["data"]:
        raise MorulaError("It has a header but no rows.")
    columns = []
    for (name, declared), cells in zip(attributes, zip(*content["data"], strict=True), strict=True):
        dtype = pl.Categorical if isinstance(declared, list) else pl.String if declared == "STRING" else pl.Float64
        columns.append(pl.Series(name, cells, dtype=dtype, strict=False))
    frame = pl.DataFrame(columns)
    amounts = frozenset(column.name for column in columns if column.dtype == pl.Float64)
    return Source(frame.columns, polars_parts(frame), amounts=amounts)
