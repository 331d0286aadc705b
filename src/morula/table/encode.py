"""Scanned cells as blocks of codes and numbers."""

from collections.abc import Sequence

import numpy as np

from morula.arrays import Array
from morula.blocks.block import UNSEEN, Block, code_type
from morula.errors import MorulaError
from morula.kernels.recode import look_up, narrow_columns, recode_bytes, recode_columns
from morula.table.cells import Factor
from morula.table.choices import match_name, some_of
from morula.table.glimpse import Glimpse, sample_cells, settle_formats
from morula.table.numbers import NumberFormat
from morula.table.scan import Oddity, Scan
from morula.table.schema import Schema
from morula.table.source import MatrixPart, Part, Source
from morula.table.survey import Reading


def amounts(cells: Factor | Array) -> Array:
    if not isinstance(cells, Factor):
        return cells
    out = np.empty(len(cells.codes))
    look_up(cells.codes, cells.spread(np.array(cells.values, float), float), out=out)
    return out


def encode(schema: Schema, scan: Scan) -> Block:
    dtype = code_type(max((column.width for column in schema.coded), default=0))
    codes, numbers = (
        np.empty((len(schema.coded), scan.size), dtype),
        np.empty((len(schema.measured), scan.size)),
    )
    for column, out in zip(schema.coded, codes, strict=True):
        factor = scan.columns[column.name]
        assert isinstance(factor, Factor)
        look_up(factor.codes, factor.spread(column.codes_of(factor.values), dtype), out=out)
    for place, column in enumerate(schema.measured):
        numbers[place] = amounts(scan.columns[column.name])
    return Block(codes, numbers)


def encode_known_numbers(schema: Schema, part: Part) -> Block | None:
    """The short way for an array of whole numbers that are all known levels; None for any other part."""
    if not isinstance(part, MatrixPart) or part.rows.dtype.kind not in "iu" or not part.rows.dtype.isnative:
        return None
    rows, tables = part.rows, schema.whole_codes
    if tables is None or rows.shape[1] != len(tables):
        return None
    codes = np.empty(rows.T.shape, tables.dtype)
    if tables.dtype == np.uint8 and tables.shape[1] == 256:
        known = narrow_columns(rows, out=codes) and recode_bytes(tables, out=codes)
    else:
        known = recode_columns(rows, tables, out=codes)
    return Block(codes, np.zeros((0, len(rows)))) if known else None


def unseen_values(schema: Schema, scan: Scan, block: Block) -> dict[str, Oddity]:
    found = {}
    for place in np.flatnonzero(block.codes.min(axis=1, initial=UNSEEN + 1) == UNSEEN).tolist():
        name, rows = schema.coded[place].name, np.flatnonzero(block.codes[place] == UNSEEN)
        factor = scan.columns[name]
        assert isinstance(factor, Factor)
        value = factor.values[int(np.searchsorted(factor.slots, factor.codes[rows[0]]))]
        found[name] = Oddity(len(rows), "" if value is None else value, int(rows[0]))
    return found


def readings_for(schema: Schema, source: Source, decimal: str | None = None) -> list[Reading]:
    """How to read new rows. Columns go by name where both sides have names, else by position."""
    places = _match_columns(schema, source)
    readings = [
        Reading(
            places[column.name],
            column.name,
            "values" if column.has_levels else "amounts",
            number=column.number,
            date_format=column.date_format,
            blanks=frozenset(column.blanks),
        )
        for column in schema.fitted
    ]
    # The new file may have been saved in another locale.
    numeric = [] if source.matrix_kind in "iuf" else [reading for reading in readings if reading.number is not None]
    if numeric:
        sample = sample_cells(source, [reading.place for reading in numeric])
        glimpses = [Glimpse(reading.name, cells) for reading, cells in zip(numeric, sample, strict=True)]
        known = [reading.number or NumberFormat() for reading in numeric]
        settle_formats(glimpses, decimal, [form.decimal for form in known])
        forms = {
            glimpse.name: NumberFormat(glimpse.number.decimal, form.unit or glimpse.number.unit)
            for glimpse, form in zip(glimpses, known, strict=True)
        }
        readings = [reading._replace(number=forms.get(reading.name)) for reading in readings]
    return readings or [Reading(0, "", "values")]  # a model of no columns still has to count the rows


def _match_columns(schema: Schema, source: Source) -> dict[str, int]:
    wanted: Sequence[str] = [column.name for column in schema.fitted]
    exact = {name: place for place, name in enumerate(source.names)}
    if source.named and (schema.named or all(name in exact for name in wanted)):
        found = {name: exact[name] if name in exact else match_name(name, source.names) for name in wanted}
        if missing := [name for name, place in found.items() if place is None]:
            raise MorulaError(f"The model needs columns that the table lacks: {some_of(missing, 10)}.")
        return {name: place for name, place in found.items() if place is not None}
    if len(source.names) != len(schema.columns):
        raise MorulaError(
            f"X has {len(source.names)} features, but morula is expecting {len(schema.columns)} features as input: "
            "columns without names are matched by position."
        )
    return {column.name: place for place, column in enumerate(schema.columns)}
