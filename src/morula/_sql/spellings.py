"""The spellings of each level, as a database or a spreadsheet sees a cell that it has trimmed and lowered."""

from collections.abc import Iterable

from morula._blocks.block import FIRST_LEVEL, MISSING
from morula._table.cells import Value
from morula._table.levels import MISSING_SPELLINGS, level_key
from morula._table.schema import Column

TRUTH_WORDS = {"1": "true", "0": "false"}  # by level key


def codes_by_spelling(column: Column) -> dict[str, int]:
    """Each with the code that `predict` gives it. "" stands for an empty cell."""
    values: list[Value] = [*column.levels, *column.level_labels, *column.spellings, *column.missing_values]
    codes: dict[str, int] = {}
    for value in [*values, *sorted(MISSING_SPELLINGS)]:
        (code,) = column.codes_of([value])
        if code >= MISSING:
            for spelling in spellings_of(value, column.keep_case):
                codes.setdefault(spelling, code)
    # A level's own spelling comes before another's variant of it, as 250.10 does before that of 250.1.
    for code, level in enumerate(column.levels, FIRST_LEVEL):
        codes[_tidied(str(level), column.keep_case)] = code
    return codes


def spellings_of(value: Value, keep_case: bool = False) -> Iterable[str]:
    key = level_key(value, keep_case)
    text = " ".join(str(value).split())
    spellings = [_tidied(text, keep_case), key]
    if key.lstrip("-").isdecimal():
        spellings.append(f"{key}.0")
    if key in TRUTH_WORDS:
        spellings += [TRUTH_WORDS[key], TRUTH_WORDS[key].title()][: 1 + keep_case]
    if not text.isascii() and not keep_case:  # SQLite lowers only A to Z, and so does PostgreSQL in some locales
        spellings += [one.encode().lower().decode() for one in (text, text.upper(), text.title(), text.capitalize())]
    return [spelling for spelling in dict.fromkeys(spellings) if "\0" not in spelling]


def _tidied(text: str, keep_case: bool) -> str:
    text = " ".join(text.split())
    return text if keep_case else text.lower()
