"""A first look at a sample, which settles how each column is to be read in the pass over all rows."""

from typing import Literal, NamedTuple

import numpy as np

from morula.errors import MorulaError
from morula.table.cells import Factor, as_text
from morula.table.choices import Choices, keys_of, some_of
from morula.table.dates import are_date_numbers, date_format
from morula.table.glimpse import FEW_NUMBERS, Glimpse, sample_cells, settle_formats
from morula.table.identifiers import naming_kind, numbers_the_rows
from morula.table.numbers import NumberFormat
from morula.table.schema import Kind, Role
from morula.table.source import Source

_CODE_WORDS = {"zip", "zipcode", "postcode", "postal", "plz", "code", "fips"}


class Reading(NamedTuple):
    """How one column is read: as its distinct values, as amounts, or not at all."""

    place: int
    name: str
    form: Literal["values", "amounts", "skip"]
    role: Role = "fit"
    kind: Kind | None = None  # None until the distinct values of all rows decide
    number: NumberFormat | None = None
    date_format: str | None = None
    blanks: frozenset[str] = frozenset()


def survey(source: Source, choices: Choices) -> list[Reading]:
    kinds, roles = choices.kinds(source.names), choices.roles(source.names)
    blanks, places = keys_of(choices.blank), list(range(len(source.names)))
    if source.bare and choices.prefer == "categorical" and not kinds and source.matrix_kind in "iu":
        return [
            Reading(p, source.names[p], "skip" if roles.get(p) == "out" else "values", roles.get(p, "fit"),
                    "categorical", NumberFormat(), None, blanks)
            for p in places
        ]  # fmt: skip
    glimpses = [Glimpse(n, c, blanks) for n, c in zip(source.names, sample_cells(source, places), strict=True)]
    read = [g for p, g in enumerate(glimpses) if roles.get(p) != "out" and kinds.get(p) != "categorical"]
    settle_formats(read, choices.decimal, [source.decimal] * len(read))
    readings = []
    for place, glimpse in enumerate(glimpses):
        role = roles.get(place, "fit")
        forced = {"truth": "categorical", "weight": "numeric"}.get(role) or kinds.get(place)
        if not forced and glimpse.name in source.amounts and not numbers_the_rows(glimpse, source, place):
            forced = "numeric"
        form, kind, number, dates = (
            _as_told(glimpse, forced, choices) if forced else _as_seen(glimpse, source, place, choices)
        )
        if form == "skip" or role == "out":
            form, role = "skip", "out"
        readings.append(Reading(place, glimpse.name, form, role, kind, number, dates, blanks))
    return readings


_Plan = tuple[Literal["values", "amounts", "skip"], Kind | None, NumberFormat | None, str | None]


def _as_told(glimpse: Glimpse, kind: str, choices: Choices) -> _Plan:
    if kind == "categorical":
        return "values", "categorical", None, None
    if kind == "ordinal":
        return "values", "ordinal", glimpse.number if glimpse.is_numbers() else None, None
    if glimpse.is_dates():
        return (
            "amounts",
            "date",
            None,
            choices.date_format or date_format(glimpse.name, as_text(glimpse.cells)),
        )
    _, cells, strays = glimpse.amounts
    if strays and not cells:
        raise MorulaError(f"Column {glimpse.name!r} cannot be read as numbers: it holds {some_of(strays)}.")
    return "amounts", "numeric", glimpse.number, None


def _as_seen(glimpse: Glimpse, source: Source, place: int, choices: Choices) -> _Plan:
    if isinstance(glimpse.cells, Factor) and glimpse.cells.order is not None:
        left_out = None if glimpse.cells.order else naming_kind(glimpse, source, place)
        return ("skip", left_out, None, None) if left_out else ("values", None, None, None)
    if glimpse.is_dates():
        return "skip", "date", None, None
    words = set(glimpse.name_words)
    if glimpse.is_numbers():
        distinct = glimpse.amounts[0]
        if not source.bare and are_date_numbers(distinct, glimpse.name_words):
            return "skip", "date", None, None
        whole = bool((distinct == np.floor(distinct)).all())
        if whole and not source.bare and numbers_the_rows(glimpse, source, place):
            return "skip", "id", None, None
        if not (whole and (words & _CODE_WORDS or glimpse.name_words[-1:] == ["id"])):
            may_be_codes = whole and choices.prefer == "categorical" and (source.bare or distinct[:1].sum() < 1000)
            if len(distinct) <= FEW_NUMBERS or may_be_codes:
                return "values", None, glimpse.number, None
            return "amounts", "numeric", glimpse.number, None
    if not source.bare and (left_out := naming_kind(glimpse, source, place)):
        return "skip", left_out, None, None
    return "values", None, None, None
