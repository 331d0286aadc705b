"""Reading one part's cells as planned: each column as its distinct values, or as amounts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from morula._limits import MAX_LEVELS, MAX_NUMBER
from morula._table.cells import Cells, Factor, as_floats, as_text, factorise
from morula._table.dates import days_since_1970
from morula._table.levels import NO_VALUE, level_key
from morula._table.numbers import NumberFormat, parse_plain, parse_rest
from morula._table.plan import ColumnPlan
from morula._table.problems import BadCells
from morula._table.source import Part
from morula._types import Array
from morula.errors import MorulaError


class Scan(NamedTuple):
    part: int
    size: int
    columns: dict[str, Factor | Array]
    unparsed: dict[str, BadCells]  # words among numbers, read as blanks
    unforeseen: set[str]  # columns with a cell that their plan did not expect
    na_among_numbers: bool


class _Parsed(NamedTuple):
    cells: Cells
    unread: Sequence[BadCells] = ()
    is_unforeseen: bool = False


def scan_part(plans: Sequence[ColumnPlan], index: int, part: Part) -> Scan:
    columns: dict[str, Factor | Array] = {}
    unparsed, unforeseen, na_among_numbers, size = {}, set(), False, 0
    for plan, cells in zip(plans, part.cells([plan.column_index for plan in plans]), strict=True):
        size = len(cells.codes if isinstance(cells, Factor) else cells)
        if plan.form == "values":
            cells = factorise(cells)
        if plan.number is not None and plan.marks:
            plan = plan._replace(number=NumberFormat(plan.marks[index], plan.number.unit))
        parsed = _Parsed(cells) if plan.number is None and plan.date_format is None else _read_numbers(cells, plan)
        columns[plan.name] = _checked(_without_blanks(parsed.cells, plan), plan)
        if parsed.is_unforeseen:
            unforeseen.add(plan.name)
        keys = [str(oddity.value).strip().lower() for oddity in parsed.unread]
        na_among_numbers |= "na" in keys
        blanks = NO_VALUE | plan.missing_values
        if words := [oddity for oddity, key in zip(parsed.unread, keys, strict=True) if key not in blanks]:
            unparsed[plan.name] = words[0]._replace(cells=sum(word.cells for word in words))
    return Scan(index, size, columns, unparsed, unforeseen, na_among_numbers)


def _read_numbers(cells: Cells, plan: ColumnPlan) -> _Parsed:
    if isinstance(cells, np.ndarray):
        return _Parsed(cells.astype(float, copy=False))
    if isinstance(cells, pl.Series):
        numbers, is_unforeseen = _parse(cells, plan)
        failed = np.flatnonzero(np.isnan(numbers))
        unread = _oddities(cells.gather(failed), failed) if len(failed) > cells.null_count() else []
        return _Parsed(numbers, unread, is_unforeseen)
    unread, is_unforeseen = [], False
    if str in set(map(type, cells.values)):
        words = [value if isinstance(value, str) else None for value in cells.values]
        numbers, is_unforeseen = _parse(pl.Series(words, dtype=pl.String), plan)
        parsed = numbers.tolist()
        lost = [word is not None and number != number for word, number in zip(words, parsed, strict=True)]
        if any(lost):
            failed = np.flatnonzero(cells.spread(lost, bool)[cells.codes])
            unread = _oddities(as_text(cells._replace(codes=cells.codes[failed])), failed)
        read = [None if number != number else int(number) if number.is_integer() else number for number in parsed]
        values = [old if word is None else new for old, word, new in zip(cells.values, words, read, strict=True)]
        cells = cells._replace(values=values)
    return _Parsed(as_floats(cells) if plan.form == "amounts" else cells, unread, is_unforeseen)


def _parse(text: pl.Series, plan: ColumnPlan) -> tuple[Array, bool]:
    """The numbers, and whether some cell is unlike those from which the plan was made."""
    if plan.number is None:
        # Typed dates arrive in ISO form, whatever form the column had at fit.
        days = days_since_1970(text, "%Y-%m-%d")
        return np.where(days > -300_000, days, days_since_1970(text, plan.date_format or "")), False
    plain = parse_plain(text, plan.number.decimal)
    is_unforeseen = plan.expects is not None and _is_unforeseen(text, plain, plan, plan.number.decimal)
    return parse_rest(text, plain, plan.number).to_numpy(), is_unforeseen


def _is_unforeseen(text: pl.Series, plain: pl.Series, plan: ColumnPlan, decimal: str) -> bool:
    if plain.null_count() > text.null_count():
        others = text.filter(plain.is_null()).drop_nulls().unique()
        if not others.str.strip_chars().str.to_lowercase().is_in(NO_VALUE | plan.missing_values).all():
            return True
    if plan.expects == "plain":
        return False
    is_padded = text.str.starts_with("0") & (plain >= 1)
    return bool((is_padded | (text.str.contains(decimal, literal=True) & plain.is_not_null())).any())


def _without_blanks(cells: Cells, plan: ColumnPlan) -> Cells:
    """Blank out the cells, such as -999, that the user named as blanks."""
    if not plan.missing_values or isinstance(cells, pl.Series):
        return cells
    if isinstance(cells, Factor):
        return cells._replace(
            values=[None if level_key(value) in plan.missing_values else value for value in cells.values]
        )
    codes = [float(key) for key in plan.missing_values if key.lstrip("-").replace(".", "", 1).isdecimal()]
    return np.where(np.isin(cells, codes), np.nan, cells) if codes and plan.number is not None else cells


def _oddities(words: pl.Series, rows: Array) -> list[BadCells]:
    frame = pl.DataFrame({"word": words, "row": rows}).drop_nulls()
    found = frame.group_by("word", maintain_order=True).agg(pl.len(), pl.col("row").first())
    return [BadCells(cells, word, row) for word, cells, row in found.iter_rows()]


def _checked(cells: Cells, plan: ColumnPlan) -> Factor | Array:
    if isinstance(cells, Factor):
        check_levels(plan.name, len(cells.values))
        numbers = (
            [value for value in cells.values if type(value) is float] if float in set(map(type, cells.values)) else []
        )
    else:
        cells = np.asarray(cells)
        numbers = [np.fmin.reduce(cells, initial=0).item(), np.fmax.reduce(cells, initial=0).item()]
    if (largest := max(numbers, key=abs, default=0)) and abs(largest) > MAX_NUMBER:
        raise MorulaError(f"Column {plan.name!r} holds {largest}. Make that cell a blank, or a number below 1e150.")
    return cells


def check_levels(name: str, count: int) -> None:
    if count > MAX_LEVELS:
        raise MorulaError(f"Column {name!r} has over {MAX_LEVELS:,} distinct values, the limit. Leave it out.")
