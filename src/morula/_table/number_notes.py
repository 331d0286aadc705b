"""What the user is told about numbers that were not written as plain ones."""

import numpy as np
import polars as pl

from morula._messages import Note, some_of
from morula._table.bounds import is_bound
from morula._table.magnitudes import is_shortened
from morula._table.measures import templates_of, unit_named
from morula._table.numbers import NumberFormat, parse_numbers
from morula._table.personal import quotable
from morula._table.sample import ColumnSample

_CLOCK_PARTS = {"h:mm": "hours and minutes", "m:ss": "minutes and seconds"}


def number_note(sample: ColumnSample, form: NumberFormat) -> Note | None:
    """An example of each way in which cells were turned into numbers. None if they were taken as they stand."""
    if sample.plain_mark or not form.extended:
        return None
    clauses = _examples(sample.words.filter(is_bound(sample.words)), form, "bounds count as their number")
    if form.magnitudes:
        clauses += _examples(sample.words.filter(is_shortened(sample.bare_words)), form, "amounts are written out")
    clauses += _conversions(sample, form)
    if not clauses:
        return None
    return Note("cells", f"Column {sample.name!r}: {'; '.join(clauses)}.", (sample.name,))


def _conversions(sample: ColumnSample, form: NumberFormat) -> list[str]:
    unit = unit_named(form.unit)
    if unit is None:
        return []
    measures = sample.measures(form.clock)
    converted = [measure.template for measure in measures.converted_to(unit)]
    if not converted:
        return []
    templates = templates_of(sample.bare_words)
    name = "seconds" if unit.name == "s" else unit.name
    clauses = _examples(sample.words.filter(templates.is_in(converted)), form, f"values are converted to {name}")
    if form.clock and "#:#" in converted:
        clauses.append(f"two parts are {_CLOCK_PARTS[form.clock]}")
    if measures.n_bare:
        clauses.append(f"numbers with no unit are taken to be in {name}")
    return clauses


def _examples(words: pl.Series, form: NumberFormat, rule: str) -> list[str]:
    """The rule with the first of the sorted words that is a number, or nothing if none is."""
    words = words.sort()
    numbers = parse_numbers(words, form)
    parsed = np.flatnonzero(~np.isnan(numbers))
    if not len(parsed):
        return []
    first = int(parsed[np.argmax(numbers[parsed] != 0)])  # a zero would show nothing
    return [f"{rule} ({some_of([quotable(words[first])])} is {numbers[first]:,.10g})"]
