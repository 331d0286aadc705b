"""A first look at a sample, which settles how each column is to be read in the pass over all rows."""

import re
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from morula.arrays import Array
from morula.errors import MorulaError
from morula.table.cells import Cells, Factor, as_text, factorise, join_cells
from morula.table.choices import Choices, keys_of, some_of
from morula.table.dates import are_date_numbers, date_format, is_date
from morula.table.numbers import NumberFormat, parse_numbers, settle_decimal, shared_unit, shown_decimal
from morula.table.schema import Kind, Role
from morula.table.source import Source
from morula.table.words import BLANKS, DOUBTFUL_BLANKS

FEW_NUMBERS = 20  # up to this many distinct numbers may be codes, so the pass collects them

_SAMPLE_ROWS = 1_000
_SAMPLE_PARTS = 4
_NO_VALUE = BLANKS | DOUBTFUL_BLANKS
_ID_WORDS = {
    "id",
    "uuid",
    "guid",
    "key",
    "index",
    "idx",
    "unnamed",
    "identifier",
    "ssn",
    "isbn",
    "sku",
    "iban",
}
_NUMBERING_WORDS = {"no", "nr", "num", "number", "ref", "#", "serial", "row"}
_PERSON_WORDS = {"name", "surname", "firstname", "lastname", "username", "email", "mail", "phone", "address"}
_CODE_WORDS = {"zip", "zipcode", "postcode", "postal", "plz", "code", "fips"}
_PADDED_CODE = re.compile(r"\s*0\d+\s*")
_NUMBER_START = re.compile(r"\W*(?:[A-Z]{1,3}[^\w\s#-]\W*|(?:USD|EUR|GBP|CHF|JPY|INR|CAD|AUD)\W*)?\d")
_MEASURED = re.compile(r"\s[-+]\d+[.,]\d")
_HAS_DIGIT = re.compile(r"\d")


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


