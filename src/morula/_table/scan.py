"""Parsing one part's cells as planned: each column as a factor, or as an array of floats."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from msgspec.structs import replace

from morula._limits import MAX_LEVELS, MAX_NUMBER
from morula._table.cells import Cells, Factor, Value, as_floats, as_text, factorise, n_rows_of
from morula._table.column_plan import ColumnPlan
from morula._table.dates import EPOCH, is_number_format, parse_dates
from morula._table.levels import level_key, missing_mask, missing_text_mask
from morula._table.multiselect import option_flags
from morula._table.numbers import parse_plain, parse_rest
from morula._table.problems import BadCells
from morula._table.source import Part
from morula._types import Array
from morula.errors import MorulaError


class Scan(NamedTuple):
    """The parsed cells of one part."""

    part: int
    size: int
    columns: dict[str, Factor | Array]
    unparsed: dict[str, BadCells]  # words among numbers, which count as missing
    unforeseen: set[str]  # columns with a cell that their plan did not expect
    na_among_numbers: bool
    unknown_options: dict[str, BadCells]  # the cells of a multi-select column that list an option with no flag
    ranges: dict[str, tuple[float, float]]  # of each array of floats, its lowest and highest value


class _ParsedColumn(NamedTuple):
    cells: Cells
    non_numbers: Sequence[BadCells] = ()  # one for each distinct word, be it a spelling of a missing value or not
    is_unforeseen: bool = False


def scan_part(plans: Sequence[ColumnPlan], index: int, part: Part) -> Scan:
    """Parse the planned columns of the source's part number `index`."""
    columns: dict[str, Factor | Array] = {}
    unparsed = {}
    unforeseen = set()
    na_among_numbers = False
    unknown_options = {}
    ranges = {}
    loaded = part.cells([plan.column_index for plan in plans])
    for plan, cells in zip(plans, loaded, strict=True):
        parsed = _parse_column(cells, plan, index)
        marked = mark_missing(parsed.cells, plan)
        if isinstance(marked, Factor):
            _check_factor(marked, plan.name)
        else:
            marked = np.asarray(marked)
            ranges[plan.name] = _checked_range(marked, plan.name)
        columns[plan.name] = marked
        if plan.multi_select is not None:
            lists = factorise(columns.pop(plan.name))
            flags, has_unknown = option_flags(lists, plan.multi_select)
            columns |= flags
            if any(has_unknown):
                unknown_options[plan.name] = _first_of(lists, has_unknown)
        if parsed.is_unforeseen:
            unforeseen.add(plan.name)
        if parsed.non_numbers:
            na_among_numbers |= any(str(word.value).strip().lower() == "na" for word in parsed.non_numbers)
            bad_cells = _unparsed_cells(parsed.non_numbers, plan.missing_values)
            if bad_cells is not None:
                unparsed[plan.name] = bad_cells
    size = n_rows_of(loaded[-1]) if loaded else 0
    return Scan(index, size, columns, unparsed, unforeseen, na_among_numbers, unknown_options, ranges)


def _first_of(factor: Factor, is_chosen: list[bool]) -> BadCells:
    """The cells that hold the chosen ones of the factor's values."""
    rows = np.flatnonzero(factor.spread(is_chosen, bool)[factor.codes])
    return BadCells(len(rows), str(factor.value_at(rows[0])), int(rows[0]))


def check_levels(name: str, count: int) -> None:
    if count > MAX_LEVELS:
        raise MorulaError(f"Column {name!r} has over {MAX_LEVELS:,} distinct values, the limit. Leave it out.")


def _parse_column(cells: Cells, plan: ColumnPlan, part_index: int) -> _ParsedColumn:
    if plan.date_format is not None and is_number_format(plan.date_format):
        cells = as_text(cells)
    if plan.form == "factor":
        cells = factorise(cells)
    if plan.number_format is None and plan.date_format is None:
        return _ParsedColumn(cells)
    if isinstance(cells, np.ndarray):
        return _ParsedColumn(cells.astype(float, copy=False))

    if plan.number_format is not None and plan.marks:
        plan = plan._replace(number_format=replace(plan.number_format, decimal=plan.marks[part_index]))
    if isinstance(cells, pl.Series):
        return _parse_series(cells, plan)
    return _parse_factor(cells, plan)


def _parse_series(text: pl.Series, plan: ColumnPlan) -> _ParsedColumn:
    numbers, is_unforeseen = _parse_text(text, plan)
    failed_rows = np.flatnonzero(np.isnan(numbers))
    non_numbers = []
    if len(failed_rows) > text.null_count():
        non_numbers = _count_words(text.gather(failed_rows), failed_rows)
    return _ParsedColumn(numbers, non_numbers, is_unforeseen)


