"""Writing one sheet of a workbook from the top down. Text is always written as text, and numbers as numbers."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

from morula._io.sheet import EXCEL_DAYS_AT_1970
from morula._report.number_style import NumberStyle

PERCENT = "0%"
WHOLE = "#,##0"
TWO_DECIMALS = "0.00"

_MAX_DECIMALS = 8
_HEADER_HEIGHT = 64  # points: four lines
_STYLES: dict[str, dict[str, Any]] = {
    "plain": {},
    "header": {"bold": True, "text_wrap": True, "valign": "top", "bg_color": "#E8ECEF", "bottom": 1},
    "heading": {"bold": True, "top": 1},
    "title": {"bold": True, "font_size": 14},
    "minor": {"font_color": "#56616C", "italic": True},
    "wrapped": {"text_wrap": True, "valign": "top"},
    "letters": {"align": "center"},
}


class Figure(NamedTuple):
    value: float | None
    number_format: str
    colour: str = ""


class Text(NamedTuple):
    text: str
    style: str


Entry: TypeAlias = Figure | Text | str | None


def number_figure(value: float | None, style: NumberStyle) -> Figure:
    if style.is_date:
        return Figure(None if value is None else value + EXCEL_DAYS_AT_1970, "yyyy-mm-dd")
    if style.decimals > _MAX_DECIMALS:
        return Figure(value, "0.00E+00")
    return Figure(value, f"{WHOLE}.{'0' * style.decimals}".rstrip("."))


class Sheet:
    def __init__(self, book: Any, name: str, widths: Sequence[float]) -> None:
        self._book = book
        self._sheet = book.add_worksheet(name)
        self._formats: dict[tuple[str, str, str], Any] = {}
        self._n_rows = 0
        for index, width in enumerate(widths):
            self._sheet.set_column(index, index, width)
        self._sheet.set_landscape()

    def header(self, headings: Iterable[str], n_frozen_columns: int, *, is_tall: bool = False) -> None:
        """The rows so far and this one stay in view, and are repeated on each printed page."""
        if is_tall:
            self._sheet.set_row(self._n_rows, _HEADER_HEIGHT)
        self.row(headings, "header")
        self._sheet.freeze_panes(self._n_rows, n_frozen_columns)
        self._sheet.repeat_rows(0, self._n_rows - 1)

    def row(self, entries: Iterable[Entry] = (), style: str = "plain") -> None:
        for index, entry in enumerate(entries):
            if isinstance(entry, str):
                entry = Text(entry, style)
            if isinstance(entry, Text) and entry.text:
                self._sheet.write_string(self._n_rows, index, entry.text, self._format(entry.style))
            elif isinstance(entry, Figure) and entry.value is not None:
                cell_format = self._format(style, entry.number_format, entry.colour)
                self._sheet.write_number(self._n_rows, index, entry.value, cell_format)
            elif style in ("header", "heading"):
                self._sheet.write_blank(self._n_rows, index, None, self._format(style))
        self._n_rows += 1

    def _format(self, style: str, number_format: str = "General", colour: str = "") -> Any:
        key = style, number_format, colour
        if key not in self._formats:
            fill = {"bg_color": colour} if colour else {}
            self._formats[key] = self._book.add_format({**_STYLES[style], "num_format": number_format, **fill})
        return self._formats[key]