def sample_cells(source: Source, columns: list[int]) -> list[Cells]:
    count = min(_SAMPLE_PARTS, len(source.parts))
    parts = [source.parts[at * (len(source.parts) - 1) // max(1, count - 1)] for at in range(count)]
    pieces = [part.cells(columns, _SAMPLE_ROWS // count) for part in parts]
    return [join_cells(list(column)) for column in zip(*pieces, strict=True)]


class Glimpse:
    """The sampled cells of one column."""

    def __init__(self, name: str, cells: Cells, blanks: frozenset[str] = frozenset()) -> None:
        self.name, self.cells, self.blanks = name, cells, blanks
        self.number = NumberFormat()

    @cached_property
    def held(self) -> dict[str, int]:
        """Each distinct cell that is not blank, as text, with its count."""
        factor, held = factorise(self.cells), dict[str, int]()
        for value, count in zip(factor.values, factor.counts().tolist(), strict=True):
            if value is not None and (key := str(value).strip().lower()) not in _NO_VALUE and key not in self.blanks:
                held[str(value)] = count
        return held

    @cached_property
    def words(self) -> pl.Series:
        return pl.Series(list(self.held), dtype=pl.String)

    @cached_property
    def has_digits(self) -> bool:
        """Whether it is text of which at least half starts as a number does."""
        if isinstance(self.cells, np.ndarray):
            return False
        digits = sum(count for word, count in self.held.items() if _NUMBER_START.match(word))
        return digits > 0 and 2 * digits >= sum(self.held.values())

    @cached_property
    def amounts(self) -> tuple[Array, int, list[str]]:
        """The distinct numbers, how many cells hold numbers, and the words that are none."""
        if isinstance(self.cells, np.ndarray):
            present = self.cells[self.cells == self.cells] if self.cells.dtype.kind == "f" else self.cells
            return _distinct(present), len(present), []
        numbers = parse_numbers(self.words, self.number) if self.has_digits else np.full(len(self.held), np.nan)
        read = ~np.isnan(numbers)
        strays = [word for word, is_read in zip(self.held, read.tolist(), strict=True) if not is_read]
        return (
            _distinct(numbers[read]),
            sum(self.held.values()) - sum(self.held[word] for word in strays),
            strays,
        )

    def is_numbers(self) -> bool:
        """A few stray words are allowed, but not an open end such as 5+ among a handful of codes."""
        if isinstance(self.cells, np.ndarray):
            return True
        if not self.has_digits:
            return False
        distinct, cells, strays = self.amounts
        stray_cells = sum(self.held[word] for word in strays)
        if any(_PADDED_CODE.fullmatch(word) for word in self.held) and not self.words.str.contains(r"[.,]").any():
            return False
        if len(distinct) > FEW_NUMBERS:
            return stray_cells <= cells / (3 if len(strays) <= 3 else 9)
        if stray_cells > 1 and any(_HAS_DIGIT.search(word) for word in strays):
            return False
        return stray_cells <= cells / 19 or (stray_cells <= 2 and len(distinct) > 2 * stray_cells)

    def is_dates(self) -> bool:
        words = [] if isinstance(self.cells, np.ndarray) else list(self.held)[:100]
        return any(map(is_date, words[:5])) and sum(map(is_date, words)) >= 0.8 * len(words)

    @cached_property
    def name_words(self) -> list[str]:
        return re.findall(r"[^\W\d_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name).lower())


def _distinct(numbers: Array) -> Array:
    ordered = np.sort(numbers, kind="stable" if numbers.itemsize == 1 else None)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]]).astype(float)


def settle_formats(glimpses: list[Glimpse], chosen: str | None, usual: list[str | None]) -> None:
    """Give each column of text its decimal mark: its own evidence first, then the table's, then the usual."""
    texts = [(g, fallback) for g, fallback in zip(glimpses, usual, strict=True) if g.has_digits and not g.is_dates()]
    units = [shared_unit(list(glimpse.held)[:200]) for glimpse, _ in texts]
    shown = [chosen or shown_decimal(glimpse.words, unit) for (glimpse, _), unit in zip(texts, units, strict=True)]
    proven = {mark for mark in shown if mark}
    table_mark = proven.pop() if len(proven) == 1 else None
    for (glimpse, fallback), unit, mark in zip(texts, units, shown, strict=True):
        if mark is None and table_mark is None:
            mark = settle_decimal(glimpse.name, glimpse.words, fallback)
        glimpse.number = NumberFormat(mark or table_mark or fallback or ".", unit)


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
        if not forced and glimpse.name in source.amounts and not _numbers_rows(glimpse, source, place):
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
        left_out = None if glimpse.cells.order else _naming_kind(glimpse, source, place)
        return ("skip", left_out, None, None) if left_out else ("values", None, None, None)
    if glimpse.is_dates():
        return "skip", "date", None, None
    words = set(glimpse.name_words)
    if glimpse.is_numbers():
        distinct = glimpse.amounts[0]
        if not source.bare and are_date_numbers(distinct, glimpse.name_words):
            return "skip", "date", None, None
        whole = bool((distinct == np.floor(distinct)).all())
        if whole and not source.bare and _numbers_rows(glimpse, source, place):
            return "skip", "id", None, None
        if not (whole and (words & _CODE_WORDS or glimpse.name_words[-1:] == ["id"])):
            may_be_codes = whole and choices.prefer == "categorical" and (source.bare or distinct[:1].sum() < 1000)
            if len(distinct) <= FEW_NUMBERS or may_be_codes:
                return "values", None, glimpse.number, None
            return "amounts", "numeric", glimpse.number, None
    if not source.bare and (left_out := _naming_kind(glimpse, source, place)):
        return "skip", left_out, None, None
    return "values", None, None, None


def _first_block(glimpse: Glimpse, source: Source, place: int) -> tuple[int, int]:
    """Distinct and filled cells over a whole block: in a sample, any wide category looks like an identifier."""
    cells = source.parts[0].cells([place])[0]
    text = pl.Series(cells, nan_to_null=True) if isinstance(cells, np.ndarray) else as_text(cells)
    if text.dtype == pl.String:
        text = text.filter(~text.str.strip_chars().str.to_lowercase().is_in(_NO_VALUE | glimpse.blanks))
    return text.drop_nulls().n_unique(), len(text) - text.null_count()


def _numbers_rows(glimpse: Glimpse, source: Source, place: int) -> bool:
    """Whether whole numbers number the rows rather than measure them."""
    distinct, cells, _ = glimpse.amounts
    words = glimpse.name_words
    if cells < 4 or len(distinct) < 0.9 * cells:
        return False
    count, filled = _first_block(glimpse, source, place)
    named_so = set(words) & (_ID_WORDS - {"index"} | {"phone"}) or set(words[-1:]) & _NUMBERING_WORDS
    if named_so and count >= 0.9 * filled:
        return True
    if count < filled or filled < 12 or (isinstance(glimpse.cells, np.ndarray) and glimpse.cells.dtype.kind == "f"):
        return False
    if filled < 50 and not _rises(glimpse):
        return False
    span = distinct[-1] - distinct[0] + 1
    same_long_width = distinct[0] >= 1e9 and len(f"{distinct[0]:.0f}") == len(f"{distinct[-1]:.0f}")
    # Amounts this closely packed would repeat by chance: count² / 2 span repeats are expected.
    return bool(same_long_width or span <= 1.2 * filled * len(source.parts) or filled**2 > 30 * span)


def _rises(glimpse: Glimpse) -> bool:
    cells = glimpse.cells
    numbers = cells if isinstance(cells, np.ndarray) else parse_numbers(as_text(cells), glimpse.number)
    return bool((numbers[1:] > numbers[:-1]).all())


def _naming_kind(glimpse: Glimpse, source: Source, place: int) -> Kind | None:
    """Whether words name or describe single rows, rather than sort them into groups."""
    words = set(glimpse.name_words)
    named_so = bool(words & (_ID_WORDS | _PERSON_WORDS))
    distinct, cells = len(glimpse.held), sum(glimpse.held.values())
    if distinct > 30 and sum(bool(_MEASURED.search(word)) for word in glimpse.held) > 0.9 * distinct:
        return "text"  # a signed measurement inside words, such as "D +1.3"
    if distinct < (4 if named_so else 12) or (not named_so and distinct < 0.5 * cells):
        return None
    distinct, cells = _first_block(glimpse, source, place)
    is_prose = sum(len(word.split()) for word in glimpse.held) >= 4 * len(glimpse.held)
    personal = bool(words & _PERSON_WORDS) and (distinct > 100 or words <= _PERSON_WORDS | {"first", "last", "full"})
    if named_so and (distinct >= 0.8 * cells or (distinct >= 12 and (personal or distinct >= 0.5 * cells))):
        return "id"
    if distinct >= 0.8 * cells:
        return "text" if is_prose else "id"
    return "text" if distinct >= 0.5 * cells and (is_prose or 50 <= distinct <= 1000) else None
