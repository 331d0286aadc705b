"""A Delta table, whose log says which of its Parquet files hold the live rows."""

from importlib.util import find_spec
from pathlib import Path

import polars as pl

from morula.errors import MorulaError

DELTA_LOG = "_delta_log"


def is_delta_table(folder: Path) -> bool:
    return (folder / DELTA_LOG).is_dir()


def copy_live_rows(folder: Path, target: Path) -> Path:
    """Copy them to one Parquet file, so that every pass sees the same version in the same order."""
    if find_spec("deltalake") is None:
        raise MorulaError("It is a Delta table. Reading one needs morula's [delta] extra.")
    try:
        pl.scan_delta(str(folder)).sink_parquet(target, compression="snappy")
    except Exception as error:  # deltalake's errors share no base class
        reason = str(error).partition("\n")[0]
        raise MorulaError(f"It is a Delta table whose log or files cannot be read ({reason}).") from None
    return target
