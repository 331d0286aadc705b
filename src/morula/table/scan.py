"""Reading one part's cells as the survey settled: each column as its distinct values, or as amounts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from morula.arrays import Array
from morula.errors import MorulaError
from morula.limits import MAX_LEVELS, MAX_NUMBER
from morula.table.cells import Cells, Factor, Value, as_text, factorise
from morula.table.dates import days_since_1970
from morula.table.numbers import parse_numbers
from morula.table.source import Part
from morula.table.survey import Reading
from morula.table.words import NO_VALUE, level_key


class Oddity(NamedTuple):
    """Cells of one column that could not be used: how many, and the first of them."""

    cells: int
    value: Value
    row: int


class Scan(NamedTuple):
    part: int
    size: int
    columns: dict[str, Factor | Array]
    strays: dict[str, Oddity]  # words among numbers, read as blanks
    na_among_numbers: bool


def scan_part(part: Part, index: int, readings: Sequence[Reading]) -> Scan:
    columns: dict[str, Factor | Array] = {}
    strays, na_among_numbers, size = {}, False, 0
    for reading, cells in zip(readings, part.cells([reading.place for reading in readings]), strict=True):
        size = len(cells.codes if isinstance(cells, Factor) else cells)
        if reading.form == "values":
            cells = factorise(cells)
        unread: list[Oddity] = []
        if reading.number is not None or reading.date_format is not None:
            cells, unread = _read_numbers(cells, reading)
        columns[reading.name] = _checked(cells, reading)
        keys = [str(oddity.value).strip().lower() for oddity in unread]
        na_among_numbers |= "na" in keys
        blanks = NO_VALUE | reading.blanks
        if words := [oddity for oddity, key in zip(unread, keys, strict=True) if key not in blanks]:
            strays[reading.name] = words[0]._replace(cells=sum(word.cells for word in words))
    return Scan(index, size, columns, strays, na_among_numbers)


def _read_numbers(cells: Cells, reading: Reading) -> tuple[Cells, list[Oddity]]:
    if isinstance(cells, np.ndarray):
        return _without_blanks(cells.astype(float, copy=False), reading), []
    if isinstance(cells, pl.Series):
        numbers = _parse(cells, reading)
        failed = np.flatnonzero(np.isnan(numbers))
        return numbers, _oddities(cells.gather(failed), failed) if len(failed) > cells.null_count() else []
    unread = []
    if str in set(map(type, cells.values)):
        words = [value if isinstance(value, str) else None for value in cells.values]
        parsed = _parse(pl.Series(words, dtype=pl.String), reading).tolist()
        lost = [word is not None and number != number for word, number in zip(words, parsed, strict=True)]
        if any(lost):
            failed = np.flatnonzero(cells.spread(lost, bool)[cells.codes])
            unread = _oddities(as_text(cells._replace(codes=cells.codes[failed])), failed)
        read = [None if number != number else int(number) if number.is_integer() else number for number in parsed]
        cells = cells._replace(
            values=[v if w is None else r for v, w, r in zip(cells.values, words, read, strict=True)]
        )
    if reading.blanks:
        cells = cells._replace(values=[None if level_key(v) in reading.blanks else v for v in cells.values])
    if reading.form == "amounts":
        return cells.spread(np.array(cells.values, float), float)[cells.codes], unread
    return cells, unread


def _parse(text: pl.Series, reading: Reading) -> Array:
    if reading.number is not None:
        return _without_blanks(parse_numbers(text, reading.number), reading)
    # Typed dates arrive in ISO form, whatever form the column had at fit.
    days = days_since_1970(text, "%Y-%m-%d")
    return np.where(days > -300_000, days, days_since_1970(text, reading.date_format or ""))


def _without_blanks(numbers: Array, reading: Reading) -> Array:
    """Blank out the numbers, such as -999, that the user named as blanks."""
    codes = [float(key) for key in reading.blanks if key.lstrip("-").replace(".", "", 1).isdecimal()]
    return np.where(np.isin(numbers, codes), np.nan, numbers) if codes else numbers


def _oddities(words: pl.Series, rows: Array) -> list[Oddity]:
    frame = pl.DataFrame({"word": words, "row": rows}).drop_nulls()
    found = frame.group_by("word", maintain_order=True).agg(pl.len(), pl.col("row").first())
    return [Oddity(cells, word, row) for word, cells, row in found.iter_rows()]


def _checked(cells: Cells, reading: Reading) -> Factor | Array:
    if isinstance(cells, Factor):
        check_levels(reading.name, len(cells.values))
        numbers = (
            [value for value in cells.values if type(value) is float] if float in set(map(type, cells.values)) else []
        )
    else:
        cells = np.asarray(cells)
        numbers = [np.fmin.reduce(cells, initial=0).item(), np.fmax.reduce(cells, initial=0).item()]
    if (largest := max(numbers, key=abs, default=0)) and abs(largest) > MAX_NUMBER:
        raise MorulaError(f"Column {reading.name!r} holds {largest}. Make that cell a blank, or a number below 1e150.")
    return cells


def check_levels(name: str, count: int) -> None:
    if count > MAX_LEVELS:
        raise MorulaError(f"Column {name!r} has over {MAX_LEVELS:,} distinct values, the limit. Leave it out.")
