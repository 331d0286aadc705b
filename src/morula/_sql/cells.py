"""Tests of one cell that rules and models share: its missing codes, and the options that it lists."""

from morula._sql.text import identifier, is_in, literal
from morula._table.levels import NO_VALUE
from morula._table.numbers import looks_like_number
from morula._table.schema import Column

_AROUND_OPTIONS = " []{}'\"#"  # as in ['a', 'b'] and in a;#b


def missing_codes(column: Column) -> list[float]:
    """The numbers that stand for a blank."""
    codes = []
    for key in filter(looks_like_number, column.missing_values):
        try:
            codes.append(int(key) if key.lstrip("-").isdecimal() else float(key))
        except ValueError:  # such as "<1", which no column of numbers can hold
            continue
    return codes


def as_text(name: str) -> str:
    return f"CAST({identifier(name)} AS TEXT)"


def lists_nothing(flag: Column, *, negated: bool = False) -> str:
    """Whether the multi-select cell of this flag is a blank."""
    spellings = sorted({*NO_VALUE, *flag.missing_values} - {"none"})
    return is_in(f"LOWER(TRIM(COALESCE({as_text(flag.question)}, '')))", spellings, negated=negated)


def lists_option(flag: Column) -> str:
    """Whether the multi-select cell of this flag has its option between two separators."""
    mark = flag.separator[0]
    cell, option = as_text(flag.question), flag.option
    for character in _AROUND_OPTIONS.replace(mark, ""):
        cell = f"REPLACE({cell}, {literal(character)}, '')"
        option = option.replace(character, "")
    for special in "!%_":
        option = option.replace(special, f"!{special}")
    pattern = literal(f"%{mark}{option}{mark}%")
    return f"LOWER({literal(mark)} || {cell} || {literal(mark)}) LIKE LOWER({pattern}) ESCAPE '!'"