def _parse_factor(factor: Factor, plan: ColumnPlan) -> _ParsedColumn:
    """Parse each distinct value that is text. The others are numbers already."""
    non_numbers = []
    is_unforeseen = False
    if str in set(map(type, factor.values)):
        words = [value if isinstance(value, str) else None for value in factor.values]
        array, is_unforeseen = _parse_text(pl.Series(words, dtype=pl.String), plan)
        numbers = array.tolist()
        has_failed = [word is not None and math.isnan(number) for word, number in zip(words, numbers, strict=True)]
        if any(has_failed):
            failed_rows = np.flatnonzero(factor.spread(has_failed, bool)[factor.codes])
            failed_cells = factor._replace(codes=factor.codes[failed_rows])
            non_numbers = _count_words(as_text(failed_cells), failed_rows)
        factor = factor._replace(values=_replace_words(factor.values, numbers))
    cells = as_floats(factor) if plan.form == "numeric" else factor
    return _ParsedColumn(cells, non_numbers, is_unforeseen)


def _replace_words(values: list[Value | None], numbers: list[float]) -> list[Value | None]:
    """The values, with each word replaced by the number that was parsed from it."""
    replaced: list[Value | None] = []
    for value, number in zip(values, numbers, strict=True):
        if not isinstance(value, str):
            replaced.append(value)
        elif number.is_integer():
            replaced.append(int(number))
        else:
            replaced.append(None if math.isnan(number) else number)
    return replaced


def _parse_text(text: pl.Series, plan: ColumnPlan) -> tuple[Array, bool]:
    """The numbers, and whether some cell is unlike those from which the plan was made."""
    if plan.number_format is None:
        days = parse_dates(text, plan.date_format or "")
        return (days if plan.as_of is None else (plan.as_of - EPOCH).days - days), False
    plain = parse_plain(text, plan.number_format.decimal)
    is_unforeseen = plan.expects is not None and _is_unforeseen(text, plain, plan, plan.number_format.decimal)
    return parse_rest(text, plain, plan.number_format).to_numpy(), is_unforeseen


def _is_unforeseen(text: pl.Series, plain: pl.Series, plan: ColumnPlan, decimal: str) -> bool:
    """Whether a cell breaks `plan.expects`. `plain` is what `parse_plain` made of the text."""
    if plain.null_count() > text.null_count():
        not_plain = text.filter(plain.is_null()).drop_nulls().unique()
        if not missing_text_mask(not_plain, plan.missing_values).all():
            return True
    if plan.expects == "plain":
        return False
    is_padded = text.str.starts_with("0") & (plain >= 1)
    has_decimals = text.str.contains(decimal, literal=True) & plain.is_not_null()
    return bool((is_padded | has_decimals).any())


def _count_words(words: pl.Series, rows: Array) -> list[BadCells]:
    """For each distinct word, in order of appearance, its count and its first row."""
    frame = pl.DataFrame({"word": words, "row": rows}).drop_nulls()
    by_word = frame.group_by("word", maintain_order=True).agg(pl.len(), pl.col("row").first())
    return [BadCells(n_cells, word, row) for word, n_cells, row in by_word.iter_rows()]


def _unparsed_cells(non_numbers: Sequence[BadCells], missing_values: frozenset[str]) -> BadCells | None:
    """The words that do not spell a missing value, counted together. None if there are none."""
    are_missing = missing_mask([word.value for word in non_numbers], missing_values)
    words = [word for word, is_missing in zip(non_numbers, are_missing, strict=True) if not is_missing]
    if not words:
        return None
    return words[0]._replace(n_cells=sum(word.n_cells for word in words))


def mark_missing(cells: Cells, plan: ColumnPlan) -> Cells:
    """Turn the plan's missing values, such as -999, into None or NaN."""
    if not plan.missing_values or isinstance(cells, pl.Series):
        return cells
    if isinstance(cells, Factor):
        values = [None if level_key(value) in plan.missing_values else value for value in cells.values]
        return cells._replace(values=values)
    missing_numbers = [float(key) for key in plan.missing_values if _is_decimal_number(key)]
    if not missing_numbers or plan.number_format is None:
        return cells
    return np.where(np.isin(cells, missing_numbers), np.nan, cells)


def _is_decimal_number(key: str) -> bool:
    return key.lstrip("-").replace(".", "", 1).isdecimal()


def _check_factor(factor: Factor, name: str) -> None:
    check_levels(name, len(factor.values))
    if float in set(map(type, factor.values)):
        _check_size(max((value for value in factor.values if type(value) is float), key=abs), name)


def _checked_range(numbers: Array, name: str) -> tuple[float, float]:
    """The lowest and the highest, or (inf, -inf) if all are missing."""
    lowest = float(np.fmin.reduce(numbers, initial=np.inf))
    highest = float(np.fmax.reduce(numbers, initial=-np.inf))
    if lowest <= highest:
        _check_size(max(lowest, highest, key=abs), name)
    return lowest, highest


def _check_size(number: float, name: str) -> None:
    if abs(number) > MAX_NUMBER:
        raise MorulaError(f"Column {name!r} holds {number}. Make that cell a blank, or a number below 1e150.")
