"""The columns file: TOML that holds each column's role, kind, order, blanks and label."""

import datetime
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from morula._io.atomic import PathLike, replacing
from morula._io.inputs import is_path
from morula._limits import MAX_COLUMNS_FILE_BYTES
from morula._messages import file_name, printable
from morula._table.options import ColumnEntry, ColumnsFile, as_date, keys_of
from morula.errors import MorulaError

_HEADING = """\
# How morula reads each column. Edit it, and give it as the option `columns`. What you delete is inferred again.
#   role    fit, describe, truth, weight, count or ignore
#   kind    categorical, ordinal, numeric, date or multi-select
#   order   the levels of an ordinal column, from low to high
#   blanks  all its missing codes; [] for none
#   label   what reports show in place of its name
# A name may be a glob, as in [columns."Q5_*"]. Above the columns may stand where = "age >= 18" and as_of = 2024-12-31.
"""
_WAYS_TO_USE = "Give it the kind categorical or numeric, or the role ignore."


class _Document(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    where: str | None = None
    as_of: Any = None
    columns: dict[str, Any] = {}


def read_columns_file(path: Any) -> ColumnsFile:
    if not is_path(path):
        raise MorulaError(
            f"`columns=` is the path of a TOML file, not {type(path).__name__}. To pick columns, give `use=`."
        )
    name = file_name(path)
    try:
        with Path(path).expanduser().open("rb") as file:
            content = file.read(MAX_COLUMNS_FILE_BYTES + 1)
        if len(content) > MAX_COLUMNS_FILE_BYTES:
            raise MorulaError(f"It is past the limit of {MAX_COLUMNS_FILE_BYTES:,} bytes")
        document = msgspec.toml.decode(content.decode("utf-8-sig"), type=_Document)
        entries = {column: _checked_entry(column, fields) for column, fields in document.columns.items()}
        return ColumnsFile(name, entries, document.where, as_date(document.as_of))
    except OSError as error:
        raise MorulaError(f"Cannot read the columns file {name}: {error.strerror}.") from None
    except (msgspec.MsgspecError, ValueError) as error:
        problem = str(error).replace("`$.", "`").rstrip(".")
        raise MorulaError(f"Cannot use the columns file {name}: {problem}.") from None


def _checked_entry(column: str, fields: Any) -> ColumnEntry:
    try:
        entry = msgspec.convert(fields, ColumnEntry)
    except msgspec.ValidationError as error:
        raise MorulaError(f"In column {column!r}: {error}") from None
    if entry.order is not None and len(keys_of(entry.order)) < max(len(entry.order), 2):
        raise MorulaError(f"The order of column {column!r} must list two or more levels, each once.")
    if entry.role in ("fit", "describe") and entry.kind in ("id", "text"):
        raise MorulaError(f"Column {column!r} is of the kind {entry.kind}. {_WAYS_TO_USE}")
    return entry


def write_columns_file(
    path: PathLike,
    entries: Mapping[str, ColumnEntry],
    reasons: Mapping[str, str],
    where: str | None,
    as_of: datetime.date | None,
) -> None:
    """Each column's reason stands above it, as a comment."""
    sections = [_HEADING + msgspec.toml.encode(_Document(where, as_of)).decode()]
    for name, entry in entries.items():
        table = msgspec.toml.encode(_Document(columns={name: entry})).decode()
        sections.append(f"# {printable(reasons[name])}\n{table}")
    with replacing(path) as scratch:
        scratch.write_text("\n".join(sections), encoding="utf-8")
