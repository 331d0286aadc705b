"""Tests of one cell that rules and models share: its missing codes, and the options that it lists."""

from morula._sql.text import identifier, is_in, literal
from morula._table.levels import NO_VALUE
from morula._table.numbers import looks_like_number
from morula._table.schema import Column

AROUND_OPTIONS = " []{}'\"#"  # as in ['a', 'b'] and in a;#b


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


def blank_lists(flag: Column) -> list[str]:
    """The spellings of a multi-select cell that is a blank. "None" is an answer."""
    return sorted({*NO_VALUE, *flag.missing_values} - {"none"})


def lists_nothing(flag: Column, cell: str, *, negated: bool = False) -> str:
    """Whether a multi-select cell is a blank. `cell` is its text, trimmed, in lower case and never NULL."""
    return is_in(cell, blank_lists(flag), negated=negated)


def lists_option(flag: Column, cell: str) -> str:
    """Whether such a cell has the flag's option between two separators."""
    mark, option = flag.separator[0], flag.option
    for character in AROUND_OPTIONS.replace(mark, ""):
        cell = f"REPLACE({cell}, {literal(character)}, '')"
        option = option.replace(character, "")
    for special in "!%_":
        option = option.replace(special, f"!{special}")
    pattern = literal(f"%{mark}{option}{mark}%")
    return f"({literal(mark)} || {cell} || {literal(mark)}) LIKE LOWER({pattern}) ESCAPE '!'"
